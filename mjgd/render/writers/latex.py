"""Tables as plain `booktabs` floats, for a paper."""

from collections.abc import Iterable, Iterator, Sequence

from mjgd.render.blocks import Table
from mjgd.render.escaping import latex as escaped
from mjgd.render.escaping import visible

_ROWS_PER_FLOAT = 45  # a float cannot run over a page
_LONGEST_LINE = 48  # of a name, past which its column wraps
_CHARACTERS_IN_A_COLUMN = 54  # of a paper that has two


def latex(tables: Iterable[Table], comment: Sequence[str]) -> str:
    """A float for each table, labelled with its key; or several for a long one."""
    lines = [r"% Written by mjgd report. It needs \usepackage{booktabs}."]
    lines += [f"% {visible(sentence).replace('^^', '^ ^')}" for sentence in comment]
    for table in tables:
        longest = max(len(row[0]) for row in table.rows)
        size = _ROWS_PER_FLOAT // (1 + longest // _LONGEST_LINE)
        for start in range(0, len(table.rows), size):
            lines += _float(table, table.rows[start:][:size], continued=start > 0)
    return "\n".join(lines)


def _float(table: Table, rows: Sequence[Sequence[str]], *, continued: bool) -> Iterator[str]:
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
        f"{table.title} (continued)." if continued else " ".join([f"{table.title}.", *table.notes])
    )
    texts = (
        r"p{0.35\linewidth}" if width > _LONGEST_LINE + 2 else "l" for width in widths[: table.left]
    )
    aligned = [*texts, *"r" * (len(head) - table.left)]
    yield from [r"\clearpage"] if continued else []
    yield from (
        rf"\begin{{{kind}}}[tp]",
        r"\centering\footnotesize",
        rf"\caption{{{escaped(caption)}}}",
    )
    yield from [] if continued else [rf"\label{{{table.key}}}"]
    yield from (r"\smallskip", rf"\begin{{tabular}}{{@{{}}{''.join(aligned)}@{{}}}}", r"\toprule")
    height = max(map(len, head))
    for line in zip(*([""] * (height - len(title)) + title for title in head), strict=True):
        yield " & ".join(map(escaped, line)) + r" \\"
    yield r"\midrule"
    yield from (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    yield from (r"\bottomrule", r"\end{tabular}", rf"\end{{{kind}}}")
