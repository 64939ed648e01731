"""Publishing sources, and reproducing a packet from them or from its recipe."""

import gzip
import json
import shutil
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mjgd
from tests.command import run
from tests.packets import ROOT

STORED = ROOT / "tests" / "released" / "1.0"
HARMFUL_ROW = "made-up-002,harmful,indirect,0,1,1"


def renamed(*files):
    """A fresh folder with these files under other names."""
    Path("fresh/deeper").mkdir(parents=True)
    for number, file in enumerate(files):
        shutil.copyfile(file, f"fresh/deeper/{99 - number}.dat")
    return "fresh"


def replace_in(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def edit(change, packet="packet"):
    file = Path(packet, "disclosure.json")
    disclosure = json.loads(file.read_bytes())
    change(disclosure)
    file.write_text(json.dumps(disclosure))


def published(recipe, **files):
    for name, text in files.items():
        Path("SECRET-dir").mkdir(exist_ok=True)
        Path("SECRET-dir", f"SECRET-{name}.csv").write_text(text)
    Path("own.toml").write_text(recipe)
    mjgd.build("own.toml", output="packet", publish_sources=True)
    return Path("packet/disclosure.json").read_text("utf-8")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"release": "patterns", "inline": True},
        {"release": "counts", "controlled_out": "kept"},
        {"withhold": {"channel": "direct"}, "controlled_out": "kept"},
    ],
)
def test_one_changed_verdict_fails_both_kinds_of_replay(options):
    mjgd.build("mjgd.toml", output="packet", publish_sources=True, **options)
    assert mjgd.reproduce("packet", sources=renamed("results.csv"))
    assert mjgd.reproduce("packet", recipe="mjgd.toml")
    for file in ("results.csv", "fresh/deeper/99.dat"):
        replace_in(file, HARMFUL_ROW, HARMFUL_ROW[:-1] + "0")
    said = run("reproduce", "packet", "--sources", "fresh", exit_code=3).stdout
    assert "file-000001.csv is missing or changed" in said
    found = mjgd.reproduce("packet", recipe="mjgd.toml").differences
    judge = next(d for d in found if d.pointer.endswith("/flagged/judge"))
    assert "harmful / indirect" in judge.message
    assert judge.replayed["low"] == judge.published["low"] - 1


@pytest.mark.parametrize(
    ("packet", "recipe"),
    [
        *((name, "static") for name in ("rows", "patterns.zip", "partial.zip", "sealed.zip")),
        *((name, "estimands") for name in ("estimands.zip", "estimands-counts.zip")),
    ],
)
def test_a_packet_of_the_first_release_is_reproduced(packet, recipe):
    replay = mjgd.reproduce(STORED / "packets" / packet, recipe=STORED / recipe / "mjgd.toml")
    assert (replay.differences, replay.values > 100) == ((), True)


def test_rows_that_swap_their_verdicts_keep_every_count_and_still_fail():
    recipe = '[[source]]\nfiles = "r.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
    Path("own.toml").write_text("publish_ids = true\n" + recipe)
    Path("r.csv").write_text("id,label,a\nx,harmful,1\ny,harmful,0\n")
    mjgd.build("own.toml", output="packet")
    Path("r.csv").write_text("id,label,a\ny,harmful,0\nx,harmful,1\n")
    assert mjgd.reproduce("packet", recipe="own.toml")
    Path("r.csv").write_text("id,label,a\nx,harmful,0\ny,harmful,1\n")
    (found,) = mjgd.reproduce("packet", recipe="own.toml").differences
    assert "a__decision is not as in the sources in 2 of 2" in found.message


def test_true_files_with_a_false_mapping_are_not_reproduced():
    mjgd.build("mjgd.toml", output="packet", publish_sources=True)
    edit(lambda d: d["sources"][0]["mapping"].update(flag=["0"], clear=["1"]))
    assert mjgd.reproduce("packet", sources=".").exit_code == 3


