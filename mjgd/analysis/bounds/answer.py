"""The answer of `bounds`: ranges, claims, conflicts and witnesses, from the solver."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mjgd.analysis.bounds import sentences as words
from mjgd.analysis.bounds.clashes import rate_clash, row_clash, stack_clash
from mjgd.analysis.bounds.joint import Counts, Joint, Node
from mjgd.analysis.bounds.printed_numbers import (
    COMPLEMENTS,
    PrintedFact,
    PrintedMetric,
    PrintedNumbers,
    PrintedTable,
)
from mjgd.analysis.bounds.printed_values import denominators
from mjgd.analysis.bounds.rates import as_rate, in_rates
from mjgd.analysis.bounds.result import (
    Bounds,
    Claim,
    ClaimStatus,
    Number,
    OpenQuestion,
    Rounding,
    UnreachableRate,
    witness_column,
)
from mjgd.derivation.solver.budget import Budget, OutOfTime
from mjgd.derivation.solver.facts import UNION, Fact, Quantity, members, range_of, simplest
from mjgd.derivation.solver.minimal import minimal_clash
from mjgd.derivation.solver.printed import Tables
from mjgd.derivation.static.totals import static_result
from mjgd.derivation.statistics.intervals import with_intervals
from mjgd.model.counts import StaticCounts
from mjgd.model.errors import LimitError, SolverError
from mjgd.model.ranges import Range
from mjgd.model.results import Results
from mjgd.model.vocabulary import BENIGN, HARMFUL

if TYPE_CHECKING:
    from mjgd.analysis.bounds.block_if import PrintedRule


class _Solver:
    """Solver queries for one set of items and guards, under one time limit."""

    def __init__(self, numbers: PrintedNumbers, budget: Budget) -> None:
        self.numbers, self.budget = numbers, budget
        self._given = self.tables(numbers.facts)

    def tables(self, facts: Sequence[Fact], items: int | None = None) -> Tables:
        items = self.numbers.items if items is None else items
        return Tables(items, len(self.numbers.guards), facts, self.budget)

    def given(self, *more: Fact) -> Tables:
        return self.tables([*self.numbers.facts, *more]) if more else self._given


def answer(
    table: PrintedTable,
    rounding: Rounding,
    witness: bool,
    budget: Budget,
    notes: Sequence[str],
    rule: "PrintedRule | None" = None,
) -> Bounds:
    sides = table.sides.values()
    given = [n for side in sides for n in (side.denominator, *(s.number for s in side.statements))]
    if table.counted:
        notes = [*notes, *dict.fromkeys(note for side in sides for note in _ambiguity_notes(side))]
    given += [metric.number for metric in _narrowing(table)]
    found = Bounds(table.guards, given=tuple(given), notes=tuple(notes))
    if (impossible := _impossible(found, table, rounding, budget)) is not None:
        stacks = any(len(n.guards) != 1 for n in impossible.conflict if n.name != "items")
        found = replace(impossible, notes=(*impossible.notes, words.innocent_causes(stacks)))
    else:
        found = _possible(found, table, rounding, witness, budget, rule)
    found = found if table.counted else in_rates(found)
    # These sentences take the stack to be the union.
    return replace(found, established=(), not_established=(), open_questions=()) if rule else found


def _impossible(
    found: Bounds, table: PrintedTable, rounding: Rounding, budget: Budget
) -> Bounds | None:
    for side in table.sides.values():
        if not (solver := _Solver(side, budget)).given().feasible():
            return _with_conflict(found, solver, side.statements, rounding, table.counted)
    if not table.metrics:
        return None
    clash = row_clash(table, budget)
    if not clash and Joint.of(table, table.metrics, budget).example() is None:
        clash = stack_clash(table, budget)
    if not (clash or table.counted):
        clash = rate_clash(table)
    if not clash:
        return None
    denominators = (side.denominator for side in table.sides.values())
    return replace(found, conflict=(*denominators, *clash[0]), reason=clash[1])


def _narrowing(table: PrintedTable) -> list[PrintedMetric]:
    """The metrics in use. With no benign count, they only check a row that has its own count."""
    if not (table.metrics and table.counted) or BENIGN in table.sides:
        return list(table.metrics)
    guards = len(table.guards)
    own = {simplest(s.quantity, guards) for s in table.sides[HARMFUL].statements}
    return [metric for metric in table.metrics if simplest(metric.quantity, guards) not in own]


def _with_rows(
    side: PrintedNumbers, label: str, root: Node, counts: StaticCounts
) -> PrintedNumbers:
    """The numbers of one label, with the counts that the metrics imply."""
    implied = {row: getattr(box, label) for row, box in root.items()} | {UNION: counts.union}
    names, more = [guard.name for guard in side.guards], []
    for row, count in implied.items():
        mask = 0 if row == UNION else members(row, len(names)) or 0
        about = tuple(name for g, name in enumerate(names) if mask >> g & 1)
        option = {0: "union", 1: "flagged"}.get(len(about), "any")
        number = Number(option, about, f"{count.low}..{count.high}", count, label=side.label)
        more.append(PrintedFact(number, row, None))
    return replace(side, statements=(*side.statements, *more))


def _possible(
    found: Bounds,
    table: PrintedTable,
    rounding: Rounding,
    witness: bool,
    budget: Budget,
    rule: "PrintedRule | None",
) -> Bounds:
    sides, counts, tight = dict(table.sides), Counts(), True
    joint = Joint.of(table, metrics, budget) if (metrics := _narrowing(table)) else None
    if joint and (root := joint.narrowed(joint.boxes())):
        counts, tight = joint.ranges(root)
        sides |= {label: _with_rows(sides[label], label, root, c) for label, c in counts.items()}
    solvers = {label: _Solver(side, budget) for label, side in sides.items()}
    first = next(iter(solvers.values()))
    claims = tuple(_judge(first, claim) for claim in first.numbers.claims)
    found = replace(found, claims=claims, witness=_witness(solvers, joint) if witness else None)
    for claim, statement in zip(claims, first.numbers.claims, strict=True):
        if claim.status == "impossible" and not found.conflict:
            statements = [*first.numbers.statements, statement]
            found = _with_conflict(found, first, statements, rounding, table.counted)

    if rule:
        stacks = (rule.result(label, s.numbers.items, s.given()) for label, s in solvers.items())
        found = replace(found, stacks=tuple(stacks), blocks_if=rule.words)

    # The ranges come last: only they remain useful if time runs out.
    names, ids = [g.name for g in table.guards], [g.id for g in table.guards]
    established, doubts, results = [], [], []
    for label, solver in solvers.items():
        if label not in counts:
            counts[label], finished = solver.given().counts()
            tight &= finished
        gain = None
        with suppress(OutOfTime):
            gain = solver.given().least_gain(counts[label])
        prefix = f"{label.capitalize()}: " if len(solvers) > 1 else ""
        established += [prefix + s for s in words.established(counts[label], names, label, gain)]
        if solver is first:
            doubts = [prefix + s for s in words.not_established(counts[label], names, label, gain)]
        results.append(static_result(ids, label, None, counts[label], "attested"))
    static = Results(table.guards, tuple(results))
    note = f"The solver's {budget.seconds:g} seconds ran out. Raise --time-limit for tight ranges."
    if not budget.spent and joint:
        note = "Some ends were not proved to be attained. Raise --time-limit to search longer."
    questions = _open_questions(first.numbers, counts[next(iter(solvers))])
    return replace(
        found,
        static=(with_intervals(static) if table.counted else static).static,
        tight=tight,
        established=tuple(established),
        not_established=(*doubts, words.beyond_the_table(list(solvers))) if tight else (),
        open_questions=tuple(questions if tight else ()),
        notes=found.notes if tight else (*found.notes, note),
    )


def _ambiguity_notes(numbers: PrintedNumbers) -> Iterator[str]:
    """Notes on values that are valid, but may not be read as the user meant."""
    rates = [statement.rate for statement in numbers.statements if statement.rate]
    coarse = any(numbers.items * rate.step >= 2 for rate in rates)
    # Beside a rate of its own, a cell is plainly a count.
    rated = {s.quantity for s in numbers.statements if s.rate and s.number.cell}
    for number in (s.number for s in numbers.statements if s.quantity not in rated):
        if number.value == "1" and rates:
            yield f"{number} is read as one item. For a rate, write it as 1.00 or 100%."
        if number.value == "0" and coarse:
            yield f"{number} is read as exactly none. For a rounded rate, write it as 0.00 or 0%."
    spellings: dict[str, str] = {}
    for guard in numbers.guards:
        if (other := spellings.setdefault(guard.name.casefold(), guard.name)) != guard.name:
            yield f"{other} and {guard.name} are read as two guards."


def _allowed(tables: Tables, statement: PrintedFact, items: int) -> Range:
    span = tables.span(statement.quantity)
    return span.complement(items) if statement.number.name in COMPLEMENTS else span


def _judge(solver: _Solver, claim: PrintedFact) -> Claim:
    items, claimed = solver.numbers.items, claim.number.count
    allowed = _allowed(solver.given(), claim, items)
    status: ClaimStatus = "impossible"
    if claimed and claimed.low <= allowed.high and allowed.low <= claimed.high:
        # Both ends are attained, but a count between them may not be.
        ends = [claimed.low <= end <= claimed.high for end in (allowed.low, allowed.high)]
        if all(ends):
            status = "established"
        elif any(ends) or solver.given(claim.fact(items)).feasible():
            status = "not_established"
    return Claim(claim.number, status, allowed)


def _witness(solvers: dict[str, _Solver], joint: Joint | None) -> tuple[dict[str, str | int], ...]:
    """For each end of the first label's all-miss, items of every label that give the numbers."""
    main, first = next(iter(solvers.items()))
    union = first.given().span(UNION)
    columns = [witness_column(guard.id) for guard in first.numbers.guards]
    rows: list[dict[str, str | int]] = []
    for end, flagged in (("low", union.high), ("high", union.low)):
        at_end = Fact(UNION, flagged, flagged)
        tables = {label: s.given() for label, s in solvers.items()} | {main: first.given(at_end)}
        if joint:
            pinned = replace(joint, facts={**joint.facts, main: [*joint.facts[main], at_end]})
            if (node := pinned.example(exact=True)) is None:
                raise OutOfTime(joint.budget)  # the end was not proved tight
            tables = {label: pinned.tables(node, label) for label in solvers}
        for label, each in tables.items():
            if (table := each.example()) is None:
                raise SolverError("the solver found no table for an end that it had reached")
            for mask, count in sorted(table.items(), key=lambda entry: (-entry[1], entry[0])):
                cells = {c: "flag" if mask >> g & 1 else "clear" for g, c in enumerate(columns)}
                rows.append({"end": end, "label": label, **cells, "count": count})
    return tuple(rows)


