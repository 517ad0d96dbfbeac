"""A private cluster on loopback: a server on a thread of this process, and worker processes."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from hec.cluster.client import Cluster, Report
from hec_miners.dataset import Dataset
from hec_miners.errors import HecError
from hec_miners.seam import Algorithm, Outcome, Progress
from hec_protocol.errors import ClusterError
from hec_protocol.keys import CLUSTER_KEY
from hec_protocol.sockets import Address

R = TypeVar("R")
S = TypeVar("S")

_UNLIMITED = 1 << 60
_TIMEOUT = 120.0  # generous: this process may hold the GIL for long, and deaths show at once
_START_SECONDS = 120.0
_MAX_RESTARTS = 10  # of each worker


def local_cluster(workers: int, *, threads: int = 1) -> "LocalCluster":
    """Start `workers` processes of `threads` threads each. They end when it is closed."""
    if workers < 1 or threads < 1:
        raise HecError("a local cluster needs at least one worker and one thread.")
    return LocalCluster(workers, threads)


class LocalCluster(Cluster):
    def __init__(self, workers: int, threads: int) -> None:
        from hec_server.server import Server

        self._workers, self._threads = workers, threads
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._spawning = threading.Lock()
        self._closing, self._assembled = False, False
        with ExitStack() as stack:
            self._folder = Path(tempfile.mkdtemp(prefix="hec-"))
            stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            try:
                self._server = Server(Address("127.0.0.1", 0), self._folder, _UNLIMITED, _TIMEOUT)
            except ClusterError as problem:
                raise HecError(str(problem)) from None
            stop = threading.Event()
            serving = threading.Thread(target=self._serve, args=[stop], daemon=True)
            serving.start()
            stack.callback(serving.join)
            stack.callback(self._server.post, stop.set)
            super().__init__(str(self._server.address), self._folder / CLUSTER_KEY)
            stack.callback(self._end_workers)
            stack.callback(super().close)
            for number in range(1, workers + 1):
                threading.Thread(target=self._supervise, args=[number], daemon=True).start()
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def run(
        self,
        algorithm: Algorithm[S, R],
        settings: S,
        dataset: Dataset,
        report: Report | None = None,
    ) -> Outcome[R]:
        # A first job that began early would be cut up for, and cached on, too few workers.
        deadline = time.monotonic() + _START_SECONDS
        while not self._assembled and self._server.worker_count < self._workers:
            self._connection.check()
            if time.monotonic() > deadline:
                raise HecError("the workers did not start in time. Try fewer --workers.")
            if report:
                report(Progress("starting workers", "", self._server.worker_count, self._workers))
            time.sleep(0.01)
        self._assembled = True
        return super().run(algorithm, settings, dataset, report)

    def _serve(self, stop: threading.Event) -> None:
        try:
            self._server.run(stop)
        except Exception as problem:
            self._connection.fail(f"the private server failed with {problem!r}.")
            raise

    def _supervise(self, number: int) -> None:
        """Keep one worker running, so that one killed for its memory cannot hang the job."""
        # -P keeps the user's own hec.py or client.py off the path.
        command = [sys.executable, "-P", "-m", "hec_worker.private", self.address]
        command += [str(self._folder), str(number), str(self._threads)]
        try:
            for _ in range(_MAX_RESTARTS):
                with self._spawning:
                    if self._closing:
                        return
                    process = self._processes[number] = subprocess.Popen(
                        command,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        # Ctrl-C is for this process, which then ends the workers.
                        start_new_session=True,
                        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                    )
                if process.wait() == 1:  # it has printed an error, which would only recur
                    break
            cause = f"it ended with exit code {process.returncode}"
        except OSError as problem:
            cause = str(problem)
        self._connection.fail(
            f"cannot keep a worker running: {cause}. Try fewer --workers, or none."
        )

    def _end_workers(self) -> None:
        with self._spawning:
            self._closing = True
        for process in self._processes.values():
            process.kill()
        for process in self._processes.values():
            process.wait()
            assert process.stdin
            process.stdin.close()
