"""Where routes and the shadow run disagree, and ablations."""

from collections.abc import Iterator
from itertools import groupby

from mjgd.model.contrasts import Ablation
from mjgd.model.results import Results
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Paragraph, Table
from mjgd.render.text.numbers import cell
from mjgd.render.text.routes import attacked_by, attested_note, guard_names, row_name
from mjgd.render.text.stacks import span_words


def disagreement_blocks(results: Results) -> Iterator[Block]:
    if results.disagreements:
        yield Paragraph("Routes against the shadow run, on the items at hand that both have.")
    names = guard_names(results)
    for route, run in groupby(results.disagreements or (), lambda each: each.route):
        own = list(run)
        yield Table(
            ["", "shared\nitems", "shadow blocks,\nroute passes", "route blocks,\nshadow passes"],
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


def _percentage_points(change: float) -> str:
    if not change:
        return "0"
    return f"{100 * change:+.1f}" if abs(change) >= 0.0005 else f"{100 * change:+.1g}"


def _ablation_row(ablation: Ablation) -> list[str]:
    paired = ablation.paired
    changes = (
        span_words(s, _percentage_points) for s in (ablation.blocked_change, ablation.unsafe_change)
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
