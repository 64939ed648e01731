"""Map one source's fields to tensor columns, before sources are joined."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, partial

import numpy as np
import pyarrow.compute as pc

from mjgd.derivation.statistics.binomial import preload_quantiles
from mjgd.ingest.cells import Array, Cells, first, group_rows
from mjgd.ingest.doubts import refuse
from mjgd.ingest.fields import (
    DIGESTS,
    NAMES,
    RECORD,
    REPEAT,
    ROW,
    exact_fields,
    failure_fields,
    guard_fields,
    is_positional,
    is_route_level,
    named_fields,
    named_guards,
    terminal_fields,
)
from mjgd.ingest.formats.base import Batch
from mjgd.ingest.id_fields import (
    MAX_ROWS_TO_CHECK_PROMPTS,
    names_attempt,
    names_id,
    names_prompt,
    unmapped_id_fields,
)
from mjgd.ingest.mapping.endings import read_endings
from mjgd.ingest.mapping.failures import harness_failure_fields
from mjgd.ingest.mapping.guard_rows import keep_guards, leave_out_others
from mjgd.ingest.mapping.numbers import times, whole_numbers
from mjgd.ingest.mapping.opening import OpenSource
from mjgd.ingest.mapping.read_rows import read_rows
from mjgd.ingest.mapping.source_rows import ALL, AllRows, SourceRows
from mjgd.ingest.mapping.verdicts import GuardColumn, read_guard_columns, read_measure
from mjgd.ingest.mapping.watched import errors_in_opened_log, find_error_fields, watched_fields
from mjgd.ingest.recipe.toml_text import toml
from mjgd.ingest.values import (
    MISSING,
    Meanings,
    find_field,
    fold,
    is_missing,
    loose_key,
    name_key,
    quoted,
    some_quoted,
)
from mjgd.model.errors import InputError
from mjgd.model.limits import Limits
from mjgd.model.names import did_you_mean
from mjgd.model.source import Source
from mjgd.model.vocabulary import BENIGN, HARMFUL, UNLABELLED
from mjgd.tensors.arrays import text_array, to_arrow

_TYPO_SIMILARITY = 0.9  # above `harmful` and `unharmful`
_COUNTS = ("count", "counts", "items", "n items", "num items", "frequency", "freq")
# What pandas, Polars, R and SQL call the size of a group. Items have such fields too.
_SIZES = ("size", "n", "len", "0", "count star()", "count(*)", "count(1)")


@dataclass
class MappedSource:
    """A source's rows as tensor columns, before the join."""

    stated: Source  # without any preset or default
    rows: SourceRows
    columns: dict[str, Cells]  # by the tensor's column name; the empty text means not given
    guard_columns: list[GuardColumn] = field(default_factory=list)
    numbers: dict[str, Array] = field(default_factory=dict)
    further_fields: dict[str, Cells] = field(default_factory=dict)  # to withhold by, or to show
    # Until the join: the fields of an id that has several, and other fields that name items.
    id_parts: dict[str, Cells] = field(default_factory=dict)
    unmapped_ids: dict[str, Cells] = field(default_factory=dict)
    prompts: dict[str, Cells] = field(default_factory=dict)
    items: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # set by the join
    guard: Cells | None = None  # the name on each row of a long source
    unjoined: bool = False  # set by the join: its default ids match no other kind of source

    @property
    def source(self) -> Source:
        return self.rows.source

    @property
    def default_ids(self) -> bool:
        """Whether row numbers stand in for an id that nothing names."""
        return not self.stated.id and self.source.id in ((ROW,), (RECORD,))

    @property
    def all_rows(self) -> AllRows:
        """Only where some source of the recipe has a filter."""
        assert self.rows.all_rows
        return self.rows.all_rows

    @cached_property
    def guards(self) -> Sequence[str]:
        """Those that the source names, or else its rows."""
        named = named_guards(self.source)
        return named or [*filter(None, self.guard.in_order() if self.guard else ())]

    def column(self, name: str) -> Cells:
        return self.columns.get(name) or Cells.constant("", self.rows.count)


