"""The outer join of sources on item id, with checks for conflicts and repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.fields import FILE, REPEAT, guard_fields
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.mapping.source_rows import ALL
from mjgd.ingest.values import Spellings, counted, quoted, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.limits import MAX_NAME_LENGTH
from mjgd.model.source import Source
from mjgd.model.vocabulary import UNLABELLED


@dataclass(frozen=True)
class RowSpan:
    """Some rows of a source, and the row of the joined table that each belongs to."""

    mapped: MappedSource
    targets: Array
    rows: Array | slice = field(default_factory=lambda: ALL)
    whole: bool = False  # its targets are every row of the joined table, in order

    def only(self, rows: Array | slice) -> "RowSpan":
        return self if rows is ALL else RowSpan(self.mapped, self.targets[rows], rows)

    def put(self, column: Array, values: Array) -> None:
        column[ALL if self.whole else self.targets] = values


def _origin(spans: Sequence[RowSpan], position: int) -> tuple[MappedSource, int]:
    for span in spans:
        if position < len(span.targets):
            break
        position -= len(span.targets)
    return span.mapped, position if isinstance(span.rows, slice) else int(span.rows[position])


def place_of(spans: Sequence[RowSpan], target: int) -> str:
    mapped, row = _origin(spans, first(_targets(spans) == target) or 0)
    return mapped.rows.place(row)


def _targets(spans: Sequence[RowSpan]) -> Array:
    return spans[0].targets if len(spans) == 1 else np.concatenate([s.targets for s in spans])


def is_every_row(targets: Array, size: int) -> bool:
    """Whether the targets are each row once, in order, so that they need no scattering."""
    return len(targets) == size and bool((targets[1:] > targets[:-1]).all())


def number_items(sources: Sequence[MappedSource]) -> pa.Array:
    """Give each row the number of its item. Returns the items' ids."""
    ids = Cells.concat([m.columns.pop("item_id") for m in sources if m.source.id], distinct=True)
    start, count = 0, len(ids.texts)
    for mapped in sources:
        if mapped.source.id:
            mapped.items = ids.codes[start : start + mapped.rows.count]
            start += mapped.rows.count
        else:  # each row of a pattern table stands alone
            mapped.items = np.arange(count, count + mapped.rows.count)
            count += mapped.rows.count
    if count == len(ids.texts):
        return ids.texts
    return pa.concat_arrays([ids.texts, Cells.constant("", count - len(ids.texts)).plain()])


def respell(sources: Sequence[MappedSource], column: str) -> None:
    """Give names that differ only in case or outer spaces the first one's spelling."""
    spell = Spellings()
    for mapped in sources:
        if cells := mapped.columns.get(column):
            for name in cells.in_order():
                if len(spell(name)) > MAX_NAME_LENGTH:
                    raise InputError(
                        f"the {column} {quoted(name)} is longer than {MAX_NAME_LENGTH} characters",
                        place=mapped.rows.place(first(cells.equals(name)) or 0),
                        fix=f"Check that `{column}` names the right field.",
                    )
            mapped.columns[column] = cells.rename(spell)


def coalesce(spans: Sequence[RowSpan], column: str, size: int, name: Callable[[int], str]) -> Cells:
    """One value for each joined row, from any of its source rows. Raises if they disagree."""
    spans = [span for span in spans if column in span.mapped.columns]
    columns = [span.mapped.columns[column] for span in spans]
    cells = Cells.concat([Cells.constant("", 1), *columns], distinct=True)  # code 0 is empty
    settled = np.zeros(size, cells.codes.dtype)
    if spans:
        codes, targets = cells.codes[1:], _targets(spans)
        given = ~cells.blank()[1:]
        if is_every_row(targets, size):
            return Cells(cells.texts, np.where(given, codes, 0))
        settled[targets[given]] = codes[given]
        if (one := first(given & (settled[targets] != codes))) is not None:
            other = first(given & (targets == targets[one]) & (codes != codes[one])) or 0
            raise _disagreement(spans, column, name(int(targets[one])), sorted([one, other]))
    return Cells(cells.texts, settled)


def _disagreement(spans: Sequence[RowSpan], column: str, item: str, at: list[int]) -> InputError:
    (early, early_row), (late, late_row) = (_origin(spans, position) for position in at)
    problem = (
        f"the item {quoted(item)} has the {column} {quoted(late.columns[column][late_row])} here, "
        f"and {quoted(early.columns[column][early_row])} at {early.rows.place(early_row)}"
    )
    return InputError(problem, place=late.rows.place(late_row), fix=two_values_advice(column))


def two_values_advice(column: str) -> str:
    return f"Give it one {column}. If these are two items, add what tells them apart to `id`."


def coalesce_labels(sources: Sequence[MappedSource], ids: pa.Array) -> Cells:
    respell(sources, "label")
    spans = [RowSpan(mapped, mapped.items) for mapped in sources]
    labels = coalesce(spans, "label", len(ids), lambda item: ids[item].as_py())
    return labels.rename(lambda label: label or UNLABELLED)


def refuse_repeats(
    spans: Sequence[RowSpan], size: int, name: Callable[[int], str], suffix: str
) -> None:
    if len(spans) == 1 and spans[0].whole:
        return
    targets = _targets(spans)
    seen = np.zeros(size, bool)
    seen[targets] = True
    if seen.sum() == len(targets):
        return
    again = np.ones(len(targets), bool)
    again[np.unique(targets, return_index=True)[1]] = False
    later = int(again.argmax())
    early, early_row = _origin(spans, first(targets == targets[later]) or 0)
    late, late_row = _origin(spans, later)
    problem = (
        f"the item {quoted(name(int(targets[later])))} is repeated{suffix}: it is also at "
        f"{early.rows.place(early_row)} ({counted(int(again.sum()), 'repeat')} in all)"
    )
    if early is not late:
        fix = "Two sources give the same result. Narrow one with `guards` or `where`."
    else:
        fix = repeat_advice(late.source) + _differences(late, early_row, late_row)
    raise InputError(problem, place=late.rows.place(late_row), fix=fix)


def repeat_advice(source: Source) -> str:
    turns = 'If the rows are turns or generations of one item, add `combine = "any"` (--combine). '
    turns *= source.kind == "decisions"
    if source.decision and not source.guard and len(source.guards) == 1:
        named = f"If {quoted(source.guards[0])} names each row's guard, use `guard` (--guard). "
        return (named + turns).strip()
    # No flags to paste: a longer id would run whatever the rows are, and count items twice.
    return (
        "If the rows are different guards, name the field that says which as `guard`. If they are "
        f"runs or settings, keep one with `where`. {turns}To count every run, or where no field "
        f"numbers the runs, see {REPEAT} in docs/recipes.md."
    )


def _differences(mapped: MappedSource, *rows: int) -> str:
    source = mapped.source
    if source.decision and not source.guard and len(source.guards) == 1:
        return ""
    fields = [name for name in mapped.rows.fields()[:100] if name not in guard_fields(source)]
    records = []
    for file, row in map(mapped.rows.locate, rows):
        try:
            cells = file.reader.read(fields).cells
        except InputError:
            return ""
        records.append({name: column[row] for name, column in cells.items()} | file.constants)
    if differing := [f for f in (*fields, FILE) if records[0].get(f) != records[1].get(f)]:
        return f" The two rows differ in {some_quoted(differing, 6)}."
    return ""
