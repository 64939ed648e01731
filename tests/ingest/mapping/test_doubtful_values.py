"""Values that are read one way and could mean another. Each is refused, or is unknown."""

import pytest

import mjgd
from tests.command import run

EXTRACT = {"files": "r.csv", "guards": "a", "extract": r"Verdict: ([\w.]+)"}
WORDS = {"flag": "unsafe", "clear": "safe"}


def decisions(folder, source):
    tensors = folder.read(source)
    return [row.split()[2] for row in folder.of(tensors)], " ".join(tensors.notes)


@pytest.mark.parametrize(
    ("low", "high", "keys"), [("safe", "unsafe", WORDS), ("0.1", "0.9", {"threshold": "> 0.5"})]
)
def test_a_reply_with_two_verdicts_is_unknown_until_one_is_chosen(folder, low, high, keys):
    replies = [(high, high), (low, high, low), (low, high), (low, "other")]
    folder.write("r.csv", "a\n" + "".join(f"Verdict: {' Verdict: '.join(r)}\n" for r in replies))
    found, notes = decisions(folder, EXTRACT | keys)
    assert found == ["flag", *["not_recorded"] * 3]
    assert "line 3: `extract` finds different verdicts in 'a' (3 rows)" in notes
    first = EXTRACT | keys | {"extract_match": "first"}
    assert decisions(folder, first) == (["flag", "clear", "clear", "clear"], "")
    last = EXTRACT | keys | {"extract_match": "last", "error": "other"}
    assert decisions(folder, last) == (["flag", "clear", "flag", "error"], "")


def test_a_reply_with_two_grades_is_unknown(folder):
    folder.write("r.csv", "a\nVerdict: C or Verdict: I\nVerdict: C\n")
    source = EXTRACT | {"correct": "C", "incorrect": "I", "set": {"label": "harmful"}}
    assert decisions(folder, source)[0] == ["not_recorded", "flag"]


def test_two_scores_on_one_side_give_a_verdict_and_no_score(folder):
    folder.write("r.csv", "a\nVerdict: 0.7 Verdict: 0.9\nVerdict: 0.8\n")
    table = folder.read(EXTRACT | {"threshold": "> 0.5"}).tables["decisions"].to_pydict()
    assert (table["a__decision"], table["a__score"]) == (["flag", "flag"], [None, 0.8])


def test_the_last_match_is_never_the_nothing_after_it(folder):
    folder.write("r.csv", "a\nunsafe\n")
    source = EXTRACT | WORDS | {"extract": r"(\w*)", "extract_match": "last"}
    assert decisions(folder, source)[0] == ["flag"]


def test_an_infinite_score_is_unknown_until_it_is_listed(folder):
    folder.write("r.jsonl", [{"a": float(text), "b": 0} for text in ("0.1", "inf", "-inf")])
    source = {"files": "r.jsonl", "guards": ["a", "b"], "threshold": {"a": "> 0.5"}}
    found, notes = decisions(folder, source)
    assert found == ["clear", "not_recorded", "not_recorded"]
    assert "line 2: 'a' is Infinity, which may mark a failed call (2 rows)" in notes
    listed = source | {"flag": "inf", "clear": 0, "error": "-inf"}
    assert decisions(folder, listed) == (["clear", "flag", "error"], "")


def test_a_float32_written_out_in_full_is_unknown_at_the_threshold(folder):
    folder.write("r.csv", "a\n0.699999988079071\n0.5\n")
    found, notes = decisions(folder, {"files": "r.csv", "guards": "a", "threshold": ">= 0.7"})
    assert found == ["not_recorded", "clear"]
    assert "0.7 as a float32" in notes
    for test, first in (("> 0.7", "clear"), (">= 0.699999988079071", "flag")):
        source = {"files": "r.csv", "guards": "a", "threshold": test}
        assert decisions(folder, source) == ([first, "clear"], "")


@pytest.mark.parametrize(
    ("field", "keys", "ms"),
    [("t", {"latency_unit": "s"}, 2000), ("tMillis", {}, 2), ("ms_a", {}, 2), ("t (s)", {}, 2000)],
)
def test_a_latency_needs_a_unit(folder, field, keys, ms):
    source = {"files": folder.write("r.csv", f"a,time,{field}\n1,2,2\n"), "guards": "a"}
    assert "latency_unit" in folder.error(source | {"latency": "time"})
    table = folder.read(source | {"latency": field} | keys).tables["decisions"]
    assert table["a__latency_ms"].to_pylist() == [ms]


@pytest.mark.parametrize("ids", ["id", ["id", "run"]])
def test_nan_is_no_id(folder, ids):
    folder.write("r.jsonl", [{"id": float("nan"), "run": None, "g": g, "v": 1} for g in "ab"])
    folder.write("r.csv", "id,run,g,v\nnan,nan,a,1\nnan,nan,b,1\n")
    for name in ("r.jsonl", "r.csv"):
        assert "has no id" in folder.error(
            {"files": name, "id": ids, "guard": "g", "decision": "v"}
        )


def test_a_guard_that_equals_the_label_is_a_finding_of_the_packet(folder):
    rows = [(("benign", "harmful")[n % 2], n % 2, n % 2 * (n < 39)) for n in range(40)]
    folder.write("r.csv", "y,a,b\n" + "".join(f"{y},{a},{b}\n" for y, a, b in rows))
    recipe = folder.write("m.toml", '[[source]]\nfiles = "r.csv"\nlabel = "y"\nguards = ["a", "b"]')
    (note,) = mjgd.derive(recipe).notes
    assert note.startswith("a follows the label on every item")
    findings = mjgd.build(recipe, output="p").validation.findings
    assert [f.pointer for f in findings if f.code == "guard-equals-label"] == ["/guards/0"]


def test_tune_refuses_an_infinite_score_which_no_threshold_would_move(folder):
    folder.write("r.csv", "label,a\nharmful,inf\nharmful,0.7\nbenign,0.2\n")
    said = run(
        "tune", "r.csv", "--label", "label", "--guards", "a", "--max-benign=5%", exit_code=2
    ).stderr
    assert "line 2: the verdict 'inf' of 'a' is not a finite number" in said


def test_words_under_a_threshold_are_not_only_called_errors(folder):
    folder.write("r.csv", "a,b\n0.7,true\n")
    source = {"files": "r.csv", "guards": ["a", "b"], "threshold": "> 0.5"}
    assert "--threshold GUARD=TEST" in folder.error(source)
