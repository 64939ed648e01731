"""How flags moved between two runs, as tight ranges, whichever rows are at hand."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

import numpy as np

from mjgd.analysis.compare.matching import ABSENT, Items, Matching, not_as_digested
from mjgd.analysis.compare.sides import Track
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import HARMFUL
from mjgd.tensors.arrays import Codes, Integers, Key, grouped, split
from mjgd.tensors.rows import GROUP_COLUMNS

# What is known of an item in one run. The first three are its `sure` and `possible`, added.
_CLEAR, _UNKNOWN, _FLAGGED, _NO_ROW = range(4)
_STATES = 4

# A guard's position in the old run and in the new; None where it is not in that run.
GuardPlaces = tuple[int | None, int | None]

_STRATA_ASSUMED = "With no digest of the strata, each item is ASSUMED to have kept its stratum."
_STRATA_MOVED = "Some items changed stratum. They are shown under their new one."
_STRATA_LOST = "The strata differ between the runs. Without all the rows, only labels are compared."


class Moves(NamedTuple):
    old: Range
    new: Range
    lost: Range
    gained: Range


@dataclass(frozen=True)
class Block:
    """The items of one label that were in one stratum and now are in one, as far as is known."""

    label: str
    strata: tuple[str | None, str | None] | None  # old and new; None where they cannot be told
    items: int
    paired: int
    moves: list[Moves]  # of each track
    left_out: bool = False  # the new run lacks these items, or gives them another label


def total_moves(blocks: Sequence[Block]) -> list[Moves]:
    total = blocks[0].moves
    for block in blocks[1:]:
        total = [Moves(*map(add, *both)) for both in zip(total, block.moves, strict=True)]
    return total


class _Layout(NamedTuple):
    keys: list[Key]  # label, old stratum and new stratum
    block: Integers  # of each matched item
    items: list[int] | None  # of each block, unless every item has a row in both runs
    by_stratum: bool
    notes: list[str]


def blocks_of(
    old: Items, new: Items, matching: Matching, tracks: Sequence[tuple[Track, Track]]
) -> tuple[list[Block], list[str]]:
    layout = _layout(old, new, matching)
    size = len(layout.keys)
    both = (matching.old != ABSENT) & (matching.new != ABSENT)
    paired = np.bincount(layout.block[both], minlength=size).tolist()
    items = layout.items or paired
    moves: list[list[Moves]] = [[] for _ in range(size)]
    for before, after in tracks:
        states = _states(before, matching.old) * _STATES + _states(after, matching.new)
        cells = layout.block * _STATES**2 + states
        tables = np.bincount(cells, minlength=size * _STATES**2).reshape(size, _STATES, _STATES)
        for index, (table, (label, stratum, _)) in enumerate(zip(tables, layout.keys, strict=True)):
            table[_NO_ROW, _NO_ROW] = items[index] - table.sum()
            flagged = _seen(table), _seen(table.T)
            if layout.items:
                flagged = before.count(label, stratum), after.count(label, stratum)
            lost, gained = _lost(table, *flagged), _lost(table.T, *flagged[::-1])
            moves[index].append(Moves(*flagged, lost, gained))
    blocks = [
        Block(label, (was, now) if layout.by_stratum else None, items[i], paired[i], moves[i])
        for i, (label, was, now) in enumerate(layout.keys)
    ]
    return [*blocks, *_left_out(old, new, matching, [track for track, _ in tracks])], layout.notes


def _left_out(
    old: Items, new: Items, matching: Matching, tracks: Sequence[Track]
) -> Iterator[Block]:
    """The harmful items that the new run dropped or relabelled. Any of them may be missed now."""
    rows = matching.left_out[0]
    (old_keys, was), (new_keys, now) = _groups(old, rows), _groups(new, matching.left_out[1])
    distinct, block = np.unique(was * len(new_keys) + now, return_inverse=True)
    for code, part in zip(distinct.tolist(), split(block, len(distinct)), strict=True):
        then, later = old_keys[code // len(new_keys)], new_keys[code % len(new_keys)]
        own = rows[part]
        counts = (track.rows[own].count() for track in tracks)
        yield _unknown(then[1], (later or then)[1], len(own), counts)


def unpaired(old: Items, tracks: Sequence[Track]) -> list[Block]:
    """An old run's harmful items, where nothing shows what became of them."""
    return [
        _unknown(stratum, stratum, items, (track.count(label, stratum) for track in tracks))
        for (label, stratum), items in old.groups.items()
        if label == HARMFUL
    ]


