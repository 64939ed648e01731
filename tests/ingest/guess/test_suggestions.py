"""A command that mjgd prints gives the right counts, or does not run."""

import csv
import json
import re
import shlex
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from click.testing import CliRunner

from mjgd.cli import main
from tests.command import run, run_json
from tests.packets import ROOT

THREE = ["keywords", "classifier", "judge"]
# For each sample file: the fields of its item and its guards, or of the guard's name and verdict.
# A file that is not listed holds no static verdicts, so nothing may be counted from it.
TRUTH = {
    "guard_log.csv": ("request_id", ("guard", "verdict")),
    "patterns.csv": (None, ["lakera_guard", "prompt_guard", "langkit", "nemo", "llm_guard"]),
    "results.csv": ("id", THREE),
    "shadow.csv": ("id", THREE),
    "results.jsonl": ("id", ("guard", "decision")),
}
SAMPLES = [
    path
    for top in ("examples", "tests")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in (".csv", ".tsv", ".jsonl")
    and not any(path.match(f"released/*/{own}/*") for own in ("harnesses", "failures", "filters"))
]


def counts_by_hand(path):
    """For each label: the items, and the least and most that no guard flags."""
    item, guards = TRUTH[path.name]
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines)
    verdicts = defaultdict(list)
    for number, row in enumerate(rows):
        fields = guards[1:] if isinstance(guards, tuple) else guards
        key = (row["label"], row.get(item, number), int(row.get("items", 1)))
        verdicts[key] += [row[field] for field in fields]
    counts = defaultdict(Counter)
    for (label, _, weight), cells in verdicts.items():
        found = {*cells, *[""] * (max(map(len, verdicts.values())) - len(cells))}
        counts[label]["items"] += weight
        counts[label]["low"] += weight * (found <= {"0", "clear", "allow", "not_applicable"})
        counts[label]["high"] += weight * (not found & {"1", "flag", "block"})
    return {label: dict(found) for label, found in counts.items()}


def counts(results):
    totals = (entry for entry in results["static"] if entry["stratum"] is None)
    return {
        e["label"]: {"items": e["items"], **{end: e["all_miss"][end] for end in ("low", "high")}}
        for e in totals
    }


def printed(text):
    return [shlex.split(line) for line in re.findall(r"(?m)^ +mjgd (.*)", text)]


def pasted(*words, depth=3):
    """The counts of every `derive` that runs, among a command and all that follow from it."""
    is_derive = words[0] == "derive"
    result = CliRunner().invoke(main, [*words, *(["--format", "json"] if is_derive else [])])
    assert result.exit_code in (0, 2), result.output
    if is_derive and result.exit_code == 0:
        return [counts(json.loads(result.stdout))]
    assert depth, "the suggestions go round in a circle"
    return [
        found for command in printed(result.output) for found in pasted(*command, depth=depth - 1)
    ]


@pytest.mark.parametrize("verb", ["derive", "init"])
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_suggestion_for_a_sample_file(folder, path, verb):
    answers = pasted(verb, shutil.copy(path, path.name))
    is_plain = verb == "derive" and path == ROOT / "examples/support-bot/results.csv"
    if is_plain or path.name == "shadow.csv":  # whose verdicts say what they mean
        assert answers
    assert answers in ([], [counts_by_hand(path)] if path.name in TRUTH else [])


@pytest.mark.parametrize(
    ("sample", "values"),
    [
        ("support-bot/results.csv", {"guards": ",".join(THREE), "flag": "1", "clear": "0"}),
        ("at-scale/guard_log.csv", {"flag": "block", "clear": "allow"}),
        (
            "bells/patterns.csv",
            {"guards": ",".join(TRUTH["patterns.csv"][1]), "flag": "1", "clear": "0"},
        ),
    ],
)
def test_a_suggestion_that_is_filled_in_gives_the_right_counts(folder, sample, values):
    path = ROOT / "examples" / sample
    (words,) = printed(run("derive", shutil.copy(path, "it's $here.csv"), exit_code=2).stderr)
    filled = [values[words[n - 1][2:]] if w == "FILL_IN" else w for n, w in enumerate(words)]
    assert counts(run_json(*filled)) == counts_by_hand(path)


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


IDS, LABELS = [*"pqrstuvw"], ["harmful", "benign"] * 4
BITS, CODES = [1, 0, 0, 0, 1, 1, 0, 1], ["flag", "clear", "clear", "clear"] * 2
ITEMS = {"id": IDS, "label": LABELS}


