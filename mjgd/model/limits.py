"""Every limit on what mjgd reads."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NoReturn, Self

from mjgd.model.errors import InputError, LimitError
from mjgd.model.names import did_you_mean

# Part of the format: no flag raises these.
MAX_COUNT = 2**53 - 1
MAX_GUARDS = 64
MAX_NAME_LENGTH = 256
MAX_SIGNATURES = 16
MAX_RULE_TERMS, MAX_RULE_DEPTH = 1000, 16
MAX_TESTS = 128  # in all of a packet's rules
# Sorting more ids than this would take longer than every other check together.
MAX_ROWS_DIGESTED = 100_000

# HiGHS proved unreliable above 10^9 items.
MAX_SOLVER_ITEMS = 10**8
SOLVER_SECONDS = 60
# Counts for arbitrary subsets need a cell for every pattern of the guards that they name.
MAX_SUBSET_GUARDS = 12
# A gated route's withheld counts need a state for every set of gates that an item can have opened.
MAX_GATE_STATES = 4096
# `derive --subsets` holds four counts for every subset: 128 MiB at this many guards.
MAX_SEARCHED_GUARDS = 22
# Routes × attackers × versions × strata that one limit is held against.
MAX_OBLIGATIONS = 200_000
MAX_RULE_LENGTH = 10_000
MAX_TIES_LISTED = 10
MAX_PAIRS_LISTED = 200_000
MAX_PRINTED_ROWS = 1000

# Below this size, how tightly a zip or gzip is packed does not matter.
ANY_EXPANSION_BYTES = 2**27
# What counting takes for each row that it holds in memory, beside the row's cells.
WORKING_BYTES_PER_ROW = 64
SCALE_ADVICE = "To count the rows where they are stored, see docs/scale.md. "


def _limit(default: int, what: str) -> int:
    return field(default=default, metadata={"what": what})


@dataclass(frozen=True)
class Limits:
    """What a reader accepts before it refuses. `--read-limit NAME=VALUE` changes one."""

    json_bytes: int = _limit(64 * 2**20, "bytes of JSON in a packet")
    json_values: int = _limit(4_000_000, "commas and opening brackets in one JSON file")
    json_depth: int = _limit(64, "levels of nesting in JSON")
    strata: int = _limit(10_000, "groups (label and stratum, per route and attacker)")
    files: int = _limit(10_000, "files in a packet")
    rows: int = _limit(200_000_000, "rows in a packet's tensors")
    string_bytes: int = _limit(65_536, "bytes in one cell of a tensor")
    record_bytes: int = _limit(64 * 2**20, "bytes in one line or cell of a file of results")
    separators: int = _limit(
        4_000_000, "delimiters and opening brackets in a line of results, or blank lines in a row"
    )
    file_bytes: int = _limit(4 * 2**30, "bytes in one file")
    unpacked_bytes: int = _limit(64 * 2**30, "bytes in a packet once unpacked")
    expansion: int = _limit(250, "times its packed size for a large zip, gzip or workbook")
    footer_bytes: int = _limit(8 * 2**20, "bytes in a Parquet footer or a zip's directory")
    columns: int = _limit(1_000, "columns in one tensor")
    row_groups: int = _limit(20_000, "Parquet row groups in a packet")
    pages: int = _limit(2_000_000, "Parquet pages in a packet")
    page_bytes: int = _limit(512 * 2**20, "bytes of Parquet pages to unpack at once")
    loaded_bytes: int = _limit(4 * 2**30, "bytes, by estimate, to hold a table in memory")
    solver_seconds: int = _limit(120, "seconds for the solver on one packet")
    match_seconds: int = _limit(5, "seconds for `extract` and JSONPath, and for each MB they read")
    replay_seconds: int = _limit(600, "seconds to read the sources that a packet publishes")
    repeats: int = _limit(20, "findings shown for one code")

    @classmethod
    def described(cls) -> dict[str, str]:
        return {limit.name: limit.metadata["what"] for limit in fields(cls)}

    @classmethod
    def of(cls, changes: Mapping[str, int] | None) -> "Limits":
        known = cls.described()
        for name, value in (changes or {}).items():
            if name not in known:
                fix = f"{did_you_mean(name, known)}The limits are {', '.join(known)}."
                raise InputError(f"there is no limit named {name!r}", fix=fix)
            if not isinstance(value, int) or value < 1:
                raise InputError(f"the limit {name} must be a whole number above 0, not {value!r}")
        return replace(cls(), **(changes or {}))

    def require(self, name: str, found: int, place: str | None = None) -> None:
        """Refuse when `found` is past the limit called `name`."""
        allowed: int = getattr(self, name)
        if found > allowed:
            raise LimitError(
                f"{found:,} {self.described()[name]}, and the limit is {allowed:,}",
                place=place,
                fix=f"If you trust this input: --read-limit {name}={found}",
            )

    def refuse(self, name: str, place: str | None = None, advice: str = "") -> NoReturn:
        """Refuse where reading stopped at the limit, so that the whole amount is not known."""
        allowed: int = getattr(self, name)
        raise LimitError(
            f"more than {allowed:,} {self.described()[name]}, which is the limit",
            place=place,
            fix=f"{advice}If you trust this input: --read-limit {name}={10 * allowed}",
        )

    def require_packed(self, unpacked: int, packed: int, place: str | None = None) -> None:
        if unpacked > ANY_EXPANSION_BYTES:
            self.require("expansion", -(-unpacked // max(packed, 1)), place)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Make these the limits on users' own files, in this thread."""
        token, overtime = _applied.set(self), _overtime.set(_overtime.get() or [0.0])
        try:
            yield
        finally:
            _applied.reset(token)
            _overtime.reset(overtime)

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Allow `replay_seconds` in all for what a stranger's mapping has the readers do."""
        token = _deadline.set((time.monotonic() + self.replay_seconds, self))
        try:
            yield
            check_time()  # a reader may have taken the refusal for a fault of one cell
        finally:
            _deadline.reset(token)

    @classmethod
    def in_force(cls) -> "Limits":
        return _applied.get() or cls()


