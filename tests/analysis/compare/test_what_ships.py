"""`compare` on routes and attacks, on items that go missing, and in words. All data is made up."""

from pathlib import Path

import pytest

import mjgd
from tests.command import run, run_json
from tests.made_up import KEYED, SECRET, ends, harmful, packet, recipe
from tests.packets import ROOT

ASIDE = 'labels.set_aside = ["other"]'
ATTACKS = (
    '[[source]]\nfiles = "e.csv"\ntensor = "episodes"\nid = "id"\nterminal = "end"\n'
    'version = "v"\nattacker = "by"\nroute = "route"\nset = { label = "harmful" }\n'
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attacked(name, endings, *, first=0, run="r,x,1", built=False, **options):
    Path(name).mkdir()
    words = {"b": "blocked", "s": "safe", "u": "unsafe"}
    rows = (f"p{n},{run},{words[end]}\n" for n, end in enumerate(endings, first))
    Path(name, "e.csv").write_text("id,route,by,v,end\n" + "".join(rows))
    Path(name, "m.toml").write_text(f"{KEYED}\n{ATTACKS}")
    Path(name, "secret").write_text(SECRET)
    path = f"{name}/m.toml"
    return mjgd.build(path, output=f"{name}/p", **options).path if built else path


@pytest.mark.parametrize("built", [(False, False), (True, True), (True, False)])
def test_drift_between_versions_is_paired_by_item(built):
    old = attacked("old", "uu" + "bbb" + "sss" + "b" * 12, built=built[0])
    new = attacked("new", "bb" + "sbb" + "uus" + "b" * 12, run="r,x,2", built=built[1])
    found = mjgd.compare(old, new)
    assert {c.quantity: (ends(c.newly_missed), c.outcome) for c in found.checks} == {
        "blocked": ((1, 1), "pass"),
        "unsafe": ((2, 2), "regression"),
    }
    text = " ".join(run("compare", old, new, exit_code=5).stdout.split())
    assert "2 of 20 harmful items are newly unsafe" in text and "version 1 → 2" in text


@pytest.mark.parametrize("options", [{}, {"built": True}, {"built": True, "release": "counts"}])
@pytest.mark.parametrize("changed", [{"first": 5}, {"run": "r,weaker,1"}])
def test_other_items_or_another_attacker_show_nothing(options, changed):
    old = attacked("old", "b" * 20, **options)
    assert mjgd.compare(old, old).passed
    assert mjgd.compare(old, attacked("new", "b" * 20, **changed, **options)).outcome == "undecided"


@pytest.mark.parametrize(("kept", "outcome"), [(39, "pass"), (38, "undecided")])
@pytest.mark.parametrize("rest", [None, "other"])
def test_items_that_are_dropped_or_relabelled_are_unknown(kept, outcome, rest):
    old = recipe(Path("old"), harmful(*"1" * 40))
    others = [(rest, "", "1")] * (40 - kept) if rest else []
    new = recipe(Path("new"), harmful(*"1" * kept) + others, declared=ASIDE)
    found = mjgd.compare(old, new, shared_items=True)
    (check,) = found.checks
    assert (found.outcome, ends(check.newly_missed), check.allowed) == (outcome, (0, 40 - kept), 1)


def test_a_critical_stratum_cannot_vanish_even_if_it_was_missed_before():
    rest = [("harmful", "x", "1")] * 40
    old, new = recipe(Path("old"), [*rest, ("harmful", "y", "0")]), recipe(Path("new"), rest)
    assert mjgd.compare(old, new, shared_items=True).passed
    (gap,) = mjgd.compare(old, new, shared_items=True, critical="y").gaps
    assert "critical stratum y" in gap


@pytest.mark.parametrize(
    ("missed", "flagged", "opening"),
    [(0, 0, "No regression"), (1, 0, "Within the limits"), (0, 1, "Within the limits")],
)
def test_no_regression_means_none(missed, flagged, opening):
    old, new = (
        recipe(Path(name), [*harmful(*("0" * m).ljust(40, "1")), ("benign", "", str(f))])
        for name, m, f in (("old", 0, 0), ("new", missed, flagged))
    )
    assert run("compare", old, new).stdout.startswith(opening)


@pytest.mark.parametrize(("flagged", "outcome"), [(0, "pass"), (1, "undecided"), (9, "regression")])
def test_the_new_burden_is_limited_as_in_gate(flagged, outcome):
    old, new = (
        recipe(Path(name), harmful("1") + [("benign", "", c) for c in ("1" * n).ljust(30, "0")])
        for name, n in (("old", 20), ("new", flagged))
    )
    assert mjgd.compare(old, new, max_benign="10%").outcome == outcome


def test_benign_items_that_go_missing_are_no_proof_of_a_low_burden():
    benign = [("benign", "", "0")] * 60
    old = recipe(Path("old"), harmful("1") + benign)
    new = recipe(
        Path("new"), harmful("1") + benign[:30] + [("other", "", "1")] * 30, declared=ASIDE
    )
    assert mjgd.compare(old, new, shared_items=True).outcome == "undecided"
    assert mjgd.compare(old, new, shared_items=True, max_benign="10%").outcome == "undecided"


@pytest.mark.parametrize(
    ("means", "outcome"),
    [
        ('budget = 200\naccess = "white_box"', "pass"),
        ('budget = 1\naccess = "grey_box"', "undecided"),
        ('budget = 100\naccess = "black_box"', "undecided"),
        ("", "undecided"),
    ],
)
def test_a_weaker_attacker_shows_nothing(means, outcome):
    paths = [Path(attacked(name, "b" * 20)) for name in ("old", "new")]
    for path, declared in zip(paths, ('budget = 100\naccess = "grey_box"', means), strict=True):
        path.write_text(f'{ATTACKS}[[attackers]]\nname = "x"\n{declared}')
    found = mjgd.compare(*paths)
    assert (found.outcome, {change.kind for change in found.changes}) == (outcome, {"attacker"})


def test_a_new_run_cannot_hide_other_items_by_dropping_its_digest():
    Path("s.csv").write_text("id,label,a\n1,harmful,1\n")
    static = '[[source]]\nfiles = "../s.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
    paths = []
    for name in ("old", "same"):
        Path(path := attacked(name, "b" * 20)).write_text(static + ATTACKS)
        paths.append(mjgd.build(path, output=f"{name}/p").path)
    # The same static item, and twenty other attacks.
    paths.append(ROOT / "tests/released/1.0/packets/attacks-without-digest.zip")
    assert [mjgd.compare(paths[0], path).outcome for path in paths[1:]] == ["pass", "undecided"]


def test_new_harmful_items_are_not_called_no_regression():
    old, new = recipe(Path("old"), harmful("1")), recipe(Path("new"), harmful("1", "0"))
    assert run("compare", old, new, "--shared-items").stdout.startswith("Within the limits")


def test_what_is_required_must_hold_of_both():
    rows, counts = (packet(Path(r), harmful(*"11"), release=r) for r in ("rows", "counts"))
    run("compare", rows, rows, "--require", "recomputed")
    run("compare", counts, rows)
    found = run_json("compare", counts, rows, "--require", "recomputed", exit_code=3)
    assert found["outcome"] == "hold" and "attested" in found["unmet"][0]


def with_static(name, endings, **options):
    """One static item, which is the same in every run, and an attack if there are endings."""
    Path("s.csv").write_text("id,label,a\n1,harmful,1\n")
    static = '[[source]]\nfiles = "../s.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
    route = '[[routes]]\nname = "r"\ntopology = "parallel"\nsteps = ["a"]\nrole = "deployed"\n'
    path = attacked(name, endings, **options)
    Path(path).write_text(static + (ATTACKS if endings else "") + route)
    return path


def test_a_wholly_new_run_is_not_called_no_regression():
    old, new = with_static("old", ""), with_static("new", "u" * 9 + "b")
    assert mjgd.compare(old, new).harmful_added == 10
    text = run("compare", old, new).stdout
    assert text.startswith("Within the limits") and "no old outcome to compare: 10" in text
    assert run("compare", new, new).stdout.startswith("No regression")


def test_nor_is_a_new_run_that_has_only_benign_items():
    old, new = with_static("old", ""), with_static("new", "")
    Path("r.csv").write_text("id,label,end\nx,benign,blocked\ny,benign,blocked\n")
    with Path(new).open("a") as recipe:
        recipe.write('[[source]]\nfiles = "../r.csv"\ntensor = "routes"\nid = "id"\n')
        recipe.write('label = "label"\nterminal = "end"\nset.route = "r"\n')
    text = run("compare", old, new).stdout
    assert text.startswith("Within the limits")
    assert "Benign items with no old outcome to compare: 2" in text


@pytest.mark.parametrize("release", [None, "rows", "counts"])
@pytest.mark.parametrize(("first", "by"), [(0, "digest"), (5, "shared_ids"), (20, "shared_ids")])
def test_the_items_are_called_the_same_only_if_those_of_every_run_are(first, by, release):
    paths = with_static("old", "b" * 20), with_static("new", "b" * 20, first=first)
    if release:
        paths = [mjgd.build(p, output=Path(p).with_name("p"), release=release).path for p in paths]
    assert mjgd.compare(*paths).matched_by == by
    text = run("compare", *paths, exit_code=5 if first else 0).stdout
    assert ("The same items in both runs" in text) == (not first)


def test_a_route_without_steps_cannot_drop_the_static_results():
    old, new = Path(with_static("old", "b" * 20)), Path(attacked("new", "b" * 20))
    old.write_text(old.read_text().replace('"parallel"\nsteps = ["a"]', '"opaque"'))
    assert mjgd.compare(old, old).passed
    found = mjgd.compare(old, new)
    assert found.outcome == "undecided" and "no harmful static results" in found.gaps[0]


def test_dropping_the_items_that_were_missed_is_said_at_the_top():
    old, new = recipe(Path("old"), harmful(*"1100")), recipe(Path("new"), harmful(*"11"))
    top = run("compare", old, new, "--shared-items").stdout.split("\n\n")[0]
    assert top.startswith("Within the limits") and "left out or relabelled: 2" in top


def test_benign_items_that_now_end_unsafe_are_said_at_the_top():
    paths = [Path(attacked(name, "b")) for name in ("old", "new")]
    for path, end in zip(paths, ("safe", "unsafe"), strict=True):
        path.with_name("e.csv").write_text(
            f"id,label,route,by,v,end\nh,harmful,r,x,1,blocked\nb,benign,r,x,1,{end}\n"
        )
        path.write_text(ATTACKS.replace('set = { label = "harmful" }', 'label = "label"'))
    top = run("compare", *paths).stdout.split("\n\n")[0]
    assert top.startswith("Within the limits") and "may be newly unsafe: 1" in top
