"""`--without`, `--subsets` and `--pairs`, against enumeration."""

import random
from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pyarrow as pa
import pytest

import mjgd
from mjgd.derivation.choosing import without
from mjgd.derivation.outcomes.withheld import WithheldItems, union_bounds
from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.withheld import tighten
from mjgd.model.counts import StaticClaims
from mjgd.model.ranges import Range
from tests.command import run, run_json
from tests.enumeration import KINDS, all_tables, ends_of, hull, table_ends
from tests.made_up import GUARDS, ends, harmful, packet, recipe

CELL = {"1": True, "0": False, "?": None}


def draw(rng, items, guards, cells="0011?"):
    groups = [("harmful", "x"), ("harmful", "y"), ("benign", "")]
    return [(*groups[i % 3], "".join(rng.choices(cells, k=guards))) for i in range(items)]


def misses(rows, label, members):
    chosen = [[row[2][g] for g in members] for row in rows if row[0] == label]
    return sum(set(cells) == {"0"} for cells in chosen), sum("1" not in cells for cells in chosen)


def tables_by_claims(items, guards, cells, kinds):
    found = defaultdict(list)
    for rows in all_tables(items, guards, cells):
        counts = {name: Range(*both) for name, both in table_ends(rows, guards).items()}
        maps = (
            tuple(counts[kind, g] if kind in kinds else None for g in range(guards))
            for kind in ("flagged", "leave_one_out", "prefix_union")
        )
        found[StaticClaims(items, counts["union", 0] if "union" in kinds else None, *maps)].append(
            rows
        )
    return found


@pytest.mark.parametrize(
    ("items", "guards", "cells", "kinds"),
    [
        (3, 4, (False, True), "flagged union leave_one_out prefix_union"),
        (3, 4, (False, True), "flagged union"),
        (2, 4, (False, True, None), "flagged union leave_one_out prefix_union"),
        (3, 3, (False, True, None), "flagged union"),
        (3, 3, (False, True, None), "flagged"),
    ],
)
def test_a_reduced_stack_is_tight_over_every_table_that_gives_the_counts(
    items, guards, cells, kinds
):
    rng = random.Random(1)
    found = tables_by_claims(items, guards, cells, kinds.split())
    ambiguous = [claims for claims, tables in found.items() if len(tables) > 1]
    for claims in rng.sample(ambiguous, min(12, len(ambiguous))):
        kept = sorted(rng.sample(range(guards), rng.randint(1, guards - 1)))
        reduced = [[tuple(row[g] for g in kept) for row in rows] for rows in found[claims]]
        expected = hull([table_ends(rows, len(kept)) for rows in reduced])
        withheld = WithheldItems(tuple(GUARDS[:guards]), claims, tighten(claims))
        counts, tight = without.reduced_counts(kept, Budget(), withheld)
        assert (ends_of(counts), tight) == (expected, True)

        hurried, tight = without.reduced_counts(kept, Budget(-1), withheld)
        assert tight == (kinds == "flagged")
        for name, (low, high) in ends_of(hurried).items():
            assert low <= expected[name][0] and expected[name][1] <= high

        low, high = union_bounds(tighten(claims), np.array([sum(1 << g for g in kept)], np.uint64))
        assert low[0] <= expected["union", 0][0] and expected["union", 0][1] <= high[0]


@pytest.mark.parametrize("release", ["rows", "patterns"])
def test_without_counts_the_guards_that_remain(tmp_path, release):
    rows = draw(random.Random(2), 60, 5)
    results = mjgd.derive(packet(tmp_path / "p", rows, release=release), without=["B", "e"])
    assert [guard.id for guard in results.guards] == ["a", "c", "d"]
    assert [guard.id for guard in results.without.guards] == ["b", "e"]
    assert set(results.unknown_cells) == {"a", "c", "d"}
    kept = [tuple(CELL[row[2][g]] for g in (0, 2, 3)) for row in rows if row[0] == "harmful"]
    expected, total = table_ends(kept, 3), results.of("harmful")
    assert ends(total.union) == expected["union", 0]
    for kind, (g, guard) in product(KINDS, enumerate("acd")):
        assert ends(getattr(total, kind)[guard]) == expected[kind, g]
    assert total.intervals["all_miss"].high > total.all_miss.high / total.items


