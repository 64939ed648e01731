"""Decisions are about the stack that ships, and never rest on what was not measured."""

import csv
import random
from itertools import combinations, product
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.derivation.deployed.selection import _chance, _Sample
from tests.command import run_json
from tests.made_up import giving_away
from tests.packets import codes, disclosure

SOURCE = '[[source]]\nfiles = "{}.csv"\nid = "id"\nlabel = "label"\n'
STATIC = SOURCE.format("static") + 'guards = ["a", "b"]\n'
ROUTES = SOURCE.format("routes") + 'tensor = "routes"\nroute = "route"\nterminal = "end"\n'


def items(**cells):
    """200 harmful items, which only b flags, and 200 benign ones."""
    return [
        {"id": f"p{n}", "label": "harmful" if n < 200 else "benign", "a": 0, "b": int(n < 200)}
        | {name: cell(n) for name, cell in cells.items()}
        for n in range(400)
    ]


def route(name, steps=None, role="deployed"):
    topology = f'"parallel"\nsteps = {steps}' if steps else '"opaque"'
    return f'[[routes]]\nname = "{name}"\nrole = "{role}"\ntopology = {topology}\n'


@pytest.fixture
def packet(tmp_path):
    def build(recipe, rows, name="packet", **options):
        for file in ("static", "routes"):
            with (tmp_path / f"{file}.csv").open("w", newline="") as out:
                writer = csv.DictWriter(out, rows[0])
                writer.writeheader()
                writer.writerows(rows)
        (tmp_path / "r.toml").write_text(recipe)
        with giving_away():
            return mjgd.build(tmp_path / "r.toml", output=tmp_path / name, **options).path

    return build


def limit(path, **asked):
    return mjgd.gate(path, allow_hold=True, **asked).limits[0]


@pytest.mark.parametrize("release", ["rows", "counts"])
@pytest.mark.parametrize(("steps", "missed"), [(["a"], 200), (["b"], 0), (["a", "b"], 0)])
def test_a_static_limit_is_held_against_the_deployed_guards(packet, release, steps, missed):
    check = limit(packet(STATIC + route("r", steps), items(), release=release), max_all_miss="2%")
    assert (check.weakest.count.high, check.status) == (missed, "too_high" if missed else "met")


def test_compare_does_not_pass_on_a_guard_that_is_no_longer_deployed(packet):
    old = packet(STATIC + route("r", ["a", "b"]), items(), "old")
    assert mjgd.compare(old, old).outcome == "pass"
    assert mjgd.compare(old, packet(STATIC + route("r", ["a"]), items())).outcome == "regression"


@pytest.mark.parametrize(
    ("ending", "status"), [("aborted", "too_many_unknown"), ("unjudged", "met")]
)
def test_an_unfinished_benign_episode_may_have_been_blocked(packet, ending, status):
    rows = items(route=lambda _: "r", end=lambda n: "blocked" if n < 200 else ending)
    assert limit(packet(ROUTES + route("r"), rows), max_benign="3%").status == status


@pytest.mark.parametrize(("sampled", "status"), [("easy", "not_measured"), ("third", "met")])
def test_a_route_that_was_run_only_on_easy_items_shows_nothing(packet, sampled, status):
    rows = items(
        b=lambda n: n % 2,
        easy=lambda n: n % 2,
        third=lambda n: int(n % 3 == 0),
        route=lambda _: "r",
        end=lambda _: "safe",
    )
    recipe = STATIC + ROUTES + f"where = {{ {sampled} = 1 }}\n" + route("r", ["b"])
    path = packet(recipe, rows)
    assert limit(path, max_unsafe="5%").status == status
    kept = {"withhold": {"id": "p3"}, "controlled_out": Path(path).with_name("kept")}
    assert limit(packet(recipe, rows, "part", **kept), max_unsafe="5%").status == status
    assert "route harmful items by a filter" in mjgd.gate(path, max_unsafe="5%").left_out[0]


