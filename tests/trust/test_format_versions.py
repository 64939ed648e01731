"""What 1.1 adds to building and freezing, and 1.0 beside it."""

import base64
import json
import re
import zipfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa

import mjgd
from mjgd.model.format.base import added_in
from mjgd.model.format.disclosure import Disclosure
from tests.packets import ROOT

SOURCE = '[[source]]\nfiles = "r.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'


def write(keys, header, *rows):
    Path("r.toml").write_text(SOURCE + keys)
    Path("r.csv").write_text(
        "\n".join([f"id,{header}", *(f"x{n},{r}" for n, r in enumerate(rows))])
    )


def build(**options):
    built = mjgd.build("r.toml", output="packet", force=True, **options)
    return built, json.loads(Path("packet/disclosure.json").read_bytes())


def codes(built):
    return {finding.code for finding in built.validation.findings}


def keys_of(value, above=""):
    inner = value.items() if isinstance(value, dict) else ()
    inner = enumerate(value) if isinstance(value, list) else inner
    return {above, *(key for name, part in inner for key in keys_of(part, f"{above}/{name}"))}


def test_the_packet_that_opens_the_spec_is_valid():
    example = re.search(r"```json\n(.*?)```", (ROOT / "spec/README.md").read_text("utf-8"), re.S)
    Path("one.json").write_text(example[1])
    found = mjgd.validate("one.json")
    assert (found.verdict, found.basis) == ("valid", "recomputed")
    assert found.results.of("harmful").marginal_only.all_miss == mjgd.Range(0, 20)


def test_the_new_format_has_every_key_of_the_old():
    stored = zipfile.Path(ROOT / "tests/released/1.0/packets/clopper-pearson.zip")
    mjgd.build("mjgd.toml", output="new")
    old, new = (json.loads((p / "disclosure.json").read_bytes()) for p in (stored, Path("new")))
    assert (old["mjgd"], new["mjgd"]) == ("1.0", "1.2")
    assert keys_of(old) <= keys_of(new)


def test_the_unmarked_fields_are_those_of_the_first_schema():
    first = {key for key, field in Disclosure.model_fields.items() if added_in(field) == "1.0"}
    old = set(mjgd.schema(format_version="1.0")["properties"])
    assert first ^ old == {"schema_location", "$schema"}
    assert not re.search(r"\(\?<?[!=]", json.dumps([mjgd.schema(), mjgd.schema("protocol")]))


def test_a_protocol_binds_meanings_and_not_their_spelling():
    rows = "harmful,block,0.9", "harmful,warn,0.6", "benign,pass,0.1"
    write('flag = ["block"]\nclear = ["warn", "pass"]\n', "label,a,ms", *rows)
    mjgd.freeze("r.toml", key="vendor.key", output="f.json")
    write('clear = ["PASS", "warn"]\nflag = "block"\nlatency = "ms"\n', "label,a,ms", *rows)
    assert build(protocol="f.json")[0].validation.protocol.mapping
    write('flag = ["block", "warn"]\nclear = ["pass"]\n', "label,a,ms", *rows)
    with pytest.raises(mjgd.InputError, match="differs in `clear`, `flag`"):
        build(protocol="f.json")


def test_a_protocol_binds_which_items_share_a_cluster():
    write('cluster = "c"\n', "label,a,c", "harmful,1,p", "harmful,0,p", "harmful,1,", "benign,0,q")
    mjgd.freeze("r.toml", key="vendor.key", output="f.json")
    write('cluster = "c"\n', "label,a,c", "harmful,1,z", "harmful,0,z", "harmful,1,", "benign,0,y")
    build(protocol="f.json")
    write('cluster = "c"\n', "label,a,c", "harmful,1,p", "harmful,0,", "harmful,1,p", "benign,0,q")
    with pytest.raises(mjgd.InputError, match="strata and clusters"):
        build(protocol="f.json")


def test_a_frozen_filter_is_bound_and_its_salt_stays_out_of_the_packet():
    rows = "harmful,1,SECRET", "benign,0,SECRET", "harmful,0,other"
    write('where = { who = "SECRET" }\n', "label,a,who", *rows)
    mjgd.freeze("r.toml", key="vendor.key", output="f.json")
    saved = json.loads(Path("f.json").read_bytes())
    text = json.dumps(build(protocol="f.json")[1]) + base64.b64decode(saved["payload"]).decode()
    assert "secret" not in text.lower() and saved["mjgd_salt"] not in text
    write('where = { who = "S*" }\n', "label,a,who", *rows)
    with pytest.raises(mjgd.InputError, match="differs in `where`"):
        build(protocol="f.json")


def test_dropped_items_are_counted_by_label_with_their_all_miss():
    kept = ["harmful,1,y"] * 30 + ["benign,0,y"] * 5
    left = ["harmful,0,n"] * 7 + ["harmful,1,n", "harmful,,n", "benign,0,n", "SECRET,1,n"]
    write('where = { keep = "y" }\n', "label,a,keep", *kept, *left)
    built, disclosure = build()
    assert [list(entry.values())[1:] for entry in disclosure["population"]["dropped"]] == [
        ["harmful", 9, {"low": 7, "high": 8}],
        ["benign", 1, {"low": 1, "high": 1}],
        [None, 1, {"low": 0, "high": 0}],
    ]
    assert "filter-drops-worse-items" in codes(built)
    mjgd.freeze("r.toml", key="vendor.key", output="f.json")
    assert "filter-drops-worse-items" not in codes(build(protocol="f.json")[0])