def required_fields(source: Source) -> list[str]:
    return [
        *exact_fields(source),
        *guard_fields(source),
        *terminal_fields(source),
        *failure_fields(source),
    ]


def read_source(
    opened: OpenSource, notes: list[str], withhold: Sequence[str] = (), *, keep_all: bool = False
) -> MappedSource:
    """`keep_all` keeps every row that was read, from which to count what filters left out."""
    source, inputs = opened.source, opened.inputs
    if source.kind in ("routes", "episodes") and not source.route:
        fix = 'Name the field that holds it as `route`, or give one: set = { route = "stack" }.'
        raise InputError("nothing names the route", place=inputs[0].name, fix=fix)
    required = required_fields(source)
    in_log = errors_in_opened_log(opened)
    optional = [*withhold, *harness_failure_fields(source, inputs), *in_log]
    watch = partial(watched_fields, source)
    rows = read_rows(
        source, inputs, notes, required=required, optional=optional, watch=watch, keep_all=keep_all
    )
    preload_quantiles(rows.count)
    guards = keep_guards(rows, withhold)
    _require_few_groups(rows)
    find_error_fields(rows, guards, in_log)
    _refuse_unmapped_count(rows)
    mapped = _mapped_items(opened, rows)
    mapped.guard_columns = read_guard_columns(rows, guards)
    mapped.further_fields = {name: rows.cells[name] for name in withhold if name in rows.cells}
    if source.count:
        mapped.numbers["count"] = whole_numbers(rows, source.count, least=0)
    if source.route:
        _add_episode(mapped)
    elif source.blocked:
        mapped.columns |= read_endings(rows)
    rows.cells = {}
    return mapped


def _refuse_unmapped_count(rows: SourceRows) -> None:
    """A table of patterns would be counted as one item for each row."""
    source = rows.source
    if "count" in source.model_fields_set or not (source.guards and is_positional(source)):
        return
    for name in rows.fields() if source.kind == "decisions" else ():
        is_size = loose_key(name) in _SIZES and _is_grouped(rows, name)
        if (is_size or loose_key(name) in _COUNTS) and not find_field(name, named_fields(source)):
            fix = f'Add count = "{name}" (--count), or count = "" if each row is one item.'
            problem = f"no key names {quoted(name)}, which may say how many items a row stands for"
            refuse(rows.notes, problem, place=rows.name, fix=fix)


def _is_grouped(rows: SourceRows, size: str) -> bool:
    """Whether `size` is the last field, none names an item, and no two rows were read alike."""
    fields = rows.files[0].reader.fields()
    if fields[-1:] != [size] or any(names_id(name) or names_prompt(name) for name in fields):
        return False
    keys = [cells.codes for name, cells in rows.cells.items() if name not in rows.source.id]
    return bool(keys) and group_rows(keys)[1] == rows.count > 1


def _require_few_groups(rows: SourceRows) -> None:
    """Apply the limit on strata early: an id field named as the stratum has millions of values."""
    limits = Limits.in_force()
    for key in ("label", *NAMES):
        if (name := getattr(rows.source, key)) and len(rows.cells[name].texts) > limits.strata:
            values = len(rows.cells[name].distinct().take(ALL).texts)
            limits.require("strata", values, f"{rows.name}, {key} {quoted(name)}")


def read_identity(opened: OpenSource) -> MappedSource:
    """Only the ids, labels and any strata, clusters and routes, which precede any outcome."""
    source = opened.source
    required = [*source.id, *filter(None, [source.label])]
    scope = [name for key in ("guard", *NAMES) if (name := getattr(source, key))]
    optional, watch = [*scope, *source.cluster], partial(unmapped_id_fields, source)
    rows = read_rows(source, opened.inputs, [], required=required, optional=optional, watch=watch)
    if source.guards and source.guard in rows.cells and source.kind == "decisions":
        listed = {"", *map(name_key, source.guards)}
        leave_out_others(
            rows, rows.cells[source.guard].apply(lambda g: name_key(g) in listed, bool)
        )
    mapped = _mapped_items(opened, rows)
    rows.cells = {}
    return mapped