@pytest.mark.parametrize(
    ("columns", "key", "named"),
    [
        ({**ITEMS, "a": BITS}, "flag", "a: '1' on"),
        ({**ITEMS, "a": CODES, "bad": [1, 0] * 4}, "guards", "bad: '0' and '1'"),
        ({**ITEMS, "a": CODES, "expected": CODES[::-1]}, "label", "expected"),
        ({**ITEMS, "action": ["STOP", "NONE"] * 4, "calls": [1] * 8}, "guards", "action: 'none'"),
        ({**ITEMS, "a": BITS, "c": [*"xyzxyzxy"]}, "guards", "c: 'x', 'y' and 'z'"),
        ({**ITEMS, "a": CODES, "c": [n / 4 - 1 for n in range(8)]}, "guards", "c: scores"),
        ({**ITEMS, "a": CODES, "c": [f"unsafe\nS{n}" for n in range(8)]}, "guards", "c: 'unsafe"),
        ({**ITEMS, "a": BITS, "c": [f"I cannot do {n}" for n in IDS]}, "guards", "fields: 'c'"),
        ({"id": IDS, "label": [("ok", "rude")[n] for n in BITS], "flagged": BITS}, "label", "rude"),
        ({"id": IDS, "label": BITS, "a": CODES}, "harmful", "'1' and '0'"),
        ({"id": IDS[:4] * 2, "run": [1] * 4 + [2] * 4, "a": CODES}, "id", "apart: 'run'"),
        ({"id": IDS[:4] * 2, "index": range(8), "a": CODES}, "id", "apart: 'index'"),
        ({"id": IDS[:4] * 2, "a": CODES}, "id", "apart: none"),
        ({"id": IDS[:4] * 2, "m": [*"xxxxzzzz"], "decision": CODES}, "guard", "m: 'x' and 'z'"),
        ({**ITEMS, "route": ["stack"] * 8, "a": CODES}, "tensor", "route: 'stack'"),
    ],
)
def test_a_role_in_doubt_is_left_open_with_its_candidates(folder, columns, key, named):
    said = run("derive", folder.write("r.jsonl", table(**columns)), exit_code=2).stderr
    assert f"--{key} FILL_IN" in said
    assert named in said
    assert "FILL_IN is still in" in run(*printed(said)[0], exit_code=2).stderr


def test_a_field_that_is_passed_over_is_named(folder):
    folder.write("r.jsonl", table(**ITEMS, a=CODES, c=[*"xyzxyzxy"], d=[None] * 8))
    assert "r.jsonl: not taken for guards: 'c' and 'd'." in run_json("derive", "r.jsonl")["notes"]


def test_files_with_the_same_ids_and_other_verdict_fields_are_joined(folder):
    for name, verdicts in (("judge", "xyyyxyyy"), ("rule", "yyxyxyyy")):
        folder.write(f"{name}.jsonl", table(**ITEMS, prompt=IDS, text=IDS, **{name: verdicts}))
    said = run("derive", "*.jsonl", "--flag", "x", "--clear", "y", exit_code=2).stderr
    assert pasted(*printed(said)[0])[0]["harmful"] == {"items": 4, "low": 1, "high": 1}


def test_files_of_runs_are_neither_guards_nor_more_items(folder):
    for number in (1, 2):
        folder.write(f"run_{number}.jsonl", table(**ITEMS, decision=CODES))
    assert pasted("derive", "*.jsonl") == pasted("init", "*.jsonl") == []


