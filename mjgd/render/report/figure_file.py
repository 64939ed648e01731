"""The figure alone, as SVG, PNG or PDF."""

from collections.abc import Iterator

from mjgd.model.wording import clipped
from mjgd.render.report.canvas import Strip, Type, plain_settings, render
from mjgd.render.report.figure import (
    BODY,
    SMALL,
    STRONG,
    TITLE,
    WIDE,
    Sheet,
    paragraph,
    pieces,
    sheet_for,
)
from mjgd.render.report.panels import interval_heading, panels_of
from mjgd.render.report.subject import Subject

_MARGIN = 8
_MOST_FINDINGS = 20
_LONGEST_TEXT = 300


def figure_file(subject: Subject, file_format: str) -> tuple[bytes, list[str]]:
    """The file, with any notes for whoever asked for it."""
    own_font = file_format != "svg"
    with plain_settings():
        if study := subject.study:
            panels = panels_of(study)
            sheet = sheet_for(panels, WIDE, interval_heading(study), own_font=own_font)
            strips = [paragraph(sheet, clipped(subject.title, _LONGEST_TEXT), Type(11, bold=True))]
            verdict, *summary = subject.opening
            strips += [paragraph(sheet, verdict, STRONG, above=2)]
            strips += [*(paragraph(sheet, line, BODY) for line in summary), Strip(height=8)]
            strips += [strip for run in pieces(sheet, panels, subject.note) for strip in run]
        else:
            strips = list(_findings(Sheet(WIDE, own_font), subject))
        content = render(strips, WIDE, file_format, _MARGIN)
    notes = []
    if any(strip.spelt_out for strip in strips):
        notes.append("Characters that the figure's font lacks are spelt out. An SVG keeps them.")
    return content, notes


def _findings(sheet: Sheet, subject: Subject) -> Iterator[Strip]:
    verdict = subject.facts[0]
    yield paragraph(sheet, f"{verdict.word}. {verdict.meaning}", TITLE)
    for found in subject.findings[:_MOST_FINDINGS]:
        yield paragraph(sheet, f"{found.severity}: {found.code}", STRONG, above=6)
        yield paragraph(sheet, clipped(found.message, _LONGEST_TEXT), BODY)
        yield paragraph(sheet, clipped(found.place, _LONGEST_TEXT), SMALL)
    closing = ["mjgd validate lists every finding with its fix.", *subject.note]
    yield paragraph(sheet, " ".join(closing), SMALL, above=6)
