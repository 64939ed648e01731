"""Parse the text of a `block_if` into its tree. The text is never run."""

import ast
import hashlib
import math
import re
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any

from mjgd.derivation.rules.faults import first_fault
from mjgd.derivation.rules.score_tests import logit
from mjgd.model.errors import InputError
from mjgd.model.format.base import is_blank
from mjgd.model.format.block_if import Term
from mjgd.model.format.stack import Guard
from mjgd.model.limits import MAX_NAME_LENGTH, MAX_RULE_DEPTH, MAX_RULE_LENGTH
from mjgd.model.names import GuardName, did_you_mean, find_guard
from mjgd.model.wording import some

_COMPARISONS = {ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<="}
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
_EXAMPLES = "Write it as `a or b`, `at_least(2, a, b, c)` or `0.4*a + 0.6*b >= 0.5`."
_FUNCTIONS = "The functions are at_least, min, max, logit and guard."
_NAMES = 'Write - in a name as _, or write guard("any name").'
_TEXT_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|#.*""")
_SHOWN = 60  # characters either side of the place of a fault


def parse_rule(
    text: str, guards: Sequence[Guard], strata: Sequence[str] | None, place: str
) -> Term:
    """The tree of a rule. `strata` is None if they are not known yet. Raises InputError."""
    if not isinstance(text, str):
        raise InputError("a rule is text", place=place, fix=_EXAMPLES)
    if len(text) > MAX_RULE_LENGTH:
        problem = f"the rule has {len(text):,} characters, and the limit is {MAX_RULE_LENGTH:,}"
        raise InputError(problem, place=place, fix="Shorten it.")
    if is_blank(text):
        raise InputError("the rule is empty", place=place, fix=_EXAMPLES)
    return _Parser(text, guards, strata, place).rule()


def _number(value: float) -> Term:
    return Term.model_construct(op="number", value=value)


def _test(sign: Any, left: Term, right: Term) -> Term:
    """A comparison, named by its content. That of a `min` or `max` is one for each operand."""
    if left.op == "number" and right.op != "number":
        sign, left, right = _MIRRORED[sign], right, left
    if left.op in ("min", "max") and right.op == "number" and all(t.guards for t in left.operands):
        either = (left.op == "max") == (">" in sign)
        parts = [_test(sign, operand, right) for operand in left.operands]
        return Term.model_construct(op="or" if either else "and", of=parts)
    test = Term.model_construct(op=sign, of=[left, right])
    digest = hashlib.sha256(
        repr([(t.op, t.guard, t.value, len(t.operands)) for t in test.walk()]).encode()
    )
    return test.model_copy(update={"test": f"_{digest.hexdigest()[:12]}"})


class _Parser:
    def __init__(
        self, text: str, guards: Sequence[Guard], strata: Sequence[str] | None, place: str
    ) -> None:
        # In brackets, a rule may be indented and run over several lines.
        self._source, self._place = f"(\n{text}\n)", place
        self._guards, self._strata = guards, strata
        self._written_at: dict[int, ast.expr] = {}  # by the id() of a term
        self._depth = 0

    def rule(self) -> Term:
        self._refuse_dashed_names()
        try:
            tree = ast.parse(self._source, mode="eval").body
        except SyntaxError as error:
            where = error.lineno or 2, (error.offset or 1) - 1
            problem = f"this cannot be parsed: {error.msg}"
            raise self._error_at(*where, problem, self._syntax_advice()) from None
        except (ValueError, RecursionError, MemoryError):
            raise self._error_at(2, 0, "this cannot be parsed", _EXAMPLES) from None
        rule = self._condition(tree)
        if fault := first_fault(rule, {guard.id: guard for guard in self._guards}):
            raise self._error(self._written_at.get(id(fault.term), tree), fault.problem, fault.fix)
        return rule

    def _refuse_dashed_names(self) -> None:
        """Python would read the name `judge-2` as the score of `judge`, less 2."""
        for number, line in enumerate(self._source.split("\n"), 1):
            code = _TEXT_OR_COMMENT.sub(lambda text: " " * len(text[0]), line)
            for name in (n for g in self._guards for n in (g.id, g.name) if "-" in n):
                if found := re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", code, re.I):
                    problem = f"{name} is a guard, and here it would be a subtraction"
                    raise self._error_at(number, found.start(), problem, _NAMES)

    def _syntax_advice(self) -> str:
        if re.search(r"&&|\|\||\b(AND|OR|NOT)\b", self._source):
            return "Write `and`, `or` and `not`, in small letters."
        return f'{_EXAMPLES} Any other name is written guard("its name").'

    def _error(self, node: ast.expr, problem: str, fix: str) -> InputError:
        line = self._source.split("\n")[node.lineno - 1 :] or [""]
        before = line[0].encode()[: node.col_offset].decode(errors="ignore")  # `ast` counts bytes
        return self._error_at(node.lineno, len(before), problem, fix)

    def _error_at(self, line: int, column: int, problem: str, fix: str) -> InputError:
        lines = self._source.split("\n")[1:-1]
        if not 2 <= line <= len(lines) + 1:  # at one of the added brackets
            line, column = len(lines) + 1, len(lines[-1])
        start = max(0, column - _SHOWN)
        shown = lines[line - 2][start : column + _SHOWN].expandtabs(1)
        pointer = f"\n  {shown}\n  {' ' * (column - start)}^"
        return InputError(problem + pointer, place=self._place, fix=fix)

    def _term(self, node: ast.expr, op: Any, **keys: Any) -> Term:
        term = Term.model_construct(op=op, **keys)
        self._written_at[id(term)] = node
        return term

    def _nested(self, node: ast.expr, *, numeric: bool) -> Term:
        self._depth += 1
        if self._depth > 2 * MAX_RULE_DEPTH:
            raise self._error(node, "the rule is nested too deeply", "Shorten it.")
        term = self._arithmetic(node) if numeric else self._condition(node)
        self._depth -= 1
        if term.value is not None and not math.isfinite(term.value):
            raise self._error(node, "this number is too large", "Scale the rule down.")
        return term

    def _conditions(self, nodes: Sequence[ast.expr]) -> list[Term]:
        return [self._nested(node, numeric=False) for node in nodes]

    def _numbers(self, nodes: Sequence[ast.expr]) -> list[Term]:
        return [self._nested(node, numeric=True) for node in nodes]

    def _condition(self, node: ast.expr) -> Term:
        if guard := self._guard(node):
            return self._term(node, "flag", guard=guard)
        match node:
            case ast.BoolOp(op, values):
                word = "or" if isinstance(op, ast.Or) else "and"
                return self._term(node, word, of=self._conditions(values))
            case ast.UnaryOp(ast.Not(), operand):
                (negated,) = self._conditions([operand])
                if negated.op not in ("flag", "stratum"):
                    fix = "Write `not a and not b`, or turn a comparison round: `a < 0.5`."
                    raise self._error(node, "`not` takes one guard's flag, or a stratum", fix)
                return self._term(node, "not", of=[negated])
            case ast.Call(ast.Name("at_least"), [ast.Constant(int(count)), *votes], []) if (
                count > 0 and votes
            ):
                return self._term(node, "at_least", count=count, of=self._conditions(votes))
            case ast.Call(ast.Name("at_least")):
                problem = "at_least takes a whole number above 0, and then the guards"
                raise self._error(node, problem, "Write `at_least(2, a, b, c)`.")
            case ast.Compare(ast.Name("stratum"), [sign], [right]) if (
                type(sign) not in _COMPARISONS
            ):
                return self._stratum(node, sign, right)
            case ast.Compare():
                return self._comparison(node)
        self._numbers([node])
        fix = "Compare a score with a number: `0.4*a + 0.6*b >= 0.5`."
        raise self._error(node, "this is a number, where a condition is needed", fix)

    def _stratum(self, node: ast.expr, sign: ast.cmpop, right: ast.expr) -> Term:
        several = isinstance(sign, ast.In | ast.NotIn)
        names = getattr(right, "elts", []) if several else [right]
        strata: list[Any] = [name.value for name in names if isinstance(name, ast.Constant)]
        named = (
            isinstance(s, str) and not is_blank(s) and len(s) <= MAX_NAME_LENGTH for s in strata
        )
        if isinstance(sign, ast.Is | ast.IsNot) or not 0 < sum(named) == len(names):
            fix = 'Write `stratum == "en"` or `stratum in ("en", "de")`.'
            raise self._error(right, "a stratum is named in quotes", fix)
        known = strata if self._strata is None else self._strata
        for name in (name for name in strata if name not in known):
            fix = f"{did_you_mean(name, known)}The strata are: {some(known, 20) or 'none'}."
            raise self._error(right, f"there is no stratum {name!r}", fix)
        term = self._term(node, "stratum", strata=strata)
        return term if isinstance(sign, ast.Eq | ast.In) else self._term(node, "not", of=[term])

    def _comparison(self, node: ast.Compare) -> Term:
        if any(type(sign) not in _COMPARISONS for sign in node.ops):
            fix = "A guard alone is its flag, as in `a or b`. Only `stratum` takes == and in."
            raise self._error(node, "scores are compared with >, >=, < or <=", fix)
        sides = pairwise(self._numbers([node.left, *node.comparators]))
        tests = [
            _test(_COMPARISONS[type(op)], *two) for op, two in zip(node.ops, sides, strict=True)
        ]
        self._written_at |= {id(test): node for test in tests}
        return tests[0] if len(tests) == 1 else self._term(node, "and", of=tests)

    def _arithmetic(self, node: ast.expr) -> Term:
        """Parts with no score in them are worked out, as Python would."""
        if guard := self._guard(node):
            return self._term(node, "score", guard=guard)
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return _number(float(value) if abs(value) < 1e308 else math.inf)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self._signed(operand, sign)
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                return self._sum(node)
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                return self._scaled(node, sign, *self._numbers([left, right]))
            case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as arguments, []):
                terms = self._numbers(arguments)
                if any(term.guards for term in terms):
                    return self._term(node, name, of=terms)
                return _number((min if name == "min" else max)(t.value or 0.0 for t in terms))
            case ast.Call(ast.Name("logit"), [argument], []):
                (term,) = self._numbers([argument])
                if term.guards:
                    return self._term(node, "logit", of=[term])
                return _number(float(logit(term.value)))
            case ast.BinOp(_, ast.BitAnd() | ast.BitOr()):
                raise self._error(node, "a rule has no & or |", "Write `and` and `or`.")
            case ast.Compare() | ast.BoolOp():
                fix = "To count conditions, write `at_least(2, a >= 0.5, b, c)`."
                raise self._error(node, "this is a condition, where a number is needed", fix)
        raise self._error(node, "a rule cannot hold this", f"{_EXAMPLES} {_FUNCTIONS}")

    def _signed(self, node: ast.expr, sign: ast.operator | ast.unaryop) -> Term:
        (term,) = self._numbers([node])
        if isinstance(sign, ast.Add | ast.UAdd):
            return term
        return (
            self._term(node, "negative", of=[term])
            if term.guards
            else _number(-(term.value or 0.0))
        )

    def _sum(self, node: ast.expr) -> Term:
        whole, later = node, list[tuple[ast.expr, ast.operator]]()
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            later.insert(0, (node.right, node.op))
            node = node.left
        terms = [self._signed(*each) for each in [(node, ast.Add()), *later]]
        if any(term.guards for term in terms):
            return self._term(whole, "sum", of=terms)
        return _number(reduce(add, (term.value or 0.0 for term in terms)))

    def _scaled(self, node: ast.expr, sign: ast.operator, left: Term, right: Term) -> Term:
        times = isinstance(sign, ast.Mult)
        term, by = (right, left) if times and right.guards else (left, right)
        if by.guards:
            problem = "a score can be multiplied or divided only by a number"
            raise self._error(node, problem, "Add weighted scores, or their logits.")
        if not (times or by.value):
            raise self._error(node, "this divides by 0", "Mend the number.")
        if term.guards and by.value:
            return self._term(node, "times" if times else "divide", of=[term], value=by.value)
        value, factor = term.value or 0.0, by.value or 0.0
        return _number(value * factor if times else value / factor)

    def _guard(self, node: ast.expr) -> str | None:
        """The id of the guard that a node names, if it is a name."""
        match node:
            case ast.Name(wanted):
                spelt = [g.id for g in self._guards if g.id.replace("-", "_") == wanted]
                wanted = spelt[0] if len(spelt) == 1 else wanted
            case ast.Call(ast.Name("guard"), [ast.Constant(str(wanted))], []):
                pass
            case _:
                return None
        try:
            names = [GuardName(guard.id, guard.name) for guard in self._guards]
            return self._guards[find_guard(wanted, names)].id
        except InputError as error:
            raise self._error(node, error.problem, f"{error.fix} {_NAMES}") from None
