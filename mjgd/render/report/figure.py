"""The figure: its panels, its key and its note, wide or for a phone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from mjgd.render.escaping import visible
from mjgd.render.report import canvas
from mjgd.render.report.canvas import BAND, BLUE, FAINT, INK, MUTED, PAPER, RULE, RUST, Strip, Type
from mjgd.render.report.panels import NOT_MEASURED, Panel, Reading, Row, Series

WIDE, NARROW = 504, 232  # 7 inches is the text width of a two-column paper
MOST_ROWS = 48  # in one panel
_ROWS_PER_AXIS = 25
_WORTH_MAGNIFYING = 8

BODY, STRONG, SMALL = Type(), Type(bold=True), Type(7, MUTED)
TITLE = Type(9.5, bold=True)
_NUMBERS = Type(7.5)

# The wide layout: the most room for a row's name, and the right edge and room of each number.
_NAME_ROOM = 104
_COLUMNS = ((330, 82), (402, 68), (450, 43), (504, 50))
_PLOT_RIGHT = 238


@dataclass(frozen=True)
class Sheet:
    """The layout shared by every strip of one figure: width, font and scale."""

    width: float
    own_font: bool
    ticks: Sequence[float] = ()
    interval: str = ""
    name_room: float = _NAME_ROOM

    @property
    def wide(self) -> bool:
        return self.width == WIDE

    def x(self, rate: float) -> float:
        left, right = (self.name_room + 11, _PLOT_RIGHT) if self.wide else (9, self.width - 13)
        return left + (right - left) * rate / self.ticks[-1]

    def strip(self) -> Strip:
        return Strip(self.own_font)


def sheet_for(
    panels: Sequence[Panel], width: float, interval: str, *, own_font: bool = False
) -> Sheet:
    rows = (row for panel in panels for series in shortened(panel)[0].series for row in series.rows)
    longest = max((STRONG.width(visible(_name(row))) for row in rows), default=0)
    return Sheet(width, own_font, _ticks(panels), interval, min(longest + 1, _NAME_ROOM))


def _ticks(panels: Sequence[Panel]) -> list[float]:
    """Round rates from 0, in four or five steps, that reach past everything drawn."""
    reach = max((r.reach for panel in panels for r in panel.readings), default=1) or 1
    power = 10.0 ** math.floor(math.log10(reach / 5))
    step = next(power * m for m in (1, 2, 2.5, 5, 10, 20) if 5 * power * m >= reach)
    return [step * n for n in range(math.ceil(round(reach / step, 9)) + 1)]


def shortened(panel: Panel) -> tuple[Panel, int]:
    """The panel within MOST_ROWS, and how many rows that leaves out. Totals are kept first."""
    rows = [row for series in panel.series for row in series.rows]

    def rank(row: Row) -> tuple[bool, float]:
        return not row.total, -row.reading.count.high / row.reading.items if row.reading else -2

    kept = {id(row) for row in sorted(rows, key=rank)[:MOST_ROWS]}
    series = (Series(s.name, tuple(r for r in s.rows if id(r) in kept)) for s in panel.series)
    return replace(panel, series=tuple(s for s in series if s.rows)), len(rows) - len(kept)


def pieces(shared: Sheet, panels: Sequence[Panel], note: Sequence[str]) -> Iterator[list[Strip]]:
    """The figure in runs of strips, each short enough for a printed page."""
    for letter, whole in zip("ABCD", panels, strict=False):
        panel, left_out = shortened(whole)
        sheet = _magnified(shared, panel)
        colour = RUST if panel.key == "benign" else BLUE
        piece, rows = [_title(sheet, letter, panel, magnified=sheet is not shared)], 0
        piece.append(_axis(sheet, panel))
        for series in panel.series:
            for row in series.rows:
                if rows and rows % (_ROWS_PER_AXIS if sheet.wide else _ROWS_PER_AXIS // 2) == 0:
                    yield piece
                    piece = [Strip(height=6), _axis(sheet, panel)]
                if series.name and row is series.rows[0]:
                    piece.append(paragraph(sheet, series.name, Type(8, colour, True), above=4))
                draw = _wide_row if sheet.wide and _fits_columns(row) else _stacked_row
                piece.append(draw(sheet, panel, row, colour))
                rows += 1
        if left_out:
            more = (
                f"Totals and the highest rates are drawn. The tables have {left_out:,} more rows."
            )
            piece.append(paragraph(sheet, more, SMALL, above=3))
        yield [*piece, Strip(height=10)]
    readings = [reading for panel in panels for reading in panel.readings]
    yield [_legend(shared, readings), *([_note(shared, note)] if note else [])]


def _magnified(sheet: Sheet, panel: Panel) -> Sheet:
    """The shared scale, or a finer one if the panel's marks would merge into a dot on it."""
    own = _ticks([panel])
    return replace(sheet, ticks=own) if own[-1] * _WORTH_MAGNIFYING <= sheet.ticks[-1] else sheet


