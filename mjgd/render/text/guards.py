"""One table of the stack, with each guard's catches beside its false alarms; and what can go."""

from collections.abc import Iterator

from mjgd.model.results import Results, StaticResult, find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import clipped, listed
from mjgd.render.blocks import Block, Paragraph, Table
from mjgd.render.text.numbers import cell, counted
from mjgd.render.text.routes import route_titles
from mjgd.render.text.stacks import removal_tables

_LONGEST_SETTING = 24
_TITLE = "Static results: what each guard and route catches when all guards see every item"
# The further counts of the main label.
_ADDS = {
    "exclusive": "caught\nonly\nby it",
    "leave_one_out": "union\nwithout\nit",
    "residual": "adds\nin this\norder",
}


def stack_table(results: Results) -> Table:
    """A row for each guard, for all of them together, and for each route that lists its guards.

    What each guard adds to the union has columns only if the union is what ships.
    """
    totals = [result for result in results.static if result.stratum is None]
    main = find_group(totals, results.main_label or BENIGN) or totals[0]
    benign = find_group(totals, BENIGN)
    shown = [main, benign] if benign and benign is not main else [main]
    summary = results.summary
    points = {g.id: g.threshold for g in summary.guards if g.threshold} if summary else {}
    adds = {title: getattr(main, quantity) for quantity, title in _ADDS.items()}
    if len(shown) > 1:
        adds["benign\nonly it\nflags"] = shown[1].exclusive
    adds = adds if results.ships_any_guard else {}
    head = ["guard", *(["threshold"] if points else []), *map(_heading, shown), *adds]
    rows = [
        [
            guard.name,
            *([clipped(points.get(guard.id, "-"), _LONGEST_SETTING)] if points else []),
            *(counted(total.flagged[guard.id], total.items) for total in shown),
            *(cell(counts[guard.id]) for counts in adds.values()),
        ]
        for guard in results.guards
    ]
    stacks = {"(any guard)": [total.union for total in shown]} if len(rows) > 1 else {}
    blocked = {(s.route, s.label): s.blocked for s in results.stacks or () if s.stratum is None}
    for route, title in route_titles(results).items():
        if (route, main.label) in blocked:
            stacks[f"route {title}"] = [blocked[route, total.label] for total in shown]
    for name, counts in stacks.items():
        row = [name, *[""] * bool(points), *map(counted, counts, (t.items for t in shown))]
        rows.append(row + [""] * len(adds))
    return Table(head, rows, _TITLE, key="stack", minor=range(len(head) - len(adds), len(head)))


def _heading(total: StaticResult) -> str:
    what = {HARMFUL: "catches", BENIGN: "false alarms"}.get(total.label, "flags")
    return f"{what}\nof {total.items:,}\n{total.label}"


def stack_blocks(results: Results) -> Iterator[Block]:
    if results.static:
        yield stack_table(results)
        yield from removal_tables(results)
        if sentence := what_can_go(results):
            yield Paragraph(sentence)


def what_can_go(results: Results) -> str | None:
    """The guards that can be dropped together or, without the rows, those that add nothing."""
    names = {guard.id: guard.name for guard in results.guards}
    if (spare := results.droppable) is None:
        harmful = find_group(results.static, HARMFUL)
        return redundancy(results, harmful) if harmful and results.basis == "attested" else None
    gone, burden = listed(names[guard] for guard in spare.guards), ""
    if spare.benign_before is not None and spare.benign_after is not None:
        change = (
            f"fall from {cell(spare.benign_before)} to"
            if spare.benign_after != spare.benign_before
            else "stay"
        )
        alarms = "flags" if results.ships_any_guard else "blocks"
        burden = f", and benign {alarms} {change} {cell(spare.benign_after)}"
    stack = f"these {len(names)} guards" if results.ships_any_guard else "what ships"
    routes = results.summary.routes if results.summary else ()
    worst = ", on the worst route" if sum(route.may_ship for route in routes) > 1 else ""
    others = listed(f"{count} labelled {label}" for label, count in spare.other_labels.items())
    return (
        f"Of {stack}, {gone} can {'go together' if len(spare.guards) > 1 else 'go'}: misses stay "
        f"{spare.all_miss}{burden}{worst}. That was chosen on these items, so confirm it on others."
        + (f" It changes the outcome for items of other labels: {others}." if others else "")
    )


def redundancy(results: Results, result: StaticResult) -> str | None:
    """If any flag blocks: the guards with no exclusive catch, and a caution on dropping them."""
    idle = [guard.name for guard in results.guards if result.exclusive[guard.id].high == 0]
    if not idle or len(results.guards) < 2 or not results.ships_any_guard:
        return None
    if len(idle) == 1:
        return f"{idle[0]} catches nothing here that another guard does not."
    who = (
        "No guard catches anything"
        if len(idle) == len(results.guards)
        else f"{listed(idle)} catch nothing"
    )
    return (
        f"{who} here that another guard does not. Any one of them could go, but they cannot "
        "always be dropped together: two of them may be the only ones to catch an item."
    )
