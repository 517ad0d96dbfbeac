"""ID3, CBA2 and CMAR as their papers state them, on the rows of `tests.rules.plain.item_rows`."""

from collections import Counter
from fractions import Fraction

from tests.rules.plain import entropy, majority, matching, right, subsets


def branches(rows, column):
    """The rows by their value in a column. Those with none join the commonest."""
    values = [dict(items).get(column) for items, _ in rows]
    known = Counter(value for value in values if value is not None)
    commonest, parts = max(sorted(known), key=known.get, default=0), {}
    for value, row in zip(values, rows, strict=True):
        parts.setdefault(commonest if value is None else value, []).append(row)
    return parts


def gain(rows, column):
    def bits(part):
        return len(part) * entropy([label for _, label in part])

    return (bits(rows) - sum(map(bits, branches(rows, column).values()))) / len(rows)


def mined(rows, min_counts, min_confidence):
    """The rules as (body, label), in order of precedence."""
    ranked = []
    for body in {subset for items, _ in rows for subset in subsets(items)}:
        matched = matching(body, rows)
        counts = Counter(label for _, label in matched)
        if frequent := [row for row in matched if counts[row[1]] >= min_counts[row[1]]]:
            label = majority(frequent)
            confidence = Fraction(counts[label], len(matched))
            if confidence >= Fraction(str(min_confidence)):
                ranked.append((-confidence, -counts[label], len(body), body, label))
    return [(body, label) for *_, body, label in sorted(ranked)]


def selected(rules, rows, coverage):
    chosen, lives = [], [coverage] * len(rows)
    for body, label in rules:
        matched = [i for i, (items, _) in enumerate(rows) if lives[i] and items.issuperset(body)]
        if any(rows[i][1] == label for i in matched):
            chosen.append((body, label))
            for i in matched:
                lives[i] -= 1
    return chosen


def chi_squared(both, matched, in_class, rows):
    """Of the 2x2 table, cell by cell."""
    seen = [both, matched - both, in_class - both, rows - matched - in_class + both]
    expected = [
        a * b / rows for a in (matched, rows - matched) for b in (in_class, rows - in_class)
    ]
    return sum((o - e) ** 2 / e for o, e in zip(seen, expected, strict=True))


def cmar(rows, min_count, min_confidence, coverage, prune_specific):
    """The rules as (body, label), each with its weight."""
    weights, earlier, n = {}, set(), len(rows)
    for body, label in mined(rows, {label: min_count for _, label in rows}, min_confidence):
        matched = matching(body, rows)
        both, a, b = right(label, matched), len(matched), right(label, rows)
        if earlier.isdisjoint(subsets(body)) and both * n > a * b:
            chi = chi_squared(both, a, b, n)
            e = 1 / (a * b) + 1 / (a * (n - b)) + 1 / ((n - a) * b) + 1 / ((n - a) * (n - b))
            if chi >= 3.8415:
                weights[body, label] = chi**2 / ((min(a, b) - a * b / n) ** 2 * n * e)
        if prune_specific:
            earlier.add(body)
    return {rule: weights[rule] for rule in selected(weights, rows, coverage)}


def credible(rules, rows, coverage):
    """Those for which no class leads by three standard deviations among the rows left to them."""
    kept, lives = [], [coverage] * len(rows)
    for body, label in rules:
        matched = [i for i, (items, _) in enumerate(rows) if lives[i] and items.issuperset(body)]
        counts = Counter(rows[i][1] for i in matched)
        own, most = counts[label], max(counts.values(), default=0)
        if most - own <= 3 * (most + own) ** 0.5:
            kept.append((body, label))
            for i in matched:
                lives[i] -= 1
    return kept
