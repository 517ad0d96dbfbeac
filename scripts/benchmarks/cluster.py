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
from measuring import best_seconds, print_table
from workloads import WORKLOADS, Workload

import hec
from hec.cluster import Cluster
from hec.readers import memory_table
from hec.training import train
from hec_miners.c45.settings import C45Settings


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


def two_against_one(workload: Workload, repeats: int = 3) -> list[list[object]]:
    X, y = workload.arrays()
    first, again = [], []
    with daemons(1) as (one, _), daemons(2) as (two, _):
        for _ in range(repeats):
            X, y = np.roll(X, 1, axis=0), np.roll(y, 1)  # the same tree from chunks that are new
            fits = {
                name: partial(hec.C45Classifier(cluster=cluster).fit, X, y)
                for name, cluster in (("one", one), ("two", two))
            }
            first.append(list(best_seconds(fits, 1).values()))
            again.append(list(best_seconds(fits, 1).values()))
    best = {"first job": np.min(first, axis=0), "second job": np.min(again, axis=0)}
    return [[job, *seconds, seconds[0] / seconds[1]] for job, seconds in best.items()]


def cpu_shares(workload: Workload, workers: int) -> list[list[object]]:
    X, y = workload.arrays()
    fit = partial(hec.C45Classifier(n_jobs=1).fit, X, y)
    local = best_seconds({"fit": fit}, 3, time.process_time)["fit"]
    results = []
    with daemons(workers) as (cluster, processes):
        for job in "first job", "second job":
            started, sent = time.process_time(), cluster.status()["bytes_sent"]
            reading = memory_table(X, y, threads=1)
            encoded, before = time.process_time(), cpu_seconds(processes)
            train(reading, "c45", C45Settings(), cluster)
            client, after = time.process_time() - encoded, cpu_seconds(processes)
            server, *each = (new - old for new, old in zip(after, before, strict=True))
            spent = encoded - started + client + server + sum(each), max(each), server + client
            megabytes = (cluster.status()["bytes_sent"] - sent) // 10**6
            name = f"{'rounded' if workload.rounded else 'unrounded'}, {job}"
            results.append([name, local, megabytes, *(seconds / local for seconds in spent)])
    return results


@click.command(help=__doc__)
@click.option("--workers", default=8, show_default=True)
@click.option("--rows", default=1_000_000, show_default=True)
def main(workers: int, rows: int) -> None:
    print_table(
        "Seconds by the clock",
        ["", "one worker", "two workers", "speed-up"],
        two_against_one(replace(WORKLOADS["wide"], rows=rows)),
    )
    tables = (replace(WORKLOADS["wide"], rows=rows, rounded=rounded) for rounded in (True, False))
    print_table(
        f"CPU time with {workers} workers, over that of a local fit",
        ["", "local fit, s", "MB sent", "all", "busiest worker", "server and client"],
        [row for workload in tables for row in cpu_shares(workload, workers)],
    )


if __name__ == "__main__":
    main()
