"""Strips of a drawing, laid out in points from the top left, and matplotlib to render them.

Text is measured before it is placed, in DejaVu Sans. That font comes with matplotlib, so every
machine gives one layout, and it is wider than the fonts that a browser puts in its place.
"""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import matplotlib
import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from mjgd.render.escaping import spelt_out, visible
from mjgd.render.report.formats import GENERATOR

INK, MUTED, RULE, FAINT, PAPER = "#1b2330", "#566070", "#aab2bf", "#e4e7ec", "#ffffff"
BLUE, BAND, RUST = "#17488f", "#d3dded", "#9a4508"

_FONT = "DejaVu Sans"
_FALLBACKS = "'DejaVu Sans', Helvetica, Arial, sans-serif"
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "mjgd", "pdf.fonttype": 42}
_METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Creator": GENERATOR, "Date": None, "Format": None, "Type": None},
    "pdf": {"Creator": GENERATOR, "CreationDate": None},
    "png": {"Software": GENERATOR},
}
_DPI, _MOST_PIXELS = 300, 30_000
_UNKNOWN_GLYPH_EMS = 1.3  # an emoji, in whichever font a browser finds
_PIECES = re.compile(r"[^ _/-]*[_/-]* *")


@dataclass(frozen=True)
class Type:
    size: float = 8
    colour: str = INK
    bold: bool = False

    @property
    def leading(self) -> float:
        return 1.35 * self.size

    def width(self, text: str) -> float:
        return self.size * sum(_advance(c, self.bold) or _unknown_advance(c) for c in text)


@cache
def _advance(character: str, bold: bool) -> float | None:
    """A character's width in ems, or None if the font lacks it."""
    name = f"DejaVuSans{'-Bold' if bold else ''}.ttf"
    font = get_font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)))
    if not font.get_char_index(ord(character)):
        return None
    font.set_size(100, 72)
    glyph = font.load_char(ord(character))
    return float(glyph.linearHoriAdvance) / 65536 / 100


def _unknown_advance(character: str) -> float:
    return 0 if unicodedata.combining(character) else _UNKNOWN_GLYPH_EMS


def has_glyph(character: str) -> bool:
    return None not in (_advance(character, False), _advance(character, True))


def wrap(text: str, room: float, style: Type) -> list[str]:
    """Lines no wider than `room`. A word that is wider breaks anywhere."""
    lines = [""]
    for piece in _PIECES.findall(text):
        for part in piece if style.width(piece.rstrip()) > room else [piece]:
            if lines[-1] and style.width((lines[-1] + part).rstrip()) > room:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


@dataclass
class Strip:
    """A band of the drawing. With `own_font`, text keeps to the glyphs that the file can embed."""

    own_font: bool = False
    height: float = 0
    spelt_out: bool = False
    artists: list[Artist] = field(default_factory=list)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        style: Type,
        *,
        room: float = float("inf"),
        align: Literal["left", "center", "right"] = "left",
    ) -> float:
        """Wrapped text whose top is at `y`. Returns where it ends."""
        text = visible(text)
        if self.own_font and not all(map(has_glyph, text)):
            text, self.spelt_out = spelt_out(text, has_glyph), True
        for line in wrap(text, room, style):
            self.artists.append(
                Text(
                    x,
                    y + 1.03 * style.size,
                    line,
                    color=style.colour,
                    fontsize=style.size,
                    fontfamily=_FONT,
                    fontweight="bold" if style.bold else "normal",
                    horizontalalignment=align,
                    parse_math=False,
                    usetex=False,
                    zorder=5,
                )
            )
            y += style.leading
        self.height = max(self.height, y)
        return y

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str, width: float, **style: Any
    ) -> None:
        style = {"solid_capstyle": "butt", "zorder": 2, **style}
        self.artists.append(Line2D(xs, ys, color=colour, linewidth=width, **style))

    def dots(
        self, xs: Sequence[float], ys: Sequence[float], size: float, colour: str, **style: Any
    ) -> None:
        style = {"marker": "o", "markeredgewidth": 0, "zorder": 3, **style}
        self.line(xs, ys, colour, 0, linestyle="none", markersize=size, **style)

    def box(self, x: float, y: float, width: float, height: float, fill: str, **style: Any) -> None:
        style = {"linewidth": 0, "zorder": 1, **style}
        self.artists.append(Rectangle((x, y), width, height, facecolor=fill, **style))


@contextmanager
def plain_settings() -> Iterator[None]:
    """Use matplotlib's default settings in the block, and restore the caller's afterwards."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # An SVG keeps its text, and the reader's own fonts supply such glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def render(strips: Sequence[Strip], width: float, file_format: str, margin: float = 0) -> bytes:
    """Render the strips, one under another. The output is reproducible byte for byte."""
    height = sum(strip.height for strip in strips) + 2 * margin
    figure = Figure(figsize=((width + 2 * margin) / 72, height / 72), facecolor=PAPER)
    top = height - margin
    for strip in strips:
        to_inches = Affine2D().scale(1, -1).translate(margin, top).scale(1 / 72)
        for artist in strip.artists:
            artist.set_transform(to_inches + figure.dpi_scale_trans)
            figure.add_artist(artist)
        top -= strip.height
    file = io.BytesIO()
    dpi = min(_DPI, 72 * _MOST_PIXELS / height)
    figure.savefig(file, format=file_format, dpi=dpi, metadata=_METADATA[file_format])
    if file_format != "svg":
        return file.getvalue()
    # Only within a tag: a name may spell the font too.
    named = re.compile(f"(<text [^>]*?)'{_FONT}'".encode())
    return named.sub(rb"\1" + _FALLBACKS.encode(), file.getvalue())
