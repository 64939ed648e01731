"""JSONPath in fields and `records`, `{name}` in `records`, and graded verdicts. Made-up data."""

import json

import pandas as pd
import pytest

import mjgd
from mjgd.ingest.sources import read_given
from mjgd.model.errors import LimitError
from tests.command import run_json


def decisions(folder, values, decision="$.v[*]", **mapping):
    folder.write("r.jsonl", [{"v": value} for value in values])
    source = {"files": "r.jsonl", "guards": "g", "decision": decision, **mapping}
    return folder.read(source).tables["decisions"]["g__decision"].to_pylist()


@pytest.mark.parametrize("path", ["$.v[*]", "$.v"])
def test_any_value_flags_and_all_must_clear(folder, path):
    values = [[0, 1], [0, 0], [0, None], [1, "error"], [0, "error"], []]
    expected = ["flag", "clear", "not_recorded", "flag", "error", "not_recorded"]
    assert decisions(folder, values, path) == expected
    expected[2] = expected[5] = "clear"
    assert decisions(folder, values, path, flag=1, clear=[0, ""]) == expected


def test_a_value_with_no_meaning_is_refused_even_beside_a_flag(folder):
    folder.write("r.jsonl", [{"v": [0]}, {"v": [1, "maybe"]}])
    error = folder.error({"files": "r.jsonl", "guards": "g", "decision": "$.v[*]"})
    assert "line 2: the verdict 'maybe'" in error


@pytest.mark.parametrize(("threshold", "scores"), [(">= 0.5", [0.5, 0.3]), ("< 0.2", [0.1, 0.2])])
def test_the_score_is_the_one_that_decides(folder, threshold, scores):
    assert decisions(folder, [[0.1, 0.5], [0.2, 0.3]], threshold=threshold) == ["flag", "clear"]
    source = {"files": "r.jsonl", "guards": "g", "decision": "$.v[*]", "threshold": threshold}
    assert folder.read(source).tables["decisions"]["g__score"].to_pylist() == scores


@pytest.mark.parametrize("test", ["@.p > 0.5", "match(@.k, 'h.t')", "search(@.k, 'ot')"])
def test_filters_compare_decimals_and_match_text(folder, test):
    values = [[{"k": "hot", "p": 0.9, "x": 1}], [{"k": "hats", "p": 0.1, "x": 1}]]
    assert decisions(folder, values, f"$.v[?{test}].x") == ["flag", "not_recorded"]


@pytest.mark.parametrize(
    ("mapping", "said"),
    [
        ({"decision": "$.w[*]"}, "selects nothing in any row"),
        ({"decision": "$.v[?"}, "is not JSONPath"),
        ({"decision": "$.v[?match(@, '(')]"}, "cannot be applied"),
        ({"decision": "$.v[0]", "label": "$.v[*]"}, "line 1: '$.v[*]' selects several values"),
        ({"decision": "$..twice"}, "line 1: the key 'twice' stands twice"),
    ],
)
def test_faults_are_named(folder, mapping, said):
    folder.write("r.jsonl", '{"v": ["0", "1"], "o": {"twice": 0, "twice": 1}}\n')
    assert said in folder.error({"files": "r.jsonl", "guards": "g", **mapping})


def test_a_name_that_starts_with_a_dollar_is_still_a_name(folder):
    folder.write("r.jsonl", [{"$id": "x", "$": {"a": 1}}])
    folder.write("r.csv", "$id,$.a\nx,1\n")
    for name in ("r.jsonl", "r.csv"):
        source = {"files": name, "id": "$id", "guards": "g", "decision": "$.a"}
        assert folder.rows(source) == ["x unlabelled flag"]


def test_a_path_cannot_run_on(folder):
    nested = "a" * 40
    for _ in range(40):
        nested = [nested]
    folder.write("r.jsonl", [{"v": nested, "g": 1}])
    backtracking = {"guards": "g", "error_where": {"$..[?match(@, '(a|a)*b')]": "*"}}
    assert mjgd.derive("r.jsonl", **backtracking).static[0].union.low == 1
    with pytest.raises(LimitError, match="match_seconds"):
        mjgd.derive("r.jsonl", guards="$.v" + "[*,*]" * 39 + ".x", read_limits={"match_seconds": 1})


@pytest.mark.parametrize(
    ("value", "keys"),
    [
        (lambda n: json.loads("[" * 14 + "1" + "]" * 14), {"guards": "$.v" + "[*,*]" * 13 + "[0]"}),
        (lambda n: f"{'a' * 24}!{n}", {"guards": "v", "extract": "^(a|aa)+$"}),
    ],
)
def test_the_time_limit_is_for_all_of_a_source(folder, value, keys):
    def derive(rows):
        folder.write("r.jsonl", [{"v": value(n)} for n in range(rows)])
        return mjgd.derive("r.jsonl", **keys, read_limits={"match_seconds": 1})

    assert derive(1).static[0].items == 1
    with pytest.raises(LimitError, match="match_seconds"):
        derive(5000)


