"""Conditions, leaves and rules as plain facts, for the programs that the exports write."""

from dataclasses import dataclass, replace

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.condition import Condition
from hec_miners.model import Model
from hec_miners.rules.model import RuleList, RuleModel
from hec_miners.schema import Schema
from hec_miners.trees.model import TreeModel


@dataclass(frozen=True)
class Accepted:
    """The cells that meet a condition."""

    gap: bool  # a missing or unseen value does
    codes: tuple[int, ...] | None  # of a nominal attribute
    span: tuple[float | None, float | None] | None  # above and up to; None if no number does

    @classmethod
    def by(cls, condition: Condition, schema: Schema) -> "Accepted":
        attribute, gap = schema.attributes[condition.attribute], _meets(condition, np.nan)
        if condition.value is not None:
            return cls(gap, (condition.value,), None)
        if attribute.nominal:
            met = condition.holds(np.arange(len(attribute.values), dtype=np.float64))
            return cls(gap, tuple(np.flatnonzero(met).tolist()), None)
        spanned = cls(gap, None, (condition.above, condition.up_to))
        return spanned if _meets(condition, spanned.example()) else cls(gap, None, None)

    def example(self) -> float:
        if self.codes:
            return self.codes[0]
        if self.span is None:
            return np.nan
        above, up_to = self.span
        return up_to if up_to is not None else float(np.nextafter(above or 0.0, np.inf))


@dataclass(frozen=True)
class Outcome:
    label: int
    probabilities: dict[int, float]  # those above 0


def leaf_outcome(model: TreeModel, leaf: int) -> Outcome:
    return Outcome(int(model.labels[leaf]), model.distributions.line(model.tree.informant[leaf]))


def rule_outcomes(model: RuleList) -> list[Outcome]:
    """What each rule answers when it decides, and then what is answered if none matches."""
    outcomes = []
    for rules in [*((rule,) for rule in model.rules), ()]:
        alone, row = replace(model, rules=rules), np.full(len(model.schema.attributes), np.nan)
        merged: dict[int, Condition] = {}
        for condition in (condition for rule in rules for condition in rule.conditions):
            j = condition.attribute
            merged[j] = merged[j].narrowed(condition) if j in merged else condition
            row[j] = Accepted.by(merged[j], model.schema).example()
        [label], [shares] = alone.predict(row[np.newaxis]), alone.probabilities(row[np.newaxis])
        outcomes.append(Outcome(int(label), {c: p for c, p in enumerate(shares.tolist()) if p}))
    return outcomes


def training_counts(model: Model) -> Floats:
    """By class."""
    if isinstance(model, TreeModel):
        return model.counts[:1].by_class(len(model.schema.classes))
    assert isinstance(model, RuleModel)
    return np.array(model.class_counts, np.float64)


def _meets(condition: Condition, cell: float) -> bool:
    return bool(condition.holds(np.array([cell], np.float64))[0])
