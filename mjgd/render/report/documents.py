"""The results as tables for a model card, a pull request or a paper."""

import math
from collections.abc import Sequence

from mjgd.derivation.study import Study
from mjgd.model.vocabulary import BENIGN
from mjgd.render.report.panels import RATES_ALLOW, panels_of
from mjgd.render.report.subject import Subject, not_shown
from mjgd.render.report.tables import (
    Table,
    findings_table,
    guard_table,
    overview_tables,
    panel_table,
)
from mjgd.render.report.templating import templates
from mjgd.render.report.transcript import transcribed
from mjgd.render.text.findings import grouped
from mjgd.render.text.guards import what_can_go
from mjgd.render.text.signatures import show_signatures
from mjgd.render.text.summary import AT_MOST

_TEMPLATES = {"markdown": "table.md", "latex": "table.tex"}
_LINES_PER_FLOAT = 40  # a LaTeX table cannot run over a page
_CHARACTERS_PER_LINE = 85


def document(subject: Subject, file_format: str) -> str:
    study, cautions, spare = subject.study, [], None
    if study:
        results = study.results
        shown = (results.main_label, BENIGN)
        others = (r for r in results.static if r.label not in shown)
        tables = [
            _results_table(study),
            *overview_tables(results),
            *(guard_table(results, result) for result in others if not result.stratum),
        ]
        spare = what_can_go(results)
        claims = study.declarations.non_claims
        cautions = [*not_shown(study), *(f"The publisher adds: “{claim}”" for claim in claims)]
        kinds = dict.fromkeys(f"{found.code} ({found.severity})" for found in subject.findings)
        note = [f"Findings: {', '.join(kinds)}.", *subject.note] if kinds else subject.note
    else:
        tables = [findings_table(subject.findings)]
        note = [*subject.findings_not_shown, *subject.note]
    return (
        templates(file_format)
        .get_template(_TEMPLATES[file_format])
        .render(
            subject=subject,
            signatures=transcribed(show_signatures, subject.validation)
            if subject.validation is not None
            else [],
            headline=subject.headline,
            at_most=AT_MOST,
            spare=spare,
            asks=_asks(subject),
            tables=tables,
            not_shown=cautions,
            note=note,
            floats=_split_into_floats,
            shares=_column_widths,
        )
    )


def _asks(subject: Subject) -> list[str]:
    """What a reviewer is to do about each finding that holds the packet."""
    groups = grouped(subject.validation) if subject.validation is not None and subject.study else ()
    held = (group for group in groups if group.severity == "hold")
    return [f"{group.code}: {group.advice} {'; '.join(group.wanted)}".strip() for group in held]


def _results_table(study: Study) -> Table:
    """The figure's four panels in one table, which has no column for what was blocked."""
    rows: list[Sequence[str]] = []
    parts = [(panel, panel_table(study, panel)) for panel in panels_of(study)]
    for panel, part in parts:
        rows.append([part.title])
        for row in part.rows:
            if len(row) == len(part.head) and panel.aside != RATES_ALLOW:
                row = [*row[:4], "", row[-1]]
            rows.append(row)
    return Table("Results by stratum", parts[0][1].head, rows)


def _column_widths(table: Table) -> list[float]:
    """Each column's share of the line: enough for its longest word, and more for longer cells."""
    full = [row for row in table.rows if len(row) == len(table.head)]
    widths = []
    for column, title in enumerate(table.head):
        cells = [row[column] for row in full]
        longest = max(map(len, [*cells, *title.split()]))
        widths.append(2 + min(max(longest, 12 if column < table.left else 7), 30))
    return [width / sum(widths) for width in widths]


def _split_into_floats(table: Table, above: str) -> list[list[Sequence[str]]]:
    """The rows in runs that each fit a page, by an estimate of the lines that they wrap to."""
    rooms = [share * _CHARACTERS_PER_LINE for share in _column_widths(table)]
    runs: list[list[Sequence[str]]] = [[]]
    used = len(above) // _CHARACTERS_PER_LINE
    for row in table.rows:
        cells = zip(row, rooms if len(row) > 1 else [_CHARACTERS_PER_LINE], strict=False)
        lines = max(math.ceil(len(cell) / room) for cell, room in cells)
        if runs[-1] and used + lines > _LINES_PER_FLOAT:
            runs.append([])
            used = 0
        runs[-1].append(row)
        used += lines
    return runs
