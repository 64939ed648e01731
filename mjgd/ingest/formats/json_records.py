"""What `records` selects in a JSON document: by a dotted path, with `{name}`, or by JSONPath."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mjgd.ingest.encoding import require_decoded_keys
from mjgd.ingest.fields import CAPTURE
from mjgd.ingest.json_path import ends_with_name, is_json_path, locations, trail
from mjgd.ingest.nested import ABSENT, entry, lookup


class Found(NamedTuple):
    node: Any
    around: list[Any]  # the values that enclose it, nearest first
    fields: dict[str, str]  # what each `{name}` matched


def find_records(document: Any, path: str) -> list[Found]:
    if (node := lookup(document, path) if path != "$" else document) is not ABSENT:
        return [Found(node, [document], {})]
    if is_json_path(path):
        return list(_by_json_path(document, path))
    return list(_by_pattern(Found(document, [], {}), path)) if CAPTURE.search(path) else []


def _by_json_path(document: Any, path: str) -> Iterator[Found]:
    """A list that is selected holds records. Other nodes are records, gathered by their parent."""
    parents: dict[tuple[Any, ...], Found] = {}
    for location in locations(path, document):
        node, *around = reversed(trail(document, location))
        if isinstance(node, list):
            parents[location] = Found(node, around, {})
        elif isinstance(step := location[-1], str) and ends_with_name(path):
            parents[location] = Found(node, around, {})  # named outright, as by a dotted path
        else:
            if isinstance(step, str):
                node = {"@key": step, "@value": node, **(node if isinstance(node, dict) else {})}
            parents.setdefault((*location[:-1], None), Found([], around, {})).node.append(node)
    yield from parents.values()


def _by_pattern(at: Found, path: str) -> Iterator[Found]:
    """Follow a dotted path in which a step with `{name}` fits any key of its form."""
    steps = path.split(".")
    wild = next((n for n, step in enumerate(steps) if CAPTURE.search(step)), len(steps))
    node = lookup(at.node, ".".join(steps[:wild]) or None)
    around = [at.node, *at.around] if wild else at.around
    if wild == len(steps):
        yield from [] if node is ABSENT else [Found(node, around, at.fields)]
        return
    if isinstance(node, list):
        node = {str(index): value for index, value in enumerate(node)}
    for key in node if isinstance(node, dict) else ():
        if (fields := _captured(steps[wild], key)) is not None:
            inner = Found(entry(node, key), [node, *around], at.fields | fields)
            rest = ".".join(steps[wild + 1 :])
            yield from _by_pattern(inner, rest) if rest else [inner]
        else:
            require_decoded_keys(steps[wild], [key])


def _captured(step: str, key: str) -> dict[str, str] | None:
    """What each `{name}` of a step matches in a key, the first as much as it can."""
    start, *parts = re.split(CAPTURE, step)
    names, after = parts[::2], parts[1::2]
    if not (key.startswith(start) and key[len(start) :].endswith(after[-1])):
        return None
    rest, values = key[len(start) : len(key) - len(after[-1])], list[str]()
    for separator in reversed(after[:-1]):  # no regular expression, which could backtrack
        if not separator:
            return None
        rest, _, value = rest.rpartition(separator)
        values.insert(0, value)
    return dict(zip(names, [rest, *values], strict=True)) if rest and all(values) else None
