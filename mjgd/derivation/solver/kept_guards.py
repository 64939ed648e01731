"""Tight ranges of the static quantities of some of the guards, given claims about them all.

Each end counts the items whose every cell is among those that the end allows its guard.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from mjgd.derivation.rules.diagram import CELLS, IS_CLEAR, IS_FLAG, IS_UNKNOWN
from mjgd.derivation.solver.budget import Budget, OutOfTime
from mjgd.derivation.solver.cell_flow import CellFlow
from mjgd.derivation.solver.facts import UNION, Fact, Quantity, as_counts, range_of
from mjgd.model.counts import StaticCounts
from mjgd.model.ranges import Range

_UNIONS = ("union", "leave_one_out", "prefix_union")
# In this order, most ends differ from the one before in the cells of one guard.
_NEIGHBOURS = (("flagged",), ("leave_one_out", "exclusive"), ("residual", "prefix_union"))


class _Fitting:
    """A flow whose machine is one bit: whether an item's cells have all been allowed so far.

    One program serves every end, with other edges closed, so each solve starts from the last.
    """

    def __init__(
        self, items: int, guards: int, facts: Sequence[Fact], kept: Sequence[int], budget: Budget
    ) -> None:
        flow = CellFlow(guards, facts, True, lambda g, fits, _: {fits, fits and g not in kept})
        self._guards, self._program = guards, flow.program(items, budget)
        edges = [
            (g, cell, source.machine, target.machine) for g, cell, source, target in flow.edges
        ]
        self._guard, self._cell, self._before, self._after = np.array(edges).T
        self._fits = np.zeros(len(edges), np.int64)
        self._fits[flow.ending(bool)] = 1
        self.count = cache(self._count)

    def _count(self, clear: tuple[int, ...], flagging: tuple[int, ...], most: bool) -> int:
        """The fewest items on which these guards surely clear and flag, or the most that may."""
        allowed = np.ones((self._guards, len(CELLS)), bool)
        allowed[clear, IS_FLAG] = allowed[flagging, IS_CLEAR] = False
        allowed[clear + flagging, IS_UNKNOWN] = most
        self._program.close((self._before & allowed[self._guard, self._cell]) != self._after)
        return int(self._fits @ self._program.minimise(-self._fits if most else self._fits))


def tighten_kept(
    guards: int, facts: Sequence[Fact], kept: Sequence[int], outer: StaticCounts, budget: Budget
) -> tuple[StaticCounts, bool]:
    """Tighten outer bounds on the kept guards' quantities, and say if there was time for all."""
    items, kept = outer.items, tuple(kept)
    by_marks = by_flags = _Fitting(items, guards, facts, kept, budget)
    if len(facts) == 3 * guards + 1:
        # In a full report the marks fit around any table of the flags, so a smaller flow will do.
        lows = [Fact(quantity, low, low) for quantity, low, _ in facts]
        by_flags = _Fitting(items, guards, lows, kept, budget)
    order = [Quantity(k, at) for kinds in _NEIGHBOURS for at in range(len(kept)) for k in kinds]
    ends = {quantity: range_of(outer, quantity) for quantity in (*order, UNION)}
    flagged = {q.of: Range(low, high) for q, low, high in facts if q.kind == "flagged"}
    known = {Quantity("flagged", at): flagged[g] for at, g in enumerate(kept) if g in flagged}
    try:
        for most, quantity in product((True, False), [q for q in ends if q not in known]):
            rivals, old = _rivals(quantity, kept), ends[quantity]
            if old.exact:
                continue
            if quantity.kind in _UNIONS:
                found = items - (by_flags if most else by_marks).count(rivals, (), most)
                ends[quantity] = Range(found, old.high) if most else Range(old.low, found)
            else:
                found = by_marks.count(rivals, (kept[quantity.of],), most)
                ends[quantity] = Range(old.low, found) if most else Range(found, old.high)
    except OutOfTime:
        return as_counts(items, len(kept), ends | known), False
    return as_counts(items, len(kept), ends | known), True


def _rivals(quantity: Quantity, kept: tuple[int, ...]) -> tuple[int, ...]:
    """The guards of a union, or those to which a guard adds."""
    earlier, later = kept[: quantity.of], kept[quantity.of + 1 :]
    return {
        "union": kept,
        "flagged": (),
        "leave_one_out": earlier + later,
        "exclusive": earlier + later,
        "prefix_union": kept[: quantity.of + 1],
        "residual": earlier,
    }[quantity.kind]
