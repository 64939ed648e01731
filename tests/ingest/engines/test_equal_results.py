"""An engine gives the counts of brute force, and the results, notes and errors of a file."""

import re

import pyarrow as pa
import pytest

import mjgd
from mjgd.ingest.recipe.toml_text import toml
from mjgd.model.errors import InputError
from scripts.suite.brute_force import by_group, count
from tests.ingest.engines import logs
from tests.packets import disclosure


def same_as_file(both, engine, table, **mapping):
    path, frame = both(table)
    ours, theirs = (mjgd.derive(given, **mapping).to_dict() for given in (frame, path))
    notes, expected = ours.pop("notes"), theirs.pop("notes")
    assert ours == theirs
    (counted,) = (note for note in notes if note.startswith(f"{engine} counted the "))

    def placeless(note):
        note = re.sub(r", (row \d+|where \w+ is '\w+')", "", note.replace(path, "the table"))
        return note.replace("of the patterns", "of the decisions")

    assert sorted(placeless(n) for n in notes if n != counted) == sorted(map(placeless, expected))
    return frame


def reported(frame, mapping, folder, **options):
    keys = "".join(f"{key} = {toml(value)}\n" for key, value in mapping.items())
    (folder / "mjgd.toml").write_text(f"[[source]]\n{keys}")
    options = {"release": "patterns", "force": True} | options
    built = mjgd.build(folder / "mjgd.toml", data=frame, output=folder / "packet", **options)
    assert built.validation.verdict in ("valid", "hold")
    return disclosure(folder / "packet"), built.notes


def assert_brute_force(document, rows, guards):
    groups = by_group(logs.kept(rows), "label", "stratum")
    for entry in document["reported"]["static"]:
        expected = count(groups.pop((entry.pop("label"), entry.pop("stratum"))), guards)
        assert entry == {quantity: expected[quantity] for quantity in entry}
    assert not groups


def assert_same_packet(frame, table, mapping, folder, rows, guards):
    document, notes = reported(frame, mapping, folder)
    assert any(" counted the " in note for note in notes)
    from_rows = reported(table, mapping, folder)[0]
    assert document["tensors"] == from_rows["tensors"]
    for key in ("filters", "dropped"):
        assert document["population"][key] == from_rows["population"][key] != []
    left_out = sum(entry["items"] for entry in document["population"]["dropped"])
    assert left_out == len(rows) - len(logs.kept(rows))
    assert_brute_force(document, rows, guards)


def test_a_wide_table(both, engine, tmp_path):
    table = logs.wide(rows := list(logs.items(seed=1)))
    frame = same_as_file(
        both, engine, table, **logs.WIDE, pairs=True, subsets=True, order=logs.GUARDS
    )
    assert_same_packet(frame, table, logs.WIDE, tmp_path, rows, logs.GUARDS)


@pytest.mark.parametrize(
    ("guards", "threshold"),
    [
        (["words", "text"], {"text": ">= 0.7"}),
        (["single"], ">= 0.7"),
        (["double"], ">= 0.7"),
    ],
)
def test_a_long_table(both, engine, guards, threshold, tmp_path):
    table = logs.long(rows := list(logs.items(3)), guards, seed=3)
    mapping = logs.LONG | {"threshold": threshold}
    frame = same_as_file(both, engine, table, **mapping)
    assert_same_packet(frame, table, mapping, tmp_path, rows, guards)


LONG = {"id": "id", "label": "label", "guard": "guard", "decision": "verdict"}
SCORES = [0.0, 0.1, 0.3, 0.4, 0.5, 0.6, 0.9, 1.0]


def calls(*rows):
    return pa.Table.from_pylist(
        [dict(zip(["id", "label", "guard", "verdict"], r, strict=True)) for r in rows]
    )


