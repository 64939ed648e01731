"""Routes with a `block_if`: the tree, its tests, and each route's static count."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import log
from typing import Any

from scripts.suite.base import GUARDS, ITEMS, reporting, rows_of
from scripts.suite.brute_force import UNKNOWN, by_group
from scripts.suite.frame import Case, Json, Packet, Row
from scripts.suite.signed import signed
from scripts.suite.statistics import bootstrap
from scripts.suite.v1_2.common import case, newer

RULE, FIRST = "/routes/0/block_if", "/reported/stacks/0"
MISMATCH, IMPOSSIBLE = "reported-count-mismatch", "reported-counts-impossible"


def term(op: str, *operands: Json, **keys: Any) -> Json:
    return {"op": op, **({"of": list(operands)} if operands else {}), **keys}


def flag(guard: str) -> Json:
    return term("flag", guard=guard)


def score(guard: str) -> Json:
    return term("score", guard=guard)


def above(test: str, left: Json, cut: float, op: str = ">=") -> Json:
    return term(op, left, term("number", value=cut), test=test)


VOTE = term("at_least", *map(flag, GUARDS), count=2)
BAND = term(
    "or", above("_sure", score("a"), 0.9), term("and", above("_doubt", score("a"), 0.2), flag("b"))
)
_EVIDENCE = term(
    "sum",
    term("times", term("logit", score("a")), value=1.5),
    term("negative", term("divide", score("c"), value=-2)),
)
_MIXED = term(
    "or",
    above("_sum", _EVIDENCE, 1, ">"),
    term(
        "and",
        term("stratum", strata=["image"]),
        term("not", flag("b")),
        above("_most", term("max", score("a"), score("c")), 0.7),
    ),
)
Holds = Callable[[Row, dict[str, bool]], bool]


def _vote(row: Row, atoms: dict[str, bool]) -> bool:
    return sum(atoms.values()) >= 2


def _band(row: Row, atoms: dict[str, bool]) -> bool:
    return atoms["_sure"] or (atoms["_doubt"] and atoms["b"])


def _mixed(row: Row, atoms: dict[str, bool]) -> bool:
    return atoms["_sum"] or (row["stratum"] == "image" and not atoms["b"] and atoms["_most"])


def _blocked(rows: Sequence[Row], holds: Holds) -> Json:
    """The count over every filling of the unknown flags and tests."""
    each = []
    for row in rows:
        cells = {
            k.removesuffix("__decision"): c for k, c in row.items() if k.endswith("__decision")
        }
        choices = ((False, True) if c in UNKNOWN else (c == "flag",) for c in cells.values())
        each.append([holds(row, dict(zip(cells, x, strict=True))) for x in product(*choices)])
    return {"low": sum(map(all, each)), "high": sum(map(any, each))}


def ruled(rows: Sequence[Row], rule: Json | None, holds: Holds) -> Packet:
    """A packet that reports its route's static counts, and lists no tensor yet."""
    stacks = [
        {"route": "stack", "label": label, "stratum": stratum, "blocked": _blocked(part, holds)}
        for (label, stratum), part in by_group(rows, "label", "stratum").items()
    ]
    packet = newer(reporting(rows)).set(RULE, rule).set("/reported/stacks", stacks)
    for index in (0, 2) if "_sure__decision" in rows[0] or "_sum__decision" in rows[0] else ():
        point = {"calibration": "default", "operator": ">=", "threshold": 0.5}
        packet = packet.set(f"/guards/{index}/operating_point", point)
    return packet


def _scored(rows: Sequence[Row], tests: dict[str, Callable[[float, float], bool]]) -> list[Row]:
    """Scores for a and c on the side of 0.5 that they decided, and the tests of those."""
    scored = []
    for number, row in enumerate(rows):
        a, c = (
            (0.95, 0.6)[(number + shift) % 2]
            if row[f"{g}__decision"] == "flag"
            else (0.3, 0.1)[number % 2]
            for shift, g in enumerate("ac")
        )
        outcomes = {f"{t}__decision": "flag" if tests[t](a, c) else "clear" for t in tests}
        scored.append(row | {"a__score": a, "c__score": c} | outcomes)
    return scored


