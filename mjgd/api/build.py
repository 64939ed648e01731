"""`mjgd.build`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from mjgd.api.disclose import Counted, count_recipe
from mjgd.api.inputs import PathLike, Paths, as_list
from mjgd.api.keys import read_number_key, read_recipients
from mjgd.api.outputs import refuse_replacing_inputs
from mjgd.api.paths import as_path
from mjgd.api.protocol_file import ProtocolFile, read_frozen
from mjgd.api.replay import Replay
from mjgd.api.summary import summarised
from mjgd.checks.examine import examine
from mjgd.checks.request import Request
from mjgd.checks.rules.scores import findings_on_all_scores
from mjgd.derivation.leaks import exposure_notes, refuse_giveaways
from mjgd.derivation.study import Study
from mjgd.ingest.declaring.route_rules import rows_needed_by, stated_rules
from mjgd.ingest.engines.counting import as_input
from mjgd.ingest.mapped_items import built_mapping
from mjgd.ingest.mapping.source_rows import Given
from mjgd.ingest.recipe.parse import parse_part, read_recipe, recipe_of
from mjgd.ingest.replay.publish import published_sources
from mjgd.model.activity import activity
from mjgd.model.errors import InputError
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Validation
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.identity import Analysis
from mjgd.model.format.rules import Protocol
from mjgd.model.format.version import TOOL_VERSION
from mjgd.model.limits import Limits
from mjgd.model.recipe import Recipe, Settings
from mjgd.model.results import Record
from mjgd.model.vocabulary import Release, TensorKind
from mjgd.packet.assemble import Assembly, assemble
from mjgd.packet.files import MANIFEST_FILE, PacketFiles
from mjgd.packet.strict_json import dump_json
from mjgd.packet.write import check_target, write_with_controlled
from mjgd.tensors.arrays import release_memory
from mjgd.tensors.numbering import NumberKey

_DECISIVE = ("error", "refusal")


@dataclass(frozen=True)
class Built(Record):
    """A packet that was written."""

    path: str
    released: str  # in words
    controlled: tuple[str, ...]  # the files of rows that were kept back
    validation: Validation  # as a stranger would see it
    notes: tuple[str, ...]


@activity("building")
def build(
    recipe: PathLike | Mapping[str, Any],
    *,
    output: PathLike,
    release: Release | None = None,
    withhold: Mapping[str, str | Sequence[str]] | None = None,
    controlled_out: PathLike | None = None,
    seal_to: Paths | None = None,
    protocol: PathLike | None = None,
    force: bool = False,
    read_limits: Mapping[str, int] | None = None,
    inline: bool = False,
    publish_scores: bool = False,
    publish_sources: bool = False,
    data: Any = None,
) -> Built:
    """Count a recipe's sources and write the packet: a folder, or a zip if `output` ends in .zip.

    `recipe` is a TOML file, or a dict with the same keys.

    `release` is `rows`, `patterns` or `counts`. `withhold` keeps back the items whose fields
    match, beside any that the recipe withholds. Rows that are not released go to the folder
    `controlled_out`, and the packet lists their digests. With `seal_to`, one or more age recipients
    or files of them, they travel in the packet, encrypted. `protocol` binds the file that
    `freeze` wrote. `force` replaces an existing packet.

    `inline` writes the pattern table in disclosure.json, in place of Parquet. `publish_scores`
    keeps the scores in public rows, which identifies them to anyone who can run a guard.
    `publish_sources` adds the mapping and each source file's digest, for `reproduce`.

    `data` is a table to read in place of the source's `files`: Arrow, pandas, Polars, DuckDB or
    Spark. A lazy one is counted on its engine, unless rows are released or kept back.

    Writes the whole packet or nothing, and raises InputError rather than write an invalid one.
    """
    target = as_path(output, "output")
    read = (
        recipe_of(recipe) if isinstance(recipe, Mapping) else read_recipe(as_path(recipe, "recipe"))
    )
    bound = read.frozen if protocol is None else as_path(protocol, "protocol")
    named = [source.files for source in read.sources if isinstance(recipe, Mapping)]
    refuse_replacing_inputs(target, [recipe, *named, bound, seal_to])
    replaced, notes = check_target(target, force=force), list[str]()
    readers = read_recipients(as_list(seal_to), Path(), notes) or read_recipients(
        read.settings.seal_to, read.path.parent, notes
    )
    settings = _settings(read, target, release, withhold or {}, controlled_out, bool(readers))
    switched_on = {
        "inline": inline,
        "publish_scores": publish_scores,
        "publish_sources": publish_sources,
    }
    settings = settings.model_copy(update={key: True for key, on in switched_on.items() if on})
    frozen = None if bound is None else read_frozen(bound)
    limits, key = Limits.of(read_limits), read_number_key(read)
    keep = bool(settings.controlled_out or readers)
    table = None if data is None else _table(data, read, settings, keep=keep, bound=bool(frozen))
    counted = count_recipe(
        replace(read, settings=settings), _inputs(read, table), limits, frozen and frozen.protocol
    )
    release_memory()
    guard_ids, tables = counted.disclosure.guard_ids, counted.tables
    refuse_giveaways(counted.study.declarations, tables, settings.release)
    assembly = assemble(tables, counted.disclosure.cell_ids, settings, keep=keep, key=key)
    if keep and not assembly.controlled:
        fix = "Use --release counts, or leave out --controlled-out and --seal-to."
        raise InputError("the source is a pattern table, so no row would be kept back", fix=fix)
    if readers:
        from mjgd.trust.sealing import seal

        assembly.seal(lambda plain: seal(plain, readers))
    if assembly.withheld or any(tensor.columns_withheld for tensor in assembly.listed):
        notes += _check_unreleased_scores(counted, tables)
    released = assembly.released()
    disclosure = _disclosure(counted, assembly, frozen, key)
    contents = {DISCLOSURE_FILE: dump_json(disclosure.to_document()), **assembly.public}
    validation = _check(counted, target, contents, assembly, limits)
    kept = {
        Path(settings.controlled_out or "") / Path(path).name: content
        for path, content in assembly.controlled.items()
        if settings.controlled_out
    }
    write_with_controlled(target, contents, kept, replace=force)
    notes += counted.study.results.notes
    positional = counted.sources.tensors.ids_are_positions
    notes += exposure_notes(assembly.withheld, guard_ids, ids_are_positions=positional)
    notes += _replacing(replaced, contents)
    if settings.publish_sources:
        notes.append(
            "The packet names the sources' fields, their label, verdict and failure values, and "
            f"any `set` constants: read `sources` in {DISCLOSURE_FILE} before you publish it."
        )
    return Built(str(target), released, tuple(map(str, kept)), validation, tuple(notes))


def require_kept_to_protocol(path: Path, limits: Limits) -> None:
    """Raise as `build` would for a recipe that departs from its frozen protocol. Writes nothing."""
    read = read_recipe(path)
    if read.frozen is None:
        return
    frozen, settings = read_frozen(read.frozen), Settings(publish_ids=read.settings.publish_ids)
    counted = count_recipe(
        replace(read, settings=settings), _inputs(read, None), limits, frozen.protocol
    )
    assembly = assemble(counted.tables, counted.disclosure.cell_ids, settings, keep=False, key=None)
    document = _disclosure(counted, assembly, frozen, None).to_document()
    contents = {DISCLOSURE_FILE: dump_json(document), **assembly.public}
    _check(counted, path, contents, assembly, limits)


def _table(data: Any, recipe: Recipe, settings: Settings, *, keep: bool, bound: bool) -> Given:
    if isinstance(data, str | os.PathLike):
        raise InputError("`data` takes a table, not a path", fix="Name files in the recipe.")
    if settings.publish_sources:
        fix = "Write the table to a file and name that in the recipe, or leave out publish_sources."
        raise InputError("`data` is no file, so it has no digest to publish", fix=fix)
    needs = {
        'the packet releases them, which release="patterns" does not': settings.release == "rows",
        "they are kept back or sealed": keep,
        "a protocol binds each item": bound,
    }
    by_rules = rows_needed_by(stated_rules(recipe.declared))
    return as_input(data, "the table", next((why for why in needs if needs[why]), by_rules))


def _inputs(recipe: Recipe, table: Given | None) -> list[list[Given] | None]:
    """The table is for a recipe's only source, or for each source that has no `files`."""
    takes = [len(recipe.sources) == 1 or not source.files for source in recipe.sources]
    if table and not any(takes):
        fix = "Remove `files` from the source that `data` is for."
        raise InputError("every source has its own files", place=str(recipe.path), fix=fix)
    return [[table] if table and own else None for own in takes]


