"""What `reproduce` returns."""

from dataclasses import dataclass, field
from typing import Any

from mjgd.model.decisions.check import Check
from mjgd.model.errors import Exit
from mjgd.model.findings import Validation
from mjgd.model.results import OPTIONAL, Judgement, Record


@dataclass(frozen=True)
class Difference(Record):
    """One thing that the replay did not give again. It quotes no row."""

    pointer: str  # into disclosure.json
    message: str
    published: Any = field(default=None, metadata=OPTIONAL)
    replayed: Any = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Reproduction(Judgement):
    """The outcome of counting a packet's sources again."""

    path: str
    reproduced: bool  # there is no difference, and nothing is untested or unfit
    files: int  # the source files that were read
    values: int  # the counts and digests that were compared
    rows: int  # the released rows that were compared, cell by cell
    differences: tuple[Difference, ...]  # the first ones
    differences_not_shown: int
    not_compared: tuple[str, ...]
    validation: Validation
    untested: tuple[Check, ...]  # the frozen filters whose values could not be tested
    fitness: tuple[Check, ...]  # what stands against the evidence, waived or not
    statement: str | None = field(default=None, metadata=OPTIONAL)  # the file that was signed

    @property
    def exit_code(self) -> int:
        """What `mjgd reproduce` exits with."""
        return int(Exit.OK if self.reproduced else Exit.HOLD)
