"""Exact paired tests, and Newcombe's interval, for two rates on the same items."""

from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from mjgd.analysis.compare.result import PairedInterval
from mjgd.derivation.statistics.binomial import Reals, wilson
from mjgd.derivation.statistics.paired import sign_test
from mjgd.model.ranges import Range

LEVEL = 0.95
_TABLES_TRIED = 2**16


def mcnemar(lost: Range, gained: Range) -> float:
    """The exact two-sided p-value; for ranges, the largest that they allow."""
    fewer, more = min(lost.high, gained.high), max(lost.low, gained.low)
    return 1.0 if more - fewer <= 1 else min(1.0, 2 * sign_test(more, fewer))


def newcombe(items: int, old: ArrayLike, lost: ArrayLike, gained: ArrayLike) -> tuple[Reals, Reals]:
    """Newcombe's square-and-add interval (1998, method 10) on the new rate less the old."""
    n, (before, b, c) = float(items), (np.asarray(count, float) for count in (old, lost, gained))
    after = before - b + c
    association = (before - b) * (n - before - c) - b * c
    corrected = np.where(association > 0, np.maximum(association - n / 2, 0), association)
    spread = np.sqrt(before * (n - before) * after * (n - after))
    phi = corrected / np.where(spread > 0, spread, np.inf)
    (old_low, old_high, _), (new_low, new_high, _) = (wilson(x, n, LEVEL) for x in (before, after))

    def reach(one: Reals, other: Reals) -> Reals:
        return np.asarray(np.sqrt(np.maximum(one**2 - 2 * phi * one * other + other**2, 0)))

    change = (c - b) / n
    return (
        change - reach(after / n - new_low, old_high - before / n),
        change + reach(new_high - after / n, before / n - old_low),
    )


@lru_cache(4096)
def difference(items: int, old: Range, new: Range, lost: Range, gained: Range) -> PairedInterval:
    """An interval that holds Newcombe's for every two-by-two table within the ranges."""
    spans = [range(count.low, count.high + 1) for count in (old, new, lost)]
    if prod(map(len, spans)) > _TABLES_TRIED:
        # No correlation gives a wider interval than -1, at which the two reaches add.
        low = wilson(new.low, items, LEVEL)[0] - wilson(old.high, items, LEVEL)[1]
        high = wilson(new.high, items, LEVEL)[1] - wilson(old.low, items, LEVEL)[0]
    else:
        before, after, b = np.meshgrid(*(np.arange(span.start, span.stop) for span in spans))
        c = after - before + b
        real = (gained.low <= c) & (c <= gained.high) & (b <= before) & (before + c <= items)
        low, high = newcombe(items, before[real], b[real], c[real])
    return PairedInterval(LEVEL, max(-1.0, float(low.min())), min(1.0, float(high.max())))
