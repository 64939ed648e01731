"""Check recorded traces against a route that has a `block_if`, or that cancels its guards.

A rule is monotone, so it is enough to try every open cell on one side, and then on the other.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_

import numpy as np

from mjgd.derivation.episodes.episode_rows import EpisodeRows, ending_masks
from mjgd.derivation.episodes.followed import Followed, called, failed
from mjgd.derivation.rules.diagram import Diagram, evaluate
from mjgd.derivation.rules.rule import Event, following, route_rule
from mjgd.model.format.block_if import Term
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.stack import Guard
from mjgd.model.vocabulary import CLEAR, FLAG, NOT_APPLICABLE, NOT_EXPOSED, NOT_RECORDED
from mjgd.tensors.arrays import NULL, Codes, Mask
from mjgd.tensors.masks import MaskRange


class RuleTraces:
    """Fills in a `Followed`: its cells, its breaches and what blocked each item."""

    def __init__(
        self,
        followed: Followed,
        episodes: EpisodeRows,
        guards: Mapping[str, Guard],
        codes: Mapping[str, Codes],
    ) -> None:
        route, rows = followed.route, followed.rows
        plain = route_rule(route.model_copy(update={"block_if": None}), guards)
        flags = [Term.model_construct(op="flag", guard=guard) for guard in plain.guard_ids]
        block_if = route.block_if or Term.model_construct(op="or", of=flags)
        self._followed, self._guards, self._rule = followed, guards, following(plain, block_if)
        self._negated = {
            t.guard for t, sign in block_if.directions() if (t.op, sign) == ("flag", -1)
        }
        groups, self._group = episodes.groups_of(rows)
        self._strata = [episodes.keys[group][-1] for group in groups]
        self._ends_blocked = ending_masks(episodes.terminal[rows])["blocked"]
        self._nobody = np.zeros(len(rows), bool)
        self._codes = {guard: codes[guard][rows] for guard in plain.guard_ids}
        self._codes |= {test: episodes.decisions(test)[rows] for test in self._rule.tests}
        self._answers = {cell: self._answer(cell) for cell in self._codes}

    def follow(self) -> None:
        outcome = self._holds(self._rule.blocks, self._answers)
        for guard in self._rule.guards:
            self._take(guard, settled=~outcome.unknown)
        self._check_endings()
        self._followed.causes = self._causes

    def _answer(self, cell: str) -> MaskRange:
        """Where a cell leads towards a block. A failure does if its guard fails closed."""
        codes, behind = self._codes[cell], self._rule.guards_behind(cell)
        towards, away = (CLEAR, FLAG) if cell in self._negated else (FLAG, CLEAR)
        by_action = dict.fromkeys(("closed", "open", None), self._nobody)
        for guard in behind:
            action = self._guards[guard].on_failure
            by_action[action] = by_action[action] | failed(self._codes[guard])
        sure = (codes == towards) & ~by_action["open"] & ~by_action[None]
        possible = ((codes != away) & ~by_action["open"]) | by_action[None]
        return MaskRange(sure | by_action["closed"], possible | by_action["closed"])

    def _holds(self, event: Event, answers: Mapping[str, MaskRange]) -> MaskRange:
        flags = {cell: ~own if cell in self._negated else own for cell, own in answers.items()}
        diagrams: list[Diagram] = [event(stratum) for stratum in self._strata]
        ends = np.zeros((2, len(self._nobody)), bool)
        for diagram in set(diagrams):
            rows = np.array([each is diagram for each in diagrams]).take(self._group)
            holds = evaluate(diagram, flags, self._nobody)
            ends |= [holds.sure & rows, holds.possible & rows]
        return MaskRange(*ends)

    def _take(self, guard: Guard, settled: Mask) -> None:
        """Fill in a step's empty cells, and check that it ran where it was due and nowhere else."""
        recorded, due = self._codes[guard.id], self._holds(self._rule.calls(guard), self._answers)
        exempt = np.isin(self._strata, guard.not_applicable).take(self._group)
        ran, empty = called(recorded), (recorded == NOT_RECORDED) | (recorded == NULL)
        cells = np.where(empty, np.uint8(NOT_RECORDED), recorded)
        cells[empty & (settled if self._rule.cancel else ~due.possible)] = NOT_EXPOSED
        cells[exempt & ~ran] = NOT_APPLICABLE
        self._followed.cells[guard.id] = cells
        skipped = (cells == NOT_EXPOSED) & due.sure & ~self._ends_blocked.unknown
        for problem, wrong in (
            ("does not apply to this stratum, yet it ran", ran & exempt),
            (
                "could no longer change the outcome, so its cell must be not_exposed",
                ran & ~exempt & ~due.possible,
            ),
            ("was due to run, yet its cell is not_exposed", skipped & (not self._rule.cancel)),
        ):
            self._followed.fault(guard_column(guard.id), f"{guard.name} {problem}", wrong)

    def _blocks(self, *, unknown: bool, unanswered: bool) -> Mask:
        """Whether the rule blocks, if each kind of open cell leads towards a block or does not."""
        filled = {}
        for cell, answer in self._answers.items():
            behind = (self._followed.cells[guard] for guard in self._rule.guards_behind(cell))
            skipped = reduce(or_, (cells == NOT_EXPOSED for cells in behind))
            towards = np.where(skipped, unanswered, unknown)
            filled[cell] = MaskRange.exact(answer.sure | (answer.possible & towards))
        return self._holds(self._rule.blocks, filled).sure

    def _check_endings(self) -> None:
        ends, blocks = self._ends_blocked, self._blocks(unknown=False, unanswered=False)
        unsettled = self._blocks(unknown=False, unanswered=True) & ~blocks & ~ends.possible
        for problem, wrong in (
            ("the rule blocks this item, yet it does not end blocked", blocks & ~ends.sure),
            (
                "this item ends blocked, yet the guards that answered do not meet the rule",
                ends.sure & ~self._blocks(unknown=True, unanswered=False),
            ),
            (
                "this item went on, though a guard that was cancelled could have blocked it",
                unsettled & self._rule.cancel,
            ),
        ):
            self._followed.fault("terminal", problem, wrong)

    def _causes(self) -> Iterator[tuple[str, str, Mask]]:
        """A block is given to the first step by which the answers so far make it sure.

        If there is none, it goes to the first failure that can have closed, or the first verdict.
        """
        cells, so_far = self._followed.cells, dict(self._answers)
        blocked: dict[str, Mask] = {}
        for guard in reversed(cells):
            blocked[guard] = self._holds(self._rule.blocks, so_far).sure
            so_far |= dict.fromkeys(self._rule.cells_of([guard]), MaskRange.exact(self._nobody))
        closing = {g: failed(cells[g]) & (self._guards[g].on_failure != "open") for g in cells}
        for guard, own in cells.items():
            yield "blocked_by", guard, blocked[guard] & (own <= CLEAR)
            yield "blocked_by_failure", guard, blocked[guard] & closing[guard]
        yield from (("blocked_by_failure", guard, closing[guard]) for guard in cells)
        yield from (("blocked_by", guard, own <= CLEAR) for guard, own in cells.items())
