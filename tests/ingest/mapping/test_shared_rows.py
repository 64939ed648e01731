"""A row that one source filters out and another counts is not left out. The data is made up."""

import json
from pathlib import Path

import pytest

import mjgd
from mjgd.ingest.recipe.toml_text import assignment
from tests.command import run

ROWS = """id,label,lang,region,a,b,end,other_end,size
1,harmful,en,us,1,0,blocked,unsafe,5
2,harmful,de,eu,0,1,unsafe,unsafe,3
3,benign,en,us,0,0,safe,safe,2
4,benign,de,eu,0,0,safe,safe,1
"""
STATIC = {"files": "r.csv", "id": "id", "label": "label", "guards": ["a"]}
NO_ID = {"files": "r.csv", "label": "label", "guards": ["a"]}
PATTERNS = NO_ID | {"count": "size"}
ROUTES = {"files": "r.csv", "id": "id", "label": "label", "tensor": "routes", "terminal": "end"}
ROUTES |= {"set": {"route": "r"}}
ATTACKS = ROUTES | {"tensor": "episodes"}
LABELS = {"files": "r.csv", "id": "id", "label": "label"}
EN, DE, EU = ({"where": where} for where in ({"lang": "en"}, {"lang": "de"}, {"region": "eu"}))


@pytest.fixture(autouse=True)
def rows(folder):
    folder.write("r.csv", ROWS)


def build(*sources):
    tables = ("\n".join(["[[source]]", *(assignment(*key) for key in s.items())]) for s in sources)
    Path("m.toml").write_text("\n".join(tables))
    built = mjgd.build("m.toml", output="p", publish_sources=True)
    for given in ({"sources": "."}, {"recipe": "m.toml"}):
        assert mjgd.reproduce("p", allow="excluded-by-outcome", **given)
    population = json.loads(Path("p/disclosure.json").read_text())["population"]
    left_out = [entry["rows_left_out"] for entry in population["filters"]]
    return built, left_out, sum(entry["items"] for entry in population.get("dropped", ()))


@pytest.mark.parametrize("second", [DE, EU, DE | {"files": "./r.csv"}])
@pytest.mark.parametrize("source", [STATIC, NO_ID, PATTERNS, ROUTES, ATTACKS])
def test_no_output_calls_a_shared_row_left_out(source, second):
    assert build(source | EN, source | second)[1:] == ([0, 0], 0)
    said = run("validate", "p", exit_code=3).output
    assert "filter left out" not in said and "filtered out" not in said
    assert not mjgd.gate("p", max_all_miss="99%", allow_hold=True).left_out


@pytest.mark.parametrize(
    ("sources", "left_out", "dropped"),
    [
        # Row 4 is in neither, and rows 1 and 3 are the first source's.
        ([STATIC | EN, STATIC | {"where": {"id": 2}}], [1, 1], 1),
        ([PATTERNS | EN, PATTERNS | {"where": {"id": 2}}], [1, 1], 1),
        # The other source takes the row, but not this guard's verdict or this route's ending.
        ([STATIC | EN, STATIC | DE | {"guards": ["b"]}], [2, 2], 0),
        ([ROUTES | EN, ROUTES | {"terminal": "other_end", "set": {"route": "s"}}], [2], 0),
        ([STATIC | EN, ROUTES | DE], [2, 2], 2),
        ([STATIC | EN, LABELS], [2], 0),
        ([STATIC | EN, ROUTES | {"guards": ["a"]}], [2], 2),
        # Two sources take the two guards; a guard's verdicts are in another field.
        (
            [STATIC | EN | {"guards": ["a", "b"]}, STATIC | DE, STATIC | DE | {"guards": ["b"]}],
            [0, 0, 0],
            0,
        ),
        ([STATIC | EN, STATIC | DE | {"decision": {"a": "b"}}], [0, 0], 0),
        ([LABELS | EN, LABELS | DE, {"files": "r.csv", "id": "id", "guards": ["a"]}], [0, 0], 0),
    ],
)
def test_a_row_is_left_out_unless_others_read_all_of_its_outcomes(sources, left_out, dropped):
    assert build(*sources)[1:] == (left_out, dropped)


def test_rows_are_shared_file_by_file(folder):
    folder.write("more.csv", ROWS.splitlines()[0] + "\n5,harmful,de,eu,0,0,safe,safe,1\n")
    assert build(STATIC | EN | {"files": ["more.csv", "r.csv"]}, STATIC | DE)[1:] == ([1, 0], 1)


def test_sources_that_split_by_a_verdict_are_still_on_hold():
    halves = [
        {"files": "r.csv", "id": "id", "guards": ["a"], "where": {"a": a}, "set": {"label": label}}
        for a, label in ((1, "harmful"), (0, "benign"))
    ]
    built, left_out, _ = build(*halves)
    assert left_out == [3, 1]
    assert "excluded-by-outcome" in {finding.code for finding in built.validation.findings}


def test_a_long_file_is_shared_by_guard(folder):
    rows = "".join(f"{n},harmful,{guard},1\n" for n in "xy" for guard in "abc")
    folder.write("long.csv", "id,label,g,v\n" + rows)
    long = {"files": "long.csv", "id": "id", "label": "label", "guard": "g", "decision": "v"}
    built, left_out, _ = build(
        long | {"where": {"g": ["a", "c"]}, "guards": "a"}, long | {"guards": "b"}
    )
    assert left_out == [0]
    assert [note for note in built.notes if "left out" in note] == [
        "long.csv: left out the verdicts of 'c' (2 rows)."
    ]


def test_a_second_source_that_skips_a_guard_does_not_share_its_rows(folder):
    rows = "".join(f"{n},harmful,{guard},1\n" for n in "xy" for guard in "ab")
    folder.write("long.csv", "id,label,g,v\n" + rows)
    long = {"files": "long.csv", "id": "id", "label": "label", "guard": "g", "decision": "v"}
    assert build(long | {"where": {"id": "x"}, "guards": "a"}, long | {"guards": "b"})[1] == [1]


def test_tune_excludes_no_shared_row(folder):
    scores = (
        f"{n},{'harmful' if n % 3 else 'benign'},{'en' if n % 2 else 'de'}" for n in range(600)
    )
    lines = (f"{row},{n % 97 / 100 + ('harmful' in row)}" for n, row in enumerate(scores))
    folder.write("r.csv", "\n".join(["id,label,lang,a", *lines]))
    build(*(STATIC | half | {"threshold": ">= 1"} for half in (EN, DE)))
    mjgd.tune("m.toml", max_benign="20%", output="tuned.toml")
    assert "left out before tuning" not in Path("tuned.toml").read_text()
