"""Files that earlier releases read with a note, where this one widens a count or refuses."""

import re
import shutil
from pathlib import Path

import pytest

import mjgd

HERE = Path(__file__).parent
# The harmful items' all-miss, and their number. The first verdict of a reply and one beside an
# error counted, and so did the first scores of a short list; an unscored attempt did not.
AS_STORED = {"runs": (1, 1, 4), "garak": (1, 2, 4)}


@pytest.fixture(params=["1.0/runs", "1.1/runs", "1.1/garak"])
def name(request, tmp_path, monkeypatch):
    release, name = request.param.split("/")
    monkeypatch.chdir(shutil.copytree(HERE / release / "doubts", tmp_path / release))
    return name


def counts(results):
    total = results.of("harmful")
    return total.all_miss.low, total.all_miss.high, total.items


def test_a_stored_packet_is_reproduced(name):
    assert counts(mjgd.validate(f"{name}.zip").results) == AS_STORED[name]
    ways = [{"recipe": f"{name}.toml"}, {"sources": "."}]
    for way in ways[: 1 if Path.cwd().name == "1.0" else 2]:
        replay = mjgd.reproduce(f"{name}.zip", protocol=f"{name}.dsse.json", **way)
        assert (replay.differences, replay.reproduced) == ((), True)


def test_a_stored_protocol_keeps_its_reading(name):
    recipe = Path(f"{name}.toml")
    recipe.write_text(f'protocol.frozen = "{name}.dsse.json"\n{recipe.read_text()}')
    built = mjgd.build(recipe, output="new", publish_sources=True)
    # No new packet takes a score for that of an output which it may not be of.
    expected = {"garak": (1, 3, 4)}.get(name, AS_STORED[name])
    assert counts(built.validation.results) == counts(mjgd.derive(recipe)) == expected
    assert built.validation.protocol and mjgd.reproduce("new", sources=".")


def test_a_stored_recipe_is_told_each_line(name):
    recipe = Path(f"{name}.toml")
    lines = {
        "runs": ["footer = true", 'latency_unit = "s"'],
        "garak": ["partial = true", 'threshold = ">= 0.5"', 'tensor = "decisions"'],
    }
    for line in lines[name]:
        with pytest.raises(mjgd.InputError, match=re.escape(line)):
            mjgd.derive(recipe)
        recipe.write_text(f"{recipe.read_text()}{line}\n")
    widened = mjgd.derive(recipe)
    assert counts(widened) == {"runs": (1, 3, 4), "garak": (1, 5, 6)}[name]
    if name == "runs":
        for line in ('extract_match = "first"', "error_where = {}", "cluster = []"):
            assert line in " ".join(widened.notes)
            recipe.write_text(f"{recipe.read_text()}{line}\n")
        assert mjgd.derive(recipe).static == mjgd.validate("runs.zip").results.static
