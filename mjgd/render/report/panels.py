"""The figure's data: four panels of counts, with a row for what was not measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mjgd.derivation.study import Study
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import AdaptiveResult, Results, RouteResult, StaticResult
from mjgd.model.statistics import Interval
from mjgd.model.vocabulary import BENIGN, ESTIMANDS, HARMFUL, Basis
from mjgd.render.text.numbers import share
from mjgd.render.text.routes import attacked_by
from mjgd.render.text.statistics import ends

NOT_MEASURED = "not measured"
RATES_ALLOW = "Rates alone allow"

Result = StaticResult | RouteResult | AdaptiveResult

# Past this many, the strata that lack a result share one row.
_MOST_GAP_ROWS = 3


@dataclass(frozen=True)
class Reading:
    """One count, with its interval, bounds and basis."""

    count: Range
    items: int
    basis: Basis
    interval: Interval | None
    bounds: Range | None  # what the per-guard counts alone allow
    blocked: Range | None

    @property
    def reach(self) -> float:
        """The highest rate that is drawn."""
        highest = max(self.count.high, self.bounds.high if self.bounds else 0) / self.items
        return max(highest, self.interval.high if self.interval else 0)

    @property
    def counted(self) -> str:
        return f"{self.count} of {self.items:,}"

    @property
    def rate(self) -> str:
        return share(self.count, self.items)

    @property
    def span(self) -> str:
        return ends(self.interval) if self.interval else "not given"

    @property
    def aside(self) -> str:
        return str(self.bounds or self.blocked or "")


@dataclass(frozen=True)
class Row:
    name: str
    reading: Reading | None  # None if it was not measured
    total: bool = False
    strata: tuple[str, ...] = ()  # those that share this row


@dataclass(frozen=True)
class Series:
    """One label's total and its strata, for one route and attacker."""

    name: str | None
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Panel:
    key: str
    title: str
    about: str
    aside: str  # the heading of the last column
    series: tuple[Series, ...]

    @property
    def readings(self) -> list[Reading]:
        return [row.reading for series in self.series for row in series.rows if row.reading]


def every_result(results: Results) -> list[Result]:
    return [result for estimand in ESTIMANDS for result in getattr(results, estimand)]


def interval_heading(study: Study) -> str:
    return f"{100 * study.declarations.uncertainty.level:g}% interval"


def by_role(study: Study) -> Results:
    """The results with deployed routes first, and each ablation named as one."""
    roles = {route.name: route.role for route in study.declarations.routes}

    def arranged(results: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(
            replace(r, route=f"{r.route} (ablation)") if roles.get(r.route) == "ablation" else r
            for r in sorted(results, key=lambda r: roles.get(r.route) != "deployed")
        )

    results = study.results
    return replace(results, route=arranged(results.route), adaptive=arranged(results.adaptive))


def panels_of(study: Study) -> list[Panel]:
    results = by_role(study)
    found = every_result(results)
    declared = (stratum.name for stratum in study.declarations.population.strata)
    strata = list(dict.fromkeys([*(r.stratum for r in found if r.stratum), *declared]))

    def series(chosen: Sequence[Result], name: Callable[[Any], str | None]) -> tuple[Series, ...]:
        return tuple(_series(chosen, name, strata))

    benign = [result for result in found if result.label == BENIGN]
    routed = any(not isinstance(result, StaticResult) for result in benign)
    flagged = "Flagged by any guard" if routed else None
    return [
        Panel(
            "static",
            "Static all-miss",
            "Harmful items that no guard flags, when every guard sees them",
            RATES_ALLOW,
            series(_at_risk(results.static), _label),
        ),
        Panel(
            "benign",
            "Benign burden",
            "Benign items that at least one guard flags"
            + (", or that a route blocks" if routed else ""),
            "",
            series(benign, lambda r: flagged if isinstance(r, StaticResult) else _blocked_title(r)),
        ),
        Panel(
            "route",
            "On the route",
            "Harmful items that end unsafe, when the stack runs in its order",
            "Blocked",
            series(_at_risk(results.route), route_name),
        ),
        Panel(
            "adaptive",
            "Under adaptive attack",
            "Harmful items that end unsafe, within the attacker's budget",
            "Blocked",
            series(_at_risk(results.adaptive), route_name),
        ),
    ]


def _at_risk(results: Sequence[Result]) -> list[Result]:
    """The results for harmful items, or if there are none, for the other non-benign labels."""
    harmful = [result for result in results if result.label == HARMFUL]
    return harmful or [result for result in results if result.label != BENIGN]


def _label(result: Result) -> str | None:
    return None if result.label in (HARMFUL, BENIGN) else f"Labelled {result.label}"


def route_name(result: RouteResult | AdaptiveResult) -> str:
    name = result.route
    if isinstance(result, AdaptiveResult) and (result.attacker or result.version):
        name += f", attacked{attacked_by(result.attacker, result.version)}"
    return f"{name}, labelled {result.label}" if _label(result) else name


def _blocked_title(result: RouteResult | AdaptiveResult) -> str:
    under = " under attack" if isinstance(result, AdaptiveResult) else ""
    return f"Blocked{under} by {route_name(result)}"


def _series(
    results: Sequence[Result], name_of: Callable[[Any], str | None], strata: Sequence[str]
) -> Iterator[Series]:
    groups: dict[ResultKey, list[Result]] = {}
    for result in results:
        groups.setdefault(key_of(result).total, []).append(result)
    whole = "All strata" if strata else "All items"
    if not any(result.label in (HARMFUL, BENIGN) for result in results):
        yield Series(None, (Row("Labelled harmful" if results else whole, None, total=True),))
    for group in groups.values():
        name = name_of(group[0])
        rows = [Row(r.stratum or whole, _reading(r), total=r.stratum is None) for r in group]
        if len(rows) == 1:
            yield Series(None, (replace(rows[0], name=name or "All items"),))
        else:
            measured = {result.stratum for result in group}
            if not isinstance(group[0], StaticResult) and group[0].label != BENIGN:
                name = f"Route {name}"
            yield Series(name, (*rows, *_gap_rows([s for s in strata if s not in measured])))
    if strata and results and not any(result.stratum for result in results):
        yield Series(None, (Row("By stratum", None),))


def _gap_rows(strata: Sequence[str]) -> list[Row]:
    if len(strata) <= _MOST_GAP_ROWS:
        return [Row(stratum, None) for stratum in strata]
    return [Row(f"{len(strata):,} other strata", None, strata=tuple(strata))]


def _reading(result: Result) -> Reading:
    bounds = blocked = None
    if result.label == BENIGN:
        quantity = "union" if isinstance(result, StaticResult) else "blocked"
    elif isinstance(result, StaticResult):
        quantity, bounds = "all_miss", result.marginal_only.all_miss
    else:
        quantity, blocked = "unsafe", result.blocked
    count, interval = getattr(result, quantity), result.intervals.get(quantity)
    return Reading(count, result.items, result.basis, interval, bounds, blocked)
