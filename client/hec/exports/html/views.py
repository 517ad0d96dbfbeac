"""What the page shows of each class of model."""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np

from hec.exports import svg
from hec.exports.looks import percent, visible
from hec.exports.refusal import refusal
from hec_miners.arrays import Array, Floats
from hec_miners.cmar.model import WeightedVote
from hec_miners.cpar.model import RuleVote
from hec_miners.model import Model
from hec_miners.rules.model import RuleList, RuleModel
from hec_miners.trees.model import TreeModel
from hec_miners.trees.text import branch_text


@dataclass(frozen=True)
class ModelView:
    name: str  # of its markup and script
    title: str
    data: dict[str, Any]  # for the script
    class_counts: Floats
    unit: str  # of every count: "rows" or "weight"
    figures: dict[str, str]  # beside the model's size
    class_figures: dict[str, list[str]]
    class_note: str
    importances: Floats
    importance_note: str
    picture: str = ""


@singledispatch
def view_of(model: Model) -> ModelView:
    raise refusal(model, "html", "the page shows only trees and rules", "text")


@view_of.register
def _tree_view(model: TreeModel) -> ModelView:
    tree, schema, counts = model.tree, model.schema, model.counts
    confusion, classes = model.confusion_at_leaves(), len(schema.classes)
    totals, right = counts[:1].by_class(classes), confusion.of_class(np.arange(classes))
    branches = [visible(branch_text(tree, schema, node)) for node in range(1, len(tree))]
    rounded = replace(counts, amounts=counts.amounts.round(4))
    counted = "the training rows" if model.unit == "rows" else "the training rows' weights"
    return ModelView(
        name="tree",
        title="Decision tree",
        data={
            "branch": ["all rows", *branches],
            "parent": tree.parent.tolist(),
            "label": model.labels.tolist(),
            "counts": [list(rounded.line(node).items()) for node in range(len(tree))],
        },
        class_counts=totals,
        unit=model.unit,
        figures={"right at the leaves": percent(right.sum() / totals.sum())},
        class_figures={
            "Recall": _ratios(right, totals),
            "Precision": _ratios(right, confusion.totals),
        },
        class_note=f"Counted at the leaves, on {counted}. "
        "A row with a gap is shared among branches. Expect less on new rows.",
        importances=model.importances(),
        importance_note="Each column's share of the class entropy that the tests remove.",
        picture=svg.render(model, None),
    )


@view_of.register
def _rule_view(model: RuleModel) -> ModelView:
    attributes, totals = model.schema.attributes, np.array(model.class_counts, float)
    use = np.zeros(len(attributes))
    for rule in model.rules:
        use[[condition.attribute for condition in rule.conditions]] += rule.correct
    rules = [
        {
            "conditions": [visible(c.text(attributes[c.attribute])) for c in rule.conditions],
            "label": rule.label,
            "counts": rule.class_counts,
            "rows": rule.matched,
            "support": model.support(rule),
            "confidence": rule.confidence,
            "lift": model.lift(rule),
        }
        for rule in model.rules
    ]
    by_class = np.bincount([rule.label for rule in model.rules], minlength=len(totals))
    return ModelView(
        name="rules",
        title="Rules",
        data={"rules": rules, "otherwise": model.default, "decision": _decision(model)},
        class_counts=totals,
        unit="rows",
        figures={},
        class_figures={"Rules": [f"{count:,}" for count in by_class]},
        class_note="A rule counts every training row that it matches, whatever other rules say.",
        importances=use / (use.sum() or 1),
        importance_note="Each column's share of the conditions, weighted by their rules' support.",
    )


@singledispatch
def _decision(model: RuleModel) -> str:
    return "The rules that match a row vote."


@_decision.register
def _list_decision(model: RuleList) -> str:
    return "The first rule that matches a row decides."


@_decision.register
def _weighted_decision(model: WeightedVote) -> str:
    return "Each matching rule adds its weighted chi-squared to its class, and the most wins."


@_decision.register
def _vote_decision(model: RuleVote) -> str:
    vote = (
        f"Each class scores the mean Laplace accuracy of its first {model.best_k} matching rules, "
        "and the highest score wins."
    )
    if model.exceptions:
        return f"Up to rule {model.exceptions}, the first match decides. After that: {vote}"
    return vote


def _ratios(parts: Array, wholes: Array) -> list[str]:
    return [percent(p / w) if w else "\N{EN DASH}" for p, w in zip(parts, wholes, strict=True)]
