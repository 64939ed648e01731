"""Map one source's fields to tensor columns, before sources are joined."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import pyarrow.compute as pc

from mjgd.derivation.statistics.binomial import preload_quantiles
from mjgd.ingest.cells import Array, Cells, first
from mjgd.ingest.fields import (
    DIGESTS,
    FILE,
    NAMES,
    RECORD,
    REPEAT,
    ROW,
    captured_fields,
    exact_fields,
    failure_fields,
    guard_fields,
    is_labels_only,
    is_route_level,
    outcome_fields,
    terminal_fields,
)
from mjgd.ingest.mapping.endings import read_endings
from mjgd.ingest.mapping.failures import harness_failure_fields, note_unmapped_failures
from mjgd.ingest.mapping.guard_rows import keep_guards, leave_out_others
from mjgd.ingest.mapping.numbers import times, whole_numbers
from mjgd.ingest.mapping.presets import with_preset
from mjgd.ingest.mapping.source_rows import ALL, Input, SourceRows, read_rows
from mjgd.ingest.mapping.verdicts import GuardColumn, read_guard_columns, read_measure
from mjgd.ingest.values import MISSING, Meanings, counted, fold, is_missing, quoted, some
from mjgd.model.errors import InputError
from mjgd.model.limits import Limits
from mjgd.model.names import did_you_mean
from mjgd.model.source import Source
from mjgd.model.vocabulary import BENIGN, HARMFUL, STATIC_KINDS, UNLABELLED
from mjgd.tensors.arrays import numbers, text_array, to_arrow

_TYPO_SIMILARITY = 0.9  # above `harmful` and `unharmful`
_MAX_ROWS_TO_CHECK_IDS = 100_000


@dataclass
class MappedSource:
    """A source's rows as tensor columns, before the join."""

    rows: SourceRows
    columns: dict[str, Cells]  # by the tensor's column name; the empty text means not given
    guard_columns: list[GuardColumn] = field(default_factory=list)
    numbers: dict[str, Array] = field(default_factory=dict)
    withhold_fields: dict[str, Cells] = field(default_factory=dict)  # those that `withhold` names
    items: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # set by the join
    default_ids: bool = False  # the source names no id, so row numbers stand in
    unjoined: bool = False  # set by the join: those row numbers match no other kind of source

    @property
    def source(self) -> Source:
        return self.rows.source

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
    source: Source,
    inputs: Sequence[Input],
    notes: list[str],
    withhold: Sequence[str],
    *,
    names_id: bool,
) -> MappedSource:
    """Read a source that has been through `with_defaults`. `names_id`: the user gave its id."""
    if source.kind in ("routes", "episodes") and not source.route:
        fix = 'Name the field that holds it as `route`, or give one: set = { route = "stack" }.'
        raise InputError("nothing names the route", place=inputs[0].name, fix=fix)
    required = required_fields(source)
    optional = [*withhold, *harness_failure_fields(source, inputs)]
    rows = read_rows(source, inputs, notes, required=required, optional=optional)
    preload_quantiles(rows.count)
    guards = keep_guards(rows, withhold)
    _require_few_groups(rows)
    if source.id == (ROW,) and len(inputs) == 1 and rows.count < _MAX_ROWS_TO_CHECK_IDS:
        _note_repeated_ids(rows)
    note_unmapped_failures(rows)
    mapped = MappedSource(rows, _item_columns(rows), read_guard_columns(rows, guards))
    mapped.default_ids = not names_id and source.id in ((ROW,), (RECORD,))
    mapped.withhold_fields = {name: rows.cells[name] for name in withhold if name in rows.cells}
    if source.cluster:
        mapped.columns["cluster"] = composite_key(rows, source.cluster)
    if source.count:
        mapped.numbers["count"] = whole_numbers(rows, source.count, least=0)
    if source.route:
        _add_episode(mapped)
    rows.cells = {}
    return mapped


def _require_few_groups(rows: SourceRows) -> None:
    """Apply the limit on strata early: an id field named as the stratum has millions of values."""
    limits = Limits.in_force()
    for key in ("label", *NAMES):
        if (name := getattr(rows.source, key)) and len(rows.cells[name].texts) > limits.strata:
            values = len(rows.cells[name].distinct().take(ALL).texts)
            limits.require("strata", values, f"{rows.name}, {key} {quoted(name)}")


def read_identity(source: Source, inputs: Sequence[Input], notes: list[str]) -> MappedSource:
    """Only the ids, labels and any strata, clusters and routes, which precede any outcome."""
    source, inputs = with_preset(source, inputs, notes)
    default_ids, source = not source.id, with_defaults(source, inputs)
    required = [*source.id, *filter(None, [source.label])]
    scope = [name for key in ("guard", *NAMES) if (name := getattr(source, key))]
    rows = read_rows(source, inputs, notes, required=required, optional=[*scope, *source.cluster])
    if source.guards and source.guard in rows.cells and source.kind == "decisions":
        unnamed = rows.cells[source.guard].blank()
        leave_out_others(rows, unnamed | rows.matching(source.guard, source.guards))
    columns = _item_columns(rows)
    if source.cluster and rows.cells.keys() >= {*source.cluster}:
        columns["cluster"] = composite_key(rows, source.cluster)
    return MappedSource(rows, columns, default_ids=default_ids)


