"""The columns by which a reader could tell which item a numbered row is."""

import numpy as np
import pyarrow as pa

from mjgd.tensors.arrays import grouped, nulls, numbers, to_arrow, whole
from mjgd.tensors.order import ranks

_MICROSECONDS_A_DAY = 86_400_000_000


def identifying_columns(table: pa.Table, *, ids_are_public: bool) -> list[str]:
    """Scores; and, unless the rows name their items anyway, what differs from item to item.

    Anyone who can run a guard knows an item's score. A price by the token gives its length.
    """
    names = table.schema.names
    found = [name for name in names if name.endswith("__score")]
    if not ids_are_public:
        found += (
            name for name in names if name.endswith(("cost", "_sha256")) and _varies(table, name)
        )
    return found


def _varies(table: pa.Table, name: str) -> bool:
    """Whether a column has several values on one route, or in the static run. Zero is no value.

    A route's total cost may also differ between rows whose decisions do.
    """
    column = whole(table[name])
    by = [n for n in table.schema.names if n == "route" or (name == "cost" and "__decision" in n)]
    if name.endswith("cost"):
        values = numbers(column)
    else:
        values = np.where(nulls(column), 0, ranks(column) + 1)
    known = np.flatnonzero(values)
    keys, group = grouped(table, by)
    some_value = np.zeros(len(keys), values.dtype)
    some_value[group[known]] = values[known]
    return bool((values[known] != some_value[group[known]]).any())


def with_days(table: pa.Table) -> pa.Table:
    """The table with each `time` cut to its day in UTC: exact times give the order of the run."""
    if "time" not in table.schema.names:
        return table
    times = whole(table["time"])
    days = numbers(times.view(pa.int64())) // _MICROSECONDS_A_DAY * _MICROSECONDS_A_DAY
    column = to_arrow(days, ~nulls(times)).view(times.type)
    return table.set_column(table.schema.names.index("time"), "time", column)
