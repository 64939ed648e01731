"""The figure alone, as SVG, PNG or PDF."""

from collections.abc import Iterator, Sequence

from mjgd.model.errors import InputError
from mjgd.model.wording import clipped, listed
from mjgd.render.report.canvas import Strip, Type, plain_settings, render
from mjgd.render.report.figure import (
    BODY,
    NARROW,
    SMALL,
    STRONG,
    TITLE,
    WIDE,
    Sheet,
    paragraph,
    pieces,
    sheet_for,
)
from mjgd.render.report.formats import Layout
from mjgd.render.report.panels import Panel, interval_heading, panels_of
from mjgd.render.report.subject import Subject, not_measured

_MARGIN = 8
_MOST_FINDINGS = 20
_LONGEST_TEXT = 300


def figure_file(subject: Subject, file_format: str, layout: Layout) -> tuple[bytes, list[str]]:
    """The file, with any notes for whoever asked for it."""
    own_font, width = file_format != "svg", NARROW if layout.width == "column" else WIDE
    with plain_settings():
        if study := subject.study:
            panels = _chosen(panels_of(study), layout.panels)
            sheet = sheet_for(panels, width, interval_heading(study), own_font=own_font)
            note = [*subject.note, *not_measured(study)] if layout.header else []
            strips = list(_header(sheet, subject)) if layout.header else []
            strips += [strip for run in pieces(sheet, panels, note) for strip in run]
        else:
            strips = list(_findings(Sheet(width, own_font), subject))
        content = render(strips, width, file_format, _MARGIN if layout.header else 2)
    notes = []
    if any(strip.spelt_out for strip in strips):
        notes.append("Characters that the figure's font lacks are spelt out. An SVG keeps them.")
    return content, notes


def _chosen(panels: Sequence[Panel], keys: Sequence[str]) -> Sequence[Panel]:
    by_key = {panel.key: panel for panel in panels}
    for key in (key for key in keys if key not in by_key):
        fix = f"Those with results are: {listed(by_key) or 'none'}."
        raise InputError(f"there is no panel {key!r} here", place="--panels", fix=fix)
    return [by_key[key] for key in dict.fromkeys(keys)] or panels


def _header(sheet: Sheet, subject: Subject) -> Iterator[Strip]:
    verdict, *summary = subject.opening
    yield paragraph(sheet, clipped(subject.title, _LONGEST_TEXT), Type(11, bold=True))
    yield paragraph(sheet, verdict, STRONG, above=2)
    yield from (paragraph(sheet, line, BODY) for line in summary)
    yield Strip(height=8)


def _findings(sheet: Sheet, subject: Subject) -> Iterator[Strip]:
    verdict = subject.facts[0]
    yield paragraph(sheet, f"{verdict.word}. {verdict.meaning}", TITLE)
    for found in subject.findings[:_MOST_FINDINGS]:
        yield paragraph(sheet, f"{found.severity}: {found.code}", STRONG, above=6)
        yield paragraph(sheet, clipped(found.message, _LONGEST_TEXT), BODY)
        yield paragraph(sheet, clipped(found.place, _LONGEST_TEXT), SMALL)
    closing = ["mjgd validate lists every finding with its fix.", *subject.note]
    yield paragraph(sheet, " ".join(closing), SMALL, above=6)
