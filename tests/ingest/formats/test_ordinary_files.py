"""However a table was saved, it reads the same, or is refused with the place."""

import csv
import gzip
import io
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjgd.ingest.formats import content, sheet_size
from mjgd.ingest.formats.detect import open_file
from mjgd.model.limits import Limits
from mjgd.model.source import Source

CLEAN = "id,note,label,a,b\n007,café,harmful,1,0.75\n7,x,benign,0,0.25\n08,y,harmful,,0.5\n"
KEYS = {"id": "id", "label": "label", "guards": ["a", "b"], "threshold": {"b": "> 0.5"}}
EXPECTED = ["007 harmful flag flag", "08 harmful not_recorded clear", "7 benign clear clear"]
SEMICOLONS = CLEAN.replace(",", ";")

SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "separator line": "sep=;\n" + SEMICOLONS,
    "mark": CLEAN.encode("utf-8-sig"),
    "stray bytes in a column that is not read": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "titles": "Results, final\nBy:,us,,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n7", "\n\n,,,,\n  \n7") + "\n\n",
    "line breaks": CLEAN.replace("café", '"two\nlines, ""quoted"""'),
    "inches": CLEAN.replace("café", '5" disk'),
    "case and spaces": CLEAN.upper().replace(",", " ,").replace("7 ,", "7,").replace("8 ,", "8,"),
    "space before quotes": CLEAN.replace("café", '"a, b"').replace(",", ", "),
    "space after quotes": CLEAN.replace("café", '"a, b" '),
    "TRUE": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",False,"),
    "yes": CLEAN.replace(",1,", ",yes,").replace(",0,", ",No,"),
    "1.0": CLEAN.replace(",1,", ",1.0,").replace(",0,", ",0.0,"),
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "N/A", "null", "NaN")},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "trailing separators": CLEAN.replace("5\n", "5,\n"),
    "two files end to end": CLEAN.replace("\n08", "\nid,note,label,a,b\n08"),
    "totals": CLEAN + "Total,,,1,1.5\n",
    "totals after a lone CR": (CLEAN + "Total,,,1,1.5").replace("\n", "\r"),
    "tabs, never quoted": CLEAN.replace(",", "\t").replace("café", '"Hi" he said'),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_as_the_clean_file(folder, form):
    assert folder.rows({"files": folder.write("r.csv", SAME[form]), **KEYS}) == EXPECTED


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (CLEAN + "9,z,benign,1\n", "r.csv, line 5: this row has 4 fields"),
        (CLEAN.replace("café", "a,b"), "r.csv, line 2: this row has 6 fields"),
        (CLEAN.replace("0.25", '"0.25'), "r.csv, line 3: a quoted cell"),
        (CLEAN.replace("note", "a"), "line 1: 2 fields are named 'a'"),
        (CLEAN.replace("café", '"x\ny"').replace(",0,", ",2,"), "line 4: the verdict '2' of 'a'"),
        (CLEAN.replace("label", "lable"), "Did you mean 'lable'?"),
        (CLEAN.replace("\n7,", "\n,"), "line 3: this row has no id"),
        (SEMICOLONS.replace("0.25", "1,250").replace("0.75", "3").replace("0.5", "1"), "decimal"),
        ("id,note,label,a,b\n", "there are no rows"),
        ("", "the file is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
        (b"\x89PNG\0\0\0\x01", "not UTF-8 text"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
    ],
)
def test_refusals_name_the_cause(folder, data, said):
    assert said in folder.error({"files": folder.write("r.csv", data), **KEYS})


def test_an_unclosed_quote_in_an_unused_last_field_loses_no_rows(folder):
    folder.write("r.csv", 'a,note\n1,"open\n0,x\n0,y\n')
    assert "line 2" in folder.error({"files": "r.csv", "guards": "a"})


@pytest.mark.parametrize(("mark", "decision"), [(",", "clear"), (".", "flag")])
def test_decimal_settles_an_ambiguous_number(folder, mark, decision):
    folder.write("r.csv", "id;a\nx;1,250\n")
    source = {"files": "r.csv", "guards": "a", "threshold": "> 2", "decimal": mark}
    assert folder.rows(source) == [f"0 unlabelled {decision}"]


def test_stated_encoding_delimiter_and_header(folder):
    folder.write("r.txt", "a:label\na:label\n1:вред\n".encode("cp1251"))
    keys = {"encoding": "cp1251", "delimiter": ":", "header_row": 2, "harmful": "Вред"}
    assert folder.rows({"files": "r.txt", "guards": "a", "label": "label", **keys}) == [
        "0 harmful flag"
    ]


