"""Other programs accept what mjgd writes, and mjgd accepts what they write."""

import base64
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey

import mjgd

SIGNING_TYPES = pytest.mark.parametrize("kind", ["ed25519", "p256"])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def call(command):
    return subprocess.run(command.split(), capture_output=True, text=True, timeout=60)


@SIGNING_TYPES
def test_securesystemslib_verifies_ours(packet, kind):
    keyid = mjgd.keygen(output="new", type=kind).fingerprint
    mjgd.sign(packet, key="new.key", force=True)
    review = mjgd.sign(packet, key="auditor.key", role="reviewer", outcome="confirmed", reason="é")
    mjgd.freeze("mjgd.toml", key="new.key", output="protocol.json")
    key = SSlibKey.from_crypto(load_pem_public_key(Path("new.pub").read_bytes()), keyid)
    for path in (packet / "manifest.dsse.json", Path("protocol.json")):
        assert Envelope.from_dict(json.loads(path.read_bytes())).verify([key], 1) == {keyid: key}
    with pytest.raises(VerificationError):
        Envelope.from_dict(json.loads((packet / review.file).read_bytes())).verify([key], 1)


@SIGNING_TYPES
def test_we_verify_securesystemslibs(packet, kind):
    mjgd.keygen(output="new", type=kind)
    path = packet / "manifest.dsse.json"
    statement = json.loads(
        base64.b64decode(json.loads(path.read_bytes())["payload"], validate=True)
    )
    assert {s["name"]: s["digest"]["sha256"] for s in statement["subject"]} == {
        name: hashlib.sha256((packet / name).read_bytes()).hexdigest()
        for name in ("disclosure.json", "tensors/decisions.parquet")
    }
    envelope = Envelope(
        json.dumps(statement, indent=3).encode(), "application/vnd.in-toto+json", {}
    )
    envelope.sign(CryptoSigner(load_pem_private_key(Path("new.key").read_bytes(), None)))
    path.write_text(json.dumps(envelope.to_dict()))
    assert mjgd.validate(packet, key="new.pub").signature == "verified"
    assert mjgd.validate(packet, key="vendor.pub").verdict == "invalid"


@needs("cosign")
@SIGNING_TYPES
def test_cosign_verifies_ours(packet, kind):
    mjgd.keygen(output="new", type=kind)
    mjgd.sign(packet, key="new.key")
    verify = (
        "cosign verify-blob-attestation --insecure-ignore-tlog --type urn:mjgd:manifest:1 "
        "--signature packet/manifest.dsse.json --key"
    )
    for name in ("disclosure.json", "tensors/decisions.parquet"):
        assert "Verified OK" in call(f"{verify} new.pub packet/{name}").stderr
    assert call(f"{verify} auditor.pub packet/disclosure.json").returncode
    assert call(f"{verify} new.pub results.csv").returncode


@needs("openssl")
@pytest.mark.parametrize("algorithm", ["ed25519", "EC -pkeyopt ec_paramgen_curve:P-256"])
def test_openssls_keys_sign(packet, algorithm):
    call(f"openssl genpkey -algorithm {algorithm} -aes256 -pass pass:sesame -out o.key")
    call("openssl pkey -in o.key -passin pass:sesame -pubout -out o.pub")
    mjgd.sign(packet, key="o.key", passphrase="sesame")
    assert mjgd.validate(packet, key="o.pub").signature == "verified"


@needs("ssh-keygen")
@SIGNING_TYPES
def test_ssh_keygen_changes_a_keys_passphrase(packet, kind):
    mjgd.keygen(output="locked", type=kind, passphrase="sesame")
    subprocess.run(["ssh-keygen", "-p", "-P", "sesame", "-N", "", "-f", "locked.key"], check=True)
    mjgd.sign(packet, key="locked.key")
    assert mjgd.validate(packet, key="locked.pub").signature == "verified"


@needs("age")
def test_age_opens_ours_and_its_keys_work():
    call("age-keygen -o theirs.key")
    theirs = call("age-keygen -y theirs.key").stdout.strip()
    mjgd.keygen(output="ours", type="age")
    built = mjgd.build(
        "mjgd.toml", output="p", release="counts", controlled_out="c", seal_to=[theirs, "ours.pub"]
    )
    (sealed,) = Path("p/sealed").iterdir()
    for name in ("theirs", "ours"):
        call(f"age --decrypt -i {name}.key -o {name}.parquet {sealed.as_posix()}")
        assert Path(f"{name}.parquet").read_bytes() == Path(built.controlled[0]).read_bytes()
    assert mjgd.validate("p", identity="theirs.key").basis == "recomputed"
