"""The whole items that filters left out: how many of each label, and how many no guard flags."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.fields import FILE, guard_fields, outcome_fields
from mjgd.ingest.joining.combine import any_decision, rows_per_item
from mjgd.ingest.joining.items import without_kind_prefix
from mjgd.ingest.mapping.graded import resolve_grades
from mjgd.ingest.mapping.guard_rows import rows_by_guard
from mjgd.ingest.mapping.mapped_source import composite_key, label_meanings, read_labels
from mjgd.ingest.mapping.numbers import whole_numbers
from mjgd.ingest.mapping.source_rows import AllRows, SourceRows, number_repeats
from mjgd.ingest.mapping.verdicts import read_guard_columns
from mjgd.ingest.values import find_field, is_missing, name_key
from mjgd.model.errors import InputError
from mjgd.model.format.population import Dropped
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import (
    BENIGN,
    CLEAR,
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


class Tally:
    """The label, weight and verdicts of some dropped items. Their rows may hold anything."""

    def __init__(self, tensors: Tensors, kind: TensorKind, size: int = 0) -> None:
        others = {*words(tensors.tables[kind]["label"])[0]} - {HARMFUL, BENIGN, None}
        # An item whose rows give several labels has the first of these.
        self._kind, self._names = kind, [HARMFUL, BENIGN, *sorted(others), None]
        self._guards = [name_key(guard.name) for guard in tensors.guards]
        self.labels, self.weights = np.full(size, len(self._names) - 1), np.ones(size, np.int64)
        # For each guard and item: whether some row flags it, and whether some row does not.
        self._flags, self._passes = np.zeros((2, len(self._guards), size), bool)

    def label_codes(self, rows: SourceRows) -> Array:
        """Each row's label as in `labels`. One that is not published is as none."""
        codes = {name_key(name): code for code, name in enumerate(self._names) if name}
        with suppress(InputError):
            if field := rows.source.label:
                labels = read_labels(rows, field)
                return labels.apply(lambda text: codes.get(name_key(text), len(codes)), int)
        return np.full(rows.count, len(codes))

    def decisions(self, rows: SourceRows) -> Iterator[tuple[int, Array, Array]]:
        """For each guard whose verdicts can be read: its index, rows, and decisions or grades."""
        for name, chosen in rows_by_guard(rows):
            if name_key(name) in self._guards:
                with suppress(InputError):
                    (column,) = read_guard_columns(rows, {name: chosen}, strict=False)
                    yield self._guards.index(name_key(name)), chosen, column.decisions

    def add(self, guard: int, items: Array, decisions: Array, turns: Array | None = None) -> None:
        """`turns` has the number of each item's rows, if they are combined."""
        labels = Cells.of([name or "" for name in self._names]).take(self.labels[items])
        if resolve_grades(decisions, labels) is None:
            if turns is not None:
                decisions = any_decision(items, decisions, turns, NOT_RECORDED)[items]
            self._flags[guard, items[decisions == FLAG]] = True
            self._passes[guard, items[np.isin(decisions, (CLEAR, NOT_APPLICABLE))]] = True

    def entries(self) -> Iterator[Dropped]:
        sure = (self._passes & ~self._flags).all(axis=0)
        possible = ~(self._flags & ~self._passes).any(axis=0)
        for name in sorted(self._names, key=lambda name: group_order(name or "~", None)):
            own = self.labels == self._names.index(name)
            items, low, high = (int(self.weights[own & m].sum()) for m in (True, sure, possible))
            if items:
                all_miss = None if (low, high) == (0, items) else Range(low, high)
                estimand = ESTIMAND_OF[self._kind]
                yield Dropped(estimand=estimand, label=name, items=items, all_miss=all_miss)


def dropped_items(
    sources: Sequence[AllRows], tensors: Tensors, *, share: bool
) -> Iterator[Dropped]:
    """With `share`, a row of a pattern table is dropped once, however many sources read it."""
    files: dict[object, int] = {}
    ids = [_ids(every, files, 0 if share else number) for number, every in enumerate(sources)]
    for kind, table in tensors.tables.items():
        kept = unlabelled = text_array([])
        if kind != "patterns":
            kept = table["item_id"].cast(TEXT).combine_chunks()
            if kind not in STATIC_KINDS:
                kept = without_kind_prefix(kept)
            unlabelled = kept.filter(to_arrow(coded(table["label"], [UNLABELLED]) == 0))
        gone = [
            own.filter(
                to_arrow(_removed(one, own, sources, kept) | _unlabelled(one, own, unlabelled))
            )
            for one, own in zip(sources, ids, strict=True)
            if one.rows.source.kind == kind and one.rows.source.where
        ]
        if len(dropped := pc.unique(pa.chunked_array(gone, TEXT))):
            tally = Tally(tensors, kind, len(dropped))
            for one, own in zip(sources, ids, strict=True):
                _add_rows(tally, one.rows, numbers(pc.index_in(own, dropped), null=-1), kind)
            yield from tally.entries()


def _ids(every: AllRows, files: dict[object, int], reader: int) -> pa.Array:
    """Each row's id. In a pattern table that is its place in its file, which `files` numbers."""
    number_repeats(rows := every.rows)
    if rows.source.id:
        return composite_key(rows, rows.source.id).plain().cast(TEXT)
    places = np.arange(rows.count)
    for file, span in every.spans().items():
        places[span] += (files.setdefault((reader, file), len(files)) << 40) - span.start
    return to_arrow(places).cast(TEXT)


def _removed(one: AllRows, ids: pa.Array, sources: Sequence[AllRows], kept: pa.Array) -> Array:
    """Mask of the rows whose item was filtered out, and kept by no other source."""
    rows, source = one.rows, one.rows.source
    removed: Array = ~one.matched & ~one.shared & numbers(pc.binary_length(ids)).astype(bool)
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


def _add_rows(tally: Tally, rows: SourceRows, items: Array, kind: TensorKind) -> None:
    """Add what a source says of the dropped items. `items` has each row's index there, or -1."""
    if not (items >= 0).any():
        return
    rows, items, source = rows.subset(items >= 0), items[items >= 0], rows.source
    with suppress(InputError):
        if source.count:
            tally.weights[items] = whole_numbers(rows, source.count, least=0)
        np.minimum.at(tally.labels, items, tally.label_codes(rows))
    if source.kind == kind and kind in STATIC_KINDS:
        found = [(guard, items[own], decisions) for guard, own, decisions in tally.decisions(rows)]
        turns = rows_per_item([own for _, own, _ in found], len(tally.labels))
        for guard, own, decisions in found:
            tally.add(guard, own, decisions, turns if source.combine else None)
