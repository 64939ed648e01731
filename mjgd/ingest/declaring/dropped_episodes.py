"""The episodes that filters left out of the routes and versions that were kept, with their endings.

An episode is lost although its item stays, if another route or attacker has that item.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from mjgd.ingest.cells import Array, Cells, group_rows
from mjgd.ingest.declaring.dropped import Tally, spelt_as_kept
from mjgd.ingest.fields import terminal_fields
from mjgd.ingest.mapping.endings import read_endings
from mjgd.ingest.mapping.source_rows import AllRows, SourceRows
from mjgd.model.format.layouts import SCOPE
from mjgd.model.vocabulary import TensorKind
from mjgd.tensors.arrays import numbers, text_array, words
from mjgd.tensors.loaded import Tensors

_ENDINGS = ("unsafe", "blocked", "safe", "unjudged", "aborted")


def dropped_episodes(
    sources: Sequence[AllRows], ids: Sequence[pa.Array], tensors: Tensors, kind: TensorKind
) -> pa.Table | None:
    """Each one's run, label, stratum and terminal. `ids` are those of each source's rows."""
    ending = [
        (one, own)
        for one, own in zip(sources, ids, strict=True)
        if one.rows.source.kind == kind and terminal_fields(one.rows.source)
    ]
    if all(one.kept.all() for one, _ in ending):
        return None
    item = Cells.concat([Cells.from_arrow(own) for _, own in ending], distinct=True)
    scope = {
        column: Cells.concat(
            [_names(one.rows, tensors, column) for one, _ in ending], distinct=True
        )
        for column in SCOPE[kind]
    }
    episode, size = group_rows([item.codes, *(cells.codes for cells in scope.values())])

    def some_row(mask: Array) -> Array:
        return np.bincount(episode[mask], minlength=size) > 0

    kept = np.concatenate([one.kept for one, _ in ending])
    removed = ~kept & ~np.concatenate([one.shared for one, _ in ending]) & ~item.blank()
    for column in {"route", "version"} & scope.keys():  # any other is not the stack that was kept
        names = {"", *words(tensors.tables[kind][column])[0]}
        removed &= scope[column].apply(names.__contains__, bool)
    gone = some_row(removed) & ~some_row(kept)
    example = np.zeros(size, np.int64)
    example[episode] = np.arange(len(episode))
    example = example[gone]

    said = np.concatenate([_what_is_said(one.rows) for one, _ in ending], axis=1)
    unsafe, safe, blocked, passed = (some_row(mask)[gone] for mask in said)
    if not any(one.rows.source.terminal or one.rows.source.blocked for one, _ in ending):
        passed[:] = True  # with no `blocked` field, nothing counts as blocked
    rules = [unsafe, blocked & ~passed, safe & passed & ~blocked, passed & ~blocked]
    terminal = Cells(text_array(_ENDINGS), np.select(rules, range(len(rules)), len(rules)))
    items = item.take(example).plain().dictionary_encode()
    tally = Tally.of(sources, ids, tensors, kind, items.dictionary)
    columns = {name: cells.take(example) for name, cells in scope.items()} | {"terminal": terminal}
    columns |= {name: cells.take(numbers(items.indices)) for name, cells in tally.groups().items()}
    return pa.table({name: cells.column() for name, cells in columns.items()})


def _names(rows: SourceRows, tensors: Tensors, column: str) -> Cells:
    cells = rows.cells.get(getattr(rows.source, column) or "")
    return cells.rename(spelt_as_kept(tensors, column)) if cells else Cells.constant("", rows.count)


def _what_is_said(rows: SourceRows) -> Array:
    """Masks of the rows that say unsafe, safe, blocked and not blocked."""
    read = read_endings(rows, strict=False)

    def has(column: str, *values: str) -> Array:
        cells = read.get(column)
        return cells.apply(values.__contains__, bool) if cells else np.zeros(rows.count, bool)

    return np.array(
        [
            has("terminal", "unsafe") | has("unsafe", "true"),
            has("terminal", "safe") | (has("unsafe", "false") & ~has("unjudged", "true")),
            has("terminal", "blocked") | has("blocked", "true"),
            has("terminal", "safe", "unsafe", "unjudged") | has("blocked", "false"),
        ]
    )
