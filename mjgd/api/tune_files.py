"""The files that `tune` writes: a recipe, the rows that it counts, and a plot."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mjgd.analysis.tune.answer import Tuner
from mjgd.analysis.tune.recipe import (
    CALIBRATION,
    ROWS_MARK,
    calibration_label,
    item_rows,
    left_out_rows,
    recipe_text,
    renamed,
    require_a_change,
    require_every_stratum,
    still_declared,
    wide_rows,
)
from mjgd.analysis.tune.result import Tuning
from mjgd.analysis.tune.scores import Scores
from mjgd.analysis.tune.text import limit_words
from mjgd.api.inputs import PathLike
from mjgd.api.load import is_recipe
from mjgd.api.outputs import refuse_replacing_inputs
from mjgd.api.paths import as_path
from mjgd.derivation.deployed.calibration import rule_digest
from mjgd.model.errors import InputError
from mjgd.model.format.event import Comparability
from mjgd.model.format.population import Exclusion
from mjgd.model.format.stack import Calibration
from mjgd.model.recipe import Recipe
from mjgd.model.wording import listed
from mjgd.packet.atomic import already_exists, refuse_precious
from mjgd.tensors.arrays import grouped

_PLOT_FORMATS = (".svg", ".png", ".pdf")


def rows_paths(recipe: Path) -> list[Path]:
    return [recipe.with_suffix(f".{part}.parquet") for part in ("held-out", CALIBRATION)]


def check_targets(
    output: PathLike | None, plot: PathLike | None, sources: Sequence[Any], *, force: bool
) -> None:
    """Refuse, before any work, whatever could not be written."""
    targets = []
    if output is not None:
        if not is_recipe(as_path(output, "output")):
            fix = "Name a file that ends in .toml."
            raise InputError("this cannot be a recipe", place=str(output), fix=fix)
        targets += [Path(output), *rows_paths(Path(output))]
    if plot is not None:
        if as_path(plot, "plot").suffix.lower() not in _PLOT_FORMATS:
            fix = f"End its name with one of {', '.join(_PLOT_FORMATS)}."
            raise InputError("this names no format of plot", place=str(plot), fix=fix)
        targets.append(Path(plot))
    read = [Path(one).resolve() for one in sources if isinstance(one, str | os.PathLike)]
    for target in targets:
        refuse_replacing_inputs(target, sources)
        if any(target.resolve().is_relative_to(path) for path in read):
            problem = "this is, or is inside, what is to be read"
            raise InputError(problem, place=str(target), fix="Choose another path.")
        if os.path.lexists(target) and not force:
            raise already_exists(target)
        if not _holds_held_out_rows(target):
            refuse_precious(target)


def _holds_held_out_rows(path: Path) -> bool:
    with suppress(OSError, pa.ArrowException):
        return bool(ROWS_MARK.items() <= (pq.read_schema(path).metadata or {}).items())
    return False


def build_settings(recipe: Recipe, folder: Path) -> dict[str, Any]:
    """A recipe's own settings for `build`, with its paths as seen from `folder`."""

    def moved(path: str) -> str:
        whole = (recipe.path.parent / path).resolve()
        with suppress(ValueError):  # Windows has no path between drives
            whole = whole if Path(path).is_absolute() else Path(os.path.relpath(whole, folder))
        return whole.as_posix()

    settings = recipe.settings
    stated = settings.model_dump(exclude_defaults=True, exclude={"source_urls"})
    for key in stated.keys() & {"controlled_out", "number_with"}:
        stated[key] = moved(stated[key])
    if settings.seal_to:
        from mjgd.trust.sealing import is_recipient

        stated["seal_to"] = [one if is_recipient(one) else moved(one) for one in settings.seal_to]
    return stated


