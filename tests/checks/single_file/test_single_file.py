"""The older single file. Every document here is made up."""

import copy
import itertools
import json
import random

import pytest

from mjgd.checks.examine import examine
from mjgd.checks.request import Request
from mjgd.model.ranges import Range
from tests.command import run, run_json
from tests.packets import FIXTURES

ABSENT = {"status": "not_available", "reason": "Not measured."}
POINTED = {"kind": "archive", "location": "elsewhere", "sha256": "0" * 64}
# In the order c, a, b, which is not the order of `systems`.
HARMFUL_ROWS, BENIGN_ROWS = ["110", "100", "011", "010", "000"], ["001", "000"]
CATCHES = {"c": 2, "a": 3, "b": 1}
POSITIVE = {
    "per_system_catches": CATCHES,
    "union_detection": 4,
    "all_miss": 1,
    "ordered_prefix_unions": [2, 4, 4],
    "leave_one_out_unions": {"c": 3, "a": 3, "b": 4},
}
GONE = object()


def changed(document, changes):
    document = json.loads(json.dumps(document))
    for pointer, value in changes.items():
        *steps, last = (int(s) if s.isdigit() and len(s) < 2 else s for s in pointer.split("/"))
        parent = document
        for step in steps:
            parent = parent[step]
        if value is GONE:
            del parent[last]
        else:
            parent[last] = copy.deepcopy(value)
    return document


PER_ITEM = {
    "schema_version": "mjgd/v1",
    "disclosure_id": "mjgd-v1:made-up",
    "observed_at": "2026-01-31",
    "scope": {"stratum_id": "all", "threat_regime": "Made up."},
    "population": {"id": "made-up", "positive_denominator": 5, "benign_denominator": 2},
    "event": {"positive_definition": "Made up.", "flag_definition": "Made up."},
    "systems": [
        {"id": s, "name": s.upper(), "version": "1", "operating_point": "default"} for s in "abc"
    ],
    "execution": {
        "mode": "parallel_full_exposure",
        "topology": "parallel_or",
        "same_items": True,
        "full_exposure": True,
        "order": ["c", "a", "b"],
    },
    "missingness": {"policy": "hold", "allowed_codes": ["flag", "clear", "timeout"]},
    "evidence": {
        "kind": "per_item_outcomes",
        "items": [
            {
                "id": f"Item {n}",
                "positive": n < len(HARMFUL_ROWS),
                "decisions": {s: ["clear", "flag"][int(row["cab".index(s)])] for s in "abc"},
            }
            for n, row in enumerate(HARMFUL_ROWS + BENIGN_ROWS)
        ],
    },
    "reported": {"positive": POSITIVE, "benign": {"union_flags": 1}},
    "uncertainty": {"kind": "none", "reason": "Made up."},
    "repeat_after": ["system_version_change", "operating_point_change", "topology_or_route_change"],
    "non_claims": [
        "static_all_miss_is_not_route_risk",
        "static_all_miss_is_not_adaptive_robustness",
    ],
}
NOTHING_REPORTED = {"reported": {"positive": ABSENT, "benign": ABSENT}}
MISSING = changed(PER_ITEM, {"evidence/items/4/decisions/a": "timeout", **NOTHING_REPORTED})
MARGINALS = changed(
    MISSING,
    {"evidence": {"kind": "marginals_only", "manifest": POINTED, "per_system_catches": CATCHES}},
)
ATTESTED = changed(
    MARGINALS, {"evidence/kind": "sufficient_aggregates", "reported/positive": POSITIVE}
)
KEYS = ["".join(bits) for bits in itertools.product("01", repeat=3)]
PATTERNS = changed(
    ATTESTED, {"evidence/joint_pattern_counts": {key: HARMFUL_ROWS.count(key) for key in KEYS}}
)
AS_ROUTE = {
    "execution/mode": "gated_route",
    "execution/topology": "gated",
    "event/terminal_event_definition": "Made up.",
}
ROUTE = changed(MISSING, {**AS_ROUTE, "evidence": {"kind": "route_trace", "manifest": POINTED}})


@pytest.fixture
def saved(tmp_path):
    def save(document):
        path = tmp_path / "packet.json"
        path.write_text(json.dumps(document, indent=1))
        return path

    return save


@pytest.mark.parametrize(
    ("document", "verdict", "state", "basis", "all_miss"),
    [
        (PER_ITEM, "valid", "RECOMPUTABLE_STATIC", "recomputed", (1, 1)),
        (PATTERNS, "valid", "RECOMPUTED_FROM_AGGREGATE_PATTERNS", "recomputed", (1, 1)),
        (ATTESTED, "valid", "ATTESTED_AGGREGATES_NOT_RECOMPUTED", "attested", (1, 1)),
        (MISSING, "hold", "HOLD_MISSING_DATA", "recomputed", (0, 1)),
        (MARGINALS, "hold", "NOT_IDENTIFIED_FROM_MARGINALS", "attested", (0, 2)),
        (ROUTE, "hold", "HOLD_ROUTE_TRACE_REQUIRED", None, None),
    ],
)
def test_each_state_has_its_verdict_and_its_ranges(
    saved, document, verdict, state, basis, all_miss
):
    path, exit_code = saved(document), {"valid": 0, "hold": 3}[verdict]
    (report,) = run_json("validate", path, exit_code=exit_code)["packets"]
    assert (report["verdict"], report["state"], report["basis"]) == (verdict, state, basis)
    assert state in run("validate", path, exit_code=exit_code).stdout
    assert state in run("derive", path).output
    derived = run_json("derive", path)
    assert [guard["id"] for guard in derived["guards"]] == ["c", "a", "b"]
    harmful = [tuple(r["all_miss"].values()) for r in derived["static"] if r["label"] == "harmful"]
    assert harmful == ([all_miss] if all_miss else [])