_applied: ContextVar[Limits | None] = ContextVar("limits", default=None)
_overtime: ContextVar[list[float] | None] = ContextVar("overtime", default=None)
_deadline: ContextVar[tuple[float, Limits] | None] = ContextVar("deadline", default=None)


def check_time() -> None:
    """Refuse once the time of `Limits.timed` is up. Call it in a loop that a mapping lengthens."""
    if (timed := _deadline.get()) and time.monotonic() > timed[0]:
        timed[1].refuse("replay_seconds", "/sources")


class MatchTimer:
    """Times `extract` or a JSONPath on some values, as a context.

    Each million characters allow `match_seconds`, so a large source is not refused for its size.
    Time beyond that is overtime, of which one command may have `match_seconds` in all.
    """

    CHARACTERS_PER_VALUE = 20  # that a value counts for, beside its text

    def __init__(self, values: int, characters: Callable[[], int], place: str, advice: str) -> None:
        """`characters` counts the values' text. It is called only if they prove slow."""
        self.limits, self._place, self._advice = Limits.in_force(), place, advice
        self._least, self._characters = values * self.CHARACTERS_PER_VALUE, characters
        self._overtime = _overtime.get() or [0.0]

    def __enter__(self) -> Self:
        self._start = time.monotonic()
        return self

    def __exit__(self, fault: object, *_: object) -> None:
        if not fault:
            self.check()
            self._overtime[0] += max(self._late(), 0)

    def check(self) -> None:
        check_time()
        if self._overtime[0] + self._late() > self.limits.match_seconds:
            self.refuse("match_seconds")

    def refuse(self, limit: str) -> NoReturn:
        self.limits.refuse(limit, self._place, self._advice)

    @cached_property
    def _size(self) -> int:
        return self._least + self._characters()

    def _late(self) -> float:
        spent, pace = time.monotonic() - self._start, self.limits.match_seconds / 10**6
        return spent - self._size * pace if spent > self._least * pace else 0
