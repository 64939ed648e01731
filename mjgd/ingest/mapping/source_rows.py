"""A source's rows: its files concatenated, with path and constant fields, after `where`."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.doubts import keeps_old_reading
from mjgd.ingest.fields import (
    FILE,
    RECORD,
    REPEAT,
    ROW,
)
from mjgd.ingest.formats.base import Batch, Reader
from mjgd.ingest.formats.columnar import Frame, Parquet, partitions
from mjgd.ingest.formats.detect import open_file
from mjgd.ingest.formats.harness_log import HarnessLog
from mjgd.ingest.formats.json_text import repeated_key
from mjgd.ingest.json_path import first_name, is_json_path, select_in_cell, several
from mjgd.ingest.nested import RepeatedKeyError
from mjgd.ingest.paths import FoundFile
from mjgd.ingest.values import (
    EMPTY_COLLECTIONS,
    counted,
    find_field,
    is_missing,
    matcher,
    value_key,
)
from mjgd.model.errors import InputError
from mjgd.model.limits import check_time
from mjgd.model.source import Source

ALL = slice(None)
_POSITIONS = (ROW, RECORD, REPEAT)
_NOTHING = (*EMPTY_COLLECTIONS, "NaN", "nan")
_VERSION = re.compile(r"\d+\.0*[1-9]\d*")


@dataclass(frozen=True)
class Given:
    """A table in memory, in the place of a file."""

    frame: Any
    name: str


@dataclass(frozen=True, kw_only=True)
class OpenedFile(FoundFile):
    """A harness's log, which was parsed to find its preset."""

    reader: HarnessLog


Input = FoundFile | Given


class ExactValues(tuple[str, ...]):
    """Filter values that are cells of the files themselves, in which `*` is no wildcard."""


@dataclass
class SourceFile:
    """One file of a source."""

    reader: Reader
    constants: dict[str, str]
    rows: int = 0
    has: Set[str] = frozenset()

    def fields(self, *, every: bool = False) -> list[str]:
        own = self.reader.every_field() if every else self.reader.fields()
        return list(dict.fromkeys([*own, *self.constants]))

    def read(
        self, wanted: Sequence[str], surveyed: Set[str] = frozenset(), watched: Sequence[str] = ()
    ) -> Batch:
        """`watched` fields are read too, but no key names them, so stray bytes may be in them."""
        fixed = constant_fields(wanted, self.constants)
        own = [name for name in wanted if name not in fixed and name not in _POSITIONS]
        more = [name for name in watched if name not in wanted]
        batch = (self.reader.read if self.reader.is_nested else self._table)([*own, *more])
        mapped = {name: cells for name, cells in batch.cells.items() if name not in more}
        self.reader.require_decoded(Batch(batch.rows, mapped), own, surveyed=surveyed)
        for name, value in fixed.items():
            batch.cells[name] = Cells.constant(value, batch.rows)
        for name in {ROW, RECORD}.intersection(wanted):
            numbers = np.array(self.reader.row_numbers if name == ROW else (), np.int32)
            numbers = numbers if len(numbers) else np.arange(batch.rows, dtype=np.int32)
            batch.cells[name] = Cells.numbering(numbers)
        self.rows, self.has = batch.rows, set(batch.cells)
        return batch

    def _table(self, wanted: Sequence[str]) -> Batch:
        """Read a table. A JSONPath starts with a column, whose cells hold JSON."""
        paths = [f for f in wanted if is_json_path(f) and not find_field(f, self.reader.fields())]
        columns = [first_name(name) if name in paths else name for name in wanted]
        batch = self.reader.read(list(dict.fromkeys(columns)))
        for path in paths:
            if (cells := batch.cells.get(first_name(path))) is not None:
                batch.cells[path] = cells.rename(partial(self._select, cells, path))
        return batch

    def _select(self, cells: Cells, path: str, text: str) -> str:
        try:
            return select_in_cell(text, path)
        except (RepeatedKeyError, InputError) as error:
            place = self.reader.place(first(cells.equals(text)) or 0)
            if isinstance(error, RepeatedKeyError):
                raise repeated_key(error, place) from None
            raise type(error)(error.problem, place=place, fix=error.fix) from None


def constant_fields(wanted: Sequence[str], constants: Mapping[str, str]) -> dict[str, str]:
    """The wanted fields that are constants. An exact match takes a constant before a loose one."""
    free = [name for name in constants if name not in wanted]
    near = {name: free[found[0]] for name in wanted if (found := find_field(name, free))}
    exact = {name: name for name in wanted if name in constants}
    return {name: constants[constant] for name, constant in (near | exact).items()}


def open_input(given: Input, source: Source, wanted: Sequence[str], notes: list[str]) -> SourceFile:
    if isinstance(given, Given):
        frame = given.frame if isinstance(given.frame, Reader) else Frame(given.frame, given.name)
        return SourceFile(frame, {**source.set, FILE: given.name})
    constants = {**given.fields, **source.set, FILE: given.name}
    own = [f for f in wanted if f not in (*_POSITIONS, *constant_fields(wanted, constants))]
    reader = (
        given.reader if isinstance(given, OpenedFile) else open_file(given.path, source, own, notes)
    )
    if isinstance(reader, Parquet):
        folders = partitions(given.name.split("/")[:-1])
        constants = {k: v for k, v in folders.items() if k not in reader.names} | constants
    return SourceFile(reader, constants)


