"""Limits, hypotheses and a policy's rules in words, for `gate` and for the summary."""

from mjgd.model.decisions.limits import LimitCheck, Located
from mjgd.render.text.numbers import percent

_LIMITED = {"max_all_miss": "all-miss", "max_benign": "benign burden", "max_unsafe": "unsafe"}
STATUSES = {
    "met": "met",
    "too_few_items": "too few items to know",
    "too_many_unknown": "too many unknown outcomes to know",
    "not_measured": "not measured",
    "too_high": "measured and too high",
}


def stated(rate: float) -> str:
    """A rate that somebody chose, with the digits that they gave it."""
    return f"{100 * rate:.10g}%"


def beside(rate: float, limit: float) -> str:
    """A rate with enough digits to show on which side of the limit it lies."""
    shown, digits = percent(rate), 2
    while digits < 12 and (float(shown[:-1]) - float(stated(limit)[:-1])) * (rate - limit) <= 0:
        if rate == limit:
            return stated(limit)
        shown, digits = f"{100 * rate:.{digits}f}%", digits + 1
    return shown


def where(at: Located) -> str:
    scope = [at.route and f"route {at.route}", at.attacker and f"attacker {at.attacker}"]
    if at.estimand == "adaptive":
        scope[1:] = [scope[1] or "under attack", at.version and f"version {at.version}"]
    return ", ".join(part for part in (at.stratum, *scope) if part) or f"all {at.label} items"


def limit_title(limit: LimitCheck) -> str:
    within = f" in {limit.stratum}" if limit.stratum is not None else ""
    return f"{_LIMITED[limit.name]}{within} at most {stated(limit.rate)}"
