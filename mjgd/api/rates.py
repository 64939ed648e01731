"""A rate that a caller gives to the statistics."""

from mjgd.model.allowed_rate import allowed_rate

GivenRate = float | str


def read_rate(given: GivenRate, place: str) -> float:
    """`2%` or `0.02`."""
    return float(allowed_rate(given, place))