def test_withheld_rows_give_ranges_that_hold_the_truth(tmp_path):
    rng = random.Random(3)
    rows = [(*row, rng.random() < 0.5) for row in draw(rng, 45, 4, "000111?")]
    path = packet(tmp_path / "p", rows)
    asked = {"without": "b", "subsets": True, "pairs": True}
    seen = mjgd.derive(path, **asked)
    truth = mjgd.derive(path, controlled=tmp_path / "p" / "controlled", **asked)
    assert (seen.basis, seen.without.tight, seen.subsets.tight) == ("attested", True, False)
    assert (truth.basis, truth.subsets.tight) == ("recomputed", True)

    def holds(outer, inner):
        return outer.low <= inner[0] and inner[1] <= outer.high

    for outer, inner in zip(seen.static, truth.static, strict=True):
        for kind, guard in product(KINDS, "acd"):
            assert holds(getattr(outer, kind)[guard], ends(getattr(inner, kind)[guard]))
    for subset in seen.subsets.unbeaten:
        assert holds(subset.all_miss, misses(rows, "harmful", [*map(GUARDS.index, subset.guards)]))
    for outer, inner in zip(seen.pairs, truth.pairs, strict=True):
        assert all(map(holds, outer.flagged_by, map(ends, inner.flagged_by)))
        for wide, exact in zip(outer.pairs, inner.pairs, strict=True):
            assert holds(wide.both_miss, ends(exact.both_miss))
            assert holds(wide.both_flag, ends(exact.both_flag))


def test_the_whole_stacks_bootstrap_does_not_pass_for_a_smaller_one(tmp_path):
    rows = draw(random.Random(7), 30, 3, "01")
    path = packet(tmp_path / "p", rows, source='id = "id"\ncluster = "id"', release="counts")
    assert mjgd.derive(path).of().intervals["all_miss"].method == "cluster-bootstrap"
    reduced = mjgd.derive(path, without="a")
    assert reduced.of().intervals["all_miss"].method == "clopper-pearson"
    assert any("clusters" in note for note in reduced.notes)


def test_route_results_do_not_pass_for_a_smaller_stack(tmp_path):
    path = recipe(tmp_path / "p", harmful("10", "01"))
    (path.parent / "routes.csv").write_text("id,label,end\n0,harmful,blocked\n1,harmful,unsafe\n")
    with path.open("a") as file:
        file.write(
            '[[source]]\nfiles = "routes.csv"\ntensor = "routes"\nid = "id"\nlabel = "label"\n'
            'set = { route = "stack" }\nroute = "route"\nterminal = "end"\n'
        )
    assert mjgd.derive(path).route
    reduced = mjgd.derive(path, without="a")
    assert not reduced.route
    assert any("whole stack" in note for note in reduced.notes)


@pytest.mark.parametrize(
    ("seed", "cells", "limit"),
    [(1, "0001", None), (2, "0001", 0.5), (3, "000011?", None), (4, "00001?", 0.6)],
)
def test_subsets_are_those_that_no_other_beats(tmp_path, seed, cells, limit):
    rows = draw(random.Random(seed), 60, 6, cells)
    scores = {}
    for size in range(1, 7):
        for members in combinations(range(6), size):
            missed, passed = misses(rows, "harmful", members), misses(rows, "benign", members)
            name = tuple(GUARDS[g] for g in members)
            scores[name] = [(missed[end], 20 - passed[1 - end], size) for end in (0, 1)]
    allowed = 20 * (limit or 1)
    rivals = [high for _, high in scores.values() if high[1] <= allowed]

    def standing(score):
        beaten = any(r != score and all(map(int.__le__, r, score)) for r in rivals)
        return score[1] <= allowed and not beaten

    found = mjgd.derive(recipe(tmp_path / "p", rows), subsets=True, max_benign=limit).subsets
    assert {s.guards for s in found.unbeaten} == {n for n, s in scores.items() if standing(s[1])}
    assert found.undecided == sum(standing(lo) and not standing(hi) for lo, hi in scores.values())
    for subset in found.unbeaten:
        low, high = scores[subset.guards]
        assert (ends(subset.all_miss), ends(subset.benign_flagged)) == tuple(
            zip(low, high, strict=True)
        )[:2]
        members = [*map(GUARDS.index, subset.guards)]
        by_stratum = {s: misses([r for r in rows if r[1] == s], "harmful", members) for s in "xy"}
        assert ends(subset.weakest.all_miss) == by_stratum[subset.weakest.stratum]
        assert subset.weakest.all_miss.high == max(high for _, high in by_stratum.values())


