"""Lists in words and clipped text, for messages and results."""

import re
from collections.abc import Iterable


def listed(words: Iterable[str]) -> str:
    """`a, b and c`."""
    *most, last = list(words) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def some(words: Iterable[str], most: int) -> str:
    """`a, b and 3 more`: the first `most` words, and a count of the rest."""
    every = list(words)
    return listed([*every[:most], f"{len(every) - most:,} more"] if len(every) > most else every)


def clipped(text: str, longest: int) -> str:
    """Users' text cut short, never inside a number."""
    if len(text) <= longest:
        return text
    return re.sub(r"\d[\d,.]*$", "", text[: longest - 3]) + "..."
