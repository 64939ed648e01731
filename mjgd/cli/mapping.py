"""A flag for every key of a recipe's source, shared by `derive`, `init` and `tune`."""

import re
from functools import cache
from typing import Any

import click

from mjgd.cli.options import split_pair

_FIELDS, _VALUES = "FIELD,...", "VALUE,..."
_PAIR, _PER_GUARD, _TEST, _EITHER = "FIELD=VALUE", "[GUARD=]FIELD", "[GUARD=]TEST", "[FIELD=]VALUE"
_REPEATABLE = (_FIELDS, _VALUES, _PAIR, _PER_GUARD, _TEST, _EITHER)
_PATH_PART = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""", re.DOTALL)
_COMMA, _EQUALS = "\0c", "\0e"  # no argument can hold a zero byte

# The key at which each part of the help starts.
_HEADINGS = {
    "id": "Mapping the items",
    "guards": "Mapping the guards",
    "records": "Reading the files",
    "tensor": "Mapping routes and attacks",
}


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


@cache
def _options() -> dict[str, click.Option]:
    """By key. They are made on first use, so that `mjgd --help` does not import pydantic."""
    from mjgd.model.source import Source

    return {
        key: click.Option([_flag(key)], metavar=f.metadata[-1], help=f.description, multiple=True)
        for key, f in Source.model_fields.items()
        if key != "files"
    }


class MappingCommand(click.Command):
    """A command with the mapping flags, which it takes as `**options`."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *_options().values()]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        sections |= {heading: [] for heading in _HEADINGS.values()}
        heading = "Options"
        for parameter in self.get_params(ctx):
            heading = _HEADINGS.get(parameter.name or "", heading)
            sections[heading] += filter(None, [parameter.get_help_record(ctx)])
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def take_mapping(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the mapping flags from `options`, and return the stated ones as source keys."""
    given = {key: texts for key in _options() if (texts := options.pop(key, None))}
    mapping: dict[str, Any] = {}
    for key, texts in given.items():
        shape, texts = _options()[key].metavar or "", tuple(map(_mask_json_paths, texts))
        if shape == _EITHER:
            shape = _VALUES if "terminal" in given else _PAIR
        if shape in (_FIELDS, _VALUES):
            mapping[key] = [part for text in texts for part in _split(text, r"(?<!\\),\s*")]
        elif shape == _PAIR and key != "set":
            mapping[key] = _parse_filter(key, texts)
        elif key == "set" or (shape in _REPEATABLE and any(map(_is_pair, texts))):
            mapping[key] = _parse_pairs(key, texts, shape)
        elif len(set(texts)) > 1:
            raise click.BadParameter("it takes one value", param_hint=_flag(key))
        else:
            mapping[key] = texts[0]
    return {key: _unmask(value) for key, value in mapping.items()}


def _mask_json_paths(text: str) -> str:
    """Hide the commas and equals signs in a JSONPath's brackets, where they separate nothing."""
    if not (start := re.search(r"(?:^|[,=])\s*\$[.\[]", text)):
        return text
    depth, parts = 0, [text[: start.end() - 1]]
    for part in _PATH_PART.findall(text, start.end() - 1):
        depth += (part == "[") - (part == "]")
        parts.append(part.replace(",", _COMMA).replace("=", _EQUALS) if depth > 0 else part)
    return "".join(parts)


def _unmask(value: Any) -> Any:
    if isinstance(value, dict):
        return {_unmask(key): _unmask(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_unmask, value))
    return value.replace(_COMMA, ",").replace(_EQUALS, "=")


def _split(text: str, separator: str) -> list[str]:
    return [part.replace("\\,", ",") for part in re.split(separator, text)]


def _is_pair(text: str) -> bool:
    return bool(re.match(r"\s*[^<>=\s][^=]*(?<![<>])=", text))


def _parse_filter(key: str, texts: tuple[str, ...]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for text in filter(None, texts):  # `--error-where ''` is the empty table
        name, values = split_pair(text, _flag(key), _PAIR)
        # A comma followed by a space is part of a value, not a separator.
        wanted.setdefault(name, []).extend(_split(values, r"(?<!\\),(?! )"))
    return wanted


def _parse_pairs(key: str, texts: tuple[str, ...], shape: str) -> dict[str, str]:
    table: dict[str, str] = {}
    for text in texts:
        for pair in [text] if key == "set" else _split(text, r"(?<!\\),\s*(?=[^,]*=)"):
            name, value = split_pair(pair, _flag(key), re.sub(r"[][]", "", shape))
            if table.setdefault(name, value) != value:
                raise click.BadParameter(f"{name!r} is given twice", param_hint=_flag(key))
    return table
