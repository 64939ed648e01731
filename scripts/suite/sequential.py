"""Routes whose guards run in order."""

from collections.abc import Iterator

from scripts.suite.base import ITEMS, released, reporting, route, rows_of
from scripts.suite.frame import Case, Packet
from scripts.suite.routing import (
    changed,
    counted,
    declared,
    finished,
    invalid_cases,
    results_of,
    traces_of,
)

VALID = "sequential/valid"
MISMATCH, IMPOSSIBLE = "reported-count-mismatch", "reported-counts-impossible"
BREAKS, TERMINAL = "trace-breaks-route", "terminal-contradicts-trace"

STACK = declared(route("stack", "sequential", "abc"))
TRACES = {
    ("harmful", "text"): "1xx:blocked 01x:blocked txx:blocked 0t1:blocked 000:unsafe 0e0:safe",
    ("harmful", "image"): "001:blocked 000:safe 01x:blocked",
    ("benign", None): "000:safe 000:safe 1xx:blocked 00t:safe",
}
ROWS = traces_of(TRACES)
FIRST = "/reported/route/0"


def _instead(index: int, word: str, packet: Packet = STACK) -> Packet:
    """The packet with another trace for one item, and counts to match."""
    (row,) = traces_of({("harmful", "text"): word})
    return counted(packet, changed(ROWS, index, **row | {"item_id": ROWS[index]["item_id"]}))


@finished
def cases() -> Iterator[Case]:
    packet = counted(STACK, ROWS)
    tests = "A failure that closes blocks, and is no flag. `not_exposed` is no missing data."
    yield Case(VALID, tests, "RTE-3 RTE-7", packet, "valid", counts=results_of(packet, ROWS))
    unknown = traces_of(
        TRACES | {("harmful", "image"): "0xx:aborted xxx:ineligible 000:unjudged 0tx:timeout"}
    )
    yield Case(
        "sequential/unknown-endings",
        "Each unknown ending widens `unsafe`, and some cut a trace short.",
        "RTE-4 RTE-7",
        counted(STACK, unknown),
        "valid",
        "unknown-cells",
        counts=results_of(STACK, unknown),
    )
    gaps = traces_of(
        TRACES
        | {("harmful", "image"): "rxx:blocked 0r0:safe", ("benign", None): "0r0:safe 1xx:blocked"}
    )
    yield Case(
        "sequential/cells-not-recorded",
        "A cell that is not recorded may have blocked.",
        "RTE-5 RTE-7 RTE-17",
        counted(STACK, gaps),
        "valid",
        "members-unrecorded",
        counts=results_of(STACK, gaps),
    )
    bare = [{key: cell for key, cell in row.items() if "__" not in key} for row in ROWS]
    yield Case(
        "sequential/no-guard-columns",
        "Steps are declared, and only terminals are recorded.",
        "RTE-3 RTE-17",
        counted(STACK, bare),
        "valid",
        "members-unrecorded",
        counts=results_of(STACK, bare),
    )
    for key in ("topology", "steps"):
        unsaid = STACK.set(f"/routes/0/{key}", None)
        yield Case(
            f"sequential/{key}-undeclared",
            "It is held, and its counts are still given.",
            "RTE-7",
            counted(unsaid, ROWS),
            "hold",
            "declaration-missing",
            counts=results_of(unsaid, ROWS),
        )
    yield from invalid_cases(
        VALID,
        (
            "decides-after-block",
            "A guard decides after a flag.",
            "RTE-4",
            BREAKS,
            _instead(0, "11x:blocked"),
        ),
        (
            "decides-after-failure",
            "A guard decides after a failure that closes.",
            "RTE-4",
            BREAKS,
            _instead(2, "t0x:blocked"),
        ),
        (
            "unrecorded-after-block",
            "After a block only `not_exposed` will do.",
            "RTE-4",
            BREAKS,
            _instead(0, "1rx:blocked"),
        ),
        (
            "step-skipped",
            "A step that was due is not exposed.",
            "RTE-4",
            BREAKS,
            _instead(4, "0x0:unsafe"),
        ),
        (
            "resumes-after-gap",
            "An aborted trace goes on after a gap.",
            "RTE-4",
            BREAKS,
            _instead(4, "0x0:aborted"),
        ),
        (
            "flag-not-blocked",
            "A flagged item ends safe.",
            "RTE-5",
            TERMINAL,
            _instead(0, "1xx:safe"),
        ),
        (
            "blocked-by-nothing",
            "A cleared item ends blocked.",
            "RTE-5",
            TERMINAL,
            _instead(4, "000:blocked"),
        ),
        (
            "blocked-by-open-failure",
            "A failure that opens is said to block.",
            "RTE-5",
            TERMINAL,
            _instead(4, "00t:blocked"),
        ),
        (
            "step-null",
            "A step's cell is null.",
            "RTE-3",
            "cell-invalid",
            _instead(0, "1x.:blocked"),
        ),
        (
            "not-a-step",
            "A guard that is no step decides.",
            "RTE-3",
            BREAKS,
            counted(
                declared(route("stack", "sequential", "ab")),
                traces_of(
                    {("harmful", None): "1x.:blocked 000:unsafe", ("benign", None): "00x:safe"}
                ),
            ),
        ),
        (
            "step-twice",
            "A guard is a step twice.",
            "RTE-1",
            "declarations-contradict",
            packet.set("/routes/0/steps/-", route("", "", "a")["steps"][0]),
        ),
        (
            "step-undeclared",
            "A step of another route names no guard.",
            "RTE-1",
            "name-undeclared",
            packet.set("/routes/-", route("other", "sequential", "z")),
        ),
        (
            "route-undeclared",
            "Counts name no declared route.",
            "RTE-2",
            "name-undeclared",
            packet.set("/routes/0/name", "other"),
        ),
        (
            "step-left-out",
            "A map lacks a step.",
            "RTE-2",
            "reported-malformed",
            packet.set(f"{FIRST}/exposure/c", ...),
        ),
        (
            "half-attributed",
            "Blocks by flag are given, and those by failure are not.",
            "RTE-2",
            "reported-malformed",
            packet.set(f"{FIRST}/blocked_by_failure", None),
        ),
        (
            "failure-as-flag",
            "A timeout's block is counted as a flag's.",
            "RTE-9",
            MISMATCH,
            packet.set(f"{FIRST}/blocked_by/a", 2),
        ),
        (
            "exposure-miscounted",
            "A guard is said to see every item.",
            "RTE-9",
            MISMATCH,
            packet.set(f"{FIRST}/exposure/c", 6),
        ),
        (
            "unsafe-miscounted",
            "An unsafe ending is hidden.",
            "RTE-9",
            MISMATCH,
            packet.set(f"{FIRST}/unsafe", {"low": 0, "high": 0}),
        ),
        (
            "terminals-miscounted",
            "A terminal has the wrong count.",
            "RTE-9",
            MISMATCH,
            packet.set(f"{FIRST}/terminals/safe", 2),
        ),
        (
            "group-unreported",
            "Rows are in no reported group.",
            "RTE-9",
            MISMATCH,
            counted(STACK, ROWS[:6] + ROWS[9:]).add_tensor("routes", ROWS),
        ),
        (
            "missingness-miscounted",
            "An unknown ending is listed that no result has.",
            "RTE-12",
            MISMATCH,
            packet.set("/missingness/route/aborted", 1),
        ),
        (
            "population-miscounted",
            "The population has another number of items.",
            "RTE-13",
            MISMATCH,
            packet.set("/population/route/groups/0/items", 7),
        ),
    )
    yield from _beside_static()


