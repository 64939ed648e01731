"""Every finding code. Each topic's module lists its own in `CODES`."""

from collections.abc import Collection
from functools import cache

from mjgd.model.catalogue import (
    counts,
    declarations,
    fitness,
    packet,
    protocol,
    routes,
    signing,
    single_file,
    statistics,
    tensors,
)
from mjgd.model.catalogue.entry import Code
from mjgd.model.errors import InputError
from mjgd.model.names import require_known

_TOPICS = counts, declarations, packet, protocol, routes, signing, single_file, statistics, tensors


def topics() -> dict[str, tuple[Code, ...]]:
    return {module.__name__.rpartition(".")[2]: module.CODES for module in _TOPICS}


@cache
def catalogue() -> dict[str, Code]:
    return {entry.code: entry for codes in topics().values() for entry in codes}


def every_code() -> dict[str, Code]:
    """The findings, and the further codes of evidence that is not fit for a pass."""
    return catalogue() | {entry.code: entry for entry in fitness.CODES}


def require_codes(codes: Collection[str], place: str, *, allowed: bool = False) -> None:
    """Raise InputError for a code that does not exist or, if it is to be `allowed`, cannot be."""
    require_known(codes, every_code(), place, "`mjgd explain` lists the finding codes.")
    for code in codes:
        if (
            allowed
            and code not in fitness.FITNESS_CODES
            and catalogue()[code].severity != "warning"
        ):
            fix = f"Only a warning or unfit evidence can be allowed. See `mjgd explain {code}`."
            raise InputError(f"{code} is not a warning", place=place, fix=fix)