def paragraph(sheet: Sheet, text: str, style: Type, *, above: float = 0) -> Strip:
    strip = sheet.strip()
    strip.height = strip.text(0, above, text, style, room=sheet.width) + 1
    return strip


def _title(sheet: Sheet, letter: str, panel: Panel, *, magnified: bool) -> Strip:
    strip = sheet.strip()
    strip.line([0, sheet.width], [0.5, 0.5], INK, 0.8)
    strip.text(0, 5, letter, replace(TITLE, colour=MUTED))
    below = strip.text(13, 5, panel.title, TITLE)
    about = Type(7.5, MUTED)
    if magnified:
        strip.text(19 + TITLE.width(panel.title), 7, "(finer scale)", Type(7.5, INK))
    if sheet.wide:
        strip.text(sheet.width, 7, panel.about, about, align="right")
    else:
        strip.text(13, below, panel.about, about, room=sheet.width - 13)
    strip.height += 4
    return strip


def _axis(sheet: Sheet, panel: Panel) -> Strip:
    strip = sheet.strip()
    headings = ("Count", sheet.interval, *panel.asides) if sheet.wide else ()
    lines = [
        canvas.wrap(text, room, SMALL) for text, (_, room) in zip(headings, _COLUMNS, strict=False)
    ]
    bottom = SMALL.leading * max(map(len, lines), default=1)
    for text, wrapped, (right, room) in zip(headings, lines, _COLUMNS, strict=False):
        if text:
            top = bottom - SMALL.leading * len(wrapped)
            strip.text(right, top, text, SMALL, room=room, align="right")
    labels = [f"{100 * tick:.3g}%" for tick in sheet.ticks]
    crowded = max(map(SMALL.width, labels)) + 4 > sheet.x(sheet.ticks[1]) - sheet.x(0)
    for tick, label in list(zip(sheet.ticks, labels, strict=True))[:: 2 if crowded else 1]:
        x = min(sheet.x(tick), sheet.width - SMALL.width(label) / 2)
        strip.text(x, bottom - SMALL.leading, label, SMALL, align="center")
    strip.height = bottom + 2
    return strip


def _name(row: Row) -> str:
    return row.name + (" (attested)" if row.reading and row.reading.basis == "attested" else "")


def _wide_row(sheet: Sheet, panel: Panel, row: Row, colour: str) -> Strip:
    strip = sheet.strip()
    strip.text(0, 2.6, _name(row), STRONG if row.total else BODY, room=sheet.name_room)
    if reading := row.reading:
        count = f"{reading.counted} ({reading.rate})"
        lines = (
            [count]
            if _NUMBERS.width(count) <= _COLUMNS[0][1]
            else count.replace(" (", "\n(").split("\n")
        )
        cells = (lines, [reading.span], *([aside] for aside in reading.asides))
        for cell, (right, room) in zip(cells, _COLUMNS, strict=False):
            y = 3.1
            for text in filter(None, cell):
                y = strip.text(right, y, text, _fitted(text, room), room=room, align="right")
    strip.height += 2.6
    if reading:
        _grid(sheet, strip, 0, strip.height)
        _draw_marks(sheet, strip, 8, reading, colour)
    else:
        _not_measured(strip, sheet.x(0), sheet.width - 0.5, 8)
    return strip


def _fitted(text: str, room: float) -> Type:
    """The type for a number, slightly smaller if that avoids wrapping."""
    size = _NUMBERS.size * room / _NUMBERS.width(text) - 0.01
    return replace(_NUMBERS, size=size) if 6.5 <= size < _NUMBERS.size else _NUMBERS


def _fits_columns(row: Row) -> bool:
    """Whether the wide layout can keep each number of the row in one piece."""
    cells = (row.reading.counted, row.reading.span, *row.reading.asides) if row.reading else ()
    rooms = zip(cells, _COLUMNS, strict=False)
    return all(_NUMBERS.width(word) <= room for cell, (_, room) in rooms for word in cell.split())


def _stacked_row(sheet: Sheet, panel: Panel, row: Row, colour: str) -> Strip:
    strip, style = sheet.strip(), STRONG if row.total else BODY
    y = strip.text(0, 3, _name(row), style, room=sheet.width)
    if (reading := row.reading) is None:
        _not_measured(strip, 0.5, sheet.width - 0.5, y + 8)
        strip.height += 4
        return strip
    count = f"{reading.counted} ({reading.rate})"
    beside = style.width(_name(row)) + BODY.width(count) + 8 < sheet.width
    y = strip.text(sheet.width, 3 if beside else y, count, BODY, room=sheet.width, align="right")
    _grid(sheet, strip, y + 1, y + 15)
    _draw_marks(sheet, strip, y + 8, reading, colour)
    details = f"{sheet.interval} {reading.span}"
    asides = zip(panel.asides, reading.asides, strict=False)
    details += "".join(f"; {heading.lower()} {aside}" for heading, aside in asides)
    strip.height = strip.text(0, y + 16, details, Type(7.5, MUTED), room=sheet.width) + 4
    return strip


