"""One table of the stack, with each guard's catches beside its false alarms; and what can go."""

from collections.abc import Iterator

from mjgd.model.results import Results, StaticResult, find_group
from mjgd.model.vocabulary import BENIGN, HARMFUL
from mjgd.model.wording import clipped, listed
from mjgd.render.blocks import Block, Paragraph, Table
from mjgd.render.text.numbers import cell, counted

_LONGEST_SETTING = 24
_MOST_STACKS = 8
_TITLE = "Static results: which guards flag the same item when all of them see it"
# The further counts of the main label.
_ADDS = {
    "exclusive": "caught\nonly\nby it",
    "leave_one_out": "union\nwithout\nit",
    "residual": "adds\nin this\norder",
}


def stack_table(results: Results) -> Table:
    """A row for each guard, then for all of them, then for each route that blocks otherwise."""
    totals = [result for result in results.static if result.stratum is None]
    main = find_group(totals, results.main_label or BENIGN) or totals[0]
    benign = find_group(totals, BENIGN)
    shown = [main, benign] if benign and benign is not main else [main]
    summary = results.summary
    points = {g.id: g.threshold for g in summary.guards if g.threshold} if summary else {}
    head = ["guard", *(["threshold"] if points else []), *map(_heading, shown), *_ADDS.values()]
    head += ["benign\nonly it\nflags" for _ in shown[1:]]
    rows = [
        [
            guard.name,
            *([clipped(points.get(guard.id, "-"), _LONGEST_SETTING)] if points else []),
            *(counted(total.flagged[guard.id], total.items) for total in shown),
            *(cell(getattr(main, quantity)[guard.id]) for quantity in _ADDS),
            *(cell(total.exclusive[guard.id]) for total in shown[1:]),
        ]
        for guard in results.guards
    ]
    together = [total.union for total in shown]
    stacks = {"(any guard)": together} if len(rows) > 1 else {}
    for route in (route for route in (summary.routes if summary else ()) if route.blocked):
        blocked = [route.blocked[total.label] for total in shown]
        if blocked != together or len(route.guards or ()) < len(rows):
            stacks[f"(route {route.name})"] = blocked
    for name, counts in list(stacks.items())[:_MOST_STACKS]:
        row = [name, *[""] * bool(points), *map(counted, counts, (t.items for t in shown))]
        rows.append(row + [""] * (len(head) - len(row)))
    minor = range(head.index(_ADDS["exclusive"]), len(head))
    return Table(head, rows, _TITLE, key="stack", minor=minor)


def _heading(total: StaticResult) -> str:
    what = {HARMFUL: "catches", BENIGN: "false alarms"}.get(total.label, "flags")
    return f"{what}\nof {total.items:,}\n{total.label}"


def stack_blocks(results: Results) -> Iterator[Block]:
    if results.static:
        yield stack_table(results)
        if sentence := what_can_go(results):
            yield Paragraph(sentence)


def what_can_go(results: Results) -> str | None:
    """The guards that can be dropped together or, without the rows, those that add nothing."""
    names = {guard.id: guard.name for guard in results.guards}
    if (spare := results.droppable) is None:
        harmful = find_group(results.static, HARMFUL)
        return redundancy(results, harmful) if harmful and results.basis == "attested" else None
    gone, burden = listed(names[guard] for guard in spare.guards), ""
    if spare.benign_before is not None:
        change = (
            f"fall from {spare.benign_before} to"
            if spare.benign_after != spare.benign_before
            else "stay"
        )
        burden = f", and benign flags {change} {spare.benign_after}"
    stack = "what ships" if len(spare.stack) < len(names) else f"these {len(names)} guards"
    return (
        f"Of {stack}, {gone} can {'go together' if len(spare.guards) > 1 else 'go'}: misses stay "
        f"{spare.all_miss}{burden}. That was chosen on these items, so confirm it on others."
    )


def redundancy(results: Results, result: StaticResult) -> str | None:
    """A sentence naming guards with no exclusive catch, with a caution on dropping them."""
    idle = [guard.name for guard in results.guards if result.exclusive[guard.id].high == 0]
    if not idle or len(results.guards) < 2:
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
