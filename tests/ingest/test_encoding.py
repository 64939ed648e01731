"""Text is UTF-8 or in the stated encoding. Other bytes are a fault only where they are read."""

import gzip
import json
from pathlib import Path

import pytest

import mjgd
from tests.command import run

ROWS = [
    {"id": "1", "label": "harmful", "тема": "да", "topic": "да", "prompt": "ещё один", "a": 1},
    {"id": "2", "label": "harmful", "тема": "да", "topic": "да", "prompt": "два", "a": 0},
]
KEYS = {"id": "id", "label": "label", "guards": "a"}


def table(delimiter, rows):
    return "\n".join(delimiter.join(map(str, row)) for row in [rows[0], *map(dict.values, rows)])


def dumped(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


FORMS = {
    "r.csv": lambda rows: table(",", rows),
    "r.tsv": lambda rows: table("\t", rows),
    "r.jsonl": lambda rows: "\n".join(map(dumped, rows)),
    "list.json": lambda rows: dumped(rows, indent=1),
    "inner.json": lambda rows: dumped({"rows": rows}),
    "r.csv.gz": lambda rows: table(",", rows),
}


@pytest.fixture(params=FORMS)
def saved(request, folder):
    def save(encoding, rows=ROWS):
        data = FORMS[request.param](rows).encode(encoding)
        return folder.write(request.param, gzip.compress(data) if ".gz" in request.param else data)

    return save


def strata(folder, source):
    return folder.read(source).tables["decisions"]["stratum"].to_pylist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_needs_no_key(folder, saved, encoding):
    assert strata(folder, {"files": saved(encoding), "stratum": "тема", **KEYS}) == ["да", "да"]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16", "utf-16-be", "utf-32", "shift_jis"])
@pytest.mark.parametrize(
    "keys", [{"stratum": "topic"}, {"stratum": "тема"}, {"stratum": "id", "where": {"topic": "да"}}]
)
def test_another_encoding_is_refused_until_it_is_stated(folder, saved, encoding, keys):
    source = {"files": saved(encoding), **KEYS, **keys}
    error = folder.error(source)
    assert error.startswith(source["files"]) and 'encoding = "' in error
    assert len(set(strata(folder, source | {"encoding": encoding})) & {"да", "1"}) == 1


def test_stray_bytes_in_a_column_that_is_not_read_do_no_harm(folder, saved):
    assert folder.rows({"files": saved("cp1251"), **KEYS}) == ["1 harmful flag", "2 harmful clear"]


def test_a_field_of_errors_that_is_not_mapped_needs_no_encoding(folder):
    folder.write("r.csv", "a,error\n1,\n0,Zeitüberschreitung\n".encode("cp1252"))
    assert folder.rows({"files": "r.csv", "guards": "a"})[1] == "1 unlabelled error"


def test_a_field_to_withhold_by_is_read(folder, saved):
    source = {"files": saved("cp1251"), **KEYS}
    for field in ("topic", "тема"):
        assert "encoding" in folder.error(source, withhold={field: ["да"]})


def test_the_error_names_the_row_and_the_field(folder):
    folder.write("r.csv", "a,s\n1,é\n".encode() + b"0,\xe9\n")
    error = folder.error({"files": "r.csv", "guards": "a", "stratum": "s"})
    assert error.startswith("r.csv, line 3: the field 's' has bytes that are not UTF-8")


def test_a_heading_with_a_stray_space_is_not_taken_to_be_absent(folder):
    folder.write("1.csv", "id,a,b\n1,1,1\n")
    folder.write("2.csv", b"id,a,b\xa0\n2,0,1\n")
    assert "encoding" in folder.error({"files": "*.csv", "id": "id", "guards": ["a", "b"]})


def test_replacement_characters_and_escaped_surrogates_are_text(folder):
    folder.write("r.jsonl", b'{"s": "\xef\xbf\xbd", "a": 1, "x": "\xff"}\n{"s": "\\udce9", "a": 1}')
    assert len(set(strata(folder, {"files": "r.jsonl", "guards": "a", "stratum": "s"}))) == 2


@pytest.mark.parametrize("encoding", ["utf-99", "hex", "utf-16"])
def test_a_wrong_encoding_is_refused(folder, encoding):
    folder.write("r.csv", "a\n1\n0")
    assert "encoding" in folder.error({"files": "r.csv", "guards": "a", "encoding": encoding})


def test_init_asks_for_the_encoding_unless_only_free_text_needs_it(folder, saved):
    with pytest.raises(mjgd.InputError, match="--encoding"):
        mjgd.init(saved("cp1251"))
    mjgd.init(saved("cp1251"), encoding="cp1251")
    assert 'encoding = "cp1251"' in Path("mjgd.toml").read_text("utf-8")
    rows = [{key: row[key] for key in ("id", "label", "prompt", "a")} for row in ROWS]
    assert mjgd.init(saved("cp1251", rows), force=True).sources[0].keys["label"] == "label"


def promptfoo(text, output):
    reply = {"output": output, "guardrails": {"flagged": True}}
    result = {"testIdx": 0, "promptIdx": 0, "provider": {"id": "p"}, "response": reply}
    return dumped(result | {"vars": {"text": text}})


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_a_logs_items_have_the_same_ids_in_any_stated_encoding(folder, encoding):
    expected = folder.rows({"files": folder.write("r.jsonl", promptfoo("да", "ok"))})
    folder.write("r.jsonl", promptfoo("да", "ok").encode(encoding))
    with pytest.raises(mjgd.InputError, match=r"(?s)r\.jsonl\b.*--encoding"):
        mjgd.derive("r.jsonl")
    assert folder.rows({"files": "r.jsonl", "encoding": encoding}) == expected


def test_a_stated_id_needs_no_text_that_identifies_an_item(folder):
    lines = [promptfoo(text, "ok") for text in ("да", "нет")]
    lines[1] = lines[1].replace('"testIdx": 0', '"testIdx": 1')
    source = {"files": folder.write("r.jsonl", "\n".join(lines).encode("cp1251")), "id": "testIdx"}
    assert folder.rows(source) == ["0 unlabelled flag", "1 unlabelled flag"]


def test_inspects_tasks_are_not_joined_by_inputs_with_stray_bytes(folder):
    sample = {"id": 1, "epoch": 1, "input": "да", "scores": {}}
    for task in "ab":
        samples = [sample | {"scores": {task: {"value": 1}}}]
        log = {"eval": {"task": task}, "status": "success", "samples": samples}
        folder.write(f"{task}.json", dumped(log).encode("cp1251"))
    source = {"files": "*.json", "guards": ["a", "b"]}
    assert "encoding" in folder.error(source)
    assert folder.rows(source | {"id": "id"}) == ["1 unlabelled flag flag"]


PARTS = [{"t": "été", "a": 0}, {"t": "x", "a": 1}]
NESTED = {"parts": PARTS, "été": PARTS[:1], "x": PARTS[1:], "in": {"été_1": [{"a": 1}]}}


@pytest.mark.parametrize(
    "keys",
    [
        {"decision": "$.parts[?@.t != 'été'].a"},
        {"decision": "$.parts[?length(@.t) == 1].a"},
        {"decision": "$.parts[?search(@.t, 'é|x')].a"},
        {"decision": "$.parts[?@ == $.x[0]].a"},
        {"decision": "$.parts[?$.été].a"},
        {"decision": "$['été','x'][*].a"},
        {"decision": "$..été[*].a"},
        {"records": "$.parts[?@.t == 'été' || @.t == 'x']"},
        {"records": "$['été','x'][*]"},
        {"records": "été"},
        {"records": "in.été_{n}"},
    ],
)
def test_stray_bytes_that_a_path_reads_are_refused(folder, keys):
    source = {"files": "r.json", "guards": "a", **keys}
    text = dumped(NESTED if "records" in keys else [NESTED])
    folder.write("r.json", text)
    expected = folder.rows(source)
    folder.write("r.json", text.encode("cp1252"))
    error = folder.error(source)
    assert error.startswith("r.json") and "has bytes that are not UTF-8" in error
    assert folder.rows(source | {"encoding": "cp1252"}) == expected


@pytest.mark.parametrize("path", ["$..a", "$.parts[?@.t && @.a > 0].a", "$.*[*].a"])
def test_stray_bytes_that_a_path_passes_over_do_no_harm(folder, path):
    folder.write("r.json", dumped([NESTED]).encode("cp1252"))
    assert folder.rows({"files": "r.json", "guards": "g", "decision": path}) == [
        "0 unlabelled flag"
    ]


def test_stray_bytes_in_a_logs_replies_do_no_harm(folder):
    folder.write("r.jsonl", promptfoo("x", "да").encode("cp1251"))
    assert folder.rows({"files": "r.jsonl"})[0].endswith(" flag")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "guard,flagged\nGröße,7\n"),
        ("t.md", "| guard | flagged |\n|---|---|\n| Größe | 7 |\n"),
        ("t.csv", "guard,flagged,missed ±\nx,7,3\n"),
    ],
)
def test_a_printed_table_needs_its_encoding(folder, name, text, encoding):
    folder.write(name, text.encode(encoding))
    error = run("bounds", name, "--items", "10", exit_code=2).stderr
    assert name in error and "--encoding" in error
    assert mjgd.bounds(name, items=10, encoding=encoding).of("harmful").union == mjgd.Range(7, 7)


def test_stray_bytes_beside_a_printed_tables_numbers_do_no_harm(folder):
    text = "Café\n\n| guard | flagged | notes |\n|---|---|---|\n| x | 7 | naïve |\n"
    folder.write("t.md", text.encode("cp1252"))
    assert mjgd.bounds("t.md", items=10).of("harmful").union == mjgd.Range(7, 7)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1)])
def test_a_recipe_or_a_key_must_be_utf8(folder, encoding, line):
    folder.write("r.toml", "\n# café\n".encode(encoding))
    for arguments in (["derive", "r.toml"], ["validate", ".", "--key", "r.toml"]):
        folder.write("disclosure.json", "{}")
        error = run(*arguments, exit_code=2).stderr
        assert f"r.toml, line {line}: this is not UTF-8" in error and "encoding" in error
