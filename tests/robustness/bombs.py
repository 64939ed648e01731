"""Small files that would take much memory or time, all made up."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scripts.suite.frame import sha256
from tests.packets import FIXTURES
from tests.packets import disclosure as disclosure_of

COLUMNS = {"label": "harmful", "stratum": "text"} | {f"{g}__decision": "flag" for g in "abc"}


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [text])


def table_of(rows, **columns):
    same = {name: repeated(text, rows) for name, text in ({"item_id": "i"} | COLUMNS).items()}
    return pa.table(same | columns)


def parquet_of(table, times=1, **options):
    sink = pa.BufferOutputStream()
    options = {"compression": "zstd", "store_schema": False, "write_statistics": False} | options
    group = options.pop("row_group_size", 2**26)
    with pq.ParquetWriter(sink, table.schema, **options) as writer:
        for _ in range(times):
            writer.write_table(table, group)
    return sink.getvalue().to_pybytes()


def packet_with(folder, data, rows, case="parallel/valid"):
    """A packet whose tensor is these bytes, listed under their digest."""
    disclosure = disclosure_of(FIXTURES / case)
    listed = disclosure["tensors"][0]
    listed |= {"sha256": sha256(data), "rows": rows}
    (folder / "tensors").mkdir(parents=True)
    (folder / listed["path"]).write_bytes(data)
    (folder / "disclosure.json").write_text(json.dumps(disclosure))
    return folder


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def with_footer(footer):
    return b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1"
