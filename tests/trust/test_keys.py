import base64
import os
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

import mjgd
from mjgd.cli import passphrase
from tests.command import run, run_json


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")
@pytest.mark.parametrize("kind", ["ed25519", "p256", "age"])
def test_only_its_owner_can_read_a_private_key(kind):
    pair = run_json("keygen", "-o", "new", "--type", kind)
    assert Path(pair["private"]).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("existing", ["new.key", "new.pub"])
def test_neither_half_is_overwritten_or_left_alone(existing):
    Path(existing).write_text("precious")
    assert "never overwritten" in run("keygen", "-o", "new", exit_code=2).stderr
    assert {path.name: path.read_text() for path in Path().glob("new.*")} == {existing: "precious"}


def test_a_passphrase_comes_from_a_file_or_the_environment(packet):
    Path("secret").write_bytes("pässword\r\n".encode())
    assert run_json("keygen", "-o", "locked", "--passphrase-file", "secret")["encrypted"]
    signing = ("sign", packet, "--key", "locked.key")
    assert "needs its passphrase" in run(*signing, exit_code=2).stderr
    assert "does not open" in run(*signing, exit_code=2, env={"MJGD_PASSPHRASE": "no"}).stderr
    run(*signing, env={"MJGD_PASSPHRASE": "pässword"})
    assert mjgd.validate(packet, key="locked.pub").signature == "verified"


@pytest.mark.parametrize("kind", ["ed25519", "p256"])
def test_a_passphrase_goes_through_many_rounds_of_bcrypt(packet, kind):
    mjgd.keygen(output="locked", type=kind, passphrase="sesame " * 20)
    key = base64.b64decode("".join(Path("locked.key").read_text().splitlines()[1:-1]))
    # As OpenSSH's PROTOCOL.key has it: the derivation's name, then a salt of 16 bytes and rounds.
    options = key.partition(b"\0\0\0\6bcrypt\0\0\0\x18\0\0\0\x10")[2]
    assert int.from_bytes(options[16:20]) >= 64
    mjgd.sign(packet, key="locked.key", passphrase="sesame " * 20, force=True)
    assert mjgd.validate(packet, key="locked.pub").signature == "verified"


def test_a_terminal_is_asked_for_the_passphrase(packet, monkeypatch):
    run("keygen", "-o", "locked", "--encrypt", exit_code=2)
    monkeypatch.setattr(passphrase, "at_terminal", lambda: True)
    run("keygen", "-o", "locked", "--encrypt", input="sesame\nsesame\n")
    assert "sesame" not in run("sign", packet, "--key", "locked.key", input="sesame\n").output
    assert mjgd.validate(packet, key="locked.pub").signature == "verified"


def test_an_empty_passphrase_is_refused():
    with pytest.raises(mjgd.InputError, match="is empty"):
        mjgd.keygen(output="new", passphrase="")


@pytest.mark.parametrize(
    ("command", "key", "said"),
    [
        ("validate", "vendor.key", "this is a private key"),
        ("validate", "nothing.pub", "cannot be read"),
        ("validate", "", "cannot be read"),
        ("validate", "results.csv", "not a public key"),
        ("validate", "seal.pub", "age key"),
        ("validate", "p384.pub", "neither Ed25519 nor"),
        ("sign", "vendor.pub", "cannot sign"),
        ("sign", "results.csv", "not a private key"),
    ],
)
def test_each_wrong_key_file_has_its_message(packet, command, key, said):
    mjgd.keygen(output="seal", type="age")
    other = ec.generate_private_key(ec.SECP384R1()).public_key()
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    Path("p384.pub").write_bytes(other.public_bytes(serialization.Encoding.PEM, form))
    assert said in run(command, packet, "--key", key, exit_code=2).stderr


def test_a_key_given_in_place_of_its_path_is_not_printed(packet):
    text = Path("vendor.key").read_text()
    said = run("sign", packet, f"--key={text}", exit_code=2).output
    assert "not the key itself" in said and text.splitlines()[1] not in said


def test_a_file_may_hold_several_keys_in_utf_16(packet):
    both = Path("auditor.pub").read_text() + Path("vendor.pub").read_text()
    Path("ring.pub").write_bytes(both.replace("\n", "\r\n").encode("utf-8-sig"))
    assert mjgd.validate(packet, key="ring.pub").signature == "verified"


@pytest.mark.parametrize(
    "call",
    [
        ("report", "packet", "--format", "csv", "-o"),
        ("conformance", "--level", "json", "--record"),
        ("init", "results.csv", "-o"),
    ],
)
@pytest.mark.parametrize("name", ["vendor.key", "packet/disclosure.json"])
def test_force_replaces_no_key_and_no_packet(packet, call, name):
    before = Path(name).read_bytes()
    run(*call, name, "--force", exit_code=2)
    assert Path(name).read_bytes() == before
