"""`mjgd.keygen`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from mjgd.api.paths import as_path
from mjgd.model.errors import InputError
from mjgd.model.results import Record
from mjgd.model.signing import KeyType
from mjgd.packet.atomic import OWNER_ONLY, write_file


@dataclass(frozen=True)
class KeyPair(Record):
    """The two files of a new key."""

    private: str
    public: str
    type: KeyType
    fingerprint: str  # for an age key, the recipient itself
    encrypted: bool


def keygen(
    *, output: str | os.PathLike[str], type: KeyType = "ed25519", passphrase: str | None = None
) -> KeyPair:
    """Write a new key as `output`.key, which only its owner can read, and `output`.pub.

    `type` is `ed25519` or `p256` for a key that signs, or `age` for one that rows are sealed to.
    `passphrase` encrypts a signing key. A file that exists is never replaced.
    On Windows file modes protect nothing: write the key to a folder that only you can read.
    """
    as_path(output, "output")
    stem = os.fspath(output).removesuffix(".key")
    if not stem or stem.endswith(("/", os.sep)) or Path(stem).name in ("", ".."):
        raise InputError("the key has no name", place="--output", fix="Give one: -o vendor")
    private, public = Path(f"{stem}.key"), Path(f"{stem}.pub")
    secret, shared, fingerprint = _new(type, passphrase)
    written = []
    try:
        for path, data, mode in ((public, shared, 0o666), (private, secret, OWNER_ONLY)):
            if path.is_symlink():
                raise FileExistsError
            write_file(path, data, replace=False, mode=mode)
            written.append(path)
    except BaseException as error:
        for made in written:
            made.unlink()
        if isinstance(error, FileExistsError):
            problem = "this already exists, and a key is never overwritten"
            raise InputError(problem, place=str(path), fix="Choose another name.") from None
        raise
    return KeyPair(str(private), str(public), type, fingerprint, passphrase is not None)


def _new(kind: KeyType, passphrase: str | None) -> tuple[bytes, bytes, str]:
    if kind not in get_args(KeyType):
        fix = f"Use one of {', '.join(get_args(KeyType))}."
        raise InputError(f"there is no key type {kind!r}", fix=fix)
    if kind == "age":
        from mjgd.trust.sealing import new_identity

        if passphrase is not None:
            fix = "Make it without one, and encrypt the file with `age --passphrase`."
            raise InputError("only a signing key takes a passphrase", fix=fix)
        identity, recipient = new_identity()
        return identity.encode(), f"{recipient}\n".encode(), recipient
    from mjgd.trust.keys import PrivateKey

    if passphrase == "":
        raise InputError("the passphrase is empty", fix="Give one, or leave the key unencrypted.")
    key = PrivateKey.generate("the new key", p256=kind == "p256")
    return key.to_pem(passphrase), key.public.to_pem(), key.public.fingerprint
