"""Reduce each field, on the engine, to a few tokens. Values with one token have one meaning.

A token is mostly the value itself. Ids, error messages and scores have too many values for that, so
those that surely mean the same share a token. The engine never decides what a value means: any
that is in doubt, such as a score at the threshold, comes back as it is.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dtypes import DType

from mjgd.ingest.engines.table import EngineTable, RowsNeeded
from mjgd.ingest.fields import FILE, field_for, guard_fields, threshold_for
from mjgd.ingest.json_path import is_json_path
from mjgd.ingest.mapping.error_fields import (
    NO_FAILURE,
    failure_test,
    is_failure,
    unmapped_error_fields,
)
from mjgd.ingest.mapping.graded import GRADES
from mjgd.ingest.mapping.numbers import floats
from mjgd.ingest.mapping.source_rows import constant_fields
from mjgd.ingest.mapping.watched import watched_fields
from mjgd.ingest.nested import splits
from mjgd.ingest.values import find_field, name_key, one_field, quoted, value_key
from mjgd.model.source import Source, parse_threshold
from mjgd.model.vocabulary import DECISIONS
from mjgd.tensors.arrays import text_array

# These expressions mean the same in RE2 (DuckDB), Rust (Polars) and Java (Spark).
_LETTERS = "".join(sorted({*ascii_lowercase} - {*"".join(NO_FAILURE)}))
_SURE_FAILURE = f"[{_LETTERS}{_LETTERS.upper()}]|^[^eE]*[1-9]"
_SURE_VALUE = r"[\p{L}\p{N}]"
_PLAIN_DECIMAL = r"^-?[0-9]{1,20}\.[0-9]+([eE][-+]?[0-9]{1,2})?$"
_MAYBE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
# A float32 stands for its shortest decimal, which is nearer to it than this.
_RELATIVE_DOUBT, _LEAST_DOUBT = 2.0**-22, 1e-37
_PLAIN = (nw.String, nw.Boolean, nw.Date, nw.Float32, nw.Float64, nw.Decimal)
_SHARED = "\x1eshared"  # starts a token that stands for many values


@dataclass(frozen=True)
class Field:
    """A column, or a part of a struct, that a source reads."""

    value: nw.Expr
    dtype: DType
    token: nw.Expr  # text, and never null
    is_text: bool  # the token is the text that a file of the same values would give


def field_names(table: EngineTable, *, structs: bool = False) -> list[str]:
    def leaves(name: str, dtype: object) -> Iterator[str]:
        if structs or dtype != nw.Struct:
            yield name
        if structs and isinstance(dtype, nw.List):
            yield from leaves(f"{name}.0", dtype.inner)
        for part in dtype.fields if isinstance(dtype, nw.Struct) else ():
            yield from leaves(f"{name}.{part.name}", part.dtype)

    pairs = zip(table.names, table.query.collect_schema().dtypes(), strict=True)
    return [leaf for name, dtype in pairs for leaf in leaves(name, dtype)]


def watched(table: EngineTable, source: Source) -> list[str]:
    return watched_fields(source, field_names(table, structs=True))


def read_fields(table: EngineTable, source: Source) -> tuple[nw.LazyFrame[Any], dict[str, Field]]:
    """A query of the fields that the source reads or watches, less absent ones."""
    uses: dict[str, set[str]] = defaultdict(set)
    for name in source.id:
        uses[name].add("filled")
    for name in filter(None, (source.label, source.stratum, source.guard)):
        uses[name].add("word")
    for name, values in source.where.items():
        uses[name].add("filled" if list(values) == ["*"] else "word")
    for name, values in (*source.error_where.items(), *source.timeout_where.items()):
        for guard in source.guards or ("{guard}",):
            uses[name.replace("{guard}", guard)].add("failure" if values == ("*",) else "word")
    for name in guard_fields(source, ("decision",)):
        uses[name].add("verdict")
    for name in constant_fields(list(uses), {**source.set, FILE: table.name}):
        del uses[name]
    for name in (more := watched(table, source)):
        if name in unmapped_error_fields(source, more):
            uses[name].add("failure" if failure_test(name) is is_failure else "word")
        else:
            uses[name].add("filled")
    schema, columns, parts = table.query.collect_schema(), dict[str, str](), {}
    for at, name in enumerate(uses):
        if found := _find(table, schema, name):
            parts[f"f{at}"], columns[name] = _plain(name, uses[name], *found), f"f{at}"
    query = table.bytewise(table.query.with_columns(one=nw.lit(1)).select("one", **parts))
    schema, named = query.collect_schema(), columns.get(source.guard or "")
    own = _own_threshold(source, nw.col(named)) if named and schema[named] == nw.String else None
    fields = {n: _field(source, n, uses[n], nw.col(c), schema[c], own) for n, c in columns.items()}
    return query, fields


def _plain(name: str, uses: set[str], value: nw.Expr, dtype: DType) -> nw.Expr:
    """The value as text, a number, a boolean or a time."""
    if dtype.is_integer() or dtype in _PLAIN or (dtype == nw.Datetime and uses == {"filled"}):
        return value
    is_unknown = dtype == nw.Unknown and uses <= {"filled", "failure"}  # such as a UUID, or JSON
    if is_unknown or dtype in (nw.Categorical, nw.Enum):
        return value.cast(nw.String)
    if dtype in (nw.Struct, nw.List) and uses == {"failure"}:
        filled = value.list.len() > 0 if dtype == nw.List else ~value.is_null()
        return nw.when(filled).then(nw.lit("failed"))
    raise RowsNeeded(f"{quoted(name)} is of the type {dtype}")


def _find(
    table: EngineTable, schema: Mapping[str, DType], name: str
) -> tuple[nw.Expr, DType] | None:
    if is_json_path(name) and not find_field(name, table.names):
        raise RowsNeeded(f"{quoted(name)} is JSONPath")
    for head, rest in splits(name):
        if (at := one_field(head, table.names, table.name)) is not None:
            value, dtype = nw.col(f"c{at}"), schema[f"c{at}"]
            for step in rest.split(".") if rest else ():
                parts = dtype.to_schema() if isinstance(dtype, nw.Struct) else {}
                if step not in parts or not step.isidentifier():
                    raise RowsNeeded(f"{quoted(name)} is no plain field of a struct")
                value, dtype = value.struct.field(step), parts[step]  # type: ignore[assignment]
            return value, dtype
    return None


def _field(
    source: Source, name: str, uses: set[str], value: nw.Expr, dtype: DType, own: nw.Expr | None
) -> Field:
    text = value.cast(nw.String)
    shared: nw.Expr | None = None
    if uses == {"filled"}:
        filled = ~value.is_nan() if dtype.is_float() else ~value.is_null()
        if dtype == nw.String:
            filled = text.str.contains(_SURE_VALUE) & (text != "NaN") & (text != "nan")
        shared = nw.when(filled).then(nw.lit(_SHARED))
    elif uses == {"failure"}:
        shared = nw.when(text.str.contains(_SURE_FAILURE)).then(nw.lit(_SHARED))
    elif uses == {"verdict"} and (dtype.is_numeric() or dtype == nw.String):
        shared = _side_of_thresholds(source, name, value, dtype, own)
        if shared is not None and dtype == nw.String:  # so that no text passes for a shared token
            text = nw.concat_str(nw.lit("="), text)
    if shared is None:
        is_text = dtype.is_integer() or dtype in (nw.String, nw.Boolean)
        return Field(value, dtype, text.fill_null(""), is_text)
    return Field(value, dtype, nw.coalesce(shared, text, nw.lit("")), is_text=False)


def _side_of_thresholds(
    source: Source, name: str, value: nw.Expr, dtype: DType, own: nw.Expr | None
) -> nw.Expr | None:
    """How many thresholds a score is above. Null for what is no score, or is near one that counts.

    None if the values must all come back, since their digits matter.
    """
    thresholds, codes = _thresholds(source, name), _listed(source)
    by_digits = any(re.fullmatch(r"[-+.\de*]*\*[-+.\de*]*", c) and c != "*" for c in codes)
    if not thresholds or by_digits or source.extract or source.decimal == ",":
        return None
    if dtype == nw.String:
        plain = value.str.contains(_PLAIN_DECIMAL) & ~value.str.contains(_MAYBE_THOUSANDS)
        value = nw.when(plain).then(value)
    score = value.cast(nw.Float64)
    points = {*thresholds, *(float(n) for n in floats(text_array(codes)) if np.isfinite(n))}
    if source.guard and isinstance(source.threshold, dict):
        points |= {0.0, 1.0}  # the verdicts of a guard that has no threshold
    apart = [(score - p).abs() > abs(p) * _RELATIVE_DOUBT + _LEAST_DOUBT for p in sorted(points)]
    side = nw.when(score > thresholds[0]).then(nw.lit(f"{_SHARED}1")).otherwise(nw.lit(_SHARED))
    for count, threshold in enumerate(thresholds[1:], 2):
        side = nw.when(score > threshold).then(nw.lit(f"{_SHARED}{count}")).otherwise(side)
    if own is not None:
        above, below = nw.lit(f"{_SHARED}>"), nw.lit(f"{_SHARED}<")
        side = (
            nw.when(score > own)
            .then(above)
            .otherwise(nw.when(score < own).then(below).otherwise(side))
        )
    return nw.when(score.is_finite(), *apart).then(side)


def _own_threshold(source: Source, guard: nw.Expr) -> nw.Expr | None:
    """In a long table, that of each row's guard. Null where the guard is spelt another way."""
    stated = source.threshold
    if not isinstance(stated, dict) or not 1 < len({*map(name_key, stated)}) == len(stated):
        return None
    values = [float(parse_threshold(text)[1]) for text in stated.values()]
    return guard.replace_strict(list(stated), values, default=None, return_dtype=nw.Float64)


def _thresholds(source: Source, name: str) -> Sequence[float]:
    """Those that may apply to a field, from low to high."""
    if source.guard:
        stated = source.threshold
        texts = stated.values() if isinstance(stated, dict) else filter(None, [stated])
        return sorted({float(parse_threshold(text)[1]) for text in texts})
    own = [
        threshold_for(source, g) for g in source.guards if field_for(source, "decision", g) == name
    ]
    return sorted({float(each[1]) for each in own if each}) if all(own) else []


def _listed(source: Source) -> list[str]:
    return [value_key(value) for code in (*DECISIONS, *GRADES) for value in getattr(source, code)]
