"""The job that tests a model on files that the workers have, after training it if need be."""

from dataclasses import dataclass
from typing import ClassVar

from hec_jobs import training
from hec_jobs.request import AnyModel, Request
from hec_jobs.scoring import Score, score_sources
from hec_jobs.training import TRAIN, Training
from hec_miners.dataset import Data
from hec_miners.model import Model, Setting
from hec_miners.seam import Algorithm, Context, Plan, gather
from hec_readers import ReadOptions
from hec_readers.parts.files import OnWorkers, find_parts
from hec_readers.parts.inputs import on_worker
from hec_readers.parts.part import PartTask

_NEVER_CUT = 1 << 60


@dataclass(frozen=True, eq=False)
class SavedModel:
    model: AnyModel
    name: str  # of its file


@dataclass(frozen=True, eq=False)
class Testing(Request):
    subject: Training | SavedModel
    paths: tuple[str, ...]
    options: ReadOptions
    target: str | None  # the column with the true classes, if not the model's

    def algorithms(self) -> list[str]:
        if isinstance(self.subject, SavedModel):
            return [self.subject.model.algorithm]
        return self.subject.algorithms()


@dataclass(frozen=True)
class Tested:
    algorithm: str
    settings: dict[str, Setting]
    target: str
    classes: tuple[str, ...]
    score: Score
    saved: str | None  # the name of the model's file
    test: str | None  # or else of the test file

    @classmethod
    def of(
        cls, model: Model, target: str, score: Score, saved: str | None, test: str | None
    ) -> "Tested":
        return cls(
            model.algorithm, model.settings, target, model.schema.classes, score, saved, test
        )


@dataclass(frozen=True, eq=False)
class ScorePart(PartTask[tuple[Score, tuple[str, ...]]]):
    """The score, and notices."""

    kind: ClassVar[str] = "test.score"
    model: AnyModel
    options: ReadOptions
    target: str

    def run(self, data: Data) -> tuple[Score, tuple[str, ...]]:
        inputs = on_worker(data).inputs
        with inputs.naming():
            sources = self.part.sources(inputs, self.options)
            score, notices = score_sources(self.model, sources, self.options, self.target)
        return score, tuple(map(inputs.as_given, notices))


def plan(context: Context, request: Testing) -> Plan[Tested]:
    # The test rows are streamed by one worker. They are found first, so as to fail early.
    found = yield from find_parts(context, OnWorkers(request.paths, _NEVER_CUT), request.options)
    saved = test = None
    if isinstance(request.subject, SavedModel):
        model, saved = request.subject.model, request.subject.name
    else:
        model = (yield from training.plan(context, request.subject)).model
        test = ", ".join(request.paths)
    target = request.target or model.schema.target.name
    task = ScorePart(found.parts[0], 0, model, request.options, target)
    [(score, notices)] = yield from gather([task], "testing")
    context.notices += notices
    return Tested.of(model, target, score, saved, test)


TEST = Algorithm("test", Testing, plan, Tested, (*TRAIN.tasks, ScorePart))
