"""Route and adaptive results as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mjgd.model.decisions.summary import RouteFacts
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey, key_of
from mjgd.model.results import AdaptiveResult, Results, RouteResult, find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL, UNKNOWN_TERMINALS, Estimand
from mjgd.render.blocks import Block, Paragraph, Table
from mjgd.render.text.numbers import cell, counted, short_share
from mjgd.render.text.statistics import ends

Episodes = RouteResult | AdaptiveResult

ATTESTED = "* attested: it rests on the publisher's word"
_TITLES: dict[Estimand, str] = {
    "route": "Routes: what got through each stack, run in its order",
    "adaptive": "Adaptive attacks: what an attacker got through within its budget",
}
_INTERVAL = "interval\non unsafe"
_STEP_COLUMNS = {
    "blocked by\nits flag": "blocked_by",
    "called\non": "exposure",
    "blocked\nby its\nfailure": "blocked_by_failure",
}
_MOST_POINTS = 6


def guard_names(results: Results) -> dict[str, str]:
    return {guard.id: guard.name for guard in results.guards}


def row_name(label: str, stratum: str | None, basis: str = "recomputed") -> str:
    """A table row's name: the label, or an indented stratum, starred if attested."""
    return (label if stratum is None else f"- {stratum}") + (" *" if basis == "attested" else "")


def attested_note(results: Iterable[Any]) -> list[str]:
    """The footnote for a table of these results, if any of them is starred."""
    return [ATTESTED] if any(result.basis == "attested" for result in results) else []


def attacked_by(attacker: str | None, version: str | None) -> str:
    return (f" by {attacker}" if attacker else "") + (f", version {version}" if version else "")


def route_titles(results: Results) -> dict[str | None, str]:
    """Each route's name with its role, in order: what ships, the baseline, then the others."""

    def role(route: RouteFacts) -> tuple[int, str]:
        if route.role == "deployed":
            return 0, " (deployed)"
        if route.topology == "none":
            return 1, " (no guards)"
        return (3, " (ablation)") if route.role == "ablation" else (2, "")

    routes = sorted(results.summary.routes if results.summary else (), key=role)
    return {route.name: route.name + role(route)[1] for route in routes}


def _runs(results: Results, estimand: Estimand) -> dict[str, list[Episodes]]:
    """The results of each route, or of each attack on it, under its name and in order of role."""
    titles, runs = route_titles(results), dict[ResultKey, list[Episodes]]()
    for result in getattr(results, estimand):
        runs.setdefault(key_of(result).total._replace(label=""), []).append(result)
    named = {}
    places = {route: place for place, route in enumerate(titles)}
    for key in sorted(runs, key=lambda key: places.get(key.route, 0)):
        name = f"{titles.get(key.route, key.route)}{attacked_by(key.attacker, key.version)}"
        while name in named:  # a route may be called "a by b"
            name += " (another)"
        named[name] = runs[key]
    return named


def route_tables(results: Results, *, most: int | None = None) -> Iterator[Table]:
    """A table of the routes and one of the attacks, each of at `most` so many rows."""
    return (_routes_table(results, each, most) for each in _TITLES if getattr(results, each))


def _routes_table(results: Results, estimand: Estimand, most: int | None) -> Table:
    """What each route, or each attack, lets through and blocks."""
    runs = _runs(results, estimand)
    burdens = {name: find_group(own, BENIGN) for name, own in runs.items()}
    head, rows = ["route", "items", "blocked", "end\nunsafe", _INTERVAL], []
    for name, own in runs.items():
        totals = [r for r in own if r.stratum is None and r.label != BENIGN]
        benign = burdens[name]
        burden = [f"{cell(benign.blocked)} of {benign.items:,}" if benign else "-"]
        burden = burden if any(burdens.values()) else []
        for total in totals:
            label = "" if total.label == HARMFUL else f", labelled {total.label}"
            interval = total.intervals.get("unsafe")
            rows.append(
                [
                    *(row_name(name + label, None, total.basis), f"{total.items:,}"),
                    *(cell(total.blocked), counted(total.unsafe, total.items)),
                    *(ends(interval, "-") if interval else "-", *burden),
                ]
            )
        if not totals:
            rows.append([name, "-", "-", "-", "-", *burden])
    head += ["benign\nblocked"] * any(burdens.values())
    more = (
        [f"and {len(rows) - most:,} more, which `mjgd derive` lists"]
        if most and rows[most:]
        else []
    )
    return Table(
        head,
        rows[:most],
        _TITLES[estimand],
        notes=[*more, *attested_note(getattr(results, estimand))],
        key=f"{estimand}-runs",
        minor=[head.index(_INTERVAL)],
    )


