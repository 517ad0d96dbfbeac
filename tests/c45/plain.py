"""C4.5 written the slow, obvious way, sharing no code with the product."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

EPS = 1e-6


def f(x):
    return x * math.log2(x) if x >= EPS else 0.0


def bits(weights):
    return f(sum(weights)) - sum(map(f, weights))


def first_best(scores):
    return next(i for i, score in enumerate(scores) if score >= max(scores) - EPS)


def errors(weights):
    own = first_best(weights)
    return sum(w for c, w in enumerate(weights) if c != own)


@dataclass
class Node:
    weights: list
    attribute: int = -1
    threshold: float = 0.0
    children: list = field(default_factory=list)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def preorder(self):
        return [self] + [node for child in self.children for node in child.preorder()]

    def cut_off(self):
        self.attribute, self.threshold, self.children = -1, 0.0, []


class PlainC45:
    """A case is a row number and a weight."""

    def __init__(self, table, unpruned=False, min_cases=2, confidence=0.25, max_depth=None):
        self.m, self.cf, self.max_depth = min_cases, confidence, max_depth
        self.rows, self.labels = table.matrix().tolist(), table.labels.tolist()
        self.classes = len(table.schema.classes)
        self.values = [len(a.values) if a.nominal else None for a in table.schema.attributes]
        weights = [1.0] * table.rows if table.weights is None else table.weights.tolist()
        self.present = [row for row, w in zip(self.rows, weights, strict=True) if w > 0]
        self.many = [v is not None and v >= 0.3 * sum(weights) - EPS for v in self.values]
        if all(self.many):
            self.many = [False] * len(self.many)
        cases = [(i, w) for i, w in enumerate(weights) if w > 0 and self.labels[i] < self.classes]
        self.raised = 0
        self.root = self.grow(cases, 0)
        self.collapse(self.root)
        if not unpruned:
            self.prune(self.root, cases)

    def weigh(self, cases):
        weights = [0.0] * self.classes
        for i, w in cases:
            weights[self.labels[i]] += w
        return weights

    def known(self, cases, a):
        return [(i, w) for i, w in cases if not math.isnan(self.rows[i][a])]

    def groups(self, cases, a, threshold):
        groups = [[] for _ in range(self.values[a] or 2)]
        for i, w in self.known(cases, a):
            groups[self.branch(self.rows[i], a, threshold)].append((i, w))
        return groups

    def branch(self, row, a, threshold):
        return int(row[a]) if self.values[a] else int(row[a] > threshold)

    def split(self, cases, a, threshold):
        groups = self.groups(cases, a, threshold)
        sizes = [sum(w for _, w in group) for group in groups]
        missing = [(i, w) for i, w in cases if math.isnan(self.rows[i][a])]
        for group, size in zip(groups, sizes, strict=True):
            share = size / sum(sizes) if sum(sizes) >= EPS else 1 / len(groups)
            group += [(i, w * share) for i, w in missing if share > EPS]
        return groups

    @staticmethod
    def gain(branches, total):
        known = [sum(column) for column in zip(*branches, strict=True)]
        saved = sum(known) / total * (bits(known) - sum(map(bits, branches)))
        return 0.0 if abs(saved) < EPS else saved / sum(known)

    @staticmethod
    def ratio(gain, branches, total):
        sizes = [sum(branch) for branch in branches]
        split = f(total) - sum(map(f, sizes)) - f(total - sum(sizes))
        return 0.0 if abs(split) < EPS else gain * total / split

    def nominal_test(self, cases, a, total):
        branches = [self.weigh(group) for group in self.groups(cases, a, 0)]
        if sum(sum(branch) > self.m - EPS for branch in branches) < 2:
            return None
        gain = self.gain(branches, total)
        return gain, self.ratio(gain, branches, total), 0.0

    def numeric_test(self, cases, a, total):
        known = sorted(self.known(cases, a), key=lambda case: self.rows[case[0]][a])
        whole, left, tries = self.weigh(known), [0.0] * self.classes, []
        side = 0.1 * sum(whole) / self.classes
        side = self.m if side < self.m + EPS else min(side, 25)
        for (i, w), (following, _) in zip(known, known[1:], strict=False):  # noqa: RUF007
            left[self.labels[i]] += w
            low, high = self.rows[i][a], self.rows[following][a]
            branches = [left.copy(), [t - x for t, x in zip(whole, left, strict=True)]]
            if low < high and min(map(sum, branches)) > side - EPS:
                tries.append((self.gain(branches, total), branches, low, high))
        if not tries:
            return None
        best = max(gain for gain, *_ in tries)
        gain, branches, low, high = next(t for t in tries if t[0] >= best - EPS)
        gain -= math.log2(len(tries)) / total
        if gain < EPS:
            return None
        middle = (low + high) / 2
        return gain, self.ratio(gain, branches, total), middle if low <= middle < high else low

    def grow(self, cases, depth):
        node = Node(self.weigh(cases))
        total = sum(node.weights)
        if total < 2 * self.m - EPS or errors(node.weights) < EPS or depth == self.max_depth:
            return node
        tests = {
            a: test
            for a, values in enumerate(self.values)
            if (
                test := (self.numeric_test if values is None else self.nominal_test)(
                    cases, a, total
                )
            )
        }
        gains = [gain for a, (gain, _, _) in tests.items() if not self.many[a]]
        eligible = [
            a
            for a, (gain, ratio, _) in tests.items()
            if gains and gain >= sum(gains) / len(gains) - 0.001 and ratio > EPS
        ]
        if not eligible:
            return node
        a = node.attribute = eligible[first_best([tests[a][1] for a in eligible])]
        if self.values[a] is None:
            node.threshold = max(row[a] for row in self.present if row[a] <= tests[a][2])
        node.children = [
            self.grow(part, depth + 1) for part in self.split(cases, a, node.threshold)
        ]
        return node

    def collapse(self, node):
        if sum(errors(leaf.weights) for leaf in node.leaves()) >= errors(node.weights) - 0.001:
            node.cut_off()
        for child in node.children:
            self.collapse(child)

    def extra(self, n, e):
        if e < 1:
            base = n * (1 - self.cf ** (1 / n))
            return base + e * (self.extra(n, 1) - base)
        if e + 0.5 >= n:
            return max(n - e, 0)
        z, h = NormalDist().inv_cdf(1 - self.cf), e + 0.5
        return n * (h + z * z / 2 + z * math.sqrt(h * (1 - h / n) + z * z / 4)) / (n + z * z) - e

    def estimate(self, weights):
        n, e = sum(weights), errors(weights)
        return 0.0 if n < EPS else e + self.extra(n, e)

    def parts(self, node, cases):
        parts = self.split(cases, node.attribute, node.threshold) if node.children else []
        return zip(node.children, parts, strict=True)

    def estimate_given(self, node, cases):
        if not node.children:
            return self.estimate(self.weigh(cases))
        return sum(self.estimate_given(child, part) for child, part in self.parts(node, cases))

    def prune(self, node, cases):
        node.weights = self.weigh(cases)
        if not node.children:
            return
        for child, part in self.parts(node, cases):
            self.prune(child, part)
        backwards = node.children[::-1]
        largest = backwards[first_best([sum(child.weights) for child in backwards])]
        as_tree = sum(self.estimate(leaf.weights) for leaf in node.leaves())
        as_branch = self.estimate_given(largest, cases)
        if self.estimate(node.weights) < min(as_tree, as_branch) + 0.1 + EPS:
            node.cut_off()
        elif as_branch < as_tree + 0.1 + EPS:
            self.raised += 1
            node.attribute, node.threshold = largest.attribute, largest.threshold
            node.children = largest.children
            self.prune(node, cases)

    def probabilities(self, row, node=None, parent=None):
        node = node or self.root
        total = sum(node.weights)
        if total <= EPS:
            return [w / sum(parent.weights) for w in parent.weights]
        if not node.children:
            return [w / total for w in node.weights]
        if not math.isnan(row[node.attribute]):
            child = node.children[self.branch(row, node.attribute, node.threshold)]
            return self.probabilities(row, child, node)
        votes = [
            [sum(child.weights) / total * p for p in self.probabilities(row, child, node)]
            for child in node.children
            if sum(child.weights) > EPS
        ]
        return [sum(column) for column in zip(*votes, strict=True)]