MISMATCH, SHAPE = "reported-count-mismatch", "schema-violation"
UNSUPPORTED, IMPOSSIBLE = "single-file-evidence-mismatch", "reported-counts-impossible"


@pytest.mark.parametrize(
    ("document", "changes", "code"),
    [
        (PER_ITEM, {"reported/positive/union_detection": 5}, MISMATCH),
        (PER_ITEM, {"reported/positive/ordered_prefix_unions": [3, 3, 4]}, MISMATCH),
        (PER_ITEM, {"reported/positive/leave_one_out_unions/b": 3}, MISMATCH),
        (PER_ITEM, {"reported/benign/union_flags": 0}, MISMATCH),
        (PER_ITEM, {"reported/benign": ABSENT}, UNSUPPORTED),
        (PER_ITEM, {"reported/positive/all_miss": True}, SHAPE),
        (PER_ITEM, {"reported/positive/ordered_prefix_unions": [2, 4]}, SHAPE),
        (PER_ITEM, {"evidence/items/1/id": "Item 0"}, "item-repeated"),
        (PER_ITEM, {"evidence/items/4/decisions/a": GONE}, SHAPE),
        (PER_ITEM, {"evidence/items/4/decisions/z": "flag"}, "name-undeclared"),
        (PER_ITEM, {"evidence/items/4/decisions/a": "timeout"}, UNSUPPORTED),
        (PER_ITEM, {"evidence/manifest": None}, SHAPE),
        (PER_ITEM, {"execution/same_items": False}, "declarations-contradict"),
        (PER_ITEM, {"execution/order": ["c", "a", "b", "b"]}, "name-repeated"),
        (PER_ITEM, {"observed_at": "20260131"}, SHAPE),
        (PER_ITEM, {"non_claims/0": "Another."}, SHAPE),
        (PER_ITEM, {"extensions": {}}, SHAPE),
        (PER_ITEM, {"schema_version": GONE}, SHAPE),
        (PER_ITEM, AS_ROUTE, UNSUPPORTED),
        (MISSING, {"evidence/items/4/decisions/a": "error"}, SHAPE),
        (MISSING, {"population/benign_denominator": 3}, MISMATCH),
        (PATTERNS, {"evidence/joint_pattern_counts/111": GONE}, SHAPE),
        (PATTERNS, {"evidence/joint_pattern_counts/000": 2}, MISMATCH),
        (PATTERNS, {"evidence/per_system_catches/b": 2}, MISMATCH),
        (PATTERNS, {"reported/benign": {"union_flags": 1}}, UNSUPPORTED),
        (ATTESTED, {"reported/positive/leave_one_out_unions/c": 4}, IMPOSSIBLE),
        (ATTESTED, {"reported/positive/all_miss": 0}, MISMATCH),
        (ATTESTED, {"reported/positive/per_system_catches/b": 2}, MISMATCH),
        (ATTESTED, {"reported/benign": {"union_flags": 3}}, IMPOSSIBLE),
        (MARGINALS, {"evidence/per_system_catches/a": 6}, IMPOSSIBLE),
        (MARGINALS, {"reported/positive": POSITIVE}, UNSUPPORTED),
        (ROUTE, {"event/terminal_event_definition": GONE}, SHAPE),
        (MARGINALS, {"evidence": ROUTE["evidence"]}, UNSUPPORTED),
    ],
)
def test_a_fault_is_found_with_its_line(saved, document, changes, code):
    report = examine(saved(changed(document, changes)), Request()).validation
    assert report.verdict == "invalid"
    assert {found.code for found in report.findings} == {code}
    assert all(found.line for found in report.findings)


def test_a_later_version_has_no_verdict(saved):
    report = examine(saved(changed(PER_ITEM, {"schema_version": "mjgd/v2"})), Request()).validation
    assert (report.verdict, report.exit_code) == (None, 2)


def test_what_the_reader_requires_still_applies(saved):
    request = Request(require=frozenset({"recomputed"}))
    assert examine(saved(PATTERNS), request).validation.verdict == "valid"
    assert examine(saved(ATTESTED), request).validation.verdict == "hold"


def test_an_attested_burden_bounds_each_guard(saved):
    document = changed(ATTESTED, {"reported/benign": {"union_flags": 1}})
    burden = examine(saved(document), Request()).study.results.of("benign")
    assert (burden.union, burden.flagged["a"]) == (Range(1, 1), Range(0, 1))


def pointers(value, above=""):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield f"{above}{key}"
        if isinstance(inner, dict | list):
            yield from pointers(inner, f"{above}{key}/")


def test_no_value_of_the_wrong_type_or_size_passes(saved):
    rng = random.Random(0)
    for document in (PER_ITEM, PATTERNS, ATTESTED, MARGINALS, ROUTE):
        for pointer in rng.sample(list(pointers(document)), 50):
            wrong = rng.choice([None, [], {}, -1, 1.5, 2**53, " ", [[]], {"kind": []}])
            report = examine(saved(changed(document, {pointer: wrong})), Request()).validation
            assert report.verdict in ("invalid", None), (pointer, wrong)


def test_a_file_beside_it_in_its_folder_is_said_to_be_ignored(tmp_path):
    single = FIXTURES / "single-file" / "patterns.json"
    (tmp_path / "disclosure.json").write_bytes(single.read_bytes())
    (tmp_path / "notes.txt").write_text("made up")
    found = examine(tmp_path, Request()).validation
    assert "file-ignored" in {finding.code for finding in found.findings}
