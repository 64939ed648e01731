"""The one summary: computed here, and shown by `validate`, `derive`, `build` and `report`."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from mjgd.derivation.deployed.fitness import fitness
from mjgd.derivation.deployed.owed import protocol_limits
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.study import Examined, Study
from mjgd.derivation.summary.figures import described, run_figures, with_figures
from mjgd.model.decisions.summary import Summary
from mjgd.model.errors import LimitError, SolverError
from mjgd.model.findings import Validation

Checked = TypeVar("Checked", Validation, Validation | None)

# The verdict never waits on the summary: past one of these, it says what it could not count.
_TOO_MUCH_WORK = (LimitError, SolverError, MemoryError)
NOT_TIGHT = (
    "The solver did not finish on some withheld items. The routes' ranges hold, and may be wider "
    "than the counts allow."
)


def summarised(
    examined: Examined[Checked], as_of: datetime.date, *, declared: bool = True
) -> Examined[Checked]:
    """The same input, with a summary on its results and its verdict. An invalid one has none."""
    if (study := examined.study) is None:
        return examined
    summary = described(study, examined.validation, as_of, declared=declared)
    return with_summary(examined, _counted(summary, study, examined.validation))


def with_summary(examined: Examined[Checked], summary: Summary) -> Examined[Checked]:
    validation, study = examined.validation, examined.study
    assert study is not None
    results = replace(study.results, summary=summary)
    if validation is not None:
        validation = replace(validation, summary=summary, results=results)
    return Examined(validation, replace(study, results=results))


def with_details(deployed: Deployed) -> Study:
    """The study with what `derive` and `report` add: each route replayed, and spare guards."""
    from mjgd.derivation.contrasts import with_contrasts
    from mjgd.derivation.deployed.stack_results import stack_results
    from mjgd.derivation.summary.droppable import droppable
    from mjgd.model.contrasts import StackResult

    results, stacks, notes = deployed.study.results, list[StackResult](), list[str]()
    for route, rule in (deployed.static | deployed.rules).items():
        with _within_limits(f"The route {route} was not replayed", notes):
            stacks += list(stack_results(deployed, rule))
    results = replace(results, stacks=tuple(stacks))
    with _within_limits("The routes were not compared", notes):
        results = with_contrasts(deployed, results)
    with _within_limits("Which guards can be dropped was not worked out", notes):
        results = replace(results, droppable=droppable(deployed, results, notes))
    notes += [] if deployed.outcomes.tight else [NOT_TIGHT]
    notes = [note for note in notes if note not in results.notes]
    return replace(deployed.study, results=replace(results, notes=(*results.notes, *notes)))


@contextmanager
def _within_limits(otherwise: str, notes: list[str]) -> Iterator[None]:
    try:
        yield
    except _TOO_MUCH_WORK as error:
        notes.append(f"{otherwise}: {_reason(error)}.")


def _counted(summary: Summary, study: Study, validation: Validation | None) -> Summary:
    deployed = Deployed(study)
    limits = [] if study.results.without else list(protocol_limits(study.declarations))
    try:
        summary = replace(summary, fitness=fitness(deployed, validation, limits=limits))
        summary = with_figures(summary, deployed)
    except _TOO_MUCH_WORK as error:
        summary = replace(summary, uncounted=_reason(error))
        with suppress(*_TOO_MUCH_WORK):
            summary = replace(summary, through=run_figures(deployed))
    if study.declarations.protocol is None or study.results.without:
        return summary
    from mjgd.analysis.gate.hypotheses import hypotheses
    from mjgd.analysis.gate.limits import check_limit

    try:
        summary = replace(summary, limits=tuple(check_limit(deployed, each) for each in limits))
        return replace(summary, hypotheses=tuple(hypotheses(deployed)))
    except _TOO_MUCH_WORK as error:
        caution = f"Its own protocol could not be checked in full: {_reason(error)}."
        return replace(summary, cautions=(caution, *summary.cautions))


def _reason(error: Exception) -> str:
    return str(getattr(error, "problem", "there is not enough memory"))
