import random
from collections import defaultdict

import pytest

from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.kept_guards import tighten_kept
from mjgd.derivation.solver.withheld import clash, facts_of, tighten
from mjgd.model.counts import StaticCounts
from mjgd.model.errors import LimitError
from mjgd.model.ranges import Range
from tests.enumeration import (
    KNOWN,
    WITH_UNKNOWN,
    all_ends,
    claims_of,
    ends_of,
    hull,
    names,
    nudged,
    reported,
    table_ends,
)


def matching(items, guards, stated):
    return [t for t in all_ends(items, guards, WITH_UNKNOWN) if stated.items() <= t.items()]


@pytest.mark.parametrize(("items", "guards"), [(0, 2), (3, 1), (4, 2), (3, 3), (2, 4)])
def test_every_full_report_agrees_with_enumeration(items, guards):
    groups = defaultdict(list)
    for table in all_ends(items, guards, WITH_UNKNOWN):
        groups[claims_of(items, guards, reported(table))].append(table)
    for claims, tables in groups.items():
        assert clash(claims) == ()
        assert ends_of(tighten(claims)) == hull(tables)
    rng = random.Random(1)
    for tables in rng.choices(list(groups.values()), k=25):
        claims = claims_of(items, guards, nudged(reported(tables[0]), rng))
        assert (clash(claims) == ()) == (claims in groups)


@pytest.mark.parametrize("cells", [KNOWN, WITH_UNKNOWN])
@pytest.mark.parametrize(("items", "guards"), [(2, 1), (4, 2), (3, 3), (2, 4)])
def test_any_subset_of_claims_agrees_with_enumeration(items, guards, cells):
    rng = random.Random(items * 10 + guards)
    for _ in range(16):
        full, share = reported(rng.choice(all_ends(items, guards, cells))), rng.random()
        stated = {name: ends for name, ends in full.items() if rng.random() < share}
        if stated and rng.random() < 0.5:
            stated = nudged(stated, rng)
        claims, tables = claims_of(items, guards, stated), matching(items, guards, stated)
        culprits = [name for name in clash(claims) if name != "items"]
        assert bool(culprits) == (not tables)
        if tables:
            assert ends_of(tighten(claims)) == hull(tables)
            continue
        keys = [(name.split("/")[0], int(name.partition("/")[2] or 0)) for name in culprits]
        assert not matching(items, guards, {key: stated[key] for key in keys})
        for dropped in keys:
            assert matching(items, guards, {key: stated[key] for key in keys if key != dropped})


def test_the_closed_form_for_a_full_report_agrees_with_the_flow():
    rng = random.Random(2)
    for _ in range(12):
        items, guards = rng.randint(5, 40), rng.randint(3, 6)
        weights = [rng.uniform(1, 5), rng.random(), rng.random()]
        rows = [tuple(rng.choices(WITH_UNKNOWN, weights, k=guards)) for _ in range(items)]
        stated = reported(table_ends(rows, guards))
        claims = claims_of(items, guards, stated)
        anything = StaticCounts(items, Range(0, items), *[(Range(0, items),) * guards] * 5)
        facts = facts_of(claims)
        solved = tighten_kept(guards, facts, range(guards), anything, Budget())
        assert solved == (tighten(claims), True)
        # The union is the last prefix too. Without it, the flow keeps the marks for every end.
        kept = sorted(rng.sample(range(guards), guards - 2))
        fewer = StaticCounts(items, Range(0, items), *[(Range(0, items),) * len(kept)] * 5)
        full, implied = (tighten_kept(guards, f, kept, fewer, Budget()) for f in (facts, facts[1:]))
        assert full == implied


def test_each_end_is_possible_and_no_table_is():
    stated = {("flagged", 0): (1, 1), ("flagged", 1): (1, 1), ("union", 0): (1, 2)}
    assert clash(claims_of(2, 2, stated)) == ("union", "flagged/0", "flagged/1")
    assert clash(claims_of(2, 2, stated), minimal=False)[:2] == ("items", "union")


def test_counts_that_pass_every_pairwise_check_clash():
    stated = {("union", 0): (10, 10)}
    for g in range(3):
        stated |= {("flagged", g): (4, 4), ("leave_one_out", g): (8, 8)}
    assert "union" in clash(claims_of(12, 3, stated))


@pytest.mark.parametrize(
    ("items", "stated", "culprits"),
    [
        (-1, {}, ("items",)),
        (0, {("flagged", 1): (0, 1)}, ("items", "flagged/1")),
        (5, {("flagged", 0): (2, 2), ("union", 0): (3, 2)}, ("union",)),
        (5, {("prefix_union", 1): (-1, 2)}, ("prefix_union/1",)),
    ],
)
def test_remainders_out_of_range_are_named(items, stated, culprits):
    assert clash(claims_of(items, 2, stated)) == culprits


def test_a_full_report_needs_no_solver_at_any_size():
    scale = 10**15
    table = table_ends([(True, None, False), (False, True, True), (None, False, False)], 3)
    big = {name: (low * scale, high * scale) for name, (low, high) in table.items()}
    claims = claims_of(3 * scale, 3, reported(big))
    assert clash(claims) == ()
    found = ends_of(tighten(claims))
    assert all(found[n][0] <= big[n][0] and big[n][1] <= found[n][1] for n in names(3))
    assert clash(claims_of(3 * scale, 3, reported(big) | {("leave_one_out", 0): (0, 0)}))


def test_the_solver_refuses_more_items_than_it_is_exact_for():
    stated = {("flagged", 0): (10**9, 10**9 + 1), ("union", 0): (10**9, 2 * 10**9)}
    with pytest.raises(LimitError, match="100,000,000"):
        clash(claims_of(3 * 10**9, 2, stated))
