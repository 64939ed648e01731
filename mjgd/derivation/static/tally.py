"""Running static counts. Disjoint items add, so batches and files are counted on their own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from mjgd.derivation.static.quantities import as_counts, count_rows
from mjgd.model.counts import StaticCounts
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import guard_column
from mjgd.model.limits import MAX_COUNT
from mjgd.model.vocabulary import DECISIONS, FIRST_UNKNOWN, STATIC_KINDS
from mjgd.tensors.arrays import Codes, Integers, Key, decision_codes, exact_sum, grouped, numbers
from mjgd.tensors.rows import GROUP_COLUMNS, LARGE_BATCH_ROWS, Rows
from mjgd.tensors.threads import in_parallel


class CountOverflowError(InputError):
    def __init__(self) -> None:
        super().__init__(f"the counts add up to more than {MAX_COUNT:,}, the most that fits")


class StaticTally:
    """The counts so far of each label and stratum, and of each guard's unknown cells."""

    def __init__(self, guard_ids: Sequence[str]) -> None:
        self.guard_ids = tuple(guard_ids)
        self.items: Counter[Key] = Counter()
        self._counts: dict[Key, Integers] = {}
        self._unknown = np.zeros((len(guard_ids), len(DECISIONS)), np.int64)

    def add_table(self, table: pa.Table) -> None:
        """Count a `decisions` or `patterns` table."""

        def counted(batch: pa.RecordBatch) -> StaticTally:
            part = StaticTally(self.guard_ids)
            weights = numbers(batch["count"]) if "count" in batch.schema.names else None
            part.add(decision_codes(batch, self.guard_ids), *grouped(batch, GROUP_COLUMNS), weights)
            return part

        for part in in_parallel(counted, table.to_batches(LARGE_BATCH_ROWS)):
            self.merge(part)

    def add(self, codes: Codes, keys: list[Key], group: Integers, weights: Integers | None) -> None:
        if not keys:
            return
        self._make_room(len(group) if weights is None else exact_sum(weights))
        weights = None if weights is None else weights.astype(np.int64)
        items, counts = count_rows(codes, group, len(keys), weights)
        for key, size, row in zip(keys, items.tolist(), counts, strict=True):
            self._add_group(key, size, row)
        cells = np.flatnonzero(codes >= FIRST_UNKNOWN)
        guards, rows = np.divmod(cells, codes.shape[1])
        slots = guards * len(DECISIONS) + codes.take(cells)
        np.add.at(self._unknown.reshape(-1), slots, 1 if weights is None else weights.take(rows))

    def merge(self, other: "StaticTally") -> None:
        self._make_room(other.items.total())
        for key, size in other.items.items():
            self._add_group(key, size, other._counts[key])
        self._unknown += other._unknown

    def _make_room(self, items: int) -> None:
        if self.items.total() + items > MAX_COUNT:
            raise CountOverflowError

    def _add_group(self, key: Key, size: int, counts: Integers) -> None:
        self.items[key] += size
        self._counts[key] = self._counts.get(key, 0) + counts

    def groups(self) -> dict[Key, StaticCounts]:
        """The counts, by label and stratum."""
        return {key: as_counts(size, self._counts[key]) for key, size in self.items.items()}

    def unknown_cells(self) -> dict[str, dict[str, int]]:
        """For each guard that has any, its unknown cells by code."""
        return {
            guard: {code: cells for code, cells in zip(DECISIONS, row, strict=True) if cells}
            for guard, row in zip(self.guard_ids, self._unknown.tolist(), strict=True)
            if any(row)
        }


def tally_of(rows: Rows, guard_ids: Sequence[str]) -> StaticTally:
    """The counts of these guards, in this order, over all static rows at hand."""
    tally = StaticTally(guard_ids)
    columns = {*GROUP_COLUMNS, *map(guard_column, guard_ids), "count"}
    for kind in STATIC_KINDS:
        if (table := rows.table(kind, columns)) is not None:
            tally.add_table(table)
    return tally
