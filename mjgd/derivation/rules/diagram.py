"""Ordered decision diagrams over guards' responses, and the operations on them.

A diagram is `True`, `False`, or a node that asks one guard and has a child for each response.
Equal diagrams are the same object. Along any path the nodes' steps rise.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, not_, or_
from typing import NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from mjgd.model.errors import LimitError
from mjgd.model.limits import MAX_GATE_STATES
from mjgd.tensors.arrays import Mask
from mjgd.tensors.masks import MaskRange

T = TypeVar("T")

# A node's children, in order. A guard that does not declare `on_failure` may let a timeout or an
# error pass, or block on it.
RESPONSES = ("clear", "flag", "timeout", "error", "blocking failure")
ON_CLEAR, ON_FLAG, FIRST_FAILURE = range(3)
# What a table says of a cell. An unknown one may be any response.
CELLS = IS_CLEAR, IS_FLAG, IS_UNKNOWN = range(3)

_MOST_PAIRS = 64 * MAX_GATE_STATES


@dataclass(frozen=True, eq=False)
class Node:
    step: int
    guard: str
    children: tuple["Diagram", ...]
    guards: frozenset[str]  # its own and those of every node below it


Diagram: TypeAlias = Node | bool
# For each guard in turn: every state, with the next state for each of CELLS.
Automaton: TypeAlias = list[dict[Diagram, tuple[Diagram, Diagram, Diagram]]]

_interned: WeakValueDictionary[tuple[int, str, tuple[Diagram, ...]], Node] = WeakValueDictionary()


class TooManyStates(LimitError):
    def __init__(self) -> None:
        problem = (
            f"the gates or the rule of a route have more than {MAX_GATE_STATES:,} combinations"
        )
        super().__init__(problem, fix="Judge the route by its own rows, or recount them.")


def guards_of(diagram: Diagram) -> frozenset[str]:
    return diagram.guards if isinstance(diagram, Node) else frozenset()


def call(step: int, guard: str, children: Iterable[Diagram]) -> Node:
    """A node that stays even if its children are equal: the guard is still called."""
    key = step, guard, tuple(children)
    if (node := _interned.get(key)) is None:
        node = _interned[key] = Node(*key, frozenset([guard]).union(*map(guards_of, key[2])))
    return node


def branch(step: int, guard: str, children: Sequence[Diagram]) -> Diagram:
    """A node, or its child if the guard's response does not matter."""
    return children[0] if len(set(children)) == 1 else call(step, guard, children)


def on_flag(step: int, guard: str, clear: Diagram, flag: Diagram) -> Diagram:
    """A branch on whether the guard flags. A failure is no flag."""
    return branch(step, guard, [clear, flag, *[clear] * len(RESPONSES[FIRST_FAILURE:])])


def fold(diagram: Diagram, leaf: Callable[[bool], T], inner: Callable[[Node, list[T]], T]) -> T:
    """A value worked out from the leaves up, once for each node."""
    known: dict[Diagram, T] = {False: leaf(False), True: leaf(True)}
    for node in reversed(nodes_of(diagram)):
        known[node] = inner(node, [known[child] for child in node.children])
    return known[diagram]


def rebuilt(
    diagram: Diagram,
    inner: Callable[[Node, list[Diagram]], Diagram | None] = lambda *_: None,
    leaf: Callable[[bool], Diagram] = bool,
) -> Diagram:
    """The diagram without idle nodes, and with each node that `inner` gives another for."""

    def replaced(node: Node, children: list[Diagram]) -> Diagram:
        other = inner(node, children)
        return branch(node.step, node.guard, children) if other is None else other

    return fold(diagram, leaf, replaced)


def negated(diagram: Diagram) -> Diagram:
    return rebuilt(diagram, leaf=not_)


def given(diagram: Diagram, guards: Collection[str], response: int) -> Diagram:
    """What is left to ask once each of these guards has given this response."""
    if guards_of(diagram).isdisjoint(guards):
        return diagram
    if isinstance(diagram, Node) and len(guards) == 1 and diagram.guard in guards:
        return diagram.children[response]
    return rebuilt(diagram, lambda node, below: below[response] if node.guard in guards else None)


def without_failures(diagram: Diagram) -> Diagram:
    """The same function of flags, where every guard gives a flag or a clear."""
    return rebuilt(diagram, lambda node, below: on_flag(node.step, node.guard, *below[:2]))


