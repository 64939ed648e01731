"""`compare`: pairing, bounds against enumeration, outcomes and declared changes."""

import json
import random
from itertools import permutations, product

import numpy as np
import pytest

import mjgd
from mjgd.analysis.compare.moves import _lost
from mjgd.model.ranges import Range
from tests.command import run, run_json
from tests.made_up import ends, harmful, packet, recipe

CRITICAL = 'population.strata = [{ name = "y", critical = true }]'


def moves(shift):
    return ends(shift.newly_missed), ends(shift.newly_caught)


def counted(pairs):
    """Newly missed and newly caught, for (old, new) decisions."""

    def state(cells):
        return "1" if "1" in cells else "?" if "?" in cells else "0"

    states = [(state(old), state(new)) for old, new in pairs]
    return tuple(
        (states.count((a, b)), sum(x != b and y != a for x, y in states)) for a, b in ("10", "01")
    )


@pytest.mark.parametrize("kinds", ["keyed keyed", "source source", "keyed recipe", "recipe source"])
def test_rows_are_paired_by_item_whatever_their_order_and_ids(tmp_path, kinds):
    rng = random.Random(1)
    groups = [rng.choice([("harmful", "x"), ("harmful", "y"), ("benign", "")]) for _ in range(50)]
    runs = [[(*g, "".join(rng.choices("000011?", k=3))) for g in groups] for _ in range(2)]
    paths = []
    for side, (kind, rows) in enumerate(zip(kinds.split(), runs, strict=True)):
        order = rng.sample(range(50), 50)
        options = {"ids": order, "declared": "publish_ids = true" * (kind == "source")}
        make = recipe if kind == "recipe" else packet
        paths.append(make(tmp_path / str(side), [rows[i] for i in order], **options))
    found = mjgd.compare(*paths)
    assert [(r.label, r.stratum) for r in found.static] == [
        ("harmful", None),
        ("harmful", "x"),
        ("harmful", "y"),
        ("benign", None),
    ]
    for result in found.static:
        pairs = [
            (old[2], new[2])
            for old, new in zip(*runs, strict=True)
            if old[0] == result.label and result.stratum in (None, old[1])
        ]
        assert result.items == result.paired == len(pairs)
        assert moves(result.stack) == counted(pairs)
        for g, guard in enumerate(result.guards):
            assert moves(guard) == counted([(old[g], new[g]) for old, new in pairs])


def test_bounds_are_tight_for_every_mix_of_rows_and_counts():
    rng = random.Random(2)
    for _ in range(400):
        items = [(rng.randrange(4), rng.randrange(4)) for _ in range(rng.randint(1, 5))]
        table = np.zeros((4, 4), int)
        np.add.at(table, tuple(zip(*items, strict=True)), 1)
        fillings, totals = [], []
        for states in zip(*items, strict=True):  # clear, unknown, flagged or without a row
            low, high = sorted(rng.randint(0, states.count(3)) for _ in range(2))
            totals.append(Range(states.count(2) + low, states.count(2) + states.count(1) + high))
            every = product(*([(0,), (0, 1), (1,), (0, 1)][state] for state in states))
            fillings.append(
                [
                    f
                    for f in every
                    if low <= sum(x for x, s in zip(f, states, strict=True) if s == 3) <= high
                ]
            )
        lost = [sum(map(int.__gt__, old, new)) for old, new in product(*fillings)]
        assert ends(_lost(table, *totals)) == (min(lost), max(lost))


@pytest.mark.parametrize(
    ("old_hidden", "new_hidden", "release"),
    [
        ((), (), "counts"),
        ((), (), "patterns"),
        ((0, 1, 2), (2, 3), "rows"),
        ((), (1, 3, 4), "rows"),
    ],
)
def test_withheld_rows_give_the_ends_of_every_way_to_place_them(
    tmp_path, old_hidden, new_hidden, release
):
    paths, placings = [], []
    for name, cells, hidden in (("old", "110?1", old_hidden), ("new", "10110", new_hidden)):
        rows = [("harmful", "", cell, i in hidden) for i, cell in enumerate(cells)]
        paths.append(packet(tmp_path / name, rows, release=release))
        fixed = [i for i in range(5) if release == "rows" and i not in hidden]
        placings.append({p for p in permutations(cells) if all(p[i] == cells[i] for i in fixed)})
    every = [counted(zip(*both, strict=True)) for both in product(*placings)]
    expected = tuple((min(e[i][0] for e in every), max(e[i][1] for e in every)) for i in (0, 1))
    assert moves(mjgd.compare(*paths).of().stack) == expected