def _replacing(old: Sequence[str], new: Mapping[str, bytes]) -> Iterator[str]:
    def has_rows(names: Iterable[str]) -> bool:
        return any(n.startswith("tensors/") and not n.startswith("tensors/patterns") for n in names)

    if MANIFEST_FILE in old:
        yield "The packet that this replaced was signed. Sign this one too."
    if old and has_rows(new) and not has_rows(old):
        yield "The packet that this replaced released no rows, and this one does. See --release."


def _settings(
    recipe: Recipe,
    target: Path,
    release: Release | None,
    withhold: Mapping[str, Any],
    controlled_out: PathLike | None,
    sealed: bool,
) -> Settings:
    stated = recipe.settings
    asked = parse_part(
        Settings, {"release": release or stated.release, "withhold": withhold}, "build"
    )
    folder = controlled_out or (
        stated.controlled_out and recipe.path.parent / stated.controlled_out
    )
    if stated.publish_ids and stated.number_with is not None:
        problem = "`publish_ids` publishes the ids, and `number_with` hides them"
        raise InputError(problem, place=str(recipe.path), fix="Keep one.")
    # A flag never releases what the recipe withholds.
    matches = {
        key: (*stated.withhold.get(key, ()), *asked.withhold.get(key, ()))
        for key in (*stated.withhold, *asked.withhold)
    }
    if matches and not (folder or sealed):
        fix = "Add --controlled-out DIR, a folder outside the packet, or --seal-to RECIPIENT."
        raise InputError("the withheld rows have nowhere to go", fix=fix)
    if (folder or sealed) and not matches and asked.release == "rows":
        fix = "Add --release counts, --release patterns or --withhold FIELD=VALUE."
        raise InputError(
            "every row would be public, and none would be kept back or sealed", fix=fix
        )
    if folder and as_path(folder, "controlled_out").resolve().is_relative_to(target.resolve()):
        fix = "Give --controlled-out a folder outside the packet."
        raise InputError(
            "the controlled rows would be inside the packet", place=str(folder), fix=fix
        )
    chosen = {
        "release": asked.release,
        "withhold": matches,
        "controlled_out": folder and str(folder),
    }
    return stated.model_copy(update=chosen)


