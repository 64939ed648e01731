"""A recipe's sources and declarations for `freeze`, worked out without reading any verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mjgd.ingest.declaring.declare import declare
from mjgd.ingest.fields import has_outcomes, named_guards, threshold_for
from mjgd.ingest.joining.items import Items, join_items
from mjgd.ingest.mapping.mapped_source import MappedSource, read_identity
from mjgd.ingest.mapping.opening import open_recipe, source_files
from mjgd.ingest.mapping.source_rows import Input
from mjgd.ingest.paths import AbsentFileError
from mjgd.ingest.recipe.parse import parse_part
from mjgd.ingest.values import Spellings
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.layouts import LAYOUTS
from mjgd.model.format.population import Population, Sample
from mjgd.model.names import name_guards
from mjgd.model.recipe import Recipe
from mjgd.model.source import Source
from mjgd.model.vocabulary import ESTIMAND_OF, ESTIMANDS, Operator
from mjgd.tensors.loaded import Tensors


@dataclass(frozen=True)
class Listing:
    """The items that a recipe's files list so far. Files of outcomes may be still to come."""

    sources: Sequence[Source]  # with their defaults, and their preset if the log exists
    existing: Mapping[int, MappedSource]  # by index, those whose files have rows
    items: Items


def read_listing(recipe: Recipe) -> Listing:
    """Read and join the sources whose files exist. The first kind's items and labels must."""
    if any(source.kind == "patterns" for source in recipe.sources):
        fix = "Give a [[source]] with a row for each item."
        raise InputError("a pattern table names no items", fix=fix)
    absent: dict[int, AbsentFileError] = {}
    inputs: list[Sequence[Input]] = [() for _ in recipe.sources]
    for number, source in enumerate(recipe.sources):
        try:
            inputs[number] = source_files(source, recipe.path.parent, [])
        except AbsentFileError as error:
            absent[number] = error
    opened, existing = open_recipe(recipe, inputs), {}
    for number in (number for number in range(len(opened)) if number not in absent):
        try:
            existing[number] = read_identity(opened[number])
        except AbsentFileError as error:
            absent[number] = error
    sources = [one.source for one in opened]
    first = min((source.kind for source in sources), key=list(LAYOUTS).index)
    is_listed = any(mapped.source.kind == first for mapped in existing.values())
    for number in sorted(absent):
        if sources[number].kind == first and (sources[number].label or not is_listed):
            raise absent[number]
    return Listing(sources, existing, join_items([*existing.values()], [], check=not absent))


def planned(recipe: Recipe, listing: Listing) -> tuple[Declarations, bool]:
    """The declarations that `build` will give if the data match the recipe.

    Also whether the recipe, and not the data, gives the order of the guards.
    """
    # A source of routes that gives only labels so far still says that routes are planned.
    sources = [
        source.model_copy(update={"tensor": stated.tensor or source.tensor})
        for source, stated in zip(listing.sources, recipe.sources, strict=True)
    ]
    place, stated, spell = str(recipe.path), recipe.guards, Spellings()
    ids = {spell(name): given for name, given in stated.items() if given}
    declared = [spell(name) for name in stated]
    listed = [
        [*map(spell, listing.existing[n].guards if n in listing.existing else named_guards(s))]
        for n, s in enumerate(sources)
    ]
    names = list(dict.fromkeys(name for own in listed for name in own))
    made = {guard.id for guard in name_guards(names, ids)}
    unlisted = [name for name in declared if name not in names and name not in made]
    guards = name_guards([*names, *unlisted], ids)
    open_ended = [s for s, own in zip(sources, listed, strict=True) if s.guard and not own]
    judged = [source for source in sources if has_outcomes(source)]
    estimands = {ESTIMAND_OF[source.kind] for source in judged or sources}
    if not guards and (open_ended or "static" in estimands):
        fix = "List them in the source's `guards`, or declare each under [[guards]]."
        raise InputError("the recipe does not name the guards to freeze", place=place, fix=fix)
    thresholds: dict[str, tuple[Operator, float]] = {}
    for guard in guards:
        own = [s for s, has in zip(sources, listed, strict=True) if guard.name in has]
        applied = {threshold_for(source, guard.name) for source in own or open_ended}
        if not own and len(applied) > 1:
            problem = f"the sources' thresholds differ, and none of them lists {guard.name}"
            raise InputError(problem, place=place, fix="List each source's guards in `guards`.")
        if len(rules := [rule for rule in applied if rule]) == 1:
            thresholds[guard.id] = rules[0][0], float(rules[0][1])
    declarations, _ = declare(
        recipe.declared, Tensors(guards, {}, thresholds=thresholds, sources=tuple(sources)), place
    )
    population = parse_part(Population, recipe.declared.get("population", {}), place)
    samples: dict[str, Sample | None] = {
        e: getattr(population, e) or Sample() if e in estimands else None for e in ESTIMANDS
    }
    grouped = {ESTIMAND_OF[source.kind] for source in sources if source.cluster}
    clustered = [estimand for estimand in ESTIMANDS if estimand in grouped & estimands]
    declarations = declarations.model_copy(
        update={
            "population": population.model_copy(update=samples),
            "uncertainty": declarations.uncertainty.model_copy(update={"clustered": clustered}),
        }
    )
    from_data = any(source.guard and not named_guards(source) for source in sources)
    return declarations, not (from_data or unlisted)
