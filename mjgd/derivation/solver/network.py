"""Every table of flags and clears as a flow: items pass through the guards in order.

An item's state says how many flags it has had and whether more will come, so each quantity is a
sum of edges. A subset of guards adds a bit of state from its first member to its last, and a rule
adds the state of its machine.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from mjgd.derivation.rules.diagram import IS_CLEAR, IS_FLAG, Automaton
from mjgd.derivation.solver.facts import SUBSETS, Patterns, Quantity

NEVER, NOT_YET, ONLY_ONE, ONE_SO_FAR, SEVERAL = range(5)
AFTER_A_HIT = {
    NEVER: (),
    NOT_YET: (ONLY_ONE, ONE_SO_FAR),
    ONLY_ONE: (),
    ONE_SO_FAR: (SEVERAL,),
    SEVERAL: (SEVERAL,),
}
_UNTOUCHED = (NEVER, NOT_YET)
_FINAL = (NEVER, ONLY_ONE, SEVERAL)


class _State(NamedTuple):
    flags: int
    settled: int  # bit s: subset s has had a flag (`any`), or a miss (`all`)
    machine: Any


class _Edge(NamedTuple):
    source: _State
    target: _State
    hit: bool
    settled: int  # with the subsets that end at this guard


class Network:
    """One variable for each edge."""

    def __init__(
        self, guards: int, subsets: Sequence[Quantity] = (), machine: Automaton | None = None
    ) -> None:
        self._subsets, self._machine = subsets, machine
        (start,) = machine[0] if machine else [None]
        states, layers = [_State(NEVER, 0, start), _State(NOT_YET, 0, start)], []
        for g in range(guards):
            layers.append(list(self._edges(g, states)))
            states = list(dict.fromkeys(edge.target for edge in layers[-1]))
        alive = {state for state in states if state.flags in _FINAL}
        for layer in reversed(layers):
            layer[:] = [edge for edge in layer if edge.target in alive]
            alive = {edge.source for edge in layer}
        self.size = 0
        self.layers: list[list[tuple[int, _Edge]]] = []
        for layer in layers:
            self.layers.append(list(enumerate(layer, self.size)))
            self.size += len(layer)

    def _edges(self, g: int, states: Sequence[_State]) -> Iterator[_Edge]:
        settles = {True: 0, False: 0}
        ending = 0
        for s, (kind, mask) in enumerate(self._subsets):
            settles[kind == "any"] |= (mask >> g & 1) << s
            ending |= (mask.bit_length() == g + 1) << s
        for state, hit in product(states, (False, True)):
            settled, cell = state.settled | settles[hit], IS_FLAG if hit else IS_CLEAR
            machine = self._machine and self._machine[g][state.machine][cell]
            for flags in AFTER_A_HIT[state.flags] if hit else [state.flags]:
                yield _Edge(state, _State(flags, settled & ~ending, machine), hit, settled)

    def starts(self) -> list[int]:
        """The first guard's edges, whose flows sum to the number of items."""
        return [index for index, _ in self.layers[0]]

    def junctions(self) -> Iterator[tuple[list[int], list[int]]]:
        """The edges into and out of each state between two guards."""
        for earlier, later in zip(self.layers, self.layers[1:], strict=False):
            meeting: dict[_State, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for index, edge in earlier:
                meeting[edge.target][0].append(index)
            for index, edge in later:
                meeting[edge.source][1].append(index)
            yield from meeting.values()

    def counting(self, quantity: Quantity) -> list[int]:
        """The edges whose flows sum to a quantity."""
        kind, of = quantity
        if kind in SUBSETS:
            s, layer = self._subsets.index(quantity), self.layers[of.bit_length() - 1]
            return [index for index, edge in layer if edge.settled >> s & 1 == (kind == "any")]
        return [index for index, edge in self.layers[of] if _edge_counts(kind, edge)]

    def accepting(self) -> list[int]:
        """The edges whose flows sum to the items that the machine accepts."""
        return [index for index, edge in self.layers[-1] if edge.target.machine]

    def patterns(self, flow: Sequence[int]) -> Patterns:
        """A table with this flow."""
        groups: dict[_State, list[tuple[int, int]]] = defaultdict(list)
        for index, edge in self.layers[0]:
            groups[edge.source].append((0, flow[index]))
        for g, layer in enumerate(self.layers):
            moved: dict[_State, list[tuple[int, int]]] = defaultdict(list)
            for index, edge in layer:
                wanted = flow[index]
                while wanted:
                    mask, count = groups[edge.source].pop()
                    if count > wanted:
                        groups[edge.source].append((mask, count - wanted))
                    taken = min(count, wanted)
                    moved[edge.target].append((mask | edge.hit << g, taken))
                    wanted -= taken
            groups = moved
        table: Counter[int] = Counter()
        for group in groups.values():
            for mask, count in group:
                table[mask] += count
        return dict(+table)


def _edge_counts(kind: str, edge: _Edge) -> bool:
    before, after = edge.source.flags, edge.target.flags
    match kind:
        case "union":
            return before != NEVER
        case "flagged":
            return edge.hit
        case "leave_one_out":
            return before != NEVER and not (edge.hit and after == ONLY_ONE)
        case "prefix_union":
            return after not in _UNTOUCHED
        case "exclusive":
            return edge.hit and after == ONLY_ONE
        case _:
            return edge.hit and before == NOT_YET
