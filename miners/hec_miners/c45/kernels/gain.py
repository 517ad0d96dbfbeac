"""The gain and gain ratio of one attribute at one node, from its sorted entries.

With f(x) = x log2 x, cases with class weights w hold f(sum w) - sum f(w) bits. A *cut* lies between
two neighbouring values, and a *try* is a cut with enough weight on both sides. The *score* of a
cut with class weights l on its left and r on its right is

    sum over classes (f(l) + f(r))  -  (f(sum l) + f(sum r))

which differs from the bits it saves by a constant. Both terms are convex in l. Over a block of
entries the first is therefore greatest with each class at one end, and the second lies above its
tangent. That bounds every score in the block, and only blocks that could win are swept.
"""

import math
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.c45.choice import NO_GAIN
from hec_miners.c45.kernels.entries import Packing, class_of, count_known, differ, id_of, weight_of
from hec_miners.c45.kernels.tally import PACKED_CLASSES, PACKED_RUN, add_packed
from hec_miners.kernel import lean_subkernel
from hec_miners.trees.tree import EPSILON

_MAX_MIN_SIDE = 25.0  # Quinlan's cap on the weight demanded of each side
_MIN_BLOCK = 16
_BOUND_SLACK = 1e-3  # in bits: covers rounding, and f being 0 below EPSILON


class Scanner(NamedTuple):
    packing: Packing
    min_cases: float
    table: Floats  # f of whole numbers, for cases that all weigh 1
    lefts: Floats  # the class weights before each block, and at last those of all known cases
    bounds: Floats
    running: Floats
    counts: Ints

    @staticmethod
    def of(
        packing: Packing, min_cases: float, table: Floats, entries: int, classes: int
    ) -> "Scanner":
        blocks = entries // max(_MIN_BLOCK, 2 * classes) + 3
        lefts, counts = np.empty((blocks, classes)), np.empty((2, classes), np.int64)
        return Scanner(
            packing, float(min_cases), table, lefts, np.empty(blocks), np.empty(classes), counts
        )


def xlogx_table(size: int) -> Floats:
    table = np.arange(size + 1.0)
    table[1:] *= np.log2(table[1:])
    return table


@lean_subkernel
def _f(x: float, table: Floats) -> float:
    if len(table):
        return table[np.uint64(int(x))]  # type: ignore[no-any-return]
    return x * math.log2(x) if x >= EPSILON else 0.0


@lean_subkernel
def _add_weights(entries: Ints, packing: Packing, weights: Floats, totals: Floats) -> None:
    """Add the entries' weights to `totals`, by class."""
    if len(weights):
        for i in range(len(entries)):
            totals[class_of(entries[i], packing)] += weights[id_of(entries[i], packing)]
    elif len(totals) > PACKED_CLASSES:
        for i in range(len(entries)):
            totals[class_of(entries[i], packing)] += 1.0
    else:
        while len(entries):
            packed = np.uint64(0)
            for i in range(min(len(entries), PACKED_RUN)):
                packed += np.uint64(1) << (class_of(entries[i], packing) << np.uint64(3))
            add_packed(packed, totals)
            entries = entries[PACKED_RUN:]


@lean_subkernel
def _weight_and_bits(class_weights: Floats, table: Floats) -> tuple[float, float]:
    weight, bits = 0.0, 0.0
    for c in range(len(class_weights)):
        weight += class_weights[c]
        bits -= _f(class_weights[c], table)
    return weight, bits + _f(weight, table)


@lean_subkernel
def _ratio(gain: float, branch_bits: float, known: float, weight: float, table: Floats) -> float:
    """Gain over split information, in which the missing cases are one more branch."""
    split_bits = _f(weight, table) - branch_bits - _f(weight - known, table)
    return 0.0 if abs(split_bits) < EPSILON else gain * weight / split_bits


@lean_subkernel
def scan_nominal(
    scanner: Scanner, entries: Ints, weights: Floats, weight: float
) -> tuple[float, float]:
    """The gain and gain ratio of one branch per value. `weight` is the node's."""
    packing, table = scanner.packing, scanner.table[: 0 if len(weights) else len(scanner.table)]
    branch, totals = scanner.running, scanner.lefts[0]
    for c in range(len(totals)):
        totals[c] = 0.0
    start, stop = 0, count_known(entries)
    bits_left, branch_bits, big_branches = 0.0, 0.0, 0
    while start < stop:
        end = _run_end(entries[:stop], start, packing)
        for c in range(len(branch)):
            branch[c] = 0.0
        _add_weights(entries[start:end], packing, weights, branch)
        for c in range(len(branch)):
            totals[c] += branch[c]
        branch_weight, bits = _weight_and_bits(branch, table)
        bits_left += bits
        branch_bits += _f(branch_weight, table)
        big_branches += branch_weight > scanner.min_cases - EPSILON
        start = end
    if big_branches < 2:
        return NO_GAIN, 0.0
    known, bits = _weight_and_bits(totals, table)
    saved = bits - bits_left
    gain = 0.0 if abs(saved * known / weight) < EPSILON else saved / weight
    return gain, _ratio(gain, branch_bits, known, weight, table)


