"""Map a source on the user's engine if every key allows it. If not, load the rows and say why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from mjgd.ingest.engines.table import EngineTable, RowsNeeded, engine_of
from mjgd.ingest.fields import FILE, MEASURES, RECORD, REPEAT, ROW, named_fields
from mjgd.ingest.id_fields import (
    MAX_ROWS_TO_CHECK_PROMPTS,
    prompt_fields,
    unmapped_id_fields,
)
from mjgd.ingest.mapping.mapped_source import (
    MappedSource,
    read_identity,
    read_source,
    required_fields,
)
from mjgd.ingest.mapping.opening import OpenSource
from mjgd.ingest.mapping.source_rows import Given, Input, constant_fields
from mjgd.ingest.values import counted, find_field, quoted
from mjgd.model.source import Source, UntunedSource

_COUNT = "@count"


def as_input(frame: Any, name: str, rows_needed: str | None = None) -> Given:
    return Given(EngineTable(frame, name, rows_needed) if engine_of(frame) else frame, name)


def on_engines(inputs: Sequence[Input]) -> list[EngineTable]:
    return [i.frame for i in inputs if isinstance(i, Given) and isinstance(i.frame, EngineTable)]


def count_or_load(
    opened: Sequence[OpenSource], notes: list[str], withhold: Sequence[str]
) -> list[MappedSource]:
    """The one source as a pattern table. Or nothing, and every engine's table is then loaded."""
    for one in opened:
        for table in (table for table in on_engines(one.inputs) if table.loaded is None):
            said, prompts = len(notes), _recurring_prompts(table, one.source)
            try:
                for why in _reasons(
                    one.source, table, sum(len(o.inputs) for o in opened), withhold
                ):
                    raise RowsNeeded(why)
                for name in prompts:
                    raise RowsNeeded(f"{quoted(name)} repeats")
                return [_count(one.source, table, notes)]
            except RowsNeeded as needed:
                del notes[said:]
                _load(table, str(needed), [o.source for o in opened], [*withhold, *prompts], notes)
    return []


def _recurring_prompts(table: EngineTable, source: Source) -> list[str]:
    """The fields of prompts that may cluster the items, in a table that is small enough to ask."""
    import narwhals as nw

    names = [] if table.may_be_a_stream else prompt_fields(source, table.names)
    if not names:
        return []
    rows = table.fetch(table.query.head(MAX_ROWS_TO_CHECK_PROMPTS + 1).select(nw.len()))[0][0]
    if (items := rows.as_py()) > MAX_ROWS_TO_CHECK_PROMPTS:
        return []
    ids = [at for name in source.id for at in find_field(name, table.names)]
    places = [*map(table.names.index, names), *ids]
    counts = table.fetch(table.query.select(nw.col(f"c{at}").n_unique() for at in places))
    distinct = [column[0].as_py() for column in counts.columns]
    items = distinct[-1] if ids else items
    return [name for name, count in zip(names, distinct, strict=False) if 1 < count < items]


def _load(
    table: EngineTable, why: str, sources: Sequence[Source], more: Sequence[str], notes: list[str]
) -> None:
    """Load the fields that are mapped, and those that are watched."""
    from mjgd.ingest.engines.tokens import watched

    mapped = [name for source in sources for name in (*required_fields(source), *source.where)]
    mapped += [name for source in sources for name in watched(table, source)]
    table.load(why, notes, [*mapped, *more])


def _reasons(
    source: Source, table: EngineTable, inputs: int, withhold: Sequence[str]
) -> Iterator[str]:
    """Why a pattern table will not do."""
    if table.rows_needed:
        yield table.rows_needed
    if inputs > 1:
        yield "it is joined with other tables or files"
    if source.kind != "decisions":
        yield f"it holds {source.kind}"
    if isinstance(source, UntunedSource):
        yield "tuning needs every score"
    for key in ("cluster", "combine", "blocked", *MEASURES):
        if getattr(source, key):
            yield f"`{key}` needs each item"
    if source.id[1:] and "cluster" not in source.model_fields_set:
        yield "a part of the `id` may recur (if the items are independent, add cluster=[])"
    if withhold:
        yield "`withhold` needs each item"
    numbered = source.id == (ROW,) and not source.guard
    for name in named_fields(source.model_copy(update={"id": ()}) if numbered else source):
        if name in (ROW, RECORD, REPEAT):
            yield f"{name} needs the rows in order"
    if table.may_be_a_stream:
        yield "it scans an Arrow object, which may be a stream that can be read only once"


def _count(source: Source, table: EngineTable, notes: list[str]) -> MappedSource:
    from mjgd.ingest.engines.items import EngineItems
    from mjgd.ingest.engines.kinds import Kinds

    source = source.model_copy(update={"id": ()}) if source.id == (ROW,) else source
    required = [*required_fields(source), *source.where]
    fixed = constant_fields(required, {**source.set, FILE: table.name})
    if source.id and fixed.keys() >= {*source.id}:
        raise RowsNeeded("no column is part of the id")
    kinds = Kinds(table, source, [name for name in required if name not in fixed])
    examples = [Given(kinds.examples, table.name)]
    if source.id:
        read_identity(OpenSource(source, source, examples))  # which refuses a row with no id
    # Each kind of row stands alone, whichever id its example has.
    alone = source.model_copy(update={"id": (RECORD,)})
    mapped = read_source(OpenSource(alone, alone, examples), notes, keep_all=True)
    mapped.rows.source, mapped.unmapped_ids = source, {}
    del mapped.columns["item_id"]
    by_item = EngineItems(kinds, mapped)
    # An example's score is not that of its whole kind.
    mapped.guard_columns = [replace(column, measures={}) for column in mapped.guard_columns]
    if source.guard:
        mapped = by_item.pivoted()
    else:
        if source.id:
            by_item.require_distinct()
        mapped.numbers["count"] = kinds.weights[mapped.rows.mask()]
    size = int(mapped.numbers["count"].sum())
    by_item.require_all_counted(size, unmapped_id_fields(source, kinds.fields))
    mapped.rows.source = source.model_copy(update={"id": (), "count": _COUNT, "tensor": "patterns"})
    table.kinds = kinds
    items = counted(size, "item")
    unchecked = "" if source.id else " Each row is one: name `id` to check that none is repeated."
    notes.append(f"{table.engine} counted the {items} of {table.name}.{unchecked}")
    return mapped
