"""A recipe's `block_if`: parsed, worked out on the rows, and held to the stack's own verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mjgd.derivation.outcomes.static_table import StaticTable
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.rules.faults import TOO_MANY_TESTS, first_fault
from mjgd.derivation.rules.fit_for_items import require_rule_of_any_row, require_strata
from mjgd.derivation.rules.parse import parse_rule
from mjgd.derivation.rules.rule import declared_rules, set_aside
from mjgd.derivation.rules.score_tests import require_scores, with_test_columns
from mjgd.derivation.rules.wording import rule_text
from mjgd.derivation.study import Study
from mjgd.ingest.recipe.parse import key_path
from mjgd.ingest.values import counted, quoted
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Step
from mjgd.model.limits import MAX_TESTS
from mjgd.model.result_key import key_of
from mjgd.model.source import UntunedSource
from mjgd.tensors.loaded import OwnVerdicts, Tensors


def rows_needed_by(rules: Sequence[object]) -> str | None:
    """Why an engine cannot count for these rules, which are as a recipe or a flag gives them."""
    compares = any(sign in str(rule) for rule in rules for sign in "<>")
    return "`block_if` needs each item's scores" if compares else None


def stated_rules(declared: Mapping[str, Any]) -> list[object]:
    routes = declared.get("routes")
    routes = routes if isinstance(routes, list) else []
    return [route.get("block_if") for route in routes if isinstance(route, dict)]


def with_rules(
    declarations: Declarations, texts: Mapping[int, str], strata: list[str] | None, place: str
) -> Declarations:
    """Parse the rules of the routes at these positions. Steps default to a rule's own guards."""
    routes = list(declarations.routes)
    for index, route in enumerate(routes):
        where, rule = f"{place}, {key_path(('routes', index, 'block_if'))}", route.block_if
        if index in texts:
            rule = parse_rule(texts[index], declarations.guards, strata, where)
        elif rule and not declarations.guards_by_id.keys() >= set(rule.guards):
            raise InputError("this names a guard that is not declared", place=where)
        elif rule and (fault := first_fault(rule, declarations.guards_by_id)):
            raise InputError(fault.problem, place=where, fix=fault.fix)
        if rule:
            steps = route.steps or [Step(guard=guard) for guard in rule.guards]
            routes[index] = route.model_copy(update={"block_if": rule, "steps": steps})
    declarations = declarations.model_copy(update={"routes": routes})
    if len(declarations.tests) > MAX_TESTS:
        raise InputError(TOO_MANY_TESTS, place=place, fix="Disclose fewer routes in one packet.")
    return declarations


def require_fit_for_combined_rows(declarations: Declarations, tensors: Tensors, place: str) -> None:
    """Refuse what `combine` would give a wrong count for."""
    for route in declarations.routes:
        where = f"{place}, the route {route.name}"
        require_rule_of_any_row(route, declarations, where)
    is_untuned = any(isinstance(source, UntunedSource) for source in tensors.sources)
    for guard in declarations.guards if is_untuned else ():
        if guard.flag_side < 0 and guard.id in tensors.combined - tensors.thresholds.keys():
            problem = f"low scores of {guard.name} flag, and `combine` kept the highest"
            raise InputError(problem, place=place, fix='Give it any `threshold`, such as "< 0.5".')


def with_tests(declarations: Declarations, tensors: Tensors, place: str) -> Tensors:
    """The tensors with the outcome of each of the rules' tests."""
    tests, guards, tables = declarations.tests, declarations.guards_by_id, dict(tensors.tables)
    decided = [kind for kind in tables if tests and kind != "episodes"]
    if decided:
        require_scores(tests.values(), guards, tables[decided[0]].schema.names, place)
    tables |= {kind: with_test_columns(tables[kind], tests, guards) for kind in decided}
    return replace(tensors, tables=tables)


def require_tested_strata(study: Study, place: str) -> None:
    results = (*without_totals(study.results.static), *without_totals(study.results.route))
    for route in study.declarations.routes:
        require_strata(route, map(key_of, results), f"{place}, the route {route.name}")


def require_own_verdicts(study: Study, verdicts: OwnVerdicts | None) -> None:
    """Refuse a stack that ships if its rule cannot give the verdict that the files record."""
    if verdicts is None:
        return
    declarations, table = study.declarations, StaticTable(study.rows, "decisions")
    texts = {
        route.name: rule_text(route.block_if) for route in declarations.routes if route.block_if
    }
    rules = declared_rules(declarations)
    shipping = [route for route in rules if route not in set_aside(declarations)]
    if not shipping:
        fix = "Give the route that ships its `steps` or `block_if`, or remove `blocked`."
        raise InputError("no route that may ship has a rule to hold `blocked` against", fix=fix)
    for route in shipping:
        blocks = table.masks(rules[route].blocks)
        wrong = (verdicts.blocked & ~blocks.possible) | (verdicts.passed & blocks.sure)
        if wrong.any():
            row = int(wrong.argmax())
            item, where = verdicts.locate(row)
            rule = f"the route {route}" if route else "blocking on any guard's flag"
            rule = f"`{texts[route]}`" if route in texts else rule
            did = (
                ("blocked", "lets it through") if verdicts.blocked[row] else ("passed", "blocks it")
            )
            raise InputError(
                f"the stack {did[0]} the item {quoted(item)}, and {rule} {did[1]} "
                f"({counted(int(wrong.sum()), 'row')} in all)",
                place=where,
                fix="State the rule that the stack runs as `block_if` (--block-if), and check "
                "each guard's threshold.",
            )
