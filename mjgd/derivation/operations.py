"""Calls, failures, latency and cost, per guard and per route."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mjgd.derivation.episodes.episode_rows import guard_codes
from mjgd.derivation.episodes.followed import called
from mjgd.derivation.episodes.routes import RouteTally
from mjgd.model.errors import LimitError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.operations import Operations
from mjgd.model.format.stack import Topology
from mjgd.model.operating import PERCENTILES, CallCounts, OperationResult, Percentiles, Spend
from mjgd.model.vocabulary import ERROR, NOT_RECORDED, TIMEOUT, Basis, TensorKind
from mjgd.tensors.arrays import Codes, Mask, numbers
from mjgd.tensors.rows import Rows

Values = NDArray[np.float64]
Who = tuple[str | None, str | None]  # a route and a guard, as in OperationResult

# Each measure's key in `operations`, with its column.
MEASURES = {"latency": "latency_ms", "cost": "cost"}

_COST_DIGITS = 12


def measure_column(rows: Rows, kind: TensorKind, name: str) -> Values | None:
    """One column of latencies or costs, with NaN for each null."""
    table = rows.table(kind, (name,)) if name in rows.columns(kind) else None
    if table is None or not table.num_rows:
        return None
    return numbers(table[name], null=np.nan).astype(np.float64, copy=False)


def may_have_run(codes: Codes) -> Mask:
    """Where a guard may have run. Logs often give a skipped guard a latency of zero."""
    ran: Mask = called(codes) | (codes == NOT_RECORDED)
    return ran


def recorded_values(
    guard_ids: Iterable[str], rows: Rows, routes: RouteTally, measure: str
) -> Iterator[tuple[Who, Values]]:
    """The latencies or costs at hand, sorted. One column is loaded at a time."""

    def kept(who: Who, values: Values) -> Iterator[tuple[Who, Values]]:
        if len(values := values[~np.isnan(values)]):
            values.sort()
            yield who, values

    for guard in (*guard_ids, None):
        name = guard_column(guard, MEASURES[measure]) if guard else MEASURES[measure]
        if guard and (values := measure_column(rows, "decisions", name)) is not None:
            ran = may_have_run(guard_codes(rows, "decisions", guard, len(values)))
            yield from kept((None, guard), values[ran])
        if (values := measure_column(rows, "routes", name)) is not None:
            if guard:
                codes = routes.codes[guard]
                values = np.where(may_have_run(codes), values, np.nan)
            for route, part in routes.episodes.by_route.items():
                yield from kept((route, guard), values[part])


def adding(measure: str, topology: Topology | None) -> np.ufunc:
    """How the `latency` or `cost` of an item's calls adds up."""
    return np.maximum if (measure, topology) == ("latency", "parallel") else np.add


def trace_totals(routes: RouteTally, measure: str, *, without_calls: float = np.nan) -> Values:
    """Each trace's latency or cost, from those of its steps. NaN where one is not known."""
    rows, total = routes.episodes.rows, np.full(len(routes.episodes.group), np.nan)
    for followed in (followed for followed in routes.followed if followed.cells):
        so_far, idle = np.zeros(len(followed.rows)), np.ones(len(followed.rows), bool)
        for guard, cells in followed.cells.items():
            own = measure_column(rows, "routes", guard_column(guard, MEASURES[measure]))
            step = np.where(called(cells), np.nan if own is None else own[followed.rows], 0)
            if own is not None and measure == "cost" and followed.route.cancel:
                step = np.where(called(cells), step, np.nan_to_num(own[followed.rows]))
            step[cells == NOT_RECORDED] = np.nan
            with np.errstate(over="ignore"):
                so_far = adding(measure, followed.route.topology)(so_far, step)
            idle &= ~may_have_run(cells)
        total[followed.rows] = np.where(idle, without_calls, so_far)
    return total


