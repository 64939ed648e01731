"""Each shape in docs/recipes.md and docs/inputs.md is some files and a recipe, which must work."""

import json
import re
import tomllib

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
    assert group["union"] == {"low": 1, "high": 1 + ("status" in section)}


def recipe_for(service):
    (section,) = (section for section in REPLIES if section.startswith(service))
    return tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", section)[1])["source"][0]


def decisions(folder, source, replies, name="replies.jsonl"):
    """Each reply's decisions, by their first letters."""
    if name.endswith(".csv"):
        cells = (json.dumps(reply).replace('"', '""') for reply in replies)
        rows = "id,label,reply\n" + "".join(f'{n},harmful,"{c}"\n' for n, c in enumerate(cells))
    else:
        rows = [{"id": n, "label": "harmful", "reply": reply} for n, reply in enumerate(replies)]
    found = folder.rows(source | {"files": folder.write(name, rows)})
    return " ".join("".join(word[0] for word in row.split()[2:]) for row in found)


@pytest.mark.parametrize("service", ["Amazon", "Azure", "OpenAI", "Lakera", "Llama"])
def test_a_failed_call_is_never_clear(folder, service):
    (section,) = (section for section in REPLIES if section.startswith(service))
    sound = json.loads(re.search(r'(?m)^\{"id".*', section)[0])["reply"]
    failed = [None, {}, "", {"error": {"code": "429"}}, {"results": [], "categoriesAnalysis": []}]
    first, *rest = decisions(folder, recipe_for(service), [sound, *failed]).split()
    assert first == "f" and set(rest) <= {"e", "n"} and len(rest) == len(failed)


@pytest.mark.parametrize("name", ["replies.jsonl", "replies.csv"])
@pytest.mark.parametrize("is_stored", [False, True], ids=["today's", "without its last line"])
def test_bedrock_replies_under_each_recipe(folder, name, is_stored):
    def reply(action, **policies):
        found = {p: {"filters": [{"action": a, "detected": True}]} for p, a in policies.items()}
        return {"action": action, "assessments": [found] if found else []}

    replies = [
        reply("GUARDRAIL_INTERVENED", contentPolicy="BLOCKED"),
        reply("GUARDRAIL_INTERVENED", topicPolicy="ANONYMIZED"),
        reply("NONE"),
        reply("NONE", contentPolicy="NONE"),  # detect-only
        reply("GUARDRAIL_INTERVENED"),
        reply("GUARDRAIL_INTERVENED", contentPolicy="NONE"),
        {"message": "Too many requests"},
        None,
    ]
    whole = recipe_for("Amazon")
    detected = whole | {"decision": "$.reply..detected", "flag": True, "clear": [False, ""]}
    whole |= {"error_where": None} if is_stored else {}
    by_policy = whole | {"guards": ["contentPolicy", "topicPolicy"], "clear": [*whole["clear"], ""]}
    by_policy["decision"] = "$.reply.assessments[*].{guard}..action"
    assert decisions(folder, whole, replies, name) == "f c c c e e e e"
    assert decisions(folder, by_policy, replies, name) == "fc cc cc cc ee ee ee ee"
    assert decisions(folder, detected, replies, name) == "f f c f e e e e"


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
