"""The server's one socket thread: messages become events, and instructions become messages."""

import hmac
import logging
import threading
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from hec_miners.memory import size_of_table
from hec_protocol import frames
from hec_protocol import messages as m
from hec_protocol.chunks import split_ids
from hec_protocol.errors import ProtocolError, printable
from hec_protocol.keys import server_key
from hec_protocol.listener import Listener
from hec_protocol.sockets import Address
from hec_protocol.values import Buffer, pack
from hec_server.chunk_store import ChunkStore
from hec_server.directory import Directory
from hec_server.job_store import JobRecord, JobStore
from hec_server.jobs import Jobs
from hec_server.planner import disk_trouble
from hec_server.scheduler import events as e
from hec_server.scheduler import policy
from hec_server.scheduler.machine import Scheduler
from hec_server.transfers import Transfers
from hec_system.files import private_folder
from hec_system.sizes import format_size

log = logging.getLogger("hec.server")
log.addHandler(logging.NullHandler())  # a private server is silent

MAX_THREADS = 4096
TICK_SECONDS = 0.05
_IDLE_SECONDS = 0.25
_UPLOAD_TIMEOUTS = 3  # how many timeouts a job waits for data that only its client has
_COMPLAINT_SECONDS = 10.0  # between log lines about strangers


@dataclass
class _Session:
    name: str
    heard: float
    is_worker: bool
    instance: str = ""
    replies: int = 0


