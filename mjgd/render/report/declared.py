"""Everything that the publisher declared, as labelled lines that follow the format's own fields."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from mjgd.derivation.rules.wording import rule_text
from mjgd.model.findings import pointer_to
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.stack import Route
from mjgd.render.blocks import Facts, Span, Text

# Shown elsewhere on the page, or for machines only.
_SKIPPED = {
    *("/mjgd", "/schema_location", "/missingness", "/reported", "/tensors", "/non_claims"),
    *("/operations/calls", "/operations/latency", "/operations/cost", "/uncertainty/intervals"),
    *("/population/exclusions", "/population/filters"),
    *("/patterns", "/mapping", "/sources"),
    *(f"/population/{estimand}/groups" for estimand in ("static", "route", "adaptive")),
}
# Where null says that there is no such thing, not that it is undisclosed.
_NULL_IS_NONE = {"static", "route", "adaptive", "protocol", "frozen", "supersedes", "steps", "when"}
_NULL_IS_NONE |= {"threshold_mismatch", "strata", "guard", "decisions", "pointer", "flag_means"}
_NULL_IS_NONE |= {
    "full_digest",
    "first_on",
    "flags_at",
    "matched_benign_rate",
    "block_if",
    "cancel",
    "dropped_outcomes",
    "set_aside",
    "stops_at_block",
}
_WORDS = {"api": "API", "sha256": "SHA-256"}

Path = tuple[str | int, ...]


def declared_facts(declared: Declarations) -> list[Facts]:
    """A list for each part, and for each guard, route and attacker; then one for the rest."""
    found, rest = [], list[tuple[Path, Any]]()
    for key, value in declared:
        if key == "uncertainty" and not value.model_fields_set:
            continue  # mjgd's defaults, in a recipe or an older file: nobody declared them
        if isinstance(value, BaseModel):
            found.append(_facts(_field_label([key]), _leaves(value, (key,)), 1))
        elif key in ("guards", "routes", "attackers") and value:
            for index, entry in enumerate(value):
                title = f"{_field_label([key[:-1]])}: {entry.name}"
                if isinstance(entry, Route):
                    rule = entry.block_if and rule_text(entry.block_if)
                    entry = entry.model_copy(
                        update={"block_if": rule, "cancel": entry.cancel or None}
                    )
                found.append(_facts(title, _leaves(entry, (key, index)), 2))
        elif key != "omissions":
            rest += _leaves(value, (key,))
    reasons = [(pointer, Span(why, "typed")) for pointer, why in declared.omissions.items()]
    found += [_facts("Other declarations", rest, 0), Facts(reasons, "Reasons for what is left out")]
    return [facts for facts in found if facts.entries]


def _facts(title: str, leaves: Iterable[tuple[Path, Any]], depth: int) -> Facts:
    """The leaves, each named by its path past `depth`, and then those that are not disclosed."""
    entries, undisclosed = list[tuple[str, Text]](), []
    for where, leaf in leaves:
        if leaf is None:
            if where[-1] not in _NULL_IS_NONE:
                undisclosed.append(_field_label(where[depth:], capital=False))
        elif where[depth:] != ("name",) and leaf not in ([], {}):
            entries.append((_field_label(where[depth:]), Span(_text(where, leaf), "typed")))
    if undisclosed:
        entries.append(("Not disclosed", Span(", ".join(undisclosed), "quiet")))
    return Facts(entries, title)


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if pointer_to(*path) in _SKIPPED:
        return
    if isinstance(value, BaseModel):
        for key, part in value:
            yield from _leaves(part, (*path, key))
    elif isinstance(value, list) and value and isinstance(value[0], BaseModel):
        yield path, [_one_line(entry) for entry in value]
    else:
        yield path, value


def _one_line(entry: BaseModel) -> str:
    """A stratum, step or revision: its first field, then those that are not at their default."""
    stated = entry.model_dump(mode="json", exclude_defaults=True)
    first = next(iter(type(entry).model_fields))
    lead = [str(stated.pop(first))] if first in stated else []
    rest = "; ".join(f"{_field_label([k], capital=False)}: {_inline(v)}" for k, v in stated.items())
    return " ".join([*lead, *([f"({rest})"] if rest else [])])


def _text(where: Path, value: Any) -> str:
    """A value, with a line for each entry of a list or a map."""
    if where[-1] == "frozen":
        return "yes: the packet holds its envelope"
    if isinstance(value, Mapping):
        return "\n".join(f"{key}: {_inline(entry)}" for key, entry in value.items())
    return "\n".join(map(_inline, value)) if isinstance(value, list) else _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or isinstance(value, Mapping | list):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def _field_label(path: Any, *, capital: bool = True) -> str:
    keys = [" ".join(_WORDS.get(word, word) for word in str(key).split("_")) for key in path]
    text = f"{keys[0]} ({', '.join(keys[1:])})" if len(keys) > 1 else keys[0]
    return text[0].upper() + text[1:] if capital else text
