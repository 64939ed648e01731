"""An integer model with a variable for each flag pattern, for subsets of a few guards."""

from collections.abc import Sequence

import numpy as np

from mjgd.derivation.solver.facts import Patterns, Quantity, members


class PatternModel:
    """Has the interface of a `Network`. Variable `p` counts pattern `p`."""

    def __init__(self, guards: int) -> None:
        self._guards = guards
        self.size = 1 << guards

    def starts(self) -> list[int]:
        return list(range(self.size))

    def junctions(self) -> list[tuple[list[int], list[int]]]:
        return []

    def counting(self, quantity: Quantity) -> list[int]:
        kind, of = quantity
        patterns = np.arange(self.size)
        if (union := members(quantity, self._guards)) is not None:
            holds = patterns & union > 0
        elif kind == "all":
            holds = patterns & of == of
        else:
            rivals = self.size - 1 if kind == "exclusive" else (2 << of) - 1
            holds = patterns & rivals == 1 << of
        counted: list[int] = np.flatnonzero(holds).tolist()
        return counted

    def patterns(self, counts: Sequence[int]) -> Patterns:
        return {pattern: count for pattern, count in enumerate(counts) if count}
