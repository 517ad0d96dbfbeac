"""The rules of one class: cover its rows, then try to better each rule."""

from hec_miners.arrays import Ints
from hec_miners.ripper.conditions import Body
from hec_miners.ripper.cost import Costs, RuleTally
from hec_miners.ripper.counter import RuleCounter
from hec_miners.ripper.rows import GrowAndPrune
from hec_miners.ripper.settings import RipperSettings
from hec_miners.seam import Plan

_SURPLUS_BITS = 64  # Cohen's: how much dearer than the cheapest so far a list may get


class ClassLearner:
    def __init__(
        self, counter: RuleCounter, settings: RipperSettings, label: int, costs: Costs
    ) -> None:
        self._counter, self._settings, self._label, self._costs = counter, settings, label, costs
        self.bodies: list[Body] = []

    def learn(self) -> Plan[Ints]:
        """Fills `bodies`. Gives their first-match class counts, and last those of the rows left."""
        self._counter.phase = "growing"
        yield from self._cover(self._costs.everything)
        self._counter.phase = "optimising"
        for _ in range(0 if self._settings.unpruned else self._settings.passes):
            unmatched = yield from self._revise_each()
            yield from self._cover(unmatched)
            yield from self._delete_dear_rules()
        while True:
            counts = yield from self._counter.first_matches(self.bodies)
            # A rule inherits rows from deleted ones, and its counts must not contradict its class.
            sound = [tally.mostly_positive for tally in self._tallies(counts[:-1])]
            if all(sound):
                return counts
            del self.bodies[sound.index(False)]

    def _cover(self, unmatched: RuleTally) -> Plan[None]:
        """Add rules for the positives that none matches yet, while they pay."""
        counter, bodies = self._counter, self.bodies
        least = self._costs.of_list(bodies, unmatched)
        while unmatched.positives:
            split = None if self._settings.unpruned else counter.draw_split()
            body = yield from self._grow(bodies, (), split)
            prefixes = yield from counter.prefixes(self._label, bodies, body, [], split)
            length = _best_length(prefixes.pruning, [*map(_precision, prefixes.pruning)])
            if not length or not prefixes.all_rows[length].mostly_positive:
                return
            unmatched = prefixes.unmatched(length)
            cost = self._costs.of_list([*bodies, body[:length]], unmatched)
            if cost > least + _SURPLUS_BITS:
                return
            least = min(least, cost)
            bodies.append(body[:length])

    def _grow(self, earlier: list[Body], body: Body, split: GrowAndPrune | None) -> Plan[Body]:
        while True:
            by_item, matched = yield from self._counter.growing(self._label, earlier, body, split)
            best = self._counter.conditions.best(by_item, matched.positives, matched.rows)
            if best is None or best.positives < self._settings.min_correct:
                return body
            body = (*body, best.number)
            if best.positives == best.rows:
                return body

    def _revise_each(self) -> Plan[RuleTally]:
        """Gives the rows that the list then leaves."""
        left, position = self._costs.everything, 0
        tallies = yield from self._first_matches()
        while position < len(self.bodies) and left.positives:
            if tallies[position].rows:
                better = yield from self._cheapest_variant(position, tallies[-1])
                if better != self.bodies[position]:
                    self.bodies[position] = better
                    tallies = yield from self._first_matches()
            left, position = left.less(tallies[position]), position + 1
        del self.bodies[position:]
        return left

    def _cheapest_variant(self, position: int, unmatched: RuleTally) -> Plan[Body]:
        """Of the rule, its revision and its replacement, the first that makes the list cheapest."""
        counter, bodies = self._counter, self.bodies
        earlier, old, later = bodies[:position], bodies[position], bodies[position + 1 :]
        best, least, split = old, self._costs.of_list(bodies, unmatched), counter.draw_split()
        for start in (old, ()):
            body = yield from self._grow(earlier, start, split)
            prefixes = yield from counter.prefixes(self._label, earlier, body, later, split)
            everyone, *others = prefixes.pruning
            scores = [_precision(everyone), *(_accuracy(tally, everyone) for tally in others)]
            if length := _best_length(prefixes.pruning, scores):
                variant = [*earlier, body[:length], *later]
                cost = self._costs.of_list(variant, prefixes.unmatched(length))
                if cost < least:
                    best, least = body[:length], cost
        return best

    def _delete_dear_rules(self) -> Plan[None]:
        """A deleted rule's rows count as unmatched, though a later rule may match some."""
        *tallies, unmatched = yield from self._first_matches()
        for position, tally in reversed(list(enumerate(tallies))):
            others = self.bodies[:position] + self.bodies[position + 1 :]
            cost_with = self._costs.of_list(self.bodies, unmatched)
            cost_without = self._costs.of_list(others, unmatched.plus(tally))
            if not tally.mostly_positive or cost_without <= cost_with:
                self.bodies, unmatched = others, unmatched.plus(tally)

    def _first_matches(self) -> Plan[list[RuleTally]]:
        return self._tallies((yield from self._counter.first_matches(self.bodies)))

    def _tallies(self, counts: Ints) -> list[RuleTally]:
        return list(map(RuleTally, counts[:, self._label].tolist(), counts.sum(axis=1).tolist()))


def _best_length(pruning: list[RuleTally], scores: list[float]) -> int:
    """The shortest prefix of the highest score. With no rows to prune on, the rule stays whole."""
    return scores.index(max(scores)) if pruning[0].rows else len(scores) - 1


def _precision(matched: RuleTally) -> float:
    return (matched.positives + 1) / (matched.rows + 2)


def _accuracy(matched: RuleTally, everyone: RuleTally) -> float:
    return (matched.positives + everyone.less(matched).negatives) / max(everyone.rows, 1)
