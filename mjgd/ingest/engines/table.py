"""A table that lives on the user's engine: its fields, queries on it, and loading its rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from mjgd.ingest.json_path import first_name, is_json_path
from mjgd.ingest.nested import splits
from mjgd.ingest.values import find_field
from mjgd.model.errors import InputError
from mjgd.model.limits import SCALE_ADVICE, WORKING_BYTES_PER_ROW, Limits

if TYPE_CHECKING:
    import narwhals as nw

    Query = nw.LazyFrame[Any]

# By package and class, so that no engine is imported to recognise a frame.
_ENGINES = {
    ("duckdb", "DuckDBPyRelation"): "DuckDB",
    ("polars", "LazyFrame"): "Polars",
    ("pyspark", "DataFrame"): "Spark",
}
_UNITS = {"MiB": 2**20, "GiB": 2**30}
_ALWAYS_FITS, _MOST_SLICES = 2**24, 32


class RowsNeeded(Exception):
    """The engine cannot count this alone. The text says why."""


def engine_of(frame: Any) -> str | None:
    if hasattr(type(frame), "iloc"):  # pandas, or pandas on Spark
        return None
    classes = ((c.__module__.partition(".")[0].lstrip("_"), c.__name__) for c in type(frame).mro())
    return next((_ENGINES[key] for key in classes if key in _ENGINES), None)


class EngineTable:
    """A lazy frame. `rows_needed` says why it must be loaded, where the caller already knows."""

    def __init__(self, frame: Any, name: str, rows_needed: str | None = None) -> None:
        self.frame, self.name, self.rows_needed = frame, name, rows_needed
        self.engine = engine_of(frame)
        self.kinds: Any = None  # of its rows, once the engine has counted it
        self.loaded: pa.Table | None = None
        with self.running():
            self.names = list(frame.collect_schema() if self.engine == "Polars" else frame.columns)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each engine has exceptions of its own, with no common base."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            problem = f"{self.engine} could not read it: {str(error).strip()[:500]}"
            raise InputError(problem, place=self.name) from error

    @cached_property
    def query(self) -> "Query":
        """The columns as c0, c1...: to an engine, a dot, quote or `*` in a name is syntax."""
        import narwhals as nw

        plain = [f"c{at}" for at in range(len(self.names))]
        with self.running():
            if self.engine == "DuckDB":
                frame = self.frame.project(
                    ", ".join(f"#{n} AS {c}" for n, c in enumerate(plain, 1))
                )
            elif self.engine == "Spark":
                frame = self.frame.toDF(*plain)
            else:
                frame = self.frame.rename(dict(zip(self.names, plain, strict=True)))
            query: Query = nw.from_native(frame)
            # Arrow has no integers of 128 bits.
            huge = [c for c, t in query.collect_schema().items() if t in (nw.Int128, nw.UInt128)]
        return query.with_columns(nw.col(huge).cast(nw.String)) if huge else query

    def bytewise(self, query: "Query") -> "Query":
        """With text compared by its bytes, as in a file. A collation could make two ids one."""
        import narwhals as nw

        rows = query.to_native()
        if self.engine == "DuckDB":
            types = zip(rows.columns, rows.types, strict=True)
            parts = [f"{c}::TEXT COLLATE C AS {c}" if t.id == "varchar" else c for c, t in types]
            rows = rows.project(", ".join(parts))
        elif self.engine == "Spark":
            parts = [
                f"{c} COLLATE UTF8_BINARY {c}" if "collate" in t else c for c, t in rows.dtypes
            ]
            rows = rows.selectExpr(parts)
        exact: Query = nw.from_native(rows)
        return exact

    @cached_property
    def may_be_a_stream(self) -> bool:
        """DuckDB finds no rows in its second scan of an Arrow stream, and raises nothing."""
        with self.running():
            return self.engine == "DuckDB" and "ARROW_SCAN" in self.frame.explain()

    def fetch(self, query: "Query") -> pa.Table:
        options = {"engine": "streaming"} if self.engine == "Polars" else {}
        with self.running():
            return query.collect(None, **options).to_arrow()

    def slices(self, query: "Query", ids: Sequence[str], needed: int) -> list["Query"]:
        """The query in parts that share no item, if grouping it takes `needed` bytes.

        DuckDB fills its whole memory limit and then spills to disk. A few scans that each fit in
        half of it write nothing, and leave room for Python.
        """
        import narwhals as nw

        if self.engine != "DuckDB" or needed < _ALWAYS_FITS:
            return [query]
        rows = query.to_native()
        with self.running():
            setting = rows.limit(0).aggregate("count(*), current_setting('memory_limit')")
            size, _, unit = setting.fetchall()[0][1].partition(" ")
        count = ceil(2 * needed / (float(size) * _UNITS[unit])) if unit in _UNITS else 1
        if not 1 < count <= _MOST_SLICES:
            return [query]
        # The high bits of the same hash choose DuckDB's partition, and the low ones its bucket.
        part = f"(hash({', '.join(ids)}) >> 32) % {count}"
        return [nw.from_native(rows.filter(f"{part} = {number}")) for number in range(count)]

    def load(self, why: str, notes: list[str], fields: Sequence[str] | None = None) -> None:
        """Bring the rows here. A column that none of `fields` is in keeps only its name."""
        import narwhals as nw

        if self.loaded is not None:
            return
        heads = [first_name(f) for f in fields or () if is_json_path(f)]
        heads += [head for field in fields or () for head, _ in splits(field)]
        used = {at for head in heads for at in find_field(head, self.names)}
        query = self.query.select(f"c{at}" for at in sorted(used)) if used else self.query
        limits = Limits.in_force()
        most = limits.loaded_bytes // WORKING_BYTES_PER_ROW
        advice = f"The rows were to be loaded, because {why}. {SCALE_ADVICE}"
        if not self.may_be_a_stream:
            texts = [name for name, dtype in query.collect_schema().items() if dtype == nw.String]
            lengths = (nw.col(name).str.len_chars().cast(nw.Int64).sum() for name in texts)
            count, *sizes = (
                c[0].as_py() or 0 for c in self.fetch(query.select(nw.len(), *lengths))
            )
            if count * WORKING_BYTES_PER_ROW + max(sizes, default=0) > limits.loaded_bytes:
                limits.refuse("loaded_bytes", self.name, advice)
        rows = self.fetch(query.head(most + 1) if self.may_be_a_stream else query)
        if len(rows) > most:
            limits.refuse("loaded_bytes", self.name, advice)
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        every = [columns.get(f"c{at}", pa.nulls(len(rows))) for at in range(len(self.names))]
        self.loaded = pa.Table.from_arrays(every, self.names)
        notes.append(f"The rows of {self.name} were loaded from {self.engine}, because {why}.")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        assert self.loaded is not None
        return self.loaded.__arrow_c_stream__(requested_schema)
