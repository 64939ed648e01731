"""`mjgd.init`: a recipe from what files of results hold."""

import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mjgd.api.inputs import PathLike, Paths
from mjgd.api.outputs import check_output
from mjgd.api.paths import as_path
from mjgd.derivation.rules.parse import parse_rule
from mjgd.ingest.guess.draft import Question, guessed_rule
from mjgd.ingest.guess.recipe_text import recipe_text
from mjgd.ingest.guess.sources import guess_sources
from mjgd.ingest.mapping.mapped_source import required_fields
from mjgd.ingest.mapping.presets import open_logs, with_preset
from mjgd.ingest.mapping.read_rows import read_rows
from mjgd.ingest.paths import locate
from mjgd.model.activity import activity
from mjgd.model.errors import InputError
from mjgd.model.format.stack import Guard
from mjgd.model.limits import Limits
from mjgd.model.names import name_guards
from mjgd.model.results import Record
from mjgd.model.source import parse_source, require_consistent
from mjgd.packet.atomic import already_exists, write_file


@dataclass(frozen=True)
class SourceDraft:
    files: tuple[str, ...]
    keys: Mapping[str, Any]
    guessed: Mapping[str, str]  # why, for each key that was not stated
    to_fill_in: tuple[Question, ...]


@dataclass(frozen=True)
class RecipeDraft(Record):
    """Where the recipe was written, what was guessed, and what is left to fill in."""

    path: str
    sources: tuple[SourceDraft, ...]
    notes: tuple[str, ...]


@activity("reading")
def init(
    files: Paths,
    *,
    output: PathLike = "mjgd.toml",
    force: bool = False,
    full: bool = False,
    block_if: str | None = None,
    read_limits: Mapping[str, int] | None = None,
    **mapping: Any,
) -> RecipeDraft:
    """Write a commented recipe for some files of results.

    Any key of a recipe's source can be given, and the rest are guessed. Which verdict is a flag,
    and a threshold, are never guessed: they, and any key in doubt, are left as FILL_IN. The recipe
    lists the declarations that a packet needs, and with `full` all the others. `block_if` is the
    rule of the route that ships. A file at `output` is replaced only with `force`.
    """
    target, notes = as_path(output, "output"), list[str]()
    paths = [files] if isinstance(files, str) or not isinstance(files, Sequence | Set) else files
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("a recipe is made from files", fix="Give the path of each.")
    inputs = locate([os.fspath(path) for path in paths], Path(), notes)
    check_output(target, paths, force=force)
    with Limits.of(read_limits).applied():
        stated = parse_source(mapping, "the mapping", partial=True)
        drafts = guess_sources(inputs, stated, is_recipe=True)
        for draft in drafts:
            # A misspelt field is refused now, not written into the recipe.
            source = parse_source(draft.keys, draft.survey.name, partial=True)
            if logs := open_logs(source, draft.survey.inputs):
                source = with_preset(source, logs, [])
            if not draft.questions:
                require_consistent(source, draft.survey.name)
            read_rows(source, logs or draft.survey.inputs, notes, required=required_fields(source))
            notes += draft.notes
    if block_if is not None and all(draft.guards and not draft.may_be_others for draft in drafts):
        names = name_guards(dict.fromkeys(guard for draft in drafts for guard in draft.guards))
        parse_rule(
            block_if, [Guard.model_construct(**vars(name)) for name in names], None, "--block-if"
        )
    text = recipe_text(drafts, target.parent, block_if or guessed_rule(drafts), full=full)
    try:
        write_file(target, text.encode(), replace=force)
    except FileExistsError:
        raise already_exists(target) from None
    sources = (
        SourceDraft(tuple(d.survey.files), d.keys, d.reasons, tuple(d.questions)) for d in drafts
    )
    return RecipeDraft(str(target), tuple(sources), tuple(dict.fromkeys(notes)))
