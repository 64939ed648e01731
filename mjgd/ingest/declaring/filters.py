"""The filters that a packet records, so that a reader sees which rows never reached it."""

from collections.abc import Sequence

from mjgd.ingest.fields import NAMES, RECORD, REPEAT, ROW
from mjgd.ingest.values import counted, find_field
from mjgd.model.format.population import Filter
from mjgd.model.source import Source
from mjgd.model.vocabulary import ESTIMAND_OF
from mjgd.tensors.loaded import Filtered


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
