"""Inline SVG. Styles move to the page's stylesheet, the only one that its CSP allows."""

from collections.abc import Callable, Iterable, Sequence
from xml.etree import ElementTree

from mjgd.render.blocks import Drawing
from mjgd.render.report.canvas import Strip, render
from mjgd.render.report.figure import NARROW, WIDE

_LINK = "{http://www.w3.org/1999/xlink}href"
_MARGIN = 1


class Drawings:
    def __init__(self) -> None:
        self._classes: dict[str, str] = {}
        self._drawn = 0

    def block(
        self, label: str, draw: Callable[[float], Iterable[Sequence[Strip]]], *, role: str
    ) -> Drawing:
        """A drawing at both widths. `draw` takes a width, and gives the pieces."""
        wide, narrow = ([self._svg(run, width) for run in draw(width)] for width in (WIDE, NARROW))
        return Drawing(label, wide, narrow, role)

    def _svg(self, strips: Sequence[Strip], width: float) -> ElementTree.Element:
        root = ElementTree.fromstring(render(strips, width, "svg", _MARGIN))
        self._drawn += 1
        root.attrib = {"viewBox": root.attrib["viewBox"]}
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.tail = None
            if element.tag != "text":
                element.text = None
            self._rewrite(element)
        # Before the drawing come its metadata, and a style that would reach the whole page.
        root[:] = root.findall("g")
        return root

    def _rewrite(self, element: ElementTree.Element) -> None:
        """Styles become classes, and ids are dropped or made unique to this drawing."""
        if style := element.attrib.pop("style", None):
            element.set("class", self._classes.setdefault(style, f"s{len(self._classes)}"))
        if (name := element.attrib.pop("id", None)) and element.tag == "path":
            element.set("id", f"{name}-{self._drawn}")
        if target := element.attrib.pop(_LINK, None):
            element.set("href", f"{target}-{self._drawn}")
        if outline := element.get("d"):
            element.set("d", " ".join(outline.split()))

    @property
    def stylesheet(self) -> str:
        return "".join(f".{name}{{{style}}}\n" for style, name in self._classes.items())
