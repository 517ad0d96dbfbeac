"""The algorithms as their papers state them, on Python sets, with no thought for speed."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, pairwise


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def mdl_gaps(pairs):
    """For (value, label) pairs, the values on either side of each cut."""
    values, labels = zip(*sorted(pairs), strict=True) if pairs else ((), ())
    n = len(labels)
    errors = {
        i: (i * entropy(labels[:i]) + (n - i) * entropy(labels[i:])) / n
        for i in range(1, n)
        if values[i - 1] < values[i]
    }
    if not errors or len(set(labels)) == 1:
        return []
    at = min(i for i, error in errors.items() if error <= min(errors.values()) + 1e-12)
    whole, left, right = (len(set(s)) * entropy(s) for s in (labels, labels[:at], labels[at:]))
    price = math.log2(n - 1) + math.log2(3 ** len(set(labels)) - 2) - whole + left + right
    if entropy(labels) - errors[at] <= price / n:
        return []
    pairs = sorted(pairs)
    return [*mdl_gaps(pairs[:at]), (values[at - 1], values[at]), *mdl_gaps(pairs[at:])]


def subsets(items, longest=None):
    sizes = range(1, (longest or len(items)) + 1)
    return (subset for size in sizes for subset in combinations(sorted(items), size))


def itemsets(baskets, min_count):
    counts = Counter(subset for basket in baskets for subset in subsets(set(basket)))
    return {items: count for items, count in counts.items() if count >= min_count}


def association_rules(frequent, min_confidence, max_consequent):
    return {
        (antecedent, consequent): (count, frequent[antecedent], frequent[consequent])
        for items, count in frequent.items()
        for consequent in subsets(items, max_consequent)
        if (antecedent := tuple(item for item in items if item not in consequent))
        and Fraction(count, frequent[antecedent]) >= Fraction(str(min_confidence))
    }


def item_rows(table, cuts):
    """Each row as a set of (attribute, value or interval), with its class."""
    used = [
        j for j, attribute in enumerate(table.schema.attributes) if attribute.nominal or cuts[j]
    ]

    def item(j, x):
        return j, sum(x > cut for cut in cuts[j]) if cuts[j] else int(x)

    return [
        ({item(j, row[j]) for j in used if not math.isnan(row[j])}, label)
        for row, label in zip(table.matrix().tolist(), table.labels.tolist(), strict=True)
    ]


def with_thresholds(rows, cuts):
    """Rows with (attribute, value or interval, side) for each condition that they meet.

    The sides are 0 for a category, 1 for "this interval or lower" and 2 for "or higher".
    """

    def conditions(j, code):
        if not cuts[j]:
            return {(j, code, 0)}
        lower = {(j, other, 1) for other in range(code, len(cuts[j]))}
        return lower | {(j, other, 2) for other in range(1, code + 1)}

    return [(set().union(*(conditions(*item) for item in items)), label) for items, label in rows]


def best_merging(counts, intervals, evenness=0):
    """The positions of the cuts that leave the least entropy, of every way to keep so many."""

    def cost(cuts):
        ends = pairwise([0, *(cut + 1 for cut in cuts), len(counts)])
        parts = [counts[start:stop].sum(axis=0) for start, stop in ends]
        classes = sum(n * math.log2(part.sum() / n) for part in parts for n in part if n)
        return classes + evenness * sum(p.sum() * math.log2(p.sum()) for p in parts if p.any())

    return list(
        min(combinations(range(len(counts) - 1), min(intervals, len(counts)) - 1), key=cost)
    )


def majority(rows):
    counts = Counter(label for _, label in rows)
    return min(counts, key=lambda label: (-counts[label], label))


def matching(body, rows):
    return [row for row in rows if row[0].issuperset(body)]


def without(body, rows):
    return [row for row in rows if not row[0].issuperset(body)]


def right(label, rows):
    return sum(own == label for _, own in rows)


def cba(rows, min_count, min_confidence):
    """The rules as (body, label), and the default class."""
    ranked = []
    for body in {subset for items, _ in rows for subset in subsets(items)}:
        matched = matching(body, rows)
        label = majority(matched)
        correct = right(label, matched)
        confidence = Fraction(correct, len(matched))
        if correct >= min_count and confidence >= Fraction(str(min_confidence)):
            ranked.append((-confidence, -correct, len(body), body, label))
    chosen, left, mistakes = [], rows, 0
    prefixes = [(len(rows) - right(majority(rows), rows), 0, majority(rows))]
    for *_, body, label in sorted(ranked):
        matched = matching(body, left)
        if right(label, matched):
            chosen.append((body, label))
            mistakes += len(matched) - right(label, matched)
            left = without(body, left)
            default = majority(left or rows)
            prefixes.append((mistakes + len(left) - right(default, left), len(chosen), default))
    _, length, default = min(prefixes)
    return chosen[:length], default


def cpar(rows, min_gain):
    """The rules before any pruning, as (body, label) by falling Laplace accuracy."""
    labels = {label for _, label in rows}
    rules = {(body, label) for label in labels for body in _cpar_class(rows, label, min_gain)}

    def rank(rule):
        body, label = rule
        sides_first = [(item[2:], item[:2]) for item in body]
        correct = right(label, matching(body, rows))
        return -laplace(rule, rows), -correct, len(body), sides_first, label

    return sorted(rules, key=rank)


def laplace(rule, rows):
    matched = matching(rule[0], rows)
    return (right(rule[1], matched) + 1) / (len(matched) + len({label for _, label in rows}))


def _place(item):
    """The thresholds on one side of a column share a place."""
    attribute, code, side = (*item, 0)[:3]
    return attribute, side, 0 if side else code


def _cpar_class(rows, label, min_gain):
    positives = [[items, 1.0] for items, own in rows if own == label]
    negatives = [(items, 1) for items, own in rows if own != label]

    def leaves(body):
        sides = [matching(body, side) for side in (positives, negatives)]
        p, n = (sum(weight for _, weight in side) for side in sides)
        gains = {}
        for item in {item for items, _ in sides[0] for item in items}:
            p1, n1 = (sum(weight for items, weight in side if item in items) for side in sides)
            gains[item] = round(p1 * (math.log(p1 / (p1 + n1)) - math.log(p / (p + n))), 9)
        floor = max(min_gain, 0.99 * max(gains.values(), default=0))
        best = {}  # one for each place
        for item in sorted(gains, key=lambda item: (-gains[item], item)):
            if gains[item] >= floor:
                best.setdefault(_place(item), item)
        longer = [
            tuple(sorted([*(old for old in body if _place(old) != place), item], key=_place))
            for place, item in best.items()
        ]
        return set().union(*map(leaves, longer)) if longer else {body}

    while sum(weight for _, weight in positives) > 0.05 * len(positives):
        bodies = leaves(())
        if bodies == {()}:
            return
        for body in bodies:
            yield body
            for row in matching(body, positives):
                row[1] *= 2 / 3


def coverage_pass(rules, rows):
    kept, left = [], rows
    for body, label in rules:
        if (matched := matching(body, left)) and majority(matched) == label:
            kept.append((body, label))
            left = without(body, left)
    return kept, majority(left or rows)


def vote(rules, accuracies, default, rows, items):
    scores = {}
    for label in {label for _, label in rules}:
        pairs = zip(rules, accuracies, strict=True)
        if best := [a for (body, own), a in pairs if own == label and items.issuperset(body)][:5]:
            scores[label] = sum(best) / len(best)
    return min(scores, key=lambda c: (-scores[c], -right(c, rows), c), default=default)