def _disclosure(
    counted: Counted, assembly: Assembly, frozen: ProtocolFile | None, key: NumberKey | None
) -> Disclosure:
    recipe, settings = counted.recipe, counted.recipe.settings
    analysis = Analysis(tool="mjgd", version=TOOL_VERSION, recipe_sha256=recipe.sha256)
    parts: dict[str, Any] = {"analysis": analysis}
    if key and (population := counted.disclosure.population).item_ids:
        parts["population"] = population.model_copy(update={"number_key": key.id})
    if settings.inline:
        parts["patterns"] = assembly.take_patterns()
    if frozen:
        rules = counted.disclosure.protocol or Protocol()
        parts["protocol"] = rules.model_copy(update={"frozen": frozen.envelope})
        if frozen.protocol.mapping:
            entries, rows = (
                counted.mapping(frozen.salt, frozen.protocol),
                counted.sources.frozen_rows,
            )
            parts["mapping"] = built_mapping(entries, rows, frozen.protocol)
    if settings.publish_sources:
        parts["sources"] = published_sources(
            counted.sources.to_publish,
            settings.source_urls,
            counted.disclosure,
            publish_ids=settings.publish_ids,
        )
    return counted.disclosure.model_copy(update=parts | {"tensors": assembly.listed})


def _check_unreleased_scores(
    counted: Counted, tables: Mapping[TensorKind, pa.Table]
) -> Iterator[str]:
    """Hold the scores of all rows to the rules, so that no release hides what breaks them."""
    found = findings_on_all_scores(tables, counted.disclosure.guards)
    if faults := [f for f in found if f.severity == "error"]:
        raise _not_written(counted.recipe, faults)
    return (f"In the full rows: {warning.message} ({warning.code})." for warning in found)


def _check(
    counted: Counted,
    target: Path,
    contents: Mapping[str, bytes],
    assembly: Assembly,
    limits: Limits,
) -> Validation:
    """Validate the packet before it is written: as its auditor would, then as a stranger would."""
    public = Request(limits=limits)
    audited = replace(public, controlled=PacketFiles.of(assembly.controlled, limits))
    for request in (audited, public) if assembly.controlled else (public,):
        examined = examine(PacketFiles.of(contents, limits), request, name=str(target))
        if examined.study is None:
            findings = examined.validation.findings
            raise _not_written(counted.recipe, [f for f in findings if f.severity in _DECISIVE])
    if counted.recipe.settings.publish_sources and examined.study:
        _require_replay(counted, examined.study, limits)
    return summarised(examined, public.as_of).validation


def _require_replay(counted: Counted, study: Study, limits: Limits) -> None:
    """Replay the published sources as a stranger would, lest an honest packet be disputed."""
    assert isinstance(study.declarations, Disclosure)
    listed = (file for source in study.declarations.sources or () for file in source.files)
    paths = (file.path for own in counted.sources.files for file in own)
    replay = Replay(study, study.declarations, limits)
    replay.from_files({file.sha256: path for file, path in zip(listed, paths, strict=True)}, {})
    for difference in replay.comparison.differences[:1]:
        raise InputError(
            f"nobody could replay this packet, so it was not written: {difference.message}",
            place=str(counted.recipe.path),
            fix="Paths are not published. Put any outcome that comes from one in the files. So "
            "too ids that join the sources, or say publish_ids = true. Or leave out "
            "--publish-sources.",
        )


def _not_written(recipe: Recipe, faults: Sequence[Finding]) -> InputError:
    lines = "".join(f"\n  {f.code}: {f.message} ({f.pointer or f.place})" for f in faults)
    problem = f"the packet would not pass validation, so it was not written:{lines}"
    return InputError(problem, place=str(recipe.path), fix=faults[0].fix)
