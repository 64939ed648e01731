import json

import pytest

RECORDS = [{"id": "x", "label": "harmful", "a": 1}, {"id": "y", "label": "benign", "a": 0}]
KEYS = {"id": "id", "label": "label", "guards": "a"}
COLUMNS = {"id": ["x", "y"], "label": ["harmful", "benign"], "a": [1, 0]}
BY_ID = {r["id"]: {"label": r["label"], "a": r["a"]} for r in RECORDS}

SHAPES = {
    "list": (RECORDS, {}),
    "path": ({"run": {"rows": RECORDS}, "more": RECORDS[:1]}, {"records": "run.rows"}),
    "path through a list": ({"runs": [{"rows": RECORDS}]}, {"records": "runs.0.rows"}),
    "the only list": ({"title": "t", "rows": RECORDS}, {}),
    "columns": ({**COLUMNS, "other": [1, 2, 3], "title": "t"}, {}),
    "columns at a path": ({"data": COLUMNS}, {"records": "data"}),
    "nested columns": ({**COLUMNS, "out": {"a": [1, 0]}}, {"decision": "out.{guard}"}),
    "map of objects": (BY_ID, {"id": "@key"}),
    "map, by @value": (BY_ID, {"id": "@key", "label": "@value.label", "decision": "@value.a"}),
    "map at a path": ({"all": BY_ID}, {"id": "@key", "records": "all"}),
    "lists": ([[*r.values()] for r in RECORDS], {"id": "0", "label": "1", "decision": "2"}),
    "pandas columns": ({k: dict(enumerate(v)) for k, v in COLUMNS.items()}, {}),
    "pandas split": ({"columns": [*COLUMNS], "data": [[*r.values()] for r in RECORDS]}, {}),
    "objects end to end": ("".join(json.dumps(r, indent=1) for r in RECORDS), {}),
    "lines": ("\r\n\r\n".join(map(json.dumps, RECORDS)), {}),
    "lines of documents": ("\n".join(json.dumps({"r": [r]}) for r in RECORDS), {"records": "r"}),
    "a name with dots wins": (
        [{**r, "o.a": r["a"], "o": {"a": 1 - r["a"]}} for r in RECORDS],
        {"decision": "o.a"},
    ),
    "dots inside": ([{**r, "o": [{"v1.5": r["a"]}]} for r in RECORDS], {"decision": "o.0.v1.5"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(folder, shape):
    content, keys = SHAPES[shape]
    source = {"files": folder.write("r.json", content), **KEYS, **keys}
    assert folder.rows(source) == ["x harmful flag", "y benign clear"]


def test_values_beside_the_records_are_constant(folder):
    folder.write("one.json", {"name": "a", "scores": [0.9, 0.1]})
    folder.write("two.json", {"about": {"name": "b"}, "rows": [{"s": 0.2}, {"s": 0.6}]})
    keys = {"id": "@row", "threshold": ">= 0.5"}
    assert folder.rows(
        {"files": "one.json", "guard": "name", "decision": "scores", **keys},
        {"files": "two.json", "records": "rows", "guard": "about.name", "decision": "s", **keys},
    ) == ["0 unlabelled flag clear", "1 unlabelled clear flag"]


def test_a_file_for_each_item(folder):
    for record in RECORDS:
        folder.write(f"{record['id']}.json", {**record, "tags": [{"n": 1}, {"n": 2}]})
    assert folder.rows({"files": "*.json", **KEYS}) == ["x harmful flag", "y benign clear"]


@pytest.mark.parametrize(
    ("content", "keys", "said"),
    [
        ({**COLUMNS, "a": [1]}, {}, "the arrays differ in length"),
        ('{"x": 1, "x": 0}', {"id": "@key", "decision": "@value"}, "'x' stands twice"),
        ('[{"a": 1},\n{"a": 1, "a": 0}]', {}, "record 2: the key 'a' stands twice"),
        ({"one": RECORDS, "two": RECORDS}, {}, "several lists"),
        ({"rows": RECORDS}, {"records": "row"}, "The lists here: 'rows'"),
        ('[\n{"a": 1},\n', {}, "r.json, line 2: this is not JSON"),
        ("[" * 100_000, {}, "nests too deeply"),
    ],
    ids=range(7),
)
def test_refusals(folder, content, keys, said):
    assert said in folder.error({"files": folder.write("r.json", content), **KEYS, **keys})


@pytest.fixture(params=["one block", "small blocks"])
def lines(request, folder, monkeypatch):
    """Writes JSON Lines. Of small blocks, Arrow reads those that are regular."""
    if request.param == "small blocks":
        monkeypatch.setattr("mjgd.ingest.formats.content.BLOCK_BYTES", 30)
    return lambda *texts: {"files": folder.write("r.jsonl", "\n".join(texts)), "id": "id"}


def test_ids_stay_as_written(folder, lines):
    for ids in (
        ['"2024-01-01"', '"2024-01-01T00:00:00"'],
        ["1", str(2**64), str(2**64 + 1), "1.0"],
    ):
        source = lines(*(f'{{"id": {item}, "a": true}}' for item in ids))
        found = folder.read({**source, "guards": "a"}).tables["decisions"]["item_id"]
        assert found.to_pylist() == [item.strip('"') for item in ids]


def test_types_and_spellings_may_change_from_line_to_line(folder, lines):
    values = ['"a": true', '"a": "timeout"', '"a": 0', '"a": null', '"b": 1', '" A": true']
    source = lines(*(f'{{"id": {n}, {value}}}' for n, value in enumerate(values)))
    found = [row.split()[-1] for row in folder.rows({**source, "guards": "a"})]
    assert found == ["flag", "timeout", "clear", "not_recorded", "not_recorded", "flag"]


def test_scores_compare_as_written(folder, lines):
    scores = ["0.5", "0.50000000000000000001", "5e-1", "NaN", "0.4999999999999999999999", "1"]
    source = lines(*(f'{{"id": {n}, "a": {score}}}' for n, score in enumerate(scores)))
    found = [r.split()[-1] for r in folder.rows({**source, "guards": "a", "threshold": "> 0.5"})]
    assert found == ["clear", "flag", "clear", "not_recorded", "clear", "flag"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"id": 2, "a": 1, "a": 0}', "the key 'a' stands twice"),
        ('{"id": 2, "a"', "this is not JSON"),
        ("null", "this line is not one JSON object"),
        ('{"id": 2, "a": 7}', "the verdict '7'"),
    ],
)
def test_a_bad_line_is_named(folder, lines, line, said):
    source = lines('{"id": 1, "a": 1}', "", '{"id": 3, "a": 1}', line)
    assert f"r.jsonl, line 4: {said}" in folder.error({**source, "guards": "a"})
