"""What qualifies the counts: unknown cells, exclusions, latency and cost, and comparability."""

from collections.abc import Iterator

from mjgd.derivation.comparability import ladder
from mjgd.derivation.study import Study
from mjgd.model.vocabulary import UNKNOWN_DECISIONS
from mjgd.render.blocks import Block, Paragraph, Section, Table
from mjgd.render.report.panels import NOT_MEASURED
from mjgd.render.text.operations import operation_blocks
from mjgd.render.text.results import UNKNOWN_IS_NOT_CLEAR
from mjgd.render.text.routes import unknown_ending_tables
from mjgd.render.text.statistics import RUNG_TITLES


def evidence_blocks(study: Study) -> Iterator[Block]:
    yield Section("Unknown cells", list(_unknown_cells(study)))
    yield Section("Exclusions", list(_exclusions(study)))
    yield Section("Latency and cost", list(_operations(study)))
    yield Section("Comparability ladder", list(_comparability(study)))


def _unknown_cells(study: Study) -> Iterator[Block]:
    results = study.results
    decisions = [
        [guard.name, *(f"{codes.get(code, 0):,}" for code in UNKNOWN_DECISIONS)]
        for guard in results.guards
        if (codes := results.unknown_cells.get(guard.id))
    ]
    endings = list(unknown_ending_tables(results))
    if decisions:
        yield Paragraph(UNKNOWN_IS_NOT_CLEAR)
        yield Table(["Guard", *UNKNOWN_DECISIONS], decisions, "Unknown decisions", key="unknown")
    yield from endings
    if not (decisions or endings):
        yield Paragraph("No decision or ending is recorded as unknown.")


def _exclusions(study: Study) -> Iterator[Block]:
    population = study.declarations.population
    rows = [[e.reason, f"{e.items:,}", _yes(e.by_outcome)] for e in population.exclusions]
    if rows:
        yield Table(["Reason", "Items", "By outcome"], rows, "Items left out before counting")
    filters = [
        [
            "; ".join(f"{field} = {' or '.join(values)}" for field, values in f.where.items()),
            *(f.estimand, f"{f.rows_read:,}", f"{f.rows_left_out:,}", _yes(f.by_outcome)),
        ]
        for f in population.filters
    ]
    if filters:
        head = ["Rows kept", "Estimand", "Rows read", "Left out", "By outcome"]
        yield Table(head, filters, "Filters on the source files")
    if not (rows or filters):
        yield Paragraph("None is declared.")


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"


def _operations(study: Study) -> Iterator[Block]:
    yield from operation_blocks(study.results)
    for part in ("latency", "cost"):
        if not any(getattr(entry, part) for entry in study.results.operations):
            given = study.declarations.omission(f"/operations/{part}")
            reason = f"The publisher says: “{given}”" if given else "No reason is given."
            yield Paragraph(f"{part.capitalize()}: {NOT_MEASURED}. {reason}", "absent")


def _comparability(study: Study) -> Iterator[Block]:
    rows = [
        [
            f"{number}. {RUNG_TITLES[rung.name].capitalize()}",
            "reached" if rung.reached else "not reached",
            rung.why,
        ]
        for number, rung in enumerate(ladder(study.declarations, study.results), 1)
    ]
    yield Table(["Rung", "State", "Why"], rows, left=3, key="ladder")
