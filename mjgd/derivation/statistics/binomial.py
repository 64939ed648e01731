"""Intervals on the rate of a count among independent items. Arguments may be arrays."""

from collections.abc import Iterable
from importlib import import_module
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mjgd.model.format.uncertainty import Method
from mjgd.model.statistics import Interval

Reals = NDArray[np.float64]
Ends = tuple[Reals, Reals, Reals]  # low, high and the one-sided upper bound
Counted = tuple[int, int, int]  # a range's low and high, and the items

_AUTO_COUNT, _AUTO_ITEMS = 5, 100
_ROWS_OF_LONG_WORK = 2**20


def beta_quantile(a: ArrayLike, b: ArrayLike, chance: float) -> Reals:
    from scipy.special import betainc, betaincinv

    a, b = np.broadcast_arrays(np.asarray(a, float), np.asarray(b, float))
    quantile: Reals = np.array(betaincinv(a, b, chance))
    # SciPy 1.17 inverts wrongly at a = 1000 with a large b, so every answer is checked.
    wrong = ~(np.abs(betainc(a, b, quantile) - chance) < 1e-9)
    if wrong.any():
        # Bisect on the bits: doubles from 0 to 1 are in the order of their integer forms.
        below = np.zeros(int(wrong.sum()), np.int64)
        above = np.ones(len(below)).view(np.int64)
        for _ in range(62):
            middle = (below + above) // 2
            short = betainc(a[wrong], b[wrong], middle.view(np.float64)) < chance
            below, above = np.where(short, middle, below), np.where(short, above, middle)
        quantile[wrong] = above.view(np.float64)
    return quantile


def exact_upper(count: ArrayLike, items: ArrayLike, level: float) -> Reals:
    """The one-sided Clopper-Pearson upper bound."""
    rest = np.subtract(items, count)
    return np.where(rest > 0, beta_quantile(np.add(count, 1), np.maximum(rest, 1), level), 1.0)


def exact_lower(count: ArrayLike, items: ArrayLike, level: float) -> Reals:
    """The one-sided Clopper-Pearson lower bound."""
    bound = beta_quantile(np.maximum(count, 1), np.subtract(items, count) + 1, 1 - level)
    return np.where(np.greater(count, 0), bound, 0.0)


def clopper_pearson(
    count: ArrayLike, items: ArrayLike, level: float = 0.95, *, least: ArrayLike | None = None
) -> Ends:
    """The exact interval and the one-sided upper bound, of a count or a range from `least`."""
    side = (1 + level) / 2
    uppers = exact_upper(count, items, side), exact_upper(count, items, level)
    return exact_lower(count if least is None else least, items, side), *uppers


def wilson(
    count: ArrayLike, items: ArrayLike, level: float = 0.95, *, least: ArrayLike | None = None
) -> Ends:
    """The score interval and the one-sided upper bound, of a count or a range from `least`."""
    from scipy.special import ndtri

    def end(events: ArrayLike, z: float) -> Reals:
        x, n = np.asarray(events, float), np.asarray(items, float)
        root = z * np.sqrt(x * (n - x) / n + z * z / 4)
        bound: Reals = np.clip((x + z * z / 2 + root) / (n + z * z), 0, 1)
        # Rounding must not move an end that is exactly 0 or 1.
        return np.where(x == 0, 0.0, bound) if z < 0 else np.where(x == n, 1.0, bound)

    two_sided = float(ndtri((1 + level) / 2))
    low = end(count if least is None else least, -two_sided)
    return low, end(count, two_sided), end(count, float(ndtri(level)))


def binomial_intervals(
    counts: Iterable[Counted], method: Method, level: float
) -> dict[Counted, Interval]:
    """The interval of each distinct range: from its low's lower end to its high's upper end."""
    if not (distinct := list(set(counts))):
        return {}
    table = np.array(distinct, np.int64)
    large = (table[:, 0] > _AUTO_COUNT) & (table[:, 2] >= _AUTO_ITEMS)
    scored = large if method == "auto" else np.full(len(table), method == "wilson")
    intervals = {}
    for name, ends, chosen in (
        ("wilson", wilson, scored),
        ("clopper-pearson", clopper_pearson, ~scored),
    ):
        if chosen.any():
            low, high, items = table[chosen].T
            rows: Any = np.column_stack(ends(high, items, level, least=low)).tolist()
            for index, row in zip(np.flatnonzero(chosen).tolist(), rows, strict=True):
                intervals[distinct[index]] = Interval(name, level, *row)
    return intervals


def preload_quantiles(rows: int) -> None:
    """Import scipy.special in a background thread, while a long scan leaves a core idle."""
    if rows > _ROWS_OF_LONG_WORK:
        Thread(target=import_module, args=["scipy.special"]).start()
