"""Users' own files past a limit are refused in little memory and time."""

import gzip
import json

import openpyxl
import pytest

from tests.command import run, run_json
from tests.robustness.bombs import parquet_of, repeated, table_of
from tests.robustness.processes import capped, linux_only, slow

pytestmark = linux_only


def refusal(*arguments):
    return capped("derive", *arguments, exit_code=2, megabytes=1000).stderr


def written(path, header, lines):
    path.write_text("\n".join([header, *lines]))
    return path


@pytest.mark.parametrize("filler", [b"1,0\n", *slow(b"x", b"\xff")])
def test_a_gzip_that_expands(tmp_path, filler):
    member = gzip.compress(filler * (2**22 // len(filler)))
    (tmp_path / "r.csv.gz").write_bytes(gzip.compress(b"a,b\n") + member * 1000)  # 4 GB
    limit = "record_bytes" if filler == b"x" else "expansion"
    assert f"--read-limit {limit}=" in refusal(tmp_path / "r.csv.gz", "--guards", "a,b")


@pytest.mark.parametrize(
    ("name", "opening", "filler", "said"),
    [
        ("r.csv", b"a,b,text\n1,0,x\n0,0,", b"x", "line 3: more than 67,108,864 bytes in one"),
        ("r.jsonl", b'{"a": 1, "b": 0}\n{"text": "', b"x", "line 2: more than 67,108,864 bytes"),
        ("r.json", b"[", b"[],", "--read-limit loaded_bytes="),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("r.csv", b'a,b,text\n1,0,"', b"x" * 999 + b"\n", "may have been left open"),
            ]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_record_or_document_past_the_limit(tmp_path, name, opening, filler, said):
    member = gzip.compress(filler * (2**20 // len(filler)))
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(opening) + member * 120)
    assert said in capped("derive", path, "--guards", "a,b", exit_code=2, seconds=15).stderr


@pytest.mark.parametrize(
    ("name", "limit"),
    [(name, "loaded_bytes") for name in ("r.csv", "r.jsonl", "r.json")]
    + [(name, "record_bytes") for name in ("r.csv", "r.jsonl", "r.json")],
)
def test_the_flag_moves_the_limits_on_text(tmp_path, name, limit):
    record = f'{{"a": 1, "text": "{"x" * 200}"}}'
    lines = {
        "r.csv": ["a,text", *["1," + "x" * 200] * 3],
        "r.jsonl": [record] * 3,
        "r.json": [f"[{record},{record},{record}]"],
    }[name]
    flags = (written(tmp_path / name, lines[0], lines[1:]), "--guards", "a")
    flags += ("--where", "text=*", "--read-limit")
    assert f"--read-limit {limit}=1500" in run("derive", *flags, f"{limit}=150", exit_code=2).stderr
    assert run_json("derive", *flags, f"{limit}=15000")["static"][0]["items"] == 3


@pytest.mark.parametrize(
    ("name", "opening", "filler", "ending"),
    [
        ("r.csv", b"a,b\n1", b",", b"\n"),
        ("r.jsonl", b'{"a": 1, "b": [', b"[],", b"[]]}\n"),
        ("r.csv", b"a\n1\n", b"\n", b""),
    ],
    ids=["commas", "lists", "blank lines"],
)
def test_millions_of_separators(tmp_path, name, opening, filler, ending):
    member = gzip.compress(filler * (2**20 // len(filler)))
    packed = gzip.compress(opening) + member * 60 + gzip.compress(ending)
    (path := tmp_path / f"{name}.gz").write_bytes(packed)
    said = capped("derive", path, "--guards", "a", exit_code=2, seconds=15).stderr
    assert "--read-limit separators=" in said


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("r.csv", "a" + ";x" * 9, "1" + ";" * 10),
        ("r.jsonl", '{"a": 1}', '{"a": 1, "b": [[], {}, 0, 0, 0, 0]}'),
    ],
)
def test_separators_are_counted_for_each_line(tmp_path, name, header, line):
    flags = (written(tmp_path / name, header, [line] * 30), "--guards", "a", "--read-limit")
    assert "line 2: more than 9 " in run("derive", *flags, "separators=9", exit_code=2).stderr
    assert run_json("derive", *flags, "separators=10")["static"][0]["items"] >= 30


def test_only_blank_lines_in_a_row_are_counted(tmp_path):
    path = written(tmp_path / "r.csv", "a,b", ["1,0", *[",", ""] * 25] * 4)
    flags = (path, "--guards", "a", "--read-limit")
    assert "blank lines" in run("derive", *flags, "separators=20", exit_code=2).stderr
    assert run_json("derive", *flags, "separators=51")["static"][0]["items"] == 4


@pytest.mark.parametrize("limit", ["record_bytes", "separators"])
def test_a_long_line_that_opens_a_document_is_no_record(tmp_path, limit):
    opening = '{"rows": [' + ",".join(['{"a": 1}'] * 50)
    flags = ("--guards", "a", "--read-limit", f"{limit}=20")
    results = run_json("derive", written(tmp_path / "r.json", opening, ["]}"]), *flags)
    assert results["static"][0]["items"] == 50
    lines = written(tmp_path / "lines.jsonl", opening + "]}", ['{"a": 1}'])
    assert f"--read-limit {limit}=" in run("derive", lines, *flags, exit_code=2).stderr


@pytest.mark.parametrize(("name", "limit"), [("r.json", "record_bytes"), ("r.jsonl", "separators")])
def test_a_document_on_one_line_is_no_record(tmp_path, name, limit):
    path = written(tmp_path / name, "[" + ",".join(['{"a": 1}'] * 50) + "]", [])
    results = run_json("derive", path, "--guards", "a", "--read-limit", f"{limit}=20")
    assert results["static"][0]["items"] == 50


def test_only_a_documents_strings_that_are_read_are_cells(tmp_path):
    record = json.dumps([{"a": 1, "text": "é" * 20, "unread": "x" * 100}])
    flags = (written(tmp_path / "r.json", record, []), "--guards", "a", "--id", "text")
    assert (
        "record_bytes" in run("derive", *flags, "--read-limit=record_bytes=39", exit_code=2).stderr
    )
    assert run_json("derive", *flags, "--read-limit=record_bytes=40")["static"][0]["items"] == 1


def test_running_out_of_memory_points_to_the_page_on_scale(tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.delenv("MJGD_TRACEBACK", raising=False)
    monkeypatch.setattr("mjgd.ingest.formats.content.Content.open", exhausted)
    path = written(tmp_path / "r.csv", "a", ["1"])
    assert "docs/scale.md" in run("derive", path, "--guards", "a", exit_code=2).stderr


def sheet_with(path, stray):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 0], [0, 0]):
        book.active.append(row)
    book.active["XFD1048576"] = stray
    book.active["XFD1048576"].number_format = "0.00"
    book.save(path)
    return path


def test_a_workbook_with_one_far_cell(tmp_path):
    said = refusal(sheet_with(tmp_path / "r.xlsx", 1), "--guards", "a,b")
    assert "17,179,869,184 cells" in said


def test_a_far_cell_with_only_a_style_is_no_trouble(tmp_path):
    capped(
        "derive",
        sheet_with(tmp_path / "r.xlsx", None),
        "--guards",
        "a,b",
        exit_code=0,
        megabytes=1000,
    )


def test_parquet_text_that_expands(tmp_path):
    rows = 10**5
    table = table_of(rows, item_id=repeated("x" * 10**5, rows))
    (tmp_path / "r.parquet").write_bytes(parquet_of(table))
    said = refusal(tmp_path / "r.parquet", "--id", "item_id", "--guards", "a__decision")
    assert "--read-limit loaded_bytes=" in said


@pytest.mark.slow
def test_parquet_rows_that_expand(tmp_path):
    table = table_of(10**7).select(["a__decision"])
    (tmp_path / "r.parquet").write_bytes(parquet_of(table, times=7))
    assert "--read-limit loaded_bytes=" in refusal(
        tmp_path / "r.parquet", "--guards", "a__decision"
    )


@pytest.mark.slow
def test_an_expression_that_backtracks(tmp_path):
    path = written(tmp_path / "r.csv", "id,a", ["1," + "a" * 80 + "!"])
    said = refusal(
        path, "--guards", "a", "--extract", "^(a|aa)+$", "--read-limit", "match_seconds=1"
    )
    assert "--read-limit match_seconds=" in said


@pytest.mark.parametrize("key", ["label", "stratum"])
@pytest.mark.slow
def test_an_id_named_as_a_group(tmp_path, key):
    path = written(tmp_path / "r.csv", "id,a", (f"r{n},1" for n in range(500_000)))
    said = refusal(path, "--guards", "a", f"--{key}", "id")
    assert "500,000 groups" in said
    assert "--read-limit strata=" in said


def test_an_id_named_as_the_guard(tmp_path):
    path = written(tmp_path / "r.csv", "id,v", (f"r{n},1" for n in range(50_000)))
    assert "50,000 guards" in refusal(path, "--id", "id", "--guard", "id", "--decision", "v")


def test_labels_times_strata_and_the_flag_that_allows_them(tmp_path):
    path = written(tmp_path / "r.csv", "l,s,a", (f"l{n // 4},s{n % 4},1" for n in range(12)))
    flags = (
        path,
        "--guards",
        "a",
        "--label",
        "l",
        "--harmful",
        "l0",
        "--stratum",
        "s",
        "--read-limit",
    )
    assert "--read-limit strata=12" in run("derive", *flags, "strata=11", exit_code=2).stderr
    assert len(run_json("derive", *flags, "strata=12")["static"]) == 12 + 3
