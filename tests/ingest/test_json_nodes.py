"""mjgd's evaluation of JSONPath, against jsonpath-rfc9535's own and the rules of RFC 9535."""

import json

import jsonpath_rfc9535
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjgd.ingest.formats.json_columns import ArrowLines
from mjgd.ingest.json_path import locations, select, several, several_in_each
from mjgd.ingest.nested import as_text, decoded
from mjgd.tensors.arrays import text_array

KEYS = st.sampled_from("abé")
# Inside lists and objects the library takes true for 1, so there is no 0 or 1 here.
PLAIN = st.sampled_from([None, True, False, 2, 2.0, 2.5, 3, "", "x", "xy"])
VALUES = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12
)
OPERANDS = st.sampled_from(
    [
        *("@", "@.a", "@[0]", "@.a.b", "$.b", "$.a[-1]", "2", "2.5", "'x'", "true", "null"),
        *("length(@)", "length(@.a)", "count(@.*)", "count($..a)", "value(@..b)"),
    ]
)
TESTS = st.recursive(
    st.tuples(OPERANDS, st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), OPERANDS).map(" ".join)
    | st.sampled_from(["@.a", "@.*", "$.é", "@[?@ > 2]", "match(@, 'x.')", "search(@.a, 'x')"]),
    lambda inner: (
        inner.map("!({})".format)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["&&", "||"]), inner)
    ),
    max_leaves=3,
)
SELECTORS = TESTS.map("?{}".format) | st.sampled_from(
    ["'a'", "'b'", "'é'", "*", "0", "-1", "2", "1:", "::-1", "::0"]
)
SEGMENTS = st.builds(
    "{}[{}]".format,
    st.sampled_from(["", "", ".."]),
    st.lists(SELECTORS, min_size=1, max_size=2).map(",".join),
)
PATHS = st.lists(SEGMENTS, min_size=1, max_size=3).map(lambda segments: "$" + "".join(segments))


@settings(max_examples=200)
@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=3), st.lists(PATHS, max_size=3))
def test_paths_select_what_the_library_does(records, paths):
    read = decoded(json.dumps(records))
    for path, texts in zip(paths, select(read, paths), strict=True):
        for record, own, text in zip(records, read, texts, strict=True):
            nodes = jsonpath_rfc9535.find(path, record)
            assert locations(path, own) == list(dict.fromkeys(node.location for node in nodes))
            found = decoded(json.dumps(nodes.values()))
            values = [one for node in found for one in (node if type(node) is list else [node])]
            assert several(text) == (list(dict.fromkeys(map(as_text, values))) or [""])


@given(st.lists(st.lists(st.text('x",\t[]é', max_size=3), min_size=1, unique=True), min_size=1))
def test_several_values_come_back_as_they_were_selected(lists):
    (texts,) = select([{"v": values} for values in lists], ["$.v"])
    assert several_in_each(text_array([*texts])).to_pylist() == lists


def alike(word):
    """Records whose every place has one type, as Arrow needs."""
    leaf = st.fixed_dictionaries({}, optional={"a": word, "b": st.sampled_from([2, 3])})
    leaf |= st.none()
    words = st.none() | st.lists(word, max_size=2)
    parts = {"a": st.none() | st.lists(leaf, max_size=3), "b": leaf, "é": words}
    middle = st.fixed_dictionaries({}, optional=parts)
    members = {"a": st.lists(middle, max_size=2), "b": middle, "é": words}
    return st.lists(st.fixed_dictionaries(members), min_size=1, max_size=4)


STEPS = [
    *(".a", ".b", ".é", "[*]", "[0]", "[-1]", "..a", "..b", "['a','b']", "..[0]", "[?@.b]"),
    *("[?@.a=='x']", "[?@.a!='x']", "[?@.b>2 || !@.a]", "..[?@.b==2]", "[?match(@.a,'x.')]"),
    *("..[?@=='x']", "[?@!=2]", "[?@]", "[?@.a==null]", "[?@.a==$.b.b.a]", "[?$.é[0]=='x']"),
    *(
        "[?length(@.a)==1]",
        "[?count(@.a)==1]",
        "[?@.b.b<=2]",
        "[?@.b!=true]",
        "[?2<@.b]",
        "[?@.a>='x']",
    ),
]
STARTS = ["$", "$.a[*].a", "$.a[*].a[*]", "$.b.a", "$.b.a[*]", "$.b.b", "$.a[-1].a"]


def by_arrow(records, path):
    block = "\n".join(map(json.dumps, records)).encode()
    arrow = ArrowLines([path], set())
    arrow.learn(decoded(json.dumps(records)), {path})
    batch = arrow.read(block)
    return batch and [set(several(text)) for text in batch.cells[path].plain().to_pylist()]


def by_library(records, path):
    found = (jsonpath_rfc9535.find(path, record).values() for record in records)
    each = ([one for v in own for one in (v if type(v) is list else [v])] for own in found)
    return [set(map(as_text, values)) or {""} for values in each]


@settings(max_examples=200)
@given(
    alike(st.sampled_from([None, "", "x", "xy"])),
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(STEPS), max_size=2).map("".join),
)
def test_arrow_selects_what_the_library_does_or_declines(records, start, steps):
    for path in (start + steps + end for end in ("", ".a", ".b", "..é")):
        assert by_arrow(records, path) in (None, by_library(records, path))


@pytest.mark.parametrize(
    "path",
    [
        *("$.r[*].v", "$.r[-1].v", "$..v", "$.r[?@.g=='a'].v", "$.r[?@.g!='a' && @.v].g"),
        *("$.o.*", "$.x", "$..[?@ == 'a' || @ == 'c' && $.o.m == 2]"),
    ],
)
def test_arrow_takes_the_usual_paths(path):
    records = [
        {"r": [{"g": "a", "v": True}, {"g": "b", "v": False}], "o": {"m": 1, "n": "x"}},
        {"r": [{"g": "b", "v": True}, {"g": "c"}], "o": {"m": 2}, "error": None},
        {"r": []},
    ]
    assert by_arrow(records, path) == by_library(records, path)


def test_arrow_does_not_take_a_null_verdict_for_an_absent_one():
    assert by_arrow([{"r": [{"v": "clear"}, {}]}], "$.r[*].v") == [{"clear"}]
    assert by_arrow([{"r": [{"v": "clear"}, {"v": None}]}], "$.r[*].v") is None
    assert by_arrow([{"r": [{"v": ["clear"]}, {"v": None}]}], "$.r[*].v") is None
    assert by_arrow([{"r": [{"v": "clear", "e": None}]}], "$.r[?@.e].v") is None


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("$.v[?@]", [0, 1, 2, 3]),  # a node exists whatever its value
        ("$.v[?@ == 0]", [0]),
        ("$.v[?@ == $.w]", [2]),  # [1] is not [true]
        ("$.v[?@[?@ == $.w[0]]]", [2]),  # `$` is the record in an inner filter too
    ],
)
def test_the_rfc_holds_where_the_library_departs_from_it(path, found):
    record = {"v": [0, False, [1], [True]], "w": [1]}
    assert locations(path, record) == [("v", index) for index in found]
