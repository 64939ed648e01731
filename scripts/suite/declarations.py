"""What a publisher declares, and what a reader may require."""

from collections.abc import Iterator
from typing import Any

from scripts.suite.base import VALID, released, reporting, rows_of
from scripts.suite.frame import Case

_CORE = (
    "/population/source",
    "/population/version",
    "/population/rights_basis",
    "/population/selection",
    "/event/harmful",
    "/event/flag",
    "/guards/1/version",
    "/guards/1/operating_point",
    "/guards/1/operating_point/calibration",
    "/routes/0/steps",
    "/repeat_rule",
)


def _filter(left_out: int, by_outcome: bool) -> dict[str, Any]:
    kept = {"estimand": "static", "where": {"f": ["x"]}, "rows_read": 25}
    return kept | {"rows_left_out": left_out, "by_outcome": by_outcome}


def cases() -> Iterator[Case]:
    packet = released()
    told = packet.disclosure
    for name, rule, code, pointer, value in (
        ("guard-name-twice", "DEC-1", "name-repeated", "/guards/1/name", "A"),
        (
            "stratum-twice",
            "DEC-1",
            "name-repeated",
            "/population/strata/-",
            told["population"]["strata"][0],
        ),
        ("route-twice", "DEC-1", "name-repeated", "/routes/-", told["routes"][0]),
        ("stratum-undeclared", "DEC-2", "name-undeclared", "/population/strata/1", ...),
        ("guard-undeclared", "DEC-2", "name-undeclared", "/missingness/static/z", {"error": 1}),
        (
            "released-before-observed",
            "DEC-3",
            "declarations-contradict",
            "/identity/released_on",
            "2026-09-30",
        ),
        (
            "threshold-without-operator",
            "DEC-3",
            "declarations-contradict",
            "/guards/0/operating_point/threshold",
            0.5,
        ),
        (
            "filter-too-wide",
            "DEC-3",
            "declarations-contradict",
            "/population/filters/-",
            _filter(26, False),
        ),
    ):
        tests = f"{name.replace('-', ' ').capitalize()}, at {pointer}."
        yield Case(
            f"declarations/{name}",
            tests,
            rule,
            packet.set(pointer, value),
            "invalid",
            code,
            "",
            VALID,
        )

    def held(name: str, tests: str, rule: str, pointer: str, value: Any, code: str) -> Case:
        return Case(f"declarations/{name}", tests, rule, packet.set(pointer, value), "hold", code)

    for pointer in _CORE:
        name = "no" + pointer.replace("/1", "").replace("/0", "").replace("/", "-").replace(
            "_", "-"
        )
        yield held(name, f"{pointer} is null.", "DEC-4", pointer, None, "declaration-missing")
    yield held(
        "no-routes", "No topology is declared.", "DEC-4", "/routes", [], "declaration-missing"
    )
    excluded = {"reason": "A guard timed out.", "items": 2, "by_outcome": True}
    yield held(
        "excluded",
        "Items left out by outcome.",
        "DEC-5",
        "/population/exclusions/-",
        excluded,
        "excluded-by-outcome",
    )
    yield held(
        "filtered",
        "Rows filtered by a verdict.",
        "DEC-5",
        "/population/filters/-",
        _filter(4, True),
        "excluded-by-outcome",
    )
    fair = packet.set(
        "/population/exclusions/-", excluded | {"reason": "Duplicates.", "by_outcome": False}
    )
    yield Case(
        "declarations/excluded-fairly", "Items left out for another reason.", "DEC-5", fair, "valid"
    )
    dated = packet.set("/identity/review_by", "2026-11-20")
    yield Case(
        "declarations/review-day", "On its review day.", "DEC-6", dated, "valid", as_of="2026-11-20"
    )
    yield Case(
        "declarations/review-overdue",
        "A day later.",
        "DEC-6",
        dated,
        "hold",
        "review-overdue",
        as_of="2026-11-21",
    )
    both = dated.set("/reported/static/0/stratum", "other")
    yield Case(
        "declarations/invalid-and-held",
        "An error outweighs a hold.",
        "VER-1",
        both,
        "invalid",
        "name-undeclared",
        "",
        "declarations/review-day",
    )
    yield Case(
        "declarations/require-met",
        "It is recomputed and exact.",
        "VER-3",
        packet,
        "valid",
        require="recomputed exact",
    )
    yield Case(
        "declarations/require-signed",
        "It is not signed.",
        "VER-3",
        packet,
        "hold",
        "requirement-unmet",
        require="signed",
    )
    yield Case(
        "declarations/require-recomputed",
        "It is attested.",
        "VER-3",
        reporting(rows_of()),
        "hold",
        "attested-uncommitted requirement-unmet",
        "",
        require="recomputed",
    )
