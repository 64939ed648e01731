"""From a recipe's sources to the parts of a disclosure. `build` and `reproduce` share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from mjgd.api.load import tensors_study
from mjgd.derivation.deployed.dropped import dropped_outcomes
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.deployed.stack_results import with_reported_stacks
from mjgd.derivation.full_digests import episode_days, with_full_digests
from mjgd.derivation.leaks import TINY_GROUP, without_telling_digests
from mjgd.derivation.reporting import reported_parts
from mjgd.derivation.study import Study
from mjgd.ingest.declaring.mapping import mapping_digests
from mjgd.ingest.for_packet import PacketSources, read_for_packet
from mjgd.ingest.mapping.source_rows import Input
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.layouts import LAYOUTS, SCOPE
from mjgd.model.format.population import Population, Sample
from mjgd.model.format.reading import SourceMapping
from mjgd.model.format.version import FORMAT_VERSION, FormatVersion
from mjgd.model.limits import Limits
from mjgd.model.recipe import Recipe
from mjgd.model.vocabulary import TensorKind
from mjgd.tensors.content_hash import NAMING_COLUMNS
from mjgd.tensors.digests import population_digests, sample_digests
from mjgd.tensors.reorder import in_id_order
from mjgd.tensors.rows import GROUP_COLUMNS, Rows, RowsInMemory


@dataclass(frozen=True)
class Counted:
    """A recipe's sources, read and counted."""

    recipe: Recipe
    sources: PacketSources
    study: Study
    disclosure: Disclosure  # with the digests of the items; it lists no tensors yet

    @property
    def tables(self) -> Mapping[TensorKind, pa.Table]:
        """The rows, under the source's own ids."""
        assert isinstance(self.study.rows, RowsInMemory)
        return self.study.rows.tables

    def mapping(self, salt: str, protocol: FrozenProtocol) -> list[SourceMapping]:
        """The digests of each source's keys."""
        whole = self.sources.tensors.sources
        return mapping_digests(self.recipe.sources, whole, salt, protocol.mjgd_protocol)


def count_recipe(
    recipe: Recipe,
    inputs: Sequence[Sequence[Input] | None],
    limits: Limits,
    protocol: FrozenProtocol | None,
    replayed: Disclosure | None = None,
) -> Counted:
    """`inputs` replace a source's `files`. A `replayed` packet is counted in its own format."""
    publish_ids = recipe.settings.publish_ids
    with limits.applied():
        sources = read_for_packet(recipe, inputs, protocol, replayed)
        study = tensors_study(
            recipe.declared, tensors := sources.tensors, str(recipe.path), publish_ids=publish_ids
        )
    parts: dict[str, Any] = dict(study.declarations)
    parts |= reported_parts(study.declarations, study.rows, study.results)
    ids = "positions" if tensors.ids_are_positions else "source" if publish_ids else "numbered"
    parts["population"] = parts["population"].model_copy(
        update={
            "item_ids": None if set(tensors.tables) == {"patterns"} else ids,
            "dropped_outcomes": dropped_outcomes(Deployed(study)) if tensors.filters else None,
        }
    )
    disclosure = Disclosure(mjgd=replayed.mjgd if replayed else FORMAT_VERSION, **parts)
    disclosure = with_reported_stacks(disclosure, study)
    bound = bool(protocol or (replayed and _has_every_digest(replayed.population)))
    items = _items_by_id(study.rows)
    population = _with_digests(disclosure.population, items, disclosure.mjgd, bound)
    if not (replayed or publish_ids):
        population = without_telling_digests(population, items, protocol)
    return Counted(recipe, sources, study, disclosure.model_copy(update={"population": population}))


def _items_by_id(rows: Rows) -> Rows:
    """The columns that digests read, sorted once for them all."""
    tables = {
        kind: rows.table(kind, {*NAMING_COLUMNS, *GROUP_COLUMNS, *SCOPE[kind], "time"})
        for kind in LAYOUTS
    }
    return RowsInMemory(
        {k: t if k == "patterns" else in_id_order(t) for k, t in tables.items() if t is not None}
    )


def _has_every_digest(population: Population) -> bool:
    """Whether it has digests that only a protocol needs, so that a replay must make them too."""
    samples = [*population.samples.values()]
    further = any(sample.digest for sample in samples[1:])
    return further or any(s.runs or s.full_digest or s.first_on for s in samples)


def _with_digests(
    population: Population, rows: Rows, version: FormatVersion, bound: bool
) -> Population:
    population = population.model_copy(update=population_digests(population, rows, every=bound))
    if version == "1.0":
        return population
    samples: dict[str, Sample] = {}
    for estimand, sample in population.samples.items():
        if bound:
            first_on = min(episode_days(rows), default=None) if estimand == "adaptive" else None
            sample = with_full_digests(sample, rows, estimand)
            samples[estimand] = sample.model_copy(update={"first_on": first_on})
        elif not sample.digest and sum(group.items for group in sample.groups) >= TINY_GROUP:
            # `compare` needs such a digest to know that two runs are of the same items.
            digests = sample_digests(rows, estimand)
            samples[estimand] = sample.model_copy(update={"digest": digests and digests.stratified})
    return population.model_copy(update=samples)
