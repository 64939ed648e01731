"""The routes as the shadow run would go through them, and a simulated order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from mjgd.model.contrasts import Span, StackResult
from mjgd.model.operating import PERCENTILES
from mjgd.model.ranges import Range
from mjgd.model.results import Results
from mjgd.model.vocabulary import BENIGN
from mjgd.model.wording import listed
from mjgd.render.blocks import Block, Paragraph, Section, Table
from mjgd.render.text.numbers import amount, cell, counted, share, short_share
from mjgd.render.text.routes import attested_note, guard_names, row_name
from mjgd.render.text.statistics import ends

_TESTS_FALSE = "A comparison that reads its score is then false, as when it fails open."
_NOT_RUN = "No route was run, so this is not a route result. An unknown decision may block or not."


def span_words(span: Span, shown: Callable[[float], str] = amount) -> str:
    return " to ".join(dict.fromkeys((shown(span.low), shown(span.high))))


def _by_route(stacks: Sequence[StackResult]) -> dict[str | None, list[StackResult]]:
    return {route: list(own) for route, own in groupby(stacks, lambda each: each.route)}


def _wrong(result: StackResult, blocked: Range) -> Range:
    """Of benign items those that are blocked, and of any others those that get through."""
    return blocked if result.label == BENIGN else blocked.complement(result.items)


def _differing(results: Results) -> Iterator[tuple[str, list[StackResult]]]:
    """The results of each route that may ship, where the union's counts are not also its own."""
    stacks, shown = _by_route(results.stacks or ()), (results.main_label, BENIGN)
    for route in results.summary.routes if results.summary else ():
        own = [result for result in stacks.get(route.name, ()) if result.label in shown]
        if route.may_ship and own and not route.any_guard:
            yield route.name, own


def removal_tables(results: Results) -> Iterator[Table]:
    """What each route that may ship would get wrong if one of its guards never flagged."""
    names = guard_names(results)
    rules = (
        {route.name: route.block_if for route in results.summary.routes} if results.summary else {}
    )
    for route, own in _differing(results):
        without = [(total, total.blocked_without) for total in own if total.blocked_without]
        if not without:
            continue
        head = [
            f"{'blocked' if total.label == BENIGN else 'get through'}\n"
            f"of {total.items:,}\n{total.label}"
            for total, _ in without
        ]
        rows = [["(none)", *(counted(_wrong(t, t.blocked), t.items) for t, _ in without)]]
        rows += (
            [names[guard], *(counted(_wrong(t, counts[guard]), t.items) for t, counts in without)]
            for guard in without[0][1]
        )
        title = f"Route {route}, if one guard never flagged"
        notes = [_TESTS_FALSE] if set(rules[route] or "") & set("<>") else []
        yield Table(["guard left out", *head], rows, title, notes=notes, key="removals")


def strata_tables(results: Results) -> Iterator[Table]:
    """Each label and stratum of the routes that may ship."""
    for route, own in _differing(results):
        rows = []
        for result in own:
            quantity = "blocked" if result.label == BENIGN else "missed"
            rows.append(
                [
                    *(row_name(result.label, result.stratum, result.basis), f"{result.items:,}"),
                    *(cell(result.blocked), cell(result.missed)),
                    short_share(getattr(result, quantity), result.items),
                    ends(result.intervals[quantity], "-") if quantity in result.intervals else "-",
                ]
            )
        head = ["", "items", "blocked", "get\nthrough", "error\nrate", "interval"]
        notes = ["An error is a benign item that is blocked, or another that gets through."]
        title = f"Route {route}, on the static items"
        yield Table(head, rows, title, notes=[*notes, *attested_note(own)])


def escalation_tables(results: Results) -> Iterator[Table]:
    """The share of the items that reaches each guard, on a route that calls some only at need."""
    names = guard_names(results)
    for route, own in _differing(results):
        totals = [(total, total.calls) for total in own if total.calls]
        if any(count != total.items for total, calls in totals for count in calls.values()):
            head = [f"of {total.items:,}\n{total.label}" for total, _ in totals]
            rows = [
                [names[guard], *(counted(calls[guard], total.items) for total, calls in totals)]
                for guard in totals[0][1]
            ]
            yield Table(["guard", *head], rows, f"Route {route}: the items that reach each guard")


