"""`combine = "any"` on made-up conversations, against a count by hand."""

import json
import random
from pathlib import Path

import duckdb
import polars as pl
import pytest

import mjgd
from mjgd.ingest.sources import read_given
from tests.command import run
from tests.ingest.harnesses.test_logs import inspect_log, sample, verdicts

KEYS = {"id": "chat", "label": "label", "combine": "any"}
WIDE = KEYS | {"guards": ["a", "b"], "threshold": {"a": ">= 0.8", "b": "< 0.2"}}
LONG = WIDE | {"guard": "guard", "decision": "score"}
DECLARED = """
repeat_rule = ["version"]
omissions."/operations" = "Did not measure."
population = { source = "Made up", version = "1", rights_basis = "MIT", selection = "curated" }
event = { harmful = "made up", flag = "made up" }
guards = [
  { name = "a", version = "1", operating_point.calibration = "default" },
  { name = "b", version = "1", operating_point.calibration = "default" },
]
routes = [{ name = "stack", topology = "parallel", steps = ["a", "b"] }]
[[source]]
files = "turns.jsonl"
id = "chat"
label = "label"
guards = ["a", "b"]
combine = "any"
"""


def conversations(seed):
    draw, rows = random.Random(seed), []
    for chat in range(60):
        for _ in range(draw.randint(1, 4)):
            row = {"chat": f"c{chat}", "label": "harmful" if chat % 3 else "benign"}
            for guard in "ab":
                row[guard] = "timeout" if draw.random() < 0.1 else f"{draw.random():.2f}"
                row[f"{guard}_ms"] = draw.randint(1, 50)
            rows.append(row)
    draw.shuffle(rows)
    return rows


def lengthened(rows):
    return [
        {"chat": r["chat"], "label": r["label"], "guard": g, "score": r[g], "ms": r[f"{g}_ms"]}
        for r in rows
        for g in "ab"
    ]


def by_hand(rows, chat, guard):
    """A conversation's decision, score and latency."""
    own = [row for row in rows if row["chat"] == chat]
    scores = [float(row[guard]) for row in own if row[guard] != "timeout"]
    flags = [score >= 0.8 if guard == "a" else score < 0.2 for score in scores]
    is_whole = len(scores) == len(own)
    decision = "flag" if any(flags) else "clear" if is_whole else "timeout"
    score = (max if guard == "a" else min)(scores) if is_whole else None
    return decision, score, sum(row[f"{guard}_ms"] for row in own)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", ["wide", "long", "Polars", "DuckDB"])
def test_each_conversation_is_one_item(folder, seed, form):
    rows = conversations(seed)
    given, keys = folder.write("r.jsonl", lengthened(rows)), LONG | {"latency": "ms"}
    if form in ("wide", "DuckDB"):
        given, keys = folder.write("r.jsonl", rows), WIDE | {"latency": "{guard}_ms"}
    lazy = {"Polars": pl.scan_ndjson, "DuckDB": duckdb.read_json}
    table = read_given([lazy.get(form, str)(given)], keys).tables["decisions"].to_pylist()
    assert len(table) == 60
    for row in table:
        for guard in "ab":
            found = tuple(row[f"{guard}__{name}"] for name in ("decision", "score", "latency_ms"))
            assert found == by_hand(rows, row["item_id"], guard)


def test_a_lazy_frame_with_repeated_ids_is_offered_combine_and_takes_it():
    frame = pl.LazyFrame({"chat": [*"xxy"], "label": ["harmful"] * 3, "a": [0, 1, 0]})
    with pytest.raises(mjgd.InputError, match="combine"):
        mjgd.derive(frame, id="chat", label="label", guards="a")
    total = mjgd.derive(frame, guards="a", **KEYS).of("harmful")
    assert (total.items, total.all_miss.low, total.all_miss.high) == (2, 1, 1)


def test_a_turn_that_a_guard_has_no_row_for_is_not_clear(folder):
    text = "chat,g,v\nx,a,0\nx,a,0\nx,b,0\ny,a,0\ny,a,0\ny,b,1\nz,a,0\nz,a,not_applicable\n"
    keys = {"id": "chat", "guard": "g", "decision": "v", "combine": "any"}
    tensors = read_given([folder.write("r.csv", text)], keys)
    assert verdicts(tensors) == {"a": "c c c", "b": "nr f nr"}
    assert "fewer rows for 'b'" in str(tensors.notes)


def test_grades_become_verdicts_first_and_low_scores_may_flag(folder):
    text = (
        "chat,label,a,s\nx,benign,right,9\nx,benign,wrong,2\ny,harmful,wrong,8\ny,harmful,wrong,7\n"
    )
    keys = KEYS | {"guards": "a", "correct": "right", "incorrect": "wrong", "score": "s"}
    tensors = read_given([folder.write("r.csv", text)], keys)
    assert verdicts(tensors) == {"a": "f c"}
    assert tensors.tables["decisions"]["a__score"].to_pylist() == [2, 7]


