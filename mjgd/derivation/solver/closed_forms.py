"""Tight ranges without a solver, when no cell is unknown. spec/tool/bounds.md has the proofs."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from mjgd.derivation.solver.facts import Patterns
from mjgd.model.counts import StaticCounts
from mjgd.model.ranges import Range


def from_marginals(items: int, flagged: Sequence[Range], union: Range) -> StaticCounts | None:
    """Every quantity, given that each guard's count and the union lie within these ranges."""
    lows = [count.low for count in flagged]
    most = min(union.high, items, sum(count.high for count in flagged))
    least = max([union.low, *lows])
    if least > most:
        return None
    highs = [min(count.high, most) for count in flagged]
    total = sum(highs)
    sums = list(accumulate(highs, initial=0))
    best = list(accumulate(lows, max, initial=0))
    best_from = list(accumulate(reversed(lows), max, initial=0))[::-1]

    def together(largest: int, room: int) -> Range:
        return Range(max(largest, least - (total - room)), min(most, room))

    def gain(g: int, largest: int, room: int) -> Range:
        low = max(0, lows[g] - room, least - (total - highs[g]))
        return Range(low, min(highs[g], most - largest))

    guards = range(len(flagged))
    others = [(max(best[g], best_from[g + 1]), total - highs[g]) for g in guards]
    return StaticCounts(
        items,
        union=Range(least, most),
        flagged=tuple(together(lows[g], highs[g]) for g in guards),
        leave_one_out=tuple(together(*others[g]) for g in guards),
        exclusive=tuple(gain(g, *others[g]) for g in guards),
        prefix_union=tuple(together(best[g + 1], sums[g + 1]) for g in guards),
        residual=tuple(gain(g, best[g], sums[g]) for g in guards),
    )


def from_exclusives(
    items: int, flagged: Sequence[int], union: int, exclusive: Sequence[int]
) -> StaticCounts | None:
    """Every quantity, given each guard's count, the union and what each guard alone flags."""
    shared = union - sum(exclusive)
    flags = [count - alone for count, alone in zip(flagged, exclusive, strict=True)]
    total = sum(flags)
    if union > items or min(*exclusive, *flags) < 0 or max(flags) > shared or total < 2 * shared:
        return None
    sums = list(accumulate(flags, initial=0))
    best = list(accumulate(flags, max, initial=0))
    best_from = list(accumulate(reversed(flags), max, initial=0))[::-1]
    prefix_union, residual = [], []
    for g, singles in enumerate(accumulate(exclusive)):
        later = total - sums[g + 1]
        doubled = min(later // 2, later - best_from[g + 1])  # items that later guards flag twice
        reached = Range(max(best[g + 1], shared - doubled), min(shared, sums[g + 1]))
        prefix_union.append(reached + Range.of(singles))
        before = min(shared, sums[g])
        first = Range(
            max(0, reached.low - before, 2 * (shared - before) - later),
            min(flags[g], shared - best[g], later),
        )
        residual.append(first + Range.of(exclusive[g]))
    return StaticCounts(
        items,
        union=Range.of(union),
        flagged=tuple(map(Range.of, flagged)),
        leave_one_out=tuple(Range.of(union - alone) for alone in exclusive),
        exclusive=tuple(map(Range.of, exclusive)),
        prefix_union=tuple(prefix_union),
        residual=tuple(residual),
    )


def spread(items: int, flagged: Sequence[int]) -> Patterns:
    """A table with flags spread evenly: each guard takes the next items around a ring."""
    if not items:
        return {}
    starts = list(accumulate(flagged, initial=0))
    patterns: Counter[int] = Counter()
    for here, there in pairwise(sorted({items, *(start % items for start in starts)})):
        hits = (g for g, count in enumerate(flagged) if (here - starts[g]) % items < count)
        patterns[sum(1 << g for g in hits)] += there - here
    return dict(patterns)
