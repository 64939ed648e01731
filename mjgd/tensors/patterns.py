"""The pattern table: how many items of each label and stratum had each row of decisions."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from mjgd.model.format.layouts import guard_column
from mjgd.model.vocabulary import STATIC_KINDS
from mjgd.tensors.arrays import numbers, to_arrow
from mjgd.tensors.order import row_keys
from mjgd.tensors.rows import GROUP_COLUMNS, Rows


def pattern_table(rows: Rows, cell_ids: Sequence[str]) -> pa.Table | None:
    """The static rows at hand in the `patterns` layout, each pattern once, in a fixed order."""
    keys = [*GROUP_COLUMNS, *map(guard_column, cell_ids)]
    tables = [rows.table(kind, [*keys, "count"]) for kind in STATIC_KINDS]
    parts = [_reduce(table, keys) for table in tables if table is not None]
    if not parts:
        return None
    return parts[0] if len(parts) == 1 else _reduce(pa.concat_tables(parts), keys)


def _reduce(table: pa.Table, keys: list[str]) -> pa.Table:
    distinct, pattern = np.unique(row_keys([table[key] for key in keys]), return_inverse=True)
    counts, example = np.zeros((2, len(distinct)), np.int64)
    np.add.at(counts, pattern, numbers(table["count"]) if "count" in table.schema.names else 1)
    example[pattern] = np.arange(len(pattern))
    columns = [table[key].take(to_arrow(example)).cast(pa.string()) for key in keys]
    return pa.table([*columns, to_arrow(counts)], names=[*keys, "count"])
