"""A holdout of the user's own must have the same guards, and other items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from mjgd.analysis.tune.scores import Scores
from mjgd.model.decisions.limits import CAPS
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.rules import Protocol
from mjgd.tensors.arrays import nulls
from mjgd.tensors.id_hash import Hashes

_PLACE = "--check"
_Part = TypeVar("_Part", bound=BaseModel)
# Declarations that do not rest on the items, and so hold of the holdout too.
_OF_THE_STACK = ("event", "routes", "repeat_rule", "non_claims")
_OF_A_GUARD = (
    "version",
    "api_version",
    "configuration_sha256",
    "flag_means",
    "operating_point",
    "on_failure",
)


def own_holdout(scores: Scores, check: Scores) -> Scores:
    """The holdout, once nothing shows that it has other guards, or shares items with `scores`."""
    theirs = {guard.id: guard for guard in check.guards}
    for guard, scale in zip(scores.guards, scores.scales, strict=True):
        other = theirs.get(guard.id)
        if other is None or (scores.has_scores(guard.id) and not check.has_scores(guard.id)):
            problem = f"the holdout has no {'scores' if other else 'results'} of {guard.name}"
            raise InputError(problem, place=_PLACE, fix="Run every guard on it, under one name.")
        if other.flag_side not in (0, scale.sign):
            problem = f"the scores of {guard.name} flag the other way in the holdout"
            raise InputError(problem, place=_PLACE, fix="State the same operator in both.")
        if guard.version and other.version not in (None, guard.version):
            problem = f"{guard.name} is version {other.version} in the holdout, not {guard.version}"
            raise InputError(problem, place=_PLACE, fix="Run one version on both.")
    for column, what in (("item_id", "items"), ("cluster", "clusters")):
        if shared := _shared(scores, check, column):
            raise InputError(
                f"{shared:,} of the holdout's {what} are also among those to tune on",
                place=_PLACE,
                fix="Take them out of one. If the ids only count rows, read them with --id @row.",
            )
    ours = {guard.id: guard for guard in scores.guards}
    guards = [_filled(guard, ours.get(guard.id, guard), _OF_A_GUARD) for guard in check.guards]
    declared = _filled(check.study.declarations, scores.study.declarations, _OF_THE_STACK)
    declarations = _with_obligations(declared, scores.study.declarations)
    declarations = declarations.model_copy(update={"guards": guards})
    return replace(check, study=replace(check.study, declarations=declarations))


def _with_obligations(own: Declarations, source: Declarations) -> Declarations:
    """The holdout's declarations, which owe no less than the source's do."""
    protocols = [each.protocol for each in (own, source) if each.protocol]
    critical = {stratum.name for stratum in source.population.strata if stratum.critical}
    critical |= {each.primary_stratum or "" for each in protocols[:-1]}
    strata = [
        stratum.model_copy(update={"critical": stratum.critical or stratum.name in critical})
        for stratum in own.population.strata
    ]
    exclusions = [*own.population.exclusions, *source.population.exclusions]
    population = own.population.model_copy(update={"strata": strata, "exclusions": exclusions})
    protocol = None
    if protocols:
        protocol = _filled(protocols[-1], protocols[0], list(Protocol.model_fields))
        for name in CAPS.keys() & Protocol.model_fields.keys():
            rates = [rate for each in protocols if (rate := getattr(each, name)) is not None]
            protocol = protocol.model_copy(update={name: min(rates, default=None)})
    return own.model_copy(update={"population": population, "protocol": protocol})


def _filled(part: _Part, source: _Part, fields: Sequence[str]) -> _Part:
    """`part`, with the source's value for each of these fields that it does not state."""
    stated = part.model_dump(exclude_defaults=True)
    return part.model_copy(update={f: getattr(source, f) for f in fields if not stated.get(f)})


def _shared(scores: Scores, check: Scores, column: str) -> int:
    if not all(column in side.table.schema.names for side in (scores, check)):
        return 0
    ours, theirs = (side.table[column].cast(pa.large_string()) for side in (scores, check))
    numbered = [side.study.declarations.population.item_ids for side in (scores, check)]
    own_names = set(numbered) <= {None, "source"}
    if column == "item_id":
        own_names &= not (scores.study.ids_are_positions or check.study.ids_are_positions)
    if own_names:
        found = pc.index_in(pc.unique(theirs), ours.combine_chunks())
        return int((~nulls(found)).sum())
    return _same_scores(scores, check) if column == "item_id" else 0


def _same_scores(scores: Scores, check: Scores) -> int:
    """Without ids: the holdout's items whose scores recur, if chance cannot explain so many."""
    scored = [guard.id for guard in scores.guards if scores.has_scores(guard.id)]
    ours, theirs = (_fingerprints(side, scored) for side in (scores, check))
    distinct, repeats = np.unique(ours, return_counts=True)
    shared = int(np.isin(theirs, distinct).sum())
    # Good and Turing: a fresh item repeats one of ours about as often as ours repeat each other.
    expected = len(theirs) * repeats[repeats > 1].sum() / len(ours)
    same = len(ours) == len(theirs) and bool((np.sort(ours) == np.sort(theirs)).all())
    return shared if same or shared > 1.5 * expected + 5 * (expected + 1) ** 0.5 else 0


def _fingerprints(scores: Scores, guards: list[str]) -> Hashes:
    mixed = np.zeros(scores.table.num_rows, np.uint64)
    for guard in guards:
        mixed ^= scores.cells(guard, scored=True)[1].view(np.uint64)
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
    return mixed
