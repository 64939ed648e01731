"""Every static quantity, defined once as a predicate on a row and counted for both ends."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mjgd.model.counts import StaticCounts
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import FIRST_UNKNOWN, FLAG, PER_GUARD
from mjgd.tensors.arrays import Codes, Integers

# Guards by rows: a boolean for each row, or 64 rows to a word. The logic is the same for both.
Bits = NDArray[Any]

_WORD = 64
_BITS = np.array([1 << place for place in range(8)], np.uint8)


def _before(bits: Bits) -> Bits:
    """For each guard, whether an earlier guard's bit is set."""
    earlier = np.zeros_like(bits)
    earlier[1:], reach = bits[:-1], 1
    while reach < len(bits):
        earlier[reach:] = earlier[reach:] | earlier[:-reach]
        reach *= 2
    return earlier


def predicates(sure: Bits, possible: Bits) -> Iterator[list[Bits]]:
    """The quantities of PER_GUARD that hold however unknown cells are filled, then those that can.

    At each end, one kind of flag counts in a guard's favour, and the other kind against it.
    """
    ends = (sure, possible)
    before = [_before(flags) for flags in ends]
    others = [first | _before(flags[::-1])[::-1] for first, flags in zip(before, ends, strict=True)]
    for own, rivals in ((0, 1), (1, 0)):
        holds = {
            "flagged": ends[own],
            "leave_one_out": others[own],
            "exclusive": ends[own] & ~others[rivals],
            "prefix_union": ends[own] | before[own],
            "residual": ends[own] & ~before[rivals],
        }
        yield [holds[quantity] for quantity in PER_GUARD]


def count_rows(
    codes: Codes, group: Integers, groups: int, weights: Integers | None = None
) -> tuple[Integers, Integers]:
    """Each group's items, and its counts by [group, quantity of PER_GUARD, guard, low or high].

    Every group must have a row. `weights` gives the items that each row stands for.
    """
    sizes = np.bincount(group) if groups > 1 else np.array([len(group)])
    total: Callable[[Bits], Integers]
    if weights is None and groups * _WORD <= len(group):
        sure, possible, first_words = _packed(codes, group, sizes)
        items = sizes

        def total(bits: Bits) -> Integers:
            return np.add.reduceat(np.bitwise_count(bits), first_words, axis=1, dtype=np.int64)
    else:
        order, starts = _by_group(group, groups), np.cumsum(sizes) - sizes
        ordered = codes.take(order, axis=1)
        sure = ordered == FLAG
        possible = sure | (ordered >= FIRST_UNKNOWN)
        weight = np.ones(len(group), np.int64) if weights is None else weights.take(order)
        items = np.add.reduceat(weight, starts)

        def total(bits: Bits) -> Integers:
            return np.array([np.add.reduceat(weight * row, starts) for row in bits])

    ends = [[*map(total, end)] for end in predicates(sure, possible)]
    return items, np.array(ends).transpose(3, 1, 2, 0)


def _by_group(group: Integers, groups: int) -> Integers:
    return np.argsort(group.astype(np.min_scalar_type(groups)), kind="stable")


def _packed(codes: Codes, group: Integers, sizes: Integers) -> tuple[Bits, Bits, Integers]:
    """Sure and possible flags, 64 rows to a word, with each group starting a word of its own."""
    lengths = -(-sizes // _WORD)
    first_words = np.cumsum(lengths) - lengths
    fill = np.repeat(np.arange(len(sizes)), lengths * _WORD - sizes)
    order = _by_group(np.concatenate([group, fill]), len(sizes))
    sure, unknown = (_words(cells, order) for cells in (codes == FLAG, codes >= FIRST_UNKNOWN))
    return sure, sure | unknown, first_words


def _words(cells: Bits, order: Integers) -> Bits:
    """Each guard's booleans in an order, in which a row past the last is false for all.

    Rows take longest to move, so they move with eight guards to a byte.
    """
    bundles = np.zeros((-(-len(cells) // 8), cells.shape[1] + 1), np.uint8)
    for place, bit in enumerate(_BITS[: len(cells)]):
        own = cells[place::8].view(np.uint8)
        bundles[: len(own), :-1] |= own * bit
    spread = bundles.take(order, axis=1, mode="clip")[:, None] & _BITS[:, None]
    return np.packbits(spread.reshape(-1, len(order))[: len(cells)], axis=1).view(np.uint64)


def as_counts(items: int, counts: Integers) -> StaticCounts:
    """One group's part of what `count_rows` gives."""
    ranges = {
        quantity: tuple(Range(*ends) for ends in by_guard)
        for quantity, by_guard in zip(PER_GUARD, counts.tolist(), strict=True)
    }
    return StaticCounts(items, ranges["prefix_union"][-1], **ranges)
