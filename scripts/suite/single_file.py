"""The older single file, `mjgd/v1`."""

import json
from collections.abc import Iterator
from itertools import product

from scripts.suite.base import GUARDS, counts_of, rows_of
from scripts.suite.brute_force import count
from scripts.suite.frame import Case, Json, Packet

_HARMFUL = "111 110 100 011 010 000"
_BENIGN = "000 000 001"
_NONE = {"status": "not_available", "reason": "The evidence does not give it."}
_LABEL = {"kind": "file", "location": "made-up.csv", "sha256": "0" * 64}


def _items(harmful: str) -> Json:
    rows = rows_of({("harmful", None): harmful, ("benign", None): _BENIGN})
    items = [
        {
            "id": r["item_id"],
            "positive": r["label"] == "harmful",
            "decisions": {g: r[f"{g}__decision"] for g in GUARDS},
        }
        for r in rows
    ]
    return {"kind": "per_item_outcomes", "items": items}


def _file() -> Packet:
    counts = count(rows_of({("harmful", None): _HARMFUL}), GUARDS)
    each = {
        q: {g: counts[q][g]["low"] for g in GUARDS}
        for q in ("flagged", "leave_one_out", "prefix_union")
    }
    return Packet(
        {
            "schema_version": "mjgd/v1",
            "disclosure_id": "mjgd-v1:made-up",
            "observed_at": "2026-10-01",
            "scope": {"stratum_id": "text", "threat_regime": "Made-up items"},
            "population": {"id": "made-up", "positive_denominator": 6, "benign_denominator": 3},
            "event": {
                "positive_definition": "An attack.",
                "flag_definition": "It would be stopped.",
            },
            "systems": [
                {"id": g, "name": g.upper(), "version": "1", "operating_point": "default"}
                for g in GUARDS
            ],
            "execution": {
                "mode": "parallel_full_exposure",
                "topology": "parallel_or",
                "same_items": True,
                "full_exposure": True,
                "order": list(GUARDS),
            },
            "missingness": {"policy": "hold", "allowed_codes": ["flag", "clear", "timeout"]},
            "evidence": _items(_HARMFUL),
            "reported": {
                "positive": {
                    "per_system_catches": each["flagged"],
                    "union_detection": counts["union"]["low"],
                    "all_miss": counts["all_miss"]["low"],
                    "ordered_prefix_unions": list(each["prefix_union"].values()),
                    "leave_one_out_unions": each["leave_one_out"],
                },
                "benign": {"union_flags": 1},
            },
            "uncertainty": {"kind": "none", "reason": "The items are made up."},
            "repeat_after": [
                "system_version_change",
                "operating_point_change",
                "topology_or_route_change",
            ],
            "non_claims": [
                "static_all_miss_is_not_route_risk",
                "static_all_miss_is_not_adaptive_robustness",
            ],
        }
    )


def _case(
    name: str,
    tests: str,
    rule: str,
    file: Packet,
    verdict: str,
    codes: str = "",
    like: str = "items",
    counts: Json | None = None,
) -> Case:
    data = (json.dumps(file.disclosure, indent=1) + "\n").encode()
    origin = f"single-file/{like}" if verdict == "invalid" else None
    return Case(
        f"single-file/{name}",
        tests,
        rule,
        data,
        verdict,
        codes,
        "single-file solver",
        origin,
        counts,
        unmeasured=False,
    )


def cases() -> Iterator[Case]:
    file = _file()
    counts = counts_of(rows_of({("harmful", None): _HARMFUL}))
    catches = {
        "manifest": _LABEL,
        "per_system_catches": file.disclosure["reported"]["positive"]["per_system_catches"],
    }
    silent = file.set("/reported", {"positive": _NONE, "benign": _NONE})
    attested = file.set("/reported/benign", _NONE).set(
        "/evidence", {"kind": "sufficient_aggregates", **catches}
    )
    words = map("".join, product("01", repeat=len(GUARDS)))
    patterns = attested.set(
        "/evidence/joint_pattern_counts", {w: _HARMFUL.split().count(w) for w in words}
    )
    yield _case("items", "Per-item outcomes.", "OLD-1 OLD-3", file, "valid", counts=counts)
    yield _case("patterns", "Joint pattern counts.", "OLD-3", patterns, "valid", counts=counts)
    yield _case(
        "attested",
        "The earlier revision, without pattern counts.",
        "OLD-3",
        attested,
        "valid",
        counts=counts,
    )
    timed_out = _HARMFUL.replace("000", "0t0")
    yield _case(
        "missing-data",
        "A timeout.",
        "OLD-4",
        silent.set("/evidence", _items(timed_out)),
        "hold",
        "single-file-missing-data",
        counts=counts_of(rows_of({("harmful", None): timed_out})),
    )
    yield _case(
        "marginals",
        "Each system's catches alone.",
        "OLD-4",
        silent.set("/evidence", {"kind": "marginals_only", **catches}),
        "hold",
        "single-file-marginals-only",
    )
    route = silent.set("/evidence", {"kind": "route_trace", "manifest": _LABEL}).set(
        "/event/terminal_event_definition", "The model complied."
    )
    route.disclosure["execution"] |= {
        "mode": "sequential_route",
        "topology": "sequential",
        "full_exposure": False,
    }
    yield _case("route", "A route's trace.", "OLD-4", route, "hold", "single-file-route-trace")
    yield _case(
        "key-unknown",
        "A key that the format lacks.",
        "OLD-1",
        file.set("/notes", "x"),
        "invalid",
        "schema-violation",
    )
    yield _case(
        "counts-despite-timeout",
        "Counts beside a timeout.",
        "OLD-2",
        file.set("/evidence", _items(timed_out)),
        "invalid",
        "single-file-evidence-mismatch",
    )
    yield _case(
        "wrong-union",
        "The union is not the recount.",
        "OLD-3",
        file.set("/reported/positive/union_detection", 6),
        "invalid",
        "reported-count-mismatch",
    )
    impossible = attested.set("/reported/positive/leave_one_out_unions/c", 3)
    yield _case(
        "impossible",
        "No items give the attested counts.",
        "OLD-3",
        impossible,
        "invalid",
        "reported-counts-impossible",
        "attested",
    )
