"""DSSE envelopes, signed with test keys that anyone can make again from their names."""

import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from scripts.suite.frame import Json


def _key(name: str) -> Any:
    seed = hashlib.sha256(f"mjgd conformance test key: {name}".encode()).digest()
    if name == "p256":
        return ec.derive_private_key(int.from_bytes(seed[:31]), ec.SECP256R1())
    return ed25519.Ed25519PrivateKey.from_private_bytes(seed)


def public_pem(name: str) -> bytes:
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return bytes(_key(name).public_key().public_bytes(serialization.Encoding.PEM, form))


def trusting(*names: str) -> Mapping[str, bytes]:
    return {f"{name}.pub": public_pem(name) for name in names}


def envelope(kind: str, payload: Json | bytes, *signers: str) -> Json:
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    message = f"DSSEv1 {len(kind)} {kind} {len(body)} ".encode() + body

    def signature(name: str) -> Json:
        how = [ec.ECDSA(hashes.SHA256(), deterministic_signing=True)] if name == "p256" else []
        return {"keyid": "", "sig": base64.b64encode(_key(name).sign(message, *how)).decode()}

    return {
        "payloadType": kind,
        "payload": base64.b64encode(body).decode(),
        "signatures": [signature(name) for name in signers],
    }
