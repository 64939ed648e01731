import csv
import hashlib
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyrage
import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import mjgd
from tests.command import run, run_json

GUARDS = ("keywords", "classifier", "judge")
RELEASES = [{"release": "counts"}, {"release": "patterns"}, {"withhold": {"channel": "indirect"}}]


@pytest.fixture(autouse=True)
def seal(study):
    return mjgd.keygen(output="seal", type="age").fingerprint


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def missed_in_the_source():
    rows = csv.DictReader(Path("results.csv").read_text().splitlines())
    return sum(r["label"] == "harmful" and all(r[g] == "0" for g in GUARDS) for r in rows)


def reseal(change, recipient):
    """Publish other sealed rows, with true digests, as a careless vendor might."""
    path = Path("p/disclosure.json")
    disclosure = json.loads(path.read_bytes())
    (tensor,) = disclosure["tensors"]
    rows = pq.read_table(Path("c", Path(tensor["path"]).name)).to_pylist()
    rows[37] |= change or {"item_id": rows[0]["item_id"]}
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows[37:] + rows[:37]), sink)
    sealed = pyrage.encrypt(sink.getvalue(), [pyrage.x25519.Recipient.from_str(recipient)])
    Path("p", tensor["sealed"]["path"]).write_bytes(sealed)
    tensor["sha256"] = hashlib.sha256(sink.getvalue()).hexdigest()
    tensor["sealed"]["sha256"] = hashlib.sha256(sealed).hexdigest()
    path.write_text(json.dumps(disclosure))


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("way", [{"controlled": "c"}, {"identity": "seal.key"}])
def test_an_auditor_recounts_what_was_kept_back(release, way):
    mjgd.build("mjgd.toml", output="p", controlled_out="c", seal_to="seal.pub", **release)
    mjgd.sign("p", key="vendor.key")
    before = files()
    public = mjgd.validate("p", key="vendor.pub")
    summarised = release == {"release": "patterns"}
    assert (public.verdict, public.basis) == ("valid", "recomputed" if summarised else "attested")
    audited = mjgd.validate("p", key="vendor.pub", require="recomputed", **way)
    assert (audited.verdict, audited.basis) == ("valid", "recomputed")
    total = mjgd.derive("p", **way).static[0]
    assert (total.basis, total.all_miss.low) == ("recomputed", missed_in_the_source())
    assert files() == before


def test_sealing_alone_writes_no_plaintext(seal):
    recipe = Path("mjgd.toml")
    recipe.write_text(
        f'publish_ids = true\nrelease = "counts"\nseal_to = "{seal}"\n' + recipe.read_text()
    )
    before = files()
    run("build", recipe, "-o", "p")
    written = {path: data for path, data in files().items() if path not in before}
    assert sorted(path.suffix for path in written) == [".age", ".json"]
    assert not any(b"made-up-0" in data or b"PAR1" in data for data in written.values())


def test_controlled_rows_are_salted_afresh():
    built = [mjgd.build("mjgd.toml", output=o, release="counts", controlled_out="c") for o in "pq"]
    salts = {pq.read_metadata(each.controlled[0]).metadata[b"mjgd.salt"] for each in built}
    assert [len(bytes.fromhex(salt.decode())) for salt in salts] == [32, 32]


@pytest.mark.parametrize(
    "change",
    [
        {"judge__decision": "SECRET"},
        {"label": "SECRET"},
        {"stratum": "SECRET"},
        {"SECRET": "a prompt"},
        {"judge__latency_ms": -123456.0},
        {"item_id": None},
        {},
    ],
)
def test_no_finding_tells_of_a_sealed_row(change, seal):
    recipe = Path("mjgd.toml")
    recipe.write_text("publish_ids = true\n" + recipe.read_text())
    mjgd.build(recipe, output="p", release="counts", controlled_out="c", seal_to=seal)
    reseal(change, seal)
    (report,) = run_json("validate", "p", "--identity", "seal.key", exit_code=1)["packets"]
    said = json.dumps(report) + run("derive", "p", "--identity", "seal.key", exit_code=1).output
    assert not any(word in said for word in ("SECRET", "123456", "made-up-0", '"row"', "in row"))
    assert "tensor-digest-mismatch" not in said


