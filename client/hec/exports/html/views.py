"""What the page shows of each class of model."""

from dataclasses import dataclass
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
from hec_miners.trees.tree import LEAF


@dataclass(frozen=True)
class View:
    name: str  # of its markup and script
    title: str
    data: dict[str, Any]  # for the script
    class_weights: Floats
    figures: dict[str, str]  # beside the model's size
    class_figures: dict[str, list[str]]
    class_note: str
    importances: Floats
    importance_note: str
    picture: str = ""


def view_of(model: Model) -> View:
    if isinstance(model, TreeModel):
        return _tree_view(model)
    if isinstance(model, RuleModel):
        return _rule_view(model)
    raise refusal(model, "html", "the page shows only trees and rules", "text")


def _tree_view(model: TreeModel) -> View:
    tree, schema = model.tree, model.schema
    leaves = np.flatnonzero(tree.attribute == LEAF)
    labels, totals = tree.label[leaves], tree.class_weights[0]
    right = np.bincount(labels, tree.class_weights[leaves, labels], len(totals))
    given = np.bincount(labels, tree.weight[leaves], len(totals))
    branches = [visible(branch_text(tree, schema, node)) for node in range(1, len(tree))]
    return View(
        name="tree",
        title="Decision tree",
        data={
            "branch": ["all rows", *branches],
            "parent": tree.parent.tolist(),
            "label": tree.label.tolist(),
            "weights": list(map(_present, tree.class_weights.round(4).tolist())),
        },
        class_weights=totals,
        figures={"right at the leaves": percent(right.sum() / totals.sum())},
        class_figures={"Recall": _ratios(right, totals), "Precision": _ratios(right, given)},
        class_note="Counted at the leaves, on the training rows with any weights they had. "
        "A row with a gap is shared among branches. Expect less on new rows.",
        importances=model.importances(),
        importance_note="Each column's share of the class entropy that the tests remove.",
        picture=svg.render(model, None),
    )


def _rule_view(model: RuleModel) -> View:
    attributes, totals = model.schema.attributes, np.array(model.class_counts, float)
    use = np.zeros(len(attributes))
    for rule in model.rules:
        use[[condition.attribute for condition in rule.conditions]] += rule.correct
    rules = [
        {
            "conditions": [visible(c.text(attributes[c.attribute])) for c in rule.conditions],
            "label": rule.label,
            "weights": _present(list(rule.class_counts)),
            "rows": rule.matched,
            "support": model.support(rule),
            "confidence": rule.confidence,
            "lift": model.lift(rule),
        }
        for rule in model.rules
    ]
    by_class = np.bincount([rule.label for rule in model.rules], minlength=len(totals))
    return View(
        name="rules",
        title="Rules",
        data={"rules": rules, "otherwise": model.default, "decision": _decision(model)},
        class_weights=totals,
        figures={},
        class_figures={"Rules": [f"{count:,}" for count in by_class]},
        class_note="A rule counts every training row that it matches, whatever other rules say.",
        importances=use / (use.sum() or 1),
        importance_note="Each column's share of the conditions, weighted by their rules' support.",
    )


def _decision(model: RuleModel) -> str:
    if isinstance(model, RuleList):
        return "The first rule that matches a row decides."
    if isinstance(model, WeightedVote):
        return "Each matching rule adds its weighted chi-squared to its class, and the most wins."
    if not isinstance(model, RuleVote):
        return "The rules that match a row vote."
    first = f"Up to rule {model.exceptions}, the first match decides. After that: "
    return first * bool(model.exceptions) + (
        f"Each class scores the mean Laplace accuracy of its first {model.best_k} matching rules, "
        "and the highest score wins."
    )


def _present(weights: list[float]) -> list[tuple[int, float]]:
    return [(label, weight) for label, weight in enumerate(weights) if weight]


def _ratios(parts: Array, wholes: Array) -> list[str]:
    return [percent(p / w) if w else "\N{EN DASH}" for p, w in zip(parts, wholes, strict=True)]
