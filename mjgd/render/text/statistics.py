"""Intervals and the comparability ladder, as text."""

from collections.abc import Sequence

from mjgd.model.statistics import Interval, Rung
from mjgd.render.text.numbers import percent, stated

METHODS = {
    "clopper-pearson": "Clopper-Pearson",
    "wilson": "Wilson",
    "cluster-bootstrap": "cluster bootstrap",
}
RUNG_TITLES = {
    "shared_items_and_event": "shared items and event",
    "no_threshold_mismatch": "no stated threshold mismatch",
    "matched_operating_points": "matched operating points",
}


def ends(interval: Interval, between: str = " to ") -> str:
    return f"{percent(interval.low)}{between}{percent(interval.high)}"


def interval_words(interval: Interval) -> str:
    return (
        f"{stated(interval.level)} interval {ends(interval)}; one-sided, at most "
        f"{percent(interval.upper)} ({METHODS[interval.method]})"
    )


def ladder_words(rungs: Sequence[Rung]) -> str:
    """How far up the ladder a packet gets, and what stops it. A report has every rung."""
    stop = next((f" ({RUNG_TITLES[r.name]}: {r.why})" for r in rungs if not r.reached), "")
    reached = sum(rung.reached for rung in rungs)
    return f"comparability: {reached} of {len(rungs)} rungs{stop}"
