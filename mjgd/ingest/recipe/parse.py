"""Reading a recipe's TOML, with errors that name the key and the fix."""

import copy
import hashlib
import re
import tomllib
from collections.abc import Container, Iterable, Mapping, Sequence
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
    return _recipe(read_toml(path, data, "recipe"), path, hashlib.sha256(data).hexdigest())


def recipe_of(table: Mapping[str, Any]) -> Recipe:
    """A recipe that is given as a dict. Its paths start from the working folder."""
    return _recipe(copy.deepcopy(dict(table)), Path("the recipe"), None)


def _recipe(table: dict[str, Any], path: Path, sha256: str | None) -> Recipe:
    known = ["source", *Settings.model_fields, *Declarations.model_fields]
    stated = [key for key in table if key != "mjgd"]
    for key in (key for key in stated if key in Disclosure.model_fields and key not in known):
        raise _computed(str(path), key)
    require_keys(stated, known, str(path), Source.model_fields, "under [[source]]")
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
        sha256=sha256,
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
    _require_stated_keys(model, data, (), place)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        problem += f", not {first['input']!r}"
        problem = "it is missing" if first["type"] == "missing" else problem
        problem = "it is empty" if first["input"] in ("", []) else problem
        where = f"{place}, {key_path(first['loc'])}"
        raise InputError(problem[:300], place=where, fix=_FIXES.get(first["type"])) from None


def key_path(path: Sequence[str | int]) -> str:
    """`guards[2].version` for the second guard's version."""
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def _computed(place: str, key: str) -> InputError:
    return InputError(f"`{key}` is computed, never typed", place=place, fix="Remove it.")


def require_keys(
    keys: Iterable[str], known: Sequence[str], place: str, misplaced: Container[str], home: str
) -> None:
    """Refuse an unknown key. One of the `misplaced` belongs at `home` instead."""
    for key in (key for key in keys if key not in known):
        hint = f"It belongs {home}. " if key in misplaced else did_you_mean(key, known)
        fix = f"{hint or _HEADING + ' '}The keys here are {', '.join(known)}."
        raise InputError(f"there is no key {key!r}", place=place, fix=fix)


def _require_stated_keys(
    model: type[BaseModel], data: Any, path: tuple[str | int, ...], place: str
) -> None:
    for index, entry in enumerate(data if isinstance(data, list) else ()):
        _require_stated_keys(model, entry, (*path, index), place)
    if not isinstance(data, Mapping):
        return
    fields, top = model.model_fields, {*Settings.model_fields, *Declarations.model_fields}
    for key in (key for key in data if key in fields and fields[key].json_schema_extra):
        raise _computed(place, key_path((*path, key)))
    stated = [key for key, field in fields.items() if not field.json_schema_extra]
    require_keys(data, stated, f"{place}, {key_path(path)}", top, "at the top, above any table")
    for key, value in data.items():
        if inner := _model_within(fields[key].annotation):
            _require_stated_keys(inner, value, (*path, key), place)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
