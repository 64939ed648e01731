"""The tables of a Markdown document, whether written with pipes or in HTML."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit

from mjgd.analysis.bounds.tables.cells import NUMBER
from mjgd.analysis.bounds.tables.sheet import Row, TextTable, WideCell, span_width, spread

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# Footnote marks, corrections and code: no part of a cell's value.
_HIDDEN = ("sup", "s", "del", "script", "style")
_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:|> \t]+")


class _Html(HTMLParser):
    """The text of some HTML, and its tables as rows of cells with the line of each."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tables: list[list[tuple[int, list[WideCell]]]] = []
        self._text, self._hidden = "", list[str]()
        self._cell: tuple[int, int] | None = None  # the open cell's columns and rows
        self._below: dict[int, tuple[WideCell, int]] = {}  # by column: a cell, and its last row
        self.feed(html)
        self.close()

    @property
    def text(self) -> str:
        # A footnote's label may hold any character; mathematics between dollars is LaTeX.
        text = re.sub(r"\[\^[^]]*\]", "", self._text)
        if re.search(r"\$.+\$", text):
            from mjgd.analysis.bounds.tables.latex import latex_text

            text = re.sub(r"\$[^$]+\$", lambda m: latex_text(re.sub(r"\\?%", r"\\%", m[0])), text)
        return " ".join(text.split())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # A subscript on a number is its spread.
        if tag in _HIDDEN or (tag == "sub" and NUMBER.fullmatch(self._text.strip())):
            self._hidden.append(tag)
        if tag in ("tr", "td", "th"):
            self._end_cell()
        if tag == "table":
            self.tables.append([])
            self._below = {}
        elif tag == "tr" and self.tables:
            self.tables[-1].append((self.getpos()[0], []))
            self._fill_from_above()
        elif tag in ("td", "th") and self.tables and self.tables[-1]:
            columns, rows = (span_width(dict(attrs).get(key)) for key in ("colspan", "rowspan"))
            self._text, self._cell = "", (columns, rows)
        elif tag == "br" or (tag == "sub" and not self._text.endswith("F")):
            self._text += " "

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden:
            self._hidden.remove(tag)
        if tag in ("table", "tr", "td", "th"):
            self._end_cell()

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._text += data
        elif self._hidden == ["sup"] and self._text.endswith("10") and data[:1] in "-−":
            self._text += f"⁻{data[1:]}"

    def _end_cell(self) -> None:
        if self._cell and self.tables[-1]:
            (columns, rows), table = self._cell, self.tables[-1]
            cell = WideCell(self.text, columns)
            self._below[sum(span.columns for span in table[-1][1])] = cell, len(table) + rows - 1
            table[-1][1].append(cell)
            self._fill_from_above()
        self._cell = None

    def _fill_from_above(self) -> None:
        table, spans = self.tables[-1], self.tables[-1][-1][1]
        while (above := self._below.get(sum(s.columns for s in spans))) and above[1] >= len(table):
            spans.append(above[0])


def inline_text(source: str) -> str:
    """What a line of Markdown prints."""
    return _Html(_MARKDOWN.renderInline(source)).text


def markdown_sheets(source: str, name: str) -> Iterator[TextTable]:
    lines = re.split(r"\r\n?|\n", source)
    tokens = _MARKDOWN.parse(source)
    title, html_end = "", 0
    for index, token in enumerate(tokens):
        start, stop = token.map or (0, 0)
        if token.type == "heading_open":
            title = inline_text(tokens[index + 1].content)
        elif token.type in ("table_open", "paragraph_open"):
            # The parser pads and cuts rows to the header's width, so they are split again here.
            # It takes a table whose rule has another width for a paragraph.
            piped = [n for n in range(start, stop) if "|" in lines[n]]
            rule = next((n for n in piped if n - 1 in piped and _RULE.fullmatch(lines[n])), None)
            if rule is not None:
                filled = (n for n in piped if n == rule - 1 or n > rule)
                rows = [Row(f"{name}, line {n + 1}", _cells(lines[n])) for n in filled]
                yield TextTable(rows[0].place, rows, title)
        elif token.type == "html_block" and start >= html_end and "<table" in token.content.lower():
            # A blank line ends the block, though the table goes on.
            ends = (n + 1 for n in range(stop - 1, len(lines)) if "</table" in lines[n].lower())
            closed = token.content.lower().count("<table") == token.content.lower().count("</table")
            html_end = stop if closed else next(ends, len(lines))
            for table in _Html("\n".join(lines[start:html_end])).tables:
                rows = [Row(f"{name}, line {start + n}", spread(row)) for n, row in table if row]
                if rows:
                    yield TextTable(rows[0].place, rows, title)


def _cells(line: str) -> list[str]:
    cells = escapedSplit(line.lstrip("> \t").rstrip())
    return [inline_text(cell) for cell in cells[not cells[0] : len(cells) - (not cells[-1])]]
