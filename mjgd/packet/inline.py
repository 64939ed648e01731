"""A pattern table that stands in disclosure.json, to and from the tensor that it stands for."""

import hashlib
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, Malformed, finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.files import Pattern, Tensor
from mjgd.model.format.layouts import columns_for, guard_column
from mjgd.packet.assemble import Assembly
from mjgd.packet.files import PacketFiles
from mjgd.packet.parquet.tensor_file import tensor_bytes

# No listed path can look like this.
INLINE_PATH = f"{DISCLOSURE_FILE}#/patterns"


def take_patterns(assembly: Assembly, guard_ids: Sequence[str]) -> list[Pattern]:
    """Take the public pattern tensors out of an assembly, as rows."""
    public = [t for t in assembly.listed if (t.kind, t.access) == ("patterns", "public")]
    if not public:
        fix = "Add --release patterns, for static results."
        raise InputError("there is no public pattern table for --inline to write", fix=fix)
    assembly.listed = [tensor for tensor in assembly.listed if tensor not in public]
    files = (pq.ParquetFile(pa.BufferReader(assembly.public.pop(t.path))) for t in public)
    return [
        Pattern(
            label=row["label"],
            stratum=row["stratum"],
            decisions={guard: row[guard_column(guard)] for guard in guard_ids},
            count=row["count"],
        )
        for file in files
        for row in file.read().to_pylist()
    ]


def as_tensor(disclosure: Disclosure, files: PacketFiles) -> tuple[Disclosure, PacketFiles]:
    """The packet as if it listed its inline patterns last, so that every rule applies to them."""
    rows, guard_ids = disclosure.patterns or [], list(dict.fromkeys(disclosure.guard_ids))
    if not rows:
        return disclosure, files
    for index, row in enumerate(rows):
        if row.decisions.keys() != set(guard_ids):
            message = f"this has {sorted(row.decisions)}, and the declared guards are {guard_ids}"
            fix, pointer = "Give each declared guard's decision.", f"/patterns/{index}/decisions"
            raise Malformed(finding("tensor-layout-mismatch", message, fix=fix, pointer=pointer))
    texts = {"label": [row.label for row in rows], "stratum": [row.stratum for row in rows]}
    columns = {name: pa.array(values, pa.string()) for name, values in texts.items()}
    columns |= {guard_column(g): pa.array([row.decisions[g] for row in rows]) for g in guard_ids}
    columns["count"] = pa.array([row.count for row in rows], pa.int64())
    data = tensor_bytes(pa.table(columns), columns_for("patterns", guard_ids))
    tensor = Tensor.model_construct(
        path=INLINE_PATH,
        kind="patterns",
        access="public",
        rows=len(rows),
        sha256=hashlib.sha256(data).hexdigest(),
    )
    listing = disclosure.model_copy(update={"tensors": [*disclosure.tensors, tensor]})
    return listing, files.beside(INLINE_PATH, data)
