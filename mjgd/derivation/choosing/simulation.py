"""What the stack that ships would do in another order, if each guard decided as it did."""

from collections.abc import Sequence

from mjgd.derivation.choosing.without import require_static
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.deployed.stack_results import with_calls
from mjgd.model.contrasts import Simulation, StackResult
from mjgd.model.errors import InputError
from mjgd.model.names import find_guard

_PLACE = "--order"


def simulate(deployed: Deployed, names: str | Sequence[str]) -> Simulation:
    """Call the guards in this order until the outcome is settled, on each stack that differs."""
    require_static(deployed.study, _PLACE)
    guards, results = deployed.study.declarations.guards, deployed.study.results
    if isinstance(names, str):
        whole = any(names == guard.name for guard in guards)
        names = [names] if whole else [name for name in names.split(",") if name.strip()]
    order = [guards[find_guard(name, results.guards, _PLACE)] for name in names]
    if not order or len({guard.id for guard in order}) < len(order):
        raise InputError("name each guard that runs, once", place=_PLACE, fix="Write a,b,c.")
    simulated: dict[object, list[StackResult]] = {}
    for rule in (rule.in_order(order) for rule in deployed.varied_rules()):
        machines = tuple(rule.start(result.stratum) for result in results.static)
        if machines not in simulated:
            simulated[machines] = list(with_calls(deployed, rule, results.static))
    every = tuple(result for own in simulated.values() for result in own)
    return Simulation(tuple(guard.id for guard in order), every)
