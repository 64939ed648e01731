"""The second pass: the engine gathers each item's rows, to check ids and to pivot a long table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

import narwhals as nw
import numpy as np
import pyarrow as pa

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.engines.kinds import UNSEEN, Examples, Kinds, Query, fetch_groups, integers
from mjgd.ingest.engines.table import RowsNeeded
from mjgd.ingest.fields import failure_fields, guard_fields
from mjgd.ingest.formats.columnar import Frame
from mjgd.ingest.joining.join import repeat_advice, respell, two_values_advice
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.mapping.source_rows import ALL, SourceFile
from mjgd.ingest.values import counted, quoted
from mjgd.model.errors import InputError

_NOTHING = -1  # the code of no guard, no label or no stratum
_DECISIONS_EACH = 16  # a cell's code is its guard's number times this, plus its decision
_BYTES_PER_ITEM, _BYTES_PER_COLUMN = 80, 4  # of an engine's hash table, roughly
_CHANGED = "it gave other rows when it was read again"


class EngineItems:
    """The items of a table. `mapped` holds the kinds of row that the source keeps."""

    def __init__(self, kinds: Kinds, mapped: MappedSource) -> None:
        self._kinds, self._mapped, self._table = kinds, mapped, kinds.table
        self._kept, self._rows = np.flatnonzero(mapped.rows.mask()), mapped.rows.total()
        self._ids = kinds.id_columns()
        keeps = kinds.keeps([*mapped.source.where, mapped.source.guard], self._kept)
        self._query = kinds.query.with_columns(keeps=keeps).filter(nw.col("keeps"))
        respell([mapped], "label")
        respell([mapped], "stratum")
        self._names = {key: cells.distinct() for key, cells in mapped.columns.items()}

    def require_distinct(self) -> None:
        """In a wide table, each item has one row."""
        items = rows = 0
        for part in self._slices(self._query.select(**self._ids), self._rows, 0):
            sizes = part.group_by(*self._ids).agg(nw.len())
            found = self._table.fetch(sizes.select(items=nw.len(), rows=nw.col("len").sum()))
            items, rows = items + integers(found["items"])[0], rows + integers(found["rows"])[0]
            if items != rows:
                self._refuse()
        if rows != self._rows:
            raise RowsNeeded(_CHANGED)

    def require_all_counted(self, items: int, unmapped_ids: Sequence[str]) -> None:
        """Leave it to the code that reads a file if the items may be repeats, or some were lost."""
        kinds, rows = self._kinds, self._mapped.rows
        for name in unmapped_ids:
            if self._distinct(self._query, {"id0": kinds.fields[name].value}, items) < items:
                advice = "if the items are independent, add cluster=[]"
                raise RowsNeeded(f"{quoted(name)} may repeat ({advice})")
        if rows.unlisted and not rows.source.partial:
            keeps = kinds.keeps(rows.source.where, np.flatnonzero(self._mapped.all_rows.kept))
            matched = kinds.query.with_columns(keeps=keeps).filter(nw.col("keeps"))
            if self._distinct(matched, self._ids, items) > items:
                raise RowsNeeded("some items have no row of a listed guard")

    def _distinct(self, rows: Query, keys: Mapping[str, nw.Expr], items: int) -> int:
        parts = self._table.slices(rows.select(**keys), [*keys], items * _BYTES_PER_ITEM)
        sizes = (part.group_by(*keys).agg(nw.len()).select(nw.len()) for part in parts)
        return sum(int(integers(self._table.fetch(size)[0])[0]) for size in sizes)

    def _slices(self, rows: Query, items: int, columns: int) -> list[Query]:
        needed = items * (_BYTES_PER_ITEM + _BYTES_PER_COLUMN * columns)
        return self._table.slices(rows, list(self._ids), needed)

    def pivoted(self) -> MappedSource:
        """The patterns of a long table, in which an item has a row for each guard."""
        mapped, guards = self._mapped, self._mapped.guard_columns
        self._require_own_names()
        cell = nw.col("cell")
        decided = {
            f"g{at}": nw.when(cell >= start, cell < start + _DECISIONS_EACH).then(cell - start)
            for at, start in enumerate(range(0, len(guards) * _DECISIONS_EACH, _DECISIONS_EACH))
        }
        rows = self._coded().with_columns(
            **{name: code.cast(nw.Int8) for name, code in decided.items()},
            silent=(cell == _NOTHING).cast(nw.Int8),
            unseen=nw.any_horizontal(nw.col("cell", *self._names) == UNSEEN, ignore_nulls=True),
        )
        answers = nw.sum_horizontal((~nw.col(name).is_null()).cast(nw.Int32) for name in decided)
        repeated = nw.col("len") - nw.col("silent") > answers
        faulty = nw.any_horizontal(repeated, *self._conflicts().values(), ignore_nulls=True)
        keys = [*self._names, *decided, "unseen", "faulty"]
        totals = nw.len().alias("items"), nw.col("len").sum().alias("rows"), nw.col("id0").max()
        parts, most = [], max(mapped.rows.total(guard.rows) for guard in guards)
        for part in self._slices(rows, most, 2 * len(keys)):
            items = self._by_item(part, nw.col(*decided, "unseen").max(), nw.col("silent").sum())
            groups = items.with_columns(faulty=faulty).group_by(keys).agg(*totals)
            parts.append(fetch_groups(self._table, groups))
        found = pa.concat_tables(parts).sort_by([(key, "ascending") for key in keys])
        if integers(found["unseen"]).any() or integers(found["rows"]).sum() != self._rows:
            raise RowsNeeded(_CHANGED)
        if integers(found["faulty"]).any():
            self._refuse()
        id_field, counts = self._kinds.ids[0], integers(found["items"])
        reader = Examples(
            found.select(["id0"]).rename_columns([id_field]), counts, self._table, id_field
        )
        files = [SourceFile(reader, mapped.rows.files[0].constants, len(found))]
        patterns = replace(mapped.rows, files=files, count=len(found), kept=None, examples=())
        columns = {key: self._named(key, integers(found[key], _NOTHING)) for key in self._names}
        decisions = [
            replace(
                g, rows=ALL, decisions=integers(found[name], g.absent).astype(np.int8), measures={}
            )
            for name, g in zip(decided, guards, strict=True)
        ]
        return MappedSource(mapped.stated, patterns, columns, decisions, {"count": counts})

    def _require_own_names(self) -> None:
        """In a file, the rows of guards that are left out still give their item its label."""
        source, examples = self._mapped.source, self._kinds.examples
        if not source.guards or len(self._kept) == examples.rows:
            return
        guard = self._mapped.rows.files[0].read([source.guard or ""]).cells[source.guard or ""]
        others = ~np.isin(guard.distinct().codes, guard.distinct().codes[self._kept])
        for name, cells in examples.read([getattr(source, k) for k in self._names]).cells.items():
            if cells.blank()[self._kept].any() and not cells.blank()[others].all():
                raise RowsNeeded(f"some rows may take their {quoted(name)} from a guard left out")

    def _named(self, key: str, codes: Array) -> Cells:
        texts = [*self._names[key].values(), ""]
        return Cells.of(texts).take(np.where(codes == _NOTHING, len(texts) - 1, codes))

    def _coded(self) -> Query:
        """The kept rows: their id, the codes of their label and stratum, and their cell's."""
        source, lookup = self._mapped.source, self._kinds.lookup
        codes = {
            key: lookup([getattr(source, key)], self._kept, np.where(c.blank(), _NOTHING, c.codes))
            for key, c in self._names.items()
        }
        cells, fields = np.full(len(self._kept), _NOTHING), []
        if source.guard:
            fields = [source.guard, *guard_fields(source, ("decision",)), *failure_fields(source)]
            fields += self._mapped.rows.error_fields
            for at, guard in enumerate(self._mapped.guard_columns):
                cells[guard.rows] = at * _DECISIONS_EACH + guard.decisions.astype(int)
        return self._query.select(**self._ids, **codes, cell=lookup(fields, self._kept, cells))

    def _by_item(self, rows: Query, *more: nw.Expr) -> Query:
        """Each item's number of rows, and the highest and lowest code of its label and stratum."""
        named = {key: nw.when(nw.col(key) >= 0).then(nw.col(key)) for key in self._names}
        highest = [nw.col(key).max() for key in named]
        lowest = [nw.col(key).min().alias(f"other_{key}") for key in named]
        rows = rows.with_columns(**named) if named else rows
        return rows.group_by(*self._ids).agg(nw.len(), *highest, *lowest, *more)

    def _conflicts(self) -> dict[str, nw.Expr]:
        return {
            key: (nw.col(key) != nw.col(f"other_{key}")).fill_null(False) for key in self._names
        }

    def _refuse(self) -> NoReturn:
        """Name an item with two labels or strata, or else one that is repeated."""
        source, place = self._mapped.source, self._table.name
        for key, conflict in self._conflicts().items():
            faulty = self._by_item(self._coded()).filter(conflict).sort(*self._ids).head(1)
            if len(found := self._table.fetch(faulty)):
                one, other = (
                    self._names[key].values()[found[c][0].as_py()] for c in (key, f"other_{key}")
                )
                problem = f"the item {self._id(found)} has the {key} {quoted(one)}"
                problem += f" in one row, and {quoted(other)} in another"
                raise InputError(problem, place=place, fix=two_values_advice(key))
        rows = self._coded()
        for at, guard in enumerate(self._mapped.guard_columns if source.guard else [None]):
            start, cell = at * _DECISIONS_EACH, nw.col("cell")
            own = rows.filter(cell >= start, cell < start + _DECISIONS_EACH) if guard else rows
            again = own.group_by(*self._ids).agg(nw.len()).filter(nw.col("len") > 1)
            if len(found := self._table.fetch(again.sort(*self._ids).head(1))):
                repeats = self._table.fetch(again.select((nw.col("len") - 1).sum()))[0][0].as_py()
                suffix = f" for {quoted(guard.guard)}" if guard else ""
                problem = f"the item {self._id(found)} is repeated{suffix}"
                problem += f" ({counted(int(repeats), 'repeat')} in all)"
                raise InputError(problem, place=place, fix=repeat_advice(source))
        raise RowsNeeded(_CHANGED)

    def _id(self, found: pa.Table) -> str:
        parts = Frame(found, self._table.name).read(list(self._ids)).cells
        return quoted("|".join(cells[0] for cells in parts.values()))
