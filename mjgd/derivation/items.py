"""The item set: its digest, its groups, and numbers to publish in place of its ids."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.derivation.arrays import text_offsets, to_arrow
from mjgd.derivation.rows import Rows
from mjgd.derivation.tally import BATCH_ROWS
from mjgd.model.vocabulary import TensorKind

_WITH_IDS: tuple[TensorKind, ...] = ("decisions", "routes", "episodes")


def item_set(rows: Rows) -> pa.Table | None:
    """The items that the digest covers: the static ones, or else those of routes or episodes."""
    if rows.columns("patterns"):
        return None
    tables = (rows.table(kind, ("item_id", "label")) for kind in _WITH_IDS)
    return next((table for table in tables if table is not None), None)


def item_set_digest(items: pa.Table) -> str:
    """SHA-256 over each distinct item's id and label as netstrings, in the order of the ids."""
    names = ["item_id", "label"]
    text = pa.table([items[name].cast(pa.large_string()) for name in names], names=names)
    distinct = text.group_by(names).aggregate([]).sort_by([(n, "ascending") for n in names])
    digest = hashlib.sha256()
    for batch in distinct.to_batches(BATCH_ROWS):
        pieces = []
        for name in names:
            value = batch[name].cast(pa.string())
            pieces += [pc.binary_length(value).cast(pa.string()), ":", value, ","]
        lines = pc.binary_join_element_wise(*pieces, "")
        digest.update(memoryview(lines.buffers()[2])[: text_offsets(lines)[-1]])
    return digest.hexdigest()


def numbered(
    tables: Mapping[TensorKind, pa.Table], column: str, prefix: str
) -> dict[TensorKind, pa.Table]:
    """The tables with one numbering in place of a column's values.

    Static items come first, so that their numbers depend on the digested item set alone.
    """
    having = [kind for kind in _WITH_IDS if kind in tables and column in tables[kind].schema.names]
    values = {kind: tables[kind][column].cast(pa.large_string()) for kind in having}
    known = pa.nulls(0, pa.large_string())
    for kind in having:
        distinct = pc.unique(values[kind])
        fresh = distinct.filter(pc.invert(pc.is_in(distinct, known)))
        known = pa.concat_arrays([known, fresh.sort()])
    digits = pc.utf8_lpad(to_arrow(np.arange(1, len(known) + 1)).cast(pa.string()), 9, "0")
    names = pc.binary_join_element_wise(prefix, digits, "")
    result = dict(tables)
    for kind in having:
        position = tables[kind].schema.get_field_index(column)
        replaced = names.take(pc.index_in(values[kind], known))
        result[kind] = tables[kind].set_column(position, column, replaced)
    return result
