"""Which release's reading of a harness's log is in force, for a stored protocol or packet."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from mjgd.model.format.version import FORMAT_VERSION, FORMAT_VERSIONS, FormatVersion, is_later


class _Versions(NamedTuple):
    items: FormatVersion = FORMAT_VERSION
    verdicts: FormatVersion = FORMAT_VERSION


_NEWEST = _Versions()
_IN_FORCE = ContextVar("stored reading", default=_NEWEST)


@contextmanager
def stored_reading(packet: FormatVersion | None, protocol: FormatVersion | None) -> Iterator[None]:
    """Read logs as the release did that wrote the replayed `packet` or froze the `protocol`.

    A protocol fixes only the items and the guards, so a new packet never repeats a misread verdict.
    """
    verdicts = packet or FORMAT_VERSION
    items = min(verdicts, protocol or verdicts, key=FORMAT_VERSIONS.index)
    token = _IN_FORCE.set(_Versions(items, verdicts))
    try:
        yield
    finally:
        _IN_FORCE.reset(token)


def items_before(version: FormatVersion) -> bool:
    """Whether a log's ids, clusters and guards must be those of a release before this one."""
    return is_later(version, _IN_FORCE.get().items)


def verdicts_before(version: FormatVersion) -> bool:
    """Whether a log's verdicts must be read as a release before this one read them."""
    return is_later(version, _IN_FORCE.get().verdicts)
