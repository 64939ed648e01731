"""Notice a guard that is the answer key, or the stack's own verdict, under another name."""

from collections.abc import Iterator

import pyarrow as pa

from mjgd.derivation.own_verdicts import own_verdicts, spread
from mjgd.ingest.values import quoted
from mjgd.model.vocabulary import STATIC_KINDS
from mjgd.tensors.arrays import decision_codes, grouped, numbers, to_arrow, words
from mjgd.tensors.loaded import Tensors

_FIRST_ROWS = 1000  # enough to clear nearly any real guard
_VERDICT_COLUMNS = ("label", "count", "__decision")


def answer_key_notes(tensors: Tensors) -> Iterator[str]:
    for table in (table for kind, table in tensors.tables.items() if kind in STATIC_KINDS):
        for guard in tensors.guards:
            column = f"{guard.id}__decision"
            if column not in table.column_names or not _by_label(table[:_FIRST_ROWS], column)[0]:
                continue
            if _by_label(table, column) == (True, {"flag", "clear"}):
                yield (
                    f"The guard {quoted(guard.name)} follows the label on every row. If it is the "
                    "answer key, or the label is its output, these counts mean nothing."
                )


def own_verdict_notes(tensors: Tensors) -> Iterator[str]:
    for table in (table for kind, table in tensors.tables.items() if kind in STATIC_KINDS):
        sample = table.select([n for n in table.column_names if n.endswith(_VERDICT_COLUMNS)])
        sample = sample.take(to_arrow(spread(len(table))))
        codes = decision_codes(sample, [guard.id for guard in tensors.guards])
        items = numbers(sample["count"]) if "count" in sample.column_names else None
        names, labels = [guard.name for guard in tensors.guards], words(sample["label"])[1]
        yield from (found.note for found in own_verdicts(names, codes, labels, items))


def _by_label(table: pa.Table, column: str) -> tuple[bool, set[str]]:
    """Whether the label alone fixes a guard's flags and clears, and which of those it has."""
    pairs = [
        (label, decision)
        for label, decision in grouped(table, ("label", column))[0]
        if decision in ("flag", "clear") and label != "unlabelled"
    ]
    return len(dict(pairs)) == len(pairs), {decision for _, decision in pairs}
