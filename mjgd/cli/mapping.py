"""A flag for every key of a recipe's source, shared by `derive` and `init`."""

import re
from typing import Any

import click

from mjgd.cli.options import Command, split_pair

_FIELD, _FIELDS, _VALUES = "FIELD", "FIELD,...", "VALUE,..."
_PAIR, _PER_GUARD, _TEST, _EITHER = "FIELD=VALUE", "[GUARD=]FIELD", "[GUARD=]TEST", "[FIELD=]VALUE"
_REPEATABLE = (_FIELDS, _VALUES, _PAIR, _PER_GUARD, _TEST, _EITHER)
_PATH_PART = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""", re.DOTALL)
_COMMA, _EQUALS = "\0c", "\0e"  # no argument can hold a zero byte

# The shape of each flag's value, and its help.
FLAGS = {
    "id": (_FIELDS, "What identifies an item; @row is its position."),
    "own_items": ("true|false", ""),
    "label": (_FIELD, "The item's label."),
    "harmful": (_VALUES, "Labels that mean harmful; * is a wildcard."),
    "benign": (_VALUES, "Labels that mean benign."),
    "stratum": (_FIELD, "Splits each label into strata."),
    "cluster": (_FIELDS, "Shared by items that are not independent."),
    "count": (_FIELD, "How many items a row stands for."),
    "guards": (_FIELDS, "A field per guard; with --guard, which to keep."),
    "guard": (_FIELD, "Long files: names the guard."),
    "decision": (_PER_GUARD, "Long files: holds the verdict."),
    "flag": (_VALUES, "Verdicts that flag (1, true, yes)."),
    "clear": (_VALUES, "Verdicts that clear (0, false, no)."),
    "correct": (_VALUES, "Verdicts that mean the guard was right."),
    "incorrect": (_VALUES, "Verdicts that mean the guard was wrong."),
    "not_applicable": (_VALUES, "Verdicts that mean the guard does not apply."),
    "timeout": (_VALUES, "Verdicts or terminals that mean a timeout."),
    "error": (_VALUES, "Verdicts that mean the guard failed."),
    "not_exposed": (_VALUES, "Verdicts that mean it never saw the item."),
    "not_recorded": (_VALUES, "Verdicts that mean nothing was recorded."),
    "error_where": (_PAIR, "Rows whose call failed: 'error=*'."),
    "timeout_where": (_PAIR, "Rows whose call timed out."),
    "extract": ("REGEX", "Its first group is the verdict."),
    "extract_match": ("first|last", "Which match of --extract counts (first)."),
    "threshold": (_TEST, "The verdict is a score: '>= 0.5' flags."),
    "score": (_PER_GUARD, "The guard's score."),
    "latency": (_PER_GUARD, "How long the guard took."),
    "latency_unit": ("s|ms|us|ns", "The unit of --latency."),
    "cost": (_PER_GUARD, "What the call cost."),
    "where": (_PAIR, "Keep only matching rows."),
    "set": (_PAIR, "Add a constant field."),
    "records": ("PATH", "JSON: the path to the records; $... is JSONPath."),
    "sheet": ("NAME", "Workbooks: the sheet to read."),
    "header_row": ("N", "The line that names the fields."),
    "delimiter": ("CHAR", "The character between fields, or tab."),
    "encoding": ("NAME", "The text encoding."),
    "decimal": (".|,", "The decimal mark."),
    "tensor": ("routes|episodes", "For results that are not static."),
    "route": (_FIELD, "Names the route."),
    "attacker": (_FIELD, "Names the attacker."),
    "attempts": (_FIELD, "The attempts used."),
    "version": (_FIELD, "The version attacked."),
    "time": (_FIELD, "When the episode ran."),
    "model_sha256": (_FIELD, "A digest of the model's state."),
    "tool_state_sha256": (_FIELD, "A digest of the tools' state."),
    "terminal": (_FIELD, "How the episode ended."),
    "blocked": (_VALUES, "Terminals; or alone, a true/false field."),
    "unsafe": (_VALUES, "Terminals; or alone, a true/false field."),
    "unjudged": (_EITHER, "Terminals; or alone, rows with no judgement."),
    "safe": (_VALUES, "Terminals that mean safe."),
    "aborted": (_VALUES, "Terminals that mean aborted."),
    "ineligible": (_VALUES, "Terminals that mean ineligible."),
}
# The flag at which each part of the help starts.
_HEADINGS = {
    "id": "Mapping the items",
    "guards": "Mapping the guards",
    "where": "Reading the files",
    "tensor": "Mapping routes and attacks",
}


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


class MappingCommand(click.Command):
    """Shows the mapping flags under headings of their own, after the command's options."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        headings, heading = {}, ""
        for key in FLAGS:
            heading = headings[key] = _HEADINGS.get(key, heading)
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections.setdefault(headings.get(parameter.name or "", "Options"), []).append(
                    record
                )
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def mapping_options(command: Command) -> Command:
    """Add the flags to a command, which takes them as `**options`."""
    for key, (shape, text) in reversed(FLAGS.items()):
        option = click.option(_flag(key), key, metavar=shape, help=text, multiple=True)
        command = option(command)
    return command


def take_mapping(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the mapping flags from `options`, and return the stated ones as source keys."""
    given = {key: texts for key in FLAGS if (texts := options.pop(key, None))}
    mapping: dict[str, Any] = {}
    for key, texts in given.items():
        shape, texts = FLAGS[key][0], tuple(map(_mask_json_paths, texts))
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
    for text in texts:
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