def _dropping(rows: Sequence[Row], *endings: str) -> list[Row]:
    return [{k: v for k, v in row.items() if not k.endswith(endings)} for row in rows]


def _with(rows: Sequence[Row], index: int, **cells: Any) -> list[Row]:
    return [row | cells if at == index else row for at, row in enumerate(rows)]


def _valid(name: str, tests: str, rule: str, packet: Packet, codes: str = "") -> Case:
    needs = "parquet routes" + " signature solver" * bool(packet.controlled)
    packet = signed(packet) if packet.controlled else packet
    return case(f"rules/{name}", tests, rule, packet, "valid", codes, requires=needs)


def _invalid(origin: str, *broken: tuple[str, str, str, str, Packet]) -> Iterator[Case]:
    for name, tests, rule, codes, packet in broken:
        found = _valid(name, tests, rule, packet, codes)
        found.verdict, found.differs_from = "invalid", f"rules/{origin}"
        yield found


def cases() -> Iterator[Case]:
    yield from _trees()
    yield from _tests()
    yield from _withheld()
    yield from _clustered()


def _trees() -> Iterator[Case]:
    rows = rows_of()
    packet = ruled(rows, VOTE, _vote).add_tensor("decisions", rows)
    yield _valid("vote", "Two of three must flag.", "RUL-2 RUL-9 RUL-10", packet)
    unsure = rows_of(ITEMS | {("harmful", "text"): "1t0 0t0 1er 110 x00 011"})
    ranged = ruled(unsure, VOTE, _vote).add_tensor("decisions", unsure)
    yield _valid(
        "vote-unknown", "An unknown cell is either vote.", "RUL-10", ranged, "unknown-cells"
    )
    plain = ruled(rows, None, lambda _, atoms: any(atoms.values())).add_tensor("decisions", rows)
    yield _valid("any-flag", "A route with no rule has a count too.", "RUL-10", plain)
    deep = flag("a")
    for _ in range(16):
        deep = term("or", deep)
    contradict, invalid, first = (
        "declarations-contradict",
        "rule-invalid",
        packet.disclosure["reported"]["stacks"][0],
    )
    yield from _invalid(
        "vote",
        (
            "gated",
            "A gated route has a rule.",
            "RUL-1",
            contradict,
            packet.set("/routes/0/topology", "gated"),
        ),
        (
            "no-step",
            "The rule reads a guard that is no step.",
            "RUL-1",
            contradict,
            packet.set("/routes/0/steps/2", ...),
        ),
        (
            "cancel-in-order",
            "A sequential route cancels.",
            "RUL-1",
            contradict,
            packet.set("/routes/0/topology", "sequential").set("/routes/0/cancel", True),
        ),
        (
            "stratum-undeclared",
            "The rule tests no declared stratum, and the benign items have none.",
            "RUL-1",
            f"name-undeclared {contradict}",
            packet.set(RULE, term("and", VOTE, term("stratum", strata=["audio"]))),
        ),
        ("number", "The rule is a number.", "RUL-2", invalid, packet.set(RULE, score("a"))),
        (
            "count-absent",
            "A vote has no count.",
            "RUL-2",
            invalid,
            packet.set(f"{RULE}/count", ...),
        ),
        ("count-too-high", "Four of three.", "RUL-2", invalid, packet.set(f"{RULE}/count", 4)),
        (
            "not-a-vote",
            "`not` is of a vote.",
            "RUL-2",
            invalid,
            packet.set(RULE, term("and", flag("a"), term("not", term("or", flag("b"))))),
        ),
        ("too-deep", "It is 17 terms deep.", "RUL-2", invalid, packet.set(RULE, deep)),
        (
            "both-directions",
            "A flag both blocks and clears.",
            "RUL-3",
            invalid,
            packet.set(f"{RULE}/of/-", term("not", flag("a"))),
        ),
        (
            "no-guard-needed",
            "A stratum alone blocks.",
            "RUL-3",
            invalid,
            packet.set(RULE, term("or", VOTE, term("stratum", strata=["text"]))),
        ),
        (
            "listed-twice",
            "Two entries.",
            "RUL-9",
            "name-repeated",
            packet.set("/reported/stacks/-", first),
        ),
        (
            "route-undeclared",
            "An entry names no route.",
            "RUL-9",
            "name-undeclared",
            packet.set(f"{FIRST}/route", "other"),
        ),
        (
            "group-unreported",
            "An entry is of no static group.",
            "RUL-9",
            "reported-malformed",
            packet.set(f"{FIRST}/stratum", None),
        ),
        (
            "union-as-vote",
            "The union is given as the vote's count.",
            "RUL-10",
            MISMATCH,
            packet.set(f"{FIRST}/blocked", {"low": 7, "high": 7}),
        ),
    )


