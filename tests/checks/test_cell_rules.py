"""One bad cell gives one finding, and none from the rules that would build on it."""

import hashlib
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

import mjgd
from tests.packets import FIXTURES, codes, disclosure, rewrite


def errors_with_cell(folder, case, old, new):
    """The errors of a packet whose first decision that is `old` has become `new`."""
    packet = shutil.copytree(FIXTURES / case, folder / "packet")
    document = disclosure(packet)
    listed = document["tensors"][-1]
    table = pq.read_table(path := packet / listed["path"])
    rows = table.to_pylist()
    row, name = next((r, n) for r in rows for n in r if n.endswith("__decision") and r[n] == old)
    row[name] = new
    schema = pa.schema(field.with_nullable(True) for field in table.schema)
    pq.write_table(pa.Table.from_pylist(rows, schema), path)
    listed["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    rewrite(packet, document)
    return codes(mjgd.validate(packet), "error")


def test_a_null_for_a_step_of_the_route_is_only_an_invalid_cell(tmp_path):
    assert errors_with_cell(tmp_path, "sequential/valid", "flag", None) == {"cell-invalid"}


def test_a_timeout_of_a_guard_that_does_not_apply_is_only_a_mismatch(tmp_path):
    found = errors_with_cell(tmp_path, "missing/not-applicable", "not_applicable", "timeout")
    assert found == {"applicability-mismatch"}
