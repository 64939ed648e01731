"""What a packet's counts say of the static items whose rows are withheld."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from mjgd.derivation.reporting import claims_of, without_totals
from mjgd.derivation.rules.diagram import (
    IS_CLEAR,
    IS_FLAG,
    ON_CLEAR,
    ON_FLAG,
    Automaton,
    Diagram,
    automaton,
    given,
    guards_of,
    negated,
    quantified,
)
from mjgd.derivation.rules.score_tests import outcome_by_verdict
from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.withheld import facts_of
from mjgd.derivation.static.tally import tally_of
from mjgd.derivation.static.totals import GroupKey, withheld_part
from mjgd.derivation.study import Study
from mjgd.model.counts import StaticClaims, StaticCounts
from mjgd.model.errors import LimitError, SolverError
from mjgd.model.format.disclosure import Declarations, Disclosure
from mjgd.model.format.layouts import is_test
from mjgd.model.ranges import Range
from mjgd.model.results import StaticResult
from mjgd.model.vocabulary import PER_GUARD
from mjgd.tensors.arrays import Integers

# Sets of guards: bit g is the guard at position g.
GuardSets = NDArray[np.uint64]
# By test of one guard's score: that guard, and the test's outcome if it clears and if it flags.
ImpliedTests = Mapping[str, tuple[str, bool | None, bool | None]]


@dataclass(frozen=True)
class WithheldItems:
    """The withheld items of one label and stratum."""

    guard_ids: tuple[str, ...]
    claims: StaticClaims  # what the packet states of them
    counts: StaticCounts  # every static quantity that follows
    implied: ImpliedTests = field(default_factory=dict, compare=False)

    def sets(self, guards: Collection[str]) -> np.uint64:
        return np.uint64(sum(1 << self.guard_ids.index(guard) for guard in guards))

    def states(self, rate: str) -> bool:
        """Whether the packet itself gives a rate such as `union` or `flagged/a`."""
        quantity, _, guard = rate.partition("/")
        claimed = getattr(self.claims, quantity, None)
        return bool(claimed[self.guard_ids.index(guard)] if claimed and guard else claimed)

    def bounds(self, diagram: Diagram, within: GuardSets) -> tuple[Integers, Integers]:
        """Sound bounds on a diagram's count if only the guards of each set can flag or fail."""
        if any(map(is_test, guards_of(diagram))):
            least, most = (_without_tests(diagram, {}, sure=sure) for sure in (True, False))
            return self.bounds(least, within)[0], self.bounds(most, within)[1]
        if given(diagram, guards_of(diagram), ON_CLEAR):
            low, high = self.bounds(negated(diagram), within)
            return self.counts.items - high, self.counts.items - low
        deciding = [g for g in guards_of(diagram) if given(diagram, [g], ON_FLAG) is True]
        low, _ = union_bounds(self.counts, within & self.sets(deciding))
        _, high = union_bounds(self.counts, within & self.sets(guards_of(diagram)))
        return low, high

    def outer_count(self, diagram: Diagram, within: Collection[str]) -> Range:
        return Range(*(int(end[0]) for end in self.bounds(diagram, np.array([self.sets(within)]))))

    def count(self, diagram: Diagram, budget: Budget) -> tuple[Range, bool]:
        """A diagram's count over every table that gives the claims, and whether it is tight."""
        outer = self.outer_count(diagram, self.guard_ids)
        if outer.exact or budget.spent:
            return outer, outer.exact
        from mjgd.derivation.solver.cell_flow import accepted_items

        facts = facts_of(self.claims)
        try:
            ends = [
                accepted_items(self.counts.items, facts, machine, budget, most=most)
                for most in (False, True)
                for machine in [self._machine(diagram, sure=not most, any_tests=most)]
            ]
        except (LimitError, SolverError):
            return outer, False
        return Range(*ends), True

    def can_give(self, diagram: Diagram, count: Range, budget: Budget) -> bool:
        """Whether some table gives the claims and this count. Tests may be as the flags allow."""
        from mjgd.derivation.solver.cell_flow import can_accept

        items = self.counts.items
        ways = product((True, False), (False, True))
        machines = [self._machine(diagram, sure=sure, any_tests=some) for sure, some in ways]
        always, can_be_sure, always_possible, can_be_possible = map(itemgetter, range(4))

        def always_unsure(ends: Sequence[bool]) -> bool:
            return always_possible(ends) and not can_be_sure(ends)

        # An item's open tests choose whether it is surely, possibly or not counted. These are
        # Hall's conditions for sharing the items out among the three.
        wanted: list[tuple[Callable[[Sequence[bool]], bool], Range]] = [
            (always, Range(0, count.low)),
            (can_be_sure, Range(count.low, items)),
            (always_possible, Range(0, count.high)),
            (can_be_possible, Range(count.high, items)),
            (always_unsure, Range(0, count.high - count.low)),
        ]
        return can_accept(items, facts_of(self.claims), machines, wanted, budget)

    def _machine(self, diagram: Diagram, *, sure: bool, any_tests: bool) -> Automaton:
        """Accepts the rows of which a diagram holds for every filling (`sure`), or for some.

        A test that the flags leave open may have any value: the diagram must hold for one of them
        (`any_tests`), or for all.
        """

        def settle_tests(state: Diagram, guard: str, cell: int) -> Diagram:
            for test in sorted(guards_of(state) & self.implied.keys()):
                read, if_clear, if_flag = self.implied[test]
                if read != guard:
                    continue
                value = {IS_CLEAR: if_clear, IS_FLAG: if_flag}.get(cell)
                if value is None:
                    state = quantified(state, test, sure=not any_tests)
                else:
                    state = given(state, [test], ON_FLAG if value else ON_CLEAR)
            return state

        start = _without_tests(diagram, self.implied, sure=not any_tests)
        return automaton(start, self.guard_ids, sure=sure, after=settle_tests)


