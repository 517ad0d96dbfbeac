"""Growing rules: for each class, one tree of similar rules after another.

A class's own rows are *positive* and the others *negative*. Weights stay as they are while a tree
grows; then each rule that it emitted lightens the positive rows that it matches.
"""

from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Floats, Int32s, Ints
from hec_miners.counting.blocks import add_up
from hec_miners.cpar.settings import CPARSettings
from hec_miners.cpar.weighing import FULL_WEIGHT, Weigh
from hec_miners.memory import check_counts, counts_per_round
from hec_miners.rules.counts import Census
from hec_miners.rules.items import Items, padded, stacked
from hec_miners.seam import Context, Plan
from hec_miners.wording import named

Body = tuple[int, ...]
Branch = tuple[float, int]  # a gain and its item

MAX_BRANCHES = 1000  # open rules in one level of a tree
_REMEMBERED_ROUNDS = 4  # of the largest size, whose negative counts are kept
_GAIN_TABLES = 4  # positives, negatives, gains, and the negatives remembered
_GAIN_DECIMALS = 9


@dataclass(eq=False)
class _Learner:
    """One class's current tree. The class is finished when no rule is `open`."""

    label: int
    min_gain: float
    enough: float  # the positive weight at which to stop
    open: list[Body]
    leaves: list[Body]
    narrowed: bool = False

    def advance(
        self, branches: list[list[Branch]], weight: float, max_length: int | None
    ) -> list[Body]:
        """Grow each open rule by its branches. Returns the tree's rules if that completes it."""
        if not self.open[0] and (weight <= self.enough or not branches[0]):
            self.open = []
            return []
        offers = []
        for body, own in zip(self.open, branches, strict=True):
            offers += [(-gain, tuple(sorted((*body, item)))) for gain, item in own]
            if not own:
                self.leaves.append(body)
        longer = list(dict.fromkeys(body for _, body in sorted(offers)))
        self.narrowed |= len(longer) > MAX_BRANCHES
        self.open = sorted(longer[:MAX_BRANCHES])
        if self.open and len(self.open[0]) != max_length:
            return []
        finished, self.leaves, self.open = self.leaves + self.open, [], [()]
        return finished


class _Scales:
    """Weighs open rules over all blocks. It remembers negative counts, which never change."""

    def __init__(self, context: Context, items: Items, decay: float) -> None:
        self._context, self._items, self._decay = context, items, decay
        self._negatives: dict[tuple[int, Body], Ints] = {}
        self.bodies, self.labels = padded([]), np.empty(0, np.int64)
        self._distinct = set[tuple[int, Body]]()
        self._round_counts = counts_per_round(context, _GAIN_TABLES)
        self.at_once = max(1, self._round_counts // max(1, len(items)))  # rules to weigh

    def emit(self, label: int, bodies: list[Body]) -> None:
        if bodies:
            self.bodies = stacked([self.bodies, padded(bodies)])
            self.labels = np.append(self.labels, [label] * len(bodies))
            # Each rule's classes are counted later, so too many are refused as soon as they come.
            self._distinct.update((label, body) for body in bodies)
            check_counts(self._context, len(self._distinct), "rule")

    def weigh(self, rules: list[tuple[int, Body]]) -> Plan[tuple[Floats, Ints]]:
        """The positive weights and negative counts of each rule with each item."""
        items, known = self._items, self._negatives
        if len(known) * len(items) > _REMEMBERED_ROUNDS * self._round_counts:
            known.clear()
        new = [rule for rule in rules if rule not in known]
        bodies = padded([body for _, body in rules + new])
        labels = np.array([label for label, _ in rules + new], np.int64)
        negatives = np.arange(len(labels)) >= len(rules)

        def task(block: int, share: int, part: slice) -> Weigh:
            asked = bodies[part], labels[part], negatives[part]
            return Weigh(block, share, items.cuts, self._decay, self.bodies, self.labels, *asked)

        # Guessing that each condition leaves a third of the rows.
        steps = sum(3.0 ** -len(body) for _, body in rules + new if body)
        steps *= self._context.layout.rows * len(items.attributes) / 2
        shape, step = (len(labels), len(items)), f"{len(self.labels):,} rules"
        sums = yield from add_up(self._context, task, shape, "growing", step, steps)
        known.update(zip(new, sums[len(rules) :].copy(), strict=True))
        return sums[: len(rules)] / FULL_WEIGHT, np.array([known[rule] for rule in rules])


def grow_rules(
    context: Context, census: Census, settings: CPARSettings
) -> Plan[tuple[Int32s, Ints]]:
    """The distinct rules of all classes, as bodies and labels."""
    items = census.items
    check_counts(context, len(items), "value")
    learners = [
        _Learner(c, settings.gain_floor(n, census.rows), settings.min_weight * n, [()], [])
        for c, n in enumerate(census.class_counts.tolist())
        if n and len(items)
    ]
    scales = _Scales(context, items, float(settings.decay))
    while busy := [learner for learner in learners if learner.open]:
        rules = [(learner.label, body) for learner in busy for body in learner.open]
        floors = [learner.min_gain for learner in busy for _ in learner.open]
        branches, weights = list[list[Branch]](), list[float]()
        for first in range(0, len(rules), scales.at_once):
            some = slice(first, first + scales.at_once)
            gains, own_weights = _foil_gains(items, *(yield from scales.weigh(rules[some])))
            branches += _branches(gains, floors[some], settings.gain_similarity)
            weights += own_weights.tolist()
        start = 0
        for learner in busy:
            own = branches[start : start + len(learner.open)]
            scales.emit(learner.label, learner.advance(own, weights[start], settings.max_length))
            start += len(own)
    if any(learner.narrowed for learner in learners):
        context.notices.append(
            f"Many columns say the same, so only the best {MAX_BRANCHES:,} similar rules were "
            f"followed at a time. Leave out repeated columns with {named('ignore')}."
        )
    distinct = np.unique(np.column_stack([scales.labels, scales.bodies]), axis=0)
    return distinct[:, 1:].astype(np.int32), distinct[:, 0].copy()


def _branches(gains: Floats, floors: list[float], similarity: float) -> list[list[Branch]]:
    """Each rule's items whose gain reaches its floor and is similar to its best."""
    rules, items = (np.maximum(floors, similarity * gains.max(axis=1)) <= gains.T).T.nonzero()
    branches: list[list[Branch]] = [[] for _ in floors]
    for rule, item, gain in zip(
        rules.tolist(), items.tolist(), gains[rules, items].tolist(), strict=True
    ):
        branches[rule].append((gain, item))
    return branches


def _foil_gains(items: Items, positives: Floats, negatives: Ints) -> tuple[Floats, Floats]:
    """The gain of adding each item to each rule, and each rule's own positive weight."""
    # With its gaps, any one attribute accounts for every row.
    first = slice(items.gaps[0] + 1)
    weights = positives[:, first].sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        before = np.log(weights / (weights + negatives[:, first].sum(axis=1, keepdims=True)))
        gains = positives * (np.log(positives / (positives + negatives)) - before)
    gains[positives == 0] = 0
    gains[:, items.gaps] = 0
    return gains.round(_GAIN_DECIMALS), weights[:, 0]
