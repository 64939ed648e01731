"""Search by integer program over the tables that agree with some facts."""

from collections.abc import Sequence

import numpy as np

from mjgd.derivation.rules.diagram import Automaton
from mjgd.derivation.solver.budget import Budget, OutOfTime, require_solvable
from mjgd.derivation.solver.cells import PatternModel
from mjgd.derivation.solver.facts import (
    SUBSETS,
    Ends,
    Patterns,
    Quantity,
    as_counts,
    range_of,
    static_quantities,
)
from mjgd.derivation.solver.highs import Constraint, Program, Vector, matrix
from mjgd.derivation.solver.network import Network
from mjgd.model.counts import StaticCounts
from mjgd.model.errors import SolverError
from mjgd.model.ranges import Range


class Search:
    """Tables of flags and clears in which each count lies within its range in `stated`."""

    def __init__(self, items: int, guards: int, stated: Ends, budget: Budget) -> None:
        self._items, self._guards = items, guards
        subsets = [quantity for quantity in stated if quantity.kind in SUBSETS]
        network: Network | PatternModel = Network(guards, subsets)
        if subsets and 1 << guards <= network.size:
            network = PatternModel(guards)
        self._network, self._program = network, _program(network, items, stated, budget)

    def feasible(self) -> bool:
        return self._program.any_solution() is not None

    def table(self) -> Patterns | None:
        flow = self._program.any_solution()
        return None if flow is None else self._network.patterns(flow.tolist())

    def least(self, plus: Quantity | None, minus: Quantity | None = None) -> int:
        """The least value of one count less another."""
        cost = np.zeros(self._network.size, dtype=np.int64)
        for quantity, sign in ((plus, 1), (minus, -1)):
            if quantity is not None:
                cost[self._network.counting(quantity)] += sign
        return int(cost @ self._program.minimise(cost))

    def tighten(self, outer: StaticCounts) -> tuple[StaticCounts, bool]:
        """Tighten outer bounds. Also returns whether all were finished in time."""
        quantities = static_quantities(self._guards)
        ranges = [range_of(outer, quantity) for quantity in quantities]
        # Every end as a minimum: each low, then its high negated. The union's come first.
        edges = map(self._network.counting, quantities)
        ends = [end for own in edges for end in (Constraint(own), Constraint((), own))]
        floors = np.array([end for r in ranges for end in (r.low, -r.high)], dtype=np.int64)
        kinds = [(quantity.kind, high) for quantity in quantities for high in (False, True)]
        try:
            self._raise_floors(ends, floors, kinds)
            finished = True
        except OutOfTime:
            finished = False
        lows, highs = floors[::2].tolist(), (-floors[1::2]).tolist()
        found: dict[Quantity, Range] = dict(zip(quantities, map(Range, lows, highs), strict=True))
        return as_counts(self._items, self._guards, found), finished

    def _raise_floors(
        self, ends: Sequence[Constraint], floors: Vector, kinds: Sequence[tuple[str, bool]]
    ) -> None:
        """Raise each lower bound to its minimum, skipping those that a found table attains."""
        costs = matrix(ends, self._network.size).tocsr()
        reached = np.full(len(ends), self._items + 1, dtype=np.int64)

        def cost_of(chosen: Vector | int) -> Vector:
            weights = np.zeros(len(ends), dtype=np.int64)
            weights[chosen] = 1
            cost: Vector = weights @ costs
            return cost

        def keep(flow: Vector | None) -> None:
            if flow is not None:
                np.minimum(reached, costs @ flow, out=reached)

        for kind in dict.fromkeys(kinds):
            alike = np.flatnonzero([other == kind for other in kinds])
            # One table often reaches many ends of one kind.
            while len(waiting := alike[reached[alike] > floors[alike]]) > 2:
                keep(self._program.relax(cost_of(waiting))[1])
                if np.sum(reached[waiting] == floors[waiting]) < 2:
                    break
        # Every relaxation first: they are quick, and nearly tight should time run out.
        for end in range(len(ends)):
            if reached[end] > floors[end]:
                floor, flow = self._program.relax(cost_of(end))
                keep(flow)
                floors[end] = max(floors[end], floor)
        for end in range(len(ends)):
            if reached[end] > floors[end]:
                keep(self._program.minimise(cost_of(end)))
                floors[end] = reached[end]
        if np.any(reached < floors):
            raise SolverError("the solver found a table beyond a bound that it had proved")


def accepted(items: int, stated: Ends, machine: Automaton, budget: Budget) -> Range:
    """The range of the items that a rule's machine accepts, over the tables of a `Search`."""
    network = Network(len(machine), [q for q in stated if q.kind in SUBSETS], machine)
    program, cost = _program(network, items, stated, budget), np.zeros(network.size, np.int64)
    cost[network.accepting()] = 1
    return Range(*(int(cost @ program.minimise(sign * cost)) for sign in (1, -1)))


def _program(network: Network | PatternModel, items: int, stated: Ends, budget: Budget) -> Program:
    require_solvable(items)
    rows = [
        Constraint(network.starts(), (), items, items),
        *(Constraint(*junction) for junction in network.junctions()),
        *(Constraint(network.counting(q), (), ends.low, ends.high) for q, ends in stated.items()),
    ]
    return Program(rows, network.size, items, budget)