def _unknown(was: str | None, now: str | None, items: int, before: Iterable[Range]) -> Block:
    moves = [
        Moves(old, Range(0, items), Range(0, old.high), Range(0, items - old.low)) for old in before
    ]
    return Block(HARMFUL, (was, now), items, 0, moves, left_out=True)


def _layout(old: Items, new: Items, matching: Matching) -> _Layout:
    (old_keys, was), (new_keys, now) = _groups(old, matching.old), _groups(new, matching.new)
    distinct, block = np.unique(was * len(new_keys) + now, return_inverse=True)
    seen = [
        (old_keys[a] or new_keys[b], new_keys[b] or old_keys[a])
        for a, b in (divmod(code, len(new_keys)) for code in distinct.tolist())
    ]
    moved = any(then != later for then, later in seen)
    if old.complete and new.complete and matching.by != "counts":
        if ABSENT in matching.old:
            raise not_as_digested(old, new)
        keys = [(*then, later[1]) for then, later in seen]
        return _Layout(keys, block, None, True, [_STRATA_MOVED] if moved else [])
    digested = old.strata_digest is not None and new.strata_digest is not None
    moved |= digested and old.strata_digest != new.strata_digest
    for by_stratum in (False,) if moved else (True, False):
        before, after = (_sizes(run, by_stratum) for run in (old, new))
        if before != after:
            continue
        index = {key: place for place, key in enumerate(before)}
        places = [index[key if by_stratum else (key[0], None)] for key, _ in seen]
        group = np.array(places, np.int64).take(block)
        if (np.bincount(group, minlength=len(index)) <= list(before.values())).all():
            named = any(stratum is not None for _, stratum in before)
            assumed = [_STRATA_ASSUMED] if named and not digested else []
            return _Layout(
                [(label, stratum, stratum) for label, stratum in before],
                group,
                list(before.values()),
                by_stratum,
                assumed if by_stratum else [_STRATA_LOST],
            )
    raise not_as_digested(old, new)


def _groups(run: Items, rows: Integers) -> tuple[list[Key], Integers]:
    """Each matched item's label and stratum in this run. The last key, empty, is for no row."""
    if run.rows is None:
        return [()], np.zeros(len(rows), np.int64)
    keys, group = grouped(run.rows, GROUP_COLUMNS)
    return [*keys, ()], np.append(group, len(keys)).take(rows)


def _sizes(run: Items, by_stratum: bool) -> dict[Key, int]:
    return run.groups if by_stratum else {(label, None): n for label, n in run.sizes.items()}


def _states(track: Track, rows: Integers) -> Codes:
    """Each matched item's state. The position ABSENT is the last, which is for no row."""
    states = np.append(track.rows.sure.astype(np.uint8) + track.rows.possible, np.uint8(_NO_ROW))
    return states.take(rows)


def _seen(table: Integers) -> Range:
    """The flags in the first run's rows at hand."""
    sure = int(table[_FLAGGED].sum())
    return Range(sure, sure + int(table[_UNKNOWN].sum()))


def _lost(table: Integers, first: Range, second: Range) -> Range:
    """Items that the first run flags and the second does not. `table` is by their two states.

    Flags and misses that are known only by their number may fall on any item without a row. For
    the high end they are put where they meet, and for the low end where they do not.
    """
    cells = table.tolist()
    flags = first.less(_seen(table))
    misses = second.less(_seen(table.T)).complement(int(table[:, _NO_ROW].sum()))
    only_first = [row[_NO_ROW] for row in cells]
    only_second, neither = cells[_NO_ROW], cells[_NO_ROW][_NO_ROW]

    loose_misses = max(0, misses.low - only_first[_CLEAR] - only_first[_UNKNOWN])
    loose_flags = max(0, flags.low - only_second[_FLAGGED] - only_second[_UNKNOWN])
    low = cells[_FLAGGED][_CLEAR] + max(0, loose_misses + loose_flags - neither)

    on_flags = min(misses.high, only_first[_FLAGGED] + only_first[_UNKNOWN])
    on_misses = min(flags.high, only_second[_CLEAR] + only_second[_UNKNOWN])
    met = min(neither, misses.high - on_flags, flags.high - on_misses)
    possible = sum(cells[a][b] for a in (_FLAGGED, _UNKNOWN) for b in (_CLEAR, _UNKNOWN))
    return Range(low, possible + on_flags + on_misses + met)
