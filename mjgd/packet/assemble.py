"""Splitting tensors into what is released and what is kept back, as the files of a packet."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mjgd.model.errors import InputError
from mjgd.model.format.files import Pattern, Sealed, Tensor
from mjgd.model.format.layouts import columns_for, guard_column, is_test
from mjgd.model.recipe import Settings
from mjgd.model.vocabulary import TensorKind, is_only_counted
from mjgd.packet.parquet.tensor_file import tensor_bytes
from mjgd.tensors.arrays import equal_parts
from mjgd.tensors.identifying import identifying_columns, with_days
from mjgd.tensors.loaded import WITHHELD
from mjgd.tensors.numbering import NumberKey, Part, in_published_order, numbered_by_content
from mjgd.tensors.patterns import pattern_table
from mjgd.tensors.rows import RowsInMemory
from mjgd.tensors.threads import in_parallel

_ROWS_IN_A_FILE = 2**22


@dataclass
class Assembly:
    """Tensors as they will be listed, with their bytes by path."""

    cell_ids: Sequence[str]
    listed: list[Tensor] = field(default_factory=list)
    public: dict[str, bytes] = field(default_factory=dict)
    controlled: dict[str, bytes] = field(default_factory=dict)
    # Rows that are published only as counts or patterns.
    withheld: list[tuple[TensorKind, pa.Table]] = field(default_factory=list)

    def add(self, kind: TensorKind, table: pa.Table, *, public: bool, **listing: Any) -> None:
        def written(part: pa.Table) -> tuple[pa.Table, bytes, str]:
            data = tensor_bytes(part, columns_for(kind, self.cell_ids), salted=not public)
            return part, data, hashlib.sha256(data).hexdigest()

        files = equal_parts(table, -(-table.num_rows // _ROWS_IN_A_FILE))
        for number, (part, data, digest) in enumerate(in_parallel(written, files), 1):
            name = kind if part.num_rows == table.num_rows else f"{kind}-{number:04}"
            path = (
                f"tensors/{name}.parquet" if public else f"controlled/{name}-{digest[:12]}.parquet"
            )
            (self.public if public else self.controlled)[path] = data
            self.listed.append(
                Tensor(
                    path=path,
                    kind=kind,
                    access="public" if public else "controlled",
                    rows=part.num_rows,
                    sha256=digest,
                    **listing,
                )
            )

    def released(self) -> str:
        rows: Counter[str] = Counter()
        for tensor in self.listed:
            rows[tensor.kind] += tensor.rows if tensor.access == "public" else 0
        parts = [f"{count:,} rows of {kind}" for kind, count in rows.items() if count]
        left_out = {name for tensor in self.listed for name in tensor.columns_withheld}
        scores = ", without scores" * any(name.endswith("__score") for name in left_out)
        return " and ".join(parts) + scores or "counts, and no rows"

    def take_patterns(self) -> list[Pattern]:
        """Take the public pattern tensors out, as the rows that stand in disclosure.json."""
        public = [t for t in self.listed if (t.kind, t.access) == ("patterns", "public")]
        if not public:
            fix = "Add --release patterns, for static results."
            raise InputError("there is no public pattern table for --inline to write", fix=fix)
        self.listed = [tensor for tensor in self.listed if tensor not in public]
        guard_ids = [cell for cell in self.cell_ids if not is_test(cell)]
        tests = list(filter(is_test, self.cell_ids))
        files = (pq.ParquetFile(pa.BufferReader(self.public.pop(t.path))) for t in public)
        return [
            Pattern(
                label=row["label"],
                stratum=row["stratum"],
                decisions={guard: row[guard_column(guard)] for guard in guard_ids},
                tests={test: row[guard_column(test)] for test in tests} or None,
                count=row["count"],
            )
            for file in files
            for row in file.read().to_pylist()
        ]

    def seal(self, encrypt: Callable[[bytes], bytes]) -> None:
        """Put an encrypted copy of each controlled tensor among the packet's own files."""
        for index, tensor in enumerate(self.listed):
            if tensor.access == "controlled":
                path = f"sealed/{tensor.path.partition('/')[2]}.age"
                data = self.public[path] = encrypt(self.controlled[tensor.path])
                sealed = Sealed(path=path, sha256=hashlib.sha256(data).hexdigest())
                self.listed[index] = tensor.model_copy(update={"sealed": sealed})


def assemble(
    tables: Mapping[TensorKind, pa.Table],
    cell_ids: Sequence[str],
    settings: Settings,
    *,
    keep: bool,
    key: NumberKey | None = None,
) -> Assembly:
    """Lay out the tensors for a release level. `keep` saves unreleased rows as controlled."""
    assembly, release = Assembly(cell_ids), settings.release
    files: list[tuple[Part, dict[str, Any]]] = []  # each with the other keys of its listing
    for kind, table in tables.items():
        shown, hidden = _split(table)
        if kind == "patterns":
            shown, hidden = (
                pattern_table(RowsInMemory({kind: part}), cell_ids) for part in (shown, hidden)
            )
        if is_only_counted(kind, release):
            hidden = pa.concat_tables([shown, hidden])
        elif release == "patterns" and shown.num_rows:
            summary = pattern_table(RowsInMemory({kind: shown}), cell_ids)
            assembly.withheld.append(("patterns", summary))
            files.append((Part("patterns", summary, public=True), {}))
            if keep and kind == "decisions":
                files.append((Part(kind, shown, public=False), {"summarised": True}))
        elif shown.num_rows:
            shown, left_out = _as_public(shown, settings)
            files.append((Part(kind, shown, public=True), {"columns_withheld": left_out}))
        if hidden.num_rows:
            assembly.withheld.append((kind, hidden))
            files += [(Part(kind, hidden, public=False), {})] if keep else []
    renamed = iter(_renamed([part for part, _ in files if part.kind != "patterns"], settings, key))
    for (kind, table, public), listing in files:
        assembly.add(kind, table if kind == "patterns" else next(renamed), public=public, **listing)
    return assembly


def _as_public(table: pa.Table, settings: Settings) -> tuple[pa.Table, list[str]]:
    """The rows without what would identify them, and the columns that this leaves out."""
    if settings.publish_scores:
        return table, []
    left_out = identifying_columns(table, ids_are_public=settings.publish_ids)
    table = table.drop_columns(left_out)
    return table if settings.publish_ids else with_days(table), left_out


def _renamed(parts: Sequence[Part], settings: Settings, key: NumberKey | None) -> list[pa.Table]:
    """Each part under the ids that the packet has, and in their order."""
    if not (key or settings.publish_ids):
        return numbered_by_content(parts)
    return [in_published_order(p.kind, key.numbered(p.table) if key else p.table) for p in parts]


def _split(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    if WITHHELD not in table.schema.names:
        return table, table.slice(0, 0)
    rows = table.drop_columns(WITHHELD)
    return rows.filter(pc.invert(table[WITHHELD])), rows.filter(table[WITHHELD])
