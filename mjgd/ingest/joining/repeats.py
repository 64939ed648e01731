"""Runs of one item are not independent: cluster them, or refuse rows that may be no items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mjgd.ingest.cells import Array, Cells, group_rows
from mjgd.ingest.doubts import keeps_old_reading, refuse
from mjgd.ingest.fields import is_positional
from mjgd.ingest.id_fields import likeness_to_item, names_id, prompt_fields, prompts_recur
from mjgd.ingest.mapping.mapped_source import MappedSource
from mjgd.ingest.values import counted, quoted
from mjgd.model.format.layouts import SCOPE

_INDEPENDENT = "If the items are independent, add cluster = [] (--cluster '')."


def check_lone_clusters(sources: Sequence[MappedSource], clusters: Cells, notes: list[str]) -> None:
    """Refuse a cluster field that is filled only on the first row of each cluster."""
    for mapped in (mapped for mapped in sources if mapped.stated.cluster):
        own = clusters.take(np.unique(mapped.items))
        named = own.codes[~own.blank()]
        if 1 < len(named) == len(np.unique(named)) <= len(own) / 2:
            problem = "most items have no cluster, and no two share one, as if cells were merged"
            fix = f"Fill in {quoted(mapped.stated.cluster[0])} on every row. {_INDEPENDENT}"
            refuse(notes, problem, place=mapped.rows.name, fix=fix)


def with_default_clusters(
    sources: Sequence[MappedSource], clusters: Cells, labels: Cells, notes: list[str]
) -> Cells:
    """Each item's cluster: the stated one, or else its value of a field that recurs."""
    settled = np.zeros(len(clusters), bool)
    for mapped in sources:
        if "cluster" in mapped.source.model_fields_set:
            settled[mapped.items] = True
    for own, field, cells, scope in _candidates(sources, labels):
        items = np.concatenate([mapped.items for mapped in own])
        rows = ~settled[items] & ~cells.blank()
        if len(cells.texts) == len(cells) or not rows.any():
            continue
        items, cells = items[rows], cells.take(rows)
        keys = [labels.codes[items], *(key[rows] for key in scope)]
        values, size = (group_rows([*keys, codes])[1] for codes in (cells.codes, items))
        if values >= size:
            continue
        place, is_mapped = own[0].rows.name, field in own[0].source.id
        found = f"{quoted(field)} repeats: it has {counted(values, 'value')} for {size:,} items"
        if is_positional(own[0].source) and names_id(field) and not is_mapped:
            fix = f'If they are runs of one item, add cluster = "{field}" (--cluster). If they are '
            fix += f"its turns, guards or settings, name it as `id`. {_INDEPENDENT}"
            refuse(notes, found, place=place, fix=fix)
        elif not keeps_old_reading() and (is_mapped or len(cells.texts) > 1):
            both = Cells.concat([clusters, cells], distinct=True)
            codes, new = np.split(both.codes, [len(clusters)])
            codes[items], settled[items] = new, True
            clusters = Cells(both.texts, codes)
            notes.append(f"{place}: {found}, which are clustered by it. {_INDEPENDENT}")
    for mapped in sources:
        mapped.id_parts, mapped.unmapped_ids, mapped.prompts = {}, {}, {}
    return clusters


def _candidates(
    sources: Sequence[MappedSource], labels: Cells
) -> Iterator[tuple[Sequence[MappedSource], str, Cells, Sequence[Array]]]:
    """Fields that may name the item of a run: their sources, cells, and the codes of each route."""
    for mapped in sources:
        scope = [mapped.column(name).codes for name in SCOPE[mapped.source.kind]]
        for field, cells in (mapped.unmapped_ids | _recurring_prompts(mapped, labels)).items():
            yield [mapped], field, cells.distinct(), scope
    # Runs may be in sources of their own, so those with one `id` are taken together.
    alike = defaultdict(list)
    for mapped in (mapped for mapped in sources if mapped.id_parts):
        alike[mapped.source.id].append(mapped)
    for fields, own in alike.items():
        parts = {f: Cells.concat([m.id_parts[f] for m in own], distinct=True) for f in fields}
        # Five prompts may be run a hundred times, so a field's name counts before its variety.
        field = max(fields, key=lambda f: (likeness_to_item(f), len(parts[f].texts)))
        yield own, field, parts[field], ()


def _recurring_prompts(mapped: MappedSource, labels: Cells) -> dict[str, Cells]:
    """Beside ids, one text for each label is taken for a placeholder."""
    if not mapped.prompts:
        return {}

    def recur(prompts: Cells) -> bool:
        keys = labels.codes[mapped.items], mapped.column("stratum").codes, mapped.items
        filled = ~prompts.blank()
        runs = zip(*(key[filled].tolist() for key in (*keys, prompts.codes)), strict=True)
        return prompts_recur(runs)

    items = len(np.unique(mapped.items))
    least = 1 if is_positional(mapped.source) else len(mapped.column("label").values())
    own = {name: mapped.prompts[name] for name in prompt_fields(mapped.source, mapped.prompts)}
    return {name: c for name, c in own.items() if least < len(c.texts) < items and recur(c)}
