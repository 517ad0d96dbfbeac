"""The job that trains one model, for the command line and for Python alike."""

from dataclasses import dataclass

import numpy as np

from hec_jobs import tables
from hec_jobs.giveaway import TakeSample, find_giveaways
from hec_jobs.request import AnyModel, Learner, Request
from hec_jobs.scoring import CountRight
from hec_jobs.survey import Questions, Survey
from hec_jobs.tables import JobTable, open_table
from hec_jobs.views import View, in_view
from hec_miners.arrays import Ints
from hec_miners.counting.blocks import sum_blocks
from hec_miners.model import Model
from hec_miners.registry import CLASSIFIERS
from hec_miners.seam import Algorithm, Context, Plan
from hec_miners.trees.model import TreeModel
from hec_miners.wording import quote

_MANY_VISITS = 1000  # of one row to nodes
_MOST_VISITS = 4 * 10**9  # of all rows; they take a minute or so


@dataclass(frozen=True, eq=False)
class Training(Request):
    table: JobTable
    learner: Learner
    summarise: bool = False

    def algorithms(self) -> list[str]:
        return [self.learner.algorithm]


@dataclass(frozen=True, eq=False)
class Trained:
    model: AnyModel
    survey: Survey
    right: Ints | None  # for a summary: the training rows of each class that the model gets right
    giveaways: tuple[str, ...]  # for a summary: the columns that give the class away


def plan(context: Context, request: Training) -> Plan[Trained]:
    survey = yield from open_table(context, request.table, Questions(gaps=request.summarise))
    context.notices += survey.notices
    model = yield from learn(context, request.learner, View(survey.set_aside[0]))
    if not request.summarise:
        return Trained(model, survey, None, ())
    if notice := _too_slow_to_score(model, survey):
        context.notices.append(notice)
        return Trained(model, survey, None, ())
    right = yield from _count_right(context, model)
    giveaways = yield from find_giveaways(context, model, survey.class_rows, right)
    return Trained(model, survey, right, giveaways)


def learn(context: Context, learner: Learner, view: View) -> Plan[Model]:
    for column in (*context.layout.schema.set_aside, *view.set_aside):
        context.notices.append(f"set aside column {column.name!r}, as {column.reason}.")
    algorithm = CLASSIFIERS[learner.algorithm]
    model: Model = yield from in_view(context, view, algorithm.plan(context, learner.settings))
    return model


def _too_slow_to_score(model: Model, survey: Survey) -> str | None:
    """A tree sends a row down every branch of a test that it lacks, and there may be thousands."""
    if not isinstance(model, TreeModel) or model.leaves_decide:
        return None
    names, rows = [attribute.name for attribute in model.schema.attributes], survey.class_rows.sum()
    gaps = np.array([np.sum(survey.gaps.get(name, 0)) for name in names]) / rows
    visits = model.tree.visits(gaps.clip(max=1))
    if visits < _MANY_VISITS or visits * rows < _MOST_VISITS:
        return None
    worst = max(model.used_attributes(), key=lambda a: gaps[a])
    return (
        "the training accuracy is left out. A row goes down every branch of a test that it lacks, "
        f"such as {quote(names[worst])}, and so visits about {visits:,.0f} nodes on average. "
        "Predicting is slow too. Fill the gaps, or use compact."
    )


def _count_right(context: Context, model: Model) -> Plan[Ints]:
    confusion = model.training_confusion()
    if confusion is not None:
        return confusion.of_class(np.arange(len(confusion))).round().astype(np.int64)
    return (yield from sum_blocks(context, CountRight(0, 0, model), "summarising"))


TRAIN = Algorithm("train", Training, plan, Trained, (*tables.TASKS, CountRight, TakeSample))
