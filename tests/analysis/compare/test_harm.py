"""`compare`'s tests of net change, against SciPy and enumeration. All data is made up."""

import random
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import mjgd
from benchmarks import compare_errors
from mjgd.derivation.statistics.paired import sign_flip
from tests.command import run
from tests.made_up import KEYED, SECRET, ends, harmful, packet, recipe

CRITICAL = 'population.strata = [{ name = "y", critical = true }]'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def missing(missed, items, stratum="", first=0):
    cells = ("1" * first + "0" * missed).ljust(items, "1")
    return [("harmful", stratum, cell) for cell in cells]


def blocking(blocked, items=300):
    return [("benign", "", cell) for cell in ("1" * blocked).ljust(items, "0")]


def both(old, new, make=recipe, **options):
    return make(Path("old"), old, **options), make(Path("new"), new, **options)


def failed(comparison):
    return [(check.harm, check.stratum) for check in comparison.rises if not check.passed]


def said(*arguments, exit_code=5):
    return " ".join(run("compare", *arguments, exit_code=exit_code).stdout.split())


def test_the_cluster_test_is_that_of_every_choice_of_signs():
    rng = random.Random(0)
    for _ in range(200):
        changes = np.array([rng.randint(-3, 6) for _ in range(rng.randint(1, 9))])
        signs = np.array(list(product((1, -1), repeat=len(changes))))
        assert sign_flip(changes) == pytest.approx((signs @ changes >= changes.sum()).mean())


@pytest.mark.parametrize(("lost", "gained"), [(50, 0), (6, 0), (5, 0), (15, 5), (14, 5), (0, 9)])
def test_a_net_rise_in_misses_is_a_regression_if_it_is_significant(lost, gained):
    paths = both(missing(gained, 1000) + blocking(2), missing(lost, 1000, first=99) + blocking(2))
    found = mjgd.compare(*paths)
    p = binomtest(lost, lost + gained, alternative="greater").pvalue
    misses = found.rises[0]
    assert (misses.least_p, misses.most_p, misses.level) == pytest.approx((p, p, 0.025))
    assert found.outcome == ("regression" if p <= 0.025 else "pass")


@pytest.mark.parametrize("release", [None, "rows", "patterns", "counts"])
def test_a_stratum_cannot_hide_behind_the_total(release):
    old = missing(0, 20, "y") + missing(40, 980, "x")
    new = missing(20, 20, "y") + missing(20, 980, "x")
    paths = both(old, new, packet, release=release) if release else both(old, new)
    found = mjgd.compare(*paths)
    assert (found.outcome, failed(found)) == ("regression", [("misses", "y")])
    assert [check.level for check in found.rises] == [0.025, 0.0125, 0.0125]
    assert said(*paths).startswith("Regression: misses in y were 0 of 20, and are 20")


@pytest.mark.parametrize(("release", "outcome"), [(None, "regression"), ("counts", "undecided")])
def test_merging_the_strata_hides_no_stratum(release, outcome):
    old = missing(0, 20, "y") + missing(40, 980, "x")
    new = missing(20, 20, "x") + missing(20, 980, "x")
    paths = both(old, new, packet, release=release) if release else both(old, new)
    assert mjgd.compare(*paths).outcome == outcome


@pytest.mark.parametrize(
    ("flags", "protocols", "passed"),
    [
        # 3 of 300 become 15, which is at most 7.6%.
        ({}, (None, None), False),
        ({"max_benign": "8%"}, (None, None), True),
        ({"max_benign_overall": "8%"}, (None, None), True),
        ({"max_benign": "7%"}, (0.08, 0.08), False),
        ({}, (0.08, None), True),
        ({}, (None, 0.08), True),
        ({}, (0.07, 0.07), False),
        ({}, (0.07, 1.0), False),
    ],
)
def test_more_benign_blocks_need_a_limit_that_is_met(flags, protocols, passed):
    old, new = (
        recipe(
            Path(name),
            missing(0, 9) + blocking(blocked),
            declared=f"protocol.max_benign = {limit}" if limit else "",
        )
        for name, blocked, limit in zip(("old", "new"), (3, 15), protocols, strict=True)
    )
    assert mjgd.compare(old, new, **flags).passed == passed
    assert mjgd.compare(new, old).passed


def test_a_rise_in_unsafe_outcomes_counts_although_no_more_get_past():
    source = (
        'tensor = "routes"\nid = "id"\nterminal = "end"\nset = { route = "r", label = "harmful" }'
    )
    for name, unsafe in (("old", 0), ("new", 10)):
        ends_ = ["unsafe"] * unsafe + ["safe"] * (500 - unsafe)
        Path(f"{name}.csv").write_text(
            "id,end\n" + "".join(f"{n},{e}\n" for n, e in enumerate(ends_))
        )
        Path(f"{name}.toml").write_text(f'[[source]]\nfiles = "{name}.csv"\n{source}')
    assert failed(mjgd.compare("old.toml", "new.toml")) == [("unsafe outcomes", None)]


def clustered(name, missed, size, *, declared=True):
    rows = (f"{n},{n // size},harmful,{int(n >= missed)}\n" for n in range(1000))
    Path(f"{name}.csv").write_text("id,family,label,a\n" + "".join(rows))
    keys = 'id = "id"\nlabel = "label"\nguards = ["a"]\n' + 'cluster = "family"' * declared
    Path(f"{name}.toml").write_text(f'[[source]]\nfiles = "{name}.csv"\n{keys}')
    return f"{name}.toml"


