"""Signing keys: Ed25519 and ECDSA P-256, as PKCS#8 and SPKI PEM, or in OpenSSH's format."""

import base64
import hashlib
import re
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from mjgd.model.errors import InputError
from mjgd.model.signing import Signer

_PUBLIC_BLOCK = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]*+-----END PUBLIC KEY-----")
_OPENSSH = b"BEGIN OPENSSH PRIVATE KEY"
_OPENSSH_WITHOUT_CIPHER = base64.b64encode(b"openssh-key-v1\0\0\0\0\4no")
_BCRYPT_ROUNDS = 64  # four times ssh-keygen's default: about half a second for each guess
_KEYGEN_HINT = "`mjgd keygen -o NAME` makes a pair, as does `openssl genpkey -algorithm ed25519`."


class PassphraseNeededError(InputError):
    """The key is encrypted, and no passphrase was given."""


@dataclass(frozen=True)
class PublicKey:
    name: str  # where it came from
    key: ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey

    @property
    def fingerprint(self) -> str:
        """OpenSSH's SHA-256 fingerprint. cosign skips a signature with any other `keyid`."""
        line = self.key.public_bytes(pem.Encoding.OpenSSH, pem.PublicFormat.OpenSSH)
        digest = hashlib.sha256(base64.b64decode(line.split()[1])).digest()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")

    @property
    def signer(self) -> Signer:
        return Signer(self.name, self.fingerprint)

    def to_pem(self) -> bytes:
        return self.key.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)

    def verifies(self, signature: bytes, message: bytes) -> bool:
        try:
            if isinstance(self.key, ed25519.Ed25519PublicKey):
                self.key.verify(signature, message)
            else:
                self.key.verify(signature, message, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class PrivateKey:
    name: str
    key: ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey

    @classmethod
    def generate(cls, name: str, *, p256: bool) -> "PrivateKey":
        if p256:
            return cls(name, ec.generate_private_key(ec.SECP256R1()))
        return cls(name, ed25519.Ed25519PrivateKey.generate())

    @property
    def public(self) -> PublicKey:
        return PublicKey(self.name, self.key.public_key())

    def to_pem(self, passphrase: str | None) -> bytes:
        """Encrypted, it is in OpenSSH's format: for PKCS#8 the library has no slow derivation."""
        if not passphrase:
            plain = pem.NoEncryption()
            return self.key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, plain)
        slow = pem.PrivateFormat.OpenSSH.encryption_builder().kdf_rounds(_BCRYPT_ROUNDS)
        encryption = slow.build(_passphrase_bytes(passphrase))
        return self.key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.OpenSSH, encryption)

    def sign(self, message: bytes) -> bytes:
        if isinstance(self.key, ed25519.Ed25519PrivateKey):
            return self.key.sign(message)
        return self.key.sign(message, ec.ECDSA(hashes.SHA256()))


def public_keys(data: bytes, name: str) -> list[PublicKey]:
    """Every key in a PEM file."""
    if b"PRIVATE KEY-----" in data:
        fix = "Give the public half, NAME.pub. `openssl pkey -in NAME.key -pubout` prints it."
        raise InputError("this is a private key, and a public one is needed", place=name, fix=fix)
    keys = []
    for block in _PUBLIC_BLOCK.findall(data) or [data]:
        try:
            key = pem.load_pem_public_key(block)
        except (ValueError, UnsupportedAlgorithm):
            raise _not_a_key(data, name, "public") from None
        if isinstance(key, ed25519.Ed25519PublicKey) or (
            isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1)
        ):
            keys.append(PublicKey(name, key))
        else:
            raise _unsupported(name)
    return keys


def private_key(data: bytes, name: str, passphrase: str | None) -> PrivateKey:
    if b"PUBLIC KEY-----" in data and b"PRIVATE KEY-----" not in data:
        fix = "Give the private half, NAME.key."
        raise InputError("this is a public key, which cannot sign", place=name, fix=fix)
    encrypted = b"BEGIN ENCRYPTED PRIVATE KEY" in data or b"Proc-Type: 4,ENCRYPTED" in data
    encrypted |= _OPENSSH in data and _OPENSSH_WITHOUT_CIPHER not in data
    if encrypted and not passphrase:
        fix = "Use a terminal, MJGD_PASSPHRASE or --passphrase-file; in Python, `passphrase`."
        raise PassphraseNeededError("this key needs its passphrase", place=name, fix=fix)
    load = pem.load_ssh_private_key if _OPENSSH in data else pem.load_pem_private_key
    try:
        key = load(data, _passphrase_bytes(passphrase) if encrypted else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if encrypted:
            fix = "Try again. A lost passphrase cannot be recovered: make a new key."
            raise InputError("the passphrase does not open this key", place=name, fix=fix) from None
        raise _not_a_key(data, name, "private") from None
    if isinstance(key, ed25519.Ed25519PrivateKey) or (
        isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1)
    ):
        return PrivateKey(name, key)
    raise _unsupported(name)


def _passphrase_bytes(passphrase: str | None) -> bytes:
    return (passphrase or "").encode(errors="surrogateescape")


def _not_a_key(data: bytes, name: str, half: str) -> InputError:
    problem = f"this is not a {half} key in PEM"
    if b"AGE-SECRET-KEY-" in data or data.startswith(b"age1"):
        problem = "this is an age key, which seals rows and does not sign"
    elif data.startswith((b"ssh-", b"ecdsa-")):
        problem = "this key is in OpenSSH's format, not in PEM"
    return InputError(problem, place=name, fix=_KEYGEN_HINT)


def _unsupported(name: str) -> InputError:
    return InputError("this key is neither Ed25519 nor ECDSA P-256", place=name, fix=_KEYGEN_HINT)
