"""Notes on withheld groups so small or uniform that their counts reveal the rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from mjgd.model.format.layouts import SCOPE
from mjgd.model.vocabulary import TensorKind
from mjgd.tensors.arrays import decision_codes, grouped, nulls, numbers
from mjgd.tensors.rows import GROUP_COLUMNS

TINY_GROUP = 10
_NAMED = 5


def exposure_notes(
    withheld: Sequence[tuple[TensorKind, pa.Table]],
    guard_ids: Sequence[str],
    *,
    ids_are_positions: bool,
) -> list[str]:
    notes = _count_notes(withheld, guard_ids)
    tiny = [kind for kind, table in withheld if _sizes(kind, table).min() < TINY_GROUP]
    if tiny and ids_are_positions:
        notes.append(
            "The ids are row positions, which anyone can list. So the digest of the items lets "
            "a reader work out which rows are in a tiny withheld group. Give the source an `id`."
        )
    for kind, table in withheld:
        measures = [n for n in table.schema.names if n.endswith(("latency_ms", "cost"))]
        if few := [n for n in measures if _fewest_values(kind, table, n) < TINY_GROUP]:
            notes.append(
                f"Each percentile is one measured value, and each cost a sum. With fewer than "
                f"{TINY_GROUP} withheld, they can give away a row's {', '.join(few[:_NAMED])}."
            )
    return notes


def _sizes(kind: TensorKind, table: pa.Table) -> np.ndarray:
    _, group = grouped(table, (*SCOPE[kind], *GROUP_COLUMNS))
    return np.bincount(group, numbers(table["count"]) if kind == "patterns" else None)


def _fewest_values(kind: TensorKind, table: pa.Table, column: str) -> float:
    """The fewest withheld values behind any one summary of a measure, of those that have some."""
    known = ~nulls(table[column].combine_chunks())
    route = grouped(table, ("route",))[1] if kind == "routes" else np.zeros(len(known), np.int8)
    counts = np.bincount(route[known])
    return float(min(counts[counts > 0], default=np.inf))


def _count_notes(
    withheld: Sequence[tuple[TensorKind, pa.Table]], guard_ids: Sequence[str]
) -> list[str]:
    groups = [group for kind, table in withheld for group in _exposed(kind, table, guard_ids)]
    if not groups:
        return []
    more = f"; and {len(groups) - _NAMED:,} more" if len(groups) > _NAMED else ""
    return [
        "Counts and patterns are not anonymous. They tell much about each item of a withheld "
        f"group that is tiny or uniform: {'; '.join(groups[:_NAMED])}{more}."
    ]


def _exposed(kind: TensorKind, table: pa.Table, guard_ids: Sequence[str]) -> Iterator[str]:
    keys, group = grouped(table, (*SCOPE[kind], *GROUP_COLUMNS))
    sizes = _sizes(kind, table)
    outcomes = (
        [grouped(table, ("terminal",))[1]] if SCOPE[kind] else decision_codes(table, guard_ids)
    )
    some_row = np.zeros(len(keys), np.int64)
    some_row[group] = np.arange(len(group))
    varied = np.zeros(len(keys), bool)
    for outcome in outcomes:
        varied[group[outcome != outcome[some_row][group]]] = True
    for key, size, differs in zip(keys, sizes, varied, strict=True):
        name = " / ".join(filter(None, key))
        if size < TINY_GROUP:
            yield f"{name} has only {int(size)}"
        elif not differs:
            yield f"all {int(size):,} of {name} have the same outcome"
