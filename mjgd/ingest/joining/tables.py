"""Build the tensor of one kind from its joined rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells, first, group_rows
from mjgd.ingest.fields import DIGESTS
from mjgd.ingest.joining.items import Items
from mjgd.ingest.joining.join import (
    RowSpan,
    coalesce,
    is_every_row,
    place_of,
    refuse_repeats,
)
from mjgd.ingest.joining.mismatches import check_alike_ids
from mjgd.ingest.joining.terminals import coalesce_terminals
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.values import counted, name_key, quoted
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import SCOPE, columns_for, guard_column
from mjgd.model.limits import MAX_COUNT
from mjgd.model.names import GuardName
from mjgd.model.vocabulary import BENIGN, NOT_RECORDED, UNLABELLED, TensorKind
from mjgd.tensors.arrays import (
    NULL,
    decisions_column,
    look_up,
    numbers,
    to_arrow,
    used_codes,
)
from mjgd.tensors.loaded import WITHHELD, OwnVerdicts


class TensorBuilder:
    def __init__(
        self, kind: TensorKind, sources: Sequence[MappedSource], items: Items, notes: list[str]
    ) -> None:
        self._kind, self._items, self._notes = kind, items, notes
        if kind == "patterns":
            targets = np.arange(sum(mapped.rows.count for mapped in sources))
            size = len(targets)
        elif SCOPE[kind]:
            scope = [
                Cells.concat([m.column(c) for m in sources], distinct=True) for c in SCOPE[kind]
            ]
            item_numbers = np.concatenate([mapped.items for mapped in sources])
            targets, size = group_rows([item_numbers, *(cells.codes for cells in scope)])
        else:
            present = np.zeros(len(items.ids), bool)
            targets = np.concatenate([mapped.items for mapped in sources])
            present[targets] = True
            size = int(present.sum())
            if size < len(present):
                targets = (np.cumsum(present) - 1)[targets]
        ends = np.cumsum([mapped.rows.count for mapped in sources])[:-1]
        self._spans = [
            RowSpan(mapped, own, whole=is_every_row(own, size))
            for mapped, own in zip(sources, np.split(targets, ends), strict=True)
        ]
        self._size = size
        self._item = np.empty(size, np.int32)
        for span in self._spans:
            span.put(self._item, span.mapped.items)
        self._is_every_item = is_every_row(self._item, len(items.ids))
        self._columns: dict[str, pa.Array] = {}
        counts = [mapped.numbers["count"] for mapped in sources if kind == "patterns"]
        self._counts = np.concatenate(counts) if counts else None

    def build(self, guards: Sequence[GuardName], withheld: Array | None) -> pa.Table:
        self._add_items()
        if SCOPE[self._kind]:
            self._add_episodes()
        if self._kind != "episodes" and any(span.mapped.guard_columns for span in self._spans):
            self._add_guards(guards)
        for name in ("count", "latency_ms", "cost"):
            self._add_numbers(name, [(s, s.mapped.numbers.get(name)) for s in self._spans])
        guard_ids = [guard.id for guard in guards]
        # A pattern table keeps its scores until a rule's tests are worked out from them.
        order = [
            *columns_for(self._kind, guard_ids),
            *(guard_column(g, "score") for g in guard_ids),
        ]
        columns = {name: self._columns[name] for name in order if name in self._columns}
        if withheld is not None:
            columns[WITHHELD] = to_arrow(withheld[self._item])
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        return self._without_zeros(table) if self._kind == "patterns" else table

    def further_column(self, field: str, sources: Sequence[MappedSource]) -> pa.Array:
        """A field's first value among a row's own source rows, or else among its item's."""
        cells = Cells.concat([Cells.constant("", 1), *(m.further_fields[field] for m in sources)])
        ends = np.cumsum([mapped.rows.count for mapped in sources])[:-1]
        parts = zip(
            sources,
            np.split(cells.codes[1:], ends),
            np.split(~cells.blank()[1:], ends),
            strict=True,
        )
        targets = {id(span.mapped): span.targets for span in self._spans}
        by_item, by_row = np.full(len(self._items.ids), cells.codes[0]), np.full(self._size, -1)
        for mapped, codes, given in reversed(list(parts)):  # the last value written stays
            by_item[mapped.items[given][::-1]] = codes[given][::-1]
            if id(mapped) in targets:
                by_row[targets[id(mapped)][given][::-1]] = codes[given][::-1]
        return Cells(cells.texts, np.where(by_row < 0, by_item[self._item], by_row)).column()

    def own_verdicts(self) -> OwnVerdicts | None:
        """What the static sources that name a `blocked` field say."""
        spans = [span for span in self._spans if "blocked" in span.mapped.columns]
        if not spans:
            return None
        cells = coalesce(spans, "blocked", self._size, self._name)
        blocked, passed = cells.equals("true"), cells.equals("false")
        return OwnVerdicts(blocked, passed, lambda row: (self._name(row), place_of(spans, row)))

    def _total(self, rows: Array) -> int:
        """The items in a mask of rows. A row of a pattern table stands for several."""
        if self._counts is None:
            return int(np.count_nonzero(rows))
        return int(sum(self._counts[rows].tolist()))

    def _name(self, row: int) -> str:
        return str(self._items.ids[int(self._item[row])].as_py())

    def _add_items(self) -> None:
        whole = self._is_every_item
        label, stratum, cluster = (
            self._items.columns[name].take(slice(None) if whole else self._item)
            for name in ("label", "stratum", "cluster")
        )
        unnamed = stratum.blank()
        stratified = used_codes(label.codes[~unnamed], len(label.texts))
        if (row := first(unnamed & look_up(stratified, label.codes))) is not None:
            problem = f"this {label[row]} item has no stratum, though others have one"
            fix = "Give every item of the label a stratum, or remove `stratum`."
            raise InputError(problem, place=place_of(self._spans, row), fix=fix)
        if not (unlabelled := label.equals(UNLABELLED)).all() and (
            lacking := self._total(unlabelled)
        ):
            self._notes.append(f"With no label, so {UNLABELLED}: {counted(lacking, 'row')}.")
        self._columns |= {"label": label.column(), "stratum": stratum.column()}
        if self._kind == "patterns":
            return
        ids = self._items.ids
        if not whole:
            ids = ids.take(to_arrow(self._item))
        self._columns["item_id"] = ids.cast(pa.string()) if ids.nbytes < 2**31 else ids
        if not (alone := cluster.blank()).all():
            texts = cluster.plain()
            if alone.any():
                self._notes.append(
                    f"With no cluster, so alone: {counted(int(alone.sum()), 'row')}."
                )
                # Longer than every stated cluster, so equal to none.
                prefix = "#" * int(numbers(pc.binary_length(cluster.texts)).max())
                own = pc.binary_replace_slice(ids, 0, 0, prefix)
                texts = pc.if_else(to_arrow(alone), own, texts)
            self._columns["cluster"] = texts.cast(pa.string())

    def _add_episodes(self) -> None:
        benign = self._items.columns["label"].equals(BENIGN)[self._item]
        terminals = coalesce_terminals(self._spans, benign, self._name, self._notes)
        self._columns["terminal"] = terminals.column()
        extra = DIGESTS if self._kind == "routes" else ("attempts", "time")
        for name in (*SCOPE[self._kind], *extra):
            cells = coalesce(self._spans, name, self._size, self._name)
            column = cells.column()
            if name in ("attempts", "time"):
                column = column.dictionary_decode().cast(pa.int64())
            if name == "time":
                column = column.cast(pa.timestamp("us", "UTC"))
            if name not in DIGESTS or column.null_count < self._size:
                self._columns[name] = column

    def _add_guards(self, guards: Sequence[GuardName]) -> None:
        empty, lacking = {}, np.zeros(self._size, bool)
        for guard in guards:
            guard_columns = [
                (span.only(column.rows), column)
                for span in self._spans
                for column in span.mapped.guard_columns
                if name_key(column.guard) == name_key(guard.name)
            ]
            spans = [span for span, _ in guard_columns]
            if spans:
                suffix = f" for {quoted(guard.name)}" if spans[0].mapped.source.guard else ""
                refuse_repeats(spans, self._size, self._name, suffix)
            absent = min((column.absent for _, column in guard_columns), default=NOT_RECORDED)
            codes = self._joined([(s, c.decisions) for s, c in guard_columns], np.int8(absent))
            if self._kind == "routes":
                # Their empty cells are filled in and noted later, by `declaring/fill_traces.py`.
                recorded = self._joined([(s, c.recorded) for s, c in guard_columns], np.False_)
                routes = numbers(self._columns["route"].indices)
                codes = np.where(np.isin(routes, routes[recorded]), codes.view(np.uint8), NULL)
            elif count := self._total(codes == NOT_RECORDED):
                empty[guard.name] = count
                lacking |= self._joined([(s, np.zeros(len(s.targets))) for s in spans], np.True_)
            self._columns[guard_column(guard.id)] = decisions_column(codes.view(np.uint8))
            for name in ("score", "latency_ms", "cost"):
                given = [(span, column.measures.get(name)) for span, column in guard_columns]
                self._add_numbers(guard_column(guard.id, name), given)
        self._note_empty(empty)
        settled = any(span.mapped.source.own_items for span in self._spans)
        if self._kind == "decisions" and lacking.any() and not settled:
            place = self._spans[0].mapped.rows.name
            check_alike_ids(self._columns["item_id"], lacking, place, self._notes)

    def _joined(self, given: Sequence[tuple[RowSpan, Array | None]], absent: np.generic) -> Array:
        """One column from the values of several spans, with `absent` in the other rows."""
        found = [(span, values) for span, values in given if values is not None]
        if len(found) == 1 and found[0][0].whole:
            return found[0][1].astype(absent.dtype, copy=False)
        column = np.full(self._size, absent)
        for span, values in found:
            span.put(column, values)
        return column

    def _note_empty(self, empty: Mapping[str, int]) -> None:
        if not empty:
            return
        each = ", ".join(f"{name} {count:,}" for name, count in empty.items())
        self._notes.append(
            f"{counted(sum(empty.values()), 'cell')} of the {self._kind} had no verdict. "
            f"Each is not_recorded, never clear: {each}."
        )

    def _add_numbers(self, name: str, given: Sequence[tuple[RowSpan, Array | None]]) -> None:
        found = [(span, values) for span, values in given if values is not None]
        if len(found) == 1 and found[0][0].whole:
            column, valid = found[0][1], ~np.isnan(found[0][1])
        elif found:
            column = np.zeros(self._size, found[0][1].dtype)
            valid = np.zeros(self._size, bool)
            for span, values in found:
                known = ~np.isnan(values)
                column[span.targets[known]], valid[span.targets[known]] = values[known], True
        else:
            return
        self._columns[name] = to_arrow(column, None if valid.all() else valid)

    def _without_zeros(self, table: pa.Table) -> pa.Table:
        counts = numbers(self._columns["count"])
        if not 0 < (total := sum(counts.tolist())) <= MAX_COUNT:
            fix = f"A pattern table holds from 1 to {MAX_COUNT:,} items."
            place = self._spans[0].mapped.rows.name
            raise InputError(f"the counts add up to {total:,}", place=place, fix=fix)
        return table.filter(to_arrow(counts > 0))
