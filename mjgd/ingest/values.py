"""Matching of names and values, ignoring case and outer spaces; helpers for messages."""

import fnmatch
import os
import re
import shlex
import subprocess
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

from mjgd.model.errors import InputError
from mjgd.model.limits import check_time
from mjgd.model.wording import some

MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "nan", "\\n")
EMPTY_COLLECTIONS = ("[]", "{}")
TRUE, FALSE = ("1", "true", "yes"), ("0", "false", "no")

_INVISIBLE = " \0\u200b\ufeff"
_INFINITIES = {"infinity": "inf", "+infinity": "inf", "+inf": "inf", "-infinity": "-inf"}
# Leading zeros make a code, not a number, and 1,234 could be either of two numbers.
_NUMBER = re.compile(
    r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?(0|[1-9]\d*|(?=\.\d))([.,]\d+)?(e[-+]?\d\d?)?"
)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().strip(_INVISIBLE).casefold()


def name_key(text: str) -> str:
    """A normalised name, for comparison. Versions 1.1 and 1.10 stay distinct."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", fold(text))


def value_key(text: str) -> str:
    """A normalised value, for comparison: 1, 1.0 and 1,0 are equal."""
    folded = fold(text)
    if not _NUMBER.fullmatch(folded):
        return _INFINITIES.get(folded, folded)
    digits = f"{Decimal(folded.replace(',', '.')):f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def is_missing(text: str) -> bool:
    return fold(text) in MISSING


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some_quoted(texts: Iterable[str], most: int = 12) -> str:
    """`'a', 'b' and 3 more`, for a message."""
    return some(map(quoted, texts), most) or "none"


def shell_line(arguments: Sequence[str]) -> str:
    return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@lru_cache(maxsize=4096)
def loose_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", fold(name))


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """The words of a name in snake_case, camelCase or any other style, in lower case."""
    return tuple(re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def find_field(wanted: str, names: Sequence[str]) -> list[int]:
    """The indexes of the names that match: exactly, else ignoring case, else also separators."""
    check_time()
    for spell in (str.strip, fold, loose_key):
        target = spell(wanted)
        if found := [index for index, name in enumerate(names) if spell(name) == target]:
            return found
    return []


def lookalikes(name: str, wanted: Sequence[str]) -> list[str]:
    """Other wanted fields that match this one only loosely, such as `a_b` for `a-b`."""
    key = loose_key(name)
    return [o for o in wanted if loose_key(o) == key and fold(o) != fold(name)]


def one_field(wanted: str, names: Sequence[str], place: str) -> int | None:
    found = find_field(wanted, names)
    if len(found) > 1:
        problem = f"{len(found)} fields are named {quoted(wanted)}"
        raise InputError(problem, place=place, fix="Rename or remove all but one of them.")
    return found[0] if found else None


class Meanings:
    """Maps a value to its meaning: by exact listing, default, wildcard, then a bare `*`."""

    def __init__(
        self, stated: Mapping[str, Sequence[str]], place: str, defaults: Mapping[str, str] = {}
    ) -> None:
        self._place, self._defaults = place, defaults
        self._wild: list[tuple[re.Pattern[str], str]] = []
        self.listed: dict[str, str] = {}
        for meaning, values in stated.items():
            for value in values:
                key = value_key(value)
                if self.listed.setdefault(key, meaning) != meaning:
                    raise self._clash(value, self.listed[key], meaning)
                if "*" in key and key != "*":
                    literal = re.sub(r"[?[]", r"[\g<0>]", key)
                    self._wild.append((re.compile(fnmatch.translate(literal)), meaning))

    def __call__(self, text: str) -> str | None:
        key = value_key(text)
        if key in self.listed:
            return self.listed[key]
        if key in EMPTY_COLLECTIONS:
            return self.listed.get("")
        if key in self._defaults or not key:
            return self._defaults.get(key)
        return self.by_pattern(text) or self.listed.get("*")

    def by_pattern(self, text: str) -> str | None:
        check_time()
        found = sorted({meaning for wild, meaning in self._wild if wild.match(fold(text))})
        if len(found) > 1:
            raise self._clash(text, *found[:2])
        return found[0] if found else None

    def _clash(self, value: str, one: str, other: str) -> InputError:
        problem = f"the value {quoted(value)} matches both `{one}` and `{other}`"
        return InputError(problem, place=self._place, fix="List it, in full, under only one.")


def matcher(values: Sequence[str]) -> Meanings:
    """Truthy for a text that matches any of the values."""
    return Meanings({"match": values}, "")


class Spellings:
    """Maps every spelling of a name to the first one seen, trimmed."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        return self.first.setdefault(name_key(text), unicodedata.normalize("NFC", text).strip())
