"""Tensors in memory: what `ingest` makes of users' files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from mjgd.model.names import GuardName
from mjgd.model.vocabulary import Operator, TensorKind
from mjgd.tensors.arrays import Mask

if TYPE_CHECKING:
    from mjgd.model.format.population import Dropped
    from mjgd.model.source import Source

# A boolean column beside the layout's own, on the rows that `--withhold` matched.
WITHHELD = "withheld"


def shown_column(field: str) -> str:
    """The column beside the layout's own that holds a field for `items --show`."""
    return f"{field} shown"


@dataclass(frozen=True)
class Filtered:
    """What one source's `where` left out."""

    tensor: TensorKind
    where: Mapping[str, tuple[str, ...]]
    rows_read: int
    rows_left_out: int  # that no other source counts
    by_outcome: bool = False


@dataclass(frozen=True)
class OwnVerdicts:
    """The rows of `decisions` that the files say the stack itself blocked, and let through."""

    blocked: Mask
    passed: Mask
    locate: Callable[[int], tuple[str, str]]  # a row's item, and its place in the files


@dataclass(frozen=True)
class Tensors:
    """At most one table of each kind, in its layout, with the source's own item and cluster ids.

    Text columns other than `item_id` may be dictionary-encoded.
    """

    guards: tuple[GuardName, ...]
    tables: dict[TensorKind, pa.Table]
    ids_are_positions: bool = False
    lacks_ids: bool = False  # whether positions stand in for an `id` that a source does not state
    thresholds: Mapping[str, tuple[Operator, float]] = field(default_factory=dict)  # by guard id
    threshold_mismatch: str | None = None  # in words, where sources give one guard several
    flags_at: Mapping[str, str] = field(default_factory=dict)  # `high` or `low`, for such guards
    sources: tuple["Source", ...] = ()  # with their defaults
    files: tuple[Path, ...] = ()  # that were read
    filters: tuple[Filtered, ...] = ()
    dropped: tuple["Dropped", ...] = ()  # the whole items that the filters left out
    # The outcomes of what they left out: `patterns`, `routes` and `episodes`, with no ids.
    dropped_rows: Mapping[TensorKind, pa.Table] = field(default_factory=dict)
    own_verdicts: OwnVerdicts | None = None
    combined: frozenset[str] = frozenset()  # the guards whose cells merge several rows
    notes: tuple[str, ...] = ()  # what the user should be told about how the files were read
