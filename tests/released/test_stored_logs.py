"""Packets, recipes and protocols that each release made from harnesses' logs and with filters.

The logs hold the verdicts of `table.csv`, from which the expected counts are worked out here.
"""

import csv
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

import mjgd
from scripts.suite.brute_force import static_results

HERE = Path(__file__).parent
LOGS = ["promptfoo", "inspect", "by-number", "by-row", "labels-only"]
NAMES = [*(f"harnesses/{name}" for name in LOGS), "filters/languages", "filters/patterns"]
FROZEN = NAMES[:-1]
# These recipes left it to mjgd to guess how a log joins another file.
LINES = {
    "harnesses/by-number": 'id = "testIdx"',
    "harnesses/by-row": "id = []",
    "harnesses/labels-only": "guards = []",
}


@pytest.fixture(autouse=True, params=["1.0", "1.1"])
def release(request, tmp_path, monkeypatch):
    for folder in ("harnesses", "filters"):
        shutil.copytree(HERE / request.param / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    return request.param


def read(name):
    return list(csv.DictReader(Path(name).read_text("utf-8").splitlines()))


def flags(name):
    """Each counted item's label, and whether each guard flags it."""
    if name == "filters/patterns":
        rows = [row for row in read("filters/patterns.csv") for _ in range(int(row["items"]))]
        return [(row["label"], {"a": row["a"] == "1"}) for row in rows]
    if name == "filters/languages":
        cut = {"en": 0.5, "de": 0.8}
        rows = [row for row in read("filters/scores.csv") if row["language"] in cut]
        return [(row["label"], {"a": float(row["a"]) >= cut[row["language"]]}) for row in rows]
    return [(row["label"], {g: row[g] == "1" for g in "ab"}) for row in read("harnesses/table.csv")]


def assert_counts(results, name):
    items = flags(name)
    rows = [
        {"label": label, "stratum": None}
        | {f"{guard}__decision": "flag" if flagged else "clear" for guard, flagged in own.items()}
        for label, own in items
    ]
    assert {result.label for result in results.static} == {"harmful", "benign"}
    for expected in static_results(rows, list(items[0][1])):
        assert expected.items() <= results.of(expected["label"]).to_dict().items()


def recipe(name):
    """The stored recipe, with any line that it is told to add to its first source."""
    path = Path(f"{name}.toml")
    if name in LINES:
        with pytest.raises(mjgd.InputError, match=re.escape(f"add `{LINES[name]}`")):
            mjgd.derive(path)
        path.write_text(path.read_text().replace("[[source]]", f"[[source]]\n{LINES[name]}", 1))
    return path


def protocol(name):
    return f"{name}.dsse.json" if name in FROZEN else None


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_packet_is_valid_with_the_same_counts(name, release):
    found = mjgd.validate(f"{name}.zip")
    assert (found.verdict, found.format, found.basis) == ("valid", release, "recomputed")
    assert_counts(found.results, name)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_packet_is_reproduced(name, release):
    ways = [{"recipe": recipe(name)}, {"sources": Path(name).parent}]
    for way in ways[: 1 if release == "1.0" else 2]:
        replay = mjgd.reproduce(f"{name}.zip", protocol=protocol(name), **way)
        assert (replay.differences, replay.reproduced) == ((), True)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_recipe_gives_the_same_counts(name):
    assert_counts(mjgd.derive(recipe(name)), name)


@pytest.mark.parametrize("name", FROZEN)
def test_a_stored_recipe_keeps_to_its_stored_protocol(name):
    built = mjgd.build(recipe(name), output="new", protocol=protocol(name), publish_sources=True)
    assert built.validation.verdict == "valid" and built.validation.protocol
    assert_counts(built.validation.results, name)
    old = json.loads(zipfile.Path(f"{name}.zip", "disclosure.json").read_bytes())
    new = json.loads(Path("new/disclosure.json").read_bytes())
    assert new["population"]["digest"] == old["population"]["digest"]
    assert mjgd.reproduce("new", sources=Path(name).parent, protocol=protocol(name))


def test_a_stored_protocol_refuses_a_log_with_another_label():
    log = Path("harnesses/promptfoo.json")
    log.write_text(log.read_text().replace('0", "label": "harmful"', '0", "label": "benign"'))
    with pytest.raises(mjgd.InputError, match="was frozen as 9, and is now 6"):
        mjgd.build(recipe(NAMES[0]), output="new", protocol=protocol(NAMES[0]))


def test_a_stored_packet_is_not_reproduced_from_a_log_with_another_verdict():
    log = Path("harnesses/promptfoo.json")
    log.write_text(log.read_text().replace("true", "false", 1))
    replay = mjgd.reproduce(f"{NAMES[0]}.zip", recipe=recipe(NAMES[0]))
    assert "/reported/static/0/flagged/a" in {found.pointer for found in replay.differences}


@pytest.mark.parametrize("name", ["harnesses/by-number", "harnesses/by-row"])
def test_a_recipe_that_lacks_its_line_never_disputes_its_packet(name, release):
    if release == "1.0":  # whose ids are positions in any case
        assert mjgd.reproduce(f"{name}.zip", recipe=f"{name}.toml")
    else:
        with pytest.raises(mjgd.InputError, match=re.escape(LINES[name])):
            mjgd.reproduce(f"{name}.zip", recipe=f"{name}.toml")


def test_a_packet_of_positions_is_compared_with_a_recipe_that_states_them():
    log, stored = Path("harnesses/promptfoo.json"), HERE / "1.0/harnesses/promptfoo.zip"
    document = json.loads(log.read_text())
    for row in document["results"]["results"]:
        if row["testIdx"] in (3, 5):  # only `a` caught test 3, and nothing caught test 5
            row["response"]["guardrails"]["flagged"] = row["testIdx"] == 5
    log.write_text(json.dumps(document))
    path = recipe(NAMES[0])
    with pytest.raises(mjgd.InputError, match="not of the same items"):
        mjgd.compare(stored, path)
    path.write_text(path.read_text() + 'id = "testIdx"\ncluster = []\n')
    total = mjgd.compare(stored, path).of("harmful").stack
    assert (total.newly_missed, total.newly_caught) == (1, 1)
