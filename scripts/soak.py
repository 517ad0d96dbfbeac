"""Run many jobs on real daemons that are killed and frozen at random, and check every model.

    python scripts/soak.py [--jobs 200] [--seed 0]

One worker is spared throughout, and the server in the second half, so that growth in their memory
or open files would show. Needs the `test` extra, and Linux or macOS.
"""

import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from hec.model_file import model_bytes
from hec_miners.registry import CLASSIFIERS
from hec_miners.threads import Threads
from tests.cluster.lab import DEADLINE, Lab, until
from tests.support import random_table

SERVER = "--timeout", 3, "--store-size", "8M"  # small, so that eviction is soaked too
WORKER = "--cache-size", "4M"
ALLOWED_GROWTH = 0.05  # of resident memory, over the second half


class Chaos:
    def __init__(self, lab, rng):
        self.lab, self.rng, self.faults = lab, rng, Counter()
        self.server = lab.server_process(*SERVER, stock=True)
        self.spared, *self.workers = (lab.worker_process(*WORKER, stock=True) for _ in range(3))
        self.frozen = []

    def strike(self, spare_server):
        while self.frozen and self.frozen[0][0] < time.monotonic():
            self.frozen.pop(0)[1].send_signal(signal.SIGCONT)
        roll, victim = self.rng.random(), self.rng.randrange(len(self.workers))
        if roll < 0.25:
            self.faults["workers killed"] += 1
            self.workers[victim].kill()
            self.workers[victim] = self.lab.worker_process(*WORKER, stock=True)
        elif roll < 0.35:
            self.faults["workers frozen"] += 1
            self.workers[victim].send_signal(signal.SIGSTOP)
            self.frozen.append((time.monotonic() + self.rng.uniform(0, 6), self.workers[victim]))
        elif roll < 0.65 and not spare_server:
            self.faults["servers killed"] += 1
            self.server.kill()
            self.server.wait()
            self.server = self.lab.server_process(*SERVER, stock=True)

    def usage(self):
        """Resident MiB and open files, with every worker connected and none at work."""
        for _, worker in self.frozen:
            worker.send_signal(signal.SIGCONT)
        time.sleep(5)
        daemons = {"server": self.server, "spared worker": self.spared}
        processes = {name: psutil.Process(daemon.pid) for name, daemon in daemons.items()}
        return {n: (p.memory_info().rss / 2**20, p.num_fds()) for n, p in processes.items()}


def make_job(rng):
    """A job on a table that no other job has, and its model on one thread."""
    algorithm = CLASSIFIERS[rng.choice(["c45", "c45", "cba", "cpar"])]
    rows = rng.choice([500, 40_000, 70_000]) if algorithm.name == "c45" else 1000
    table = random_table(rng.randrange(2**32), rows, gaps=0.02, noise=0.1)
    job = algorithm, algorithm.settings(), table.dataset()
    return job, model_bytes(Threads(1).run(*job).result)


@click.command(help=__doc__)
@click.option("--jobs", default=200, type=click.IntRange(8))
@click.option("--seed", default=0)
def main(jobs, seed):
    rng, wrong, slowest, usage = random.Random(seed), 0, 0.0, {}
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        chaos = Chaos(lab, rng)
        client = lab.client()
        until(lambda: len(client.status()["workers"]) == 3)
        for done in range(2, jobs + 1, 2):
            pair, started = [make_job(rng) for _ in range(2)], time.monotonic()
            running = [lab.background(client.run, *job) for job, _ in pair]
            time.sleep(rng.uniform(0, 0.1))
            chaos.faults["strikes after both jobs had ended"] += all(r.done() for r in running)
            chaos.strike(spare_server=done > 0.4 * jobs)
            for outcome, (_, model) in zip(running, pair, strict=True):
                wrong += model_bytes(outcome.result(DEADLINE).result) != model
            slowest = max(slowest, time.monotonic() - started)
            if done in (jobs // 4 * 2, jobs * 3 // 8 * 2, jobs // 2 * 2):
                usage[done] = chaos.usage()
    click.echo(f"{done} jobs, {wrong} wrong models, no hang; the slowest took {slowest:.1f} s")
    click.echo(", ".join(f"{count} {fault}" for fault, count in chaos.faults.items()))
    for after, daemons in usage.items():
        figures = (f"{name} {rss:.1f} MiB, {files} files" for name, (rss, files) in daemons.items())
        click.echo(f"after {after} jobs: " + "; ".join(figures))
    first, *_, last = usage.values()
    grew = [
        name
        for name, (rss, files) in first.items()
        if last[name][0] > rss * (1 + ALLOWED_GROWTH) or last[name][1] > files
    ]
    if wrong or grew:
        sys.exit(f"FAILED: {wrong} wrong models; grew: {', '.join(grew) or 'nothing'}")


if __name__ == "__main__":
    main()