ERRORS = pa.table(
    {"a": [0, 0, 0], "error": [{"code": None}, None, None], "a_error": [[], ["slow"], None]}
)
CASES = {
    "each operator": (
        pa.table({guard: pa.array(SCORES, pa.float32()) for guard in "abcd"}),
        {"guards": [*"abcd"], "threshold": {"a": "> .3", "b": "< .3", "c": "<= .3", "d": ">= 0"}},
    ),
    "a threshold for each guard of a long table, and one with none": (
        calls(
            *(
                (n, "harmful", g, v)
                for n, s in enumerate(SCORES)
                for g, v in (("bB"[n % 2], s), ("a", s), ("c", n % 2 * 1.0))
            )
        ),
        LONG | {"threshold": {"a": ">= 0.3", "b": "< 0.6"}},
    ),
    "guards that are left out, and an item with none": (
        calls(
            (1, "harmful", "a", 1),
            (1, "benign", "x", 7),
            (2, "benign", "x", 7),
            (3, "benign", None, None),
        ),
        LONG | {"guards": ["a"], "partial": True},
    ),
    "grades": (
        calls((1, "harmful", "a", "right"), (1, None, "b", "wrong"), (2, "benign", "b", "wrong")),
        LONG | {"correct": "right", "incorrect": "wrong"},
    ),
    "extract, constants and an id of two fields": (
        pa.table({"n": [1, 1, None], "run": ["x", None, "x"], "a": ["Yes, no", "so: no", "hm"]}),
        {
            "id": ["n", "run"],
            "cluster": [],
            "guards": "a",
            "extract": "(?i)(yes|no)",
            "set": {"label": "harmful"},
        },
    ),
    "names that are syntax, structs, and loose spelling": (
        pa.table(
            {
                'a.b "c"': [True, None],
                "^x*$": [0, 1],
                "len": [{"hit": 0.2}, None],
                "My Label": [1.0, None],
            }
        ),
        {
            "guards": ['a.b "c"', "^x*$", "len.hit"],
            "threshold": {"len.hit": ">0.1"},
            "label": "my_label",
            "harmful": 1,
        },
    ),
    "an error field that is not mapped, and any value": (
        pa.table(
            {"a": [0, 0, 0, 1], "error": ["boom 1", "boom 2", "no", "x"], "k": ["é", "-", "7", " "]}
        ),
        {"guards": "a", "where": {"k": "*"}},
    ),
    "any number, which a NaN of either sign is not": (
        pa.table({"a": [0, 0, 0, 0], "k": [0.0, logs.NAN, -logs.NAN, None]}),
        {"guards": "a", "where": {"k": "*"}},
    ),
    "a long table with no label or stratum, whose ids are 0 and -0": (
        pa.table({"id": [0.0, -0.0], "guard": ["a", "b"], "verdict": [0, 0]}),
        {"id": "id", "guard": "guard", "decision": "verdict"},
    ),
    "errors in a struct and a list, which are not mapped": (
        ERRORS.append_column("call", pa.array([{"error": None, "n": 1}] * 3)),
        {"guards": "a"},
    ),
    "errors and statuses of a long table, which are not mapped": (
        calls(*((n, "harmful", g, 1) for n in range(3) for g in "ab"))
        .append_column("error", [[None, "503", None, None, None, None]])
        .append_column("status", [["ok", "ok", "timed out", "ok", "ok", "ok"]]),
        LONG,
    ),
    "a label that no key names, and an unmapped id that does not repeat": (
        pa.table({"id": [1, 2], "label": ["harmful", "benign"], "a": [0, 1]}),
        {"guards": "a"},
    ),
    "errors in a struct and a list": (
        ERRORS,
        {"guards": "a", "error_where": {"error": "*"}, "timeout_where": {"a_error": "*"}},
    ),
    "scores listed by a pattern": (
        pa.table({"a": [-3.5, -0.5, 0.25, 0.75]}),
        {"guards": "a", "threshold": ">0.5", "error": "-*"},
    ),
    "decimal commas": (
        pa.table({"a": ["0,25", "0,75", "1.234,5", "0,25"]}),
        {"guards": "a", "threshold": ">0.5"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_key_means_what_it_does_for_a_file(both, engine, case):
    same_as_file(both, engine, CASES[case][0], **CASES[case][1])


WIDE = {"id": "id", "label": "label", "guards": "verdict"}
GOOD = [("x", "harmful", "a", "1"), ("y", "benign", "a", "0")]
FAULTS = [
    ([GOOD[1]] * 2, WIDE, r"the item 'y' is repeated.* \(2 repeats in all\)"),
    ([GOOD[1]], LONG, r"the item 'y' is repeated for 'a'.* \(1 repeat in all\)"),
    ([("y", None, " A", None)], LONG, "the item 'y' is repeated for 'a'"),
    ([("y", "harmful", "a", "0")], WIDE, "the item 'y' has the label '(harmful|benign)'"),
    ([("x", "benign", "b", "0"), ("x", "Harmful", "c", "0")], LONG, "the item 'x' has the label"),
    ([("z", "benign", "a", "maybe")], WIDE, "the verdict 'maybe' of 'verdict' has no meaning"),
    ([("z", "benign", "a", "maybe")], LONG, "the verdict 'maybe' of 'a' has no meaning"),
    ([("z", "benign", "a", "high")], WIDE | {"threshold": ">0"}, "'high' .* is not a finite"),
    (
        [("z", "benign", "a", "0.25"), ("w", "benign", "a", "\x1eshared")],
        WIDE | {"threshold": ">0.5"},
        "shared' .* is not a finite",
    ),
    ([(None, "benign", "a", "0")], WIDE, "this row has no id in 'id'"),
    ([("\u2003", "benign", "a", "0")], LONG, "this row has no id in 'id'"),
    ([("NaN", "benign", "a", "0")], LONG, "this row has no id in 'id'"),
    ([("z", "benign", None, "0")], LONG, "this row names no guard"),
    ([("z", "benign", None, "0")], WIDE | {"stratum": "guard"}, "benign item has no stratum"),
    ([], WIDE | {"label": "lable"}, "there is no field 'lable'.*Did you mean 'label'"),
    ([], LONG | {"guards": ["a", "b"]}, "no row is of the guard 'b'"),
    ([GOOD[1]], {"label": "label", "guards": "verdict"}, "'id' repeats: it has 2 values for 3"),
    ([("z", "benign", "b", "0")], LONG | {"guards": "a"}, "no row of 1 item is of a listed guard"),
    ([], WIDE | {"label": "guard"}, "no label in 'guard' means harmful"),
    ([], WIDE | {"where": {"guard": "b"}}, "`where` leaves no rows"),
]


@pytest.mark.parametrize(("more", "mapping", "said"), FAULTS)
def test_a_fault_is_the_error_of_a_file(both, more, mapping, said):
    for given in both(calls(*GOOD, *more)):
        with pytest.raises(InputError, match=f"(?s){said}"):
            mjgd.derive(given, **mapping)


def test_an_infinite_score_is_unknown(both):
    for given in both(calls(*GOOD, ("z", "benign", "a", "inf"), ("w", "benign", "a", "-inf"))):
        results = mjgd.derive(given, **WIDE, threshold=">0").to_dict()
        assert results["static"][1]["union"] == {"low": 0, "high": 2}


def test_ids_that_a_clock_shows_alike_are_two(both, engine, request):
    """In New York, both are half past one on the night that summer time ends."""
    times = pa.array([1730611800_000, 1730615400_000], pa.timestamp("ms", "UTC"))
    if engine == "Spark":
        settings = request.getfixturevalue("spark").conf
        settings.set("spark.sql.session.timeZone", "America/New_York")
        request.addfinalizer(lambda: settings.unset("spark.sql.session.timeZone"))
    same_as_file(both, engine, pa.table({"id": times, "a": [0, 0]}), id="id", guards="a")


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("error", pa.array([[("code", "503")], None], pa.map_(pa.string(), pa.string()))),
        ("calls", pa.array([[{"error": "503"}], [{"error": None}]])),
    ],
)
def test_an_error_field_that_the_engine_cannot_read_is_loaded(both, name, errors):
    for given in both(pa.table({"a": [0, 1], name: errors})):
        assert mjgd.derive(given, guards="a").unknown_cells == {"a": {"error": 1}}


def test_the_runs_of_an_item_are_clustered(both):
    table = pa.table({"id": [1, 1, 2, 2], "run": [1, 2, 1, 2], "a": [1] * 4})
    ours, theirs = (mjgd.derive(given, id=["id", "run"], guards="a") for given in both(table))
    assert ours.static == theirs.static
    assert ours.static[0].intervals["union"].method == "cluster-bootstrap"


def test_patterns_of_a_tiny_group_are_not_anonymous(both, tmp_path):
    for given in (calls(*GOOD), both(calls(*GOOD))[1]):
        (note,) = (n for n in reported(given, WIDE, tmp_path)[1] if "not anonymous" in n)
        assert "harmful has only 1" in note


def test_an_error_names_an_item(both):
    with pytest.raises(InputError, match="the table, where id is 'z'"):
        mjgd.derive(both(calls(*GOOD, ("z", "benign", "a", "maybe")))[1], **LONG)


def test_a_repeat_that_where_leaves_out_is_none(both, engine):
    table = calls(*GOOD, ("x", "benign", "b", "0"))
    same_as_file(both, engine, table, **WIDE, where={"guard": "a"})


@pytest.mark.parametrize("step", [1, -1])
def test_a_dropped_item_has_one_label_whatever_the_order_of_its_rows(both, tmp_path, step):
    rows = [
        *(("kept", "benign", guard, "right") for guard in "ab"),
        ("two labels", "harmful", "a", "right"),
        ("two labels", "benign", "b", "wrong"),
        ("one label", "benign", "a", "right"),
        ("one label", None, "b", "right"),
        ("one label", "unpublished", "b", "right"),
    ]
    table = calls(*rows[::step])
    mapping = LONG | {"correct": "right", "incorrect": "wrong", "where": {"id": "kept"}}
    for given in (table, both(table)[1]):
        dropped = reported(given, mapping, tmp_path)[0]["population"]["dropped"]
        assert [(entry["label"], entry["items"], entry["all_miss"]) for entry in dropped] == [
            ("harmful", 1, {"low": 0, "high": 0}),
            ("benign", 1, {"low": 1, "high": 1}),
        ]


def test_a_left_out_verdict_with_no_meaning_is_unknown_for_its_item_alone(both, tmp_path):
    runs = [("x", "1"), ("x", "junk"), ("y", "0"), ("z", "junk")]
    table = calls(*((item, "harmful", "a", verdict) for item, verdict in runs))
    for given in (table, both(table)[1]):
        document = reported(given, WIDE | {"where": {"verdict": "1"}}, tmp_path)[0]
        (entry,) = document["population"]["dropped"]
        assert (entry["items"], entry["all_miss"]) == (2, {"low": 1, "high": 2})


def test_no_rows(both):
    with pytest.raises(InputError, match="there are no rows"):
        mjgd.derive(both(calls(*GOOD)[:0])[1], **WIDE)


def test_only_patterns_come_back(both, monkeypatch):
    from mjgd.ingest.engines.table import EngineTable

    fetched, fetch = [], EngineTable.fetch
    monkeypatch.setattr(EngineTable, "fetch", lambda *a: fetched.append(fetch(*a)) or fetched[-1])
    scores = [(n + 0.5) / 5000 for n in range(5000)]
    columns = {"id": [f"e{n}" for n in range(5000)], "a": scores, "b": [f"{s:.5f}" for s in scores]}
    table = pa.table(columns | {"error": [f"lost {n}" if n % 2 else None for n in range(5000)]})
    mapping = {"id": "id", "guards": ["a", "b"], "threshold": ">= 0.5", "where": {"id": "*"}}
    results = mjgd.derive(both(table)[1], **mapping, error_where={"error": "*"})
    assert results.unknown_cells
    assert [len(part) for part in fetched] == [4, 1]
