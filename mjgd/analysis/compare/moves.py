"""How flags moved between two runs, as tight ranges, whichever rows are at hand."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import NamedTuple

import numpy as np

from mjgd.analysis.compare.matching import ABSENT, Items, Matching, not_as_digested
from mjgd.analysis.compare.result import RunPlace
from mjgd.analysis.compare.sides import Side, Track
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.tensors.arrays import Codes, Integers, Key, grouped, split
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.rows import GROUP_COLUMNS

# What is known of an item in one run. The first three are its `sure` and `possible`, added.
_CLEAR, _UNKNOWN, _FLAGGED, _NO_ROW = range(4)
_STATES = 4
_NO_ROWS: Integers = np.zeros(0, np.int64)

# A guard's position in the old run and in the new; None where it is not in that run.
GuardPlaces = tuple[int | None, int | None]

_STRATA_ASSUMED = "With no digest of the strata, each item is ASSUMED to have kept its stratum."
_STRATA_MOVED = "Some items changed stratum. They are shown under their new one."


class Moves(NamedTuple):
    old: Range
    new: Range
    lost: Range
    gained: Range

    def opposite(self, items: int) -> "Moves":
        """The moves of the items that are not flagged."""
        return Moves(self.old.complement(items), self.new.complement(items), self.gained, self.lost)


@dataclass(frozen=True)
class Block:
    """The items of one label that were in one stratum and now are in one, as far as is known."""

    label: str
    strata: tuple[str | None, str | None] | None  # old and new; None where they cannot be told
    items: int
    paired: int
    moves: list[Moves]  # of each track
    # Of each track, the most that are lost if the unpaired items count only by their net change.
    net_lost: list[int]
    rows: tuple[Integers, Integers] = (_NO_ROWS, _NO_ROWS)  # of the paired items, in either run
    left_out: bool = False  # the new run lacks these items, or gives them another label


@dataclass(frozen=True)
class PairedRuns:
    """An old run and a new one, with the moves of their items."""

    sides: tuple[Side, Side]
    runs: tuple[ResultKey, ResultKey]
    blocks: Sequence[Block]
    tracks: Sequence[tuple[Track, Track]]

    def place(self, label: str, stratum: str | None) -> RunPlace:
        before, after = self.runs
        return RunPlace(*after._replace(label=label, stratum=stratum), before.route, before.version)

    def good(self, side: int, track: int, label: str) -> MaskRange:
        """The rows of one run that end well. For a benign item, that is not to be flagged."""
        rows = self.tracks[track][side].rows
        return ~rows if label == BENIGN else rows

    @cached_property
    def clusters(self) -> list[Integers | None]:
        """For each run, its rows' clusters: None if it has none, and empty if they are withheld."""
        return [side.clusters(run) for side, run in zip(self.sides, self.runs, strict=True)]

    def rows_of(
        self, side: int, label: str, stratum: str | None, blocks: Sequence[Block]
    ) -> Integers:
        """One run's rows of some blocks: in the order of their pairs, if all of them are paired."""
        if all(block.paired == block.items or block.left_out for block in blocks):
            return np.concatenate([block.rows[side] for block in blocks])
        index, run = self.sides[side].deployed.index, self.runs[side]
        own = index.of(run._replace(label=label, stratum=stratum))
        return np.searchsorted(index.of_run(run), own)


def unmoved(block: Block) -> Block:
    """A block of a run that is compared with itself. What is unknown is the same on both sides."""
    moves = [Moves(own.old, own.new, Range.of(0), Range.of(0)) for own in block.moves]
    return replace(block, moves=moves, net_lost=[0] * len(moves))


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
    net_lost: list[list[int]] = [[] for _ in range(size)]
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
            net_lost[index].append(max(lost.low, min(lost.high, _net_lost(table, *flagged))))
    pairs = np.flatnonzero(both)
    rows = [
        (matching.old[pairs[p]], matching.new[pairs[p]]) for p in split(layout.block[both], size)
    ]
    blocks = [
        Block(
            label,
            (was, now) if layout.by_stratum else None,
            items[i],
            paired[i],
            moves[i],
            net_lost[i],
            rows[i],
        )
        for i, (label, was, now) in enumerate(layout.keys)
    ]
    return [*blocks, *_left_out(old, new, matching, [track for track, _ in tracks])], layout.notes


def _left_out(
    old: Items, new: Items, matching: Matching, tracks: Sequence[Track]
) -> Iterator[Block]:
    """The items that the new run dropped or relabelled. Any of them may fare worse now."""
    rows = matching.left_out[0]
    (old_keys, was), (new_keys, now) = _groups(old, rows), _groups(new, matching.left_out[1])
    distinct, block = np.unique(was * len(new_keys) + now, return_inverse=True)
    for code, part in zip(distinct.tolist(), split(block, len(distinct)), strict=True):
        then, later = old_keys[code // len(new_keys)], new_keys[code % len(new_keys)]
        own = rows[part]
        counts = (track.rows[own].count() for track in tracks)
        label = HARMFUL if HARMFUL in (*then[:1], *later[:1]) else BENIGN
        yield _unknown(label, then[1], (later or then)[1], len(own), counts)


def unpaired(old: Items, tracks: Sequence[Track]) -> list[Block]:
    """An old run's harmful and benign items, where nothing shows what became of them."""
    return [
        _unknown(label, stratum, stratum, items, (track.count(label, stratum) for track in tracks))
        for (label, stratum), items in old.groups.items()
        if label in (HARMFUL, BENIGN)
    ]


def _unknown(
    label: str, was: str | None, now: str | None, items: int, before: Iterable[Range]
) -> Block:
    moves = [
        Moves(old, Range(0, items), Range(0, old.high), Range(0, items - old.low)) for old in before
    ]
    return Block(
        label, (was, now), items, 0, moves, [own.lost.high for own in moves], left_out=True
    )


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
                assumed,
            )
    raise not_as_digested(old, new)


def _groups(run: Items, rows: Integers) -> tuple[list[Key], Integers]:
    """Each matched item's label and stratum in this run. The last key, empty, is for no row."""
    if run.rows is None:
        return [()], np.zeros(len(rows), np.int64)
    keys, group = grouped(run.rows, GROUP_COLUMNS)
    return [*keys, ()], np.append(group, np.int64(len(keys))).take(rows)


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


def _net_lost(table: Integers, first: Range, second: Range) -> int:
    """The most paired items that are lost, and the most by which the flags of the others fall."""
    paired = table[:_NO_ROW, :_NO_ROW]
    fall = first.less(_seen(paired)).high - second.less(_seen(paired.T)).low
    return int(paired[_UNKNOWN:, :_FLAGGED].sum()) + max(fall, 0)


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
