"""Each limit against every stratum that it bears on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from mjgd.derivation.binomial import exact_upper
from mjgd.derivation.clusters import KIND_OF
from mjgd.derivation.deployment import gated_by_decisions, may_ship, unused_guards
from mjgd.derivation.one_sided import Bounded, OneSided
from mjgd.derivation.outcomes import unfinished
from mjgd.derivation.rates import ResultKey
from mjgd.derivation.sample_size import items_for
from mjgd.model.decisions import (
    CONFIDENCE,
    LimitCheck,
    LimitName,
    LimitSource,
    Status,
    StratumCheck,
)
from mjgd.model.disclosure import Declarations
from mjgd.model.limits import MAX_COUNT
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN, HARMFUL, Estimand

# Each limit's label, and the quantity that it caps in each estimand.
_CAPS: dict[LimitName, tuple[str, dict[Estimand, str]]] = {
    "max_all_miss": (HARMFUL, {"static": "all_miss"}),
    "max_benign": (BENIGN, {"static": "union", "route": "blocked"}),
    "max_unsafe": (HARMFUL, {"route": "unsafe", "adaptive": "unsafe"}),
}
_NO_BOOTSTRAP = (
    "the items come in clusters, their rows are not at hand, and the packet lists no bootstrap "
    "interval at a level of 90% or more"
)


def limits_in_force(
    declarations: Declarations, asked: Mapping[LimitName, float]
) -> Iterator[tuple[LimitName, float, LimitSource]]:
    """Each limit that the reader asked for, and the protocol's for the rest."""
    protocol = declarations.protocol
    revised = [f"{r.pointer}/" for r in declarations.identity.revisions if r.pointer]
    for name in _CAPS:
        if name in asked:
            yield name, asked[name], "option"
        elif protocol and (rate := getattr(protocol, name)) is not None:
            kept = not f"/protocol/{name}/".startswith(tuple(revised))
            yield name, rate, "frozen_protocol" if protocol.frozen and kept else "protocol"


def check_limit(rates: OneSided, name: LimitName, rate: float, source: LimitSource) -> LimitCheck:
    label, quantities = _CAPS[name]
    strata = tuple(
        check
        for estimand, quantity in quantities.items()
        for key in rates.strata(estimand, label)
        for check in _checks(rates, key, quantity, rate)
    )
    weakest = max(strata, key=StratumCheck.weakness, default=None)
    status = weakest.status if weakest else "not_measured"
    why = _NO_BOOTSTRAP if status == "not_measured" else None
    if status != "too_high" and (gap := next(_gaps(rates, name, strata), None)):
        status, why = "not_measured", gap
    return LimitCheck(name, rate, source, status, why, weakest, strata)


def _checks(rates: OneSided, key: ResultKey, quantity: str, limit: float) -> Iterator[StratumCheck]:
    if key.estimand != "static":
        yield _check(rates, key, quantity, limit)
        return
    # A miss is ruled out only by a guard that surely runs, and any guard may add to the burden.
    surely = quantity == "all_miss"
    for route, stack in rates.stacks(key.stratum, surely=surely).items():
        if stack:
            check = replace(_check(stack, key, quantity, limit), route=route)
            doubtful = surely and route in gated_by_decisions(rates.declarations)
            yield (
                replace(check, status="not_measured")
                if doubtful and check.status != "met"
                else check
            )


def _gaps(rates: OneSided, name: LimitName, checked: Sequence[StratumCheck]) -> Iterator[str]:
    """What a limit must be held against, and could not be."""
    label, quantities = _CAPS[name]
    kinds = " or ".join(quantities)
    if name == "max_all_miss":
        yield from _static_gaps(rates, checked)
    if not checked:
        deployed = "" if "static" in quantities else " for a deployed route"
        yield f"the packet has no {kinds} results on {label} items{deployed}"
    by_route: dict[str, set[str | None]] = {"": {check.stratum for check in checked}}
    if all(check.estimand != "static" for check in checked):
        for route in filter(may_ship, rates.declarations.routes):
            own = by_route[f" on the route {route.name}"] = {
                c.stratum for c in checked if c.route == route.name
            }
            if not own:
                yield f"the route {route.name} may ship, and has no {label} {kinds} results"
    for where, strata in by_route.items() if label == HARMFUL else ():
        for stratum, kind in _weighty_strata(rates).items():
            if stratum not in strata:
                yield f"the {kind} stratum {stratum} has no {kinds} results{where}"
    attackers = {key.attacker for key in rates.results}
    for attacker in rates.declarations.attackers if name == "max_unsafe" else ():
        if attacker.name not in attackers:
            yield f"the attacker {attacker.name} is declared, and has no results"


