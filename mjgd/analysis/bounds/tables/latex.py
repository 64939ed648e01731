"""The tables of a LaTeX source. pylatexenc parses it; no macro is run and no file is included."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from pylatexenc import latexwalker, macrospec
from pylatexenc.latex2text import LatexNodes2Text

from mjgd.analysis.bounds.tables.sheet import Row, TextTable, WideCell, span_width, spread
from mjgd.model.errors import InputError

# Arguments are written as pylatexenc does: `{` is required, `[` optional and `*` a star.
_TABULARS = {
    **dict.fromkeys(("tabular", "longtable", "tblr", "NiceTabular"), "[{"),
    **dict.fromkeys(("tabular*", "tabularx", "tabulary"), "{[{"),
}
# Macros that print nothing of a cell's value.
_DROPPED = {
    **dict.fromkeys(("toprule", "midrule", "bottomrule", "addlinespace", "footnotemark"), "["),
    **dict.fromkeys(("cline", "cdashline", "hhline", "Xhline", "noalign", "label", "ref"), "{"),
    **dict.fromkeys(("tnote", "textsuperscript", "phantom", "hphantom"), "{"),
    **dict.fromkeys(("sout", "ding"), "{"),
    **dict.fromkeys(("cite", "citep", "citet", "parencite", "autocite"), "*[[{"),
    **dict.fromkeys(("rowcolor", "cellcolor", "color", "arrayrulecolor", "footnote"), "[{"),
    **dict.fromkeys(("hspace", "vspace", "caption", "includegraphics"), "*[{"),
    "specialrule": "{{{",
    "rule": "[{{",
}
# Macros that print their last argument.
_WRAPPERS = {
    **dict.fromkeys(("multicolumn", "resizebox"), "{{{"),
    **dict.fromkeys(("textcolor", "colorbox", "rotatebox", "parbox"), "[{{"),
    **dict.fromkeys(("makecell", "thead", "shortstack", "num"), "[{"),
    **dict.fromkeys(("href", "scalebox", "raisebox"), "{{"),
    "textsubscript": "{",
    "multirow": "[{[{[{",
}
_LAYOUT = re.compile(r".*(line|rule|size|strut|skip)|end.*|q?quad|small|tiny|bf|it|centering")
_ROW_ENDS = ("\\", "tabularnewline")
_TRIMMED_RULE = re.compile(r"\\cmidrule\s*(\[[^]\n]*\])?\s*(\([^)\n]*\))?\s*\{[^}\n]*\}")
# A superscript is a footnote mark, and a subscript on a number is its spread.
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_SCRIPT = re.compile(rf"\^\s*({_GROUP}|[^\s{{}}])|(?<=[\d%{{}}])_{_GROUP}")
_NEGATIVE_POWER = re.compile(r"(?<=10)\}*\^\{[-−](\d+)\}")
# Stands for a macro that prints nothing known. After a number, as in 92.5\std{3} or
# 92.5{\tiny 3}, it sets a spread or a change.
_SILENT = "\ue000"
_TRAILING_NUMBER = re.compile(
    rf"^((?:[{{}} ]|{_SILENT}(?!\{{))*[\d.,]+%?[{{}} ]*){_SILENT}[{{ ]*[-+−]?[\d.]+%?[{{}} ]*$"
)
# pandas leaves % bare, as in `TPR (%) & 92.5% \\`, where LaTeX would drop the rest of the row.
_ROW_LINE = re.compile(r"^(?:(?!\\\\)[^%\n]|(?<=[\d(\\])%)*\\\\", re.MULTILINE)
_SYMBOLS = LatexNodes2Text()


@cache
def _context() -> Any:
    context = latexwalker.get_default_latex_context_db()
    macros = {**_DROPPED, **_WRAPPERS}
    context.add_context_category(
        "tables",
        macros=[macrospec.MacroSpec(name, arguments) for name, arguments in macros.items()],
        environments=[macrospec.EnvironmentSpec(name, spec) for name, spec in _TABULARS.items()],
        prepend=True,
    )
    return context


def _walker(source: str) -> Any:
    return latexwalker.LatexWalker(source, latex_context=_context(), tolerant_parsing=True)


def latex_text(source: str) -> str:
    """What a piece of LaTeX prints, less its footnote marks and citations."""
    return _text(_walker(source).get_latex_nodes()[0])


def latex_sheets(source: str, name: str) -> list[TextTable]:
    source = _ROW_LINE.sub(lambda row: re.sub(r"(?<!\\)%", r"\\%", row[0]), source)
    walker = _walker(_TRIMMED_RULE.sub(" ", source))
    sheets = []
    for tabular, caption in _tabulars(walker.get_latex_nodes()[0], ""):
        place = f"{name}, line {walker.pos_to_lineno_colno(tabular.pos)[0]}"
        if not re.search(r"\\end\s*\{[^{}]*\}$", tabular.latex_verbatim()):
            fix = "Close each { and $ in it, write % as \\%, and end it with \\end."
            raise InputError("this table does not end", place=place, fix=fix)
        rows = [
            Row(f"{name}, line {walker.pos_to_lineno_colno(start)[0]}", spread(spans))
            for start, spans in _rows(tabular.nodelist)
        ]
        if rows:
            sheets.append(TextTable(place, rows, caption))
    return sheets


def _arguments(node: Any) -> list[Any]:
    parsed = getattr(node, "nodeargd", None)
    return [argument for argument in getattr(parsed, "argnlist", None) or () if argument]


def _macro(node: Any) -> str | None:
    return getattr(node, "macroname", None)


def _tabulars(nodes: Sequence[Any], caption: str) -> Iterator[tuple[Any, str]]:
    """Each outermost tabular, with the caption beside it."""
    captions = (_text(_arguments(node)[-1:]) for node in nodes if _macro(node) == "caption")
    caption = next(captions, caption)
    for node in nodes:
        environment = getattr(node, "environmentname", None)
        if environment in _TABULARS:
            yield node, caption
        elif environment != "comment":
            yield from _tabulars([*_arguments(node), *getattr(node, "nodelist", ())], caption)


def _rows(nodes: Sequence[Any]) -> Iterator[tuple[int, list[WideCell]]]:
    """Each row that prints something, with a position in its first line."""
    rows: list[list[list[Any]]] = [[[]]]
    starts: dict[int, int] = {}
    for node in nodes:
        if _macro(node) in _ROW_ENDS:
            starts.setdefault(len(rows) - 1, node.pos)
            rows.append([[]])
        elif getattr(node, "specials_chars", None) == "&":
            starts.setdefault(len(rows) - 1, node.pos)
            rows[-1].append([])
        else:
            rows[-1][-1].append(node)
    for index, row in enumerate(rows):
        # \multirow{-3} stands in the last of its three rows.
        for column, cell in enumerate(row):
            height = _first_argument(cell, "multirow")
            for above in rows[:index][::-1][: span_width(height[1:]) - 1 if "-" in height else 0]:
                if len(above) == len(row) and not _text(above[column]):
                    above[column] = cell
    for index, row in enumerate(rows):
        spans = [WideCell(_text(c), span_width(_first_argument(c, "multicolumn"))) for c in row]
        if any(span.text for span in spans):
            if not spans[0].text:
                spans[0] = spans[0]._replace(text=_own_macro(row[0]))
            yield starts.get(index, nodes[-1].pos), spans


def _own_macro(nodes: Sequence[Any]) -> str:
    """The name of a macro that the authors defined, such as \\ours, which stands for its text."""
    for node in reversed(nodes):
        name = _macro(node) or ""
        if name.isalpha() and name not in _DROPPED and not _LAYOUT.fullmatch(name):
            inner = _arguments(node)[-1:]
            return _own_macro(inner) if inner else name
        if name := _own_macro(getattr(node, "nodelist", ())):
            return name
    return ""


def _first_argument(cell: Sequence[Any], macro: str) -> str:
    return next((_text(_arguments(node)[:1]) for node in cell if _macro(node) == macro), "")


def _text(nodes: Sequence[Any]) -> str:
    text = _TRAILING_NUMBER.sub(r"\1", "".join(map(_printed, nodes)).strip())
    text = _NEGATIVE_POWER.sub(r"⁻\1", text.replace(_SILENT, ""))
    text = _SCRIPT.sub("", re.sub(r"F[{}]*_\{?1", "F1", text))
    # Two numbers in groups side by side, as in \score{92}{3}, must not run together.
    text = re.sub(r"(?<=[\d%])[{}]+(?=\d)", " ", text)
    return " ".join(re.sub("[{}]", "", text).split())


def _printed(node: Any) -> str:
    """A node's text. Groups keep their braces."""
    if isinstance(node, latexwalker.LatexCharsNode):
        return str(node.chars)
    if isinstance(node, latexwalker.LatexCommentNode) or _macro(node) in _DROPPED:
        return ""
    if _macro(node) in (*_ROW_ENDS, "newline"):
        return " "
    if _macro(node) == "textsubscript":
        return "_" + "".join(map(_printed, _arguments(node)))
    if hasattr(node, "nodelist"):
        return "{" + "".join(map(_printed, node.nodelist)) + "}"
    if arguments := _arguments(node):
        accent = len(_macro(node) or "") == 1
        return str(_SYMBOLS.node_to_text(node)) if accent else _printed(arguments[-1])
    return "" if _macro(node) in ("input", "include") else _SYMBOLS.node_to_text(node) or _SILENT
