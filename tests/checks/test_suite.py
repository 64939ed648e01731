"""The conformance suite: mjgd passes it, it covers the spec, and it can fail."""

import json
import re
import sys

import jsonschema
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

import mjgd
from mjgd.api.conformance import read_index, run_here
from mjgd.checks.conformance import judge
from mjgd.checks.rules import stages
from mjgd.model.catalogue import catalogue
from scripts.generate_spec import SPEC, chapters, requirements
from tests.command import run, run_json
from tests.packets import FIXTURES, ROOT

CASES = {case.id: case for case in read_index().cases}
STAGES = {
    name: stage
    for name, stage in vars(stages).items()
    if name.isupper() and isinstance(stage, list)
}
RULES = {
    f"{rule.__module__}.{rule.__name__}": (name, rule)
    for name, stage in STAGES.items()
    for rule in stage
}


@pytest.mark.parametrize("case", CASES)
def test_mjgd_passes(case):
    assert run_here(CASES[case]).faults == ()


def test_the_index_meets_its_schema_and_lists_every_file():
    index = json.loads((FIXTURES / "index.json").read_bytes())
    jsonschema.validate(index, mjgd.schema("conformance-index"))
    assert len(index["cases"]) == len(CASES)
    used = {p for c in CASES.values() for p in (c.packet, c.controlled, *c.keys, *c.identities)}
    files = [path.relative_to(FIXTURES) for path in FIXTURES.glob("*/**/*") if path.is_file()]
    assert [f for f in files if not used & {part.as_posix() for part in (f, *f.parents)}] == []


def test_every_requirement_and_every_code_has_a_case():
    numbers = [number for number, _, _ in requirements()]
    assert len(numbers) == len(set(numbers))
    assert {number for case in CASES.values() for number in case.requirements} == set(numbers)
    assert {code for case in CASES.values() for code in case.codes} == set(catalogue())


def test_every_must_is_numbered_and_every_code_is_in_a_requirement():
    for path in SPEC.glob("*.md"):
        for line in path.read_text("utf-8").splitlines():
            assert "MUST" not in line or re.match(r"\*\*[A-Z]+-\d+\*\*|.*RFC 2119", line), line
    text = " ".join(text for _, _, text in requirements())
    assert [code for code in catalogue() if f"`{code}`" not in text] == []


def test_an_invalid_case_comes_from_a_valid_one():
    for case in CASES.values():
        if case.verdict == "invalid":
            assert CASES[case.differs_from].verdict == "valid", case.id


@pytest.mark.parametrize(
    "family",
    ["parallel", "missing", "partial", "aggregate-only", "sequential", "gated", "adaptive"],
)
def test_a_family_has_every_verdict(family):
    verdicts = {case.verdict for case in CASES.values() if case.id.startswith(f"{family}/")}
    assert verdicts >= {"valid", "invalid", "hold"}


def test_the_generator_shares_no_code_with_mjgd():
    for path in (ROOT / "scripts" / "suite").rglob("*.py"):
        assert not re.search(r"^\s*(from|import) mjgd", path.read_text("utf-8"), re.M), path


def test_the_generated_chapters_are_current():
    stale = [
        path.name
        for path, content in chapters().items()
        if path.read_text("utf-8") != content.decode()
    ]
    assert stale == [], "run scripts/generate_spec.py"


@pytest.fixture(scope="module")
def cases_by_rule():
    """The cases in which each rule finds something, which are those worth running without it."""
    found = {name: [] for name in RULES}

    def watched(name, rule):
        def watch(*given):
            for result in rule(*given):
                if not hasattr(result, "rows") or result.rows.any():
                    found[name].append(case)
                yield result

        return watch

    with pytest.MonkeyPatch.context() as patch:
        for stage in STAGES:
            patch.setattr(
                stages, stage, [watched(n, r) for n, (s, r) in RULES.items() if s == stage]
            )
        for case in CASES.values():
            run_here(case)
    return found


def test_disabling_any_one_rule_fails_a_case(cases_by_rule):
    def fails(case):
        try:
            return not run_here(case).passed
        except (KeyError, IndexError, TypeError, ValueError, ZeroDivisionError, mjgd.MjgdError):
            return True  # a later stage relied on the rule

    unneeded = []
    for name, (stage, rule) in RULES.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(stages, stage, [other for other in STAGES[stage] if other is not rule])
            if not any(map(fails, cases_by_rule[name])):
                unneeded.append(name)
    assert unneeded == []


@pytest.mark.parametrize("verdict", ["valid", "invalid"])
def test_a_validator_that_always_says_one_thing_fails(tmp_path, verdict):
    script = tmp_path / "always.py"
    script.write_text(f"print({json.dumps({'packets': [{'verdict': verdict, 'findings': []}]})!r})")
    command = f"'{sys.executable}' -IS '{script}' {{}}"
    record = tmp_path / "record.json"
    run("conformance", "--level", "json", "--command", command, "--record", record, exit_code=1)
    statement = json.loads(record.read_bytes())
    assert (statement["outcome"], statement["level"]) == ("rejected", "json")
    assert not any(case["passed"] for case in statement["cases"])


def test_another_validator_is_given_the_cases_flags():
    command = f"'{sys.executable}' -m mjgd validate --format json {{}}"
    found = run_json("conformance", "--command", command, "--only", "declarations/review")
    assert [case["passed"] for case in found["cases"]] == [True, True]


def test_a_wrong_count_fails_a_case():
    case = CASES["parallel/valid"]
    validation = mjgd.validate(FIXTURES / case.packet)
    report = validation.to_dict() | {"results": validation.results.to_dict()}
    assert judge(case, {"packets": [report]}).passed
    report["results"]["static"][1]["residual"]["b"]["high"] += 1
    assert "residual.b.high" in judge(case, {"packets": [report]}).faults[0]


def test_a_maintainer_can_reject_the_schema_on_record(tmp_path):
    record = tmp_path / "record.json"
    run("conformance", "--level", "json", "--record", record, "--reject", "Too many keys.")
    statement = json.loads(record.read_bytes())
    assert statement["outcome"] == "rejected" and statement["reason"].startswith("Too many keys.")
    run("conformance", "--level", "json", "--record", record, exit_code=2)


def test_a_signed_record_verifies_with_securesystemslib(tmp_path):
    run("keygen", "-o", tmp_path / "me")
    record = tmp_path / "record.json"
    run("conformance", "--level", "json", "--record", record, "--key", tmp_path / "me.key")
    envelope = Envelope.from_dict(json.loads(record.read_bytes()))
    public = load_pem_public_key((tmp_path / "me.pub").read_bytes())
    keyid = next(iter(envelope.signatures))
    assert envelope.verify([SSlibKey.from_crypto(public, keyid)], 1)
    statement = json.loads(envelope.payload)
    assert statement["predicate"]["outcome"] == "tested"
    assert statement["subject"][0]["digest"]["sha256"] == statement["predicate"]["suite_sha256"]
