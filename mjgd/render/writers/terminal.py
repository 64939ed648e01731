"""Blocks as text for a terminal: at most 80 columns wide, and coloured only on a terminal."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text as StyledText

from mjgd.render.blocks import (
    Block,
    Checklist,
    Drawing,
    Facts,
    Items,
    Metric,
    Paragraph,
    Scorecard,
    Section,
    Table,
    Text,
    Tone,
    Verbatim,
    spans,
    strong,
    unstyled,
)
from mjgd.render.escaping import visible

WIDTH = 80
_NARROWEST = 20
_FIRST_SCREEN = 8  # lines for a scorecard, with the heading above it
_LEAST_TEXT_COLUMN = 16  # a column of names folds down to this before the numbers are stacked
_GUTTER = "  "
_COLOURS = {"good": "green", "caution": "yellow", "bad": "red"}

# A number with what belongs to it: `3,000-3,003`, `(1.5% to 2.0%)`, `9 of 82;`.
_NUMBER = r"[(\[]?[-+]?\d[\d,.%/e+-]{0,60}[)\]*;:.,]{0,3}"
_WORDS = re.compile(rf"( *)(?:({_NUMBER}(?: (?:to|of) {_NUMBER})*)(?![^ ])|([^ ]+))")
# The start of a GitHub Actions or Azure Pipelines log command. A backslash after it disables it.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#(?:vso)?\[)", re.MULTILINE)


def show(blocks: Iterable[Block], *, stderr: bool = False) -> None:
    """Print the blocks, with a blank line between each and the next."""
    console = Console(stderr=stderr, highlight=False, emoji=False)
    at_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = min(WIDTH, shutil.get_terminal_size().columns) if at_terminal else WIDTH
    writer = _Writer(console, max(width, _NARROWEST))
    for block in blocks:
        writer.gap()
        writer.write(block)
    if text := "\n".join(writer.lines).rstrip("\n"):
        text = text if at_terminal else _CI_COMMAND.sub(r"\g<0>\\", text)
        print(text, file=console.file, flush=True)


def wrapped(text: str, width: int) -> list[str]:
    """The text in lines of this width. A long word folds; a number overflows, and never breaks."""
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for space, number, word in _WORDS.findall(text):
        if cell_len(lines[-1] + space + number + word) <= width:
            lines[-1] += space + number + word
        elif number and len(number) > width:
            lines += re.split(" (?=to |of )", number)
        else:
            lines += [number] if number else chop_cells(word, width)
    return lines if lines[0] else lines[1:]


def _column_runs(widths: Sequence[int], room: int) -> Iterator[list[int]]:
    """The positions of the columns, in runs that each fit the room."""
    run: list[int] = []
    for index, width in enumerate(widths):
        if run and sum(widths[i] + len(_GUTTER) for i in run) + width + len(_GUTTER) > room:
            yield run
            run = []
        run.append(index)
    yield run


def _named_cells(table: Table, row: Sequence[str]) -> list[str]:
    """A row's cells after its first. The short ones share a line."""
    cells = [
        f"{name.strip()}: {cell}"
        for name, cell in zip(table.head[1:], row[1:], strict=True)
        if cell
    ]
    short = "; ".join(cell for cell in cells if len(cell) <= 2 * _LEAST_TEXT_COLUMN)
    return [short, *(cell for cell in cells if len(cell) > 2 * _LEAST_TEXT_COLUMN)]


