"""Rules as CSV: a model's own, or one for each leaf of a tree."""

from collections.abc import Iterable, Iterator

import numpy as np

from hec.exports.paths import Paths, one_sided
from hec.exports.refusal import refusal
from hec.spreadsheet import csv_line
from hec_miners.cmar.model import WeightedVote
from hec_miners.cpar.model import RuleVote
from hec_miners.model import Model
from hec_miners.rules.model import RuleModel
from hec_miners.rules.rule import Condition, Rule
from hec_miners.trees.model import TreeModel
from hec_miners.trees.tree import LEAF

Row = list[str | float | None]

_HEADER: Row = ["conditions", "class", "rows", "correct", "support", "confidence", "lift"]


def render(model: Model) -> str:
    if isinstance(model, TreeModel):
        header, rows = _HEADER, _leaf_rows(model)
    elif isinstance(model, RuleVote):
        header, rows = [*_HEADER, "laplace_accuracy", "decides"], _vote_rows(model)
    elif isinstance(model, WeightedVote):
        header, rows = [*_HEADER, "weight"], _weighted_rows(model)
    elif isinstance(model, RuleModel):
        header, rows = _HEADER, _rule_rows(model)
    else:
        raise refusal(model, "rules", "it is neither a tree nor made of rules", "text")
    lines = (csv_line([number, *row]) for number, row in enumerate(rows, 1))
    return csv_line(["rule", *header]) + "".join(lines)


def _leaf_rows(model: TreeModel) -> Iterator[Row]:
    tree, paths = model.tree, Paths(model)
    for leaf in np.flatnonzero(tree.attribute == LEAF).tolist():
        label = tree.label[leaf]
        correct, confidence = tree.class_weights[leaf, label], tree.distribution[leaf, label]
        yield [
            _conditions(model, (step.condition for step in paths.between(0, leaf))) or "always",
            model.schema.classes[label],
            *(int(w) if w.is_integer() else w for w in (tree.weight[leaf], correct)),
            correct / tree.weight[0],
            confidence,
            confidence / tree.distribution[0, label],
        ]


def _rule_rows(model: RuleModel) -> Iterator[Row]:
    for rule in [*model.rules, Rule((), model.default, model.class_counts)]:
        yield [
            _conditions(model, rule.conditions) or "otherwise",
            model.schema.classes[rule.label],
            rule.matched,
            rule.correct,
            model.support(rule),
            rule.confidence,
            model.lift(rule),
        ]


def _vote_rows(model: RuleVote) -> Iterator[Row]:
    *rows, default = _rule_rows(model)
    for position, (row, rule) in enumerate(zip(rows, model.rules, strict=True)):
        decides = (
            "alone" if position < model.exceptions else f"by a vote of the best {model.best_k}"
        )
        yield [*row, model.accuracy(rule), decides]
    yield [*default, None, "alone"]


def _weighted_rows(model: WeightedVote) -> Iterator[Row]:
    weights = [*map(model.weight, model.rules), None]
    return ([*row, weight] for row, weight in zip(_rule_rows(model), weights, strict=True))


def _conditions(model: Model, conditions: Iterable[Condition]) -> str:
    # Names come first: a spreadsheet would take "-5 < x <= 3" for a formula.
    sides = (side for condition in conditions for side in one_sided(condition))
    return " and ".join(side.text(model.schema.attributes[side.attribute]) for side in sides)
