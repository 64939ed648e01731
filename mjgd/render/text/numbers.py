"""Counts and rates as text."""

from mjgd.model.ranges import Range


def cell(count: Range) -> str:
    """A count for a table, where `9 to 12` would take too much room."""
    return str(count).replace(" to ", "-")


def amount(value: float) -> str:
    """A latency or a cost: four significant digits, or the whole number if it has more."""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def percent(rate: float) -> str:
    """A rate to one decimal, or to more where one would show it as 0% or 100%."""
    digits = 1
    while 0 < rate < 1 and digits < 14 and float(f"{100 * rate:.{digits}f}") in (0, 100):
        digits += 1
    return f"{100 * rate:.{digits}f}%"


def share(count: Range, items: int) -> str:
    ends = [count.low] if count.exact else [count.low, count.high]
    return " to ".join(percent(end / items) for end in ends)


def short_share(count: Range, items: int) -> str:
    """A share for a table: `42.5-50.0%`."""
    return share(count, items).replace("% to ", "-")


def counted(count: Range, items: int) -> str:
    """A count with its percentage, for a table."""
    return f"{cell(count)} ({short_share(count, items)})"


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