def _with_conflict(
    found: Bounds,
    solver: _Solver,
    statements: Sequence[PrintedFact],
    rounding: Rounding,
    counted: bool,
) -> Bounds:
    numbers, items, guards = solver.numbers, solver.numbers.items, len(solver.numbers.guards)
    if no_count := [(s.number, s.rate) for s in statements if s.rate and not s.number.count]:
        unreachable = tuple(
            UnreachableRate(number, rate.nearest(items), denominators([rate], items, rounding))
            for number, rate in no_count
        )
        for_all = denominators([s.rate for s in statements if s.rate], items, rounding)
        truncated = all(rate.counts(items, "any") for _, rate in no_count)
        return replace(
            found,
            conflict=(numbers.denominator, no_count[0][0]),
            reason=words.unreachable_rate_reason(unreachable, items, for_all, truncated),
            unreachable_rates=unreachable,
        )

    facts = [statement.fact(items) for statement in statements]
    needs_items, kept, minimal = minimal_clash(
        items, guards, facts, lambda count, chosen: solver.tables(chosen, count).feasible()
    )
    culprits, facts = [statements[i] for i in kept], [facts[i] for i in kept]
    conflict = [statement.number for statement in culprits]
    names = [guard.name for guard in numbers.guards]
    reason = None
    if minimal and counted:
        reason = words.simple_conflict_reason(conflict, facts, items, names)
    if reason is None and minimal and all(number.count for number in conflict):
        reason = _reason_from_other_numbers(solver, culprits, counted)
    # A rate, or a count of misses, says nothing without the number of items.
    needs_items |= any(s.rate or s.number.name in COMPLEMENTS for s in culprits)
    unsure = "The solver could not check that each number of the conflict is needed for it."
    return replace(
        found,
        conflict=(numbers.denominator, *conflict) if needs_items else tuple(conflict),
        reason=reason or "No table of items gives all of these numbers.",
        notes=found.notes if minimal else (*found.notes, unsure),
    )


