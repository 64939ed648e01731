"""Tables as plain `booktabs` floats, for a paper."""

from collections.abc import Iterable, Iterator, Sequence

from mjgd.model.wording import clipped
from mjgd.render.blocks import Table
from mjgd.render.escaping import latex as escaped
from mjgd.render.escaping import visible

_ROWS_PER_FLOAT = 45  # a float cannot run over a page
_LONGEST_NAME = 64
_CHARACTERS_IN_A_COLUMN = 54  # of a paper that has two


def latex(tables: Iterable[Table], comment: Sequence[str]) -> str:
    """A float for each table, labelled with its key; or several for a long one."""
    lines = [r"% Written by mjgd report. It needs \usepackage{booktabs}."]
    lines += [f"% {visible(sentence).replace('^^', '^ ^')}" for sentence in comment]
    for table in tables:
        for start in range(0, len(table.rows), _ROWS_PER_FLOAT):
            lines += _float(table, start)
    return "\n".join(lines)


def _float(table: Table, start: int) -> Iterator[str]:
    rows = [
        [clipped(cell, _LONGEST_NAME) for cell in row]
        for row in table.rows[start:][:_ROWS_PER_FLOAT]
    ]
    head = [
        title.capitalize().split("\n") if title.isascii() and title.islower() else title.split("\n")
        for title in table.head
    ]
    widths = [
        max(map(len, [*title, *(row[i] for row in rows if row[i:])])) + 2
        for i, title in enumerate(head)
    ]
    kind = "table" if sum(widths) <= _CHARACTERS_IN_A_COLUMN else "table*"
    caption = (
        f"{table.title} (continued)." if start else " ".join([f"{table.title}.", *table.notes])
    )
    aligned = ["l" if index < table.left else "r" for index in range(len(head))]
    yield from [r"\clearpage"] if start else []
    yield from (
        rf"\begin{{{kind}}}[tp]",
        r"\centering\footnotesize",
        rf"\caption{{{escaped(caption)}}}",
    )
    yield from [] if start else [rf"\label{{{table.key}}}"]
    yield from (r"\smallskip", rf"\begin{{tabular}}{{@{{}}{''.join(aligned)}@{{}}}}", r"\toprule")
    height = max(map(len, head))
    for line in zip(*([""] * (height - len(title)) + title for title in head), strict=True):
        yield " & ".join(map(escaped, line)) + r" \\"
    yield r"\midrule"
    yield from (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    yield from (r"\bottomrule", r"\end{tabular}", rf"\end{{{kind}}}")
