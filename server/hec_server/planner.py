"""Runs one job's plan on a thread of its own, and keeps its journal."""

import logging
import queue
import threading
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hec_miners.errors import HecError, message_of
from hec_miners.records import from_plain, to_plain
from hec_miners.seam import Context, Round
from hec_protocol.errors import ClusterError, ProtocolError
from hec_protocol.frames import VERSION
from hec_protocol.values import Buffer, pack, unpack
from hec_server.journal import Journal
from hec_server.scheduler.events import Demand
from hec_server.submission import Submission
from hec_system.files import write_private

log = logging.getLogger("hec.server")


@dataclass(frozen=True)
class PackedRound:
    phase: str
    step: str
    tasks: list[tuple[str, bytes]]  # kind and body
    demands: list[Demand]
    done: frozenset[int]


@dataclass(frozen=True)
class Saved:
    """The plan has ended, and its outcome is on disk."""

    size: int


Step = PackedRound | Saved | str  # text is the cause of a failure
_Kept = tuple[int, str, Buffer]  # a task, its worker and its reply


def disk_trouble(problem: OSError) -> str:
    return (
        f"the server cannot use its disk: {problem.strerror or problem}. "
        "Free some space in its --state-dir, or lower its --store-size."
    )


class Planner:
    """Its public methods return at once. Each `advance` leads to one call of `report`."""

    def __init__(
        self, submission: Submission, journal: Path, outcome: Path, report: Callable[[Step], None]
    ) -> None:
        self._submission, self._outcome, self._report = submission, outcome, report
        self._orders: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._kept: list[_Kept] = []
        self._stopped = self._replayed = False
        self._context = Context(submission.layout)
        self._round: Round | None = None
        self._packed: list[tuple[str, bytes]] = []
        self._replies: dict[int, tuple[str, Any]] = {}  # each with its worker
        self._seconds: dict[str, float] = defaultdict(float)
        self._tasks: dict[str, Counter[str]] = defaultdict(Counter)
        self._clock = 0.0
        threading.Thread(target=self._work, args=[journal], name="hec-plan", daemon=True).start()

    def advance(self, slots: int, memory: int | None, linked: bool) -> None:
        self.hand_over()
        self._orders.put(lambda: self._advance(slots, memory, linked))

    def keep(self, task: int, worker: str, reply: Buffer) -> None:
        """The reply waits for `hand_over`: waking a thread costs more than a tiny task."""
        self._kept.append((task, worker, reply))

    def hand_over(self) -> None:
        if kept := self._kept:
            self._kept = []
            self._orders.put(lambda: self._record(kept))

    def stop(self) -> None:
        self._stopped = True
        self._orders.put(lambda: None)

    def _work(self, journal: Path) -> None:
        try:
            self._plan = self._submission.algorithm.plan(self._context, self._submission.settings)
            with closing(Journal(journal)) as self._journal:
                size = self._follow_orders()
            if size is not None:
                self._report(Saved(size))
        except (HecError, ClusterError) as problem:
            self._report(message_of(problem))
        except OSError as problem:
            self._report(disk_trouble(problem))
        except Exception as problem:
            log.exception("a plan failed")
            self._report(f"the server failed with {problem!r}. Its log has the details.")

    def _follow_orders(self) -> int | None:
        """The size of the saved outcome, or None if stopped first."""
        try:
            while not self._stopped:
                self._orders.get()()
        except StopIteration as end:
            return self._save(end.value)
        return None

    def _advance(self, slots: int, memory: int | None, linked: bool) -> None:
        if self._replayed or not self._replay():
            self._step(slots, memory, linked)
            self._note_step()
        assert self._round
        demands = list(map(self._submission.demand, self._round.tasks))
        done = frozenset(self._replies)
        self._report(PackedRound(self._round.phase, self._round.step, self._packed, demands, done))

    def _step(self, slots: int, memory: int | None, linked: bool) -> None:
        self._context.slots, self._context.memory, self._context.linked = slots, memory, linked
        if self._round is None:
            self._round = next(self._plan)
        else:
            answers = [self._replies.pop(i) for i in range(len(self._round.tasks))]
            self._context.workers = [worker for worker, _ in answers]
            self._round = self._plan.send([reply for _, reply in answers])
        self._packed = [(task.kind, pack(to_plain(task))) for task in self._round.tasks]

    def _step_note(self) -> list[Any]:
        """Its checksum shows, on replay, that the replies after it belong to these very tasks."""
        checksum = 0
        for kind, body in self._packed:
            checksum = zlib.crc32(body, zlib.crc32(kind.encode(), checksum))
        context = self._context
        return ["step", VERSION, context.slots, context.memory, context.linked, checksum]

    def _note_step(self) -> None:
        self._journal.append(self._step_note())

    def _record(self, kept: list[_Kept]) -> None:
        started, self._clock = self._clock, time.perf_counter()
        seconds = (self._clock - started) / len(kept)
        for task, worker, reply in kept:
            self._take(task, worker, seconds, reply)
            self._journal.append(["reply", task, worker, seconds], reply)
        self._journal.flush()

    def _take(self, index: int, worker: str, seconds: float, reply: Buffer) -> None:
        assert self._round
        task = self._round.tasks[index]
        try:
            self._replies[index] = worker, from_plain(task.reply_type(), unpack(reply))
        except (HecError, ProtocolError) as problem:
            raise HecError(f"the worker {worker} sent a malformed reply: {problem}.") from None
        self._seconds[self._round.phase] += seconds
        self._tasks[worker][task.kind] += 1

    def _replay(self) -> bool:
        """Bring the plan to where the journal ends, and say whether that is inside a round."""
        diverged = False
        for note, body in self._journal.entries():
            if note[0] == "reply":
                self._take(note[1], note[2], note[3], body)
                continue
            if note[1] != VERSION:
                break
            self._step(*note[2:5])
            if diverged := note != self._step_note():
                break
        self._journal.resume()
        if diverged:
            self._note_step()
        self._replayed, self._clock = True, time.perf_counter()
        if self._tasks:
            log.info("replayed %d finished tasks", sum(c.total() for c in self._tasks.values()))
        return self._round is not None

    def _save(self, result: object) -> int:
        outcome = {
            "result": result,
            "notices": self._context.notices,
            "seconds": self._seconds,
            "tasks": self._tasks,
        }
        packed = pack(to_plain(outcome))
        # With a checksum, because nothing else would show that a stored model has been damaged.
        write_private(self._outcome, packed + zlib.crc32(packed).to_bytes(4, "little"))
        return len(packed)


def read_outcome(path: Path) -> Buffer:
    stored = memoryview(path.read_bytes())
    if len(stored) < 8 or zlib.crc32(stored[:-4]).to_bytes(4, "little") != stored[-4:]:
        raise OSError("the file is damaged")
    return stored[:-4]
