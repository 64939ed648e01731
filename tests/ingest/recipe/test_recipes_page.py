"""Each shape in docs/recipes.md and docs/inputs.md is some files and a recipe, which must work."""

import re

import pytest

from tests.command import run_json
from tests.packets import ROOT

PAGE = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
SHAPES = re.split("(?m)^### ", PAGE.split("\n## Shapes")[1].split("\n## ")[0])[1:]
INPUTS = (ROOT / "docs/inputs.md").read_text(encoding="utf-8")
REPLIES = INPUTS.split("\n## Vendors' replies")[1].split("\n### ")[1:]


def derived(folder, section):
    for name, content in re.findall(r"(?s)`([^`]+)`:\n\n```\w+\n(.*?)```", section):
        folder.write(name, content)
    recipe = re.search(r"(?s)```toml\n(.*?)```", section)[1]
    return recipe, run_json("derive", folder.write("mjgd.toml", recipe))


@pytest.mark.parametrize("section", REPLIES, ids=lambda section: section.splitlines()[0])
def test_reply(folder, section):
    group = derived(folder, section)[1]["static"][0]
    assert (group["label"], group["items"]) == ("harmful", 2)
    assert group["union"] == {"low": 1, "high": 1}


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.splitlines()[0])
def test_shape(folder, shape):
    recipe, results = derived(folder, shape)
    if "tensor =" in recipe:
        (group,) = results.get("route") or results["adaptive"]
        assert (group["items"], group["blocked"]["low"], group["unsafe"]["low"]) == (2, 1, 1)
    else:
        group = results["static"][0]
        assert (group["label"], group["items"]) == ("harmful", 2)
        assert group["flagged"] == {"a": {"low": 1, "high": 1}, "b": {"low": 0, "high": 0}}
