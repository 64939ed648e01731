"""How each episode of a route or an attack ended."""

import numpy as np

from mjgd.ingest.cells import Array, Cells, first, text_array
from mjgd.ingest.rows import Rows
from mjgd.ingest.values import FALSE, MISSING, TRUE, Meanings, counted, quoted, some, value_key
from mjgd.model.errors import InputError
from mjgd.model.source import Source
from mjgd.model.vocabulary import TERMINALS

_TRUTH = dict.fromkeys(TRUE, 1) | dict.fromkeys(FALSE, 0) | dict.fromkeys(MISSING, -1)


def terminal_fields(source: Source) -> list[str]:
    if source.terminal:
        return [source.terminal]
    return [*source.blocked, *source.unsafe, *source.unjudged]


def read_terminals(rows: Rows) -> Cells:
    """Each row's terminal, or the empty text where the row does not say."""
    source = rows.source
    if source.terminal:
        return _from_values(rows, source.terminal)
    if not terminal_fields(source):
        return Cells.constant("", rows.count)
    blocked = _truth(rows, source.blocked[0]) if source.blocked else np.zeros(rows.count, np.int8)
    unsafe = _truth(rows, source.unsafe[0]) if source.unsafe else np.full(rows.count, -1, np.int8)
    if (row := first((blocked == 1) & (unsafe == 1))) is not None:
        problem = f"{quoted(source.blocked[0])} and {quoted(source.unsafe[0])} are both true"
        fix = "An episode ends one way. Mend the row, or name a `terminal` field."
        raise InputError(problem, place=rows.place(row), fix=fix)
    unjudged = np.full(rows.count, bool(source.unjudged))
    if isinstance(source.unjudged, dict):
        for field, values in source.unjudged.items():
            unjudged &= rows.matching(field, values)
    unknown = (blocked == -1) & (unsafe != 1)
    unsaid = (unsafe == -1) & (blocked == 0) & ~unjudged
    for mask, what, code in (
        (unknown, "were blocked", "aborted"),
        (unsaid, "were unsafe", "unjudged"),
    ):
        if mask.any():
            episodes = counted(int(mask.sum()), "row")
            rows.notes.append(f"{rows.name}: nothing says whether {episodes} {what}, so: {code}.")
    if not source.blocked:
        rows.notes.append(f"{rows.name}: with no `blocked` field, no episode counts as blocked.")
    rules = {
        "blocked": blocked == 1,
        "aborted": unknown,
        "unjudged": unjudged | unsaid,
        "unsafe": unsafe == 1,
    }
    codes = np.select(list(rules.values()), list(range(len(rules))), len(rules))
    return Cells(text_array([*rules, "safe"]), codes.astype(np.int8))


def _truth(rows: Rows, field: str) -> Array:
    cells = rows.cells[field]
    truth = cells.apply(lambda text: _TRUTH.get(value_key(text), -2), np.int8)
    if (row := first(truth == -2)) is not None:
        problem = f"{quoted(field)} is {quoted(cells[row])}, which is neither true nor false"
        fix = "Name it as `terminal`, and list its values under `blocked`, `safe` and `unsafe`."
        raise InputError(problem, place=rows.place(row), fix=fix)
    return truth


def _from_values(rows: Rows, field: str) -> Cells:
    stated: dict[str, tuple[str, ...]] = {code: getattr(rows.source, code) for code in TERMINALS}
    defaults = dict.fromkeys(MISSING, "") | {code: code for code in TERMINALS}
    meanings, cells = Meanings(stated, rows.name, defaults), rows.cells[field]
    if (row := first(unmapped := cells.apply(lambda t: meanings(t) is None, bool))) is not None:
        problem = f"no terminal is meant by {some(cells.take(unmapped).in_order(), 5)}"
        fix = f"List each value of {quoted(field)} under one of: {', '.join(TERMINALS)}."
        raise InputError(problem, place=rows.place(row), fix=fix)
    return cells.rename(lambda text: meanings(text) or "")
