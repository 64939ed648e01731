"""The answers to `derive --without`, `--subsets` and `--pairs`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mjgd.model.contrasts import CheapestOrder
from mjgd.model.names import GuardName
from mjgd.model.ranges import Range
from mjgd.model.records.record import OPTIONAL
from mjgd.model.vocabulary import Basis


@dataclass(frozen=True)
class Without:
    """The guards that were left out. Every result beside this is of the stack that remains."""

    guards: tuple[GuardName, ...]
    tight: bool  # when false the ranges hold, and may be wider than the evidence allows


@dataclass(frozen=True)
class Droppable:
    """Guards that can all go together with no harmful item newly missed."""

    guards: tuple[str, ...]
    stack: tuple[str, ...]  # the guards of the stacks that may ship
    all_miss: Range  # with them or without, on the worst of those stacks
    benign_before: Range | None  # None where no item is benign
    benign_after: Range | None
    other_labels: Mapping[str, Range]  # the items of each other label that would end otherwise
    chosen_on: str = "these_items"


@dataclass(frozen=True)
class WeakestStratum:
    """The harmful stratum of which a subset can miss the greatest share."""

    stratum: str
    items: int
    all_miss: Range


@dataclass(frozen=True)
class Subset:
    guards: tuple[str, ...]
    all_miss: Range  # harmful items that the stack misses if only these guards can flag
    benign_flagged: Range | None  # None where no item is benign
    weakest: WeakestStratum | None
    cheapest: CheapestOrder | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Subsets:
    """The subsets that no other beats on misses, benign flags and size, by their high ends.

    Where several routes may ship, each count is that of the worst.
    """

    routes: tuple[str, ...]  # whose rules combine the flags; with none, any flag blocks
    guards: tuple[str, ...]  # whose subsets were searched

    harmful_items: int
    benign_items: int
    basis: Basis
    tight: bool
    max_benign: float | None
    searched: int
    unbeaten: tuple[Subset, ...]
    more_ties: int  # not listed: they equal a listed subset on all three
    undecided: int  # not listed: beaten on high ends, though their ranges leave room to win
    chosen_on: str = "these_items"


@dataclass(frozen=True)
class GuardPair:
    guards: tuple[str, str]
    both_miss: Range
    both_flag: Range
    phi: float | None  # None where a count is a range, or a guard flags all or none


@dataclass(frozen=True)
class Overlap:
    """How the guards overlap on the items of one label, or of one of its strata."""

    label: str
    stratum: str | None
    items: int
    basis: Basis
    tight: bool
    pairs: tuple[GuardPair, ...]
    flagged_by: tuple[Range, ...]  # at position n, the items that exactly n guards flag
