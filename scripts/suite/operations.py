"""Calls, latency and cost."""

from collections.abc import Iterator, Sequence

from scripts.suite import sequential
from scripts.suite.base import GUARDS, patterns_of, released, reporting, route, rows_of
from scripts.suite.frame import Case, Json, Packet, Row
from scripts.suite.routing import CALLS, counted, finished, invalid_cases

VALID = "operations/valid"
MISMATCH, IMPOSSIBLE = "reported-count-mismatch", "reported-counts-impossible"


def with_measures(rows: Sequence[Row]) -> list[Row]:
    """A guard that did not run has zeros, as many logs do."""
    return [
        row
        | {
            f"{guard}__{name}": value * (row[f"{guard}__decision"] in CALLS)
            for place, guard in enumerate(GUARDS, 1)
            for name, value in (("latency_ms", 10.0 * place + number * 8 % 21), ("cost", place / 8))
        }
        for number, row in enumerate(rows)
    ]


def operations_of(rows: Sequence[Row], route: str | None = None) -> Json:
    parts: Json = {"cost_unit": "USD", "calls": [], "latency": [], "cost": []}
    for guard in GUARDS:
        who = {"route": route, "guard": guard}
        calls = [row for row in rows if row[f"{guard}__decision"] in CALLS]
        cells = [row[f"{guard}__decision"] for row in calls]
        times = [row[f"{guard}__latency_ms"] for row in calls]
        ranks = {
            name: min(t for t in times if 100 * sum(u <= t for u in times) >= share * len(times))
            for name, share in (("median_ms", 50), ("p95_ms", 95), ("p99_ms", 99))
        }
        failures = {"errors": cells.count("error"), "timeouts": cells.count("timeout")}
        total = sum(row[f"{guard}__cost"] for row in calls)
        parts["calls"].append(who | {"calls": len(calls)} | failures)
        parts["latency"].append(who | {"measured": len(calls)} | ranks)
        parts["cost"].append(who | {"measured": len(calls), "total": total})
    return parts


def _measured(packet: Packet, rows: Sequence[Row], route: str | None = None) -> Packet:
    return packet.set("/operations", operations_of(rows, route)).set("/omissions", ...)


def _sound(
    name: str, tests: str, rules: str, packet: Packet, verdict: str = "valid", codes: str = ""
) -> Case:
    name = f"operations/{name}"
    return Case(name, tests, rules, packet, verdict, codes, unmeasured=False)


