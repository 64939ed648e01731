"""How much the solver may be asked to do."""

import time

from mjgd.model.errors import LimitError, SolverError
from mjgd.model.limits import MAX_SOLVER_ITEMS, SOLVER_SECONDS


class Budget:
    """The time that every solve for one question shares."""

    def __init__(self, seconds: float = SOLVER_SECONDS) -> None:
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds


class OutOfTime(SolverError):
    def __init__(self, budget: Budget) -> None:
        super().__init__(f"the solver did not finish within {budget.seconds:g} seconds")


def require_solvable(items: int) -> None:
    if items > MAX_SOLVER_ITEMS:
        raise LimitError(
            f"these counts need the solver, which is exact up to {MAX_SOLVER_ITEMS:,} items, "
            f"and there are {items:,}",
            fix="Split the items into strata, or state counts that have a closed form: each "
            "guard's flags, alone or with the union and every leave-one-out union.",
        )