def _band_rows() -> list[Row]:
    return _scored(rows_of(), {"_sure": lambda a, c: a >= 0.9, "_doubt": lambda a, c: a >= 0.2})


def _tests() -> Iterator[Case]:
    rows = _band_rows()

    def band(rows: Sequence[Row]) -> Packet:
        return ruled(rows, BAND, _band).add_tensor("decisions", rows)

    packet, bare = band(rows), _dropping(rows, "__score")
    yield _valid("band", "Tests are stored beside their scores.", "RUL-4 RUL-5", packet)
    yield _valid(
        "band-no-scores", "With no scores, a test need only fit the decision.", "RUL-5", band(bare)
    )
    unknown = _with(
        rows,
        0,
        a__decision="timeout",
        a__score=None,
        _sure__decision="not_recorded",
        _doubt__decision="not_recorded",
    )
    yield _valid(
        "band-timeout",
        "A timeout leaves its tests unknown.",
        "RUL-5",
        band(unknown),
        "unknown-cells",
    )
    summed = _scored(
        rows_of(),
        {
            "_sum": lambda a, c: 1.5 * log(a / (1 - a)) + c / 2 > 1,
            "_most": lambda a, c: max(a, c) >= 0.7,
        },
    )
    no_stratum = ruled(summed, _MIXED, _mixed).add_tensor("decisions", summed)
    summed = [row | {"stratum": row["stratum"] or "text"} for row in summed]
    mixed = ruled(summed, _MIXED, _mixed).add_tensor("decisions", summed)
    yield _valid("arithmetic", "Weighted logits, a stratum and a `not`.", "RUL-2 RUL-5", mixed)
    lacking = "The rule tests the stratum, and the benign items have none."
    yield from _invalid(
        "arithmetic", ("stratum-null", lacking, "RUL-1", "declarations-contradict", no_stratum)
    )
    against, doubt = "test-contradicts-scores", f"{RULE}/of/1/of/0"
    yield from _invalid(
        "band",
        (
            "id-shared",
            "Two comparisons have one id.",
            "RUL-2",
            "rule-invalid",
            ruled(rows, BAND, _band)
            .set(f"{doubt}/test", "_sure")
            .add_tensor("decisions", _dropping(rows, "_doubt__decision")),
        ),
        (
            "score-both-directions",
            "A score is bounded on both sides.",
            "RUL-3",
            "rule-invalid",
            packet.set(f"{doubt}/op", "<"),
        ),
        (
            "against-own-flag",
            "A guard's flag and its low scores both block.",
            "RUL-3",
            "rule-invalid",
            packet.set(f"{RULE}/of/1/of/1", term("not", flag("a"))),
        ),
        (
            "column-absent",
            "A test has no column.",
            "RUL-4",
            "tensor-layout-mismatch",
            packet.copy().add_tensor("decisions", _dropping(rows, "_sure__decision")),
        ),
        (
            "test-timeout",
            "A test's cell is `timeout`.",
            "RUL-4",
            "cell-invalid",
            band(_with(rows, 0, _sure__decision="timeout")),
        ),
        (
            "against-score",
            "0.6 is said to reach 0.9.",
            "RUL-5",
            against,
            band(_with(rows, 1, _sure__decision="flag")),
        ),
        (
            "against-decision",
            "A cleared item is said to reach 0.9.",
            "RUL-5",
            against,
            band(_with(bare, 5, _sure__decision="flag")),
        ),
        (
            "timeout-as-true",
            "A timeout's test is said to hold.",
            "RUL-5",
            against,
            band(_with(unknown, 0, _sure__decision="flag")),
        ),
    )


