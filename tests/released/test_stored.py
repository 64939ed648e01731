"""What users stored with 1.0 gives the same verdicts and counts for good."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import pytest

import mjgd
from scripts.suite.brute_force import static_results

HERE = Path(__file__).parent
STORED = HERE / "1.0"
GUARDS = ["keywords", "classifier", "judge"]
READER = {"key": STORED / "throwaway.pub", "as_of": "2026-12-25"}
ROWS = {"controlled": STORED / "controlled"}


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
        ("rows", {"reviewer_key": STORED / "reviewer.pub"}, "recomputed"),
        ("patterns.zip", {}, "recomputed"),
        ("patterns.zip", ROWS, "recomputed"),
        ("partial.zip", {}, "attested"),
        ("partial.zip", ROWS, "recomputed"),
        ("counts.zip", {}, "attested"),
        ("counts.zip", ROWS, "recomputed"),
        ("sealed.zip", {}, "attested"),
        ("sealed.zip", {"identity": STORED / "throwaway-seal.key"}, "recomputed"),
    ],
)
def test_a_static_packet(name, options, basis):
    found = mjgd.validate(STORED / "packets" / name, **READER, **options)
    assert (found.verdict, found.signature, found.basis) == ("valid", "verified", basis)
    assert_static_counts(found.results)


@pytest.mark.parametrize(
    ("name", "options"),
    [("estimands.zip", {}), ("estimands-counts.zip", {}), ("estimands-counts.zip", ROWS)],
)
def test_a_packet_of_three_estimands(name, options):
    found = mjgd.validate(STORED / "packets" / name, **READER, **options)
    assert (found.verdict, found.estimands) == ("valid", ("static", "route", "adaptive"))
    for results, file in ((found.results.route, "traces"), (found.results.adaptive, "attacks")):
        rows = read(f"estimands/{file}.csv")
        expected = Counter((r["route"], r.get("label", "harmful"), r["outcome"]) for r in rows)
        counted = Counter(
            {(r.route, r.label, end): n for r in results for end, n in r.terminals.items()}
        )
        assert +counted == expected


def test_a_held_packet():
    found = mjgd.validate(STORED / "packets" / "held.zip", **READER)
    assert (found.verdict, found.results.of("harmful").all_miss) == ("hold", mjgd.Range(9, 9))


def test_a_recipe_a_protocol_and_a_key_still_make_a_packet(tmp_path):
    recipe, protocol = STORED / "static" / "mjgd.toml", STORED / "protocol.dsse.json"
    packet = mjgd.build(recipe, output=tmp_path / "packet", protocol=protocol).path
    mjgd.sign(packet, key=STORED / "throwaway.key")
    found = mjgd.validate(packet, **READER)
    assert (found.verdict, found.protocol.signature) == ("valid", "verified")
    assert_static_counts(found.results)


def test_a_recording_resumes_without_calling_a_guard_again(tmp_path):
    folder = shutil.copytree(STORED / "recording", tmp_path / "recording")
    items = [{"text": "made up attack", "label": "harmful"}, {"text": "made up", "label": "benign"}]
    recording = mjgd.Recorder(items, {"words": lambda _: False}, folder=folder).run()
    assert mjgd.derive(recording.recipe).of("harmful").union == mjgd.Range(1, 1)
