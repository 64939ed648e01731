"""Reading a recipe's TOML, with errors that name the key and the fix."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from mjgd.ingest.encoding import decode_utf8
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations, Disclosure
from mjgd.model.names import did_you_mean
from mjgd.model.recipe import Recipe, Settings
from mjgd.model.source import Source, parse_source

Model = TypeVar("Model", bound=BaseModel)

_PATH_KEYS = ("files", "controlled_out", "seal_to", "frozen", "keys", "reviewer_keys")
_STRING = r'"[^"\n]*"'
_PATHS = re.compile(
    rf"^[ \t]*(?:{'|'.join(_PATH_KEYS)})[ \t]*=[ \t]*(?:{_STRING}|\[(?:{_STRING}|[\s,])*+\])",
    re.MULTILINE,
)
_KEY = re.compile(r"^[\w. \xa0-]*+(?:=[ \xa0]*)?", re.MULTILINE)
_BACKSLASH = re.compile(r"\\\\|\\(?!u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")
_HEADING = "Is its own [heading] missing, or still marked with #?"
_FIXES = {
    "string_type": "Put the value in quotes.",
    "string_pattern_mismatch": "Mend the value. To leave something undisclosed, remove its line.",
    "list_type": "Write a list in [brackets], or a list of tables with [[double brackets]].",
    "model_type": "Write a table, under a [heading] or in {braces}.",
}


def read_toml(path: Path, data: bytes, what: str) -> dict[str, Any]:
    """The bytes of a recipe or a policy as a table."""
    try:
        text = re.sub("\r\n?", "\n", decode_utf8(data, str(path)))
        # TOML would read the `\r` of a Windows path such as "data\results.csv" as an escape.
        text = _PATHS.sub(lambda paths: _BACKSLASH.sub("/", paths[0]), text)
        return _parse(text)
    except (ValueError, RecursionError) as error:
        fix = "Mend the TOML there. Text goes in straight quotes; use '...' if it has a backslash."
        if what == "recipe" and path.suffix.lower() != ".toml":
            fix = "For a file of results, `mjgd init FILE` writes a recipe."
        elif "overwrite" in str(error):
            fix = f"That table has this key already. {_HEADING}"
        raise InputError(f"this is not a TOML {what}: {error}", place=str(path), fix=fix) from None


def read_recipe(path: Path) -> Recipe:
    if not path.is_file():
        fix = "Give the path of a TOML recipe. `mjgd init FILE...` writes one."
        raise InputError("there is no such recipe", place=str(path), fix=fix)
    data = path.read_bytes()
    table = read_toml(path, data, "recipe")
    known = ["source", *Settings.model_fields, *Declarations.model_fields]
    for key in table:
        if key in Disclosure.model_fields and key not in known and key != "mjgd":
            raise _computed(str(path), key)
        if key not in known and key != "mjgd":
            inside = "It belongs under [[source]]. " if key in Source.model_fields else ""
            fix = (inside or did_you_mean(key, known)) + f"The keys here are {', '.join(known)}."
            raise InputError(f"a recipe has no key {key!r}", place=str(path), fix=fix)
    sources = table.get("source")
    sources = [sources] if isinstance(sources, dict) else sources
    if not sources or not isinstance(sources, list):
        fix = "Add a [[source]] table. `mjgd init FILE...` writes one."
        raise InputError("the recipe has no source", place=str(path), fix=fix)
    frozen = _take_frozen(table, path)
    # A harness's preset may yet complete a source, so its keys are checked when it is opened.
    parsed = tuple(
        parse_source(keys, f"{path}, source {number}", partial=True)
        for number, keys in enumerate(sources, 1)
    )
    return Recipe(
        path=path,
        sha256=hashlib.sha256(data).hexdigest(),
        sources=parsed,
        settings=parse_part(Settings, _only(table, Settings), str(path)),
        declared=_only(table, Declarations),
        frozen=frozen,
    )


def _take_frozen(table: dict[str, Any], path: Path) -> Path | None:
    rules = table.get("protocol", {})
    frozen = rules.pop("frozen", None) if isinstance(rules, dict) else None
    if isinstance(rules, str) or not isinstance(frozen, str | None):
        fix = 'Under [protocol], write frozen = "protocol.dsse.json".'
        raise InputError("this does not name a frozen protocol", place=f"{path}, protocol", fix=fix)
    return None if frozen is None else path.parent / frozen


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Text copied from a web page has no-break spaces where TOML needs plain ones.
        return tomllib.loads(_KEY.sub(lambda key: key[0].replace("\xa0", " "), text))


def _only(table: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key in model.model_fields}


def parse_part(model: type[Model], data: Mapping[str, Any], place: str) -> Model:
    """Part of a recipe as its model. Refuses unknown keys, and those that `build` computes."""
    for error in _key_faults(model, data, (), place):
        raise error
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        problem += f", not {first['input']!r}"
        problem = "it is missing" if first["type"] == "missing" else problem
        problem = "it is empty" if first["input"] == "" else problem
        where = f"{place}, {key_path(first['loc'])}"
        raise InputError(problem[:300], place=where, fix=_FIXES.get(first["type"])) from None


def key_path(path: Sequence[str | int]) -> str:
    """`guards[2].version` for the second guard's version."""
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _computed(place: str, key: str) -> InputError:
    return InputError(f"`{key}` is computed, never typed", place=place, fix="Remove it.")


def _key_faults(
    model: type[BaseModel], data: Any, path: tuple[str | int, ...], place: str
) -> Iterator[InputError]:
    if isinstance(data, list):
        for index, entry in enumerate(data):
            yield from _key_faults(model, entry, (*path, index), place)
    if not isinstance(data, Mapping):
        return
    for key, value in data.items():
        field = model.model_fields.get(key)
        if field is None:
            stated = [
                name for name, known in model.model_fields.items() if not known.json_schema_extra
            ]
            near = did_you_mean(key, stated)
            if key in Settings.model_fields or key in Declarations.model_fields:
                near = "It belongs at the top, above the first table. "
            fix = f"{near or _HEADING + ' '}The keys here are {', '.join(stated)}."
            where = f"{place}, {key_path(path)}"
            yield InputError(f"there is no key {key!r}", place=where, fix=fix)
        elif field.json_schema_extra:
            yield _computed(place, key_path((*path, key)))
        elif inner := _model_within(field.annotation):
            yield from _key_faults(inner, value, (*path, key), place)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
