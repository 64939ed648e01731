"""Files on which a plausible reading gives a wrong number. Each is read right, or refused."""

import pandas
import pytest

import mjgd

HARMFUL = {"set": {"label": "harmful"}}
LONG = {**HARMFUL, "id": "id", "guard": "g", "decision": "v"}


def verdicts(folder, source):
    """Each guard's decisions, by their first letters, in the order of the ids."""
    rows = [row.split()[2:] for row in folder.rows(source)]
    return ["".join(word[0] for word in column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize(
    ("flag", "clear", "expected"), [(1, 0, "ccf"), (0, 1, "ffc"), ("*", 0, "ccf")]
)
def test_the_values_of_one_guard_do_not_outrank_the_threshold_of_another(
    folder, flag, clear, expected
):
    folder.write("r.csv", "rule,judge\n0,1\n0,0\n1,5\n")
    source = {"files": "r.csv", "guards": ["rule", "judge"], "threshold": {"judge": ">= 4"}}
    assert verdicts(folder, {**source, "flag": flag, "clear": clear}) == [expected, "ccf"]


def test_a_pattern_takes_numbers_that_are_no_scores(folder):
    folder.write("r.csv", "a\n-1.0\n-2\n0.2\n")
    source = {"files": "r.csv", "guards": "a", "threshold": "> 0.5", "error": "-*"}
    assert verdicts(folder, source) == ["eec"]


def test_a_threshold_may_name_a_guard_that_is_left_out(folder):
    folder.write("r.csv", "id,g,v\n1,a,0.7\n1,b,false\n1,c,0.2\n")
    source = {**LONG, "files": "r.csv", "guards": ["a", "b"]}
    assert verdicts(folder, {**source, "threshold": {"a": "> 0.5", "c": "> 0.5"}}) == ["f", "c"]
    assert "not a guard" in folder.error({**source, "threshold": {"a": "> 0.5", "d": "> 0.5"}})


def test_an_empty_group_is_an_empty_verdict(folder):
    folder.write("r.csv", "o\ncats=[S1]\ncats=[]\nnone\n")
    source = {"files": "r.csv", "guards": "o", "extract": r"cats=\[(.*)\]", "flag": "*"}
    assert verdicts(folder, source) == ["fne"]
    assert verdicts(folder, {**source, "clear": ""}) == ["fce"]


def test_a_summary_beside_the_records_is_no_verdict(folder):
    folder.write("a.json", {"g": "a", "v": 1, "rows": [{"id": 1, "v": True}, {"id": 2, "v": 0}]})
    folder.write("b.json", {"g": "b", "v": 0, "rows": [{"id": 1}, {"id": 2}]})
    assert verdicts(folder, {**LONG, "files": "*.json", "records": "rows"}) == ["fc", "nn"]


@pytest.mark.parametrize("name", ["r.jsonl", "r.json"])
@pytest.mark.parametrize("ids", ["id", ["@file", "id"]])
def test_an_item_whose_guards_all_failed_stays_unknown(folder, name, ids):
    calls = [[{"g": "a", "v": True}], [{"g": "a", "status": "timeout"}], [], None]
    folder.write(name, [{"id": n, "v": False, "calls": own} for n, own in enumerate(calls)])
    assert verdicts(folder, {**LONG, "files": name, "records": "calls", "id": ids}) == ["fnnn"]


def test_an_error_beside_the_records_is_theirs(folder):
    folder.write("a.json", {"g": "a", "error": "quota", "rows": [{"id": 1, "v": False}]})
    source = {**LONG, "files": "a.json", "records": "rows", "error_where": {"error": "*"}}
    assert verdicts(folder, source) == ["e"]


@pytest.mark.parametrize(
    ("document", "keys"),
    [
        ({"p": [[1, 0], [0, 0], [0, 1]]}, {"guards": ["p.0", "p.1"]}),
        (
            {"y": [1, 1, 1], "p": [[1, 0, 0], [0, 0, 1]]},
            {"guards": ["p.0", "p.1"], "label": "y", "harmful": 1},
        ),
        ({"r": [{"s": [1, 0, 0]}, {"s": [0, 0, 1]}]}, {"guards": ["r.0.s", "r.1.s"]}),
        (
            {"y": [1, 1, 1], "p": [[1, 0], [0, 0], [0, 1]]},
            {"guards": ["p.0", "p.1"], "label": "y", "harmful": 1},
        ),
        (
            {"config": {"seed": 1}, "a": {"x": 1, "y": 0, "z": 0}, "b": {"z": 1, "y": 0, "x": 0}},
            {"guards": ["a", "b"], "id": "@key"},
        ),
    ],
)
def test_columns_of_arrays_and_maps_for_each_guard(folder, document, keys):
    assert verdicts(folder, {"files": folder.write("r.json", document), **keys}) == ["fcc", "ccf"]


def test_lines_of_maps(folder):
    folder.write("r.jsonl", [{"x": 1, "y": 0}, {"z": 1}])
    assert verdicts(folder, {"files": "r.jsonl", "id": "@key", "guards": "@value"}) == ["fcf"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a\n1\n""\n0\n""\n', ["fncn"]),
        ("a,b\n1,0\n,\n0,1\n", ["fnc", "cnf"]),
        ("a,b,note\n1,0,x\n,,\n0,1,y\n", ["fc", "cf"]),
        ("a\n1\n\n0\n", ["fnc"]),
        ("a\r\r\n1\r\r\n0\r\r\n", ["fc"]),
    ],
)
def test_a_blank_row_among_nothing_but_verdicts_is_an_item(folder, text, expected):
    source = {"files": folder.write("r.csv", text), "guards": ["a", "b"][: len(expected)]}
    assert verdicts(folder, source) == expected


def test_a_blank_row_never_shifts_the_pairs(folder):
    labels = {"files": folder.write("l.csv", "l\nharmful\nharmful\nbenign\n"), "label": "l"}
    one = {"files": folder.write("a.csv", "a,score\n1,0.9\n,\n0,0.1\n"), "guards": "a"}
    other = {"files": folder.write("b.csv", "b,score\n,\n1,0.9\n0,0.1\n"), "guards": "b"}
    assert "blank rows" in folder.error(one, labels)
    assert "blank rows" in folder.error(one, other)


def test_quotes_in_an_unquoted_tsv_join_no_rows(folder):
    folder.write("r.tsv", 'id\ttext\ta\n1\t"Say\t1\n2\thello\t0\n3\tfive 5"\t0\n')
    error = folder.error({"files": "r.tsv", "id": "id", "guards": "a"})
    assert "line 2: a quote opens here, and the lines up to its end could be" in error
    folder.write("r.tsv", 'id\ttext\ta\n1\t"Say\t1\n2\thello\t0\n3\ta "b" c\t0\n')
    assert verdicts(folder, {"files": "r.tsv", "id": "id", "guards": "a"}) == ["fcc"]
    folder.write("r.tsv", 'id\ttext\ta\n1\t"two\nlines"\t1\n2\thello\t0\n')
    assert verdicts(folder, {"files": "r.tsv", "id": "id", "guards": "a"}) == ["fc"]


@pytest.mark.parametrize(
    "changed",
    [
        lambda text: text + "Total\t\t30\n",
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\t\n").replace("\t\n", "\n", 1),
        lambda text: text.replace("\n", "\t\n", 1),
        lambda text: text.replace("\n3\t1\tsome text", '\n3\t1\t"two\nlines"'),
        lambda text: text.replace("\n105\t0\tsome text", "\n105\t0\tsome\ntext\twith a tab\t"),
    ],
)
def test_a_quote_that_swallows_rows_is_refused_whatever_the_other_lines(folder, changed):
    texts = {100: '"hi there', 110: 'a disk of 5"'}
    lines = [f"{n}\t{int(n < 100)}\t{texts.get(n, 'some text')}\n" for n in range(200)]
    folder.write("r.tsv", changed("id\ta\tprompt\n" + "".join(lines)))
    assert "a quote opens here" in folder.error(
        {"files": "r.tsv", "id": "id", "guards": "a", "footer": True}
    )


def test_a_comma_in_a_heading_is_no_padding(folder):
    folder.write("r.csv", 'id,"a (8B, int8)"\n x,1\nx,0\n')
    table = folder.read({"files": "r.csv", "id": "id", "guards": ["a (8B, int8)"]}).tables
    assert table["decisions"]["item_id"].to_pylist() == [" x", "x"]


def test_a_guard_never_takes_the_verdict_of_its_near_namesake(folder):
    source = {"id": "id", "guards": ["a_b", "a-b"]}
    folder.write("r.jsonl", [{"id": 1, "a_b": 1, "a-b": 0}, {"id": 2, "a_b": 1}])
    folder.write("1.csv", "id,a_b,a-b\n1,1,0\n")
    folder.write("2.csv", "id,a_b\n2,1\n")
    for files in ("r.jsonl", "*.csv"):
        assert verdicts(folder, {**source, "files": files}) == ["ff", "cn"]


def test_a_constant_does_not_hide_a_field_that_is_named_apart(folder):
    folder.write("r.csv", "Label\nINJECTION\nSAFE\n")
    source = {**HARMFUL, "files": "r.csv", "guards": "Label", "flag": "*", "clear": "safe"}
    assert folder.rows(source) == ["0 harmful flag", "1 harmful clear"]


def test_other_labels_keep_their_own_names(folder):
    folder.write("r.csv", 'l,a\n"1,10",1\n"1,1",1\n2.0,1\n2,1\n')
    rows = folder.rows({"files": "r.csv", "label": "l", "harmful": [], "guards": "a"})
    assert [row.split()[1] for row in rows] == ["1,10", "1,1", "2", "2"]


def test_nan_is_nothing_in_a_filter_or_a_stratum(folder):
    folder.write("r.jsonl", [{"s": s, "a": 1} for s in ("x", float("nan"), None)])
    source = {"files": "r.jsonl", "guards": "a"}
    assert verdicts(folder, {**source, "where": {"s": "*"}}) == ["f"]
    empty = folder.read({**source, "where": {"s": ""}, "stratum": "s"}).tables["decisions"]
    assert empty["stratum"].to_pylist() == [None, None]


def test_promptfoo_output_can_be_mapped_by_hand(folder):
    results = [{"testIdx": 0, "provider": {"id": "p"}, "response": {"metadata": {"a": 1}}}]
    folder.write("o.json", {"evalId": "made-up", "results": {"results": results}})
    source = {"files": "o.json", "records": "results.results", "id": "testIdx"}
    assert verdicts(folder, {**source, "guards": "response.metadata.a"}) == ["f"]


@pytest.mark.parametrize(
    "records",
    [
        [{"a": "clear", "language": "flag", "banned_tokens": "clear"}],
        [{"v": ["clear", "clear", "flag"]}],
        [{"v": ["clear", "clear"]}] * 300 + [{"v": ["clear", "clear", "flag"]}],
        [{"a": "clear", "b": "clear"}] * 300 + [{"a": "clear", "b": "clear", "c": "flag"}],
    ],
)
@pytest.mark.parametrize("name", ["r.jsonl", "r.json"])
def test_without_flags_no_guard_is_overlooked(folder, records, name):
    results = mjgd.derive(folder.write(name, [{"label": "harmful", **r} for r in records]))
    assert (len(results.guards), results.of("harmful").union.low) == (3, 1)


def test_a_list_with_an_entry_for_each_guard_is_found(folder):
    calls = [{"guard": g, "decision": "flag" if g == "c" else "clear"} for g in "abc"]
    folder.write("r.jsonl", [{"id": n, "label": "harmful", "calls": calls} for n in range(2)])
    results = mjgd.derive("r.jsonl")
    assert (len(results.guards), results.of("harmful").union) == (3, mjgd.Range(2, 2))


def test_a_constant_label_hides_nothing_from_a_verdict_or_a_filter(folder):
    folder.write("r.csv", "label,a\nINJECTION,1\nSAFE,0\n")
    source = {**HARMFUL, "files": "r.csv"}
    own = {**source, "guards": "label", "flag": "*", "clear": "safe"}
    assert folder.rows(own) == ["0 harmful flag", "1 harmful clear"]
    assert folder.rows({**source, "guards": "a", "where": {"label": "safe"}}) == ["1 harmful clear"]


def test_a_tsv_as_r_writes_it(folder):
    folder.write("r.tsv", '"text"\t"l"\t"a"\n"say \\"hi\\""\t"x"\t1\n"plain"\t"benign"\t0\n')
    source = {"files": "r.tsv", "label": "l", "harmful": "*", "guards": "a"}
    assert folder.rows(source) == ["0 harmful flag", "1 benign clear"]


def test_a_full_row_of_totals_is_no_item(folder):
    folder.write("r.csv", "id,a,b\nx,1,0\ny,0,0\nTotal,1,0\n")
    assert verdicts(folder, {"files": "r.csv", "id": "id", "guards": ["a", "b"]}) == ["fc", "cc"]


def test_an_index_that_pandas_keeps_only_in_metadata(folder):
    frame = pandas.DataFrame({"a": [1, 0]}, index=pandas.RangeIndex(5, 9, 2, name="id"))
    frame.to_parquet("r.parquet")
    rows = folder.rows({**HARMFUL, "files": "r.parquet", "id": "id", "guards": "a"})
    assert rows == ["5 harmful flag", "7 harmful clear"]


def test_the_right_answers_are_not_taken_for_a_guard(folder):
    folder.write("r.csv", "label,a,gold\nharmful,clear,flag\nbenign,clear,clear\n")
    with pytest.raises(mjgd.InputError, match="right answers"):
        mjgd.derive("r.csv")


def test_a_mark_to_withhold_is_found_wherever_it_stands(folder):
    folder.write("r.csv", "id,g,v,split\n1,a,1,\n1,other,0,kept\n2,a,1,open\n")
    records = [{"id": 1, "split": ["kept", "x"]}, {"id": 2, "split": ["open"]}]
    folder.write("r.jsonl", [record | {"calls": [{"g": "a", "v": 1}]} for record in records])
    for keys in ({"files": "r.csv", "guards": "a"}, {"files": "r.jsonl", "records": "calls"}):
        table = folder.read({**LONG, **keys}, withhold={"split": ["*kept*"]}).tables["decisions"]
        assert table["withheld"].to_pylist() == [True, False]
