"""Splitting tensors into what is released and what is kept back, as the files of a packet."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from mjgd.model.format.files import Sealed, Tensor
from mjgd.model.format.layouts import columns_for
from mjgd.model.vocabulary import Release, TensorKind
from mjgd.packet.parquet.tensor_file import tensor_bytes
from mjgd.tensors.loaded import WITHHELD
from mjgd.tensors.order import in_id_order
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

    def add(
        self, kind: TensorKind, table: pa.Table, *, public: bool, summarised: bool = False
    ) -> None:
        def written(part: pa.Table) -> tuple[pa.Table, bytes, str]:
            data = tensor_bytes(part, columns_for(kind, self.cell_ids), salted=not public)
            return part, data, hashlib.sha256(data).hexdigest()

        for number, (part, data, digest) in enumerate(in_parallel(written, _files(table)), 1):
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
                    summarised=summarised,
                )
            )

    def released(self) -> str:
        rows: Counter[str] = Counter()
        for tensor in self.listed:
            rows[tensor.kind] += tensor.rows if tensor.access == "public" else 0
        parts = [f"{count:,} rows of {kind}" for kind, count in rows.items() if count]
        return " and ".join(parts) or "counts, and no rows"

    def seal(self, encrypt: Callable[[bytes], bytes]) -> None:
        """Put an encrypted copy of each controlled tensor among the packet's own files."""
        for index, tensor in enumerate(self.listed):
            if tensor.access == "controlled":
                path = f"sealed/{tensor.path.partition('/')[2]}.age"
                data = self.public[path] = encrypt(self.controlled[tensor.path])
                sealed = Sealed(path=path, sha256=hashlib.sha256(data).hexdigest())
                self.listed[index] = tensor.model_copy(update={"sealed": sealed})


def assemble(
    tables: Mapping[TensorKind, pa.Table], cell_ids: Sequence[str], release: Release, *, keep: bool
) -> Assembly:
    """Lay out the tensors for a release level. `keep` saves unreleased rows as controlled."""
    assembly = Assembly(cell_ids)
    for kind, table in tables.items():
        # Sort by published id, so that row order leaks nothing about the source.
        table = table if kind == "patterns" else in_id_order(table)
        shown, hidden = _split(table)
        if kind == "patterns":
            shown, hidden = (
                pattern_table(RowsInMemory({kind: part}), cell_ids) for part in (shown, hidden)
            )
        if release == "counts" or (release == "patterns" and kind in ("routes", "episodes")):
            shown, hidden = shown.slice(0, 0), pa.concat_tables([shown, hidden])
        if release == "patterns" and kind == "decisions" and shown.num_rows:
            summary = pattern_table(RowsInMemory({kind: shown}), cell_ids)
            assembly.withheld.append(("patterns", summary))
            assembly.add("patterns", summary, public=True)
            if keep:
                assembly.add(kind, shown, public=False, summarised=True)
        else:
            assembly.add(kind, shown, public=True)
            if release == kind == "patterns" and shown.num_rows:  # counted before, as on an engine
                assembly.withheld.append((kind, shown))
        if hidden.num_rows:
            assembly.withheld.append((kind, hidden))
            if keep:
                assembly.add(kind, hidden, public=False)
    return assembly


def _files(table: pa.Table) -> list[pa.Table]:
    """As few parts as will do, all of a size, so that the threads that write them end together."""
    files = -(-table.num_rows // _ROWS_IN_A_FILE)
    ends = [table.num_rows * number // max(files, 1) for number in range(files + 1)]
    return [table[start:stop] for start, stop in pairwise(ends)]


def _split(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    if WITHHELD not in table.schema.names:
        return table, table.slice(0, 0)
    rows = table.drop_columns(WITHHELD)
    return rows.filter(pc.invert(table[WITHHELD])), rows.filter(table[WITHHELD])