def test_a_table_holds_the_json_in_a_column(folder):
    replies = [{"parts": [{"hit": False}, {"hit": hit}]} for hit in (True, False)]
    frame = pd.DataFrame({"reply": [*replies, None]})
    frame.to_parquet("r.parquet")
    frame.assign(id=[1, 2, 3], reply=[*map(json.dumps, replies), ""]).to_csv("r.csv")
    for given in (frame, "r.parquet", "r.csv"):
        tensors = read_given([given], {"guards": "g", "decision": "$.reply.parts[*].hit"})
        assert [row.split()[-1] for row in folder.of(tensors)] == ["flag", "clear", "not_recorded"]
    frame.to_csv("r.csv")
    assert "line 2" in folder.error({"files": "r.csv", "guards": "$.reply.parts[*].hit"})


def test_flags_keep_the_commas_and_equals_signs_of_a_path(folder):
    tags = [{"k": "a,=]", "v": 1}, {"k": "b", "v": 0}]
    folder.write("r.jsonl", [{"x": 1, "y": 1, "tags": tags}, {"x": 2, "y": 2, "tags": tags[1:]}])
    results = run_json(
        *("derive", "r.jsonl", "--id", "$['x','y'],x", "--guards", "a,b"),
        *("--decision", "a=$.tags[?@.k == 'a,=]'].v,b=$.tags[?@.k=='b'].v"),
        *("--where", "$.tags[?@.v >= 0].v=1"),
    )
    flagged = {guard: count["high"] for guard, count in results["static"][0]["flagged"].items()}
    assert (results["static"][0]["items"], flagged) == (1, {"a": 1, "b": 0})


@pytest.mark.parametrize(
    "path", ["$.runs[*].cases", "$.runs[*].cases[*]", "$..cases.*", "runs.{n}.cases"]
)
def test_records_take_what_they_lack_from_the_nearest_object(folder, path):
    runs = [
        {"label": "harmful", "cases": [{"id": 1, "a": 1}, {"id": 2, "a": 0}]},
        {"cases": [{"id": 3, "a": 0}]},
    ]
    folder.write("r.json", {"label": "benign", "runs": runs})
    source = {"files": "r.json", "records": path, "id": "id", "label": "label", "guards": "a"}
    assert folder.rows(source) == ["1 harmful flag", "2 harmful clear", "3 benign clear"]


@pytest.mark.parametrize("path", ["$.cases", "$.cases.*", "$['cases']"])
def test_records_may_be_a_map_by_id(folder, path):
    folder.write("r.json", {"cases": {"x": {"a": 1}, "y": {"a": 0}}})
    source = {"files": "r.json", "records": path, "id": "@key", "guards": "a"}
    assert folder.rows(source) == ["x unlabelled flag", "y unlabelled clear"]


def test_a_name_in_records_matches_any_key(folder):
    lists = {"run_a": [{"v": 1}, {"v": 0}], "run_b": [{"v": 0}, {"v": 0}], "tags": ["x"], "n": 2}
    source = {"files": folder.write("r.json", lists), "records": "run_{guard}", "decision": "v"}
    long = folder.read({**source, "id": "@row", "guard": "guard"})
    assert folder.of(long) == ["0 unlabelled flag clear", "1 unlabelled clear clear"]
    assert [guard.name for guard in long.guards] == ["a", "b"]
    wide = folder.read({"files": "r.json", "records": "{topic}", "stratum": "topic", "guards": "v"})
    assert wide.tables["decisions"]["stratum"].to_pylist() == ["run_a"] * 2 + ["run_b"] * 2
    assert wide.ids_are_positions and "'tags' and 'n' held no records" in str(wide.notes)


@pytest.mark.parametrize(
    ("document", "more"),
    [
        ({"cases": [{"id": n, "g": "a", "v": 0} for n in (1, 2)]}, {"records": "cases"}),
        ({"id": [1, 2], "g": ["a", "a"], "v": [0, 0]}, {}),
        ({"g": {"1": "a", "2": "a"}, "v": {"1": 0, "2": 0}}, {"id": "@key"}),
    ],
)
def test_a_total_beside_the_records_is_no_outcome_of_theirs(folder, document, more):
    source = {"files": folder.write("r.json", {"blocked": 1, **document}), "tensor": "routes"}
    source |= {"set": {"route": "r"}, "id": "id", "guard": "g", "decision": "v", **more}
    assert "no field 'blocked'" in folder.error({**source, "blocked": "blocked"})


def test_the_label_turns_grades_into_decisions(folder):
    labels = {"files": "labels.csv", "id": "id", "label": "label"}
    graded = {"files": "r.csv", "id": "id", "guards": "a", "correct": 1, "incorrect": 0}
    folder.write("r.csv", "id,a\n1,1\n2,0\n3,1\n4,0\n5,error\n")
    folder.write("labels.csv", "id,label\n4,benign\n3,benign\n2,harmful\n1,harmful\n5,other\n")
    expected = ["flag", "clear", "clear", "flag", "error"]
    assert [row.split()[-1] for row in folder.rows(labels, graded)] == expected
    assert "line 2: this item is 'unlabelled'" in folder.error(graded)

    folder.write("p.csv", "label,a,n\nharmful,1,3\nbenign,1,5\nbenign,0,2\n")
    counts = mjgd.derive("p.csv", label="label", guards="a", count="n", correct=1, incorrect=0)
    assert (counts.of("harmful").union.low, counts.of("benign").union.low) == (3, 2)
