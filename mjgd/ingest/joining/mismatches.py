"""Refuse sources whose ids do not line up, which would silently count as different items."""

from collections.abc import Sequence
from itertools import combinations, compress, permutations, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells, first, group_rows
from mjgd.ingest.doubts import refuse
from mjgd.ingest.fields import ROW, has_outcomes, is_positional, overlap
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.values import counted, quoted, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.source import MappingError


def require_matching_ids(sources: Sequence[MappedSource], items: int) -> None:
    """The sources' rows have their item numbers, which are below `items`."""
    sources = [mapped for mapped in sources if mapped.source.id and not mapped.unjoined]
    if len(sources) < 2:
        return
    for log, table in permutations(sources, 2):
        # A log may number its items too, from 1 or in another order.
        if _has_preset_ids(log) and table.default_ids:
            raise MappingError(
                f"its items have ids of their own, and those of {table.rows.name} only positions",
                place=log.rows.name,
                fix=f"If both list the same items in one order, add `{_by_position(log)}` to this "
                "source. Otherwise name the field with the log's ids as the other's `id`.",
            )
    for one, other in combinations(_connected(sources, items), 2):
        if _need_each_other(one, other):
            logs = [mapped for mapped in (*one, *other) if _has_preset_ids(mapped)]
            filtered = " after `where`" * any(mapped.source.where for mapped in (*one, *other))
            hint = "".join(
                f" To join {log.rows.name} by position, add `{_by_position(log)}` to its source."
                for log in logs[:1]
            )
            raise MappingError(
                f"it shares no id with {one[0].rows.name}{filtered}, so the two cannot be joined",
                place=other[0].rows.name,
                fix=f"Give both an `id` that has the same text for the same item.{hint} If they "
                "hold different items, add `own_items = true` to either.",
            )


def _connected(sources: Sequence[MappedSource], items: int) -> list[list[MappedSource]]:
    """Group the sources that are linked by shared ids, or by reading one file with one `id`."""
    group, owner = np.arange(len(sources)), np.full(items, len(sources), np.int16)
    keys = [(mapped.rows.name, mapped.source.id) for mapped in sources]
    for number, mapped in enumerate(sources):
        shared = np.bincount(owner[mapped.items], minlength=len(sources))[: len(sources)] > 0
        shared[keys.index(keys[number])] = True
        group[np.isin(group, group[shared])] = number
        owner[mapped.items] = number
    return [[*compress(sources, group == g)] for g in dict.fromkeys(group)]


def _need_each_other(one: Sequence[MappedSource], other: Sequence[MappedSource]) -> bool:
    """Whether one group of sources gives what the items of the other lack."""
    both = [*one, *other]
    if any(mapped.source.own_items for mapped in both):
        return False
    ours, theirs = (
        [m.source.model_copy(update={"guards": m.guards}) for m in side if has_outcomes(m.source)]
        for side in (one, other)
    )
    pairs = list(product(ours, theirs))
    if any(overlap(*pair) for pair in pairs):
        return False  # an item in both would be a repeat
    if not pairs or any(a.kind == b.kind for a, b in pairs):
        return True
    # Attacks often have items of their own. A log's ids, though, were not chosen by the user.
    labelled = {any(mapped.source.label for mapped in side) for side in (one, other)}
    return len(labelled) > 1 and any(map(_has_preset_ids, both))


def _has_preset_ids(mapped: MappedSource) -> bool:
    harness = mapped.rows.files[0].reader.harness
    if not harness or mapped.stated.id or mapped.default_ids:
        return False
    return mapped.source.id != (harness.position,)


def _by_position(log: MappedSource) -> str:
    """The line that identifies a log's items by position, and changes no frozen mapping."""
    harness = log.rows.files[0].reader.harness
    return f'id = "{harness.position}"' if harness and harness.position else "id = []"


