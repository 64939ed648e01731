"""The files that `tune` writes: a recipe, the held-out rows that it counts, and a plot."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mjgd.analysis.tune.recipe import ROWS_MARK, held_out_rows, recipe_text
from mjgd.analysis.tune.result import Tuning, rules_of
from mjgd.analysis.tune.scores import Scores
from mjgd.analysis.tune.text import limit_words, refutation
from mjgd.api.inputs import PathLike
from mjgd.api.load import is_recipe
from mjgd.api.outputs import refuse_replacing_inputs
from mjgd.api.paths import as_path
from mjgd.model.errors import InputError
from mjgd.model.format.population import Exclusion
from mjgd.model.recipe import Recipe
from mjgd.packet.atomic import already_exists, refuse_precious, write_file

_PLOT_FORMATS = (".svg", ".png", ".pdf")


def rows_path(recipe: Path) -> Path:
    return recipe.with_suffix(".held-out.parquet")


def check_targets(
    output: PathLike | None, plot: PathLike | None, sources: Sequence[Any], *, force: bool
) -> None:
    """Refuse, before any work, whatever could not be written."""
    targets = []
    if output is not None:
        if not is_recipe(as_path(output, "output")):
            fix = "Name a file that ends in .toml."
            raise InputError("this cannot be a recipe", place=str(output), fix=fix)
        targets += [Path(output), rows_path(Path(output))]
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
    path: Path,
    tuning: Tuning,
    held_out: Scores,
    settings: Mapping[str, Any],
    exclusions: Sequence[Exclusion],
    *,
    matched: bool,
) -> dict[Path, bytes]:
    choices = tuning.matched.each if matched else [tuning.stack] if tuning.stack else []
    if not (rules := {g: rule for choice in choices for g, rule in rules_of(choice).items()}):
        fix = "Run without -o to see what is within the limit, or try --max-guards 1."
        raise InputError("no thresholds were found within the limit", place=str(path), fix=fix)
    promise = refutation(tuning) or (
        f"With 95% confidence, {'each guard alone' if matched else 'this stack'} flags at most "
        f"{limit_words(tuning)} of benign items like these."
    )
    about = (
        f"Written by `mjgd tune` (seed {tuning.seed}). {promise} The source holds only items that "
        "were used neither to choose guards nor to set thresholds. `mjgd build` lists what is "
        "still to be declared."
    )
    within = not any(choice.over_limit for choice in choices)
    rows, sink = held_out_rows(held_out, rules), pa.BufferOutputStream()
    pq.write_table(rows, sink)
    text = recipe_text(
        held_out,
        rules,
        rows.schema.names,
        rows_path(path).name,
        settings=settings,
        exclusions=exclusions,
        matched_rate=tuning.max_benign if matched and within else None,
        about=about,
    )
    return {path: text.encode(), rows_path(path): sink.getvalue().to_pybytes()}


def write_all(files: Mapping[Path, bytes], *, force: bool) -> None:
    """The recipe is first in `files` and written last, so that it never lacks its rows."""
    for path, data in reversed(list(files.items())):
        try:
            write_file(path, data, replace=force)
        except FileExistsError:
            raise already_exists(path) from None
