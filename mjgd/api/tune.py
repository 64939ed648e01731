"""`mjgd.tune`."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mjgd.analysis.tune.answer import Settings, tuned
from mjgd.analysis.tune.holdout import own_holdout
from mjgd.analysis.tune.result import Tuning
from mjgd.analysis.tune.scores import Scores
from mjgd.analysis.tune.split import Burden
from mjgd.api.inputs import PathLike, Paths, as_list, request_of
from mjgd.api.load import is_recipe, load_untuned, sound_study
from mjgd.api.tune_files import build_settings, check_targets, recipe_files
from mjgd.checks.request import Request
from mjgd.derivation.statistics.intervals import population_notes
from mjgd.model.activity import activity
from mjgd.model.allowed_rate import GivenRate, read_rate
from mjgd.model.errors import InputError
from mjgd.model.format.population import Exclusion
from mjgd.model.limits import MAX_COUNT
from mjgd.model.recipe import Recipe
from mjgd.packet.atomic import write_files
from mjgd.packet.find import is_packet

_OVERALL = "--max-benign-overall"
_RELEASES = ("rows", "patterns", "counts")
# Holds that follow from a packet's declarations, and so from those of a recipe tuned from it.
_LASTING_HOLDS = {
    "declaration-missing",
    "declaration-blank",
    "excluded-by-outcome",
    "operations-missing",
    "review-overdue",
}


@activity("tuning")
def tune(
    source: Any,
    *,
    max_benign: GivenRate | None = None,
    max_benign_overall: GivenRate | None = None,
    max_guards: int = 3,
    max_cost: float | str | None = None,
    max_latency: float | str | None = None,
    check: Any = None,
    seed: int = 0,
    output: PathLike | None = None,
    matched: bool = False,
    plot: PathLike | None = None,
    force: bool = False,
    key: Paths | None = None,
    identity: Paths | None = None,
    controlled: PathLike | None = None,
    read_limits: Mapping[str, int] | None = None,
    **mapping: object,
) -> Tuning:
    """The `block_if` that misses least, with a true benign rate that is within a limit.

    `max_benign` is the limit in every stratum, and `max_benign_overall` that on the pooled rate.
    Each holds with 95% confidence. Gives the best stack of up to `max_guards`, the best single
    guard, each guard alone and the declared routes, all counted on held-out items. The result is
    false if those items refute the limit. `source` and the other keywords are as for `derive`,
    but scores need no threshold: higher flags, unless a stated one says otherwise.

    `max_cost` limits an item's mean cost on the route, and `max_latency` the 95th percentile of
    its milliseconds. `check` is a holdout of your own, in place of the one that `seed` draws.

    `output` writes a recipe of the stack, or with `matched` of every guard alone, and beside it
    the rows that it counts. `plot` writes an SVG, PNG or PDF of misses against burden. `force`
    replaces these files.

    Raises InputError if there are too few benign items, and says how many are needed.
    """
    burden = Burden(_limit(max_benign, "--max-benign"), _limit(max_benign_overall, _OVERALL))
    settings = _settings(burden, max_guards, max_cost, max_latency, seed, matched=matched)
    if matched and output is None:
        raise InputError("--matched says which thresholds -o writes", fix="Add -o tuned.toml.")
    inputs = [*as_list(source), *as_list(check), *as_list(key), *as_list(identity)]
    check_targets(output, plot, inputs, force=force)
    request = request_of(key=key, identity=identity, controlled=controlled, read_limits=read_limits)
    # The mapping is for whichever of the two is made of files.
    maps_check = bool(as_list(check)) and not _says_how_it_is_read(check)
    maps_source = not (maps_check and _says_how_it_is_read(source))
    read = shown = _read(source, mapping if maps_source else {}, request, "tune")
    own = None
    if as_list(check):
        shown = _read(
            check, mapping if maps_check else {}, Request(limits=request.limits), "--check"
        )
        own = own_holdout(read.scores, shown.scores)
    tuning, tuner = tuned(read.scores, own, settings)
    notes = [*read.notes, *shown.notes, *tuning.notes]
    files: dict[Path, bytes] = {}
    if output is not None:
        sides = [read, shown] if own else [read]
        if obstacle := next(filter(None, (side.unwritable for side in sides)), None):
            fix = "Tune the packet's recipe, or run without -o."
            raise InputError(f"{obstacle}, and a recipe would hide it", place=str(output), fix=fix)
        for recipe in (side.recipe for side in sides if side.recipe and side.recipe.frozen):
            from mjgd.api.build import require_kept_to_protocol

            require_kept_to_protocol(recipe.path, request.limits)
            notes.append(f"The tuned recipe is not frozen, as {recipe.path} is.")
        steering = _steering(sides, Path(output).parent.resolve(), notes)
        if request.identities or request.controlled is not None:
            steering["release"] = "counts"
            notes.append("The recipe's files hold rows that the packet kept back: keep them so.")
        exclusions = [exclusion for side in sides for exclusion in side.exclusions]
        files, lapsed = recipe_files(Path(output), tuning, tuner, steering, exclusions)
        notes += lapsed
    if plot is not None:
        from mjgd.analysis.tune.plot import plot as draw

        files[Path(plot)] = draw(tuning, tuner, Path(plot).suffix[1:].lower())
    write_files(files, replace=force)
    return replace(tuning, written=tuple(map(str, files)), notes=tuple(dict.fromkeys(notes)))


@dataclass(frozen=True)
class _Read:
    scores: Scores
    recipe: Recipe | None
    exclusions: list[Exclusion]  # the source's filters, which a tuned recipe must still own up to
    notes: list[str]
    unwritable: str | None  # what stands against a packet, and cannot be carried into a recipe


def _steering(sides: Sequence[_Read], folder: Path, notes: list[str]) -> dict[str, Any]:
    """The settings for `build`. With a holdout, they publish no more than either side allows."""
    each = [build_settings(side.recipe, folder) if side.recipe else {} for side in sides]
    steering = each[0] | each[-1]
    steering["publish_ids"] = each[-1].get("publish_ids")  # the other side's items are renamed
    steering["publish_scores"] = all(own.get("publish_scores") for own in each)
    steering["release"] = max((own.get("release", "rows") for own in each), key=_RELEASES.index)
    if steering.get("withhold") and not all(own.get("withhold") for own in each):
        steering["release"] = "counts"
        notes.append("The recipe releases only counts: `withhold` cannot see both sets of items.")
    return {key: value for key, value in steering.items() if value and value != "rows"}


def _read(source: Any, mapping: Mapping[str, object], request: Request, place: str) -> _Read:
    loaded, tensors, recipe = load_untuned(source, mapping, request)
    study = sound_study(loaded)
    notes = [*study.results.notes, *population_notes(study.declarations)]
    if loaded.verdict == "hold":
        notes.append("The packet is on hold. `mjgd validate` says why.")
    filters = study.declarations.population.filters
    words_stand = tensors is not None and not any(source.score for source in tensors.sources)
    exclusions = [
        Exclusion(
            reason=f"Rows that a filter on {', '.join(kept.where)} left out before tuning.",
            items=kept.rows_left_out,
            by_outcome=kept.by_outcome,
        )
        for kept in filters
        if kept.estimand == "static" and kept.rows_left_out
    ]
    findings = loaded.validation.findings if loaded.validation else ()
    holds = {found.code for found in findings if found.severity == "hold"} - _LASTING_HOLDS
    unwritable = f"the packet is on hold for {min(holds)}" if holds else None
    if loaded.validation and exclusions:
        unwritable = "a filter left items out of the packet"
    scores = Scores.of(study, place, words_stand=words_stand)
    return _Read(scores, recipe, exclusions, notes, unwritable)


def _limit(given: GivenRate | None, place: str) -> float | None:
    if given is not None and not 0 < read_rate(given, place) < 1:
        fix = "Give a rate above 0% and below 100%, such as 2%."
        raise InputError(f"{given} is no limit to tune to", place=place, fix=fix)
    return None if given is None else read_rate(given, place)


def _settings(
    burden: Burden, max_guards: int, cost: Any, latency: Any, seed: int, *, matched: bool
) -> Settings:
    if not (burden.each or burden.overall):
        fix = f"Add --max-benign 2% for every stratum, or {_OVERALL} 2% for all together."
        raise InputError("there is no limit on the benign burden to tune to", fix=fix)
    for place, number, least in (("--max-guards", max_guards, 1), ("--seed", seed, 0)):
        if not hasattr(number, "__index__") or not least <= number <= MAX_COUNT:
            fix = f"Give a whole number of {least} or more."
            raise InputError(f"{number!r} cannot be used", place=place, fix=fix)
    given = {"cost": (cost, {"": 1}), "latency": (latency, {"": 1, "ms": 1, "s": 1000})}
    limits = {
        m: _amount(value, m, units) for m, (value, units) in given.items() if value is not None
    }
    return Settings(burden, int(max_guards), limits, int(seed), matched)


def _amount(given: Any, measure: str, units: Mapping[str, int]) -> float:
    match = re.fullmatch(
        r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*", str(given).lower()
    )
    if not match or match[2] not in units or not math.isfinite(float(match[1])):
        fix = "Write it as 250ms or 0.25s." if measure == "latency" else "Write it as 0.002."
        raise InputError(f"{given!r} is not a {measure}", place=f"--max-{measure}", fix=fix)
    return float(match[1]) * units[match[2]]


def _says_how_it_is_read(source: Any) -> bool:
    paths = [Path(one) for one in as_list(source) if isinstance(one, str | os.PathLike)]
    return any(is_recipe(path) or is_packet(path) for path in paths)
