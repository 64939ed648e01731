"""Tables as LaTeX floats, for a paper."""

import math
from collections.abc import Iterable, Iterator, Sequence

from mjgd.render.blocks import Paragraph, Table, unstyled
from mjgd.render.escaping import latex as escaped

_LINES_PER_FLOAT = 40  # a LaTeX table cannot run over a page
_CHARACTERS_PER_LINE = 85


def latex(blocks: Iterable[Paragraph | Table]) -> str:
    """A float for each table, or several for a long one. Paragraphs go in the next table's."""
    lines, above = [r"% Written by mjgd report. It needs \usepackage{array,booktabs}."], ""
    for block in blocks:
        if isinstance(block, Paragraph):
            above = f"{above} {unstyled(block.text)}".strip()
        else:
            lines += _floats(block, above)
            above = ""
    return "\n".join(lines)


def _floats(table: Table, above: str) -> Iterator[str]:
    runs = _split_into_pages(table, above)
    for number, rows in enumerate(runs):
        if number:
            yield r"\clearpage"
        yield r"\begin{table*}[tp]"
        yield r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"
        yield rf"\caption[]{{{escaped(table.title)}{' (continued)' if number else ''}.}}"
        if above and not number:
            yield rf"{{\raggedright {escaped(above)}\par}}"
        yield r"\smallskip"
        yield from _tabular(table, rows)
        if table.notes and rows is runs[-1]:
            yield rf"\par\smallskip\raggedright\scriptsize {escaped(' '.join(table.notes))}\par"
        yield r"\end{table*}"


def _tabular(table: Table, rows: Sequence[Sequence[str]]) -> Iterator[str]:
    columns = len(table.head)
    yield r"\begin{tabular}{@{}"
    for index, share in enumerate(_column_widths(table)):
        align = r"\raggedright" if index < table.left else r"\raggedleft"
        yield rf"  >{{{align}\arraybackslash}}p{{\dimexpr {share:.3f}\linewidth-8pt}}"
    yield from ("@{}}", r"\toprule", " & ".join(map(escaped, table.one_line_head)) + r" \\")
    yield r"\midrule"
    for number, row in enumerate(rows):
        *cells, last = map(escaped, row)
        if not cells:
            yield from [r"\addlinespace"] if number else []
            wide = r"@{}p{0.97\linewidth}@{}"
            last = rf"\multicolumn{{{columns}}}{{{wide}}}{{\raggedright\itshape {last}}}"
        elif len(row) < columns:
            last = rf"\multicolumn{{{columns - len(cells)}}}{{c}}{{{last}}}"
        yield " & ".join([*cells, last]) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}")


def _column_widths(table: Table) -> list[float]:
    """Each column's share of the line: enough for its longest word, and more for longer cells."""
    full = [row for row in table.rows if len(row) == len(table.head)]
    widths = []
    for column, title in enumerate(table.one_line_head):
        cells = [row[column] for row in full]
        longest = max(map(len, [*cells, *title.split()]))
        widths.append(2 + min(max(longest, 12 if column < table.left else 7), 30))
    widths = [max(width, sum(widths) // 12) for width in widths]  # room for a title's word
    return [width / sum(widths) for width in widths]


def _split_into_pages(table: Table, above: str) -> list[list[Sequence[str]]]:
    """The rows in runs that each fit a page, by an estimate of the lines that they wrap to."""
    rooms = [share * _CHARACTERS_PER_LINE for share in _column_widths(table)]
    runs: list[list[Sequence[str]]] = [[]]
    used = len(above) // _CHARACTERS_PER_LINE
    for row in table.rows:
        cells = zip(row, rooms if len(row) > 1 else [_CHARACTERS_PER_LINE], strict=False)
        lines = max(math.ceil(len(cell) / room) for cell, room in cells)
        if runs[-1] and used + lines > _LINES_PER_FLOAT:
            runs.append([])
            used = 0
        runs[-1].append(row)
        used += lines
    return runs