def _withheld() -> Iterator[Case]:
    def counts(rows: Sequence[Row], rule: Json, holds: Holds) -> Packet:
        return ruled(rows, rule, holds).add_tensor("decisions", rows, controlled=True)

    def exactly(packet: Packet, count: int) -> Packet:
        return packet.set(f"{FIRST}/blocked", {"low": count, "high": count})

    vote, band = counts(rows_of(), VOTE, _vote), counts(_band_rows(), BAND, _band)
    yield _valid("counts", "A packet of counts gives its vote.", "RUL-11", vote)
    # Of the first stratum's 8 items, 7 are flagged, and 2 of those by one guard alone.
    too_many = "The reported counts leave just 5 items with two flags."
    yield from _invalid(
        "counts", ("counts-impossible", too_many, "RUL-11", IMPOSSIBLE, exactly(vote, 6))
    )
    yield _valid(
        "counts-of-tests", "Tests may be whatever the flags allow.", "RUL-11", exactly(band, 7)
    )
    # a and b both flag 3 items, each of which is over 0.2. Neither flags 1 item.
    yield from _invalid(
        "counts-of-tests",
        (
            "tests-too-few",
            "A flag of a makes its lower test true.",
            "RUL-11",
            IMPOSSIBLE,
            exactly(band, 2),
        ),
        (
            "tests-too-many",
            "A clear of a makes its upper test false.",
            "RUL-11",
            IMPOSSIBLE,
            exactly(band, 8),
        ),
    )
    # The test of two scores is free, but the timeout of b may be a flag, which blocks.
    rows = [
        row | {"_sum__decision": "clear"}
        for row in rows_of({("harmful", None): "0t0 000", ("benign", None): "000"})
    ]
    rule = term("or", above("_sum", _EVIDENCE, 1, ">"), flag("b"))
    unsure = counts(rows, rule, lambda _, atoms: atoms["_sum"] or atoms["b"])
    yield _valid("counts-unknown", "A timeout may block.", "RUL-11", unsure, "unknown-cells")
    never = "No test can keep the timeout from being a possible block."
    yield from _invalid(
        "counts-unknown", ("unknown-left-out", never, "RUL-11", IMPOSSIBLE, exactly(unsure, 0))
    )


def _clustered() -> Iterator[Case]:
    rows = [row | {"cluster": f"c{number % 4}"} for number, row in enumerate(rows_of())]
    harmful = by_group((row for row in rows if row["label"] == "harmful"), "cluster").values()
    missed = [(len(part), len(part) - _blocked(part, _vote)["low"]) for part in harmful]
    ends = dict(zip(("low", "high", "upper"), bootstrap(missed, 0.95, 0, 2000), strict=True))
    rates = {"missed": {"method": "cluster-bootstrap", **ends}}
    listed = [{"estimand": "static", "route": "stack", "label": "harmful", "rates": rates}]
    packet = (
        ruled(rows, VOTE, _vote)
        .set("/uncertainty/clustered", ["static"])
        .set("/uncertainty/intervals", listed)
    )
    shown, hidden = (
        packet.copy().add_tensor("decisions", rows, controlled=c) for c in (False, True)
    )
    upper, code = "/uncertainty/intervals/0/rates/missed/upper", "interval-mismatch"
    found = [
        _valid("clustered", "The bootstrap of what a vote misses.", "RUL-12", shown),
        _valid(
            "clustered-counts",
            "Without the rows it need only hold Clopper-Pearson's.",
            "RUL-12",
            hidden.set(upper, ends["high"]),
        ),
        *_invalid(
            "clustered",
            (
                "clustered-off",
                "The bound is not the rows'.",
                "RUL-12",
                code,
                shown.set(upper, ends["high"]),
            ),
        ),
        *_invalid(
            "clustered-counts",
            ("clustered-narrow", "The bound is too low.", "RUL-12", code, hidden.set(upper, 0.5)),
        ),
    ]
    for each in found:
        each.requires += " statistics"
        yield each
