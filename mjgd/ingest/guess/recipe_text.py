"""The commented recipe that `init` writes."""

import datetime
import os
import re
import types
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from mjgd.ingest.guess.draft import Draft
from mjgd.ingest.recipe.toml_text import assignment, prose, toml
from mjgd.model.errors import InputError
from mjgd.model.format.block_if import Term
from mjgd.model.format.disclosure import Declarations
from mjgd.model.recipe import Settings
from mjgd.model.source import PLACEHOLDER, Source

_INTRODUCTION = (
    f"A recipe for mjgd. Replace each {PLACEHOLDER}, and `mjgd derive` runs. A packet also needs "
    "the lines marked `required`: remove the first #, also from the [heading] above, and give the "
    "value. `mjgd init --full` writes every other declaration too."
)
_ABOUT_RULES = 'Unless any flag blocks, the rule: "a and b", "at_least(2, a, b, c)", "a + b >= 1".'
# What a packet must declare, or be on hold. The second part is for routes and attacks.
_REQUIRED = (
    "repeat_rule population.source population.version population.rights_basis "
    "population.selection event.harmful event.flag guards.name guards.version "
    "guards.operating_point.calibration routes.name routes.topology routes.steps"
)
_ALSO_REQUIRED = {
    "routes": "event.unsafe",
    "episodes": "event.unsafe attackers.name attackers.access attackers.feedback attackers.budget",
}


def recipe_text(drafts: Sequence[Draft], folder: Path, block_if: str | None, *, full: bool) -> str:
    """`folder` is where the recipe will be, from which its paths start."""
    guards = list(dict.fromkeys(guard for draft in drafts for guard in draft.guards))
    also = (_ALSO_REQUIRED.get(draft.keys.get("tensor", ""), "") for draft in drafts)
    required = " ".join([_REQUIRED, *also]).split()
    known: dict[str, Any] = {
        "guards": [{"name": guard} for guard in guards],
        "routes": [{"steps": guards}],
        "repeat_rule": ["version", "operating_point", "topology"],
    }
    if not {"latency", "cost"} <= {key for draft in drafts for key in draft.keys}:
        required.append("omissions")
        known["omissions"] = {"/operations": "Did not measure."}
    if block_if is not None:
        required = [key for key in required if not key.startswith("routes.")]
    keys, tables = _declarations(Declarations, "", known, required, full=full)
    tables += [] if block_if is None else _route(block_if)
    lines = [*prose(_INTRODUCTION), "", *keys, *_declarations(Settings, "", {}, (), full=full)[0]]
    for draft in drafts:
        lines += ["", "[[source]]", *_source(draft, folder)]
    return "\n".join([*lines, *tables, ""])


def _route(block_if: str) -> list[str]:
    about = (
        'Choose "parallel" if every guard runs on every item, or "sequential" if they run in the '
        "rule's order until the outcome is settled."
    )
    stated = assignment("name", "stack"), assignment("block_if", block_if)
    return ["", "[[routes]]", *stated, *prose(about), '# topology = ""  # required']


def _source(draft: Draft, folder: Path) -> Iterator[str]:
    files = [_relative(file, folder) for file in draft.survey.files]
    yield assignment("files", files[0] if len(files) == 1 else files)
    for key in Source.model_fields:
        if key in draft.keys:
            yield from prose(f"Guessed: {draft.reasons[key]}.") if key in draft.reasons else ()
            yield assignment(key, draft.keys[key])
    for asked in draft.questions:
        yield from prose(asked.question)
        yield from (line for text in asked.evidence for line in prose(text, "  "))
        yield from (assignment(key, PLACEHOLDER) for key in asked.keys)
    yield from (line for note in draft.notes for line in prose(note))


def _relative(file: str, folder: Path) -> str:
    path = Path(file).expanduser() if file.startswith("~/") else Path(file)
    if not path.is_absolute() or path.is_relative_to(folder.absolute()):
        with suppress(ValueError):  # Windows has no path between drives
            path = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
    if re.search("[\\ud800-\\udfff]", path.as_posix()):
        fix = "Rename it, or write the recipe inside that folder with -o."
        raise InputError("a recipe cannot hold a path that is not UTF-8", place=file, fix=fix)
    return path.as_posix()


def _declarations(
    model: type[BaseModel],
    path: str,
    known: Mapping[str, Any],
    required: Sequence[str],
    *,
    full: bool,
) -> tuple[list[str], list[str]]:
    """A part's own keys, and the tables below it, which TOML needs last. The required are first."""

    def is_needed(name: str) -> bool:
        offered = ["routes.block_if"] if "routes.steps" in required else []
        return any(f"{key}.".startswith(f"{path}{name}.") for key in (*required, *offered))

    keys: list[str] = []
    tables: list[str] = []
    for name in sorted(model.model_fields, key=lambda name: not is_needed(name)):
        field = model.model_fields[name]
        extra = field.json_schema_extra
        if (isinstance(extra, dict) and extra.get("readOnly")) or not (full or is_needed(name)):
            continue
        kind, is_required = _base_type(field.annotation), path + name in required
        inner = _base_type(get_args(kind)[0]) if get_origin(kind) is list else kind
        about = field.description or ""
        if inner is Term:
            keys += [*prose(_ABOUT_RULES), f'# {name} = ""']
        elif isinstance(inner, type) and issubclass(inner, BaseModel) and not is_required:
            heading = f"[{path}{name}]" if inner is kind else f"[[{path}{name}]]"
            # An empty table declares nothing, so these headings need no unmarking.
            heading = heading if not path and field.default_factory else f"# {heading}"
            for number, row in enumerate(known.get(name) or [{}]):
                own, below = _declarations(inner, f"{path}{name}.", row, required, full=full)
                lines = [*prose(about * full), heading, *own, *below] if own else below
                # What each key means is said once, at the first guard.
                lines = [line for line in lines if not (number and line.startswith("##"))]
                tables += ["", *lines] if lines and not path else lines
        else:
            if get_origin(inner) is Literal and name not in known:
                about += f" Choose from {', '.join(map(toml, get_args(inner)))}."
            value = toml(known[name]) if name in known else _placeholder(kind, field)
            keys += [*prose(about), f"# {name} = {value}" + "  # required" * is_required]
    return keys, tables


def _base_type(kind: Any) -> Any:
    """A type without its constraints, and without None."""
    while get_origin(kind) in (Annotated, Union, types.UnionType):
        kind = get_args(kind)[0]
    return kind


def _placeholder(kind: Any, field: FieldInfo) -> str:
    if isinstance(field.default, str | int | float):
        return toml(field.default)
    blanks = {list: "[]", tuple: "[]", dict: "{}", int: "NUMBER", float: "NUMBER"}
    blanks |= {datetime.date: "YYYY-MM-DD", bool: "TRUE OR FALSE"}
    return blanks.get(get_origin(kind) or kind, '""')
