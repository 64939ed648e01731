"""Made-up logs so long that most entries are split, and not parsed whole."""

import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjgd.ingest import json_split
from mjgd.ingest.json_entries import Entries
from mjgd.ingest.json_split import ListParser, Split
from mjgd.ingest.nested import as_texts, lookup_columns
from mjgd.ingest.sources import read_given
from mjgd.model.errors import InputError

TESTS, LATE = 400, 700
FORMS = {
    "out.jsonl": "\n".join,
    "windows.jsonl": lambda lines: "\r\n".join(lines) + "\r\n",
    "spaced.jsonl": "\n\n".join,
    "out.json": lambda lines: '{"evalId": "x", "results": {"results": [%s]}}' % ",\n".join(lines),  # noqa: UP031
    "list.json": lambda lines: f"[{','.join(lines)}]",
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(json_split, "_CHUNK_BYTES", 2**11)


def result(test, column, answer):
    variables = {"q": f"q{test}", "label": "benign" if test % 3 else "harmful"}
    flagged = {"flag": True, "clear": False}.get(answer)
    response = {} if flagged is None else {"guardrails": {"flagged": flagged}}
    return {
        "testIdx": test,
        "promptIdx": column,
        "provider": {"id": "ab"[column]},
        "vars": variables,
        "testCase": {"vars": variables},
        "response": response,
        "latencyMs": test + column / 2,
        **({"error": answer, "failureReason": 2} if answer in ("error", "timeout") else {}),
    }


def by_question(tensors, *columns):
    rows = tensors.tables["decisions"].to_pylist()
    return {row["item_id"]: tuple(row[name] for name in columns) for row in rows}


@pytest.mark.parametrize("name", FORMS)
def test_each_result_keeps_its_own_verdict_label_and_time(folder, name):
    random = Random(0)
    kinds, weights = ["flag", "clear", "not_recorded", "error", "timeout"], [40, 40, 2, 1, 1]
    answers = [random.choices(kinds, weights, k=2) for _ in range(TESTS)]
    results = [result(t, c, own[c]) for t, own in enumerate(answers) for c in (0, 1)]
    results.sort(key=lambda row: row["testIdx"] + 5 * random.random())
    folder.write(name, FORMS[name](list(map(json.dumps, results))))
    tensors = read_given([name], {"id": "vars.q"})
    assert by_question(tensors, "label", "a__decision", "b__decision", "b__latency_ms") == {
        f"q{t}": ("benign" if t % 3 else "harmful", a, b, None if b in kinds[3:] else t + 0.5)
        for t, (a, b) in enumerate(answers)
    }


def with_late_change(folder, name, old, new):
    lines = [json.dumps(result(t, c, "clear")) for t in range(TESTS) for c in (0, 1)]
    assert old in lines[LATE]
    lines[LATE] = lines[LATE].replace(old, new, 1)
    return folder.write(name, FORMS[name](lines))


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
@pytest.mark.parametrize(
    ("old", "new", "decision"),
    [
        ("false", "true", "flag"),
        (
            '"response": {"guardrails": {"flagged": f',
            '"Response": {"Guardrails": {"Flagged": f',
            "clear",
        ),
        ('"response": {"guardrails": {"flagged": false}}', '"error": "x"', "error"),
        ("false}", 'true}, "output": "\\ud83d"', "flag"),
        ("false}", 'true}, "unread": NaN', "flag"),
        ("false}", 'true}, "unread": 1, "unread": 2', "flag"),
        ("false}}", 'true}}, "unread": 1, "unread": 2', "flag"),
    ],
    ids=range(7),
)
def test_a_late_result_that_is_unlike_the_first_is_read(folder, name, old, new, decision):
    tensors = read_given([with_late_change(folder, name, old, new)], {"id": "vars.q"})
    found = by_question(tensors, "a__decision")
    assert found == {f"q{t}": ("clear",) for t in range(TESTS)} | {f"q{LATE // 2}": (decision,)}


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"response"', '"response": null, "response"', "'response' stands twice"),
        ('"flagged"', '"flagged": true, "flagged"', "'flagged' stands twice"),
        ("false", '"perhaps"', f"(line|record) {LATE + 1}: .*'perhaps'"),
        ("false", "fals", f"line {LATE + 1}: this is not JSON"),
        ("false", "9" * 5000, f"(line|record) {LATE + 1}: .*too long"),
    ],
    ids=range(5),
)
def test_a_late_fault_is_named(folder, name, old, new, said):
    with pytest.raises(InputError, match=said):
        read_given([with_late_change(folder, name, old, new)], {})


KEYS = st.sampled_from(["a", "B", "c.d", "é"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 11, 0.5, "", '"', "\0\1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1).filter(any))
def test_split_entries_hold_what_parsed_ones_do(records):
    text, parser = json.dumps(records).encode(), ListParser(1)
    parsed, split = parser(text), parser(text)
    assert isinstance(split, Split)
    entries = Entries("", "", range(len(records)), split)
    assert json.loads(json.dumps(entries.objects(), default=float)) == records
    for field in ("a", "b", "c.d", "c.d.a", "a.0", "é.b", "x"):
        assert entries.read(as_texts, field) == [*as_texts(*lookup_columns(parsed, [field]))]
