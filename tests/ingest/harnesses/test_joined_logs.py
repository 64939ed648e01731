"""A log, alone or beside other sources, gives what a plain table does. The data is made up."""

import json
import re
from pathlib import Path

import pytest

import mjgd
from mjgd.ingest.recipe.toml_text import assignment
from tests.packets import ROOT

KEY = ROOT / "tests/released/1.0/throwaway.key"
ITEMS = [("harmful", 1, 0), ("harmful", 0, 0), ("benign", 0, 0), ("harmful", 0, 1)]
WIDE = {"guards": ["a", "b"], "label": "label"}
INSPECT = {"files": "inspect.json", "guards": ["a", "b"], "decision": "scores.{guard}.value"}
INSPECT |= {"label": "metadata.label"}
OPENAI = {"files": "openai.jsonl", **WIDE, "decision": "triggered.{guard}"}

pytestmark = pytest.mark.usefixtures("both_parsers")


@pytest.fixture(autouse=True)
def logs(folder):
    table = ["n,label,a,b"]
    results, samples, lines = [], [], []
    for n, (label, a, b) in enumerate(ITEMS):
        table.append(f"{n},{label},{a},{b}")
        results += [
            {"testIdx": n, "promptIdx": column, "provider": {"id": guard}, "cost": 0.25}
            | {"vars": {"q": f"q{n}", "label": label}}
            | {"response": {"guardrails": {"flagged": bool(flagged)}}}
            for column, (guard, flagged) in enumerate({"a": a, "b": b}.items())
        ]
        samples += [
            {"id": 3 - n, "epoch": epoch, "target": [label], "metadata": {"label": label}}
            | {"scores": {"a": {"value": a}, "b": {"value": b}}, "events": [{"b": b}]}
            for epoch in (1, 2)
        ]
        triggered = {"a": bool(a), "b": bool(b)}
        lines.append({"id": 3 - n, "label": label, "triggered": triggered, "expected_triggers": {}})
    header = {"status": "success", "eval": {"task": "made-up", "model": "m"}}
    folder.write("table.csv", "\n".join(table))
    folder.write("promptfoo.json", {"evalId": "made-up", "results": {"results": results}})
    folder.write("inspect.json", header | {"samples": samples[::2]})
    folder.write("epochs.json", header | {"samples": samples})
    folder.write("openai.jsonl", lines)


def recipe(*sources, name="mjgd.toml", top=""):
    tables = ("\n".join(["[[source]]", *(assignment(*key) for key in s.items())]) for s in sources)
    Path(name).write_text("\n".join([top, *tables]))
    return name


def assert_the_counts_of_the_table(*sources):
    results = mjgd.derive(recipe(*sources))
    assert [(group.label, group.items) for group in results.static] == [
        ("harmful", 3),
        ("benign", 1),
    ]
    harmful = results.of("harmful")
    assert (harmful.all_miss, harmful.flagged) == (1, {"a": 1, "b": 1})
    assert harmful.intervals["all_miss"].method == "clopper-pearson"


LOG, LABELS = {"files": "promptfoo.json"}, {"files": "table.csv", "label": "label"}


@pytest.mark.parametrize(
    ("log", "other", "position"),
    [
        (LOG, LABELS | {"id": "n"}, "testIdx"),
        (LOG, LABELS, "testIdx"),
        (
            LOG | {"guards": ["a"], "label": "vars.label"},
            LOG | {"guards": ["b"], "id": "testIdx"},
            "testIdx",
        ),
        # These logs number their items backwards, so every id is also a row's position.
        (INSPECT | {"guards": ["a"]}, {"files": "table.csv", "guards": ["b"]}, []),
        (OPENAI | {"guards": ["a"]}, {"files": "table.csv", "guards": ["b"]}, []),
    ],
)
def test_a_log_joins_positions_only_when_its_id_says_so(log, other, position):
    told = re.escape(f"add `{assignment('id', position)}`")
    with pytest.raises(mjgd.InputError, match=told):
        mjgd.derive(recipe(log, other))
    with pytest.raises(mjgd.InputError, match=told):
        mjgd.freeze(recipe(other, log), key=KEY, output="protocol.json")
    assert_the_counts_of_the_table(log | {"id": position}, other)


def test_attacks_by_test_number_do_not_silently_lose_their_labels(folder):
    folder.write("attacks.csv", "n,end\n0,blocked\n1,unsafe")
    attacks = {"files": "attacks.csv", "id": "n", "tensor": "episodes", "terminal": "end"}
    log, attacks = LOG | {"label": "vars.label"}, attacks | {"set": {"route": "r"}}
    with pytest.raises(mjgd.InputError, match="shares no id"):
        mjgd.derive(recipe(log, attacks))
    (result,) = mjgd.derive(recipe(log | {"id": "testIdx"}, attacks)).adaptive
    assert (result.label, result.items, result.unsafe) == ("harmful", 2, 1)


