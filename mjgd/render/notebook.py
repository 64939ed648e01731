"""Blocks as HTML for a notebook, cut short so that the notebook stays small."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from mjgd.render.blocks import Block
from mjgd.render.writers.html import elements, html, tag

_MOST_ROWS = 200  # of tables and lists, with paragraphs
_ROWS = ("tr", "li", "dd", "p")
# Jupyter and Colab typeset what lies between dollar signs, except under these classes.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"
_STYLE = (
    "div.mjgd :is(th, td) { padding: .2em .5em; text-align: right }"
    "div.mjgd .number { white-space: nowrap }"
    "div.mjgd :is(.text, caption) { text-align: left }"
    "div.mjgd caption { caption-side: top; padding-top: 1em; font-weight: bold }"
    "div.mjgd :is(.plain, .beside) { list-style: none; padding-left: 1em }"
    "div.mjgd .cards { display: flex; flex-wrap: wrap; gap: 0 2em }"
    "div.mjgd .card { flex: 1 1 12em }"
    "div.mjgd .rate b { font-size: 1.6em }"
    "div.mjgd dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1em }"
    "div.mjgd dl :is(dt, dd) { float: none; width: auto; margin: 0 }"
)


def notebook_html(blocks: Iterable[Block]) -> str:
    root = tag("div", tag("style", _STYLE), *elements(blocks, 4), css=f"mjgd {_NO_MATHEMATICS}")
    if _cut(root, _MOST_ROWS) < 0:
        root.append(tag("p", tag("i", "The rest is in ", tag("code", "to_dict()"), ".")))
    return html(root)


def _cut(element: Element, room: int) -> int:
    """Remove all that follows the first `room` rows. Returns the room left, or -1 after a cut."""
    for index, child in enumerate(element):
        if not room:
            del element[index:]
            return -1
        if (room := _cut(child, room)) < 0:
            del element[index + 1 :]
            return -1
        room = max(room - (child.tag in _ROWS), 0)
    return room
