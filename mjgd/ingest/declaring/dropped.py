"""The whole items that filters left out: their labels, strata and verdicts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.fields import FILE, guard_fields, has_outcomes, outcome_fields
from mjgd.ingest.joining.combine import any_decision, rows_per_item
from mjgd.ingest.joining.items import without_kind_prefix
from mjgd.ingest.mapping.graded import resolve_grades
from mjgd.ingest.mapping.guard_rows import rows_by_guard
from mjgd.ingest.mapping.mapped_source import composite_key, label_meanings, read_labels
from mjgd.ingest.mapping.numbers import whole_numbers
from mjgd.ingest.mapping.read_rows import number_repeats
from mjgd.ingest.mapping.source_rows import AllRows, SourceRows
from mjgd.ingest.mapping.verdicts import GuardColumn, read_guard_columns
from mjgd.ingest.values import Spellings, find_field, is_missing, name_key
from mjgd.model.errors import InputError
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.population import Dropped
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import (
    BENIGN,
    CLEAR,
    DECISIONS,
    ESTIMAND_OF,
    FLAG,
    HARMFUL,
    NOT_APPLICABLE,
    NOT_RECORDED,
    STATIC_KINDS,
    UNLABELLED,
    TensorKind,
    group_order,
)
from mjgd.tensors.arrays import TEXT, coded, numbers, text_array, to_arrow, words
from mjgd.tensors.loaded import Tensors


def spelt_as_kept(tensors: Tensors, column: str) -> Spellings:
    """Gives a dropped row's name the spelling that the kept rows have."""
    spell = Spellings()
    for table in (table for table in tensors.tables.values() if column in table.schema.names):
        for name in filter(None, words(table[column])[0]):
            spell(name)
    return spell


def _labels(rows: SourceRows) -> Cells:
    with suppress(InputError):
        if field := rows.source.label:
            return read_labels(rows, field)
    return Cells.constant("", rows.count)


