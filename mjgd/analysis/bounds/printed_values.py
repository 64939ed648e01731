"""A number as a table prints it, and the counts that it stands for. All arithmetic is exact."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from math import ceil, floor
from typing import NamedTuple

from mjgd.analysis.bounds.result import Rounding
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_COUNT
from mjgd.model.ranges import Range

_LONGEST = 100
_COUNT = re.compile(r"[0-9]+|[1-9][0-9]{0,2}([,_ '’])[0-9]{3}(\1[0-9]{3})*")
_RATE = re.compile(r"([0-9]+|[0-9]*[.,][0-9]+)([eE]-[0-9]{1,2})? ?(%?)")
# A rate printed in full from a float is off by this much, whatever its last digit suggests.
_FLOAT_ERROR = Fraction(1, 2**52)
_FORMS = "Write a count (70), a range of counts (68..72) or a rate as printed (85.4% or 0.854)."
_NEARBY, _FARTHEST, _SUGGESTED = 50, 2000, 5
# With no item count, rates are solved as counts of this many items.
SCALE = 10**7
# Less than the gap between a printed limit and any other ratio of counts.
_TINY = Fraction(1, 10**200)


class RatioLimits(NamedTuple):
    """The least and greatest ratio that a printed value allows."""

    low: Fraction
    high: Fraction


@dataclass(frozen=True)
class Rate:
    """A rate printed to some number of decimal places."""

    value: Fraction
    places: int
    percent: bool

    @property
    def step(self) -> Fraction:
        """The value of one unit in the last printed digit."""
        return Fraction(1, 10**self.places * (100 if self.percent else 1))

    def ends(self, items: int, rounding: Rounding | None) -> tuple[int, int]:
        """The first and last counts that print as this rate. They cross if none does.

        A tie rounds either way. With no rounding, the rate is an exact limit.
        """
        step = self.step
        if rounding == "any" and step > _FLOAT_ERROR:
            return floor((self.value - step) * items) + 1, ceil((self.value + step) * items) - 1
        slack = max(step / 2, _FLOAT_ERROR) if rounding else 0
        return ceil((self.value - slack) * items), floor((self.value + slack) * items)

    def limits(self, rounding: Rounding) -> RatioLimits:
        """The ratios that print as this rate. A metric takes a few float operations to compute."""
        slack = max(self.step - _TINY if rounding == "any" else self.step / 2, 8 * _FLOAT_ERROR)
        return RatioLimits(self.value - slack, self.value + slack)

    def counts(self, items: int, rounding: Rounding) -> Range | None:
        first, last = self.ends(items, rounding)
        first, last = max(first, 0), min(last, items)
        return Range(first, last) if first <= last and self.value <= 1 else None

    def nearest(self, items: int) -> dict[str, int]:
        """The counts on either side, by the rate that each would print."""
        exact = min(self.value, Fraction(1)) * items
        printed, sign = {}, "%" if self.percent else ""
        for count in (floor(exact), ceil(exact)):
            digits = round(Fraction(count, items) / self.step)
            printed[f"{Decimal(digits).scaleb(-self.places):f}{sign}"] = count
        return printed


def denominators(rates: Sequence[Rate], items: int, rounding: Rounding) -> tuple[int, ...]:
    """The nearest other numbers of items for which some count gives each of the rates."""

    def outwards() -> Iterator[int]:
        for distance in range(1, min(max(_NEARBY, items // 10), _FARTHEST) + 1):
            yield from (n for n in (items - distance, items + distance) if n > 0)

    fitting = (n for n in outwards() if all(rate.counts(n, rounding) for rate in rates))
    return tuple(sorted(islice(fitting, _SUGGESTED)))


def spelt(value: object) -> str:
    """A value from Python, as it would be typed."""
    if isinstance(value, Range):
        value = (value.low, value.high)
    if isinstance(value, tuple | list) and len(value) == 2:
        return "..".join(map(str, value))
    return str(value).strip()


def read_items(text: str, place: str) -> int:
    # A data frame saves 82 as 82.0; with three zeros, the mark may be one of thousands.
    items = _count(re.sub(r"\.00?$", "", _normalised(text, place)), place)
    if not items:
        raise InputError(
            f"the number of items must be a whole number above 0, not {text!r}",
            place=place,
            fix="Give the denominator of the table's rates in plain digits, such as 1410.",
        )
    return items


def read_value(
    text: str, items: int, rounding: Rounding, place: str, *, exact_limits: bool = False
) -> Range | Rate:
    """A lone rate, or the counts that any other value stands for.

    With `exact_limits`, a rate at one end of a range is a limit and was not rounded.
    """
    first, dots, last = (part.strip() for part in _normalised(text, place).partition(".."))
    if not dots:
        one = _count_or_rate(first, items, place)
        return one if isinstance(one, Rate) else Range.of(one)
    if last.startswith(".") or (last.endswith("%") and _count(first, place)):
        fix = "Write two dots between the ends, and each end in full: 68..72, or 80%..85%."
        raise InputError(f"the range {text!r} can be read in two ways", place=place, fix=fix)
    low, high = (
        end.ends(items, None if exact_limits else rounding)[side] if isinstance(end, Rate) else end
        for side, end in enumerate(_count_or_rate(part, items, place) for part in (first, last))
    )
    if low > high:
        fix = "Put the lower end first, and check that some count lies between the two."
        raise InputError(f"the range {text!r} holds no count", place=place, fix=fix)
    low = max(low, 0)
    return Range(low, max(low, min(high, items)))


def read_limits(text: str, rounding: Rounding | None, place: str) -> RatioLimits | None:
    """The ratios that a rate or a range of rates allows; None if the value holds a count.

    With no rounding, a range's ends are exact limits.
    """
    first, dots, last = (part.strip() for part in _normalised(text, place).partition(".."))
    if "/" in text:
        return None
    ends = []
    for part in (first, last if dots else first):
        value = _count_or_rate(part, SCALE, place)
        if isinstance(value, Rate):
            ends.append(
                value.limits(rounding) if rounding else RatioLimits(value.value, value.value)
            )
        elif value:
            return None
        else:
            ends.append(RatioLimits(Fraction(0), Fraction(0)))
    if ends[0].low > ends[1].high or last.startswith("."):
        fix = "Put the lower end first, with two dots between the ends: 80%..85%."
        raise InputError(f"the range {text!r} holds no rate", place=place, fix=fix)
    return RatioLimits(ends[0].low, ends[1].high)


def scaled(limits: RatioLimits) -> Range | None:
    """Counts of `SCALE` items that take in these ratios; None if they are above 1."""
    low, high = max(floor(limits.low * SCALE), 0), min(ceil(limits.high * SCALE), SCALE)
    return Range(low, high) if low <= high else None


def _normalised(text: str, place: str) -> str:
    if len(text) > _LONGEST:
        raise InputError(f"{text[:20]!r}... is too long to be a number", place=place, fix=_FORMS)
    # Full-width and no-break forms only: a superscript is a footnote mark, not a digit.
    wide = ("<wide>", "<noBreak>")
    return "".join(
        unicodedata.normalize("NFKC", c) if unicodedata.decomposition(c).startswith(wide) else c
        for c in text.replace("\u2009", " ")
    ).strip()


def _count(text: str, place: str) -> int | None:
    if not _COUNT.fullmatch(text):
        return None
    count = int(re.sub("[^0-9]", "", text))
    if count > MAX_COUNT:
        raise InputError(f"{text} is above the largest count, {MAX_COUNT:,}", place=place)
    return count


def _count_or_rate(text: str, items: int, place: str) -> int | Rate:
    above, slash, below = (part.strip() for part in text.partition("/"))
    count = _count(above, place)
    if count is not None and not slash:
        return count
    if count is not None and (out_of := _count(below, place)) is not None:
        if out_of == items:
            return count
        fix = "Every number must be about the same items. Check the number of items."
        raise InputError(f"{text} is not out of the {items:,} items", place=place, fix=fix)
    match = _RATE.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a count, a range or a rate", place=place, fix=_FORMS)
    number = Decimal(match[1].replace(",", ".") + (match[2] or ""))
    if number > 1 and not match[3]:
        raise InputError(
            f"{text!r} is neither a whole count nor a rate from 0 to 1",
            place=place,
            fix=f"Write {text}% for a percentage, or digits alone for a count.",
        )
    places = -int(number.as_tuple().exponent)
    return Rate(Fraction(number) / (100 if match[3] else 1), places, bool(match[3]))
