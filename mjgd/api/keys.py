"""Reading the key files that a caller names."""

from __future__ import annotations

import codecs
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mjgd.api.paths import as_path
from mjgd.ingest.encoding import decode_utf8
from mjgd.model.errors import InputError

if TYPE_CHECKING:
    from mjgd.model.recipe import Recipe
    from mjgd.tensors.numbering import NumberKey
    from mjgd.trust.keys import PrivateKey, PublicKey
    from mjgd.trust.sealing import Identity, Recipient

_Path = str | os.PathLike[str]
_LONGEST_KEY_FILE = 2**20
_SHORTEST_SECRET = 12  # bytes


def _read_key_file(path: _Path, option: str) -> str:
    """The text of a key file or a pipe."""
    if not isinstance(path, str | os.PathLike) or any(
        mark in os.fspath(path) for mark in ("AGE-SECRET-KEY-", "-----BEGIN")
    ):
        # The value may be a secret, so it is not repeated.
        raise InputError("this takes the path of a key file, not the key itself", place=option)
    try:
        with Path(path).open("rb") as file:
            data = file.read(_LONGEST_KEY_FILE)
    except OSError as error:
        problem = f"this key cannot be read: {error.strerror}"
        fix = f"Give {option} the path of a key file. `mjgd keygen` makes one."
        raise InputError(problem, place=os.fspath(path) or option, fix=fix) from None
    return decode_utf8(data, os.fspath(path))


def read_public_keys(paths: Iterable[_Path], option: str) -> tuple[PublicKey, ...]:
    keys = []
    for path in paths:
        from mjgd.trust.keys import public_keys

        keys += public_keys(_read_key_file(path, option).encode(), os.fspath(path))
    return tuple(keys)


def read_private_key(path: _Path, passphrase: str | None) -> PrivateKey:
    from mjgd.trust.keys import private_key

    return private_key(_read_key_file(path, "--key").encode(), os.fspath(path), passphrase)


def read_identities(paths: Iterable[_Path]) -> tuple[Identity, ...]:
    held, notes = [], list[str]()
    for path in paths:
        from mjgd.trust.sealing import identities

        held += identities(_read_key_file(path, "--identity"), os.fspath(path), notes)
    for note in notes:  # about the reader's own file, so no finding on the packet
        logging.getLogger("mjgd").warning("Note: %s", note)
    return tuple(held)


def read_recipients(given: Iterable[_Path], base: Path, notes: list[str]) -> list[Recipient]:
    """Each is a recipient, or the path from `base` of a file of them."""
    readers = []
    for text in (one if isinstance(one, str) else str(as_path(one, "seal_to")) for one in given):
        from mjgd.trust.sealing import is_recipient, is_secret, recipients

        if is_recipient(text) or is_secret(text):
            readers += recipients(text, "--seal-to", notes)
        else:
            readers += recipients(_read_key_file(base / text, "--seal-to"), text, notes)
    return readers


def read_number_key(recipe: Recipe) -> NumberKey | None:
    """The key from the secret that the recipe names as `number_with`, if it names one."""
    if recipe.settings.number_with is None:
        return None
    from mjgd.tensors.numbering import NumberKey

    path = recipe.path.parent / recipe.settings.number_with
    fix = f"Make one with `openssl rand -hex -out {path} 32`, and keep it secret."
    try:
        with path.open("rb") as file:
            secret = file.read(_LONGEST_KEY_FILE).removeprefix(codecs.BOM_UTF8).strip()
    except (OSError, ValueError):
        # The value may be the secret itself, so it is not repeated.
        fix = "Give the path of a file that holds a secret. In a recipe it starts at the recipe."
        place = f"{recipe.path}, number_with"
        raise InputError("this names no file that can be read", place=place, fix=fix) from None
    if len(secret) < _SHORTEST_SECRET:
        raise InputError("this secret is short enough to guess", place=str(path), fix=fix)
    return NumberKey.of(secret)


def number_key_at_hand(recipe: Recipe, key_id: str | None) -> NumberKey | None:
    """The key that a packet names, if it is the recipe's. A reader may lack the secret's file."""
    with suppress(InputError):
        if key_id and (key := read_number_key(recipe)) and key.id == key_id:
            return key
    return None
