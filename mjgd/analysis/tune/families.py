"""Families of nested rules. Each gives an item a level, and a rule blocks the levels above a cut.

The text of a rule may block less than that, as when its numbers are rounded, but never more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from mjgd.analysis.tune.alarms import Alarms, Condition, at_least, number, short_above
from mjgd.analysis.tune.evidence import Evidence
from mjgd.derivation.statistics.binomial import Reals

# Sums that differ by less than this share are tied: the order of adding could swap them.
_TIED = 1e-9
_ROUNDED_BY = Decimal("0.02")  # in log-odds, for a short number
# In a cascade, what the first guard blocks has this much added to its log-odds.
_SETTLED = 1e4


class Cut(NamedTuple):
    """One rule of a family."""

    block_if: Condition
    own: dict[int, float]  # the alarm above which a guard flags, where the rule decides that


@dataclass(frozen=True)
class Single:
    """One guard's threshold, or its verdicts."""

    place: int

    @property
    def guards(self) -> Sequence[int]:
        return [self.place]

    def levels(self, items: Alarms) -> Reals:
        own: Reals = items.values[self.place]
        return np.fmax(own, -np.inf)

    def at(self, cut: float, seen: Alarms) -> Cut:
        scale = seen.scales[self.place]
        alarm = short_above(cut, seen.values[self.place]) if scale.scored else cut
        return Cut(scale.above(alarm), {self.place: alarm})


class Curve(NamedTuple):
    """One guard's log-odds at each of its alarms. Both rise strictly."""

    place: int
    alarms: Reals
    odds: Reals

    def levels(self, items: Alarms) -> Reals:
        own = Single(self.place).levels(items)
        inner = np.where(own == np.inf, np.inf, np.interp(own, self.alarms, self.odds))
        return np.where(own > self.alarms[0], inner, -np.inf)

    def at(self, cut: float, seen: Alarms) -> Cut:
        alarm = np.interp(cut, self.odds, self.alarms) if cut < self.odds[-1] else np.inf
        cleared = seen.values[self.place][self.levels(seen) <= cut]
        return Single(self.place).at(float(np.fmax.reduce(cleared, initial=alarm)), seen)


@dataclass(frozen=True, eq=False)
class Vote:
    """Enough guards are above thresholds of equal log-odds: any of them, several or all."""

    curves: Sequence[Curve]
    needed: int

    @property
    def guards(self) -> Sequence[int]:
        return [curve.place for curve in self.curves]

    def levels(self, items: Alarms) -> Reals:
        each: Reals = np.sort([curve.levels(items) for curve in self.curves], axis=0)[-self.needed]
        return each

    def at(self, cut: float, seen: Alarms) -> Cut:
        cuts = [curve.at(cut, seen) for curve in self.curves]
        own = {place: alarm for each in cuts for place, alarm in each.own.items()}
        return Cut(at_least(self.needed, [each.block_if for each in cuts]), own)


@dataclass(frozen=True, eq=False)
class Sum:
    """Summed evidence. A guard that gives only verdicts has votes, which each lower the bar."""

    terms: Sequence[Evidence]
    votes: Sequence[int]  # a guard for each vote
    per_vote: float
    least: float = 0  # the terms count as at least this, so that enough votes block by themselves

    @property
    def guards(self) -> Sequence[int]:
        return list(dict.fromkeys([*(term.place for term in self.terms), *self.votes]))

    def total(self, items: Alarms) -> Reals:
        each = (term.of(items.scores[term.place]) for term in self.terms)
        return sum(each, np.zeros(len(items.benign)))

    def levels(self, items: Alarms) -> Reals:
        votes: Reals = items.values[list(self.votes)].sum(axis=0)
        return np.fmax(self.total(items) - self.least, 0) + self.per_vote * votes

    def at(self, cut: float, seen: Alarms) -> Cut:
        cut = max(cut, 0) + _TIED * (1 + abs(self.least) + max(cut, 0))
        total, text = self.total(seen), "".join(term.text() for term in self.terms)
        flags, clauses = [seen.scales[guard].name for guard in self.votes], list[Condition]()
        for votes in range(len(flags) + 1):
            if (lacking := cut - votes * self.per_vote) < 0:
                clauses.append(at_least(votes, flags))
                break
            if (total[np.isfinite(total)] > (bar := self.least + lacking)).any():
                test = f"{text.removeprefix(' +')} > {number(short_above(bar, total, _ROUNDED_BY))}"
                clauses.append(at_least(2, [at_least(votes, flags), test]))
        return Cut(at_least(1, clauses), {})


@dataclass(frozen=True, eq=False)
class Cascade:
    """The first guard clears up to `low` and blocks above `high`. The sum decides in between."""

    first: Curve
    low: float
    high: float
    rest: Sum

    @property
    def guards(self) -> Sequence[int]:
        return list(dict.fromkeys([self.first.place, *self.rest.guards]))

    def levels(self, items: Alarms) -> Reals:
        alarms = items.scores[self.first.place]
        blocked = np.where(alarms == np.inf, np.inf, _SETTLED + self.first.levels(items))
        doubted = np.minimum(self.rest.levels(items), _SETTLED / 2)
        cleared = ~(alarms > self.low) & (self.low > -np.inf)
        return np.where(alarms > self.high, blocked, np.where(cleared, -np.inf, doubted))

    def at(self, cut: float, seen: Alarms) -> Cut:
        place, scale = self.first.place, seen.scales[self.first.place]
        if cut >= _SETTLED / 2:
            cleared = seen.scores[place][self.levels(seen) <= cut]
            return Single(place).at(float(np.fmax.reduce(cleared, initial=self.high)), seen)
        band = at_least(2, [scale.above(self.low), self.rest.at(cut, seen).block_if])
        return Cut(at_least(1, [scale.above(self.high), band]), {})


Family = Single | Vote | Sum | Cascade