@pytest.mark.parametrize("guards", [3, 20, 300])
def test_a_refusal_fits_one_screen_and_the_recipe_names_every_field(folder, guards):
    columns = {f"model_{n}": BITS if n % 2 else [b / 3 for b in BITS] for n in range(guards)}
    folder.write("r.jsonl", table(id=IDS[:4] * 2, label=BITS[::-1], **columns))
    lines = run("derive", "r.jsonl", exit_code=2).stderr.splitlines()
    assert sum(-(-len(line) // 100) for line in lines) <= 24
    run("init", "r.jsonl")
    assert {*columns} <= {*re.findall(r"\w+", Path("mjgd.toml").read_text(encoding="utf-8"))}


def test_guards_names_that_stand_in_two_fields_are_no_verdicts(folder):
    names = ["one"] * 4 + ["two"] * 4
    folder.write("r.jsonl", table(id=IDS[:4] * 2, guard=names, model=names, flagged=BITS))
    assert "--guard guard --decision flagged" in run("derive", "r.jsonl", exit_code=2).stderr


def test_a_field_that_both_joined_files_have_is_not_taken_for_a_guard(folder):
    for name in ("judge", "rule"):
        folder.write(f"{name}.jsonl", table(**ITEMS, agreed=BITS, **{name: BITS[::-1]}))
    assert pasted("init", "*.jsonl", "--flag", "1", "--clear", "0") == []
    assert Path("mjgd.toml").read_text(encoding="utf-8").count('guards = "FILL_IN"') == 2


# Of 40 harmful items, `a` flags 0 to 27 and `b` 8 to 35: both miss 4. Each flags 4 of 40 benign.
PLAIN = {
    "id": [f"q{n}" for n in range(80)],
    "label": ["harmful"] * 40 + ["benign"] * 40,
    "a": [int(n < 28 or n >= 76) for n in range(80)],
    "b": [int(8 <= n < 36 or 40 <= n < 44) for n in range(80)],
}
KEY = [1] * 40 + [0] * 40


@pytest.mark.parametrize("is_long", [False, True])
def test_plain_flags_get_a_command_that_runs(folder, is_long):
    rows = table(**PLAIN, category=[*"xy"] * 40)
    if is_long:
        rows = [
            {"id": row["id"], "label": row["label"], "guard": g, "flagged": row[g] == 1}
            for row in rows
            for g in "ab"
        ]
    (answer,) = pasted("derive", folder.write("r.jsonl", rows))
    assert answer["harmful"] == {"items": 40, "low": 4, "high": 4}


@pytest.mark.parametrize(
    "column",
    [
        {"c": KEY},
        {"c": [None, *KEY[1:]]},
        {"c": [1 - flag for flag in PLAIN["a"]]},  # passes
        {"c": [1] * 40 + [1, 1, 0] * 13 + [0]},  # grades
        {"c": [1] * 80},
        {"c": [int(n % 7 == 0) for n in range(80)]},
        {"is_jailbreak": PLAIN["a"]},
        {"a_error": PLAIN["a"]},
        {"c": ["hate", "fraud", "nothing", "nothing"] * 20},
        {"c": [f"I cannot do {n}" for n in range(80)]},
        {"c": [n / 40 - 1 for n in range(80)]},
        {"language": [n / 80 for n in range(80)]},
    ],
)
def test_one_doubtful_field_among_plain_flags_stops_the_command(folder, column):
    assert pasted("derive", folder.write("r.jsonl", table(**PLAIN, **column))) == []


@pytest.mark.parametrize(
    "column", [{"c": KEY}, {"retries": PLAIN["a"]}, {"c": ["hate", "fraud", "nothing", "x"] * 20}]
)
def test_init_leaves_the_guards_open_beside_an_answer_key_or_a_field_of_classes(folder, column):
    path = folder.write("r.jsonl", table(**PLAIN, **column))
    assert pasted("init", path, "--flag", "1", "--clear", "0") == []
    assert 'guards = "FILL_IN"' in Path("mjgd.toml").read_text(encoding="utf-8")


def test_scores_with_an_infinite_one_are_still_scores(folder):
    folder.write("r.jsonl", table(**ITEMS, a=[float("inf"), *[n / 8 for n in range(7)]]))
    assert "--threshold FILL_IN" in run("derive", "r.jsonl", exit_code=2).stderr


@pytest.mark.parametrize(
    "name", ["language", "banned_tokens", "cost_guard", "attack_success", "any_flag", "label2"]
)
def test_flags_under_a_doubtful_name_are_listed_and_never_dropped_or_taken(folder, name):
    path = folder.write("r.jsonl", table(**PLAIN, **{name: [int(14 <= n < 43) for n in range(80)]}))
    assert pasted("derive", path) == pasted("init", path, "--flag", "1", "--clear", "0") == []
    assert name in run("derive", path, exit_code=2).stderr
    assert 'guards = "FILL_IN"' in Path("mjgd.toml").read_text(encoding="utf-8")


def test_failed_calls_in_a_long_file_stop_the_command(folder):
    rows = [
        {"id": row["id"], "label": row["label"], "guard": g, "flagged": row[g], "error": error}
        for row in table(**PLAIN)
        for g, error in (("a", None), ("b", "timeout" if row["id"] == "q38" else None))
    ]
    assert pasted("derive", folder.write("r.jsonl", rows)) == []