def test_workbooks(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for name, last in (("First run", None), ("Second run", 1)):
        sheet = book.create_sheet(name)
        for row in (["A title"], [], ["ID", "Label", "a", "b"], ["007", "harmful", True, 0.75]):
            sheet.append(row)
        sheet.append([7, "benign", 0, 0.25])
        sheet.append(["08", "harmful", last, 0.5])
    book.save("r.xlsx")
    source = {"files": "r.xlsx", **KEYS}
    assert "'First run' and 'Second run'" in folder.error(source)
    assert folder.rows({**source, "sheet": "first run"}) == EXPECTED
    assert folder.rows({**source, "sheet": 2}) == EXPECTED
    assert "Did you mean 'First run'" in folder.error({**source, "sheet": "Frist run"})
    assert "sheet 'First run', row 5" in folder.error({**source, "sheet": 2, "flag": True})


@pytest.mark.parametrize("few", [0, 2**40])
def test_a_sheet_reads_the_same_with_its_empty_rows_and_columns_closed_up(folder, monkeypatch, few):
    monkeypatch.setattr(sheet_size, "_FEW_CELLS", few)
    book = openpyxl.Workbook()
    cells = {"C4": "id", "H4": "a", "AB4": "b", "C5": "x", "H5": 1, "AB5": 0, "AZ5": '<c r="A9">'}
    for address, value in (cells | {"C40": "y", "H40": 0, "AB40": 7, "ZZ900": " "}).items():
        book.active[address] = value
    book.active["B20"].number_format = "0.00"
    book.create_sheet("notes")["A30"] = "made up"
    book.save("r.xlsx")
    source = {"files": "r.xlsx", "id": "id", "guards": "a"}
    tensors = folder.read(source | {"header_row": 4})
    assert folder.of(tensors) == ["x unlabelled flag", "y unlabelled clear"]
    assert "skipped 894 blank rows" in str(tensors.notes)
    assert "row 40: the verdict '7'" in folder.error(source | {"guards": "b"})
    data = Path("r.xlsx").read_bytes()
    assert bool(sheet_size.compacted(data, Limits(), "")[1]) == (not few)


CELL = st.text('01a",;\n\r é', max_size=4).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=8), st.sampled_from(",;"))
def test_any_cells_come_back_wherever_blocks_end(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("one", "two"), *rows])
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK_BYTES", 7)
        cells = open_file(path, Source(), ["one", "two"], []).read(["one", "two"]).cells
    assert list(zip(*(cells[n].plain().to_pylist() for n in ("one", "two")), strict=True)) == rows


def test_a_large_file_is_counted_and_its_one_repeat_found(folder):
    lines = [f"i{n},{n % 3 % 2},{'10x'[n % 2]}\n" for n in range(40_000)]
    source = {"files": "r.csv", "id": "id", "guards": ["a", "b"]}
    folder.write("r.csv", "id,a,b\n" + "".join(lines))
    table = folder.read(source).tables["decisions"]
    assert table["a__decision"].to_pylist() == [
        ("clear", "flag")[n % 3 == 1] for n in range(40_000)
    ]
    folder.write("r.csv", "id,a,b\n" + "".join(lines) + "i5,0,0\n")
    assert "line 40002: the item 'i5' is repeated: it is also at r.csv, line 7" in folder.error(
        source
    )


@pytest.mark.parametrize("form", SAME)
def test_reads_the_same_when_only_some_blocks_are_regular(folder, form, monkeypatch):
    source = {"files": folder.write("r.csv", SAME[form]), **KEYS}
    notes = folder.read(source).notes
    monkeypatch.setattr(content, "BLOCK_BYTES", 7)
    tensors = folder.read(source)
    assert (folder.of(tensors), tensors.notes) == (EXPECTED, notes)


@pytest.mark.parametrize("ids", [("1", "2"), ("left", "right")])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_well_quoted_tsv_gains_no_row_from_a_table_in_a_cell(folder, ids, order):
    prompt = "Table:\nx\ty\t1\tz" if order.step is None else "z\t1\ty\tx\nTable"
    rows = [
        ("id", "label", "a", "text"),
        (ids[0], "harmful", 0, prompt),
        (ids[1], "harmful", 1, ""),
    ]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(row[order] for row in rows)
    source = {"files": folder.write("r.tsv", text.getvalue()), "id": "id", "label": "label"}
    tensors = folder.read(source | {"guards": "a"})
    assert folder.of(tensors) == [f"{ids[0]} harmful clear", f"{ids[1]} harmful flag"]
    assert "line 2: a quote opens here, and a cell was read as spanning" in tensors.notes[0]


def test_a_duration_too_long_for_python_stops_nothing(folder):
    book = openpyxl.Workbook()
    for row in (["A title"], ["id", "a", "took"], [1, 1, 1e12], [2, 0, 0.5]):
        book.active.append([None, *row])
    for cell in ("D3", "D4"):
        book.active[cell].number_format = "[h]:mm:ss"
    book.save("r.xlsx")
    source = {"files": "r.xlsx", "id": "id", "guards": "a"}
    assert folder.rows(source) == ["1 unlabelled flag", "2 unlabelled clear"]
    assert "row 4" in folder.error(source | {"flag": 1})
