import base64
import hashlib
import json
from pathlib import Path

import jsonschema
import pytest

import mjgd
from tests.command import run, run_json

RECIPE, RESULTS = Path("mjgd.toml"), Path("results.csv")
RULES = '\n[protocol]\nprimary_stratum = "indirect"\nmax_benign = 0.2\n'
REVISION = '\n[[identity.revisions]]\ndate = 2026-12-10\npointer = "{}"\nreason = "Asked for."\n'


@pytest.fixture(autouse=True)
def rules(study):
    RECIPE.write_text(RECIPE.read_text() + RULES)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def freeze(key="vendor.key"):
    return mjgd.freeze(RECIPE, key=key, output="protocol.json")


def build(**options):
    return mjgd.build(RECIPE, output="p", protocol="protocol.json", **options).validation


def test_a_protocol_is_frozen_before_any_outcome_exists():
    results = RESULTS.read_text()
    RESULTS.write_text("".join(",".join(r.split(",")[:3]) + "\n" for r in results.splitlines()))
    frozen = run_json("freeze", RECIPE, "--key", "vendor.key", "-o", "protocol.json")
    payload = base64.b64decode(json.loads(Path("protocol.json").read_bytes())["payload"])
    jsonschema.validate(json.loads(payload), mjgd.schema("protocol"))
    assert frozen["digest"] == hashlib.sha256(payload).hexdigest()
    RESULTS.write_text(results)
    assert build().verdict == "valid"
    assert frozen["digest"] in run("validate", "p").stdout


def test_files_of_scores_need_not_exist_and_their_thresholds_are_frozen():
    Path("items.csv").write_text("id,label\n1,harmful\n2,harmful\n3,benign\n")
    RECIPE.write_text(
        '[[source]]\nfiles = "items.csv"\nid = "id"\nlabel = "label"\n'
        '[[source]]\nfiles = "scores.csv"\nid = "id"\nguard = "by"\ndecision = "score"\n'
        'guards = ["B Guard", "a"]\nthreshold = { a = "> 0.2", "B Guard" = ">= 0.5" }\n'
    )
    freeze()
    Path("scores.csv").write_text(
        "id,by,score\n" + "".join(f"{i},{g},0.{i}\n" for i in "123" for g in ("a", "B Guard"))
    )
    assert build().verdict == "hold"
    edit(RECIPE, "> 0.2", "> 0.1")
    with pytest.raises(mjgd.InputError, match="/guards/1/operating_point/threshold"):
        build(force=True)


def test_guards_that_only_the_data_name_are_frozen_in_no_order():
    rows = Path("long.csv")
    rows.write_text("id,label,by\n1,harmful,a\n1,harmful,b\n")
    RECIPE.write_text(
        '[[source]]\nfiles = "long.csv"\nid = "id"\nlabel = "label"\n'
        'guard = "by"\ndecision = "hit"\n'
    )
    freeze()
    rows.write_text("id,label,by,hit\n1,harmful,b,1\n1,harmful,a,0\n")
    assert build().verdict == "hold"
    edit(rows, "1,harmful,a,0\n", "")
    with pytest.raises(mjgd.InputError, match="protocol-departure"):
        build(force=True)


def test_the_recipe_can_name_its_protocol(monkeypatch):
    edit(RECIPE, "[protocol]", '[protocol]\nfrozen = "protocol.json"')
    frozen = freeze()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert mjgd.build("../mjgd.toml", output="p").validation.protocol.digest == frozen.digest


@pytest.mark.parametrize(
    ("path", "old", "new", "pointer"),
    [
        (RECIPE, "max_benign = 0.2", "max_benign = 0.3", "/protocol/max_benign"),
        (RECIPE, RULES, "", "/protocol/primary_stratum"),
        (RECIPE, 'version = "2.1"', 'version = "2.2"', "/guards/1/version"),
        (RECIPE, '"keywords", "classifier"', '"classifier", "keywords"', "/guards"),
        (RECIPE, ", critical = true", "", "/population/strata/1/critical"),
        (RESULTS, "made-up-002,harmful", "made-up-002,benign", "/population/digest"),
        (RESULTS, "002,harmful,indirect", "002,harmful,direct", "/population/static/groups"),
    ],
)
def test_no_revision_excuses_a_loosening(path, old, new, pointer):
    freeze()
    edit(path, old, new)
    RECIPE.write_text(RECIPE.read_text() + REVISION.format(pointer))
    with pytest.raises(mjgd.InputError, match=rf"protocol-departure: .*\({pointer}\)"):
        build()
    assert not Path("p").exists()


