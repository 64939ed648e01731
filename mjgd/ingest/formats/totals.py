"""Tell a table's last row of totals from an item that happens to be named "total"."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mjgd.ingest.doubts import keeps_old_reading
from mjgd.ingest.values import value_key

_TOTAL = "(grand )?totals?"
_STATISTIC = "sum|avg|overall|median|std|stdev|min|max"
TOTAL = re.compile(rf"(({_TOTAL}|average|mean)( [a-z]+)?|{_STATISTIC})\b:?", re.IGNORECASE)
_TOTAL_BEFORE_1_2 = re.compile(f"{_TOTAL}:?", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:\.(\d+))?")


def is_total(row: Sequence[str]) -> bool:
    """Whether a row is a word such as "total" or "average", followed only by numbers."""
    return (
        bool(row and TOTAL.fullmatch(row[0].strip()))
        and (not keeps_old_reading() or bool(_TOTAL_BEFORE_1_2.fullmatch(row[0].strip())))
        and len(row) > 1
        and all(re.fullmatch(r"[-\d.,%\s]*", cell) for cell in row[1:])
    )


def holds_totals(row: Sequence[str], above: Iterable[Sequence[str]]) -> bool:
    """Whether each number is its column's sum; or a count or rate, in a row unlike the items."""
    columns = [Counter[str]() for _ in row[1:]]
    for other in above:
        for column, cell in zip(columns, other[1:], strict=False):
            column[value_key(cell)] += 1
    pairs = [(cell.strip(), column) for cell, column in zip(row[1:], columns, strict=True)]
    filled = [(cell, column) for cell, column in pairs if cell]
    is_unlike = any(value_key(cell) not in column for cell, column in pairs)
    return bool(filled) and all(_sums_up(*pair, rates=is_unlike) for pair in filled)


def _sums_up(cell: str, column: Counter[str], *, rates: bool) -> bool:
    """Whether a cell is a figure of its column, to the digits shown, whichever its decimal mark."""
    scale, digits = 100 if "%" in cell else 1, re.sub(r"[%\s]", "", cell)
    spellings = digits.replace(",", ""), digits.replace(".", "").replace(",", ".")
    return any(
        abs(float(match[0]) - figure * scale) <= 0.5001 * 10 ** -len(match[1] or "")
        for match in filter(None, map(_NUMBER.fullmatch, spellings))
        for figure in _figures(column, rates=rates)
    )


def _figures(column: Counter[str], *, rates: bool) -> Iterator[float]:
    """The numbers' sum or each word's count. `rates` adds their means, and the cells filled."""
    numbers = {text: count for text, count in column.items() if _NUMBER.fullmatch(text)}
    sums = [sum(float(text) * n for text, n in numbers.items())] if numbers else column.values()
    yield from sums
    if rates:
        yield (filled := column.total() - column[""])
        yield from (figure / (sum(numbers.values()) or filled or 1) for figure in sums)
