"""The errors that mjgd raises on purpose, and the exit codes of the command line."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    INVALID = 1
    UNUSABLE = 2
    HOLD = 3
    FAULT = 4
    FAILED = 5


class MjgdError(Exception):
    """Base of every error that mjgd raises on purpose: what is wrong, where, and the fix."""

    exit_code: int = Exit.FAULT

    def __init__(self, problem: str, *, place: str | None = None, fix: str | None = None) -> None:
        self.problem, self.place, self.fix = problem, place, fix
        super().__init__(problem)

    def __str__(self) -> str:
        text = f"{self.place}: {self.problem}" if self.place else self.problem
        return f"{text}\nFix: {self.fix}" if self.fix else text


class InputError(MjgdError):
    """A wrong call, or an input that cannot be used."""

    exit_code = Exit.UNUSABLE


class LimitError(InputError):
    """An input past one of the limits."""


class SolverError(MjgdError):
    """The solver gave no answer that holds in integers. This is never a verdict."""