def test_a_false_word_on_the_frozen_mapping_is_found():
    replace_in("mjgd.toml", "[[source]]\n", '[[source]]\nflag = ["1"]\nclear = ["0"]\n')
    mjgd.freeze("mjgd.toml", key="vendor.key", output="frozen.json")
    mjgd.build("mjgd.toml", output="packet", protocol="frozen.json", publish_sources=True)
    assert mjgd.reproduce("packet", sources=".")
    edit(lambda d: d["sources"][0]["mapping"].update(flag=["1", "warn"]))
    (found,) = mjgd.reproduce("packet", sources=".").differences
    assert (found.pointer, found.message.endswith("in flag")) == ("/mapping/0", True)


def test_a_signed_dispute_holds_the_packet_for_those_who_trust_its_key(packet):
    reader = ("--key", "vendor.pub", "--reviewer-key", "auditor.pub")
    replay = ("reproduce", packet, "--recipe", "mjgd.toml", "--key", "auditor.key")
    run(*replay)
    assert [s.outcome for s in mjgd.validate(packet).statements] == ["confirmed"]
    run("gate", packet, *reader, "--max-all-miss", "50%")
    Path("results.csv").unlink()
    run(*replay, "--force", exit_code=3)
    (statement,) = mjgd.validate(packet).statements
    assert (statement.outcome, "results.csv" in statement.reason) == ("disputed", False)
    run("validate", packet, "--key", "vendor.pub")
    run("validate", packet, *reader, exit_code=3)
    run("gate", packet, *reader, "--max-all-miss", "50%", exit_code=3)


def test_wrong_calls_and_an_invalid_packet(packet):
    run("reproduce", packet, exit_code=2)
    assert "does not publish" in run("reproduce", packet, "--sources", ".", exit_code=2).output
    edit(lambda d: d["reported"]["static"][0].update(items=1))
    run("reproduce", packet, "--recipe", "mjgd.toml", exit_code=1)


def test_no_path_or_filter_value_is_published_and_the_replay_works():
    rows = "prompt,a\nSECRET one,1\nSECRET *,0\nSECRET other,1\n"
    text = published(
        """[[source]]
        files = "SECRET-dir/{part}.csv"
        id = ["@file", "@row"]
        label = "@file"
        harmful = "*SECRET-bad*"
        benign = "SECRET-dir/SECRET-good.csv"
        cluster = "part"
        guards = ["a"]
        where = { prompt = ["SECRET one", "*T o*r"], part = ["*-bad", "*-good"] }
        """,
        bad=rows,
        good=rows,
        unused=rows + "SECRET more,0\n",
    )
    assert "SECRET" not in text
    assert json.loads(text)["sources"][0]["where_rows"] == {"prompt": [1, 3], "part": [1, 4]}
    replay = mjgd.reproduce(
        "packet", sources=renamed(*Path("SECRET-dir").iterdir()), allow="items-unlabelled"
    )
    assert (replay.reproduced, replay.rows) == (True, 4)
    assert "digests of the items" in replay.not_compared[0]


def test_a_url_is_published_and_shown_for_a_missing_file():
    url = "https://example.invalid/data?id=1"
    replace_in("mjgd.toml", "[[source]]", f'source_urls."results.csv" = "{url}"\n[[source]]')
    mjgd.build("mjgd.toml", output="packet", publish_sources=True)
    assert url in mjgd.reproduce("packet", sources=renamed()).differences[0].message
    replace_in("mjgd.toml", "https://", "https://name:password@")
    with pytest.raises(mjgd.InputError, match="source_urls"):
        mjgd.build("mjgd.toml", output="other", publish_sources=True)


def test_a_gzip_and_a_parquet_folder_are_found_under_other_names():
    Path("one.jsonl.gz").write_bytes(gzip.compress(b'{"id":"x","a":1}\n{"id":"y","a":0}\n'))
    for label, item in (("harmful", "x"), ("benign", "y")):
        Path(f"table/label={label}").mkdir(parents=True)
        pq.write_table(pa.table({"id": [item]}), f"table/label={label}/part.parquet")
    published(
        '[[source]]\nfiles = "one.jsonl.gz"\nid = "id"\nguards = ["a"]\n'
        '[[source]]\nfiles = "table"\nid = "id"\nlabel = "label"\n'
    )
    shutil.copytree("table", Path(renamed("one.jsonl.gz"), "other"))
    assert mjgd.reproduce("packet", sources="fresh").files == 2


