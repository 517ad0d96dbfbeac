"""A worker: it runs the server's tasks, job after job, and keeps nothing that it cannot rebuild.

The thread that calls `run` owns the socket. Each attempt has a thread of its own, on which it
waits for its data, then for a slot, and then runs.
"""

import logging
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hec_miners.cache import Cache
from hec_miners.dataset import UnansweredError
from hec_miners.errors import HecError, message_of
from hec_miners.records import from_plain, to_plain
from hec_miners.registry import TASKS
from hec_miners.seam import Task
from hec_protocol import messages as m
from hec_protocol.errors import ClusterError, ProtocolError
from hec_protocol.keys import ClusterKey
from hec_protocol.link import Link, LinkError
from hec_protocol.sockets import Address
from hec_protocol.values import pack, unpack
from hec_system.sizes import GIB, MIB
from hec_worker.disk_cache import DiskCache, NoRoomError, VanishedError
from hec_worker.holding import Holding
from hec_worker.job import Job, TaskData, WithdrawnError
from hec_worker.peers import Peers
from hec_worker.resident import Trimmer
from hec_worker.slots import Slots

log = logging.getLogger("hec.worker")

_PROCESS_MEMORY = 200 * MIB  # Python, numba and the compiled kernels
_LEAST_WORKING_MEMORY = 300 * MIB
_MAX_ATTEMPTS = 4096


@dataclass(eq=False)
class _Attempt:
    order: m.Run
    job: Job
    withdrawn: bool = False


