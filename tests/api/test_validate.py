import json
import pydoc
import shutil
import subprocess
import sys

import numpy as np
import pytest

import mjgd
from mjgd.checks import audit
from mjgd.checks.evidence import scan
from scripts.suite.base import released, rows_of
from tests.command import run, run_json
from tests.packets import FIXTURES, built, codes, disclosure, rewrite

VALID, INVALID, HELD = (FIXTURES / "parallel" / n for n in ("valid", "wrong-union", "no-benign"))
UNKNOWN = FIXTURES / "json" / "later-version"


@pytest.fixture
def packet(tmp_path):
    return shutil.copytree(VALID, tmp_path / "packet")


@pytest.mark.parametrize(
    ("packets", "exit_code"),
    [([VALID], 0), ([VALID, HELD], 3), ([HELD, UNKNOWN], 2), ([HELD, UNKNOWN, INVALID, VALID], 1)],
)
def test_the_worst_verdict_decides(packets, exit_code):
    reports = run_json("validate", *packets, exit_code=exit_code)["packets"]
    assert [report["path"] for report in reports] == list(map(str, packets))


def test_a_finding_has_its_line_its_numbers_and_a_fix():
    found = mjgd.validate(INVALID).findings[0]
    line = (INVALID / "disclosure.json").read_text().splitlines()[found.line - 1]
    assert line[: found.column].strip() == '"union": {'
    assert (found.found, found.expected) == ({"low": 6, "high": 6}, {"low": 7, "high": 7})
    assert found.fix in mjgd.explain(found.code).fix


def test_one_run_reports_every_fault_and_suggests_the_near_key(packet):
    document = disclosure(packet)
    document["identity"]["titel"] = document["identity"].pop("title")
    document["guards"][2]["on_failure"] = "opne"
    rewrite(packet, document)
    fixes = {found.pointer: found.fix for found in mjgd.validate(packet).findings}
    assert fixes.keys() == {"/identity/titel", "/identity/title", "/guards/2/on_failure"}
    assert "'title'?" in fixes["/identity/titel"] and "'open'?" in fixes["/guards/2/on_failure"]


def test_the_cap_on_repeats_is_printed(packet):
    for number in range(30):
        (packet / "tensors" / f"{number}.txt").touch()
    assert "10 more of file-unlisted" in run("validate", packet, exit_code=1).stdout


@pytest.mark.parametrize(
    "text", [b"", b"[]", b"null", b'{"mjgd": 1.0}', b"\xff", b"PK\3\4", b"9" * 5000]
)
def test_a_bad_packet_never_raises(tmp_path, text):
    (tmp_path / "p.json").write_bytes(text)
    assert mjgd.validate(tmp_path / "p.json").verdict == "invalid"


def test_a_path_that_does_not_exist_is_a_wrong_call(tmp_path):
    assert "no such packet" in run("validate", tmp_path / "none", exit_code=2).stderr


def test_a_fault_in_mjgd_is_exit_4_and_no_verdict(monkeypatch):
    monkeypatch.setattr(audit, "packet_results", lambda *_: 1 / 0)
    monkeypatch.delenv("MJGD_TRACEBACK", raising=False)
    result = run("validate", VALID, exit_code=4)
    assert result.stdout == "" and "Traceback" not in result.stderr


def test_a_link_is_followed_only_within_the_packet(packet, tmp_path):
    tensor = packet / "tensors" / "decisions.parquet"
    tensor.symlink_to(tensor.rename(tmp_path / "outside"))
    assert codes(mjgd.validate(packet)) == {"entry-unsafe"}
    tensor.unlink()
    tensor.symlink_to((tmp_path / "outside").rename(packet / "inside"))
    assert mjgd.validate(packet).verdict == "valid"


def test_equal_hashes_alone_never_make_a_repeat(monkeypatch):
    monkeypatch.setattr(scan, "hash_text", lambda ids: np.zeros(len(ids), np.uint64))
    assert mjgd.validate(VALID).verdict == "valid"
    assert codes(mjgd.validate(FIXTURES / "parallel" / "item-twice"), "error") == {"item-repeated"}


def test_a_bad_cell_in_a_later_row_group_is_named_by_its_row(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "BATCH_ROWS", 4)
    rows = rows_of()
    rows[13]["b__decision"] = rows[19]["b__decision"] = "maybe"
    (tmp_path / "tensors").mkdir()
    for name, data in released().add_tensor("decisions", rows, row_group_size=4).contents().items():
        (tmp_path / name).write_bytes(data)
    found = mjgd.validate(tmp_path).findings[0]
    assert (found.row, found.tensor_column) == (14, "b__decision") and "2 rows" in found.message


def test_validate_loads_no_library_that_it_does_not_need(tmp_path):
    code = (
        "import json, sys, mjgd; mjgd.validate(sys.argv[1]); print(json.dumps(list(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, built(tmp_path)])
    assert not {"pandas", "matplotlib", "scipy.stats", "highspy"} & set(json.loads(output))


def test_explain_and_schema_suggest_the_near_name():
    assert "computed" in run("explain", "reported-count-mismatch").stdout
    assert "'tensor-absent'?" in run("explain", "tensor-absnt", exit_code=2).stderr
    assert json.loads(run("schema", "decisions").stdout)["kind"] == "decisions"
    assert "'episodes'?" in run("schema", "episode", exit_code=2).stderr


@pytest.mark.parametrize(
    ("name", "unknown"),
    [("validate", "keys"), ("gate", "requires"), ("report", "strict"), ("compare", "controlled")],
)
def test_help_lists_the_readers_options_and_any_other_is_refused(name, unknown):
    function = getattr(mjgd, name)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert all(f"{option}: " in shown for option in ("reviewer_key", "as_of", "read_limits"))
    assert "**options" not in shown
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{unknown}'"):
        function(*["packet"] * (1 + (name == "compare")), **{unknown: True})
