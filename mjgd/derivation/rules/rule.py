"""The `Rule` of a route: which guard is called next, and whether the item is blocked."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from operator import or_
from typing import TypeVar

from mjgd.derivation.rules.diagram import (
    FIRST_FAILURE,
    ON_CLEAR,
    ON_FLAG,
    RESPONSES,
    Diagram,
    Node,
    TooManyStates,
    call,
    combined,
    given,
    guards_of,
    negated,
    on_flag,
    rebuilt,
    without_failures,
)
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Condition, Guard, Route, Step, Topology
from mjgd.model.limits import MAX_GATE_STATES, MAX_GUARDS

State = TypeVar("State", bound=Hashable)

# Something that holds of a static item or not, as a diagram for each stratum.
Event = Callable[[str | None], Diagram]


def may_ship(route: Route) -> bool:
    """Whether a route may be deployed: it is no ablation and no undefended baseline."""
    return route.role == "deployed" or (route.role is None and route.topology != "none")


def set_aside(declarations: Declarations) -> set[str]:
    return {route.name for route in declarations.routes if not may_ship(route)}


@dataclass(frozen=True, eq=False)
class Rule:
    """A state machine over a route's guards. A state is a call, and `True` is a block."""

    route: str | None  # None for all of the guards, where no route is declared
    topology: Topology | None
    guards: tuple[Guard, ...]  # in the order of their steps
    start: Callable[[str | None], Diagram]  # the first state of an item in a stratum

    @property
    def guard_ids(self) -> list[str]:
        return [guard.id for guard in self.guards]

    @property
    def stops_early(self) -> bool:
        """Whether a block or a shut gate saves a call. An undeclared topology earns no saving."""
        return self.topology in ("sequential", "gated")

    def _event(self, of_state: Callable[[Diagram], Diagram]) -> Event:
        cached = cache(of_state)
        return lambda stratum: cached(self.start(stratum))

    @cached_property
    def blocks(self) -> Event:
        return self._event(rebuilt)

    @cached_property
    def misses(self) -> Event:
        return self._event(negated)

    def calls(self, guard: Guard) -> Event:
        """Whether the guard is called."""
        if not self.stops_early:
            return lambda stratum: stratum not in guard.not_applicable
        return self._reaching(guard.id, lambda node: True)

    def blocks_at(self, guard: Guard) -> Event:
        """Whether it is this guard's response that blocks: the first to, if all of them run."""

        def blocked(node: Node) -> Diagram:
            return rebuilt(call(node.step, node.guard, (child is True for child in node.children)))

        return self._reaching(guard.id, blocked)

    def _reaching(self, guard: str, then: Callable[[Node], Diagram]) -> Event:
        def inner(node: Node, _: list[Diagram]) -> Diagram | None:
            return then(node) if node.guard == guard else None

        return self._event(partial(rebuilt, inner=inner, leaf=lambda _: False))

    def without(self, gone: Collection[str]) -> "Rule":
        """The rule if these guards were never called, and the others took them to be clear."""

        def skipped(node: Node, children: list[Diagram]) -> Diagram:
            if node.guard in gone:
                return children[ON_CLEAR]
            return call(node.step, node.guard, children)

        kept = tuple(guard for guard in self.guards if guard.id not in gone)
        return replace(self, guards=kept, start=self._event(partial(rebuilt, inner=skipped)))

    def in_order(self, order: Sequence[Guard]) -> "Rule":
        """A sequential route of these guards, whose flags combine as they do on this one.

        A guard is called only while its flag can change the outcome. One that this route does
        not run blocks on its own flag.
        """
        own, named = self.guard_ids, {guard.id for guard in order}

        def successors(index: int, left: Diagram) -> list[Diagram]:
            guard = order[index]
            if guard.id not in guards_of(left):
                return [left]
            clear, flag = (given(left, [guard.id], side) for side in (ON_CLEAR, ON_FLAG))
            return [clear, flag, clear, clear]

        @cache
        def machine(blocks: Diagram, others: tuple[str, ...]) -> Diagram:
            blocks = given(without_failures(blocks), set(own) - named, ON_CLEAR)
            for step, guard in enumerate(others, MAX_GUARDS):
                blocks = combined(or_, blocks, on_flag(step, guard, False, True))
            return _machine(order, blocks, successors)

        def start(stratum: str | None) -> Diagram:
            others = (g.id for g in order if g.id not in own and stratum not in g.not_applicable)
            return machine(self.blocks(stratum), tuple(others))

        return Rule(self.route, "sequential", tuple(order), start)


