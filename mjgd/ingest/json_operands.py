"""A JSONPath filter, applied to operands that another reader has looked up."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jsonpath_rfc9535 import filter_expressions as tests

from mjgd.ingest.json_nodes import Evaluation, comparable
from mjgd.ingest.nested import ABSENT
from mjgd.model.limits import MatchTimer


class Operand(NamedTuple):
    """A query in a filter, and what the filter needs to know of its value."""

    query: Any
    tells_null: bool  # from an absent value
    looks_inside: bool  # an object or a list

    @property
    def is_from_root(self) -> bool:
        return isinstance(self.query, tests.RootFilterQuery)


def operands_of(test: Any) -> Iterator[Operand]:
    """LookupError if a query can select several values."""
    match test:
        case tests.FilterExpression():
            yield from operands_of(test.expression)
        case tests.PrefixExpression():
            yield from operands_of(test.right)
        case tests.LogicalExpression():
            yield from (*operands_of(test.left), *operands_of(test.right))
        case tests.ComparisonExpression():
            for side, other in ((test.left, test.right), (test.right, test.left)):
                is_plain = isinstance(side, tests.FilterQuery) and _is_literal(other)
                yield from (Operand(o.query, not is_plain, not is_plain) for o in operands_of(side))
        case tests.FunctionExtension():
            inner = (one for part in test.args for one in operands_of(part))
            yield from (one._replace(looks_inside=True) for one in inner)
        case tests.FilterQuery():
            if not test.query.singular_query():
                raise LookupError(test)
            yield Operand(test, tells_null=True, looks_inside=False)


def _is_literal(part: Any) -> bool:
    """Whether it is a literal other than null."""
    return isinstance(part, tests.FilterExpressionLiteral) and part.value is not None


class GivenOperands(Evaluation):
    """Takes the values of each query from `given`, by the query's text."""

    def __init__(self, given: dict[str, list[Any]], timer: MatchTimer) -> None:
        super().__init__([], timer)
        self._given = given

    def _operands(self, part: Any, values: list[Any], rows: Sequence[int]) -> list[Any]:
        return list(map(comparable, self._values(part, values, rows)))

    def _values(self, part: Any, values: list[Any], rows: Sequence[int]) -> list[Any]:
        if isinstance(part, tests.FilterQuery):
            return self._given[str(part)]
        return super()._values(part, values, rows)

    def _lists(self, part: Any, values: list[Any], rows: Sequence[int]) -> Sequence[list[Any]]:
        return [[] if value is ABSENT else [value] for value in self._given[str(part)]]
