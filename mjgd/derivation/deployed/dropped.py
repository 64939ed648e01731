"""How each stack fares on the items and episodes that filters left out."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.episodes.episode_rows import KEY_COLUMNS, EpisodeRows, ending_masks
from mjgd.derivation.episodes.outcomes import key_order
from mjgd.derivation.outcomes.static_table import StaticTable
from mjgd.derivation.rules.diagram import TooManyStates
from mjgd.derivation.rules.score_tests import with_test_columns
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.population import DroppedOutcomes
from mjgd.model.ranges import Range
from mjgd.model.result_key import ResultKey
from mjgd.model.vocabulary import BENIGN, EPISODE_KINDS, HARMFUL, UNLABELLED, Estimand
from mjgd.tensors.arrays import split
from mjgd.tensors.rows import Rows, RowsInMemory

_Counts = tuple[ResultKey, tuple[Range, Range, Range]]  # the items, those blocked, those unsafe
_NONE = Range.of(0)


def dropped_outcomes(deployed: Deployed) -> list[DroppedOutcomes] | None:
    """Counted from the dropped rows, or as a packet reports them. None if neither is at hand."""
    study = deployed.study.measured or deployed.study
    declared = study.declarations
    if study.dropped_rows is None:
        trial = study.tries_rule or deployed.study.measured
        return None if trial else declared.population.dropped_outcomes
    rows = RowsInMemory(study.dropped_rows)
    counts = [each for estimand in EPISODE_KINDS for each in _episodes(estimand, rows)]
    if patterns := study.dropped_rows.get("patterns"):
        counts += _static(deployed, patterns, declared)
    summed: dict[ResultKey, list[Range]] = defaultdict(lambda: [_NONE] * 3)
    for key, own in counts:
        if public := _published(key, declared):
            summed[public] = [a + b for a, b in zip(summed[public], own, strict=True)]
    return [
        DroppedOutcomes(
            **(key._asdict() | {"label": key.label or None}),
            items=int(items),
            blocked=blocked,
            unsafe=None if key.estimand == "static" else unsafe,
        )
        for key in sorted(summed, key=key_order)
        for items, blocked, unsafe in [summed[key]]
        if items.high
    ]


def _static(deployed: Deployed, patterns: pa.Table, declared: Declarations) -> Iterator[_Counts]:
    patterns = with_test_columns(patterns, declared.tests, declared.guards_by_id)
    table = StaticTable(RowsInMemory({"patterns": patterns}), "patterns")
    for route, rule in deployed.rules.items():
        blocked = {}
        with suppress(TooManyStates):
            blocked = table.counts(rule.blocks)
        for (label, stratum), rows in table.rows_by_group.items():
            items = int(table.items[rows].sum())
            own = blocked.get((label, stratum), Range(0, items))
            key = ResultKey("static", route, None, None, label, stratum or None)
            yield key, (Range.of(items), own, _NONE)


def _episodes(estimand: Estimand, rows: Rows) -> Iterator[_Counts]:
    episodes = EpisodeRows.of(rows, kind := EPISODE_KINDS[estimand])
    blocked, unsafe = ending_masks(episodes.terminal).values()
    blank = ResultKey(estimand, None, None, None, "", None)
    for names, own in zip(episodes.keys, split(episodes.group, len(episodes.keys)), strict=False):
        key = blank._replace(**dict(zip(KEY_COLUMNS[kind], names, strict=True)))
        yield key, (Range.of(len(own)), blocked[own].count(), unsafe[own].count())


def _published(key: ResultKey, declared: Declarations) -> ResultKey | None:
    """The key without the names that the packet does not show. None for a label set aside."""
    if (key.label or UNLABELLED) in declared.labels.aside:
        return None
    strata = {stratum.name for stratum in declared.population.strata}
    attackers = {attacker.name for attacker in declared.attackers}
    return key._replace(
        attacker=key.attacker if key.attacker in attackers else None,
        label=key.label if key.label in (HARMFUL, BENIGN) else "",
        stratum=key.stratum if key.stratum in strata else None,
    )