@lean_subkernel
def _run_end(entries: Ints, start: int, packing: Packing) -> int:
    """Where the value at `start` ends."""
    end = start + 1
    while end + 8 < len(entries) and not differ(entries[start], entries[end + 8], packing):
        end += 8
    while end < len(entries) and not differ(entries[start], entries[end], packing):
        end += 1
    return end


@lean_subkernel
def scan_ordered(
    scanner: Scanner, entries: Ints, weights: Floats, weight: float
) -> tuple[float, float, int]:
    """The best cut's corrected gain, its gain ratio, and the number of entries on its left."""
    table = scanner.table[: 0 if len(weights) else len(scanner.table)]
    first, last = _tried_range(scanner, entries, weights, weight)
    if first >= last:
        return NO_GAIN, 0.0, 0
    # A try follows some of the entries from `first` to before `last`.
    size = _MIN_BLOCK
    while size < 2 * len(scanner.running) or 4 * size * size <= last - first:
        size += _MIN_BLOCK
    blocks = (last - first + size - 1) // size
    tries = _count_blocks(scanner, entries[: count_known(entries)], weights, first, last, size)
    if tries == 0:
        return NO_GAIN, 0.0, 0
    totals, bounds = scanner.lefts[blocks + 1], scanner.bounds
    known, bits = _weight_and_bits(totals, table)
    # Naming one of the tries costs log2(tries) bits, which the cut must first earn back.
    break_even, margin = math.log2(tries) - bits, EPSILON * weight
    likeliest = _bound_blocks(scanner, blocks, known, table)

    best = break_even + margin / 2
    for turn in range(-1, blocks):
        b = likeliest if turn < 0 else turn
        if bounds[b] >= best - margin and turn != likeliest:
            block = entries[first + b * size : min(first + (b + 1) * size, last) + 1]
            bounds[b] = _sweep(scanner, block, weights, b, totals, known, table, math.inf)[0]
            best = max(best, bounds[b])
    if best < break_even + margin:
        return NO_GAIN, 0.0, 0

    b = 0
    while bounds[b] < best - margin:
        b += 1
    block = entries[first + b * size : min(first + (b + 1) * size, last) + 1]
    score, cut, left = _sweep(scanner, block, weights, b, totals, known, table, best - margin)
    gain = (score - break_even) / weight
    if gain < EPSILON:
        return NO_GAIN, 0.0, 0
    branch_bits = _f(left, table) + _f(known - left, table)
    return gain, _ratio(gain, branch_bits, known, weight, table), first + b * size + cut


@lean_subkernel
def least_side(known: float, classes: int, min_cases: float) -> float:
    """The weight that a try leaves on each side."""
    side = 0.1 * known / classes
    return min_cases if side < min_cases + EPSILON else min(side, _MAX_MIN_SIDE)


@lean_subkernel
def _tried_range(
    scanner: Scanner, entries: Ints, weights: Floats, weight: float
) -> tuple[int, int]:
    """The first entry with enough weight up to it, and the last with enough from it on."""
    packing, stop = scanner.packing, count_known(entries)
    known = weight - (len(entries) - stop)
    if len(weights) and stop < len(entries):
        known = 0.0
        for i in range(stop):
            known += weights[id_of(entries[i], packing)]
            if known > 10 * _MAX_MIN_SIDE * len(scanner.running) * scanner.min_cases:
                break  # more would change nothing
    elif len(weights):
        known = weight
    side = least_side(known, len(scanner.running), scanner.min_cases)
    if len(weights) == 0:
        return int(side - EPSILON), stop - 1 - int(side - EPSILON)
    first, last, left, right = -1, stop, 0.0, 0.0
    while first < stop - 1 and left <= side - EPSILON:
        first += 1
        left += weight_of(entries[first], packing, weights)
    while last > 0 and right <= side - EPSILON:
        last -= 1
        right += weight_of(entries[last], packing, weights)
    return (first, last) if stop else (0, 0)


