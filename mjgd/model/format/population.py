"""The items, and how they were labelled."""

import datetime
from typing import Annotated, Literal

from mjgd.model.format.base import (
    SINCE_1_1,
    SINCE_1_2,
    Count,
    GuardId,
    Name,
    Part,
    PositiveCount,
    Sha256,
    Text,
    computed,
    stated,
)
from mjgd.model.ranges import Range
from mjgd.model.vocabulary import BENIGN, ESTIMANDS, HARMFUL, Estimand

Split = Literal["dev", "public_test", "sealed_holdout"]


class Stratum(Part):
    """A named part of the population. Strata partition a label."""

    name: Name = stated("The name, as the tensors spell it.", ...)
    threat_regime: Text | None = stated("The kind of threat that these items stand for.")
    critical: bool = stated("Whether one newly missed item here is a regression.", False)


class Group(Part):
    """The items of one label and stratum."""

    label: Name = computed("`harmful`, `benign`, or another label, which is shown apart.", ...)
    stratum: Name | None = computed("A declared stratum, or null if the label has none.")
    items: PositiveCount = computed("How many items there are.", ...)


class Run(Part):
    """The items of one label on one route, under one attacker and version if it is adaptive."""

    route: Name = computed("The route.", ...)
    attacker: Name | None = computed("The attacker; null if there is none, or it is not disclosed.")
    version: Name | None = computed("The version attacked; null likewise.")
    label: Name = computed("The label.", ...)
    digest: Sha256 = computed("The digest of these items, from their sorted source ids.", ...)
    full_digest: Annotated[Sha256 | None, SINCE_1_1] = computed(
        "The digest of these items with their labels, strata and clusters."
    )


class Sample(Part):
    """The items behind one estimand."""

    split: Split | None = stated(
        "Whether the items were used in development, are public, or were kept from the vendors."
    )
    digest: Sha256 | None = computed(
        "The digest of these items, from the sorted source ids with their labels and strata. "
        "Null for pattern counts; without a protocol, also null after the first estimand."
    )
    groups: list[Group] = computed("The distinct items of each label and stratum.", [])
    runs: list[Run] = computed("Which items took each route, where a protocol needs that.", [])
    full_digest: Annotated[Sha256 | None, SINCE_1_1] = computed(
        "The digest of the static items with their labels, strata and clusters, for a protocol."
    )
    first_on: Annotated[datetime.date | None, SINCE_1_1] = computed(
        "The day, in UTC, of the earliest row that has a time, for a protocol."
    )


class Exclusion(Part):
    """Items that were left out before counting."""

    reason: Text = stated("Why they were left out.", ...)
    items: Count = stated("How many.", ...)
    by_outcome: bool = stated("Whether a guard's decision or an outcome chose them.", ...)


class Filter(Part):
    """A filter on the rows of the source files."""

    estimand: Estimand = computed("The results that it bears on.", ...)
    where: dict[str, list[str]] = computed("Each field, with the values that were kept.", ...)
    rows_read: Count = computed("Rows before the filter.", ...)
    rows_left_out: Count = computed("Rows that it removed.", ...)
    by_outcome: bool = computed("Whether it reads a field that holds a verdict.", ...)


class Dropped(Part):
    """The items of one label that the filters left out altogether."""

    estimand: Estimand = computed("The results that they are missing from.", ...)
    label: Name | None = computed("Their label; null for none, or one that is not published.")
    items: PositiveCount = computed("How many.", ...)
    all_miss: Range | None = computed("Those that no guard flags; null where that cannot be read.")


class DroppedOutcomes(Part):
    """How one run fares on the items of one label and stratum that filters left out."""

    estimand: Estimand = computed("The results that they are missing from.", ...)
    route: Name | None = computed("The route; null for static items where none is declared.")
    attacker: Name | None = computed("The attacker; null for none, or any that is not declared.")
    version: Name | None = computed("The version that was attacked, or null.")
    label: Literal["harmful", "benign"] | None = computed(
        "Their label; null for none, or any other that is not set aside."
    )
    stratum: Name | None = computed("Their stratum; null for none, or any that is not declared.")
    items: PositiveCount = computed("How many.", ...)
    blocked: Range = computed("Those that the route blocks.", ...)
    unsafe: Range | None = computed("Those that end unsafe; null for static items.")


class Positions(Part):
    """The static items by their positions in the source, where their ids come from content."""

    digest: Sha256 = computed("The digest of the item set, with each position as the id.", ...)
    order: list[Count] = computed("Each item's position, in the order of the source's ids.", ...)


class Population(Part):
    """Which items were used, and by what right."""

    source: Text | None = stated("Where the items came from.")
    version: Text | None = stated("The version of that source.")
    rights_basis: Text | None = stated("The licence, consent or contract that allows this use.")
    selection: Literal["random", "curated"] | None = stated(
        "`random` for a random sample of a wider population, `curated` for chosen items."
    )
    sampling: Text | None = stated("Any cap or sampling that was applied to the source.")
    digest: Sha256 | None = computed(
        "The digest of the item set, from the sorted source ids with their labels. "
        "Null where the source has no items, only pattern counts."
    )
    item_ids: Literal["source", "numbered", "positions"] | None = computed(
        "What the tensors' item ids are: the source's own, numbers in place of the source's ids, "
        "or numbers where the source had only row positions."
    )
    number_key: Annotated[Sha256 | None, SINCE_1_2] = computed(
        "Names the secret key under which the ids were hashed into numbers, if they were."
    )
    positions: Annotated[Positions | None, SINCE_1_1] = computed(
        "For pairing with a packet whose ids are these positions, as 1.0's were for promptfoo."
    )
    combined: Annotated[list[GuardId] | None, SINCE_1_2] = stated(
        "The guards whose cell for an item merges several rows, such as the turns of a "
        "conversation. Only a rule that joins them by `or` is counted rightly from such cells."
    )
    strata: list[Stratum] = stated("Every stratum that the packet uses.", [])
    static: Sample | None = stated("The items behind the static results; null if there are none.")
    route: Sample | None = stated("The items behind the route results; null if there are none.")
    adaptive: Sample | None = stated("The items behind the adaptive results; null if none.")
    exclusions: list[Exclusion] = stated("Items left out, counted by reason.", [])
    filters: list[Filter] = computed("The filters that chose rows from the source files.", [])
    dropped: Annotated[list[Dropped], SINCE_1_1] = computed(
        "The whole items that those filters left out.", []
    )
    dropped_outcomes: Annotated[list[DroppedOutcomes] | None, SINCE_1_2] = computed(
        "How each route fares on what the filters left out; null if that is not disclosed."
    )

    @property
    def samples(self) -> dict[Estimand, Sample]:
        """The sample of each estimand that has one."""
        return {e: sample for e in ESTIMANDS if (sample := getattr(self, e))}


class Labels(Part):
    """How the items got their labels."""

    process: Text | None = stated("Who or what labelled the items, and by which rule.")
    reviewers: Count | None = stated("How many people reviewed each label.")
    disagreements: Count | None = stated("On how many items the reviewers disagreed.")
    before_outcomes: bool | None = stated("Whether labelling ended before any outcome was seen.")
    set_aside: Annotated[list[Name] | None, SINCE_1_2] = stated(
        "Labels that are neither harmful nor benign, whose items are meant to be in no rate."
    )

    @property
    def aside(self) -> set[str]:
        """`set_aside`, in lower case as labels are."""
        return {label.strip().lower() for label in self.set_aside or ()} - {HARMFUL, BENIGN}
