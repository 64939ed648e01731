"""Entries of a log, of which only the members that are asked for are parsed, each text once.

Most of a harness's result is never read, and much of the rest repeats from one result to the next.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, count
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from mjgd.ingest.encoding import STRAY
from mjgd.ingest.json_split import Split
from mjgd.ingest.nested import DECODER, TOO_DEEP, first_steps, from_json, lookup_columns
from mjgd.model.errors import InputError

Row = dict[str, Any]
Found = TypeVar("Found")


def take(values: Sequence[Found] | Mapping[int, Found], positions: Sequence[int]) -> list[Found]:
    if len(positions) < 2:  # for which itemgetter gives no tuple
        return [values[at] for at in positions]
    return list(itemgetter(*positions)(values))


class Distinct(NamedTuple):
    """One of each set of entries that are alike."""

    rows: list[Row]
    positions: Sequence[int]  # of `rows` among the entries
    firsts: Sequence[int]  # for each entry, the position of the first that is like it

    def spread(self, found: Iterable[Found]) -> list[Found]:
        """For each entry, what was found in its row."""
        return take(dict(zip(self.positions, found, strict=True)), self.firsts)


@dataclass(frozen=True)
class Entries:
    """Some values of a file that follow one another."""

    name: str
    unit: str  # a place is this and a number, as in "line 5"
    numbers: Sequence[int | str]
    values: list[Any] | Split

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each value, parsed whole, with its place."""
        values = self.objects() if isinstance(self.values, Split) else self.values
        return zip(self.places(), values, strict=True)

    def places(self) -> list[str]:
        return [f"{self.unit}{number}" for number in self.numbers]

    def all_have(self, key: str) -> bool:
        if isinstance(self.values, Split):
            return self.values.all_have(key)
        return all(key in row for row in self.objects())

    def objects(self, unread: Collection[str] = ()) -> list[Row]:
        """Each entry, perhaps without its `unread` keys. One that is no object has no fields."""
        if not isinstance(self.values, Split):
            return [value if isinstance(value, dict) else {} for value in self.values]
        texts = {key: self.values.texts(key) for key in self.values.joined if key not in unread}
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
        keys = tuple(self.values.joined)
        if None not in fields:
            starts = dict(first_steps(tuple(fields), keys))
            keys = tuple(key for key in keys if key in starts or STRAY in key)
        texts = {key: self.values.texts(key) for key in keys}
        if not (columns := [*(own for own in texts.values() if len(own) > 1), *others]):
            return Distinct(self._parsed(texts, [0]), [0], [0] * len(every))
        seen: dict[Hashable, int] = {}
        signs = zip(*columns, strict=True) if columns[1:] else columns[0]
        firsts = list(map(seen.setdefault, signs, count()))
        return Distinct(self._parsed(texts, positions := [*seen.values()]), positions, firsts)

    def _parsed(self, texts: dict[str, list[bytes]], positions: Sequence[int]) -> list[Row]:
        rows: list[Row] = [{} for _ in positions]
        for key, column in texts.items():
            own = take(column, positions) if len(column) > 1 else column * len(positions)
            values = self._values(list(filter(None, own)), compress(positions, own))
            for row, value in zip(compress(rows, own), values, strict=True):
                row[key] = value
        return rows

    def _values(self, texts: list[bytes], positions: Iterable[int]) -> Iterable[Any]:
        with suppress(ValueError):
            return list(from_json(b"[%b]" % b",".join(texts)))
        return map(self._leniently, texts, positions)

    def _leniently(self, text: bytes, position: int) -> Any:
        try:
            return DECODER.decode(text.decode())
        except (RecursionError, ValueError):
            raise InputError(TOO_DEEP, place=f"{self.name}, {self.places()[position]}") from None
