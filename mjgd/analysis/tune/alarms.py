"""Scores turned so that higher flags first, and the comparisons that cut them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property

import numpy as np

from mjgd.derivation.statistics.binomial import Reals
from mjgd.tensors.arrays import Integers, Mask

# The text of a `block_if`, or its value if that is the same for every item.
Condition = str | bool

# A short number may clear this share of the items that the exact cut would block.
_SHARE_FOR_SHORTNESS = 0.001


@dataclass(frozen=True)
class Scale:
    """How a rule reads one guard."""

    guard: str  # its id
    sign: int  # 1 if high scores flag, and -1 if low ones do
    scored: bool  # or else it gives only verdicts

    @property
    def name(self) -> str:
        return f'guard("{self.guard}")'

    def threshold(self, alarm: float) -> str:
        """The threshold that flags higher alarms, as a recipe writes it."""
        return f"{'>' if self.sign > 0 else '<'} {number(self.sign * alarm)}"

    def above(self, alarm: float) -> Condition:
        if self.scored and abs(alarm) < np.inf:
            return f"{self.name} {self.threshold(alarm)}"
        return bool(alarm < 0) or (bool(alarm < 1) and self.name)


@dataclass(frozen=True)
class Alarms:
    """Guards by items. An unknown cell flags a benign item, and no harmful one.

    A guard that gives only verdicts has 0 and 1. For any other, a cell that no threshold moves is
    infinite, and one that it does not apply to is NaN.
    """

    scales: Sequence[Scale]
    values: Reals
    benign: Mask

    def take(self, items: Integers | slice) -> "Alarms":
        return replace(self, values=self.values[:, items], benign=self.benign[items])

    @cached_property
    def scores(self) -> Reals:
        """The values for any use but a guard's own flag, where a bare verdict is unknown too."""
        infinite = np.isinf(self.values)
        against = np.where(self.benign, np.inf, -np.inf)
        return np.where(infinite, against, self.values) if infinite.any() else self.values


def at_least(needed: int, parts: Sequence[Condition]) -> Condition:
    """A vote among conditions, in its plainest form."""
    needed -= sum(part is True for part in parts)
    texts = [part for part in parts if isinstance(part, str)]
    if not 0 < needed <= len(texts):
        return needed <= 0
    if 1 < needed < len(texts):
        return f"at_least({needed}, {', '.join(texts)})"
    return (" or " if needed == 1 else " and ").join(f"({t})" for t in dict.fromkeys(texts))


def number(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")  # never -0.0


def short_above(cut: float, seen: Reals, room: Decimal = Decimal(0)) -> float:
    """The shortest number a little above the cut, which splits the values in `seen` as it does.

    So a score tied with the cut is clear, however many digits a file spells it with. It may be
    higher by as much as `room`, whatever values lie there.
    """
    finite = seen[np.isfinite(seen)]
    cut = float(max(cut, finite.min(initial=np.inf)) if cut == -np.inf else cut)
    if cut == np.inf:
        return cut
    above, below = finite[finite > cut], finite[finite < cut]
    nearest = above.min() if len(above) else below.max() if len(below) else cut - (abs(cut) or 1)
    low = Decimal(repr(cut))
    room = max(room, abs(Decimal(repr(float(nearest))) - low) / 10)
    if spared := int(_SHARE_FOR_SHORTNESS * len(above)):
        room = max(room, (Decimal(repr(float(np.partition(above, spared)[spared]))) - low) / 10)
    steps = (Decimal(1).scaleb(room.adjusted() + places) for places in (3, 2, 1, 0))
    rounded = (((low / step).to_integral_value(ROUND_FLOOR) + 1) * step for step in steps)
    return float(next(value for value in rounded if value - low <= room))
