"""Parallel, opaque and undefended routes."""

from collections.abc import Iterator

from scripts.suite.base import route
from scripts.suite.frame import Case
from scripts.suite.routing import (
    changed,
    counted,
    declared,
    finished,
    invalid_cases,
    results_of,
    traces_of,
)
from scripts.suite.sequential import BREAKS, TERMINAL


@finished
def cases() -> Iterator[Case]:
    valid = "topologies/valid"
    routes = declared(
        *(
            route(name, name, "abc" if name == "parallel" else None)
            for name in ("parallel", "opaque", "none")
        )
    )
    rows = [
        *traces_of(
            {
                ("harmful", None): "011:blocked t01:blocked e00:blocked 0t0:unsafe",
                ("benign", None): "000:safe",
            },
            "parallel",
        ),
        *traces_of({("harmful", None): "...:blocked ...:unsafe"}, "opaque"),
        *traces_of({("harmful", None): "...:safe ...:unsafe"}, "none"),
    ]
    packet = counted(routes, rows)
    yield Case(
        valid,
        "Parallel, opaque and undefended routes, never pooled.",
        "RTE-5 RTE-7",
        packet,
        "valid",
        counts=results_of(routes, rows),
    )
    yield Case(
        "topologies/burden-of-an-ablation",
        "Only an ablation has benign items.",
        "CNT-10",
        packet.set("/routes/0/role", "ablation"),
        "hold",
        "label-missing",
    )
    aborted = counted(routes, changed(rows, 4, terminal="aborted"))
    tests, codes = "No benign episode finished.", "label-missing unknown-cells"
    yield Case("topologies/burden-unfinished", tests, "CNT-10", aborted, "hold", codes)
    calls = {"route": "parallel", "guard": "c", "calls": 5, "errors": 0, "timeouts": 5}
    down = [row | {"c__decision": "timeout"} for row in rows[:5]]
    down = changed(down, 1, b__decision="flag")
    tests, failing = (
        "A guard never answered.",
        counted(routes, down).set("/operations/calls/-", calls),
    )
    yield Case("topologies/guard-down", tests, "OPS-9", failing, "valid", "guard-always-failed")
    yield from invalid_cases(
        valid,
        (
            "parallel-skips",
            "On a parallel route a flag hides no guard.",
            "RTE-4",
            BREAKS,
            counted(routes, changed(rows, 0, c__decision="not_exposed")),
        ),
        (
            "undefended-blocks",
            "An undefended route blocks.",
            "RTE-5",
            TERMINAL,
            counted(routes, changed(rows, 7, terminal="blocked")),
        ),
        (
            "opaque-with-steps",
            "An opaque route has steps.",
            "RTE-1",
            "declarations-contradict",
            packet.set("/routes/1/steps", packet.disclosure["routes"][0]["steps"]),
        ),
    )
