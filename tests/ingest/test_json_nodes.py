"""mjgd's evaluation of JSONPath, against jsonpath-rfc9535's own and the rules of RFC 9535."""

import json

import jsonpath_rfc9535
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjgd.ingest.json_path import locations, select, several
from mjgd.ingest.nested import as_text, decoded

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
