import random
import subprocess
import sys
from types import SimpleNamespace

import highspy
import numpy as np
import pytest

from mjgd.derivation.solver import highs, search
from mjgd.derivation.solver.budget import Budget
from mjgd.derivation.solver.facts import UNION, Fact, Quantity
from mjgd.derivation.solver.minimal import minimal_clash
from mjgd.derivation.solver.printed import Tables
from mjgd.derivation.solver.search import Search
from mjgd.model.counts import StaticCounts
from mjgd.model.errors import SolverError
from mjgd.model.ranges import Range
from tests.enumeration import all_ends, all_tables, ends_of, holds, hull, table_ends

STATUS = highspy.HighsModelStatus
SIZES = [(3, 1), (6, 2), (5, 3), (3, 4)]


def count(rows, quantity):
    return sum(holds(*quantity, row) for row in rows)


def agrees(rows, facts):
    return all(low <= count(rows, quantity) <= high for quantity, low, high in facts)


def draw_facts(rng, rows, guards, kinds, *, blur, share):
    quantities = [UNION] * ("union" in kinds)
    for kind in sorted(kinds - {"union"}):
        choices = range(guards)
        if kind in ("any", "all"):
            choices = {rng.randrange(1, 2**guards) for _ in range(2)}
        quantities += [Quantity(kind, of) for of in choices]
    facts = []
    for quantity in quantities:
        true = count(rows, quantity) + (rng.choice((-1, 1)) if rng.random() < 0.07 else 0)
        if rng.random() < share:
            facts.append(Fact(quantity, true - rng.randint(0, blur), true + rng.randint(0, blur)))
    return facts


def check(items, guards, facts):
    pairs = zip(all_tables(items, guards), all_ends(items, guards), strict=True)
    plain = [f for f in facts if f.quantity.kind not in ("any", "all")]
    fitting = [
        ends
        for rows, ends in pairs
        if all(low <= ends[q][0] <= high for q, low, high in plain) and agrees(rows, facts)
    ]
    tables = Tables(items, guards, facts, Budget())
    assert tables.feasible() == bool(fitting)
    if not fitting:
        return
    counts, tight = tables.counts()
    assert tight
    assert ends_of(counts) == hull(fitting)
    gains = (t["union", 0][0] - max(t["flagged", g][0] for g in range(guards)) for t in fitting)
    assert tables.least_gain(counts) == min(gains)
    for end in (counts.union.low, counts.union.high):
        pinned = [*facts, Fact(UNION, end, end)]
        patterns = Tables(items, guards, pinned, Budget()).example()
        rows = [
            tuple(bool(mask >> g & 1) for g in range(guards))
            for mask, times in patterns.items()
            for _ in range(times)
        ]
        assert len(rows) == items
        assert agrees(rows, pinned)


@pytest.mark.parametrize(("items", "guards"), SIZES)
@pytest.mark.parametrize(
    ("kinds", "blur", "share", "cases"),
    [
        ({"flagged", "union"}, 2, 0.8, 40),
        ({"flagged", "union", "leave_one_out"}, 0, 1, 40),
        ({"flagged", "union", "leave_one_out", "prefix_union", "exclusive"}, 1, 0.5, 8),
        ({"flagged", "any", "all", "residual"}, 1, 0.6, 8),
    ],
)
def test_feasibility_ends_and_witnesses_agree_with_enumeration(
    items, guards, kinds, blur, share, cases
):
    rng = random.Random(guards)
    for rows in rng.choices(list(all_tables(items, guards)), k=cases):
        check(items, guards, draw_facts(rng, rows, guards, kinds, blur=blur, share=share))


@pytest.mark.parametrize("kinds", [{"flagged", "union"}, {"flagged", "union", "leave_one_out"}])
def test_closed_forms_agree_with_the_solver_on_larger_tables(kinds):
    rng = random.Random(5)
    for _ in range(5):
        items, guards, rate = rng.randint(10, 60), rng.randint(4, 7), rng.uniform(0.05, 0.5)
        rows = [tuple(rng.random() < rate for _ in range(guards)) for _ in range(items)]
        true = table_ends(rows, guards)
        stated = {Quantity(*name): Range(*ends) for name, ends in true.items() if name[0] in kinds}
        facts = [Fact(quantity, ends.low, ends.high) for quantity, ends in stated.items()]
        solved = Search(items, guards, stated, Budget()).tighten(anything(items, guards))
        assert Tables(items, guards, facts, Budget()).counts() == solved


