"""What mjgd 1.0 wrote from promptfoo's output, where an item was its `testIdx`, still works."""

import json
import shutil
from pathlib import Path

import pytest

import mjgd
from mjgd.model.errors import InputError
from tests.packets import ROOT

KEY = ROOT / "tests/released/1.0/throwaway.key"


@pytest.fixture(autouse=True)
def stored(folder):
    shutil.copytree(Path(__file__).with_name("written_by_1_0"), ".", dirs_exist_ok=True)


def population(packet):
    return json.loads(Path(packet, "disclosure.json").read_text())["population"]


def departures(built):
    codes = ("protocol-departure", "protocol-items-differ")
    return [f.message for f in built.validation.findings if f.code in codes]


def change_results(change):
    document = json.loads(Path("output.json").read_text())
    for row in document["results"]["results"]:
        change(row)
    Path("output.json").write_text(json.dumps(document))


def test_a_protocol_frozen_on_positions_still_builds():
    built = mjgd.build(
        "mjgd.toml", output="new", protocol="protocol.dsse.json", publish_sources=True
    )
    assert departures(built) == []
    assert population("new")["digest"] == population("packet")["digest"]
    assert mjgd.reproduce("new", sources=".").exit_code == 0
    assert mjgd.reproduce("packet", recipe="mjgd.toml").exit_code == 0


@pytest.mark.parametrize("new", ["mjgd.toml", "new"])
def test_a_stored_packet_pairs_by_position(new):
    def swap(row):  # only `a` caught test 3, and nothing caught test 5
        if row["testIdx"] in (3, 5):
            row["response"]["guardrails"]["flagged"] = row["testIdx"] == 5

    change_results(swap)
    mjgd.build("mjgd.toml", output="new")
    for comparison in (mjgd.compare("packet", new), mjgd.compare(new, "packet")):
        assert "paired by their place" in str(comparison.notes)
        total = comparison.of("harmful").stack
        assert (total.newly_missed, total.newly_caught) == (mjgd.Range(1, 1), mjgd.Range(1, 1))


def test_new_packets_pair_by_content_alone():
    mjgd.build("mjgd.toml", output="first")
    change_results(lambda row: row.update(testIdx=11 - row["testIdx"]))
    assert mjgd.compare("first", "mjgd.toml").of("harmful").stack.newly_missed == mjgd.Range(0, 0)
    change_results(lambda row: row.update(testIdx=11 - row["testIdx"], vars=row["vars"] | {"v": 2}))
    with pytest.raises(InputError, match="not of the same items"):
        mjgd.compare("first", "mjgd.toml")
