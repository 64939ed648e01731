"""What each pair of guards misses together, and how many guards flag each item."""

from itertools import combinations, groupby
from math import sqrt

import numpy as np

from mjgd.derivation.choosing.without import require_static
from mjgd.derivation.outcomes.static_outcomes import StaticOutcomes
from mjgd.derivation.outcomes.withheld import union_bounds
from mjgd.derivation.reporting import without_totals
from mjgd.model.counts import StaticCounts
from mjgd.model.limits import MAX_PAIRS_LISTED
from mjgd.model.ranges import Range
from mjgd.model.results import StaticResult, find_group
from mjgd.model.selection import GuardPair, Overlap
from mjgd.tensors.arrays import Integers, Mask
from mjgd.tensors.masks import MaskRange

_ROWS_AT_ONCE = 2**15

# Each by end: both miss and both flag, by two guards; and items by their number of flags.
_Counts = tuple[Integers, Integers, Integers]


def overlaps(outcomes: StaticOutcomes) -> tuple[tuple[Overlap, ...], list[str]]:
    """Each label's total, followed by its strata, and a note if those were too many to list."""
    require_static(outcomes.study, "--pairs")
    results, patterns = outcomes.study.results, outcomes.patterns
    groups, guards = without_totals(results.static), len(results.guards)
    codes = patterns.codes([guard.id for guard in results.guards])
    flags = MaskRange.flags(np.array([*codes.values()]))
    by_stratum = len(groups) * guards * (guards - 1) // 2 <= MAX_PAIRS_LISTED
    found = []
    for label, run in groupby(groups, lambda group: group.label):
        total, strata = _no_counts(guards), []
        for group in run:
            counts = _no_counts(guards)
            if (rows := patterns.rows_by_group.get((label, group.stratum))) is not None:
                _add_patterns(counts, flags[:, rows], patterns.items[rows])
            if withheld := outcomes.withheld.get((label, group.stratum)):
                _add_withheld(counts, withheld.counts)
            for summed, part in zip(total, counts, strict=True):
                summed += part
            if by_stratum and group.stratum is not None:
                strata.append(_overlap(group, counts))
        whole = find_group(results.static, label)
        assert whole is not None
        found += [_overlap(whole, total), *strata]
    note = f"Pairs are given per label only: per stratum there are over {MAX_PAIRS_LISTED:,}."
    return tuple(found), [] if by_stratum else [note]


def _no_counts(guards: int) -> _Counts:
    both_miss, both_flag = np.zeros((2, 2, guards, guards), np.int64)
    return both_miss, both_flag, np.zeros((2, guards + 1), np.int64)


def _add_patterns(counts: _Counts, flags: MaskRange, items: Integers) -> None:
    both_miss, both_flag, flagged_by = counts
    for total, cells in ((both_flag, flags), (both_miss, ~flags)):
        total += [_together(cells.sure, items), _together(cells.possible, items)]
    least, most = flags.sure.sum(axis=0), flags.possible.sum(axis=0)
    for number in range(flagged_by.shape[1]):
        flagged_by[0, number] += items[(least == number) & (most == number)].sum()
        flagged_by[1, number] += items[(least <= number) & (most >= number)].sum()


def _together(cells: Mask, items: Integers) -> Integers:
    """For each two guards, the items for which both cells are set. Floats hold counts exactly."""
    together = np.zeros((len(cells), len(cells)))
    for start in range(0, len(items), _ROWS_AT_ONCE):
        part = cells[:, start : start + _ROWS_AT_ONCE].astype(float)
        together += (part * items[start : start + _ROWS_AT_ONCE]) @ part.T
    return together.astype(np.int64)


def _add_withheld(counts: _Counts, known: StaticCounts) -> None:
    both_miss, both_flag, flagged_by = counts
    guards = len(known.flagged)
    bits = np.uint64(1) << np.arange(guards, dtype=np.uint64)
    either = np.array(union_bounds(known, (bits[:, None] | bits).ravel()))
    either = either.reshape(2, guards, guards)
    both_miss += known.items - either[::-1]
    lows, highs = np.array([(count.low, count.high) for count in known.flagged]).T
    shared = highs - [count.low for count in known.exclusive]
    both_flag[0] += np.maximum(0, np.add.outer(lows, lows) - either[1])
    both_flag[1] += np.minimum(
        np.minimum.outer(shared, shared), np.add.outer(highs, highs) - either[0]
    )
    alone = sum(known.exclusive, Range.of(0))
    several = known.union.high - alone.low
    flagged_by[:, 0] += known.all_miss.low, known.all_miss.high
    flagged_by[:, 1] += alone.low, min(alone.high, known.union.high)
    flagged_by[1, 2:] += np.minimum(several, shared.sum() // np.arange(2, guards + 1))
    if guards == 2:
        flagged_by[0, 2] += max(0, known.union.low - alone.high)


def _overlap(result: StaticResult, counts: _Counts) -> Overlap:
    both_miss, both_flag = (ends.transpose(1, 2, 0).tolist() for ends in counts[:2])
    pairs = []
    for (a, one), (b, other) in combinations(enumerate(result.flagged), 2):
        both = Range(*both_flag[a][b])
        phi = _phi(result.items, result.flagged[one], result.flagged[other], both)
        pairs.append(GuardPair((one, other), Range(*both_miss[a][b]), both, phi))
    return Overlap(
        label=result.label,
        stratum=result.stratum,
        items=result.items,
        basis=result.basis,
        tight=result.basis == "recomputed",
        pairs=tuple(pairs),
        flagged_by=tuple(Range(*ends) for ends in counts[2].T.tolist()),
    )


def _phi(items: int, one: Range, other: Range, both: Range) -> float | None:
    spread = one.low * (items - one.low) * other.low * (items - other.low)
    if not (one.exact and other.exact and both.exact and spread):
        return None
    return max(-1.0, min(1.0, (items * both.low - one.low * other.low) / sqrt(spread)))
