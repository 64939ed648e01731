"""From a recipe's sources to the parts of a disclosure. `build` and `reproduce` share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from mjgd.api.load import recipe_study
from mjgd.derivation.full_digests import episode_days, with_full_digests
from mjgd.derivation.leak_notes import TINY_GROUP
from mjgd.derivation.reporting import reported_parts
from mjgd.derivation.study import Study
from mjgd.ingest.declaring.dropped import dropped_items
from mjgd.ingest.declaring.filters import recorded_filters
from mjgd.ingest.engines.counting import for_dropped_items
from mjgd.ingest.former_ids import as_in_1_0
from mjgd.ingest.mapping.mapped_source import completed
from mjgd.ingest.mapping.source_rows import Given, Input
from mjgd.ingest.paths import FoundFile
from mjgd.ingest.sources import source_inputs
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.population import Population, Sample
from mjgd.model.format.version import FormatVersion
from mjgd.model.limits import Limits
from mjgd.model.recipe import Recipe
from mjgd.model.vocabulary import TensorKind
from mjgd.tensors.digests import numbered, population_digests, sample_digests
from mjgd.tensors.loaded import Tensors
from mjgd.tensors.rows import RowsInMemory

Inputs = Sequence[Sequence[FoundFile]]


@dataclass(frozen=True)
class Counted:
    """A recipe's sources, read and counted."""

    recipe: Recipe
    inputs: Inputs
    given: Sequence[Sequence[Input]]  # those files, and any table in memory
    study: Study
    tensors: Tensors
    without_digests: Disclosure
    bound: bool  # whether a protocol needs digests

    @cached_property
    def disclosure(self) -> Disclosure:
        """With the digests of the items. It lists no tensors yet."""
        rest = self.without_digests
        population = _with_digests(rest.population, self.study, rest.mjgd, self.bound)
        return rest.model_copy(update={"population": population})

    def tables(self, *, source_ids: bool) -> Mapping[TensorKind, pa.Table]:
        """The rows as a packet has them: under their own ids, or numbered."""
        assert isinstance(self.study.rows, RowsInMemory)
        tables = self.study.rows.tables
        return tables if source_ids else numbered(numbered(tables, "item_id", "i"), "cluster", "c")


def count_recipe(
    recipe: Recipe,
    limits: Limits,
    version: FormatVersion,
    *,
    bound: bool,
    protocol_version: str | None = None,
    inputs: Inputs | None = None,
    data: Given | None = None,
) -> Counted:
    """`bound` adds the digests that a protocol needs. `inputs` replace the sources' `files`.

    `data` is the table of each source that has no `files`, or of a recipe's only source.
    """
    stated, settings = recipe, recipe.settings
    given = inputs if data is None else _with_data(recipe, data)
    if "1.0" in (version, protocol_version):
        with limits.applied():
            recipe = as_in_1_0(recipe, given)
    recipe = _without_unitless_costs(recipe)
    study, tensors = recipe_study(recipe, limits, settings.withhold, by_id=True, inputs=given)
    given = given or [source_inputs(s, recipe.path.parent, []) for s in recipe.sources]
    inputs = [[file for file in own if isinstance(file, FoundFile)] for own in given]
    parts: dict[str, Any] = dict(study.declarations)
    parts |= reported_parts(study.declarations, study.rows, study.results)
    ids = "source" if settings.publish_ids else "numbered"
    ids = "positions" if tensors.ids_are_positions else ids
    filters, dropped = [], []
    if tensors.filters:
        with limits.applied():
            read = list(map(completed, recipe.sources, given))
            sources = [source for source, _ in read]
            filters = recorded_filters(tensors.filters, sources, publish_ids=settings.publish_ids)
            if version != "1.0":
                dropped = dropped_items(for_dropped_items(read, tensors), tensors)
    parts["population"] = parts["population"].model_copy(
        update={
            "item_ids": None if set(tensors.tables) == {"patterns"} else ids,
            "filters": filters,
            "dropped": dropped,
        }
    )
    return Counted(stated, inputs, given, study, tensors, Disclosure(mjgd=version, **parts), bound)


def _without_unitless_costs(recipe: Recipe) -> Recipe:
    """A cost with no unit puts a packet on hold, so a preset adds none until one is declared."""
    operations = recipe.declared.get("operations")
    if isinstance(operations, dict) and operations.get("cost_unit"):
        return recipe
    sources = (s if s.cost else s.model_copy(update={"cost": ""}) for s in recipe.sources)
    return replace(recipe, sources=tuple(sources))


def _with_data(recipe: Recipe, data: Given) -> Sequence[Sequence[Input]]:
    if len(recipe.sources) == 1:
        return [[data]]
    if all(source.files for source in recipe.sources):
        fix = "Remove `files` from the source that `data` is for."
        raise InputError("every source has its own files", place=str(recipe.path), fix=fix)
    return [source_inputs(s, recipe.path.parent, []) if s.files else [data] for s in recipe.sources]


def _with_digests(
    population: Population, study: Study, version: FormatVersion, bound: bool
) -> Population:
    rows = study.rows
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
            # `compare` pairs numbered rows only where such a digest shows them to be the same.
            digests = sample_digests(rows, estimand)
            samples[estimand] = sample.model_copy(update={"digest": digests and digests.stratified})
    return population.model_copy(update=samples)
