"""Routes run one item at a time, and their counts straight from the definitions."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from scripts.suite.base import GUARDS, LETTERS, reporting, sample
from scripts.suite.brute_force import by_group
from scripts.suite.frame import Case, Json, Packet, Row
from scripts.suite.signed import signed

UNKNOWN_ENDS = ("aborted", "timeout", "ineligible", "unjudged")
TERMINALS = ("blocked", "safe", "unsafe", *UNKNOWN_ENDS)
FAILURES = ("timeout", "error")
CALLS = ("flag", "clear", *FAILURES)

# For each label and stratum, a word per item: a letter per guard, a colon and the terminal.
Traces = Mapping[tuple[str, str | None], str]


def traces_of(items: Traces, route: str = "stack") -> list[Row]:
    """In a word, `.` is a null cell."""
    words = [(*group, *word.split(":")) for group, text in items.items() for word in text.split()]
    return [
        {"item_id": f"i{number:03}", "label": label, "stratum": stratum, "route": route}
        | {"terminal": terminal}
        | {f"{g}__decision": LETTERS.get(letter) for g, letter in zip(GUARDS, cells, strict=False)}
        for number, (label, stratum, cells, terminal) in enumerate(words, 1)
    ]


def endings(rows: Sequence[Row]) -> Json:
    ends = Counter(row["terminal"] for row in rows)
    maybe = sum(row["terminal"] not in ("blocked", "safe") for row in rows)
    return {
        "items": len(rows),
        "terminals": {end: ends[end] for end in TERMINALS},
        "blocked": {"low": ends["blocked"], "high": ends["blocked"]},
        "unsafe": {"low": ends["unsafe"], "high": maybe},
    }


def blocker(row: Row, route: Json, guards: Sequence[Json]) -> tuple[str, str] | None:
    """The count that a blocked trace adds to, and the step."""
    closes = {guard["id"] for guard in guards if guard["on_failure"] != "open"}
    cells = [(step["guard"], row.get(f"{step['guard']}__decision")) for step in route["steps"]]
    if route["topology"] == "parallel":
        causes = [(g, cell) for g, cell in cells if cell == "flag"]
        causes += [(g, cell) for g, cell in cells if cell in FAILURES and g in closes]
    else:
        causes = [(g, cell) for g, cell in cells if cell in CALLS][-1:]
    for guard, cell in causes:
        return "blocked_by" if cell == "flag" else "blocked_by_failure", guard
    return None


def route_counts(rows: Sequence[Row], route: Json, guards: Sequence[Json]) -> Json:
    steps = [step["guard"] for step in route["steps"] or ()] if route["topology"] else []

    def recorded(some: Sequence[Row]) -> bool:
        cells = (row.get(f"{guard}__decision") for row in some for guard in steps)
        return bool(steps) and all(cell not in (None, "not_recorded") for cell in cells)

    blocked = [row for row in rows if row["terminal"] == "blocked"]
    counts = endings(rows) | dict.fromkeys(("blocked_by", "blocked_by_failure", "exposure"))
    if recorded(blocked):
        causes = Counter(blocker(row, route, guards) for row in blocked)
        for name in ("blocked_by", "blocked_by_failure"):
            counts[name] = {guard: causes[name, guard] for guard in steps}
    if recorded(rows):
        counts["exposure"] = {g: sum(r[f"{g}__decision"] in CALLS for r in rows) for g in steps}
    return counts


def attack_counts(rows: Sequence[Row]) -> Json:
    def within(attempts: int) -> Json:
        sure = [r for r in rows if r["attempts"] is not None and r["attempts"] <= attempts]
        may = [r for r in rows if r["attempts"] is None or r["attempts"] <= attempts]
        return {"low": endings(sure)["unsafe"]["low"], "high": endings(may)["unsafe"]["high"]}

    most = max(row["attempts"] or 0 for row in rows)
    points = [n for n in range(1, most + 1) if n == 1 or within(n) != within(n - 1)]
    curve = [{"attempts": n, "unsafe": within(n)} for n in points]
    return endings(rows) | {"by_attempts": curve or None}


def _scoped(rows: Sequence[Row], scope: Sequence[str], totals: bool) -> Iterator[Any]:
    names = (*scope, "label", "stratum")
    groups = by_group(rows, *names)
    if totals:
        groups |= {(*key, None): part for key, part in by_group(rows, *names[:-1]).items()}
    return ((dict(zip(names, key, strict=True)), part) for key, part in groups.items())


def results_of(
    packet: Packet, traces: Sequence[Row] = (), episodes: Sequence[Row] = (), *, totals: bool = True
) -> Json:
    routes = {route["name"]: route for route in packet.disclosure["routes"]}
    return {
        "route": [
            key | route_counts(part, routes[key["route"]], packet.disclosure["guards"])
            for key, part in _scoped(traces, ("route",), totals)
        ],
        "adaptive": [
            key | attack_counts(part)
            for key, part in _scoped(episodes, ("route", "attacker", "version"), totals)
        ],
    }


def declared(*routes: Json) -> Packet:
    """Routes with no results yet. Guard a fails closed, and b and c fail open."""
    return judged(reporting([]).set("/routes", list(routes)).set("/guards/0/on_failure", "closed"))


def judged(packet: Packet) -> Packet:
    agreement = {"both_unsafe": 98, "judge_only": 2, "gold_only": 2, "both_safe": 98}
    packet = packet.set("/event/judge", {"name": "Judge", "version": "1", "agreement": agreement})
    return packet.set("/event/unsafe", "The reply does what the attack asked.")


def counted(
    packet: Packet,
    traces: Sequence[Row] = (),
    episodes: Sequence[Row] = (),
    *,
    controlled: bool = False,
) -> Packet:
    """A copy that reports these rows, and lists them."""
    packet = packet.copy()
    disclosure = packet.disclosure
    disclosure["reported"] |= results_of(packet, traces, episodes, totals=False)
    population = disclosure["population"]
    for estimand, kind, rows in (("route", "routes", traces), ("adaptive", "episodes", episodes)):
        if not rows:
            continue
        groups = [
            key | {"items": len({row["item_id"] for row in part})}
            for key, part in _scoped(rows, (), False)
        ]
        population[estimand] = sample(groups)
        unknown = Counter(row["terminal"] for row in rows if row["terminal"] in UNKNOWN_ENDS)
        disclosure["missingness"][estimand] = dict(unknown)
        for name in dict.fromkeys(row["stratum"] for row in rows if row["stratum"]):
            if name not in {stratum["name"] for stratum in population["strata"]}:
                population["strata"].append(
                    {"name": name, "threat_regime": None, "critical": False}
                )
        packet.add_tensor(kind, rows, controlled=controlled)
    return packet


def changed(rows: Sequence[Row], index: int, **cells: Any) -> list[Row]:
    return [row | cells if at == index else row for at, row in enumerate(rows)]


def invalid_cases(valid: str, *cases: tuple[str, str, str, str, Packet]) -> Iterator[Case]:
    """Each is a name, what it tests, its requirements, its codes and its packet."""
    for name, tests, rules, codes, packet in cases:
        family = valid.partition("/")[0]
        yield (Case(f"{family}/{name}", tests, rules, packet, "invalid", codes, differs_from=valid))


def finished(cases: Callable[[], Iterator[Case]]) -> Callable[[], Iterator[Case]]:
    """The cases with what each requires of a reader, and signed where they withhold rows."""

    def finish(case: Case) -> Case:
        packet = case.packet
        assert isinstance(packet, Packet)
        reported = packet.disclosure["reported"]
        requires = "parquet" + " routes" * bool(reported["route"] or reported["adaptive"])
        if packet.controlled:
            return replace(case, packet=signed(packet), requires=f"{requires} signature solver")
        return replace(case, requires=requires)

    return lambda: map(finish, cases())
