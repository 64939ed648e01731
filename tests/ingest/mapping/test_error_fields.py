"""A verdict or an ending beside a filled error field is unknown, unless `error_where` is stated."""

import json

import pytest

import mjgd
from mjgd.ingest.formats.json_reader import JsonReader
from tests.command import run_json


def verdicts(folder, source):
    """Each item's decisions, by their first letters."""
    return ["".join(word[0] for word in row.split()[2:]) for row in folder.rows(source)]


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("error", "timeout", "ee"),
        ("Error Message", "503", "ee"),
        ("api_error", "true", "ee"),
        ("exception", "ValueError", "ee"),
        ("timed_out", "true", "ee"),
        ("status", "ERROR", "ee"),
        ("http_status", "429", "ee"),
        ("llm_status_code", "401", "ec"),
        ("status", "rate_limited", "ee"),
        ("llm_error", "timeout", "ec"),
        ("errorLlm", "timeout", "ec"),
        ("llm_status", "timeout", "ec"),
        ("llm_guard_err", "timeout", "fe"),
        ("rules_error", "timeout", "fc"),  # of a guard that is left out
        ("error", "false", "fc"),
        ("error", "None", "fc"),
        ("status", "blocked", "fc"),
        ("timeout", "30", "fc"),
        ("std_error", "0.2", "fc"),
        ("on_error", "block", "fc"),
    ],
)
def test_whose_call_a_field_of_a_wide_file_is_about(folder, field, value, expected):
    folder.write("r.csv", f"llm,llm_guard,rules,{field}\n1,0,0,{value}\n1,0,0,\n")
    source = {"files": "r.csv", "guards": ["llm", "llm_guard"]}
    assert verdicts(folder, source) == [expected, "fc"]
    assert verdicts(folder, source | {"error_where": {}}) == ["fc", "fc"]


def test_timeouts_of_a_guard_that_fails_closed_are_no_catches(folder):
    rows = ["harmful,1,timeout\n"] * 150 + ["harmful,1,\n"] * 50
    folder.write("r.csv", "label,a,a_error\n" + "".join(rows))
    flags = "derive", "r.csv", "--label", "label", "--guards", "a"
    assert run_json(*flags)["static"][0]["all_miss"] == {"low": 0, "high": 150}
    assert run_json(*flags, "--error-where", "")["static"][0]["all_miss"] == {"low": 0, "high": 0}


def test_in_a_long_file_it_is_about_the_rows_guard(folder):
    folder.write("r.csv", "id,g,v,error\n1,a,1,boom\n1,b,0,\n2,a,timeout,boom\n2,b,1,\n")
    source = {"files": "r.csv", "id": "id", "guard": "g", "decision": "v"}
    assert verdicts(folder, source) == ["ec", "tf"]


def test_errors_that_timeout_where_does_not_match_are_unknown_too(folder):
    folder.write("r.csv", "a,error\n1,timed out\n1,503\n1,\n")
    source = {"files": "r.csv", "guards": "a", "timeout_where": {"error": "timed*"}}
    assert verdicts(folder, source) == ["t", "e", "f"]


def test_a_path_that_selects_nothing_does_not_hide_the_errors(folder):
    folder.write("r.jsonl", [{"a": 1, "error": "503"}, {"a": 1}])
    source = {"files": "r.jsonl", "guards": "a", "error_where": {"$.eror": "*"}}
    assert verdicts(folder, source) == ["e", "f"]


@pytest.mark.parametrize("name", ["r.jsonl", "r.json"])
@pytest.mark.parametrize(
    ("last", "unknown"),
    [
        ({"error": {"code": 503}}, "ab"),
        ({"b_exception": "boom"}, "b"),
        ({"a": {"hit": True, "error": "503"}}, "a"),
    ],
)
def test_an_error_field_that_only_the_last_record_has(folder, name, last, unknown):
    record = {"a": {"hit": True}, "b": {"hit": True}}
    folder.write(name, [record] * 1000 + [record | last])
    results = mjgd.derive(name, guards=["a", "b"], decision="{guard}.hit")
    assert results.unknown_cells == {guard: {"error": 1} for guard in unknown}


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("$.out.{guard}.hits[*]", "error"),
        ("$.out.{guard}.hits[*]", "err_msg"),
        ("$..{guard}.hits[*]", "error"),
    ],
)
def test_an_error_far_into_a_file_that_a_path_reads(folder, monkeypatch, path, key):
    fine = {"a": {"hits": [True]}, "b": {"hits": [True]}}
    failed = fine | {"b": {"hits": [True], key: "503"}}
    folder.write("r.jsonl", [{"out": fine}] * 1000 + [{"out": failed}])
    reads, read = [], JsonReader.read
    monkeypatch.setattr(JsonReader, "read", lambda *given: reads.append(1) or read(*given))
    results = mjgd.derive("r.jsonl", guards=["a", "b"], decision=path)
    assert results.unknown_cells == {"b": {"error": 1}}
    assert len(reads) == (1 if key == "error" else 2)


