"""Blocks as GitHub's Markdown, in which every text stays text."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from mjgd.render import escaping
from mjgd.render.blocks import (
    Block,
    Checklist,
    Drawing,
    Facts,
    Items,
    Paragraph,
    Scorecard,
    Section,
    Table,
    Text,
    Verbatim,
    code,
    spans,
    strong,
)

COMMENT_LENGTH = 60_000  # characters; GitHub takes a comment of 65,536
_MARKED = ("strong", "code")  # the styles that Markdown has
_FOLD, _UNFOLD = "<details><summary>", "</details>"


def markdown(blocks: Iterable[Block], *, longest: float = float("inf")) -> str:
    """The blocks as Markdown, cut short after `longest` characters."""
    lines, open_folds = list[str](), 0
    for line in _blocks(blocks, top=True):
        if (longest := longest - len(line) - 1) < 0:
            lines += ["", "Cut short here. `--format json` has the rest.", ""]
            lines += [_UNFOLD] * open_folds
            break
        open_folds += line.startswith(_FOLD) - (line == _UNFOLD)
        lines.append(line)
    return "\n".join(lines).rstrip()


def _blocks(blocks: Iterable[Block], *, top: bool = False) -> Iterator[str]:
    """Lines, with a blank one after each block. Only a section at the `top` has a heading."""
    for block in blocks:
        match block:
            case Paragraph(text) | Drawing(text):
                yield from (_inline(text), "")
            case Verbatim(text):
                yield from (_inline(code(text)), "")
            case Items():
                yield from (*_title(block.title), *_entries(block, ""), "")
            case Facts(facts, title):
                lines: list[Text] = [(strong(f"{name}:"), " ", *spans(t)) for name, t in facts]
                yield from _blocks([Items(lines, title)])
            case Scorecard(about, metrics):
                lines = [(strong(f"{name}:"), f" {text}") for name, text in about]
                yield from _blocks([Items([*lines, *(metric.text for metric in metrics)])])
            case Checklist(title, entries):
                yield from _table(Table(["Outcome", "Asked", "Found"], entries, title, left=3))
            case Table():
                yield from _table(block)
            case Section(title, inner, folded=True):
                yield from (f"{_FOLD}{_inline(title)}</summary>", "", *_blocks(inner), _UNFOLD, "")
            case Section(title, inner):
                yield from (f"### {_inline(title)}", "") if top and title else _title(title)
                yield from _blocks(inner)


def _title(title: str) -> tuple[str, ...]:
    return (_inline(strong(title)), "") if title else ()


def _entries(items: Items, indent: str) -> Iterator[str]:
    for entry in items.entries:
        if isinstance(entry, Items):
            yield from _entries(entry, indent + "  ")
        else:
            yield f"{indent}- {_inline(code(entry.text) if isinstance(entry, Verbatim) else entry)}"


def _table(table: Table) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    columns = len(table.head)
    yield from _title(table.title)
    yield line(map(_inline, table.one_line_head))
    yield line(":--" if index < table.left else "--:" for index in range(columns))
    for row in table.rows:
        cells = [_inline(strong(row[0]))] if len(row) == 1 else map(_inline, row)
        yield line([*cells, *[""] * (columns - len(row))])
    yield ""
    yield from _blocks(map(Paragraph, table.notes))


def _inline(text: Text) -> str:
    """One line. Unstyled neighbours are escaped as one text, as together they might be markup."""
    parts = []
    for style, run in groupby(
        spans(text), lambda span: span.style if span.style in _MARKED else ""
    ):
        words = escaping.visible("".join(span.text for span in run))
        if inner := words.strip():
            shown = f"`{inner}`" if style == "code" and "`" not in inner else ""
            shown = shown or escaping.markdown(inner)
            words = words.replace(inner, f"**{shown}**" if style == "strong" else shown, 1)
        parts.append(words)
    return "".join(parts).strip()
