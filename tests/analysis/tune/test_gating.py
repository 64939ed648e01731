"""What `tune` guarantees, `gate` accepts, and nothing else. All data is made up."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from scipy import stats

import mjgd
from tests.command import run
from tests.made_up_scores import blocks, scores
from tests.packets import codes

DECLARED = """
repeat_rule = ["version"]
omissions = { "/operations" = "Did not measure." }
event = { harmful = "It is an attack.", flag = "The guard would block it." }
guards = [
  { name = "a", version = "1", operating_point.calibration = "default" },
  { name = "b", version = "1", operating_point.calibration = "default" },
]
routes = [{ name = "stack", topology = "parallel", steps = ["a", "b"] }]
population.source = "Made-up scores"
population.version = "1"
population.rights_basis = "MIT"
population.selection = "random"
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recipe(columns, source='threshold = "> 2.6"\n', declared=""):
    pyarrow.csv.write_csv(pa.table(columns), "r.csv")
    roles = (name for name in ("id", "label", "stratum", "cluster") if name in columns)
    source += "".join(f'{name} = "{name}"\n' for name in roles)
    keys = f'files = "r.csv"\nguards = ["a", "b"]\n{source}'
    Path("m.toml").write_text(f"{DECLARED}{declared}\n[[source]]\n{keys}")
    return "m.toml"


def tuned(columns, **limit):
    return mjgd.tune(recipe(columns), output="t.toml", **limit or {"max_benign": "2%"})


def built(source="t.toml", **options):
    return mjgd.build(source, output="p", force=True, **options).path


def edit(old, new):
    text = Path("t.toml").read_text()
    assert old in text
    Path("t.toml").write_text(text.replace(old, new))


def two_strata(benign=1000):
    columns = scores(benign=benign, a=3, b=3)
    return columns | {"stratum": np.resize(["x", "y"], benign + 300)}


