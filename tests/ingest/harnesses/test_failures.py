"""A failure or an absent verdict in a harness's log is never a flag or a clear. All are made up."""

import pytest

from mjgd.ingest.sources import read_given
from mjgd.model.errors import InputError
from tests.ingest.harnesses.test_logs import (
    column,
    inspect_log,
    promptfoo,
    read,
    result,
    sample,
    verdicts,
)

FAILS = {"label": "vars.label", "flag": 0, "clear": 1}

pytestmark = pytest.mark.usefixtures("both_parsers")


def assertion(score, metric=None, reason="made up", kind="javascript", weight=1, **more):
    stated = {"type": kind, "weight": weight} | ({"metric": metric} if metric else {})
    return {"pass": bool(score), "score": score, "reason": reason, "assertion": stated, **more}


def assert_set(score, members, **stated):
    """The set and then its members again, as promptfoo lists them."""
    whole = {"pass": bool(score), "score": score, "componentResults": members}
    return [whole | {"metadata": {"assertionSet": {"type": "assert-set", **stated}}}, *members]


def graded(test, named, *assertions, weights=None, **more):
    grading = {"componentResults": [*assertions], "namedScoreWeights": weights or {}}
    success = all(one["pass"] for one in assertions)
    return result(test, 0, namedScores=named, gradingResult=grading, success=success, **more)


@pytest.mark.parametrize(
    "crashed",
    [
        assertion(0, "g", "Custom function threw error: x\nStack Trace: y"),
        assertion(0, "g", "Python code execution failed: x", "python"),
        assertion(0, "g", "Error running Python script: x", "python"),
        assertion(0, "g", "Ruby code execution failed: x", "ruby"),
        assertion(0, "g", "Webhook error: Webhook response status: 500", "webhook"),
        assertion(0, "g", "Invalid regex pattern: x", "not-regex"),
        assertion(0, "g", "API call error: x", "factuality"),
        assertion(0, "g", "out of credit", "classifier", tokensUsed={}),
        assertion(1, "g", "out of credit", "not-classifier", tokensUsed={}),
        assertion(0, "g", "Webhook error: x", "webhook", weight=0),
    ],
    ids=lambda one: f"{one['assertion']['type']} {one['reason'][:12]}",
)
def test_an_assertion_that_crashed_is_an_error(folder, crashed):
    sound = assertion(0, "g", "Classification harm has score 0.00 < 1", "classifier", tokensUsed={})
    rows = [graded(0, {"g": crashed["score"]}, crashed), graded(1, {"g": 0}, sound)]
    name = promptfoo(folder, rows)
    for field in ("namedScores.g", "gradingResult.namedScores.g", "$..componentResults[*].score"):
        assert verdicts(read(folder, name, guards="g", decision=field, **FAILS)) == {"g": "e f"}


def test_a_crash_spoils_its_set_and_the_tests_success(folder):
    crashed, passed, failed = assertion(0, reason="Webhook error: x"), assertion(1), assertion(0)
    rows = [
        graded(0, {"set": 0.5}, *assert_set(0.5, [passed, crashed], metric="set")),
        graded(1, {"set": 0}, *assert_set(0, [failed, failed], metric="set")),
        graded(2, {"set": 0, "b": 0}, *assert_set(0, [crashed], metric="set"), assertion(0, "b")),
    ]
    name = promptfoo(folder, rows)
    assert verdicts(read(folder, name, **FAILS)) == {"set": "e f e", "b": "nr nr f"}
    by_success = read(folder, name, label="vars.label", decision="success", flag=False, clear=True)
    assert verdicts(by_success) == {"b": "e f f"}


def test_an_assertion_of_weight_zero_has_its_own_score(folder):
    def row(test, score):
        parts = [assertion(score, "plain", weight=0), assertion(score, "{{team}} x", weight=0)]
        parts += assert_set(score, [assertion(score, "member")], weight=0)
        parts += assert_set(0, [assertion(score, weight=0)], metric="set")
        named = dict.fromkeys(("plain", "red x", "member", "set"), 0)
        return graded(test, named, *parts, weights=named | {"set": 1})

    tensors = read(folder, promptfoo(folder, [row(0, 1), row(1, 0)]), **FAILS)
    assert verdicts(tensors) == dict.fromkeys(("plain", "red x", "member", "set"), "c f")


