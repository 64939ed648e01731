"""The interface of a format reader."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.encoding import STRAY, replace_stray, stray_bytes
from mjgd.ingest.formats.content import Content
from mjgd.ingest.harnesses.base import Harness
from mjgd.ingest.nested import decoded
from mjgd.ingest.values import find_field, quoted
from mjgd.model.limits import MAX_GUARDS, SCALE_ADVICE, WORKING_BYTES_PER_ROW, Limits

BATCH_ROWS = 2**15


@dataclass(frozen=True)
class Batch:
    """Some rows of a file. A field that the file lacks is absent from `cells`."""

    rows: int
    cells: dict[str, Cells]

    @classmethod
    def concat(cls, batches: Iterable["Batch"]) -> "Batch":
        parts = list(batches)
        if len(parts) == 1:
            return parts[0]
        cells = {}
        for name in dict.fromkeys(name for part in parts for name in part.cells):
            # Popping frees each piece as soon as its column is whole.
            pieces = [
                p.cells.pop(name) if name in p.cells else Cells.constant("", p.rows) for p in parts
            ]
            cells[name] = Cells.concat(pieces)
        return cls(sum(part.rows for part in parts), cells)


class Reader(ABC):
    """One file, folder or frame."""

    name: str
    content: Content | None = None  # of a file of text
    harness: Harness | None = None  # the harness that wrote the file
    found_at: str | None = None  # the path to the records, where `records` did not give it
    is_nested = False  # whether `read` takes JSONPath; in a table, a cell holds the JSON
    row_numbers: Sequence[int] = ()  # each row's `@row`, if that is not its position in the file
    footer: bool | None = None  # whether totals or blank rows at its end are no items, if stated
    verdicts_only = False  # whether it holds nothing but verdicts, so that a blank row is an item
    blank_rows: Sequence[int] = ()  # after `read`: the number of filled rows before each blank one
    weights: Array | None = None  # how many rows each stands for, if an engine grouped them

    @abstractmethod
    def fields(self) -> list[str]:
        """The fields that it holds; for nested data, those of its first records."""

    def every_field(self) -> list[str]:
        """With those that only later records have, which may take a pass over the file."""
        return self.fields()

    def fields_met(self) -> list[str]:
        """After `read` of nested data: the fields that any record has beside the wanted ones."""
        return []

    @abstractmethod
    def read(self, wanted: Sequence[str]) -> Batch:
        """The wanted fields as text, which may hold STRAY: see `require_decoded`."""

    def require_decoded(self, batch: Batch, wanted: Sequence[str], *, surveyed: Set[str]) -> None:
        """Refuse stray bytes in the cells that were read, or in a name that may be a wanted one.

        A field that is only `surveyed`, to guess a mapping, may have them if it is free text.
        """
        if not (self.content and self.content.has_stray):
            return
        encoding = self.content.encoding
        doubtful = [name for name in wanted if name not in batch.cells or not name.isascii()]
        names = [*self.every_field(), *doubtful] if doubtful else []
        for name in (name for name in names if STRAY in name):
            bare = replace_stray(name, "")
            if find_field(bare, doubtful) or not "".join(doubtful).isascii():
                what = f"the name of the field {quoted(replace_stray(name, '?'))}"
                raise stray_bytes(what, self.name, encoding)
        for name, cells in batch.cells.items():
            if (row := first(cells.contains(STRAY))) is not None:
                is_free_text = len(cells.distinct().texts) >= min(MAX_GUARDS, batch.rows)
                if not (name in surveyed and is_free_text):
                    what = "the text behind" if self.harness and name[0] == "@" else "the field"
                    raise stray_bytes(f"{what} {quoted(name)}", self.place(row), encoding)

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        """A few rows as nested values. A table gives only those of `columns` that it has."""
        cells = self.read(columns).cells
        return [{name: decoded(own[row]) for name, own in cells.items()} for row in rows]

    @abstractmethod
    def place(self, row: int) -> str:
        """The file, and the line or record at which a row stands."""


def bounded(batches: Iterable[Batch], name: str) -> Iterator[Batch]:
    """The batches of a file, until they would take more memory than the limit."""
    limits, held = Limits.in_force(), 0
    for batch in batches:
        held += batch.rows * WORKING_BYTES_PER_ROW
        held += sum(cells.nbytes for cells in batch.cells.values())
        if held > limits.loaded_bytes:
            limits.refuse("loaded_bytes", name, SCALE_ADVICE)
        yield batch
