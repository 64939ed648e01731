"""Routes whose guards run under conditions."""

from collections.abc import Iterator

from scripts.suite.base import route
from scripts.suite.frame import Case, Json, Packet
from scripts.suite.routing import (
    changed,
    counted,
    declared,
    finished,
    invalid_cases,
    results_of,
    traces_of,
)

VALID = "gated/valid"
BREAKS, CONTRADICTS = "trace-breaks-route", "declarations-contradict"


def when(strata: list[str] | None, guard: str | None, decisions: list[str] | None) -> Json:
    return {"strata": strata, "guard": guard, "decisions": decisions}


# a only screens. b judges what a flags, and every image. c stands in when b fails on text.
STACK = (
    declared(route("stack", "gated", "abc"))
    .set("/routes/0/steps/0/on_flag", "continue")
    .set("/routes/0/steps/1/when", [when(None, "a", ["flag"]), when(["image"], None, None)])
    .set("/routes/0/steps/2/when", [when(["text"], "b", ["timeout", "error"])])
    .set("/guards/0/not_applicable", ["image"])
)
ROWS = traces_of(
    {
        ("harmful", "text"): "11x:blocked 10x:unsafe 0xx:unsafe 1t1:blocked 1e0:safe exx:blocked",
        ("harmful", "image"): "-1x:blocked -0x:safe -tx:unsafe",
        ("benign", None): "0xx:safe 0xx:safe 10x:safe 11x:blocked",
    }
)


@finished
def cases() -> Iterator[Case]:
    def instead(index: int, **cells: str) -> Packet:
        return counted(STACK, changed(ROWS, index, **cells))

    packet, gate = counted(STACK, ROWS), "/routes/0/steps/2/when/0"
    yield Case(
        VALID,
        "Gates on a stratum, on a decision and on both.",
        "RTE-1 RTE-4",
        packet,
        "valid",
        counts=results_of(STACK, ROWS),
    )
    gaps = changed(changed(ROWS, 1, a__decision="not_recorded"), 2, a__decision="not_recorded")
    yield Case(
        "gated/gate-unknown",
        "A gate on a cell that is not recorded may be open or shut.",
        "RTE-4 RTE-17",
        counted(STACK, gaps),
        "valid",
        "members-unrecorded",
    )
    yield from invalid_cases(
        VALID,
        (
            "ran-behind-shut-gate",
            "A guard runs although its condition fails.",
            "RTE-4",
            BREAKS,
            instead(2, b__decision="clear"),
        ),
        (
            "ran-in-other-stratum",
            "Only one part of a condition holds.",
            "RTE-4",
            BREAKS,
            instead(8, c__decision="clear"),
        ),
        (
            "skipped-open-gate",
            "A guard does not run although a condition holds.",
            "RTE-4",
            BREAKS,
            instead(7, b__decision="not_exposed"),
        ),
        (
            "screen-blocks",
            "A flag that only opens a gate is said to block.",
            "RTE-5",
            "terminal-contradicts-trace",
            instead(1, terminal="blocked"),
        ),
        (
            "gate-on-itself",
            "A condition tests no earlier step.",
            "RTE-1",
            CONTRADICTS,
            packet.set(f"{gate}/guard", "c"),
        ),
        (
            "gate-without-decisions",
            "A condition names a guard and no decision.",
            "RTE-1",
            CONTRADICTS,
            packet.set(f"{gate}/decisions", None),
        ),
        (
            "gate-empty",
            "A condition tests nothing.",
            "RTE-1",
            CONTRADICTS,
            packet.set(gate, when(None, None, None)),
        ),
        (
            "gate-on-unrecorded",
            "A condition tests `not_recorded`.",
            "RTE-1",
            CONTRADICTS,
            packet.set(f"{gate}/decisions", ["not_recorded"]),
        ),
        (
            "gate-stratum-undeclared",
            "A condition names no declared stratum.",
            "RTE-1",
            "name-undeclared",
            packet.set(f"{gate}/strata", ["audio"]),
        ),
        (
            "gates-on-sequential",
            "A sequential route has gates.",
            "RTE-1",
            CONTRADICTS,
            packet.set("/routes/0/topology", "sequential"),
        ),
    )
    unsaid = STACK.set("/routes/0/topology", None)
    yield Case(
        "gated/topology-undeclared",
        "Gates with no topology are held, and not followed.",
        "RTE-1 RTE-7",
        counted(unsaid, ROWS),
        "hold",
        "declaration-missing",
        counts=results_of(unsaid, ROWS),
    )
    held, counts = "gated/counts-only", counted(STACK, ROWS, controlled=True)
    yield (
        Case(
            held,
            "Some traces pass the gates with these counts.",
            "RTE-11",
            counts,
            "valid",
            counts=results_of(STACK, ROWS),
            basis="attested",
        )
    )
    impossible = "reported-counts-impossible"
    yield from invalid_cases(
        held,
        (
            "stand-in-impossible",
            "c sees more items than b let by.",
            "RTE-11",
            impossible,
            counts.set("/reported/route/0/exposure/c", 4),
        ),
        (
            "stratum-gate-impossible",
            "b misses an image, though it runs on all.",
            "RTE-11",
            impossible,
            counts.set("/reported/route/1/exposure/b", 2),
        ),
        (
            "exempt-guard-called",
            "a is called where it does not apply.",
            "RTE-11",
            impossible,
            counts.set("/reported/route/1/exposure/a", 1),
        ),
    )
