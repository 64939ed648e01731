"""Mark failed calls from a separate error field, overriding the verdict beside it."""

from collections.abc import Sequence

import numpy as np

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.doubts import make_unknown
from mjgd.ingest.mapping.error_fields import failure_test, is_failure
from mjgd.ingest.mapping.graded import CORRECT, INCORRECT
from mjgd.ingest.mapping.source_rows import Input, OpenedFile, SourceRows
from mjgd.ingest.values import counted, is_missing, quoted
from mjgd.model.source import Source
from mjgd.model.vocabulary import CLEAR, ERROR, FLAG, TIMEOUT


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
                failed &= rows.cells[name].apply(is_failure, bool)
            else:
                failed &= rows.matching(name, values)
        decisions[failed[chosen]] = code
    mark_unmapped_failures(rows, guard, chosen, decisions, (FLAG, CLEAR, CORRECT, INCORRECT), ERROR)


def mark_unmapped_failures(
    rows: SourceRows,
    owner: str,
    chosen: Array | slice,
    codes: Array,
    known: Sequence[int],
    unknown: int,
) -> None:
    """Make the `known` codes `unknown` wherever one of the owner's error fields is filled."""
    for name in (name for name, owners in rows.error_fields.items() if owner in owners):
        failed = rows.cells[name].take(chosen).apply(failure_test(name), bool)
        if (failed := failed & np.isin(codes, known)).any():
            count = rows.total(np.arange(rows.count)[chosen][failed])
            what = f"{counted(count, 'verdict')} of {owner}" if owner else counted(count, "ending")
            problem = f"{rows.name}: {quoted(name)} reports a failure beside {what}"
            fix = "If those stand, add error_where = {} (--error-where '')."
            make_unknown(rows.notes, codes, failed, unknown, problem, fix=fix)
