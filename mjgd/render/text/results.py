"""`derive`'s results as text: the summary, the tables of routes and guards, then the detail."""

from collections.abc import Container, Iterator
from dataclasses import replace

from mjgd.model.results import Results, StaticResult
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Items, Paragraph, Table, strong
from mjgd.render.text.contrasts import ablation_blocks, disagreement_blocks
from mjgd.render.text.guards import redundancy, stack_blocks
from mjgd.render.text.numbers import cell, share
from mjgd.render.text.operations import operation_blocks
from mjgd.render.text.routes import (
    attested_note,
    route_detail_blocks,
    route_tables,
    unknown_ending_tables,
)
from mjgd.render.text.selection import selection_blocks, without_blocks
from mjgd.render.text.sentences import BASIS_IN_WORDS
from mjgd.render.text.stacks import escalation_tables, simulation_blocks, strata_tables
from mjgd.render.text.statistics import ends, interval_words
from mjgd.render.text.summary import summary_blocks

UNKNOWN_IS_NOT_CLEAR = (
    "Unknown decisions are never counted as clear; each range spans every filling."
)

# Each per-guard quantity with its heading, in the order of the table.
COLUMNS = {
    "flagged": "flagged",
    "exclusive": "only this\nguard",
    "leave_one_out": "union\nwithout it",
    "residual": "adds in\nthis order",
    "prefix_union": "union\nso far",
}


def results_blocks(results: Results) -> Iterator[Block]:
    if summary := results.summary:
        opening = [f"Packet: {summary.verdict}"] if summary.verdict else []
        if results.without:
            opening.append(f"Without {listed(guard.name for guard in results.without.guards)}")
        yield from summary_blocks(results, ". ".join(opening))
    yield from without_blocks(results)
    yield from route_tables(results)
    yield from stack_blocks(results)
    yield from escalation_tables(results)
    yield from strata_tables(results)
    yield from union_caution(results)
    in_stack_table = (results.main_label, BENIGN) if results.ships_any_guard else ()
    yield from static_blocks(results, shown=in_stack_table)
    yield from route_detail_blocks(results)
    yield from unknown_ending_tables(results)
    yield from disagreement_blocks(results)
    yield from ablation_blocks(results)
    yield from operation_blocks(results)
    yield from simulation_blocks(results)
    yield from selection_blocks(results)


def union_caution(results: Results) -> Iterator[Block]:
    """What must stand before the counts of the guards' union, where that is not what ships."""
    if results.static and not results.ships_any_guard:
        yield Paragraph(
            (
                strong("The union of all measured guards."),
                " These counts are facts about the guards, and not about the stack that ships.",
            )
        )


def static_blocks(results: Results, *, shown: Container[str | None] = ()) -> Iterator[Block]:
    """Each label's joint counts and strata, and its guards unless a table has `shown` them."""
    for total in (result for result in results.static if result.stratum is None):
        yield _joint_counts(total)
        if total.label not in shown:
            yield replace(guard_table(results, total), title="")
            if total.label == HARMFUL and (caution := redundancy(results, total)):
                yield Paragraph(caution)
        if strata := [r for r in results.static if r.label == total.label and r.stratum]:
            yield _strata_table(strata)
    if results.unknown_cells:
        cells = [
            f"{guard.name}: {', '.join(f'{count:,} {name}' for name, count in codes.items())}"
            for guard in results.guards
            if (codes := results.unknown_cells.get(guard.id))
        ]
        yield Items([UNKNOWN_IS_NOT_CLEAR, Items(cells)])


def _title(result: StaticResult) -> str:
    where = f"{result.label}, {result.stratum}" if result.stratum else result.label
    return f"{where}: {result.items:,} items, {BASIS_IN_WORDS[result.basis]}"


def guard_table(results: Results, result: StaticResult) -> Table:
    """Every count of each guard, on one label or stratum."""
    rows = [[g.name, *(cell(getattr(result, q)[g.id]) for q in COLUMNS)] for g in results.guards]
    return Table(["guard", *COLUMNS.values()], rows, _title(result), key="guards")


def _joint_counts(total: StaticResult) -> Items:
    union, missed = (f"{n} ({share(n, total.items)})" for n in (total.union, total.all_miss))
    lines: list[str | Items] = [f"flagged by any (union): {union}"]
    if total.label != BENIGN:
        lines.append(f"by none (all-miss): {missed}")
    if interval := total.intervals.get(_main_quantity(total)):
        lines.append(Items([interval_words(interval)]))
    quantity = "union" if total.label == BENIGN else "all-miss"
    allowed, independent = baselines(total)
    lines.append(f"{quantity} that the per-guard counts alone allow: {allowed}")
    lines.append(f"{quantity} if independence is assumed: {independent}")
    return Items(lines, _title(total))


def _strata_table(strata: list[StaticResult]) -> Table:
    counts = ["union"] if strata[0].label == BENIGN else ["union", "all-miss"]
    head = ["stratum", "items", *counts, f"interval on\n{counts[-1]}"]
    head += ["per-guard\ncounts allow", "if\nindependent"]
    return Table(head, list(map(_stratum_row, strata)), notes=attested_note(strata))


def _main_quantity(result: StaticResult) -> str:
    return "union" if result.label == BENIGN else "all_miss"


def _stratum_row(result: StaticResult) -> list[str]:
    name = f"{result.stratum}{' *' if result.basis == 'attested' else ''}"
    interval = result.intervals.get(_main_quantity(result))
    counts = [result.union] if result.label == BENIGN else [result.union, result.all_miss]
    return [
        *(name, f"{result.items:,}", *map(cell, counts), ends(interval, "-") if interval else ""),
        *(each.replace(" to ", "-") for each in baselines(result)),
    ]


def baselines(result: StaticResult) -> tuple[str, str]:
    """What per-guard counts allow, and what independence gives: all-miss, or a benign union."""
    allowed, independent = result.marginal_only.all_miss, result.independence
    both = [independent.low, independent.high]
    if result.label == BENIGN:
        allowed, both = allowed.complement(result.items), [result.items - end for end in both[::-1]]
    shown = (f"{end:,.1f}" if end >= 0.05 or not end else f"{end:.1g}" for end in both)
    return str(allowed), " to ".join(dict.fromkeys(shown))
