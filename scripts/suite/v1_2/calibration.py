"""The benign items that set a rule's cut, and the bound that they give."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

from scripts.suite.base import ITEMS, patterns_of, rows_of
from scripts.suite.frame import Case, Json, Packet, Row, sha256
from scripts.suite.signed import signed
from scripts.suite.statistics import clopper_pearson
from scripts.suite.v1_2.common import case
from scripts.suite.v1_2.rules import RULE, VOTE, above, flag, ruled, score, term

UNSOUND = "calibration-unsound"
# The vote blocks 1 of 40 in text, and none of 20 in image.
_CUT = {("cut", "text"): "110 100 " + "000 " * 38, ("cut", "image"): "001 " + "000 " * 19}
_EACH, _OVERALL = 0.14, 0.08
assert 0.13 < clopper_pearson(0, 20, 0.95)[2] < _EACH and clopper_pearson(1, 40, 0.95)[2] < 0.13
assert 0.07 < clopper_pearson(1, 60, 0.95)[2] < _OVERALL


def _lines(rule: Json) -> Iterator[str]:
    value = [struct.pack(">d", rule["value"] or 0).hex()] if "value" in rule else [""]
    own = [rule[key] for key in ("guard", "count") if key in rule]
    words = [rule["op"], len(rule.get("of", ())), *(rule.get("strata") or own or value)]
    yield "".join(f"{word}\0" for word in words) + "\n"
    for operand in rule.get("of", ()):
        yield from _lines(operand)


def _declared(rows: Sequence[Row], rule: Json = VOTE) -> Packet:
    """It lists no tensor yet. Every rule here blocks what the vote does."""
    packet = ruled(rows, rule, lambda _, atoms: atoms["a"] + atoms["b"] + atoms["c"] >= 2)
    declared = {"label": "cut", "items": 60, "route": "stack"}
    declared["rule_sha256"] = sha256("".join(_lines(rule)).encode())
    return packet.set(
        "/calibration", declared | {"max_benign": _EACH, "max_benign_overall": _OVERALL}
    )


def _released(rows: Sequence[Row], rule: Json = VOTE) -> Packet:
    return _declared(rows, rule).add_tensor("decisions", rows)


def _case(name: str, tests: str, rule: str, packet: Packet, codes: str = "", **more: Any) -> Case:
    needs = "parquet routes statistics" + " signature solver" * bool(packet.controlled)
    verdict = "hold" if UNSOUND in codes else "valid"
    return case(f"calibration/{name}", tests, rule, packet, verdict, codes, requires=needs, **more)


def cases() -> Iterator[Case]:
    rows = rows_of(ITEMS | _CUT)
    yield _case("valid", "Each pool is within its limit.", "STA-15 STA-16", _released(rows))
    yield from _declarations(rows)
    yield from _pools(rows)
    yield from _clusters(rows)


def _declarations(rows: Sequence[Row]) -> Iterator[Case]:
    packet = _released(rows)
    reordered = term("at_least", *map(flag, "cba"), count=2)
    benign = packet.set("/calibration/label", "benign").set("/calibration/items", 8)
    for key in ("max_benign", "max_benign_overall"):
        benign = benign.set(f"/calibration/{key}", 0.9)
    for name, tests, changed in (
        ("label-benign", "The benign items themselves are named.", benign),
        (
            "items-differ",
            "One item that set the cut is gone.",
            packet.set("/calibration/items", 61),
        ),
        ("route-undeclared", "No route has the name.", packet.set("/calibration/route", "other")),
        ("rule-changed", "The rule is not the one that was cut.", packet.set(RULE, reordered)),
    ):
        yield _case(name, tests, "STA-15", changed, UNSOUND)
    never = above("_never", term("times", score("b"), value=1.5), -0.0, ">")
    rule = term("or", VOTE, term("and", term("stratum", strata=["text", "image"]), never))
    tested = [
        row | {"stratum": row["stratum"] or "text", "_never__decision": "clear"} for row in rows
    ]
    tests = "A digest of guards, a count, strata, a factor and a negative zero."
    yield _case("digest", tests, "STA-15", _released(tested, rule))


def _pools(rows: Sequence[Row]) -> Iterator[Case]:
    packet = _released(rows)
    each = packet.set("/calibration/max_benign", 0.13)
    overall = packet.set("/calibration/max_benign_overall", 0.07)
    yield _case("stratum-over", "None of 20 does not show 13%.", "STA-16", each, UNSOUND)
    yield _case("overall-over", "1 of 60 does not show 7%.", "STA-16", overall, UNSOUND)
    lax = overall.set("/uncertainty/level", 0.8)
    yield _case("own-level", "The packet's level does not help.", "STA-16", lax, UNSOUND)
    flat = rows_of(ITEMS | {("cut", None): " ".join(_CUT.values())})
    pooled = _released(flat).set("/calibration/max_benign", 0.07)
    yield _case("no-strata", "With no strata, all are one pool.", "STA-16", pooled, UNSOUND)
    unsure = rows_of(ITEMS | _CUT | {("cut", "image"): "0t1 " + "000 " * 19})
    tests = "An item that may be blocked counts as blocked."
    yield _case("unknown", tests, "STA-16", _released(unsure), f"{UNSOUND} unknown-cells")
    strict = _declared(rows).set("/calibration/max_benign", 0.13)
    patterns = strict.copy().add_tensor("patterns", patterns_of(rows))
    yield _case("patterns", "Patterns are recounted too.", "STA-16", patterns, UNSOUND)
    withheld = signed(strict.add_tensor("decisions", rows, controlled=True))
    yield _case("withheld", "Withheld items are not judged.", "STA-16", withheld, basis="attested")


def _clusters(rows: Sequence[Row]) -> Iterator[Case]:
    def joined(first: int, second: int) -> Packet:
        """Every item is a cluster by itself, but for these two."""
        own = [row | {"cluster": row["item_id"]} for row in rows]
        own[first]["cluster"] = own[second]["cluster"]
        return _released(own).set("/uncertainty/clustered", ["static"])

    by_stratum = joined(-1, -30).set("/calibration/max_benign_overall", None)
    for name, tests, packet, codes in (
        ("clusters", "Only harmful items share a cluster.", joined(0, 1), ""),
        ("cluster-in-pool", "Two items of a stratum share one.", joined(-1, -2), UNSOUND),
        ("cluster-of-strata", "Items of two strata share one.", joined(-1, -30), UNSOUND),
        ("cluster-of-pools", "The same, with no pool of both.", by_stratum, ""),
        ("cluster-of-labels", "One shares it with a harmful item.", joined(-1, 0), UNSOUND),
    ):
        yield _case(name, tests, "STA-17", packet, codes)
