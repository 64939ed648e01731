"""An evaluation as every command sees it: what was declared, the rows at hand, and the results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from mjgd.derivation.episodes.attacks import AttackTally, adaptive_results
from mjgd.derivation.episodes.routes import RouteTally, route_results
from mjgd.derivation.operations import count_operations, static_calls
from mjgd.derivation.static.tally import tally_of
from mjgd.derivation.static.totals import GroupKey, static_results
from mjgd.derivation.statistics.intervals import with_intervals
from mjgd.model.counts import StaticCounts
from mjgd.model.findings import Validation
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.reported import ReportedStack
from mjgd.model.format.uncertainty import Uncertainty
from mjgd.model.results import AdaptiveResult, Results, RouteResult
from mjgd.model.vocabulary import KIND_WITH_IDS, Basis, TensorKind, Verdict
from mjgd.tensors.arrays import Key
from mjgd.tensors.rows import Rows

# Of these, only a rank among the source's ids or a keyed hash names an item beyond its packet.
Numbering = Literal["source", "rank", "keyed", "content"]
# Stands for a study's `reading_notes` in what others will see.
NOTES_LEFT_OUT = (
    "There were notes on how the files were read. They may name files and quote cells, so they "
    "are left out here. `mjgd derive` shows them."
)


@dataclass(frozen=True)
class Study:
    declarations: Declarations  # a Disclosure when the study is a packet
    rows: Rows  # they cover exactly the results whose basis is `recomputed`, and part of the rest
    results: Results
    ids_are_positions: bool = False  # for users' files; a packet says so in `population.item_ids`
    reading_notes: tuple[str, ...] = ()  # those of the results' notes that quote users' files
    measured: "Study | None" = None  # in a trial without some guards, the study of them all
    stacks: Sequence[ReportedStack] = ()  # a packet's counts of its routes, once they are checked
    tries_rule: bool = False  # whether the caller's rule stands for the route that ships
    chosen_intervals: Uncertainty | None = None  # where the caller set a method or a level
    lacks_ids: bool = False  # whether those positions stand in for an `id` that no recipe states
    files: tuple[Path, ...] = ()  # the users' files that the rows were read from
    # What filters left out of users' files. A packet has only its counts.
    dropped_rows: Mapping[TensorKind, pa.Table] | None = None

    @property
    def interval_settings(self) -> Uncertainty:
        return self.chosen_intervals or self.declarations.uncertainty

    @cached_property
    def numbering(self) -> Numbering:
        """What the rows have in their `item_id` column."""
        population, version = self.declarations.population, getattr(self.declarations, "mjgd", None)
        if population.number_key:
            return "keyed"
        numbered = population.item_ids == "numbered"
        if population.item_ids in ("positions", None) and population.digest:
            # Neither says whether the ids were numbered for publication.
            tables = (self.rows.table(kind, ["item_id"]) for kind in KIND_WITH_IDS.values())
            ids = next((table["item_id"] for table in tables if table), None)
            numbered = bool(ids and pc.all(pc.match_substring_regex(ids, r"^i\d+$")).as_py())
        if not numbered:
            return "source"
        return "rank" if version in ("1.0", "1.1") else "content"


Checked = TypeVar("Checked", bound=Validation | None, covariant=True)


@dataclass(frozen=True)
class Examined(Generic[Checked]):
    """An input with the verdict on it."""

    validation: Checked  # None for a recipe, files or frames, which have no verdict
    study: Study | None  # None for a packet that is invalid, or could not be checked

    @property
    def verdict(self) -> Verdict | None:
        return None if self.validation is None else self.validation.verdict


def count_all(declarations: Declarations, rows: Rows) -> Results:
    """The results of an evaluation whose rows are all at hand."""
    tally = tally_of(rows, declarations.guard_ids)
    routes = RouteTally(declarations, rows)
    items = [(stratum, count) for (_, stratum), count in tally.items.items()]
    calls = static_calls(declarations, items, tally.unknown_cells(), "recomputed")
    return results_of(
        declarations,
        rows,
        static={key: (counts, "recomputed") for key, counts in tally.groups().items()},
        route=routes.groups,
        adaptive=AttackTally(declarations, rows).groups,
        operations=count_operations(declarations, rows, routes, calls),
        unknown_cells=tally.unknown_cells(),
    )


def results_of(
    declarations: Declarations,
    rows: Rows,
    *,
    static: Mapping[GroupKey, tuple[StaticCounts, Basis]],
    route: Mapping[Key, RouteResult] = {},
    adaptive: Mapping[Key, AdaptiveResult] = {},
    **more: Any,
) -> Results:
    """The counts of each label and stratum as Results, with their totals and intervals."""
    results = Results(
        guards=declarations.guard_names,
        static=static_results(declarations.guard_ids, static),
        route=route_results(route),
        adaptive=adaptive_results(adaptive),
        **more,
    )
    return with_intervals(results, declarations.uncertainty, rows, listed=declarations.uncertainty)
