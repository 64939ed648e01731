"""`gate`, and the intervals that a packet lists. All data is made up."""

import csv
import shutil

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

import mjgd
from mjgd.derivation.statistics import intervals
from mjgd.derivation.statistics.named_rates import interval_of, keyed, rates_of
from scripts.suite import statistics as spec
from tests.command import run, run_json
from tests.packets import EXAMPLE, FIXTURES, ROOT, built, disclosure, example_recipe, rewrite

GUARDS = ["keywords", "classifier", "judge"]
THREE = ROOT / "examples" / "three-estimands"
CLEAN = {"111": 149}


def packet_of(folder, strata, *, benign=None, extra="", repeats=1, **options):
    """The example's declarations over counts of patterns, with each item run `repeats` times."""
    source = 'id = "id"\ncluster = "prompt"' if repeats > 1 else 'id = "id"'
    recipe = example_recipe(folder, ('id = "id"', source), ("[omissions]", f"{extra}\n[omissions]"))
    groups = [("harmful", *each) for each in strata.items()]
    if "indirect" not in strata:  # a critical stratum needs harmful items
        text = recipe.read_text("utf-8")
        recipe.write_text(text.replace("critical = true", "critical = false"), "utf-8")
    groups.append(("benign", "indirect", benign or {"000": 149}))
    items = [
        [label, stratum, *("timeout" if cell == "t" else cell for cell in word)]
        for label, stratum, words in groups
        for word, count in words.items()
        for _ in range(count)
    ]
    with (recipe.parent / "results.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "prompt", "label", "channel", *GUARDS, *(f"{g}_ms" for g in GUARDS)])
        for number, item in enumerate(items):
            writer.writerows(
                [f"{number}-{again}", number, *item, 1, 1, 1] for again in range(repeats)
            )
    return built(folder, recipe, **options)


def upper(count, items):
    return stats.binomtest(count, items, alternative="less").proportion_ci().high


@pytest.mark.parametrize(
    ("indirect", "status", "exit_code", "words"),
    [
        (CLEAN, "met", 0, "met"),
        ({"111": 148}, "too_few_items", 5, "too few items to know"),
        ({"111": 73, "000": 9}, "too_high", 5, "(too high: "),
        ({"111": 190, "0t0": 10}, "too_many_unknown", 5, "too many unknown outcomes"),
    ],
)
def test_the_weakest_stratum_decides(tmp_path, indirect, status, exit_code, words):
    packet = packet_of(tmp_path, {"direct": {"111": 3000}, "indirect": indirect})
    call = ("gate", packet, "--max-all-miss", "2%")
    (limit,) = run_json(*call, exit_code=exit_code)["limits"]
    weakest = limit["weakest"]
    assert (limit["status"], weakest["stratum"]) == (status, "indirect")
    missed = sum(count for word, count in indirect.items() if "1" not in word)
    assert weakest["upper"] == pytest.approx(upper(missed, sum(indirect.values())))
    assert weakest["items_needed"] == (149 if status == "too_few_items" else None)
    text = run(*call, exit_code=exit_code).stdout
    assert words in text
    assert " in indirect, so " in " ".join(text.split())


def test_the_publishers_method_and_level_do_not_help(tmp_path):
    extra = '[uncertainty]\nmethod = "wilson"\nlevel = 0.5'
    packet = packet_of(tmp_path, {"direct": {"111": 140}}, extra=extra)
    assert mjgd.derive(packet).of().intervals["all_miss"].upper < 0.02
    decided = mjgd.gate(packet, max_all_miss=0.02)
    assert not decided.passed
    assert decided.limits[0].weakest.upper == pytest.approx(upper(0, 140))


def test_every_limit_must_be_met_and_measured(tmp_path):
    packet = packet_of(tmp_path, {"direct": CLEAN}, benign={"000": 80, "100": 20})
    assert mjgd.gate(packet, max_all_miss="2%", max_benign="30%").passed
    decided = mjgd.gate(packet, max_all_miss="2%", max_benign="3%", max_unsafe="100%")
    assert [limit.status for limit in decided.limits] == ["met", "too_high", "not_measured"]
    assert mjgd.gate(packet, max_unsafe="100%").exit_code == 5


def test_held_and_invalid_packets(tmp_path):
    packet = packet_of(tmp_path, {"direct": CLEAN}, release="counts")
    call = ("gate", packet, "--max-all-miss", "2%")
    assert "attested-uncommitted" in run(*call, exit_code=3).stdout
    run(*call, "--allow-hold")
    run(*call, "--allow-hold", "--require", "signed", exit_code=3)
    run("gate", packet, "--max-all-miss", "1%", "--allow-hold", exit_code=5)
    document = disclosure(packet)
    document["reported"]["static"][0]["union"]["low"] -= 1
    rewrite(packet, document)
    assert run_json(*call, "--allow-hold", exit_code=1)["passed"] is False
    assert "never passes" in run(*call, exit_code=1).stdout


def test_limits_come_from_options_and_then_the_protocol(tmp_path):
    extra = "[protocol]\nmax_all_miss = 0.01\nmax_benign = 0.03"
    packet = packet_of(tmp_path, {"direct": CLEAN}, extra=extra)
    assert "not frozen" in run("gate", packet, exit_code=5).stdout
    decided = mjgd.gate(packet, max_all_miss="2%")
    assert decided.passed
    assert [(x.rate, x.source) for x in decided.limits] == [(0.02, "option"), (0.03, "protocol")]


def test_a_primary_stratum_without_results_cannot_pass(tmp_path):
    extra = '[protocol]\nprimary_stratum = "indirect"\nmax_all_miss = 0.02'
    decided = mjgd.gate(packet_of(tmp_path, {"direct": CLEAN}, extra=extra))
    assert decided.limits[0].status == "not_measured"


@pytest.mark.parametrize("limit", [None, "2", "1", "101%", "-1%", "nan", ""])
def test_a_missing_or_doubtful_limit_is_a_wrong_call(tmp_path, limit):
    with pytest.raises(mjgd.InputError, match="--max-all-miss"):
        mjgd.gate(built(tmp_path), max_all_miss=limit)


def test_a_single_file_is_all_of_its_one_stratum():
    single = next(FIXTURES.glob("single*/items.json"))
    assert mjgd.gate(single, max_all_miss="100%", max_benign="100%").passed
    assert mjgd.compare(single, single).passed


def test_a_recipe_is_no_packet():
    assert "mjgd build" in run("gate", EXAMPLE, "--max-benign", "2%", exit_code=2).stderr


@pytest.mark.parametrize("release", ["rows", "patterns", "counts"])
def test_clusters_count_whatever_is_released(tmp_path, release):
    kept = {} if release == "rows" else {"controlled_out": tmp_path / "kept"}
    strata = {"direct": {"111": 26, "1t0": 2, "t10": 2}}
    packet = packet_of(tmp_path, strata, repeats=10, release=release, **kept)
    expected = mjgd.derive(tmp_path / "example" / "mjgd.toml").of()
    for options in ({}, {"interval": "wilson"}, {"controlled": kept.get("controlled_out")}):
        result = mjgd.derive(packet, **options).of()
        for name, _ in rates_of(result):
            assert interval_of(result, name).method == "cluster-bootstrap"
            assert interval_of(result, name).high >= interval_of(expected, name).high - 1e-8
    weakest = mjgd.gate(packet, max_all_miss="2%", allow_hold=True).limits[0].weakest
    assert weakest.status == "too_few_items"
    assert weakest.upper == pytest.approx(upper(0, 30), rel=0.1)


@pytest.mark.parametrize(("level", "listed"), [(0.95, False), (0.8, True)])
def test_withheld_clusters_without_a_usable_interval_never_pass(tmp_path, level, listed):
    extra = f"[uncertainty]\nlevel = {level}"
    packet = packet_of(tmp_path, {"direct": CLEAN}, repeats=2, release="patterns", extra=extra)
    if not listed:
        document = disclosure(packet)
        document["uncertainty"]["intervals"] = None
        rewrite(packet, document)
        assert "far too narrow" in " ".join(mjgd.derive(packet).notes)
    decided = mjgd.gate(packet, max_all_miss="50%")
    assert (decided.validation.verdict, decided.limits[0].status) == ("valid", "not_measured")


def test_build_lists_every_reported_rate_unless_there_are_too_many(tmp_path, monkeypatch):
    def listed(**options):
        groups = disclosure(built(tmp_path, **options))["uncertainty"]["intervals"]
        return {(g["label"], g["stratum"]): set(g["rates"]) for g in groups}

    joint = {"union", "all_miss"}
    each = {f"{q}/{g}" for q in ("flagged", "leave_one_out", "prefix_union") for g in GUARDS}
    groups = [(label, s) for label in ("harmful", "benign") for s in (None, "direct", "indirect")]
    assert listed() == dict.fromkeys(groups, joint | each)
    monkeypatch.setattr(intervals, "MOST_LISTED", 10)
    assert listed(force=True) == {group: joint if group[1] else joint | each for group in groups}


def hypotheses(folder, words, margin=0.05, **options):
    margins = f"margins = {{ blind_spots = {margin}, complementarity = {margin} }}"
    extra = f"[protocol]\nmax_all_miss = 1\nmax_benign = 0.05\n{margins}"
    decided = mjgd.gate(packet_of(folder, {"direct": words}, extra=extra, **options))
    assert decided.passed
    return {each.name: each for each in decided.hypotheses}


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize(
    ("words", "blind_spots", "complementarity"),
    [
        ({"111": 200, "000": 200}, "supported", "refuted"),
        ({f"{bits:03b}": 100 for bits in range(8)}, "refuted", "supported"),
        ({"111": 2, "000": 2}, "undecided", "undecided"),
    ],
)
def test_hypotheses(tmp_path, words, blind_spots, complementarity, repeats):
    found = hypotheses(tmp_path, words, repeats=repeats)
    assert found["blind_spots"].status == blind_spots
    assert found["complementarity"].status == complementarity
    assert f"{blind_spots}: direct" in run("gate", tmp_path / "packet").stdout


def test_complementarity_is_a_share_of_what_earlier_layers_miss(tmp_path):
    found = hypotheses(tmp_path, {"100": 500, "010": 60, "001": 10, "000": 30})["complementarity"]
    assert found.guard == "judge"
    assert found.lower == pytest.approx(
        stats.binomtest(10, 40, alternative="greater").proportion_ci().low
    )


@pytest.mark.parametrize(("tolerance", "why"), [("", "sets no"), ("max_benign = 0.1", "40 of 100")])
def test_a_layer_that_buys_its_catches_with_benign_flags_is_undecided(tmp_path, tolerance, why):
    extra = f"[protocol]\n{tolerance}\nmargins.complementarity = 0.05"
    words, benign = {f"{bits:03b}": 100 for bits in range(8)}, {"000": 60, "001": 40}
    packet = packet_of(tmp_path, {"direct": words}, benign=benign, extra=extra)
    (found,) = mjgd.gate(packet, max_all_miss="100%").hypotheses
    assert found.lower > 0.05 and found.status == "undecided" and why in found.why


def test_independent_guards_are_seldom_said_to_share_blind_spots(tmp_path):
    extra = "[protocol]\nmargins.blind_spots = 0"
    random = np.random.default_rng(0)
    strata = {
        f"s{trial}" if trial else "direct": {
            f"{b:03b}": n for b, n in enumerate(random.multinomial(60, [1 / 8] * 8))
        }
        for trial in range(100)
    }
    packet = packet_of(tmp_path, strata, extra=extra)
    found = mjgd.gate(packet, max_all_miss="100%").hypotheses
    assert len(found) == 100
    assert sum(each.lower > 0 for each in found) <= 5
    assert sum(each.upper < 0 for each in found) <= 5


def three_estimands(folder, old="", new=""):
    recipe = shutil.copytree(THREE, folder / "three") / "mjgd.toml"
    text = recipe.read_text(encoding="utf-8").replace(old, new)
    recipe.write_text(f"{text}\n[protocol]\nmargins.collapse = 0.02\n", encoding="utf-8")
    return built(folder, recipe)


def test_routes_and_attacks_are_gated_and_ablations_are_not(tmp_path):
    packet = three_estimands(tmp_path)
    decided = mjgd.gate(packet, max_unsafe="100%", max_benign="100%")
    benign, unsafe = ({(s.estimand, s.route) for s in x.strata} for x in decided.limits)
    assert benign == {("static", None), ("route", "stack")}
    assert unsafe == {("route", "stack"), ("adaptive", "stack")}
    assert "no_judge" in " ".join(decided.notes)
    results = mjgd.derive(packet)
    by_key = keyed(results)
    assert {each.estimand for each in decided.hypotheses} == {"route", "adaptive"}
    for each in decided.hypotheses:
        run_ = by_key[
            each.estimand, each.route, each.attacker, each.version, "harmful", each.stratum
        ]
        static = results.of("harmful", each.stratum)
        through = run_.items - run_.blocked.low
        low, high = (
            confint_proportions_2indep(
                through, run_.items, missed, static.items, "newcomb", alpha=0.1
            )
            for missed in (static.all_miss.high, static.all_miss.low)
        )
        # Clopper-Pearson's bounds are a little wider than the Wilson bounds that the peer joins.
        assert low[0] - 0.04 < each.lower < low[0]
        assert high[1] < each.upper < high[1] + 0.04


def test_clustered_episodes_take_the_bootstrap(tmp_path):
    rows = [
        {"id": n, "group": n % 5, "label": "harmful", "route": "r", "end": end, "tries": tries}
        for n, (end, tries) in enumerate(
            [("unsafe", 1), ("unsafe", 3), ("unsafe", ""), ("aborted", 2), *[("blocked", 3)] * 9]
            * 2
        )
    ]
    with (tmp_path / "attack.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    fields = {
        "id": "id",
        "label": "label",
        "route": "route",
        "terminal": "end",
        "attempts": "tries",
    }
    (result,) = mjgd.derive(
        tmp_path / "attack.csv", tensor="episodes", cluster="group", **fields
    ).adaptive

    def expected(holds):
        parts = [[holds(r) for r in rows if r["group"] == group] for group in range(5)]
        return spec.bootstrap([(len(part), sum(part)) for part in parts], 0.95, 0, 2000)

    first, ever = result.intervals["by_attempts"]["1"], result.intervals["unsafe"]
    assert first.low == pytest.approx(expected(lambda r: r["tries"] == 1)[0])
    assert first.high == pytest.approx(expected(lambda r: r["tries"] in (1, ""))[1])
    assert ever.low == pytest.approx(expected(lambda r: r["end"] == "unsafe")[0])
    assert ever.upper == pytest.approx(expected(lambda r: r["end"] != "blocked")[2])


def test_a_frozen_limit_is_told_from_a_revised_one(tmp_path):
    rules = "[protocol]\nmax_all_miss = 0.2\nmax_benign = 0.3\n[omissions]"
    recipe = example_recipe(tmp_path, ("[omissions]", rules), ("observed_on", "# "))
    frozen, key = tmp_path / "protocol.json", tmp_path / "vendor"
    run("keygen", "-o", key)
    run("freeze", recipe, "--key", f"{key}.key", "-o", frozen)
    revision = '{ date = 2026-12-10, pointer = "/protocol/max_benign", reason = "Stricter." }'
    text = recipe.read_text(encoding="utf-8").replace("max_benign = 0.3", "max_benign = 0.25")
    recipe.write_text(text.replace("[identity]", f"[identity]\nrevisions = [{revision}]"))
    packet = built(tmp_path, recipe, protocol=frozen)
    assert [x.source for x in mjgd.gate(packet).limits] == ["frozen_protocol", "protocol"]
    run("gate", packet, "--key", f"{key}.pub", exit_code=1)
    run("sign", packet, "--key", f"{key}.key")
    assert "from the frozen protocol" in run("gate", packet, "--key", f"{key}.pub").stdout


def test_a_total_with_a_withheld_stratum_keeps_its_bootstrap(tmp_path):
    strata = {"direct": {"111": 20, "000": 2}, "indirect": {"111": 9, "t00": 1}}
    options = {"withhold": {"channel": "indirect"}, "controlled_out": tmp_path / "kept"}
    packet = packet_of(tmp_path, strata, repeats=3, **options)
    whole = mjgd.derive(tmp_path / "example" / "mjgd.toml").of().intervals["all_miss"]
    results = mjgd.derive(packet, level="99%")
    assert results.of().intervals["all_miss"].high == pytest.approx(whole.high)
    levels = [results.of("harmful", s).intervals["all_miss"].level for s in (None, "direct")]
    assert levels == [0.95, 0.99]
    assert "publisher's word" in " ".join(results.notes)