def running_cost_tables(results: Results) -> Iterator[Table]:
    """Each route's calls, latency and cost, if either of those was measured."""
    totals = [result for result in results.stacks or () if result.calls]
    timed, priced = (any(getattr(t, part) for t in totals) for part in ("latency", "cost"))
    if not (timed or priced):
        return
    head = ["route, label", "calls", *(f"{name[:-3]}\nms" for name in PERCENTILES if timed)]
    unit = next((total.cost.unit for total in totals if total.cost), None)
    head += [f"cost\n{unit or '(no unit)'}"] * priced
    rows, notes = [], []
    for total in totals:
        name, calls = f"{total.route}, {total.label}", (total.calls or {}).values()
        spans = [getattr(total.latency, name, None) for name in PERCENTILES if timed]
        spans += [total.cost and total.cost.total] * priced
        cells = (span_words(span).replace(" to ", "-") if span else "-" for span in spans)
        rows.append([name, cell(sum(calls, Range.of(0))), *cells])
        for measure, part in (("latency", total.latency), ("cost", total.cost)):
            if part and part.measured < total.items:
                notes.append(f"{name}: only {part.measured:,} items have every {measure}.")
    title = "Each route on the static items, with only the calls that it would make"
    yield Table(head, rows, title, notes=notes)


def simulation_blocks(results: Results) -> Iterator[Block]:
    if (simulation := results.simulation) is None:
        return
    names, order = guard_names(results), simulation.order
    routes = {route.name: route for route in results.summary.routes} if results.summary else {}
    for route, own in _by_route(simulation.results).items():
        about = "The shadow decisions, replayed until one flags."
        if route and not routes[route].any_guard:
            about = (
                f"The shadow decisions, combined as on the route {route}. A guard is called only "
                "while its answer can change the outcome."
            )
            if added := [names[g] for g in order if g not in (routes[route].guards or ())]:
                about += f" Not on that route, so blocking on its own flag: {listed(added)}."
        title = f"Simulation: {', then '.join(names[g] for g in order)}"
        yield Section(title, [Paragraph(f"{about} {_NOT_RUN}")])
        for label, same in groupby(own, lambda result: result.label):
            yield from _simulated_label(label, list(same), names)


def _simulated_label(
    label: str, results: Sequence[StackResult], names: Mapping[str, str]
) -> Iterator[Table]:
    total, *strata = results
    calls, blocks = total.calls or {}, total.blocked_by or {}
    yield Table(
        ["guard", "calls", "would block"],
        [[names[guard], cell(calls[guard]), cell(blocks[guard])] for guard in calls],
        f"{row_name(label, None, total.basis)}: {total.blocked} of {total.items:,} "
        f"would be blocked ({share(total.blocked, total.items)})",
        notes=[*_latency_and_cost(total), *attested_note([total])],
    )
    if strata:
        rows = [[str(r.stratum), f"{r.items:,}", cell(r.blocked)] for r in strata]
        yield Table(["stratum", "items", "would be blocked"], rows)


def _latency_and_cost(result: StackResult) -> Iterator[str]:
    def over(measured: int) -> str:
        return f" (only {measured:,} items have every value)" if measured < result.items else ""

    if latency := result.latency:
        each = (f"{name[:-3]} {span_words(getattr(latency, name))}" for name in PERCENTILES)
        yield f"latency in ms for an item: {', '.join(each)}{over(latency.measured)}"
    if cost := result.cost:
        unit = cost.unit or "(no unit)"
        yield f"cost in all: {span_words(cost.total)} {unit}{over(cost.measured)}"
    if lacking := [name for name in ("latency", "cost") if getattr(result, name) is None]:
        yield f"{listed(lacking)}: not in the rows at hand"
