"""A rate that a caller gives to the statistics."""

from mjgd.model.allowed_rate import allowed_rate
from mjgd.model.errors import InputError

GivenRate = float | str


def read_rate(given: GivenRate, place: str) -> float:
    """`2%` or `0.02`. A typed `1` is refused: meant as 1% and read as 100%, it passes anything."""
    rate = allowed_rate(given, place)
    if rate == 1 and not isinstance(given, float) and "%" not in str(given):
        raise InputError(f"{given} can be read in two ways", place=place, fix="Write 1% or 100%.")
    return float(rate)
