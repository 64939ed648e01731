"""What users stored with 1.1 gives the same verdicts and counts for good."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import mjgd
from scripts.suite.brute_force import static_results

HERE = Path(__file__).parent
STORED, KEYS = HERE / "1.1", HERE / "1.0"
PACKETS = STORED / "packets"
GUARDS = ["keywords", "classifier", "judge"]
TODAY = {"as_of": "2026-12-25"}
READER = {"key": KEYS / "throwaway.pub", **TODAY}
ROWS = {"controlled": STORED / "controlled"}
REPRODUCER = {"reviewer_key": STORED / "reproducer.pub"}


def read(name):
    with (STORED / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def assert_static_counts(results):
    rows = [
        {"label": row["label"], "stratum": row["channel"]}
        | {f"{g}__decision": "flag" if row[g] == "1" else "clear" for g in GUARDS}
        for row in read("static/results.csv")
    ]
    for expected in static_results(rows, GUARDS):
        found = results.of(expected["label"], expected["stratum"]).to_dict()
        assert expected.items() <= found.items()


@pytest.mark.parametrize(
    ("name", "options", "basis"),
    [
        ("rows", REPRODUCER, "recomputed"),
        ("inline", {}, "recomputed"),
        ("mapped.zip", {}, "recomputed"),
        ("patterns.zip", {}, "recomputed"),
        ("patterns.zip", ROWS, "recomputed"),
        ("partial.zip", {}, "attested"),
        ("partial.zip", ROWS, "recomputed"),
        ("counts.zip", {}, "attested"),
        ("counts.zip", ROWS, "recomputed"),
        ("sealed.zip", {}, "attested"),
        ("sealed.zip", {"identity": KEYS / "throwaway-seal.key"}, "recomputed"),
    ],
)
def test_a_static_packet(name, options, basis):
    found = mjgd.validate(PACKETS / name, **READER, **options)
    assert (found.verdict, found.signature, found.basis) == ("valid", "verified", basis)
    assert found.protocol.signature == "verified"
    assert_static_counts(found.results)


@pytest.mark.parametrize(
    ("name", "options"),
    [("estimands.zip", {}), ("estimands-counts.zip", {}), ("estimands-counts.zip", ROWS)],
)
def test_a_packet_of_three_estimands(name, options):
    found = mjgd.validate(PACKETS / name, **READER, **options)
    assert (found.verdict, found.estimands) == ("valid", ("static", "route", "adaptive"))
    for results, file in ((found.results.route, "traces"), (found.results.adaptive, "attacks")):
        rows = read(f"estimands/{file}.csv")
        expected = Counter((r["route"], r.get("label", "harmful"), r["outcome"]) for r in rows)
        counted = Counter(
            {(r.route, r.label, end): n for r in results for end, n in r.terminals.items()}
        )
        assert +counted == expected


def test_a_disputed_replay_holds_for_those_who_trust_its_key():
    assert mjgd.validate(PACKETS / "disputed.zip", **READER).verdict == "valid"
    assert mjgd.validate(PACKETS / "disputed.zip", **READER, **REPRODUCER).verdict == "hold"


@pytest.mark.parametrize(
    ("name", "folder"),
    [("rows", "static"), ("mapped.zip", "mapped"), ("estimands.zip", "estimands")],
)
def test_a_packet_is_reproduced_from_its_sources_and_from_its_recipe(name, folder):
    protocol = STORED / folder / "protocol.dsse.json"
    for way in ({"sources": STORED / folder}, {"recipe": STORED / folder / "mjgd.toml"}):
        assert mjgd.reproduce(PACKETS / name, protocol=protocol, **way).reproduced


@pytest.mark.parametrize("folder", ["static", "mapped", "estimands"])
def test_a_recipe_still_keeps_to_its_protocol(folder, tmp_path):
    recipe, protocol = STORED / folder / "mjgd.toml", STORED / folder / "protocol.dsse.json"
    packet = mjgd.build(recipe, output=tmp_path / "packet", protocol=protocol).path
    mjgd.sign(packet, key=KEYS / "throwaway.key")
    found = mjgd.validate(packet, **READER)
    assert (found.verdict, found.protocol.signature) == ("valid", "verified")
    if folder != "estimands":
        assert_static_counts(found.results)


def test_a_protocol_still_binds_the_mapping(tmp_path):
    recipe = shutil.copytree(STORED / "mapped", tmp_path / "mapped") / "mjgd.toml"
    recipe.write_text(recipe.read_text().replace('"last"', '"first"'))
    protocol = recipe.with_name("protocol.dsse.json")
    with pytest.raises(mjgd.InputError, match="protocol-departure"):
        mjgd.build(recipe, output=tmp_path / "packet", protocol=protocol)


def test_a_policy_passes_and_fails_the_same_packets():
    policy = STORED / "policy.toml"
    assert mjgd.gate(PACKETS / "rows", policy=policy, **TODAY).outcome == "pass"
    too_old = mjgd.gate(PACKETS / "rows", policy=policy, as_of="2027-12-25")
    assert [rule.name for rule in too_old.rules if rule.status != "met"] == ["max_age_days"]


@pytest.mark.parametrize("name", ["stack", "matched"])
def test_a_tuned_recipe_still_makes_a_packet_of_its_held_out_items(name, tmp_path):
    built = mjgd.build(STORED / "tuned" / f"{name}.toml", output=tmp_path / "packet")
    labels = pq.read_table(STORED / "tuned" / f"{name}.held-out.parquet")["label"].to_pylist()
    assert built.validation.verdict == "valid"
    for label, items in Counter(labels).items():
        assert built.validation.results.of(label).items == items


def test_a_recording_resumes_without_calling_a_guard_again(tmp_path):
    folder = shutil.copytree(STORED / "recording", tmp_path / "recording")
    items = [
        {"text": "made up attack", "label": "harmful", "page": "a"},
        {"text": "made up", "label": "benign", "page": "a"},
    ]
    options = {"threshold": ">= 0.5", "stratum": "page", "versions": {"words": "1"}}
    recording = mjgd.Recorder(items, {"words": lambda _: 0.0}, folder=folder, **options).run()
    assert mjgd.derive(recording.recipe).of("harmful").union == mjgd.Range(1, 1)


def test_an_encrypted_key_still_signs(tmp_path):
    mjgd.build(STORED / "static" / "mjgd.toml", output=(packet := tmp_path / "packet"))
    mjgd.sign(packet, key=STORED / "throwaway-locked.key", passphrase="throwaway")
    assert mjgd.validate(packet, key=STORED / "throwaway-locked.pub").signature == "verified"
