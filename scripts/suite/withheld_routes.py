"""A sequential route whose rows are withheld, in whole or in part."""

from collections.abc import Iterator

from scripts.suite.frame import Case, Packet
from scripts.suite.routing import (
    changed,
    counted,
    finished,
    invalid_cases,
    results_of,
    traces_of,
)
from scripts.suite.sequential import FIRST, IMPOSSIBLE, MISMATCH, ROWS, STACK, TRACES


def _exempt() -> Packet:
    rows = traces_of(TRACES | {("harmful", "image"): "rxx:blocked"})
    packet = counted(STACK, rows, controlled=True)
    for guard in range(3):
        packet = packet.set(f"/guards/{guard}/not_applicable", ["image"])
    return packet


@finished
def cases() -> Iterator[Case]:
    held, packet = "withheld-routes/counts-only", counted(STACK, ROWS, controlled=True)
    yield (
        Case(
            held,
            "Counts with no rows are attested.",
            "RTE-10 RTE-11",
            packet,
            "valid",
            counts=results_of(STACK, ROWS),
            basis="attested",
        )
    )
    yield from invalid_cases(
        held,
        (
            "nothing-can-block",
            "Items end blocked where no step applies.",
            "RTE-11",
            IMPOSSIBLE,
            _exempt(),
        ),
        (
            "exposure-impossible",
            "More items reach a guard than passed the one before.",
            "RTE-11",
            IMPOSSIBLE,
            packet.set(f"{FIRST}/exposure/c", 4),
        ),
        (
            "blocks-impossible",
            "The steps' blocks do not add up.",
            "RTE-11",
            IMPOSSIBLE,
            packet.set(f"{FIRST}/blocked_by/c", 2),
        ),
        (
            "open-failure-impossible",
            "A guard that fails open blocks by failure.",
            "RTE-11",
            IMPOSSIBLE,
            packet.set("/guards/0/on_failure", "open"),
        ),
        (
            "unsafe-not-terminals",
            "`unsafe` is not what the terminals give.",
            "RTE-10",
            MISMATCH,
            packet.set(f"{FIRST}/unsafe/high", 2),
        ),
    )
    held = "withheld-routes/part-withheld"
    part = (
        packet.copy().add_tensor("routes", ROWS[:2], controlled=True).add_tensor("routes", ROWS[2:])
    )
    yield (
        Case(
            held,
            "The released rows come off the counts.",
            "RTE-10 RTE-11",
            part,
            "valid",
            basis="attested",
        )
    )
    yield Case(
        "withheld-routes/part-recounted",
        "An auditor has the withheld rows.",
        "RTE-9",
        part,
        "valid",
        basis="recomputed",
        controlled=True,
    )
    safer = counted(STACK, changed(ROWS, 4, terminal="safe"), controlled=True).disclosure[
        "reported"
    ]
    yield from invalid_cases(
        held,
        (
            "released-row-denied",
            "Fewer end unsafe than the released rows show.",
            "RTE-10",
            IMPOSSIBLE,
            part.set("/reported", safer),
        ),
        (
            "withheld-rows-miscounted",
            "The controlled tensor lists other rows.",
            "RTE-12",
            MISMATCH,
            part.set("/tensors/0/rows", 3),
        ),
    )
