"""The formats of a report."""

from pathlib import Path
from typing import Literal, NamedTuple, get_args

Format = Literal["html", "svg", "png", "pdf", "markdown", "latex", "bibtex", "csv", "json"]

FORMATS: tuple[Format, ...] = get_args(Format)
_BY_SUFFIX: dict[str, Format] = {f".{name}": name for name in FORMATS} | {
    ".htm": "html",
    ".md": "markdown",
    ".tex": "latex",
    ".bib": "bibtex",
}
FIGURES = ("svg", "png", "pdf")

# Written in each page's and figure's metadata, so that a later run knows it may replace the file.
GENERATOR = "mjgd report, for a Minimum Joint Guardrail Disclosure"


class Layout(NamedTuple):
    """How the figure is laid out when it stands alone."""

    width: Literal["page", "column"] = "page"
    panels: tuple[str, ...] = ()  # all, if none is named
    header: bool = True


def format_of(path: str | Path) -> Format | None:
    return _BY_SUFFIX.get(Path(path).suffix.lower())
