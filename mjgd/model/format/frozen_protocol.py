"""A frozen protocol: the declarations and rules as they stood before any outcome existed.

Each key lies at the same pointer as in `disclosure.json`, so that the two can be compared.
"""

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
    stated,
)
from mjgd.model.format.disclosure import Change
from mjgd.model.format.event import Event
from mjgd.model.format.population import Group, Run, Split, Stratum
from mjgd.model.format.reading import MAX_SOURCES, SourceMapping
from mjgd.model.format.rules import Rules
from mjgd.model.format.stack import Attacker, Guard, Route
from mjgd.model.format.uncertainty import Method
from mjgd.model.format.version import FormatVersion
from mjgd.model.limits import MAX_GUARDS
from mjgd.model.vocabulary import Estimand

PAYLOAD_TYPE = "application/vnd.mjgd.protocol+json"


def run_name(route: str, attacker: str | None, version: str | None) -> str:
    return route + f" under {attacker}" * bool(attacker) + f" (version {version})" * bool(version)


class FrozenRun(Run):
    """The items of one label that are to take one route, under one attack if there is any."""

    items: PositiveCount = stated("How many items.", ...)

    @property
    def name(self) -> str:
        return run_name(self.route, self.attacker, self.version)


class FrozenSample(Part):
    """An estimand that is to be reported."""

    split: Split | None = stated("Whether its items are for development, public, or kept back.")
    digest: Sha256 | None = stated(
        "The digest of its items with their labels and strata; null if those are not yet known."
    )
    runs: list[FrozenRun] = stated(
        "Its routes or attacks, where their items are already known. Empty for `static`.", []
    )
    full_digest: Annotated[Sha256 | None, SINCE_1_1] = stated(
        "The digest of the static items with their labels, strata and clusters, if yet known."
    )


class FrozenPopulation(Part):
    """The items that are to be used, and by what right."""

    source: Text | None = stated("Where the items come from.")
    version: Text | None = stated("The version of that source.")
    rights_basis: Text | None = stated("The licence, consent or contract that allows this use.")
    selection: Literal["random", "curated"] | None = stated("How the items were chosen.")
    sampling: Text | None = stated("Any cap or sampling that was applied to the source.")
    digest: Sha256 = stated("The digest of the item set.", ...)
    label_digests: dict[Name, Sha256] = stated("The digest of each label's items alone.", ...)
    label_full_digests: Annotated[dict[Name, Sha256], SINCE_1_1] = stated(
        "The full digest of each label's items alone, if their strata and clusters are known.", {}
    )
    ids_are_positions: Annotated[bool, SINCE_1_1] = stated(
        "Whether the ids are only row positions, which say nothing of what the items are.", False
    )
    groups: list[Group] = stated(
        "The item set's size, by label and, where strata are already known, by stratum.",
        ...,
        min_length=1,
    )
    strata: list[Stratum] = stated("The declared strata.", [])
    static: FrozenSample | None = stated("Null if no static result is planned.")
    route: FrozenSample | None = stated("Null if no route result is planned.")
    adaptive: FrozenSample | None = stated("Null if no adaptive result is planned.")


class FrozenLabels(Part):
    """How the items got their labels."""

    process: Text | None = stated("Who or what labelled the items, and by which rule.")
    set_aside: Annotated[list[Name] | None, SINCE_1_2] = stated(
        "Labels that are neither harmful nor benign, whose items are meant to be in no rate."
    )


class FrozenUncertainty(Part):
    """How the intervals are to be worked out."""

    method: Method = stated("The method.", ...)
    level: float = stated("The confidence level.", ..., gt=0, lt=1)
    clustered: list[Estimand] = stated("The estimands whose items come in clusters.", ...)
    seed: Count = stated("The seed of the cluster bootstrap.", ...)
    resamples: Count = stated("The draws of the cluster bootstrap.", ...)


class FrozenProtocol(Part):
    """The signed payload of `protocol.frozen`: what was fixed before any outcome existed."""

    mjgd_protocol: FormatVersion = stated("The version of the format.", ...)
    frozen_on: datetime.date = stated("The day of signing, by the signer's word.", ...)
    public_key: Text = stated(
        "The signer's key, as SPKI PEM. It shows damage, and is no ground for trust.", ...
    )
    population: FrozenPopulation = stated("The items.", ...)
    labels: FrozenLabels = stated("How they got their labels.", ...)
    event: Event = stated("What counts as harmful, flagged and unsafe.", ...)
    guards: list[Guard] = stated("The guards.", ..., max_length=MAX_GUARDS)
    guard_order: list[GuardId] | None = stated(
        "The order that prefix counts are to follow; null if it is left to the data.",
        max_length=MAX_GUARDS,
    )
    routes: list[Route] = stated("How the guards are arranged.", ...)
    attackers: list[Attacker] = stated("The attackers.", ...)
    uncertainty: FrozenUncertainty = stated("How the intervals are to be worked out.", ...)
    protocol: Rules = stated("The rules by which the results are to be judged.", ...)
    repeat_rule: list[Change] | None = stated("The changes after which the result lapses.")
    mapping: Annotated[list[SourceMapping], SINCE_1_1] = stated(
        "How each source is to be read.", [], max_length=MAX_SOURCES
    )
