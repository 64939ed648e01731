"""The ways in which a `block_if` tree can fail to be a rule."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mjgd.model.format.block_if import Term
from mjgd.model.format.stack import Guard
from mjgd.model.limits import MAX_RULE_DEPTH, MAX_RULE_TERMS, MAX_TESTS
from mjgd.model.vocabulary import COMPARE
from mjgd.model.wording import listed

_BAND = "cheap >= 0.9 or (cheap >= 0.1 and judge)"
TOO_MANY_TESTS = f"the rules have more than {MAX_TESTS} different comparisons"
_CONDITIONS = ("or", "and", "at_least", "not", "flag", "stratum", *COMPARE)
_NUMBERS = ("score", "number", "sum", "negative", "times", "divide", "min", "max", "logit")


class _Shape(NamedTuple):
    keys: set[str]  # beside `op`
    operands: tuple[str, ...] = ()  # the `op` that each may have
    size: int | None = None  # how many operands, if that is fixed


_SHAPES = {
    **dict.fromkeys(("or", "and"), _Shape({"of"}, _CONDITIONS)),
    "at_least": _Shape({"of", "count"}, _CONDITIONS),
    "not": _Shape({"of"}, ("flag", "stratum"), 1),
    **dict.fromkeys(("flag", "score"), _Shape({"guard"})),
    "stratum": _Shape({"strata"}),
    **dict.fromkeys(COMPARE, _Shape({"of", "test"}, _NUMBERS, 2)),
    "number": _Shape({"value"}),
    **dict.fromkeys(("sum", "min", "max"), _Shape({"of"}, _NUMBERS)),
    **dict.fromkeys(("negative", "logit"), _Shape({"of"}, _NUMBERS, 1)),
    **dict.fromkeys(("times", "divide"), _Shape({"of", "value"}, _NUMBERS, 1)),
}


class Fault(NamedTuple):
    term: Term
    problem: str
    fix: str


def first_fault(rule: Term, guards: Mapping[str, Guard]) -> Fault | None:
    """Why a tree is no rule over these guards. Each check relies on those before it."""
    if sum(1 for _ in rule.walk()) > MAX_RULE_TERMS or _depth(rule) > MAX_RULE_DEPTH:
        problem = f"a rule has at most {MAX_RULE_TERMS:,} terms, {MAX_RULE_DEPTH} levels deep"
        return Fault(rule, problem, "Shorten it.")
    return (
        next(_shape_faults(rule, _CONDITIONS), None)
        or next(_direction_faults(rule, guards), None)
        or _guardless_block(rule)
    )


def pointer_within(rule: Term, term: Term) -> str:
    """The JSON pointer from a rule to one of its terms."""
    for place, operand in enumerate(() if rule is term else rule.operands):
        if any(each is term for each in operand.walk()):
            return f"/of/{place}{pointer_within(operand, term)}"
    return ""


def _depth(term: Term) -> int:
    return 1 + max(map(_depth, term.operands), default=0)


def _shape_faults(term: Term, allowed: tuple[str, ...]) -> Iterator[Fault]:
    shape, see = _SHAPES[term.op], "See spec/rules.md."
    if term.op not in allowed:
        yield Fault(term, f"`{term.op}` cannot stand here", f"Use one of {', '.join(allowed)}.")
    if {key for key, value in term if value is not None} != {"op", *shape.keys}:
        yield Fault(term, f"`{term.op}` takes {listed(sorted(shape.keys))}, and no more", see)
    if shape.size not in (None, len(term.operands)):
        yield Fault(term, f"`{term.op}` takes exactly {shape.size} operands", see)
    if term.count and term.count > len(term.operands):
        problem = f"{term.count} of {len(term.operands)} can never hold"
        yield Fault(term, problem, "Lower the number, or list more guards.")
    if term.op in ("times", "divide") and term.value == 0:
        yield Fault(term, "a factor or divisor cannot be 0", "Leave this part out.")
    if term.test and not term.guards:
        yield Fault(term, "this compares two numbers, and no score", "Name a guard on one side.")
    for operand in term.operands:
        yield from _shape_faults(operand, shape.operands)


def _direction_faults(rule: Term, guards: Mapping[str, Guard]) -> Iterator[Fault]:
    """A flag counts as a score on the side where its guard flags, if that side is declared."""
    seen: dict[tuple[str, str], int] = {}
    for term, sign in rule.directions():
        guard, reading = guards[str(term.guard)], term.op
        if reading == "flag" and guard.flag_side:
            reading, sign = "score", sign * guard.flag_side
        if seen.setdefault((guard.id, reading), sign) != sign:
            yield Fault(
                term,
                f"{guard.name} is used in both directions, so an unknown answer would have no "
                "worst case",
                f"Let one side of each guard lead towards a block. Write a band as `{_BAND}`.",
            )


def _guardless_block(rule: Term) -> Fault | None:
    def holds(term: Term) -> bool:
        """With no flag and no test true, in whichever stratum."""
        if term.op in ("not", "stratum"):
            return True
        needed = term.count or (len(term.operands) if term.op == "and" else 1)
        return not term.test and sum(map(holds, term.operands)) >= needed

    if not holds(rule):
        return None
    problem = "this blocks some items even if no guard flags and no comparison holds"
    return Fault(rule, problem, 'Join it to a guard: `stratum == "en" and a`, or `a and not b`.')
