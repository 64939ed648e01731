"""What a reader should know and might miss. These are shown, and are no findings."""

import datetime
import re
from collections.abc import Iterator

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.statistics.separation import separation_warnings
from mjgd.derivation.study import Study
from mjgd.model.decisions.summary import DeployedCount
from mjgd.model.format.disclosure import Declarations, Disclosure
from mjgd.model.format.population import Labels, Population
from mjgd.model.result_key import key_of
from mjgd.model.results import AdaptiveResult, RouteResult
from mjgd.model.vocabulary import HARMFUL, UNKNOWN_TERMINALS
from mjgd.model.wording import listed, some

OLD_AFTER_DAYS = 180
_MOST_NAMES = 4
# A version that names whatever is newest, alone or at the end: `latest`, `moderation-latest`.
_MOVING_VERSION = re.compile(
    r"(^|[-_:@/ ])(latest|main|master|head|nightly|stable|current|default|prod|production)$",
    re.IGNORECASE,
)
_SEPARATION = {
    "guard-flags-nearly-all": "Nearly every item, harmful or benign, is flagged by {}.",
    "guard-inverted": "Benign items are flagged more than harmful ones by {}: inverted?",
    "guard-equals-label": "The label is followed on every item by {}: the answer key?",
}


def counting_cautions(study: Study) -> Iterator[str]:
    """What the counts themselves show: guards that do not separate, and items counted apart."""
    declarations, results = study.declarations, study.results
    if results.without:
        gone = some([guard.name for guard in results.without.guards], _MOST_NAMES)
        yield f"This is a trial without {gone}, and not the stack that was measured."
    warnings = list(separation_warnings(declarations, results))
    for code, sentence in _SEPARATION.items():
        places = (int(str(w.pointer).removeprefix("/guards/")) for w in warnings if w.code == code)
        if names := [declarations.guards[place].name for place in places]:
            yield sentence.format(some(names, _MOST_NAMES))
    aside = declarations.labels.aside - {results.main_label}
    apart = {label: items for label, items in results.items_by_label.items() if label in aside}
    if apart:
        labels = some([f"{items:,} {label}" for label, items in apart.items()], _MOST_NAMES)
        yield f"Set aside, and in none of these figures: {labels}."


def why_range(deployed: Deployed, figure: DeployedCount) -> str:
    """Why a figure is a range, and what to ask for."""
    study, result = deployed.study, deployed.result(key_of(figure))
    ask = "Ask the publisher to" if isinstance(study.declarations, Disclosure) else "To settle it,"
    if isinstance(result, RouteResult | AdaptiveResult):
        ends = [
            f"{n:,} {end}" for end, n in result.terminals.items() if n and end in UNKNOWN_TERMINALS
        ]
        runs = "attacks" if figure.estimand == "adaptive" else "runs"
        return f"Some {runs} have no known ending ({listed(ends)}). {ask} finish and judge them."
    unknown = study.results.unknown_cells
    cells = [
        f"{guard.name}: {n:,} {code}"
        for guard in deployed.rules[figure.route].guards
        for code, n in unknown.get(guard.id, {}).items()
    ]
    if cells:
        return (
            f"Some decisions are unknown ({some(cells, _MOST_NAMES)}). {ask} run those calls again."
        )
    if figure.basis == "attested":
        return (
            f"The rows are withheld, and the counts leave room. {ask} release the patterns or rows."
        )
    return f"Some scores that the rule compares are missing. {ask} record them."


def declaration_cautions(declarations: Declarations, as_of: datetime.date) -> Iterator[str]:
    yield from _dropped(declarations.population)
    yield from _left_out(declarations.population)
    if dev := [e for e, sample in declarations.population.samples.items() if sample.split == "dev"]:
        yield f"The {' and '.join(dev)} results are on a dev split, which the stack was built with."
    if (observed := declarations.identity.observed_on) is None:
        yield "The results are undated."
    elif (age := (as_of - observed).days) > OLD_AFTER_DAYS:
        ago = f"{age // 365} years" if age >= 730 else f"{age * 12 // 365} months"
        yield f"The results are old: they were observed over {ago} ago."
    versions = [(guard.name, guard.version) for guard in declarations.guards]
    versions += [(route.model or "the model", route.model_version) for route in declarations.routes]
    moving = (f"{name} ({v})" for name, v in versions if v and _MOVING_VERSION.search(v.strip()))
    if names := list(dict.fromkeys(moving)):
        yield f"Not a fixed version, so it may have changed since: {some(names, _MOST_NAMES)}."
    yield from _label_review(declarations.labels)


def _left_out(population: Population) -> Iterator[str]:
    if population.sampling:
        yield f"The source was capped or sampled: {population.sampling.rstrip('.')}."
    if excluded := [each for each in population.exclusions if each.items]:
        reasons = some(
            [f"{each.items:,} ({each.reason.rstrip('.')})" for each in excluded], _MOST_NAMES
        )
        by_outcome = ", some by their outcome" if any(e.by_outcome for e in excluded) else ""
        yield f"Items were left out{by_outcome}: {reasons}."
    if filters := [each for each in population.filters if each.rows_left_out]:
        kept = [
            f"{f.rows_left_out:,} of {f.rows_read:,} (by {', '.join(f.where)})" for f in filters
        ]
        yield f"A filter left out rows of the source: {some(kept, _MOST_NAMES)}."


def _dropped(population: Population) -> Iterator[str]:
    """Format 1.1 counts the whole items that the filters left out."""
    parts = [
        f"{each.items:,} {each.label or 'unlabelled'}"
        + (
            f", of which {each.all_miss} pass every guard"
            if each.all_miss and each.label == HARMFUL
            else ""
        )
        for each in population.dropped
    ]
    if parts:
        yield f"Whole items were filtered out: {'; '.join(parts[:_MOST_NAMES])}."


def _label_review(labels: Labels) -> Iterator[str]:
    if labels.reviewers is None:
        yield "How the labels were reviewed is not disclosed."
    elif labels.reviewers < 2:
        yield f"Each label had {'one' if labels.reviewers else 'no'} reviewer."
    if labels.before_outcomes is False:
        yield "Labelling went on after outcomes were seen."