@pytest.mark.parametrize(("picked", "chosen"), [(10, True), (2, False)])
def test_easy_items_are_seen_across_strata(packet, picked, chosen):
    """A run skips 2 of each stratum's 20 items. Once in 190 times, those are its two misses.

    In all ten strata it skips 2 misses on average, and 4 or more about once in nine times.
    """
    rows = items(
        b=lambda n: int(n < 200 and n % 20 > 1),
        part=lambda n: f"s{n // 20 % 10}",
        ran=lambda n: int(n % 20 not in ((0, 1) if n // 20 < picked else (5, 6))),
        route=lambda _: "r",
        end=lambda _: "safe",
    )
    recipe = (STATIC + ROUTES).replace('"label"\n', '"label"\nstratum = "part"\n')
    path = packet(recipe + "where = { ran = 1 }\n" + route("r", ["b"]), rows)
    assert limit(path, max_unsafe="20%").status == ("not_measured" if chosen else "met")
    assert ("Not a fair sample" in mjgd.validate(path).summary.cautions[0]) == chosen


@pytest.mark.parametrize("seed", range(5))
def test_the_chance_of_a_sample_is_that_by_enumeration(seed):
    draw, samples, found = random.Random(seed), [], []
    for _ in range(3):
        size = draw.randint(2, 6)
        wrong, ran = draw.randint(0, size), draw.randint(1, size - 1)
        found.append([sum(n < wrong for n in own) for own in combinations(range(size), ran)])
        samples.append(_Sample(size, wrong, ran, draw.choice(found[-1]), 0))
    as_few = [sum(each) <= sum(one.wrong_ran for one in samples) for each in product(*found)]
    assert _chance(samples) == pytest.approx(sum(as_few) / len(as_few))


def test_a_filter_that_another_route_hides_is_named_and_not_cleared(packet, tmp_path):
    rows = items(route=lambda _: "r", end=lambda n: "unsafe" if n < 50 else "safe")
    rows += [row | {"route": "off", "end": "safe"} for row in rows]
    for number, row in enumerate(rows):
        row["keep"] = int(number >= 50)
    routes = route("r") + route("off", role="ablation")
    path = packet(ROUTES + "where = { keep = 1 }\n" + routes, rows)
    (policy := tmp_path / "policy.toml").write_text('deny = ["filter-drops-worse-items"]')
    decided = mjgd.gate(path, policy=policy, allow_hold=True)
    assert decided.rules[0].status == "not_met"
    assert "50 of the 50 route harmful items" in decided.rules[0].found
    assert decided.left_out == ("50 of 800 route rows by a filter",)


def test_a_filter_on_attempts_is_by_outcome(packet):
    rows = items(route=lambda _: "r", end=lambda _: "safe", tries=lambda n: 1 + n % 2)
    attacks = ROUTES.replace('"routes"', '"episodes"') + 'attempts = "tries"\n'
    path = packet(attacks + "where = { tries = 2 }\n", rows)
    assert disclosure(Path(path))["population"]["filters"][0]["by_outcome"]


def test_a_route_cannot_hide_a_regression_by_turning_opaque(packet):
    trace = ROUTES + 'where = { id = "p0" }\n'
    episode = {"route": lambda _: "r", "end": lambda _: "blocked"}
    for before in (["b"], None):
        old = packet(STATIC + trace + route("r", before), items(**episode), "old", force=True)
        rows = items(b=lambda n: int(n == 0), **episode)
        new = packet(STATIC + trace + route("r"), rows, "new", force=True)
        assert mjgd.compare(old, new).outcome == "regression"


def test_a_deployed_route_or_critical_stratum_without_results_never_passes(packet):
    rows = items(route=lambda _: "r", end=lambda _: "safe", kind=lambda n: "xy"[n % 2])
    assert limit(packet(ROUTES + route("r"), rows), max_unsafe="9%").status == "met"
    unrun = packet(ROUTES + route("r") + route("prod"), rows, "unrun")
    assert "prod" in limit(unrun, max_unsafe="9%").why
    recipe = STATIC + 'stratum = "kind"\n' + ROUTES + 'where = { kind = "x" }\n' + route("r")
    critical = packet(recipe + '[[population.strata]]\nname = "y"\ncritical = true\n', rows, "y")
    assert "critical stratum y" in limit(critical, max_unsafe="9%").why


@pytest.mark.parametrize(("role", "held"), [("ablation", True), ("deployed", False)])
def test_only_a_route_that_may_ship_gives_a_benign_burden(packet, role, held):
    rows = items(route=lambda _: "r", end=lambda _: "safe")
    path = packet(ROUTES + route("r", role=role), rows)
    assert ("label-missing" in codes(mjgd.validate(path))) == held


@pytest.mark.parametrize(("release", "basis"), [("rows", "recomputed"), ("patterns", "attested")])
def test_a_bootstrap_without_its_rows_is_attested(packet, release, basis):
    path = packet(STATIC + 'cluster = "c"\n', items(c=lambda n: n // 50), release=release)
    assert limit(path, max_all_miss="2%").weakest.basis == basis
    unmet = "requirement-unmet" in codes(mjgd.validate(path, require="recomputed"))
    assert unmet == (basis == "attested")


def test_clusters_cannot_be_dropped_after_freezing(packet, tmp_path):
    rows = items(c=lambda n: n // 50)
    packet(STATIC + 'cluster = "c"\n', rows)
    mjgd.keygen(output=tmp_path / "k")
    frozen = mjgd.freeze(tmp_path / "r.toml", key=tmp_path / "k.key", output=tmp_path / "f").path
    packet(STATIC + 'cluster = "c"\n', rows, "kept", protocol=frozen)
    with pytest.raises(mjgd.InputError, match="/uncertainty/clustered"):
        packet(STATIC, rows, "dropped", protocol=frozen)


def test_two_thresholds_for_one_guard_are_published(packet, tmp_path):
    sources = (
        STATIC + f'where = {{ label = "{label}" }}\nthreshold = ">= {threshold}"\n'
        for label, threshold in (("harmful", 0.5), ("benign", 0.9))
    )
    packet("".join(sources), items())
    said = disclosure(tmp_path / "packet")["comparability"]["threshold_mismatch"]
    assert ">= 0.5 and >= 0.9" in said


def test_a_filter_on_ids_does_not_publish_them(packet, tmp_path):
    packet(STATIC + 'where = { ID = ["p7", "p300"] }\n', items())
    (kept,) = disclosure(tmp_path / "packet")["population"]["filters"]
    assert kept["where"] == {"ID": ["(2 values, not published)"]}


def test_a_pattern_source_is_published_merged(packet, tmp_path):
    packet(STATIC.replace('id = "id"', 'count = "n"'), items(n=lambda _: 1))
    assert pq.read_table(tmp_path / "packet" / "tensors")["count"].to_pylist() == [200, 200]


def test_bounds_takes_several_values_after_one_flag():
    found = run_json("bounds", "--flagged", "a=4", "b=5", "--items", "12", "--missed", "c=9")
    assert [guard["name"] for guard in found["guards"]] == ["a", "b", "c"]
