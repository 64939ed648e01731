"""Which sets of guards keep within `--max-cost` and `--max-latency`."""

from collections.abc import Collection
from functools import cache

import numpy as np

from mjgd.analysis.tune.allocation import Allowed
from mjgd.analysis.tune.scores import Scores
from mjgd.derivation.operations import percentiles
from mjgd.derivation.outcomes.static_table import StaticTable
from mjgd.model.errors import InputError
from mjgd.tensors.rows import RowsInMemory

_ROUNDING = 1 + 1e-9  # so that 0.1 and 0.2 fit in 0.3
_MOST_UNPRICED = 0.05


def affordable(scores: Scores, limits: dict[str, float], notes: list[str]) -> Allowed:
    """`limits` bound the mean `cost` of an item, and the 95th percentile of its `latency`.

    Both are of the sum over the guards, as for an item that passes them all in turn.
    """
    table, guards = (
        StaticTable(RowsInMemory({"decisions": scores.table}), "decisions"),
        scores.guards,
    )
    values = {m: [table.call_values(guard.id, m) for guard in guards] for m in limits}

    @cache
    def figure(measure: str, members: frozenset[int]) -> float:
        total = np.sum([values[measure][guard] for guard in members], axis=0)
        unknown = np.isnan(total)
        if measure == "latency":  # as for `gate`, an untimed call is slow
            return percentiles(np.sort(np.where(unknown, np.inf, total)))["p95_ms"]
        return np.inf if unknown.mean() > _MOST_UNPRICED else float(total[~unknown].mean())

    def allowed(members: Collection[int]) -> bool:
        return all(figure(m, frozenset(members)) <= most * _ROUNDING for m, most in limits.items())

    for measure, most in limits.items():
        own = [figure(measure, frozenset([guard])) for guard in range(len(guards))]
        if min(own) == np.inf:
            fix = f"Name its field with --{measure}, or `{measure}` in the recipe."
            raise InputError(
                f"no guard's {measure} is known for 95% of its calls",
                place=f"--max-{measure}",
                fix=fix,
            )
        if min(own) > most * _ROUNDING:
            problem = f"no guard keeps within {most:g}: the least {measure} is {min(own):g}"
            raise InputError(problem, place=f"--max-{measure}", fix="Raise the limit.")
        if unknown := [g.name for g, value in zip(guards, own, strict=True) if value == np.inf]:
            notes.append(f"Not chosen, as too many calls have no {measure}: {', '.join(unknown)}.")
    if not any(allowed([guard]) for guard in range(len(guards))):
        raise InputError("no guard keeps within both limits", place="--max-cost", fix="Raise one.")
    return allowed
