"""Mark failed calls from a separate error field, overriding the verdict beside it."""

from collections.abc import Sequence

import numpy as np

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.fields import failure_fields
from mjgd.ingest.json_path import several
from mjgd.ingest.mapping.source_rows import ALL, Input, OpenedFile, SourceRows
from mjgd.ingest.values import (
    EMPTY_COLLECTIONS,
    FALSE,
    MISSING,
    counted,
    fold,
    is_missing,
    quoted,
    value_key,
)
from mjgd.model.source import Source
from mjgd.model.vocabulary import ERROR, TIMEOUT

_ERROR_FIELDS = ("error", "err", "exception", "error_message", "error_type", "traceback")
NO_FAILURE = {*MISSING, *FALSE, *EMPTY_COLLECTIONS, "none"}


def is_error_field(name: str) -> bool:
    return fold(name).rpartition(".")[2] in _ERROR_FIELDS or fold(name).endswith("_error")


def _is_failure(text: str) -> bool:
    return any(value_key(value) not in NO_FAILURE for value in several(text))


def harness_failure_fields(source: Source, inputs: Sequence[Input]) -> list[str]:
    """The fields in which a harness's log says why a verdict is missing."""
    if not isinstance(inputs[0], OpenedFile):
        return []
    failure = inputs[0].reader.harness.failure
    return [failure.replace("{guard}", guard) for guard in source.guards or [""]]


def mark_failures(
    rows: SourceRows, guard: str, chosen: Array | slice, verdicts: Cells, decisions: Array
) -> None:
    harness = rows.files[0].reader.harness
    if harness and (failures := rows.cells.get(harness.failure.replace("{guard}", guard))):
        missing = verdicts.apply(is_missing, bool)
        for code, word in ((ERROR, "error"), (TIMEOUT, "timeout")):
            decisions[missing & failures.equals(word)[chosen]] = code
    # A timeout is last and wins, since most logs mark it as an error too.
    for code, wanted in ((ERROR, rows.source.error_where), (TIMEOUT, rows.source.timeout_where)):
        if not wanted:
            continue
        failed = np.ones(rows.count, bool)
        for name, values in wanted.items():
            name = name.replace("{guard}", guard)
            # `"error": false` says that there was none.
            if list(values) == ["*"]:
                failed &= rows.cells[name].apply(_is_failure, bool)
            else:
                failed &= rows.matching(name, values)
        decisions[failed[chosen]] = code


def note_unmapped_failures(rows: SourceRows) -> None:
    """Note unmapped error fields: the `flagged: false` beside an error would count as clear."""
    source = rows.source
    if failure_fields(source) or not (source.guard or source.guards):
        return
    if rows.files[0].reader.harness:
        return  # a harness's own verdicts already mark its failed calls
    for name in (n for n in rows.fields() if is_error_field(n) and n not in rows.cells):
        filled = []
        for file in rows.files:
            cells = file.reader.read([name]).cells.get(name)
            filled.append(cells.apply(_is_failure, bool) if cells else np.zeros(file.rows, bool))
        if count := rows.total(np.concatenate(filled)[ALL if rows.kept is None else rows.kept]):
            rows.notes.append(
                f"{rows.name}: {quoted(name)} is filled in {counted(count, 'row')}, whose verdicts "
                f"were read as they stand. If those calls failed, add --error-where '{name}=*'."
            )
