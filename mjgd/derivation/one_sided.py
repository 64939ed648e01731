"""A study's rates with the one-sided bounds that decisions rest on."""

from typing import NamedTuple

from mjgd.derivation.deployment import set_aside, unused_guards
from mjgd.derivation.intervals import BOOTSTRAP, with_intervals
from mjgd.derivation.rates import AnyResult, ResultKey, interval_of, keyed
from mjgd.derivation.study import Study
from mjgd.derivation.without import without_guards
from mjgd.model.decisions import CONFIDENCE
from mjgd.model.parts.uncertainty import Uncertainty
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import Estimand

# Each end of a two-sided interval at this level is a one-sided bound at CONFIDENCE.
_TWO_SIDED = round(2 * CONFIDENCE - 1, 12)


class Bounded(NamedTuple):
    """A rate as measured, from `least` to `most`, within its confidence bounds."""

    lower: float
    least: float
    most: float
    upper: float

    def complement(self) -> "Bounded":
        return Bounded(*(1 - end for end in reversed(self)))


class OneSided:
    """The method, level and seed are the reader's, so that no choice of the publisher's helps."""

    def __init__(self, study: Study) -> None:
        listed = study.declarations.uncertainty
        results = with_intervals(
            study.results, Uncertainty(level=_TWO_SIDED), study.rows, listed=listed
        )
        self.declarations = study.declarations
        self.rows = study.rows
        self.results = keyed(results)
        self.notes = results.notes
        self.clustered: list[Estimand] = listed.clustered
        self.set_aside = set_aside(study.declarations)
        self._study = study
        self._smaller: dict[tuple[str, ...], OneSided] = {}

    def stacks(self, stratum: str | None, *, surely: bool) -> "dict[str | None, OneSided | None]":
        """The static rates of each stack that may ship, by the route that uses only some guards.

        The key None is all of the guards. The value None is a route on which no guard blocks.
        """
        unused = unused_guards(self.declarations, stratum, surely=surely)
        stacks: dict[str | None, OneSided | None] = {
            route: self._without(tuple(names)) for route, names in unused.items() if names
        }
        return stacks if unused and all(unused.values()) else {None: self, **stacks}

    def _without(self, names: tuple[str, ...]) -> "OneSided | None":
        if names not in self._smaller and len(names) < len(self.declarations.guards):
            self._smaller[names] = OneSided(without_guards(self._study, names))
        return self._smaller.get(names)

    def strata(self, estimand: Estimand, label: str) -> dict[ResultKey, AnyResult]:
        """The results that partition a label's items, for each route that may be deployed."""
        split = {key._replace(stratum=None) for key in self.results if key.stratum is not None}
        return {
            key: result
            for key, result in self.results.items()
            if (key.estimand, key.label) == (estimand, label)
            and key not in split
            and key.route not in self.set_aside
        }

    def rate(self, key: ResultKey, name: str, count: Range) -> Bounded | None:
        """None for items in clusters with no bootstrap interval at a high enough level."""
        result = self.results[key]
        interval = interval_of(result, name)
        if interval.level < _TWO_SIDED or (
            key.estimand in self.clustered and interval.method != BOOTSTRAP
        ):
            return None
        upper = interval.upper if interval.level >= CONFIDENCE else interval.high
        return Bounded(interval.low, count.low / result.items, count.high / result.items, upper)
