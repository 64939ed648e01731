"""Rows that leave out their costs, which could identify them."""

from collections.abc import Iterator

from scripts.suite.base import released, rows_of
from scripts.suite.frame import Case
from scripts.suite.operations import operations_of, with_measures
from scripts.suite.routing import finished
from scripts.suite.v1_2.common import case, newer

LIST, COST = "/tensors/0/columns_withheld", "/operations/cost"


@finished
def cases() -> Iterator[Case]:
    rows = with_measures(rows_of()[1:])
    public = [{name: cell for name, cell in row.items() if name != "a__cost"} for row in rows]
    packet = newer(released(public)).set("/operations", operations_of(rows)).set("/omissions", ...)
    packet = packet.set(LIST, ["a__cost"])
    sound, tests = (
        "withheld-costs/valid",
        "One guard's costs are left out, so their total is attested.",
    )
    yield case(sound, tests, "OPS-10", packet, "valid", "operations-attested", unmeasured=False)
    for name, tests, code, changed in (
        (
            "not-listed",
            "The list names another column.",
            "reported-count-mismatch",
            packet.set(LIST, ["a__score"]),
        ),
        (
            "too-many",
            "More costs were measured than there are rows.",
            "reported-counts-impossible",
            packet.set(f"{COST}/0/measured", len(rows) + 1),
        ),
        (
            "other-guard",
            "The total of a guard whose costs are at hand is wrong.",
            "reported-count-mismatch",
            packet.set(f"{COST}/1/total", 99.0),
        ),
    ):
        yield case(
            f"withheld-costs/{name}", tests, "OPS-10", changed, "invalid", code, differs_from=sound
        )
