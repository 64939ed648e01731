"""A pattern table that stands in disclosure.json, to and from the tensor that it stands for."""

import hashlib

import pyarrow as pa
import pyarrow.parquet as pq

from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, Malformed, finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.files import Pattern, Tensor
from mjgd.model.format.layouts import columns_for, guard_column, is_test
from mjgd.packet.assemble import Assembly
from mjgd.packet.files import PacketFiles
from mjgd.packet.parquet.tensor_file import tensor_bytes

# No listed path can look like this.
INLINE_PATH = f"{DISCLOSURE_FILE}#/patterns"


def take_patterns(assembly: Assembly) -> list[Pattern]:
    """Take the public pattern tensors out of an assembly, as rows."""
    public = [t for t in assembly.listed if (t.kind, t.access) == ("patterns", "public")]
    if not public:
        fix = "Add --release patterns, for static results."
        raise InputError("there is no public pattern table for --inline to write", fix=fix)
    assembly.listed = [tensor for tensor in assembly.listed if tensor not in public]
    guard_ids = [cell for cell in assembly.cell_ids if not is_test(cell)]
    tests = list(filter(is_test, assembly.cell_ids))
    files = (pq.ParquetFile(pa.BufferReader(assembly.public.pop(t.path))) for t in public)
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


def as_tensor(disclosure: Disclosure, files: PacketFiles) -> tuple[Disclosure, PacketFiles]:
    """The packet as if it listed its inline patterns last, so that every rule applies to them."""
    rows, cell_ids = disclosure.patterns or [], list(dict.fromkeys(disclosure.cell_ids))
    if not rows:
        return disclosure, files
    cells = [row.decisions | (row.tests or {}) for row in rows]
    for index, own in enumerate(cells):
        if own.keys() != set(cell_ids):
            message = f"this has {sorted(own)}, and the declared guards and tests are {cell_ids}"
            fix = "Give each declared guard's decision, and the outcome of each test."
            pointer = f"/patterns/{index}/decisions"
            raise Malformed(finding("tensor-layout-mismatch", message, fix=fix, pointer=pointer))
    texts = {"label": [row.label for row in rows], "stratum": [row.stratum for row in rows]}
    columns = {name: pa.array(values, pa.string()) for name, values in texts.items()}
    columns |= {guard_column(g): pa.array([own[g] for own in cells]) for g in cell_ids}
    columns["count"] = pa.array([row.count for row in rows], pa.int64())
    data = tensor_bytes(pa.table(columns), columns_for("patterns", cell_ids))
    tensor = Tensor.model_construct(
        path=INLINE_PATH,
        kind="patterns",
        access="public",
        rows=len(rows),
        sha256=hashlib.sha256(data).hexdigest(),
    )
    listing = disclosure.model_copy(update={"tensors": [*disclosure.tensors, tensor]})
    return listing, files.beside(INLINE_PATH, data)