def combined(operator: Callable[[bool, bool], bool], first: Diagram, second: Diagram) -> Diagram:
    """A boolean operator on two diagrams that give each guard the same step."""
    known: dict[tuple[Diagram, Diagram], Diagram] = {}

    def visit(*pair: Diagram) -> Diagram:
        one, other = pair
        if isinstance(one, bool) and isinstance(other, bool):
            return operator(one, other)
        if operator in (and_, or_) and (isinstance(one, bool) or isinstance(other, bool)):
            known_side, rest = (one, other) if isinstance(one, bool) else (other, one)
            return known_side if known_side is (operator is or_) else rest
        if (one, other) not in known:
            if len(known) > _MOST_PAIRS:
                raise TooManyStates
            top = min((each for each in pair if isinstance(each, Node)), key=lambda n: n.step)
            sides = (
                each.children
                if isinstance(each, Node) and each.step == top.step
                else [each] * len(RESPONSES)
                for each in pair
            )
            known[one, other] = branch(top.step, top.guard, list(map(visit, *sides)))
        return known[one, other]

    return visit(first, second)


def either(condition: Diagram, then: Diagram, otherwise: Diagram) -> Diagram:
    """The second diagram where the first holds, and the third where it does not."""
    branches = combined(and_, condition, then), combined(and_, negated(condition), otherwise)
    return combined(or_, *branches)


def nodes_of(diagram: Diagram) -> list[Node]:
    """Every node, with each before its children."""
    nodes: dict[Node, None] = {}
    waiting = [diagram]
    while waiting:
        if isinstance(node := waiting.pop(), Node) and node not in nodes:
            nodes[node] = None
            waiting += node.children
    return sorted(nodes, key=lambda node: node.step)


def moves(node: Node, flags: MaskRange) -> Iterator[tuple[Diagram, Mask]]:
    """Each distinct child, with the rows whose cell for the node's guard can lead to it."""
    clear, flag = node.children[:FIRST_FAILURE]
    for child in dict.fromkeys(node.children):
        if child is clear:
            yield child, ~flags.sure | flags.possible if child is flag else ~flags.sure
        else:
            yield child, flags.possible if child is flag else flags.unknown


def evaluate(diagram: Diagram, flags: Mapping[str, MaskRange], nobody: Mask) -> MaskRange:
    """The rows that end in `True` however their unknown cells are filled, and those that can.

    The masks may be packed into bytes. `nobody` is the empty one.
    """
    reaching: dict[Diagram, Mask] = {diagram: ~nobody}
    for node in nodes_of(diagram):
        if (here := reaching.pop(node, nobody)).any():
            for child, allowed in moves(node, flags[node.guard]):
                reaching[child] = reaching.get(child, nobody) | (here & allowed)
    return MaskRange(~reaching.get(False, nobody), reaching.get(True, nobody))


def quantified(diagram: Diagram, cell: str, *, sure: bool) -> Diagram:
    """The diagram with one cell unknown: true if it is for every response (`sure`), or for some."""
    after = {given(diagram, [cell], response) for response in range(len(RESPONSES))}
    return reduce(lambda a, b: combined(and_ if sure else or_, a, b), after)


def automaton(
    diagram: Diagram,
    guards: Sequence[str],
    *,
    sure: bool,
    after: Callable[[Diagram, str, int], Diagram] = lambda state, *_: state,
) -> Automaton:
    """A deterministic machine that reads a row's cells in any order of the guards.

    It ends in `True` if the diagram does for every filling (`sure`), or else for some filling.
    `after` may simplify a state further, given the guard just read and which of CELLS it had.
    """
    layers: Automaton = []
    states = [diagram]
    for guard in guards:
        if len(states) > MAX_GATE_STATES:
            raise TooManyStates
        layers.append({})
        for state in states:
            layers[-1][state] = (
                after(given(state, [guard], ON_CLEAR), guard, IS_CLEAR),
                after(given(state, [guard], ON_FLAG), guard, IS_FLAG),
                after(quantified(state, guard, sure=sure), guard, IS_UNKNOWN),
            )
        states = list(dict.fromkeys(state for each in layers[-1].values() for state in each))
    return layers


class Conjunction(NamedTuple):
    """The one way to reach an end: these guards flag, and these others do not."""

    flagging: frozenset[str]
    clear: frozenset[str]
    failing: frozenset[str]  # whose failure leads where neither their flag nor their clear does


def conjunction(diagram: Diagram, end: bool) -> Conjunction | None:
    """The flags that lead to `end`, if only one path of flags and clears does."""
    taken: dict[int, set[str]] = {ON_FLAG: set(), ON_CLEAR: set()}
    here = without_failures(diagram)
    while isinstance(here, Node):
        onward = [side for side in taken if here.children[side] is not (not end)]
        if len(onward) > 1:
            return None
        taken[onward[0]].add(here.guard)
        here = here.children[onward[0]]
    if here is not end:
        return None
    failing = (n.guard for n in nodes_of(diagram) if set(n.children) != set(n.children[:2]))
    return Conjunction(frozenset(taken[ON_FLAG]), frozenset(taken[ON_CLEAR]), frozenset(failing))