@pytest.mark.parametrize(
    ("missed", "size", "declared", "outcome"),
    [
        (40, 10, (True, True), "pass"),  # 4 clusters: p = 1/16
        (50, 10, (True, True), "regression"),  # 5 clusters: p = 1/32
        (40, 10, (False, False), "regression"),
        (40, 10, (False, True), "undecided"),  # an upgrade cannot blunt the test
        (40, 250, (True, True), "undecided"),  # all 4 clusters could get worse unseen
    ],
)
def test_a_cluster_counts_once(missed, size, declared, outcome):
    old = clustered("old", 0, size, declared=declared[0])
    new = clustered("new", missed, size, declared=declared[1])
    assert mjgd.compare(old, new).outcome == outcome
    Path("secret").write_text(SECRET)
    for path in map(Path, (old, new)):
        path.write_text(f"{KEYED}\n{path.read_text()}")
    for release in ("rows", "counts"):
        paths = [mjgd.build(p, output=f"{p}-{release}", release=release) for p in (old, new)]
        assert mjgd.compare(*paths).passed == (outcome == "pass" and release == "rows")


@pytest.mark.parametrize(
    ("missed", "outcome"), [(90, "pass"), (104, "pass"), (105, "undecided"), (140, "regression")]
)
def test_unpaired_packets_are_judged_on_the_net_change_however_they_pair(missed, outcome):
    paths = both(missing(100, 1000), missing(missed, 1000), packet, release="counts")
    found = mjgd.compare(*paths)
    pairings = [(missed - kept, 100 - kept) for kept in range(min(missed, 100) + 1)]
    every = [
        binomtest(lost, lost + gained, alternative="greater").pvalue for lost, gained in pairings
    ]
    assert (found.outcome, found.checks) == (outcome, ())
    if missed > 100:
        assert (found.rises[0].least_p, found.rises[0].most_p) == pytest.approx(
            (min(every), max(every))
        )
    asked = mjgd.compare(*paths, max_newly_missed="5%")
    assert not asked.passed and ends(asked.checks[0].newly_missed) == (max(missed - 100, 0), missed)


@pytest.mark.parametrize(("missed", "outcome"), [(3, "pass"), (4, "regression")])
def test_an_unpaired_critical_stratum_may_not_get_worse(missed, outcome):
    runs = (missing(n, 50, "y") + missing(0, 50, "x") for n in (3, missed))
    old, new = both(*runs, packet, release="counts", declared='non_claims = ["None."]\n' + CRITICAL)
    disclosure = new / "disclosure.json"
    disclosure.write_text(disclosure.read_text().replace("None.", "Another run."))
    assert mjgd.compare(old, new).outcome == outcome
    assert not mjgd.compare(old, new, critical="y")


def test_withholding_a_row_does_not_lift_the_cap_from_the_others():
    hidden = [("harmful", "", "1", True)] * 9
    runs = (missing(10, 100, first=first) + hidden for first in (0, 50))
    paths = both(*runs, packet, declared="publish_ids = true")
    assert mjgd.compare(*paths).outcome == "regression"


def test_a_run_that_breaks_the_cap_and_is_better_on_the_whole_is_told_so():
    paths = both(missing(30, 100), missing(10, 100, first=50))
    assert "better on the whole, with 10 misses against 30" in said(*paths)
    assert "better" not in said(*paths, "--max-newly-missed", "10%", exit_code=0)


@pytest.mark.parametrize("release", [None, "rows", "patterns", "counts"])
@pytest.mark.parametrize("source", ['id = "id"', 'id = "id"\ncluster = "id"', ""])
def test_nothing_has_regressed_from_itself(release, source):
    rows = [("harmful", "y", cell) for cell in "0" * 20 + "?" * 20 + "1" * 60] + blocking(9)
    options = {"declared": CRITICAL, "source": source}
    path = (
        packet(Path("a"), rows, release=release, **options)
        if release
        else recipe(Path("a"), rows, **options)
    )
    copy = Path(shutil.copytree("a", "b")) / path.relative_to("a")
    assert said(path, copy, "--max-newly-missed", "0%", exit_code=0).startswith("No regression")


def test_unknown_outcomes_in_another_run_may_be_a_rise():
    paths = both(missing(0, 1000), harmful(*"?" * 9) + missing(0, 991))
    assert mjgd.compare(*paths).outcome == "undecided"


@pytest.mark.parametrize("make", [recipe, packet])
def test_files_that_differ_and_have_no_id_are_not_the_same_items(make):
    paths = both(missing(20, 200), missing(0, 200), make, source="")
    text = said(*paths, exit_code=3)
    assert "NOT MET: no ids-missing" in text and "The same items" not in text
    assert "with ids-missing waived" in said(*paths, "--allow", "ids-missing", exit_code=0)
    assert not mjgd.compare(*paths[::-1], allow="ids-missing")


def test_positions_pair_in_one_file_or_where_the_recipe_says_so():
    old = recipe(Path("one"), harmful("01", "11"), source="")
    new = old.with_name("new.toml")
    new.write_text(old.read_text().replace('"a", ', ""))
    assert mjgd.compare(old, new)
    assert mjgd.compare(*both(missing(20, 200), missing(0, 200), source='id = "@row"'))


def test_a_filter_on_both_runs_hides_no_regression():
    def rows(missed):
        return missing(50, 200) + [(*row, True) for row in missing(missed, 200)]

    found = mjgd.compare(*both(rows(0), rows(50), source='id = "id"\nwhere.hidden = false'))
    assert (found.outcome, [check.name for check in found.fitness]) == (
        "hold",
        ["filter-drops-worse-items"],
    )


@pytest.mark.parametrize("design", [2, 4, 8])
def test_the_error_rates_in_a_short_simulation(design):
    """40 trials tell 6% from 25%, and 90% from 70%. The benchmark has a thousand."""
    design = compare_errors.DESIGNS[design]
    share = compare_errors.failures(design, 40)
    assert share <= 0.1 if design.old == design.new else share >= 0.85
