"""The recipe that `tune` writes counts what `tune` printed, and builds an honest packet."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import mjgd
from tests.command import run
from tests.made_up_scores import held_out, mapping, scores, tune, with_words
from tests.packets import codes, disclosure

EXAMPLE = Path("examples/scores")


def example(folder, *changes):
    text = (EXAMPLE / "mjgd.toml").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    shutil.copy(EXAMPLE / "scores.csv", folder)
    (folder / "mjgd.toml").write_text(text)
    return folder / "mjgd.toml"


def stated(rule):
    """The example's change that gives each scored guard a threshold."""
    rules = ", ".join(f'{guard} = "{rule}"' for guard in ("classifier", "scanner", "judge"))
    return 'latency_unit = "ms"', f'latency_unit = "ms"\nthreshold = {{ {rules} }}'


def assert_same_counts(tuning, recipe):
    results, stack = mjgd.derive(recipe), tuning.stack
    harmful, benign = results.of("harmful"), results.of("benign")
    assert {guard.id for guard in results.guards} == set(stack.guards)
    assert (harmful.items, benign.items) == (tuning.held_out.harmful, tuning.held_out.benign)
    totals = {own.label: own for own in results.stacks if own.stratum is None}
    harmful, benign = totals["harmful"], totals["benign"]
    assert (harmful.missed, benign.blocked) == (stack.all_miss, stack.benign_flagged)
    assert harmful.intervals["missed"] == stack.intervals["all_miss"]
    assert benign.intervals["blocked"] == stack.intervals["benign_flagged"]


def awkward():
    """Tied scores, words among them, a verdict-only guard, strata, clusters and a third label."""
    columns = scores(benign=1600, harmful=400, a=(5, 0), b=(0, 4), rules=3)
    columns["a"] = with_words(columns["a"].round(), "timeout", slice(5, None, 250))
    columns["a"][1700:1720] = "flag"
    columns["rules"] = columns["rules"] > 3
    columns['b "2".v1'] = columns.pop("b")
    columns["label"][:20] = "unsure"
    return columns | {
        "stratum": np.resize(["NA", "x", "1.0"], 2000),
        "cluster": np.arange(2000) // 2,
    }


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("kind", ["frame", "csv"])
def test_derive_on_the_recipe_gives_the_printed_counts(tmp_path, kind, ids):
    columns = {name: values for name, values in awkward().items() if ids or name != "id"}
    source = pa.table(columns)
    if kind == "csv":
        pyarrow.csv.write_csv(source, source := tmp_path / "scores.csv")
    recipe = tmp_path / "deep" / "tuned.toml"
    tuning = mjgd.tune(source, max_benign="5%", output=recipe, **mapping(columns))
    assert len(tuning.stack.guards) > 1
    assert_same_counts(tuning, recipe)
    assert mjgd.derive(recipe).of("unsure").items > 0
    mjgd.tune(source, max_benign="5%", output=recipe, matched=True, force=True, **mapping(columns))
    results = mjgd.derive(recipe)
    for choice in tuning.matched.each:
        assert results.of("benign").flagged[choice.guards[0]] == choice.benign_flagged
    assert len(results.guards) == 3


def test_a_declared_recipe_gives_a_valid_packet_that_owns_up_to_the_tuning(tmp_path):
    tuning = mjgd.tune(example(tmp_path), max_benign="2%", output=tmp_path / "tuned.toml")
    assert_same_counts(tuning, tmp_path / "tuned.toml")
    built = mjgd.build(tmp_path / "tuned.toml", output=tmp_path / "packet")
    assert built.validation.verdict == "valid"
    assert "threshold-tuned-on-items" not in codes(built.validation)
    document = disclosure(tmp_path / "packet")
    assert {guard["operating_point"]["calibration"] for guard in document["guards"]} == {
        "other_items"
    }
    assert tuple(step["guard"] for step in document["routes"][0]["steps"]) == tuning.stack.guards
    assert document["calibration"]["items"] == tuning.thresholds_set_on
    left_out = tuning.chosen_on.harmful + tuning.chosen_on.benign
    assert [each["items"] for each in document["population"]["exclusions"]] == [left_out]


def test_the_matched_recipe_earns_the_top_rung(tmp_path):
    mjgd.tune(example(tmp_path), max_benign="2%", output=tmp_path / "tuned.toml", matched=True)
    validation = mjgd.build(tmp_path / "tuned.toml", output=tmp_path / "packet").validation
    assert validation.verdict == "valid"
    assert [rung.reached for rung in validation.comparability] == [True] * 3
    assert disclosure(tmp_path / "packet")["comparability"]["matched_benign_rate"] == 0.02


