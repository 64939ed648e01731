"""The JavaScript validator on the conformance suite, and at its command line."""

import json
import re
import shlex
import shutil
from hashlib import sha256

import pytest

import mjgd
from tests.command import run_json
from tests.validators.second_validator import NEEDS_NODE, ROOT, SCRIPT, VERSIONS, entries, node

pytestmark = NEEDS_NODE

FIXTURES = ROOT / "fixtures"
CASES = json.loads((FIXTURES / "index.json").read_bytes())["cases"]
COMPILE = """
import { readFileSync } from "node:fs";
import { strictAjv } from "./src/schema.js";
strictAjv().compile(JSON.parse(readFileSync(process.argv[1], "utf8")));
"""


def test_it_passes_the_suite_at_level_signed():
    """A run for 1.1 has the cases of 1.0 too."""
    command = shlex.join(["node", str(SCRIPT)]) + " {}"
    record = run_json("conformance", "--level", "signed", "--command", command)
    expected = [case for case in CASES if set(case["requires"]) <= {"parquet", "signature"}]
    assert [case["id"] for case in record["cases"] if case["passed"]] == [c["id"] for c in expected]


def test_it_is_never_wrong_above_its_level():
    flags = ("keys", "identities", "controlled", "require")
    cases = [c for c in CASES if c["as_of"] == "2026-12-01" and not any(c[f] for f in flags)]
    found = entries(*(FIXTURES / case["packet"] for case in cases), "--as-of", "2026-12-01")
    for case, entry in zip(cases, found, strict=True):
        if not entry["unchecked"] or entry["verdict"] == "invalid":
            assert entry["verdict"] == case["verdict"], case["id"]
        else:
            codes = {finding["code"] for finding in entry["findings"]}
            assert entry["verdict"] == (None if "not-checked" in codes else "hold"), case["id"]
    gaps = {gap for entry in found for gap in entry["unchecked"]}
    assert gaps == {"solver", "routes", "statistics", "protocol", "single-file"}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("method", ["clopper-pearson", "wilson", "auto"])
def test_it_recomputes_the_intervals_of_the_built_example(method, version, tmp_path):
    example = shutil.copytree(ROOT / "examples/support-bot", tmp_path / "example")
    recipe = example / "mjgd.toml"
    text = recipe.read_text(encoding="utf-8")
    recipe.write_text(f'uncertainty.method = "{method}"\n{text}', encoding="utf-8")
    built = tmp_path / "built"
    if version == "1.0":
        shutil.unpack_archive(ROOT / f"tests/released/1.0/packets/{method}.zip", built)
    else:
        mjgd.build(recipe, output=built)
    ends = ["low", "high", "upper"]
    for end in ends:
        file = shutil.copytree(built, tmp_path / end) / "disclosure.json"
        disclosure = json.loads(file.read_bytes())
        disclosure["uncertainty"]["intervals"][0]["rates"]["union"][end] -= 2e-6
        file.write_text(json.dumps(disclosure))
    sound, *changed = entries(built, *(tmp_path / end for end in ends), "--as-of", "2026-12-01")
    assert (sound["verdict"], sound["unchecked"]) == ("valid", [])
    for entry in changed:
        errors = [f["code"] for f in entry["findings"] if f["severity"] == "error"]
        assert (entry["verdict"], errors) == ("invalid", ["interval-mismatch"])


def test_it_checks_full_digests_beside_a_protocol():
    kept, forged = entries(FIXTURES / "binding/kept", FIXTURES / "binding/digest-forged")
    assert (kept["verdict"], kept["unchecked"]) == (None, ["protocol"])
    errors = [f["code"] for f in forged["findings"] if f["severity"] == "error"]
    assert errors == ["population-digest-mismatch"]


def test_it_does_not_pretend_to_open_a_seal():
    case = next(c for c in CASES if c["identities"] and c["verdict"] == "valid")
    [entry] = entries(FIXTURES / case["packet"], "--identity", FIXTURES / case["identities"][0])
    assert entry["verdict"] is None
    assert "sealing" in entry["unchecked"]


@pytest.mark.parametrize(
    "schema", sorted((ROOT / "schema").rglob("*.schema.json")), ids=lambda path: path.name
)
def test_each_schema_compiles_in_strict_mode(schema):
    result = node("--input-type=module", "--eval", COMPILE, schema)
    assert (result.returncode, result.stderr) == (0, "")


def test_strict_mode_refuses_a_loose_schema(tmp_path):
    (tmp_path / "loose.json").write_text('{"minimum": 1}')
    result = node("--input-type=module", "--eval", COMPILE, tmp_path / "loose.json")
    assert "strict mode" in result.stderr


@pytest.mark.parametrize(
    ("packets", "exit_code"),
    [
        (["parallel/valid"], 0),
        (["parallel/valid", "parallel/no-benign"], 3),
        (["parallel/no-benign", "sequential/valid"], 2),
        (["sequential/valid", "parallel/wrong-union"], 1),
    ],
)
def test_the_worst_packet_decides_the_exit_code(packets, exit_code):
    assert node(SCRIPT, *(FIXTURES / packet for packet in packets)).returncode == exit_code


@pytest.mark.parametrize(
    "arguments",
    [
        ["no-such-packet"],
        ["--as-of", "2026-02-30"],
        ["--require", "safe"],
        ["--key", "README.md"],
        ["--controlled", "README.md"],
        ["--strict"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_wrong_call_gets_no_verdict(arguments):
    result = node(SCRIPT, FIXTURES / "parallel/valid", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage:" in result.stderr


def test_chunks_that_swap_their_names_are_unreadable(tmp_path):
    packet = shutil.copytree(FIXTURES / "parallel/valid", tmp_path / "packet")
    file = packet / "tensors/decisions.parquet"
    old = file.read_bytes()
    # In the footer, a chunk's path is a list of one string, and a name in the schema is not.
    a, b = (b"\x19\x18\x0b%b__decision" % guard for guard in (b"a", b"b"))
    new = re.sub(b"%b|%b" % (a, b), lambda match: b if match[0] == a else a, old)
    assert new != old
    file.write_bytes(new)
    disclosure = packet / "disclosure.json"
    disclosure.write_text(
        disclosure.read_text().replace(sha256(old).hexdigest(), sha256(new).hexdigest())
    )
    [entry] = entries(packet)
    errors = [finding["code"] for finding in entry["findings"] if finding["severity"] == "error"]
    assert errors == ["tensor-unreadable"]
