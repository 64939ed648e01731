"""The one way from a packet, a recipe, files or frames to a Study."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mjgd.api.inputs import as_list
from mjgd.checks.request import Request
from mjgd.derivation.episodes.episode_rows import KEY_COLUMNS
from mjgd.derivation.study import Examined, Study, count_all
from mjgd.model.activity import activity
from mjgd.model.errors import InputError, LimitError
from mjgd.model.findings import InvalidPacketError, Validation
from mjgd.model.format.version import FormatVersion
from mjgd.model.limits import Limits
from mjgd.packet.find import is_packet
from mjgd.tensors.arrays import grouped, words
from mjgd.tensors.loaded import Tensors
from mjgd.tensors.rows import RowsInMemory

if TYPE_CHECKING:
    from mjgd.model.recipe import Recipe

Loaded = Examined[Validation | None]


def load(
    source: Any,
    mapping: Mapping[str, object],
    request: Request,
    block_if: str | None = None,
    shown: Sequence[str] | None = None,
) -> Loaded:
    """A packet, a recipe, or files and frames with a mapping. `block_if` is what then ships.

    With `shown`, even if it is empty, users' files give a row for each item, with these fields.
    """
    given, alone = _given(source, mapping)
    if not alone:
        return Examined(
            None, _given_study(given, mapping, request, block_if=block_if, shown=shown)[0]
        )
    loaded = load_path(alone, request, shown or ())
    return Examined(loaded.validation, _with_rule(sound_study(loaded), block_if))


def _with_rule(study: Study, block_if: str | None) -> Study:
    if block_if is None:
        return study
    from mjgd.derivation.choosing.other_rule import with_rule

    return with_rule(study, block_if)


def load_untuned(
    source: Any, mapping: Mapping[str, object], request: Request
) -> tuple[Loaded, Tensors | None, "Recipe | None"]:
    """As `load`, but scores need no threshold. A packet has neither of the other two."""
    given, alone = _given(source, mapping)
    if not alone:
        study, tensors = _given_study(given, mapping, request, untuned=True)
        return Examined(None, study), tensors, None
    if not is_recipe(alone):
        return load_path(alone, request), None, None
    return _load_recipe(alone, request, untuned=True)


def _given(source: Any, mapping: Mapping[str, object]) -> tuple[list[Any], Path | None]:
    """Everything given, and the packet or recipe if that is what it is."""
    given = [Path(s) if isinstance(s, str | os.PathLike) else s for s in as_list(source)]
    if not given:
        fix = "Give a packet, a recipe or results files."
        raise InputError("there is nothing to read", fix=fix)
    paths = [path for path in given if isinstance(path, Path)]
    alone = next((path for path in paths if is_recipe(path) or is_packet(path)), None)
    if alone and (len(given) > 1 or mapping):
        fix = f"Give it alone, without {f'`{next(iter(mapping))}`' if mapping else 'other files'}."
        problem = "a packet or a recipe says itself how it is read"
        raise InputError(problem, place=str(alone), fix=fix)
    return given, alone


def _given_study(
    given: Sequence[Any],
    mapping: Mapping[str, object],
    request: Request,
    *,
    untuned: bool = False,
    block_if: str | None = None,
    shown: Sequence[str] | None = None,
) -> tuple[Study, Tensors]:
    from mjgd.ingest.declaring.route_rules import require_own_verdicts
    from mjgd.ingest.sources import read_given

    _refuse_packet_options(request)
    with request.limits.applied():
        with activity("reading"):
            tensors = read_given(given, mapping, untuned=untuned, rules=[block_if], shown=shown)
        place = next((str(path) for path in given if isinstance(path, Path)), "the table")
        study = _with_rule(tensors_study({}, replace(tensors, own_verdicts=None), place), block_if)
        require_own_verdicts(study, None if untuned else tensors.own_verdicts)
        return study, tensors


def is_declared(source: Any) -> bool:
    """Whether a source is a packet or a recipe, and not bare files or frames."""
    return _given(source, {})[1] is not None


def is_recipe(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and not path.is_dir()


def load_path(path: Path, request: Request, shown: Sequence[str] = ()) -> Loaded:
    """A packet or a recipe."""
    if is_recipe(path):
        return _load_recipe(path, request, untuned=False, shown=shown)[0]
    if path.is_file() and path.suffix.lower() != ".json" and not is_packet(path):
        raise not_packet_or_recipe(path)
    from mjgd.checks.examine import examine

    return examine(path, request)


def not_packet_or_recipe(path: Path) -> InputError:
    what = (
        "this is not a packet or a recipe" if path.exists() else "there is no such file or folder"
    )
    fix = "Give a packet or a recipe. `mjgd init FILE` writes a recipe for a results file."
    return InputError(what, place=str(path), fix=fix)


def _refuse_packet_options(request: Request) -> None:
    if request.require or request.reviewer_keys:
        fix = "Build the packet with `mjgd build`, and give that."
        raise InputError("a recipe has no verdict and no reviewers", fix=fix)
    if request.controlled is not None:
        raise InputError("only a packet has controlled rows", fix="Leave out --controlled.")
    if request.keys or request.identities:
        option = "--key" if request.keys else "--identity"
        raise InputError("only a packet is signed or sealed", fix=f"Leave out {option}.")


def require_verdict(loaded: Loaded) -> None:
    """Raise InputError for a packet that could not be checked: an unknown version, or a limit."""
    validation = loaded.validation
    if validation is not None and validation.verdict is None:
        refusal = validation.findings[0]
        error = LimitError if refusal.code == "limit-exceeded" else InputError
        raise error(refusal.message, place=validation.path, fix=refusal.fix)


def sound_study(loaded: Loaded) -> Study:
    """The study of users' files, or of a packet that is valid or on hold. Any other raises."""
    require_verdict(loaded)
    if loaded.study is None:
        assert loaded.validation is not None
        raise InvalidPacketError(loaded.validation)
    return loaded.study