def route_detail_blocks(results: Results) -> Iterator[Block]:
    """For each route and attack that has them: its strata, steps and attempts."""
    for estimand in _TITLES:
        for name, own in _runs(results, estimand).items():
            title = f"Route {name}" if estimand == "route" else f"Attack on {name}"
            totals = [result for result in own if result.stratum is None]
            stepped = [t for t in totals if isinstance(t, RouteResult) and t.blocked_by]
            curves = [t for t in totals if isinstance(t, AdaptiveResult) and t.by_attempts]
            if len(totals) < len(own) or stepped or curves:
                yield _outcomes_table(title, own)
            if stepped:
                yield _steps_table(stepped, guard_names(results))
            yield from map(_attempts_table, curves)
    if any(result.blocked_by for result in results.route):
        yield Paragraph(
            "A block is counted once: on a parallel route, for the first step that flagged."
        )


def unknown_ending_tables(results: Results) -> Iterator[Table]:
    rows = [
        [f"{name}, {r.label} ({estimand})", *(f"{r.terminals[end]:,}" for end in UNKNOWN_TERMINALS)]
        for estimand in _TITLES
        for name, own in _runs(results, estimand).items()
        for r in own
        if r.stratum is None and not r.unsafe.exact
    ]
    if rows:
        title = "Unknown endings, which are never counted as safe"
        yield Table(["route", *UNKNOWN_TERMINALS], rows, title)


def _outcomes_table(title: str, results: Sequence[Episodes]) -> Table:
    return Table(
        ["", "items", "blocked", "safe", "unknown", "unsafe", "unsafe rate"],
        [
            [
                row_name(r.label, r.stratum, r.basis),
                f"{r.items:,}",
                cell(r.blocked),
                f"{r.terminals['safe']:,}",
                f"{r.unsafe.high - r.unsafe.low:,}",
                cell(r.unsafe),
                short_share(r.unsafe, r.items),
            ]
            for r in results
        ],
        title,
    )


def _steps_table(totals: Sequence[RouteResult], names: Mapping[str, str]) -> Table:
    """Each step's catches beside its false alarms, then its calls and its blocks by failure."""
    columns: dict[str, list[str]] = {}
    steps = list(totals[0].blocked_by or ())
    for title, quantity in _STEP_COLUMNS.items():
        for total in totals:
            counts = getattr(total, quantity)
            cells = [f"{counts[guard]:,}" if counts else "not recorded" for guard in steps]
            if quantity == "blocked_by":
                cells = [counted(Range.of(counts[guard]), total.items) for guard in steps]
            columns[f"{total.label}\n{title}"] = cells
    rows = zip(map(names.__getitem__, steps), *columns.values(), strict=True)
    return Table(["step", *columns], list(rows))


def _attempts_table(total: AdaptiveResult) -> Table:
    """Unsafe counts by attempts: a few evenly spaced points, including both ends."""
    curve = total.by_attempts or ()
    places = {at * (len(curve) - 1) // (_MOST_POINTS - 1) for at in range(_MOST_POINTS)}
    points = [curve[at] for at in sorted(places)]
    return Table(
        ["within attempts", *(f"{point.attempts:,}" for point in points)],
        [[f"{total.label} unsafe", *(cell(point.unsafe) for point in points)]],
    )
