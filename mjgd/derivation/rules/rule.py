"""The `Rule` of a route: which guard is called next, and whether the item is blocked."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from operator import gt, or_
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
from mjgd.derivation.rules.expression import TestGuards, cells_in_order, diagram_of
from mjgd.model.format.block_if import Term, tests_of
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Condition, Guard, Route, Step, Topology
from mjgd.model.limits import MAX_GATE_STATES, MAX_GUARDS, MAX_TESTS

State = TypeVar("State", bound=Hashable)

# Something that holds of a static item or not, as a diagram for each stratum.
Event = Callable[[str | None], Diagram]


def _mapped(event: Event, change: Callable[[Diagram], Diagram]) -> Event:
    cached = cache(change)
    return lambda stratum: cached(event(stratum))


def may_ship(route: Route) -> bool:
    """Whether a route may be deployed: it is no ablation and no undefended baseline."""
    return route.role == "deployed" or (route.role is None and route.topology != "none")


def lists_steps(route: Route) -> bool:
    """Whether a route says which guards it runs, so that the static items can be run through it."""
    return bool(route.steps) or route.topology == "none"


def set_aside(declarations: Declarations) -> set[str]:
    return {route.name for route in declarations.routes if not may_ship(route)}


@dataclass(frozen=True, eq=False)
class Rule:
    """A state machine over a route's cells. A state is a call or a test, and `True` is a block."""

    route: str | None  # None for all of the guards, where no route is declared
    topology: Topology | None
    guards: tuple[Guard, ...]  # in the order of their steps
    start: Callable[[str | None], Diagram]  # the first state of an item in a stratum
    tests: TestGuards = field(default_factory=dict)
    cancel: bool = False
    # Its `block_if`, if it has one. A failure is then a vote, and does not block by itself.
    expression: Event | None = None

    @property
    def guard_ids(self) -> list[str]:
        return [guard.id for guard in self.guards]

    @property
    def stops_early(self) -> bool:
        """Whether a block or a shut gate saves a call. An undeclared topology earns no saving."""
        return self.topology in ("sequential", "gated")

    def towards_block(self, guard: str, stratum: str | None) -> set[str]:
        """A guard's cells that lead towards a block on some item when they are true."""
        blocks = without_failures(self.blocks(stratum))
        sides = {
            c: [given(blocks, [c], side) for side in (ON_FLAG, ON_CLEAR)]
            for c in self.cells_of([guard])
        }
        return {cell for cell, (flag, clear) in sides.items() if combined(gt, flag, clear)}

    def guards_behind(self, cell: str) -> frozenset[str]:
        """The guards that must answer before a guard's or a test's cell is known."""
        return self.tests.get(cell) or frozenset([cell])

    def cells_of(self, guards: Collection[str]) -> set[str]:
        """These guards, and the tests that read any of them."""
        return {*guards, *(test for test, own in self.tests.items() if not own.isdisjoint(guards))}

    def _event(self, of_state: Callable[[Diagram], Diagram]) -> Event:
        return _mapped(self.start, of_state)

    @cached_property
    def blocks(self) -> Event:
        return self.expression or self._event(rebuilt)

    @cached_property
    def misses(self) -> Event:
        return _mapped(self.blocks, negated)

    def calls(self, guard: Guard) -> Event:
        """Whether the guard is called."""
        if not self.stops_early:
            return lambda stratum: stratum not in guard.not_applicable
        return self._reaching(guard.id, lambda node: True)

    def blocks_at(self, guard: Guard) -> Event:
        """Whether it is this guard's response that blocks: the first to, if all of them run."""

        own = self.cells_of([guard.id])

        def blocked(first: Node) -> Diagram:
            return rebuilt(first, lambda node, _: None if node.guard in own else False)

        return self._reaching(guard.id, blocked)

    def _reaching(self, guard: str, then: Callable[[Node], Diagram]) -> Event:
        def inner(node: Node, _: list[Diagram]) -> Diagram | None:
            return then(node) if node.guard == guard else None

        return self._event(partial(rebuilt, inner=inner, leaf=lambda _: False))

    def without(self, gone: Collection[str]) -> "Rule":
        """The rule if these guards were never called: they are clear, and their tests false."""
        cells = self.cells_of(gone)

        def skipped(node: Node, children: list[Diagram]) -> Diagram:
            if node.guard in cells:
                return children[ON_CLEAR]
            return call(node.step, node.guard, children)

        lesser = replace(self, start=self._event(partial(rebuilt, inner=skipped)))
        if self.expression:
            lesser = self._following(_mapped(self.expression, lambda d: given(d, cells, ON_CLEAR)))
        return replace(lesser, guards=tuple(g for g in self.guards if g.id not in gone))

    def in_order(self, order: Sequence[Guard]) -> "Rule":
        """A sequential route of these guards, whose cells combine as they do on this one.

        A guard that this route does not run blocks on its own flag.
        """
        own, named = self.guard_ids, {guard.id for guard in order}

        @cache
        def restricted(blocks: Diagram, others: tuple[str, ...]) -> Diagram:
            blocks = given(blocks, self.cells_of(set(own) - named), ON_CLEAR)
            for step, guard in enumerate(others, MAX_GUARDS + MAX_TESTS):
                blocks = combined(or_, blocks, on_flag(step, guard, False, True))
            return blocks

        def blocks(stratum: str | None) -> Diagram:
            others = (g.id for g in order if g.id not in own and stratum not in g.not_applicable)
            return restricted(self.blocks(stratum), tuple(others))

        ordered = replace(self, topology="sequential", guards=tuple(order), cancel=False)
        if self.expression:
            return ordered._following(blocks)
        return replace(ordered, start=_mapped(blocks, ordered._until_settled))

    def _following(self, expression: Event) -> "Rule":
        rule = replace(self, expression=expression)
        return replace(rule, start=_mapped(expression, rule._until_settled))

    def _until_settled(self, blocks: Diagram) -> Diagram:
        """The guards' calls, each made only if a cell of that guard can change the outcome."""
        guards = {guard.id: guard for guard in self.guards}
        cells = list(cells_in_order(self.guard_ids, self.tests))
        read = {cell: self.cells_of([cell]) for cell in cells}

        def successors(index: int, left: Diagram) -> list[Diagram]:
            if read[cell := cells[index]].isdisjoint(guards_of(left)):
                return [left]
            clear, flag = (given(left, [cell], side) for side in (ON_CLEAR, ON_FLAG))
            after = [clear, flag, clear, clear]
            return [*after, clear] if self.expression else _with_failures(guards[cell], after)

        return _machine(cells, without_failures(blocks), successors)


