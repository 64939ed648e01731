"""Whether some set of traces that obeys a route gives the counts of its withheld rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product

from mjgd.derivation.episodes.outcomes import EARLY_ENDS
from mjgd.derivation.episodes.routes import PER_STEP
from mjgd.derivation.rules.diagram import ON_FLAG, Diagram, TooManyStates, nodes_of
from mjgd.derivation.rules.rule import route_rule
from mjgd.derivation.solver.budget import current_budget
from mjgd.model.errors import LimitError
from mjgd.model.format.stack import Guard, Route, Step
from mjgd.model.limits import MAX_GATE_STATES, MAX_SOLVER_ITEMS

_RECOUNT_INSTEAD = "Recount the rows with --controlled DIR, or release them."


@dataclass(frozen=True)
class Withheld:
    """The withheld rows of one route, label and stratum. No count is below zero."""

    stratum: str | None
    terminals: Mapping[str, int]
    blocked_by: Mapping[str, int]
    blocked_by_failure: Mapping[str, int]
    exposure: Mapping[str, int] | None  # without it, only the blocked traces are known

    @property
    def traced(self) -> int:
        return self.terminals["blocked"] if self.exposure is None else sum(self.terminals.values())

    @property
    def early(self) -> int:
        """How many of the traces may stop before a guard that was due."""
        return 0 if self.exposure is None else sum(self.terminals[end] for end in EARLY_ENDS)

    def blocks(self, guard: str) -> int:
        return self.blocked_by[guard] + self.blocked_by_failure[guard]


def impossibility(route: Route, guards: Mapping[str, Guard], withheld: Withheld) -> str | None:
    """Why no such traces exist, or None if they do."""
    steps = route.steps or []
    if problem := next(_by_step(steps, guards, withheld), None):
        return problem
    if route.topology == "gated":
        rule = route_rule(route, guards)
        if not withheld.traced or _flows(rule.start(withheld.stratum), rule.guard_ids, withheld):
            return None
        return "the gates allow no such blocks and exposures"
    if withheld.exposure is None:
        return None
    if route.cancel or (route.block_if and route.topology == "sequential"):
        calls = max(withheld.exposure.values())
        return f"a guard is called on {calls:,} items" if calls > withheld.traced else None
    reaching, least = withheld.traced, withheld.traced - withheld.early
    for guard in (step.guard for step in steps):
        if withheld.stratum in guards[guard].not_applicable:
            continue
        calls = withheld.exposure[guard]
        if not least <= calls <= reaching:
            due = f"{reaching:,}" if least == reaching else f"{least:,} to {reaching:,}"
            return f"{guard} is called on {calls:,} items, and {due} reach it"
        if route.topology == "sequential":
            reaching, least = calls - withheld.blocks(guard), least - withheld.blocks(guard)
    return None


def _by_step(
    steps: Sequence[Step], guards: Mapping[str, Guard], withheld: Withheld
) -> Iterator[str]:
    blocks = sum(withheld.blocks(step.guard) for step in steps)
    if blocks != withheld.terminals["blocked"]:
        yield f"the steps block {blocks:,}, and {withheld.terminals['blocked']:,} end blocked"
    for step in steps:
        guard, blocks = guards[step.guard], withheld.blocks(step.guard)
        calls = blocks if withheld.exposure is None else withheld.exposure[guard.id]
        if blocks > calls:
            yield f"{guard.id} blocks more items than it is called on"
        if calls and withheld.stratum in guard.not_applicable:
            yield f"{guard.id} is called on a stratum that it does not apply to"
        if guard.on_failure == "open" and withheld.blocked_by_failure[guard.id]:
            yield f"{guard.id} fails open, so its failures block nothing"


def _flows(start: Diagram, guards: Sequence[str], withheld: Withheld) -> bool:
    """Whether an integer flow of items through a rule's states gives the counts."""
    from mjgd.derivation.solver.highs import Constraint, Program

    if withheld.traced > MAX_SOLVER_ITEMS:
        problem = f"a gated route's withheld counts are checked up to {MAX_SOLVER_ITEMS:,} items"
        raise LimitError(problem, fix=_RECOUNT_INSTEAD)
    if len(states := nodes_of(start)) > MAX_GATE_STATES:
        raise TooManyStates
    variables = count(1)
    rows = [Constraint([0], (), withheld.traced, withheld.traced)]
    cut: list[int] = []
    arriving: defaultdict[Diagram, list[int]] = defaultdict(list, {start: [0]})
    counted: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for state in states:
        outflow = [next(variables) for _ in state.children]
        for response, (target, variable) in enumerate(zip(state.children, outflow, strict=True)):
            arriving[target].append(variable)
            if target is True:
                cause = "blocked_by" if response == ON_FLAG else "blocked_by_failure"
                counted[cause, state.guard].append(variable)
        counted["exposure", state.guard] += outflow
        cut.append(next(variables))
        rows.append(Constraint(arriving[state], [*outflow, cut[-1]]))
    for name, guard in product(PER_STEP, guards):
        if (claimed := getattr(withheld, name)) is not None:
            rows.append(Constraint(counted[name, guard], (), claimed[guard], claimed[guard]))
    rows.append(Constraint(cut, (), 0, withheld.early))
    program = Program(rows, next(variables), withheld.traced, current_budget())
    return program.any_solution() is not None