def test_false_counts_do_not_survive_the_recount(seal):
    mjgd.build("mjgd.toml", output="p", release="counts", controlled_out="c", seal_to=seal)
    row = pq.read_table(next(Path("c").iterdir())).to_pylist()[37]
    reseal({"judge__decision": "clear" if row["judge__decision"] == "flag" else "flag"}, seal)
    assert mjgd.validate("p").verdict == "hold"
    assert "reported-count-mismatch" in {
        f.code for f in mjgd.validate("p", identity="seal.key").findings
    }


def test_other_commands_show_no_sealed_id():
    recipe, results = Path("mjgd.toml"), Path("results.csv")
    recipe.write_text('publish_ids = true\nrelease = "counts"\n' + recipe.read_text())
    mjgd.build(recipe, output="old", seal_to="seal.pub")
    results.write_text(
        results.read_text().replace("harmful,indirect,0,1,1", "harmful,indirect,0,0,0")
    )
    mjgd.build(recipe, output="new", seal_to="seal.pub")
    opened = ("--identity", "seal.key")
    said = [json.dumps(run_json("compare", "old", "new", *opened, exit_code=5))]
    said.append(json.dumps(run_json("derive", "new", *opened)))
    run("report", "new", *opened, "-o", "report.html")
    assert "made-up-" not in "".join(said) + Path("report.html").read_text("utf-8")


def test_anothers_identity_gives_no_verdict():
    mjgd.keygen(output="other", type="age")
    mjgd.build("mjgd.toml", output="p", release="counts", seal_to="seal.pub")
    assert "seal-unopened" in run("validate", "p", "--identity", "other.key", exit_code=2).stdout
    assert "not sealed to" in run("derive", "p", "--identity", "other.key", exit_code=2).stderr
    run("validate", "p", "--identity", "other.key", "--identity", "seal.key")


@pytest.mark.parametrize("kept", [0, 30, 200, -1])
def test_a_listed_file_with_a_broken_seal_is_unreadable(kept):
    mjgd.build("mjgd.toml", output="p", release="counts", seal_to="seal.pub")
    (sealed,), disclosure = Path("p/sealed").iterdir(), Path("p/disclosure.json")
    whole = sealed.read_bytes()
    sealed.write_bytes(whole[:kept])
    old, new = (hashlib.sha256(data).hexdigest().encode() for data in (whole, whole[:kept]))
    disclosure.write_bytes(disclosure.read_bytes().replace(old, new))
    assert mjgd.validate("p", identity="seal.key").findings[0].code == "tensor-unreadable"


def test_an_ssh_key_serves_as_an_age_key():
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes(pem.Encoding.OpenSSH, pem.PublicFormat.OpenSSH)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.OpenSSH, pem.NoEncryption())
    Path("ssh").write_bytes(private)
    mjgd.build("mjgd.toml", output="p", release="counts", seal_to=public.decode())
    assert mjgd.validate("p", identity="ssh").basis == "recomputed"


def test_a_wrong_recipient_writes_nothing_and_prints_no_secret(seal):
    secret = Path("seal.key").read_text().split()[-1]
    for recipient, said in (
        (secret, "private key"),
        ("seal.key", "private key"),
        ("vendor.pub", "a signing key"),
        (seal[:-1], "mistyped"),
        ("nothing.pub", "cannot be read"),
    ):
        arguments = ("mjgd.toml", "-o", "p", "--release", "counts", "--seal-to", recipient)
        output = run("build", *arguments, exit_code=2).output
        assert said in output and secret not in output
    assert (
        "every row" in run("build", "mjgd.toml", "-o", "p", "--seal-to", seal, exit_code=2).output
    )
    assert not Path("p").exists()


@pytest.mark.parametrize(
    ("file", "said"), [("seal.pub", "a recipient"), ("vendor.key", "not an age")]
)
def test_each_wrong_identity_has_its_message(packet, file, said):
    assert said in run("validate", packet, "--identity", file, exit_code=2).stderr