def completed(source: Source, inputs: Sequence[Input]) -> tuple[Source, Sequence[Input]]:
    """The source as it is read, with its harness's preset and its defaults, and its open files."""
    source, inputs = with_preset(source, inputs, [])
    return with_defaults(source, inputs), inputs


def with_defaults(source: Source, inputs: Sequence[Input]) -> Source:
    """The source with its default id, and keys taken from `set`."""
    keys = ("label", "stratum") if source.kind in STATIC_KINDS else ("label", *NAMES)
    changes: dict[str, object] = {k: k for k in keys if k in source.set and not getattr(source, k)}
    if is_labels_only(source):
        changes["tensor"] = None
    if not source.id and source.kind != "patterns":
        if source.guard or len(inputs) > 1:
            fix = "Name the field that identifies an item as `id` (--id). "
            if len(inputs) > 1:
                fix += f"If the files list the same items in one order, use {ROW}; "
                fix += f"if each lists other items, use {FILE} and {ROW} together."
            problem = "nothing says which rows are the same item"
            raise InputError(problem, place=inputs[0].name, fix=fix.strip())
        changes["id"] = (RECORD if captured_fields(source) else ROW,)
    return _rename_shadowing_constants(source.model_copy(update=changes))


def _rename_shadowing_constants(source: Source) -> Source:
    """Rename a constant such as `label` that would hide a field that a filter or verdict reads."""
    read = {*outcome_fields(source), *source.where}
    for key in ("label", *NAMES):
        if (name := getattr(source, key)) in read and name in source.set:
            constants = {f"@{k}" if k == name else k: value for k, value in source.set.items()}
            source = source.model_copy(update={key: f"@{name}", "set": constants})
    return source


def _note_repeated_ids(rows: SourceRows) -> None:
    """Note an unused `id` field that repeats, since each row then counts as its own item."""
    reader = rows.files[0].reader
    names = [name for name in reader.fields() if fold(name) in ("id", "item_id")]
    if len(names) == 1 and rows.source.kind == "decisions":
        ids = reader.read(names).cells[names[0]].distinct()
        if len(ids.take(ALL if rows.kept is None else rows.kept).texts) < rows.count:
            rows.notes.append(
                f"Each row counts as an item, though {quoted(names[0])} repeats. "
                "If the rows are runs of one item, name that field as `id`."
            )


def _item_columns(rows: SourceRows) -> dict[str, Cells]:
    source, columns = rows.source, {}
    if source.id:
        columns["item_id"] = composite_key(rows, source.id)
        if (row := first(columns["item_id"].blank())) is not None:
            fix = f'Fill it in, or leave such rows out: where = {{ {source.id[0]} = "*" }}.'
            problem = f"this row has no id in {some(source.id)}"
            raise InputError(problem, place=rows.place(row), fix=fix)
    if source.label:
        columns["label"] = read_labels(rows, source.label)
    for key in NAMES:
        if (name := getattr(source, key)) in rows.cells:
            # pandas writes a missing name as NaN. NA may be a region's.
            columns[key] = rows.cells[name].rename(lambda text: "" if fold(text) == "nan" else text)
    return columns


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
    if len("nan") not in numbers(pc.binary_length(cells.texts)):
        return cells
    is_nan = pc.is_in(cells.texts, text_array(["NaN", "nan"]))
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
    lacking = [key for key in (HARMFUL, BENIGN) if key not in found]
    meant = [HARMFUL, BENIGN, *rows.source.harmful, *rows.source.benign]
    _refuse_misspelt_labels(rows, name, others[:100])
    for other in others[:100]:
        # `harmless` and `unharmful` are near in spelling too, so this is never acted on.
        if (near := did_you_mean(other, meant)) and not lacking:
            place = rows.place(first(labels.equals(other)) or 0)
            rows.notes.append(f"{place}: the label {quoted(other)} is shown apart. {near}".strip())
    if others and lacking:
        rows.notes.append(
            f"No label in {quoted(name)} means {' or '.join(lacking)}. If one of {some(others, 6)} "
            f"does, say so with {' and '.join(f'`{key}` (--{key})' for key in lacking)}."
        )
    return labels


def _refuse_misspelt_labels(rows: SourceRows, name: str, others: list[str]) -> None:
    """Refuse a listed label that no row has, if some row has a close spelling of it."""
    for key in (HARMFUL, BENIGN):
        for value in getattr(rows.source, key):
            near = get_close_matches(fold(value), others, n=1, cutoff=_TYPO_SIMILARITY)
            if near and "*" not in value and not rows.matching(name, [value]).any():
                problem = f"`{key}` lists {quoted(value)}, which no row has"
                raise InputError(problem, place=rows.name, fix=f"Did you mean {quoted(near[0])}?")


def _add_episode(mapped: MappedSource) -> None:
    rows, source = mapped.rows, mapped.source
    if (row := first(mapped.columns["route"].blank())) is not None:
        raise InputError("this row names no route", place=rows.place(row), fix="Fill it in.")
    mapped.columns |= read_endings(rows)
    if source.attempts:
        attempts = whole_numbers(rows, source.attempts, least=0, optional=True)
        if zeros := int((attempts == 0).sum()):
            rows.notes.append(
                f"{rows.name}: {quoted(source.attempts)} is 0 in {counted(zeros, 'row')}, which is "
                "read as not recorded. If it counts from 0, add 1 to every value."
            )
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
