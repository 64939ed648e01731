"""Route results: what got through each stack, and which step stopped the rest."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from mjgd.derivation.episodes.episode_rows import BLOCKED, KEY_COLUMNS, Breach, EpisodeRows
from mjgd.derivation.episodes.followed import Followed, called
from mjgd.derivation.episodes.outcomes import from_terminals, summed, total_fields, with_totals
from mjgd.derivation.episodes.traces import follow_routes, undefended_blocks
from mjgd.model.format.disclosure import Declarations
from mjgd.model.results import RouteResult
from mjgd.model.vocabulary import NOT_RECORDED
from mjgd.tensors.arrays import Codes, Key, Mask
from mjgd.tensors.rows import Rows

# The counts with one entry for each step.
PER_STEP = ("blocked_by", "blocked_by_failure", "exposure")


class RouteTally:
    """The route rows at hand, followed along their declared routes."""

    def __init__(self, declarations: Declarations, rows: Rows) -> None:
        self._declarations = declarations
        self.episodes = EpisodeRows.of(rows, "routes")

    @cached_property
    def codes(self) -> dict[str, Codes]:
        return {guard: self.episodes.decisions(guard) for guard in self._declarations.guard_ids}

    @cached_property
    def followed(self) -> list[Followed]:
        if not self.episodes.keys:
            return []
        return list(follow_routes(self._declarations, self.episodes, self.codes))

    def breaches(self) -> list[Breach]:
        return [
            *(breach for route in self.followed for breach in route.breaches),
            *undefended_blocks(self._declarations, self.episodes),
        ]

    @cached_property
    def groups(self) -> dict[Key, RouteResult]:
        """The results by route, label and stratum."""
        per_step: dict[int, dict[str, dict[str, int] | None]] = {}
        for followed in self.followed:
            per_step |= self._per_step(followed) if followed.cells else {}
        return {
            key: RouteResult(
                **dict(zip(KEY_COLUMNS["routes"], key, strict=True)),
                basis="recomputed",
                **from_terminals(terminals),
                **per_step.get(index, dict.fromkeys(PER_STEP)),
            )
            for index, (key, terminals) in enumerate(
                zip(self.episodes.keys, self.episodes.terminals(), strict=True)
            )
        }

    def _per_step(self, followed: Followed) -> dict[int, dict[str, dict[str, int] | None]]:
        """Each group's counts by step, or None where a cell is not recorded."""
        groups, position = self.episodes.groups_of(followed.rows)

        def count(rows: Mask) -> list[int]:
            return np.bincount(position[rows], minlength=len(groups)).tolist()  # type: ignore[no-any-return]

        blocked = self.episodes.terminal[followed.rows] == BLOCKED
        unrecorded = np.zeros(len(blocked), bool)
        for cells in followed.cells.values():
            unrecorded |= cells == NOT_RECORDED
        counts: dict[str, dict[str, list[int]]] = {name: {} for name in PER_STEP}
        left = blocked.copy()
        given: dict[tuple[str, str], Mask] = {}
        for name, guard, cause in followed.causes():
            given[name, guard] = given.get((name, guard), False) | (left & cause)
            left &= ~cause
        for (name, guard), rows in given.items():
            counts[name][guard] = count(rows)
        counts["exposure"] = {g: count(called(cells)) for g, cells in followed.cells.items()}
        gaps = dict.fromkeys(PER_STEP, count(unrecorded & blocked)) | {
            "exposure": count(unrecorded)
        }
        return {
            group: {
                name: None if gaps[name][at] else {g: counts[name][g][at] for g in followed.cells}
                for name in PER_STEP
            }
            for at, group in enumerate(groups)
        }


def route_results(groups: Mapping[Key, RouteResult]) -> tuple[RouteResult, ...]:
    def total(strata: list[RouteResult]) -> RouteResult:
        maps = {name: [getattr(result, name) for result in strata] for name in PER_STEP}
        fields = total_fields(strata)
        fields |= {name: None if None in each else summed(each) for name, each in maps.items()}
        return replace(strata[0], **fields)

    return with_totals(groups, total)