class _Writer:
    def __init__(self, console: Console, width: int) -> None:
        self._console, self._width = console, width
        self.lines: list[str] = []

    def gap(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append("")

    def write(self, block: Block) -> None:
        match block:
            case Paragraph(text, tone):
                self._say(text, tone, hang=0)
            case Verbatim(text):
                self.lines.append(visible(text))
            case Items():
                self._items(block, 2 if block.title or block.bullets else 0)
            case Facts(entries, title):
                self.write(Items([f"{name}: {unstyled(text)}" for name, text in entries], title))
            case Checklist(title, entries, tone):
                lines = [f"{a}: {asked}{found and f' ({found})'}" for a, asked, found in entries]
                self._items(Items(lines, title, tone if title else ""), 2)
            case Table():
                self._table(block)
            case Scorecard():
                self._scorecard(block)
            case Drawing(label):
                self._say(label)
            case Section():
                self._section(block)

    def _section(self, section: Section) -> None:
        """Write its blocks on adjacent lines, but with a blank line around tables and sections."""
        self._title(section.title, section.tone)
        for number, block in enumerate(section.blocks):
            pair = section.blocks[number - 1], block
            if number and any(isinstance(each, Table | Section) for each in pair):
                self.gap()
            self.write(block)

    def _items(self, items: Items, indent: int) -> None:
        self._title(items.title, items.tone)
        for entry in items.entries:
            if isinstance(entry, Items):
                self._items(entry, indent + 2)
            elif isinstance(entry, Verbatim):
                self.lines.append(" " * indent + visible(entry.text))
            else:
                text = f"- {unstyled(entry)}" if items.bullets else entry
                self._say(text, "" if items.title else items.tone, indent=indent)

    def _scorecard(self, card: Scorecard) -> None:
        """Write the fullest layout whose top fits the first screen.

        Long lines are shortened first, then the facts move down, and last the comparisons.
        """

        def height(*lines: Text) -> int:
            return sum(len(self._lines_of(line)) for line in lines)

        def written(metric: Metric, *, short: bool) -> Text:
            brief = replace(metric, words=metric.brief or metric.words) if short else metric
            line = min(str(metric), str(brief), key=height)
            return strong(line) if metric.rank == "main" else line

        def lines(*ranks: str, short: bool) -> list[Text]:
            return [written(each, short=short) for each in card.metrics if each.rank in ranks]

        about: list[Text] = [f"{name}: {text}" for name, text in card.about]
        full, brief = (lines("main", "comparison", short=short) for short in (False, True))
        # What must fit, and what follows.
        layouts = [([*about, *full], []), ([*about, *brief], []), (full, about), (brief, about)]
        layouts.append((lines("main", short=True), [*lines("comparison", short=True), *about]))
        room = _FIRST_SCREEN - len(list(takewhile(bool, reversed(self.lines))))
        top, rest = next((each for each in layouts if height(*each[0]) <= room), layouts[-1])
        self.write(Items([*top, *rest, *lines("detail", short=False)]))

    def _table(self, table: Table) -> None:
        """Write a table. Numbers that do not fit beside the others go in a further table."""
        self._title(table.title)
        left, titles = table.left, [list(map(visible, each.split("\n"))) for each in table.head]
        body = [[*map(visible, row), *[""] * (len(titles) - len(row))] for row in table.rows]
        widths = [
            max(map(cell_len, [*title, *(row[i] for row in body)]))
            for i, title in enumerate(titles)
        ]
        if table.records and sum(widths) + len(_GUTTER) * (len(widths) - 1) > self._width:
            for row in table.rows:
                self.write(Items([f"{table.head[0]} {row[0]}", Items(_named_cells(table, row))]))
            self.write(Items(table.notes))
            return
        least = min(_LEAST_TEXT_COLUMN, self._width // (left + 1))
        names = sum(min(width, least) + len(_GUTTER) for width in widths[:left]) - len(_GUTTER)
        room = self._width - names
        widths[left:] = (min(width, room - len(_GUTTER)) for width in widths[left:])
        for number, run in enumerate(_column_runs(widths[left:], room)):
            fitted = {i: widths[i] for i in (*range(left), *(left + i for i in run))}
            over = sum(fitted.values()) + len(_GUTTER) * (len(fitted) - 1) - self._width
            for _ in range(over):
                fitted[max(range(left), key=fitted.__getitem__)] -= 1
            if number:
                self.gap()
            self._row(titles, fitted, left, heading=True)
            rule = "-" if self._console.options.ascii_only else "─"
            self._add(rule * (sum(fitted.values()) + len(_GUTTER) * (len(fitted) - 1)))
            for row in body:
                self._row([[entry] for entry in row], fitted, left)
        self.write(Items(table.notes))

    def _row(
        self, cells: list[list[str]], widths: dict[int, int], left: int, *, heading: bool = False
    ) -> None:
        """One row, of the columns in `widths`. Headings sit on the rule."""
        folded = [
            [line for text in cells[i] for line in wrapped(text, max(width, 2))]
            for i, width in widths.items()
        ]
        if heading:
            folded = [[""] * (max(map(len, folded)) - len(lines)) + lines for lines in folded]
        for line in zip_longest(*folded, fillvalue=""):
            parts = []
            for text, (index, width) in zip(line, widths.items(), strict=True):
                padding = " " * (width - cell_len(text))
                parts.append(text + padding if index < left else padding + text)
            self._add(_GUTTER.join(parts), "bold" if heading else "")

    def _title(self, title: str, tone: Tone = "") -> None:
        if title:
            self._say(strong(title), tone)

    def _say(self, text: Text, tone: Tone = "", *, indent: int = 0, hang: int = 2) -> None:
        """Write wrapped text, in bold if all of it is strong. `hang` indents its later lines."""
        bold = all(span.style == "strong" for span in spans(text))
        style = f"{'bold' * bold} {_COLOURS.get(tone, '')}".strip()
        for number, line in enumerate(self._lines_of(text, indent, hang)):
            self._add(" " * (indent + hang if number else indent) + line, style)

    def _lines_of(self, text: Text, indent: int = 0, hang: int = 2) -> list[str]:
        line, room = visible(unstyled(text)), max(self._width - indent - hang, _NARROWEST // 2)
        return [line] if cell_len(line) <= room + hang else wrapped(line, room)

    def _add(self, line: str, style: str = "") -> None:
        line = line.rstrip(" ")
        if style and self._console.is_terminal:
            with self._console.capture() as capture:
                self._console.print(StyledText(line, style), soft_wrap=True, end="")
            line = capture.get()
        self.lines.append(line)