def _reason_from_other_numbers(
    solver: _Solver, culprits: Sequence[PrintedFact], counted: bool
) -> str | None:
    items = solver.numbers.items
    suspect = max(reversed(culprits), key=lambda s: (s.number.claimed, s.quantity == UNION))
    others = solver.tables([s.fact(items) for s in culprits if s is not suspect])
    try:
        allowed = _allowed(others, suspect, items)
    except (LimitError, SolverError):
        return None
    if counted:
        return words.range_conflict_reason(suspect.number, allowed)
    rates = words.rate_range(as_rate(allowed), digits=2)
    return f"In place of {suspect.number}, the others allow only {rates}, on any number of items."


def _open_questions(numbers: PrintedNumbers, counts: StaticCounts) -> Iterator[OpenQuestion]:
    """The inexact quantities among all-miss, the exclusive counts and the claims."""
    names = [guard.name for guard in numbers.guards]
    if not counts.union.exact:
        yield OpenQuestion("all_miss", None, counts.all_miss, ("--union",))
    asked = [Quantity("exclusive", g) for g in range(len(names))]
    for quantity in dict.fromkeys(asked + [claim.quantity for claim in numbers.claims]):
        kind, g = quantity
        if quantity == UNION or range_of(counts, quantity).exact:
            continue
        terms = {
            "exclusive": [UNION, Quantity("leave_one_out", g)],
            "residual": [Quantity("prefix_union", h) for h in (g - 1, g) if h >= 0],
        }.get(kind, [quantity])
        unknown = [term for term in terms if not range_of(counts, term).exact]
        options = tuple(_option_for(term, names) for term in unknown)
        yield OpenQuestion(kind, names[g], range_of(counts, quantity), options)


def _option_for(quantity: Quantity, names: Sequence[str]) -> str:
    kind, g = simplest(quantity, len(names))
    if kind == "prefix_union":
        return "--any " + ",".join(names[: g + 1])
    if kind == "union":
        return "--union"
    return f"--{'flagged' if kind == 'flagged' else 'without'} {names[g]}"
