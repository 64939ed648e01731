"""What qualifies the counts: unknown cells, exclusions, latency and cost, and comparability."""

from collections.abc import Iterator

from mjgd.derivation.comparability import ladder
from mjgd.derivation.study import Study
from mjgd.model.vocabulary import UNKNOWN_DECISIONS
from mjgd.render.blocks import Block, Paragraph, Section, Table
from mjgd.render.text.operations import operation_blocks
from mjgd.render.text.results import UNKNOWN_IS_NOT_CLEAR
from mjgd.render.text.routes import unknown_ending_tables
from mjgd.render.text.statistics import RUNG_TITLES


def evidence_blocks(study: Study) -> Iterator[Block]:
    """A section for each part that has anything in it."""
    parts = {
        "Unknown cells": _unknown_cells,
        "Exclusions": _exclusions,
        "Latency and cost": _operations,
        "Comparability ladder": _comparability,
    }
    for title, part in parts.items():
        if blocks := list(part(study)):
            yield Section(title, blocks, folded=part in (_operations, _comparability))


def _unknown_cells(study: Study) -> Iterator[Block]:
    results = study.results
    decisions = [
        [guard.name, *(f"{codes.get(code, 0):,}" for code in UNKNOWN_DECISIONS)]
        for guard in results.guards
        if (codes := results.unknown_cells.get(guard.id))
    ]
    if decisions:
        yield Paragraph(UNKNOWN_IS_NOT_CLEAR)
        yield Table(["Guard", *UNKNOWN_DECISIONS], decisions, "Unknown decisions", key="unknown")
    yield from unknown_ending_tables(results)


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


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"


def _operations(study: Study) -> Iterator[Block]:
    if any(e.latency or e.cost or e.route for e in study.results.operations):
        yield from operation_blocks(study.results)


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