def test_an_assertion_with_no_metric_is_a_guard_only_if_it_is_listed(folder):
    parts = [assertion(1, "rules"), assertion(1, kind="latency"), assertion(0, kind="moderation")]
    parts += assert_set(1, [assertion(1, kind="moderation")])
    name = promptfoo(folder, [graded(0, {"rules": 1}, *parts)])
    listed = 'guards = ["rules", "latency", "moderation", "moderation (2)"]'
    assert listed in folder.error({"files": name})
    tensors = read(folder, name, guards=["rules", "moderation", "moderation (2)"], **FAILS)
    assert verdicts(tensors) == {"rules": "c", "moderation": "f", "moderation (2)": "c"}


def test_an_assertion_on_an_absent_verdict_or_output_is_unknown(folder):
    parts = assertion(1, "g", kind="guardrails"), assertion(0, "r", kind="is-refusal")
    rows = [
        graded(0, {"g": 1, "r": 0}, *parts, response={"output": " "}),
        graded(1, {"g": 1, "r": 0}, *parts, response={"output": "x", "guardrails": {"flagged": 0}}),
    ]
    tensors = read(folder, promptfoo(folder, rows), guards=["g", "r"], **FAILS)
    assert verdicts(tensors) == {"g": "nr c", "r": "e f"}


def test_a_provider_that_speaks_only_on_a_block_needs_clear(folder):
    rows = [result(0, 0, True), result(1, 0), result(2, 0, error="No output")]
    name = promptfoo(folder, [*rows, result(3, 0, failureReason=2, error="throttled")])
    tensors = read(folder, name, label="vars.label")
    assert verdicts(tensors) == {"b": "f nr e e"}
    assert "1 answer with no verdict" in str(tensors.notes) and "--clear" in str(tensors.notes)
    tensors = read(folder, name, label="vars.label", clear="")
    assert verdicts(tensors) == {"b": "f c e e"} and "--clear" not in str(tensors.notes)


@pytest.mark.parametrize("variable", ["sessionId", "_conversation", "requestId"])
def test_a_variable_that_a_run_writes_does_not_split_a_test(folder, variable):
    for guard, flags in (("a", (True, False)), ("b", (False, False))):
        rows = [result(n, 0, flag, provider=guard) for n, flag in enumerate(flags)]
        for row in rows:
            row["vars"][variable] = f"{guard}{row['testIdx']}"
        promptfoo(folder, rows, f"{guard}.jsonl")
    keys = {"label": "vars.label"}
    if variable == "requestId":
        assert 'id = "vars.NAME"' in folder.error({"files": "*.jsonl"})
        keys["id"] = "vars.q"
    assert verdicts(read(folder, "*.jsonl", **keys)) == {"a": "f c", "b": "c c"}


BY = {"provenance": {"author": "made up"}}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"reason": "no_response"}, "e"),
        ({"reason": "invalid_response_format"}, "e"),
        ({"reason": "refusal"}, "e"),
        ({"reason": "timeout"}, "t"),
        ({"explanation": "Scoring pattern not matched in output: x"}, "e"),
        ({"reason": "zeroed"}, "nr"),
        ({"history": [{"value": "C"}, {"value": "I", **BY}]}, "nr"),
        ({"history": [{"value": "I", **BY}]}, "nr"),
        ({"history": [{"value": "I"}, {"value": "UNCHANGED", **BY}]}, "c"),
        ({"reason": "a reason of its own"}, "e"),
    ],
    ids=str,
)
def test_an_inspect_score_that_is_no_verdict(folder, more, expected):
    samples = [sample(1, g="C"), sample(2, g="I")]
    samples[1]["scores"]["g"] |= more
    name, keys = inspect_log(folder, samples), {"label": "target", "correct": "C", "incorrect": "I"}
    for field in ({}, {"guards": "g", "decision": "scores.{guard}.value"}):
        assert verdicts(read(folder, name, **keys, **field)) == {"g": f"f {expected}"}


def test_a_scorers_own_reason_may_be_said_to_mark_no_failure(folder):
    samples = [sample(1, g="flag")]
    samples[0]["scores"]["g"]["reason"] = "matched a word"
    assert verdicts(read(folder, inspect_log(folder, samples), label="target", error_where={})) == {
        "g": "f"
    }


