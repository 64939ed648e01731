"""Access to tensor rows, whether they come from users' files or from a packet."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from mjgd.model.vocabulary import TensorKind


class Rows(Protocol):
    """Tensors that passed their checks. No item is in both `decisions` and `patterns`."""

    def columns(self, kind: TensorKind) -> Collection[str]:
        """The columns that any tensor of this kind has; none if no such tensor is at hand."""

    def table(self, kind: TensorKind, columns: Collection[str] | None = None) -> pa.Table | None:
        """All rows of this kind, with those of `columns` that exist. Ask for few: it is loaded."""


@dataclass(frozen=True)
class RowsInMemory:
    tables: Mapping[TensorKind, pa.Table]

    def columns(self, kind: TensorKind) -> Collection[str]:
        return self.tables[kind].schema.names if kind in self.tables else ()

    def table(self, kind: TensorKind, columns: Collection[str] | None = None) -> pa.Table | None:
        table = self.tables.get(kind)
        if table is None or columns is None:
            return table
        return table.select([name for name in table.schema.names if name in columns])


GROUP_COLUMNS = ("label", "stratum")
BATCH_ROWS = 2**16
LARGE_BATCH_ROWS = 2**18  # of rows that are in memory anyway
