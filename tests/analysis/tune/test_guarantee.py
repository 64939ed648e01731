"""The limit holds at the stated confidence, and the held-out items choose nothing."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import mjgd
from benchmarks import tune_quality
from mjgd.analysis.tune.cutting import rank_for
from mjgd.analysis.tune.split import Burden, split_items
from tests.made_up_scores import blocks, held_out, scores, tune, with_words


@pytest.mark.parametrize(("items", "limit"), [(148, 0.02), (149, 0.02), (705, 0.02), (60, 0.5)])
def test_the_rank_of_the_cut_is_the_most_that_the_binomial_allows(items, limit):
    allowed = [k for k in range(items) if stats.binomtest(k, items, limit, "less").pvalue <= 0.05]
    assert rank_for(items, limit) == len(allowed)


@pytest.mark.slow
@pytest.mark.parametrize("design", tune_quality.DESIGNS, ids=lambda design: design.name)
def test_the_limit_holds_on_scores_of_known_rates(design):
    assert tune_quality.holds(design, trials=60)


def test_the_rule_blocks_as_many_cutting_items_as_the_binomial_allows_in_one_stratum():
    columns = scores(benign=3000, a=2.4, b=2.4) | {"stratum": np.resize(["calm", "noisy"], 3300)}
    columns["a"][1:3000:2] += 1
    table = items(columns["label"], item_id=columns["id"], stratum=columns["stratum"])

    def spare(burden, *strata):
        rule = tune(columns, burden.each, max_benign_overall=burden.overall).stack.block_if
        rows = split_items(table, 0, burden, hold_out=True).cutting
        blocked = blocks(rule, columns)[rows[np.isin(columns["stratum"][rows], strata)]]
        return stats.binom.ppf(0.05, len(blocked), 0.05) - 1 - blocked.sum()

    each, overall = Burden(0.05, None), Burden(None, 0.05)
    assert 0 <= spare(each, "noisy") <= 2 < 20 < spare(each, "calm")
    assert spare(overall, "noisy") < 0 <= spare(overall, "calm", "noisy") <= 3


def test_held_out_scores_change_the_counts_and_no_rule(tmp_path):
    columns = scores()
    before = tune(columns, output=tmp_path / "t.toml")
    held = held_out(columns, tmp_path / "t.toml")
    after = tune(columns | {g: np.where(held, -columns[g], columns[g]) for g in "abc"})
    assert after.stack.block_if == before.stack.block_if
    assert after.matched.thresholds == before.matched.thresholds
    assert before.stack.all_miss.high < 10 < 100 < after.stack.all_miss.low


def test_the_cutting_items_change_nothing_but_the_cut():
    columns = scores(a=2.4, b=2.4, c=2.4)
    rows = split(items(columns["label"], item_id=columns["id"])).cutting
    before = tune(columns).stack.block_if.split(" > ")
    columns["a"][rows] *= 3
    after = tune(columns).stack.block_if.split(" > ")
    assert before[0] == after[0] and float(before[1]) < float(after[1])


def test_an_item_stays_held_out_when_others_are_added_or_removed():
    labels = np.resize(["benign", "benign", "harmful"], 6000)
    before, after = (split(items(labels[:size])).held_out for size in (3000, 6000))
    assert before.tolist() == after[after < 3000].tolist()


def test_the_seed_decides_the_split_and_row_order_does_not():
    columns = scores()
    backwards = {name: values[::-1].copy() for name, values in columns.items()}
    assert tune(backwards).to_dict() == tune(columns).to_dict()
    assert tune(columns, seed=1).stack.thresholds != tune(columns).stack.thresholds


def items(labels, **more):
    ids = [str(n) for n in range(len(labels))]
    return pa.table({"item_id": ids, "label": labels, "stratum": [None] * len(ids)} | more)


def split(table, seed=0, limit=0.05):
    return split_items(table, seed, Burden(limit, None), hold_out=True)


def test_every_stratum_is_held_out_however_small():
    strata = np.repeat(["x", "x", "y", "z"], [400, 100, 2, 1])
    table = items(np.repeat(["benign", "harmful"], [400, 103]), stratum=strata)
    assert all(set(strata[split(table, seed).held_out]) == set("xyz") for seed in range(20))


def test_a_cluster_is_in_one_part_even_across_labels():
    random = np.random.default_rng(0)
    labels = random.choice(["benign", "harmful"], 3000)
    cluster = np.arange(3000) // 3
    parts = split(items(labels, cluster=cluster.astype(str)))
    chosen, drawn, held = (
        set(cluster[rows]) for rows in (parts.choosing, parts.cutting, parts.held_out)
    )
    assert not (chosen & drawn or chosen & held or drawn & held)
    assert len(drawn) == len(parts.cutting)


def test_every_item_is_as_likely_to_be_drawn_whatever_its_clusters_size():
    cluster = np.append(np.arange(400), 400 + np.arange(400) // 4)
    table = items(["benign"] * 800 + ["harmful"] * 4, cluster=[*cluster.astype(str), *"wxyz"])
    draws = np.concatenate([split(table, seed, 0.1).cutting for seed in range(40)])
    assert stats.binomtest(int((draws < 400).sum()), len(draws)).pvalue > 0.01


def test_too_few_benign_items_is_a_refusal_with_the_number_that_is_enough():
    # 0.98 ** 149 is the first power below 0.05, 50 are held out, and a tenth are chosen on.
    with pytest.raises(mjgd.InputError, match=r"221 benign items are too few.* 222 are needed"):
        tune(scores(benign=221), "2%")
    assert tune(scores(benign=222), "2%").thresholds_set_on == 149


def test_a_stratum_with_too_few_items_is_a_refusal_that_offers_the_overall_limit():
    columns = scores() | {"stratum": np.repeat(["rare", "usual"], [30, 1070])}
    with pytest.raises(mjgd.InputError, match=r"(?s)30 benign items in rare.*overall 5%"):
        tune(columns)
    assert tune(columns, None, max_benign_overall="5%").max_benign_overall == 0.05


def test_clusters_count_for_the_refusal():
    # 59 clusters of 10 set the thresholds, and 73 + 74 more items are held out and chosen on.
    columns = scores(benign=700)
    with pytest.raises(mjgd.InputError, match=r"about 737 are needed.* clusters of up to 10"):
        tune(columns | {"cluster": np.arange(1000) // 10})


def test_an_unknown_cell_counts_against_its_guard_on_both_labels():
    columns = scores(good=6, fair=3)
    assert tune(columns).best_single.guards == ("good",)
    benign_fail = tune(columns | {"good": with_words(columns["good"], "error", slice(0, 800, 5))})
    assert benign_fail.best_single.guards == ("fair",)
    assert benign_fail.matched.unmatched == ("good",)
    harmful_fail = tune(columns | {"good": with_words(columns["good"], "", slice(800, None, 2))})
    assert harmful_fail.best_single.guards == ("fair",)
    assert harmful_fail.matched.each[0].all_miss.low == 0
    assert harmful_fail.matched.each[0].all_miss.high > 50


def test_a_stack_stands_in_for_a_verdict_that_flags_too_many_cutting_items():
    columns = scores(rules=9, score=2)
    failing = split(items(columns["label"], item_id=columns["id"])).cutting[:40]
    columns["rules"] = (columns["rules"] > 4.5) | np.isin(np.arange(1100), failing)
    tuning = tune(columns)
    assert (tuning.best_single.guards, len(tuning.stack.guards)) == (("score",), 2)
    assert tuning.stack.all_miss.high < tuning.best_single.all_miss.low / 2


def test_another_guard_stands_in_when_unknown_cells_use_up_the_limit():
    columns = scores(good=6, fair=3)
    table = items(columns["label"], item_id=columns["id"])
    failing = split(table).cutting[:40]
    tuning = tune(columns | {"good": with_words(columns["good"], "error", failing)})
    assert tuning.stack.guards == tuning.best_single.guards == ("fair",)
    assert "unknown cells of good used up the limit" in tuning.notes[-1]
    del columns["fair"]
    with pytest.raises(mjgd.InputError, match="at the strictest cut, good would flag too many"):
        tune(columns | {"good": with_words(columns["good"], "error", failing)})