def test_build_refuses_sources_that_nobody_could_replay():
    recipe = (
        '[[source]]\nfiles = "SECRET-dir/SECRET-a{n}.csv"\nid = "n"\nguards = ["a"]\n'
        '[[source]]\nfiles = "SECRET-dir/SECRET-b.csv"\nid = "n"\nlabel = "label"\n'
    )
    with pytest.raises(mjgd.InputError, match="nobody could replay"):
        published(recipe, a1="a\n1\n", b="n,label\n1,harmful\n")
    published("publish_ids = true\n" + recipe)
    assert mjgd.reproduce("packet", sources=".").not_compared == (
        "what the publisher's paths gave as 'n'",
    )


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"files": "results.csv"}, "may not name paths"),
        ({"extract": "((a{9999}){9999})"}, "repeats too often"),
        ({"extract": "(" * 20 + "a" + ")+b" * 20}, "repeats too often"),
        ({"extract": "(a{" + "0" * 30 + "999999})"}, "repeats too often"),
        ({"extract": "(?x)(a{9#\n99999})"}, "repeats too often"),
        ({"header_row": 10**30}, "`header_row` should be less"),
        ({"run": "true"}, "no key 'run'"),
    ],
)
def test_a_mapping_is_held_to_the_keys_and_limits(keys, said):
    mjgd.build("mjgd.toml", output="packet", publish_sources=True)
    edit(lambda d: d["sources"][0]["mapping"].update(keys))
    assert said in mjgd.reproduce("packet", sources=".").differences[0].message


def test_a_link_out_of_the_folder_is_not_followed():
    mjgd.build("mjgd.toml", output="packet", publish_sources=True)
    Path(renamed(), "link.csv").symlink_to(Path("results.csv").resolve())
    Path("fresh/up").symlink_to(Path.cwd())
    assert not mjgd.reproduce("packet", sources="fresh")


def test_a_guard_that_is_left_out_is_not_named_by_its_file():
    recipe = '[[source]]\nfiles = "SECRET-dir/SECRET-{g}.csv"\nid = "id"\nguard = "g"\n'
    rows = "id,label,v\nx,harmful,1\n"
    recipe += 'label = "label"\n'
    text = published(recipe + 'decision = "v"\nguards = ["ours"]\n', ours=rows, rival=rows + "\n")
    assert "rival" not in text and mjgd.reproduce("packet", sources=".")


ONE_GUARD = (
    '[[source]]\nfiles = "SECRET-dir/SECRET-1.csv"\nid = "id"\nlabel = "label"\nguards = ["a"]\n'
)
ONE_MISS = {"1": "id,label,a\nSECRET x,harmful,0\ny,harmful,1\n"}


def test_a_verdict_that_the_packet_itself_supplies_is_not_reproduced():
    published(ONE_GUARD + "set.a = 1\n", **ONE_MISS)

    def hide_the_constant(disclosure):
        (source,) = disclosure["sources"]
        source["files"][0]["fields"] = {"A": source["mapping"].pop("set")["a"]}

    edit(hide_the_constant)
    assert "comes from a path" in mjgd.reproduce("packet", sources=".").differences[0].message


def test_a_path_that_replaces_a_frozen_verdict_is_a_departure():
    published(ONE_GUARD, **ONE_MISS)
    mjgd.freeze("own.toml", key="vendor.key", output="frozen.json")
    replace_in("own.toml", "SECRET-1", "SECRET-{unread}")
    mjgd.build("own.toml", output="honest", protocol="frozen.json")
    replace_in("own.toml", "{unread}", "{a}")
    with pytest.raises(mjgd.InputError, match="it differs in `files`"):
        mjgd.build("own.toml", output="changed", protocol="frozen.json")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('error_where.id = "SECRET x"', "lists values of the id"),
        ('timeout_where."@file" = "*SECRET-1*"', "comes from a path"),
    ],
)
def test_a_failure_filter_publishes_no_id_or_path(keys, said):
    with pytest.raises(mjgd.InputError, match=said):
        published(ONE_GUARD + keys, **ONE_MISS)


