"""What a protocol binds in the rows: a digest over id, label, stratum and cluster, and time."""

import datetime
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.population import Sample
from mjgd.model.vocabulary import KIND_WITH_IDS, Estimand
from mjgd.tensors.arrays import Key, nulls, rows_by, to_arrow
from mjgd.tensors.digests import digest_of
from mjgd.tensors.order import ranks
from mjgd.tensors.reorder import in_id_order
from mjgd.tensors.rows import Rows

_COLUMNS = ("item_id", "label", "stratum", "cluster")


def full_digest(items: pa.Table) -> str:
    """A cluster stands as the least id among its items here, so its own name does not matter."""
    items = in_id_order(items.select([name for name in _COLUMNS if name in items.schema.names]))
    least = items["item_id"]
    if "cluster" in items.schema.names:
        cluster, rows = ranks(items["cluster"]), np.arange(len(items))
        first = np.full(len(rows), len(rows))
        np.minimum.at(first, cluster, rows)
        least = least.take(to_arrow(np.where(nulls(items["cluster"]), rows, first[cluster])))
    return digest_of(items.select(_COLUMNS[:3]).append_column("cluster", least), _COLUMNS)


def full_digests_by(items: pa.Table, by: Sequence[str]) -> dict[Key, str]:
    whole = items.select([n for n in _COLUMNS if n in items.schema.names]).combine_chunks()
    return {key: full_digest(whole.take(to_arrow(own))) for key, own in rows_by(items, by).items()}


def with_full_digests(sample: Sample, rows: Rows, estimand: Estimand) -> Sample:
    """The sample with the full digest that the rows give its static items, or each of its runs."""
    kind = KIND_WITH_IDS[estimand]
    by = (*SCOPE[kind], "label")
    if (items := rows.table(kind, [*_COLUMNS, *by])) is None:
        return sample
    if estimand == "static":
        return sample.model_copy(update={"full_digest": full_digest(items)})
    digests = full_digests_by(items, by)
    runs = [
        run.model_copy(update={"full_digest": digests.get(tuple(getattr(run, k) for k in by))})
        for run in sample.runs
    ]
    return sample.model_copy(update={"runs": runs})


def episode_days(rows: Rows) -> list[datetime.date]:
    """The days, in UTC, of the earliest and the latest episode, if any has a time."""
    if "time" not in rows.columns("episodes") or not (times := rows.table("episodes", ["time"])):
        return []
    ends = pc.min_max(times["time"].cast(pa.timestamp("us", "UTC"))).values()
    epoch, last = datetime.date(1970, 1, 1).toordinal(), datetime.date.max.toordinal()
    days = (epoch + end.value // 86_400_000_000 for end in ends if end.is_valid)
    return [datetime.date.fromordinal(min(max(day, 1), last)) for day in days]


def attack_days(declared: Declarations, rows: Rows) -> list[datetime.date]:
    """Every day that dates an attack: by the rows at hand, and by what is said of the others."""
    days = [sample.first_on for sample in declared.population.samples.values()]
    days += [day for one in declared.attackers for day in (one.started_on, one.ended_on)]
    return [*filter(None, days), *episode_days(rows)]