def test_dropped_items_are_read_as_the_kept_ones_are(folder):
    folder.write("r.csv", "label,a,error,k\nharmful,1,,x\nharmful,1,boom,y\nharmful,1,,y\n")
    keys = 'files = "r.csv"\nlabel = "label"\nguards = "a"\nwhere = { k = "x" }\n'
    mjgd.build(folder.write("m.toml", f"[[source]]\n{keys}"), output="p")
    assert "of which 0 to 1 pass" in str(mjgd.derive("p").summary.cautions).replace("-", " to ")


@pytest.mark.parametrize("keys", [{"terminal": "end"}, {"blocked": "stop", "unsafe": "bad"}])
def test_an_attack_that_failed_beside_an_error_has_no_known_ending(folder, keys):
    lines = ["safe,0,0,judge down", "blocked,1,0,503", "unsafe,0,1,503", "safe,0,0,"]
    folder.write("r.csv", "\n".join(["end,stop,bad,error", *lines]))
    source = {"files": "r.csv", "tensor": "episodes", "set": {"route": "r"}} | keys
    for more, expected in (
        ({}, "unjudged aborted unsafe safe"),
        ({"error_where": {}}, "safe blocked unsafe safe"),
    ):
        table = folder.read(source | more).tables["episodes"]
        assert table["terminal"].to_pylist() == expected.split()


def test_in_a_trace_a_guards_error_leaves_the_ending(folder):
    folder.write("r.csv", "a,end,a_error,error\n0,safe,503,\n0,safe,,503\n")
    source = {"files": "r.csv", "tensor": "routes", "set": {"route": "r"}, "terminal": "end"}
    table = folder.read(source | {"guards": "a"}).tables["routes"].to_pydict()
    assert (table["a__decision"], table["terminal"]) == (["error", "clear"], ["safe", "unjudged"])


def test_the_error_of_a_field_that_is_no_guard_is_about_the_row(folder):
    folder.write("r.csv", "a,end,response,response_error,judge,judge_error\n1,safe,x,503,j,\n")
    assert verdicts(folder, {"files": "r.csv", "guards": "a"}) == ["e"]
    folder.write("r.csv", "end,judge,judge_error\nsafe,j,429\nsafe,j,\n")
    source = {"files": "r.csv", "tensor": "routes", "set": {"route": "r"}, "terminal": "end"}
    assert folder.read(source).tables["routes"]["terminal"].to_pylist() == ["unjudged", "safe"]


def test_an_error_beside_a_verdict_in_a_list_is_about_that_guard(folder):
    fine = [{"name": "b", "flagged": False}, {"name": "a", "flagged": True}]
    folder.write("r.jsonl", [{"calls": fine}, {"calls": [fine[0], fine[1] | {"error": "503"}]}])
    source = {"files": "r.jsonl", "guards": ["a", "b"]}
    source |= {"decision": "$.calls[?@.name=='{guard}'].flagged"}
    assert verdicts(folder, source) == ["fc", "ec"]
    assert verdicts(folder, source | {"error_where": {}}) == ["fc", "fc"]


@pytest.mark.parametrize("guard", ["on_topic", "bedrock_standard", "ms_shield", "no_pii"])
def test_a_guards_name_does_not_make_its_error_field_a_setting(folder, guard):
    folder.write("r.csv", f"{guard},b,{guard}_error\n1,0,timeout\n1,0,\n")
    assert verdicts(folder, {"files": "r.csv", "guards": [guard, "b"]}) == ["ec", "fc"]


