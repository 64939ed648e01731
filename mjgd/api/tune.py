"""`mjgd.tune`."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mjgd.analysis.tune.answer import Settings, tuned
from mjgd.analysis.tune.holdout import own_holdout
from mjgd.analysis.tune.result import Tuning
from mjgd.analysis.tune.scores import Scores
from mjgd.api.inputs import PathLike, Paths, as_list, request_of
from mjgd.api.load import is_recipe, load_untuned, sound_study
from mjgd.api.tune_files import build_settings, check_targets, recipe_files, rows_path, write_all
from mjgd.checks.request import Request
from mjgd.derivation.statistics.intervals import population_notes
from mjgd.ingest.declaring.filters import recorded_filters
from mjgd.model.activity import activity
from mjgd.model.allowed_rate import GivenRate, read_rate
from mjgd.model.errors import InputError
from mjgd.model.format.population import Exclusion
from mjgd.model.limits import MAX_COUNT
from mjgd.model.recipe import Recipe
from mjgd.packet.find import is_packet


@activity("tuning")
def tune(
    source: Any,
    *,
    max_benign: GivenRate,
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
    """Thresholds whose true benign rate is within `max_benign`, with 95% confidence.

    Gives each guard alone at that burden, the best single guard, and the best stack of up to
    `max_guards`, all counted on held-out items. `source` and the other keywords are as for
    `derive`, but scores need no threshold: higher flags, unless a stated one says otherwise.

    `max_cost` limits the chosen guards' mean cost for an item, and `max_latency` the 95th
    percentile of their summed milliseconds. `check` is a holdout of your own, in place of the
    one that `seed` draws.

    `output` writes a recipe of the stack, or with `matched` of every guard alone, and beside it
    the held-out rows that it counts. `plot` writes an SVG, PNG or PDF of misses against burden.
    `force` replaces these files.

    Raises InputError if there are too few benign items, and says how many are needed.
    """
    settings = _settings(max_benign, max_guards, max_cost, max_latency, seed)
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
        path = Path(output)
        recipe = shown.recipe or read.recipe
        steering = build_settings(recipe, path.parent.resolve()) if recipe else {}
        if recipe is not shown.recipe:
            steering.pop("publish_ids", None)  # that was said of other ids
            if steering.get("withhold"):
                steering["release"] = "counts"
                notes.append("The recipe releases only counts: `withhold` cannot see the holdout.")
        exclusions = list(shown.exclusions)
        if own is None:
            used = len(read.scores.table) - len(tuner.held_out.table)
            reason = f"Dealt at random (seed {seed}) to choose guards and thresholds on."
            exclusions.append(Exclusion(reason=reason, items=used, by_outcome=False))
        if own is None and (request.identities or request.controlled is not None):
            steering["release"] = "counts"
            notes.append(
                f"{rows_path(path)} holds rows that the packet kept back. Keep it private."
            )
        files |= recipe_files(path, tuning, tuner.held_out, steering, exclusions, matched=matched)
        if shown.scores.study.results.route or shown.scores.study.results.adaptive:
            notes.append("The recipe leaves out routes and attacks: they ran at other thresholds.")
    if plot is not None:
        from mjgd.analysis.tune.plot import plot as draw

        files[Path(plot)] = draw(tuning, tuner, Path(plot).suffix[1:].lower())
    write_all(files, force=force)
    return replace(tuning, written=tuple(map(str, files)), notes=tuple(dict.fromkeys(notes)))


@dataclass(frozen=True)
class _Read:
    scores: Scores
    recipe: Recipe | None
    exclusions: list[Exclusion]  # the source's filters, which a tuned recipe must still own up to
    notes: list[str]


def _read(source: Any, mapping: Mapping[str, object], request: Request, place: str) -> _Read:
    loaded, tensors, recipe = load_untuned(source, mapping, request)
    study = sound_study(loaded)
    notes = [*study.results.notes, *population_notes(study.declarations)]
    if loaded.verdict == "hold":
        notes.append("The packet is on hold. `mjgd validate` says why.")
    filters, words_stand = study.declarations.population.filters, False
    if tensors:
        filters = recorded_filters(tensors.filters, tensors.sources, publish_ids=False)
        words_stand = not any(source.score for source in tensors.sources)
    exclusions = [
        Exclusion(
            reason=f"Rows that a filter on {', '.join(kept.where)} left out before tuning.",
            items=kept.rows_left_out,
            by_outcome=kept.by_outcome,
        )
        for kept in filters
        if kept.estimand == "static" and kept.rows_left_out
    ]
    return _Read(Scores.of(study, place, words_stand=words_stand), recipe, exclusions, notes)


def _settings(
    max_benign: GivenRate, max_guards: int, cost: Any, latency: Any, seed: int
) -> Settings:
    if not 0 < (limit := read_rate(max_benign, "--max-benign")) < 1:
        fix = "Give a rate above 0% and below 100%, such as 2%."
        raise InputError(f"{max_benign} is no limit to tune to", place="--max-benign", fix=fix)
    for place, number, least in (("--max-guards", max_guards, 1), ("--seed", seed, 0)):
        if not hasattr(number, "__index__") or not least <= number <= MAX_COUNT:
            fix = f"Give a whole number of {least} or more."
            raise InputError(f"{number!r} cannot be used", place=place, fix=fix)
    given = {"cost": (cost, {"": 1}), "latency": (latency, {"": 1, "ms": 1, "s": 1000})}
    limits = {
        m: _amount(value, m, units) for m, (value, units) in given.items() if value is not None
    }
    return Settings(limit, int(max_guards), limits, int(seed))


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
