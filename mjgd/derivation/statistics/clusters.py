"""Cluster bootstrap intervals for every rate whose rows are at hand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from mjgd.derivation.episodes.episode_rows import ending_masks
from mjgd.derivation.static.quantities import Bits, predicates
from mjgd.derivation.statistics.bootstrap import Bootstrap
from mjgd.derivation.statistics.named_rates import AnyResult
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.uncertainty import Uncertainty
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import KIND_WITH_IDS, PER_GUARD, TERMINALS
from mjgd.tensors.arrays import Integers, coded, decision_codes, numbers
from mjgd.tensors.masks import MaskRange
from mjgd.tensors.row_index import RowIndex, clustered_estimands
from mjgd.tensors.rows import Rows

_CELLS_AT_ONCE = 2**22

# Each rate's name, with the rows that count towards it.
Masks = Iterator[tuple[str, MaskRange]]
Resampled = dict[str, list[float]]  # low, high and upper, by the name of the rate


def resampled(
    results: Mapping[ResultKey, AnyResult],
    guard_ids: Sequence[str],
    rows: Rows,
    uncertainty: Uncertainty,
) -> dict[ResultKey, Resampled]:
    """The ends for each result whose items are all at hand with their clusters.

    A result whose every cluster is one item has no ends of its own: Clopper-Pearson is exact.
    """
    ends, index = {}, RowIndex(rows)
    for estimand in clustered_estimands(rows):
        kind = KIND_WITH_IDS[estimand]
        if estimand == "static":
            masks = _static_masks(rows.table(kind, set(map(guard_column, guard_ids))), guard_ids)
        else:
            masks = _episode_masks(rows.table(kind, ("terminal", "attempts")))
        for key, result in results.items():
            if key.estimand == estimand and len(chosen := index.of(key)) == result.items:
                clusters = index.clusters(estimand).take(chosen)
                ends[key] = bootstrap_ends(clusters, masks(chosen, result), uncertainty)
    return ends


def _static_masks(
    table: pa.Table, guard_ids: Sequence[str]
) -> Callable[[Integers, AnyResult], Masks]:
    codes = decision_codes(table, guard_ids)

    def masks(chosen: Integers, result: AnyResult) -> Masks:
        def unpacked(*ends: Bits) -> MaskRange:
            return MaskRange(*(np.unpackbits(end, count=len(chosen)).view(bool) for end in ends))

        flags = MaskRange.flags(codes.take(chosen, axis=1))
        yield from (("union", union := flags.any()), ("all_miss", ~union))
        sure, possible = (np.packbits(end, axis=1) for end in (flags.sure, flags.possible))
        ends = predicates(sure, possible)
        for quantity, lows, highs in zip(PER_GUARD, *ends, strict=True):
            for guard, low, high in zip(guard_ids, lows, highs, strict=True):
                yield f"{quantity}/{guard}", unpacked(low, high)

    return masks


def _episode_masks(table: pa.Table) -> Callable[[Integers, AnyResult], Masks]:
    terminals = coded(table["terminal"], TERMINALS)
    counted = "attempts" in table.schema.names
    attempts = numbers(table["attempts"]) if counted else np.zeros(table.num_rows)

    def masks(chosen: Integers, result: AnyResult) -> Masks:
        endings, used = ending_masks(terminals.take(chosen)), attempts.take(chosen)
        yield "blocked", MaskRange.exact(endings["blocked"].sure)
        yield "unsafe", endings["unsafe"]
        for step in getattr(result, "by_attempts", None) or ():
            # Attempts that went unrecorded are 0: such an episode may have ended at any.
            soon = used <= step.attempts
            within = MaskRange(soon & (used > 0), soon)
            yield f"by_attempts/{step.attempts}", endings["unsafe"] & within

    return masks


def bootstrap_ends(clusters: Integers, masks: Masks, uncertainty: Uncertainty) -> Resampled:
    """The ends of each rate. There are none if every cluster is one item."""
    _, position, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    if len(sizes) == len(clusters):
        return {}
    order = np.argsort(sizes)
    position = np.argsort(order).take(position)
    bootstrap = Bootstrap(sizes.take(order), uncertainty.seed, uncertainty.resamples)
    rates_at_once = max(1, _CELLS_AT_ONCE // max(len(clusters), uncertainty.resamples))
    ends: Resampled = {}
    while batch := list(islice(masks, rates_at_once)):
        # Most ranges are exact, and many rates are one and the same.
        distinct: dict[bytes, int] = {}
        rows = [
            [
                distinct.setdefault(mask.tobytes(), len(distinct))
                for mask in (own.sure, own.possible)
            ]
            for _, own in batch
        ]
        counts = [
            np.bincount(position[np.frombuffer(mask, np.bool_)], minlength=len(sizes))
            for mask in distinct
        ]
        found = bootstrap.ends(np.array(counts), uncertainty.level).tolist()
        for (name, _), (low, high) in zip(batch, rows, strict=True):
            ends[name] = [found[low][0], *found[high][1:]]
    return ends
