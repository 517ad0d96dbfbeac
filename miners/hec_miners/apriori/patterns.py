"""The result of mining, and its measures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hec_miners.arrays import Array, Bools, Floats, Int32s, Ints

Measure = Literal["support", "confidence", "lift", "leverage", "conviction"]


@dataclass(frozen=True, eq=False)
class Sets:
    """Itemsets of any lengths, one after another, each with its items ascending."""

    items: Int32s
    lengths: Ints

    @staticmethod
    def of(rows: Int32s) -> "Sets":
        """From sets of one length."""
        return Sets(rows.ravel(), np.full(len(rows), rows.shape[1]))

    @staticmethod
    def joined(parts: list["Sets"]) -> "Sets":
        items, lengths = zip(*((part.items, part.lengths) for part in parts), strict=True)
        return Sets(np.concatenate(items), np.concatenate(lengths))

    def offsets(self) -> Ints:
        offsets = np.zeros(len(self.lengths) + 1, np.int64)
        self.lengths.cumsum(out=offsets[1:])
        return offsets

    def holding(self, marked: Bools) -> Bools:
        """Which sets have one of the marked items."""
        return np.diff(np.append(0, marked[self.items].cumsum())[self.offsets()]) > 0

    def beside(self, other: "Sets") -> "Sets":
        """Each set with the items of the other's set in the same row, which are different ones."""
        rows = np.arange(len(self.lengths))
        owners = np.concatenate([rows.repeat(self.lengths), rows.repeat(other.lengths)])
        items = np.concatenate([self.items, other.items])
        return Sets(items[np.lexsort([items, owners])], self.lengths + other.lengths)

    def take(self, rows: Ints) -> "Sets":
        from hec_miners.apriori.kernels import gather_sets

        lengths = self.lengths[rows]
        items = np.empty(lengths.sum(), np.int32)
        if len(items):
            gather_sets(self.items, self.offsets(), rows, items)
        return Sets(items, lengths)


@dataclass(frozen=True, eq=False)
class Patterns:
    """Rules. An itemset is a rule with an empty consequent, which every basket holds."""

    baskets: int
    antecedents: Sets
    consequents: Sets
    counts: Ints
    antecedent_counts: Ints
    consequent_counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: Ints) -> "Patterns":
        sides = self.antecedents.take(rows), self.consequents.take(rows)
        counts = self.counts[rows], self.antecedent_counts[rows], self.consequent_counts[rows]
        return Patterns(self.baskets, *sides, *counts)

    def measure(self, name: Measure) -> Floats:
        n, both = self.baskets, self.counts
        left, right = self.antecedent_counts, self.consequent_counts
        if name == "support":
            return both / n
        if name == "confidence":
            return both / left
        if name == "lift":
            return both * n / (left * right)
        if name == "leverage":
            return (both * n - left * right) / n**2
        wrong, never = (left - both) * n, np.full(len(self), np.inf)
        return np.asarray(np.divide(left * (n - right), wrong, out=never, where=wrong > 0))

    def best(self, by: Measure, top: int | None) -> "Patterns":
        """In falling order of a measure, then of count. Ties keep their order."""
        keys = [rarity(self.counts, self.baskets)]
        if by != "support":
            keys.append(-self.measure(by))
        return self.take(np.lexsort(keys)[:top])


def rarity(counts: Ints, baskets: int) -> Array:
    """A key for falling counts. NumPy sorts narrow integers several times as quickly."""
    return (baskets - counts).astype(np.min_scalar_type(baskets))


def joined(baskets: int, parts: list[Patterns]) -> Patterns:
    if not parts:
        nothing = Sets.of(np.empty((0, 0), np.int32))
        return Patterns(baskets, nothing, nothing, *np.empty((3, 0), np.int64))
    return Patterns(
        baskets,
        Sets.joined([part.antecedents for part in parts]),
        Sets.joined([part.consequents for part in parts]),
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.antecedent_counts for part in parts]),
        np.concatenate([part.consequent_counts for part in parts]),
    )