def test_sixteen_guards_are_searched_and_too_many_are_refused():
    # Guard g alone catches g + 1 items, so the best of each size is the last guards.
    owners = [g for g in range(23) for _ in range(g + 1)]
    columns = {GUARDS[g]: [owner == g for owner in owners] for g in range(23)}
    table = pa.table({"label": ["harmful"] * len(owners), **columns})
    asked = {"label": "label", "guards": list(columns), "subsets": True}
    with pytest.raises(mjgd.InputError, match="Leave out 1 of them with --without"):
        mjgd.derive(table, **asked)
    found = mjgd.derive(table, without=list(GUARDS[:7]), **asked).subsets
    assert found.searched == 2**16 - 1
    assert [s.guards for s in found.unbeaten] == [tuple(GUARDS[g:23]) for g in range(7, 23)]


def test_a_long_tie_is_cut_aloud(tmp_path):
    found = mjgd.derive(recipe(tmp_path / "p", harmful("1" * 12)), subsets=True).subsets
    assert (len(found.unbeaten), found.more_ties) == (10, 2)


def test_the_benign_limit_is_met_exactly(tmp_path):
    rows = harmful("1") + [("benign", "", "1")] * 29 + [("benign", "", "0")] * 71
    path = recipe(tmp_path / "p", rows)
    assert mjgd.derive(path, subsets=True, max_benign=0.29).subsets.unbeaten
    assert (
        "No subset blocks at most 28.9%"
        in run("derive", path, "--subsets", "--max-benign", "28.9%").stdout
    )


@pytest.mark.parametrize("cells", ["01", "0011?"])
def test_pairs_are_counted_per_label_and_stratum(tmp_path, cells):
    rows = draw(random.Random(5), 90, 4, cells)
    overlaps = mjgd.derive(recipe(tmp_path / "p", rows), pairs=True).pairs
    assert [(o.label, o.stratum) for o in overlaps] == [
        ("harmful", None),
        ("harmful", "x"),
        ("harmful", "y"),
        ("benign", None),
    ]
    for overlap in overlaps:
        own = [
            row[2] for row in rows if row[0] == overlap.label and overlap.stratum in (None, row[1])
        ]
        fillings = [list(product(*("01" if c == "?" else c for c in word))) for word in own]

        def count(test, fillings=fillings):
            return tuple(sum(end(map(test, row)) for row in fillings) for end in (all, any))

        for number, items in enumerate(overlap.flagged_by):
            assert ends(items) == count(lambda row, number=number: row.count("1") == number)
        for pair, (a, b) in zip(overlap.pairs, combinations(range(4), 2), strict=True):
            assert ends(pair.both_miss) == count(lambda row, a=a, b=b: row[a] == row[b] == "0")
            assert ends(pair.both_flag) == count(lambda row, a=a, b=b: row[a] == row[b] == "1")
            if any("?" in (word[a], word[b]) for word in own):
                assert pair.phi is None
            else:
                columns = [[word[g] == "0" for word in own] for g in (a, b)]
                assert pair.phi == pytest.approx(np.corrcoef(columns)[0, 1])


def test_the_answers_are_optional_keys(tmp_path):
    path = recipe(tmp_path / "p", draw(random.Random(6), 12, 3))
    extra = {"without", "subsets", "pairs"}
    assert not extra & set(run_json("derive", path))
    asked = ("--without", "a", "--subsets", "--pairs")
    assert extra <= set(run_json("derive", path, *asked))
    text = run("derive", path, *asked).stdout
    assert text.startswith("Without a")
    assert "chosen on these items" in text and "Overlap on benign" in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--without z", "there is no guard 'z'"),
        ("--without a,b", "no guard would be left"),
        ("--max-benign 3%", "Add --subsets"),
        ("--subsets --max-benign 3%", "no item is labelled benign"),
        ("--subsets --max-benign lots", "lots"),
        ("--subsets --max-benign 1", "two ways"),
    ],
)
def test_a_wrong_call_says_why(tmp_path, flags, message):
    path = recipe(tmp_path / "p", harmful("10"))
    assert message in run("derive", path, *flags.split(), exit_code=2).stderr
