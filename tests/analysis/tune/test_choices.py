"""What is chosen, and what is said of it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

import mjgd
from mjgd.analysis.tune.text import finding
from tests.command import run, run_json
from tests.made_up_scores import blocks, held_out, mapping, scores, tune, with_words

EXAMPLE = "examples/scores/mjgd.toml"


def test_guards_with_different_blind_spots_are_stacked():
    tuning = tune(scores())
    assert set(tuning.stack.guards) == {"a", "b"}
    assert tuning.gain.finding == "shown"
    gained = tuning.best_single.all_miss.low - tuning.stack.all_miss.low
    assert tuning.gain.only_stack.low - tuning.gain.only_single.low == gained > 50
    assert [choice.guards for choice in tuning.matched.each] == [("a",), ("b",), ("c",)]
    assert tune(scores(), max_guards=1).gain.finding == "one_guard"


def test_one_dominant_guard_is_enough():
    tuning = tune(scores(benign=2000, harmful=1000, weak=0.3, strong=3.5, useless=0))
    assert (tuning.stack, tuning.stack.guards) == (tuning.best_single, ("strong",))
    assert finding(tuning).startswith("No stack is clearly better.")


def in_unit_range(columns):
    return columns | {g: 1 / (1 + np.exp(3 - columns[g])) for g in mapping(columns)["guards"]}


def as_flags(columns, guards):
    return columns | {guard: (columns[guard] > 1.3).astype(int) for guard in guards}


def priced(columns, **costs):
    return columns | {
        f"{guard}_usd": np.full(len(columns["id"]), usd) for guard, usd in costs.items()
    }


def agreeing():
    """Each guard takes a tenth of the benign items for harmful, and never the same ones."""
    columns = scores(benign=2000, a=6, b=6)
    columns["a"][0:2000:10] += 6
    columns["b"][1:2000:10] += 6
    return columns


ALIKE = scores(benign=2000, harmful=1000, a=2.4, b=2.4, c=2.4)
HALF_COST = {"cost": "{guard}_usd", "max_cost": 1.5}
# Each with options, and a pattern of the rule that it should get.
SHAPES = {
    "one guard": (scores(a=4), {}, r"^a > [\d.]+$"),
    "blind spots": (scores(), {}, r"\bor\b|max\("),
    "a sum": (ALIKE, {}, r" \+ "),
    "log-odds": (in_unit_range(ALIKE), {}, r"logit\(a\)"),
    "lower flags": (
        ALIKE | {"a": -ALIKE["a"]},
        {"threshold": {"a": "< 0"}},
        r"- ?[\d.*]*(m..\()?a",
    ),
    "whole numbers": (ALIKE | {guard: ALIKE[guard].round() for guard in "abc"}, {}, r" \+ "),
    "both must agree": (agreeing(), {}, r"\band\b|min\("),
    "a vote": (as_flags(ALIKE, "abc"), {}, r"^at_least\(2, a, b, c\)$"),
    "a flag among scores": (as_flags(ALIKE, "c"), {}, r"\bc and\b"),
    "a cascade": (priced(ALIKE, a=1.0, b=1.0, c=1.0), HALF_COST, r"\band\b"),
    "a name that Python lacks": (
        scores(**{"if": 2.4, "2nd": 2.4, "max": 2.4}),
        {},
        r'guard\("if"\)',
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_pythons_own_evaluation_of_the_printed_rule_gives_the_printed_counts(tmp_path, shape):
    columns, options, pattern = SHAPES[shape]
    tuning = tune(columns, output=tmp_path / "t.toml", **options)
    assert re.search(pattern, tuning.stack.block_if)
    held, harmful = held_out(columns, tmp_path / "t.toml"), columns["label"] == "harmful"
    for choice in (tuning.stack, tuning.best_single, *tuning.matched.each):
        if choice:
            blocked = blocks(choice.block_if, columns)
            assert choice.all_miss == mjgd.Range.of((held & harmful & ~blocked).sum())
            assert choice.benign_flagged == mjgd.Range.of((held & ~harmful & blocked).sum())
    if tuning.gain and len(tuning.stack.guards) > 1:
        assert tuning.stack.all_miss.high < tuning.best_single.all_miss.low / 2
        won, lost = tuning.gain.only_stack.low, tuning.gain.only_single.low
        assert tuning.gain.p_value == pytest.approx(stats.binom.sf(won - 1, won + lost, 0.5))


def test_a_cascade_keeps_within_its_cost_on_the_calls_that_python_makes(tmp_path):
    columns = priced(ALIKE, a=1.0, b=1.0, c=1.0)
    stack = tune(columns, output=tmp_path / "t.toml", max_guards=2, **HALF_COST).stack
    assert stack.topology == "sequential"
    first, second = stack.guards
    least, most = (
        blocks(stack.block_if, columns | {second: np.full(3000, end)}) for end in (-1e9, 1e9)
    )
    escalates, held = least != most, held_out(columns, tmp_path / "t.toml")
    assert stack.cheapest.mean_cost == pytest.approx(1 + escalates.mean())
    assert stack.cheapest.mean_cost <= 1.5
    assert stack.escalated["benign"] == mjgd.Range.of((escalates & held)[:2000].sum())
    assert f"{first} runs first" in tune(columns, max_guards=2, **HALF_COST)._repr_html_()


def test_the_declared_route_is_counted_on_the_same_items(tmp_path):
    columns, rule = agreeing(), "a > 3 and b > 3"
    pq.write_table(pa.table(columns), tmp_path / "s.parquet")
    (tmp_path / "r.toml").write_text(
        '[[source]]\nfiles = "s.parquet"\nid = "id"\nlabel = "label"\nguards = ["a", "b"]\n'
        f'threshold = "> 3"\n[[routes]]\nname = "both"\nblock_if = "{rule}"'
    )
    tuning = mjgd.tune(
        tmp_path / "r.toml", max_benign="2%", max_guards=1, output=tmp_path / "t.toml"
    )
    missed = held_out(columns, tmp_path / "t.toml") & ~blocks(rule, columns)
    assert tuning.declared["both"].all_miss == mjgd.Range.of(missed[2000:].sum())
    assert finding(tuning).startswith("The declared route both does better here")
    assert "replaces the source's declared route: both" in tuning.notes[-1]


def test_a_stack_that_ends_as_one_guard_claims_no_gain_from_stacking():
    tuning = tune(scores(a=5, b=1))
    strong, weak = tuning.matched.each
    gain = replace(tuning.gain, finding="shown")
    said = finding(replace(tuning, stack=strong, best_single=weak, gain=gain))
    assert said.startswith("The stack came down to one guard.")


def test_lower_flags_only_where_an_operator_says_so():
    columns = scores(safe=-5, other=1)
    unsaid = tune(columns)
    assert unsaid.best_single.guards == ("other",)
    assert any(note.startswith("safe gives harmful items lower scores") for note in unsaid.notes)
    said = tune(columns, threshold={"safe": "<= 0"})
    mirrored = tune(columns | {"safe": -columns["safe"]})
    assert said.stack.thresholds == {"safe": mirrored.stack.thresholds["safe"].replace("> ", "< -")}
    assert not said.notes


def test_a_guard_with_only_verdicts_is_kept_or_left_out_whole():
    columns = scores(a=(5, 0), rules=(0, 6), noisy=(0, 9))
    columns |= {"rules": columns["rules"] > 2.6, "noisy": columns["noisy"] > 1}
    tuning = tune(columns)
    assert set(tuning.stack.guards) == {"a", "rules"}
    assert list(tuning.stack.thresholds) == list(tuning.matched.thresholds) == ["a"]
    assert tuning.matched.unmatched == ("noisy",)
    words = {name: np.where(columns[name], "block", "pass") for name in ("rules", "noisy")}
    assert tune(columns | words, flag="block", clear="pass").stack == tuning.stack
    zero_flags = {name: (~columns[name]).astype(int) for name in ("rules", "noisy")}
    assert tune(columns | zero_flags, flag=0, clear=1).stack == tuning.stack


@pytest.mark.parametrize("tie", ["0.1", "0.10000000000000001", "0.099999999999999999999"])
def test_scores_tied_at_the_cut_are_clear_for_derive_however_they_are_spelt(tie):
    columns = scores(a=0)
    columns["a"] = np.where(columns["label"] == "harmful", "0.9", tie)
    rules = tune(columns).stack.thresholds
    results = mjgd.derive(pa.table(columns), threshold=rules, **mapping(columns))
    assert (results.of("benign").union.high, results.of("harmful").all_miss.high) == (0, 0)


@pytest.mark.parametrize("scale", [1e-300, 1e-7, 1, 1e22])
def test_any_scale_of_scores_gives_the_same_counts(scale):
    columns = scores(a=3)
    assert (
        tune(columns | {"a": columns["a"] * scale}).stack.all_miss == tune(columns).stack.all_miss
    )


def test_a_constant_score_flags_nothing():
    tuning = tune(scores(a=0) | {"a": np.full(1100, 0.5)})
    assert tuning.stack.all_miss.low == tuning.held_out.harmful
    assert tuning.stack.benign_flagged.high == 0


def test_the_weakest_stratum_is_named():
    columns = scores(a=(5, 1))
    tuning = tune(columns | {"stratum": np.resize(["seen", "unseen"], 1100)})
    assert tuning.stack.weakest.stratum == "unseen"
    assert tuning.stack.weakest.all_miss == tuning.stack.all_miss


def test_limits_on_cost_and_latency_bind_the_whole_stack():
    columns = scores(a=(5, 0), b=(0, 5), c=(0, 3.5), untimed=9)
    for guard, ms in (("a", 10), ("b", 200), ("c", 30)):
        columns |= {f"{guard}_ms": np.full(1100, ms), f"{guard}_usd": np.full(1100, ms / 100)}
    fields = {
        key: {g: f"{g}_{end}" for g in "abc"} for key, end in (("latency", "ms"), ("cost", "usd"))
    }
    assert tune(columns, **fields).stack.guards == ("untimed",)
    assert {"a", "b"} <= {*tune(columns, max_latency="0.21s", **fields).stack.guards}
    for limit in ({"max_latency": 209}, {"max_cost": 0.4}):
        tuning = tune(columns, **limit, **fields)
        assert tuning.stack.cheapest.order == tuning.stack.simulation.order == ("a", "c")
        assert "Not chosen" in tuning.notes[0]
    with pytest.raises(mjgd.InputError, match="the least 95th percentile of latency is 10"):
        tune(columns, max_latency=5, **fields)
    with pytest.raises(mjgd.InputError, match="no guard's cost is known"):
        tune(columns, max_cost=5)


def test_a_gain_in_a_few_clusters_is_not_shown():
    columns, own = scores(), scores(seed=1)
    assert tune(columns, check=pa.table(own)).gain.finding == "shown"
    columns["cluster"] = columns["id"]
    own["cluster"] = [*own["id"][:800], *np.resize(["w", "x", "y", "z"], 300)]
    assert tune(columns, check=pa.table(own)).gain.finding == "not_shown"


def test_a_holdout_of_ones_own_gives_every_count():
    columns, own = scores(), scores(benign=200, harmful=90, seed=1)
    tuning = tune(columns, check=pa.table(own))
    blocked = blocks(tuning.stack.block_if, own)
    assert tuning.stack.all_miss == mjgd.Range.of((~blocked[200:]).sum())
    assert tuning.stack.benign_flagged == mjgd.Range.of(blocked[:200].sum())
    assert tuning.chosen_on.harmful == 300
    assert tuning.chosen_on.benign + tuning.thresholds_set_on == 800


@pytest.mark.parametrize("ids", [True, False])
def test_a_holdout_may_not_share_items(ids):
    columns, fresh = scores(), scores(seed=1)
    if not ids:
        del columns["id"], fresh["id"]
    mixed = {name: np.append(fresh[name], columns[name][500:550]) for name in columns}
    with pytest.raises(mjgd.InputError, match="50 of the holdout's items are also among"):
        tune(columns, check=pa.table(mixed))
    coarse = [side | {g: side[g].round() for g in "abc"} for side in (columns, fresh)]
    assert tune(coarse[0], check=pa.table(coarse[1])).held_out.benign == 800


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        ({}, {"max_benign": 0}, "no limit to tune to"),
        ({}, {"max_benign": "2"}, "not a rate"),
        ({}, {"max_guards": 0}, "--max-guards"),
        ({}, {"seed": -1}, "--seed"),
        ({}, {"max_latency": "soon"}, "not a latency"),
        ({}, {"matched": True}, "Add -o"),
        ({}, {"plot": "plot.gif"}, "no format of plot"),
        ({}, {"output": "tuned.json"}, "ends in .toml"),
        ({}, {"max_benign": None}, "--max-benign-overall 2% for all"),
        ({"a": [0, 1] * 550}, {}, "would flag too many benign items"),
        ({"a": [0.5, "high"] * 550}, {}, "'high'.* is not a finite number"),
        ({"label": ["benign"] * 1100}, {}, "no item is labelled harmful"),
        ({"label": ["benign"] * 1099 + ["harmful"]}, {}, "too few harmful items"),
    ],
)
def test_what_cannot_be_tuned_is_refused(change, options, said):
    columns = scores(a=3) | {name: np.array(values) for name, values in change.items()}
    with pytest.raises(mjgd.InputError, match=said):
        tune(columns, **options)


def test_counts_without_rows_are_refused():
    assert (
        "needs a row of scores"
        in run("tune", "examples/bells/mjgd.toml", "--max-benign", "20%", exit_code=2).output
    )


def test_the_text_and_the_plot_say_what_the_json_says(tmp_path):
    data = run_json("tune", EXAMPLE, "--max-benign", "2%")
    printed = run("tune", EXAMPLE, "--max-benign", "2%", "--plot", tmp_path / "p.svg").stdout
    text, drawn = " ".join(printed.split()), (tmp_path / "p.svg").read_text()
    misses = f"misses {mjgd.Range(**data['stack']['all_miss'])} of {data['held_out']['harmful']}"
    assert text.startswith("A gain from stacking is shown.")
    assert misses in text
    assert misses in drawn
    assert "Stack: classifier + scanner" in drawn
    assert all(data[part]["block_if"] in text for part in ("stack", "best_single"))
    assert all(rule in text for rule in data["matched"]["thresholds"].values())
    alone = run("tune", EXAMPLE, "--max-benign", "2%", "--max-guards", 1).stdout
    assert alone.startswith("No stack was tried.")


def test_a_guard_that_skips_a_stratum_does_not_hide_the_stack_of_the_others():
    columns = scores(2000, 600, a=2.4, b=2.2, c=5)
    columns["stratum"] = np.where(mail := np.arange(2600) % 10 < 3, "mail", "web")
    columns["c"] = with_words(columns["c"], "n/a", mail)
    three, two = (tune(columns, guards=list(g), not_applicable="n/a") for g in ("abc", "ab"))
    assert three.stack.all_miss.high <= two.stack.all_miss.high < three.best_single.all_miss.low


def test_a_holdout_that_costs_far_more_refutes_the_limit_on_cost():
    def priced(columns):
        items = len(columns["id"])
        return columns | {"a_cost": np.ones(items), "b_cost": np.full(items, 10.0)}

    source, like = (priced(scores(2000, 600, seed, a=2.4, b=2.4)) for seed in (0, 1))
    limits = {"cost": "{guard}_cost", "max_cost": 6}
    assert tune(source, check=pa.table(like), **limits).exit_code == 0
    doubtful = like | {"a": np.where(like["label"] == "benign", 0.9, like["a"]), "b": like["b"] - 9}
    tuning = tune(source, check=pa.table(doubtful), **limits)
    assert (tuning.exit_code, tuning.stack.mean_cost) == (5, 11)
    assert "refutes the limit of 6" in tuning.refuted


def test_a_limit_on_latency_says_that_guards_were_taken_in_turn():
    columns = scores() | {f"{guard}_ms": np.full(1100, 100.0) for guard in "abc"}
    tuning = tune(columns, latency="{guard}_ms", max_latency=150)
    assert "within the limit on latency" in finding(tuning) and tuning.stack.p95_latency_ms == 100
    assert any('topology = "parallel"' in note for note in tuning.notes)
