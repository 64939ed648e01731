"""A pattern table that stands in disclosure.json, as the tensor that it stands for."""

import hashlib

import pyarrow as pa

from mjgd.model.findings import DISCLOSURE_FILE, Malformed, finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.files import Tensor
from mjgd.model.format.layouts import columns_for, guard_column
from mjgd.packet.files import PacketFiles
from mjgd.packet.parquet.tensor_file import tensor_bytes

# No listed path can look like this.
INLINE_PATH = f"{DISCLOSURE_FILE}#/patterns"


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