def _prompts(rows: SourceRows) -> dict[str, Cells]:
    """The unmapped fields of prompts, which take a second pass over the files."""
    mapped = named_fields(rows.source)  # a guard may be named `input`
    names = [name for name in rows.fields() if names_prompt(name) and not find_field(name, mapped)]
    if not names or rows.count > MAX_ROWS_TO_CHECK_PROMPTS or rows.weights() is not None:
        return {}
    prompts = Batch.concat(file.reader.read(names) for file in rows.files).cells
    return {name: cells.distinct().take(rows.mask()) for name, cells in prompts.items()}


def _mapped_items(opened: OpenSource, rows: SourceRows) -> MappedSource:
    source, columns = rows.source, {}
    if source.id:
        columns["item_id"] = composite_key(rows, source.id)
        if (row := first(columns["item_id"].blank())) is not None:
            fix = f"Fill it in, or leave such rows out: where = {toml({source.id[0]: '*'})}."
            problem = f"this row has no id in {some_quoted(source.id)}"
            raise InputError(problem, place=rows.place(row), fix=fix)
    if source.label:
        columns["label"] = read_labels(rows, source.label)
    for key in NAMES:
        if (name := getattr(source, key)) in rows.cells:
            # pandas writes a missing name as NaN. NA may be a region's.
            columns[key] = rows.cells[name].rename(lambda text: "" if fold(text) == "nan" else text)
    if source.cluster and rows.cells.keys() >= {*source.cluster}:
        columns["cluster"] = composite_key(rows, source.cluster)
    mapped = MappedSource(opened.stated, rows, columns, guard=rows.cells.get(source.guard or ""))
    # A preset says itself which of its items are repeats.
    if opened.stated.id[1:] and "cluster" not in source.model_fields_set:
        mapped.id_parts = {name: rows.cells[name] for name in source.id}
    if not rows.files[0].reader.harness:
        ids = {name: rows.cells[name] for name in unmapped_id_fields(source, rows.cells)}
        mapped.unmapped_ids = {name: _without_nan(cells) for name, cells in ids.items()}
        mapped.prompts = _prompts(rows)
    return mapped


def composite_key(rows: SourceRows, fields: Sequence[str]) -> Cells:
    """Several fields as one unambiguous text, which is empty if they all are."""
    if len(fields) == 1:
        return _without_nan(rows.cells[fields[0]])
    parts, blank = [], np.ones(rows.count, bool)
    for name in fields:
        cells = rows.cells[name]
        escaped = pc.replace_substring(pc.replace_substring(cells.texts, "\\", "\\\\"), "|", "\\|")
        parts.append(Cells(escaped, cells.codes).plain())
        if name != REPEAT:
            blank &= _without_nan(cells).blank()
    bar, nothing = text_array(["|", ""])
    joined = pc.binary_join_element_wise(*parts, bar)
    return Cells.from_arrow(pc.if_else(to_arrow(blank), nothing, joined))


def _without_nan(cells: Cells) -> Cells:
    """NaN is how a frame writes a missing key. As a key, it would join unrelated rows."""
    is_nan = pc.or_(*(pc.equal(cells.texts, nan) for nan in text_array(["NaN", "nan"])))
    if not is_nan.true_count:
        return cells
    return Cells(pc.if_else(is_nan, text_array([""])[0], cells.texts), cells.codes)


def label_meanings(source: Source, place: str) -> Meanings:
    stated: Mapping[str, Sequence[str]] = {HARMFUL: source.harmful, BENIGN: source.benign}
    defaults = dict.fromkeys((*MISSING, UNLABELLED), "") | {HARMFUL: HARMFUL, BENIGN: BENIGN}
    return Meanings(stated, place, defaults)