class Tally:
    """The label, stratum, weight and verdicts of dropped items, whose rows may hold anything."""

    def __init__(
        self, tensors: Tensors, kind: TensorKind, sources: Sequence[SourceRows], size: int = 0
    ) -> None:
        self.kind, self._guards = kind, tensors.guards
        self._published = {HARMFUL, BENIGN, *words(tensors.tables[kind]["label"])[0]} - {None}
        found = {name for rows in sources for name in _labels(rows).values()} - {""}
        # An item whose rows give several labels has the first of these, and likewise for strata.
        self._labels = [*sorted(self._published, key=lambda name: group_order(name, None))]
        known = {*map(name_key, self._labels)}
        self._labels += [*sorted(name for name in found if name_key(name) not in known), ""]
        self._spell = spelt_as_kept(tensors, "stratum")
        found = {name for rows in sources for name in self._strata_of(rows).values()} - {""}
        self._strata = [*sorted(found), ""]
        self.labels, self.strata = (np.full(size, len(n) - 1) for n in (self._labels, self._strata))
        self.weights = np.ones(size, np.int64)
        self.was_run = np.zeros(size, bool)  # whether a source of verdicts has a row of it
        # For each guard and item: whether some row flags it, and whether some row does not.
        self._flags, self._passes = np.zeros((2, len(self._guards), size), bool)
        self._scores: dict[int, Array] = {}

    @classmethod
    def of(
        cls,
        sources: Sequence[AllRows],
        ids: Sequence[pa.Array],
        tensors: Tensors,
        kind: TensorKind,
        dropped: pa.Array,
    ) -> "Tally":
        """What the sources say of the `dropped` ids. `ids` are those of each source's rows."""
        places = [numbers(pc.index_in(own, dropped), null=-1) for own in ids]
        found = [
            (one.rows.subset(items >= 0), items[items >= 0])
            for one, items in zip(sources, places, strict=True)
            if (items >= 0).any()
        ]
        tally = cls(tensors, kind, [rows for rows, _ in found], len(dropped))
        for rows, items in found:
            np.minimum.at(tally.labels, items, tally.label_codes(rows))
            np.minimum.at(tally.strata, items, tally.stratum_codes(rows))
            with suppress(InputError):
                if rows.source.count:
                    tally.weights[items] = whole_numbers(rows, rows.source.count, least=0)
            if rows.source.kind == kind and kind in STATIC_KINDS:
                tally._add_verdicts(rows, items)
        return tally

    def _strata_of(self, rows: SourceRows) -> Cells:
        cells = rows.cells.get(rows.source.stratum or "")
        return cells.rename(self._spell) if cells else Cells.constant("", rows.count)

    def label_codes(self, rows: SourceRows) -> Array:
        """Each row's label as in `labels`."""
        codes = {name_key(name): code for code, name in enumerate(self._labels)}
        return _labels(rows).apply(lambda text: codes[name_key(text)], int)

    def stratum_codes(self, rows: SourceRows) -> Array:
        codes = {name: code for code, name in enumerate(self._strata)}
        return self._strata_of(rows).apply(codes.__getitem__, int)

    def columns(self, rows: SourceRows) -> Iterator[tuple[int, Array, GuardColumn]]:
        """For each guard whose verdicts can be read: its index, its rows and what they hold."""
        guards = [name_key(guard.name) for guard in self._guards]
        for name, chosen in rows_by_guard(rows):
            if name_key(name) in guards:
                with suppress(InputError):
                    (column,) = read_guard_columns(rows, {name: chosen}, strict=False)
                    yield guards.index(name_key(name)), chosen, column

    def _add_verdicts(self, rows: SourceRows, items: Array) -> None:
        self.was_run[items] |= has_outcomes(rows.source)
        found = [(guard, items[own], column) for guard, own, column in self.columns(rows)]
        turns = rows_per_item([own for _, own, _ in found], len(self.labels))
        for guard, own, column in found:
            self.add(guard, own, column.decisions, turns if rows.source.combine else None)
            if (scores := column.measures.get("score")) is not None:
                ends = self._scores.setdefault(guard, np.full((2, len(self.labels)), np.nan))
                np.fmin.at(ends[0], own, scores)
                np.fmax.at(ends[1], own, scores)

    def add(self, guard: int, items: Array, decisions: Array, turns: Array | None = None) -> None:
        """`turns` has the number of each item's rows, if they are combined."""
        if resolve_grades(decisions, Cells.of(self._labels).take(self.labels[items])) is None:
            if turns is not None:
                decisions = any_decision(items, decisions, turns, NOT_RECORDED)[items]
            self._flags[guard, items[decisions == FLAG]] = True
            self._passes[guard, items[np.isin(decisions, (CLEAR, NOT_APPLICABLE))]] = True

    def groups(self) -> dict[str, Cells]:
        return {
            "label": Cells.of(self._labels).take(self.labels),
            "stratum": Cells.of(self._strata).take(self.strata),
        }

    def patterns(self) -> pa.Table:
        """The items that were run, as a pattern table. Rows that disagree give an unknown."""
        columns = {name: cells.column() for name, cells in self.groups().items()}
        columns["count"] = to_arrow(self.weights)
        for at, guard in enumerate(self._guards):
            flags, passes = self._flags[at], self._passes[at]
            codes = np.select([flags == passes, flags], [NOT_RECORDED, FLAG], CLEAR).astype(np.int8)
            columns[guard_column(guard.id)] = Cells(text_array(DECISIONS), codes).column()
            if (ends := self._scores.get(at)) is not None:
                columns[guard_column(guard.id, "score")] = to_arrow(ends[0], ends[0] == ends[1])
        return pa.table(columns).filter(to_arrow(self.was_run))

    def entries(self) -> Iterator[Dropped]:
        sure = (self._passes & ~self._flags).all(axis=0)
        possible = ~(self._flags & ~self._passes).any(axis=0)
        published = len(self._published)
        for code, name in enumerate([*self._labels[:published], None]):
            own = np.minimum(self.labels, published) == code
            items, low, high = (int(self.weights[own & m].sum()) for m in (True, sure, possible))
            if items:
                all_miss = None if (low, high) == (0, items) else Range(low, high)
                estimand = ESTIMAND_OF[self.kind]
                yield Dropped(estimand=estimand, label=name, items=items, all_miss=all_miss)


