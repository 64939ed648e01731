"""The figure's data: a panel of counts for each kind of result that was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mjgd.derivation.study import Study
from mjgd.model.contrasts import StackResult
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import AdaptiveResult, Results, RouteResult, StaticResult
from mjgd.model.statistics import Interval
from mjgd.model.vocabulary import BENIGN, ESTIMANDS, HARMFUL, Basis
from mjgd.render.text.numbers import share
from mjgd.render.text.results import baselines
from mjgd.render.text.routes import attacked_by, route_titles
from mjgd.render.text.statistics import ends

NOT_MEASURED = "not measured"
BASELINES = ("Rates alone allow", "If independent")

Result = StaticResult | StackResult | RouteResult | AdaptiveResult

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
    asides: tuple[str, ...]  # its cells under the panel's further columns; none if it has none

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
    asides: tuple[str, ...]  # the headings of its further columns
    series: tuple[Series, ...]

    @property
    def readings(self) -> list[Reading]:
        return [row.reading for series in self.series for row in series.rows if row.reading]


def every_result(results: Results) -> list[Result]:
    return [result for estimand in ESTIMANDS for result in getattr(results, estimand)]


def interval_heading(study: Study) -> str:
    return f"{100 * study.interval_settings.level:g}% interval"


def panels_of(study: Study) -> list[Panel]:
    results, rows = study.results, _Rows(study)
    union = results.ships_any_guard
    on_routes, attacked = rows.by_role(results.route), rows.by_role(results.adaptive)
    shipping, ablations = _stacks(results)
    # The guards' union has its strata only where no stack that ships has static results.
    guards = [r for r in results.static if not (union or (shipping and r.stratum))]
    benign = [r for r in (*shipping, *ablations, *on_routes, *attacked) if r.label == BENIGN]
    all_miss = union and not ablations
    only_flags = all_miss and all(isinstance(r, StackResult) for r in benign)
    panels = [
        Panel(
            "static",
            "Static all-miss" if all_miss else "Static misses",
            f"Harmful items that {'no guard flags' if all_miss else 'would not be blocked'}, when "
            "every guard sees them",
            BASELINES,
            rows.series(_at_risk([*shipping, *ablations, *guards])),
        ),
        Panel(
            "benign",
            "Benign burden",
            f"Benign items that {'at least one guard flags' if only_flags else 'the stack blocks'}",
            (),
            rows.series(benign),
        ),
        Panel(
            "route",
            "On the route",
            "Harmful items that end unsafe, when the stack runs in its order",
            ("Blocked",),
            rows.series(_at_risk(on_routes)),
        ),
        Panel(
            "adaptive",
            "Under adaptive attack",
            "Harmful items that end unsafe, within the attacker's budget",
            ("Blocked",),
            rows.series(_at_risk(attacked)),
        ),
    ]
    return [panel for panel in panels if panel.readings]


def _stacks(results: Results) -> tuple[list[Result], list[Result]]:
    """The static results of the stacks that may ship, and the totals of the ablations."""
    routes = results.summary.routes if results.summary else ()
    aside = {route.name: route.role for route in routes if not route.may_ship}
    stacks = results.stacks or ()
    return (
        [result for result in stacks if result.route not in aside],
        [r for r in stacks if r.stratum is None and aside.get(r.route or "") == "ablation"],
    )


def _at_risk(results: Sequence[Result]) -> list[Result]:
    """The results for harmful items, or if there are none, for the other non-benign labels."""
    harmful = [result for result in results if result.label == HARMFUL]
    return harmful or [result for result in results if result.label != BENIGN]


def _attack(result: Result) -> str:
    if not isinstance(result, AdaptiveResult):
        return ""
    return f", attacked{attacked_by(result.attacker, result.version)}"


class _Rows:
    """Turns a study's results into named series of rows."""

    def __init__(self, study: Study) -> None:
        results = study.results
        measured = (result.stratum for result in every_result(results) if result.stratum)
        declared = (stratum.name for stratum in study.declarations.population.strata)
        self._strata = list(dict.fromkeys([*measured, *declared]))
        self._titles = route_titles(results)
        self._static = {key_of(result): result for result in results.static}
        routes = results.summary.routes if results.summary else ()
        self._unions = {None, *(route.name for route in routes if route.any_guard)}

    def by_role(self, results: Sequence[RouteResult | AdaptiveResult]) -> list[Result]:
        places = {route: place for place, route in enumerate(self._titles)}
        return [*sorted(results, key=lambda result: places[result.route])]

    def series(self, results: Sequence[Result]) -> tuple[Series, ...]:
        groups: dict[ResultKey, list[Result]] = {}
        for result in results:
            groups.setdefault(key_of(result).total, []).append(result)
        whole, found = "All strata" if self._strata else "All items", []
        for group in groups.values():
            name = self._name(group[0], [key for key in groups if key.label == group[0].label])
            rows = [Row(r.stratum or whole, self._reading(r), r.stratum is None) for r in group]
            if len(rows) == 1:
                found.append(Series(None, (replace(rows[0], name=name or "All items"),)))
            else:
                measured = {result.stratum for result in group}
                gaps = _gap_rows([stratum for stratum in self._strata if stratum not in measured])
                found.append(Series(name, (*rows, *gaps)))
        if self._strata and not any(result.stratum for result in results):
            found.append(Series(None, (Row("By stratum", None),)))
        return tuple(found)

    def _name(self, result: Result, panel: Sequence[ResultKey]) -> str | None:
        """What a series is of. A panel's only static series needs no name if it is the union."""
        parts = [] if result.label in (HARMFUL, BENIGN) else [f"labelled {result.label}"]
        if isinstance(result, StaticResult):
            parts.insert(0, "union of all guards (not what ships)")
        elif not isinstance(result, StackResult):
            parts.insert(0, f"route {self._titles[result.route]}{_attack(result)}")
        elif len(panel) > 1 or result.route not in self._unions:
            beside_runs = any(key.estimand != "static" for key in panel)
            parts.insert(0, f"route {self._titles[result.route]}{', static' * beside_runs}")
        name = ", ".join(parts)
        return name[:1].upper() + name[1:] or None

    def _reading(self, result: Result) -> Reading:
        bounds, asides = None, tuple[str, ...]()
        if result.label == BENIGN:
            quantity = "blocked"
        elif isinstance(result, RouteResult | AdaptiveResult):
            quantity, asides = "unsafe", (str(result.blocked),)
        else:
            quantity = "all_miss" if isinstance(result, StaticResult) else "missed"
            if (key := key_of(result)).route in self._unions:
                union = self._static[key._replace(route=None)]
                bounds, asides = union.marginal_only.all_miss, baselines(union)
        count, interval = getattr(result, quantity), result.intervals.get(quantity)
        return Reading(count, result.items, result.basis, interval, bounds, asides)


def _gap_rows(strata: Sequence[str]) -> list[Row]:
    if len(strata) <= _MOST_GAP_ROWS:
        return [Row(stratum, None) for stratum in strata]
    return [Row(f"{len(strata):,} other strata", None, strata=tuple(strata))]
