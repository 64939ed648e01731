"""The JavaScript validator on the conformance suite, and at its command line."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile
from hashlib import sha256

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import beta

from tests.command import run_json
from tests.validators.second_validator import (
    CASES,
    FIXTURES,
    FOLDER,
    NEEDS_NODE,
    ROOT,
    SCRIPT,
    entries,
    errors,
    node,
)

pytestmark = NEEDS_NODE

LIMITS = ["json_bytes", "json_values", "json_depth", "strata", "files", "rows", "string_bytes"]
LIMITS += ["file_bytes", "unpacked_bytes", "footer_bytes", "columns", "pages", "page_bytes"]
LIMITS += ["loaded_bytes"]
REFUSED = next(case["packet"] for case in CASES if case["codes"] == ["version-unknown"])
BOUNDS = """
import { upperBound } from "./src/statistics/intervals.js";
const [items, counts] = JSON.parse(process.argv[1]);
console.log(JSON.stringify(counts.map((count) => upperBound(0.9999, count, items))));
"""
COMPILE = """
import { readFileSync } from "node:fs";
import { strictAjv } from "./src/node/platform.js";
strictAjv().compile(JSON.parse(readFileSync(process.argv[1], "utf8")));
"""


def test_it_passes_the_whole_suite():
    command = shlex.join(["node", str(SCRIPT)]) + " {}"
    record = run_json("conformance", "--command", command)
    assert [case["id"] for case in record["cases"] if case["passed"]] == [c["id"] for c in CASES]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_passes_the_whole_suite_and_its_own_tests():
    result = subprocess.run(["npm", "test"], cwd=FOLDER, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("items", [1, 30, 10**4, 10**7 - 1, 10**7 + 1, 10**9, 10**12])
def test_its_bounds_are_scipys_at_any_size(items):
    counts = sorted({min(count, items) for count in (0, 1, 2, 40, items // 3, items - 1)})
    result = node("--input-type=module", "--eval", BOUNDS, json.dumps([items, counts]))
    for count, found in zip(counts, json.loads(result.stdout), strict=True):
        expected = beta.ppf(0.9999, count + 1, items - count) if count < items else 1
        assert found == pytest.approx(expected, abs=5e-7), count


@pytest.mark.parametrize("limit", LIMITS)
def test_a_packet_past_a_limit_gets_no_verdict(limit):
    [entry] = entries(FIXTURES / "parallel/valid", "--read-limit", f"{limit}=1")
    assert entry["verdict"] is None
    assert f"the limit {limit}:" in entry["findings"][-1]["message"]


def test_a_zip_bomb_gets_no_verdict(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("tensors/zeros.parquet", bytes(2**27 + 1))
    [entry] = entries(tmp_path / "bomb.zip")
    assert entry["verdict"] is None
    assert "the limit expansion:" in entry["findings"][-1]["message"]


@pytest.mark.parametrize(
    "schema", sorted((ROOT / "schema").rglob("*.schema.json")), ids=lambda path: path.name
)
def test_each_schema_compiles_in_strict_mode(schema):
    result = node("--input-type=module", "--eval", COMPILE, schema)
    assert (result.returncode, result.stderr) == (0, "")


def test_strict_mode_refuses_a_loose_schema(tmp_path):
    (tmp_path / "loose.json").write_text('{"minimum": 1}')
    result = node("--input-type=module", "--eval", COMPILE, tmp_path / "loose.json")
    assert "strict mode" in result.stderr


@pytest.mark.parametrize(
    ("packets", "exit_code"),
    [
        (["parallel/valid"], 0),
        (["parallel/valid", "parallel/no-benign"], 3),
        (["parallel/no-benign", REFUSED], 2),
        ([REFUSED, "parallel/wrong-union"], 1),
    ],
)
def test_the_worst_packet_decides_the_exit_code(packets, exit_code):
    assert node(SCRIPT, *(FIXTURES / packet for packet in packets)).returncode == exit_code


@pytest.mark.parametrize(
    "arguments",
    [
        ["no-such-packet"],
        ["--as-of", "2026-02-30"],
        ["--require", "safe"],
        ["--key", "README.md"],
        ["--controlled", "README.md"],
        ["--identity", "README.md"],
        ["--read-limit", "speed=1"],
        ["--strict"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_wrong_call_gets_no_verdict(arguments):
    result = node(SCRIPT, FIXTURES / "parallel/valid", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage:" in result.stderr


def test_a_single_file_lists_no_tensor(tmp_path):
    case = next(case for case in CASES if case["id"] == "single-file/patterns")
    shutil.copy(FIXTURES / case["packet"], tmp_path / "disclosure.json")
    shutil.copytree(FIXTURES / "parallel/valid/tensors", tmp_path / "tensors")
    assert errors(entries(tmp_path)[0]) == ["file-unlisted"]


def errors_with_tensor(folder, change):
    """The errors of a valid packet whose tensor is changed, and then listed by its new digest."""
    packet = shutil.copytree(FIXTURES / "parallel/valid", folder / "packet")
    file = packet / "tensors/decisions.parquet"
    old = sha256(file.read_bytes()).hexdigest()
    change(file)
    new = sha256(file.read_bytes()).hexdigest()
    assert new != old
    disclosure = packet / "disclosure.json"
    disclosure.write_text(disclosure.read_text().replace(old, new))
    return errors(entries(packet)[0])


def test_chunks_that_swap_their_names_are_unreadable(tmp_path):
    # In the footer, a chunk's path is a list of one string, and a name in the schema is not.
    a, b = (b"\x19\x18\x0b%b__decision" % guard for guard in (b"a", b"b"))

    def swap(file):
        pattern = b"%b|%b" % (a, b)
        file.write_bytes(re.sub(pattern, lambda m: b if m[0] == a else a, file.read_bytes()))

    assert errors_with_tensor(tmp_path, swap) == ["tensor-unreadable"]


def test_a_run_of_a_billion_values_is_unreadable(tmp_path):
    def lengthen(file):
        table = pq.read_table(file)
        table = table.cast(pa.schema([field.with_nullable(True) for field in table.schema]))
        pq.write_table(table, file, compression="none", data_page_version="1.0")
        # The null flags of a page: their size, then one run that says that no row is null.
        flags = b"\2\0\0\0" + bytes([2 * len(table), 1])
        data = file.read_bytes()
        at = data.index(flags)
        file.write_bytes(data[:at] + b"\6\0\0\0\xfe\xff\xff\xff\7\1" + data[at + 10 :])

    assert errors_with_tensor(tmp_path, lengthen) == ["tensor-unreadable"]


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "brotli", "lz4"])
def test_it_reads_each_compression(codec, tmp_path):
    def rewrite(file):
        pq.write_table(pq.read_table(file), file, compression=codec, row_group_size=5)

    assert errors_with_tensor(tmp_path, rewrite) == []
