"""mjgd 1.1 detected encodings. What it stored that way is told what to state, and then opens."""

import csv
import shutil
from pathlib import Path

import pytest

import mjgd
from tests.command import run

PROTOCOL = "guessed.dsse.json"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "1.1" / "encodings", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_the_recipe_is_told_each_line_and_then_keeps_to_its_protocol():
    recipe = Path("guessed.toml")
    for name, encoding in (("windows.csv", "cp1252"), ("wide.jsonl", "utf-16")):
        line = f'encoding = "{encoding}"'
        for call in (["derive"], ["reproduce", "guessed.zip", "--recipe"]):
            error = run(*call, recipe, exit_code=2).stderr
            assert name in error and line in error
        recipe.write_text(recipe.read_text().replace(f'"{name}"', f'"{name}"\n{line}'))
    assert mjgd.reproduce("guessed.zip", recipe=recipe, protocol=PROTOCOL)
    built = mjgd.build(recipe, output="new", protocol=PROTOCOL, publish_sources=True)
    assert built.validation.verdict == "valid" and built.validation.protocol
    rows = csv.DictReader(Path("windows.csv").read_text("cp1252").splitlines())
    flagged = sum(row["a"] == "1" for row in rows if row["label"] == "harmful")
    assert built.validation.results.of("harmful").flagged["a"] == mjgd.Range(flagged, flagged)
    assert mjgd.reproduce("new", sources=".")


def test_a_replay_of_the_published_sources_is_told_each_flag():
    call = ["reproduce", "guessed.zip", "--sources", ".", "--protocol", PROTOCOL]
    for flag in ("file-000002.csv=cp1252", "file-000001.jsonl=utf-16"):
        assert f"--encoding {flag}" in run(*call, exit_code=2).stderr
        call += ["--encoding", flag]
    run(*call)
    assert not mjgd.reproduce(
        "guessed.zip", sources=".", encoding={"*.csv": "cp1251", "*.jsonl": "utf-16"}
    )
