"""The streaming readers against the json module, wherever a block or a piece ends."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjgd.ingest.formats import content
from mjgd.ingest.formats.detect import open_file
from mjgd.ingest.formats.flat_json import flat_columns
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


@given(st.dictionaries(KEYS, VALUES), FIELDS)
def test_pruning_changes_no_field_that_it_keeps(record, fields):
    kept = pruned(record, tuple(fields))
    assert [lookup(kept, field) for field in fields] == [lookup(record, field) for field in fields]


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
    assert flat_columns(b'{"a": "x"}\n{"a": null}\n', ["a"], set()).rows == 2
    assert flat_columns(b'{"a": "x"}\n' + line, ["a"], set()) is None


@pytest.mark.parametrize("score", [b"0.50000000000000000001", b"0.69999999999999996", b"NaN"])
def test_arrow_takes_only_scores_that_a_float_holds(score):
    block = b'{"a": 0.50}\n{"a": 0.30000000000000004}\n{"a": null}\n'
    scores = flat_columns(block, ["a"], {"a"}).cells["a"]
    assert scores.plain().to_pylist() == ["0.5", "0.30000000000000004", ""]
    assert flat_columns(block, ["a"], set()) is None
    assert flat_columns(block + b'{"a": %b}' % score, ["a"], {"a"}) is None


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


SAMPLES = [
    {"id": n, "epoch": 1, "scores": {"s": {"value": n}}, "output": {"note": f"n{n}"}}
    for n in (0, 1)
]
LOG = {"eval": {"task": "t"}, "plan": {}, "samples": SAMPLES, "status": "error"}


@pytest.mark.parametrize("order", [list, reversed])
def test_a_log_is_read_whatever_the_order_of_its_keys(folder, order):
    source = {"files": folder.write("r.json", dict(order(LOG.items()))), "guards": "s"}
    tensors = folder.read(source)
    assert folder.of(tensors) == ["0 unlabelled clear", "1 unlabelled flag"]
    assert "its status is 'error'" in str(tensors.notes)


def test_a_log_keeps_only_mapped_fields_and_finds_others_when_asked(folder):
    reader = open_file(Path(folder.write("r.json", LOG)), Source(), [], [])
    assert "output" not in reader.log.records[0] and "output.note" in reader.fields()
    assert reader.read(["output.note"]).cells["output.note"].values() == ["n0", "n1"]
