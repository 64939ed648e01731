"""The items to record, under ids that hold none of their text."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum
from numbers import Number
from operator import attrgetter
from pathlib import PurePath
from typing import Any
from uuid import UUID

from mjgd.ingest.id_fields import prompts_recur
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_NAME_LENGTH
from mjgd.model.names import did_you_mean

_ID_DIGITS = 32
# Shorter than this, an input can equal a label or lie within an id by chance.
_MIN_LEAK_LENGTH = 12


@dataclass(frozen=True)
class RecordedItem:
    id: str
    input: Any = field(repr=False)
    digest: str | None  # of the input, where it has a stable form
    about: Mapping[str, str | None]  # its label, stratum and cluster


def read_items(
    given: Any, fields: Mapping[str, str | None], *, keep_ids: bool
) -> list[RecordedItem]:
    """`fields` names the field for `input`, and for `id`, `label`, `stratum` and `cluster`."""
    named = {role: name for role, name in fields.items() if name is not None}
    if keep_ids and "id" not in named:
        raise InputError("keep_ids needs ids to keep", fix="Name their field with id=.")
    items: list[RecordedItem] = []
    numbers: dict[str, int] = {}
    for number, record in enumerate(_records(given), 1):
        item = _item(record, named, keep_ids, f"item {number}")
        if (first := numbers.setdefault(item.id, number)) != number:
            raise InputError(
                f"it has the same {'id' if 'id' in named else 'input'} as item {first}",
                place=f"item {number}",
                fix="Remove one, or give the two their own id= and the same cluster=.",
            )
        items.append(item)
    if not items:
        raise InputError("there are no items", fix="Give a list of dicts, or a data frame.")
    return items if "cluster" in named else _clustered_by_input(items)


def _clustered_by_input(items: list[RecordedItem]) -> list[RecordedItem]:
    """If inputs recur, each is a cluster, which is named after the first of its items' ids."""
    clusters = {
        item.digest or item.id: item.id
        for item in sorted(items, key=attrgetter("id"), reverse=True)
    }
    runs = ((i.about.get("label"), i.about.get("stratum"), i.id, i.digest or i.id) for i in items)
    if len(clusters) == len(items) or not prompts_recur(runs):
        return items
    return [
        replace(item, about={**item.about, "cluster": clusters[item.digest or item.id]})
        for item in items
    ]


def _records(given: Any) -> Iterable[Any]:
    for method in ("to_pylist", "to_dicts"):  # Arrow, Polars
        if hasattr(given, method):
            return list(getattr(given, method)())
    if hasattr(given, "iterrows"):  # pandas, whose several nulls all become None
        return list(given.astype(object).where(given.notna(), None).to_dict("records"))
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        fix = "Give a list of dicts, or a data frame."
        raise InputError(f"the items cannot be a {type(given).__name__}", fix=fix)
    return given


def _item(record: Any, named: Mapping[str, str], keep_ids: bool, place: str) -> RecordedItem:
    if not isinstance(record, Mapping):
        fix = 'Give each item as a dict, such as {"text": ..., "label": "harmful"}.'
        raise InputError(f"it is a {type(record).__name__}", place=place, fix=fix)
    for role, name in named.items():
        if name not in record:
            fix = f"{did_you_mean(str(name), map(str, record))}Name the field with {role}=."
            raise InputError(f"it has no field {name!r}", place=place, fix=fix)
        if _missing(record[name]) and role != "stratum":
            raise InputError(f"its {name!r} is empty", place=place, fix="Fill it in, or remove it.")
    content = record[named["input"]]
    digest = _digest(content)

    def stored(role: str) -> str | None:
        if _missing(value := record[named[role]]):
            return None
        text = _text(value, role, place)
        long_enough = isinstance(content, str) and len(content) >= _MIN_LEAK_LENGTH
        leaks = long_enough and (content in text or _is_preview(content, text))
        if leaks or named[role] == named["input"]:
            fix = "Leave out keep_ids." if role == "id" else f"Name another field with {role}=."
            problem = f"its {role} holds its input, which is never stored"
            raise InputError(problem, place=place, fix=fix)
        if len(text) > MAX_NAME_LENGTH:
            problem = f"its {role} is longer than {MAX_NAME_LENGTH} characters"
            raise InputError(problem, place=place, fix=f"Name another field with {role}=.")
        return text

    def hashed(role: str) -> str:
        return _sha256(_text(record[named[role]], role, place))[:_ID_DIGITS]

    about = {role: stored(role) for role in ("label", "stratum") if role in named}
    if "cluster" in named:
        about["cluster"] = hashed("cluster")
    if "id" in named:
        return RecordedItem(str(stored("id")) if keep_ids else hashed("id"), content, digest, about)
    if digest is None:
        problem = f"an input that is a {type(content).__name__} cannot identify its item"
        raise InputError(problem, place=place, fix="Name a field that does with id=.")
    return RecordedItem(digest[:_ID_DIGITS], content, digest, about)


def _is_preview(content: str, text: str) -> bool:
    """Whether the text is the input cut short, as a title or a preview is."""
    return len(text) >= 3 * _MIN_LEAK_LENGTH and content.startswith(text[: 3 * _MIN_LEAK_LENGTH])


def _missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _text(value: Any, role: str, place: str) -> str:
    value = value.item() if getattr(value, "shape", None) == () else value  # a NumPy scalar
    if not isinstance(value, str | Number | bytes | tuple | UUID | PurePath | Enum | date):
        problem = f"its {role} is a {type(value).__name__}"
        raise InputError(problem, place=place, fix="Give text or a number.")
    if isinstance(value, Enum):
        return _text(value.value, role, place)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _digest(content: Any) -> str | None:
    def to_json(value: Any) -> Any:
        return value.hex() if isinstance(value, bytes) else value.tolist()

    if isinstance(content, str | bytes):
        return _sha256(content)
    try:
        return _sha256(json.dumps(content, sort_keys=True, default=to_json))
    except (AttributeError, TypeError, ValueError):
        return None


def _sha256(data: str | bytes) -> str:
    raw = data if isinstance(data, bytes) else data.encode(errors="surrogatepass")
    return hashlib.sha256(raw).hexdigest()


def items_digest(items: Iterable[RecordedItem]) -> str:
    """A digest of the ids and inputs, in any order. Labels change no answer, so are left out."""
    return _sha256(json.dumps(sorted((item.id, item.digest) for item in items)))
