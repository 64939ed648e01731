"""A recipe's sources as `--publish-sources` puts them in a packet: no path, and no filter value.

A filter's private values are given as the numbers of rows that hold them, which say nothing
without the files. What a path gave to ids or filters gets a stand-in.
"""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mjgd.ingest.declaring.filters import is_private
from mjgd.ingest.declaring.mapping import stated_mapping
from mjgd.ingest.fields import FILE, NAMES
from mjgd.ingest.formats.columnar import partitions
from mjgd.ingest.mapping.mapped_source import MappedSource, label_meanings, required_fields
from mjgd.ingest.paths import FoundFile
from mjgd.ingest.replay.file_digests import sha256_of, size_of
from mjgd.ingest.values import find_field, name_key, some_quoted
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.reading import PublishedSource, SourceFile
from mjgd.model.names import did_you_mean
from mjgd.model.result_key import KEY_FIELDS
from mjgd.model.source import Source
from mjgd.model.vocabulary import UNLABELLED

STAND_IN = "@hidden-"
# The field that stands for a label which was read from a path.
LABEL_FROM_PATH = "@path_label"

_ENDING = re.compile(r"(\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx|xls|ods|eval))?(\.gz)?$")


@dataclass(frozen=True)
class SourceToPublish:
    """What is kept of a source after it was read."""

    stated: Source
    source: Source  # with its preset and defaults
    files: Sequence[FoundFile]
    where_rows: dict[str, list[int]]  # for each private filter, the first row of each kept value


def source_to_publish(
    mapped: MappedSource, files: Sequence[FoundFile], *, publish_ids: bool
) -> SourceToPublish:
    where_rows = {}
    for field, values in mapped.source.where.items():
        if is_private(field, values, mapped.source, publish_ids=publish_ids):
            rows = mapped.all_rows.rows
            first = np.unique(rows.cells[field].distinct().codes, return_index=True)[1]
            where_rows[field] = sorted((first[rows.matching(field, values)[first]] + 1).tolist())
    return SourceToPublish(mapped.stated, mapped.source, files, where_rows)


def published_sources(
    sources: Sequence[SourceToPublish],
    urls: Mapping[str, str],
    disclosure: Disclosure,
    *,
    publish_ids: bool,
) -> list[PublishedSource]:
    files = [file for source in sources for file in source.files]
    for file in files:
        if not (file.path.is_file() or file.path.is_dir()):
            raise InputError("a pipe has no digest to publish", place=file.name, fix="Save it.")
    names = sorted({file.name for file in files})
    for name in sorted(urls.keys() - set(names)):
        fix = f"{did_you_mean(name, names)}The files are {some_quoted(names)}."
        raise InputError(f"no source has the file {name!r}", place="source_urls", fix=fix)
    values = sorted({v for f in files for v in _path_fields(f).values()})
    hidden = {value: f"{STAND_IN}{n:06}" for n, value in enumerate(values, 1)}
    described = {  # by path, so that a replay sees which sources share a file
        file.path: {
            "name": f"file-{names.index(file.name) + 1:06}{_ending(file.name)}",
            "sha256": sha256_of(file.path),
            "size": size_of(file.path),
            "url": urls.get(file.name),
            "folder": file.path.is_dir(),
        }
        for file in {f.path: f for f in sorted(files, key=lambda f: f.name in urls)}.values()
    }
    public = _public_names(disclosure)
    return [_published(source, described, hidden, public, publish_ids) for source in sources]


def _public_names(disclosure: Disclosure) -> set[str]:
    """The names that the packet shows anyway. A file that is filtered out gives none."""
    reported = disclosure.reported
    entries = (*reported.static, *reported.route, *reported.adaptive)
    names = {getattr(entry, key, None) for entry in entries for key in KEY_FIELDS}
    return {name_key(name) for name in (*names, *(g.name for g in disclosure.guards)) if name}


def _ending(name: str) -> str:
    match = _ENDING.search(name.lower())
    return match[0] if match else ""


def _path_fields(file: FoundFile) -> dict[str, str]:
    is_part = file.name.lower().endswith(".parquet")
    folders = partitions(file.name.split("/")[:-1]) if is_part else {}
    return {**folders, **file.fields, FILE: file.name}


def _published(
    read: SourceToPublish,
    described: Mapping[Path, Mapping[str, Any]],
    hidden: Mapping[str, str],
    public: Set[str],
    publish_ids: bool,
) -> PublishedSource:
    source, files, where_rows = read.source, read.files, read.where_rows
    mapping = stated_mapping(read.stated)
    if not publish_ids:
        _refuse_listed_ids(source, files[0].name)
    if where_rows:
        mapping["where"] = {f: v for f, v in mapping["where"].items() if f not in where_rows}
    naming = dict.fromkeys(("label", "guard", *NAMES))
    unshown = naming | ({} if publish_ids else {"id": (), "cluster": ()})
    shown = required_fields(source.model_copy(update=unshown))
    shown += [field for field in mapping.get("where", ()) if mapping["where"][field] != ["*"]]
    shown = [field for field in shown if field not in (getattr(source, key) for key in naming)]
    used = [*required_fields(source), *source.where]
    entries = []
    for file in files:
        given = {k: v for k, v in _path_fields(file).items() if v.strip() and k not in source.set}
        fields = {
            name: value if find_field(name, shown) or name_key(value) in public else hidden[value]
            for name, value in given.items()
            if find_field(name, used)
        }
        for place in find_field(source.label, list(given))[:1] if source.label else ():
            text = list(given.values())[place]
            meaning = label_meanings(source, file.name)(text)
            other = text if name_key(text) in public else hidden[text]
            fields[LABEL_FROM_PATH] = other if meaning is None else meaning or UNLABELLED
            mapping = {k: v for k, v in mapping.items() if k not in ("harmful", "benign")}
            mapping["label"] = LABEL_FROM_PATH
        entries.append(SourceFile(**described[file.path], fields=fields))
    return PublishedSource(mapping=mapping, where_rows=where_rows, files=entries)


def _refuse_listed_ids(source: Source, place: str) -> None:
    """Ids may be prompts. Those that a mapping lists, unlike a filter's, have no stand-in.

    A wildcard, such as `unsafe_*`, is a rule and no id.
    """
    listed = [*source.error_where.items(), *source.timeout_where.items()]
    listed += source.unjudged.items() if isinstance(source.unjudged, dict) else ()
    listed += [(source.label or "", (*source.harmful, *source.benign))]
    # A label may be part of an id. It is the whole id only where its values name single items.
    for field, values in listed:
        ids = source.id if field != source.label or len(source.id) == 1 else ()
        if find_field(field, ids) and field != FILE and any(v and "*" not in v for v in values):
            problem = f"the mapping lists values of the id {field!r}, and ids are not published"
            fix = "Mark those rows in a field of their own, or say publish_ids = true."
            raise InputError(problem, place=place, fix=fix)