def rank(percentile: int, measured: int) -> int:
    """The nearest rank, from 1: the least that has this share of the values at or below it."""
    return -(-percentile * measured // 100)


def percentiles(ordered: Values) -> dict[str, float]:
    return {key: float(ordered[rank(p, len(ordered)) - 1]) for key, p in PERCENTILES.items()}


def total_cost(ordered: Values) -> float:
    """The sum, rounded so that cents add up to cents."""
    with np.errstate(over="ignore"):
        total = float(f"{ordered.sum():.{_COST_DIGITS}g}")
    if not math.isfinite(total):
        raise LimitError(
            "the costs add up to more than a number can hold", fix="Use a larger unit."
        )
    return total


def summary(measure: str, ordered: Values, unit: str | None) -> Percentiles | Spend:
    if measure == "latency":
        return Percentiles("recomputed", len(ordered), **percentiles(ordered))
    return Spend("recomputed", len(ordered), total_cost(ordered), unit)


def static_calls(
    declarations: Declarations,
    items: Iterable[tuple[str | None, int]],
    unknown: Mapping[str, Mapping[Any, int]],
    basis: Basis,
) -> dict[Who, CallCounts]:
    """Each guard's calls in the static run, from the strata's sizes and the unknown cells."""
    by_stratum: Counter[str | None] = Counter()
    for stratum, count in items:
        by_stratum[stratum] += count
    counts: dict[Who, CallCounts] = {}
    for guard in declarations.guards if by_stratum else ():
        cells = Counter(unknown.get(guard.id, {}))
        exempt = sum(by_stratum[stratum] for stratum in set(guard.not_applicable))
        calls = by_stratum.total() - exempt - cells["not_exposed"] - cells["not_recorded"]
        counts[None, guard.id] = CallCounts(basis, calls, cells["error"], cells["timeout"])
    return counts


def route_calls(routes: RouteTally) -> dict[Who, CallCounts]:
    """The calls of each guard on each route, and of each route as a whole."""
    counts: dict[Who, CallCounts] = {}
    for route, rows in routes.episodes.by_route.items():
        total = np.zeros(3, np.int64)
        for guard, codes in routes.codes.items():
            cells = codes[rows]
            each = [np.count_nonzero(m) for m in (called(cells), cells == ERROR, cells == TIMEOUT)]
            if each[0]:
                counts[route, guard] = CallCounts("recomputed", *map(int, each))
                total += each
        if total[0]:
            counts[route, None] = CallCounts("recomputed", *total.tolist())
    return counts


def operation_results(
    guard_ids: list[str], parts: Mapping[str, Mapping[Who, Any]]
) -> tuple[OperationResult, ...]:
    """The calls, latency and cost in `parts`, by route and guard, static run first."""
    place = {guard: index for index, guard in enumerate([*guard_ids, None])}
    everyone = {who for part in parts.values() for who in part}
    return tuple(
        OperationResult(*who, **{name: part.get(who) for name, part in parts.items()})
        for who in sorted(everyone, key=lambda who: (who[0] or "", place[who[1]]))
    )


def count_operations(
    declarations: Declarations, rows: Rows, routes: RouteTally, static: Mapping[Who, CallCounts]
) -> tuple[OperationResult, ...]:
    """The operations of an evaluation whose rows are all at hand."""
    guard_ids, unit = declarations.guard_ids, declarations.operations.cost_unit
    parts: dict[str, Mapping[Who, Any]] = {"calls": {**static, **route_calls(routes)}}
    for measure in MEASURES:
        values = recorded_values(guard_ids, rows, routes, measure)
        parts[measure] = {who: summary(measure, ordered, unit) for who, ordered in values}
    return operation_results(guard_ids, parts)


def reported_operations(stated: Operations, results: Iterable[OperationResult]) -> Operations:
    lists: dict[str, list[dict[str, Any]]] = {"calls": [], "latency": [], "cost": []}
    for result in results:
        for name, entries in lists.items():
            if part := getattr(result, name):
                figures = {k: v for k, v in asdict(part).items() if k not in ("basis", "unit")}
                entries.append({"route": result.route, "guard": result.guard, **figures})
    measured = {name: lists[name] or None for name in MEASURES}
    return Operations.model_validate({"cost_unit": stated.cost_unit, **lists, **measured})
