"""Blocks as HTML elements, for the page and for notebooks. ElementTree escapes every text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from mjgd.render.blocks import (
    Bar,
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
    Verbatim,
    code,
    spans,
    strong,
)
from mjgd.render.escaping import visible

Node = str | Element

_CHARACTERS_IN_A_LINE = 56  # of a table's numbers, on the page
_LONGEST_RATE = 8  # characters that a card shows at full size
_TAGS = {"strong": "b", "quiet": "small", "code": "code", "typed": "bdi"}
# A count or a rate with its range, and in prose with its denominator too.
_NUMBER = r"\d[\d,.]{0,24}%?"
_RANGE = re.compile(rf"(?<![\d,.])({_NUMBER}(?:(?:-| to ){_NUMBER}))")
_COUNT = re.compile(rf"(?<![\d,.])(?!^)({_NUMBER}(?:(?:-| to | of ){_NUMBER}){{1,2}})")


def tag(name: str, *content: Node, css: str = "", **attributes: str) -> Element:
    """An element with these classes. `_` in an attribute's name is `-`; empty ones are left out."""
    given = {"class": " ".join(css.split()), **attributes}
    element = Element(name, {k.replace("_", "-"): visible(v) for k, v in given.items() if v})
    for node in content:
        if isinstance(node, Element):
            element.append(node)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + visible(node)
        else:
            element.text = (element.text or "") + visible(node)
    return element


def html(element: Element) -> str:
    return tostring(element, encoding="unicode", method="html")


def elements(blocks: Iterable[Block], level: int) -> Iterator[Element]:
    """An element for each block, on a line of its own. `level` is that of their headings."""
    for block in blocks:
        element = _element(block, level)
        element.tail = "\n"
        yield element


def _element(block: Block, level: int) -> Element:
    match block:
        case Paragraph(text, tone):
            return tag("p", *_inline(text), css=tone)
        case Verbatim(text):
            return tag("pre", text)
        case Items(title=title, tone=tone, role=role):
            return tag("div", *_heading(title, level), _list(block), css=f"items {tone} {role}")
        case Facts(facts, title):
            pairs = ((tag("dt", name), tag("dd", *_inline(text))) for name, text in facts)
            return tag("div", *_heading(title, level), _definitions(pairs), css="facts")
        case Checklist(title, entries, tone):
            listing = _definitions(_checked(*entry) for entry in entries)
            return tag("div", *_heading(title, level), listing, css=f"checklist {tone}")
        case Table():
            notes = (tag("p", note, css="quiet") for note in block.notes)
            return tag("div", tag("div", _table(block), css="scrolls"), *notes)
        case Scorecard():
            return _scorecard(block, level)
        case Drawing(label, wide, narrow, role):
            layouts = tag("div", *wide, css="wide"), tag("div", *narrow, css="narrow")
            return tag("figure", *layouts, css=role, aria_label=label)
        case Section(title, inner, tone, key, role, folded):
            top = [tag("summary", title)] if folded else _heading(title, level)
            body = elements(inner, level + bool(title and not folded))
            return tag(
                "details" if folded else "section", *top, *body, css=f"{tone} {role}", id=key
            )


def _heading(title: str, level: int) -> list[Element]:
    return [tag(f"h{min(level, 6)}", title)] if title else []


def _inline(text: Text, unbroken: re.Pattern[str] | None = None) -> Iterator[Node]:
    """The text's nodes. A browser breaks no match of `unbroken` across lines."""
    for span in spans(text):
        if span.link:
            yield tag("a", span.text, href=f"#{span.link}")
        elif span.style:
            lines = re.split("\r?\n", span.text) if span.style == "typed" else [span.text]
            styled = Element(_TAGS[span.style])
            styled.text = "\n".join(map(visible, lines))
            yield styled
        else:
            for index, part in enumerate(unbroken.split(span.text) if unbroken else [span.text]):
                yield tag("span", part, css="number") if index % 2 else part


def _list(items: Items) -> Element:
    listing = tag("ul", css="" if items.bullets else "plain")
    for entry in items.entries:
        if isinstance(entry, Items):
            (listing[-1] if len(listing) else listing).append(_list(entry))
        else:
            text = code(entry.text) if isinstance(entry, Verbatim) else entry
            listing.append(tag("li", *_inline(text, _COUNT if items.bullets else None)))
    return listing


def _definitions(pairs: Iterable[tuple[Element, Element]]) -> Element:
    return tag("dl", *(element for pair in pairs for element in pair))


