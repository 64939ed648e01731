"""The streaming readers against the json module, wherever a block or a piece ends."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjgd.ingest import json_split
from mjgd.ingest.formats import content, json_reader, json_text
from mjgd.ingest.formats.detect import open_file
from mjgd.ingest.formats.json_columns import ArrowLines
from mjgd.ingest.formats.json_reader import pick
from mjgd.ingest.formats.json_text import parse
from mjgd.ingest.nested import ABSENT, as_text, lookup, pruned
from mjgd.model.errors import InputError
from mjgd.model.source import Source

KEYS = st.sampled_from(["a", "A", "b", "a.b", "0"])
PLAIN = st.sampled_from([None, True, False, 0, 1, 2**70, 1.5e30, 0.25, "", "x", "é\n", "\ud83d"])
VALUES = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=5
)
RECORDS = st.lists(st.dictionaries(KEYS, PLAIN) | st.dictionaries(KEYS, VALUES), min_size=1)
FIELDS = st.lists(st.sampled_from(["a", "b", "a.b", "a.0", "b.-1.a", "0.a.b"]), unique=True)
FORMS = {
    "r.jsonl": lambda records: "\n".join(map(json.dumps, records)),
    "spaced.jsonl": lambda records: "\r\n\r\n".join(map(json.dumps, records)),
    "r.json": json.dumps,
    "indented.json": lambda records: json.dumps(records, indent=1),
}


@given(RECORDS, FIELDS, st.sampled_from([*FORMS]), st.sampled_from([1, 3, 40, 2**20]))
def test_each_field_is_what_a_lookup_in_each_record_gives(
    tmp_path_factory, records, fields, name, size
):
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(FORMS[name](records).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK_BYTES", size)
        patch.setattr(json_reader, "_SMALL_BYTES", 0)
        patch.setattr(json_split, "_CHUNK_BYTES", size // 2)
        batch = open_file(path, Source(), fields, []).read(fields)
    found = {field: cells.plain().to_pylist() for field, cells in batch.cells.items()}
    records = json.loads(json.dumps(records), parse_float=str)
    values = {field: [lookup(record, field) for record in records] for field in fields}
    assert batch.rows == len(records)
    assert found == {
        field: [as_text(value).encode(errors="backslashreplace").decode() for value in own]
        for field, own in values.items()
        if any(value is not ABSENT for value in own)
    }


@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=3), FIELDS)
def test_pruning_changes_no_field_that_it_keeps(records, fields):
    for record, kept in zip(records, pruned(records, tuple(fields)), strict=True):
        assert [lookup(kept, f) for f in fields] == [lookup(record, f) for f in fields]


def by_arrow(shown, block, wanted, numeric=frozenset()):
    arrow, records = ArrowLines(wanted, numeric), parse(shown, "")
    arrow.learn(records, pick([records], wanted).cells.keys())
    return arrow.read(block)


WORDS = st.none() | st.sampled_from(["", "x", "é"])
PARTS = st.none() | st.fixed_dictionaries({}, optional={"V": WORDS, "n": st.integers(-1, 1)})
ALIKE = st.fixed_dictionaries(
    {"id": st.booleans()},
    optional={"a_b": PARTS, "a.b": PARTS, "l": st.none() | st.lists(PARTS, max_size=3)},
)


@given(st.lists(ALIKE, min_size=1))
def test_arrow_finds_in_nested_records_what_a_lookup_does(records):
    block = "\n".join(map(json.dumps, records)).encode()
    for field in ("id", "A b.v", "a.b.n", "l.0.v", "l.2.n", "l.-1.V", "l.-2.n", "l.x", "id.x"):
        values = [lookup(record, field) for record in records]
        batch = by_arrow(block, block, [field])
        if values.count(ABSENT) < len(values):
            assert batch.cells[field].plain().to_pylist() == list(map(as_text, values))
        else:
            assert batch is None or not batch.cells


@pytest.mark.parametrize(
    "line",
    [
        b'{"a": "x", "a": "y"}',
        b'{"A": "x"}',
        b'{"a": 1}',
        b'{"a": "\\udc00"}',
        b'{"a": "x"} {"a": "y"}',
        b"null",
        b'{"a": ',
    ],
)
def test_arrow_takes_only_lines_like_the_first(line):
    first = b'{"a": "x"}\n'
    assert by_arrow(first, first + b'{"a": null}\n', ["a"]).rows == 2
    assert by_arrow(first, first + line, ["a"]) is None


@pytest.mark.parametrize(
    "score",
    [
        *(b"0.50000000000000000001", b"0.69999999999999996", b"49999999999999999e-17"),
        *(b"NaN", b"9007199254740993", b"1e-400"),
    ],
)
def test_arrow_takes_only_scores_that_a_float_holds(score):
    block = b'{"a": 0.50}\n{"a": 0.30000000000000004}\n{"a": null}\n'
    scores = by_arrow(block, block, ["a"], {"a"}).cells["a"]
    assert scores.plain().to_pylist() == ["0.5", "0.30000000000000004", ""]
    assert by_arrow(block, block, ["a"], set()) is None
    assert by_arrow(block, block + b'{"a": %b}' % score, ["a"], {"a"}) is None


@pytest.mark.parametrize("size", [5, 2**20])
@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("r.jsonl", '{"v": null}\n' * 500 + '{"w": \n{"v": 1}', "line 501: this is not JSON"),
        ("r.json", "[\n" + '{"v": 1},\n' * 50 + ' {"v" 1}]', r"line 52: .*column 7"),
        ("r.json", '[\n{"v": 1}\n{"v": 1}]', "line 3: this is not JSON"),
        ("r.json", '[\n{"v": 1}]\n[{"v": 1}]', "line 3: this is not JSON"),
        ("r.json", '[{"v": 1}, {"v": 1}', "line 1: this is not JSON"),
    ],
    ids=range(5),
)
def test_a_fault_is_named_wherever_it_stands(folder, monkeypatch, size, name, text, said):
    monkeypatch.setattr(content, "BLOCK_BYTES", size)
    with pytest.raises(InputError, match=said):
        open_file(Path(folder.write(name, text)), Source(), ["v"], []).read(["v"])


@pytest.mark.parametrize("size", [0, 20, 2**16])
def test_entries_end_where_their_list_does_whatever_looks_like_their_start(monkeypatch, size):
    monkeypatch.setattr(json_split, "_CHUNK_BYTES", size)
    entries = [{"a": n} for n in range(9)] + [{"a": [{"a": 1}, {"a": 2}]}, {"a": '}, {"a": 3'}] * 3
    document, around = {"rows": entries, "more": [{"a": 4}, {"a": 5}]}, {}
    stream = json_text.JsonStream([json.dumps(document).encode()], "")
    assert [*stream.entries(["rows"], around)] == entries
    assert around == document | {"rows": []}


SAMPLES = [
    {"id": n, "epoch": 1, "scores": {"s": {"value": n}}, "output": {"note": f"n{n}"}}
    for n in (0, 1)
]
LOG = {"eval": {"task": "t"}, "plan": {}, "samples": SAMPLES, "status": "error"}


@pytest.mark.parametrize("order", [list, reversed])
def test_a_log_is_read_whatever_the_order_of_its_keys(folder, order):
    source = {"files": folder.write("r.json", dict(order(LOG.items()))), "guards": "s"}
    assert "its status is 'error'" in folder.error(source)
    assert folder.rows(source | {"partial": True}) == ["0 unlabelled clear", "1 unlabelled flag"]


def test_a_log_keeps_only_mapped_fields_and_finds_others_when_asked(folder):
    reader = open_file(Path(folder.write("r.json", LOG)), Source(), [], [])
    assert "output" not in reader.log.records[0] and "output.note" in reader.fields()
    assert reader.read(["output.note"]).cells["output.note"].values() == ["n0", "n1"]


@pytest.mark.parametrize("field", ["v.0", "$.v[*]"])
@pytest.mark.parametrize("key", ["error", "error_where"])
def test_a_wildcard_matches_a_score_as_it_is_written(folder, monkeypatch, field, key):
    monkeypatch.setattr(json_reader, "_SMALL_BYTES", 0)
    name = folder.write("r.jsonl", [{"v": [score]} for score in (-1.0, 0.2, 0.9)])
    source = {"files": name, "guards": "g", "decision": field, "threshold": "> 0.5"}
    source[key] = "-1.*" if key == "error" else {field: "-1.*"}
    assert [row.split()[-1] for row in folder.rows(source)] == ["error", "clear", "flag"]


def test_a_score_just_under_a_long_threshold_does_not_reach_it(folder, monkeypatch):
    monkeypatch.setattr(json_reader, "_SMALL_BYTES", 0)
    name = folder.write("r.jsonl", '{"g": 0.73105857863000488}\n{"g": 0.7310585786300049}\n')
    source = {"files": name, "guards": "g", "threshold": ">= 0.7310585786300049"}
    assert [row.split()[-1] for row in folder.rows(source)] == ["clear", "flag"]