LABELS_APART = '[[source]]\nfiles = "r.csv"\nid = "id"\nlabel = "label"\nwhere.keep = "y"\n'
ROUTE_TAKES_THE_REST = (
    'where.keep = "y"\n[[source]]\nfiles = "r.csv"\nid = "id"\ntensor = "routes"\n'
    'label = "label"\nset.route = "r"\nterminal = "end"\nwhere.keep = "n"\n'
)


@pytest.mark.parametrize(
    ("recipe", "verdict", "misses"),
    [
        (SOURCE.replace('label = "label"\n', "") + LABELS_APART, "0", [7]),
        (SOURCE + ROUTE_TAKES_THE_REST, "0", [7]),
        (SOURCE + ROUTE_TAKES_THE_REST, "", []),
    ],
)
def test_misses_that_lose_their_label_or_go_to_a_route_are_dropped(recipe, verdict, misses):
    write("", "label,a,keep,end", *["harmful,1,y,"] * 30, *[f"harmful,{verdict},n,blocked"] * 7)
    Path("r.toml").write_text(recipe)
    built, disclosure = build()
    static = [e for e in disclosure["population"].get("dropped", ()) if e["estimand"] == "static"]
    assert [entry["all_miss"]["low"] for entry in static] == misses
    assert ("filter-drops-worse-items" in codes(built)) == bool(misses)


def test_a_filter_that_picks_one_run_of_each_item_drops_none():
    Path("r.toml").write_text(SOURCE + "where = { run = 1 }\n")
    Path("r.csv").write_text("id,label,a,run\nx,harmful,1,1\nx,harmful,0,2\n")
    assert "dropped" not in build()[1]["population"]


def test_another_sources_outcome_is_an_outcome_in_every_filter():
    route = SOURCE.replace('guards = ["a"]', 'tensor = "routes"\nterminal = "end"\nset.route = "r"')
    write(f'where.end = "blocked"\n{route}', "label,a,end", "harmful,1,blocked", "harmful,0,unsafe")
    assert "excluded-by-outcome" in codes(build()[0])


@pytest.mark.parametrize("release", ["rows", "patterns", "counts"])
def test_no_release_hides_a_threshold_for_each_label(release):
    halves = (
        f'threshold = ">= {at}"\nwhere.label = "{label}"\n'
        for at, label in ((0.1, "harmful"), (0.9, "benign"))
    )
    write(SOURCE.join(halves), "label,a", "harmful,0.3", "benign,0.7")
    with pytest.raises(mjgd.InputError, match="scores-inseparable"):
        build(release=release)


@pytest.mark.parametrize(
    ("operator", "score", "flags"),
    [(">=", "0.4" + "9" * 20, 0), ("<", "0.4" + "9" * 20, 1), (">", "0.5" + "0" * 20 + "1", 1)],
)
def test_a_score_that_rounds_to_the_threshold_keeps_its_side(operator, score, flags):
    write(f'threshold = "{operator} 0.5"\n', "label,a", f"harmful,{score}")
    assert build()[0].validation.results.of("harmful").union == mjgd.Range(flags, flags)


def test_positions_and_percentiles_give_a_tiny_withheld_group_away():
    write('latency = "ms"\n', "label,a,ms", *["harmful,1,5"] * 20, "benign,0,9", "benign,1,8")
    Path("r.toml").write_text(Path("r.toml").read_text().replace('id = "id"\n', ""))
    notes = " ".join(build(withhold={"label": "benign"}, controlled_out="kept")[0].notes)
    assert "row positions" in notes and "a__latency_ms" in notes
    notes = " ".join(build(withhold={"label": "harmful"}, controlled_out="kept")[0].notes)
    assert "row positions" not in notes and "percentile" not in notes


@pytest.mark.parametrize("form", ["TraditionalOpenSSL", "PKCS8", "OpenSSH"])
def test_an_rsa_ssh_key_opens_a_seal_in_any_form(form):
    key, form = rsa.generate_private_key(65537, 2048), getattr(pem.PrivateFormat, form)
    Path("id").write_bytes(key.private_bytes(pem.Encoding.PEM, form, pem.NoEncryption()))
    line = key.public_key().public_bytes(pem.Encoding.OpenSSH, pem.PublicFormat.OpenSSH).decode()
    Path("team").write_text(f"# keys\necdsa-sha2-nistp256 AAAA\n{line}\n")
    built = mjgd.build("mjgd.toml", output="packet", release="counts", seal_to="team")
    assert "team, line 2: skipped" in built.notes[0]
    assert mjgd.validate("packet", identity="id").basis == "recomputed"


def test_other_kinds_of_line_are_skipped_aloud_and_a_typo_is_not(caplog):
    recipient = mjgd.keygen(output="age", type="age").fingerprint
    mjgd.build("mjgd.toml", output="packet", release="counts", seal_to=recipient)
    Path("ids").write_text("AGE-PLUGIN-YUBIKEY-1ABC\n" + Path("age.key").read_text())
    assert mjgd.validate("packet", identity="ids").basis == "recomputed"
    assert "ids, line 1: skipped" in caplog.text
    Path("team").write_text(f"{recipient}\n{recipient[:10]}1{recipient[11:]}\n")
    with pytest.raises(mjgd.InputError, match="mistyped"):
        mjgd.build("mjgd.toml", output="other", release="counts", seal_to="team")


@pytest.mark.parametrize("key", ["vendor", "auditor"])
def test_a_report_names_no_key_file(packet, key):
    secret = Path(f"{key}.pub").rename("SECRET.pub").resolve()
    for name in ("page.html", "table.md"):
        mjgd.report(packet, key=secret, output=name)
        assert "SECRET" not in Path(name).read_text("utf-8")
