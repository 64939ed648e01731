"""Integer programs solved by HiGHS. Each solution is rechecked in exact integers."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from math import ceil
from typing import Any, NamedTuple, cast

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from mjgd.derivation.solver.budget import Budget, OutOfTime
from mjgd.model.errors import SolverError

Vector = NDArray[np.int64]

_STATUS = highspy.HighsModelStatus
_OPTIMAL, _STOPPED, _INFEASIBLE = _STATUS.kOptimal, _STATUS.kTimeLimit, _STATUS.kInfeasible
# Every coefficient is 1 or -1, so scaling gains nothing. Strategy 0 chooses primal or dual.
_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 0,
    "simplex_scale_strategy": 0,
    "simplex_strategy": 0,
}
# More than a cost can be off by in floating point, and less than one item.
_ROUNDING = 0.1
# How far from the relaxation to look first. HiGHS is far quicker within narrow bounds.
_REACHES = (1, 8)
_DIVE_DEPTH = 16
_STDOUT = 1
_stdout_lock = threading.Lock()


class Constraint(NamedTuple):
    """The variables in `plus` less those in `minus` sum to between `low` and `high`."""

    plus: Sequence[int]
    minus: Sequence[int] = ()
    low: int = 0
    high: int = 0


class _Result(NamedTuple):
    status: Any
    x: NDArray[np.float64]
    cost: float


def matrix(rows: Sequence[Constraint], variables: int) -> Any:
    signs = [sign for row in rows for sign in [1] * len(row.plus) + [-1] * len(row.minus)]
    columns = [column for row in rows for column in (*row.plus, *row.minus)]
    lines = np.repeat(np.arange(len(rows)), [len(row.plus) + len(row.minus) for row in rows])
    places = (lines.astype(np.int32), np.array(columns, dtype=np.int32))
    return csc_array((signs, places), shape=(len(rows), variables), dtype=np.int64)


class Program:
    """An integer program: variables from 0 to `most`, subject to every row."""

    def __init__(
        self, rows: Sequence[Constraint], variables: int, most: int, budget: Budget
    ) -> None:
        self._matrix = matrix(rows, variables)
        self._low = np.array([row.low for row in rows], dtype=np.int64)
        self._high = np.array([row.high for row in rows], dtype=np.int64)
        self._variables, self._most, self._budget = variables, most, budget
        self._upper = np.full(variables, most, dtype=np.int64)
        # The relaxation stays loaded, so that each solve starts from the last one's basis.
        self._relaxation = self._loaded(presolve=False)

    def close(self, closed: NDArray[np.bool_]) -> None:
        """Hold these variables at 0 from now on, and free all the others."""
        upper = np.where(closed, 0, self._most)
        changed = np.flatnonzero(upper != self._upper).astype(np.int32)
        self._relaxation.changeColsBounds(len(changed), changed, 0.0 * changed, upper[changed])
        self._upper = upper

    def any_solution(self) -> Vector | None:
        return self._solve(np.zeros(self._variables, dtype=np.int64))

    def relax(self, cost: Vector) -> tuple[int, Vector | None]:
        """Solve the LP relaxation: a lower bound, and an integer solution if rounding gives one."""
        relaxed = self._run(cost)
        if relaxed.status != _OPTIMAL:
            return int(cost.clip(max=0).sum()) * self._most, None
        return _lower_bound(relaxed), self._checked(cost, relaxed, _lower_bound(relaxed))

    def minimise(self, cost: Vector) -> Vector:
        """A cheapest solution of a program that is known to have one."""
        solution = self._solve(cost)
        if solution is None:
            raise _failure("it lost a solution that it had found")
        return solution

    def _solve(self, cost: Vector) -> Vector | None:
        relaxed = self._run(cost)
        if relaxed.status == _OPTIMAL and (found := self._solve_near(cost, relaxed)) is not None:
            return found
        # "Infeasible" cannot be rechecked in integers, so two runs that differ must agree on it.
        infeasible_runs = int(relaxed.status == _INFEASIBLE)
        for presolve in (True, False):
            result = self._run(cost, (0 * self._upper, self._upper), presolve=presolve)
            optimal = result.status == _OPTIMAL
            if optimal and (found := self._checked(cost, result, _lower_bound(result))) is not None:
                return found
            infeasible_runs += result.status == _INFEASIBLE
            if infeasible_runs == 2:
                return None
        raise _failure(result.status.name)

    def _solve_near(self, cost: Vector, relaxed: _Result) -> Vector | None:
        """An integer solution near the relaxation at its lower bound, and therefore optimal."""
        found = self._dive(cost, relaxed)
        for reach in _REACHES:
            if found is None:
                low = np.maximum(0, np.floor(relaxed.x) - reach)
                high = np.minimum(self._upper, np.ceil(relaxed.x) + reach)
                result = self._run(cost, (low, high), presolve=True)
                if result.status == _OPTIMAL:
                    found = self._checked(cost, result, _lower_bound(relaxed))
        return found

    def _dive(self, cost: Vector, relaxed: _Result) -> Vector | None:
        """Round one variable at a time and solve the relaxation again, while its bound holds."""
        least, fixed = _lower_bound(relaxed), []
        try:
            for _ in range(_DIVE_DEPTH):
                if (found := self._checked(cost, relaxed, least)) is not None:
                    return found
                fixed.append(at := int(np.abs(relaxed.x - np.rint(relaxed.x)).argmax()))
                for whole in (np.floor(relaxed.x[at]), np.ceil(relaxed.x[at])):
                    self._relaxation.changeColBounds(at, whole, whole)
                    result = self._run(cost)
                    if result.status == _OPTIMAL and _lower_bound(result) <= least:
                        relaxed = result
                        break
                else:
                    break
            return None
        finally:
            for at in fixed:
                self._relaxation.changeColBounds(at, 0, self._upper[at])

    def _loaded(self, integer_bounds: Any = None, *, presolve: bool) -> Any:
        solver, model = highspy.Highs(), cast(Any, highspy.HighsLp())
        for name, value in (_OPTIONS | {"presolve": "on" if presolve else "off"}).items():
            solver.setOptionValue(name, value)
        model.num_row_, model.num_col_ = self._matrix.shape
        model.col_cost_ = np.zeros(self._variables)
        model.col_lower_, model.col_upper_ = integer_bounds or (0 * self._upper, self._upper)
        model.row_lower_, model.row_upper_ = self._low, self._high
        stored = model.a_matrix_
        stored.start_, stored.index_ = self._matrix.indptr, self._matrix.indices
        stored.value_ = self._matrix.data
        if integer_bounds:
            model.integrality_ = [highspy.HighsVarType.kInteger] * self._variables
        solver.passModel(model)
        return solver

    def _run(self, cost: Vector, integer_bounds: Any = None, *, presolve: bool = False) -> _Result:
        """Call HiGHS once: on the LP relaxation, or on the integer program within given bounds."""
        seconds = self._budget.deadline - time.monotonic()
        if seconds <= 0:
            raise OutOfTime(self._budget)
        solver = (
            self._loaded(integer_bounds, presolve=presolve) if integer_bounds else self._relaxation
        )
        solver.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        solver.setOptionValue("time_limit", solver.getRunTime() + seconds)
        with _no_output() if integer_bounds else nullcontext():
            solver.run()
        if (status := solver.getModelStatus()) == _STOPPED:
            raise OutOfTime(self._budget)
        return _Result(status, np.array(solver.getSolution().col_value), solver.getObjectiveValue())

    def _checked(self, cost: Vector, result: _Result, at_most: int) -> Vector | None:
        solution: Vector = np.rint(result.x).astype(np.int64)
        sums = self._matrix @ solution
        holds = np.all((self._low <= sums) & (sums <= self._high))
        is_within = np.all((solution >= 0) & (solution <= self._upper))
        return solution if holds and is_within and cost @ solution <= at_most else None


def _lower_bound(result: _Result) -> int:
    return ceil(result.cost - _ROUNDING)


def _failure(detail: str) -> SolverError:
    return SolverError(
        f"the solver gave no answer that holds in integers ({detail})",
        fix="Please report it, with the counts that were given.",
    )


@contextmanager
def _no_output() -> Iterator[None]:
    """Silence stdout: some builds of HiGHS print during integer search, despite the options."""
    with _stdout_lock:
        try:
            kept = os.dup(_STDOUT)
        except OSError:  # closed, so nothing can be printed
            yield
            return
        _flush_c_streams()
        sink = os.open(os.devnull, os.O_WRONLY)
        try:
            os.dup2(sink, _STDOUT)
            yield
        finally:
            _flush_c_streams()
            os.dup2(kept, _STDOUT)
            os.close(kept)
            os.close(sink)


def _flush_c_streams() -> None:
    with suppress(OSError, AttributeError):
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