def check_positions(sources: Sequence[MappedSource], notes: list[str]) -> None:
    """Refuse files that are paired by position, where their sizes or own ids speak against it."""
    paired = [mapped for mapped in sources if mapped.source.id == (ROW,) and not mapped.unjoined]
    files = [file for mapped in paired for file in mapped.rows.files]
    if len({file.reader.name for file in files}) < 2:
        return
    shortest, most = min(files, key=lambda file: file.rows), max(file.rows for file in files)
    gaps = [file.reader for file in files if file.reader.blank_rows]
    skipped = {tuple(reader.blank_rows) for reader in gaps if not reader.verdicts_only}
    if gaps and (shortest.rows < most or len(skipped) > 1):
        raise InputError(
            "it has blank rows, and the files that are paired by position do not line up",
            place=gaps[0].name,
            fix="Remove the rows that stand for no item, and write NA in those that do.",
        )
    if shortest.rows < most and not any(mapped.source.partial for mapped in paired):
        problem = f"it has {counted(shortest.rows, 'row')}, and is paired by position with {most:,}"
        fix = "Name a field that identifies the items as `id`. If it lacks only the last ones, add "
        refuse(notes, problem, place=shortest.reader.name, fix=fix + "partial = true (--partial).")
    unnamed = [(m, m.unmapped_ids | m.prompts) for m in paired if m.default_ids]
    for field in dict.fromkeys(field for _, fields in unnamed for field in fields):
        own = [(mapped, fields[field]) for mapped, fields in unnamed if field in fields]
        cells = Cells.concat([cells for _, cells in own], distinct=True)
        filled = ~cells.blank()
        items = np.concatenate([mapped.items for mapped, _ in own])[filled]
        if group_rows([items, cells.codes[filled]])[1] > len(np.unique(items)):
            problem = f"its {quoted(field)} is not that of the same rows in {files[0].reader.name}"
            fix = f'Add id = "{field}" to each source, or id = "{ROW}" to pair them by position.'
            refuse(notes, problem, place=own[-1][0].rows.name, fix=fix)
    notes.append("Rows of different files were paired by position.")


def check_shuffled_prompts(sources: Sequence[MappedSource], notes: list[str]) -> None:
    """Refuse ids that go with other prompts for another guard, as after a shuffle of each run.

    Guards may wrap a prompt in their own ways, so a difference alone is no fault.
    """
    named = [m for m in sources if m.source.kind == "decisions" and not m.source.combine]
    own = [(m, field) for m in named if not is_positional(m.source) for field in m.prompts]
    if not own:
        return
    cells = Cells.concat([mapped.prompts[field] for mapped, field in own], distinct=True)
    filled = ~cells.blank()
    texts, items = cells.codes[filled], np.concatenate([m.items for m, _ in own])[filled]
    place = {id(mapped): number for number, mapped in enumerate(named)}
    numbers = np.concatenate([np.full(len(m.items), place[id(m)]) for m, _ in own])
    guards = np.concatenate([m.guard.codes if m.guard else 0 * m.items for m, _ in own])
    runs = group_rows([numbers[filled], guards[filled]])[0]
    # Several runs have the text and the item, but no two have the text under one id.
    agreed = texts[_distinct_per(group_rows([texts, items])[0], runs) > 1]
    moved = (_distinct_per(texts, runs) > 1) & (_distinct_per(items, runs) > 1)
    if len(np.setdiff1d(texts[moved], agreed)) > 1:
        mapped, field = own[-1]
        problem = f"the same {quoted(field)} has other ids for other guards, as after a shuffle"
        fix = f'Identify the items by it instead: id = "{field}" (--id).'
        refuse(notes, problem, place=mapped.rows.name, fix=fix)


def _distinct_per(keys: Array, values: Array) -> Array:
    """For each row, how many different values the rows with its key have."""
    pairs = np.unique(keys.astype(np.int64) << 32 | values)
    counts: Array = np.bincount(pairs >> 32)[keys]
    return counts


def check_alike_ids(ids: pa.Array, lacking: Array, place: str, notes: list[str]) -> None:
    """Refuse an item that is `lacking` a guard's row, if another's id is nearly the same."""
    loose = pc.utf8_lower(pc.utf8_trim_whitespace(ids))
    loose = pc.replace_substring_regex(loose, r"^0*(\d+)(\.0+)?$", r"\1")
    codes = Cells.from_arrow(loose).distinct().codes
    if (row := first(lacking & (np.bincount(codes)[codes] > 1))) is not None:
        pair = some_quoted(ids[int(at)].as_py() for at in np.flatnonzero(codes == codes[row])[:2])
        fix = "Ids are exact text. Write each one way, or if these are two items, add "
        problem = f"the ids {pair} are nearly alike, and one lacks a guard's row"
        refuse(notes, problem, place=place, fix=fix + "own_items = true (--own-items).")
