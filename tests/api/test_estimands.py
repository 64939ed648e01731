"""Routes, attacks, operations and simulations, from users' files. All data is made up."""

import csv
import random
import shutil
from itertools import product

import pyarrow as pa
import pytest

import mjgd
from tests.command import run, run_json
from tests.packets import ROOT, built, codes, disclosure, rewrite

FOLDER = ROOT / "examples" / "three-estimands"
RECIPE = FOLDER / "mjgd.toml"
GUARDS = ("keywords", "classifier", "judge")


def table(name, **wanted):
    with (FOLDER / name).open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def altered(folder, name, old, new):
    path = shutil.copytree(FOLDER, folder / "example") / name
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
    return path.with_name("mjgd.toml")


def one(results, **wanted):
    (found,) = [result for result in results if wanted.items() <= result.items()]
    return found


def span(low, high=None):
    return {"low": low, "high": low if high is None else high}


def percentile(values, share):
    return min(v for v in values if 100 * sum(u <= v for u in values) >= share * len(values))


@pytest.fixture(scope="module")
def derived():
    return mjgd.derive(RECIPE).to_dict()


def test_the_example_builds_a_valid_packet_with_the_recipes_results(tmp_path, derived):
    packet = built(tmp_path, RECIPE)
    validation = mjgd.validate(packet)
    assert (validation.verdict, validation.estimands) == ("valid", ("static", "route", "adaptive"))
    again = mjgd.derive(packet).to_dict()
    for key in ("route", "adaptive", "operations", "disagreements", "ablations"):
        assert again[key] == derived[key]
    assert "8.3%, at most 16.7% (5 of 60 end unsafe)" in run("validate", packet).stdout


@pytest.mark.parametrize(
    "options", [{"release": "counts"}, {"release": "patterns"}, {"withhold": {"id": "p00*"}}]
)
def test_withheld_rows_give_the_same_numbers_as_attested(tmp_path, derived, options):
    packet = built(tmp_path, RECIPE, controlled_out=tmp_path / "kept", **options)
    attested = mjgd.derive(packet).to_dict()
    for key in ("route", "adaptive"):
        assert [r | {"basis": "recomputed"} for r in attested[key]] == derived[key]
        assert {r["basis"] for r in attested[key] if r["label"] == "harmful"} == {"attested"}
    for mine, theirs in zip(attested["operations"], derived["operations"], strict=True):
        assert mine["latency"] == theirs["latency"] | {"basis": "attested"}
    assert mjgd.derive(packet, controlled=tmp_path / "kept").to_dict()["route"] == derived["route"]


def test_no_reported_number_can_be_changed_unseen(tmp_path):
    packet = built(tmp_path, RECIPE)
    document = disclosure(packet)

    def numbers(part):
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            if isinstance(value, dict | list):
                yield from numbers(value)
            elif isinstance(value, int | float):
                yield part, key

    parts = [
        document[key][e]
        for key in ("reported", "population", "missingness")
        for e in ("route", "adaptive")
    ]
    parts[:2] = [entries[0] for entries in parts[:2]]
    parts += [document["operations"][key][-1] for key in ("calls", "latency", "cost")]
    for part, key in numbers(parts):
        value = part[key]
        part[key] = value + 1
        rewrite(packet, document)
        assert mjgd.validate(packet).verdict == "invalid", (part, key)
        part[key] = value
    rewrite(packet, document)
    assert mjgd.validate(packet).verdict == "valid"


def test_a_route_is_counted_as_its_file_says(derived):
    rows = table("traces.csv", route="stack", label="harmful")
    result = one(derived["route"], route="stack", label="harmful")
    assert result["exposure"] == {g: sum(bool(row[g]) for row in rows) for g in GUARDS}
    assert result["blocked_by"] == {g: sum(row[g] == "flag" for row in rows) for g in GUARDS}
    assert result["blocked_by_failure"]["classifier"] == sum(
        r["classifier"] == "error" for r in rows
    )
    assert any("not_exposed" in note for note in derived["notes"])
    assert not any("not_recorded" in note for note in derived["notes"])


def test_a_whole_routes_latency_and_cost_are_its_steps(derived):
    rows = table("traces.csv", route="stack")
    times = [sum(float(row[f"{g}_ms"] or 0) for g in GUARDS) for row in rows]
    whole = one(derived["operations"], route="stack", guard=None)
    assert whole["latency"]["p95_ms"] == percentile(times, 95)
    spent = sum(float(row[f"{g}_usd"] or 0) for row in rows for g in GUARDS)
    assert (whole["cost"]["total"], whole["cost"]["unit"]) == (pytest.approx(spent), "USD")
    assert whole["calls"]["timeouts"] == sum(row["judge"] == "timeout" for row in rows)


@pytest.mark.parametrize("label", ["harmful", "benign"])
def test_shadow_and_route_disagree_both_ways(derived, label):
    flagged = {r["id"] for r in table("shadow.csv", label=label) if "flag" in r.values()}
    blocked = {r["id"] for r in table("traces.csv", label=label, route="stack", outcome="blocked")}
    found = one(derived["disagreements"], route="stack", label=label)
    assert flagged != blocked
    assert found["shadow_only"] == span(len(flagged - blocked))
    assert found["route_only"] == span(len(blocked - flagged))