@dataclass
class SourceRows:
    source: Source
    files: list[SourceFile]
    cells: dict[str, Cells]
    count: int
    notes: list[str]
    kept: Array | None = None  # each row's number among all that were read, once some are left out
    all_rows: "AllRows | None" = None
    unlisted: dict[str, int] = field(default_factory=dict)  # rows of guards that `guards` omits
    unlisted_items: int = 0  # items that only those guards have rows for
    # Unmapped fields that report failed calls, with whose. `all_rows` shares this very dict.
    error_fields: dict[str, Set[str]] = field(default_factory=dict)
    # For each field of `where` and each file: the first rows that it kept, and that it left out.
    examples: Sequence[tuple[str, SourceFile, set[int]]] = ()

    @property
    def name(self) -> str:
        more = len(self.files) - 1
        return self.files[0].reader.name + (f" and {counted(more, 'more file')}" if more else "")

    def locate(self, row: int) -> tuple[SourceFile, int]:
        row = row if self.kept is None else int(self.kept[row])
        for file in self.files:
            if row < file.rows:
                break
            row -= file.rows
        return file, row

    def place(self, row: int, among: Array | slice = ALL) -> str:
        file, row = self.locate(row if isinstance(among, slice) else int(among[row]))
        return file.reader.place(row)

    def weights(self) -> Array | None:
        """How many of the user's rows each stands for, if an engine grouped them."""
        weights = self.files[0].reader.weights
        return weights if weights is None or self.kept is None else weights[self.kept]

    def total(self, chosen: Array | slice = ALL) -> int:
        """How many of the user's rows these are: all, a mask or some numbers."""
        weights = self.weights()
        return int((np.broadcast_to(1, self.count) if weights is None else weights)[chosen].sum())

    def keep(self, mask: Array) -> None:
        if not mask.all():
            rows = np.flatnonzero(mask)
            self.cells = {name: cells.take(rows) for name, cells in self.cells.items()}
            self.kept, self.count = rows if self.kept is None else self.kept[rows], len(rows)

    def subset(self, mask: Array) -> "SourceRows":
        rows = replace(self)
        rows.keep(mask)
        return rows

    def mask(self) -> Array:
        """Mask of these rows among all that were read."""
        mask = np.zeros(sum(file.rows for file in self.files), bool)
        mask[ALL if self.kept is None else self.kept] = True
        return mask

    def having(self, name: str) -> Array | slice:
        """The rows from files that have this field."""
        if all(name in file.has for file in self.files):
            return ALL
        mask = np.repeat([name in f.has for f in self.files], [f.rows for f in self.files])
        return np.flatnonzero(mask if self.kept is None else mask[self.kept])

    def matching(self, name: str, values: Sequence[str]) -> Array:
        check_time()
        cells = self.cells[name]
        if isinstance(values, ExactValues):
            return cells.apply(frozenset(values).__contains__, bool)
        if list(values) == ["*"]:
            empty: Array = np.any([cells.blank(), *map(cells.equals, _NOTHING)], axis=0)
            return ~empty
        matches = matcher(values)
        others = set() if keeps_old_reading() else _other_versions(values, cells)

        def fits(text: str) -> bool:
            return text not in others and bool(matches(text) or (is_missing(text) and matches("")))

        if is_json_path(name):
            return cells.apply(lambda text: any(map(fits, several(text))), bool)
        return cells.apply(fits, bool)

    def fields(self) -> list[str]:
        names = (name for file in self.files for name in file.fields() if name != FILE)
        return list(dict.fromkeys(names))


def _other_versions(values: Sequence[str], cells: Cells) -> set[str]:
    """The spellings to keep apart from listed ones: where a field has 1.1 and 1.10, they differ."""
    decimals = [value for value in values if _VERSION.fullmatch(value)]
    texts = set(filter(_VERSION.fullmatch, cells.values())) if decimals else set()
    exact = {value_key(value) for value in decimals if value in texts}
    return {text for text in texts if value_key(text) in exact} - {*values}


@dataclass
class AllRows:
    """Every row that a source read, with masks of what its `where` did with each."""

    rows: SourceRows
    matched: Array  # by every field but `@repeat`, which numbers only the rows that match
    kept: Array
    shared: Array  # not kept, but counted by another source; set by `count_filters`

    def spans(self) -> dict[tuple[object, ...], slice]:
        """Each file's rows, under a key that is equal where another source reads the same ones."""
        source, files = self.rows.source, self.rows.files
        ends = accumulate(file.rows for file in files)
        return {
            (file.reader.name, source.records, source.sheet, file.rows): slice(end - file.rows, end)
            for file, end in zip(files, ends, strict=True)
        }