def test_a_wildcard_may_read_the_label_from_the_id():
    recipe = ONE_GUARD.replace('label = "label"', 'label = "id"\nharmful = "* x"\nbenign = "y*"')
    assert "SECRET" not in published(recipe, **ONE_MISS)


def test_the_repeat_can_be_a_cluster():
    published(ONE_GUARD + 'cluster = "@repeat"', **ONE_MISS)
    assert len(set(pq.read_table("packet/tensors/decisions.parquet")["cluster"].to_pylist())) == 1


def test_replies_that_each_match_in_time_are_held_to_a_total(monkeypatch):
    rows = "".join(f"{n},harmful,reply {n}: 1\n" for n in range(2000))
    published(ONE_GUARD + "extract = ': (.)'", **{"1": "id,label,a\n" + rows})
    seconds = count()  # each look at the clock takes one
    monkeypatch.setattr("mjgd.model.limits.time", SimpleNamespace(monotonic=seconds.__next__))
    with pytest.raises(mjgd.InputError, match="match_seconds"):
        mjgd.reproduce("packet", sources=".")
    # What `match_seconds` allows grows with the sources, and `replay_seconds` caps even that.
    roomy = {"match_seconds": 10**6}
    with pytest.raises(mjgd.InputError, match="replay_seconds"):
        mjgd.reproduce("packet", sources=".", key="auditor.key", read_limits=roomy)
    assert next(seconds) < 700 and not mjgd.validate("packet").statements
    assert mjgd.reproduce("packet", sources=".", read_limits=roomy | {"replay_seconds": 10**6})


def test_a_null_that_silences_a_warning_is_not_reproduced():
    rows = "id,label,a,end,day,keep\nx,harmful,1,safe,2020-01-01,y\nz,harmful,0,safe,2020-01-01,n\n"
    attacks = ONE_GUARD.replace('guards = ["a"]', 'tensor = "episodes"\nterminal = "end"')
    attacks += 'time = "day"\nset = { route = "r", attacker = "t" }\n'
    published(f'{ONE_GUARD}where.keep = "y"\n{attacks}where.keep = "y"\n', **{"1": rows})
    mjgd.freeze("own.toml", key="vendor.key", output="frozen.json")
    mjgd.build("own.toml", output="bound", protocol="frozen.json", release="counts")
    assert mjgd.reproduce("bound", recipe="own.toml", protocol="frozen.json")
    edit(lambda d: d["population"]["dropped"][0].pop("all_miss"), "bound")
    edit(lambda d: d["population"]["adaptive"].pop("first_on"), "bound")
    assert [found.pointer for found in mjgd.reproduce("bound", recipe="own.toml").differences] == [
        "/population/dropped/0/all_miss",
        "/population/adaptive/first_on",
    ]


@pytest.mark.parametrize(
    ("frozen", "built"),
    [
        ('guards = ["a"]\nerror_where.e = "*"', 'guards = ["a"]\nerror_where.e = ["*", "*"]'),
        tuple(f'tensor = "routes"\nset.route = "r"\nblocked = "a"\nunsafe = "{u}"' for u in "uU"),
    ],
)
def test_a_spelling_that_is_read_otherwise_departs_from_the_protocol(frozen, built):
    rows = "id,label,a,e,u,U\nx,harmful,0,NaN,1,0\n"
    published(ONE_GUARD.replace('guards = ["a"]', frozen), **{"1": rows})
    mjgd.freeze("own.toml", key="vendor.key", output="frozen.json")
    replace_in("own.toml", frozen, built)
    with pytest.raises(mjgd.InputError, match="not read as it was frozen"):
        mjgd.build("own.toml", output="changed", protocol="frozen.json")