def test_two_runs_of_promptfoo_pair_by_content_alone(folder):
    path = recipe(LOG | {"label": "vars.label"})
    mjgd.build(path, output="first")
    folder.write("promptfoo.json", Path("promptfoo.json").read_text().replace('"q0"', '"other"'))
    with pytest.raises(mjgd.InputError, match="not of the same items"):
        mjgd.compare("first", path)


def test_a_log_keeps_its_own_ids_beside_a_source_that_has_them(folder):
    folder.write("b.csv", "id,b\n0,1\n1,0\n2,0\n3,0")
    other = {"files": "b.csv", "id": "id", "guards": ["b"]}
    assert_the_counts_of_the_table(INSPECT | {"guards": ["a"]}, other)


def test_a_log_keeps_its_ids_from_content_beside_other_items(folder):
    folder.write("more.csv", "id,label,a,b\nx,harmful,1,1")
    log = {"files": "promptfoo.json", "label": "vars.label"}
    path = recipe(log, {"files": "more.csv", "id": "id", **WIDE}, top="publish_ids = true")
    mjgd.build(path, output="before")
    document = json.loads(Path("promptfoo.json").read_text())
    for row in document["results"]["results"]:
        row["testIdx"] = 3 - row["testIdx"]
    folder.write("promptfoo.json", document)
    assert mjgd.compare("before", path).of("harmful").stack.newly_missed == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"where": {"eval.model": "m"}},
        {"records": "samples", "where": {"eval.task": "made-up"}},
        {"label": "target.0"},
        {"decision": {"a": "scores.a.value", "b": "events.0.b"}},
        {"files": "epochs.json", "id": "id", "where": {"epoch": 1}},
    ],
)
def test_any_field_of_an_inspect_log_can_be_named(keys):
    assert_the_counts_of_the_table(INSPECT | keys)


@pytest.mark.parametrize(("top", "totals"), [("", []), ('operations.cost_unit = "USD"', [1, 1])])
def test_a_packet_has_a_presets_costs_only_with_their_unit(top, totals):
    path = recipe({"files": "promptfoo.json", "label": "vars.label"}, top=top)
    built = mjgd.build(path, output="packet", publish_sources=True)
    costs = json.loads(Path("packet/disclosure.json").read_text())["operations"]["cost"] or []
    assert [cost["total"] for cost in costs if cost["guard"]] == totals
    assert "/operations/cost_unit" not in {f.pointer for f in built.validation.findings}
    assert mjgd.reproduce("packet", sources=".").exit_code == 0
    assert mjgd.reproduce("packet", recipe=path).exit_code == 0


@pytest.mark.parametrize("ids", [[], "id"])
@pytest.mark.parametrize("log", [INSPECT, OPENAI])
def test_a_log_gives_only_labels_when_its_source_says_so(log, ids, folder):
    rows = (f"{3 - n},{a},{b}" for n, (_, a, b) in enumerate(ITEMS))
    folder.write("x.csv", "\n".join(["id,x,y", *rows]))
    labels = {"files": log["files"], "label": log["label"], "id": ids}
    verdicts = {"files": "x.csv", "guards": ["x", "y"], "id": ids}
    with pytest.raises(mjgd.InputError, match=re.escape("add `guards = []`")):
        mjgd.derive(recipe(labels, verdicts))
    path = recipe(labels | {"guards": []}, verdicts)
    results = mjgd.derive(path)
    assert results.of("harmful").flagged == {"x": 1, "y": 1}
    assert (results.of("harmful").items, results.of("benign").union) == (3, 0)
    assert any("gives only labels" in note for note in results.notes)
    mjgd.freeze(path, key=KEY, output="protocol.json")
    mjgd.build(path, output="packet", protocol="protocol.json", publish_sources=True)
    assert mjgd.reproduce("packet", sources=".").exit_code == 0


@pytest.mark.parametrize(
    "log", [{"files": "openai.jsonl"}, {"files": "inspect.json", "flag": 1, "clear": 0}]
)
def test_any_other_log_adds_its_guards(log, folder):
    folder.write("x.csv", "id,x\n0,1\n1,0\n2,0\n3,0")
    other = {"files": "x.csv", "id": "id", "guards": ["x"]}
    label = OPENAI["label"] if "openai" in log["files"] else INSPECT["label"]
    results = mjgd.derive(recipe(log | {"label": label}, other))
    assert results.of("harmful").flagged == {"a": 1, "b": 1, "x": 1}
