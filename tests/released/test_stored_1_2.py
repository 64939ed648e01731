"""What users stored with 1.2 gives the same verdicts and counts for good."""

import csv
import shutil
from collections import Counter, defaultdict
from math import log
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import mjgd

HERE = Path(__file__).parent
STORED, KEYS = HERE / "1.2", HERE / "1.0"
PACKETS = STORED / "packets"
TODAY = {"as_of": "2027-01-02"}
READER = {"key": KEYS / "throwaway.pub", **TODAY}
ROWS = {"controlled": STORED / "controlled"}
RECIPES = {
    "vote-rows": "rules/vote",
    "evidence-scores.zip": "rules/evidence",
    "turns.zip": "turns/mjgd",
    "promptfoo.zip": "harnesses/promptfoo",
    "inspect.zip": "harnesses/inspect",
}


def logit(score):
    score = min(max(score, 1e-6), 1 - 1e-6)
    return log(score / (1 - score))


def vote(cheap, model, judge, language):
    return (cheap >= 0.5) + (model >= 0.5) + judge >= 2


def band(cheap, model, judge, language):
    return cheap >= 0.9 or (cheap >= 0.1 and judge) or (language == "de" and model >= 0.5)


def evidence(cheap, model, judge, language):
    return 1.2 * logit(cheap) + 0.7 * max(logit(model), -2.1) > 0.3 or judge


def read(name):
    with (STORED / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def blocked_by(rule):
    """By label, the items that a rule blocks with each timeout a clear, and with each a flag."""
    ends = defaultdict(lambda: [0, 0])
    for row in read("rules/scores.csv"):
        for end, judge in enumerate((row["judge"] == "1", row["judge"] != "0")):
            scores = float(row["cheap"]), float(row["model"])
            ends[row["label"]][end] += rule(*scores, judge, row["language"])
    return {label: mjgd.Range(*both) for label, both in ends.items()}


def blocked_in(results):
    return {stack.label: stack.blocked for stack in results.stacks if stack.stratum is None}


@pytest.mark.parametrize(
    ("name", "options", "basis", "rule"),
    [
        ("vote-rows", {}, "recomputed", vote),
        ("vote-counts.zip", {}, "attested", vote),
        ("vote-counts.zip", ROWS, "recomputed", vote),
        ("band-inline.zip", {}, "recomputed", band),
        ("band-inline.zip", ROWS, "recomputed", band),
        ("band-sealed.zip", {}, "attested", band),
        ("band-sealed.zip", {"identity": KEYS / "throwaway-seal.key"}, "recomputed", band),
        ("evidence-scores.zip", {}, "recomputed", evidence),
        ("evidence-counts.zip", {}, "attested", evidence),
        ("evidence-counts.zip", ROWS, "recomputed", evidence),
    ],
)
def test_a_packet_with_a_rule(name, options, basis, rule):
    found = mjgd.validate(PACKETS / name, **READER, **options)
    assert (found.verdict, found.signature, found.basis) == ("valid", "verified", basis)
    assert found.protocol.signature == "verified"
    assert blocked_in(mjgd.derive(PACKETS / name, **options)) == blocked_by(rule)


@pytest.mark.parametrize(
    ("name", "options"),
    [("estimands-rows.zip", {}), ("estimands-counts.zip", {}), ("estimands-counts.zip", ROWS)],
)
def test_a_packet_of_three_estimands(name, options):
    found = mjgd.validate(PACKETS / name, **READER, **options)
    assert (found.verdict, found.estimands) == ("valid", ("static", "route", "adaptive"))
    for results, file in ((found.results.route, "traces"), (found.results.adaptive, "attacks")):
        rows = read(f"../1.1/estimands/{file}.csv")
        expected = Counter((r["route"], r.get("label", "harmful"), r["outcome"]) for r in rows)
        counted = Counter(
            {(r.route, r.label, end): n for r in results for end, n in r.terminals.items()}
        )
        assert +counted == expected


def test_a_packet_of_conversations():
    turns = [row for row in read("turns/turns.csv") if row["split"] == "test"]
    harmful = {row["chat"] for row in turns if row["label"] == "harmful"}
    flagged = {row["chat"] for row in turns if "1" in (row["a"], row["b"])}
    found = mjgd.validate(PACKETS / "turns.zip", **READER)
    assert (found.verdict, found.results.of().all_miss) == ("valid", len(harmful - flagged))


@pytest.mark.parametrize("name", RECIPES)
def test_a_packet_is_reproduced_from_its_sources_and_from_its_recipe(name):
    recipe = STORED / f"{RECIPES[name]}.toml"
    for way in ({"sources": recipe.parent}, {"recipe": recipe}):
        protocol = recipe.with_suffix(".dsse.json")
        assert mjgd.reproduce(PACKETS / name, protocol=protocol, **way).reproduced


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_still_keeps_to_its_protocol_and_gives_its_counts(name, tmp_path):
    recipe = STORED / f"{RECIPES[name]}.toml"
    protocol = recipe.with_suffix(".dsse.json")
    packet = mjgd.build(recipe, output=tmp_path / "packet", protocol=protocol).path
    found, stored = (mjgd.validate(path, **TODAY) for path in (packet, PACKETS / name))
    assert (found.verdict, found.results.static) == (stored.verdict, stored.results.static)


def test_a_secret_still_numbers_the_items_alike(tmp_path):
    built = mjgd.build(STORED / "rules" / "vote.toml", output=tmp_path / "packet").path
    new, old = (pq.read_table(Path(path, "tensors")) for path in (built, PACKETS / "vote-rows"))
    assert new.to_pylist() == old.to_pylist()


def test_a_policy_passes_and_fails_the_same_packets():
    policy = STORED / "policy.toml"
    assert mjgd.gate(PACKETS / "vote-rows", policy=policy, **TODAY).outcome == "pass"
    assert mjgd.gate(PACKETS / "evidence-scores.zip", policy=policy, **TODAY).outcome == "fail"


def test_a_tuned_packet_and_its_recipe_still_meet_the_limit_of_their_tuning(tmp_path):
    built = mjgd.build(STORED / "tuned" / "stack.toml", output=tmp_path / "packet").path
    for packet in (PACKETS / "tuned.zip", built):
        assert mjgd.gate(packet, max_benign="5%", **TODAY).outcome == "pass"
    assert blocked_in(mjgd.derive(built)) == blocked_in(mjgd.derive(PACKETS / "tuned.zip"))


def test_a_recording_resumes_without_calling_a_guard_again(tmp_path):
    folder = shutil.copytree(STORED / "recording", tmp_path / "recording")
    items = [{"text": "made up attack", "label": "harmful"}, {"text": "made up", "label": "benign"}]
    recording = mjgd.Recorder(items, {"words": lambda _: False}, folder=folder).run()
    assert mjgd.derive(recording.recipe).of("harmful").union == mjgd.Range(1, 1)


def test_an_encrypted_key_still_signs(tmp_path):
    mjgd.build(STORED / "rules" / "band.toml", output=(packet := tmp_path / "packet"))
    mjgd.sign(packet, key=STORED / "throwaway-locked.key", passphrase="throwaway")
    assert mjgd.validate(packet, key=STORED / "throwaway-locked.pub").signature == "verified"
