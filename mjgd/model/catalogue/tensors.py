"""The Parquet files."""

from mjgd.model.catalogue.entry import Code

CODES = (
    Code(
        "tensor-absent",
        "hold",
        "A public tensor is listed but is not in the packet, or a controlled one is not where "
        "it was said to be.",
        "Get the file from the publisher.",
        brief="a file of rows is absent",
        gravity=6,
    ),
    Code(
        "tensor-digest-mismatch",
        "error",
        "A tensor's bytes do not have the SHA-256 that is listed.",
        "Get the original file, or build the packet again.",
    ),
    Code(
        "tensor-unreadable",
        "error",
        "A tensor cannot be read as Parquet.",
        "Write the tensor again.",
    ),
    Code(
        "tensor-rows-mismatch",
        "error",
        "A tensor does not have the number of rows that is listed.",
        "Build the packet again.",
    ),
    Code(
        "tensor-layout-mismatch",
        "error",
        "A column is missing, repeated, undeclared or of the wrong type.",
        "Write the columns that `mjgd schema KIND` lists, and no others.",
    ),
    Code(
        "cell-invalid",
        "error",
        "A cell is null where it may not be, or holds a value that its column does not allow.",
        "Use a value of the layout. A decision that is not known is `not_recorded`, never null.",
    ),
    Code(
        "item-repeated",
        "error",
        "An item is in the tensors twice (for one route, attacker and version, where present).",
        "Keep one row for each item. Repeated runs are separate items in one cluster.",
    ),
    Code(
        "applicability-mismatch",
        "error",
        "`not_applicable` does not fill exactly the strata that the guard does not apply to.",
        "Give those items a stratum, and list it under the guard's `not_applicable`; or mend the "
        "cells. A missing decision is `not_recorded`.",
    ),
    Code(
        "score-contradicts-decision",
        "error",
        "A decision is not what the guard's score and declared threshold give.",
        "Declare the threshold and operator that were used.",
    ),
    Code(
        "population-digest-mismatch",
        "error",
        "The items at hand, under their source ids, are not the ones that a digest names.",
        "Build the packet again, from the items, labels and strata that it is to be about.",
    ),
    Code(
        "scores-inseparable",
        "error",
        "A guard's scores decide, yet no one threshold gives its decisions within a stratum.",
        "Use one threshold for all of a stratum's items, whatever their label or file.",
        since="1.1",
    ),
    Code(
        "scores-do-not-decide",
        "warning",
        "No threshold is declared, and none, in either direction, gives a guard's decisions from "
        "its scores within a stratum.",
        "Map the unrounded score that the guard decided by. If it has none, leave `score` out.",
        since="1.1",
    ),
    Code(
        "score-not-applicable",
        "warning",
        "A guard has scores where it is said not to apply, so it may have run there after all.",
        "Report its decisions in that stratum, or leave its scores there empty.",
        since="1.1",
    ),
)