class Server:
    """Listens from the moment it is made. `run` serves until `stop` is set, and then closes."""

    def __init__(
        self, address: Address, folder: Path, store_size: int, timeout: float, password: bytes = b""
    ) -> None:
        """Given a `password`, the cluster's key admits workers only, and clients need both."""
        self._timeout, self._password = float(timeout), password
        key = server_key(private_folder(folder))
        chunks = ChunkStore(folder / "chunks", store_size)
        records = JobStore(folder / "jobs", store_size // 10)
        self._listener = Listener(address, key, self)
        self.address, self.post = self._listener.address, self._listener.post
        self._send = self._listener.send
        self._scheduler = Scheduler(timeout)
        self._workers: dict[str, bytes] = {}
        self._transfers = Transfers(chunks, self._send, self._workers)
        self._jobs = Jobs(records, self._transfers, self._listener, self._schedule)
        self._directory = Directory(self._send)
        self._sessions: dict[bytes, _Session] = {}
        # What each worker that an engine hosts has last offered. It is replaced whole, so that the
        # driver's threads may read it.
        self.offers: dict[str, Buffer] = {}
        self._dismissing = False
        self._complained = -_COMPLAINT_SECONDS

    @property
    def worker_count(self) -> int:
        return len(self._workers)

    def dismiss(self) -> None:
        """Send away every worker that an engine hosts, and any that comes later. For any thread."""

        def begin() -> None:
            self._dismissing = True
            for name in self.offers:
                self._send(self._workers[name], m.Dismiss())

        self.post(begin)

    def run(self, stop: threading.Event) -> None:
        try:
            self._jobs.resume()
            self._transfers.store.make_room(0)
            ticked = time.monotonic()
            while not stop.is_set():
                # Judged by the time before the poll, a pause of ours is not taken for a peer's.
                polled = time.monotonic()
                self._listener.poll(TICK_SECONDS if self._jobs.running else _IDLE_SECONDS)
                if polled - ticked >= TICK_SECONDS and time.monotonic() - polled < 1:
                    ticked = polled
                    self._tick()
        finally:
            for job in self._jobs.running.values():
                job.planner.stop()
            self._listener.close()

    # What the listener reports

    def received(self, peer: bytes, message: m.Message) -> None:
        session = self._sessions.get(peer)
        if session is None:
            self._greet(peer, message)
            return
        session.heard = time.monotonic()
        if isinstance(message, m.Ping):
            self._send(peer, m.Pong())
            if session.is_worker:
                self._schedule(e.Heard(session.name, message.attempt_ids))
        elif session.is_worker:
            self._from_worker(peer, session, message)
        else:
            self._from_client(peer, session.name, message)

    def malformed(self, peer: bytes, problem: ProtocolError) -> None:
        if peer in self._sessions:
            log.warning("dropping %s: %s", self._sessions[peer].name, problem)
        else:
            self._complain(f"refused a peer: {problem}")
        self._drop(peer, "was dropped")
        self._send(peer, m.Reset(f"it refused a message ({problem})"))

    def disconnected(self, peer: bytes) -> None:
        self._drop(peer, "disconnected")

    def turned_away(self) -> None:
        self._complain("refused a connection that did not have the cluster's key")

    # Sessions

    def _complain(self, text: str) -> None:
        if time.monotonic() - self._complained >= _COMPLAINT_SECONDS:
            self._complained = time.monotonic()
            log.warning("%s", text)

    def _greet(self, peer: bytes, message: m.Message) -> None:
        if isinstance(message, m.Join):
            self._admit_worker(peer, message)
        elif isinstance(message, m.Hello):
            if not hmac.compare_digest(message.password, self._password):
                raise ProtocolError("this server takes jobs only from the program that started it")
            name = printable(message.name, 100)
            self._sessions[peer] = _Session(name, time.monotonic(), is_worker=False)
            self._send(peer, m.Welcome(self._timeout, name))
        else:
            self._send(peer, m.Reset("it had given up on this connection"))

    def _admit_worker(self, peer: bytes, join: m.Join) -> None:
        if not 1 <= join.threads <= MAX_THREADS or join.memory < 0:
            raise ProtocolError("a worker's threads or memory are out of range")
        for other, session in list(self._sessions.items()):
            if session.is_worker and join.instance and session.instance == join.instance:
                self._drop(other, "is reconnecting")
        # Containers often share a host name and a process id.
        name = given = printable(join.name, 100)
        numbers = count(2)
        while name in self._workers:
            name = f"{given}#{next(numbers)}"
        reach = self._directory.add(name, peer, join, self._listener.origin)
        self._sessions[peer] = _Session(name, time.monotonic(), True, join.instance)
        self._send(peer, m.Welcome(self._timeout, name))
        self._workers[name] = peer
        self._publish()
        memory = format_size(join.memory)
        log.info("worker %s joined (threads: %d, %s for tasks)", name, join.threads, memory)
        self._schedule(e.Joined(name, join.threads, join.memory, reach))

    def _drop(self, peer: bytes, why: str) -> None:
        session = self._sessions.pop(peer, None)
        if session is None:
            return
        self._listener.forget(peer)
        self._jobs.forget(peer)
        self._transfers.forget(peer)
        if session.is_worker:
            del self._workers[session.name]
            self.offers = {name: o for name, o in self.offers.items() if name != session.name}
            self._directory.remove(session.name)
            self._publish()
            log.warning("worker %s %s; %d left", session.name, why, len(self._workers))
            self._schedule(e.Left(session.name))

    def _publish(self) -> None:
        self._directory.publish({w.name for w in self._scheduler.workers.values() if w.quiet})

    def _tick(self) -> None:
        now = time.monotonic()
        self._schedule(e.Tick())
        self._publish()
        self._transfers.move_queues(now)
        if self._jobs.running:
            self._transfers.store.keep_disk_free()
        for peer, session in list(self._sessions.items()):
            if not session.is_worker and now - session.heard > self._timeout:
                self._drop(peer, "went silent")
        for job in self._transfers.stalled(now, _UPLOAD_TIMEOUTS * self._timeout):
            cause = "the server lacks some of the job's data, and its client is gone. Run it again."
            self._jobs.end(job, "failed", cause)
        self._jobs.tick(self._workers, policy.unlinked(self._scheduler.workers.values()))

    # Requests

    def _from_worker(self, peer: bytes, session: _Session, message: m.Message) -> None:
        match message:
            case m.Reply(attempt_id, body):
                session.replies += 1
                self._schedule(e.Replied(session.name, attempt_id), body)
            case m.Fetch():
                self._transfers.fetch(peer, message, time.monotonic())
            case m.Loading(attempt_id) | m.Loaded(attempt_id):
                self._schedule(e.Waiting(session.name, attempt_id, isinstance(message, m.Loading)))
            case m.Failure(attempt_id, blame, cause):
                if blame != "nobody":
                    log.warning("a task failed on %s: %s", session.name, printable(cause))
                self._schedule(e.Failed(session.name, attempt_id, blame, cause))
            case m.Chunk(chunk) if self._transfers.is_relayed(chunk, peer):
                self._store(message)
            case m.NoChunk(chunk):
                if self._transfers.is_relayed(chunk, peer):
                    self._transfers.lose(chunk)
            case m.Locate(request, job, ids):
                sources = self._transfers.locate(session.name, job, split_ids(ids))
                callable_ = [s if self._can_call(session.name, s) else None for s in sources]
                self._send(peer, m.Located(request, pack(callable_)))
            case m.Offer(partitions, body):
                self.offers = self.offers | {session.name: body}
                self._schedule(e.Holds(session.name, partitions))
                if self._dismissing:
                    self._send(peer, m.Dismiss())
            case _:
                raise ProtocolError(f"a worker may not send {type(message).__name__}")

    def _can_call(self, caller: str, other: str | None) -> bool:
        workers = self._scheduler.workers
        return other in workers and policy.linked([workers[caller], workers[other]])

    def _from_client(self, peer: bytes, owner: str, message: m.Message) -> None:
        match message:
            case m.Chunk():
                self._store(message)
            case m.Submit():
                self._jobs.submit(peer, owner, message)
            case m.Watch(job):
                self._jobs.watch(peer, job)
            case m.Cancel(job):
                self._jobs.cancel(peer, owner, job)
            case m.Collected(job):
                self._jobs.collect(job)
            case m.AskStatus():
                self._send(peer, lambda: m.Status(pack(self._status())))
            case _:
                raise ProtocolError(f"a client may not send {type(message).__name__}")

    def _store(self, message: m.Chunk) -> None:
        try:
            self._transfers.arrived(message, time.monotonic())
            self._jobs.confirm()
        except ProtocolError as problem:
            self._fail_asker(message.chunk, f"{problem}.")
        except OSError as problem:
            self._fail_asker(message.chunk, disk_trouble(problem))
            self._transfers.store.evict_all()  # so that smaller jobs can still run

    def _fail_asker(self, chunk: bytes, cause: str) -> None:
        if job := self._transfers.asker(chunk):
            self._jobs.end(job, "failed", cause)

    def _schedule(self, event: e.Event, reply: Buffer = b"") -> None:
        # Ending a job or a session raises further events, so those wait until the rest is done.
        endings: list[e.Abort | e.Evict] = []
        for instruction in self._scheduler.handle(event, time.monotonic()):
            match instruction:
                case e.Assign():
                    log.debug("%s", instruction)
                    self._jobs.assign(self._workers[instruction.worker], instruction)
                case e.Keep():
                    self._jobs.keep(instruction, reply)
                case e.Advance(job):
                    self._jobs.running[job].planner.advance(instruction)
                case e.Recall(worker, attempt_id):
                    self._send(self._workers[worker], m.Withdraw(attempt_id))
                case _:
                    endings.append(instruction)
        for ending in endings:
            if isinstance(ending, e.Abort):
                cause, running = ending.cause, self._jobs.running.get(ending.job)
                if running and ending.for_memory:
                    cause += f" {size_of_table(running.planner.layout)}"
                self._jobs.end(ending.job, "failed", cause)
            else:
                self._drop(self._workers[ending.worker], "went silent")

    # Status

    def _status(self) -> dict[str, Any]:
        transfers = self._transfers
        return {
            "version": frames.VERSION,
            "bytes_received": transfers.received,
            "bytes_sent": transfers.sent,
            "store_bytes": transfers.store.size,
            "store_limit": transfers.store.limit,
            "workers": [self._worker_status(name, peer) for name, peer in self._workers.items()],
            "jobs": [self._job_status(record) for record in self._jobs.store.records.values()],
        }

    def _worker_status(self, name: str, peer: bytes) -> dict[str, Any]:
        worker = self._scheduler.workers[name]
        busy = "working" if worker.running() else "loading" if worker.attempts else "idle"
        return {
            "name": name,
            "state": "silent" if worker.quiet else busy,
            "threads": worker.threads,
            "memory": worker.memory,
            "address": self._directory.address(name),
            "running": len(worker.attempts),
            "tasks_done": self._sessions[peer].replies,
            "bytes_sent": self._transfers.sent_to[peer],
        }

    def _job_status(self, record: JobRecord) -> dict[str, Any]:
        job = self._jobs.running.get(record.id)
        now = self._jobs.progress(job, bool(self._workers)) if job else None
        return {
            "id": record.id,
            "owner": record.owner,
            "algorithm": record.algorithm,
            "label": record.label,
            "state": "waiting" if now and now.phase == m.NO_WORKERS else record.state,
            "progress": now and {k: v for k, v in vars(now).items() if k != "job"},
            "submitted": record.submitted,
            "seconds": (record.ended or time.time()) - record.submitted,
            "bytes_sent": self._transfers.sent_for[record.id] if job else record.bytes_sent,
            "error": record.error,
        }
