"""What a packet tells about single items to a reader who has the list of ids. All is made up."""

import csv
import hashlib
import hmac
import io
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mjgd
from mjgd.tensors.numbering import _order_of
from tests import made_up
from tests.command import run
from tests.made_up import KEYED, SECRET, ends, harmful
from tests.packets import ROOT, codes, disclosure, rewrite

RECIPE = """
[[source]]
files = "static.csv"
id = "id"
label = "label"
cluster = "family"
guards = ["a", "b"]
threshold = { a = ">= 0.5" }
cost = { a = "by_token", b = "flat" }

[[source]]
tensor = "routes"
files = "routes.csv"
id = "id"
route = "route"
terminal = "end"
tool_state_sha256 = "tools"
model_sha256 = "model"

[[source]]
tensor = "episodes"
files = "attacks.csv"
id = "id"
route = "route"
terminal = "end"
time = "time"

[operations]
cost_unit = "USD"
"""


def made_up_items(seed, count=40):
    """Few outcomes and small families, so that many items and families hold the same."""
    random = Random(seed)
    return [
        {
            "label": random.choice(["harmful", "harmful", "benign"]),
            "family": random.randrange(count * 2 // 3),
            "a": random.choice([0, 0.5]),
            "b": random.choice("0001"),
            "routes": {route: random.choice(["blocked", "unsafe"]) for route in ("r", "s")},
            "attack": random.choice(["blocked", "unsafe", None]),
            "hidden": False,
        }
        for _ in range(count)
    ]


def study(folder, items, seed=0, top=""):
    """A recipe of these items. `seed` deals their ids, scores, costs, times and rows' order."""
    random, files = Random(seed), {"static": [], "routes": [], "attacks": []}
    ids, families = (random.sample(range(1000), len(items)) for _ in range(2))
    for item, number in zip(items, ids, strict=True):
        row = {"id": f"p{number}"}
        files["static"].append(
            row
            | {key: item[key] for key in ("label", "b", "hidden")}
            | {"family": f"f{families[item['family']]}", "a": item["a"] + random.random() / 2}
            | {"by_token": random.randrange(1, 999) / 1e6, "flat": 0.25}
        )
        state = {"tools": f"{number:064}", "model": "0" * 64}
        files["routes"] += (row | state | {"route": r, "end": e} for r, e in item["routes"].items())
        time = f"2026-03-04T10:{random.randrange(60):02}:00Z"
        files["attacks"] += [row | {"route": "r", "end": item["attack"], "time": time}] * bool(
            item["attack"]
        )
    folder.mkdir()
    for name, rows in files.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(random.sample(rows, len(rows)))
    (folder / "secret").write_text(SECRET)
    (folder / "mjgd.toml").write_text(top + RECIPE)
    return folder / "mjgd.toml"


def build(path, **options):
    if options.pop("withhold", False):
        options |= {"withhold": {"hidden": "True"}, "controlled_out": path.parent / "kept"}
    return Path(mjgd.build(path, output=path.parent / "packet", **options).path)


def recipe(folder, rows, **options):
    return made_up.recipe(folder, rows, keyed=False, **options)


def packet(folder, rows, release=None, **options):
    withhold = any(any(row[3:]) for row in rows)
    return build(recipe(folder, rows, **options), withhold=withhold, release=release)


def public_bytes(built):
    return {path.name: path.read_bytes() for path in (built / "tensors").iterdir()}


def rows_of(built, kind):
    return pq.read_table(built / "tensors" / f"{kind}.parquet").to_pylist()


@pytest.mark.parametrize("seed", range(4))
def test_public_rows_do_not_depend_on_ids_names_scores_or_order(tmp_path, seed):
    items = made_up_items(seed)
    one, other = (build(study(tmp_path / str(n), items, n)) for n in range(2))
    assert public_bytes(one) == public_bytes(other)


@pytest.mark.parametrize("withheld", [0, 30])
def test_static_rows_do_not_depend_on_which_item_is_which(tmp_path, withheld):
    rows, found = harmful(*["10", "00", "1?", "11"] * 5), []
    for seed in range(2):
        random = Random(seed)
        hidden = [("harmful", "", random.choice(["10", "01"]), True) for _ in range(withheld)]
        found.append(packet(tmp_path / str(seed), random.sample(rows + hidden, 20 + withheld)))
    assert public_bytes(found[0]) == public_bytes(found[1])
    assert [row["item_id"] for row in rows_of(found[0], "decisions")][-1] == "i000000020"


def test_public_rows_do_not_depend_on_withheld_ones(tmp_path):
    shown, found = made_up_items(1), []
    for seed in (2, 3):  # the withheld items differ, and join other families
        hidden = [item | {"hidden": True} for item in made_up_items(seed, 60)]
        found.append(build(study(tmp_path / str(seed), shown + hidden, seed), withhold=True))
    assert public_bytes(found[0]) == public_bytes(found[1])
    assert mjgd.validate(found[0], controlled=tmp_path / "2" / "kept").basis == "recomputed"


@pytest.mark.parametrize("top", ["", KEYED])
def test_an_item_has_one_number_in_every_tensor_and_keeps_its_family(tmp_path, top):
    items = made_up_items(5)
    built, found = build(study(tmp_path / "s", items, top=top)), {}
    for row in rows_of(built, "decisions"):
        cells = (row["a__decision"] == "flag", row["b__decision"] == "flag")
        found[row["item_id"]] = [row["cluster"], row["label"], *cells]
    for row in rows_of(built, "routes") + rows_of(built, "episodes"):
        found[row["item_id"]].append(row["terminal"])
    expected = [
        [i["family"], i["label"], i["a"] > 0, i["b"] == "1", *i["routes"].values()]
        + [i["attack"]] * bool(i["attack"])
        for i in items
    ]

    def families(rows):
        return sorted(sorted(r[1:] for r in rows if r[0] == name) for name in {r[0] for r in rows})

    assert families(list(found.values())) == families(expected)
    assert list(found) == sorted(found)


def test_hashes_that_differ_only_in_their_low_bits_are_put_in_order():
    hashes = np.random.default_rng(0).integers(0, 5000, 1000).astype(np.uint64)
    assert hashes[_order_of(hashes)].tolist() == sorted(hashes.tolist())


def test_a_keyed_number_is_the_hmac_that_the_spec_gives(tmp_path):
    built = packet(tmp_path / "p", harmful("1", "0"), ids=["é", "x"], declared=KEYED)
    key = hashlib.scrypt(SECRET.encode(), salt=b"mjgd number_with", n=2**14, r=8, p=5, dklen=32)
    numbers = [
        "k" + hmac.new(key, f"item_id:{i}".encode(), "sha256").hexdigest()[:24] for i in "éx"
    ]
    found = {row["item_id"]: row["a__decision"] for row in rows_of(built, "decisions")}
    assert found == dict(zip(numbers, ["flag", "clear"], strict=True))
    assert disclosure(built)["population"]["number_key"] == hmac.new(key, b"", "sha256").hexdigest()


@pytest.mark.parametrize(
    ("declared", "secret", "said"),
    [
        (KEYED, "short\n" + " " * 20, "short enough to guess"),
        ('number_with = "my very own secret"', "", "names no file"),
        (f"{KEYED}\npublish_ids = true", SECRET, "Keep one"),
    ],
)
def test_a_secret_that_cannot_serve_is_refused(tmp_path, declared, secret, said):
    path = recipe(tmp_path / "r", harmful("1"), declared=declared)
    (path.parent / "secret").write_text(secret)
    error = run("build", path, "-o", tmp_path / "p", exit_code=2).stderr
    assert said in error and "very own" not in error


OLD, NEW = harmful(*"1" * 10, *"0" * 10), harmful(*"0" * 10, *"1" * 10)


@pytest.mark.parametrize("other", ["", KEYED, "publish_ids = true", "recipe", "other secret"])
@pytest.mark.parametrize("own", ["", KEYED])
def test_numbers_pair_only_under_one_secret(tmp_path, own, other):
    """Every item changes its outcome, and the two tables of rows are the same."""
    old = packet(tmp_path / "old", OLD, declared=own)
    declared = other if "=" in other or not other else KEYED
    new = recipe(tmp_path / "new", NEW, declared=f"{declared}\n# A later run.")
    if other == "other secret":
        (new.parent / "secret").write_text("another made-up secret")
    else:  # as an editor on Windows would save it
        (new.parent / "secret").write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    new = new if other == "recipe" else build(new)
    pairs = own == KEYED and other in (KEYED, "recipe")
    for sides in ((old, new), (new, old)):
        found = mjgd.compare(*sides)
        assert ends(found.of("harmful").stack.newly_missed) == ((10, 10) if pairs else (0, 10))
        assert any("only counts are compared" in note for note in found.notes) != pairs


def test_keyed_packets_pair_the_items_that_they_share(tmp_path):
    old = packet(tmp_path / "old", harmful(*"110"), ids="pqr", declared=KEYED)
    new = packet(tmp_path / "new", harmful(*"1001"), ids="apqr", declared=KEYED)
    stack = mjgd.compare(old, new, shared_items=True).of("harmful").stack
    assert (ends(stack.newly_missed), ends(stack.newly_caught)) == ((2, 2), (1, 1))


def test_a_stored_packets_ranks_never_pair_with_numbers_by_content(tmp_path):
    stored = ROOT / "tests" / "released" / "1.1"
    old, source = stored / "packets" / "rows", stored / "static" / "mjgd.toml"
    assert mjgd.compare(old, source).of("harmful").paired == 120
    assert mjgd.compare(old, mjgd.build(source, output=tmp_path / "p")).of("harmful").paired == 0


def altered(built, kind, change):
    """Change a public tensor's rows, and list its new digest."""
    path, document = built / "tensors" / f"{kind}.parquet", disclosure(built)
    table, sink = pq.read_table(path), io.BytesIO()
    change(rows := table.to_pylist())
    pq.write_table(pa.Table.from_pylist(rows, table.schema), sink)
    path.write_bytes(sink.getvalue())
    for tensor in document["tensors"]:
        if tensor["path"] == f"tensors/{path.name}":
            tensor["sha256"] = hashlib.sha256(sink.getvalue()).hexdigest()
    document["uncertainty"]["intervals"] = None
    rewrite(built, document)


def trade(column, differing):
    """Two harmful rows that differ in another column trade cells, so every count stays."""

    def change(rows):
        one, other = next(
            (one, other)
            for one, other in combinations((r for r in rows if r["label"] == "harmful"), 2)
            if one[column] != other[column] and one[differing] != other[differing]
        )
        one[column], other[column] = other[column], one[column]

    return change


@pytest.mark.parametrize("top", ["", KEYED, "publish_scores = true"])
@pytest.mark.parametrize("withhold", [False, True])
def test_an_honest_packet_is_reproduced_from_its_recipe_and_its_sources(tmp_path, top, withhold):
    hidden = [item | {"hidden": withhold} for item in made_up_items(2, 60)]
    path = study(tmp_path / "s", made_up_items(1) + hidden, top=top)
    built = build(path, withhold=withhold, publish_sources=True)
    with_secret = mjgd.reproduce(built, recipe=path)
    (path.parent / "secret").unlink()
    without = mjgd.reproduce(built, recipe=path), mjgd.reproduce(built, sources=path.parent)
    for found in (with_secret, *without):
        assert found.reproduced and found.rows == sum(
            t["rows"] for t in disclosure(built)["tensors"] if t["access"] == "public"
        )
        untested = top == KEYED and found is not with_secret
        assert any("number_with" in what for what in found.not_compared) == untested


def test_a_replay_finds_outcomes_that_were_moved_between_items(tmp_path):
    items = [
        made_up_items(0)[0] | {"label": "harmful", "family": n, "b": b, "attack": end}
        for n, (b, end) in enumerate([("1", "blocked"), ("0", "unsafe")] * 6)
    ]
    built = build(path := study(tmp_path / "s", items))
    altered(built, "episodes", trade("terminal", "item_id"))
    (found,) = mjgd.reproduce(built, recipe=path).differences
    assert found.message == "2 of 12 released items are not as any in the sources"


def test_a_replay_finds_items_that_were_moved_between_clusters(tmp_path):
    path = recipe(tmp_path / "s", harmful(*"111000"), source='id = "id"\ncluster = "a"')
    altered(built := build(path), "decisions", trade("cluster", "a__decision"))
    (found,) = mjgd.reproduce(built, recipe=path).differences
    assert found.message == "2 of 2 released clusters are not as any in the sources"


def test_only_a_replay_with_the_secret_finds_numbers_that_were_traded(tmp_path):
    built = packet(tmp_path / "s", OLD, declared=KEYED)
    altered(built, "decisions", trade("item_id", "a__decision"))
    assert not mjgd.reproduce(built, recipe=built.parent / "mjgd.toml")
    (built.parent / "secret").unlink()
    assert mjgd.reproduce(built, recipe=built.parent / "mjgd.toml").not_compared


def test_what_identifies_a_row_is_public_only_when_asked_for(tmp_path):
    items = made_up_items(1)
    plain, asked = (study(tmp_path / name, items) for name in ("plain", "asked"))
    run("build", asked, "-o", asked.parent / "packet", "--publish-scores")
    plain, asked = build(plain), asked.parent / "packet"
    left_out = {
        kind: rows_of(asked, kind)[0].keys() - rows_of(plain, kind)[0].keys()
        for kind in ("decisions", "routes")
    }
    assert left_out == {"decisions": {"a__score", "a__cost"}, "routes": {"tool_state_sha256"}}
    times = [pq.read_table(p / "tensors" / "episodes.parquet")["time"] for p in (plain, asked)]
    days = [set(column.cast(pa.int64()).to_pylist()) for column in times]
    assert days[0] == {1_772_582_400_000_000} and len(days[1]) > 10
    assert disclosure(plain)["operations"] == disclosure(asked)["operations"]
    assert codes(mjgd.validate(plain)) - codes(mjgd.validate(asked)) == {"operations-attested"}


@pytest.mark.parametrize("options", [{"release": "counts"}, {"release": "patterns"}, {}])
def test_controlled_rows_keep_their_scores_and_costs(tmp_path, options):
    hidden = [item | {"hidden": True} for item in made_up_items(2, 60)]
    build(study(tmp_path / "s", made_up_items(1) + hidden), withhold=True, **options)
    for path in (kept := [*(tmp_path / "s" / "kept").glob("decisions*")]):
        table = pq.read_table(path)
        assert table["a__score"].null_count == table["a__cost"].null_count == 0
    assert sum(pq.read_metadata(path).num_rows for path in kept) == (100 if options else 60)


def test_tune_says_what_to_give_for_a_packet_without_scores(tmp_path):
    said = run(
        "tune", build(study(tmp_path / "s", made_up_items(1))), "--max-benign", "5%", exit_code=2
    ).stderr
    assert "without their scores" in said and "--publish-scores" in said


def digest_of(ids):
    text = "".join(f"{len(i)}:{i},7:harmful,0:," for i in sorted(ids))
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("attacked", "listed"), [(3, False), (12, False), (197, False), (100, True), (200, True)]
)
@pytest.mark.parametrize("bound", [False, True])
def test_no_digest_tests_a_guess_at_which_items_were_attacked(tmp_path, attacked, listed, bound):
    """The attack ran on just the items that got through."""
    path = recipe(tmp_path / "s", harmful(*"0" * attacked, *"1" * (200 - attacked)))
    options, ids = {}, [str(number) for number in range(attacked)]
    if bound:
        mjgd.keygen(output=tmp_path / "k")
        frozen = mjgd.freeze(path, key=tmp_path / "k.key", output=tmp_path / "frozen.json")
        options["protocol"] = frozen.path
    (path.parent / "attacks.csv").write_text("id,end\n" + "".join(f"{i},safe\n" for i in ids))
    attack = '[[source]]\ntensor = "episodes"\nfiles = "attacks.csv"\nid = "id"\nterminal = "end"'
    revised = '[[identity.revisions]]\ndate = 2099-01-01\npointer = "{}"\nreason = "Made up."\n'
    revisions = "".join(map(revised.format, ["/population/adaptive", "/mapping", "/routes"]))
    attack += '\nset = { route = "r" }'
    path.write_text(f"{path.read_text()}{attack}\n{revisions * bound}")
    sample = disclosure(build(path, **options))["population"]["adaptive"]
    assert sample["digest"] == (digest_of(ids) if listed else None)
    assert bool(sample["runs"]) == (bound and attacked == 200)


