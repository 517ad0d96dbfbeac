"""The server's one socket thread: messages become events, and instructions become messages."""

import logging
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hec_protocol import frames
from hec_protocol import messages as m
from hec_protocol.errors import ProtocolError, printable
from hec_protocol.keys import server_key
from hec_protocol.listener import Listener
from hec_protocol.sockets import Address
from hec_protocol.values import Buffer, pack
from hec_server.chunk_store import ChunkStore
from hec_server.directory import Directory
from hec_server.holders import Holders
from hec_server.job_store import JobRecord, JobStore
from hec_server.jobs import Jobs
from hec_server.planner import disk_trouble
from hec_server.scheduler import events as e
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
    replies: int = 0


class Server:
    """Listens from the moment it is made. `run` serves until `stop` is set, and then closes."""

    def __init__(self, address: Address, folder: Path, store_size: int, timeout: float) -> None:
        self._timeout = float(timeout)
        key = server_key(private_folder(folder))
        chunks = ChunkStore(folder / "chunks", store_size)
        records = JobStore(folder / "jobs", store_size // 10)
        self._listener = Listener(address, key, self)
        self.address, self.post = self._listener.address, self._listener.post
        self._send = self._listener.send
        self._scheduler = Scheduler(timeout)
        self._transfers = Transfers(chunks, self._send)
        self._jobs = Jobs(records, self._transfers, self._listener, self._schedule)
        self.holders = Holders(self._listener, self._place)
        self._directory = Directory(self._send)
        self._sessions: dict[bytes, _Session] = {}
        self._workers: dict[str, bytes] = {}
        self._complained = -_COMPLAINT_SECONDS

    @property
    def worker_count(self) -> int:
        return len(self._workers)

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
                self._schedule(e.Heard(session.name, message.tickets))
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
        if not isinstance(message, m.Hello | m.Join):
            self._send(peer, m.Reset("it had given up on this connection"))
            return
        name = printable(message.name, 100)
        if isinstance(message, m.Join):
            if not 1 <= message.threads <= MAX_THREADS or (message.memory or 0) < 0:
                raise ProtocolError("a worker's threads or memory are out of range")
            if name in self._workers:
                self._drop(self._workers[name], "is reconnecting")
            reach = self._directory.add(name, peer, message, self._listener.origin)
        self._sessions[peer] = _Session(name, time.monotonic(), isinstance(message, m.Join))
        self._send(peer, m.Welcome(self._timeout))
        if isinstance(message, m.Join):
            self._workers[name] = peer
            self._publish()
            memory = f", {format_size(message.memory)} for tasks" if message.memory else ""
            log.info("worker %s joined (threads: %d%s)", name, message.threads, memory)
            self._schedule(e.Joined(name, message.threads, message.memory, reach))

    def _drop(self, peer: bytes, why: str) -> None:
        session = self._sessions.pop(peer, None)
        if session is None:
            return
        self._listener.forget(peer)
        self._jobs.forget(peer)
        self._transfers.forget(peer)
        self.holders.forget(peer)
        if session.is_worker:
            del self._workers[session.name]
            self._directory.remove(session.name)
            self._publish()
            log.warning("worker %s %s; %d left", session.name, why, len(self._workers))
            self._schedule(e.Left(session.name))

    def _publish(self) -> None:
        self._directory.publish({w.name for w in self._scheduler.workers.values() if w.quiet})

    def _place(self, worker: bytes, blocks: Collection[int], chunks: Collection[bytes]) -> None:
        self._transfers.hold(worker, chunks)
        self._schedule(e.Holds(self._sessions[worker].name, blocks))

    def _tick(self) -> None:
        now = time.monotonic()
        self._schedule(e.Tick())
        self._publish()
        self._transfers.move_lines(now)
        for peer, session in list(self._sessions.items()):
            if not session.is_worker and now - session.heard > self._timeout:
                self._drop(peer, "went silent")
        for job in self._transfers.stalled(now, _UPLOAD_TIMEOUTS * self._timeout):
            cause = "the server lacks some of the job's data, and its client is gone. Run it again."
            self._jobs.end(job, "failed", cause)
        self._jobs.tick(bool(self._workers))

    # Requests

    def _from_worker(self, peer: bytes, session: _Session, message: m.Message) -> None:
        match message:
            case m.Reply(ticket, body):
                session.replies += 1
                self._schedule(e.Replied(session.name, ticket), body)
            case m.Fetch():
                self._transfers.fetch(peer, message, time.monotonic())
            case m.Loading(ticket) | m.Loaded(ticket):
                self._schedule(e.Waiting(session.name, ticket, isinstance(message, m.Loading)))
            case m.Failure(ticket, blame, cause):
                if blame != "nobody":
                    log.warning("a task failed on %s: %s", session.name, printable(cause))
                self._schedule(e.Failed(session.name, ticket, blame, cause))
            case m.Chunk(chunk) if self._transfers.is_relayed(chunk, peer):
                self._store(message)
            case m.Offer() | m.Done():
                self.holders.received(peer, message)
            case _:
                raise ProtocolError(f"a worker may not send {type(message).__name__}")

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
            self._jobs.end(self._transfers.asker(message.chunk), "failed", f"{problem}.")
        except OSError as problem:
            self._jobs.end(self._transfers.asker(message.chunk), "failed", disk_trouble(problem))
            self._transfers.store.evict_all()  # so that smaller jobs can still run

    def _schedule(self, event: e.Event, reply: Buffer = b"") -> None:
        # Ending a job or a session raises further events, so those wait until the rest is done.
        endings: list[e.Abort | e.Expel] = []
        for order in self._scheduler.handle(event, time.monotonic()):
            match order:
                case e.Assign():
                    log.debug("%s", order)
                    self._jobs.assign(self._workers[order.worker], order)
                case e.Keep():
                    self._jobs.keep(order, reply)
                case e.Advance(job, slots, memory, linked):
                    self._jobs.running[job].planner.advance(slots, memory, linked)
                case e.Recall(worker, ticket):
                    self._send(self._workers[worker], m.Withdraw(ticket))
                case _:
                    endings.append(order)
        for ending in endings:
            if isinstance(ending, e.Abort):
                self._jobs.end(ending.job, "failed", ending.cause)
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
            "state": "waiting" if now and now.phase == m.NO_WORKERS else record.state,
            "progress": now and {k: v for k, v in vars(now).items() if k != "job"},
            "submitted": record.submitted,
            "seconds": (record.ended or time.time()) - record.submitted,
            "bytes_sent": self._transfers.sent_for[record.id] if job else record.bytes_sent,
            "error": record.error,
        }
