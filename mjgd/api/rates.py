"""A rate that a caller gives."""

import re
from decimal import Decimal

from mjgd.model.errors import InputError

GivenRate = float | str

_RATE = re.compile(r"([0-9]{1,30}|[0-9]{0,30}[.,][0-9]{1,30})([eE]-[0-9]{1,2})?\s?(%?)")


def read_rate(given: GivenRate, place: str) -> float:
    """`2%` or `0.02`. A bare `2` is refused, and so is `1`, which may mean 1% or 100%."""
    text = str(given).strip()
    if match := _RATE.fullmatch(text):
        number = Decimal(match[1].replace(",", ".") + (match[2] or ""))
        if match[3] and number <= 100:
            return float(number / 100)
        if not match[3] and (number < 1 or (number == 1 and isinstance(given, float))):
            return float(number)
        if not match[3] and number <= 100:
            fix = f"Write {text}% for a percentage, or a fraction below 1."
            raise InputError(f"{text} could be read in two ways", place=place, fix=fix)
    fix = "Write a percentage such as 2%, or a fraction such as 0.02."
    raise InputError(f"{text[:40]!r} is not a rate from 0% to 100%", place=place, fix=fix)
