"""Read each episode's terminal, or its blocked, unsafe and unjudged flags."""

import numpy as np

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.mapping.error_fields import ENDING
from mjgd.ingest.mapping.failures import mark_unmapped_failures
from mjgd.ingest.mapping.source_rows import ALL, SourceRows
from mjgd.ingest.values import FALSE, MISSING, TRUE, Meanings, quoted, some_quoted, value_key
from mjgd.model.errors import InputError
from mjgd.model.vocabulary import DECISIONS, TERMINALS
from mjgd.tensors.arrays import text_array

_BLOCKS = ("flag", "flagged", "block", "blocked", "deny")
_PASSES = ("clear", "allow", "allowed", "pass")
_WORDS = ("false", "true", "")
_TRUTH = dict.fromkeys(FALSE, 0) | dict.fromkeys(TRUE, 1) | dict.fromkeys(MISSING, 2)


def read_endings(rows: SourceRows, *, strict: bool = True) -> dict[str, Cells]:
    """`terminal`, or those of `blocked`, `unsafe` and `unjudged` that the source names.

    Unless `strict`, a value with no meaning is no error, and is read as empty.
    """
    source = rows.source
    wanted = source.unjudged if isinstance(source.unjudged, dict) else {}
    unjudged = np.full(rows.count, bool(wanted))
    for field, values in wanted.items():
        unjudged &= rows.matching(field, values)
    if source.terminal:
        return {"terminal": _terminals(rows, source.terminal, unjudged, strict=strict)}
    codes = {"unjudged": np.where(unjudged, 1, 2)} if wanted else {}
    if source.blocked:
        codes["blocked"] = _boolean_codes(rows, source.blocked[0], np.full(rows.count, not strict))
    if source.unsafe:
        codes["unsafe"] = _boolean_codes(rows, source.unsafe[0], unjudged | (not strict))
    for column, harmless in (("unsafe", "false"), ("blocked", "true")):
        if column in codes and _may_have_failed(rows, column):
            known = [_TRUTH[harmless]]
            mark_unmapped_failures(rows, ENDING, ALL, codes[column], known, _TRUTH[""])
    return {column: Cells(text_array(_WORDS), own.astype(np.int8)) for column, own in codes.items()}


def _may_have_failed(rows: SourceRows, ending: str) -> bool:
    """Whether an error field casts doubt on an ending. A trace's own cells show a block."""
    return ending != "blocked" or not (rows.source.guard or rows.source.guards)


def _boolean_codes(rows: SourceRows, field: str, lenient: Array) -> Array:
    """A true/false field as positions in _WORDS. The `lenient` rows may hold any other text."""
    cells, source, known = rows.cells[field], rows.source, _TRUTH
    if source.kind == "decisions":  # the stack's own verdict may be in its guards' words
        words = (*source.clear, *_PASSES), (*source.flag, *_BLOCKS), DECISIONS[3:]
        known = {value_key(word): code for code, own in enumerate(words) for word in own} | _TRUTH
    truth = cells.apply(lambda text: known.get(value_key(text), -1), np.int8)
    truth[lenient & (truth == -1)] = _TRUTH[""]
    if (row := first(truth == -1)) is not None:
        problem = f"{quoted(field)} is {quoted(cells[row])}, which is neither true nor false"
        fix = "Name it as `terminal`, and list its values under `blocked`, `safe` and `unsafe`."
        raise InputError(problem, place=rows.place(row), fix=fix)
    return truth


def _terminals(rows: SourceRows, field: str, unjudged: Array, *, strict: bool) -> Cells:
    listed = {code: getattr(rows.source, code) for code in TERMINALS}
    stated: dict[str, tuple[str, ...]] = {c: v for c, v in listed.items() if isinstance(v, tuple)}
    defaults = dict.fromkeys(MISSING, "") | {code: code for code in TERMINALS}
    meanings, cells = Meanings(stated, rows.name, defaults), rows.cells[field]
    words = [*TERMINALS, "", None]
    codes = cells.apply(lambda text: words.index(meanings(text)), np.int8)
    by_judge = np.isin(codes, [words.index(word) for word in ("safe", "unsafe", "", None)])
    codes[unjudged & by_judge] = words.index("unjudged")
    if not strict:
        codes[codes == words.index(None)] = words.index("")
    if (row := first(unmapped := codes == words.index(None))) is not None:
        problem = f"no terminal is meant by {some_quoted(cells.take(unmapped).in_order(), 5)}"
        fix = f"List each value of {quoted(field)} under one of: {', '.join(TERMINALS)}."
        raise InputError(problem, place=rows.place(row), fix=fix)
    for ending, unknown in (("safe", "unjudged"), ("blocked", "aborted")):
        if _may_have_failed(rows, ending):
            known = [words.index(ending)]
            mark_unmapped_failures(rows, ENDING, ALL, codes, known, words.index(unknown))
    return Cells(text_array([*TERMINALS, ""]), codes)