def test_a_clash_is_minimal():
    rng, items, guards, seen = random.Random(3), 4, 3, 0
    tables = list(all_tables(items, guards))
    kinds = {"flagged", "union", "leave_one_out", "all"}

    def possible(size, chosen):
        return Tables(size, guards, chosen, Budget()).feasible()

    while seen < 15:
        facts = draw_facts(rng, rng.choice(tables), guards, kinds, blur=0, share=0.9)
        if possible(items, facts):
            continue
        seen += 1
        _, kept, proved = minimal_clash(items, guards, facts, possible)
        assert proved
        assert not any(agrees(rows, [facts[i] for i in kept]) for rows in tables)
        for dropped in kept:
            rest = [facts[i] for i in kept if i != dropped]
            assert any(agrees(rows, rest) for rows in tables)


def anything(items, guards):
    return StaticCounts(items, Range(0, items), *[(Range(0, items),) * guards] * 5)


def marginals(counts):
    return {Quantity("flagged", g): Range.of(count) for g, count in enumerate(counts)}


@pytest.mark.parametrize("scale", [1, 1000])
def test_the_solver_is_exact_where_its_default_gap_is_not(scale):
    items, flags = 100_000 * scale, [c * scale + 1 for c in (95181, 93421, 4754, 99991)]
    solved, _ = Search(items, 4, marginals(flags), Budget()).tighten(anything(items, 4))
    assert solved.union == Range(max(flags), items)
    facts = [Fact(q, r.low, r.high) for q, r in marginals(flags).items()]
    assert Tables(items, 4, facts, Budget()).counts() == (solved, True)


def test_subsets_of_a_long_stack_agree_with_a_count_for_every_pattern(monkeypatch):
    rng, items, guards = random.Random(7), 30, 8
    rows = [tuple(rng.random() < 0.3 for _ in range(guards)) for _ in range(items)]
    named = [Quantity("any", 0b00100100), Quantity("all", 0b10000101), Quantity("all", 0b01100000)]
    stated = {q: Range.of(count(rows, q)) for q in [*named, *marginals([0] * guards)]}
    by_flow = Search(items, guards, stated, Budget())
    assert isinstance(by_flow._network, search.Network)
    monkeypatch.setattr(search, "Network", lambda *_: search.PatternModel(guards))
    by_cells = Search(items, guards, stated, Budget())
    assert by_flow.tighten(anything(items, guards)) == by_cells.tighten(anything(items, guards))
    table = by_flow.table().items()
    rows = [tuple(m >> g & 1 for g in range(guards)) for m, times in table for _ in range(times)]
    assert {q: Range.of(count(rows, q)) for q in stated} == stated


def test_a_table_that_needs_half_an_item_is_impossible():
    # No two guards overlap and each pair flags three items, so each guard flags 1.5.
    facts = [Fact(Quantity("all", mask), 0, 0) for mask in (0b011, 0b101, 0b110)]
    facts += [Fact(Quantity("leave_one_out", g), 3, 3) for g in range(3)]
    assert not Tables(5, 3, facts, Budget()).feasible()


@pytest.mark.parametrize("status", [STATUS.kOptimal, STATUS.kSolveError])
def test_a_solution_that_does_not_hold_is_a_fault_and_no_verdict(monkeypatch, status):
    def wrong(program, cost, *_, **__):
        return SimpleNamespace(status=status, x=np.ones(len(cost)), cost=0.0)

    monkeypatch.setattr(highs.Program, "_run", wrong)
    with pytest.raises(SolverError, match="holds in integers"):
        Search(9, 2, marginals([3, 4]), Budget()).feasible()


def test_one_run_that_says_infeasible_is_not_believed(monkeypatch):
    real, runs = highs.Program._run, []

    def first_wrong(*given, **options):
        runs.append(given)
        return real(*given, **options) if runs[1:] else SimpleNamespace(status=STATUS.kInfeasible)

    monkeypatch.setattr(highs.Program, "_run", first_wrong)
    assert Search(9, 2, marginals([3, 4]), Budget()).feasible()


@pytest.mark.skipif(sys.platform == "win32", reason="prints through the C library")
def test_what_the_solver_prints_never_reaches_standard_output():
    script = (
        "import ctypes; from mjgd.derivation.solver.highs import _no_output\n"
        "print('before')\n"
        "with _no_output(): ctypes.CDLL(None).printf(b'noise')\n"
        "print('after')"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout == "before\nafter\n"
