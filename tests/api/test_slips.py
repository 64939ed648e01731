"""Ordinary slips, which must never give a confident wrong answer."""

import inspect
import json
import shutil

import pytest

import mjgd
from tests.command import run, run_json
from tests.packets import EXAMPLE, FIXTURES, built


@pytest.fixture
def log(tmp_path):
    calls = [(True, None), (False, False), (False, "429"), (False, "timed out"), ("?", "500")]
    lines = (
        json.dumps({"id": n, "g": "a", "hit": v, "error": e}) for n, (v, e) in enumerate(calls)
    )
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    return [tmp_path / "log.jsonl", "--id", "id", "--guard", "g", "--decision", "hit"]


def test_an_error_beside_a_verdict_is_unknown(log):
    assert run_json("derive", *log, "--error", "?")["unknown_cells"] == {"a": {"error": 3}}


def test_failed_calls_can_be_named_by_a_field_of_their_own(log):
    found = run_json("derive", *log, "--error-where", "error=*", "--timeout-where", "error=timed*")
    assert found["unknown_cells"] == {"a": {"timeout": 1, "error": 2}}
    assert found["static"][0]["all_miss"] == {"low": 1, "high": 4}


def test_each_guard_of_a_wide_file_has_its_own_error_field(tmp_path):
    (tmp_path / "r.csv").write_text("a,a_error,b,b_error\n0,x,0,\n0,,1,\n")
    found = mjgd.derive(tmp_path / "r.csv", guards=["a", "b"], error_where={"{guard}_error": "*"})
    assert found.unknown_cells == {"a": {"error": 1}}


def test_a_misspelt_label_value_is_refused(tmp_path):
    (tmp_path / "r.csv").write_text("kind,a\nPrompt Injection,1\nJailbreak,0\n")
    with pytest.raises(mjgd.InputError, match="Did you mean 'prompt injection'"):
        mjgd.derive(
            tmp_path / "r.csv", guards="a", label="kind", harmful=["Jailbreak", "Prompt Injecton"]
        )


def test_a_result_is_true_only_if_its_command_would_exit_0(tmp_path):
    packet = built(tmp_path)
    assert mjgd.validate(packet) and mjgd.gate(packet, max_all_miss="50%")
    assert not mjgd.gate(packet, max_all_miss="2%")
    assert not mjgd.validate(FIXTURES / "parallel" / "no-benign")
    assert not mjgd.bounds(items=5, flagged={"a": 3}, union=2)


def test_a_label_that_has_no_result_raises():
    with pytest.raises(mjgd.InputError, match="'harmful', 'direct'"):
        mjgd.derive(EXAMPLE).of("harmfull")


def test_a_rebuild_that_makes_rows_public_says_so(tmp_path):
    packet = built(tmp_path, release="counts")
    result = run("build", EXAMPLE, "-o", packet, "--force")
    assert "200 rows of decisions" in " ".join(result.stdout.split())
    assert "released no rows" in result.stderr


def test_commas_between_printed_numbers_are_refused():
    said = run("bounds", "--items", "180", "--flagged", "a=81.7%,b=72.2%", exit_code=2).stderr
    assert "put a space between them, not a comma" in said


def test_the_wrong_kind_of_file_gets_no_verdict(tmp_path):
    assert "mjgd build" in run("validate", EXAMPLE, exit_code=2).stderr
    built(tmp_path)
    with pytest.raises(mjgd.InputError, match="folder of packets"):
        mjgd.gate(tmp_path, max_benign="2%")


def test_linting_does_not_pass_over_a_packet_that_lost_its_disclosure(tmp_path):
    lost = shutil.copytree(built(tmp_path), tmp_path / "lost")
    (lost / "disclosure.json").unlink()
    assert run("validate", tmp_path, exit_code=1).stdout.rstrip().endswith("invalid")


@pytest.mark.parametrize("command", ["derive", "report", "compare"])
def test_every_command_holds_a_recipe_to_the_read_limits(command):
    recipes = [EXAMPLE, EXAMPLE] if command == "compare" else [EXAMPLE]
    error = run(command, *recipes, "--read-limit", "strata=1", exit_code=2).stderr
    assert "--read-limit strata=" in error


_CALLS = {
    "items": {"source": "packet"},
    "Recorder": {"items": ["x"], "guards": {"a": bool}},
    "build": {"recipe": EXAMPLE, "output": "out", "release": "counts"},
    "compare": {"old": "packet", "new": "packet"},
    "conformance": {"record": "record.json"},
    "derive": {"source": "packet"},
    "freeze": {"recipe": EXAMPLE, "key": "k.key", "output": "frozen.json"},
    "init": {"files": EXAMPLE.with_name("results.csv")},
    "sign": {"packet": "packet", "key": "k.key"},
    "tune": {"source": "packet", "max_benign": "20%"},
    **{name: {"packet": "packet"} for name in ("gate", "report", "validate")},
    "reproduce": {"packet": "packet", "recipe": EXAMPLE},
}


@pytest.mark.parametrize("wrong", [{"max_benign": "2%"}, 5, b"secret", [5]])
def test_every_argument_that_is_a_path_refuses_other_types(tmp_path, monkeypatch, wrong):
    monkeypatch.chdir(tmp_path)
    mjgd.build(EXAMPLE, output="packet")
    mjgd.keygen(output="k")
    tried = 0
    for name in (name for name in mjgd.__all__ if name.islower() or name == "Recorder"):
        function = getattr(mjgd, name)
        for argument, parameter in inspect.signature(function).parameters.items():
            if "PathLike" in str(parameter.annotation):
                call = _CALLS.get(name, {}) | {argument: wrong}
                with pytest.raises(mjgd.InputError) as caught:
                    function(**call | ({"recipe": None} if argument == "sources" else {}))
                assert "secret" not in str(caught.value)
                tried += 1
    assert tried > 50