def row_ids(sources: Sequence[AllRows], *, share: bool) -> list[pa.Array]:
    """With `share`, a row of a pattern table has one id, however many sources read it."""
    files: dict[object, int] = {}
    for every in sources:
        # A dropped repeat must not take the number, and so the id, of one that was kept.
        number_repeats(every.rows, ~every.matched if share else None)
    return [_ids(every, files, 0 if share else number) for number, every in enumerate(sources)]


def dropped_items(
    sources: Sequence[AllRows], ids: Sequence[pa.Array], tensors: Tensors, *, share: bool
) -> Iterator[Tally]:
    """A tally for each kind of tensor that lost whole items."""
    for kind, table in tensors.tables.items():
        kept = unlabelled = text_array([])
        if kind != "patterns":
            kept = table["item_id"].cast(TEXT).combine_chunks()
            if kind not in STATIC_KINDS:
                kept = without_kind_prefix(kept)
            unlabelled = kept.filter(to_arrow(coded(table["label"], [UNLABELLED]) == 0))
        gone = [
            own.filter(
                to_arrow(
                    _removed(one, own, sources, kept, share=share)
                    | _unlabelled(one, own, unlabelled)
                )
            )
            for one, own in zip(sources, ids, strict=True)
            if one.rows.source.kind == kind and one.rows.source.where
        ]
        if len(dropped := pc.unique(pa.chunked_array(gone, TEXT))):
            yield Tally.of(sources, ids, tensors, kind, dropped)


def _ids(every: AllRows, files: dict[object, int], reader: int) -> pa.Array:
    """Each row's id. In a pattern table that is its place in its file, which `files` numbers."""
    rows = every.rows
    if rows.source.id:
        return composite_key(rows, rows.source.id).plain().cast(TEXT)
    places = np.arange(rows.count)
    for file, span in every.spans().items():
        places[span] += (files.setdefault((reader, file), len(files)) << 40) - span.start
    return to_arrow(places).cast(TEXT)


def _removed(
    one: AllRows, ids: pa.Array, sources: Sequence[AllRows], kept: pa.Array, *, share: bool
) -> Array:
    """Mask of the rows whose item was filtered out, and kept by no other source."""
    rows, source = one.rows, one.rows.source
    named = numbers(pc.binary_length(ids)).astype(bool)
    removed: Array = ~(one.kept if share else one.matched) & ~one.shared & named
    for other in sources:
        theirs = other.rows.source
        same_rows = _file_names(other.rows) == _file_names(rows)
        if same_rows and theirs.where.keys() & source.where.keys():  # they share out one file
            taken = other.matched.copy()
            if source.kind in STATIC_KINDS and theirs.kind != source.kind:
                for field in guard_fields(source, ("decision",)):
                    if not find_field(field, outcome_fields(theirs)):
                        taken &= rows.cells[field].apply(is_missing, bool)
            removed &= ~taken
    removed[removed] = ~numbers(pc.is_in(ids.filter(to_arrow(removed)), kept))
    return removed


def _file_names(rows: SourceRows) -> tuple[list[str], int]:
    return [file.constants[FILE] for file in rows.files], rows.count


def _unlabelled(one: AllRows, ids: pa.Array, unlabelled: pa.Array) -> Array:
    """Mask of the filtered rows whose item stays, but has lost its harmful or benign label."""
    rows, lost = one.rows, np.zeros(one.rows.count, bool)
    if rows.source.label and len(unlabelled):
        with suppress(InputError):
            meanings = label_meanings(rows.source, rows.name)
            labels = rows.cells[rows.source.label]
            lost = labels.apply(lambda text: meanings(text) in (HARMFUL, BENIGN), bool)
            lost &= ~one.matched & numbers(pc.is_in(ids, unlabelled))
    return lost
