"""Every subset of the guards, counted at once, and those that no other beats."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor

import numpy as np

from mjgd.derivation.choosing.subset_sums import subset_sums
from mjgd.derivation.choosing.without import require_static
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.outcomes.static_outcomes import StaticOutcomes
from mjgd.derivation.rules.diagram import IS_CLEAR, guards_of
from mjgd.derivation.rules.rule import Rule
from mjgd.model.errors import InputError, LimitError
from mjgd.model.limits import MAX_COUNT, MAX_SEARCHED_GUARDS, MAX_TIES_LISTED
from mjgd.model.ranges import Range
from mjgd.model.results import StaticResult
from mjgd.model.selection import Subset, Subsets, WeakestStratum
from mjgd.model.vocabulary import BENIGN, HARMFUL, basis_of
from mjgd.tensors.arrays import Integers, Mask

_LOW, _HIGH = 0, 1


def best_subsets(deployed: Deployed, max_benign: Fraction | None) -> Subsets:
    """Search the guards of the stacks that may ship. One outside a subset never flags."""
    require_static(deployed.study, "--subsets")
    outcomes, rules = deployed.outcomes, deployed.varied_rules()
    guard_ids = [g for g in deployed.study.declarations.guard_ids if _on_any(rules, g)]
    harmful, benign = (outcomes.parts[label, None] for label in (HARMFUL, BENIGN))
    harmful_items, benign_items = (sum(part.items for part in own) for own in (harmful, benign))
    _require(len(guard_ids), harmful_items, benign_items, max_benign)
    misses, burden = np.zeros((2, 2, 1 << len(guard_ids)), np.int64)
    for rule in rules:
        np.maximum(misses, _misses(outcomes, rule, guard_ids, harmful), out=misses)
        passed = _misses(outcomes, rule, guard_ids, benign)
        np.maximum(burden, benign_items - passed[::-1], out=burden)
    allowed = benign_items if max_benign is None else floor(max_benign * benign_items)
    winners, undecided = _unbeaten(misses, burden, allowed)
    listed = _first_ties(winners, misses[_HIGH], burden[_HIGH])
    basis = basis_of(part.basis for part in (*harmful, *benign))
    return Subsets(
        routes=tuple(rule.route for rule in rules if rule.route),
        guards=tuple(guard_ids),
        harmful_items=harmful_items,
        benign_items=benign_items,
        basis=basis,
        tight=basis == "recomputed",
        max_benign=None if max_benign is None else float(max_benign),
        searched=misses.shape[1] - 1,
        unbeaten=tuple(
            Subset(
                guards=kept,
                all_miss=Range(*misses[:, members].tolist()),
                benign_flagged=Range(*burden[:, members].tolist()) if benign else None,
                weakest=_weakest(outcomes, rules, kept),
            )
            for members in listed.tolist()
            for kept in [tuple(guard for g, guard in enumerate(guard_ids) if members >> g & 1)]
        ),
        more_ties=len(winners) - len(listed),
        undecided=undecided,
    )


def _require(guards: int, harmful: int, benign: int, max_benign: Fraction | None) -> None:
    if not guards:
        fix = "Keep one of its guards, or give the results files to search all of them."
        raise InputError("the stack that ships has no guard", place="--subsets", fix=fix)
    if guards > MAX_SEARCHED_GUARDS:
        raise LimitError(
            f"every subset can be searched for up to {MAX_SEARCHED_GUARDS} guards, and there "
            f"are {guards}",
            place="--subsets",
            fix=f"Leave out {guards - MAX_SEARCHED_GUARDS} of them with --without GUARD.",
        )
    if not harmful:
        fix = "Name the label field with --label, and its harmful values with --harmful."
        raise InputError("no item is labelled harmful", place="--subsets", fix=fix)
    if max_benign is not None and not benign:
        fix = "Add benign items, name their label with --benign, or leave out this limit."
        raise InputError("no item is labelled benign", place="--max-benign", fix=fix)


def _on_any(rules: Sequence[Rule], guard: str) -> bool:
    return any(guard in rule.guard_ids for rule in rules)


def _misses(
    outcomes: StaticOutcomes, rule: Rule, guard_ids: Sequence[str], groups: Sequence[StaticResult]
) -> Integers:
    """By end and subset, the items of some strata that the rule misses."""
    patterns, misses = outcomes.patterns, np.zeros((2, 1 << len(guard_ids)), np.int64)
    keys = [(group.label, group.stratum) for group in groups]
    for diagram, rows in patterns.rows_by_diagram(rule.misses, keys).items():
        cells = {cell: patterns.cells(cell)[rows] for cell in guards_of(diagram)}
        items = patterns.items[rows].astype(float)
        for end in (_LOW, _HIGH):
            sums = subset_sums(
                rule, diagram, guard_ids, cells, items, absent=IS_CLEAR, sure=end == _LOW
            )
            misses[end] += sums.astype(np.int64)
    for key in (key for key in keys if key in outcomes.withheld):
        withheld, sets = outcomes.withheld[key], np.zeros(1, np.uint64)
        for guard in guard_ids:
            sets = np.append(sets, sets | withheld.sets([guard]))
        misses += withheld.bounds(rule.misses(key[1]), sets)
    return misses


class _ParetoFront:
    """The Pareto front so far: the least benign burden for each number of misses."""

    def __init__(self) -> None:
        self._misses = self._burden = np.zeros(0, np.int64)

    def add(self, misses: Integers, burden: Integers) -> None:
        misses, burden = np.append(self._misses, misses), np.append(self._burden, burden)
        order = np.lexsort((burden, misses))
        least = np.minimum.accumulate(burden[order])
        steps = np.diff(least, prepend=MAX_COUNT + 1) < 0
        self._misses, self._burden = misses[order][steps], least[steps]

    def equals_or_beats(self, misses: Integers, burden: Integers) -> Mask:
        least = np.append(MAX_COUNT + 1, self._burden)
        return least[np.searchsorted(self._misses, misses, "right")] <= burden

    def beats(self, misses: Integers, burden: Integers) -> Mask:
        return self.equals_or_beats(misses - 1, burden) | self.equals_or_beats(misses, burden - 1)


def _unbeaten(misses: Integers, burden: Integers, allowed: int) -> tuple[Integers, int]:
    """The subsets that win on their high ends, and how many others might on their low ends."""
    sizes = np.bitwise_count(np.arange(misses.shape[1]))
    stairs, winners, hopeful = _ParetoFront(), [], 0
    for size in range(1, int(sizes[-1]) + 1):
        sets = np.flatnonzero(sizes == size)
        standing = []
        for end in (_LOW, _HIGH):
            ends = misses[end, sets], burden[end, sets]
            standing.append(sets[(ends[1] <= allowed) & ~stairs.equals_or_beats(*ends)])
        stairs.add(misses[_HIGH, standing[_HIGH]], burden[_HIGH, standing[_HIGH]])
        may_win, win = (
            left[~stairs.beats(misses[end, left], burden[end, left])]
            for end, left in enumerate(standing)
        )
        winners.append(win)
        hopeful += len(may_win) - len(win)
    return np.concatenate(winners), hopeful


def _first_ties(sets: Integers, misses: Integers, burden: Integers) -> Integers:
    """Fewest misses first, then least burden, keeping only the first few of a long tie."""
    sets = sets[np.lexsort((burden[sets], misses[sets]))]
    rank = np.stack([misses[sets], burden[sets]])
    tied = (rank[:, MAX_TIES_LISTED:] == rank[:, :-MAX_TIES_LISTED]).all(axis=0)
    return np.delete(sets, np.flatnonzero(tied) + MAX_TIES_LISTED)


def _weakest(
    outcomes: StaticOutcomes, rules: Sequence[Rule], kept: Sequence[str]
) -> WeakestStratum | None:
    strata = []
    for rule in rules:
        at_hand = outcomes.patterns.counts(rule.without(set(rule.guard_ids) - set(kept)).misses)
        for part in (part for part in outcomes.parts[HARMFUL, None] if part.stratum):
            missed = at_hand.get((HARMFUL, part.stratum), Range.of(0))
            if withheld := outcomes.withheld.get((HARMFUL, part.stratum)):
                missed += withheld.outer_count(rule.misses(part.stratum), kept)
            strata.append(WeakestStratum(part.stratum or "", part.items, missed))
    return max(strata, key=lambda each: Fraction(each.all_miss.high, each.items), default=None)