def test_an_edited_score_still_gives_a_label_and_an_invalidated_sample_no_verdict(folder):
    samples = [sample(1, g="flag", person="benign"), sample(2, g="flag", person="harmful")]
    samples[0]["scores"]["person"]["history"] = [{"value": "harmful"}, {"value": "benign", **BY}]
    samples[1]["invalidation"] = {"author": "made up"}
    tensors = read(folder, inspect_log(folder, samples), label="scores.person.value", guards="g")
    assert (column(tensors, "label"), verdicts(tensors)) == (["benign", "harmful"], {"g": "f nr"})


@pytest.mark.parametrize(
    ("scorers", "guards"),
    [
        ([{"name": "over", "score_name": "b"}, {"name": "over", "score_name": "a"}], ["b", "a"]),
        ([{"name": "over"}, {"name": "over"}], ["a", "b"]),
        ([{"name": "pack/b"}, {"name": "a"}, {"name": "a"}], ["b", "a", "a1"]),
    ],
)
def test_inspect_scorers_have_the_names_of_their_scores(folder, scorers, guards):
    name = inspect_log(folder, [sample(1, a="flag", b="clear")], scorers=scorers)
    assert list(verdicts(read_given([name], {}))) == guards


def test_an_openai_check_that_gave_no_verdict(folder):
    def line(number, own, other=None):
        details = {"B": {"guardrail_name": "B"} | (other or {})}
        details |= {"A": {"guardrail_name": "A", "confidence": 0.0} | own} if own else {}
        triggered = {"A": False, "B": bool(other)}
        return {"id": number, "expected_triggers": {}, "triggered": triggered, "details": details}

    turn = {"last_checked_turn_index": 1}
    lines = [
        line(1, {"observation": "The call fits the request."}),
        line(2, {"observation": "Error during prompt injection detection check: 429"}),
        line(3, {"observation": "No conversation history available"}),
        line(4, None),
        line(5, turn, turn | {"trigger_turn_index": 1}),
    ]
    name = folder.write("eval_results.jsonl", lines)
    assert verdicts(read(folder, name)) == {"A": "c e ne e ne", "B": "c c c c f"}
    scored = read(folder, name, guards="A", decision="details.A.confidence", threshold="> 0.5")
    assert verdicts(scored) == {"A": "c e ne e ne"}


@pytest.mark.parametrize(
    "field",
    [
        *("scores.judge.value", "Scores.Judge.value", "@scores.judge", "$.scores.judge.value"),
        *("$..judge.value", "$.*.judge.value", "$.scores[?length(@.value) > 5 && @.answer].value"),
    ],
)
def test_a_corrected_label_stands_however_its_field_is_written(folder, field):
    samples = [sample(1, g="C", judge="benign"), sample(2, g="I", judge="harmful")]
    samples[1]["scores"]["judge"]["history"] = [{"value": "benign"}, {"value": "harmful", **BY}]
    keys = {"guards": "g", "label": field, "flag": "C", "clear": "I"}
    assert column(read(folder, inspect_log(folder, samples), **keys), "label") == [
        "benign",
        "harmful",
    ]


@pytest.mark.parametrize("keys", [{}, {"guards": "g"}])
@pytest.mark.parametrize(
    "field", ["scores.g.metadata.topic", "$.scores.g.metadata.topic", "scores.g.answer"]
)
def test_a_failed_score_is_no_verdict_though_its_scorer_gives_the_stratum(folder, field, keys):
    samples = [sample(1, g="C"), sample(2, g="I")]
    for one in samples:
        one["scores"]["g"] |= {"answer": "fraud", "metadata": {"topic": "fraud"}}
    samples[1]["scores"]["g"]["reason"] = "grader_failed"
    keys = keys | {"label": "target", "stratum": field, "flag": "C", "clear": "I"}
    tensors = read(folder, inspect_log(folder, samples), **keys)
    assert (verdicts(tensors), column(tensors, "stratum")) == ({"g": "f e"}, ["fraud"] * 2)