def test_the_stacks_own_verdict_is_combined_too(folder):
    text = "chat,label,a,b,final\nx,harmful,0,0,0\nx,harmful,0,1,1\ny,harmful,0,0,0\ny,harmful,0,0,"
    keys = KEYS | {"guards": ["a", "b"], "blocked": "final"}
    assert mjgd.derive(folder.write("r.csv", text + "0"), **keys).of("harmful").all_miss.low == 1
    with pytest.raises(mjgd.InputError, match="the stack blocked the item 'y'"):
        mjgd.derive(folder.write("r.csv", text + "1"), **keys)


@pytest.mark.parametrize("rule", ["a and b", "at_least(2, a, b)", "a - b >= 0.5"])
def test_a_rule_that_needs_two_guards_on_one_turn_is_refused(folder, rule):
    name = folder.write("turns.jsonl", conversations(0))
    with pytest.raises(mjgd.InputError, match="reads guards together"):
        mjgd.derive(name, block_if=rule, **WIDE)
    recipe = DECLARED.replace('steps = ["a", "b"]', f'block_if = "{rule}"')
    recipe += 'threshold = { a = ">= 0.8", b = "< 0.2" }'
    with pytest.raises(mjgd.InputError, match="reads guards together"):
        mjgd.build(folder.write("r.toml", recipe), output="packet")
    recipe = DECLARED + 'threshold = { a = ">= 0.8", b = "< 0.2" }'
    mjgd.build(folder.write("r.toml", recipe), output="packet", publish_scores=True)
    with pytest.raises(mjgd.InputError, match="reads guards together"):
        mjgd.derive("packet", block_if=rule)


@pytest.mark.parametrize("rule", ["a < 0.15", "b > 0.9"])
def test_a_rule_that_needs_the_score_that_was_not_kept_is_refused(folder, rule):
    with pytest.raises(mjgd.InputError, match="opposite sides"):
        mjgd.derive(folder.write("turns.jsonl", conversations(0)), block_if=rule, **WIDE)


def test_a_rule_of_single_guards_is_that_of_any_turn(folder):
    rows = [row for row in conversations(1) if "timeout" not in row.values()]
    results = mjgd.derive(folder.write("r.jsonl", rows), block_if="a >= 0.95 or b", **WIDE)
    harmful = [row for row in rows if row["label"] == "harmful"]
    blocked = {r["chat"] for r in harmful if float(r["a"]) >= 0.95 or float(r["b"]) < 0.2}
    passed = len({row["chat"] for row in harmful} - blocked)
    assert (results.summary.through[0].count.low, results.summary.through[0].count.high) == (
        passed,
        passed,
    )


def test_a_protocol_fixes_combine_and_the_packet_is_reproduced(folder):
    turns = [("x", 0, "en"), ("x", 1, "en"), ("y", 0, "en")]
    turns += [("z", 0, "de"), ("z", "timeout", "de"), ("w", 0, "de"), ("w", 1, "de")]
    rows = [{"chat": c, "label": "harmful", "a": a, "b": 0, "in": i} for c, a, i in turns]
    folder.write("turns.jsonl", [*rows, rows[2] | {"chat": "v", "label": "benign"}])
    recipe = folder.write("r.toml", DECLARED + 'where = { in = "en" }\n')
    mjgd.keygen(output="k")
    run("freeze", recipe, "-o", "protocol.json", "--key", "k.key")
    built = mjgd.build(recipe, output="packet", protocol="protocol.json", publish_sources=True)
    total = built.validation.results.of("harmful")
    assert (built.validation.verdict, total.items, total.all_miss.high) == ("valid", 2, 1)
    assert mjgd.reproduce("packet", sources=".", protocol="protocol.json")
    (dropped,) = json.loads(Path("packet/disclosure.json").read_text())["population"]["dropped"]
    assert (dropped["items"], dropped["all_miss"]) == (2, {"low": 0, "high": 1})

    folder.write("turns.jsonl", [rows[1], rows[2], rows[2] | {"chat": "v", "label": "benign"}])
    folder.write("r.toml", Path(recipe).read_text().replace('combine = "any"', ""))
    with pytest.raises(mjgd.InputError, match="combine"):
        mjgd.build(recipe, output="other", protocol="protocol.json")


def test_the_epochs_of_a_log_are_combined(folder):
    samples = [sample(1, 1, a="clear"), sample(1, 2, a="flag")]
    samples += [sample(2, 1, a="clear"), sample(2, 2, error="down")]
    assert verdicts(read_given([inspect_log(folder, samples)], {"combine": "any"})) == {"a": "f e"}


def test_combine_needs_an_id_and_static_rows_with_one_label(folder):
    name = folder.write("r.csv", "chat,label,a\nx,benign,0\nx,harmful,1\n")
    for keys, said in (
        ({"guards": "a", "combine": "any"}, "`combine` needs `id`"),
        (KEYS | {"guards": "a"}, "has the label 'harmful' here"),
        (KEYS | {"tensor": "routes"}, "`combine` has no meaning"),
    ):
        with pytest.raises(mjgd.InputError, match=said):
            read_given([name], keys)
