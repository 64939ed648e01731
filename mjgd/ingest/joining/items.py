"""Match rows of different sources to items, and merge each item's label, stratum and cluster.

Sources of one kind always share their ids. A route's or an attack's items are also the static ones
of the same id, unless the files show that they are not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.fields import NAMES, has_outcomes
from mjgd.ingest.joining.join import RowSpan, coalesce, coalesce_labels, number_items, respell
from mjgd.ingest.joining.labels import require_harmful_label
from mjgd.ingest.joining.mismatches import (
    check_positions,
    check_shuffled_prompts,
    require_matching_ids,
)
from mjgd.ingest.joining.repeats import check_lone_clusters, with_default_clusters
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.model.vocabulary import EPISODE_KINDS, TensorKind
from mjgd.tensors.arrays import numbers, to_arrow


@dataclass(frozen=True)
class Items:
    """Every item of every source, by its number."""

    ids: pa.Array
    columns: dict[str, Cells]  # its label, stratum and cluster

    def with_same_id(self, chosen: Array) -> Array:
        """Extend a mask to the items with the same id, ignoring the prefix of their kind."""
        if (ids := without_kind_prefix(self.ids)) is self.ids:
            return chosen
        codes = Cells.from_arrow(ids).distinct().codes
        return np.isin(codes, codes[chosen])


def join_items(sources: Sequence[MappedSource], notes: list[str], *, check: bool = True) -> Items:
    """Give each row the number of its item. `check` refuses sources whose ids do not line up."""
    for kind in EPISODE_KINDS.values():
        _prefix_row_ids(kind, sources, notes)
    ids = number_items(sources)
    if check:
        require_matching_ids(sources, len(ids))
    columns = {"label": coalesce_labels(sources, ids)}
    for column in NAMES:
        respell(sources, column)
    if check:
        require_harmful_label(sources, columns["label"], notes)
        check_positions(sources, notes)
        check_shuffled_prompts(sources, notes)
    clusters = _item_values(sources, "cluster", ids)
    if check:
        check_lone_clusters(sources, clusters, notes)
    columns["cluster"] = with_default_clusters(sources, clusters, columns["label"], notes)
    for kind in EPISODE_KINDS.values():
        own, earlier = _own_and_earlier(kind, sources)
        if own and earlier and _strata_conflict(own, earlier, columns["label"], ids):
            notes.append(
                f"The {kind} do not have the strata that their items have in other sources, so "
                "they count as items of their own, and are not compared item by item."
            )
            used = np.unique(items_of(own))
            for mapped in own:
                mapped.items = np.searchsorted(used, mapped.items) + len(ids)
            every = np.concatenate([np.arange(len(ids)), used])
            columns = {name: cells.take(every) for name, cells in columns.items()}
            ids = pa.concat_arrays([ids, _with_kind_prefix(ids.take(to_arrow(used)), kind)])
    return Items(ids, columns | {"stratum": _item_values(sources, "stratum", ids)})


def items_of(sources: Sequence[MappedSource]) -> Array:
    return np.concatenate([mapped.items for mapped in sources])


def _item_values(sources: Sequence[MappedSource], column: str, ids: pa.Array) -> Cells:
    spans = [RowSpan(mapped, mapped.items) for mapped in sources]
    return coalesce(spans, column, len(ids), lambda item: ids[item].as_py())


def _own_and_earlier(
    kind: TensorKind, sources: Sequence[MappedSource]
) -> tuple[list[MappedSource], list[MappedSource]]:
    """The sources of a kind, and those of the kinds before it if any of them has outcomes."""
    before = ("decisions",) if kind == "routes" else ("decisions", "routes")
    earlier = [mapped for mapped in sources if mapped.source.kind in before]
    judged = any(has_outcomes(mapped.source) for mapped in earlier)
    return [s for s in sources if s.source.kind == kind], earlier if judged else []


def _with_kind_prefix(ids: pa.Array, kind: TensorKind) -> pa.Array:
    return pc.binary_replace_slice(ids, 0, 0, f"@{kind}|")


def without_kind_prefix(ids: pa.Array) -> pa.Array:
    """The ids as the files have them."""
    if not numbers(pc.starts_with(ids, "@")).any():
        return ids
    return pc.replace_substring_regex(ids, r"^(@(routes|episodes)\|)+", "")


def _prefix_row_ids(kind: TensorKind, sources: Sequence[MappedSource], notes: list[str]) -> None:
    """Prefix the ids of a kind if they are default row numbers, which cannot join two files."""
    own, earlier = _own_and_earlier(kind, sources)
    pairs = ((a, b) for a in own for b in earlier if has_outcomes(b.source))
    if any(a.rows.name != b.rows.name and (a.default_ids or b.default_ids) for a, b in pairs):
        notes.append(
            f"No `id` ties the {kind} to the rows of the other files, so they count as items of "
            'their own. If the files list the same items in one order, give each id = "@row".'
        )
        for mapped in own:
            ids, mapped.unjoined = mapped.columns["item_id"], True
            mapped.columns["item_id"] = Cells(_with_kind_prefix(ids.texts, kind), ids.codes)


def _strata_conflict(
    own: Sequence[MappedSource], earlier: Sequence[MappedSource], labels: Cells, ids: pa.Array
) -> bool:
    """Whether two sides use unrelated strata. If they share one, a mismatch is an error later."""
    ours, theirs = (_item_values(side, "stratum", ids) for side in (own, earlier))
    if set(ours.take(slice(None)).values()) & set(theirs.take(slice(None)).values()) - {""}:
        return False
    named = ~ours.blank(), ~theirs.blank()
    if (named[0] & named[1]).any():
        return True
    # After sharing strata, all or none of a label's items in each kind must have one.
    either = named[0] | named[1]
    for kind in {s.source.kind for s in (*own, *earlier)}:
        of_kind = [s for s in (*own, *earlier) if s.source.kind == kind and has_outcomes(s.source)]
        items = items_of(of_kind) if of_kind else np.zeros(0, np.int32)
        label, has = labels.codes[items], either[items]
        if len(np.intersect1d(label[has], label[~has])):
            return True
    return False
