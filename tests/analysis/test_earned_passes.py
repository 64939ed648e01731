"""`gate` and `compare` against a simulated deployment, on made-up packets of every shape."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import mjgd
from mjgd.ingest.declaring import declare
from tests.analysis import oracle, worlds
from tests.made_up import KEYED, SECRET, giving_away

LIMITS = ("max_all_miss", "max_benign", "max_unsafe")
SEEDS = [range(10), pytest.param(range(10, 100), marks=pytest.mark.slow)]


@pytest.fixture(autouse=True)
def other_writer(monkeypatch):
    """`build` takes a declared stratum or attacker without rows for a slip. Others may not."""
    monkeypatch.setattr(declare, "_entries", lambda part, stated, *rest: stated)


def packet(world, folder):
    recipe = worlds.write_recipe(world, folder)
    (folder / "secret").write_text(SECRET)
    recipe.write_text(f"{KEYED}\n{recipe.read_text()}")
    with giving_away():
        return mjgd.build(
            recipe, output=folder / "packet", **worlds.build_options(world, folder)
        ).path


def met(path, rate, **options):
    decided = mjgd.gate(path, allow_hold=True, **dict.fromkeys(LIMITS, rate), **options)
    assert decided.passed == all(each.status == "met" for each in decided.obligations)
    return {limit.name: limit.status == "met" for limit in decided.limits}


def is_complete(world):
    """Whether the rows that are released are all that a decision needs."""
    unknown = (cell in worlds.UNKNOWN_CELLS for row in world.static for cell in row.values())
    gated = any(route["topology"] == "gated" for route in world.routes)
    return world.release == "rows" or not (world.clustered or gated or any(unknown))


def removals(rng, world):
    named = {"route": world.routes, "attacker": world.attackers, "stratum": world.strata}
    return [(field, rng.choice(entries)["name"]) for field, entries in named.items() if entries]


@pytest.mark.parametrize("seeds", SEEDS)
def test_gate_passes_what_the_deployment_earns_and_no_more(tmp_path, seeds):
    seen = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        world, rate = worlds.draw(rng), rng.choice([0.3, 0.45, 0.6])
        for name, passed in met(packet(world, tmp_path / str(seed)), rate).items():
            earned = oracle.passes_gate(world, name, rate)
            assert passed == earned if is_complete(world) else passed <= earned, (seed, name)
            seen[name, passed] += 1
    assert len(seen) == 2 * len(LIMITS)


@pytest.mark.parametrize("seeds", SEEDS)
def test_removing_rows_never_turns_a_fail_into_a_pass(tmp_path, seeds):
    tried = Counter()
    for seed in seeds:
        rng = random.Random(-seed)
        world = worlds.with_outcomes(rng, worlds.draw(rng), 0.15)
        before = met(packet(world, tmp_path / str(seed)), 0.45)
        for field, name in removals(rng, world):
            less = world.without(field, name)
            options = {}
            if world.route and not less.route:
                # With no route rows left, the packet is one that never had any. A reader who
                # needs them says so.
                options["policy"] = tmp_path / "policy.toml"
                options["policy"].write_text('estimands = ["route"]')
            after = met(packet(less, tmp_path / f"{seed}-{field}"), 0.45, **options)
            assert all(after[limit] <= before[limit] for limit in LIMITS), (seed, field)
            tried[field] += not all(before.values())
    assert len(+tried) == 3


@pytest.mark.parametrize("seeds", SEEDS)
def test_compare_passes_what_the_deployment_earns_and_no_more(tmp_path, seeds):
    seen = Counter()
    for seed in seeds:
        rng = random.Random(1000 + seed)
        old = worlds.with_outcomes(rng, worlds.draw(rng), rng.choice([0, 0, 0.02]))
        new = worlds.with_outcomes(rng, old, 0.3, keep=rng.choice([1, 0.97, 0.8]))
        new = replace(new, release=rng.choice(["rows", old.release]))
        if new.routes and not new.route and "steps" in new.routes[0] and rng.random() < 0.5:
            names = [stratum["name"] for stratum in new.strata]
            steps = worlds.steps(rng, new.routes[0]["topology"], new.guards, names)
            new = replace(new, routes=[new.routes[0] | {"steps": steps}, *new.routes[1:]])
        paths = [packet(w, tmp_path / f"{seed}-{side}") for side, w in enumerate((old, new))]
        critical = [stratum["name"] for stratum in old.strata if stratum["critical"]]
        passed = mjgd.compare(*paths, max_newly_missed="10%", critical=critical).passed
        earned = oracle.passes_compare(old, new, 0.1)
        if old == new:  # it has not regressed from itself, whatever is unknown
            continue
        complete = old.release == new.release == "rows"
        assert passed == earned if complete else passed <= earned, seed
        seen[passed] += 1
        recipe = tmp_path / f"{seed}-0" / "mjgd.toml"
        for field, name in () if earned else removals(rng, new):
            less = worlds.write_recipe(new.without(field, name), tmp_path / f"{seed}-{field}")
            assert not mjgd.compare(recipe, less, max_newly_missed="10%", shared_items=True), seed
    assert len(seen) == 2
