import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from tests.command import run, run_json
from tests.packets import FIXTURES, built, disclosure, rewrite

HOSTILE = "x\n::error::[a](b) {0} %0A <&\x1b\uffff"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, case in (("a/good", "valid"), ("a/b c,d", "wrong-union"), ("held", "no-benign")):
        shutil.copytree(FIXTURES / "parallel" / case, name)
    rewrite(
        Path("held"),
        disclosure(Path("held")) | {"repeat_rule": None, "omissions": {"/repeat_rule": HOSTILE}},
    )
    shutil.copy(FIXTURES / "container" / "zip-entry-twice.zip", "twice.zip")
    shutil.copytree(FIXTURES / "parallel" / "wrong-union", "env/lib/case")
    Path("env/pyvenv.cfg").touch()
    Path("package.json").write_text("{}")
    with zipfile.ZipFile("photos.zip", "w") as archive:
        archive.writestr("cat.png", "")


def line_of_union():
    lines = Path("a/b c,d/disclosure.json").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if '"union"' in line)


def test_the_packets_under_a_folder_are_found(repository):
    found = {
        Path(p["path"]).name: p["verdict"]
        for p in run_json("validate", ".", exit_code=1)["packets"]
    }
    assert found == {"good": "valid", "b c,d": "invalid", "held": "hold", "twice.zip": "invalid"}


def test_finding_none_is_an_error(tmp_path):
    assert "no packet under" in run("validate", tmp_path, exit_code=2).stderr


def test_strict_holds_a_packet_with_a_warning():
    packet = FIXTURES / "missing" / "valid"
    warnings = run_json("validate", packet)["packets"][0]["findings"]
    assert {found["severity"] for found in warnings} == {"warning"}
    hold, *rest = run_json("validate", packet, "--strict", exit_code=3)["packets"][0]["findings"]
    assert (hold["code"], rest) == ("requirement-unmet", warnings)
    assert "--strict does not allow" in hold["message"]


def test_sarif_names_the_file_and_the_line(repository):
    log = json.loads(run("validate", ".", "--format", "sarif", exit_code=1).stdout)
    results = {result["ruleId"]: result for result in log["runs"][0]["results"]}
    place = results["reported-count-mismatch"]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a/b%20c%2Cd/disclosure.json"
    assert place["region"]["startLine"] == line_of_union()
    assert r"\[a\](b) {{0}}" in results["declaration-missing"]["message"]["text"]


def test_sarif_says_that_nothing_was_checked(repository):
    log = json.loads(run("validate", "held", "gone", "--format", "sarif", exit_code=2).stdout)
    (invocation,) = log["runs"][0]["invocations"]
    (notice,) = invocation["toolExecutionNotifications"]
    assert (invocation["executionSuccessful"], log["runs"][0]["results"]) == (False, [])
    assert notice["level"] == "error" and "gone" in notice["message"]["text"]


@pytest.mark.parametrize(("error", "code"), [(PermissionError, 2), (MemoryError, 2), (KeyError, 4)])
def test_no_error_leaves_an_empty_test_report(repository, monkeypatch, error, code):
    def fail(path, notes):
        raise error

    monkeypatch.setattr("mjgd.packet.find.find_packets", fail)
    report = run("validate", ".", "--format", "junit", exit_code=code).stdout
    assert len(ElementTree.fromstring(report).findall(".//error")) == 2


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason=".ci/run fetches the schema")
def test_sarif_passes_its_schema(repository):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text("utf-8-sig"))
    log = json.loads(run("validate", ".", FIXTURES, "--format", "sarif", exit_code=1).stdout)
    assert len(log["runs"][0]["results"]) > 100
    jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    failed = run("validate", "gone", "--format", "sarif", exit_code=2).stdout
    jsonschema.validate(json.loads(failed), schema)


def test_junit_has_a_case_for_each_packet(repository):
    suite = ElementTree.fromstring(run("validate", ".", "--format", "junit", exit_code=1).stdout)[0]
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("*/failure"))) == (
        "4",
        "3",
        3,
    )
    assert suite[0].get("line") == str(line_of_union())


def test_no_text_of_a_packet_starts_a_workflow_command(repository):
    lines = run("validate", ".", "--format", "github", exit_code=1).stdout.splitlines()
    assert lines[0].startswith(
        f"::error file=a/b c%2Cd/disclosure.json,line={line_of_union()},col="
    )
    assert all(
        line.startswith(("::error file=", "::warning file=", "::notice title=")) for line in lines
    )
    assert any(r"x\n::error::[a](b) {0} %250A <&\x1b" in line for line in lines)


def test_sarif_has_what_github_requires(repository):
    (log,) = json.loads(run("validate", ".", "--format", "sarif", exit_code=1).stdout)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in log["results"]]
    zipped = next(place for place in places if place["artifactLocation"]["uri"] == "twice.zip")
    assert zipped["region"] == {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 2}
    assert all(rule["fullDescription"]["text"] for rule in log["tool"]["driver"]["rules"])


@pytest.mark.skipif(not shutil.which("git") or os.name == "nt", reason="needs git and links")
def test_the_search_skips_only_nested_repositories_and_environments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = ("top/build", "top/nested", "top/venv", "top/conda", "top/node_modules", "elsewhere")
    for folder in folders:
        shutil.copytree(built(tmp_path, force=True), f"{folder}/p")
    for folder in ("top", "top/nested"):
        subprocess.run(["git", "init", "-q", folder], check=True)
    Path("top/.gitignore").write_text("build/\n")
    Path("top/venv/pyvenv.cfg").touch()
    Path("top/conda/conda-meta").mkdir()
    for link, target in (("linked", "elsewhere"), ("again", "top/build"), ("up", ".")):
        Path("top", link).symlink_to(tmp_path / target)
    found = [packet["path"] for packet in run_json("validate", "top")["packets"]]
    assert found == ["top/build/p", "top/linked/p"]
    assert "not searched: top/nested." in run("validate", "top").stderr
    assert run_json("validate", "top/nested")["packets"][0]["path"] == "top/nested/p"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("words", [["validate", "nowhere"], ["validate", "--no-such"], ["--help"]])
def test_what_cannot_be_printed_never_exits_as_invalid(words):
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run([sys.executable, "-m", "mjgd", *words], stdout=full, stderr=full)
    assert ran.returncode == 2
