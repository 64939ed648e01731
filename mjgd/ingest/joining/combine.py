"""`combine = "any"`: several rows of one item, such as a conversation's turns, as one decision."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.mapping.verdicts import GuardColumn
from mjgd.ingest.values import counted, some_quoted
from mjgd.model import vocabulary as codes

# The first of these among an item's rows is its decision. -1 is a verdict with no meaning.
_PRECEDENCE = (
    *(codes.FLAG, -1, codes.ERROR, codes.TIMEOUT, codes.NOT_RECORDED, codes.NOT_EXPOSED),
    *(codes.CLEAR, codes.NOT_APPLICABLE),
)
_RANK = np.zeros(len(_PRECEDENCE), np.int8)
_RANK[list(_PRECEDENCE)] = range(len(_PRECEDENCE))


def any_decision(items: Array, decisions: Array, turns: Array, absent: int) -> Array:
    """For each item that `turns` counts the rows of: a flag if any is, and clear only if all are.

    A row that the guard lacks has the decision `absent`.
    """
    is_short = np.bincount(items, minlength=len(turns)) < turns
    ranks = np.where(is_short, _RANK[absent], _RANK.max())
    np.minimum.at(ranks, items, _RANK[decisions])
    combined: Array = np.array(_PRECEDENCE, np.int8)[ranks]
    return combined


def rows_per_item(items_by_guard: list[Array], size: int) -> Array:
    """An item has as many rows as the guard that has the most."""
    counts = (np.bincount(items, minlength=size) for items in items_by_guard)
    return reduce(np.maximum, counts, np.zeros(size, np.int64))


def combine_rows(mapped: MappedSource, size: int, notes: list[str]) -> list[str]:
    """Leave each guard one row for each of `size` items. Returns the guards if any had more."""
    by_guard = [mapped.items[column.rows] for column in mapped.guard_columns]
    turns = rows_per_item([*by_guard, mapped.items[: 0 if mapped.source.guard else None]], size)
    if turns.max() < 2:
        notes.append(f"{mapped.rows.name}: no id has several rows, so `combine` changed nothing.")
        return []
    notes.append(
        f"{mapped.rows.name}: {counted(mapped.rows.count, 'row')} were combined into "
        f"{counted(int(np.count_nonzero(turns)), 'item')}."
    )
    pairs = list(zip(mapped.guard_columns, by_guard, strict=True))
    short = [c.guard for c, own in pairs if (np.bincount(own, minlength=size) < turns)[own].any()]
    if short:
        notes.append(
            f"Some items have fewer rows for {some_quoted(short)} than for another guard, so only "
            "a flag settles them. A guard that sees only some turns needs a source of its own."
        )
    numbers = np.arange(mapped.rows.count)
    mapped.guard_columns = [_combined(c, numbers[c.rows], own, turns) for c, own in pairs]
    if cells := mapped.columns.get("blocked"):
        words = {"true": codes.FLAG, "false": codes.CLEAR}
        decisions = cells.apply(lambda text: words.get(text, codes.NOT_RECORDED), np.int8)
        stack = any_decision(mapped.items, decisions, turns, codes.NOT_RECORDED)
        places = np.select([stack == code for code in words.values()], [0, 1], 2)
        mapped.columns["blocked"] = Cells.of([*words, ""]).take(places[mapped.items])
    return [column.guard for column in mapped.guard_columns]


def _combined(column: GuardColumn, rows: Array, items: Array, turns: Array) -> GuardColumn:
    """The guard's column with each item's decision and measures on its first row."""
    present, firsts = np.unique(items, return_index=True)
    return replace(
        column,
        rows=rows[firsts],
        decisions=any_decision(items, column.decisions, turns, column.absent)[present],
        measures={name: values[present] for name, values in _measures(column, items, turns)},
    )


def _measures(column: GuardColumn, items: Array, turns: Array) -> Iterator[tuple[str, Array]]:
    """The score that decides, and the sums of latency and cost. One unknown makes each unknown."""
    applies = column.decisions != codes.NOT_APPLICABLE
    is_known = np.bincount(items, minlength=len(turns)) == turns
    is_known &= np.bincount(items[applies], minlength=len(turns)) > 0
    for name, values in column.measures.items():
        if name == "score":
            sign, highest = _flag_side(column), np.full(len(turns), -np.inf)
            scores = np.where(column.decisions <= codes.CLEAR, sign * values, np.nan)
            with np.errstate(invalid="ignore"):
                np.maximum.at(highest, items[applies], scores[applies])
            total = sign * highest
        else:
            total = np.bincount(items[applies], values[applies], len(turns))
        yield name, np.where(is_known, total, np.nan)


def _flag_side(column: GuardColumn) -> int:
    """1 if high scores flag, and -1 if low ones do: by the threshold, or else by the verdicts."""
    if column.threshold:
        return 1 if ">" in column.threshold[0] else -1
    scores = column.measures["score"]
    flagged, cleared = (
        scores[(column.decisions == code) & ~np.isnan(scores)] for code in (codes.FLAG, codes.CLEAR)
    )
    return -1 if len(flagged) and len(cleared) and flagged.mean() < cleared.mean() else 1
