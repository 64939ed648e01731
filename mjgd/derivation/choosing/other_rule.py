"""A study in which another rule stands for the route that ships."""

from dataclasses import replace
from itertools import count

from mjgd.derivation.choosing.without import require_static
from mjgd.derivation.reporting import without_totals
from mjgd.derivation.rules.fit_for_items import require_rule_of_any_row, require_strata
from mjgd.derivation.rules.parse import parse_rule
from mjgd.derivation.rules.rule import may_ship
from mjgd.derivation.rules.score_tests import RowsWithTests, require_scores
from mjgd.derivation.study import Study
from mjgd.model.format.block_if import Term, tests_of
from mjgd.model.format.stack import Route, Step
from mjgd.model.result_key import key_of
from mjgd.model.vocabulary import STATIC_KINDS

_PLACE = "--block-if"


def with_rule(study: Study, text: str) -> Study:
    """The routes that may ship become ablations, so that they still stand beside the new one."""
    require_static(study, _PLACE)
    declared = study.declarations
    strata = [stratum.name for stratum in declared.population.strata]
    block_if = parse_rule(text, declared.guards, strata, _PLACE)
    stored = declared.tests
    tests = {name: test for name, test in tests_of([block_if]).items() if stored.get(name) != test}
    columns = [name for kind in STATIC_KINDS for name in study.rows.columns(kind)]
    require_scores(tests.values(), declared.guards_by_id, columns, _PLACE)
    aside = [
        r.model_copy(update={"role": "ablation"}) if may_ship(r) else r for r in declared.routes
    ]
    routes = [*aside, _route(block_if, declared.routes)]
    require_rule_of_any_row(routes[-1], declared, _PLACE)
    require_strata(routes[-1], map(key_of, without_totals(study.results.static)), _PLACE)
    return replace(
        study,
        declarations=declared.model_copy(update={"routes": routes, "protocol": None}),
        rows=RowsWithTests(study.rows, tests, declared.guards_by_id),
        tries_rule=True,
    )


def _route(block_if: Term, declared: list[Route]) -> Route:
    """A route for the rule, which runs its guards as the one that ships does, if just one does."""
    names = (f"trial {number}".removesuffix(" 1") for number in count(1))
    name = next(name for name in names if all(name != route.name for route in declared))
    shipping = [route for route in declared if may_ship(route)]
    like = shipping[0] if len(shipping) == 1 else Route(name=name)
    order = dict.fromkeys([*(step.guard for step in like.steps or ()), *block_if.guards])
    return Route(
        name=name if declared else "stack",
        topology={"parallel": "parallel", "sequential": "sequential", "gated": "sequential"}.get(
            like.topology or ""
        ),
        steps=[Step(guard=guard) for guard in order if guard in block_if.guards],
        block_if=block_if,
        cancel=like.cancel,
        role="deployed",
    )