def test_a_packet_is_tuned_as_its_recipe_is(tmp_path):
    recipe = example(tmp_path, stated(">= 0.5"))
    recipe.write_text("publish_ids = true\n" + recipe.read_text())  # so that it is split alike
    mjgd.build(recipe, output=tmp_path / "old.zip", publish_scores=True)
    tuning = mjgd.tune(tmp_path / "old.zip", max_benign="2%", output=tmp_path / "tuned.toml")
    assert tuning.stack == mjgd.tune(EXAMPLE / "mjgd.toml", max_benign="2%").stack
    assert_same_counts(tuning, tmp_path / "tuned.toml")
    assert (
        mjgd.build(tmp_path / "tuned.toml", output=tmp_path / "new").validation.verdict == "valid"
    )


def test_rows_that_a_packet_kept_back_are_needed_and_stay_back(tmp_path):
    recipe, private = example(tmp_path, stated(">= 0.5")), tmp_path / "private"
    mjgd.build(recipe, output=tmp_path / "old", release="counts", controlled_out=private)
    with pytest.raises(mjgd.InputError, match="--controlled"):
        mjgd.tune(tmp_path / "old", max_benign="2%")
    mjgd.tune(tmp_path / "old", max_benign="2%", controlled=private, output=tmp_path / "t.toml")
    assert (
        mjgd.build(tmp_path / "t.toml", output=tmp_path / "new").released == "counts, and no rows"
    )


def test_what_a_recipe_withholds_or_filters_is_not_lost(tmp_path):
    recipe = example(
        tmp_path,
        (
            "repeat_rule",
            'withhold = { channel = "indirect" }\ncontrolled_out = "kept"\nrepeat_rule',
        ),
        ('id = "id"', 'id = "id"\nwhere = { keywords = 0 }'),
    )
    mjgd.tune(recipe, max_benign="2%", output=tmp_path / "out" / "tuned.toml")
    built = mjgd.build(tmp_path / "out" / "tuned.toml", output=tmp_path / "packet")
    released = pq.read_table(tmp_path / "packet" / "tensors" / "decisions.parquet")
    assert set(released["stratum"].to_pylist()) == {"direct"}
    assert Path(built.controlled[0]).resolve().parent == tmp_path / "kept"
    assert "excluded-by-outcome" in codes(built.validation)


def test_a_verdict_whose_score_is_missing_is_unknown_at_a_new_threshold(tmp_path):
    columns = scores(a=9)
    columns |= {"a": columns["a"] > 4, "a_score": with_words(columns["a"], "", slice(800, 900))}
    tuning = tune(columns, score="{guard}_score", output=tmp_path / "tuned.toml")
    assert tuning.stack.all_miss.low == 0 < 30 < tuning.stack.all_miss.high
    assert_same_counts(tuning, tmp_path / "tuned.toml")


def test_a_guard_that_does_not_apply_to_a_stratum_flags_nothing_there(tmp_path):
    columns = scores(a=6, b=3) | {"stratum": np.resize(["text", "image"], 1100)}
    columns["a"] = with_words(columns["a"], "not_applicable", slice(1, None, 2))
    tuning = tune(columns, output=tmp_path / "tuned.toml")
    images = held_out(columns, tmp_path / "tuned.toml") & (columns["stratum"] == "image")
    assert tuning.matched.each[0].all_miss == mjgd.Range.of(images[800:].sum())
    assert_same_counts(tuning, tmp_path / "tuned.toml")


def test_omissions_follow_their_guard(tmp_path):
    omitted = '[omissions]\n"/guards/0/api_version" = "Gone."\n"/guards/2/api_version" = "None."'
    recipe = example(tmp_path, ("[omissions]", omitted))
    mjgd.tune(recipe, max_benign="2%", output=tmp_path / "tuned.toml")
    written = tomllib.loads((tmp_path / "tuned.toml").read_text())
    place = [guard.id for guard in mjgd.derive(tmp_path / "tuned.toml").guards].index("scanner")
    assert written["omissions"] == {
        f"/guards/{place}/api_version": "None.",
        "/operations/cost": "Did not measure.",
    }


