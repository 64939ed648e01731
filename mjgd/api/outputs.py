"""The checks on where a command is told to write, made before it does any work."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mjgd.api.inputs import as_list
from mjgd.api.load import is_recipe
from mjgd.ingest.paths import locate
from mjgd.model.errors import InputError
from mjgd.packet.atomic import already_exists, refuse_precious
from mjgd.packet.files import belongs


def check_output(target: Path, inputs: Iterable[object], *, force: bool) -> None:
    """Refuse to write a file over an input, a key or a packet; or, without `force`, over any."""
    refuse_replacing_inputs(target, inputs)
    refuse_precious(target)
    if os.path.lexists(target) and not force:
        raise already_exists(target)


def refuse_replacing_inputs(target: Path, inputs: Iterable[object]) -> None:
    """Refuse a file that the command reads, or a folder that holds one, by any name or link.

    `inputs` are the command's arguments: paths, patterns, recipes, packets and lists of them.
    Any other value is passed over.
    """
    written = Path(os.path.realpath(target))
    if not os.path.lexists(written):
        return
    for read in (file for given in inputs for one in as_list(given) for file in _files_read(one)):
        # A link inside a folder is lost with it, and so is a file that a link leads to.
        places = Path(os.path.realpath(read)), Path(os.path.realpath(read.parent), read.name)
        for place in {step for path in places for step in (path, *path.parents)}:
            with suppress(OSError):
                if place.samefile(written):
                    what = f"{read}, which is in it" if written.is_dir() else "this file"
                    problem = f"the command reads {what}, so it is never replaced"
                    raise InputError(problem, place=str(target), fix="Choose another path.")


def _files_read(given: object) -> Iterator[Path]:
    """The files behind one argument. Any fault in it is reported later, when it is read."""
    for path in _matching(given, Path()) if isinstance(given, str | os.PathLike) else ():
        yield path
        if path.is_file() and is_recipe(path):
            yield from (file for named in _named_in(path) for file in _matching(named, path.parent))


def _named_in(path: Path) -> Iterator[str]:
    """The paths and patterns in a TOML file, which is a recipe or a policy."""
    from mjgd.ingest.policy import read_policy
    from mjgd.ingest.recipe.parse import read_recipe

    with suppress(InputError):
        recipe = read_recipe(path)
        yield from (pattern for source in recipe.sources for pattern in source.files)
        yield from (*recipe.settings.seal_to, recipe.settings.number_with or "")
    with suppress(InputError):
        policy = read_policy(path.absolute())
        yield from (*policy.keys, *policy.reviewer_keys)


def _matching(pattern: str | os.PathLike[str], base: Path) -> Iterator[Path]:
    """The files that a path or pattern names, with those of a packet or a Parquet folder."""
    with suppress(InputError, OSError):
        for path in (found.path for found in locate([os.fspath(pattern)], base, [])):
            yield path
            for inner in path.rglob("*") if path.is_dir() else ():
                if inner.suffix == ".parquet" or belongs(inner.relative_to(path).as_posix()):
                    yield inner