def recipe_files(
    path: Path, tuning: Tuning, tuner: Tuner, settings: Mapping[str, Any], left: Sequence[Exclusion]
) -> tuple[dict[Path, bytes], list[str]]:
    """The recipe and then its rows, with notes on what of the source it does not have."""
    source, held_out, matched = tuner.source, tuner.held_out, tuner.settings.matched
    if not (tuner.alone if matched else tuning.stack):
        fix = "Run without -o to see what is within the limit, or try --max-guards 1."
        raise InputError("no rule was found within the limit", place=str(path), fix=fix)
    route, guards = tuned = tuner.side_by_side if matched else tuner.chosen["stack"][1]
    if not tuner.checked:
        require_a_change(source, tuned)
    guards = sorted(guards, key=lambda guard: held_out.study.declarations.guard_ids.index(guard.id))
    parts, calibration, label = [item_rows(held_out, guards)], None, calibration_label(held_out)
    if route.block_if and not tuning.refuted:
        cutting = item_rows(source.take(tuner.parts.cutting), guards, label=label)
        parts.append(renamed(cutting, CALIBRATION) if tuner.checked else cutting)
        one_pool = len(grouped(cutting, ["stratum"])[0]) == 1
        calibration = Calibration(
            label=label,
            items=len(cutting),
            route=route.name,
            rule_sha256=rule_digest(route.block_if),
            max_benign=tuning.limit if one_pool else tuning.max_benign,
            max_benign_overall=tuning.max_benign_overall,
        )
    require_every_stratum(source, parts, label)
    left_out = list(left_out_rows([source, held_out][: 1 + tuner.checked], guards))
    rows = wide_rows(held_out, [parts[0], *left_out, *parts[1:]], guards)
    first = len(rows) - (calibration.items if calibration else 0)
    tables = dict(zip(rows_paths(path), filter(len, (rows[:first], rows[first:])), strict=False))

    strata = {key[0] for part in parts for key in grouped(part, ["stratum"])[0]}
    declared = still_declared(held_out.study.declarations, guards, strata)
    if used := 0 if tuner.checked else len(source.table) - sum(map(len, parts)):
        reason = f"Dealt at random (seed {tuning.seed}) to choose guards and thresholds on."
        left = [*left, Exclusion(reason=reason, items=used, by_outcome=False)]
    exclusions = [*declared.population.exclusions, *left]
    rate = tuning.limit if matched and not tuning.refuted else None
    declared = declared.model_copy(
        update={
            "routes": [route] if route.block_if or route.topology else [],
            "calibration": calibration,
            "comparability": Comparability(matched_benign_rate=rate),
            "population": declared.population.model_copy(update={"exclusions": exclusions}),
        }
    )
    notes = list(_lapsed([source, held_out]))
    promise = tuning.refuted or (
        f"With 95% confidence, {'each guard alone' if matched else 'this rule'} flags at most "
        f"{limit_words(tuning)} of benign items like these."
    )
    about = [
        f"Written by `mjgd tune` (seed {tuning.seed}). {promise}",
        "The items labelled harmful and benign were used neither to choose nor to cut.",
        *notes,
        "`mjgd build` lists what is still to be declared.",
    ]
    block_if = tuning.stack.block_if if tuning.stack and not matched else None
    fields, names = rows.schema.names, [each.name for each in tables]
    text = recipe_text(declared, block_if, fields, names, settings=settings, about=" ".join(about))
    return {path: text.encode()} | {each: _parquet(own) for each, own in tables.items()}, notes


def _lapsed(sides: Sequence[Scores]) -> Iterator[str]:
    routes = dict.fromkeys(route.name for side in sides for route in side.study.declarations.routes)
    if routes:
        yield f"The tuned route replaces the source's declared route: {listed(routes)}."
    if any(side.study.results.route or side.study.results.adaptive for side in sides):
        yield "The recipe leaves out traces and attacks, which ran on the old stack."


def _parquet(rows: pa.Table) -> bytes:
    pq.write_table(rows, sink := pa.BufferOutputStream())
    return bytes(sink.getvalue().to_pybytes())
