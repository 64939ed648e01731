"""Whether a filter reads an outcome: erase the outcomes from a row, and see if it reads the same.

So no two spellings are compared. Each is resolved in the rows themselves.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from mjgd.ingest.fields import outcome_fields
from mjgd.ingest.json_path import first_name, is_json_path, locations, trail
from mjgd.ingest.mapping.source_rows import SourceRows, constant_fields
from mjgd.ingest.nested import ABSENT, Location, RepeatedKeyError, location_of, splits
from mjgd.ingest.values import find_field
from mjgd.model.errors import InputError


def outcome_names(sources: Sequence[SourceRows]) -> list[str]:
    """The fields that any source reads as an outcome, and those that a preset makes them from."""
    outcomes = [field for rows in sources for field in outcome_fields(rows.source)]
    # An attack stops when it succeeds, so its attempts tell how it ended.
    outcomes += [rows.source.attempts for rows in sources if rows.source.attempts]
    for harness in filter(None, (rows.files[0].reader.harness for rows in sources)):
        for added, key, *_ in [f"{outcome}.".split(".") for outcome in outcomes]:
            outcomes += [own.format(key) for own in harness.made_from.get(added, ())]
    return outcomes


def reads_outcome(rows: SourceRows, outcomes: Sequence[str]) -> bool:
    """Whether a field of a source's `where` is, holds, lies inside or tests one of these fields."""
    theirs = [column for outcome in outcomes for column in _columns(outcome)]
    for field, file, examples in rows.examples:
        reader, columns = file.reader, _columns(field)
        may_meet = reader.is_nested or any(find_field(column, theirs) for column in columns)
        if may_meet and not constant_fields([field], file.constants):
            for record in reader.records(examples, columns):
                found = {at for name in outcomes for at in _select(record, name, reader.is_nested)}
                erased = reduce(_erase, sorted(found, key=len, reverse=True), record)
                before, after = (_select(one, field, reader.is_nested) for one in (record, erased))
                if before != after:
                    return True
    return any(find_field(field, outcomes) for field in rows.source.where)


def _columns(field: str) -> list[str]:
    """The columns of a table in which a field may be."""
    names = [field]
    with suppress(InputError):
        names += [first_name(field)] if is_json_path(field) else []
    return [head for name in names for head, _ in splits(name)]


def _select(record: Any, field: str, is_nested: bool) -> dict[Location, Any]:
    """What a field reads, by its place. Another source's field may not apply here at all."""
    found: list[Location] = []
    with suppress(InputError, RepeatedKeyError):
        if (at := location_of(record, field)) is not None:
            found = [at]
        elif is_json_path(field) and is_nested:
            found = locations(field, record)
        elif is_json_path(field):
            for at, cell in _select(record, name := first_name(field), is_nested).items():
                found = [(*at, *inner[1:]) for inner in locations(field, {name: cell})]
    return {at: trail(record, at)[-1] for at in found}


def _erase(value: Any, at: Location) -> Any:
    """A copy without what stands at a place. The other entries of a list keep theirs."""
    if not at:
        return ABSENT
    copy: Any = dict(value) if isinstance(value, dict) else list(value)
    copy[at[0]] = _erase(value[at[0]], at[1:])
    return {k: v for k, v in copy.items() if v is not ABSENT} if isinstance(copy, dict) else copy