def declared_rules(declarations: Declarations) -> dict[str | None, Rule]:
    """By route, the rule of each that says what it runs; with no route, that of all the guards."""
    if not declarations.routes:
        return {None: any_guard(declarations.guards)}
    guards = declarations.guards_by_id
    return {
        route.name: route_rule(route, guards) for route in filter(lists_steps, declarations.routes)
    }


def any_guard(guards: Sequence[Guard]) -> Rule:
    """The rule that blocks if any of the guards flags."""
    steps = [Step.model_construct(guard=guard.id) for guard in guards]
    return Rule(None, None, tuple(guards), _gated(steps, guards))


def route_rule(route: Route, guards: Mapping[str, Guard]) -> Rule:
    steps = route.steps or []
    members = tuple(guards[step.guard] for step in steps)
    plain = Rule(route.name, route.topology, members, _gated(steps, members), cancel=route.cancel)
    return plain if route.block_if is None else following(plain, route.block_if)


def following(plain: Rule, block_if: Term) -> Rule:
    """A rule of the same guards that blocks as an expression says."""
    tests = {name: frozenset(test.guards) for name, test in tests_of([block_if]).items()}
    steps = {cell: step for step, cell in enumerate(cells_in_order(plain.guard_ids, tests))}

    def blocks(stratum: str | None) -> Diagram:
        exempt = [guard.id for guard in plain.guards if stratum in guard.not_applicable]
        return diagram_of(block_if, steps, stratum, exempt)

    named = (term.strata or () for term in block_if.walk())
    return replace(plain, tests=tests)._following(
        _shared_by_alike_strata(blocks, named, plain.guards)
    )


