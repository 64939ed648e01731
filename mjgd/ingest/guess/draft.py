"""A guessed source, with the reason for each guess and the questions left to the user."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mjgd.ingest.guess.survey import Profile, Survey

_ROLES = ("id", "label", "stratum", "cluster", "count", "guard", "decision", "latency", "cost")


@dataclass(frozen=True)
class Question:
    """Keys that are in doubt, and the candidates or figures that help to fill them in."""

    keys: tuple[str, ...]
    question: str
    evidence: tuple[str, ...] = ()


@dataclass
class Draft:
    survey: Survey
    keys: dict[str, Any]
    is_recipe: bool  # a recipe is checked before it is run, so it may hold a likely guess
    shared: frozenset[str] = frozenset()  # the fields that every source has, if there are several
    reasons: dict[str, str] = field(default_factory=dict)  # for each key that was guessed
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    guards: list[str] = field(default_factory=list)
    verdicts: list[Profile] = field(default_factory=list)  # the fields that hold them, or may
    votes: list[Profile] = field(default_factory=list)  # fields that the others' verdicts give
    may_be_others: bool = False  # one of those may be no guard, or another field may be one
    block_if: str | None = None  # the rule that gives `blocked`, unless any guard's flag does
    guard_field: Profile | None = None  # of a long file, even if it is in doubt

    def guess(self, key: str, value: Any, reason: str) -> None:
        if key not in self.keys:
            self.keys[key], self.reasons[key] = value, reason

    def ask(self, keys: str, asks: str, evidence: Iterable[str] = ()) -> None:
        self.questions.append(Question(tuple(keys.split()), asks, tuple(evidence)))

    def fields(self, *keys: str) -> list[Profile]:
        """The fields that these keys name."""
        names: list[str] = []
        for value in (self.keys.get(key, ()) for key in keys):
            value = [value] if isinstance(value, str) else value
            names += value.values() if isinstance(value, dict) else value
        return [found for name in names if (found := self.survey.get(name))]

    def unused(self) -> list[Profile]:
        taken = [*self.fields(*_ROLES, "blocked"), self.guard_field, *self.verdicts, *self.votes]
        return [field for field in self.survey.fields.values() if field not in taken]

    def named(self, patterns: tuple[str, ...]) -> list[Profile]:
        """The unused fields whose names match, the best match first."""
        unused = self.unused()
        return [field for field in self.survey.named(patterns) if field in unused]


def guessed_rule(drafts: Iterable[Draft]) -> str | None:
    return next((draft.block_if for draft in drafts if draft.block_if), None)
