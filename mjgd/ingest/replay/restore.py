"""From a packet's published sources to sources that can be read. They are a stranger's input.

No path comes from the packet: each file is one that was found by its digest, under a name of our
own making. The mapping is data for the ordinary readers, and is read within the limits in force.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from math import prod
from pathlib import Path

from mjgd.ingest.fields import FILE, counted_fields
from mjgd.ingest.formats.content import Content
from mjgd.ingest.mapping.mapped_source import required_fields
from mjgd.ingest.mapping.opening import open_source
from mjgd.ingest.mapping.read_rows import read_rows
from mjgd.ingest.mapping.source_rows import ExactValues, Input, constant_fields
from mjgd.ingest.paths import FoundFile
from mjgd.ingest.replay.file_digests import size_of
from mjgd.model.errors import InputError
from mjgd.model.format.reading import PublishedSource, SourceFile
from mjgd.model.limits import Limits
from mjgd.model.source import Source, parse_source

_LONGEST_PATTERN = 10_000
_MOST_UNROLLED = 1_000_000


def restored_sources(
    published: Sequence[PublishedSource],
    found: Mapping[str, Path],
    scratch: Path,
    encodings: Mapping[str, str],
) -> list[tuple[Source, Sequence[Input]]]:
    """Each source with its files. `found` has them by digest, and `scratch` takes links to them.

    `encodings` is by a pattern of the files' names, for a packet that does not state them.
    """
    limits, files = Limits.in_force(), [file for one in published for file in one.files]
    limits.require("files", len(files), "/sources")
    limits.require("unpacked_bytes", sum(size_of(found[f.sha256]) for f in files), "/sources")
    inputs = [
        [_linked(f, found[f.sha256], scratch, encodings) for f in one.files] for one in published
    ]
    pairs = enumerate(zip(published, inputs, strict=True))
    return [_source(one, own, f"/sources/{n}") for n, (one, own) in pairs]


def _linked(file: SourceFile, real: Path, scratch: Path, encodings: Mapping[str, str]) -> FoundFile:
    """The file under the ending that it was read by, whatever it is called now."""
    link = scratch / file.sha256 / file.name
    link.parent.mkdir(exist_ok=True)
    if encoding := next((e for name, e in encodings.items() if fnmatch(file.name, name)), None):
        with link.open("wb") as copy:
            copy.writelines(Content(real, encoding).text())
    elif not link.exists():
        try:
            link.symlink_to(real.resolve(), target_is_directory=real.is_dir())
        except OSError:  # Windows allows links only to some users
            (shutil.copytree if real.is_dir() else shutil.copyfile)(real, link)
    return FoundFile(link, file.fields.get(FILE, file.name), file.fields)


def _unrolled_length(pattern: str) -> int:
    """At most how long `regex` makes it by unrolling repeats, which no time limit interrupts.

    A repeated group is copied once more than its count. In verbose mode, spaces and comments may
    stand anywhere in a repeat.
    """
    counts = re.findall(r"\{(?=((?:[\d\s]|#.*)*))", pattern)
    digits = (re.sub(r"\s|#.*", "", count).lstrip("0")[:20] for count in counts)
    groups = re.findall(r"\)\s*[+{#]", pattern)
    return (len(pattern) << len(groups)) * prod(max(1, int(count or 1)) for count in digits)


def _source(
    published: PublishedSource, files: Sequence[FoundFile], place: str
) -> tuple[Source, Sequence[Input]]:
    if "files" in published.mapping:
        raise InputError("a published mapping may not name paths", place=place)
    pattern = str(published.mapping.get("extract", ""))
    if len(pattern) > _LONGEST_PATTERN or _unrolled_length(pattern) > _MOST_UNROLLED:
        raise InputError("its `extract` is too long, or repeats too often, to be run", place=place)
    source = parse_source(published.mapping, place, partial=True)
    opened = open_source(source, files, place)
    whole = opened.source
    # A file's digest does not cover its name, so nothing would test such an outcome.
    named = {FILE: "", **{name: "" for file in files for name in file.fields}}
    for field in constant_fields(counted_fields(whole), named):
        raise InputError(f"the outcome {field!r} comes from a path, not a file", place=place)
    if not published.where_rows:
        return source, opened.inputs
    whole = whole.model_copy(update={"where": {}})
    rows = read_rows(
        whole, opened.inputs, [], required=[*required_fields(whole), *published.where_rows]
    )
    where = dict(source.where)
    for field, numbers in published.where_rows.items():
        if field not in rows.cells or max(numbers, default=0) > rows.count:
            raise InputError(f"the filter on {field!r} names no row of the files", place=place)
        where[field] = ExactValues(rows.cells[field][number - 1] for number in numbers)
    return source.model_copy(update={"where": where}), opened.inputs
