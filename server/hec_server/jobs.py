"""Each job's life: admitted, planned, shared out among workers, and ended."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from hec_miners.errors import HecError, message_of
from hec_protocol import messages as m
from hec_protocol.errors import ClusterError, ProtocolError, printable
from hec_protocol.listener import Listener
from hec_protocol.values import Buffer
from hec_server.job_store import JOURNAL, OUTCOME, SUBMISSION, JobRecord, JobStore
from hec_server.planner import PackedRound, Planner, Saved, Step, disk_trouble, read_outcome
from hec_server.scheduler import events as e
from hec_server.submission import Submission
from hec_server.transfers import Transfers

log = logging.getLogger("hec.server")

MAX_RUNNING_JOBS = 256


@dataclass
class RunningJob:
    record: JobRecord
    submission: Submission
    planner: Planner
    round: PackedRound | None = None
    done: int = 0  # tasks of this round
    watchers: set[bytes] = field(default_factory=set)
    unconfirmed: set[bytes] = field(default_factory=set)  # clients that are owed `Accepted`
    opened_on: set[bytes] = field(default_factory=set)
    last_update: m.Update | None = None


class Jobs:
    def __init__(
        self,
        store: JobStore,
        transfers: Transfers,
        listener: Listener,
        schedule: Callable[[e.Event], None],
    ) -> None:
        self.store, self._transfers, self._schedule = store, transfers, schedule
        self._send, self._post = listener.send, listener.post
        self.running: dict[str, RunningJob] = {}

    def resume(self) -> None:
        """Take up the jobs that were running when the server last stopped."""
        for record in [r for r in self.store.records.values() if r.state == "running"]:
            try:
                body = self.store.path(record, SUBMISSION).read_bytes()
                self._start(record, Submission.read(record.algorithm, body))
                log.info("job %s resumed", record.id)
            except (HecError, ClusterError, ProtocolError, OSError) as problem:
                log.error("job %s cannot resume: %s", record.id, problem)
                self.store.end(record, "failed", f"it could not resume after a restart: {problem}")

    def submit(self, client: bytes, owner: str, message: m.Submit) -> None:
        if not m.JOB_ID.fullmatch(message.job):
            raise ProtocolError("a job id is malformed")
        try:
            if message.job not in self.store.records:
                self._admit(owner, message)
        except (HecError, ClusterError, ProtocolError, OSError) as problem:
            cause = printable(
                disk_trouble(problem) if isinstance(problem, OSError) else message_of(problem)
            )
            log.warning("refused a job from %s: %s", owner, cause)
            self._send(client, m.Stopped(message.job, False, f"the job was refused: {cause}"))
            return
        if job := self.running.get(message.job):
            job.unconfirmed.add(client)
            self._transfers.supply(message.job, client)
            self.confirm()
        self.watch(client, message.job)

    def confirm(self) -> None:
        """Tell clients whose data has all arrived."""
        for id_, job in self.running.items():
            while job.unconfirmed and not self._transfers.missing(id_):
                self._send(job.unconfirmed.pop(), m.Accepted(id_))

    def watch(self, client: bytes, id_: str) -> None:
        if job := self.running.get(id_):
            job.watchers.add(client)
            job.last_update = None
        else:
            self._send(client, lambda: self._verdict(id_))

    def cancel(self, client: bytes, owner: str, id_: str) -> None:
        record = self.store.records.get(id_)
        if record and record.state == "finished":
            self._send(client, m.Stopped(id_, False, f"job {id_} has already finished."))
        else:
            self.watch(client, id_)
            self.end(id_, "cancelled", f"by {owner}")

    def collect(self, id_: str) -> None:
        record = self.store.records.get(id_)
        if record and record.state == "finished" and not record.collected:
            record.collected = True
            self.store.update(record)

    def assign(self, worker: bytes, order: e.Assign) -> None:
        job = self.running[order.job]
        if worker not in job.opened_on:
            job.opened_on.add(worker)
            self._send(worker, m.Open(order.job, job.submission.body))
        assert job.round
        memory = job.round.demands[order.task].memory
        self._send(worker, m.Run(order.ticket, order.job, memory, *job.round.tasks[order.task]))

    def keep(self, order: e.Keep, reply: Buffer) -> None:
        job = self.running[order.job]
        job.done += 1
        job.planner.keep(order.task, order.worker, reply)

    def end(self, id_: str, state: m.JobState, error: str | None = None) -> None:
        job = self.running.pop(id_, None)
        if job is None:
            return
        job.planner.stop()
        job.record.bytes_sent = self._transfers.sent_for[id_]
        self._transfers.close(id_)
        self.store.end(job.record, state, error and printable(error))
        level = logging.WARNING if state == "failed" else logging.INFO
        seconds, why = time.time() - job.record.submitted, job.record.error
        log.log(level, "job %s %s after %.1f s%s", id_, state, seconds, f": {why}" if why else "")
        for worker in job.opened_on:
            self._send(worker, m.Close(id_))
        for client in job.watchers:
            self.watch(client, id_)
        self._schedule(e.Ended(id_))

    def forget(self, peer: bytes) -> None:
        for job in self.running.values():
            for peers in (job.watchers, job.unconfirmed, job.opened_on):
                peers.discard(peer)

    def progress(self, job: RunningJob, has_workers: bool) -> m.Update:
        id_ = job.record.id
        if missing := self._transfers.missing(id_):
            total = len(job.submission.chunks)
            return m.Update(id_, "uploading", "", total - missing, total)
        if not has_workers:
            return m.Update(id_, m.NO_WORKERS, "", 0, 0)
        if job.round is None:
            return m.Update(id_, "starting", "", 0, 0)
        return m.Update(id_, job.round.phase, job.round.step, job.done, len(job.round.tasks))

    def tick(self, has_workers: bool) -> None:
        """Have the latest replies journalled, and tell watchers of any progress."""
        for job in self.running.values():
            job.planner.hand_over()
            if (update := self.progress(job, has_workers)) != job.last_update:
                job.last_update = update
                for client in job.watchers:
                    self._send(client, update)

    def _admit(self, owner: str, message: m.Submit) -> None:
        if len(self.running) >= MAX_RUNNING_JOBS:
            raise HecError(f"the server already runs {MAX_RUNNING_JOBS} jobs. Try again later.")
        submission = Submission.read(message.algorithm, message.body)
        record = self.store.create(message.job, owner, message.algorithm, message.body)
        try:
            self._start(record, submission)
        except ClusterError as problem:
            self.store.end(record, "failed", str(problem))
            raise
        rows, missing = submission.layout.rows, self._transfers.missing(record.id)
        text = "job %s from %s: %s on %d rows, %d of %d chunks to upload"
        log.info(text, record.id, owner, record.algorithm, rows, missing, len(submission.chunks))

    def _start(self, record: JobRecord, submission: Submission) -> None:
        self._transfers.open(record.id, submission.chunks, submission.held, time.monotonic())
        planner = Planner(
            submission,
            self.store.path(record, JOURNAL),
            self.store.path(record, OUTCOME),
            lambda step: self._post(lambda: self._stepped(record.id, step)),
        )
        self.running[record.id] = RunningJob(record, submission, planner)
        self._schedule(e.Submitted(record.id, record.owner))

    def _stepped(self, id_: str, step: Step) -> None:
        job = self.running.get(id_)
        if job is None:
            return
        if isinstance(step, PackedRound):
            job.round, job.done = step, len(step.done)
            self._schedule(e.Planned(id_, step.demands, step.done))
        elif isinstance(step, Saved):
            job.record.outcome_size = step.size
            self.end(id_, "finished")
        else:
            self.end(id_, "failed", step)

    def _verdict(self, id_: str) -> m.Finished | m.Stopped:
        record = self.store.records.get(id_)
        if record is None:
            return m.Stopped(
                id_, False, f"there is no job {id_!r:.40}. `hec status` lists the jobs."
            )
        if record.state == "cancelled":
            return m.Stopped(id_, True, f"job {id_} was cancelled {record.error}.")
        if record.state == "failed":
            return m.Stopped(id_, False, str(record.error))
        try:
            return m.Finished(id_, record.algorithm, read_outcome(self.store.path(record, OUTCOME)))
        except OSError as problem:
            return m.Stopped(
                id_, False, f"cannot read job {id_}'s result: {problem}. Run it again."
            )
