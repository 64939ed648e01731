"""The bound on a route's benign rate that follows from the items that set its cut."""

import hashlib
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.statistics.binomial import exact_lower, exact_upper
from mjgd.model.decisions.limits import CAPS, BoundedCount, Limit
from mjgd.model.format.block_if import Term
from mjgd.model.format.stack import Calibration
from mjgd.model.result_key import ResultKey
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import BENIGN, HARMFUL, UNLABELLED
from mjgd.tensors.row_index import clustered_estimands

BY_CUT = "calibration"  # the method of such a bound


def rule_digest(rule: Term) -> str:
    """The SHA-256 of a rule's terms, each before its operands. The ids of tests are left out."""
    digest = hashlib.sha256()
    for term in rule.walk():
        value = "" if term.value is None else struct.pack(">d", term.value + 0.0).hex()
        own = str(term.guard or term.count or value)
        words = [term.op, len(term.operands), *(term.strata or [own])]
        digest.update("".join(f"{word}\0" for word in words).encode() + b"\n")
    return digest.hexdigest()


def static_keys(deployed: Deployed, route: str | None, label: str) -> list[ResultKey]:
    """The keys of a route's static counts of one label: its total, and then each stratum."""
    keys = (key for key in deployed.results if (key.estimand, key.label) == ("static", label))
    return sorted((key._replace(route=route) for key in keys), key=lambda key: key.stratum or "")


def refutations(
    deployed: Deployed, route: str | None, each: float | None, overall: float | None
) -> Iterator[tuple[ResultKey, BoundedCount, float]]:
    """The benign counts that are above a limit beyond chance. An unknown cell counts as a block."""
    counts = deployed.all_bounded(static_keys(deployed, route, BENIGN), "blocked")
    for key, found in counts.items():
        # The bootstrap's lower bound is of the sure blocks, so the unknown ones are tested apart.
        blocks = found.count.high - found.count.low * ("static" in deployed.clustered)
        lower = max(found.lower or 0, float(exact_lower(blocks, found.items, CONFIDENCE)))
        for limit in (each, None if key.stratum else overall):
            if limit is not None and lower > limit:
                yield key, found, limit


class Calibrated:
    """What a study's `calibration` shows."""

    def __init__(self, deployed: Deployed, declared: Calibration) -> None:
        self._deployed, self._declared = deployed, declared
        self._total = ResultKey("static", None, None, None, declared.label, None)

    @classmethod
    def standing(cls, deployed: Deployed) -> "Calibrated | None":
        """The calibration, if it is sound and the benign items do not refute it."""
        if (declared := deployed.study.declarations.calibration) is None or deployed.study.measured:
            return None
        own, route = cls(deployed, declared), declared.route
        if any(own.faults()) or any(own._over_limits()):
            return None
        points = (guard.operating_point for guard in deployed.rules[route].guards)
        benign = deployed.all_bounded(static_keys(deployed, route, BENIGN), "blocked")
        doubts = (
            any(point and point.calibration == "same_items" for point in points),
            any(count.lower is None for count in benign.values()),
            any(refutations(deployed, route, declared.max_benign, declared.max_benign_overall)),
        )
        return None if any(doubts) else own

    @cached_property
    def _counts(self) -> Mapping[str | None, BoundedCount]:
        """The route's blocks of the calibration items: in total, and by stratum."""
        deployed, counts = self._deployed, {}
        for key in static_keys(deployed, self._declared.route, self._declared.label):
            result = deployed.results[key._replace(route=None)]
            count, items = deployed.count(key, "blocked"), result.items
            lower = float(exact_lower(count.low, items, CONFIDENCE))
            upper = float(exact_upper(count.high, items, CONFIDENCE))
            counts[key.stratum] = BoundedCount(items, count, result.basis, BY_CUT, lower, upper)
        return counts

    @property
    def _strata(self) -> list[str | None]:
        return [stratum for stratum in self._counts if stratum or len(self._counts) == 1]

    def _pools(self) -> Iterator[tuple[str, str | None, str]]:
        """Each declared limit's key, with each stratum that it is for and words for its items."""
        for name, strata in (("max_benign", self._strata), ("max_benign_overall", [None])):
            for stratum in strata if getattr(self._declared, name) is not None else ():
                yield name, stratum, f"calibration items{f' in {stratum}' * bool(stratum)}"

    def faults(self) -> Iterator[tuple[str, str]]:
        """Each key of the declaration that the rest of the study contradicts, and how."""
        deployed, declared = self._deployed, self._declared
        rule = next((r.block_if for r in deployed.routes if r.name == declared.route), None)
        items = getattr(deployed.results.get(self._total), "items", 0)
        if declared.label in (HARMFUL, BENIGN, UNLABELLED):
            yield "label", f"the calibration items need a label of their own, not {declared.label}"
        elif items != declared.items:
            yield "items", f"{declared.items:,} items set the cut, and {items:,} have that label"
        elif rule is None or declared.route not in deployed.rules:
            yield "route", f"no route {declared.route} has a `block_if`"
        elif rule_digest(rule) != declared.rule_sha256:
            yield "rule_sha256", f"the rule of {declared.route} is not the one that was cut"
        else:
            if self._counts[None].basis == "recomputed":
                yield from self._over_limits()
            if "static" in clustered_estimands(deployed.study.rows):
                yield from self._shared_clusters()

    def _over_limits(self) -> Iterator[tuple[str, str]]:
        for name, stratum, items in self._pools():
            found, limit = self._counts[stratum], getattr(self._declared, name)
            if (found.upper or 1) > limit:
                blocks = f"the route blocks {found.count} of {found.items:,} {items}"
                yield name, f"{blocks}, too many for a limit of {100 * limit:g}%"

    def _shared_clusters(self) -> Iterator[tuple[str, str]]:
        index = self._deployed.index
        others = np.delete(index.clusters("static"), index.of(self._total))
        for name, stratum, items in self._pools():
            own = index.clusters("static")[index.of(self._total._replace(stratum=stratum))]
            if len(np.setdiff1d(own, others)) < len(own):
                yield name, f"{items} share a cluster with each other, or with other items"

    def has(self, key: ResultKey) -> bool:
        """Whether a key is the route's static benign count, of a stratum that has such items."""
        own = (key.estimand, key.route, key.label) == ("static", self._declared.route, BENIGN)
        return own and key.stratum in self._counts

    def meeting(self, key: ResultKey, limit: Limit) -> BoundedCount | None:
        """The count that meets a limit on a key: one that the rule was cut for, or a looser one."""
        each, overall = (
            rate is not None and rate <= limit.rate
            for rate in (self._declared.max_benign, self._declared.max_benign_overall)
        )
        if not self.has(key) or (key.stratum and not each):
            return None
        if key.stratum:
            return self._counts[key.stratum]
        if not all(map(self.has, static_keys(self._deployed, key.route, BENIGN))):
            return None
        if overall and (CAPS[limit.name].pooled or not self._strata[1:]):
            return self._counts[None]
        # A mix of strata is within any limit that each of them is.
        upper = max(self._counts[stratum].upper or 1 for stratum in self._strata)
        return replace(self._counts[None], upper=upper) if each else None


def best_evidence(
    own: BoundedCount | None, calibrated: Calibrated | None, key: ResultKey, limit: Limit
) -> BoundedCount | None:
    """A key's own count, unless its items are too few for a limit that the calibration meets."""
    too_few = own is not None and (own.upper or 1) > limit.rate
    return (calibrated.meeting(key, limit) if calibrated and too_few else None) or own
