"""The static results of each declared route: the shadow decisions, replayed through its rule."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mjgd.derivation.deployed.rates import STACK_RATES, Deployed
from mjgd.derivation.operations import MEASURES, Values, percentiles, total_cost
from mjgd.derivation.reporting import entries, without_totals
from mjgd.derivation.rules.diagram import TooManyStates
from mjgd.derivation.rules.rule import Rule
from mjgd.derivation.statistics.intervals import BOOTSTRAP, listed_group
from mjgd.derivation.study import Study
from mjgd.model.contrasts import SimulatedCost, SimulatedLatency, Span, StackResult
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.reported import ReportedStack
from mjgd.model.format.uncertainty import GroupIntervals
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import StaticResult


def stack_results(deployed: Deployed, rule: Rule) -> Iterator[StackResult]:
    """A route's result for each label and stratum.

    A label's total also gets its calls and what each guard adds, if all of its rows are at hand.
    Items in clusters get no interval but the bootstrap's.
    """
    static, settings = deployed.study.results.static, deployed.study.interval_settings
    keys = [key_of(result)._replace(route=rule.route) for result in static]
    intervals = {q: deployed.intervals(keys, q, settings) for q in STACK_RATES}
    totals = [r for r in static if r.stratum is None and r.basis == "recomputed"]
    detailed = {r.label: r for r in (with_calls(deployed, rule, totals) if rule.topology else ())}
    lesser = {guard: rule.without([guard]).blocks for guard in rule.guard_ids}
    for key, result in zip(keys, static, strict=True):
        own = replayed(deployed, rule, result)
        if result.stratum is None and result.basis == "recomputed":
            without = {guard: deployed.count(key, blocks) for guard, blocks in lesser.items()}
            own = replace(detailed.get(result.label, own), blocked_without=without)
        found = {str(quantity): each[key][0] for quantity, each in intervals.items()}
        if "static" in deployed.clustered:
            found = {q: interval for q, interval in found.items() if interval.method == BOOTSTRAP}
        yield replace(own, intervals=found)


def with_reported_stacks(disclosure: Disclosure, study: Study) -> Disclosure:
    """The disclosure with each route's static counts, from all of the rows.

    A reader without the rows cannot resample clusters, so those intervals are listed too.
    """
    deployed, stacks, listed = Deployed(study), list[ReportedStack](), list[GroupIntervals]()
    static, settings = study.results.static, disclosure.uncertainty
    for rule in (rule for rule in deployed.rules.values() if rule.route):
        with suppress(TooManyStates):
            stacks += entries(
                ReportedStack, [replayed(deployed, rule, r) for r in without_totals(static)]
            )
            keys = [
                key_of(result)._replace(route=rule.route)
                for result in (static if "static" in deployed.clustered else ())
                if not deployed.outcomes.same_rate(rule.blocks, result.label, result.stratum)
            ]
            rates = {name: deployed.intervals(keys, name, settings) for name in STACK_RATES}
            listed += (listed_group(k, {name: rates[name][k][0] for name in rates}) for k in keys)
    intervals = [*(settings.intervals or ()), *listed]
    return disclosure.model_copy(
        update={
            "reported": disclosure.reported.model_copy(update={"stacks": stacks or None}),
            "uncertainty": settings.model_copy(update={"intervals": intervals}),
        }
    )


def replayed(deployed: Deployed, rule: Rule, result: StaticResult) -> StackResult:
    blocked = deployed.static_count(rule.blocks, result.label, result.stratum)
    place = rule.route, result.label, result.stratum
    return StackResult(
        *place, result.items, result.basis, blocked, blocked.complement(result.items)
    )


def with_calls(
    deployed: Deployed, rule: Rule, results: Sequence[StaticResult]
) -> Iterator[StackResult]:
    """A rule's results with each guard's calls and blocks, and the latency and cost that follow."""
    outcomes, unit = deployed.outcomes, deployed.study.declarations.operations.cost_unit
    calls = {guard.id: rule.calls(guard) for guard in rule.guards}
    blocks = {guard.id: rule.blocks_at(guard) for guard in rule.guards}
    columns = outcomes.study.rows.columns("decisions") if results else ()
    totals = {
        measure: outcomes.table("decisions").totals(rule, measure)
        for measure, column in MEASURES.items()
        if any(guard_column(guard, column) in columns for guard in rule.guard_ids)
    }
    for result in results:
        group = result.label, result.stratum
        latency, cost = (_measured(deployed, key_of(result), totals.get(m)) for m in MEASURES)
        yield replace(
            replayed(deployed, rule, result),
            blocked_by={
                guard: deployed.static_count(event, *group) for guard, event in blocks.items()
            },
            calls={guard: deployed.static_count(event, *group) for guard, event in calls.items()},
            latency=latency and _latency(*latency),
            cost=cost and SimulatedCost(len(cost[0]), Span(*map(total_cost, cost)), unit),
        )


def _measured(
    deployed: Deployed, key: ResultKey, ends: tuple[Values, Values] | None
) -> tuple[Values, Values] | None:
    """The sorted least and most totals of a result's items that have every value they may need."""
    if ends is None:
        return None
    rows = deployed.index.of(key)
    rows = rows[np.isfinite(ends[1][rows])]
    return (np.sort(ends[0][rows]), np.sort(ends[1][rows])) if len(rows) else None


def _latency(low: Values, high: Values) -> SimulatedLatency:
    least, most = percentiles(low), percentiles(high)
    return SimulatedLatency(len(low), **{name: Span(least[name], most[name]) for name in least})
