"""The tables that only a report has: the figure's numbers, and findings."""

from collections.abc import Sequence

from mjgd.derivation.study import Study
from mjgd.model.findings import Finding
from mjgd.render.blocks import Table
from mjgd.render.report.panels import (
    NOT_MEASURED,
    RATES_ALLOW,
    Panel,
    Row,
    interval_heading,
    panels_of,
)


def panel_table(study: Study, panel: Panel) -> Table:
    """Every row of a panel, however many the figure has room for."""
    aside = [panel.aside] if panel.aside else []
    rows: list[Sequence[str]] = []
    for series in panel.series:
        rows += [[series.name]] if series.name else []
        rows += [_panel_row(row, bool(aside)) for row in series.rows]
    head = ["Items", "Count", "Rate", interval_heading(study), *aside, "Basis"]
    title = f"{panel.title}: {panel.about[0].lower()}{panel.about[1:]}"
    return Table(head, rows, title, key=panel.key)


def _panel_row(row: Row, aside: bool) -> list[str]:
    if (reading := row.reading) is None:
        return [", ".join(row.strata) or row.name, NOT_MEASURED]
    numbers = [reading.counted, reading.rate, reading.span, *([reading.aside] if aside else [])]
    return [row.name, *numbers, reading.basis]


def results_table(study: Study) -> Table:
    """The figure's four panels in one table, which has no column for what was blocked."""
    rows: list[Sequence[str]] = []
    parts = [(panel, panel_table(study, panel)) for panel in panels_of(study)]
    for panel, part in parts:
        rows.append([part.title])
        for row in part.rows:
            if len(row) == len(part.head) and panel.aside != RATES_ALLOW:
                row = [*row[:4], "", row[-1]]
            rows.append(row)
    return Table(parts[0][1].head, rows, "Results by stratum")


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = [[f"{f.severity}: {f.code}", f.place, f.message, f.fix] for f in findings]
    return Table(["Finding", "Place", "What was found", "Fix"], rows, "Findings", left=4)