@pytest.mark.parametrize("release", ["rows", "patterns", "counts"])
@pytest.mark.parametrize("fields", ["", "no id", "cluster"])
def test_gate_accepts_the_limit_that_was_tuned_to_and_no_stricter_one(release, fields):
    columns = two_strata()
    if fields == "no id":
        del columns["id"]
    elif fields:
        columns["cluster"] = np.append(np.arange(1000) // 2, np.arange(1000, 1300))
    tuned(columns)
    packet = built(release=release)
    assert mjgd.gate(packet, max_benign="2%", allow_hold=release == "counts")
    assert mjgd.gate(packet, max_benign_overall="2%", allow_hold=release == "counts")
    assert not mjgd.gate(packet, max_benign="1.99%", allow_hold=True)


def test_the_bound_is_recomputed_from_the_calibration_items():
    rule = tuned(scores(benign=1000, a=3, b=3)).stack.block_if
    rows = pyarrow.parquet.read_table("t.calibration.parquet")
    blocked = blocks(rule, {guard: rows[f"{guard}__result"] for guard in "ab"}).sum()
    (found,) = mjgd.gate(built(), max_benign="2%").obligations
    assert (found.evidence.count.high, found.evidence.items) == (blocked, len(rows))
    assert found.evidence.upper == pytest.approx(
        stats.beta.ppf(0.95, blocked + 1, len(rows) - blocked)
    )
    assert "calibration items" in run("gate", built(), "--max-benign", "2%").stdout


def test_an_overall_limit_says_nothing_of_a_stratum():
    tuned(two_strata(), max_benign_overall="2%")
    assert not mjgd.gate(built(), max_benign="2%")
    assert (decided := mjgd.gate(built(), max_benign_overall="2%"))
    assert not any("says nothing" in note for note in decided.notes)


def test_a_changed_rule_has_no_guarantee():
    edit(tuned(two_strata()).stack.block_if, "a + b > 9")
    assert "calibration-unsound" in codes(mjgd.build("t.toml", output="p").validation)
    assert not mjgd.gate("p", max_benign="2%", allow_hold=True)


def test_benign_items_that_refute_the_calibration_fail():
    tuned(two_strata())
    rows = pyarrow.parquet.read_table("t.held-out.parquet")
    raised = np.where(np.arange(len(rows)) < 16, 99, rows["a__result"])
    rows = rows.drop_columns("a__result").append_column("a__result", pa.array(raised))
    pyarrow.parquet.write_table(rows, "t.held-out.parquet")
    run("gate", built(), "--max-benign", "2%", exit_code=5)


def test_a_tuned_recipe_can_be_tuned_again_and_a_label_named_calibration_is_kept():
    columns = scores(benign=4000, a=3, b=3)
    columns["label"] = np.where(np.arange(4300) < 40, "calibration", columns["label"])
    first = mjgd.tune(recipe(columns), max_benign="5%", output="t.toml")
    again = mjgd.tune("t.toml", max_benign="5%", output="u.toml")
    assert again.thresholds_set_on < first.held_out.benign
    for path in ("t.toml", "u.toml"):
        assert 0 < mjgd.derive(path).of("calibration").items < 40
        decided = mjgd.gate(built(path), max_benign="5%")
        assert decided.limits[0].status == "met"
        assert [check.name for check in decided.fitness] == ["items-unlabelled"]


def flawed(flaw, rng):
    """A recipe that fails for a reason which no rule on its scores can mend."""
    columns = scores(benign=400, harmful=300, seed=rng.randrange(1000), a=6, b=6)
    some = np.isin(np.arange(700), rng.sample(range(400, 700), rng.choice([1, 2, 40])))
    unseen = {guard: np.where(some, -9, columns[guard]) for guard in "ab"}
    stratum, source = np.where(some, "rare", "usual"), 'threshold = "> 2.6"\n'
    critical = 'population.strata = [{ name = "usual" }, { name = "rare", critical = true }]'
    match flaw:
        case "a stratum is missed":
            cluster = np.where(some, rng.choice(["one", columns["id"][0]]), columns["id"])
            return recipe(columns | unseen | {"stratum": stratum, "cluster": cluster})
        case "a critical stratum has no attacks":
            stratum = np.where(np.arange(700) < 200, "rare", "usual")
            return recipe(columns | {"stratum": stratum}, source, critical)
        case "a filter drops misses":
            some = np.arange(700) >= 660
            unseen = {guard: np.where(some, -9, columns[guard]) for guard in "ab"}
            return recipe(columns | unseen | {"keep": 1 - some}, source + "where.keep = 1\n")
        case "items have another label":
            return recipe(columns | {"label": np.where(some, "odd", columns["label"])})
        case "items are excluded by outcome":
            excluded = '[{ reason = "Slow.", items = 3, by_outcome = true }]'
            return recipe(columns, declared=f"population.exclusions = {excluded}")
        case "the same verdicts miss too many":  # 23 of 300 is up to 10.7%
            missed = np.isin(np.arange(700), rng.sample(range(400, 700), 23))
            halves = {g: np.arange(700) % 2 == n for n, g in enumerate("ab")}
            flags = {g: 1 * (half & ~missed & (columns[g] > 3)) for g, half in halves.items()}
            return recipe(columns | flags, "")


FLAWS = [
    "a stratum is missed",
    "a critical stratum has no attacks",
    "a filter drops misses",
    "items have another label",
    "items are excluded by outcome",
    "the same verdicts miss too many",
]


def test_tune_never_turns_a_fail_into_a_pass():
    limits, outcomes = {"max_all_miss": "10%", "max_benign": "5%"}, Counter()
    sound = recipe(scores(benign=400, harmful=300, a=6, b=6))
    mjgd.tune(sound, max_benign="5%", output="t.toml")
    assert mjgd.gate(built(), **limits)
    for seed in range(48):
        rng, flaw = random.Random(seed), FLAWS[seed % len(FLAWS)]
        source, matched = flawed(flaw, rng), rng.random() < 0.25
        assert not mjgd.gate(built(source), **limits), (seed, flaw)
        try:
            mjgd.tune(
                source, max_benign="5%", seed=seed, output="t.toml", force=True, matched=matched
            )
        except mjgd.InputError:
            outcomes["refused"] += 1
            continue
        assert not mjgd.gate(built(), **limits), (seed, flaw)
        outcomes[flaw] += 1
    assert len(outcomes) >= 5 and outcomes["refused"] <= 16, outcomes