def _shared_by_alike_strata(
    start: Event, named: Iterable[Collection[str]], guards: Sequence[Guard]
) -> Event:
    """Strata that the same conditions and guards name share a machine, which is compiled once."""
    named_by: dict[str | None, list[int]] = defaultdict(list)
    for place, strata in enumerate([*named, *(guard.not_applicable for guard in guards)]):
        for stratum in strata:
            named_by[stratum].append(place)
    compiled: dict[tuple[int, ...], Diagram] = {}

    def shared(stratum: str | None) -> Diagram:
        if (kind := tuple(named_by.get(stratum, ()))) not in compiled:
            compiled[kind] = start(stratum)
        return compiled[kind]

    return shared


def _gated(steps: Sequence[Step], guards: Sequence[Guard]) -> Event:
    """The machine of some steps. While it is compiled, a state is the set of the open steps."""

    def start(stratum: str | None) -> Diagram:
        opens: dict[tuple[str | None, str | None], set[int]] = defaultdict(set)
        for index, step in enumerate(steps):
            for case in step.when or [Condition.model_construct()]:
                if case.strata is None or stratum in case.strata:
                    tested: Sequence[str | None] = case.decisions or [None]
                    for decision in tested:
                        opens[case.guard, decision].add(index)

        def successors(index: int, open_steps: frozenset[int]) -> list[frozenset[int] | bool]:
            step = steps[index]

            def after(cell: str) -> frozenset[int] | bool:
                blocked = cell == "flag" and step.on_flag == "block"
                return blocked or (open_steps - {index}) | opens[step.guard, cell]

            if index not in open_steps:
                return [after("not_exposed")]
            if stratum in guards[index].not_applicable:
                return [after("not_applicable")]
            return _with_failures(guards[index], [after(cell) for cell in RESPONSES[:-1]])

        return _machine([guard.id for guard in guards], frozenset(opens[None, None]), successors)

    named = (case.strata or () for step in steps for case in step.when or ())
    return _shared_by_alike_strata(start, named, guards)


def _with_failures(guard: Guard, after: Sequence[State | bool]) -> list[State | bool]:
    """The state after each of RESPONSES, from those if no failure blocked."""
    verdicts, failures = after[:FIRST_FAILURE], after[FIRST_FAILURE:]
    if guard.on_failure == "closed":
        return [*verdicts, True, True, True]
    return [*verdicts, *failures, failures[-1] if guard.on_failure == "open" else True]


def _machine(
    cells: Sequence[str],
    start: State,
    successors: Callable[[int, State], Sequence[State | bool]],
) -> Diagram:
    """The calls that follow from a transition function.

    `successors` gives one state for a cell that is skipped, or else one for each of RESPONSES.
    `True` is a block, and an item that is past the last cell passes.
    """
    layers: list[dict[State, Sequence[State | bool]]] = []
    states = {start}
    for index in range(len(cells)):
        if len(states) > MAX_GATE_STATES:
            raise TooManyStates
        layers.append({state: successors(index, state) for state in states})
        states = {s for each in layers[-1].values() for s in each if not isinstance(s, bool)}
    built: dict[State | bool, Diagram] = dict.fromkeys(states, False)
    for index, cell in reversed(list(enumerate(cells))):
        later, built = built | {True: True, False: False}, {}
        for state, after in layers[index].items():
            children = [later[each] for each in after]
            built[state] = call(index, cell, children) if children[1:] else children[0]
    return built[start]
