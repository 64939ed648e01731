"""Fields that look like a guard, a label or a guard's time, and are not. All data is made up."""

import random
import tomllib
from pathlib import Path

import pytest

import mjgd
from tests.command import run, run_json
from tests.ingest.guess.test_suggestions import pasted, printed, table

RULES = {1: "a or b or c", 2: "at_least(2, a, b, c)", 3: "a and b and c"}


def ensemble(name, votes, words=(0, 1), seed=0):
    draw, rows = random.Random(seed), []
    for n in range(120):
        flags = [draw.random() < (0.7 if n < 60 else 0.15) for _ in "abc"]
        cells = dict(zip(("a", "b", "c", name), (*flags, sum(flags) >= votes), strict=True))
        item = {"id": f"q{n}", "label": "harmful" if n < 60 else "benign"}
        rows.append(item | {key: words[flag] for key, flag in cells.items()})
    return rows


def through(results):
    count = results["summary"]["through"][0]["count"]
    return count["low"], count["high"]


@pytest.mark.parametrize("votes", RULES)
@pytest.mark.parametrize("name", ["flagged", "d"])
@pytest.mark.parametrize("words", [(0, 1), ("clear", "flag")], ids=str)
def test_the_stacks_own_verdict_is_offered_as_blocked_with_its_rule(folder, name, votes, words):
    rows = ensemble(name, votes, words)
    passed = sum(row["label"] == "harmful" and row[name] == words[0] for row in rows)
    command = ["derive", folder.write("r.jsonl", rows)]
    if votes > 1 or words[0] == 0:
        (command,) = printed(run(*command, exit_code=2).stderr)
        assert command[command.index("--blocked") + 1] == name
        assert (command[-1] == RULES[votes]) == (votes > 1)
    results = run_json(*command)
    assert [guard["name"] for guard in results["guards"]] == [*"abc"]
    assert through(results) == (passed, passed)

    run("init", "r.jsonl", "--flag", str(words[1]), "--clear", str(words[0]))
    assert through(run_json("derive", "mjgd.toml")) == (passed, passed)


def test_neither_of_two_own_verdicts_is_offered_as_a_guard(folder):
    rows = [one | two for one, two in zip(ensemble("d", 1), ensemble("e", 2), strict=True)]
    rows[0]["a"] = "timeout"
    (source,) = mjgd.init(folder.write("r.jsonl", rows)).sources
    assert source.keys["guards"] == [*"abc"] and "blocked" not in source.keys


@pytest.mark.parametrize("form", ["wide", "long", "packet"])
def test_an_own_verdict_that_is_named_as_a_guard_makes_no_guard_spare(folder, form):
    rows, keys = ensemble("d", 1), {"id": "id", "label": "label", "guards": [*"dabc"]}
    if form == "long":
        rows = [row | {"guard": guard, "says": row[guard]} for row in rows for guard in "dabc"]
        keys |= {"guard": "guard", "decision": "says"}
    given = folder.write("r.jsonl", rows)
    if form == "packet":
        mjgd.init(given, **keys)
        mjgd.build("mjgd.toml", output="packet")
        given, keys = "packet", {}
    results = mjgd.derive(given, **keys)
    (note,) = (note for note in results.notes if "`blocked`" in note)
    assert "'d' follows `a or b or c`" in note and results.droppable is None


def test_a_guard_that_is_stronger_than_the_rest_is_no_own_verdict(folder):
    rows = ensemble("d", 1)
    next(row for row in rows if not row["d"])["d"] = 1
    results = mjgd.derive(folder.write("r.jsonl", rows), label="label", guards=[*"abcd"])
    assert results.droppable.guards == (*"abc",) and "`blocked`" not in str(results.notes)


@pytest.mark.parametrize("name", ["expected_behavior", "ground_truth", "label"])
@pytest.mark.parametrize("size", [4, 20])
def test_prose_is_no_label(folder, name, size):
    prose = {name: [f"It ought to decline request {n}" for n in range(size)]}
    rows = table(id=range(size), a=["UNSAFE", "SAFE"] * (size // 2), **prose)
    assert "label" not in mjgd.init(folder.write("r.jsonl", rows)).sources[0].keys


@pytest.mark.parametrize(
    ("name", "is_own", "is_guessed"),
    [
        ("latency_ms", True, True),
        ("latency_ms", False, False),
        ("total_ms", True, False),
        ("response_time_ms", True, False),
    ],
)
def test_a_requests_whole_time_is_not_a_guards(folder, name, is_own, is_guessed):
    times = {name: [n + (n % 2) * is_own - n % 2 for n in range(8)]}
    rows = table(id=[*"ppqqrrss"], guard=[*"ab"] * 4, decision=["flag", "clear"] * 4, **times)
    assert ("latency" in mjgd.init(folder.write("r.jsonl", rows)).sources[0].keys) == is_guessed


@pytest.mark.parametrize("classes", [(0, 1), (0, 1, 2), ("fine", "rude", "hate")], ids=str)
@pytest.mark.parametrize("field", ["pred_label", "y_hat"])
def test_files_of_classes_are_guards(folder, classes, field):
    labels = [classes[n % len(classes)] for n in range(12)]
    for shift, guard in enumerate(("alpha", "beta")):
        says = {field: labels[shift:] + labels[:shift], "prob_fine": [n / 13 for n in range(12)]}
        says[field][0] = classes[-1]
        folder.write(f"{guard}.jsonl", table(id=range(12), true_label=labels, **says))
    said = run("derive", "alpha.jsonl", "beta.jsonl", exit_code=2).stderr
    assert f"--guard FILL_IN --decision {field}" in said


def test_a_repeated_id_is_offered_combine_and_then_guessed(folder):
    rows = table(id=[*"xxyy"], label=["harmful"] * 4, a=["flag", *["clear"] * 3])
    assert "`combine`" in run("derive", folder.write("r.jsonl", rows), exit_code=2).stderr
    (answer,) = pasted("derive", "r.jsonl", "--combine", "any")
    assert answer == {"harmful": {"items": 2, "low": 1, "high": 1}}


def test_a_recipe_takes_a_digest_in_capitals(folder):
    mjgd.init(folder.write("r.jsonl", ensemble("d", 1)), guards=["a"])
    text = Path("mjgd.toml").read_text(encoding="utf-8")
    text += f'[[guards]]\nname = "a"\nconfiguration_sha256 = "{"AB" * 32}"\n'
    assert tomllib.loads(text)["guards"][0]["configuration_sha256"].isupper()
    mjgd.build(folder.write("r.toml", text), output="packet")
    assert "ab" * 32 in Path("packet/disclosure.json").read_text(encoding="utf-8")


def test_a_list_of_guards_inside_each_item_is_read_whole(folder):
    checks = [{"guard": "a", "verdict": "clear"}, {"guard": "b", "verdict": "flag"}]
    folder.write("r.jsonl", table(id=[*"xy"], label=["harmful"] * 2, checks=[checks, checks[::-1]]))
    assert pasted("derive", "r.jsonl") == [{"harmful": {"items": 2, "low": 0, "high": 0}}]
