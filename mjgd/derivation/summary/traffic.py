"""The benign burden as false alarms in a day's traffic."""

import math
import re
from dataclasses import replace
from fractions import Fraction

from mjgd.model.decisions.summary import FalseAlarms, Summary
from mjgd.model.errors import InputError
from mjgd.model.ranges import Range

_IN_A_DAY: dict[str, int | Fraction] = {
    "second": 86_400,
    "minute": 1440,
    "hour": 24,
    "day": 1,
    "week": Fraction(1, 7),
}
_SUFFIXES = {"": 1, "k": 10**3, "M": 10**6}
_NUMBER = r"\d{1,15}|[1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,3}\.\d{1,2}"
_TRAFFIC = re.compile(rf"({_NUMBER}) ?([kM]?)(?: ?/ ?({'|'.join(_IN_A_DAY)}))?")


def items_a_day(traffic: int | str) -> int:
    match = _TRAFFIC.fullmatch(str(traffic).strip())
    volume = match and Fraction(match[1].replace(",", "")) * _SUFFIXES[match[2]]
    if not (match and volume and (a_day := round(volume * _IN_A_DAY[match[3] or "day"]))):
        fix = f"Write a number for each {', '.join(_IN_A_DAY)}: 100000/day, 2.5M/day or 30/second."
        raise InputError(
            f"{traffic!r} is no volume of traffic, or less than 1 a day", place="--traffic", fix=fix
        )
    return a_day


def with_traffic(summary: Summary, traffic: int) -> Summary:
    if (burden := summary.burden) is None:
        fix = "Label some items benign, or leave out --traffic."
        raise InputError("there is no benign burden to scale", place="--traffic", fix=fix)
    ends = (
        round(Fraction(end * traffic, burden.items))
        for end in (burden.count.low, burden.count.high)
    )
    upper = None if burden.upper is None else math.ceil(burden.upper * traffic)
    return replace(summary, false_alarms_a_day=FalseAlarms(traffic, Range(*ends), upper))
