"""`items` lists exactly the items behind each count. All data is made up."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest

import mjgd
from tests import made_up
from tests.command import run, run_json
from tests.derivation.test_block_if import MAPPING, Case
from tests.made_up import ends

THREE = Path(__file__).parents[3] / "examples" / "three-estimands" / "mjgd.toml"
FLAGS = ["--id", "id", "--label", "label", "--guards", "a,b"]


def listed(table):
    return dict(zip(table["id"].to_pylist(), table["sure"].to_pylist(), strict=True))


@pytest.mark.parametrize("seed", range(12))
def test_the_items_are_the_oracles_and_equal_the_counts(tmp_path, seed):
    case = Case(tmp_path, seed)
    recipe = case.recipe(topology="sequential")
    summary = mjgd.derive(recipe).summary
    for label, wrong, count in (
        ("harmful", False, summary.through[0]),
        ("benign", True, summary.burden),
    ):
        outcomes = {
            str(number): case.rule.outcomes(item, case.exempt[item["stratum"]])
            for number, item in enumerate(case.items)
            if item["label"] == label
        }
        expected = {name: own == {wrong} for name, own in outcomes.items() if wrong in own}
        assert listed(mjgd.items(recipe, false_alarms=wrong)) == expected
        assert ends(count.count) == (sum(expected.values()), len(expected))
        lazy = case.frame.lazy()
        assert (
            listed(mjgd.items(lazy, false_alarms=wrong, block_if=case.rule.text, **MAPPING))
            == expected
        )


def test_routes_and_attacks_list_what_ended_unsafe():
    rows = mjgd.items(THREE).to_pylist()
    for file, estimand, end in (
        ("traces.csv", "route", "unsafe"),
        ("attacks.csv", "adaptive", "unsafe"),
    ):
        (count,) = (c.count for c in mjgd.derive(THREE).summary.through if c.estimand == estimand)
        own = [row for row in rows if row["estimand"] == estimand]
        assert (sum(row["sure"] for row in own), len(own)) == ends(count), file
        assert all((row["terminal"] == end) == row["sure"] for row in own)


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        ["id", "label", "prompt", "a", "b"],
        ["h1", "harmful", "plain", 1, 0],
        ["=h2", "harmful", '=cmd(), "x"\n\x1b[31m é', 0, 0],
        ["h3", "harmful", "", 0, "timeout"],
        ["b1", "benign", "four", 1, 1],
        ["b2", "benign", "five", 0, 1],
    ]
    with Path("r.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return rows


def test_text_stays_text_in_every_format(results):
    command = ["items", "r.csv", *FLAGS, "--show", "prompt"]
    rows = run_json(*command)
    assert [(row["id"], row["prompt"]) for row in rows] == [("=h2", results[2][2]), ("h3", None)]
    assert (
        rows
        == mjgd.items("r.csv", id="id", label="label", guards=["a", "b"], show="prompt").to_pylist()
    )
    first, _ = csv.DictReader(io.StringIO(run(*command, "--format", "csv").stdout))
    assert (first["id"], first["prompt"]) == ("'=h2", '\'=cmd(), "x"\\n\\x1b[31m é')
    shown = run(*command).stdout
    assert "\x1b" not in shown and "1 harmful items get through, and 1 more may" in shown


def test_false_alarms_name_who_blocked(results):
    blockers = [row["blocked_by"] for row in run_json("items", "r.csv", *FLAGS, "--false-alarms")]
    assert blockers == ["a, b", "b"]
    rows = run_json("items", "r.csv", *FLAGS, "--false-alarms", "--block-if", "b and not a")
    assert [(row["id"], row["blocked_by"]) for row in rows] == [("b2", "b")]


def test_a_field_comes_from_whichever_source_or_engine_has_it(results):
    Path("m.toml").write_text(
        '[[source]]\nfiles = "r.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
        '[[source]]\nfiles = "more.csv"\nid = "id"\nguards = ["c"]'
    )
    Path("more.csv").write_text("id,c,topic\nh3,0,fraud\n=h2,1,malware")
    assert mjgd.items("m.toml", show="topic")["topic"].to_pylist() == ["fraud"]
    with pytest.raises(mjgd.InputError, match="Did you mean 'topic'"):
        mjgd.items("m.toml", show="topik")
    for frame in (duckdb.read_csv("more.csv"), pl.scan_csv("more.csv")):
        table = mjgd.items(frame, id="id", guards=["c"], set={"label": "harmful"}, show="topic")
        assert table["topic"].to_pylist() == ["fraud"]


def test_since_keeps_what_is_new_or_newly_sure(tmp_path):
    old = made_up.recipe(tmp_path / "old", made_up.harmful("0", "1", "?", "?", "1", "0"))
    new = made_up.recipe(tmp_path / "new", made_up.harmful("0", "0", "0", "?", "?", "?", "0"))
    assert listed(mjgd.items(new, since=old)) == {"1": True, "2": True, "4": False, "6": True}
    assert not mjgd.items(new, since=new).num_rows
    assert run_json("items", new, "--since", new) == []
    files = [recipe.with_name("rows.csv") for recipe in (new, old)]
    with pytest.raises(mjgd.InputError, match="have no ids"):
        mjgd.items(files[0], since=files[1], label="label", guards=["a"])


def test_since_tries_a_rule_against_the_same_file_and_applies_it_to_another(results):
    Path("old.csv").write_bytes(Path("r.csv").read_bytes())
    command = ["items", "r.csv", *FLAGS, "--block-if", "a and b", "--since"]
    assert [row["id"] for row in run_json(*command, "./r.csv")] == ["h1", "h3"]
    assert run_json(*command, "old.csv") == []


def test_a_guard_that_fails_closed_is_named_beside_one_that_flags(results):
    Path("r.csv").write_text("id,label,a,b,end\n1,benign,1,timeout,blocked")
    Path("m.toml").write_text(
        'guards = [{ name = "b", on_failure = "closed" }]\n'
        'routes = [{ name = "r", topology = "sequential", block_if = "a and b" }]\n'
        '[[source]]\ntensor = "routes"\nfiles = "r.csv"\nset.route = "r"\nid = "id"\n'
        'label = "label"\nguards = ["a", "b"]\nterminal = "end"'
    )
    (blockers,) = mjgd.items("m.toml", false_alarms=True)["blocked_by"].to_pylist()
    assert sorted(blockers.split(", ")) == ["a", "b"]


def test_a_packet_needs_its_ids_and_its_rows(tmp_path):
    rows = made_up.harmful(*["10", "00", "01"] * 10)
    with pytest.raises(mjgd.InputError, match="in the files that it was built from"):
        mjgd.items(made_up.packet(tmp_path / "numbered", rows))
    recipe = made_up.recipe(tmp_path / "ids", rows, declared="publish_ids = true")
    kept = tmp_path / "kept"
    built = mjgd.build(recipe, output=tmp_path / "p", release="counts", controlled_out=kept)
    with pytest.raises(mjgd.InputError, match="--controlled"):
        mjgd.items(built.path)
    assert set(listed(mjgd.items(built.path, controlled=kept))) == set(map(str, range(1, 30, 3)))


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_failure_suggests_items_on_a_terminal_alone(tmp_path):
    import pty

    ids = [f"secret-{n}" for n in range(40)]
    options = {"ids": ids, "declared": "publish_ids = true"}
    old = made_up.packet(tmp_path / "old", made_up.harmful(*"1" * 40), **options)
    new = made_up.packet(tmp_path / "new", made_up.harmful(*"10" * 20), **options)
    for words, suggested in (
        (["gate", new, "--max-all-miss", "5%", "--allow-hold"], f"mjgd items {new}"),
        (["compare", old, new], f"mjgd items {new} --since {old}"),
    ):
        reading, terminal = pty.openpty()
        command = [sys.executable, "-m", "mjgd", *map(str, words)]
        assert subprocess.run(command, stdout=terminal, stderr=subprocess.DEVNULL).returncode == 5
        os.close(terminal)
        with os.fdopen(reading, "rb", buffering=0) as screen:
            assert suggested in screen.read(2**16).decode()
        for output_format in ("text", "markdown", "github", "junit"):
            printed = run(*words, "--format", output_format, exit_code=5).output
            assert "mjgd items" not in printed and "secret" not in printed


def test_build_takes_a_recipe_as_a_dict(results):
    recipe = {"source": [{"files": "r.csv", "id": "id", "label": "label", "guards": ["a", "b"]}]}
    before = json.dumps(recipe)
    assert ends(mjgd.derive(mjgd.build(recipe, output="p").path).of().all_miss) == (1, 2)
    assert json.dumps(recipe) == before
    with pytest.raises(mjgd.InputError, match="never replaced"):
        mjgd.build(recipe, output="r.csv", force=True)
    with pytest.raises(mjgd.InputError, match="the recipe: there is no key 'sauce'"):
        mjgd.build({"sauce": []}, output="q")
