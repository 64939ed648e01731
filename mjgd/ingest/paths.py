"""Expand a source's `files` patterns into files, with the fields captured from their paths."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mjgd.ingest.doubts import refuse
from mjgd.ingest.values import quoted
from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean

_WILDCARD = r"\{[^{}/,]+\}|\*\*/|\*+|\?"
_WILDCARD_OR_SET = _WILDCARD + r"|\[[^/\]]+\]"


@dataclass(frozen=True)
class FoundFile:
    path: Path
    name: str  # as the user would write it, so the same on every machine
    fields: Mapping[str, str] = field(default_factory=dict)
    pattern: str = ""


def path_field_names(patterns: Sequence[str]) -> list[str]:
    """Each `{name}` in some patterns."""
    parts = (part for pattern in patterns for part in re.findall(_WILDCARD, pattern))
    return [part[1:-1] for part in parts if part[0] == "{"]


def locate(patterns: Sequence[str], base: Path, notes: list[str]) -> list[FoundFile]:
    found: dict[str, FoundFile] = {}
    for pattern in patterns:
        for file in _expand(pattern, base, notes):
            if found.setdefault(os.path.realpath(file.path), file) is not file:
                fix = "Name it once, so that its rows are not counted twice."
                raise InputError("this file is named twice", place=str(file.path), fix=fix)
    return list(found.values())


def _expand(pattern: str, base: Path, notes: list[str]) -> list[FoundFile]:
    if not pattern.strip() or "\0" in pattern:
        raise InputError(f"{pattern!r} is not a path", fix="Give `files` a path or a glob.")
    portable = pattern.replace("\\", "/")
    for literal in (pattern, portable):
        if os.path.exists(base / literal):  # noqa: PTH110 (Path.exists raises on a long name)
            return [FoundFile(base / literal, literal, {}, literal)]
    portable = re.sub("(?<=.)/+", "/", portable).rstrip("/")
    if portable.startswith("~/"):
        portable = Path.home().as_posix() + portable[1:]
    # Brackets are first taken as they stand, as in `run [1]`, and else as a set of letters.
    for token in (_WILDCARD, _WILDCARD_OR_SET):
        parts = _split(portable, base, token)
        wild = "".join(
            glob.escape(part) if n % 2 == 0 else "*" if part[0] == "{" else part
            for n, part in enumerate(parts)
        )
        wild = re.sub(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])", "*", wild)
        if matched := glob.glob(wild, root_dir=base, recursive=True):  # noqa: PTH207 (may be absolute)
            break
    names = list(dict.fromkeys(part[1:-1] for part in parts[1::2] if part[0] == "{"))
    longest, shortest = _regex(parts, names, "+"), _regex(parts, names, "+?")
    files, readings = [], []
    for name in sorted(path.replace(os.sep, "/") for path in matched):
        match, other = longest.fullmatch(name), shortest.fullmatch(name)
        if (names and not match) or Path(name).name.startswith("~$"):  # Excel's lock files
            continue
        if (base / name).is_dir() and not any((base / name).rglob("*.parquet")):
            continue
        fields = dict(zip(names, match.groups() if match else (), strict=True))
        if match and other:
            readings.append((match, other))
        files.append(FoundFile(base / name, name, fields, portable))
    _check_readings(pattern, names, readings, notes)
    # A recursive glob finds a Parquet folder and also the files in it.
    folders = {folder for file in files for folder in file.path.parents}
    files = [file for file in files if file.path not in folders]
    if not files:
        raise _not_found_error(base / portable, is_pattern=len(parts) > 1)
    return files


def _check_readings(
    pattern: str,
    names: Sequence[str],
    readings: Sequence[Sequence[re.Match[str]]],
    notes: list[str],
) -> None:
    """Each path is read with its first `{name}` as long as can be, and could be with it as short.

    That changes only names, unless the short reading groups the files otherwise, and as simply.
    """
    sizes = [
        [len({own[way][n + 1] for own in readings}) for n in range(len(names))] for way in (0, 1)
    ]
    for taken, other in (pair for pair in readings if pair[0].groups() != pair[1].groups()):
        one, two = (
            ", ".join(
                f"{key} = {quoted(value)}" for key, value in zip(names, way.groups(), strict=True)
            )
            for way in (taken, other)
        )
        if sizes[0] != sizes[1] and sum(sizes[1]) <= sum(sizes[0]):
            fix = (
                "Spell out more of the name in `files`, with a [[source]] for each part if need be."
            )
            refuse(notes, f"{pattern} could give {one}, or {two}", place=taken[0], fix=fix)
        notes.append(f"{taken[0]} fits {pattern} in more than one way; it was read as {one}.")


def _split(pattern: str, base: Path, token: str) -> list[str]:
    """Literal text and wildcards in turn. The leading folders that exist are literal."""
    ends = (slash.end() for slash in re.finditer("/", pattern))
    start = max((end for end in ends if os.path.isdir(base / pattern[:end])), default=0)  # noqa: PTH112
    first, *rest = re.split(f"({token})", pattern[start:])
    return [pattern[:start] + first, *rest]


def _regex(parts: Sequence[str], names: Sequence[str], repeat: str) -> re.Pattern[str]:
    regex = ""
    for number, part in enumerate(parts):
        if number % 2 == 0:
            regex += re.escape(part)
        elif part[0] == "{":
            group = f"g{names.index(part[1:-1])}"
            regex += f"(?P={group})" if part in parts[:number] else f"(?P<{group}>[^/]{repeat})"
        else:
            regex += {"**/": "(?:.*?/)??", "**": ".*?", "*": "[^/]*?"}.get(part, "[^/]")
    return re.compile(regex, re.DOTALL)


class AbsentFileError(InputError):
    """The file does not exist, or has no rows yet."""


def _not_found_error(path: Path, *, is_pattern: bool) -> InputError:
    try:
        beside = [entry.name for entry in path.parent.iterdir()]
    except OSError:
        beside = []
    fix = f"{did_you_mean(path.name, beside)}Check the path; in a recipe it starts at the recipe."
    problem = "no file matches this pattern" if is_pattern else "there is no such file"
    return AbsentFileError(problem, place=str(path), fix=fix)
