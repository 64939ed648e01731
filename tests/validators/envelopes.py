"""Sign whatever a packet now holds, which `mjgd sign` and `mjgd freeze` would refuse to."""

import base64
import hashlib
import json
import shutil

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

DISCLOSURE, MANIFEST = "disclosure.json", "manifest.dsse.json"


def envelope(document, kind, signer):
    payload = json.dumps(document).encode()
    message = b"DSSEv1 %d %b %d %b" % (len(kind), kind.encode(), len(payload), payload)
    key = serialization.load_pem_private_key(signer.with_suffix(".key").read_bytes(), None)
    scheme = [ec.ECDSA(hashes.SHA256())] * isinstance(key, ec.EllipticCurvePrivateKey)
    return {
        "payloadType": kind,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"sig": base64.b64encode(key.sign(message, *scheme)).decode()}],
    }


def sign_again(packet, signer, edit=lambda statement: None):
    """Write a new manifest, and drop the statements, which are about the old disclosure."""
    files = [
        packet.path / DISCLOSURE,
        *packet.path.glob("tensors/*"),
        *packet.path.glob("sealed/*"),
    ]
    subjects = [
        {
            "name": file.relative_to(packet.path).as_posix(),
            "digest": {"sha256": hashlib.sha256(file.read_bytes()).hexdigest()},
        }
        for file in sorted(files)
    ]
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects,
        "predicateType": "urn:mjgd:manifest:1",
        "predicate": {"role": "publisher"},
    }
    note = edit(statement)
    manifest = envelope(statement, "application/vnd.in-toto+json", signer)
    (packet.path / MANIFEST).write_text(json.dumps(manifest))
    shutil.rmtree(packet.path / "statements", ignore_errors=True)
    return note


def freeze_again(disclosure, signer, edit):
    old = disclosure["protocol"]["frozen"]
    payload = json.loads(base64.b64decode(old["payload"]))
    payload["public_key"] = signer.with_suffix(".pub").read_text()
    note = edit(payload)
    disclosure["protocol"]["frozen"] = envelope(payload, old["payloadType"], signer)
    return note