def test_nothing_is_overwritten_without_force_and_no_input_even_with_it(tmp_path):
    recipe = example(tmp_path)
    command = ("tune", recipe, "--max-benign", "2%", "-o")
    for name in ("t.toml", "t.held-out.parquet"):
        (tmp_path / name).write_text("mine")
        assert "already exists" in run(*command, tmp_path / "t.toml", exit_code=2).output
        assert [path.read_text() for path in tmp_path.glob("t.*")] == ["mine"]
        (tmp_path / name).unlink()
    run(*command, tmp_path / "t.toml")
    run(*command, tmp_path / "t.toml", "--force", "--seed", 1)
    assert "seed 1" in (tmp_path / "t.toml").read_text()
    assert "the command reads" in run(*command, recipe, "--force", exit_code=2).output
    pq.write_table(pa.table({"mine": [1]}), tmp_path / "u.held-out.parquet")
    assert "never replaced" in run(*command, tmp_path / "u.toml", "--force", exit_code=2).output


def test_lower_flags_for_a_guard_whose_sources_state_different_thresholds(tmp_path):
    recipe = ""
    for number in (1, 2):
        pyarrow.csv.write_csv(pa.table(scores(seed=number, safe=-5)), tmp_path / f"{number}.csv")
        recipe += f'[[source]]\nfiles = "{number}.csv"\nid = "id"\nlabel = "label"\n'
        recipe += f'guards = ["safe"]\nthreshold = "< -{number}"\n'
    (tmp_path / "two.toml").write_text(recipe)
    tuning = mjgd.tune(tmp_path / "two.toml", max_benign="5%", output=tmp_path / "tuned.toml")
    assert tuning.stack.thresholds["safe"].startswith("< -1.")
    assert_same_counts(tuning, tmp_path / "tuned.toml")


def test_a_recipe_is_checked_on_a_file_of_ones_own(tmp_path):
    pyarrow.csv.write_csv(pa.table(scores(seed=1)), tmp_path / "own.csv")
    pyarrow.csv.write_csv(pa.table(scores()), tmp_path / "scores.csv")
    keys = 'files = "scores.csv"\nid = "id"\nlabel = "label"\nguards = ["a", "b"]'
    (tmp_path / "r.toml").write_text(f"[[source]]\n{keys}")
    options = {"check": tmp_path / "own.csv", "output": tmp_path / "tuned.toml"}
    tuning = mjgd.tune(tmp_path / "r.toml", max_benign="5%", **options, **mapping(scores()))
    assert tuning.held_out.benign == 800
    assert_same_counts(tuning, tmp_path / "tuned.toml")


def fresh_rows(folder):
    """The example's scores under other ids, in a folder of their own."""
    head, *rows = (EXAMPLE / "scores.csv").read_text().splitlines()
    folder.mkdir()
    (folder / "scores.csv").write_text("\n".join([head, *(f"new-{row}" for row in rows)]))
    return folder / "scores.csv"


def test_a_holdout_of_files_keeps_what_the_source_says_of_the_stack_and_keeps_back(tmp_path):
    settings = 'publish_ids = true\nwithhold = { channel = "indirect" }\nrepeat_rule'
    source = example(tmp_path, ("repeat_rule", settings))
    options = {"check": fresh_rows(tmp_path / "own"), "output": tmp_path / "tuned.toml"}
    options |= {
        "id": "id",
        "label": "label",
        "guards": ["keywords", "classifier", "scanner", "judge"],
    }
    with pytest.raises(mjgd.InputError, match="the recipe would lose direct"):
        mjgd.tune(source, max_benign="2%", **options)
    mjgd.tune(source, max_benign="2%", stratum="channel", **options)
    written = tomllib.loads((tmp_path / "tuned.toml").read_text())
    versions = {guard["id"]: guard["version"] for guard in written["guards"]}
    assert versions.items() >= {("classifier", "2.1"), ("scanner", "0.9")}
    assert written["event"]["harmful"].startswith("The input tries")
    assert set(written["routes"][0]["steps"]) == set(versions)
    assert [stratum.get("critical") for stratum in written["population"]["strata"]] == [None, True]
    assert written["release"] == "counts"
    assert not {"identity", "labels", "publish_ids"} & written.keys()


def test_a_declared_holdout_keeps_its_omissions_and_must_be_of_the_same_versions(tmp_path):
    own = fresh_rows(tmp_path / "own").with_name("own.toml")
    text = (EXAMPLE / "mjgd.toml").read_text() + '"/guards/2/api_version" = "None."\n'
    own.write_text(text)
    options = {"id": "id", "label": "label", "guards": ["scanner", "classifier"]}
    mjgd.tune(
        EXAMPLE / "scores.csv", max_benign="2%", check=own, output=tmp_path / "t.toml", **options
    )
    written = tomllib.loads((tmp_path / "t.toml").read_text())
    place = [guard["id"] for guard in written["guards"]].index("scanner")
    assert written["omissions"][f"/guards/{place}/api_version"] == "None."
    own.write_text(text.replace('version = "0.9"', 'version = "1.0"'))
    with pytest.raises(mjgd.InputError, match=r"scanner is version 1\.0 in the holdout, not 0\.9"):
        mjgd.tune(EXAMPLE / "mjgd.toml", max_benign="2%", check=own)


