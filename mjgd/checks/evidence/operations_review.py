"""Check reported calls, latency and cost: recount them, or test that they are possible."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mjgd.checks.evidence.packet_rows import Evidence
from mjgd.checks.mismatch import mismatch
from mjgd.derivation.episodes.routes import PER_STEP, RouteTally
from mjgd.derivation.operations import (
    MEASURES,
    Values,
    Who,
    operation_results,
    percentiles,
    rank,
    recorded_values,
    route_calls,
    static_calls,
    summary,
    total_cost,
)
from mjgd.model.findings import Finding, finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.layouts import guard_column
from mjgd.model.format.operations import Calls, Cost, Latency
from mjgd.model.format.stack import Route
from mjgd.model.operating import PERCENTILES, CallCounts, OperationResult, Percentiles, Spend

_CALL_COUNTS = ("calls", "errors", "timeouts")
_NO_CALLS = CallCounts("recomputed", 0, 0, 0)
_COST_TOLERANCE = 1e-9


def _impossible(pointer: str, why: str) -> Finding:
    message = f"no set of calls gives this beside the rows at hand: {why}"
    return finding("reported-counts-impossible", message, pointer=pointer)


@dataclass
class _Unseen:
    """The rows of one route, or of the static run, that are not at hand item by item."""

    rows: int = 0
    steps: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    unreported: set[str] = field(default_factory=set)  # the counts by step that some group lacks


class OperationsReview:
    """One pass over the operations, which gives both the findings and the results."""

    def __init__(self, disclosure: Disclosure, evidence: Evidence, routes: RouteTally) -> None:
        self._disclosure, self._evidence, self._route_tally = disclosure, evidence, routes
        self._reported = disclosure.operations
        self._unseen = self._unseen_rows()
        self._routes = {route.name: route for route in disclosure.routes}
        self._parts: dict[str, dict[Who, Any]] = {name: {} for name in ("calls", *MEASURES)}
        self.findings = list(self._calls())
        for measure in MEASURES:
            self.findings += self._measure(measure)

    def results(self) -> tuple[OperationResult, ...]:
        return operation_results(self._disclosure.guard_ids, self._parts)

    def _unseen_rows(self) -> defaultdict[str | None, _Unseen]:
        reported = self._disclosure.reported
        unseen: defaultdict[str | None, _Unseen] = defaultdict(_Unseen)
        at_hand = sum(held.listed.rows for held in self._evidence.of_kind("decisions"))
        unseen[None].rows = max(0, sum(entry.items for entry in reported.static) - at_hand)
        for entry in reported.route:
            seen = self._route_tally.groups.get((entry.route, entry.label, entry.stratum))
            if (rows := entry.items - (seen.items if seen else 0)) > 0:
                route = unseen[entry.route]
                route.rows += rows
                for name in PER_STEP:
                    if getattr(entry, name) is None:
                        route.unreported.add(name)
                    else:
                        route.steps[name].update(getattr(entry, name))
                        route.steps[name].subtract(getattr(seen, name, None))
        return unseen

    def _calls(self) -> Iterator[Finding]:
        disclosure = self._disclosure
        items = [(entry.stratum, entry.items) for entry in disclosure.reported.static]
        recounted = sum(count for _, count in items) == self._evidence.tally.items.total()
        unknown = disclosure.missingness.static
        counted = static_calls(
            disclosure, items, unknown, "recomputed" if recounted else "attested"
        )
        counted |= route_calls(self._route_tally)
        known = self._parts["calls"]
        known |= {w: c for w, c in counted.items() if w[0] is None or not self._unseen[w[0]].rows}
        left: defaultdict[str, dict[str | None, tuple[str, list[int]]]] = defaultdict(dict)
        for index, entry in enumerate(self._reported.calls):
            here, who = f"/operations/calls/{index}", (entry.route, entry.guard)
            seen = counted.get(who, _NO_CALLS)
            if entry.route is None or not self._unseen[entry.route].rows:
                for name in _CALL_COUNTS:
                    yield from mismatch(f"{here}/{name}", getattr(entry, name), getattr(seen, name))
            else:
                known[who] = CallCounts("attested", entry.calls, entry.errors, entry.timeouts)
                left[entry.route][entry.guard] = here, _less(entry, seen)
        for route, entries in left.items():
            each = [counts for guard, (_, counts) in entries.items() if guard]
            for guard, (here, counts) in entries.items():
                if why := self._withheld_calls(self._routes[route], guard, counts, each):
                    yield _impossible(here, why)

    def _withheld_calls(
        self, route: Route, guard: str | None, counts: list[int], each: list[list[int]]
    ) -> str | None:
        unseen, guards = self._unseen[route.name], self._disclosure.guards
        members = [g for g in guards if guard in (g.id, None)]
        calls, failures = counts[0], counts[1] + counts[2]
        flagged, closed, exposed = (
            sum(unseen.steps[name][member.id] for member in members) for name in PER_STEP
        )
        most = 0 if route.topology in ("opaque", "none") else unseen.rows * len(members)
        if min(counts) < 0 or not failures + flagged <= calls <= most:
            return "its calls are too few for its flags and failures, or too many for the items"
        if closed > failures:
            return "more items are blocked by failures than there are failures"
        if "exposure" not in unseen.unreported and calls != exposed:
            return "its calls are not the route's exposure"
        decides = route.topology != "parallel" and route.block_if is None
        always = decides and all(member.on_failure == "closed" for member in members)
        if always and "blocked_by_failure" not in unseen.unreported and closed != failures:
            return "it fails closed, so each of its failures blocks an item"
        if guard is None:
            whole = len(each) == len(route.steps or guards)
            sums = [sum(part[at] for part in each) for at in range(len(counts))]
            if sums != counts if whole else any(map(int.__gt__, sums, counts)):
                return "the route's counts are not the sums of its guards'"
        return None

    def _measure(self, measure: str) -> Iterator[Finding]:
        known = self._parts[measure]
        reported = {
            (entry.route, entry.guard): (f"/operations/{measure}/{index}", entry)
            for index, entry in enumerate(getattr(self._reported, measure) or ())
        }
        guard_ids = self._disclosure.guard_ids
        for who, values in recorded_values(guard_ids, self._evidence, self._route_tally, measure):
            if not self._unseen[who[0]].rows:
                known[who] = summary(measure, values, self._reported.cost_unit)
            if who in reported:
                yield from self._confirm(measure, *reported.pop(who), values)
        for here, entry in reported.values():
            yield from self._confirm(measure, here, entry, np.zeros(0))

    def _most_withheld_values(self, entry: Latency | Cost, seen: int) -> int:
        """How many more values the withheld rows can hold. A skipped guard has none."""
        unseen, guard = self._unseen[entry.route], entry.guard
        if guard and entry.route is None and (calls := self._parts["calls"].get((None, guard))):
            unknown = self._disclosure.missingness.static.get(guard, {})
            return min(unseen.rows, int(calls.calls) + unknown.get("not_recorded", 0) - seen)
        if guard and entry.route and "exposure" not in unseen.unreported:
            return unseen.steps["exposure"][guard]
        return unseen.rows

    def _rows_without_cost(self, entry: Cost) -> int:
        """The rows of the listed tensors that withhold this entry's column."""
        kind = "decisions" if entry.route is None else "routes"
        column = guard_column(entry.guard, "cost") if entry.guard else "cost"
        tensors = (tensor for tensor in self._disclosure.tensors if tensor.kind == kind)
        return sum(tensor.rows for tensor in tensors if column in tensor.columns_withheld)

    def _confirm(
        self, measure: str, here: str, entry: Latency | Cost, seen: Values
    ) -> Iterator[Finding]:
        unseen, withheld = self._unseen[entry.route].rows, entry.measured - len(seen)
        room = self._most_withheld_values(entry, len(seen))
        if isinstance(entry, Cost) and (rows := self._rows_without_cost(entry)):
            unseen, room = unseen + rows, unseen + rows
        if not unseen and withheld:
            yield from mismatch(f"{here}/measured", entry.measured, len(seen))
        elif not 0 <= withheld <= room:
            why = (
                f"they have {len(seen):,} values, and the withheld rows have room for {room:,} more"
            )
            yield _impossible(f"{here}/measured", why)
        elif isinstance(entry, Cost):
            total = total_cost(seen)
            if not math.isclose(entry.total, total, rel_tol=_COST_TOLERANCE) and (
                not withheld or entry.total < total
            ):
                yield from mismatch(f"{here}/total", entry.total, total)
        elif not withheld:
            for name, value in percentiles(seen).items():
                yield from mismatch(f"{here}/{name}", getattr(entry, name), value)
        elif not _percentiles_possible(entry, seen):
            yield _impossible(here, f"no {withheld:,} further values give these percentiles")
        if unseen:
            self._parts[measure][entry.route, entry.guard] = (
                Spend("attested", entry.measured, entry.total, self._reported.cost_unit)
                if isinstance(entry, Cost)
                else Percentiles(
                    "attested", entry.measured, *(getattr(entry, p) for p in PERCENTILES)
                )
            )


def _less(entry: Calls, seen: CallCounts) -> list[int]:
    return [getattr(entry, name) - getattr(seen, name) for name in _CALL_COUNTS]


def _percentiles_possible(entry: Latency, seen: Values) -> bool:
    """Whether some withheld values give these percentiles, placed from the lowest up."""
    placed, last = 0, -1.0
    for name, percentile in PERCENTILES.items():
        value, wanted = getattr(entry, name), rank(percentile, entry.measured)
        below, up_to = np.searchsorted(seen, value), np.searchsorted(seen, value, side="right")
        if value < last or (value > last and below + placed >= wanted):
            return False
        placed, last = max(placed, wanted - int(up_to)), value
    return placed <= entry.measured - len(seen)
