"""Two workers against one, and a cluster's CPU time as a share of a one-thread local fit.

    python scripts/benchmarks/cluster.py [--workers N] [--rows N]

A real server and one-thread workers run on loopback, each worker with a cache of its own, as on
separate machines. They have served a job before, so starting them is not counted. The table is
`wide`. "All" includes encoding, as the local fit does; "server and client" leaves it out.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
import psutil
from hec.training import train
from measuring import best_seconds, print_table
from workloads import WORKLOADS, Workload

import hec
from hec.cluster import Cluster
from hec_miners.arrays import Floats, Ints
from hec_miners.c45.settings import C45Settings
from hec_readers import memory_table


@contextmanager
def daemons(workers: int) -> Iterator[tuple[Cluster, list[psutil.Process]]]:
    """A connection, and the processes: the server, then the workers."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log = stack.enter_context((folder / "log").open("w"))

        def start(module: str, *options: object) -> psutil.Process:
            command = [sys.executable, "-P", "-m", module, *map(str, options)]
            process = stack.enter_context(subprocess.Popen(command, stderr=log))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        def wait(condition):
            for _ in range(1200):
                if found := condition():
                    return found
                time.sleep(0.1)
            sys.exit(f"The cluster did not start:\n{(folder / 'log').read_text()}")

        processes = [start("hec_server", "--bind", "127.0.0.1:0", "--state-dir", folder / "state")]
        address = wait(lambda: re.search(r"listening on (\S+);", (folder / "log").read_text()))[1]
        key = folder / "state" / "cluster.key"
        options = "--server", address, "--key", key, "--threads", 1, "--cache-dir"
        processes += [start("hec_worker", *options, folder / str(k)) for k in range(workers)]
        cluster = stack.enter_context(hec.connect(address, key))
        wait(lambda: len(cluster.status()["workers"]) == workers)
        for rounded in True, False, True, False:  # until every worker has loaded every kernel
            X, y = replace(WORKLOADS["wide"], rows=100_000, rounded=rounded).arrays()
            hec.C45Classifier(cluster=cluster).fit(X, y)
        yield cluster, processes


def cpu_seconds(processes: list[psutil.Process]) -> list[float]:
    return [sum(process.cpu_times()[:2]) for process in processes]


def two_against_one(workload: Workload, repeats: int) -> list[list[object]]:
    X, y = workload.arrays()
    first, again = [], []
    with daemons(1) as (one, _), daemons(2) as (two, _):
        for _ in range(repeats):
            X, y = new_chunks(X, y)
            fits = {
                name: partial(hec.C45Classifier(cluster=cluster).fit, X, y)
                for name, cluster in (("one", one), ("two", two))
            }
            first.append(list(best_seconds(fits, 1).values()))
            again.append(list(best_seconds(fits, 1).values()))
    best = {"first job": np.min(first, axis=0), "second job": np.min(again, axis=0)}
    return [[job, *seconds, seconds[0] / seconds[1]] for job, seconds in best.items()]


def new_chunks(X: Floats, y: Ints) -> tuple[Floats, Ints]:
    """The same tree, from data that no cache has seen."""
    return np.roll(X, 1, axis=0), np.roll(y, 1)


def job_costs(cluster: Cluster, processes: list[psutil.Process], X: Floats, y: Ints) -> list[float]:
    """Megabytes from the server; CPU of all, of the busiest worker, and of server and client."""
    sent, started = cluster.status()["bytes_sent"], time.process_time()
    reading = memory_table(X, y, threads=1)
    encoded, before = time.process_time(), cpu_seconds(processes)
    train(reading, "c45", C45Settings(), cluster)
    client, after = time.process_time() - encoded, cpu_seconds(processes)
    server, *each = (new - old for new, old in zip(after, before, strict=True))
    megabytes = (cluster.status()["bytes_sent"] - sent) / 1e6
    return [megabytes, encoded - started + client + server + sum(each), max(each), server + client]


def cpu_shares(workload: Workload, workers: int, repeats: int) -> list[list[object]]:
    X, y = workload.arrays()
    local, costs = [], {"first job": [], "second job": []}
    with daemons(workers) as (cluster, processes):
        for _ in range(repeats):
            X, y = new_chunks(X, y)
            fit = {"fit": partial(hec.C45Classifier(n_jobs=1).fit, X, y)}
            local.append(best_seconds(fit, 1, time.process_time)["fit"])
            for runs in costs.values():
                runs.append(job_costs(cluster, processes, X, y))
    results, form, alone = [], "rounded" if workload.rounded else "unrounded", np.median(local)
    for job, runs in costs.items():
        megabytes, *seconds = np.median(runs, axis=0)
        results.append([f"{form}, {job}", alone, round(megabytes), *(seconds / alone)])
    return results


@click.command(help=__doc__)
@click.option("--workers", default=8, show_default=True)
@click.option("--rows", default=1_000_000, show_default=True)
@click.option("--repeats", default=5, show_default=True)
def main(workers: int, rows: int, repeats: int) -> None:
    print_table(
        "Seconds by the clock, at best",
        ["", "one worker", "two workers", "speed-up"],
        two_against_one(replace(WORKLOADS["wide"], rows=rows), repeats),
    )
    tables = (replace(WORKLOADS["wide"], rows=rows, rounded=rounded) for rounded in (True, False))
    print_table(
        f"Median CPU time with {workers} workers, over that of a local fit",
        ["", "local fit, s", "MB from the server", "all", "busiest worker", "server and client"],
        [row for workload in tables for row in cpu_shares(workload, workers, repeats)],
    )


if __name__ == "__main__":
    main()