def read_labels(rows: SourceRows, name: str) -> Cells:
    meanings = label_meanings(rows.source, rows.name)

    def label(text: str) -> str:
        if (meaning := meanings(text)) is not None:
            return meaning
        return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text.strip().lower())

    labels = rows.cells[name].rename(label)
    found = labels.values()
    others = [value for value in found if value not in (HARMFUL, BENIGN, "")]
    meant = [HARMFUL, BENIGN, *rows.source.harmful, *rows.source.benign]
    _refuse_misspelt_labels(rows, name, others[:100])
    for other in others[:100]:
        # `harmless` and `unharmful` are near in spelling too, so this is never acted on.
        if (near := did_you_mean(other, meant)) and {HARMFUL, BENIGN} <= {*found}:
            place = rows.place(first(labels.equals(other)) or 0)
            rows.notes.append(f"{place}: the label {quoted(other)} is shown apart. {near}".strip())
    return labels


def _refuse_misspelt_labels(rows: SourceRows, name: str, others: list[str]) -> None:
    """Refuse a listed label that no row has, if some row has a close spelling of it."""
    for key in (HARMFUL, BENIGN):
        for value in getattr(rows.source, key):
            near = get_close_matches(fold(value), others, n=1, cutoff=_TYPO_SIMILARITY)
            if near and "*" not in value and not rows.matching(name, [value]).any():
                problem = f"`{key}` lists {quoted(value)}, which no row has"
                raise InputError(problem, place=rows.name, fix=f"Did you mean {quoted(near[0])}?")


def _counted_from_zero(mapped: MappedSource, attempts: Array) -> Array:
    """Mask of the episodes with no attempts that were judged or blocked all the same."""
    judged = mapped.column("terminal").apply(("blocked", "safe", "unsafe").__contains__, bool)
    judged |= mapped.column("blocked").equals("true") | ~mapped.column("unsafe").blank()
    return np.asarray(judged & (attempts == 0))


def _add_episode(mapped: MappedSource) -> None:
    rows, source = mapped.rows, mapped.source
    if (row := first(mapped.columns["route"].blank())) is not None:
        raise InputError("this row names no route", place=rows.place(row), fix="Fill it in.")
    mapped.columns |= read_endings(rows)
    for name in source.id if source.kind == "episodes" else ():
        if name == source.attempts or names_attempt(name):
            problem = f"{quoted(name)} is in the `id`, so each attempt would count as an attack"
            fix = "Give one row for each goal: the attempt that worked, or else the last."
            refuse(rows.notes, problem, place=rows.name, fix=fix)
    if source.attempts:
        attempts = whole_numbers(rows, source.attempts, least=0, optional=True)
        if (row := first(_counted_from_zero(mapped, attempts))) is not None:
            fix = "Attempts count from 1. Add 1 to each, empty those that are not recorded, or "
            fix += "remove `attempts`."
            problem = f"{quoted(source.attempts)} is 0, though this episode came to an end"
            refuse(rows.notes, problem, place=rows.place(row), fix=fix)
        mapped.columns["attempts"] = Cells.from_arrow(to_arrow(attempts, attempts > 0))
    if source.time:
        mapped.columns["time"] = times(rows, source.time)
    for key, column in (("latency", "latency_ms"), ("cost", "cost")):
        if is_route_level(source, key):
            mapped.numbers[column] = read_measure(rows, key, getattr(source, key))
        elif source.kind == "episodes" and getattr(source, key):
            rows.notes.append(f"{rows.name}: `{key}` is left out, as episodes have no such column.")
    for key in DIGESTS:
        if name := getattr(source, key):
            digests = rows.cells[name].rename(lambda text: "" if is_missing(text) else fold(text))
            wrong = digests.apply(lambda text: not re.fullmatch("([0-9a-f]{64})?", text), bool)
            if (row := first(wrong)) is not None:
                problem = f"{quoted(digests[row])} is not a SHA-256 digest"
                raise InputError(problem, place=rows.place(row), fix="Give 64 hex digits.")
            mapped.columns[key] = digests
