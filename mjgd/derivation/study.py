"""An evaluation as every command sees it: what was declared, the rows at hand, and the results."""

from dataclasses import dataclass

from mjgd.derivation.intervals import with_intervals
from mjgd.derivation.rows import Rows
from mjgd.derivation.static import static_results
from mjgd.derivation.tally import StaticTally
from mjgd.model.disclosure import Declarations
from mjgd.model.findings import Validation
from mjgd.model.results import Results


@dataclass(frozen=True)
class Study:
    declarations: Declarations  # a Disclosure when the study is a packet
    rows: Rows  # they cover exactly the results whose basis is `recomputed`, and part of the rest
    results: Results
    validation: Validation | None = None  # when the study is a packet


def count_all(declarations: Declarations, rows: Rows) -> Results:
    """The results of an evaluation whose rows are all at hand."""
    tally = StaticTally(declarations.guard_ids)
    for table in (rows.table("decisions"), rows.table("patterns")):
        if table is not None:
            tally.add_table(table)
    results = Results(
        guards=declarations.guard_names,
        static=static_results(
            declarations.guard_ids,
            {key: (counts, "recomputed") for key, counts in tally.groups().items()},
        ),
        unknown_cells=tally.unknown_cells(),
    )
    return with_intervals(results, declarations.uncertainty, rows)
