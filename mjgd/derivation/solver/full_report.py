"""Closed forms for a report that states every count, with or without unknown cells.

The lows describe the table of flags, and the highs the table of marks (flagged or unknown). Each
must be possible alone, and the first must fit inside the second. spec/tool/bounds.md says why.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mjgd.model.counts import StatedCounts, StaticCounts
from mjgd.model.ranges import Range


class _Column(NamedTuple):
    """One guard's cells in one table, by where they fall in their items."""

    only: int
    first: int  # the first of several
    later: int


class _Step(NamedTuple):
    """One guard's flags and marks, with first flags paired to first marks where possible."""

    flags: _Column
    marks: _Column
    slots: int  # later marks that are not later flags: each is a first flag, or unknown
    paired: int  # first marks of several that are also first flags of several
    opened: int  # the other first marks of several; each needs a slot of a later guard
    unpaired: int  # first flags of several that must fall on an item marked earlier
    lone: int  # only flags that must fall on an item with another mark
    forced: int  # lone flags for which there is no slot, so that they must open their item


def _step(flags: _Column, marks: _Column) -> _Step:
    slots, paired = marks.later - flags.later, min(flags.first, marks.first)
    unpaired, lone = flags.first - paired, max(0, flags.only - marks.only)
    forced = max(0, lone + unpaired - slots)
    return _Step(flags, marks, slots, paired, marks.first - paired, unpaired, lone, forced)


class _Offer(NamedTuple):
    """The slots that later guards leave, and the fewest of them that hold a first flag."""

    slots: int
    waiting: int


class _Need(NamedTuple):
    """What earlier guards require of the offer that reaches them."""

    slots: int
    unknown: int  # slots that are not waiting
    unflagged: int  # items marked so far without a flag: the most that can wait


class FullReport(StatedCounts[Range]):
    """Claims that state every count."""

    def possible(self) -> bool:
        """Whether some table gives exactly these ranges."""
        steps = self._steps()
        return steps is not None and _offers(steps) is not None

    def counts(self) -> StaticCounts:
        """Every quantity over those tables."""
        steps = self._steps()
        if steps is None or (offers := _offers(steps)) is None:
            raise ValueError("no table gives this report")
        ends = list(map(_ends, steps, offers, _needs(steps)))
        return StaticCounts(
            **vars(self),
            exclusive=tuple(exclusive for exclusive, _ in ends),
            residual=tuple(residual for _, residual in ends),
        )

    def _steps(self) -> list[_Step] | None:
        items, union = self.items, self.union
        stated = self.flagged, self.leave_one_out, self.prefix_union
        flags = _columns(items, union.low, *([r.low for r in ranges] for ranges in stated))
        marks = _columns(items, union.high, *([r.high for r in ranges] for ranges in stated))
        return None if flags is None or marks is None else list(map(_step, flags, marks))


def _columns(
    items: int, union: int, flagged: list[int], leave_one_out: list[int], prefix_union: list[int]
) -> list[_Column] | None:
    columns = []
    reached = shared = lacking = 0
    for count, without, prefix in zip(flagged, leave_one_out, prefix_union, strict=True):
        only, new = union - without, prefix - reached
        column = _Column(only, new - only, count - new)
        if min(column) < 0 or column.later > shared:
            return None
        lacking = max(0, lacking - column.later) + column.first
        reached, shared = prefix, shared + column.first
        columns.append(column)
    return columns if reached == union <= items and not lacking else None


def _offers(steps: Sequence[_Step]) -> list[_Offer] | None:
    """The `_Offer` to each guard, computed from the last guard back; None if infeasible."""
    offers = []
    slots = waiting = 0
    for step in reversed(steps):
        offers.append(_Offer(slots, waiting))
        opened, lone = step.opened, step.lone
        if opened > slots or step.forced > min(lone, opened, slots - waiting):
            return None
        slots += step.slots - opened
        waiting = step.unpaired + max(0, waiting + lone - opened)
    return None if waiting else offers[::-1]


def _needs(steps: Sequence[_Step]) -> list[_Need]:
    """The conditions of `_offers`, carried forward from the first guard."""
    needs = []
    slots = unknown = unflagged = 0
    for step in steps:
        needs.append(_Need(slots, unknown, unflagged))
        misplaced = step.lone + step.unpaired
        slots = step.opened + max(0, slots - step.slots, unknown + step.unpaired - step.slots)
        unknown = max(step.forced, unknown + misplaced - step.slots)
        unflagged += step.opened - misplaced
    return needs


def _ends(step: _Step, offer: _Offer, need: _Need) -> tuple[Range, Range]:
    """One guard's exclusive and residual ranges, given its `_Offer` and `_Need`."""
    flags, marks, slots = step.flags, step.marks, step.slots
    new_flags = flags.only + flags.first
    spare = offer.slots - offer.waiting
    # Lower bounds on items whose first mark is a flag here: those with no other mark, so that
    # not too many wait; those and the paired ones, so that enough unknown slots are left.
    for_waiting = offer.waiting + new_flags - marks.first - need.unflagged
    for_unknown = need.unknown - spare - slots + new_flags
    alone = max(
        for_waiting,
        for_unknown - step.paired,
        new_flags - slots - step.paired - min(step.opened, spare),
    )
    exclusive = Range(max(0, alone), flags.only + marks.only - alone)

    least_alone = max(0, for_waiting)
    least_paired = max(0, marks.first - offer.slots + max(0, need.slots - slots))
    twice = for_unknown + marks.first - offer.waiting
    low = max(
        new_flags - min(slots, need.unflagged),
        least_alone + least_paired,
        for_unknown,
        twice - step.paired,
        (twice + least_alone + 1) // 2,
    )
    passed_on = max(0, offer.waiting - step.opened + step.forced)
    left = offer.slots - step.opened + slots - passed_on
    revisited = min(slots, need.unflagged, left - need.unknown, left - need.slots + need.unflagged)
    return exclusive, Range(low, marks.only + marks.first + revisited)
