"""The one check on an argument that names a file or a folder."""

import os
from pathlib import Path

from mjgd.model.errors import InputError


def as_path(given: object, argument: str) -> Path:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    # The value may be a secret, so only its type is named.
    problem = f"this takes a path, and was given {type(given).__name__}"
    raise InputError(problem, place=argument, fix="Give a str or a pathlib.Path.")
