"""What a rule over the guards' flags could block, given only the printed numbers."""

from mjgd.analysis.bounds.printed_numbers import PrintedFact, PrintedMetric, PrintedTable
from mjgd.derivation.rules.diagram import automaton
from mjgd.derivation.rules.parse import parse_rule
from mjgd.derivation.rules.rule import any_guard, following
from mjgd.derivation.rules.wording import rule_words
from mjgd.derivation.solver.facts import UNION, simplest
from mjgd.derivation.solver.printed import Tables
from mjgd.model.contrasts import StackResult
from mjgd.model.errors import InputError
from mjgd.model.format.stack import Guard

_PLACE = "--block-if"


class PrintedRule:
    def __init__(self, text: str, table: PrintedTable) -> None:
        guards = [Guard.model_construct(**vars(name)) for name in table.guards]
        block_if = parse_rule(text, guards, (), _PLACE)
        if any(term.test for term in block_if.walk()):
            fix = "Write a rule over flags, such as `at_least(2, a, b, c)`."
            raise InputError("counts of flags say nothing of scores", place=_PLACE, fix=fix)
        _refuse_stack_row(table)
        self.words = rule_words(block_if, {guard.id: guard.name for guard in guards})
        blocks = following(any_guard(guards), block_if).blocks(None)
        self._machine = automaton(blocks, [guard.id for guard in guards], sure=True)

    def result(self, label: str, items: int, tables: Tables) -> StackResult:
        blocked = tables.accepted(self._machine)
        return StackResult(None, label, None, items, "attested", blocked, blocked.complement(items))


def _refuse_stack_row(table: PrintedTable) -> None:
    """A row of the whole stack is read as the union, which under a rule it may well not be."""
    numbers: list[PrintedFact | PrintedMetric] = [*table.metrics]
    for each in numbers + [s for side in table.sides.values() for s in side.statements]:
        whole = table.guards[1:] and simplest(each.quantity, len(table.guards)) == UNION
        if whole and each.number.row:
            raise InputError(
                f"the row {each.number.row!r} may count what the rule blocks, or the union",
                place=_PLACE,
                fix="Leave it out with --skip. If it is the union, give its count as --union.",
            )
