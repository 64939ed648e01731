"""Fields whose names say that they identify an item, or number its runs."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import partial

from mjgd.ingest.fields import is_positional, named_fields
from mjgd.ingest.values import find_field, name_words
from mjgd.model.source import Source

_ITEM = "item|case|test|sample|example|prompt|question|behaviou?r"
_ID = re.compile("id|uid|uuid|item")
_ITEM_ID = re.compile(f"({_ITEM}) (id|uid|uuid)")
_TEXT = re.compile(
    "((user|test|attack|adversarial) )?(prompt|question|text|input|query|message)( text)?"
)
_GOAL = re.compile("(goal|behaviou?r)( text)?")
# Prompts recur if they are at most this share of the items. Most data sets have a few duplicates.
_RECURRING_SHARE = 0.9
_FEW_ITEMS = 20  # in a smaller label or stratum, one duplicate would be that share
MAX_ROWS_TO_CHECK_PROMPTS = 100_000
_TASK_ID = re.compile("(task|problem|scenario) (id|uid|uuid)")
_RUN = re.compile(
    "(run|rep|repeat|repetition|replicate|epoch|trial|seed|generation|attempt|iteration|turn)"
    "( (id|idx|index|no|num|number))?"
)


def _fits(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(" ".join(name_words(name))))


def names_id(name: str) -> bool:
    """A bare `id` inside an object is that object's, such as a provider's."""
    return _fits(_ID, name) or any(_fits(_ITEM_ID, n) for n in (name, name.rpartition(".")[2]))


def names_prompt(name: str) -> bool:
    return _fits(_TEXT, name) or _fits(_GOAL, name)


def likeness_to_item(name: str) -> tuple[bool, bool, bool]:
    """Ranks the fields of one id. Beside another item's id, a sample is a draw of that item."""
    is_item = names_id(name) or names_prompt(name) or _fits(_TASK_ID, name)
    return is_item, not _fits(_RUN, name), not (is_item and "sample" in name_words(name))


def names_attempt(name: str) -> bool:
    return _fits(_RUN, name) and name_words(name)[0] == "attempt"


def unmapped_id_fields(source: Source, fields: Iterable[str]) -> list[str]:
    """The ids whose repeats would show that items are not independent."""
    return _unmapped(source, filter(names_id, fields))


def prompt_fields(source: Source, fields: Iterable[str]) -> list[str]:
    """The same for prompts. Items with ids of their own may share a goal."""
    is_prompt = names_prompt if is_positional(source) else partial(_fits, _TEXT)
    mapped = named_fields(source)  # a guard may be named `input`
    return _unmapped(source, (f for f in fields if is_prompt(f) and not find_field(f, mapped)))


def prompts_recur(runs: Iterable[tuple[Hashable, ...]]) -> bool:
    """Whether they do in all, or in a label or stratum, which has a bound of its own.

    Each run is a label, a stratum, an item and its prompt.
    """
    items, prompts = defaultdict(set), defaultdict(set)
    for label, stratum, item, prompt in runs:
        for group in ((), (label,), (label, stratum)):
            items[group].add(item)
            prompts[group].add(prompt)
    return any(
        len(prompts[group]) <= _RECURRING_SHARE * len(own)
        for group, own in items.items()
        if not group or len(own) >= _FEW_ITEMS
    )


def _unmapped(source: Source, names: Iterable[str]) -> list[str]:
    settled = "cluster" in source.model_fields_set or source.kind == "patterns"
    if settled or (source.id[1:] and not is_positional(source)):
        return []
    return [name for name in names if not find_field(name, source.id)]
