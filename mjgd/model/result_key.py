"""The key that says which result something is about."""

from typing import Any, NamedTuple

from mjgd.model.vocabulary import Estimand


class ResultKey(NamedTuple):
    """A result's identity. Parts that its estimand lacks are None, as is a total's stratum."""

    estimand: Estimand
    route: str | None
    attacker: str | None
    version: str | None
    label: str
    stratum: str | None

    @property
    def total(self) -> "ResultKey":
        """The key of the same label's total."""
        return self._replace(stratum=None)


KEY_FIELDS = ResultKey._fields[1:]


def key_of(entry: object) -> ResultKey:
    """The key of a result, or of a disclosure's entry. Its fields show its estimand."""
    fields = vars(entry)  # pydantic takes ten times as long to say that it has no such attribute
    implied = "adaptive" if "attacker" in fields else "route" if "route" in fields else "static"
    parts: list[Any] = [fields.get("estimand", implied), *map(fields.get, KEY_FIELDS)]
    return ResultKey(*parts)
