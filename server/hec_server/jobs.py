"""Each job's life: admitted, planned, shared out among workers, and ended."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from hec_jobs.registry import title
from hec_miners.dataset import Stored
from hec_miners.errors import HecError, message_of
from hec_miners.records import from_plain
from hec_miners.wording import listing
from hec_protocol import messages as m
from hec_protocol.errors import ClusterError, ProtocolError, printable
from hec_protocol.listener import Listener
from hec_protocol.values import Buffer, unpack
from hec_readers.parts.copies import CHANGED
from hec_server.job_store import OUTCOME, JobRecord, JobStore, read_outcome
from hec_server.planner import Planner, Saved, Step, disk_trouble
from hec_server.rounds import PackedHolding, PackedRound
from hec_server.scheduler import events as e
from hec_server.submission import Submission
from hec_server.transfers import Transfers
from hec_system.limits import usable_memory
from hec_system.sizes import MIB

log = logging.getLogger("hec.server")

MAX_RUNNING_JOBS = 256
_MAX_EVICTIONS = 3  # of one holding, after which its workers' caches are taken to be too small
_WORTH_LINKING = MIB


@dataclass
class RunningJob:
    record: JobRecord
    submission: Submission
    planner: Planner
    round: PackedRound | None = None
    done: int = 0  # tasks of this round
    repairs: list[PackedHolding] = field(default_factory=list)  # numbered after this round's tasks
    news: list[bytes] = field(default_factory=list)
    told_to_link: bool = False
    watchers: set[bytes] = field(default_factory=set)
    unconfirmed: set[bytes] = field(default_factory=set)  # clients that are owed `Accepted`
    opened_on: set[bytes] = field(default_factory=set)  # workers that know of the job
    up_to_date: set[bytes] = field(default_factory=set)  # those that know its present dataset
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
        self._plan_memory = usable_memory() // 4
        self.running: dict[str, RunningJob] = {}

    def resume(self) -> None:
        """Take up the jobs that were running when the server last stopped."""
        for record in [r for r in self.store.records.values() if r.state == "running"]:
            try:
                self._start(record, Submission.read(record.kind, self.store.submission(record)))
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
            for news in job.news:
                self._send(client, m.News(id_, news))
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

    def assign(self, worker: bytes, assigned: e.Assign) -> None:
        job = self.running[assigned.job]
        assert job.round
        if worker not in job.up_to_date:
            job.opened_on.add(worker)
            job.up_to_date.add(worker)
            self._send(worker, m.Open(assigned.job, job.round.dataset.body))
        repair = assigned.task - len(job.round.tasks)
        task = job.round.tasks[assigned.task] if repair < 0 else job.repairs[repair].task
        attempt = assigned.attempt_id, assigned.job, task.resources.memory, assigned.isolated
        self._send(worker, m.Run(*attempt, task.kind, task.body))

    def keep(self, kept: e.Keep, reply: Buffer) -> None:
        job = self.running[kept.job]
        assert job.round
        repair = kept.task - len(job.round.tasks)
        if repair < 0:
            job.done += 1
            job.planner.keep(kept.task, kept.worker, reply)
        elif from_plain(Stored, unpack(reply)) == job.repairs[repair].stored:
            job.repairs[repair].holder, job.repairs[repair].repairing = kept.worker, False
            self._transfers.ask()
        else:
            self._post(lambda: self.end(kept.job, "failed", CHANGED))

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
            for peers in (job.watchers, job.unconfirmed, job.opened_on, job.up_to_date):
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

    def tick(self, workers: Collection[str], unlinked: Sequence[str]) -> None:
        """`unlinked` are the workers that others cannot call."""
        for id_, job in list(self.running.items()):
            job.planner.hand_over()
            if (update := self.progress(job, bool(workers))) != job.last_update:
                job.last_update = update
                for client in job.watchers:
                    self._send(client, update)
            if unlinked and self._transfers.avoidable[id_] > _WORTH_LINKING:
                self._advise_linking(job, unlinked)
            if self._transfers.lacks_a_holder(id_):
                self._repair(job, workers)

    def _advise_linking(self, job: RunningJob, unlinked: Sequence[str]) -> None:
        if not job.told_to_link:
            job.told_to_link = True
            job.planner.add_notice(
                "the workers are not linked, so the table goes to each of them through the "
                f"server, which is slow. Start hec-worker with --bind 0.0.0.0:5556 on "
                f"{listing(unlinked)}."
            )

    def _repair(self, job: RunningJob, workers: Collection[str]) -> None:
        """Have every lost holding made again, all at once, as part of the present round."""
        if job.round is None or job.done == len(job.round.tasks):
            return
        for holding in job.round.dataset.holdings:
            if holding.holder in workers or holding.repairing:
                continue
            if holding.holder is None:
                holding.evictions += 1
            if holding.evictions > _MAX_EVICTIONS:
                cause = "the table keeps falling out of the workers' caches. Raise --cache-size."
                self.end(job.record.id, "failed", cause)
                return
            holding.repairing = True
            job.repairs.append(holding)
            number = len(job.round.tasks) + len(job.repairs) - 1
            log.info("job %s: a lost part of the table is read again", job.record.id)
            self._schedule(e.Repair(job.record.id, number, holding.task.resources))

    def _admit(self, owner: str, message: m.Submit) -> None:
        if len(self.running) >= MAX_RUNNING_JOBS:
            raise HecError(f"the server already runs {MAX_RUNNING_JOBS} jobs. Try again later.")
        submission = Submission.read(message.algorithm, message.body)
        algorithm, label = title(submission.algorithm, submission.settings)
        described = message, owner, printable(algorithm, 200), printable(label, 200)
        try:
            record = self.store.create(*described)
        except OSError:  # old data may be what fills the disk
            self._transfers.store.evict_all()
            record = self.store.create(*described)
        try:
            self._start(record, submission)
        except ClusterError as problem:
            self.store.end(record, "failed", str(problem))
            raise
        chunks = self._transfers.missing(record.id), len(submission.chunks)
        text = "job %s from %s: %s, with %d of %d chunks to upload"
        log.info(text, record.id, owner, record.label or record.algorithm, *chunks)

    def _start(self, record: JobRecord, submission: Submission) -> None:
        self._transfers.open(record.id, submission.chunks, time.monotonic())
        planner = Planner(
            submission,
            self.store.path(record, ""),
            self._plan_memory,
            lambda step: self._post(lambda: self._stepped(record.id, step)),
        )
        self.running[record.id] = RunningJob(record, submission, planner)
        self._schedule(e.Submitted(record.id, record.owner))

    def _begin_round(self, job: RunningJob, round_: PackedRound) -> None:
        id_ = job.record.id
        if job.round is None or job.round.dataset is not round_.dataset:
            job.up_to_date.clear()
            self._transfers.hold(id_, round_.dataset.holdings)
        job.round, job.done, job.repairs = round_, len(round_.done), []
        self._tell(job, round_.news)
        self._schedule(e.Planned(id_, [task.resources for task in round_.tasks], round_.done))

    def _tell(self, job: RunningJob, news: bytes | None) -> None:
        if news is not None:
            job.news.append(news)
            for client in job.watchers:
                self._send(client, m.News(job.record.id, news))

    def _stepped(self, id_: str, step: Step) -> None:
        job = self.running.get(id_)
        if job is None:
            return
        if isinstance(step, PackedRound):
            self._begin_round(job, step)
        elif isinstance(step, Saved):
            job.record.outcome_size = step.size
            self._tell(job, step.news)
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
            return m.Finished(id_, record.kind, read_outcome(self.store.path(record, OUTCOME)))
        except OSError as problem:
            return m.Stopped(
                id_, False, f"cannot read job {id_}'s result: {problem}. Run it again."
            )
