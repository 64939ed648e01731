"""A bound on the 95th percentile of each shipping stack's latency on benign items.

Harmful items would flatter it, as an early block skips the slow guards. An untimed call is slow.
"""

from itertools import product
from math import inf
from typing import NamedTuple

import numpy as np

from mjgd.derivation.deployed.owed import NO_STACK
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.deployed.selection import CHANCE
from mjgd.derivation.episodes.routes import RouteTally
from mjgd.derivation.operations import MEASURES, Values, adding, measure_column, rank, trace_totals
from mjgd.model.decisions.check import Check
from mjgd.model.operating import PERCENTILES, Percentiles
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import BENIGN

_PERCENTILE = 95
_FEWEST_ITEMS = 20  # fewer have no 95th percentile below their slowest


def latency_rule(deployed: Deployed, most_ms: float) -> Check:
    name, asked = "max_latency_ms", f"{most_ms:,.10g} at the 95th percentile"
    bounds = {route: _bound(deployed, route) for route in deployed.shipping}
    if not bounds:
        return Check(name, asked, "not_disclosed", NO_STACK)
    route = max(bounds, key=bounds.__getitem__)
    where = f" on the route {route}" if route else ""
    if bounds[route] == inf:
        return Check(name, asked, "not_disclosed", f"too few benign items are timed{where}")
    found = f"at most {bounds[route]:,.10g} ms{where}"
    return Check(name, asked, "met" if bounds[route] <= most_ms else "not_met", found)


def _bound(deployed: Deployed, route: str | None) -> float:
    """From the route's own run if that was timed, or else from the shadow run and its rule.

    A run of fewer items may have been of the quick ones, so a timed shadow run then counts too.
    """
    own = ResultKey("route", route, None, None, BENIGN, None)
    static = own._replace(estimand="static")
    too_small = _items(deployed, own) < _FEWEST_ITEMS
    if not _percentiles(deployed, route) or too_small or _skips_calls(deployed, own):
        return _bound_on(deployed, static)
    bound = _bound_on(deployed, own)
    if _items(deployed, own) < _items(deployed, static) and _percentiles(deployed, None):
        return max(bound, _bound_on(deployed, static))
    return bound


def _skips_calls(deployed: Deployed, run: ResultKey) -> bool:
    """Whether a run calls some guard on too few items to be a sample like the static ones."""
    static, exposure = (
        run._replace(estimand="static"),
        getattr(deployed.result(run), "exposure", None),
    )
    if not (exposure and (items := _items(deployed, static))):
        return False
    from scipy.special import bdtr

    rule = deployed.rules[run.route]
    shares = {g.id: deployed.count(static, rule.calls(g)).low / items for g in rule.guards}
    # A cancelled guard's call is in no trace, and one on every item has no share to compare.
    return rule.stops_early and any(
        bdtr(exposure[guard], _items(deployed, run), share) < CHANCE
        for guard, share in shares.items()
        if share < 1
    )


def _items(deployed: Deployed, run: ResultKey) -> int:
    return getattr(deployed.result(run), "items", 0)


def _bound_on(deployed: Deployed, run: ResultKey) -> float:
    if (items := _items(deployed, run)) < _FEWEST_ITEMS:
        return inf
    if len(rows := deployed.index.of(run)) < items:
        return _from_percentiles(deployed, run, items)
    slowest = np.sort(np.nan_to_num(_latencies(deployed, run)[rows], nan=inf, posinf=inf))
    return float(slowest[rank(_PERCENTILE, items) - 1])


def _latencies(deployed: Deployed, run: ResultKey) -> Values:
    """The most that each row of the run's tensor takes on its route. NaN is not known."""
    study = deployed.study
    if run.estimand == "static":
        return deployed.outcomes.table("decisions").totals(deployed.rules[run.route], "latency")[1]
    whole = measure_column(study.rows, "routes", MEASURES["latency"])
    if whole is not None and _percentiles(deployed, run.route).get(None):
        return whole
    return trace_totals(RouteTally(study.declarations, study.rows), "latency", without_calls=0)


def _percentiles(deployed: Deployed, route: str | None) -> dict[str | None, Percentiles]:
    """The reported latency of each guard on a route or in the static run, and of the whole."""
    operations = deployed.study.results.operations
    return {o.guard: o.latency for o in operations if o.route == route and o.latency}


def _from_percentiles(deployed: Deployed, run: ResultKey, items: int) -> float:
    """The least bound that reported percentiles give.

    They pool the labels, so each slower call may be of a further benign item. A guard that few
    benign items reach can be left out, with every one of its calls taken as slow.
    """
    reported = _percentiles(deployed, run.route if run.estimand == "route" else None)
    rule = deployed.rules.get(run.route)
    if rule is None and None not in reported:
        return inf
    parts: list[str | None] = [None] if rule is None or None in reported else [*rule.guard_ids]
    calls = {part: _calls(deployed, run, part) for part in parts}
    parts.sort(key=lambda part: calls[part].benign)
    bounds = [inf]
    for skipped, (name, percentile) in product(range(len(parts) + 1), PERCENTILES.items()):
        slow, total = sum(calls[part].benign for part in parts[:skipped]), 0.0
        for part in parts[skipped:]:
            quick = rank(percentile, reported[part].measured) if part in reported else 0
            slow += min(calls[part].benign, calls[part].every - quick)
            value = getattr(reported.get(part), name, 0)
            total = float(adding("latency", rule.topology if rule else None)(total, value))
        if slow <= items - rank(_PERCENTILE, items):
            bounds.append(total)
    return min(bounds)


class _Calls(NamedTuple):
    """The most calls that a guard, or a whole route, can have."""

    every: int  # in the run that was timed, over all labels
    benign: int  # on benign items, as deployed


def _calls(deployed: Deployed, run: ResultKey, guard: str | None) -> _Calls:
    results, route = deployed.study.results, run.route if run.estimand == "route" else None
    totals = (r for key, r in deployed.results.items() if key[:2] == (run.estimand, route))
    every = sum(result.items for result in totals if result.stratum is None)
    counted = next(
        (o.calls for o in results.operations if (o.route, o.guard) == (route, guard)), None
    )
    if guard and counted:
        unknown = {} if route else results.unknown_cells.get(guard, {})
        every = counted.calls + unknown.get("not_exposed", 0) + unknown.get("not_recorded", 0)
    if route:
        exposure = getattr(deployed.result(run), "exposure", None) or {}
        return _Calls(every, exposure.get(guard, every))
    rule = deployed.rules[run.route]
    member = next(member for member in rule.guards if member.id == guard)
    return _Calls(every, deployed.count(run, rule.calls(member)).high)