def _checked(outcome: str, asked: str, found: str) -> tuple[Element, Element]:
    detail: list[Node] = (
        [" ", tag("span", "(", *_inline(found, _COUNT), ")", css="quiet")] if found else []
    )
    name = tag("dt", outcome, css=outcome.lower().replace(" ", "-"))
    return name, tag("dd", tag("b", asked), *detail)


def _scorecard(card: Scorecard, level: int) -> Element:
    about = (
        tag("p", *_inline((strong(f"{name}:"), f" {text}.")), css="ships")
        for name, text in card.about
    )
    cards = (_card(metric, level) for metric in card.metrics if metric.rank == "main")
    others = [tag("li", *_inline(m.text, _COUNT)) for m in card.metrics if m.rank != "main"]
    beside = [tag("ul", *others, css="beside")] if others else []
    return tag("div", *about, tag("div", *cards, css="cards"), *beside)


def _card(metric: Metric, level: int) -> Element:
    bound: list[Node] = [" ", tag("span", metric.bound)] if metric.bound else []
    parts = [*_heading(metric.title, level), tag("p", tag("b", metric.rate), *bound, css="rate")]
    if words := metric.words:
        words = words if metric.bound else words[0].upper() + words[1:]
        setting = [tag("span", f", {metric.setting}", css="quiet")] if metric.setting else []
        parts.append(tag("p", *_inline(words, _COUNT), *setting, "."))
    size = "long" if len(metric.rate) > _LONGEST_RATE else ""
    return tag("div", *parts, css=f"card {metric.role} {size} {'' if bound else 'unmeasured'}")


def _table(table: Table) -> Element:
    """A table. Its classes say how a phone stacks it: see `page.css`."""
    head, left, fit = table.one_line_head, table.left, _fit(table)
    kinds = ["text" if i < left else "minor" if i in table.minor else "" for i in range(len(head))]
    kinds[-1] = "basis" if head[-1] == "Basis" else kinds[-1]
    labelled = not table.minor and (fit == "cramped" or kinds.count("") > 5)
    titles = [
        tag("th", title, css=kind, scope="col") for title, kind in zip(head, kinds, strict=True)
    ]
    titles += [tag("th", "Share of the items", css="bar", scope="col")] if table.bars else []
    rows = [_row(row, kinds, head if labelled else ()) for row in table.rows]
    for row, bar in zip(rows, table.bars, strict=False):
        row.append(_bar(bar))
    classes = {"short": len(rows) < 16, "counts": left == 1, "labelled": labelled}
    return tag(
        "table",
        *([tag("caption", table.title)] if table.title else []),
        *([tag("thead", tag("tr", *titles))] if any(head) else []),
        tag("tbody", *rows),
        css=" ".join(["stacked", fit, *(name for name, applies in classes.items() if applies)]),
        data_table=table.key,
    )


def _row(cells: Sequence[str], kinds: Sequence[str], labels: Sequence[str]) -> Element:
    """A row. `labels` are the titles that a phone repeats in each cell."""
    if len(cells) == 1:
        return tag("tr", tag("th", cells[0], css="text", colspan=str(len(kinds))), css="group")
    row, missing = tag("tr", tag("th", cells[0], css="text", scope="row")), len(kinds) - len(cells)
    for index, cell in enumerate(cells[1:], 1):
        content = _inline(cell, None if kinds[index] == "text" else _RANGE)
        label = labels[index] if labels and not missing else ""
        row.append(tag("td", *content, css=kinds[index], data_label=label))
    if missing:
        row[-1].set("colspan", str(missing + 1))
    return row


def _fit(table: Table) -> str:
    """How a table's numbers fit a line: each `whole`, `wrapped` at spaces, or `cramped` even so."""
    full = [row[table.left :] for row in table.rows if len(row) == len(table.head)]
    titles = [max(each.split(), key=len, default="") for each in table.one_line_head[table.left :]]
    columns = list(zip(titles, *full, strict=True))
    if sum(max(map(len, column)) + 2 for column in columns) <= _CHARACTERS_IN_A_LINE:
        return "whole"
    words = sum(max(map(len, " ".join(column).split()), default=0) + 2 for column in columns)
    return "wrapped" if words <= _CHARACTERS_IN_A_LINE else "cramped"


def _bar(bar: Bar) -> Element:
    svg = tag("svg", aria_hidden="true")
    parts = {"all": (0, 100), "may": (bar.low, bar.high), "adds": (0, bar.low)}
    for name, (start, end) in (parts | {"earlier": (0, bar.start)}).items():
        if end > start:
            size = {"x": f"{start:.2f}%", "width": f"{end - start:.2f}%", "height": "100%"}
            SubElement(svg, "rect", {"class": name, **size})
    return tag("td", svg, css="bar")
