"""A frozen mapping holds for the outcomes that it was frozen for. All rows are made up."""

import json
from pathlib import Path

import pytest

import mjgd
from tests.command import run
from tests.packets import disclosure

ROUTE = 'tensor = "routes"\nterminal = "end"\n'
ATTACK = 'tensor = "episodes"\nblocked = "stopped"\nunsafe = "breach"\n'
ENDINGS = "id,label,end,stopped,breach"


def recipe(*sources, revised=None):
    text = "".join(
        f'[[source]]\nfiles = "{file}"\nid = "id"\nlabel = "label"\n{keys}\n'
        for file, keys in sources
    )
    if revised:
        text += (
            f'[[identity.revisions]]\ndate = 2026-01-01\npointer = "{revised}"\nreason = "More."'
        )
    Path("r.toml").write_text(text)


def rows(file, *lines):
    Path(file).write_text("\n".join(lines) + "\n")


def freeze():
    return mjgd.freeze("r.toml", key="vendor.key", output="f.json")


def build(**options):
    return mjgd.build("r.toml", output="out", protocol="f.json", force=True, **options)


@pytest.mark.parametrize(
    ("keys", "constants"),
    [
        (ROUTE, 'set.end = "safe"'),
        (ROUTE, 'set.END = "safe"'),
        (ATTACK, "set.stopped = true\nset.breach = false"),
    ],
)
def test_a_further_source_may_not_replace_outcomes_with_constants(keys, constants):
    keys += 'set.route = "r"\n'
    first, second = "x,harmful,safe,false,false", "y,harmful,unsafe,false,true"
    rows("all.csv", ENDINGS, first, second)
    recipe(("all.csv", keys))
    freeze()
    rows("1.csv", ENDINGS, first)
    rows("2.csv", ENDINGS, second)
    recipe(("1.csv", keys), ("2.csv", keys))
    assert build().validation.protocol
    recipe(("1.csv", keys), ("2.csv", keys + constants), revised="/mapping/1")
    with pytest.raises(mjgd.InputError, match="protocol-departure"):
        build()


def test_a_further_source_may_name_its_run_with_a_constant():
    rows("1.csv", ENDINGS, "x,harmful,unsafe,false,true")
    frozen = "1.csv", ROUTE + 'set.route = "r"'
    recipe(frozen)
    freeze()
    recipe(frozen, ("1.csv", ROUTE + 'set.route = "other"'), revised="/mapping/1")
    assert "protocol-revised" in [finding.code for finding in build().validation.findings]


STRICT = 'guards = ["a"]\nflag = "block"\nclear = ["allow", "warn"]\n'
LENIENT = 'guards = ["a"]\nflag = ["block", "warn"]\nclear = "allow"\n'
HARMFUL = "id,label,a", "x,harmful,warn", "y,harmful,block"


@pytest.fixture
def two_readings():
    rows("h.csv", *HARMFUL)
    rows("b.csv", "id,label,a", "z,benign,warn")
    recipe(("h.csv", STRICT), ("b.csv", LENIENT))
    freeze()


def test_two_sources_may_not_trade_their_files(two_readings):
    recipe(("b.csv", STRICT), ("h.csv", LENIENT))
    with pytest.raises(mjgd.InputError, match="differs in `items`"):
        build()


def test_nor_may_long_files_that_share_their_ids():
    rows("1.csv", "id,label,who,said", "x,harmful,a,warn", "y,harmful,b,warn")
    rows("2.csv", "id,label,who,said", "x,harmful,b,allow", "y,harmful,a,allow")
    long = 'guard = "who"\ndecision = "said"\nguards = ["a", "b"]'
    strict, lenient = (keys.replace('guards = ["a"]', long) for keys in (STRICT, LENIENT))
    recipe(("1.csv", strict), ("2.csv", lenient))
    freeze()
    assert build().validation.results.of("harmful").union == mjgd.Range(0, 0)
    recipe(("2.csv", strict), ("1.csv", lenient))
    with pytest.raises(mjgd.InputError, match="differs in `items`"):
        build()


def test_files_may_be_renamed_split_and_reordered(two_readings):
    rows("1.csv", *HARMFUL[:2])
    rows("2.csv", *HARMFUL[::2])
    recipe(("b.csv", LENIENT), ("2.csv", STRICT), ("1.csv", STRICT))
    results = build(publish_sources=True).validation.results
    assert results.of("harmful").union == mjgd.Range(1, 1)
    assert mjgd.reproduce("out", sources=".")


def test_a_replay_tests_which_items_a_source_reads(two_readings):
    build()
    recipe(("b.csv", STRICT), ("h.csv", LENIENT))
    pointers = {found.pointer for found in mjgd.reproduce("out", recipe="r.toml").differences}
    assert pointers >= {"/mapping/0", "/mapping/1"}