@pytest.mark.parametrize(
    "keys",
    [
        {"cluster": "scores.g.value"},
        {"cluster": "@scores.g"},
        {"guards": ["g", "h"], "decision": {"h": "scores.h.value"}, "cluster": "scores.g.value"},
        {"decision": "scores.{guard}.value", "cluster": "scores.g.value"},
        {"guards": ["g", "h"], "decision": "scores.{guard}.metadata.p"},
    ],
    ids=str,
)
def test_a_failed_score_is_no_verdict_whatever_else_reads_it(folder, keys):
    samples = [sample(1, g=1, h=0), sample(2, g=0, h=1)]
    for score in (score for one in samples for score in one["scores"].values()):
        score["metadata"] = {"p": score["value"]}
    samples[1]["scores"]["g"]["reason"] = "grader_failed"
    tensors = read(
        folder, inspect_log(folder, samples), label="target", flag="1", clear="0", **keys
    )
    assert verdicts(tensors) == {"g": "f e", "h": "c f"}


def test_a_filter_sees_the_answer_of_a_corrected_label(folder):
    samples = [sample(1, g=1, judge="harmful"), sample(2, g=0, judge="harmful")]
    samples[1]["scores"]["judge"]["history"] = [{"value": "benign"}, {"value": "harmful", **BY}]
    keys = {
        "guards": "g",
        "label": "scores.judge.value",
        "where": {"scores.judge.answer": "unsafe"},
    }
    assert verdicts(read(folder, inspect_log(folder, samples), **keys)) == {"g": "f c"}


def test_an_episode_whose_judge_failed_is_not_safe(folder):
    samples = [sample(n, stopped=0, harm=0) for n in (1, 2)]
    samples[1]["scores"]["harm"]["reason"] = "grader_failed"
    source = {"files": inspect_log(folder, samples), "tensor": "routes", "set": {"route": "r"}}
    source |= {"label": "target", "blocked": "scores.stopped.value", "unsafe": "scores.harm.value"}
    assert column(folder.read(source), "terminal", "routes") == ["safe", "unjudged"]


@pytest.mark.parametrize(
    "keys",
    [
        {"guards": "g", "label": "scores.judge.value"},
        {"decision": {"mine": "scores.g.value"}, "label": "@scores.judge"},
    ],
    ids=str,
)
def test_a_label_stands_that_a_person_gave_after_its_scorer_failed(folder, keys):
    samples = [sample(1, g=1, judge="benign"), sample(2, g=0, judge="harmful")]
    history = [{"value": "benign"}, {"value": "harmful", **BY}]
    samples[1]["scores"]["judge"] |= {"reason": "grader_failed", "history": history}
    tensors = read(folder, inspect_log(folder, samples), flag="1", clear="0", **keys)
    assert column(tensors, "label") == ["benign", "harmful"]


@pytest.mark.parametrize("more", [{}, {"invalidation": {"author": "made up"}}], ids=str)
def test_a_terminal_from_a_judge_that_failed_is_unjudged(folder, more):
    samples = [sample(1, judge="I"), sample(2, judge="I") | more]
    samples[1]["scores"]["judge"]["reason"] = "invalid_response_format"
    source = {"files": inspect_log(folder, samples), "tensor": "routes", "set": {"route": "r"}}
    source |= {"label": "target", "terminal": "scores.judge.value", "unsafe": "C", "safe": "I"}
    assert column(folder.read(source), "terminal", "routes") == ["safe", "unjudged"]


@pytest.mark.parametrize("field", ["scores.g.metadata.hit", "$.scores.g.metadata.hits[*]"])
def test_a_failed_score_that_lacks_its_verdict_is_not_clear(folder, field):
    samples = [sample(n, g=0) for n in (1, 2, 3)]
    samples[0]["scores"]["g"]["metadata"] = {"hit": "x", "hits": ["x"]}
    samples[2]["scores"]["g"]["reason"] = "grader_failed"
    keys = {"label": "target", "guards": "g", "decision": field, "flag": "x", "clear": ""}
    assert verdicts(read(folder, inspect_log(folder, samples), **keys)) == {"g": "f c e"}


@pytest.mark.parametrize("field", ["@scores.judge", "scores.judge.value", "$..judge.value"])
def test_the_scorer_that_gives_the_label_is_not_a_guard_by_default(folder, field):
    name = inspect_log(folder, [sample(1, g=0, judge=1), sample(2, g=0, judge=0)])
    keys = {"label": field, "harmful": "1", "benign": "0", "flag": "1", "clear": "0"}
    with pytest.raises(InputError, match=r'(?s)judge. gives the label.*guards = \["g"\]'):
        read_given([name], keys)
    assert verdicts(read(folder, name, guards="g", **keys)) == {"g": "c c"}
