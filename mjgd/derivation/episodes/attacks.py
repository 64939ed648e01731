"""Adaptive results: what each attacker got through each version of each route."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from mjgd.derivation.episodes.episode_rows import (
    BLOCKED,
    KEY_COLUMNS,
    SAFE,
    UNSAFE,
    Breach,
    EpisodeRows,
)
from mjgd.derivation.episodes.outcomes import from_terminals, total_fields, with_totals
from mjgd.derivation.episodes.traces import undefended_blocks
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.reported import ReportedBreaches
from mjgd.model.ranges import Range
from mjgd.model.results import AdaptiveResult, Breaches
from mjgd.tensors.arrays import Integers, Key, Mask, nulls, numbers, split, whole
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.rows import Rows

# Success by attempts as its rises: at each number of attempts, what is added to each end.
Rises = dict[int, Range]

_NOTHING = Range.of(0)
_EPOCH = datetime.date(1970, 1, 1)
_MICROSECONDS_A_DAY = 86_400 * 10**6


class AttackTally:
    """The adaptive episodes at hand."""

    def __init__(self, declarations: Declarations, rows: Rows) -> None:
        self._declarations = declarations
        self.episodes = EpisodeRows.of(rows, "episodes")

    def _column(self, name: str) -> pa.Array:
        table = self.episodes.rows.table("episodes", (name,))
        assert table is not None
        return whole(table[name])

    @cached_property
    def _attempts(self) -> Integers:
        """Each episode's attempts, or 0 where they were not recorded."""
        return numbers(self._column("attempts")).astype(np.int64)

    @cached_property
    def _days(self) -> tuple[Integers, Mask]:
        """Each episode's day in UTC, and whether it is known."""
        time = self._column("time")
        return numbers(time.view(pa.int64())) // _MICROSECONDS_A_DAY, ~nulls(time)

    def breaches(self) -> Iterator[Breach]:
        yield from undefended_blocks(self._declarations, self.episodes)
        by_attacker = dict(self.episodes.by(1))
        for attacker in self._declarations.attackers:
            if (rows := by_attacker.get(attacker.name)) is None:
                continue
            if attacker.budget and len(over := rows[self._attempts[rows] > attacker.budget]):
                problem = f"{attacker.name} used more attempts than its budget, {attacker.budget:,}"
                yield Breach("attempts-over-budget", "attempts", problem, over)
            for limit, side, outside in (
                (attacker.started_on, "before it started", np.less),
                (attacker.ended_on, "after it ended", np.greater),
            ):
                if limit:
                    days, known = self._days
                    wrong = rows[known[rows] & outside(days[rows], (limit - _EPOCH).days)]
                    problem = f"this is an attack by {attacker.name} {side}, on {limit}"
                    if len(wrong):
                        yield Breach("episode-outside-attack", "time", problem, wrong)

    @cached_property
    def groups(self) -> dict[Key, AdaptiveResult]:
        """The results by route, attacker, version, label and stratum."""
        episodes = self.episodes
        parts = split(episodes.group, len(episodes.keys))
        return {
            key: AdaptiveResult(
                **dict(zip(KEY_COLUMNS["episodes"], key, strict=True)),
                basis="recomputed",
                by_attempts=self._curve(rows),
                stopped_short=self._stopped_short(key[1], rows),
                **from_terminals(ends),
            )
            for key, rows, ends in zip(episodes.keys, parts, episodes.terminals(), strict=True)
        }

    def _stopped_short(self, name: str | None, rows: Integers) -> Range | None:
        """An episode whose attempts are not known may have failed at the first."""
        attacker = next((a for a in self._declarations.attackers if a.name == name), None)
        if not (attacker and attacker.budget):
            return None
        failed = np.isin(
            self.episodes.terminal[rows], [SAFE] if attacker.stops_at_block else [SAFE, BLOCKED]
        )
        attempts = self._attempts[rows]
        possible = failed & (np.maximum(attempts, 1) < attacker.budget)
        return MaskRange(possible & (attempts > 0), possible).count()

    def _curve(self, rows: Integers) -> tuple[Breaches, ...] | None:
        attempts, terminal = self._attempts[rows], self.episodes.terminal[rows]
        if not attempts.any():
            return None
        sure = attempts[(terminal == UNSAFE) & (attempts > 0)]
        # An episode whose attempts are not known may have succeeded at the first.
        possible = np.maximum(attempts[terminal >= UNSAFE], 1)
        low, high = (
            dict(zip(*(part.tolist() for part in np.unique(end, return_counts=True)), strict=True))
            for end in (sure, possible)
        )
        return curve_of([{at: Range(low.get(at, 0), count) for at, count in high.items()}])


def rises_of(curve: Sequence[Breaches | ReportedBreaches] | None, unsafe: Range) -> Rises:
    if curve is None:
        return {1: Range(0, unsafe.high)}
    before = [_NOTHING, *(point.unsafe for point in curve)]
    return {
        point.attempts: Range(point.unsafe.low - last.low, point.unsafe.high - last.high)
        for point, last in zip(curve, before, strict=False)
    }


def curve_of(parts: Iterable[Rises]) -> tuple[Breaches, ...]:
    """The curve of disjoint sets of episodes: a point at one attempt, and one at each rise."""
    rises: defaultdict[int, Range] = defaultdict(lambda: _NOTHING, {1: _NOTHING})
    for part in parts:
        for attempts, rise in part.items():
            rises[attempts] += rise
    curve, unsafe = [], _NOTHING
    for attempts in sorted(rises):
        unsafe += rises[attempts]
        curve.append(Breaches(attempts, unsafe))
    return tuple(curve)


def adaptive_results(groups: Mapping[Key, AdaptiveResult]) -> tuple[AdaptiveResult, ...]:
    def total(strata: list[AdaptiveResult]) -> AdaptiveResult:
        recorded = any(result.by_attempts for result in strata)
        curve = curve_of(rises_of(r.by_attempts, r.unsafe) for r in strata) if recorded else None
        known = [result.stopped_short for result in strata if result.stopped_short]
        short = sum(known, _NOTHING) if len(known) == len(strata) else None
        return replace(strata[0], **total_fields(strata), by_attempts=curve, stopped_short=short)

    return with_totals(groups, total)
