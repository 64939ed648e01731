"""Items that flow through two machines at once: the network of all the guards, and another.

A packet's claims constrain the first. The second follows whatever is sought, such as a route's
rule or the quantities of fewer guards.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from mjgd.derivation.rules.diagram import IS_CLEAR, IS_FLAG, IS_UNKNOWN, Automaton
from mjgd.derivation.solver.budget import Budget, require_solvable
from mjgd.derivation.solver.facts import SUBSETS, Fact, Quantity
from mjgd.derivation.solver.highs import Constraint, Program
from mjgd.derivation.solver.network import Network
from mjgd.derivation.solver.search import Search
from mjgd.model.ranges import Range

# For a guard's position, a state, and whether its cell is a flag and whether it may be one:
# each next state, with a tag by which the variables of that move are found.
Follow = Callable[[int, Any, bool, bool], Iterable[tuple[Any, Hashable]]]


def _with_unknown_cells(guards: int, facts: Sequence[Fact]) -> set[int]:
    complete = {q.of for q, low, high in facts if q.kind == "flagged" and low == high}
    return set(range(guards)) - complete


class _Product:
    """An integer program with a variable for each pair of moves that read the same cell."""

    def __init__(
        self,
        guards: int,
        facts: Sequence[Fact],
        starts: Iterable[Any],
        follow: Follow,
        *,
        printed: bool = False,
    ) -> None:
        """A `printed` range holds one count, and is not the mark of unknown cells."""
        unknown = set() if printed else _with_unknown_cells(guards, facts)
        subsets = [fact.quantity for fact in facts if fact.quantity.kind in SUBSETS]
        self._facts, self._printed, self._whole = facts, printed, Network(guards, unknown, subsets)
        self.size = 0
        self.tagged: dict[Hashable, list[int]] = defaultdict(list)
        self._of_edge: dict[int, list[int]] = defaultdict(list)
        self._junctions: list[Constraint] = []
        arriving: dict[Any, list[int]] = {
            (edge.source, start): [] for start in starts for _, edge in self._whole.layers[0]
        }
        for g, layer in enumerate(self._whole.layers):
            onward = defaultdict(list)
            for (source, state), inflow in arriving.items():
                first = self.size
                for index, edge in (entry for entry in layer if entry[1].source == source):
                    for target, tag in follow(g, state, edge.flags.hit, edge.marks.hit):
                        onward[edge.target, target].append(self.size)
                        self._of_edge[index].append(self.size)
                        self.tagged[tag].append(self.size)
                        self.size += 1
                if g:
                    self._junctions.append(Constraint(inflow, range(first, self.size)))
            arriving = onward

    def program(self, items: int, budget: Budget, more: Iterable[Constraint] = ()) -> Program:
        """The flows of `items` that give the facts."""
        require_solvable(items)

        def total(edges: list[int], low: int, high: int) -> Constraint:
            return Constraint([v for edge in edges for v in self._of_edge[edge]], (), low, high)

        rows = [total(self._whole.starts(), items, items), *self._junctions, *more]
        for quantity, low, high in self._facts:
            rows.append(total(self._whole.counting(quantity), low, high if self._printed else low))
            if not self._printed:
                rows.append(total(self._whole.counting(quantity, high=True), high, high))
        return Program(rows, self.size, items, budget)


def _with_machines(
    facts: Sequence[Fact], machines: Sequence[Automaton], *, printed: bool = False
) -> _Product:
    """A product whose last moves are tagged with whether each machine accepts."""
    guards = len(machines[0])

    def follow(g: int, states: Any, flag: bool, mark: bool) -> list[tuple[Any, Hashable]]:
        cell = IS_FLAG if flag else IS_UNKNOWN if mark else IS_CLEAR
        targets = tuple(
            machine[g][state][cell] for machine, state in zip(machines, states, strict=True)
        )
        return [(targets, targets if g + 1 == guards else ())]

    return _Product(
        guards, facts, product(*(machine[0] for machine in machines)), follow, printed=printed
    )


def accepted_items(
    items: int,
    facts: Sequence[Fact],
    machine: Automaton,
    budget: Budget,
    *,
    most: bool,
    printed: bool = False,
) -> int:
    """The fewest or the most items that a machine accepts, in any table that gives the facts."""
    flows = _with_machines(facts, [machine], printed=printed)
    accepted = np.zeros(flows.size, np.int64)
    accepted[flows.tagged[True,]] = 1
    return int(accepted @ flows.program(items, budget).minimise(-accepted if most else accepted))


def can_accept(
    items: int, facts: Sequence[Fact], wanted: Sequence[tuple[Automaton, Range]], budget: Budget
) -> bool:
    """Whether in some table that gives the facts, each machine accepts a count in its range."""
    flows = _with_machines(facts, [machine for machine, _ in wanted])
    ends: list[tuple[Any, list[int]]] = [(tag, own) for tag, own in flows.tagged.items() if tag]
    counts = (
        Constraint([v for tag, own in ends if tag[place] for v in own], (), count.low, count.high)
        for place, (_, count) in enumerate(wanted)
    )
    return flows.program(items, budget, counts).any_solution() is not None


class _KeptNetwork(Network):
    """The network of some of the guards, whose edges are sums of a product's variables."""

    def __init__(self, guards: int, kept: Sequence[int], facts: Sequence[Fact]) -> None:
        unknown = _with_unknown_cells(guards, facts)
        super().__init__(len(kept), [place for place, g in enumerate(kept) if g in unknown])
        own_layers = dict(zip(kept, self.layers, strict=True))

        def follow(g: int, state: Any, flag: bool, mark: bool) -> list[tuple[Any, int | None]]:
            if g not in own_layers:
                return [(state, None)]
            return [
                (edge.target, index)
                for index, edge in own_layers[g]
                if (edge.source, edge.flags.hit, edge.marks.hit) == (state, flag, mark)
            ]

        starts = dict.fromkeys(edge.source for _, edge in self.layers[0])
        self.product = _Product(guards, facts, starts, follow)
        self.size = self.product.size

    def counting(self, quantity: Quantity, *, high: bool = False) -> list[int]:
        edges = super().counting(quantity, high=high)
        return [variable for edge in edges for variable in self.product.tagged[edge]]


class ReducedSearch(Search):
    """The tables that give some facts exactly, searched for the quantities of the kept guards."""

    def __init__(
        self, items: int, guards: int, facts: Sequence[Fact], kept: Sequence[int], budget: Budget
    ) -> None:
        network = _KeptNetwork(guards, kept, facts)
        self._items, self._guards, self._network = items, len(kept), network
        self._program = network.product.program(items, budget)
