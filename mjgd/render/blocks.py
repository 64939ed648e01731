"""Blocks: what a result says, as plain data that each of `writers/` can write.

Every string here is text, never markup, so a user's text may go anywhere. A `role` names a CSS
class of the page, and other formats ignore it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# The colour of a block. `absent` marks what was not measured, or is not shown.
Tone = Literal["", "good", "caution", "bad", "quiet", "absent"]


@dataclass(frozen=True)
class Span:
    """Styled text within a line. `typed` keeps a user's line breaks where the format can."""

    text: str
    style: Literal["", "strong", "quiet", "code", "typed"] = ""
    link: str = ""  # the key of a section of the same page


Text: TypeAlias = str | Span | tuple[str | Span, ...]


def strong(text: str) -> Span:
    return Span(text, "strong")


def code(text: str) -> Span:
    return Span(text, "code")


def spans(text: Text) -> list[Span]:
    parts = text if isinstance(text, tuple) else (text,)
    return [Span(part) if isinstance(part, str) else part for part in parts if part]


def unstyled(text: Text) -> str:
    return "".join(span.text for span in spans(text))


@dataclass(frozen=True)
class Paragraph:
    text: Text
    tone: Tone = ""


@dataclass(frozen=True)
class Verbatim:
    """A line to copy, such as a command or a digest. It is never wrapped."""

    text: str


@dataclass(frozen=True)
class Items:
    """A list. A list within it holds the details of the entry before it."""

    entries: Sequence[Text | Verbatim | Items]
    title: str = ""
    tone: Tone = ""
    bullets: bool = False  # on a terminal and the page; Markdown has no list without them
    role: str = ""


@dataclass(frozen=True)
class Facts:
    """A list of names, each with its value."""

    entries: Sequence[tuple[str, Text]]
    title: str = ""


@dataclass(frozen=True)
class Bar:
    """A bar beside a table's row, in per cent: where it starts, and the range of where it ends."""

    start: float
    low: float
    high: float


@dataclass(frozen=True)
class Table:
    """A table whose first `left` columns are text, and the rest numbers.

    A row of one cell heads the rows below it, and the last cell of a short row spans the rest.
    A line break in `head` says where a terminal folds that column's title.
    """

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    left: int = 1
    notes: Sequence[str] = ()  # footnotes
    key: str = ""  # names it on the page
    minor: Sequence[int] = ()  # the columns that a phone drops, as the page has them further on
    records: bool = False  # on a terminal too narrow for its text, each row is a list instead
    bars: Sequence[Bar] = ()  # one for each row, drawn only on the page

    @property
    def one_line_head(self) -> list[str]:
        """The columns' titles for a format that wraps them itself, with a capital."""
        titles = (title.replace("-\n", "-").replace("\n", " ") for title in self.head)
        return [t[0].upper() + t[1:] if t[:2].isascii() and t[:2].isalpha() else t for t in titles]


@dataclass(frozen=True)
class Metric:
    """One figure of a summary: a rate and its bound, or what stands in their place."""

    title: str
    rate: str
    bound: str = ""
    words: str = ""
    setting: str = ""  # more words, where there is room
    brief: str = ""  # fewer words, where there is not
    # A terminal's first screen must have the main ones, and has the comparisons if it can.
    rank: Literal["main", "comparison", "detail"] = "main"
    role: str = ""

    @property
    def text(self) -> Text:
        bound, words = self.bound and f", {self.bound}", self.words and f" ({self.words})"
        return strong(f"{self.title}: {self.rate}"), bound + words

    def __str__(self) -> str:
        return unstyled(self.text)


@dataclass(frozen=True)
class Scorecard:
    """The figures to read first, under facts that say what they are figures of."""

    about: Sequence[tuple[str, str]]
    metrics: Sequence[Metric]


@dataclass(frozen=True)
class Checklist:
    """What was asked and what was found. Each entry is an outcome, then those two."""

    title: str
    entries: Sequence[tuple[str, str, str]]
    tone: Tone = ""


@dataclass(frozen=True)
class Drawing:
    """An SVG drawing in pieces, for a wide screen and a narrow one. Other formats give `label`."""

    label: str
    wide: Sequence[Element]
    narrow: Sequence[Element]
    role: str = ""


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. With no title it only groups them, on adjacent terminal lines."""

    title: str
    blocks: Sequence[Block]
    tone: Tone = ""
    key: str = ""  # its id on the page
    role: str = ""
    folded: bool = False  # shown on a click, where the format can do that


Block: TypeAlias = (
    Paragraph | Verbatim | Items | Facts | Table | Scorecard | Checklist | Drawing | Section
)


def note_items(notes: Sequence[str]) -> list[Block]:
    return [Items([f"Note: {note}" for note in notes])] if notes else []