def _load_recipe(
    path: Path, request: Request, *, untuned: bool, shown: Sequence[str] = ()
) -> tuple[Loaded, Tensors, "Recipe"]:
    """Only `tune`, which reads `untuned`, needs the withheld items."""
    from mjgd.ingest.recipe.parse import read_recipe
    from mjgd.ingest.sources import read_recipe_sources
    from mjgd.ingest.stored_reading import stored_reading
    from mjgd.model.source import UntunedSource

    _refuse_packet_options(request)
    recipe = read_recipe(path)
    if untuned:
        recipe = replace(recipe, sources=tuple(map(UntunedSource.of, recipe.sources)))
    with request.limits.applied():
        with activity("reading"), stored_reading(None, _frozen_version(recipe)):
            withhold = recipe.settings.withhold if untuned else {}
            tensors = read_recipe_sources(recipe, withhold, shown)
        tensors = replace(tensors, files=(path, *tensors.files))
        study = tensors_study(recipe.declared, tensors, str(path))
        if not untuned:
            _require_declared_thresholds(study, tensors, str(path))
        return Examined(None, study), tensors, recipe


def _require_declared_thresholds(study: Study, tensors: Tensors, place: str) -> None:
    """Refuse, as `build` does, a declared threshold that does not give the recorded verdicts."""
    guards = [g for g in study.declarations.guards if g.id not in tensors.thresholds]
    guards = [g for g in guards if g.operating_point and g.operating_point.threshold is not None]
    if not guards:
        return
    from mjgd.checks.rules.scores import findings_on_all_scores

    for found in findings_on_all_scores(tensors.tables, guards):
        if found.severity == "error":
            fix = "Declare the threshold that the guard ran at. To try another, map its score as "
            fix += "the `decision`, with a `threshold` in the source."
            raise InputError(f"{found.tensor_column}: {found.message}", place=place, fix=fix)


def _frozen_version(recipe: "Recipe") -> FormatVersion | None:
    """The format of the protocol that a recipe names, under which `build` will read it too."""
    if not (recipe.frozen and recipe.frozen.is_file()):
        return None
    from mjgd.api.protocol_file import read_frozen

    return read_frozen(recipe.frozen).protocol.mjgd_protocol


@activity("counting")
def tensors_study(
    declared: Mapping[str, Any], tensors: Tensors, place: str, *, publish_ids: bool = False
) -> Study:
    from mjgd.ingest.declaring.declare import declare
    from mjgd.ingest.declaring.filters import recorded_filters
    from mjgd.ingest.declaring.route_rules import require_own_verdicts, require_tested_strata

    limits = Limits.in_force()
    for kind, table in tensors.tables.items():
        if prod(len(words(table[name])[0]) for name in KEY_COLUMNS[kind]) > limits.strata:
            limits.require("strata", len(grouped(table, KEY_COLUMNS[kind])[0]), place)
    declarations, tensors = declare(declared, tensors, place)
    filters = recorded_filters(tensors.filters, tensors.sources, publish_ids=publish_ids)
    population = declarations.population.model_copy(
        update={"filters": filters, "dropped": list(tensors.dropped)}
    )
    declarations = declarations.model_copy(update={"population": population})
    rows = RowsInMemory(tensors.tables)
    results = count_all(declarations, rows)
    results = replace(results, notes=(*tensors.notes, *results.notes))
    study = Study(
        declarations,
        rows,
        results,
        tensors.ids_are_positions,
        tuple(tensors.notes),
        lacks_ids=tensors.lacks_ids,
        dropped_rows=tensors.dropped_rows,
    )
    require_tested_strata(study, place)
    require_own_verdicts(study, tensors.own_verdicts)
    return replace(study, files=tensors.files)
