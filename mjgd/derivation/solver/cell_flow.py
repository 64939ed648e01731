"""Every table of flags, clears and unknown cells that gives a packet's claims, as a flow.

Items pass through the guards in order. An item's state counts its flags and its marks (flags or
unknown cells), which the claims constrain, and holds the state of a machine for what is sought.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mjgd.derivation.rules.diagram import IS_CLEAR, IS_FLAG, IS_UNKNOWN, Automaton
from mjgd.derivation.solver.budget import Budget, require_solvable
from mjgd.derivation.solver.facts import (
    UNION,
    Fact,
    Quantity,
)
from mjgd.derivation.solver.highs import Constraint, Program
from mjgd.derivation.solver.network import AFTER_A_HIT, NOT_YET, ONE_SO_FAR, ONLY_ONE, SEVERAL
from mjgd.model.ranges import Range

# The states in which a machine may be after a guard, given its position, a state and its cell.
Follow = Callable[[int, Any, int], Iterable[Any]]

# A count's low end is that of the flags, and its high end that of the marks.
_FLAGS, _MARKS = _SIDES = 0, 1
_HITS = {IS_CLEAR: (False, False), IS_UNKNOWN: (False, True), IS_FLAG: (True, True)}
_NEW = (ONLY_ONE, ONE_SO_FAR)


class _State(NamedTuple):
    hits: tuple[int, ...]  # for each side, a state of `network`
    machine: Any


class _Edge(NamedTuple):
    guard: int
    cell: int
    source: _State
    target: _State


class _Count(NamedTuple):
    """The hits of one side that lead to some states, at some guards, and how many there are."""

    side: int
    places: frozenset[tuple[int, int]]
    total: int


class CellFlow:
    """An integer program with a variable for each edge."""

    def __init__(self, guards: int, facts: Sequence[Fact], start: Any, follow: Follow) -> None:
        self._counts = [count for side in _SIDES for count in _counts(guards, facts, side)]
        complete = {q.of for q, low, high in facts if q.kind == "flagged" and low == high}
        unused = _unused(self._counts)
        layers, states = [], [_State((NOT_YET, NOT_YET), start)]
        for g in range(guards):
            cells = [cell for cell in _HITS if cell != IS_UNKNOWN or g not in complete]
            layer = [
                _Edge(g, cell, state, _State(hits, machine))
                for state, cell in product(states, cells)
                for hits in _hits_after(state.hits, cell, g, unused)
                for machine in follow(g, state.machine, cell)
            ]
            layers.append(layer)
            states = list(dict.fromkeys(edge.target for edge in layer))
        alive = {state for state in states if ONE_SO_FAR not in state.hits}
        for layer in reversed(layers):
            layer[:] = [edge for edge in layer if edge.target in alive]
            alive = {edge.source for edge in layer}
        self._last, self.edges = guards - 1, [edge for layer in layers for edge in layer]

    def ending(self, wanted: Callable[[Any], bool]) -> list[int]:
        """The last guard's edges after which the machine is in a wanted state."""
        edges = enumerate(self.edges)
        return [i for i, edge in edges if edge.guard == self._last and wanted(edge.target.machine)]

    def program(self, items: int, budget: Budget, more: Iterable[Constraint] = ()) -> Program:
        require_solvable(items)
        into, out_of, hits = defaultdict(list), defaultdict(list), defaultdict(list)
        for index, (g, cell, source, target) in enumerate(self.edges):
            out_of[g, source].append(index)
            into[g + 1, target].append(index)
            for side in _SIDES:
                if _HITS[cell][side]:
                    hits[side, g, target.hits[side]].append(index)
        rows = [
            Constraint(into[g, state], edges) if g else Constraint(edges, (), items, items)
            for (g, state), edges in out_of.items()
        ]
        for side, places, total in self._counts:
            edges = [index for place in sorted(places) for index in hits[side, *place]]
            rows.append(Constraint(edges, (), total, total))
        return Program([*rows, *more], len(self.edges), items, budget)


def _counts(guards: int, facts: Sequence[Fact], side: int) -> Iterator[_Count]:
    """The facts, with unions as differences where possible: short rows are quick to solve."""
    stated = {quantity: ends[side] for quantity, *ends in facts}
    done = reached = 0
    for kind, g in sorted(
        stated, key=lambda quantity: guards if quantity == UNION else quantity.of
    ):
        total = stated[Quantity(kind, g)]
        if kind == "flagged":
            yield _Count(side, frozenset(product([g], (*_NEW, SEVERAL))), total)
        elif kind == "leave_one_out" and UNION in stated:
            yield _Count(side, frozenset({(g, ONLY_ONE)}), stated[UNION] - total)
        elif kind == "leave_one_out":
            yield _Count(side, frozenset(product(range(guards), _NEW)) - {(g, ONLY_ONE)}, total)
        else:
            stop = guards if kind == "union" else g + 1
            yield _Count(side, frozenset(product(range(done, stop), _NEW)), total - reached)
            done, reached = stop, total


def _unused(counts: Sequence[_Count]) -> set[tuple[int, int, int]]:
    """The sides, guards and states that no hit can lead to, since a count leaves none for them."""
    by_total = defaultdict(list)
    for side, places, total in counts:
        by_total[side, total].append(places)
    return {
        (side, *place)
        for side, places, total in counts
        for part in (by_total[side, total] if total else [frozenset()])
        if part < places
        for place in places - part
    }


def _hits_after(
    hits: tuple[int, ...], cell: int, g: int, unused: set[tuple[int, int, int]]
) -> Iterable[tuple[int, ...]]:
    choices = (
        [after for after in AFTER_A_HIT[state] if (side, g, after) not in unused]
        if hit
        else [state]
        for side, (state, hit) in enumerate(zip(hits, _HITS[cell], strict=True))
    )
    return product(*choices)


def is_feasible(items: int, guards: int, facts: Sequence[Fact], budget: Budget) -> bool:
    flow = CellFlow(guards, facts, None, lambda *_: [None])
    return flow.program(items, budget).any_solution() is not None


def _with_machines(facts: Sequence[Fact], machines: Sequence[Automaton]) -> CellFlow:
    def follow(g: int, states: Any, cell: int) -> list[Any]:
        return [tuple(own[g][state][cell] for own, state in zip(machines, states, strict=True))]

    (start,) = product(*(machine[0] for machine in machines))
    return CellFlow(len(machines[0]), facts, start, follow)


def accepted_items(
    items: int, facts: Sequence[Fact], machine: Automaton, budget: Budget, *, most: bool
) -> int:
    """The fewest or the most items that a machine accepts, in any table that gives the facts."""
    flow = _with_machines(facts, [machine])
    accepted = np.zeros(len(flow.edges), np.int64)
    accepted[flow.ending(all)] = 1
    return int(accepted @ flow.program(items, budget).minimise(-accepted if most else accepted))


def can_accept(
    items: int,
    facts: Sequence[Fact],
    machines: Sequence[Automaton],
    wanted: Sequence[tuple[Callable[[Any], bool], Range]],
    budget: Budget,
) -> bool:
    """Whether in some table that gives the facts, each test holds of a count in its range.

    A test is of an item's final states, one for each machine.
    """
    flow = _with_machines(facts, machines)
    counts = (Constraint(flow.ending(test), (), count.low, count.high) for test, count in wanted)
    return flow.program(items, budget, counts).any_solution() is not None
