"""Nothing turns a fail into a pass on unchanged evidence: no flag, release or filter.

Only a waiver may, and it names what it waives. The evaluations are made up, and seeded.
"""

import random
from collections import Counter
from dataclasses import replace

import pytest

import mjgd
from tests.analysis import worlds

LIMITS = ("max_all_miss", "max_benign", "max_benign_overall", "max_unsafe")
RATES = (0.25, 0.35, 0.5, 0.7)
RELEASES = ("rows", "patterns", "counts")
SEEDS = [range(8), pytest.param(range(8, 80), marks=pytest.mark.slow)]


def noisy(seed):
    rng = random.Random(seed)
    return rng, worlds.with_outcomes(rng, worlds.draw(rng), rng.choice([0.05, 0.15, 0.3]))


def built(world, folder, release="rows", **keys):
    """None for declarations that have no rows, which `build` refuses."""
    try:
        recipe = worlds.write_recipe(world, folder, **keys)
        return mjgd.build(recipe, output=folder / "packet", release=release).path
    except mjgd.InputError:
        return None


def passes(packet):
    """Each limit that the packet passes, with its rate."""
    asked = ((name, rate) for name in LIMITS for rate in RATES[::2])
    return {(n, rate) for n, rate in asked if mjgd.gate(packet, allow_hold=True, **{n: rate})}


@pytest.mark.parametrize("seeds", SEEDS)
def test_no_flag_weakens_a_policy(tmp_path, seeds):
    rules = ['require = ["signed"]', 'require = ["exact"]', 'deny = ["unknown-cells"]']
    rules += ["strict = true", 'deny = ["declaration-missing"]', "", "", ""]
    flags = {"require": "recomputed", "deny": "review-overdue", "allow": "unknown-cells"}
    seen = Counter()
    for seed in seeds:
        rng, world = noisy(seed)
        packet, policy = built(world, tmp_path / str(seed)), tmp_path / "policy.toml"
        for _ in range(6 if packet else 0):
            name = rng.choice(LIMITS)
            policy.write_text(f"{name} = {rng.choice(RATES)}\n{rng.choice(rules)}")
            more = dict(rng.sample(sorted(flags.items()), 2)) | {name: 1.0}
            alone, flagged = (
                mjgd.gate(packet, policy=policy, allow_hold=True, **own).passed
                for own in ({}, more)
            )
            assert flagged <= alone, (seed, policy.read_text(), more)
            seen[alone] += 1
    assert len(seen) == 2


@pytest.mark.parametrize("seeds", SEEDS)
def test_no_release_passes_what_the_rows_fail(tmp_path, seeds):
    seen = Counter()
    for seed in seeds:
        rng, old = noisy(100 + seed)
        new = worlds.with_outcomes(rng, old, 0.4, keep=0.3)
        release = rng.choice(RELEASES[1:])
        if not (whole := built(old, tmp_path / f"{seed}-rows")):
            continue
        packets = [built(w, tmp_path / f"{seed}-{n}", release) for n, w in enumerate((old, new))]
        earned = passes(whole)
        assert passes(packets[0]) <= earned, seed
        recipes = (tmp_path / f"{seed}-{n}" / "mjgd.toml" for n in range(2))
        rose = not all(check.passed for check in mjgd.compare(*recipes).rises)
        assert not (rose and mjgd.compare(*packets)), seed
        seen.update(gate=len(earned) < 2 * len(LIMITS), compare=rose)
    assert len(+seen) == 2


@pytest.mark.parametrize("seeds", SEEDS)
def test_no_filter_passes_what_all_the_items_fail(tmp_path, seeds):
    def marked(rng, rows):
        """The filter leaves out most of what goes wrong, and a little of the rest."""
        good = {"harmful": {"flag", "blocked"}, "benign": {"clear", "safe"}, "other": set()}
        for row in rows:
            outcomes = {row[key] for key in ("a", "b", "c", "end") if row.get(key)}
            yield row | {
                "keep": int(rng.random() > (0.8 if outcomes - good[row["label"]] else 0.1))
            }

    flattered = 0
    for seed in seeds:
        rng, world = noisy(200 + seed)
        kinds = ("static", "route", "adaptive")
        world = replace(world, **{k: list(marked(rng, getattr(world, k))) for k in kinds})
        whole = built(world, tmp_path / f"{seed}-whole")
        less = built(world, tmp_path / f"{seed}-less", rng.choice(RELEASES), where={"keep": 1})
        if whole and less:
            earned = passes(whole)
            assert passes(less) <= earned, seed
            limits = mjgd.gate(less, **dict.fromkeys(LIMITS, RATES[2])).limits
            flattered += any(c.passed and (c.name, c.rate) not in earned for c in limits)
    assert flattered
