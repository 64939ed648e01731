"""What each filter left out, and how a packet records that for its readers."""

from collections.abc import Iterator, Sequence

import numpy as np

from mjgd.ingest.cells import Array
from mjgd.ingest.declaring.by_outcome import outcome_names, reads_outcome
from mjgd.ingest.fields import (
    NAMES,
    RECORD,
    REPEAT,
    ROW,
    field_for,
    has_outcomes,
    outcome_fields,
    terminal_fields,
)
from mjgd.ingest.mapping.guard_rows import rows_by_guard
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.mapping.source_rows import AllRows
from mjgd.ingest.values import counted, find_field, is_missing
from mjgd.model.format.population import Filter
from mjgd.model.source import Source
from mjgd.model.vocabulary import ESTIMAND_OF
from mjgd.tensors.loaded import Filtered


def count_filters(sources: Sequence[MappedSource], *, share: bool = True) -> tuple[Filtered, ...]:
    """An entry for each source with a `where`, whose rows it marks as `shared` or not.

    With `share`, a row that another source counts is not left out. A filter on an outcome shares
    none: the source that a row goes to, and so its meaning, would depend on that outcome.
    """
    outcomes, found = outcome_names([mapped.rows for mapped in sources]), []
    for mapped in (mapped for mapped in sources if mapped.source.where):
        every, by_outcome = mapped.all_rows, reads_outcome(mapped.rows, outcomes)
        every.shared = np.zeros(every.rows.count, bool)
        if share and not by_outcome:
            every.shared = _counted_elsewhere(mapped, sources)
        left_out = every.rows.total(~every.kept & ~every.shared)
        kind, where = mapped.source.kind, mapped.source.where
        found.append(Filtered(kind, where, every.rows.total(), left_out, by_outcome))
    return tuple(found)


def _counted_elsewhere(one: MappedSource, sources: Sequence[MappedSource]) -> Array:
    """Mask of the rows that `where` removes, and of which other sources read every outcome."""
    every = one.all_rows
    others = [m for m in sources if m is not one and _can_take(m.source, one.source)]
    shared = ~every.kept & _in_any(every, [(other, other.all_rows.kept) for other in others])
    for guard, field, rows in _outcomes(every) if shared.any() else ():
        readers = [
            (other, other.rows.mask())
            for other in others
            if find_field(field, outcome_fields(other.source))
            or (other.source.kind == one.source.kind and find_field(guard, other.guards))
        ]
        unread = rows[(shared & ~_in_any(every, readers))[rows]]
        shared[unread] = every.rows.cells[field].take(unread).apply(is_missing, bool)
    return shared


def _can_take(other: Source, source: Source) -> bool:
    """Whether another source can stand in for one. Another kind must split by the same field."""
    if not has_outcomes(source):
        return bool(other.label or not source.label)
    splits = bool(other.where.keys() & source.where.keys())
    return has_outcomes(other) and (other.kind == source.kind or splits)


def _outcomes(every: AllRows) -> Iterator[tuple[str, str, Array]]:
    """Each field of verdicts or endings, with its guard if it has one, and its rows."""
    source = every.rows.source
    for guard, rows in rows_by_guard(every.rows):
        yield guard, field_for(source, "decision", guard) or guard, rows
    yield from (("", field, np.arange(every.rows.count)) for field in terminal_fields(source))


def _in_any(every: AllRows, others: Sequence[tuple[MappedSource, Array]]) -> Array:
    """Mask of the rows that are in any of some other sources' masks, file by file."""
    found, spans = np.zeros(every.rows.count, bool), every.spans()
    for other, mask in others:
        for file, span in other.all_rows.spans().items():
            if file in spans:
                found[spans[file]] |= mask[span]
    return found


def is_private(field: str, values: Sequence[str], source: Source, *, publish_ids: bool) -> bool:
    """Whether a filter's values may be prompts or paths, which the packet does not show."""
    shown = [RECORD, REPEAT, ROW, *(getattr(source, key) for key in ("guard", *NAMES))]
    if publish_ids:
        shown += [*source.id, *source.cluster]
    public = find_field(field, [*filter(None, shown)])
    return not (public or set(values) <= {"*", "", "harmful", "benign"})


def recorded_filters(
    filters: Sequence[Filtered], sources: Sequence[Source], *, publish_ids: bool
) -> list[Filter]:
    """`sources` have their defaults, and each that has a `where` has its entry in `filters`."""

    def shown(field: str, values: Sequence[str], source: Source) -> list[str]:
        private = is_private(field, values, source, publish_ids=publish_ids)
        return [f"({counted(len(values), 'value')}, not published)"] if private else list(values)

    return [
        Filter(
            estimand=ESTIMAND_OF[kept.tensor],
            where={field: shown(field, values, source) for field, values in kept.where.items()},
            rows_read=kept.rows_read,
            rows_left_out=kept.rows_left_out,
            by_outcome=kept.by_outcome,
        )
        for kept, source in zip(filters, (s for s in sources if s.where), strict=True)
    ]
