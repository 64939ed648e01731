"""Where routes and the shadow run disagree, ablations, and a simulated order."""

from collections.abc import Callable, Iterator
from itertools import groupby

from mjgd.model.contrasts import Ablation, SimulatedResult, Span
from mjgd.model.operating import PERCENTILES
from mjgd.model.results import Results
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Paragraph, Section, Table
from mjgd.render.text.numbers import cell, share
from mjgd.render.text.operations import amount
from mjgd.render.text.routes import attacked_by, attested_note, guard_names, row_name


def disagreement_blocks(results: Results) -> Iterator[Block]:
    if results.disagreements:
        yield Paragraph("Routes against the shadow run, on the items at hand that both have.")
    names = guard_names(results)
    for route, run in groupby(results.disagreements or (), lambda each: each.route):
        own = list(run)
        yield Table(
            ["", "shared\nitems", "shadow flags,\nroute passes", "route blocks,\nshadow passes"],
            [
                [
                    row_name(d.label, d.stratum),
                    f"{d.items:,}",
                    cell(d.shadow_only),
                    cell(d.route_only),
                ]
                for d in own
            ],
            f"Route {route}, against {listed(names[g] for g in own[0].guards)}",
            notes=[
                f"{names[guard]} flagged {lost:,} {total.label} only in the shadow run, "
                f"and {gained:,} only on the route."
                for total in own
                if total.stratum is None
                for guard, lost in total.flagged_only_in_shadow.items()
                if lost + (gained := total.flagged_only_on_route[guard])
            ],
        )


def _span(span: Span, shown: Callable[[float], str] = amount) -> str:
    return " to ".join(dict.fromkeys((shown(span.low), shown(span.high))))


def _percentage_points(change: float) -> str:
    if not change:
        return "0"
    return f"{100 * change:+.1f}" if abs(change) >= 0.0005 else f"{100 * change:+.1g}"


def _ablation_row(ablation: Ablation) -> list[str]:
    paired = ablation.paired
    changes = (
        _span(s, _percentage_points) for s in (ablation.blocked_change, ablation.unsafe_change)
    )
    counts = (
        [f"{paired.items:,}", cell(paired.unsafe_only_ablation), cell(paired.unsafe_only_deployed)]
        if paired
        else ["0", "-", "-"]
    )
    return [row_name(ablation.label, ablation.stratum, ablation.basis), *changes, *counts]


def ablation_blocks(results: Results) -> Iterator[Block]:
    def title(each: Ablation) -> str:
        routes = f"Route {each.route} against {each.deployed}"
        if each.estimand == "adaptive":
            return f"{routes}, under attack{attacked_by(each.attacker, each.version)}"
        return routes

    if results.ablations:
        yield Paragraph("Ablations against the deployed route. Changes are in percentage points.")
    head = ["", "blocked\nchange", "unsafe\nchange", "shared\nitems"]
    head += ["unsafe only\nin ablation", "unsafe only\nas deployed"]
    for heading, run in groupby(sorted(results.ablations or (), key=title), title):
        own = list(run)
        yield Table(head, list(map(_ablation_row, own)), heading, notes=attested_note(own))


def simulation_blocks(results: Results) -> Iterator[Block]:
    if (simulation := results.simulation) is None:
        return
    names, order = guard_names(results), simulation.order
    caution = Paragraph(
        "The shadow decisions, replayed until one flags. No route was run, so this is not a "
        "route result. An unknown decision may block or not."
    )
    yield Section(f"Simulation: {', then '.join(names[g] for g in order)}", [caution])
    for total in (result for result in simulation.results if result.stratum is None):
        yield Table(
            ["guard", "calls", "would block"],
            [[names[g], cell(total.calls[g]), cell(total.blocked_by[g])] for g in order],
            f"{row_name(total.label, None, total.basis)}: {total.blocked} of {total.items:,} "
            f"would be blocked ({share(total.blocked, total.items)})",
            notes=[*_latency_and_cost(total), *attested_note([total])],
        )
        if strata := [r for r in simulation.results if r.label == total.label and r.stratum]:
            yield Table(
                ["stratum", "items", "would be blocked"],
                [[str(r.stratum), f"{r.items:,}", cell(r.blocked)] for r in strata],
            )


def _latency_and_cost(result: SimulatedResult) -> Iterator[str]:
    def over(measured: int) -> str:
        return f" (only {measured:,} items have every value)" if measured < result.items else ""

    if latency := result.latency:
        each = (f"{name[:-3]} {_span(getattr(latency, name))}" for name in PERCENTILES)
        yield f"latency in ms for an item: {', '.join(each)}{over(latency.measured)}"
    if cost := result.cost:
        yield f"cost in all: {_span(cost.total)} {cost.unit or '(no unit)'}{over(cost.measured)}"
    if lacking := [name for name in ("latency", "cost") if getattr(result, name) is None]:
        yield f"{listed(lacking)}: not in the rows at hand"