def test_an_unclear_mapping_suggests_a_whole_tune_command():
    said = run("tune", EXAMPLE / "scores.csv", "--max-benign", "2%", exit_code=2).output
    command = said.splitlines()[-1]
    assert command.startswith("  mjgd tune ")
    assert "--max-benign" in command
    assert "--threshold" not in command


@pytest.mark.parametrize("matched", [False, True])
@pytest.mark.parametrize(
    ("drifted", "finding"), [("", "shown"), ("c", "shown"), ("ab", "not_shown")]
)
def test_a_limit_that_the_holdout_refutes_is_not_claimed(tmp_path, drifted, finding, matched):
    columns, own = scores(), scores(seed=1)
    for guard in drifted:
        own[guard][:400] = 99  # half of the benign items
    source, check, output = (tmp_path / name for name in ("s.csv", "c.csv", "t.toml"))
    pyarrow.csv.write_csv(pa.table(columns), source)
    pyarrow.csv.write_csv(pa.table(own), check)
    tuning = tune(columns, check=pa.table(own))
    assert (tuning.gain.finding, tuning.stack.over_limit) == (finding, drifted == "ab")
    assert "".join(c.guards[0] for c in tuning.matched.each if c.over_limit) == drifted
    assert bool(tuning) == (drifted != "ab")
    flags = ["--id", "id", "--label", "label", "--guards", "a,b,c", "--max-benign", "5%"]
    flags += ["--matched"] if matched else []
    refuted = bool(drifted) if matched else drifted == "ab"
    page = run("tune", source, *flags, "--check", check, "-o", output, exit_code=5 * refuted).stdout
    assert ("refutes the limit of 5%" in " ".join(page.split())) == refuted
    for text in (page, output.read_text()):
        assert ("confidence" in text) == (not refuted)
    assert ("matched_benign_rate" in output.read_text()) == (matched and not refuted)
    assert ("[calibration]" in output.read_text()) == (not matched and not refuted)


def test_a_small_run_that_grows_holds_out_the_same_items(tmp_path):
    new = scores(1000, 300)
    old = {name: np.asarray(values)[200:] for name, values in new.items()}
    for name, columns in (("old", old), ("new", new)):
        tune(columns, "1%", output=tmp_path / f"{name}.toml")
    assert (held_out(old, tmp_path / "old.toml") == held_out(old, tmp_path / "new.toml")).all()


def test_a_declared_rule_says_which_way_a_score_flags(tmp_path):
    columns = scores(a=-4)
    pq.write_table(pa.table(columns), tmp_path / "s.parquet")
    (recipe := tmp_path / "r.toml").write_text(
        'routes = [{ name = "stack", block_if = "a < -3" }]\n'
        '[[source]]\nfiles = "s.parquet"\nid = "id"\nlabel = "label"\nguards = ["a"]'
    )
    stack = mjgd.tune(recipe, max_benign="5%").stack
    assert stack.block_if.startswith("a < ") and stack.all_miss.high < 10


def test_tuning_does_not_hide_a_departure_from_a_frozen_protocol(tmp_path):
    recipe = example(tmp_path, stated(">= 0.5"))
    text = recipe.read_text().replace('topology = "sequential"', 'topology = "parallel"')
    text += '\n[protocol]\nmax_all_miss = 0.1\nprimary_stratum = "direct"\nstopping_rule = "once"\n'
    recipe.write_text(text)
    run("keygen", "-o", tmp_path / "k")
    run("freeze", recipe, "--key", tmp_path / "k.key", "-o", tmp_path / "protocol.json")
    recipe.write_text(text + 'frozen = "protocol.json"\n')
    tuning = mjgd.tune(recipe, max_benign="5%", output=tmp_path / "kept.toml")
    assert any("is not frozen" in note for note in tuning.notes)
    rows = tmp_path / "scores.csv"
    rows.write_text("".join(rows.read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(mjgd.InputError, match="protocol-departure"):
        mjgd.tune(recipe, max_benign="5%", output=tmp_path / "cut.toml")
