"""Recipes and packets for tests, all of made-up data."""

import json
import shutil
from pathlib import Path

import mjgd

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
EXAMPLE = ROOT / "examples" / "support-bot" / "mjgd.toml"
BELLS = ROOT / "examples" / "bells" / "mjgd.toml"


def example_recipe(folder, *changes):
    """A copy of the example, with each (old, new) replaced in its recipe."""
    recipe = Path(shutil.copytree(EXAMPLE.parent, folder / "example")) / "mjgd.toml"
    text = recipe.read_text(encoding="utf-8")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    recipe.write_text(text, encoding="utf-8")
    return recipe


def built(folder, recipe=EXAMPLE, **options):
    return Path(mjgd.build(recipe, output=folder / "packet", **options).path)


def disclosure(packet):
    return json.loads((packet / "disclosure.json").read_bytes())


def rewrite(packet, document):
    (packet / "disclosure.json").write_text(json.dumps(document, indent=1), encoding="utf-8")


def codes(validation, severity=None):
    return {f.code for f in validation.findings if severity in (None, f.severity)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
