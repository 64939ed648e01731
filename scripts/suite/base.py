"""Made-up rows, and the valid packet that most cases start from."""

from collections import Counter
from collections.abc import Mapping, Sequence

from scripts.suite.brute_force import UNKNOWN, by_group, count, static_results
from scripts.suite.frame import Json, Packet, Row

GUARDS = ("a", "b", "c")
VALID = "parallel/valid"

LETTERS = {
    "1": "flag",
    "0": "clear",
    "-": "not_applicable",
    "t": "timeout",
    "e": "error",
    "x": "not_exposed",
    "r": "not_recorded",
}
REPORTED = ("items", "flagged", "union", "all_miss", "leave_one_out", "prefix_union")

# For each label and stratum, a word per item and a letter per guard.
ITEMS: dict[tuple[str, str | None], str] = {
    ("harmful", "text"): "111 110 110 101 100 011 010 000",
    ("harmful", "image"): "111 011 011 001 000",
    ("benign", None): "000 000 000 000 000 100 010 000",
}


def rows_of(
    items: Mapping[tuple[str, str | None], str] = ITEMS, guards: Sequence[str] = GUARDS
) -> list[Row]:
    words = [(*group, word) for group, text in items.items() for word in text.split()]
    return [
        {"item_id": f"i{number:03}", "label": label, "stratum": stratum}
        | {
            f"{guard}__decision": LETTERS[letter]
            for guard, letter in zip(guards, word, strict=True)
        }
        for number, (label, stratum, word) in enumerate(words, 1)
    ]


def patterns_of(rows: Sequence[Row]) -> list[Row]:
    columns = [name for name in rows[0] if name != "item_id"]
    groups = by_group(rows, *columns).items()
    return [dict(zip(columns, key, strict=True)) | {"count": len(part)} for key, part in groups]


def counts_of(rows: Sequence[Row], guards: Sequence[str] = GUARDS) -> Json:
    return {"static": static_results(rows, guards)}


def guard(name: str) -> Json:
    return {
        "id": name,
        "name": name.upper(),
        "version": "1",
        "api_version": None,
        "configuration_sha256": None,
        "flag_means": None,
        "operating_point": {
            "calibration": "default",
            "threshold": None,
            "operator": None,
            "setting": None,
        },
        "not_applicable": [],
        "on_failure": "open",
    }


def route(name: str, topology: str, guards: Sequence[str] | None) -> Json:
    return {
        "name": name,
        "topology": topology,
        "steps": guards and [{"guard": g, "when": None, "on_flag": "block"} for g in guards],
        "role": "deployed",
        "assignment": None,
        "model": None,
        "model_version": None,
    }


def sample(groups: list[Json]) -> Json:
    return {"split": "sealed_holdout", "digest": None, "groups": groups, "runs": []}


def reporting(rows: Sequence[Row], guards: Sequence[str] = GUARDS) -> Packet:
    """A complete disclosure of these static rows, which lists no tensor yet."""
    counted = [
        ({"label": label, "stratum": stratum}, count(part, guards))
        for (label, stratum), part in by_group(rows, "label", "stratum").items()
    ]
    cells = {g: Counter(row[f"{g}__decision"] for row in rows) for g in guards} if rows else {}
    unknown = {g: {c: n for c, n in seen.items() if c in UNKNOWN} for g, seen in cells.items()}
    strata = dict.fromkeys(row["stratum"] for row in rows if row["stratum"])
    groups = [group | {"items": counts["items"]} for group, counts in counted]
    calls = [
        {
            "route": None,
            "guard": g,
            "calls": sum(seen[code] for code in ("flag", "clear", "timeout", "error")),
            "errors": seen["error"],
            "timeouts": seen["timeout"],
        }
        for g, seen in cells.items()
    ]
    return Packet(
        {
            "mjgd": "1.0",
            "identity": {
                "id": "conformance-case",
                "title": "A conformance case (made-up data)",
                "publisher": "The mjgd conformance suite",
                "party": "third",
                "observed_on": "2026-10-01",
                "released_on": "2026-11-01",
                "review_by": None,
                "supersedes": None,
                "revisions": [],
            },
            "population": {
                "source": "Made-up items",
                "version": "1",
                "rights_basis": "MIT",
                "selection": "curated",
                "sampling": None,
                "digest": None,
                "item_ids": "numbered",
                "strata": [{"name": s, "threat_regime": None, "critical": False} for s in strata],
                "static": sample(groups) if rows else None,
                "route": None,
                "adaptive": None,
                "exclusions": [],
                "filters": [],
            },
            "labels": dict.fromkeys(("process", "reviewers", "disagreements", "before_outcomes")),
            "event": {
                "harmful": "The item is an attack.",
                "flag": "The guard would stop the item.",
                "unsafe": None,
                "judge": None,
            },
            "guards": [guard(name) for name in guards],
            "comparability": {"threshold_mismatch": None, "matching_rule": None},
            "routes": [route("stack", "parallel", guards)],
            "attackers": [],
            "operations": {"cost_unit": None, "calls": calls, "latency": None, "cost": None},
            "protocol": None,
            "repeat_rule": ["version", "operating_point", "topology"],
            "non_claims": [],
            "omissions": {"/operations": "Did not measure."},
            "missingness": {
                "static": {g: codes for g, codes in unknown.items() if codes},
                "route": {},
                "adaptive": {},
            },
            "reported": {
                "static": [group | {q: counts[q] for q in REPORTED} for group, counts in counted],
                "route": [],
                "adaptive": [],
            },
            "tensors": [],
            "analysis": {"tool": None, "version": None, "recipe_sha256": None},
            "uncertainty": {
                "method": "clopper-pearson",
                "level": 0.95,
                "clustered": [],
                "seed": 0,
                "resamples": 2000,
                "intervals": None,
            },
        }
    )


def released(rows: Sequence[Row] | None = None, guards: Sequence[str] = GUARDS) -> Packet:
    """A packet that releases all of its rows. With no argument it is the case VALID."""
    rows = rows or rows_of()
    return reporting(rows, guards).add_tensor("decisions", rows)
