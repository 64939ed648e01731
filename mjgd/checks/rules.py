"""Every rule, in the stage at which it can run."""

from mjgd.checks import cells, container, declarations, items, recount, structure, sufficiency
from mjgd.checks.audit import Rule
from mjgd.checks.scan import CellRule
from mjgd.checks.sealed import sealed_files

# On the disclosure alone. Nothing later depends on these.
DECLARATIONS: list[Rule] = [
    container.unlisted_files,
    container.ignored_files,
    declarations.core_declarations,
    declarations.consistent_declarations,
    declarations.exclusions,
    declarations.review_date,
]

# Names and shapes. If one fails, the counts cannot be read.
STRUCTURE: list[Rule] = [
    structure.unique_names,
    structure.declared_names,
    structure.strata_partition_labels,
    structure.static_shape,
    structure.summaries_have_patterns,
]

# On each batch of each tensor, while it is scanned.
CELLS: list[CellRule] = [
    cells.cell_values,
    cells.applicability,
    cells.thresholds,
]

# After the tensors, so that a sealed file that was opened is not read again.
SEALS: list[Rule] = [
    sealed_files,
]

# On a sound structure and sound tensors.
COUNTS: list[Rule] = [
    items.unique_items,
    items.summarised_rows,
    recount.static_counts,
    recount.static_withheld,
    recount.static_population,
    recount.static_missingness,
    recount.reported_applicability,
]

# On sound counts, with `audit.results` filled in.
RESULTS: list[Rule] = [
    sufficiency.joint_counts,
    sufficiency.both_labels,
    sufficiency.observed_guards,
    sufficiency.commitment,
    sufficiency.unknown_cells,
    sufficiency.requirements,
]
