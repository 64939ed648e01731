"""Guard ids made from names, and suggestions for misspelt names."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from mjgd.model.errors import InputError
from mjgd.model.vocabulary import PER_GUARD

ID_PATTERN = "[a-z][a-z0-9_-]{0,63}"


@dataclass(frozen=True)
class GuardName:
    """A guard's id, and its name as the user spells it."""

    id: str
    name: str


class ByGuard(dict[str, Any]):
    """A map that is keyed by guard id, and also answers to a guard's name. An id wins."""

    ids: Mapping[str, str] = {}

    def __missing__(self, name: str) -> Any:
        if not super().__contains__(self.ids.get(name)):
            raise KeyError(name)
        return self[self.ids[name]]

    def __contains__(self, name: Any) -> bool:
        return super().__contains__(name) or super().__contains__(self.ids.get(name))

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 (this is `get`)


# The fields of results that are keyed by guard id, and those that hold such fields.
_KEYED_BY_GUARD = {*PER_GUARD, "blocked_by", "blocked_by_failure", "exposure", "calls"}
_KEYED_BY_GUARD |= {"unknown_cells", "flagged_only_in_shadow", "flagged_only_on_route"}
_KEYED_BY_GUARD |= {"blocked_without"}
_HOLDERS = {"static", "stacks", "route", "intervals", "disagreements", "simulation", "results"}


def by_name(value: Any, field: str, ids: Mapping[str, str]) -> Any:
    """A field of the results, with each map of guards in it made a ByGuard."""
    if field in _KEYED_BY_GUARD and type(value) is dict:
        named = ByGuard(value)
        named.ids = ids
        return named
    if field not in _HOLDERS:
        return value
    if isinstance(value, tuple):
        return tuple(by_name(entry, field, ids) for entry in value)
    if isinstance(value, dict):
        return {key: by_name(entry, key, ids) for key, entry in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{key: by_name(v, key, ids) for key, v in vars(value).items()})
    return value


def name_guards(names: Iterable[str], stated: Mapping[str, str] = {}) -> tuple[GuardName, ...]:
    """Give each name the id stated for it, or one made from the name."""
    taken = set(stated.values())
    guards = []
    for name in names:
        made = re.sub("[^a-z0-9]+", "_", name.lower())
        if made in taken or not re.fullmatch(ID_PATTERN, made):
            made = "g_" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
        guards.append(GuardName(stated.get(name, made), name))
        taken.add(guards[-1].id)
    return tuple(guards)


def find_guard(wanted: str, guards: Sequence[GuardName], place: str | None = None) -> int:
    """The position of the guard with this name or id, in any letter case if that is clear."""
    for spell in (str, lambda text: text.strip().casefold()):
        for key in ("name", "id"):
            hits = [i for i, g in enumerate(guards) if spell(getattr(g, key)) == spell(wanted)]
            if len(hits) == 1:
                return hits[0]
    names = [guard.name for guard in guards]
    fix = f"{did_you_mean(wanted, names)}The guards are: {', '.join(names) or 'none'}."
    raise InputError(f"there is no guard {wanted!r}", place=place, fix=fix)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence and a space that suggest the nearest known word, or nothing."""
    from difflib import get_close_matches

    spellings = {candidate.casefold(): candidate for candidate in known}
    near = get_close_matches(word[:200].casefold(), spellings, n=1)
    return f"Did you mean {spellings[near[0]]!r}? " if near else ""


def require_known(words: Iterable[str], known: Collection[str], place: str, hint: str = "") -> None:
    """Raise InputError for a word that is not known, with the nearest one that is."""
    for word in (word for word in words if word not in known):
        fix = did_you_mean(word, known) + (hint or f"Use any of {', '.join(known)}.")
        raise InputError(f"{word!r} is not known", place=place, fix=fix)
