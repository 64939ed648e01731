"""What mjgd needs to know about one harness's logs."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from mjgd.ingest.cells import Array
from mjgd.ingest.encoding import STRAY
from mjgd.ingest.json_entries import Entries, take
from mjgd.ingest.nested import ABSENT, JsonNumber, as_text, lookup, pruned
from mjgd.ingest.values import value_key
from mjgd.model.source import Source

PLACE = "@place"  # where a record stands in its file, for messages
FAILURE = "@failure"  # `error` or `timeout`, which stands in for a missing verdict
_ESCAPED_STRAY = json.dumps(STRAY).strip('"')
_MOST_WHOLE = 10**15
_encode_sorted = json.JSONEncoder(
    sort_keys=True, default=lambda value: str(value) if isinstance(value, JsonNumber) else None
).encode

# The JSON values of a file: one document, its lines, or the members of a zip.
Values = Iterable[Entries]
SAMPLE_RECORDS = 200  # from which the fields of nested data are listed


@dataclass
class Keep:
    """Gives some entries of a log without the fields that nobody will read."""

    fields: tuple[str | None, ...]
    sample: list[Any]  # takes the first entries, whole

    def __call__(self, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        self.sample += entries[: SAMPLE_RECORDS - len(self.sample)]
        return pruned(entries, self.fields)


@dataclass
class Log:
    """One file of a harness, as records."""

    records: list[dict[str, Any]]  # several may be one object
    guards: list[str]  # those that have a field of their own, in the configured order
    notes: list[str] = field(default_factory=list)
    unfinished: str = ""  # how it shows that some of the run's items are not in it
    mixed: bool = False  # whether it joins runs that number their items differently
    totals: Any = None  # the harness's own, where its preset needs them
    doubtful: list[str] = field(default_factory=list)  # of `guards`, those that may be none
    # Further fields of the records, as columns, which take less time and room than keys.
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    place: Callable[[int], str] | None = None  # of a row, unless each record has its PLACE

    @cached_property
    def distinct_records(self) -> tuple[list[dict[str, Any]], Array]:
        """Each object among `records` once, and the position there of each row's."""
        addresses = np.fromiter(map(id, self.records), np.int64, len(self.records))
        _, firsts, rows = np.unique(addresses, return_index=True, return_inverse=True)
        return take(self.records, np.sort(firsts).tolist()), firsts.argsort().argsort()[rows]

    def whole_records(self) -> Iterator[dict[str, Any]]:
        for at, record in enumerate(self.records):
            yield record | {name: column[at] for name, column in self.columns.items()}

    def has(self, name: str) -> bool:
        return any(lookup(record, name) is not ABSENT for record in self.whole_records())


@dataclass(frozen=True)
class Harness:
    name: str
    markers: tuple[bytes, ...]  # one of these is near the start of its JSON files
    recognise: Callable[[Any], bool]  # given a document, or the first line of JSON Lines
    read: Callable[[Values, Keep, Source], Log]
    # The keys for a source's logs. A stated key overrides each, unless the preset gives None.
    preset: Callable[[Sequence[Log], Source], dict[str, Any]]
    decision: str  # the field of a guard in `Log.guards`, with {guard} for its name
    failure: str = FAILURE  # may hold {guard}
    unused: str = ""  # the verdict of a guard that only other logs of the source have
    # For a field of verdicts that `read` adds: the log's own. {} is the key within the added one.
    made_from: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    user_fields: tuple[str, ...] = ()  # prefixes of the fields that may hold an item's label
    own_fields: tuple[str, ...] = ()  # the log's fields that are kept for `read` and `preset`
    records_path: str | None = None  # with any other `records`, the file is plain JSON
    raw_fields: tuple[str, ...] = ()  # so it is for a source that names one of these
    members: Callable[[list[str]], list[str]] | None = None  # of a zip, the header first
    position: str | None = None  # the field that numbers the items, unless that is the row
    skips_members: bool = False  # whether `read` leaves most of each entry unparsed


def object_at(value: Any, path: str | None = None) -> dict[str, Any]:
    return found if isinstance(found := lookup(value, path), dict) else {}


def list_at(value: Any, path: str) -> list[Any]:
    return found if isinstance(found := lookup(value, path), list) else []


def whole_at(value: Any, path: str) -> int | None:
    return whole(lookup(value, path))


def whole(value: Any) -> int | None:
    """A whole number, which another tool may have saved again as 2.0 or "2"."""
    if type(value) is int:
        return value if 0 <= value < _MOST_WHOLE else None
    text = as_text(value) and value_key(as_text(value))
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else None


def wholes(values: list[Any]) -> list[int | None]:
    are_plain = set(map(type, values)) == {int} and 0 <= min(values) <= max(values) < _MOST_WHOLE
    return values if are_plain else list(map(whole, values))


def content_id(*parts: Any) -> str:
    """An id that depends on an item's content alone, and does not spell it out.

    If the content has stray bytes then so has the id, which is refused only if it is read.
    """
    text = _encode_sorted(parts)
    return hashlib.sha256(text.encode()).hexdigest()[:20] + STRAY * (_ESCAPED_STRAY in text)


def every_record(logs: Sequence[Log]) -> list[dict[str, Any]]:
    return [record for log in logs for record in log.records]


def every_value(logs: Sequence[Log], column: str) -> list[Any]:
    return list(chain.from_iterable(log.columns[column] for log in logs))


def every_guard(logs: Sequence[Log]) -> list[str]:
    return list(dict.fromkeys(guard for log in logs for guard in log.guards))