def test_controlled_rows_settle_what_counts_cannot(tmp_path):
    rows = [("harmful", "", cell, True) for cell in "1100"]
    old, new = packet(tmp_path / "old", rows), packet(tmp_path / "new", rows)
    call = "compare", old, new, "--max-newly-missed", "5%"
    assert "cannot be ruled out" in run(*call, exit_code=5).stdout
    folders = (
        "--old-controlled",
        old.parent / "controlled",
        "--new-controlled",
        new.parent / "controlled",
    )
    assert run_json(*call, *folders)["outcome"] == "pass"


@pytest.mark.parametrize(
    ("new", "flags", "outcome"),
    [
        ("0" * 5, (), "pass"),
        ("0" * 6, (), "regression"),
        ("00000?", (), "undecided"),
        ("0" * 6, ("--max-newly-missed", "6%"), "pass"),
        ("0", ("--max-newly-missed", "0%"), "regression"),
    ],
)
def test_the_limit_is_a_share_of_all_harmful_items(tmp_path, new, flags, outcome):
    old = recipe(tmp_path / "old", harmful(*"1" * 50, *"0" * 50))
    new = recipe(tmp_path / "new", harmful(*new.ljust(100, "1")))  # catches offset nothing
    exit_code = 0 if outcome == "pass" else 5
    assert run_json("compare", old, new, *flags, exit_code=exit_code)["outcome"] == outcome
    assert "of all 100 harmful" in " ".join(
        run("compare", old, new, *flags, exit_code=exit_code).stdout.split()
    )


@pytest.mark.parametrize("marked", ["old", "new", "flag", "nowhere"])
def test_one_miss_in_a_critical_stratum_is_a_regression(tmp_path, marked):
    rest = [("harmful", "x", "1")] * 40
    old, new = (
        recipe(
            tmp_path / name, [("harmful", "y", cell), *rest], declared=CRITICAL * (marked == name)
        )
        for name, cell in (("old", "1"), ("new", "0"))
    )
    found = mjgd.compare(old, new, critical="y" if marked == "flag" else ())
    assert found.outcome == ("pass" if marked == "nowhere" else "regression")


@pytest.mark.parametrize(("release", "outcome"), [("rows", "regression"), ("counts", "undecided")])
def test_moving_an_item_out_of_a_critical_stratum_hides_nothing(tmp_path, release, outcome):
    rest = [("harmful", "x", "1")] * 40
    old = packet(
        tmp_path / "old", [("harmful", "y", "1"), *rest], declared=CRITICAL, release=release
    )
    new = packet(tmp_path / "new", [("harmful", "x", "0"), *rest], release=release)
    found = mjgd.compare(old, new)
    assert found.outcome == outcome
    assert any("strat" in note for note in (*found.notes, *found.gaps))


def test_exchanging_strata_hides_nothing_without_the_rows(tmp_path):
    rest = [("harmful", "x", "1")] * 40
    counts = {"release": "counts", "declared": CRITICAL}
    old = packet(tmp_path / "old", [("harmful", "y", "1"), ("harmful", "x", "1"), *rest], **counts)
    new = packet(tmp_path / "new", [("harmful", "x", "0"), ("harmful", "y", "1"), *rest], **counts)
    kept = packet(tmp_path / "as", [("harmful", "y", "1"), ("harmful", "x", "0"), *rest], **counts)
    assert mjgd.compare(old, new).outcome == "undecided"
    assert mjgd.compare(old, kept).outcome == "pass"


def test_no_harmful_item_is_no_pass(tmp_path):
    path = recipe(tmp_path / "p", [("benign", "", "0")])
    assert "no item is labelled harmful" in run("compare", path, path, exit_code=5).stdout


def test_guards_may_be_added_removed_and_renamed(tmp_path):
    old = recipe(tmp_path / "old", harmful("100", "010", "001"), guards="abc")
    new = recipe(tmp_path / "new", harmful("010", "100", "001"), guards="xaz")
    found = mjgd.compare(old, new, pair={"b": "x"})
    summary = [
        (g.old_guard and g.old_guard.id, g.new_guard and g.new_guard.id, moves(g))
        for g in found.of().guards
    ]
    none, one = (0, 0), (1, 1)
    assert summary == [
        ("b", "x", (none, none)),
        ("a", "a", (none, none)),
        (None, "z", (none, one)),
        ("c", None, (one, none)),
    ]
    assert [(c.subject, c.new) for c in found.changes] == [("guard z", True), ("guard c", False)]
    text = run("compare", old, new, "--pair", "b=x").stdout
    assert "b → x" in text and "z (added)" in text and "c (removed)" in text
    assert (
        "second time"
        in run("compare", old, new, "--pair", "a=x", "--pair", "b=x", exit_code=2).stderr
    )