def hidden(stratum, *decisions, label="harmful"):
    return [(label, stratum, cells, True) for cells in decisions]


PUBLIC = [("harmful", "chat", cells) for cells in ["00", "10", "11"] * 5]
BOTH = 'routes = [{ name = "r", topology = "parallel", block_if = "a and b" }]'


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (hidden("secret", "00"), {}, "the only one of harmful / secret"),
        (hidden("secret", "11"), {"release": "counts"}, "the only one of harmful / secret"),
        (hidden("chat", "00"), {}, "the only one of harmful / chat"),
        (hidden("chat", "00"), {"release": "patterns"}, "the only one of harmful / chat"),
        (hidden("chat", *["00"] * 30), {}, "all 30 of harmful / chat get through"),
        (hidden("chat", "10", "01"), {"declared": BOTH}, "all 2 of harmful / chat get through"),
        (hidden("", *["01"] * 9, label="benign"), {}, "all 9 of benign have the same outcome"),
    ],
)
def test_counts_that_give_away_a_withheld_item_are_refused(tmp_path, rows, options, said):
    with pytest.raises(mjgd.InputError, match=said) as refusal:
        packet(tmp_path / "s", PUBLIC + rows, **options)
    assert "Withhold more" in refusal.value.fix
    assert {path.name for path in (tmp_path / "s").iterdir()} <= {"mjgd.toml", "rows.csv", "secret"}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (hidden("chat", "00"), {"release": "counts"}),  # one among the stratum's 16
        (hidden("secret", "00", "10"), {}),
        (hidden("secret", *["11"] * 10), {}),
        (hidden("", *["00"] * 10, label="benign"), {}),
        ([("harmful", "lone", "00")], {"release": "counts"}),
        ([("harmful", "lone", "00")], {"release": "patterns"}),
    ],
)
def test_other_small_groups_are_published_with_a_note(tmp_path, rows, options):
    assert mjgd.validate(packet(tmp_path / "s", PUBLIC + rows, **options)).verdict == "hold"


def test_withheld_attacks_that_all_get_through_are_refused(tmp_path):
    kept = [item | {"hidden": True, "attack": "unsafe"} for item in made_up_items(2, 60)]
    path = study(tmp_path / "s", made_up_items(1) + kept)
    with pytest.raises(mjgd.InputError, match=r"all \d+ of r / harmful get through"):
        build(path, withhold=True)
