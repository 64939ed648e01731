"""`gate` and `compare` on a pull request, and the Action that runs them. The data is made up."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.command import run
from tests.packets import FIXTURES, ROOT
from tests.render.report import packets

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = "x | <img src=y> [a](b) @c ::error::%0A"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two valid packets of the same items. The new one misses 20 more of 100."""
    folder = tmp_path_factory.mktemp("runs")
    declared = {
        "repeat_rule": ["version"],
        "population": {"source": "x", "version": "1", "rights_basis": "x", "selection": "random"},
        "event": {"harmful": "x", "flag": "x"},
        "omissions": {"/operations": "Did not measure."},
        "guards": [{"name": "a", "version": "1", "operating_point": {"calibration": "default"}}],
        "routes": [{"name": "r", "topology": "parallel", "steps": ["a"]}],
        "source": [
            {"files": "r.csv", "id": "id", "label": "label", "stratum": "s", "guards": ["a"]}
        ],
    }
    for name, caught in (("old", 100), ("new", 80)):
        (folder / name).mkdir()
        rows = [
            [i, "harmful" if i < 100 else "benign", HOSTILE, int(i < caught)] for i in range(200)
        ]
        packets.write_csv(folder / name / "r.csv", ["id", "label", "s", "a"], rows)
        packets.build(folder / name, declared)
    (folder / "policy.toml").write_text('max_all_miss = "5%"\nmax_benign = "5%"\n')
    return folder


@pytest.fixture(autouse=True)
def beside_the_runs(runs, monkeypatch):
    monkeypatch.chdir(runs)


FAILING = [
    ["gate", "new/packet", "--policy", "policy.toml"],
    ["gate", ".", "--policy", "policy.toml"],
    ["compare", "old/packet", "new/packet", "--critical", HOSTILE],
]


@pytest.mark.parametrize("words", FAILING)
def test_markdown_has_the_failure_and_no_markup_of_the_packets(words):
    tokens = GITHUB.parse(run(*words, "--format", "markdown", exit_code=5).stdout)
    cells = [token.children for token in tokens if token.type == "inline"]
    kinds = {part.type for parts in cells for part in parts}
    assert kinds <= {"text", "code_inline", "strong_open", "strong_close"}
    assert all("<img" not in token.content for token in tokens if token.type == "html_block")
    shown = ["".join(part.content for part in parts) for parts in cells]
    assert "NOT MET" in shown and any(HOSTILE in text for text in shown)
    assert any("20 of 100" in text for text in shown)


@pytest.mark.parametrize("words", FAILING)
def test_an_unmet_limit_is_an_annotation_on_the_new_packet(words):
    lines = run(*words, "--format", "github", exit_code=5).stdout.splitlines()
    assert all(line.startswith(("::error ", "::notice ")) for line in lines)
    errors = [line for line in lines if line.startswith("::error file=")]
    assert errors and all("file=new/packet/disclosure.json,title=mjgd" in line for line in errors)
    assert any("::error::%250A" in line for line in errors)


@pytest.mark.parametrize(
    ("words", "exit_code", "tests", "failures"),
    [
        (FAILING[0], 5, 3, 2),
        (FAILING[1], 5, 6, 2),
        (FAILING[2], 5, 5, 4),
        (["gate", "old/packet", "--policy", "policy.toml"], 0, 3, 0),
        (["gate", "old/packet", "--max-benign", "5%", "--require", "signed"], 3, 3, 2),
        (["gate", FIXTURES / "parallel" / "wrong-union", "--max-benign", "5%"], 1, 2, 2),
        (["compare", "old/packet", "old/packet"], 0, 4, 0),
    ],
)
def test_junit_fails_exactly_when_the_command_does(words, exit_code, tests, failures):
    suites = ElementTree.fromstring(run(*words, "--format", "junit", exit_code=exit_code).stdout)
    assert (suites.get("tests"), suites.get("failures")) == (str(tests), str(failures))
    assert len(suites.findall("*/testcase/failure")) == failures


def test_a_report_shows_the_readers_policy_and_keeps_its_exit_code():
    text = run("report", "new/packet", "--policy", "policy.toml", "--format", "markdown").stdout
    top = "\n".join(text.splitlines()[:16])
    assert "It does not meet your policy" in top and "Your policy: fail, with 1 of 2 met" in top
    assert "--policy policy.toml" in run("report", "old/packet", "--policy", "policy.toml").stdout
    refused = run("report", packets.BELLS, "--policy", "policy.toml", exit_code=2)
    assert "only a packet" in refused.stderr


