"""Readers of JSON records. JSON Lines and a list are streamed, and only the wanted fields kept."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import partial
from itertools import chain, islice
from typing import Any

from mjgd.ingest.cells import Cells
from mjgd.ingest.encoding import EncodingError
from mjgd.ingest.fields import exact_fields, guard_fields, threshold_for
from mjgd.ingest.formats.base import Batch, Reader, bounded
from mjgd.ingest.formats.content import Content
from mjgd.ingest.formats.json_columns import ArrowLines
from mjgd.ingest.formats.json_shapes import KEY, VALUE, Shapes, as_record
from mjgd.ingest.formats.json_text import (
    JsonStream,
    has_value_on_each_line,
    json_lines,
    parse,
    placed,
)
from mjgd.ingest.harnesses.base import SAMPLE_RECORDS
from mjgd.ingest.json_path import is_json_path, select
from mjgd.ingest.nested import (
    ABSENT,
    Met,
    RepeatedKeyError,
    as_texts,
    leaves,
    lookup,
    lookup_columns,
)
from mjgd.ingest.values import lookalikes, quoted
from mjgd.model.limits import check_time
from mjgd.model.source import Source
from mjgd.tensors.threads import in_parallel

_SMALL_BYTES = 2**18  # of a file that is as quickly read without Arrow
_ARROW_TRIES = 4  # it is given up once it has refused this many more blocks than it took
_CHUNK_RECORDS, _CHUNKS_IN_BATCH = 256, 32


def open_json(content: Content, source: Source, wanted: Sequence[str], notes: list[str]) -> Reader:
    if not (source.records or KEY in wanted):
        shape = content.opening[:1], has_value_on_each_line(content)
        if shape == (b"{", True):
            return JsonLines(content, source)
        if shape == (b"[", False):
            return JsonList(content)
    return JsonDocument(content, source, wanted, notes)


def pick(chunks: Iterable[list[Any]], wanted: Sequence[str], met: Met | None = None) -> Batch:
    """The wanted fields that at least one of the records has, and every JSONPath."""
    texts: dict[str, list[str]] = {field: [] for field in wanted}
    paths = [field for field in texts if is_json_path(field)]
    alike = {field: lookalikes(field, wanted) for field in texts if field not in paths}
    plain = [field for field, others in alike.items() if not others]
    rows, present = 0, set(paths)
    for records in chunks:
        check_time()
        columns = dict(zip(plain, lookup_columns(records, plain, met), strict=True))
        for field, others in alike.items():
            values = (
                [lookup(_without(r, others), field) for r in records] if others else columns[field]
            )
            if field not in present and values.count(ABSENT) < len(values):
                present.add(field)
            texts[field] += as_texts(values)
        for path, own in zip(paths, select(records, paths) if paths else (), strict=True):
            texts[path] += own
        rows += len(records)
    return Batch(rows, {field: Cells.of(own) for field, own in texts.items() if field in present})


def _without(value: Any, fields: Sequence[str]) -> Any:
    """A record without these fields, as they are spelt."""
    if not (isinstance(value, dict) and fields):
        return value
    return {
        key: _without(part, [f[len(key) + 1 :] for f in fields if f.startswith(f"{key}.")])
        for key, part in value.items()
        if key not in fields
    }


class JsonReader(Reader):
    is_nested = True
    content: Content

    def __init__(self, content: Content) -> None:
        self.name, self.content = content.name, content
        self._met: Met = set()

    @abstractmethod
    def chunks(self) -> Iterator[list[Any]]:
        """The records, a few at a time."""

    def fields(self) -> list[str]:
        return self._names([list(islice(self._each(), SAMPLE_RECORDS))])

    def every_field(self) -> list[str]:
        return self._names(self.chunks())

    def fields_met(self) -> list[str]:
        ends = {(*path, str(key)) for path, keys in self._met for key in keys}
        return sorted(map(".".join, ends - {path for path, _ in self._met}))

    def read(self, wanted: Sequence[str]) -> Batch:
        with self.content.encoding_advised():
            try:
                return Batch.concat(bounded(self._batches(wanted), self.name))
            except (RepeatedKeyError, EncodingError) as fault:
                if getattr(fault, "place", None):
                    raise
                for row, record in enumerate(self._each()):  # a chunk does not know which it was
                    with placed(partial(self.place, row)):
                        pick([[record]], wanted)
                raise

    def records(self, rows: Set[int], columns: Sequence[str]) -> list[Any]:
        numbered = enumerate(islice(self._each(), max(rows) + 1))
        return [record for row, record in numbered if row in rows]

    def _each(self) -> Iterator[Any]:
        return chain.from_iterable(self.chunks())

    def _batches(self, wanted: Sequence[str]) -> Iterator[Batch]:
        return self._picked(self.chunks(), wanted)

    def _picked(self, chunks: Iterator[list[Any]], wanted: Sequence[str]) -> Iterator[Batch]:
        limits = self.content.limits
        for first in chunks:
            batch = pick(chain([first], islice(chunks, _CHUNKS_IN_BATCH - 1)), wanted, self._met)
            if any(cells.longest > limits.record_bytes for cells in batch.cells.values()):
                limits.refuse("record_bytes", self.name)
            yield batch

    def _names(self, chunks: Iterable[list[Any]]) -> list[str]:
        """The parts of a VALUE are fields under their own names too, so those are listed."""
        names = dict.fromkeys(name for chunk in chunks for name in leaves(chunk))
        return [name for name in names if not name.startswith(f"{VALUE}.")]


def _matches_digits(source: Source) -> bool:
    """Whether a value with a wildcard, such as `-1.*`, could depend on how a number is written."""
    filters = (*source.error_where.values(), *source.timeout_where.values())
    lists = (*filters, *(own for _, own in source if isinstance(own, tuple)))
    patterns = (value for own in lists for value in own if "*" in value)
    return any(
        re.fullmatch(r"[-+.\deE]+", pattern.replace("*", "").strip()) for pattern in patterns
    )


class JsonLines(JsonReader):
    def __init__(self, content: Content, source: Source) -> None:
        super().__init__(content)
        measures = () if source.extract or _matches_digits(source) else guard_fields(source)
        self._numeric = {*measures} - {*exact_fields(source), *source.where}
        guards = source.threshold if isinstance(source.threshold, dict) else [""]
        self._thresholds = [own[1] for guard in guards if (own := threshold_for(source, guard))]

    def chunks(self) -> Iterator[list[Any]]:
        return (records for _, records in json_lines(self.name, self.content.blocks()))

    def place(self, row: int) -> str:
        numbers = (n for own, _ in json_lines(self.name, self.content.blocks()) for n in own)
        return f"{self.name}, line {next(islice(numbers, row, None))}"

    def _batches(self, wanted: Sequence[str]) -> Iterator[Batch]:
        arrow = ArrowLines(wanted, self._numeric, self._thresholds)
        is_plain = not any(lookalikes(field, wanted) for field in wanted if not is_json_path(field))
        tries = _ARROW_TRIES if is_plain and len(self.content.opening) >= _SMALL_BYTES else 0

        def tried(block: tuple[int, bytes]) -> tuple[tuple[int, bytes], Batch | None]:
            return block, arrow.read(block[1]) if tries else None

        for block, batch in (in_parallel if tries else map)(tried, self.content.blocks()):
            chunks = (records for _, records in json_lines(self.name, [block]))
            if not tries:
                yield batch or pick(chunks, wanted, self._met)
            elif batch := batch or arrow.read(block[1]):  # it may have learnt since
                tries += 1
                yield batch
            else:
                tries -= 1
                records = list(chain.from_iterable(chunks))
                batch = pick([records], wanted, self._met)
                arrow.learn(records, batch.cells.keys())
                yield (
                    arrow.read(block[1]) or batch
                )  # whose scores are floats, as later ones will be


class JsonList(JsonReader):
    """A document that is one list of records."""

    def __init__(self, content: Content) -> None:
        super().__init__(content)
        content.require_document_fits()

    def chunks(self) -> Iterator[list[Any]]:
        stream = JsonStream(self.content.text(), self.name)
        yield from in_chunks(map(as_record, stream.entries((), {})))
        stream.require_end()

    def place(self, row: int) -> str:
        return f"{self.name}, record {row + 1}"


class JsonDocument(JsonReader):
    """Any other JSON. It is loaded whole, since a record may take fields from around it."""

    def __init__(
        self, content: Content, source: Source, wanted: Sequence[str], notes: list[str]
    ) -> None:
        super().__init__(content)
        self._path = source.records
        shapes = Shapes(self.name, source, wanted, notes)
        documents = parse(content.document(), self.name)
        with placed(lambda: self.name):
            if self._path:
                self._records = shapes.at(documents, self._path)
            elif len(documents) > 1 and KEY not in wanted:
                self._records = documents
            else:
                self._records = [record for one in documents for record in shapes.records(one)]
        self.found_at, self._enclosing = shapes.found_at, shapes.enclosing
        self.row_numbers = shapes.row_numbers

    def chunks(self) -> Iterator[list[Any]]:
        return in_chunks(self._records)

    def fields(self) -> list[str]:
        return self._with_enclosing(super().fields(), self._enclosing[:SAMPLE_RECORDS])

    def every_field(self) -> list[str]:
        return self._with_enclosing(super().every_field(), self._enclosing)

    def _with_enclosing(self, names: list[str], enclosing: Sequence[Any]) -> list[str]:
        outside = (n for n in leaves(enclosing) if not f"{n}.".startswith(f"{self._path}."))
        return list(dict.fromkeys([*names, *outside]))

    def place(self, row: int) -> str:
        key = lookup(self._records[row], KEY)
        return f"{self.name}, " + (f"record {row + 1}" if key is ABSENT else f"key {quoted(key)}")


def in_chunks(records: Iterable[Any], size: int = _CHUNK_RECORDS) -> Iterator[list[Any]]:
    rest = iter(records)
    while chunk := list(islice(rest, size)):
        yield chunk
