"""No command replaces a file that it reads, and arguments reach it as they were typed."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import click.core
import pytest

import mjgd
from mjgd.cli import main
from tests.command import run, run_json
from tests.packets import EXAMPLE, ROOT, contents

REFUSAL = "the command reads"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def assert_refused(*words):
    before = contents(Path())
    for force in ([], ["--force"]):
        said = run(*words, *force, exit_code=2).stderr
        assert REFUSAL in said and "--force" not in said
    assert contents(Path()) == before


def with_files(pattern):
    Path("mjgd.toml").write_text(EXAMPLE.read_text().replace('"results.csv"', f'"{pattern}"'))


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("files", ["results.csv", "res*.csv", "{name}s.csv", "soft.csv"])
@pytest.mark.parametrize(
    "output", ["results.csv", "new/../results.csv", "soft.csv", "hard.csv", "here/results.csv"]
)
def test_a_report_does_not_replace_a_recipes_source(files, output):
    with_files(files)
    Path("soft.csv").symlink_to("results.csv")
    Path("hard.csv").hardlink_to("results.csv")
    Path("here").symlink_to(".")
    assert_refused("report", "mjgd.toml", "-o", output)


def test_a_report_does_not_replace_the_files_behind_results():
    flags = {"label": "label", "guards": ["keywords"]}
    for results in (mjgd.derive("mjgd.toml"), mjgd.derive("results.csv", **flags)):
        with pytest.raises(mjgd.InputError, match=REFUSAL):
            mjgd.report(results, output="results.csv", force=True)


@pytest.mark.parametrize(
    ("flag", "output"),
    [("--key=k.pub", "k.pub"), ("--policy=p.toml", "p.toml"), ("--policy=p.toml", "k.pub")],
)
def test_a_report_does_not_replace_a_key_or_a_policy(flag, output):
    mjgd.build("mjgd.toml", output="packet")
    mjgd.keygen(output="k")
    Path("p.toml").write_text('keys = ["k.pub"]')
    assert_refused("report", "packet", flag, "--format", "csv", "-o", output)


def test_a_report_replaces_its_own_beside_the_inputs():
    mjgd.build("mjgd.toml", output="packet")
    for _ in range(2):
        run("report", "packet", "-o", "packet/table.csv", "--force")
        run("report", "mjgd.toml", "-o", "table.csv", "--force")


def test_build_does_not_replace_the_packet_that_holds_its_source():
    mjgd.build("mjgd.toml", output="packet")
    shutil.move("results.csv", "packet/tensors")
    with_files("packet/*/results.csv")
    assert_refused("build", "mjgd.toml", "-o", "packet")


def test_init_does_not_replace_a_file_that_a_pattern_matches():
    assert_refused("init", "res*.csv", "-o", "results.csv")


def test_tune_does_not_replace_a_recipes_source():
    shutil.copy(ROOT / "examples" / "scores" / "scores.csv", ".")
    flags = {"id": "id", "label": "label", "guards": ["classifier"]}
    mjgd.tune("scores.csv", max_benign="5%", output="tuned.toml", **flags)
    Path("tuned.toml").rename("first.toml")
    assert_refused("tune", "first.toml", "--max-benign", "20%", "-o", "tuned.toml")


@pytest.mark.parametrize(
    "flags", [("--command", "python mine {}"), ("--key", "k.key", "--passphrase-file", "mine")]
)
def test_a_record_does_not_replace_the_validator_or_a_passphrase(flags):
    Path("mine").write_text("made up")
    assert_refused("conformance", *flags, "--record", "mine")


def test_a_wildcard_in_a_value_is_not_expanded_on_windows(monkeypatch, capsys):
    Path("jailbreaks.csv").write_text("label,g\njailbreak_a,1\njailbreak_b,0\nbenign,0\n")
    words = "mjgd derive jailbreaks.csv --label label --guards g --harmful jailbreak*"
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("sys.argv", words.split())
    main(standalone_mode=False)
    assert "1 of 2 harmful" in capsys.readouterr().out


def test_a_pattern_of_packets_needs_no_shell():
    for name in ("v1.zip", "v2.zip"):
        mjgd.build("mjgd.toml", output=name)
    found = run_json("validate", "v*.zip")["packets"]
    assert [packet["path"] for packet in found] == ["v1.zip", "v2.zip"]
