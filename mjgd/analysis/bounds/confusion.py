"""The true and false positives that a row's precision, F1 and accuracy allow, in integers.

Each metric rises with the true positives and falls with the false ones. So if two pairs of counts
fit a row, their smaller counts fit it too, and so do their larger: a row has a least pair and a
greatest, and these give the ends of both counts.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from mjgd.analysis.bounds.printed_values import RatioLimits
from mjgd.derivation.solver.budget import Budget
from mjgd.model.ranges import Range

# a·TP + b·FP + c. As a condition, it is at least 0.
Linear = tuple[int, int, int]

# The numerator and denominator of each metric, given the numbers of harmful and benign items.
METRICS: dict[str, Callable[[int, int], tuple[Linear, Linear]]] = {
    "precision": lambda p, n: ((1, 0, 0), (1, 1, 0)),
    "f1": lambda p, n: ((2, 0, 0), (1, 1, p)),
    "accuracy": lambda p, n: ((1, -1, n), (0, 0, p + n)),
    "balanced_accuracy": lambda p, n: ((n, -p, p * n), (0, 0, 2 * p * n)),
}
NEED_BENIGN_ITEMS = ("accuracy", "balanced_accuracy")


class Box(NamedTuple):
    """The ends of a row's true and false positives."""

    harmful: Range
    benign: Range


def conditions(metric: str, limits: RatioLimits, harmful: int, benign: int) -> list[Linear]:
    """That the metric lies within the limits."""
    above, below = METRICS[metric](harmful, benign)

    def beyond(limit: Fraction, sign: int) -> Linear:
        a, b, c = (
            sign * (x * limit.denominator - y * limit.numerator)
            for x, y in zip(above, below, strict=True)
        )
        return a, b, c

    found = [beyond(max(limits.low, Fraction(0)), 1), beyond(min(limits.high, Fraction(1)), -1)]
    if limits.low > 1:
        found.append((0, 0, -1))
    # With no flag at all, precision is 0/0, which tools print as 0 or as 1.
    if metric == "precision" and limits.low > 0 and limits.high < 1:
        found.append((1, 0, -1))
    return found


def ratio_conditions(
    metric: str, limits: RatioLimits, box: Box, scale: int
) -> list[tuple[int, int]]:
    """Pairs (u, v) with u + v·r ≥ 0 if the metric can hold at r benign items to a harmful one.

    The box holds the row's rates, as counts of `scale` items.
    """
    corners = ((box.harmful.high, box.benign.low), (box.harmful.low, box.benign.high))

    def slack(end: int, harmful: int, benign: int) -> int:
        a, b, c = conditions(metric, limits, harmful * scale, benign * scale)[end]
        return a * corners[end][0] * harmful + b * corners[end][1] * benign + c

    if metric == "balanced_accuracy":  # the same at every ratio
        return [(slack(end, 1, 1), 0) for end in (0, 1)]
    return [(slack(end, 1, 0), slack(end, 0, 1)) for end in (0, 1)]


def loosened(rules: Iterable[Linear]) -> list[Linear]:
    """Conditions that a pair meets if any real pair within one of each count does."""
    return [(a, b, c + abs(a) + abs(b)) for a, b, c in rules]


def fills(rules: Sequence[Linear], box: Box) -> bool:
    """Whether every pair of counts in the box fits."""
    corners = product(*((count.low, count.high) for count in box))
    return all(a * tp + b * fp + c >= 0 for tp, fp in corners for a, b, c in rules)


def shrunk(rules: Sequence[Linear], box: Box, budget: Budget) -> Box | None:
    """The smallest box that holds every fitting pair of this one; None if none fits."""
    floors = [(0, 1, -box.benign.low), *(rule for rule in rules if rule[1] > 0)]
    ceilings = [(0, -1, box.benign.high), *(rule for rule in rules if rule[1] < 0)]
    # Eliminating the false positives leaves the true positives that real numbers would allow.
    alone = [(a, c) for a, b, c in rules if not b]
    alone += [(a * -e + d * b, c * -e + f * b) for a, b, c in floors for d, e, f in ceilings]
    if any(c < 0 for a, c in alone if not a):
        return None
    low = max([box.harmful.low, *(-(c // a) for a, c in alone if a > 0)])
    high = min([box.harmful.high, *(c // -a for a, c in alone if a < 0)])

    def first(candidates: range) -> tuple[int, int, int] | None:
        for tp in candidates:
            least = max(-((a * tp + c) // b) for a, b, c in floors)
            most = min((a * tp + c) // -b for a, b, c in ceilings)
            if least <= most:
                return tp, least, most
            if not tp % 4096:
                budget.require_time()
        return None

    bottom = first(range(low, high + 1))
    top = bottom and first(range(high, low - 1, -1))
    return Box(Range(bottom[0], top[0]), Range(bottom[1], top[2])) if bottom and top else None


def value_at(metric: str, tp: int, fp: int, harmful: int, benign: int) -> Fraction:
    above, below = (a * tp + b * fp + c for a, b, c in METRICS[metric](harmful, benign))
    return Fraction(above, below or 1)
