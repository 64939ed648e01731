"""The tables that only a report has: the figure's numbers, and findings."""

from collections.abc import Sequence

from mjgd.derivation.study import Study
from mjgd.model.findings import Finding
from mjgd.render.blocks import Table
from mjgd.render.report.panels import (
    NOT_MEASURED,
    Panel,
    Row,
    interval_heading,
)


def panel_table(study: Study, panel: Panel) -> Table:
    """Every row of a panel, however many the figure has room for."""
    rows: list[Sequence[str]] = []
    for series in panel.series:
        rows += [[series.name]] if series.name else []
        rows += [_panel_row(row, len(panel.asides)) for row in series.rows]
    head = ["Items", "Count", "Rate", interval_heading(study), *panel.asides, "Basis"]
    title = f"{panel.title}: {panel.about[0].lower()}{panel.about[1:]}"
    return Table(head, rows, title, key=panel.key)


def _panel_row(row: Row, asides: int) -> list[str]:
    if (reading := row.reading) is None:
        return [", ".join(row.strata) or row.name, NOT_MEASURED]
    numbers = [reading.counted, reading.rate, reading.span, *(reading.asides or [""] * asides)]
    return [row.name, *numbers, reading.basis]


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = [[f"{f.severity}: {f.code}", f.place, f.message, f.fix] for f in findings]
    return Table(["Finding", "Place", "What was found", "Fix"], rows, "Findings", left=4)