def _without_tests(diagram: Diagram, kept: Collection[str], *, sure: bool) -> Diagram:
    """The diagram for every value (`sure`) of its tests but the kept ones, or for some value."""
    for test in sorted(filter(is_test, guards_of(diagram).difference(kept))):
        diagram = quantified(diagram, test, sure=sure)
    return diagram


def _implied_tests(declarations: Declarations) -> ImpliedTests:
    guards = declarations.guards_by_id
    return {
        name: (guard, *outcome_by_verdict(test, guards[guard]))
        for name, test in declarations.tests.items()
        for guard, *others in [test.guards]
        if not others
    }


def withheld_items(study: Study) -> dict[GroupKey, WithheldItems]:
    """Each label and stratum that has items with no row or pattern at hand."""
    declarations, guard_ids = study.declarations, tuple(study.declarations.guard_ids)
    attested = [r for r in without_totals(study.results.static) if r.basis == "attested"]
    at_hand = tally_of(study.rows, guard_ids).groups() if attested else {}
    entries = declarations.reported.static if isinstance(declarations, Disclosure) else []
    reported = {(entry.label, entry.stratum): entry for entry in entries}
    found, implied = {}, _implied_tests(declarations)
    for result in attested:
        key = result.label, result.stratum
        released = at_hand.get(key) or StaticCounts.empty(len(guard_ids))
        counts = _remainder(result, released)
        claims = (
            withheld_part(claims_of(reported[key], guard_ids), released)
            if key in reported
            else _exact_claims(counts)
        )
        found[key] = WithheldItems(guard_ids, claims, counts, implied)
    return found


def _remainder(result: StaticResult, released: StaticCounts) -> StaticCounts:
    per_guard = (
        tuple(map(Range.less, getattr(result, q).values(), getattr(released, q))) for q in PER_GUARD
    )
    return StaticCounts(
        result.items - released.items, result.union.less(released.union), *per_guard
    )


def _exact_claims(counts: StaticCounts) -> StaticClaims:
    """The claims of the older single file, which has no unknown cells."""
    stated = ([counts.union], counts.flagged, counts.leave_one_out, counts.prefix_union)
    union, *maps = (tuple(r if r.exact else None for r in ranges) for ranges in stated)
    return StaticClaims(counts.items, union[0], *maps)


def union_bounds(counts: StaticCounts, sets: GuardSets) -> tuple[Integers, Integers]:
    """Sound bounds, not always tight, on the items that each set of guards flags."""
    everyone = (1 << len(counts.flagged)) - 1
    alone, best, first, others, high, lost = np.zeros((6, len(sets)), np.int64)
    for g, flagged in enumerate(counts.flagged):
        inside = (sets >> np.uint64(g) & np.uint64(1)).astype(np.int64)
        exclusive = counts.exclusive[g].low
        alone += inside * exclusive
        np.maximum(best, inside * (flagged.low - exclusive), out=best)
        first += inside * counts.residual[g].low
        others += (1 - inside) * counts.residual[g].high
        high += inside * flagged.high
        lost += (1 - inside) * exclusive
    # An item that the set misses and the stack flags has its first flag outside the set.
    low = np.maximum.reduce([alone + best, first, counts.union.low - others])
    np.minimum(high, counts.union.high - lost, out=high)
    known = [(everyone ^ (1 << g), ends) for g, ends in enumerate(counts.leave_one_out)]
    known += [((2 << g) - 1, ends) for g, ends in enumerate(counts.prefix_union)]
    for members, ends in known:
        shared = sets & np.uint64(members)
        np.maximum(low, ends.low, out=low, where=shared == np.uint64(members))
        np.minimum(high, ends.high, out=high, where=shared == sets)
    return low, high
