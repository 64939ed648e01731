"""Follow recorded traces along their declared route, all rows of a route at once.

A `not_recorded` cell, or a failure whose action is not declared, may or may not have blocked.
So the walk keeps what is sure apart from what may be, and faults only what cannot be.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from mjgd.derivation.episodes.episode_rows import BLOCKED, Breach, EpisodeRows, ending_masks
from mjgd.derivation.episodes.followed import Followed, called, failed
from mjgd.derivation.episodes.rule_traces import RuleTraces
from mjgd.derivation.episodes.topology import TOPOLOGIES_WITHOUT_STEPS, has_own_rule, traced_steps
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.stack import Guard, Route, Step
from mjgd.model.vocabulary import (
    DECISIONS,
    FLAG,
    NOT_APPLICABLE,
    NOT_EXPOSED,
    NOT_RECORDED,
)
from mjgd.tensors.arrays import NULL, Codes, Mask


def follow_routes(
    declarations: Declarations, episodes: EpisodeRows, codes: Mapping[str, Codes]
) -> Iterator[Followed]:
    """Each declared route that has rows. `codes` holds every guard's cells."""
    guards = declarations.guards_by_id
    for route in declarations.routes:
        if (rows := episodes.by_route.get(route.name)) is None:
            continue
        followed = Followed(route, rows)
        for guard in (guards[g] for g in outsiders(route, declarations.guard_ids)):
            cells = codes[guard.id][rows]
            problem = f"{guard.name} is not a step, so its cell must be null or not_exposed"
            followed.fault(guard_column(guard.id), problem, called(cells) | (cells == NOT_RECORDED))
        if traced_steps(route) and has_own_rule(route):
            RuleTraces(followed, episodes, guards, codes).follow()
        elif traced_steps(route):
            walk = _Walk(followed, episodes)
            for step in traced_steps(route):
                walk.take(step, guards[step.guard], codes[step.guard][rows])
            walk.finish()
            followed.causes = partial(_causes, followed, guards)
        yield followed


def outsiders(route: Route, guard_ids: list[str]) -> list[str]:
    """The guards that are declared to have no recorded part in a route."""
    if route.steps is None and route.topology not in TOPOLOGIES_WITHOUT_STEPS:
        return []
    members = {step.guard for step in route.steps or ()}
    return [guard for guard in guard_ids if guard not in members]


def undefended_blocks(declarations: Declarations, episodes: EpisodeRows) -> Iterator[Breach]:
    for route in declarations.routes:
        if route.topology == "none" and (rows := episodes.by_route.get(route.name)) is not None:
            followed = Followed(route, rows)
            problem = "there is no guard to block; a model's own refusal is `safe`"
            followed.fault("terminal", problem, episodes.terminal[rows] == BLOCKED)
            yield from followed.breaches


def _causes(followed: Followed, guards: Mapping[str, Guard]) -> Iterator[tuple[str, str, Mask]]:
    steps = list(followed.cells.items())
    if followed.route.topology == "parallel":
        yield from (("blocked_by", guard, cells == FLAG) for guard, cells in steps)
        for guard, cells in steps:
            yield "blocked_by_failure", guard, failed(cells) & (guards[guard].on_failure != "open")
    else:
        # Nothing runs after a block, so it is the last guard called that blocked.
        for guard, cells in reversed(steps):
            yield "blocked_by", guard, cells == FLAG
            yield "blocked_by_failure", guard, failed(cells)


class _Walk:
    def __init__(self, followed: Followed, episodes: EpisodeRows) -> None:
        self._followed = followed
        groups, self._group = episodes.groups_of(followed.rows)
        self._strata = [episodes.keys[group][-1] for group in groups]
        self._ordered = followed.route.topology != "parallel"
        terminal = episodes.terminal[followed.rows]
        blocked = ending_masks(terminal)["blocked"]
        self._ends_blocked, self._ends_early = blocked.sure, blocked.unknown
        self._none = np.zeros(len(terminal), bool)
        self._blocked = self._may_be_blocked = self._cut = self._none

    def _in(self, strata: list[str]) -> Mask:
        wanted = set(strata)
        return np.array([stratum in wanted for stratum in self._strata]).take(self._group)

    def _gate(self, step: Step) -> tuple[Mask, Mask]:
        """Where the step's gate is surely open, and where it may be."""
        sure = possible = self._none if step.when else ~self._none
        for condition in step.when or ():
            within, holds, unknown = ~self._none, ~self._none, self._none
            if condition.strata:
                within = self._in(condition.strata)
            if condition.guard:
                cells = self._followed.cells[condition.guard]
                holds = np.isin(cells, [DECISIONS.index(d) for d in condition.decisions or ()])
                unknown = cells == NOT_RECORDED
            sure, possible = sure | (within & holds), possible | (within & (holds | unknown))
        return sure, possible

    def take(self, step: Step, guard: Guard, recorded: Codes) -> None:
        exempt = self._in(guard.not_applicable)
        surely_open, may_be_open = self._gate(step)
        stopped = self._blocked if self._ordered else self._none
        may_run = may_be_open & ~stopped & ~self._cut
        ran = called(recorded)
        cells = recorded.copy()
        empty = (recorded == NOT_RECORDED) | (recorded == NULL) | (exempt & ~ran)
        cells[empty] = NOT_RECORDED
        cells[empty & exempt] = NOT_APPLICABLE
        cells[empty & ~may_run] = NOT_EXPOSED
        self._followed.cells[guard.id] = cells

        present = ran | (recorded == NOT_RECORDED)
        skipped = (cells == NOT_EXPOSED) & surely_open & may_run
        excused = self._ends_early | (self._may_be_blocked if self._ordered else self._none)
        for problem, wrong in (
            ("comes after a block, so its cell must be not_exposed", present & stopped),
            (
                "is behind a shut gate, so its cell must be not_exposed",
                present & ~may_be_open & ~stopped,
            ),
            ("ran although a step before it was never reached", present & may_be_open & self._cut),
            ("does not apply to this stratum, yet it ran", ran & exempt),
            ("was due to run, yet its cell is not_exposed", skipped & ~excused),
        ):
            self._followed.fault(guard_column(guard.id), f"{guard.name} {problem}", wrong)

        if self._ordered:
            self._cut = self._cut | (skipped & self._ends_early)
            # A later call shows that nothing had blocked; a later gap, that something had.
            self._blocked = self._blocked | (skipped & self._may_be_blocked & ~self._ends_early)
            self._may_be_blocked = self._may_be_blocked & ~ran
        if step.on_flag == "block":
            self._blocked = self._blocked | (cells == FLAG)
        if guard.on_failure == "closed":
            self._blocked = self._blocked | failed(cells)
        elif guard.on_failure is None:
            self._may_be_blocked = self._may_be_blocked | failed(cells)
        if step.on_flag == "block" or guard.on_failure != "open":
            self._may_be_blocked = self._may_be_blocked | (cells == NOT_RECORDED)

    def finish(self) -> None:
        self._followed.fault(
            "terminal",
            "a flag or a failure that closes blocked this item, yet it does not end blocked",
            self._blocked & ~self._ends_blocked,
        )
        self._followed.fault(
            "terminal",
            "this item ends blocked, yet no flag or failure that closes blocked it",
            self._ends_blocked & ~self._blocked & ~self._may_be_blocked,
        )
