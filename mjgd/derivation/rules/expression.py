"""A `block_if` as a diagram over its cells: the guards' flags, and its tests."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from mjgd.derivation.rules.diagram import Diagram, Node, either, negated, on_flag
from mjgd.model.format.block_if import Term

# The guards whose scores each test reads, by the test's id.
TestGuards = Mapping[str, frozenset[str]]


def cells_in_order(guard_ids: Sequence[str], tests: TestGuards) -> Iterator[str]:
    """Each guard, and after it the tests that can be worked out once it has answered."""
    answered: set[str] = set()
    for guard in guard_ids:
        answered.add(guard)
        yield guard
        yield from (test for test, own in tests.items() if guard in own and own <= answered)


def diagram_of(
    term: Term, steps: Mapping[str, int], stratum: str | None, exempt: Collection[str]
) -> Diagram:
    """Whether a condition holds. An exempt guard does not flag, and its tests are false."""
    if term.strata:
        return stratum in term.strata
    if cell := term.test or term.guard:
        applies = not any(guard in exempt for guard in term.guards)
        return applies and on_flag(steps[cell], cell, False, True)
    parts = [diagram_of(operand, steps, stratum, exempt) for operand in term.operands]
    if term.op == "not":
        return negated(parts[0])
    return _at_least(term.count or (len(parts) if term.op == "and" else 1), parts)


def _at_least(needed: int, parts: Sequence[Diagram]) -> Diagram:
    """Dynamic programming over the parts, the last step first, so that each joins at the top."""
    reached: list[Diagram] = [True, *[False] * needed]
    ordered = sorted(parts, key=lambda part: -part.step if isinstance(part, Node) else 0)
    for left, part in zip(reversed(range(len(parts))), ordered, strict=True):
        for count in range(needed, max(0, needed - left - 1), -1):
            reached[count] = either(part, reached[count - 1], reached[count])
    return reached[needed]
