"""Every rule, in the stage at which it can run."""

from mjgd.checks.audit import Rule
from mjgd.checks.evidence import cell_rules
from mjgd.checks.evidence.scan import CellRule
from mjgd.checks.rules import (
    container,
    declarations,
    estimands,
    intervals,
    items,
    operations,
    route_counts,
    route_structure,
    scores,
    stacks,
    static_counts,
    structure,
    sufficiency,
    traces,
    weaknesses,
)

# On the disclosure alone. Nothing later depends on these.
DECLARATIONS: list[Rule] = [
    container.unlisted_files,
    container.ignored_files,
    declarations.core_declarations,
    declarations.blank_declarations,
    declarations.consistent_declarations,
    declarations.possible_declarations,
    declarations.exclusions,
    declarations.review_date,
    estimands.static_has_its_own_rows,
    estimands.attack_declarations,
    operations.measured_operations,
    weaknesses.calibration,
    weaknesses.meanings,
    weaknesses.reviewers,
    weaknesses.judge_independence,
    weaknesses.judge_agreement,
]

# Names and shapes. If one fails, the counts cannot be read.
STRUCTURE: list[Rule] = [
    structure.unique_names,
    structure.declared_names,
    structure.strata_partition_labels,
    structure.static_shape,
    structure.summaries_have_patterns,
    route_structure.declared_routes,
    route_structure.sound_rules,
    route_structure.route_shape,
    route_structure.adaptive_shape,
    route_structure.operations_shape,
    stacks.stack_shape,
    intervals.listed_once,
]

# On each batch of each tensor, while it is scanned.
CELLS: list[CellRule] = [cell_rules.cell_values, cell_rules.applicability, cell_rules.thresholds]
# With those, if the structure is sound.
TESTS: list[CellRule] = [cell_rules.score_tests]

# After the tensors, so that a sealed file that was opened is not read again.
SEALS: list[Rule] = [container.sealed_files, container.zip_sizes]

# On a sound structure and sound tensors.
COUNTS: list[Rule] = [
    items.unique_items,
    items.summarised_rows,
    items.item_digests,
    scores.scores,
    estimands.unexposed_is_not_clear,
    static_counts.static_counts,
    static_counts.static_withheld,
    static_counts.static_population,
    static_counts.static_missingness,
    static_counts.reported_applicability,
    traces.items_keep_labels,
    traces.step_cells,
    traces.route_traces,
    traces.attack_episodes,
    route_counts.episode_counts,
    route_counts.attack_bounds,
    route_counts.episode_totals,
    route_counts.episode_population,
    intervals.clusters,
]

# On sound counts. Only these may read `audit.results`.
RESULTS: list[Rule] = [
    stacks.stack_counts,
    stacks.calibration,
    sufficiency.joint_counts,
    sufficiency.both_labels,
    sufficiency.observed_guards,
    sufficiency.failed_guards,
    sufficiency.commitment,
    sufficiency.unknown_cells,
    estimands.recorded_members,
    operations.reported_operations,
    operations.attested_operations,
    intervals.recomputed,
    weaknesses.separation,
    weaknesses.matching_rule,
    weaknesses.dropped_items,
    sufficiency.requirements,
]
