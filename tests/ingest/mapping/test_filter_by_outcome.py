"""A filter on an outcome is recorded as one, however the field is spelt. The data is made up."""

import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.ingest.sources import read_given

SPELLINGS = ["out.a", "$.out.a", "$['out']['a']", "$.out.*", "$..a", "$.*.a", "$.out['a','z']"]
WORDS = ("allow", "block")
NESTED = [{"label": "harmful", "out": {"a": word}, "meta": {"split": "test"}} for word in WORDS]
LISTS = [
    row | {"r": [{"name": name, "flag": row["out"]["a"], "model": "m"} for name in "ab"]}
    for row in NESTED
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(rows, form="jsonl"):
    path = Path(f"d.{form}")
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif form == "folder":
        path.mkdir()
        for number, row in enumerate(rows):
            pq.write_table(pa.Table.from_pylist([row]), path / f"{number}.parquet")
    elif form == "csv":
        with path.open("w", newline="") as file:
            cells = [[v if isinstance(v, str) else json.dumps(v) for v in r.values()] for r in rows]
            csv.writer(file).writerows([rows[0], *cells])
    else:
        path.write_text(json.dumps(rows) if form == "json" else "\n".join(map(json.dumps, rows)))
    return str(path)


def by_outcome(path, field, mapped, value="*", **more):
    keys = {"guards": ["a"], "decision": mapped, "flag": "block", "clear": "allow"}
    return read_given([path], keys | {"where": {field: value}} | more).filters[0].by_outcome


@pytest.mark.parametrize("mapped", SPELLINGS)
def test_every_spelling_meets_every_other(mapped):
    path = saved([row | {"$.my column": "x"} for row in NESTED])
    assert all(by_outcome(path, field, mapped, "block") for field in [*SPELLINGS, "OUT.A"])
    assert not any(by_outcome(path, f, mapped) for f in ("label", "$.meta.split", "$.my column"))


@pytest.mark.parametrize("form", ["parquet", "folder"])
def test_the_spellings_of_a_struct_meet(form):
    path = saved(NESTED, form)
    spellings = ["out.a", "OUT.A", "$.OUT.a", "$.out.*", "$['out.a']"]
    assert all(by_outcome(path, one, other, "block") for one in spellings for other in spellings)


@pytest.mark.parametrize("form", ["jsonl", "json"])
@pytest.mark.parametrize(
    ("field", "mapped", "expected"),
    [
        ("$..split", "out.a", False),
        ("out", "out.a", True),
        ("$.r[0].flag", "r.0.flag", True),
        ("r.00.flag", "$.r[0].flag", True),
        ("r.0.flag", "r.-0.flag", True),
        ("r.01.flag", "r.0.flag", False),
        ("$.r[1].flag", "r.0.flag", False),
        ("$.r[-1].flag", "r.1.flag", True),
        ("$.r[-1].flag", "r.0.flag", False),
        ("r.-2.flag", "$.r[0].flag", True),
        ("$.r[:2].flag", "r.0.flag", True),
        ("$.r[?@.name=='a'].model", "$.r[?@.name=='a'].flag", False),
        ("$.r[?@.name=='a' && !match(@.flag, 'allow')].name", "r.0.flag", True),
        ("$.r[?@.flag].name", "r.0.flag", True),
        ("$.meta[?$.out.a=='block']", "out.a", True),
    ],
)
def test_lists_parents_and_tests(form, field, mapped, expected):
    assert by_outcome(saved(LISTS, form), field, mapped) == expected


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_json_in_a_cell(form):
    path = saved([{"r": json.dumps(row["r"])} for row in LISTS], form)
    assert by_outcome(path, "$.R[-2].flag", "$.r[0].flag") and by_outcome(path, "r", "$.r[0].flag")
    assert not by_outcome(path, "$.r[0].model", "$.r[0].flag")


def test_a_part_of_a_rare_failure_is_an_outcome():
    path = saved([*NESTED * 200, NESTED[0] | {"error": {"code": 429}}])
    assert by_outcome(path, "error.code", "out.a", "", error_where={"error": "*"})


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "json"])
@pytest.mark.parametrize(
    ("verdict", "field", "held"),
    [("a", "a.model", False), ("a.flag", "a", False), ("a", "$.a", True)],
)
def test_a_flat_column_is_not_inside_another(form, verdict, field, held):
    column = "other" if held else field
    rows = [{"id": n, "label": "harmful", verdict: n % 2, column: n % 2} for n in range(4)]
    Path("m.toml").write_text(
        f'[[source]]\nfiles = "{saved(rows, form)}"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
        f'decision = "{verdict}"\nwhere = {{ "{field}" = 1 }}\n'
    )
    findings = mjgd.build("m.toml", output="p").validation.findings
    assert ("excluded-by-outcome" in [finding.code for finding in findings]) == held
