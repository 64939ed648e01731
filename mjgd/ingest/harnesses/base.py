"""What mjgd needs to know about one harness's logs."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mjgd.ingest.encoding import STRAY
from mjgd.ingest.nested import JsonNumber, as_text, lookup
from mjgd.ingest.values import value_key
from mjgd.model.source import Source

PLACE = "@place"  # where a record stands in its file, for messages
FAILURE = "@failure"  # `error` or `timeout`, which stands in for a missing verdict
_ESCAPED_STRAY = json.dumps(STRAY).strip('"')

# Each JSON value of a file with its place: one document, its lines, or the members of a zip.
Values = Iterable[tuple[str, Any]]
# Gives a log's entry without the fields that nobody will read.
Keep = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass
class Log:
    """One file of a harness, as records."""

    records: list[dict[str, Any]]
    guards: list[str]  # those that have a field of their own, in the configured order
    notes: list[str] = field(default_factory=list)
    unfinished: str = ""  # how it shows that some of the run's items are not in it
    totals: Any = None  # the harness's own, where its preset needs them
    doubtful: list[str] = field(default_factory=list)  # of `guards`, those that may be none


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


def object_at(value: Any, path: str) -> dict[str, Any]:
    return found if isinstance(found := lookup(value, path), dict) else {}


def list_at(value: Any, path: str) -> list[Any]:
    return found if isinstance(found := lookup(value, path), list) else []


def whole_at(value: Any, path: str) -> int | None:
    return whole(lookup(value, path))


def whole(value: Any) -> int | None:
    """A whole number, which another tool may have saved again as 2.0 or "2"."""
    if type(value) is int:
        return value if 0 <= value < 10**15 else None
    text = as_text(value) and value_key(as_text(value))
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else None


def content_id(*parts: Any) -> str:
    """An id that depends on an item's content alone, and does not spell it out.

    If the content has stray bytes then so has the id, which is refused only if it is read.
    """
    text = json.dumps(
        parts, sort_keys=True, default=lambda v: str(v) if isinstance(v, JsonNumber) else None
    )
    return hashlib.sha256(text.encode()).hexdigest()[:20] + STRAY * (_ESCAPED_STRAY in text)


def every_record(logs: Sequence[Log]) -> list[dict[str, Any]]:
    return [record for log in logs for record in log.records]


def every_guard(logs: Sequence[Log]) -> list[str]:
    return list(dict.fromkeys(guard for log in logs for guard in log.guards))