class Worker:
    def __init__(
        self,
        server: Address,
        key: Path,
        folder: Path,
        *,
        threads: int = 1,
        memory: int | None = None,
        cache_size: int = 1 << 60,
        name: str | None = None,
        holding: Holding | None = None,
        bind: Address | None = None,
    ) -> None:
        """`folder` is for this worker alone, and `name` must be unique in the cluster.

        Other workers can call it at `bind`.
        """
        self.name = name or f"{socket.gethostname()[:60]}:{os.getpid()}"
        cached, task_memory = _divide(memory) if memory else (_machine_memory() // 2, None)
        self._join = m.Join(self.name, threads, task_memory)
        self._link = Link(server, key, self)
        self._disk = DiskCache(folder, cache_size, keep_mapped=memory is None)
        self._trimmer = Trimmer(memory, self._disk.let_go)
        self._peers = Peers(self.name, self._disk, bind)
        self._holding = holding
        self._cache = Cache(cached)
        self._slots = Slots(threads, task_memory)
        self._pool = ThreadPoolExecutor(_MAX_ATTEMPTS, "hec-task")
        self._serving = ThreadPoolExecutor(threads, "hec-call")
        self._jobs: dict[str, Job] = {}
        self._attempts: dict[int, _Attempt] = {}
        self._session = 0
        self._trouble: str | None = None
        self._has_joined = False

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set. Raises ClusterError if refused before it has ever joined."""
        try:
            self._link.run(stop)
        finally:
            self._end_session()
            self._pool.shutdown(wait=False)
            self._serving.shutdown(wait=False)

    def offer(self) -> None:
        """Tell the server what is held now. Any thread may call this."""
        if holding := self._holding:
            self._link.post(lambda: self._link.send(m.Offer(holding.offer())))

    # What the link reports

    def greeting(self, key: ClusterKey) -> m.Join:
        return self._peers.open(
            self._join, key, lambda *call: self._serving.submit(self._serve, *call)
        )

    def joined(self) -> None:
        self._has_joined, self._trouble = True, None
        log.info("joined the server at %s as %s", self._link.address, self.name)
        if self._holding:
            self._holding.joined()
            self.offer()

    def parted(self, trouble: LinkError) -> None:
        self._end_session()
        if self._holding:
            self._holding.parted(trouble)
        elif trouble.kind == "refused" and not self._has_joined:
            raise ClusterError(trouble.text)
        elif trouble.text != self._trouble:
            self._trouble = trouble.text
            log.warning("%s Still trying.", trouble.text)

    def tickets(self) -> list[int]:
        return list(self._attempts)

    def received(self, message: m.Message) -> None:
        match message:
            case m.Run(ticket, job) if job in self._jobs:
                attempt = self._attempts[ticket] = _Attempt(message, self._jobs[job])
                self._pool.submit(self._attempt, attempt)
            case m.Chunk():
                for open_job in self._jobs.values():
                    open_job.deliver(message)
            case m.Open(job):
                send = partial(self._post, self._session)
                self._jobs[job] = Job(message, self._cache, send, self._holding)
                log.info("job %s opened", job)
            case m.Withdraw(ticket):
                if ticket in self._attempts:
                    self._attempts[ticket].withdrawn = True
            case m.Close(job) if job in self._jobs:
                self._close(self._jobs[job])
            case m.Peers():
                self._peers.introduce(message, self._link.address, self._link.timeout)
            case m.Fetch(_, chunk) if self._holding and (own := self._holding.chunk(chunk)):
                self._link.send(m.Chunk(chunk, own))
            case m.Errand() if self._holding:
                self._pool.submit(self._errand, self._holding, self._session, message)
            case m.Dismiss() if self._holding:
                self._holding.dismissed()
            case _:
                raise ProtocolError(f"it sent an unexpected {type(message).__name__}")

    # On the socket's thread

    def _post(self, session: int, message: m.Message) -> None:
        """Send from any thread. A ticket means nothing in a later session."""
        self._link.post(lambda: self._link.send(message) if session == self._session else None)

    def _answer(self, attempt: _Attempt, answer: m.Reply | m.Failure) -> None:
        if self._attempts.get(answer.ticket) is attempt:
            del self._attempts[answer.ticket]
            self._link.send(answer)
        if attempt.job.closed:
            self._free(attempt.job)

    def _close(self, job: Job) -> None:
        del self._jobs[job.id]
        job.close()
        self._free(job)
        log.info("job %s closed", job.id)

    def _free(self, job: Job) -> None:
        job.cache.clear()
        in_use = {a.digest for other in self._jobs.values() for a in other.manifest.values()}
        self._disk.release({array.digest for array in job.manifest.values()} - in_use)

    def _end_session(self) -> None:
        self._session += 1
        self._attempts.clear()
        for job in list(self._jobs.values()):
            self._close(job)
        self._peers.close()

    # On an attempt's thread

    def _attempt(self, attempt: _Attempt) -> None:
        ticket = attempt.order.ticket
        try:
            answer: m.Reply | m.Failure = m.Reply(ticket, self._perform(attempt))
        except Exception as problem:
            blame, cause = self._diagnose(problem)
            answer = m.Failure(ticket, blame, _sendable(cause))
        self._link.post(lambda: self._answer(attempt, answer))

    def _errand(self, holding: Holding, session: int, errand: m.Errand) -> None:
        try:
            with self._slots.take(0):
                done = m.Done(errand.ticket, "", holding.errand(errand.kind, errand.body))
        except Exception as problem:
            done = m.Done(errand.ticket, _sendable(self._diagnose(problem)[1]), b"")
        self._post(session, done)

    def _serve(self, call: m.Call, send: Callable[[m.Reply | m.Failure], None]) -> None:
        job = self._jobs.get(call.job)
        with self._trimmer.watching():
            send(self._peers.answer(job, call))
        if job and job.closed:
            self._link.post(partial(self._free, job))

    def _perform(self, attempt: _Attempt) -> bytes:
        order = attempt.order
        log.debug("attempt %d: %s for job %s", order.ticket, order.kind, attempt.job.id)
        task = from_plain(TASKS[order.kind], unpack(order.body))
        try:
            return self._run(attempt, task)
        except UnansweredError as problem:
            log.debug("attempt %d runs alone: %s", order.ticket, problem)
        return self._run(attempt, task.alone())

    def _run(self, attempt: _Attempt, task: Task[Any]) -> bytes:
        order, job = attempt.order, attempt.job
        if attempt.withdrawn or job.closed:
            raise WithdrawnError
        parts = job.parts(task.needs(job.layout))
        wanted = job.wanted(parts)
        with self._disk.hold(wanted) as files:
            if absent := [
                name for name, (_, bits) in wanted.items() if bits & ~files[name].checked
            ]:
                job.send(m.Loading(order.ticket))
                for name in absent:
                    self._disk.load(files[name], *wanted[name], job.download)
                job.send(m.Loaded(order.ticket))
            with self._slots.take(order.memory), self._trimmer.watching():
                if attempt.withdrawn or job.closed:
                    raise WithdrawnError
                return pack(to_plain(task.run(TaskData(job, parts, files, self._peers.ask))))

    def _diagnose(self, problem: Exception) -> tuple[m.Blame, str]:
        if isinstance(problem, WithdrawnError | VanishedError):
            return "nobody", ""
        if isinstance(problem, HecError | ClusterError):
            return "job", message_of(problem)
        if isinstance(problem, NoRoomError):
            cause = str(problem)
        elif isinstance(problem, MemoryError):
            cause = "memory ran out. Start hec-worker with --memory, or with fewer --threads."
        elif isinstance(problem, OSError):
            cause = (
                f"the cache in {self._disk.folder} cannot be used: {problem.strerror or problem}. "
                "Free some space there, or give hec-worker another --cache-dir."
            )
        else:
            log.error("a task failed", exc_info=problem)
            return "task", f"{type(problem).__name__}: {problem}"
        log.error("%s", cause)
        return "worker", cause


def _sendable(cause: str) -> str:
    return cause[:2000].encode(errors="replace").decode()


def _divide(memory: int) -> tuple[int, int]:
    """The parts for cached state and for running tasks. A small limit covers only those."""
    working = max(memory - _PROCESS_MEMORY, min(memory, _LEAST_WORKING_MEMORY))
    return working // 4, working - working // 4


def _machine_memory() -> int:
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return 8 * GIB
