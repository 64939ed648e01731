"""Entries of a log, of which only the members that are asked for are parsed, each text once.

Most of a harness's result is never read, and much of the rest repeats from one result to the next.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any, NamedTuple, TypeVar

from mjgd.ingest.encoding import STRAY
from mjgd.ingest.json_split import Split
from mjgd.ingest.nested import DECODER, TOO_DEEP, first_steps, from_json, lookup_columns
from mjgd.model.errors import InputError

Row = dict[str, Any]
Found = TypeVar("Found")


class Distinct(NamedTuple):
    """One of each set of entries that are alike."""

    rows: list[Row]
    positions: Sequence[int]  # of `rows` among the entries
    firsts: Sequence[int]  # for each entry, the position of the first that is like it

    def spread(self, found: Iterable[Found]) -> list[Found]:
        """For each entry, what was found in its row."""
        if len(self.positions) == 1:
            return list(found) * len(self.firsts)
        return list(map(dict(zip(self.positions, found, strict=True)).__getitem__, self.firsts))


@dataclass(frozen=True)
class Entries:
    """Some values of a file that follow one another."""

    name: str
    unit: str  # a place is this and a number, as in "line 5"
    numbers: Sequence[int | str]
    values: list[Any] | Split
    _varying: dict[str, list[bytes]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each value, parsed whole, with its place."""
        values = self.objects() if isinstance(self.values, Split) else self.values
        return zip(self.places(), values, strict=True)

    def places(self) -> list[str]:
        return [f"{self.unit}{number}" for number in self.numbers]

    def all_have(self, key: str) -> bool:
        if isinstance(self.values, Split):
            return key in self.values.texts and all(self.values.texts[key])
        return all(key in row for row in self.objects())

    def objects(self, unread: Collection[str] = ()) -> list[Row]:
        """Each entry, perhaps without its `unread` keys. One that is no object has no fields."""
        if not isinstance(self.values, Split):
            return [value if isinstance(value, dict) else {} for value in self.values]
        texts = {key: own for key, own in self.values.texts.items() if key not in unread}
        return self._parsed(texts, range(len(self.values)))

    def read(self, find: Callable[..., Iterable[Found]], *fields: str) -> list[Found]:
        """What `find` gives for each entry. It is passed a list of values for each dotted field."""
        distinct = self.distinct(fields)
        return distinct.spread(find(*lookup_columns(distinct.rows, fields)))

    def distinct(self, fields: Sequence[str | None], *others: Iterable[Hashable]) -> Distinct:
        """The entries that differ in the members that hold these fields, or in any of `others`.

        A row may have only those members. None is the field of a whole entry.
        """
        every = range(len(self.values))
        if not isinstance(self.values, Split):
            return Distinct(self.objects(), every, every)
        texts = self.values.texts
        if None not in fields:
            starts = dict(first_steps(tuple(fields), tuple(texts)))
            texts = {key: own for key, own in texts.items() if key in starts or STRAY in key}
        for key in texts.keys() - self._varying.keys():
            self._varying[key] = _unless_all_equal(texts[key])
        if not (columns := [*filter(None, map(self._varying.get, texts)), *others]):
            return Distinct(self._parsed(texts, [0]), [0], [0] * len(every))
        seen: dict[Hashable, int] = {}
        signs = zip(*columns, strict=True) if columns[1:] else columns[0]
        firsts = list(map(seen.setdefault, signs, count()))
        return Distinct(self._parsed(texts, positions := [*seen.values()]), positions, firsts)

    def _parsed(self, texts: dict[str, Sequence[Any]], positions: Sequence[int]) -> list[Row]:
        rows: list[Row] = [{} for _ in positions]
        for key, column in texts.items():
            own = list(map(column.__getitem__, positions))
            values = self._values(list(filter(None, own)), compress(positions, own))
            for row, value in zip(compress(rows, own), values, strict=True):
                row[key] = value
        return rows

    def _values(self, texts: list[Any], positions: Iterable[int]) -> Iterable[Any]:
        with suppress(ValueError):
            return list(from_json(b"[%b]" % b",".join(texts)))
        return map(self._leniently, map(bytes, texts), positions)

    def _leniently(self, text: bytes, position: int) -> Any:
        try:
            return DECODER.decode(text.decode())
        except (RecursionError, ValueError):
            raise InputError(TOO_DEEP, place=f"{self.name}, {self.places()[position]}") from None


def _unless_all_equal(texts: Sequence[Any]) -> list[bytes]:
    """The texts as bytes, which can be hashed. No JSON holds a NUL."""
    if texts[0] == texts[-1] and texts.count(texts[0]) == len(texts):
        return []
    return b"\0".join(texts).split(b"\0")
