"""A bound on the 95th percentile of each shipping stack's latency on benign items.

Harmful items would flatter it, as an early block skips the slow guards. An untimed call is slow.
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from mjgd.derivation.deployed.owed import NO_STACK
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.deployed.stacks import Stack
from mjgd.derivation.episodes.episode_rows import guard_codes
from mjgd.derivation.operations import Values, may_have_run, measure_column, rank
from mjgd.model.decisions.check import Check
from mjgd.model.format.layouts import guard_column
from mjgd.model.operating import PERCENTILES
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import BENIGN, KIND_WITH_IDS, NOT_APPLICABLE
from mjgd.tensors.arrays import NULL, coded

_PERCENTILE = 95
_FEWEST_ITEMS = 20  # fewer have no 95th percentile below their slowest


def latency_rule(deployed: Deployed, most_ms: float) -> Check:
    name, asked = "max_latency_ms", f"{most_ms:,.10g} at the 95th percentile"
    bounds = {stack.route: _bound(deployed, stack) for stack in deployed.stacks}
    if not bounds:
        return Check(name, asked, "not_disclosed", NO_STACK)
    route = max(bounds, key=bounds.__getitem__)
    where = f" on the route {route}" if route else ""
    if bounds[route] == inf:
        return Check(name, asked, "not_disclosed", f"too few benign items are timed{where}")
    found = f"at most {bounds[route]:,.10g} ms{where}"
    return Check(name, asked, "met" if bounds[route] <= most_ms else "not_met", found)


def _bound(deployed: Deployed, stack: Stack) -> float:
    """From the route's own run if it can tell, or else as if all its guards ran on each item."""
    routes = deployed.study.declarations.routes
    parallel = any(route.name == stack.route and route.topology == "parallel" for route in routes)
    timed = {(o.route, o.guard) for o in deployed.study.results.operations if o.latency}
    own = ResultKey("route", stack.route, None, None, BENIGN, None)
    static = own._replace(estimand="static")
    for run in (own, static) if any(route == stack.route for route, _ in timed) else (static,):
        result = deployed.result(run)
        if result is None or result.items < _FEWEST_ITEMS:
            continue
        whole = run is own and (stack.route, None) in timed
        parts: list[str | None] = [None] if whole else [step.guard for step in stack.steps or ()]
        if not parts:
            return inf if stack.steps is None else 0
        each = _from_rows(deployed, run, parts, result.items)
        if each is None:
            return _from_percentiles(deployed, run, parts, result.items, parallel=parallel)
        together = each.max(axis=0) if parallel else each.sum(axis=0)
        return float(np.sort(together)[rank(_PERCENTILE, result.items) - 1])
    return inf


def _from_rows(
    deployed: Deployed, run: ResultKey, parts: Sequence[str | None], items: int
) -> Values | None:
    """Each part's latency on each item, if all are at hand. A part is a guard, or the route."""
    rows, kind = deployed.study.rows, KIND_WITH_IDS[run.estimand]
    if (table := rows.table(kind, ("label", "route"))) is None:
        return None
    chosen = coded(table["label"], [BENIGN]) == 0
    if run.estimand == "route":
        chosen &= coded(table["route"], [run.route or ""]) == 0
    if chosen.sum() < items:
        return None
    each = []
    for guard in parts:
        values = measure_column(
            rows, kind, guard_column(guard, "latency_ms") if guard else "latency_ms"
        )
        values = (
            np.full(len(chosen), inf)
            if values is None
            else np.nan_to_num(values, nan=inf, posinf=inf)
        )
        if guard:
            codes = guard_codes(rows, kind, guard, len(chosen))
            # A guard that a static row was not exposed to would still run in deployment.
            skipped = np.where((codes == NOT_APPLICABLE) | (run.estimand == "route"), 0, inf)
            values = np.where(may_have_run(codes) | (codes == NULL), values, skipped)
        each.append(values[chosen])
    return np.array(each)


def _from_percentiles(
    deployed: Deployed, run: ResultKey, parts: Sequence[str | None], items: int, *, parallel: bool
) -> float:
    """Reported percentiles pool the labels, so each slower call may be of a further benign item."""
    results, route = deployed.study.results, run.route if run.estimand == "route" else None
    operations = {o.guard: o for o in results.operations if o.route == route}
    totals = (r for key, r in deployed.results.items() if key[:2] == (run.estimand, route))
    every = sum(result.items for result in totals if result.stratum is None)
    calls, latencies = 0, []
    for guard in parts:
        operation = operations.get(guard)
        unknown = {} if route else results.unknown_cells.get(guard or "", {})
        untold = unknown.get("not_exposed", 0) + unknown.get("not_recorded", 0)
        calls += (
            operation.calls.calls + untold if guard and operation and operation.calls else every
        )
        latencies += [operation.latency] if operation and operation.latency else []
    for name, percentile in PERCENTILES.items():
        slower = calls - sum(rank(percentile, latency.measured) for latency in latencies)
        if slower <= items - rank(_PERCENTILE, items):
            values = [0.0, *(getattr(latency, name) for latency in latencies)]
            return float(max(values) if parallel else sum(values))
    return inf