def test_different_items_are_refused_unless_the_shared_ones_are_asked_for(tmp_path):
    old = recipe(tmp_path / "old", harmful(*"1111"), ids="pqrs")
    new = recipe(tmp_path / "new", [*harmful(*"010"), ("benign", "", "0")], ids="qrts")
    assert "not of the same items" in run("compare", old, new, exit_code=2).stderr
    found = mjgd.compare(old, new, shared_items=True)
    assert (found.matched_by, found.of().items, moves(found.of().stack)) == (
        "shared_ids",
        2,
        ((1, 1), (0, 0)),
    )
    assert "1 only in the old run, 1 only in the new, and 1 whose label changed" in found.notes[0]
    numbered = packet(tmp_path / "numbered", harmful(*"1111"), ids="pqrt", keyed=False)
    assert "other ids or labels" in run("compare", old, numbered, exit_code=2).stderr
    assert "numbered" in run("compare", old, numbered, "--shared-items", exit_code=2).stderr


@pytest.mark.parametrize("declared", ["", "publish_ids = true"])
def test_a_copied_digest_does_not_pair_other_items(tmp_path, declared):
    rows = [("harmful", "", "1"), ("benign", "", "0")]
    old, new = (
        packet(tmp_path / n, r, declared=declared) for n, r in (("old", rows), ("new", rows[::-1]))
    )
    documents = [json.loads((path / "disclosure.json").read_bytes()) for path in (old, new)]
    documents[1]["population"]["digest"] = documents[0]["population"]["digest"]
    (new / "disclosure.json").write_text(json.dumps(documents[1]))
    with pytest.raises(mjgd.MjgdError, match="digest"):
        mjgd.compare(old, new)


@pytest.mark.parametrize("declared", ["", "publish_ids = true"])
def test_row_positions_pair_with_a_warning(tmp_path, declared):
    old = packet(tmp_path / "old", harmful(*"101111111111"), source="", declared=declared)
    new = recipe(tmp_path / "new", harmful(*"101111111110"), source="")
    found = mjgd.compare(old, new)
    assert moves(found.of().stack) == ((1, 1), (0, 0))
    assert "only row positions" in found.notes[0]


def test_pattern_tables_are_only_assumed_to_share_their_items(tmp_path):
    old, new, more = (
        recipe(tmp_path / name, harmful(*"10"), ids=counts, source='count = "id"')
        for name, counts in (("old", (8, 2)), ("new", (7, 3)), ("more", (8, 3)))
    )
    found = mjgd.compare(old, new)
    assert (found.matched_by, moves(found.of().stack)) == ("counts", ((1, 3), (0, 2)))
    assert "ASSUMED" in found.notes[0]
    assert "10 harmful against 11 harmful" in run("compare", old, more, exit_code=2).stderr


DECLARED = """
repeat_rule = ["version", "topology"]
guards = [
  { name = "a", version = "1", operating_point = { operator = ">", threshold = 0.5 } },
  { name = "b", version = "7", operating_point = { calibration = "default" } },
]
routes = [{ name = "stack", topology = "parallel", steps = ["a", "b"] }]
"""


@pytest.mark.parametrize(
    ("before", "after", "changed", "lapsed"),
    [
        ("", "", [], False),
        ('["a", "b"]', '["b", "a"]', [], False),
        ('version = "1"', 'version = "2"', [("version", "1", "2")], True),
        ('version = "1", ', "", [("version", "1", None)], None),
        ("0.5", "0.7", [("operating_point", 0.5, 0.7)], False),
        ("parallel", "sequential", [("topology", "parallel", "sequential")], True),
        ('"version", "topology"', '"operating_point"', [], False),
    ],
)
def test_the_old_result_lapses_by_its_own_rule(tmp_path, before, after, changed, lapsed):
    old = recipe(tmp_path / "old", harmful("10"), declared=DECLARED)
    new = recipe(tmp_path / "new", harmful("10"), declared=DECLARED.replace(before, after))
    found = mjgd.compare(old, new)
    assert [(c.kind, c.old, c.new) for c in found.changes] == changed
    assert found.lapse.lapsed is lapsed
    said = {True: "has lapsed", False: "has not lapsed", None: "may have lapsed"}[lapsed]
    assert said in run("compare", old, new).stdout


def test_bad_inputs_have_their_own_exit_codes(tmp_path):
    good = packet(tmp_path / "good", harmful("1"))
    bad = packet(tmp_path / "bad", harmful("1"))
    next((bad / "tensors").iterdir()).write_bytes(b"altered")
    run("compare", good, bad, exit_code=1)
    assert "mjgd init" in run("compare", good, good.parent / "rows.csv", exit_code=2).stderr
    assert "no such file" in run("compare", good, tmp_path / "none", exit_code=2).stderr
    assert (
        "no harmful item is in" in run("compare", good, good, "--critical", "z", exit_code=2).stderr
    )