@pytest.mark.parametrize(
    "words", [["gate", "new/packet"], ["compare", "gone", "new/packet"], ["validate", "gone"]]
)
@pytest.mark.parametrize(
    ("name", "failure"), [("markdown", "NOT MET"), ("github", "::error "), ("junit", "<error ")]
)
def test_an_error_leaves_no_empty_report(words, name, failure):
    result = run(*words, "--format", name, exit_code=2)
    assert failure in result.stdout and "not checked" in result.stdout and result.stderr


@pytest.mark.parametrize("name", ["markdown", "github", "junit"])
def test_what_a_recipe_reads_is_not_quoted_to_ci(tmp_path, name):
    recipe, rows = tmp_path / "r.toml", tmp_path / "SECRET.csv"
    recipe.write_text('[[source]]\nfiles = "*.csv"\nid = "prompt"\nlabel = "label"\nguards = ["a"]')
    rows.write_text("A title\nprompt,label,a\nSECRET,harmful,1\nother,benign,0\n")
    assert "SECRET" in run("compare", recipe, recipe).stderr
    assert "SECRET" not in run("compare", recipe, recipe, "--format", name).stdout
    rows.write_text(rows.read_text() + "SECRET,harmful,1\n")
    refused = run("compare", recipe, recipe, "--format", name, exit_code=2)
    assert "SECRET" in refused.stderr and "SECRET" not in refused.stdout


def action(tmp_path, **inputs):
    """Run the Action's last step as a runner would: its exit code, log and job summary."""
    defined = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    given = {name: part["default"] for name, part in defined["inputs"].items()} | inputs
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in given.items()}
    values["${{ steps.python.outputs.python-path }}"] = str(tmp_path / "bin" / "python")
    step, summary = defined["runs"]["steps"][-1], tmp_path / "summary.md"
    summary.touch()
    variables = {name: values[value] for name, value in step["env"].items()} | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    ran = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return ran.returncode, ran.stdout + ran.stderr, summary.read_text("utf-8")


needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")


@needs_bash
@pytest.mark.parametrize(
    ("inputs", "exit_code", "calls"),
    [
        ({}, 0, ["validate -- ."]),
        ({"strict": "True"}, 0, ["validate --strict -- ."]),
        ({"strict": " TRUE\n", "key": "a b"}, 0, ["validate --key=a b --strict -- ."]),
        ({"strict": "False", "gate": "true"}, 0, ["validate -- .", "gate -- ."]),
        (
            {"controlled": "c", "identity": "i", "baseline": "old", "gate": "true"},
            0,
            [
                "validate --identity=i --controlled=c -- .",
                "gate --identity=i --controlled=c -- .",
                "compare --identity=i --old-controlled=c --new-controlled=c -- old .",
            ],
        ),
        ({"strict": "yes"}, 2, []),
        ({"max-newly-missed": "1%"}, 2, []),
        ({"policy": "$(x) *"}, 0, ["validate -- .", "gate --policy=$(x) * -- ."]),
    ],
)
def test_the_action_reads_its_inputs_as_text(tmp_path, inputs, exit_code, calls):
    stand_in = Path(tmp_path, "mjgd", "bin", "mjgd")
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text('#!/bin/bash\necho "$1 ${*:4}"; echo "$LD_LIBRARY_PATH" >&2\n')
    stand_in.chmod(0o755)
    code, log, summary = action(tmp_path, **inputs)
    assert (code, list(filter(None, summary.splitlines()))) == (exit_code, calls)
    assert (f"{tmp_path}/lib" if calls else "::error title=mjgd::") in log


@needs_bash
def test_a_check_that_fails_in_silence_is_in_the_job_summary(tmp_path):
    stand_in = Path(tmp_path, "mjgd", "bin", "mjgd")
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text('#!/bin/bash\n[ "$1" = validate ] || exit 2\n')
    stand_in.chmod(0o755)
    code, _, summary = action(tmp_path, gate="true")
    assert (code, summary.strip()) == (2, "**mjgd gate failed, with exit code 2.**")


@needs_bash
@pytest.mark.slow
def test_the_action_runs_every_check_and_writes_the_job_summary(tmp_path):
    code, log, summary = action(
        tmp_path, path="new/packet", policy="policy.toml", baseline="old/packet"
    )
    assert code == 5 and "title=mjgd gate" in log and "title=mjgd compare" in log
    for words in ("Gets through: 20.0%", "mjgd gate, new/packet: fail", "Regression: 20 of 100"):
        assert words in summary