@lean_subkernel
def _count_blocks(
    scanner: Scanner, entries: Ints, weights: Floats, first: int, last: int, size: int
) -> int:
    """Fill `lefts`, and `bounds` with the tries in each block. Returns the tries in all."""
    packing, lefts = scanner.packing, scanner.lefts
    blocks, start, tries = (last - first + size - 1) // size, 0, 0
    # The entries before the first block and after the last are counted in the same way.
    for b in range(blocks + 2):
        stop = min(first + b * size, last) if b <= blocks else len(entries)
        for c in range(lefts.shape[1]):
            lefts[b, c] = lefts[b - 1, c] if b else 0.0
        block = entries[start:stop]
        _add_weights(block, packing, weights, lefts[b])
        if 0 < b <= blocks:
            following, cuts = entries[start + 1 : stop + 1], 0
            for i in range(len(block)):
                cuts += differ(block[i], following[i], packing)
            scanner.bounds[b - 1] = cuts
            tries += cuts
        start = stop
    return tries


@lean_subkernel
def _bound_blocks(scanner: Scanner, blocks: int, known: float, table: Floats) -> int:
    """Turn each block's count of tries into a bound on their scores. Returns the highest."""
    lefts, bounds, terms, totals = scanner.lefts, scanner.bounds, scanner.running, blocks + 1
    likeliest, terms_at = 0, -1
    for b in range(blocks):
        if bounds[b] == 0 or blocks == 1:
            bounds[b] = math.inf if bounds[b] else -math.inf
            continue
        before, after = 0.0, 0.0
        for c in range(len(terms)):
            before += lefts[b, c]
            after += lefts[b + 1, c]
            if terms_at != b:
                terms[c] = _f(lefts[b, c], table) + _f(lefts[totals, c] - lefts[b, c], table)
        middle = float(int(before + after + 1) >> 1) if len(table) else (before + after) / 2
        f_left, f_right = _f(middle, table), _f(known - middle, table)
        slope = f_left / middle - f_right / (known - middle)
        bound = _BOUND_SLACK - f_left - f_right + slope * (middle - before)
        for c in range(len(terms)):
            end = lefts[b + 1, c]
            term = _f(end, table) + _f(lefts[totals, c] - end, table)
            bound += max(terms[c], term - slope * (end - lefts[b, c]))
            terms[c] = term
        bounds[b], terms_at = bound, b + 1
        if bound > bounds[likeliest]:
            likeliest = b
    return likeliest


@lean_subkernel
def _sweep(
    scanner: Scanner,
    block: Ints,
    weights: Floats,
    b: int,
    totals: Floats,
    known: float,
    table: Floats,
    goal: float,
) -> tuple[float, int, float]:
    """Score the cuts of block `b`, given with the entry after it, until one reaches `goal`.

    Returns the best score and, if it reached the goal, the cut's place and the weight on its left.
    """
    packing, start = scanner.packing, scanner.lefts[b]
    best, left = -math.inf, 0.0
    for c in range(len(totals)):
        left += start[c]
    if len(weights):
        lefts = scanner.running
        for c in range(len(totals)):
            lefts[c] = start[c]
        for i in range(len(block) - 1):
            moved = weights[id_of(block[i], packing)]
            lefts[class_of(block[i], packing)] += moved
            left += moved
            if differ(block[i], block[i + 1], packing):
                score = -_f(left, table) - _f(known - left, table)
                for c in range(len(totals)):
                    score += _f(lefts[c], table) + _f(totals[c] - lefts[c], table)
                best = max(best, score)
                if best >= goal:
                    return best, i + 1, left
        return best, 0, 0.0
    # Whole numbers: moving one case changes only its own class's terms.
    on_left, on_right, terms = scanner.counts[0], scanner.counts[1], 0.0
    for c in range(len(totals)):
        on_left[c], on_right[c] = int(start[c]), int(totals[c] - start[c])
        terms += table[on_left[c]] + table[on_right[c]]
    one, cases_left, cases = np.uint64(1), np.uint64(int(left)), np.uint64(int(known))
    for i in range(len(block) - 1):
        own = class_of(block[i], packing)
        k, r = np.uint64(on_left[own]), np.uint64(on_right[own])
        on_left[own], on_right[own] = k + one, r - one
        terms += (table[k + one] - table[k]) + (table[r - one] - table[r])
        cases_left += one
        score = terms - (table[cases_left] + table[cases - cases_left])
        best = max(best, score if differ(block[i], block[i + 1], packing) else -math.inf)
        if best >= goal:
            return best, i + 1, float(cases_left)
    return best, 0, 0.0
