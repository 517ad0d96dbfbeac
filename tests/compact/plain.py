"""The compact tree as docs/compact.md describes it: one node at a time, on the rows themselves.

A tree is None for a leaf, or (sides, first, second). `sides` is (column, the side of each bin,
the bins that had rows).
"""

import math
from collections import namedtuple

import numpy as np

Found = namedtuple("Found", "score sides")


def entropy(counts):
    return -sum(n * math.log(n / counts.sum()) for n in counts if n)


def gini(counts):
    return counts.sum() - (counts**2).sum() / counts.sum()


def leaf_cost(counts):
    if counts.sum() < 5:
        return math.inf
    return counts.sum() - counts.max() + 0.1 * entropy(counts) + 1


class Plain:
    def __init__(self, table):
        known = table.labels < len(table.schema.classes)
        self.labels, self.classes = table.labels[known], len(table.schema.classes)
        self.nominal = [attribute.nominal for attribute in table.schema.attributes]
        self.bins, self.gaps, self.all = [], [], np.arange(known.sum())
        for attribute, cells in zip(table.schema.attributes, table.matrix()[known].T, strict=True):
            values = np.unique(cells[~np.isnan(cells)])
            values = np.arange(len(attribute.values)) if attribute.nominal else values
            self.bins.append(values.searchsorted(cells))
            self.gaps.append(len(values))

    def counts(self, rows):
        return np.bincount(self.labels[rows], minlength=self.classes).astype(float)

    def divide(self, sides, rows):
        second = sides[1][self.bins[sides[0]][rows]]
        return rows[~second], rows[second]

    def leaves(self, tree, rows):
        if tree is None:
            return [rows]
        first, second = self.divide(tree[0], rows)
        return self.leaves(tree[1], first) + self.leaves(tree[2], second)

    def orders(self, j, rows):
        present = np.unique(self.bins[j][rows]).tolist()
        if not self.nominal[j]:
            return [present, *([present[-1:] + present[:-1]] * (present[-1] == self.gaps[j]))]
        totals = self.counts(rows)
        by_value = {v: self.counts(rows[self.bins[j][rows] == v]) for v in present}
        shares = {v: (n + 10 * totals / len(rows)) / (n.sum() + 10) for v, n in by_value.items()}
        largest = [c for c in np.argsort(-totals, kind="stable") if totals[c]][:8]
        largest = largest[:1] if len(largest) == 2 else largest
        return [sorted(present, key=lambda v, c=c: shares[v][c]) for c in largest]

    def better(self, best, gain, j, first, second, rows, weights):
        values = len(first) + len(second)
        score = round(
            gain - (0.35 * (values - 1) if self.nominal[j] else 0.5 * math.log(values)), 6
        )
        if not (first and second and score > (best.score if best else 0)):
            return best
        sizes = [weights[np.isin(self.bins[j][rows], side)].sum() for side in (first, second)]
        sides = np.full(self.gaps[j] + 1, sizes[1] > sizes[0])
        ones, others = ([b for b in side if b != self.gaps[j]] for side in (first, second))
        if not self.nominal[j] and ones and others:
            low, high = sorted([ones, others])
            sides[:-1] = (np.arange(self.gaps[j]) > (low[-1] + high[0] - 1) // 2) == (low == ones)
        elif not self.nominal[j]:
            sides[:-1] = bool(others)
        sides[first], sides[second] = False, True
        return Found(score, (j, sides, values))

    def split(self, rows, impurity):
        best, totals = None, self.counts(rows)
        for j in range(len(self.bins) if np.count_nonzero(totals) > 1 else 0):
            for order in self.orders(j, rows):
                counts = np.zeros(self.classes)
                for k in range(1, len(order)):
                    counts += self.counts(rows[self.bins[j][rows] == order[k - 1]])
                    if 5 <= counts.sum() <= len(rows) - 5:
                        left = (impurity(counts) + impurity(totals - counts)) / impurity(totals)
                        gain, ones = (1 - left) * entropy(totals), np.ones(len(rows))
                        best = self.better(best, gain, j, order[:k], order[k:], rows, ones)
        return best

    def grow(self, tree, impurity, most):
        def grown(tree, pending):
            if tree is not None:
                return (tree[0], grown(tree[1], pending), grown(tree[2], pending))
            return next(pending)

        found = [self.split(rows, impurity) for rows in self.leaves(tree, self.all)]
        while len(found) < most and any(found):
            k = max(range(len(found)), key=lambda k: found[k].score if found[k] else 0)
            parts = self.divide(found[k].sides, self.leaves(tree, self.all)[k])
            new = [(found[k].sides, None, None) if i == k else None for i in range(len(found))]
            tree = grown(tree, iter(new))
            found[k : k + 1] = [self.split(rows, impurity) for rows in parts]
        return tree

    def subtrees(self, tree, rows, most):
        """Every one of them, with its cost and its leaves."""
        found = [(leaf_cost(self.counts(rows)), 1, None)]
        if tree is not None and most > 1:
            parts = self.divide(tree[0], rows)
            firsts, seconds = (self.subtrees(tree[1 + b], parts[b], most - 1) for b in (0, 1))
            for a, m, first in firsts:
                found += [
                    (a + b, m + n, (tree[0], first, t)) for b, n, t in seconds if m + n <= most
                ]
        return found

    def without_noise(self, tree, rows):
        """The subtree with the least entropy and charges, and that sum."""
        counts = self.counts(rows)
        if tree is None:
            return entropy(counts), None
        (j, _, values), parts = tree[0], self.divide(tree[0], rows)
        (a, first), (b, second) = (self.without_noise(tree[1 + k], parts[k]) for k in (0, 1))
        charge = 0.4 * (values - 1) if self.nominal[j] else 0.8 * math.log(values - 1)
        charge += 0.8 * math.log(len(self.bins)) + 0.5 * max(0, np.count_nonzero(counts) - 2)
        if a + b + charge < entropy(counts):
            return a + b + charge, (tree[0], first, second)
        return entropy(counts), None

    def prune(self, tree, most):
        _, tree = self.without_noise(tree, self.all)
        cost, _, best = min(self.subtrees(tree, self.all, most), key=lambda found: found[:2])
        return round(cost, 6), best

    def losses(self, tree, trained, rows):
        """Of `rows`, at leaves whose answers come from the rows that were `trained` on."""
        if tree is None:
            counts = self.counts(trained)
            shares = (counts + self.counts(self.all) / len(self.all)) / (len(trained) + 1)
            labels = self.labels[rows]
            return (labels != counts.argmax()) - 0.1 * np.log(shares[labels]).round(9)
        parts = self.divide(tree[0], trained)
        first, second = (self.losses(tree[1 + b], parts[b], rows) for b in (0, 1))
        return np.where(tree[0][1][self.bins[tree[0][0]][rows]], second, first)

    def refine(self, tree, trained, rows):
        if tree is None:
            return None
        parts = self.divide(tree[0], trained)
        savings = self.losses(tree[2], parts[1], rows) - self.losses(tree[1], parts[0], rows)
        saved, best = savings[np.isin(rows, self.divide(tree[0], rows)[0])].sum(), None
        caring, savings = rows[savings != 0], savings[savings != 0]
        for j in range(len(self.bins) if len(caring) else 0):
            sums = np.bincount(self.bins[j][caring], savings)
            present = np.unique(self.bins[j][caring]).tolist()
            groups = [([b for b in present if sums[b] > 0], [b for b in present if sums[b] <= 0])]
            if not self.nominal[j]:
                groups = []
                for order in self.orders(j, caring):
                    cuts = [(order[:k], order[k:]) for k in range(1, len(order))]
                    groups += cuts + [cut[::-1] for cut in cuts]
            for first, second in groups:
                gain = sums[first].sum() - saved
                best = self.better(best, gain, j, first, second, caring, abs(savings))
        sides = best.sides if best else tree[0]
        now = self.divide(sides, rows)
        return (sides, *(self.refine(tree[1 + b], parts[b], now[b]) for b in (0, 1)))

    def fit(self, budget):
        """The rows of each leaf, and whether refining changed them."""
        starts = [(*self.prune(self.grow(None, f, 2 * budget), budget), f) for f in (entropy, gini)]
        cost, tree, impurity = min(starts, key=lambda start: start[0])
        fuller = self.prune(self.grow(None, impurity, 4 * budget), budget)
        cost, tree = min((cost, tree), fuller, key=lambda found: found[0])
        first_cost = cost
        for _ in range(4):
            regrown = self.grow(self.refine(tree, self.all, self.all), impurity, 2 * budget)
            before, (after, better) = cost, self.prune(regrown, budget)
            if after < before:
                cost, tree = after, better
            if after >= 0.995 * before:
                break
        return self.leaves(tree, self.all), cost < first_cost