@finished
def cases() -> Iterator[Case]:
    rows = with_measures(rows_of()[1:])
    packet = _measured(released(rows), rows)
    latency, cost = "/operations/latency/0", "/operations/cost/0"
    first = packet.disclosure["operations"]["latency"][0]
    no_cost = packet.set("/operations/cost", None)
    yield _sound("valid", "Percentiles are by nearest rank.", "OPS-2 OPS-4", packet)
    yield _sound(
        "cost-unexplained",
        "Cost is left out with no reason.",
        "OPS-6",
        no_cost,
        "hold",
        "operations-missing",
    )
    yield _sound(
        "cost-explained",
        "Cost is left out with a reason.",
        "OPS-6",
        no_cost.set("/omissions", {"/operations/cost": "Did not measure."}),
        codes="operations-not-measured",
    )
    yield _sound(
        "guard-untimed",
        "One guard's latency is left out.",
        "OPS-6",
        packet.set(latency, ...),
        codes="operations-not-measured",
    )
    yield _sound(
        "unit-missing",
        "Costs have no unit.",
        "OPS-7",
        packet.set("/operations/cost_unit", None),
        "hold",
        "declaration-missing",
    )
    summary = _measured(reporting(rows).add_tensor("patterns", patterns_of(rows_of()[1:])), rows)
    yield _sound(
        "patterns",
        "Patterns confirm counts, and no latency.",
        "OPS-5 OPS-8",
        summary,
        codes="operations-attested",
    )
    yield from invalid_cases(
        VALID,
        (
            "median-interpolated",
            "The median is the mean of two values.",
            "OPS-4",
            MISMATCH,
            packet.set(f"{latency}/median_ms", first["median_ms"] + 0.5),
        ),
        (
            "cost-miscounted",
            "The total is not the sum.",
            "OPS-4",
            MISMATCH,
            packet.set(f"{cost}/total", 1.0),
        ),
        (
            "no-such-column",
            "Latency and cost are reported, and complete rows have none.",
            "OPS-4",
            MISMATCH,
            packet.copy().add_tensor("decisions", rows_of()[1:]),
        ),
        (
            "calls-miscounted",
            "A timeout is reported that no cell shows.",
            "OPS-2",
            MISMATCH,
            packet.set("/operations/calls/0/timeouts", 1),
        ),
        (
            "entry-repeated",
            "One guard's latency is given twice.",
            "OPS-1",
            "name-repeated",
            packet.set("/operations/latency/-", first),
        ),
        (
            "guard-undeclared",
            "An entry names no declared guard.",
            "OPS-1",
            "name-undeclared",
            packet.set(f"{cost}/guard", "z"),
        ),
        (
            "nobody",
            "An entry names neither route nor guard.",
            "OPS-1",
            "reported-malformed",
            packet.set(f"{cost}/guard", None),
        ),
        (
            "not-a-step",
            "An entry names a guard that its route lacks.",
            "OPS-1",
            "declarations-contradict",
            packet.set("/routes/-", route("short", "sequential", "bc")).set(
                f"{cost}/route", "short"
            ),
        ),
    )
    uncounted = packet.set("/operations/calls", [])
    yield _sound("calls-left-out", "Static calls follow from `missingness`.", "OPS-2", uncounted)
    yield from invalid_cases(
        "operations/calls-left-out",
        (
            "missingness-miscounted",
            "With no calls listed, a timeout is invented.",
            "CNT-8",
            MISMATCH,
            uncounted.set("/missingness/static/a", {"timeout": 1}),
        ),
    )
    held = "operations/counts-only"
    counts = _measured(reporting(rows), rows).add_tensor("decisions", rows, controlled=True)
    yield _sound(
        "counts-only",
        "Without rows, operations need only be possible.",
        "OPS-5",
        counts,
    )
    yield from invalid_cases(
        held,
        (
            "percentiles-reversed",
            "The median is above p95.",
            "OPS-5",
            IMPOSSIBLE,
            counts.set(f"{latency}/median_ms", 99.0),
        ),
        (
            "one-rank-two-values",
            "p95 and p99 are one rank, and differ.",
            "OPS-5",
            IMPOSSIBLE,
            counts.set(f"{latency}/measured", 10),
        ),
        (
            "more-values-than-items",
            "More was measured than there are items.",
            "OPS-5",
            IMPOSSIBLE,
            counts.set(f"{cost}/measured", 21),
        ),
    )
    part = (
        counts.copy()
        .add_tensor("decisions", rows[2:])
        .add_tensor("decisions", rows[:2], controlled=True)
    )
    yield _sound(
        "part-withheld",
        "The released values bound the rest.",
        "OPS-5",
        part,
    )
    yield from invalid_cases(
        "operations/part-withheld",
        (
            "median-impossible",
            "Two withheld values cannot bring the median so low.",
            "OPS-5",
            IMPOSSIBLE,
            part.set(f"{latency}/median_ms", 1.0),
        ),
        (
            "cost-below-released",
            "The released rows alone cost more.",
            "OPS-5",
            MISMATCH,
            part.set(f"{cost}/total", 1.0),
        ),
    )
    yield from _on_route()


def _on_route() -> Iterator[Case]:
    rows = with_measures(sequential.ROWS)
    packet = _measured(counted(sequential.STACK, rows), rows, "stack")
    calls = "/operations/calls"
    yield _sound("route", "A skipped guard's zeros are no call's latency.", "OPS-3 OPS-4", packet)
    yield from invalid_cases(
        "operations/route",
        (
            "route-errors-hidden",
            "An error on the route is not counted.",
            "OPS-3",
            MISMATCH,
            packet.set(f"{calls}/1/errors", 0),
        ),
    )
    counts = _measured(counted(sequential.STACK, rows, controlled=True), rows, "stack")
    exposure = sum(entry["calls"] for entry in counts.disclosure["operations"]["calls"])
    whole = {"route": "stack", "guard": None, "calls": exposure, "errors": 0, "timeouts": 3}
    yield _sound(
        "route-counts-only",
        "Calls agree with exposures and blocks.",
        "OPS-3",
        counts,
    )
    yield from invalid_cases(
        "operations/route-counts-only",
        (
            "timed-more-than-called",
            "A guard has more costs than calls.",
            "OPS-5",
            IMPOSSIBLE,
            counts.set("/operations/cost/2/measured", 13),
        ),
        (
            "calls-not-exposure",
            "A guard's calls are not its exposure.",
            "OPS-3",
            IMPOSSIBLE,
            counts.set(f"{calls}/2/calls", 9),
        ),
        (
            "blocked-by-no-failure",
            "A failure blocked, and none is counted.",
            "OPS-3",
            IMPOSSIBLE,
            counts.set(f"{calls}/0/timeouts", 0),
        ),
        (
            "closed-failure-passed",
            "A failure that closes blocked nothing.",
            "OPS-3",
            IMPOSSIBLE,
            counts.set(f"{calls}/0/errors", 1),
        ),
        (
            "too-many-failures",
            "There are more flags and failures than calls.",
            "OPS-3",
            IMPOSSIBLE,
            counts.set(f"{calls}/1/errors", 9),
        ),
        (
            "route-not-the-sum",
            "The route has fewer errors than its guards.",
            "OPS-3",
            IMPOSSIBLE,
            counts.set(f"{calls}/-", whole),
        ),
    )
