"""A route's `block_if`: the expression that a gateway runs, as a tree."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import StringConstraints

from mjgd.model.format.base import SINCE_1_2, GuardId, Name, Part, PositiveCount, stated
from mjgd.model.vocabulary import Operator

# No guard's id starts with `_`, so a test's column cannot clash with a guard's.
TestId = Annotated[str, StringConstraints(pattern="^_[a-z0-9]{1,32}$")]
Logic = Literal["or", "and", "at_least", "not", "flag", "stratum"]
Arithmetic = Literal["score", "number", "sum", "negative", "times", "divide", "min", "max", "logit"]


class Term(Part):
    """A part of a rule: a condition, or a number that a condition compares."""

    op: Literal[Logic, Operator, Arithmetic] = stated("What this term is.", ...)
    of: Annotated[list["Term"] | None, SINCE_1_2] = stated("Its operands, in order.", min_length=1)
    guard: Annotated[GuardId | None, SINCE_1_2] = stated("For `flag` and `score`, whose it is.")
    strata: Annotated[list[Name] | None, SINCE_1_2] = stated(
        "For `stratum`: the item is in one of these.", min_length=1
    )
    count: Annotated[PositiveCount | None, SINCE_1_2] = stated(
        "For `at_least`: how many of the operands must hold."
    )
    value: Annotated[float | None, SINCE_1_2] = stated(
        "For `number`, the number. For `times` and `divide`, the factor or the divisor."
    )
    test: Annotated[TestId | None, SINCE_1_2] = stated(
        "For a comparison, the id under which tensors store its outcome."
    )

    @property
    def operands(self) -> list["Term"]:
        return self.of or []

    def walk(self) -> Iterator["Term"]:
        """This term and every one below it, from left to right."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def guards(self) -> list[str]:
        """The ids of the guards that it reads, in the order in which they first appear."""
        return list(dict.fromkeys(term.guard for term in self.walk() if term.guard))

    def directions(self, sign: int = 1) -> Iterator[tuple["Term", int]]:
        """Each `flag` and `score`, with 1 if raising it raises this term, and else -1."""
        if self.guard:
            yield self, sign
        turns = self.op in ("not", "negative") or (self.value or 0) < 0
        for place, operand in enumerate(self.operands):
            smaller_side = (self.op, place) in ((">", 1), (">=", 1), ("<", 0), ("<=", 0))
            yield from operand.directions(-sign if turns or smaller_side else sign)


def tests_of(rules: Iterable[Term | None]) -> dict[str, Term]:
    """The comparisons in some rules, by their ids."""
    return {term.test: term for rule in rules if rule for term in rule.walk() if term.test}
