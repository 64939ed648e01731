"""Fields whose names say that they identify an item, or number its runs."""

import re
from collections.abc import Iterable

from mjgd.ingest.fields import is_positional
from mjgd.ingest.values import find_field, name_words
from mjgd.model.source import Source

_ITEM = "item|case|sample|example|prompt|question|behaviou?r"
_ID = re.compile("id|uid|uuid|item")
_ITEM_ID = re.compile(f"({_ITEM}) (id|uid|uuid)")
_TEXT = re.compile("(prompt|question|text|input|query|goal|behaviou?r)( text)?")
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
    return _fits(_TEXT, name)


def names_run(name: str) -> bool:
    return _fits(_RUN, name)


def unmapped_id_fields(source: Source, fields: Iterable[str], *, texts: bool = False) -> list[str]:
    """The ids, or else the prompts, whose repeats would show that items are not independent."""
    settled = "cluster" in source.model_fields_set or source.kind == "patterns"
    if settled or ((texts or source.id[1:]) and not is_positional(source)):
        return []
    found = (name for name in fields if (names_prompt if texts else names_id)(name))
    return [name for name in found if not find_field(name, source.id)]
