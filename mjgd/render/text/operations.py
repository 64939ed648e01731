"""Calls, latency and cost as text."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from mjgd.model.operating import PERCENTILES, CallCounts, OperationResult, Percentiles, Spend
from mjgd.model.results import Results
from mjgd.render.blocks import Block, Paragraph, Table
from mjgd.render.text.numbers import amount
from mjgd.render.text.routes import ATTESTED, guard_names
from mjgd.render.text.stacks import running_cost_tables

_NOT_MEASURED = "-"


def operation_blocks(results: Results) -> Iterator[Block]:
    """The operations tables, unless there is no latency, cost or failure to report."""
    operations, names = results.operations, guard_names(results)
    timed, costs = any(r.latency for r in operations), [r.cost for r in operations if r.cost]
    if not (
        timed or costs or any(r.calls and r.calls.errors + r.calls.timeouts for r in operations)
    ):
        return
    yield Paragraph("Operations: what the guards cost to run, over all labels.")
    head = ["calls", "errors", "timeouts"]
    if timed:
        head += ["median\nms", "p95\nms", "p99\nms"]
    if costs:
        head.append(f"cost\n{costs[0].unit or '(no unit)'}")
    for route, run in groupby(operations, lambda result: result.route):
        own = list(run)
        yield Table(
            [f"route {route}" if route else "static run", *head],
            [
                [names[r.guard] if r.guard else "(whole route)", *_row(r, timed, bool(costs))]
                for r in own
            ],
            notes=list(_notes(own, names)),
        )
    yield from running_cost_tables(results)


def _notes(results: Sequence[OperationResult], names: Mapping[str, str]) -> Iterator[str]:
    if any(result.attested for result in results):
        yield ATTESTED
    for result in results:
        for name, part in (("latency", result.latency), ("cost", result.cost)):
            if part and result.guard and result.calls and part.measured < result.calls.calls:
                calls = f"{part.measured:,} of its {result.calls.calls:,} calls"
                yield f"The {name} of {names[result.guard]} is from {calls}."


def _row(result: OperationResult, timed: bool, costed: bool) -> list[str]:
    cells = _cells(result.calls, "calls", "errors", "timeouts")
    cells += _cells(result.latency, *PERCENTILES) if timed else []
    return cells + (_cells(result.cost, "total") if costed else [])


def _cells(part: CallCounts | Percentiles | Spend | None, *names: str) -> list[str]:
    if part is None:
        return [_NOT_MEASURED] * len(names)
    mark = "*" if part.basis == "attested" else ""
    return [amount(getattr(part, name)) + mark for name in names]
