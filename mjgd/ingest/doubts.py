"""Doubts about a reading that could change a number. Each is an error, or makes cells unknown.

Before format 1.2 they were notes. They stay so under a stored protocol, to which no key can be
added, and in the replay of a stored packet.
"""

from mjgd.ingest.cells import Array
from mjgd.ingest.stored_reading import items_before
from mjgd.model.source import MappingError

_KEPT = "That was read as in the release that wrote the protocol or packet."


def keeps_old_reading() -> bool:
    return items_before("1.2")


def refuse(notes: list[str], problem: str, *, place: str, fix: str) -> None:
    """Raise an error whose `fix` names the key that settles the doubt."""
    if not keeps_old_reading():
        raise MappingError(problem, place=place, fix=fix)
    notes.append(f"{place}: {problem}. {_KEPT}")


def make_unknown(
    notes: list[str], codes: Array, mask: Array, unknown: int, problem: str, *, fix: str
) -> None:
    """Give the doubtful `codes` the code `unknown`, in place, and say which key settles them."""
    if keeps_old_reading():
        notes.append(f"{problem}. {_KEPT}")
    else:
        codes[mask] = unknown
        notes.append(f"{problem}. Each counts as unknown. {fix}")
