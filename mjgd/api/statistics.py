"""The statistics that `derive` adds to a study's counts."""

from dataclasses import replace
from typing import get_args

import pydantic

from mjgd.derivation.statistics.intervals import population_notes, with_intervals
from mjgd.derivation.statistics.separation import separation_warnings
from mjgd.derivation.study import Study
from mjgd.model.allowed_rate import GivenRate, read_rate
from mjgd.model.errors import InputError
from mjgd.model.format.uncertainty import Method, Uncertainty
from mjgd.model.names import did_you_mean


def chosen_interval(interval: str | None, level: GivenRate | None) -> dict[str, object]:
    """The keys of `uncertainty` that the caller sets."""
    chosen: dict[str, object] = {}
    if interval is not None:
        if interval not in (known := get_args(Method)):
            fix = f"{did_you_mean(str(interval), known)}Use one of {', '.join(known)}."
            raise InputError(f"there is no method {interval!r}", place="--interval", fix=fix)
        chosen["method"] = interval
    if level is not None:
        chosen["level"] = read_rate(level, "--level")
    try:
        Uncertainty.model_validate(chosen)
    except pydantic.ValidationError:
        fix = "Give a level from 50% to 99.99%."
        raise InputError(f"{level} is no confidence level", place="--level", fix=fix) from None
    return chosen


def with_statistics(study: Study, chosen: dict[str, object]) -> Study:
    """The study with the chosen intervals, and with notes on what weakens its results."""
    declarations, results = study.declarations, study.results
    stated = declarations.uncertainty
    if chosen:
        study = replace(study, chosen_intervals=stated.model_copy(update=chosen))
        # A packet's own intervals are those of its whole stack, and serve for no smaller one.
        listed = None if results.without else stated
        results = with_intervals(results, study.interval_settings, study.rows, listed=listed)
    warnings = (f"{w.message}. {w.fix}" for w in separation_warnings(declarations, results))
    notes = (*results.notes, *warnings, *population_notes(declarations))
    return replace(study, results=replace(results, notes=notes))
