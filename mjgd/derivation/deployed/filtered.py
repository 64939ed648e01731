"""Whether filters flatter the stack that ships, by leaving out items that it gets wrong."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mjgd.derivation.deployed.calibration import Calibrated, best_evidence
from mjgd.derivation.deployed.dropped import dropped_outcomes
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.statistics.binomial import exact_upper
from mjgd.derivation.statistics.separation import is_clearly_below
from mjgd.model.decisions.limits import CAPS, Capped, Limit
from mjgd.model.format.population import DroppedOutcomes
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.statistics import CONFIDENCE
from mjgd.model.vocabulary import BENIGN, HARMFUL, UNLABELLED

FATES = {"missed": "get through", "blocked": "are blocked", "unsafe": "end unsafe"}
_NONE = Range.of(0)
_UNPUBLISHED = ""  # stands for a stratum that only the dropped items have


@dataclass(frozen=True)
class Share:
    """Some items, and how many of them the stack gets wrong."""

    wrong: Range = _NONE
    items: int = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.wrong + other.wrong, self.items + other.items)

    def is_clearly_below(self, other: "Share") -> bool:
        return is_clearly_below((self.wrong, self.items), (other.wrong, other.items))


class Filtered:
    """What the filters left out of the runs that may ship."""

    def __init__(self, deployed: Deployed) -> None:
        self._deployed = deployed
        self.untold: list[str] = []  # what they left out, and the packet gives no outcomes for
        entries = dropped_outcomes(deployed)
        self._by_stratum = entries is not None
        entries = list(self._from_all_miss()) if entries is None else entries
        self.entries = [entry for entry in entries if entry.route in deployed.shipping]

    def _from_all_miss(self) -> Iterator[DroppedOutcomes]:
        """Format 1.0 counts only rows, and 1.1 only the static items that no guard flags."""
        deployed, declared = self._deployed, self._deployed.study.declarations
        told = None if getattr(declared, "mjgd", None) == "1.0" else "static"
        for kept in declared.population.filters:
            if kept.rows_left_out and kept.estimand != told:
                self.untold.append(f"{kept.rows_left_out:,} {kept.estimand} rows")
        for left in declared.population.dropped:
            if left.estimand != "static" or (left.label or UNLABELLED) in declared.labels.aside:
                continue
            for route in deployed.static:
                key = ResultKey("static", route, None, None, left.label or "", None)
                blocked = left.all_miss.complement(left.items) if left.all_miss else None
                if left.label in (HARMFUL, BENIGN) and not (blocked and self._is_union(key)):
                    self.untold.append(f"{left.items:,} static {left.label} items")
                    continue
                yield DroppedOutcomes(
                    estimand="static",
                    route=route,
                    label=left.label if left.label in (HARMFUL, BENIGN) else None,
                    items=left.items,
                    blocked=blocked or Range(0, left.items),
                )

    def _is_union(self, key: ResultKey) -> bool:
        deployed = self._deployed
        return not deployed.study.measured and bool(deployed.result(key)) and deployed.is_union(key)

    def shares(self, label: str, quantity: Capped) -> Iterator[tuple[ResultKey, Share]]:
        """The dropped items of a label, by run and stratum."""
        for entry in (entry for entry in self.entries if entry.label == label):
            missed = entry.blocked.complement(entry.items)
            wrong = {"blocked": entry.blocked, "missed": missed, "unsafe": entry.unsafe}[quantity]
            if wrong is not None:
                yield key_of(entry), Share(wrong, entry.items)

    def by_route(self, label: str, quantity: Capped) -> dict[tuple[str, str | None], Share]:
        """The dropped items of a label, by estimand and route."""
        dropped: dict[tuple[str, str | None], Share] = defaultdict(Share)
        for key, share in self.shares(label, quantity):
            dropped[key.estimand, key.route] += share
        return dropped

    def clearly_worse(self) -> Iterator[str]:
        """Each route on which the dropped items fare clearly worse than those that were kept."""
        deployed = self._deployed
        for label, quantity in dict.fromkeys((cap.label, cap.quantity) for cap in CAPS.values()):
            for (estimand, route), left in self.by_route(label, quantity).items():
                totals = (
                    key._replace(route=route)
                    for key in deployed.results
                    if (key.estimand, key.label, key.stratum) == (estimand, label, None)
                    and key.route in (None, route)
                )
                kept = sum((self._kept(key, quantity) for key in totals), Share())
                if kept.is_clearly_below(left):
                    yield (
                        f"{left.wrong} of the {left.items:,} {estimand} {label} items that filters "
                        f"left out {FATES[quantity]}, against {kept.wrong} of the {kept.items:,} "
                        "that were kept"
                    )

    def _kept(self, key: ResultKey, quantity: Capped) -> Share:
        result = self._deployed.result(key)
        return Share(self._deployed.count(key, quantity), result.items) if result else Share()

    def decisive(self, limits: Sequence[Limit]) -> Iterator[str]:
        """Each limit that the kept items meet, and would not with the dropped ones put back."""
        calibrated = Calibrated.standing(self._deployed) if self.entries else None
        for limit in limits if self.entries else ():
            cap = CAPS[limit.name]
            for key, left in self._put_back(limit).items():
                bounded = self._deployed.bounded(key, cap.quantity)
                bounded = best_evidence(bounded, calibrated, key, limit)
                kept = Share(bounded.count, bounded.items) if bounded else Share()
                both = kept + left
                upper = float(exact_upper(both.wrong.high, both.items, CONFIDENCE))
                if bounded and (bounded.upper is None or bounded.upper > limit.rate):
                    continue
                if bounded and key.estimand in self._deployed.clustered:
                    rise = both.wrong.high / both.items - kept.wrong.high / kept.items
                    upper = max(upper, (bounded.upper or 0) + rise)
                if upper > limit.rate:
                    where = f" in {key.stratum or 'another stratum'}" * (key.stratum is not None)
                    yield (
                        f"{left.wrong} of the {left.items:,} {key.estimand} {key.label} items that "
                        f"filters left out{where} {FATES[cap.quantity]}; with them, {limit.name} "
                        "is not met"
                    )

    def _put_back(self, limit: Limit) -> dict[ResultKey, Share]:
        """The dropped items that each result under a limit would have had."""
        cap, found = CAPS[limit.name], defaultdict[ResultKey, Share](Share)
        strata: dict[str, set[str]] = defaultdict(set)
        for key in self._deployed.results:
            if key.stratum and key.label == cap.label:
                strata[key.estimand].add(key.stratum)
        for key, share in self.shares(cap.label, cap.quantity):
            if key.estimand not in cap.estimands:
                continue
            if cap.pooled or not strata[key.estimand]:
                found[key.total] += share
            elif self._by_stratum:
                found[key._replace(stratum=key.stratum or _UNPUBLISHED)] += share
            elif wrong := share.wrong.high:  # any one stratum may have had all that went wrong
                for stratum in sorted(strata[key.estimand]):
                    found[key._replace(stratum=stratum)] += Share(Range.of(wrong), wrong)
        return {key: share for key, share in found.items() if limit.covers(key.stratum)}
