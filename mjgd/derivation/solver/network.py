"""Every table of decisions as a flow: items pass through the guards in order.

An item's state says how many flags it has had and whether more will come, so each quantity is a
sum of edges. With unknown cells the state is kept twice: for flags, and for marks (flagged or
unknown). A subset of guards adds a bit of state from its first member to its last.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from mjgd.derivation.solver.facts import SUBSETS, Patterns, Quantity

NEVER, NOT_YET, ONLY_ONE, ONE_SO_FAR, SEVERAL = range(5)
_AFTER_A_HIT = {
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
    marks: int
    settled: int  # bit s: subset s has had a flag (`any`), or a miss (`all`)


class _Move(NamedTuple):
    hit: bool
    before: int
    after: int


class _Edge(NamedTuple):
    source: _State
    target: _State
    flags: _Move
    marks: _Move
    settled: int  # with the subsets that end at this guard


class Network:
    """One variable for each edge. Only the guards in `unknown` may have unknown cells."""

    def __init__(
        self, guards: int, unknown: Collection[int] = (), subsets: Sequence[Quantity] = ()
    ) -> None:
        self._subsets = subsets
        states = {_State(NEVER, NEVER, 0), _State(NOT_YET, NOT_YET, 0)}
        if unknown:
            states.add(_State(NEVER, NOT_YET, 0))
        layers = []
        for g in range(guards):
            layers.append(list(self._edges(g, sorted(states), g in unknown, bool(unknown))))
            states = {edge.target for edge in layers[-1]}
        alive = {state for state in states if state.flags in _FINAL and state.marks in _FINAL}
        for layer in reversed(layers):
            layer[:] = [edge for edge in layer if edge.target in alive]
            alive = {edge.source for edge in layer}
        self.size = 0
        self.layers: list[list[tuple[int, _Edge]]] = []
        for layer in layers:
            self.layers.append(list(enumerate(layer, self.size)))
            self.size += len(layer)

    def _edges(
        self, g: int, states: Sequence[_State], unknown: bool, track_marks: bool
    ) -> Iterator[_Edge]:
        settles = {True: 0, False: 0}
        ending = 0
        for s, (kind, mask) in enumerate(self._subsets):
            settles[kind == "any"] |= (mask >> g & 1) << s
            ending |= (mask.bit_length() == g + 1) << s
        cells = [(False, False), (True, True)] + ([(False, True)] if unknown else [])
        for state, (flag, mark) in product(states, cells):
            settled = state.settled | settles[flag]
            for flags, marks in product(_moves(state.flags, flag), _moves(state.marks, mark)):
                if track_marks or flags == marks:
                    target = _State(flags.after, marks.after, settled & ~ending)
                    yield _Edge(state, target, flags, marks, settled)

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

    def counting(self, quantity: Quantity, *, high: bool = False) -> list[int]:
        """The edges whose flows sum to one end of a quantity."""
        kind, of = quantity
        if kind in SUBSETS:
            s, layer = self._subsets.index(quantity), self.layers[of.bit_length() - 1]
            return [index for index, edge in layer if edge.settled >> s & 1 == (kind == "any")]
        return [
            index
            for index, (_, _, flags, marks, _) in self.layers[of]
            if (_edge_counts(kind, marks, flags) if high else _edge_counts(kind, flags, marks))
        ]

    def patterns(self, flow: Sequence[int]) -> Patterns:
        """A table with this flow, for a network without unknown cells."""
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
                    moved[edge.target].append((mask | edge.flags.hit << g, taken))
                    wanted -= taken
            groups = moved
        table: Counter[int] = Counter()
        for group in groups.values():
            for mask, count in group:
                table[mask] += count
        return dict(+table)


def _moves(state: int, hit: bool) -> list[_Move]:
    return [_Move(hit, state, after) for after in (_AFTER_A_HIT[state] if hit else (state,))]


def _edge_counts(kind: str, own: _Move, rivals: _Move) -> bool:
    """For a low end `own` follows the flags and `rivals` the marks; for a high end, the reverse."""
    match kind:
        case "union":
            return own.before != NEVER
        case "flagged":
            return own.hit
        case "leave_one_out":
            return own.before != NEVER and not (own.hit and own.after == ONLY_ONE)
        case "prefix_union":
            return own.after not in _UNTOUCHED
        case "exclusive":
            return own.hit and (rivals.before == NEVER or (rivals.hit and rivals.after == ONLY_ONE))
        case _:
            return own.hit and rivals.before in _UNTOUCHED
