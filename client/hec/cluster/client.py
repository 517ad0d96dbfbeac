"""A running cluster, as an executor."""

import logging
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from hec.cluster.connection import NO_SERVER, Connection, Question
from hec_miners.dataset import Dataset
from hec_miners.errors import HecError
from hec_miners.records import from_plain, to_plain
from hec_miners.registry import ALGORITHMS
from hec_miners.seam import Algorithm, Outcome, Progress
from hec_protocol import messages as m
from hec_protocol.chunks import Manifest, write_manifest
from hec_protocol.errors import ClusterError
from hec_protocol.values import pack, unpack
from hec_system.files import PathLike

R = TypeVar("R")
S = TypeVar("S")
Report = Callable[[Progress], None]

log = logging.getLogger("hec.client")

# How long the server may be away: a job rides out a reboot, a question does not.
JOB_PATIENCE = 600.0
_QUESTION_PATIENCE = 5.0


def connect(
    address: str, key: PathLike | None = None, *, announce: Callable[[str], None] | None = None
) -> "Cluster":
    """Connect to the server at HOST:PORT. `key` is its cluster.key, by default HEC_KEY.

    `announce` is given each job's id once the job no longer depends on this process.
    """
    key = key or os.getenv("HEC_KEY")
    if not key:
        raise HecError("a cluster needs its key. Pass key=, the path of the server's cluster.key.")
    return Cluster(address, Path(key).expanduser().absolute(), announce)


class Cluster:
    """Several threads may use it at once. Closing it cancels the jobs that they still wait for."""

    def __init__(
        self, address: str, key: Path, announce: Callable[[str], None] | None = None
    ) -> None:
        self.address = address
        self._announce = announce or (lambda job: log.info("job %s is on the cluster", job))
        self._connection = Connection(address, key)
        self._running: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, _: object) -> Self:
        """scikit-learn copies an estimator's arguments; its clones share the connection."""
        return self

    def close(self) -> None:
        try:
            for job in list(self._running):
                self._abandon(job)
        finally:
            self._connection.close()

    def run(
        self,
        algorithm: Algorithm[S, R],
        settings: S,
        dataset: Dataset,
        report: Report | None = None,
    ) -> Outcome[R]:
        job = secrets.token_hex(6)
        with self._connection.uploads.offer(job, dataset) as manifest:
            described = {"settings": settings, "layout": dataset.layout}
            return self._submit(job, algorithm.name, described, manifest, report)

    def fetch(self, job: str, report: Report | None = None) -> Outcome[Any]:
        """Wait for a job that anyone submitted. Interrupting this leaves the job running."""
        return self._await(m.Watch(_checked(job)), report)

    def cancel(self, job: str) -> None:
        answer = self._ask(m.Cancel(_checked(job)), m.Stopped)
        if not answer.cancelled:
            raise HecError(f"nothing to cancel: {answer.reason}")

    def status(self) -> dict[str, Any]:
        """What `hec status --json` prints."""
        status: dict[str, Any] = unpack(self._ask(m.AskStatus(), m.Status).body)
        return status

    def _submit(
        self,
        job: str,
        algorithm: str,
        described: dict[str, object],
        manifest: Manifest,
        report: Report | None,
    ) -> Outcome[Any]:
        try:
            body = pack(to_plain(described) | {"manifest": write_manifest(manifest)})
        except ClusterError as problem:
            raise HecError(str(problem)) from None
        self._running.add(job)
        try:
            return self._await(m.Submit(job, algorithm, body), report)
        except BaseException as problem:
            if not isinstance(problem, HecError):  # above all Ctrl-C
                self._abandon(job)
            raise
        finally:
            self._running.discard(job)

    def _abandon(self, job: str) -> None:
        with suppress(HecError):
            self.cancel(job)

    def _ask(self, question: Question, kind: type[R]) -> R:
        self._connection.check()
        with self._connection.ask(question) as request:
            answers = self._connection.answers(request, _QUESTION_PATIENCE)
            return next(answer for answer in answers if isinstance(answer, kind))

    def _await(self, question: m.Submit | m.Watch, report: Report | None) -> Outcome[Any]:
        announced, phase = False, ""
        with self._connection.ask(question) as request:
            answers = self._connection.answers(request, JOB_PATIENCE)
            while not isinstance(answer := next(answers), m.Finished):
                if isinstance(answer, m.Stopped):
                    raise HecError(answer.reason)
                if isinstance(answer, m.Accepted) and not announced:
                    announced = True
                    self._announce(question.job)
                elif isinstance(answer, m.Update):
                    if report:
                        report(Progress(answer.phase, answer.step, answer.done, answer.total))
                    elif answer.phase != phase and answer.phase in (m.NO_WORKERS, NO_SERVER):
                        log.warning("job %s is %s", question.job, answer.phase)
                    phase = answer.phase
        self._connection.tell(m.Collected(question.job))
        return _outcome(answer)


def _checked(job: str) -> str:
    job = job.strip().lower()
    if not m.JOB_ID.fullmatch(job):
        raise HecError(f"{job!r:.40} is not a job's id. `hec status` lists the jobs.")
    return job


def _outcome(message: m.Finished) -> Outcome[Any]:
    plain = unpack(message.body)
    result = from_plain(ALGORITHMS[message.algorithm].result, plain["result"])
    return Outcome(result, tuple(plain["notices"]), plain["seconds"], plain["tasks"])