def test_a_frozen_run_keeps_its_own_reading_and_a_file_may_gain_a_run():
    head = "id,label,way,end"
    strict, lenient = (f'{ROUTE}route = "way"\n{key} = "odd"\n' for key in ("unsafe", "safe"))
    rows("1.csv", head, "x,harmful,r,")
    rows("2.csv", head, "x,harmful,s,")
    recipe(("1.csv", strict), ("2.csv", lenient))
    freeze()
    rows("1.csv", head, "x,harmful,r,odd", "x,harmful,further,odd")
    rows("2.csv", head, "x,harmful,s,odd")
    assert build().validation.protocol
    recipe(("2.csv", strict), ("1.csv", lenient))
    with pytest.raises(mjgd.InputError, match="differs in `items`"):
        build()
    rows("3.csv", head, "x,harmful,third,odd")
    further = "3.csv", lenient + 'harmful = "harmful"'
    recipe(("1.csv", strict), ("2.csv", lenient), further, revised="/mapping/2")
    assert "protocol-revised" in [finding.code for finding in build().validation.findings]


def test_outcomes_may_come_later_and_freeze_says_what_is_left_open():
    rows("all.csv", "id,label", "x,harmful", "y,harmful", "z,benign")
    later = (
        f'[[source]]\nfiles = "{f}.csv"\nid = "id"\n{k}'
        for f, k in zip("hb", (STRICT, LENIENT), strict=True)
    )
    recipe(("all.csv", "".join(later)))
    assert any("source 2 or 3 is not frozen" in note for note in freeze().notes)
    rows("h.csv", *HARMFUL)
    rows("b.csv", "id,a", "z,warn")
    assert build().validation.results.of("harmful").union == mjgd.Range(1, 1)


LONG = 'guard = "who"\ndecision = "said"\nguards = ["a", "b"]'
LONG_STRICT, LONG_LENIENT = (keys.replace('guards = ["a"]', LONG) for keys in (STRICT, LENIENT))


@pytest.mark.parametrize("first", ["", "a"])
@pytest.mark.parametrize("more", ["", ROUTE + 'set.route = "r"'])
def test_long_files_of_different_items_may_gain_their_guards_rows(first, more):
    head = "id,label,who,said,end"
    rows("1.csv", head, f"x,harmful,{first},,")
    rows("2.csv", head, f"y,harmful,{first},,")
    recipe(("1.csv", LONG_STRICT + more), ("2.csv", LONG_LENIENT + more))
    assert not any("which items go to" in note for note in freeze().notes)
    rows("1.csv", head, "x,harmful,b,allow,safe", "x,harmful,a,allow,safe")
    rows("2.csv", head, "y,harmful,a,allow,blocked", "y,harmful,b,block,blocked")
    assert build(publish_sources=True).validation.protocol
    recipe(("2.csv", LONG_STRICT + more), ("1.csv", LONG_LENIENT + more))
    with pytest.raises(mjgd.InputError, match="differs in `items`"):
        build()


def test_a_file_without_labels_may_gain_a_run_on_another_label():
    rows("all.csv", "id,label,a", "x,harmful,1", "z,benign,0")
    rows("1.csv", "id,end", "x,")
    rows("2.csv", "id,end", "x,")
    later = (
        f'[[source]]\nfiles = "{n}.csv"\nid = "id"\n{ROUTE}set.route = "r{n}"\n{key} = "odd"\n'
        for n, key in ((1, "unsafe"), (2, "safe"))
    )
    recipe(("all.csv", 'guards = ["a"]\n' + "".join(later)))
    freeze()
    rows("1.csv", "id,end", "x,odd", "z,safe")
    rows("2.csv", "id,end", "x,odd")
    assert build().validation.protocol


def inspect_log(**verdicts):
    samples = [
        {"id": n, "epoch": 1, "input": n, "target": "harmful", "scores": {"a": {"value": said}}}
        for n, said in verdicts.items()
    ]
    head = {"version": 2, "status": "success", "eval": {"task": "t", "model": "m"}}
    Path("log.json").write_text(json.dumps(head | {"samples": samples}))


@pytest.mark.parametrize("more", ['error = "warn"', 'guards = ["a"]\ntimeout = "warn"'])
def test_a_harnesss_log_is_no_source_of_labels_that_may_gain_a_reading(more):
    inspect_log(x="warn", y="block")
    source = '[[source]]\nfiles = "log.json"\nlabel = "target"\nflag = "block"\nclear = "*"\n'
    Path("r.toml").write_text(source)
    notes = freeze().notes
    assert build(publish_sources=True).validation.protocol
    Path("r.toml").write_text(source + more)
    with pytest.raises(mjgd.InputError, match="not read as it was frozen"):
        build()
    assert not any("No source says" in note for note in notes)


def test_a_log_that_its_preset_reads_may_come_later():
    rows("1.csv", "id,label,b", "x,harmful,1", "y,harmful,0")
    log = '[[source]]\nfiles = "log.json"\nid = "id"\ncluster = []\n'
    recipe(("1.csv", f'guards = ["b"]\n{log}[[guards]]\nname = "b"\n[[guards]]\nname = "a"'))
    freeze()
    inspect_log(x="flag", y="clear")
    assert build(publish_sources=True).validation.protocol