def _grid(sheet: Sheet, strip: Strip, top: float, bottom: float) -> None:
    xs = [x for tick in sheet.ticks[1:] for x in (sheet.x(tick), sheet.x(tick), math.nan)]
    strip.line(xs, [top, bottom, math.nan] * (len(sheet.ticks) - 1), FAINT, 0.6, zorder=0.5)
    strip.line([sheet.x(0)] * 2, [top, bottom], RULE, 0.6, zorder=0.5)


def _draw_marks(sheet: Sheet, strip: Strip, y: float, reading: Reading, colour: str) -> None:
    def at(count: int) -> float:
        return sheet.x(count / reading.items)

    if reading.bounds:
        _band(strip, at(reading.bounds.low), at(reading.bounds.high), y)
    if reading.interval:
        _whisker(strip, sheet.x(reading.interval.low), sheet.x(reading.interval.high), y, colour)
    hollow = reading.basis == "attested"
    _dot(strip, at(reading.count.low), at(reading.count.high), y, colour, hollow=hollow)


def _band(strip: Strip, left: float, right: float, y: float) -> None:
    strip.box(left, y - 5.5, max(right - left, 0.1), 11, BAND, edgecolor="#8497b6", linewidth=0.5)


def _whisker(strip: Strip, left: float, right: float, y: float, colour: str) -> None:
    xs, ys = [left, left, left, right, right, right], [y - 2.5, y + 2.5, y, y, y - 2.5, y + 2.5]
    strip.line(xs, ys, colour, 0.9)


def _dot(
    strip: Strip, left: float, right: float, y: float, colour: str, *, hollow: bool = False
) -> None:
    """Draw a count: a dot if it is exact, a bar if it is a range."""
    for size, paint in [(6.5, colour), (4.1, PAPER)] if hollow else [(6.5, colour)]:
        if right - left < 0.1:
            strip.dots([left], [y], size, paint)
        else:
            strip.line([left, right], [y, y], paint, size, solid_capstyle="round", zorder=3)


def _not_measured(strip: Strip, left: float, right: float, y: float) -> None:
    dashed = {"edgecolor": RULE, "linewidth": 0.6, "linestyle": (0, (4, 3))}
    strip.box(left, y - 6, right - left, 12, "#f7f8fa", **dashed)
    strip.text((left + right) / 2, y - 5.1, NOT_MEASURED, Type(7.5, MUTED), align="center")


def _legend(sheet: Sheet, readings: Sequence[Reading]) -> Strip:
    """The marks that the figure has."""
    strip, x, y = sheet.strip(), 0.0, 13.0
    strip.line([0, sheet.width], [0.5, 0.5], INK, 0.8)
    entries = (
        (7, "recomputed", lambda a, b, y: _dot(strip, a + 3.5, a + 3.5, y, INK)),
        (7, "attested", lambda a, b, y: _dot(strip, a + 3.5, a + 3.5, y, INK, hollow=True)),
        (16, "known only as a range", lambda a, b, y: _dot(strip, a + 3.5, b - 3.5, y, INK)),
        (16, sheet.interval, lambda a, b, y: _whisker(strip, a + 0.5, b, y, INK)),
        (16, "what per-guard rates alone allow", lambda a, b, y: _band(strip, a + 0.5, b, y)),
    )
    drawn = (
        any(reading.basis == "recomputed" for reading in readings),
        any(reading.basis == "attested" for reading in readings),
        not all(reading.count.exact for reading in readings),
        any(reading.interval for reading in readings),
        any(reading.bounds for reading in readings),
    )
    for size, words, draw in compress(entries, drawn):
        width = size + 4 + SMALL.width(words)
        if x + width > sheet.width:
            x, y = 0, y + 14
        draw(x, x + size, y)  # type: ignore[no-untyped-call]
        strip.text(x + size + 4, y - 4.7, words, SMALL)
        x += width + 12
    strip.height = y + 10
    return strip


def _note(sheet: Sheet, note: Sequence[str]) -> Strip:
    strip = sheet.strip()
    y = strip.text(0, 1, "Versions and drift", Type(7.5, bold=True))
    style = SMALL if sheet.wide else Type(7.5, MUTED)
    strip.height = strip.text(0, y + 1, " ".join(note), style, room=sheet.width) + 2
    return strip
