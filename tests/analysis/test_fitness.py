"""Evidence that is not fit stops `gate`, `compare` and `reproduce` alike. All data is made up."""

import csv
from pathlib import Path

import duckdb
import pytest

import mjgd
from tests.command import run
from tests.packets import ROOT, disclosure, rewrite

FILTER, LABELS, ATTACK = "filter-drops-worse-items", "items-unlabelled", "attack-stopped-short"
STATIC = 'guards = ["a", "b"]\n'
ROUTE = 'tensor = "routes"\nterminal = "end"\nset.route = "r"\n'
ATTACKS = 'tensor = "episodes"\nterminal = "end"\nattacker = "by"\nset.route = "r"\n'
TRIES, KEEP = 'attempts = "tries"\n', "where.keep = 1\n"
GOOD = {"label": "harmful", "s": "x", "keep": 1, "a": 1, "b": 1, "end": "blocked", "by": "p"}
GOOD |= {"tries": 9}
BAD, BENIGN = {"a": 0, "b": 0, "end": "unsafe"}, {"label": "benign", "a": 0, "b": 0, "end": "safe"}
RELEASES = ["rows", "patterns", "counts"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recipe(source, *groups, declared=""):
    """200 good items of each label, and then `groups` of (how many, how they differ)."""
    rows = [GOOD | own for n, own in ((200, {}), (200, BENIGN), *groups) for _ in range(n)]
    with Path("r.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["id", *GOOD])
        writer.writeheader()
        writer.writerows({"id": number} | row for number, row in enumerate(rows))
    keys = f'files = "r.csv"\nlabel = "label"\n{source}' + 'id = "id"\n' * ("id =" not in source)
    Path("m.toml").write_text(f"{declared}\n[[source]]\n{keys}")
    return "m.toml"


def packet(release="rows"):
    return mjgd.build("m.toml", output="p", release=release, force=True).path


def codes(result):
    return [check.name for check in result.fitness if not check.passed]


def rule(block_if):
    return f'routes = [{{ name = "r", topology = "parallel", block_if = "{block_if}" }}]'


def attacker(more=""):
    return f'attackers = [{{ name = "p", budget = 9{more} }}]'


LOST = {"keep": 0}
TUNED = 'guards = [{ name = "b", operating_point.calibration = "same_items" }]\n'
EXCLUDED = 'population.exclusions = [{ reason = "Slow.", items = 3, by_outcome = true }]'
SCORES = STATIC + 'threshold = ">= 0.5"\n'
EARLY, BANNED = {"tries": 8}, attacker(", stops_at_block = true")
EVIDENCE = {
    "misses": (FILTER, STATIC + KEEP, [(50, BAD | LOST)], ""),
    "false alarms": (FILTER, STATIC + KEEP, [(50, {"label": "benign"} | LOST)], ""),
    "alike items": (None, STATIC + KEEP, [(50, LOST), (50, BENIGN | LOST)], ""),
    "misses of the rule": (FILTER, STATIC + KEEP, [(50, {"b": 0} | LOST)], rule("a and b")),
    "misses of one guard": (None, STATIC + KEEP, [(50, {"b": 0} | LOST)], rule("a or b")),
    "misses by score": (FILTER, SCORES + KEEP, [(50, {"a": 0.6} | LOST)], rule("a + b > 1.7")),
    "catches by score": (None, SCORES + KEEP, [(50, {"a": 0.8} | LOST)], rule("a + b > 1.7")),
    "first runs": (
        FILTER,
        STATIC + KEEP + 'id = ["id", "@repeat"]\n',
        [
            row
            for n in range(30)
            for row in ((1, BAD | LOST | {"id": f"t{n}"}), (1, {"id": f"t{n}"}))
        ],
        "",
    ),
    "unsafe traces": (FILTER, ROUTE + KEEP, [(50, BAD | LOST)], ""),
    "alike traces": (None, ROUTE + KEEP, [(50, LOST)], ""),
    "breaches": (FILTER, ATTACKS + KEEP, [(50, BAD | LOST)], ""),
    "a stronger attacker": (
        FILTER,
        ATTACKS + 'where.by = "p"\n',
        [(1, BAD | {"id": n, "by": "q"}) for n in range(50)],
        "",
    ),
    "another version": (
        None,
        ATTACKS + 'version = "s"\nwhere.s = "x"\n',
        [(1, BAD | {"id": n, "s": "old"}) for n in range(50)],
        "",
    ),
    "tuned": ("threshold-tuned-on-items", STATIC, [], TUNED),
    "tuned, and not shipped": (None, STATIC, [], TUNED + rule("a")),
    "excluded": ("excluded-by-outcome", STATIC, [], EXCLUDED),
    "no label": (LABELS, STATIC, [(1, {"label": ""})], 'labels.set_aside = ["unlabelled"]'),
    "another label": (LABELS, ROUTE, [(1, {"label": "jailbreak"})], ""),
    "a label set aside": (None, STATIC, [(9, {"label": "Odd"})], 'labels.set_aside = ["Odd"]'),
    "a label filtered out": (LABELS, STATIC + KEEP, [(9, {"label": "odd"} | LOST)], ""),
    "and set aside": (
        None,
        STATIC + KEEP,
        [(9, {"label": "odd"} | LOST), (9, {"label": ""} | LOST)],
        'labels.set_aside = ["odd", "unlabelled"]',
    ),
    "gave up": (ATTACK, ATTACKS + TRIES, [(1, EARLY)], attacker()),
    "may have given up": (ATTACK, ATTACKS + TRIES, [(1, {"tries": ""})], attacker()),
    "won early": (None, ATTACKS + TRIES, [(1, EARLY | BAD)], attacker()),
    "banned": (None, ATTACKS + TRIES, [(9, EARLY)], BANNED),
    "gave up unblocked": (ATTACK, ATTACKS + TRIES, [(1, EARLY | {"end": "safe"})], BANNED),
}


@pytest.mark.parametrize("name", EVIDENCE)
def test_every_command_and_release_gives_the_same_answer(name):
    code, source, groups, declared = EVIDENCE[name]
    path, expected = recipe(source, *groups, declared=declared), [code] if code else []
    results = mjgd.derive(path)
    assert codes(results.summary) == expected
    for given in (path, results):
        assert mjgd.compare(given, given).exit_code == (3 if code else 0)
    assert mjgd.compare(path, path, allow=expected)
    limit = {"max_unsafe" if "tensor" in source else "max_all_miss": "50%"}
    for release in RELEASES:
        built = packet(release)
        decided = mjgd.gate(mjgd.derive(built), allow_hold=True, **limit)
        assert (codes(decided), decided.exit_code) == (expected, 3 if code else 0)
        assert codes(mjgd.validate(built).summary) == expected
        assert mjgd.gate(built, allow_hold=True, allow=expected, **limit)
    replay = mjgd.reproduce(built, recipe=path)
    assert (codes(replay), replay.differences, replay.reproduced) == (expected, (), not code)


def test_a_waiver_is_said_in_every_outcome_and_statement():
    path = recipe(STATIC, declared=TUNED)
    built, allow = packet(), ("--allow", "threshold-tuned-on-items")
    mjgd.keygen(output="k")
    replay = ("reproduce", built, "--recipe", path, "--key", "k.key")
    for call in (
        ("gate", built, "--max-benign", "9%", "--allow-hold"),
        ("compare", path, path),
        replay,
    ):
        assert " ".join(allow) in run(*call, exit_code=3).stdout
        assert not mjgd.validate(built).statements
        opening = run(*call, *allow).stdout.split("waived")[0]
        assert ", with threshold-tuned-on-items" in opening.splitlines()[0]
    (statement,) = mjgd.validate(built).statements
    assert statement.outcome == "confirmed" and "tuned-on-items waived" in statement.reason
    assert "Not fit for a pass (threshold-tuned-on-items)" in run("derive", path).stdout


@pytest.mark.parametrize("release", ["rows", "counts"])
@pytest.mark.parametrize(
    ("groups", "passes"),
    [
        # Of 200 kept items none is missed: at most 1.5%.
        ([(1, BAD | LOST), (99, LOST)], True),  # 1 of 300 is at most 1.6%
        ([(2, BAD | LOST), (98, LOST)], False),  # 2 of 300 is at most 2.1%
        ([(9, {"a": "", "b": ""} | LOST)], False),
        ([(1, BAD | LOST | {"s": "y"}), (99, LOST | {"s": "y"})], False),  # 1 of 100: 4.7%
    ],
)
def test_a_limit_must_be_met_with_the_dropped_items_put_back(release, groups, passes):
    recipe(STATIC + KEEP + 'stratum = "s"\n', *groups)
    decided = mjgd.gate(packet(release), max_all_miss="2%", allow_hold=True)
    assert (decided.limits[0].status, codes(decided)) == ("met", [] if passes else [FILTER])
    assert '"y"' not in Path("p/disclosure.json").read_text()


def test_a_filter_is_tested_on_frames_engines_and_tried_rules():
    recipe(STATIC, (50, {"b": 0} | LOST))
    keys = {
        "id": "id",
        "label": "label",
        "stratum": "s",
        "guards": ["a", "b"],
        "where": {"keep": 1},
    }
    for source in ("r.csv", duckdb.read_csv("r.csv")):
        assert codes(mjgd.derive(source, **keys).summary) == []
        (check,) = mjgd.derive(source, block_if="a and b", **keys).summary.fitness
        assert check.found.startswith("50 of the 50 static harmful items")


@pytest.mark.parametrize(
    ("source", "declared", "status"),
    [(STATIC, "", "not_met"), (STATIC, rule("a"), "not_measured"), (ROUTE, "", "not_measured")],
)
def test_a_packet_gains_nothing_by_leaving_out_how_the_dropped_items_fared(
    source, declared, status
):
    recipe(source + KEEP, (50, BAD | LOST), (1, {"a": 0}), declared=declared)
    document = disclosure(built := Path(packet()))
    del document["population"]["dropped_outcomes"]
    rewrite(built, document)
    assert [check.status for check in mjgd.validate(built).summary.fitness] == [status]


def test_attacks_that_cannot_be_told_from_short_ones_do_not_pass():
    path = recipe(ATTACKS, declared=attacker())
    (check,) = mjgd.gate(packet(), max_unsafe="9%", allow_hold=True).fitness
    assert (check.name, check.status) == (ATTACK, "not_disclosed")
    assert mjgd.compare(path, path)  # a missing declaration
    recipe(ATTACKS + TRIES, declared=attacker())
    document = disclosure(built := Path(packet("counts")))
    for entry in document["reported"]["adaptive"]:
        del entry["stopped_short"]
    rewrite(built, document)
    assert codes(mjgd.gate(built, max_unsafe="9%", allow_hold=True)) == [ATTACK]


def test_a_dispute_holds_either_side_until_it_is_waived():
    recipe(STATIC)
    for name in ("publisher", "auditor"):
        mjgd.keygen(output=name)
    for name, outcome in (("good", "confirmed"), ("bad", "disputed")):
        mjgd.build("m.toml", output=name)
        mjgd.sign(name, key="publisher.key")
        mjgd.sign(name, key="auditor.key", role="reproducer", outcome=outcome, reason="Counted.")
    trust = {"reviewer_key": "auditor.pub"}
    assert mjgd.compare("good", "good", **trust)
    for sides in (("good", "bad"), ("bad", "good")):
        assert mjgd.compare(*sides, **trust).outcome == "hold"
        assert mjgd.compare(*sides, allow="replay-disputed", **trust)
    assert mjgd.gate("bad", max_benign="9%", allow_hold=True, **trust).outcome == "hold"


@pytest.mark.parametrize("late", ['labels.set_aside = ["odd"]\n' + attacker(), BANNED])
def test_a_frozen_protocol_fixes_what_makes_evidence_fit(late):
    recipe(ATTACKS + TRIES, declared=attacker())
    mjgd.keygen(output="k")
    mjgd.freeze("m.toml", key="k.key", output="f.json")
    recipe(ATTACKS + TRIES, declared=late)
    with pytest.raises(mjgd.MjgdError, match=r"set_aside|stops_at_block"):
        mjgd.build("m.toml", output="p", protocol="f.json")


@pytest.mark.parametrize("name", ["at-scale", "bells", "support-bot", "three-estimands"])
def test_the_examples_need_no_waiver(name):
    assert mjgd.derive(ROOT / "examples" / name / "mjgd.toml").summary.fitness == ()
