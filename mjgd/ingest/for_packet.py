"""Read a recipe's sources once, and keep all that a packet says about how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from mjgd.ingest.mapped_items import frozen_rows
from mjgd.ingest.mapping.opening import OpenSource, open_recipe, source_files
from mjgd.ingest.mapping.source_rows import Input
from mjgd.ingest.paths import FoundFile
from mjgd.ingest.replay.publish import SourceToPublish, source_to_publish
from mjgd.ingest.sources import read_sources
from mjgd.ingest.stored_reading import stored_reading
from mjgd.model.activity import activity
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.frozen_protocol import FrozenProtocol
from mjgd.model.format.reading import ITEMS
from mjgd.model.format.version import is_later
from mjgd.model.recipe import Recipe
from mjgd.tensors.arrays import release_memory
from mjgd.tensors.loaded import Tensors


@dataclass(frozen=True)
class PacketSources:
    tensors: Tensors
    files: Sequence[Sequence[FoundFile]]  # of each source
    frozen_rows: Sequence[pa.Table]  # of each source, if the protocol ties sources to items
    to_publish: Sequence[SourceToPublish]  # if the recipe publishes its sources


def read_for_packet(
    recipe: Recipe,
    inputs: Sequence[Sequence[Input] | None],
    protocol: FrozenProtocol | None,
    replayed: Disclosure | None,
) -> PacketSources:
    """`inputs` replace a source's `files`. `replayed` is the packet that is being counted again."""
    versions = replayed.mjgd if replayed else None, protocol.mjgd_protocol if protocol else None
    with activity("reading"), stored_reading(*versions):
        sources = _read(recipe, inputs, protocol, replayed)
    release_memory()
    return sources


def _read(
    recipe: Recipe,
    inputs: Sequence[Sequence[Input] | None],
    protocol: FrozenProtocol | None,
    replayed: Disclosure | None,
) -> PacketSources:
    settings, notes = recipe.settings, list[str]()
    given = [
        own or source_files(source, recipe.path.parent, notes)
        for source, own in zip(recipe.sources, inputs, strict=True)
    ]
    opened = open_recipe(recipe, given)
    reading = read_sources(
        [_without_unitless_cost(one, recipe) for one in opened],
        notes,
        recipe.guards,
        settings.withhold,
        # Published sources are as their packet was built from them, and cannot be mended.
        check_joins=not (replayed and all(inputs)),
        share=not (replayed and is_later("1.2", replayed.mjgd)),
    )
    tensors, sources = reading.tensors, reading.sources
    if replayed and replayed.mjgd == "1.0":
        tensors = replace(tensors, dropped=())
    files = [[file for file in own if isinstance(file, FoundFile)] for own in given]
    rows, to_publish = [], []
    if protocol and any(ITEMS in entry.keys for entry in protocol.mapping):
        rows = [frozen_rows(mapped, reading.items, protocol) for mapped in sources]
    if settings.publish_sources:
        pairs = zip(sources, files, strict=True)
        to_publish = [source_to_publish(*pair, publish_ids=settings.publish_ids) for pair in pairs]
    return PacketSources(tensors, files, rows, to_publish)


def _without_unitless_cost(one: OpenSource, recipe: Recipe) -> OpenSource:
    """A cost with no unit puts a packet on hold, so a preset adds none until one is declared."""
    operations = recipe.declared.get("operations")
    if one.stated.cost or (isinstance(operations, dict) and operations.get("cost_unit")):
        return one
    return replace(one, source=one.source.model_copy(update={"cost": None}))