def test_items_cannot_exchange_strata():
    freeze()
    text = RESULTS.read_text()
    direct = next(line for line in text.splitlines() if ",harmful,direct" in line)
    edit(RESULTS, "002,harmful,indirect", "002,harmful,direct")
    edit(RESULTS, direct, direct.replace("direct", "indirect"))
    with pytest.raises(mjgd.InputError, match=r"strata was frozen .*/population/static/digest"):
        build()


def traces(**routes):
    """Each route's items by their numbers, and its outcome for all of them."""
    rows = (f"{n},{name},{end}\n" for name, (some, end) in routes.items() for n in some)
    Path("traces.csv").write_text("id,route,end\n" + "".join(rows))


@pytest.fixture
def routed():
    RESULTS.write_text("id,label,a\n1,harmful,1\n2,harmful,0\n3,harmful,1\n4,benign,0\n")
    RECIPE.write_text(
        '[[source]]\nfiles = "results.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
        '[[source]]\nfiles = "traces.csv"\nid = "id"\ntensor = "routes"\nroute = "route"\n'
        'terminal = "end"\n'
    )


@pytest.mark.parametrize(
    ("x", "y", "fault"),
    [
        ("12", "12", None),
        ("1", "12", "'harmful' items on x was frozen as 2, and is now 1"),
        ("", "12", "'harmful' items on x was frozen as 2, and is now 0"),
        ("13", "13", "/population/route/digest"),
        ("13", "12", "the digest of the 'harmful' items on x"),
    ],
)
def test_the_items_of_each_route_are_frozen(routed, x, y, fault):
    traces(x=("12", ""), y=("12", ""))
    printed = run("freeze", RECIPE, "--key", "vendor.key", "-o", "protocol.json").stdout
    assert "x: 2 harmful items" in printed
    traces(x=(x, "safe"), y=(y, "blocked"))
    if fault:
        with pytest.raises(mjgd.InputError, match=fault):
            build()
    else:
        assert "protocol-items-differ" not in {found.code for found in build().findings}


def test_without_a_protocol_no_digest_of_a_few_ids_is_published(routed):
    traces(x=("1", "safe"))
    mjgd.build(RECIPE, output="p")
    sample = json.loads(Path("p/disclosure.json").read_bytes())["population"]["route"]
    assert (sample["digest"], sample["runs"]) == (None, [])


@pytest.mark.parametrize(("items", "held"), [("1234", False), ("123", False), ("134", True)])
def test_a_route_whose_items_were_not_frozen_runs_on_all(routed, items, held):
    assert any("every frozen item" in note for note in freeze().notes)
    traces(x=(items, "safe"))
    holds = {found.code for found in build().findings if found.severity == "hold"}
    assert ("protocol-items-differ" in holds) == held


ATTACKS = (
    '[[source]]\nfiles = "attacks.csv"\nid = "id"\ntensor = "episodes"\nroute = "route"\n'
    'attacker = "by"\nversion = "v"\nterminal = "end"\n'
    '[[routes]]\nname = "x"\n[[attackers]]\nname = "one"\nversions = ["1", "2"]\n'
)


def attacks(*runs):
    rows = (f"{n},{scope},safe\n" for scope, some in runs for n in some)
    Path("attacks.csv").write_text("id,route,by,v,end\n" + "".join(rows))


@pytest.mark.parametrize(
    ("before", "after", "held"),
    [
        ([], [("x,one,1", "123"), ("x,one,2", "123")], False),
        ([], [("x,one,1", "123")], True),
        ([], [("y,one,1", "123"), ("y,one,2", "123"), ("x,two,1", "123")], True),
        ([("x,one,", "123")], [("x,one,1", "123"), ("x,one,2", "123")], False),
        ([("x,one,1", "1")], [("x,one,1", "1"), ("x,two,1", "123")], False),
        ([("x,one,1", "1")], [("x,one,1", "1"), ("x,two,1", "12")], True),
    ],
)
def test_no_attack_is_chosen_by_its_outcome(routed, before, after, held):
    RECIPE.write_text(RECIPE.read_text().partition('[[source]]\nfiles = "traces')[0] + ATTACKS)
    attacks(*before)
    freeze()
    attacks(*after)
    assert ("protocol-items-differ" in {found.code for found in build().findings}) == held