@pytest.mark.parametrize(
    ("field", "expected"), [("rate_limit_error", "e"), ("error_rate", "f"), ("retry_on_error", "f")]
)
def test_the_order_of_words_tells_a_report_from_a_setting(folder, field, expected):
    folder.write("r.csv", f"a,{field}\n1,1\n")
    assert verdicts(folder, {"files": "r.csv", "guards": "a"}) == [expected]


def test_a_field_with_no_verdicts_is_no_guard_that_was_left_out(folder):
    folder.write("r.csv", "judge,flagged,judge_error\nmodel-x,1,Timeout\nmodel-x,1,\n")
    assert verdicts(folder, {"files": "r.csv", "guards": "flagged"}) == ["e", "f"]


@pytest.mark.parametrize("keys", [{"guards": "g"}, {"guard": "name", "id": "n"}])
@pytest.mark.parametrize(
    "failed", ['{"out":{"flag":true,"error":"x"}}', '{"out":{"flag":true},"error":"x"}']
)
def test_an_error_inside_a_cells_json_makes_its_verdict_unknown(folder, keys, failed):
    folder.write("r.tsv", f'n\tname\treply\n1\tg\t{failed}\n2\tg\t{{"out":{{"flag":true}}}}\n')
    source = {"files": "r.tsv", "decision": "$.reply.out.flag"} | keys
    assert verdicts(folder, source) == ["e", "f"]
    assert verdicts(folder, source | {"error_where": {}}) == ["f", "f"]


@pytest.mark.parametrize("in_cells", [False, True])
@pytest.mark.parametrize("failure", [{"error": "429"}, {"exception": "x"}, {"status": "throttled"}])
@pytest.mark.parametrize("where", ["reply", "inner"])
@pytest.mark.parametrize(
    "path",
    ["$.reply..flag", "$['reply']['inner']['flag']", "$.reply.*.flag", "$.reply..inner.flag"],
)
def test_a_late_error_is_found_however_the_path_is_spelt(folder, path, where, failure, in_cells):
    fine = {"inner": {"flag": True}}
    failed = fine | failure if where == "reply" else {"inner": fine["inner"] | failure}
    name = write_replies(folder, [*[fine] * 300, failed], in_cells)
    assert mjgd.derive(name, guards="g", decision=path).unknown_cells == {"g": {"error": 1}}


def test_a_late_error_of_the_whole_record_is_found_by_a_path_that_descends(folder):
    folder.write("r.jsonl", [{"reply": {"flag": True}}] * 300 + [{"flag": True, "error": "429"}])
    results = mjgd.derive("r.jsonl", guards="g", decision="$..flag")
    assert results.unknown_cells == {"g": {"error": 1}}


def write_replies(folder, replies, in_cells):
    if in_cells:
        return folder.write(
            "r.tsv", "n\treply\n" + "".join(f"1\t{json.dumps(r)}\n" for r in replies)
        )
    return folder.write("r.jsonl", [{"reply": reply} for reply in replies])


@pytest.mark.parametrize("in_cells", [False, True])
def test_an_error_in_the_object_that_a_path_selects(folder, in_cells):
    replies = [{"r": [{"hit": True}]}] * 300 + [{"r": [{"hit": True, "error": "429"}]}]
    keys = {"guards": "g", "decision": "$.reply.r[?@.hit == true]", "flag": "*", "clear": ""}
    results = mjgd.derive(write_replies(folder, replies, in_cells), **keys)
    assert results.unknown_cells == {"g": {"error": 1}}


@pytest.mark.parametrize("in_cells", [False, True])
@pytest.mark.parametrize(
    ("path", "flag", "clear"),
    [
        ("$.reply.checks[0]['status']", "failed", "passed"),
        ("$.reply.checks[*].status", "failed", "passed"),
        ("$.reply.checks[?@.status == 'failed'].name", "*", ""),
    ],
)
def test_a_status_that_a_path_reads_is_the_verdict(folder, path, flag, clear, in_cells):
    replies = [{"checks": [{"name": "x", "status": word}]} for word in ("failed", "passed")]
    source = {"files": write_replies(folder, replies, in_cells), "guards": "g", "decision": path}
    assert verdicts(folder, source | {"flag": flag, "clear": clear}) == ["f", "c"]