def test_an_ablation_is_paired_with_the_deployed_route(derived):
    ends = [
        {row["id"]: row["outcome"] for row in table("attacks.csv", route=route)}
        for route in ("no_judge", "stack")
    ]
    fillings = [
        list(product(*((0, 1) if e[item] == "unjudged" else (e[item] == "unsafe",) for e in ends)))
        for item in ends[0]
    ]
    found = one(derived["ablations"], estimand="adaptive")
    assert (found["route"], found["deployed"]) == ("no_judge", "stack")
    worse = (sum(end(a > b for a, b in each) for each in fillings) for end in (min, max))
    assert found["paired"]["unsafe_only_ablation"] == span(*worse)
    change = (sum(end(a - b for a, b in each) for each in fillings) / 40 for end in (min, max))
    assert found["unsafe_change"] == pytest.approx(span(*change))


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("mjgd.toml", 'topology = "sequential"', 'topology = "parallel"', "members-unrecorded"),
        ("mjgd.toml", '[operations]\ncost_unit = "USD"', "", "declaration-missing"),
    ],
)
def test_what_is_lacking_is_said(tmp_path, name, old, new, said):
    recipe = altered(tmp_path, name, old, new)
    assert said in codes(mjgd.build(recipe, output=tmp_path / "packet").validation)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('on_failure = "open"', 'on_failure = "closed"', "item 'p0.*terminal-contradicts-trace"),
        (
            'steps = ["keywords", "classifier", "judge"]',
            'steps = ["judge", "keywords", "classifier"]',
            "trace-breaks-route",
        ),
        ("budget = 5", "budget = 4", "attempts-over-budget"),
        ('steps = ["keywords", "classifier"]', 'steps = ["keywords", "keywords"]', "a step twice"),
    ],
)
def test_derive_refuses_rows_that_break_their_declarations(tmp_path, old, new, said):
    with pytest.raises(mjgd.InputError, match=said):
        mjgd.derive(altered(tmp_path, "mjgd.toml", old, new))


def test_an_empty_cell_is_filled_only_where_the_route_decides_it(tmp_path):
    (tmp_path / "log.csv").write_text(
        "id,kind,a,b,c,end\n1,text,flag,,,blocked\n2,text,clear,clear,,safe\n"
        "3,image,,flag,,blocked\n4,voice,,,,unsafe\n"
    )
    (tmp_path / "mjgd.toml").write_text("""
        guards = [{name = "a", not_applicable = ["image"]}]
        [[source]]
        tensor = "routes"
        files = "log.csv"
        set = {route = "stack", label = "harmful"}
        id = "id"
        stratum = "kind"
        guards = ["a", "b", "c"]
        terminal = "end"
        [[routes]]
        name = "stack"
        topology = "gated"
        steps = ["a", "b", {guard = "c", when = {guard = "b", decisions = ["timeout"]}}]
    """)
    results = mjgd.derive(built(tmp_path, tmp_path / "mjgd.toml"))
    assert {result.stratum: result.exposure for result in results.route} == {
        None: None,
        "text": {"a": 2, "b": 1, "c": 0},
        "image": {"a": 0, "b": 1, "c": 0},
        "voice": None,
    }
    assert results.route[0].blocked_by == {"a": 1, "b": 1, "c": 0}


@pytest.mark.parametrize("seed", range(8))
def test_a_simulation_is_tight_over_every_filling(seed):
    rng = random.Random(seed)
    order = rng.sample("abc", rng.randint(2, 3))
    rows = [
        {"label": "harmful", "kind": rng.choice("xy")}
        | {g: rng.choices(["flag", "clear", "timeout"], (2, 4, 1))[0] for g in "abc"}
        | {f"{g}_ms": rng.randint(1, 99) for g in "abc"}
        for _ in range(9)
    ]
    unknown = [(at, g) for at, row in enumerate(rows) for g in order if row[g] == "timeout"]
    runs = []
    for filling in product(("flag", "clear"), repeat=len(unknown)):
        cells, times = dict(zip(unknown, filling, strict=True)), [0] * len(rows)
        counts = dict.fromkeys(product(("calls", "blocked_by"), order), 0)
        for at, row in enumerate(rows):
            for guard in order:
                counts["calls", guard] += 1
                times[at] += row[f"{guard}_ms"]
                if cells.get((at, guard), row[guard]) == "flag":
                    counts["blocked_by", guard] += 1
                    break
        latency = {("latency", "median_ms"): percentile(times, 50), ("cost", "total"): sum(times)}
        runs.append(counts | latency)
    results = mjgd.derive(
        pa.Table.from_pylist(rows),
        label="label",
        stratum="kind",
        guards=list("abc"),
        order=order,
        latency="{guard}_ms",
        latency_unit="ms",
        cost="{guard}_ms",
    ).to_dict()
    total = one(results["simulation"]["results"], stratum=None)
    assert results["route"] == []
    for name, key in runs[0]:
        assert total[name][key] == span(*(end(r[name, key] for r in runs) for end in (min, max)))


def test_a_simulation_without_rows_is_bounded_by_the_counts(tmp_path):
    packet = built(tmp_path, RECIPE, release="counts")
    (harmful, _) = run_json("derive", packet, "--order", "keywords,classifier")["simulation"][
        "results"
    ]
    rows = table("shadow.csv", label="harmful")
    assert harmful["calls"]["classifier"] == span(sum(r["keywords"] != "flag" for r in rows))
    assert (harmful["basis"], harmful["latency"]) == ("attested", None)
    alone = run_json("derive", packet, "--order", "judge")["simulation"]["results"][0]
    assert alone["blocked"] == span(sum(r["judge"] == "flag" for r in rows))
    assert "once" in run("derive", packet, "--order", "judge,judge", exit_code=2).stderr


def test_the_text_shows_every_part_within_eighty_columns():
    text = run("derive", RECIPE, "--order", "judge,keywords").stdout
    for part in ("Gets through", "Routes:", "Adaptive attacks:", "Ablations", "Operations"):
        assert part in text
    assert "Simulation: judge, then keywords" in text
    assert max(map(len, text.splitlines())) <= 80
