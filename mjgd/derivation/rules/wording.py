"""A `block_if` tree as the text that gives it, and as a sentence."""

import json
import keyword
from collections.abc import Callable, Mapping

from mjgd.model.format.block_if import Term
from mjgd.model.format.stack import Step
from mjgd.model.wording import listed

_BINDING = {"or": 0, "and": 1, "sum": 2, "times": 3, "divide": 3, "negative": 4}
_TIGHTEST = 5
_RESERVED = ("stratum", "guard", "at_least", "min", "max", "logit")
_RELATIONS = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}


def rule_text(rule: Term, names: Mapping[str, str] = {}) -> str:
    """The Python expression that gives the rule. A guard goes by its id, or its `names` entry."""

    def spelt(guard: str) -> str:
        name = names.get(guard, guard)
        plain = name.isidentifier() and name not in _RESERVED and not keyword.iskeyword(name)
        return name if plain else f"guard({json.dumps(name, ensure_ascii=False)})"

    return _text(rule, spelt)


def _number(value: float | None) -> str:
    return repr(value).removesuffix(".0")


def _text(term: Term, spelt: Callable[[str], str]) -> str:
    def inner(operand: Term, binding: int) -> str:
        text = _text(operand, spelt)
        return text if _BINDING.get(operand.op, _TIGHTEST) >= binding else f"({text})"

    first, *rest = term.operands or [term]
    match term.op:
        case "flag" | "score":
            return spelt(str(term.guard))
        case "number":
            return _number(term.value)
        case "stratum":
            names = json.dumps(term.strata, ensure_ascii=False)
            return f"stratum in {names}" if (term.strata or [])[1:] else f"stratum == {names[1:-1]}"
        case "or" | "and":
            return f" {term.op} ".join(inner(each, _BINDING["sum"]) for each in term.operands)
        case "not":
            return f"not {_text(first, spelt)}"
        case "sum":
            later = (
                f" - {inner(each.operands[0], _BINDING['times'])}"
                if each.op == "negative"
                else f" + {inner(each, _BINDING['times'])}".replace(
                    " + -", " - ", each.op == "number"
                )
                for each in rest
            )
            return inner(first, _BINDING["times"]) + "".join(later)
        case "negative":
            return f"-{inner(first, _TIGHTEST)}"
        case "times":
            return f"{_number(term.value)}*{inner(first, _TIGHTEST)}"
        case "divide":
            return f"{inner(first, _BINDING['times'])}/{_number(term.value)}"
    operands = [_text(each, spelt) for each in term.operands]
    if term.test:
        return f" {term.op} ".join(operands)
    return f"{term.op}({', '.join([str(term.count), *operands] if term.count else operands)})"


def rule_words(rule: Term, names: Mapping[str, str]) -> str:
    """What follows "blocks if", with each guard under its name."""
    if rule.op == "or" and any(each.op == "and" for each in rule.operands):
        return ", or if ".join(_words(each, names) for each in rule.operands)
    return _words(rule, names)


def step_words(step: Step, names: Mapping[str, str]) -> str:
    """A step's guard, with any gate in front of it."""
    cases = []
    for case in step.when or ():
        tests = [f"stratum is {' or '.join(sorted(case.strata))}"] if case.strata else []
        if case.guard:
            decisions = " or ".join(sorted(case.decisions or ()))
            tests.append(f"{names.get(case.guard, case.guard)} gives {decisions}")
        cases.append(" and ".join(tests))
    when = f" if {'; or '.join(sorted(cases))}" if cases else ""
    return (
        names.get(step.guard, step.guard)
        + when
        + " (does not block)" * (step.on_flag == "continue")
    )


def _words(term: Term, names: Mapping[str, str], denied: str = "") -> str:
    if term.op == "not":
        return _words(term.operands[0], names, "not ")
    if term.guard:
        return f"{names[term.guard]} {'does not flag' if denied else 'flags'}"
    if term.strata:
        return f"the stratum is {denied}{' or '.join(term.strata)}"
    if term.test:
        left, right = (_text(side, names.__getitem__) for side in term.operands)
        verb = "scores" if term.operands[0].guard else "is"
        return f"{left} {verb} {_RELATIONS[term.op]} {right}"
    if all(each.op == "flag" for each in term.operands):
        *most, last = guards = [names[str(each.guard)] for each in term.operands]
        if term.count and term.count > 1:
            return f"at least {term.count} of {listed(guards)} flag"
        if term.op == "and" and most:
            return f"{listed(guards)} {'all' if most[1:] else 'both'} flag"
        return f"{', '.join(most)} or {last} flags" if most else f"{last} flags"
    parts = [
        f"({_words(each, names)})" if each.op in ("or", "and", "at_least") else _words(each, names)
        for each in term.operands
    ]
    if term.count:
        return f"at least {term.count} of these hold: {'; '.join(parts)}"
    return f" {term.op} ".join(parts)