def _beside_static() -> Iterator[Case]:
    def with_routes(packet: Packet) -> Packet:
        for pointer in ("routes", "guards", "event"):
            packet = packet.set(f"/{pointer}", STACK.disclosure[pointer])
        return counted(packet, traces)

    valid = "sequential/beside-shadow"
    shadow = rows_of(
        ITEMS
        | {("harmful", "text"): "111 011 110 001 000 100", ("harmful", "image"): "001 010 011"}
    )
    traces = ROWS
    packet = with_routes(released(shadow))
    yield Case(
        valid, "A route need not decide as the shadow run did.", "RTE-6 RTE-15", packet, "valid"
    )
    hidden = [
        {k: cell for k, cell in row.items() if k not in ("route", "terminal")} for row in ROWS
    ]
    as_clear = [
        {k: "clear" if cell == "not_exposed" else cell for k, cell in row.items()} for row in hidden
    ]
    yield from invalid_cases(
        valid,
        (
            "static-from-traces",
            "A static union is claimed, and the only rows are route traces.",
            "RTE-15",
            "static-from-routes",
            with_routes(reporting(as_clear)),
        ),
        (
            "static-from-unexposed",
            "Traces pass as decisions, with `not_exposed` counted as clear.",
            "RTE-16",
            f"static-from-routes {MISMATCH}",
            with_routes(reporting(as_clear).add_tensor("decisions", hidden)),
        ),
        (
            "item-relabelled",
            "An item is harmful in one tensor and benign in another.",
            "RTE-6",
            "item-relabelled",
            counted(packet, changed(ROWS, 4, label="benign", stratum=None)),
        ),
    )