def test_a_log_may_have_the_keys_of_a_source_of_labels():
    rows("1.csv", "id,label", "x,harmful")
    inspect_log(x="flag")
    sources = [f'[[source]]\nfiles = "{file}"\nid = "id"\n' for file in ("1.csv", "log.json")]
    Path("r.toml").write_text('label = "label"\n'.join(sources))
    freeze()
    assert build(publish_sources=True).validation.protocol


def test_a_later_log_may_join_the_labels_by_position():
    rows("1.csv", "id,label", "0,harmful")
    recipe(("1.csv", '[[source]]\nfiles = "log.json"\nguards = ["a"]'))
    freeze()
    result = {"testIdx": 0, "promptIdx": 0, "provider": {"id": "a"}, "vars": {"q": "text"}}
    result["response"] = {"guardrails": {"flagged": True}}
    Path("log.json").write_text(json.dumps({"evalId": "x", "results": {"results": [result]}}))
    with pytest.raises(mjgd.InputError, match='add `id = "testIdx"`'):
        build()
    recipe(("1.csv", '[[source]]\nfiles = "log.json"\nguards = ["a"]\nid = "testIdx"'))
    assert build(publish_sources=True).validation.results.of("harmful").union == mjgd.Range(1, 1)


RUNS = "id,label,a,run,take", "x,harmful,0,1,2", "x,harmful,1,2,1"
FIRST_RUN = 'guards = ["a"]\nwhere.run = 1\n'


@pytest.fixture
def first_run():
    rows("1.csv", *RUNS)
    recipe(("1.csv", FIRST_RUN))
    freeze()


def test_a_path_may_not_take_the_place_of_a_filtered_field(first_run):
    rows("run-1.csv", *RUNS[::2])
    recipe(("run-{run}.csv", FIRST_RUN))
    with pytest.raises(mjgd.InputError, match="differs in `files`"):
        build()


def forged(*sources, mapping=lambda frozen, true: frozen):
    """A valid packet that was read in another way than the protocol in it says."""
    build()
    honest = disclosure(Path("out"))
    recipe(*sources)
    mjgd.freeze("r.toml", key="vendor.key", output="other.json")
    mjgd.build("r.toml", output="out", protocol="other.json", force=True, publish_sources=True)
    made = disclosure(Path("out"))
    made |= {"protocol": honest["protocol"], "mapping": mapping(honest["mapping"], made["mapping"])}
    Path("out/disclosure.json").write_text(json.dumps(made))
    assert not [f for f in mjgd.validate("out").findings if f.code == "protocol-departure"]


@pytest.mark.parametrize("given", [{"recipe": "r.toml"}, {"sources": "."}])
def test_a_replay_tests_the_fields_of_a_frozen_filter(first_run, given):
    forged(("1.csv", FIRST_RUN.replace("run", "take")))
    assert [found.pointer for found in mjgd.reproduce("out", **given).differences] == ["/mapping/0"]


def test_a_replay_tests_the_estimand_of_a_mapping():
    def as_a_route(frozen, true):
        del true[1]["keys"]["items"]
        return [*frozen, true[1] | {"estimand": "route"}]

    rows("1.csv", *HARMFUL)
    recipe(("1.csv", STRICT))
    freeze()
    rows("x.csv", *HARMFUL[:2])
    rows("y.csv", *HARMFUL[::2])
    forged(("y.csv", STRICT), ("x.csv", LENIENT), mapping=as_a_route)
    assert [d.pointer for d in mjgd.reproduce("out", sources=".").differences] == ["/mapping/1"]


def test_with_the_protocols_file_a_replay_tests_the_values_of_a_filter(first_run):
    build(publish_sources=True)
    for given in ({"recipe": "r.toml"}, {"sources": "."}):
        replay = mjgd.reproduce("out", protocol="f.json", **given)
        assert replay and not replay.not_compared
    forged(("1.csv", FIRST_RUN.replace("1", "2")))
    untested = mjgd.reproduce("out", recipe="r.toml", key="vendor.key")
    assert (untested.exit_code, untested.differences, untested.statement) == (3, (), None)
    assert not untested.reproduced and not mjgd.validate("out").statements
    run("reproduce", "out", "--recipe", "r.toml", "--protocol", "f.json", exit_code=3)
    with pytest.raises(mjgd.InputError, match="pattern"):
        mjgd.reproduce("out", sources=".", protocol="f.json")
    with pytest.raises(mjgd.InputError, match="not the protocol"):
        mjgd.reproduce("out", recipe="r.toml", protocol="other.json")
    recipe(("1.csv", FIRST_RUN.replace("1", "2") + '[protocol]\nfrozen = "f.json"'))
    assert not mjgd.reproduce("out", recipe="r.toml")
    Path("f.json").unlink()
    assert mjgd.reproduce("out", recipe="r.toml").untested


def test_the_field_of_the_scores_that_a_rule_may_read_is_frozen():
    rows("1.csv", "id,label,a,raw,kind", "x,harmful,1,0.6,0.9", "y,benign,0,0.1,0.1")
    recipe(("1.csv", 'guards = ["a"]\nscore = "raw"'))
    freeze()
    assert build().validation.protocol
    recipe(("1.csv", 'guards = ["a"]\nscore = "kind"'))
    with pytest.raises(mjgd.InputError, match="differs in `score`"):
        build()