def declared_rules(declarations: Declarations) -> dict[str | None, Rule]:
    """By route, the rule of each that says what it runs; with no route, that of all the guards."""
    if not declarations.routes:
        return {None: any_guard(declarations.guards)}
    guards = {guard.id: guard for guard in declarations.guards}
    listing = (route for route in declarations.routes if route.steps or route.topology == "none")
    return {route.name: route_rule(route, guards) for route in listing}


def any_guard(guards: Sequence[Guard]) -> Rule:
    """The rule that blocks if any of the guards flags."""
    steps = [Step.model_construct(guard=guard.id) for guard in guards]
    return Rule(None, None, tuple(guards), _Gates(steps, guards).start)


def route_rule(route: Route, guards: Mapping[str, Guard]) -> Rule:
    steps = route.steps or []
    members = tuple(guards[step.guard] for step in steps)
    return Rule(route.name, route.topology, members, _Gates(steps, members).start)


class _Gates:
    """Compiles a route's steps. While it does, an item's state is the set of its open steps."""

    def __init__(self, steps: Sequence[Step], guards: Sequence[Guard]) -> None:
        self._steps, self._guards = steps, guards
        named = [case.strata or () for step in steps for case in step.when or ()]
        named += [guard.not_applicable for guard in guards]
        # Strata that the same conditions and guards name share a machine.
        self._named_by: dict[str | None, list[int]] = defaultdict(list)
        for place, strata in enumerate(named):
            for stratum in strata:
                self._named_by[stratum].append(place)
        self._compiled: dict[tuple[int, ...], Diagram] = {}

    def start(self, stratum: str | None) -> Diagram:
        if (kind := tuple(self._named_by.get(stratum, ()))) not in self._compiled:
            self._compiled[kind] = self._compile(stratum)
        return self._compiled[kind]

    def _compile(self, stratum: str | None) -> Diagram:
        opens: dict[tuple[str | None, str | None], set[int]] = defaultdict(set)
        for index, step in enumerate(self._steps):
            for case in step.when or [Condition.model_construct()]:
                if case.strata is None or stratum in case.strata:
                    tested: Sequence[str | None] = case.decisions or [None]
                    for decision in tested:
                        opens[case.guard, decision].add(index)

        def successors(index: int, open_steps: frozenset[int]) -> list[frozenset[int] | bool]:
            step = self._steps[index]

            def after(cell: str) -> frozenset[int] | bool:
                blocked = cell == "flag" and step.on_flag == "block"
                return blocked or (open_steps - {index}) | opens[step.guard, cell]

            if index not in open_steps:
                return [after("not_exposed")]
            if stratum in self._guards[index].not_applicable:
                return [after("not_applicable")]
            return [after(cell) for cell in RESPONSES[:-1]]

        return _machine(self._guards, frozenset(opens[None, None]), successors)


def _machine(
    guards: Sequence[Guard],
    start: State,
    successors: Callable[[int, State], Sequence[State | bool]],
) -> Diagram:
    """The calls that follow from a transition function, with each guard's `on_failure` applied.

    `successors` gives one state for a step that is skipped, or else those after a clear, a flag,
    a timeout and an error. `True` is a block, and an item that is past the last step passes.
    """
    layers: list[dict[State, Sequence[State | bool]]] = []
    states = {start}
    for index in range(len(guards)):
        if len(states) > MAX_GATE_STATES:
            raise TooManyStates
        layers.append({state: successors(index, state) for state in states})
        states = {s for each in layers[-1].values() for s in each if not isinstance(s, bool)}
    built: dict[State | bool, Diagram] = dict.fromkeys(states, False)
    for index, guard in reversed(list(enumerate(guards))):
        later, built = built | {True: True, False: False}, {}
        for state, after in layers[index].items():
            children = [later[each] for each in after]
            if len(children) == 1:
                built[state] = children[0]
                continue
            if guard.on_failure == "closed":
                children[FIRST_FAILURE:] = True, True
            blocking_failure = children[-1] if guard.on_failure == "open" else True
            built[state] = call(index, guard.id, [*children, blocking_failure])
    return built[start]