def _static_gaps(rates: OneSided, checked: Sequence[StratumCheck]) -> Iterator[str]:
    by_decisions = gated_by_decisions(rates.declarations)
    undecided = {check.route for check in checked if check.status == "not_measured"}
    for key in rates.strata("static", HARMFUL):
        for route, stack in rates.stacks(key.stratum, surely=True).items():
            if route in by_decisions and (stack is None or route in undecided):
                yield (
                    f"the route {route} runs some guards only after others' decisions, and those "
                    "that always run are not enough; hold its own results to --max-unsafe"
                )
            elif stack is None:
                yield f"no guard blocks on the route {route}" + f" in {key.stratum}" * bool(
                    key.stratum
                )


def _weighty_strata(rates: OneSided) -> dict[str, str]:
    """The critical strata that have harmful items, and the primary one."""
    declared = rates.declarations
    harmful = {key.stratum for key in rates.results if key.label == HARMFUL}
    critical = (s.name for s in declared.population.strata if s.critical and s.name in harmful)
    primary = declared.protocol.primary_stratum if declared.protocol else None
    return dict.fromkeys(critical, "critical") | ({primary: "primary"} if primary else {})


def _check(rates: OneSided, key: ResultKey, quantity: str, limit: float) -> StratumCheck:
    result = rates.results[key]
    count: Range = getattr(result, quantity)
    bounded = rates.rate(key, quantity, count)
    if open_ended := unfinished(getattr(result, "terminals", {}) if quantity == "blocked" else {}):
        count = Range(count.low, count.high + open_ended)
        if bounded:
            exact = float(exact_upper(count.high, result.items, CONFIDENCE))
            upper = min(1.0, max(exact, bounded.upper + open_ended / result.items))
            bounded = bounded._replace(upper=upper)
    independent = key.estimand not in rates.clustered
    resampled = independent or bool(rates.rows.columns(KIND_OF[key.estimand]))
    status = _status(bounded, count, result.items, limit)
    return StratumCheck(
        *key,
        items=result.items,
        count=count,
        basis=result.basis if resampled else "attested",
        method=result.intervals[quantity].method,
        lower=bounded.lower if bounded else None,
        upper=bounded.upper if bounded else None,
        status=status,
        items_needed=_needed(count.high, limit)
        if independent and status == "too_few_items"
        else None,
    )


def _status(rate: Bounded | None, count: Range, items: int, limit: float) -> Status:
    if rate is None:
        return "not_measured"
    if rate.upper <= limit:
        return "met"
    if rate.lower > limit:
        return "too_high"
    if not count.exact and exact_upper(count.low, items, CONFIDENCE) <= limit:
        return "too_many_unknown"
    return "too_few_items"


@lru_cache(maxsize=1024)
def _needed(failures: int, limit: float) -> int | None:
    items = int(items_for(failures, limit))
    return items if items <= MAX_COUNT else None


def coverage_notes(rates: OneSided, limits: tuple[LimitCheck, ...]) -> Iterator[str]:
    """What the packet holds or declares that no limit was held against."""
    static = any(check.estimand == "static" for limit in limits for check in limit.strata)
    for route, unused in unused_guards(rates.declarations, surely=True).items() if static else ():
        if unused:
            yield f"Static limits on the route {route} count {', '.join(unused)} only where in use."
    routed = any(check.name != "max_all_miss" for check in limits)
    if routed and (aside := sorted({key.route or "" for key in rates.results} & rates.set_aside)):
        yield f"Ablations and undefended routes are not gated: {', '.join(aside)}."
    stratified = any(key.stratum for key in rates.results)
    for check in (check for check in limits if check.strata and stratified):
        label = _CAPS[check.name][0]
        elsewhere = {key.stratum for key in rates.results if key.label != label}
        ours = {key.stratum for key in rates.results if key.label == label}
        unchecked = ({s.name for s in rates.declarations.population.strata} - elsewhere) | ours
        unchecked -= {stratum.stratum for stratum in check.strata}
        if names := sorted(name for name in unchecked if name):
            yield f"{check.name} says nothing of strata that lack its results: {', '.join(names)}."