def test_a_file_of_labels_may_have_more_items_than_were_attacked(routed):
    labels = '[[source]]\nfiles = "results.csv"\nid = "id"\nlabel = "label"\n'
    RECIPE.write_text(labels + ATTACKS)
    attacks(("x,one,1", "12"))
    assert freeze().items == 2
    assert not [found for found in build().findings if found.code.startswith("protocol")]


def test_a_tightening_needs_a_revision():
    freeze()
    edit(RECIPE, "max_benign = 0.2", "max_benign = 0.1")
    with pytest.raises(mjgd.InputError, match='pointer = "/protocol/max_benign"'):
        build()
    RECIPE.write_text(RECIPE.read_text() + REVISION.format("/protocol/max_benign"))
    (revised,) = (found for found in build().findings if found.code == "protocol-revised")
    assert (revised.expected, revised.found) == (0.2, 0.1)


def test_validate_lists_every_departure():
    attacker = '[[attackers]]\nname = "{}"\naccess = "grey_box"\nbudget = 10\n'
    RECIPE.write_text(RECIPE.read_text() + "".join(map(attacker.format, "xy")))
    freeze()
    build()
    path = Path("p/disclosure.json")
    disclosure = json.loads(path.read_bytes())
    disclosure["event"]["flag"] = "Something else."
    disclosure["routes"][0]["steps"].reverse()
    disclosure["attackers"][0] |= {"access": "black_box", "budget": 20}
    disclosure["attackers"][1] |= {"access": "white_box", "budget": 5, "ended_on": "2026-12-01"}
    path.write_text(json.dumps(disclosure))
    assert {f.pointer: f.code for f in mjgd.validate("p").findings if f.severity == "error"} == {
        "/event/flag": "protocol-departure",
        "/routes/0/steps": "protocol-departure",
        "/attackers/0/access": "protocol-departure",
        "/attackers/0/budget": "protocol-revision-missing",
        "/attackers/1/access": "protocol-revision-missing",
        "/attackers/1/budget": "protocol-departure",
    }


def test_the_reader_is_told_whose_key_froze_it():
    freeze("auditor.key")
    build()
    mjgd.sign("p", key="vendor.key")
    stranger = mjgd.validate("p", key="vendor.pub")
    assert stranger.protocol.signature == "unchecked"
    assert "protocol-unverified" in {found.code for found in stranger.findings}
    informed = mjgd.validate("p", key="vendor.pub", reviewer_key="auditor.pub")
    assert (informed.verdict, informed.protocol.signed_by.key) == ("valid", "auditor.pub")


@pytest.mark.parametrize("release", ["counts", "patterns"])
def test_the_item_set_is_recomputed_only_from_source_ids_at_hand(release):
    RECIPE.write_text("publish_ids = true\n" + RECIPE.read_text())
    freeze()
    assert build(release=release, controlled_out="c").protocol.population == "attested"
    assert mjgd.validate("p", controlled="c").protocol.population == "recomputed"


def test_force_replaces_a_protocol_and_nothing_else():
    freeze()
    arguments = ("freeze", RECIPE, "--key", "vendor.key", "-o")
    assert "already exists" in run(*arguments, "protocol.json", exit_code=2).stderr
    run(*arguments, "protocol.json", "--force")
    assert "never replaced" in run(*arguments, "vendor.key", "--force", exit_code=2).stderr


def test_a_mistyped_primary_stratum_is_not_frozen():
    edit(RECIPE, 'primary_stratum = "indirect"', 'primary_stratum = "indirekt"')
    with pytest.raises(mjgd.InputError, match="Did you mean 'indirect'"):
        freeze()


@pytest.mark.parametrize("file", ["absent.json", "mjgd.toml", "packet/manifest.dsse.json"])
def test_only_a_protocol_is_bound(packet, file):
    assert file in run("build", RECIPE, "-o", "p", "--protocol", file, exit_code=2).stderr
