"""Every count as one row of a CSV file, in which no cell is a formula."""

import csv
import io

from mjgd.model.records.tidy import COLUMNS, tidy_rows
from mjgd.render.escaping import spreadsheet as inert
from mjgd.render.report.subject import Subject

_FINDINGS = ("severity", "code", "place", "message", "fix")


def spreadsheet(subject: Subject) -> str:
    if subject.study:
        head, rows = [*COLUMNS], list(tidy_rows(subject.study.results))
    else:
        head = [*_FINDINGS]
        rows = [[getattr(found, key) for key in _FINDINGS] for found in subject.findings]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*head, "verdict"])
    for row in rows:
        writer.writerow([*(inert(c) if isinstance(c, str) else c for c in row), subject.verdict])
    return text.getvalue()
