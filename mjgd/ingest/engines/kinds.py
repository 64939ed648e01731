"""The first pass: one example of each kind of row, with how many rows are of that kind.

The examples go through the code that maps a file, so each key and verdict has one meaning. What it
finds goes back to the engine as lookups by token.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mjgd.ingest.cells import Array, Cells
from mjgd.ingest.engines.table import EngineTable, RowsNeeded
from mjgd.ingest.engines.tokens import field_names, read_fields
from mjgd.ingest.formats.columnar import Frame
from mjgd.ingest.values import name_key, quoted, some_quoted
from mjgd.model.limits import SCALE_ADVICE, WORKING_BYTES_PER_ROW, Limits
from mjgd.model.source import Source
from mjgd.tensors.arrays import TEXT, numbers, text_array, to_arrow

Query = nw.LazyFrame[Any]
UNSEEN = -9  # what a lookup gives for a token that the first pass did not meet
_BETWEEN = "\x1f"
_BYTES_PER_CELL = 32
_FIRST_ROWS = 10_000
_MOST_TOKENS = 10_000  # in one lookup, which is written into the query


class Examples(Frame):
    """Rows that each stand for several. `id_field` names one of those, as a line number would."""

    def __init__(
        self, rows: pa.Table, weights: Array, table: EngineTable, id_field: str | None
    ) -> None:
        super().__init__(rows, table.name)
        self.weights, self._table, self._id_field = weights, table, id_field

    def fields(self) -> list[str]:
        return field_names(self._table)

    def place(self, row: int) -> str:
        if not (field := self._id_field) or not (example := self.read([field]).cells[field][row]):
            return self.name
        return f"{self.name}, where {field} is {quoted(example)}"


def integers(column: pa.ChunkedArray, null: int = 0) -> Array:
    """Engines differ in the type of a sum or a count."""
    return numbers(column.cast(pa.int64()), null=null)


def fetch_groups(table: EngineTable, groups: Query) -> pa.Table:
    """The result of a grouping, within the limit on memory."""
    limits = Limits.in_force()
    most = limits.loaded_bytes // (
        WORKING_BYTES_PER_ROW + _BYTES_PER_CELL * len(groups.collect_schema())
    )
    found = table.fetch(groups.head(min(most + 1, 2**31 - 1)))
    if len(found) > most:
        limits.refuse("loaded_bytes", table.name, f"Too few of its rows are alike. {SCALE_ADVICE}")
    return found


class Kinds:
    """The kinds of row of a table, by the tokens of the fields that a source reads."""

    def __init__(self, table: EngineTable, source: Source, required: Sequence[str]) -> None:
        self.table, self.source = table, source
        self.query, self.fields = read_fields(table, source)
        self.ids = [name for name in source.id if name in self.fields]
        self._keys = {name: f"t{at}" for at, name in enumerate(self.fields)}
        tokens = {self._keys[name]: field.token for name, field in self.fields.items()}
        values = {f"v{self._keys[n]}": f.value for n, f in self.fields.items() if not f.is_text}
        # One row is enough for the mapping to say which field is absent.
        query = self.query if self.fields.keys() >= {*required} else self.query.head(1)
        query = query.select("one", **tokens, **values)
        groups = query.group_by("one", *tokens).agg(nw.len(), *(nw.col(v).max() for v in values))
        found = fetch_groups(table, groups)
        found = found.cast(
            pa.schema((f.name, TEXT) if f.name in tokens else f for f in found.schema)
        )
        self._found = self._in_order(
            found.sort_by([(k, "ascending") for k in ("one", *tokens)]), source
        )
        self.weights = integers(self._found["len"])
        columns = [
            self._found[k if self.fields[n].is_text else f"v{k}"] for n, k in self._keys.items()
        ]
        rows = pa.Table.from_arrays(columns or [self._found["one"]], [*self.fields] or ["@"])
        self.examples = Examples(rows, self.weights, table, next(iter(self.ids), None))

    def _in_order(self, found: pa.Table, source: Source) -> pa.Table:
        """Kinds in the first rows come first: guards keep their order, and names their spelling."""
        names = [n for n in (source.guard, source.stratum) if n and n in self.fields]
        spellings = [pc.unique(found[self._keys[name]]).to_pylist() for name in names]
        is_respelt = any(len({*map(name_key, own)}) < len(own) for own in spellings)
        if not (is_respelt or (source.guard in names and not source.guards)):
            return found
        names += [name for name in source.where if name in self.fields]
        first = self.query.head(_FIRST_ROWS).select(token=self._token(names))
        seen = self.table.fetch(first)["token"].cast(TEXT).combine_chunks()
        return found.take(pc.sort_indices(pc.index_in(self._tokens(found, names), seen)))

    def _token(self, names: Sequence[str]) -> nw.Expr:
        tokens = [self.fields[name].token for name in names]
        return tokens[0] if len(tokens) == 1 else nw.concat_str(tokens, separator=_BETWEEN)

    def _tokens(self, found: pa.Table, names: Sequence[str]) -> pa.Array:
        columns = [found[self._keys[name]].combine_chunks() for name in names]
        return pc.binary_join_element_wise(*columns, text_array([_BETWEEN])[0])

    def lookup(self, fields: Iterable[str | None], kinds: Array, codes: Array) -> nw.Expr:
        """Each row's code on the engine, given those of some kinds, which these fields decide."""
        names = [name for name in dict.fromkeys(fields) if name and name in self.fields]
        if not names:  # they are constants
            return nw.lit(int(codes[0]), nw.Int32)
        tokens = Cells.from_arrow(self._tokens(self._found, names).take(to_arrow(kinds))).distinct()
        by_token = np.zeros(len(tokens.texts), np.int64)
        by_token[tokens.codes] = codes
        if len(by_token) > _MOST_TOKENS or (by_token[tokens.codes] != codes).any():
            raise RowsNeeded(f"there are too many different values in {some_quoted(names)}")
        return self._token(names).replace_strict(
            tokens.values(), by_token.tolist(), default=UNSEEN, return_dtype=nw.Int32
        )

    def keeps(self, fields: Iterable[str | None], kept: Array) -> nw.Expr:
        """Whether a row is of the kept kinds, which filters on these fields chose one by one."""
        tests = [nw.lit(True)]
        for name in (name for name in fields if name and name in self.fields):
            tokens = self._tokens(self._found, [name])
            passes = numbers(pc.is_in(tokens, tokens.take(to_arrow(kept))))
            if not passes.all():
                # Either side will do, and one is often short.
                sides = [pc.unique(tokens.filter(to_arrow(side))) for side in (passes, ~passes)]
                if len(listed := min(sides, key=len)) > _MOST_TOKENS:
                    raise RowsNeeded(f"there are too many different values in {quoted(name)}")
                is_listed = self.fields[name].token.is_in(listed.to_pylist())
                tests.append(is_listed if listed is sides[0] else ~is_listed)
        return nw.all_horizontal(*tests, ignore_nulls=False)

    def id_columns(self) -> dict[str, nw.Expr]:
        """The parts of an item's id. In a file, an empty part, a null and NaN are the same."""
        columns = {}
        for at, field in enumerate(self.fields[name] for name in self.ids):
            value = field.value
            if field.dtype.is_float():  # as text, so that 0 and -0 stay two
                value = value.fill_nan(None).cast(nw.String)
            columns[f"id{at}"] = value.fill_null("") if field.dtype == nw.String else value
        return columns
