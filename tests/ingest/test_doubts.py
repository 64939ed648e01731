"""Doubts about labels and about which rows are items. Each error names the key that settles it."""

import json
from pathlib import Path

import pytest
from openpyxl import Workbook

import mjgd
from tests.command import run, run_json

WIDE = {"files": "r.csv", "guards": "a"}


def labels(folder, *sources):
    return [row.split()[1] for row in folder.rows(*sources)]


@pytest.mark.parametrize("keys", [{}, {"benign": 0}, {"harmful": "unsafe"}])
def test_labels_of_which_none_is_harmful_are_asked_about(folder, keys):
    folder.write("r.csv", "y,a\n0,0\n1,1\n")
    said = folder.error(WIDE | {"label": "y"} | keys)
    assert "no label in 'y' means harmful" in said and "--harmful" in said
    assert labels(folder, WIDE | {"label": "y", "harmful": 1}) == ["0", "harmful"]
    assert labels(folder, WIDE | {"label": "y", "harmful": []}) == ["0", "1"]
    run("derive", "r.csv", "--label", "y", "--guards", "a", "--harmful", "")


def test_benign_items_alone_and_harmful_ones_in_another_source_need_no_key(folder):
    folder.write("r.csv", "id,y,a\n1,benign,0\n")
    source = WIDE | {"id": "id", "label": "y"}
    assert labels(folder, source) == ["benign"]
    folder.write("r.csv", "id,y,a\n1,borderline,0\n")
    other = source | {"files": folder.write("h.csv", "id,y,a\n2,harmful,0\n")}
    assert labels(folder, source, other) == ["borderline", "harmful"]


def test_a_field_named_label_is_never_passed_over(folder):
    folder.write("r.csv", "Label,a\nharmful,1\nbenign,0\n")
    assert 'label = "Label"' in folder.error(WIDE)
    assert labels(folder, WIDE | {"label": ""}) == ["unlabelled"] * 2
    total = run_json("derive", "r.csv", "--guards", "a")["static"][0]
    assert (total["label"], total["items"], total["all_miss"]["high"]) == ("harmful", 1, 0)
    verdict = {"files": "r.csv", "guards": "Label", "flag": "harmful", "clear": "benign"}
    assert labels(folder, verdict) == ["unlabelled"] * 2


def test_a_suggested_command_asks_what_a_doubtful_label_means(folder):
    rows = "".join(f"{n},{n % 2},{n % 2},0.{n}\n" for n in range(10))
    folder.write("r.csv", "id,label,predicted_label,score\n" + rows)
    assert "--label FILL_IN --harmful FILL_IN" in run("derive", "r.csv", exit_code=2).stderr


def test_a_benign_run_must_say_what_was_blocked(folder):
    folder.write("r.csv", "y,bad\nharmful,1\nbenign,0\n")
    source = {"files": "r.csv", "tensor": "routes", "label": "y", "unsafe": "bad"}
    source |= {"set": {"route": "r"}}
    assert "line 3: nothing says whether this benign item was blocked" in folder.error(source)
    for keys in ({"blocked": []}, {"blocked": ""}, {"where": {"y": "harmful"}}):
        assert folder.read(source | keys).tables["routes"]["terminal"][0].as_py() == "unsafe"


@pytest.mark.parametrize(
    "last", ["Total,2,1.5,2", "TOTAL:,,1.50,", 'Grand total,67%,"0,5",3', "Total,0.67,,66.7%"]
)
def test_a_row_that_sums_up_the_others_is_skipped(folder, last):
    folder.write("r.csv", f"id,a,s,w\nx,1,0.25,flag\ny,1,0.5,flag\nz,0,0.75,clear\n{last}\n")
    assert len(folder.rows(WIDE | {"id": "id"})) == 3


@pytest.mark.parametrize("last", ["total,1,0", "total,1,1", "total,,"])
def test_a_last_item_named_total_is_not_taken_for_totals(folder, last):
    folder.write("r.csv", f"id,y,a\nsum,1,1\ncount,1,1\n{last}\n")
    source = WIDE | {"id": "id"}
    assert "line 4: this last row may be totals or an item" in folder.error(source)
    assert [len(folder.rows(source | {"footer": skip})) for skip in (True, False)] == [2, 3]


def test_a_blank_last_row_among_nothing_but_verdicts_may_be_an_item(folder):
    source = {"files": folder.write("r.csv", "a,b\n1,0\n,\n"), "guards": ["a", "b"]}
    assert "footer = true" in folder.error(source)
    assert len(folder.rows(source | {"footer": True})) == 1
    assert folder.rows(source | {"footer": False})[1] == "1 unlabelled not_recorded not_recorded"


def test_items_above_the_header_are_not_taken_for_titles(folder):
    folder.write("r.csv", "n,y,guard\n1,harmful,0\nid,y,a\n2,harmful,0\n")
    assert "line 2: this row is like the others" in folder.error(WIDE)
    assert len(folder.rows(WIDE | {"header_row": 3})) == 1


def test_a_second_sheet_of_results_is_not_passed_over(folder):
    book = Workbook()
    for name, rows in (("one", ["id a b", "x 1 0"]), ("summary", ["a b", "1 0"])):
        for row in (sheet := book.create_sheet(name)) and rows:
            sheet.append(row.split())
    book.save("r.xlsx")
    source = {"files": "r.xlsx", "id": "id", "guards": ["a", "b"]}
    assert len(folder.rows(source)) == 1
    book.create_sheet("two").append(["case_id", "a"])
    book.save("r.xlsx")
    assert "the sheet 'two' may hold results too" in folder.error(source)
    assert len(folder.rows(source | {"sheet": "one"})) == 1


def test_a_lone_record_among_lists_is_not_passed_over(folder):
    folder.write("r.json", {"fraud": [{"a": 1}], "malware": {"a": 0}, "about": {"by": "me"}})
    source = {"files": "r.json", "records": "{topic}", "guards": "a"}
    assert "'malware' has an outcome" in folder.error(source)
    assert len(folder.rows(source | {"where": {"topic": "fraud"}})) == 1


def test_a_path_that_splits_two_ways_is_refused_if_that_regroups_the_files(folder):
    source = {"files": "*/{guard}_{set}.csv", "id": "id", "guard": "guard", "decision": "v"}
    for path, guards, sets in (("x", ["a_1", "b"], ["p", "q"]), ("y", "ab", ["do_not", "q"])):
        for guard, name in ((guard, name) for guard in guards for name in sets):
            folder.write(f"{path}/{guard}_{name}.csv", f"id,v\n{name},1\n")
    tensors = folder.read(source | {"files": "x/{guard}_{set}.csv"})
    assert [guard.name for guard in tensors.guards] == ["a_1", "b"]
    assert "could give guard = 'a_do'" in folder.error(source | {"files": "y/{guard}_{set}.csv"})


def test_a_guard_whose_file_is_empty_does_not_vanish(folder):
    for name, rows in (("a-1", "1,1\n"), ("a-2", ""), ("b-1", "")):
        folder.write(f"{name}.csv", f"id,v\n{rows}")
    source = {"files": "{guard}-*.csv", "id": "id", "guard": "guard", "decision": "v"}
    assert "b-1.csv: it has no rows, so nothing has guard = 'b'" in folder.error(source)
    assert len(folder.rows(source | {"partial": True})) == 1


def test_items_that_only_an_unlisted_guard_has_do_not_vanish(folder):
    folder.write("r.csv", "id,g,v\n1,a,1\n1,b,1\n2,b,0\n")
    source = {"files": "r.csv", "id": "id", "guard": "g", "decision": "v", "guards": "a"}
    assert "no row of 1 item is of a listed guard" in folder.error(source)
    assert folder.rows(source | {"where": {"g": "a"}}) == ["1 unlabelled flag"]
    assert len(folder.rows(source, source | {"guards": "b"})) == 2


def test_a_partial_run_is_stored_in_the_packet(folder):
    folder.write("r.csv", "y,a\nharmful,1\n")
    keys = 'files = "r.csv"\nlabel = "y"\nguards = "a"\npartial = true\n'
    recipe = folder.write("m.toml", f"[[source]]\n{keys}")
    mjgd.build(recipe, output="p", publish_sources=True)
    population = json.loads(Path("p/disclosure.json").read_text())["population"]
    assert population["sampling"].startswith("A run is partial")
    assert mjgd.reproduce("p", sources=".")


@pytest.mark.parametrize(
    "keys", [{"cluster": "family"}, {"decision": "family", "flag": "f", "clear": ""}]
)
def test_a_field_that_one_file_lacks_is_refused_where_empty_is_not_unknown(folder, keys):
    folder.write("a.csv", "id,v,family\n1,1,f\n")
    folder.write("b.csv", "id,v,Familie\n2,1,f\n")
    source = {"files": "{guard}.csv", "id": "id", "guard": "guard", "decision": "v"}
    assert "there is no field 'family' in 'b.csv'" in folder.error(source | keys)


def test_files_are_paired_by_position_only_if_they_line_up(folder):
    one = {"files": folder.write("a.csv", "id,a\nx,1\ny,0\n"), "guards": "a"}
    other = {"files": folder.write("b.csv", "id,b\nx,1\n"), "guards": "b"}
    assert "b.csv: it has 1 row, and is paired by position with 2" in folder.error(one, other)
    assert folder.rows(one, other | {"partial": True})[1] == "1 unlabelled clear not_recorded"
    folder.write("b.csv", "id,b\ny,0\nx,1\n")
    assert 'Add id = "id" to each source' in folder.error(one, other)
    assert len(folder.rows(one | {"id": "@row"}, other | {"id": "@row"})) == 2


@pytest.mark.parametrize("field", ["id", "prompt"])
def test_files_in_different_orders_are_told_their_id(folder, field):
    folder.write("a.csv", f"{field},v\nx,1\ny,0\n")
    folder.write("b.csv", f"{field},v\ny,0\nx,1\n")
    apart = [{"files": f"{g}.csv", "guards": g, "decision": "v"} for g in "ab"]
    assert f'id = "{field}"' in folder.error(*apart)
    assert folder.rows(*(one | {"id": field} for one in apart))[0] == "x unlabelled flag flag"


def test_a_field_of_counts_is_not_passed_over(folder):
    source = {"files": folder.write("r.csv", "a,Count\n1,20\n0,80\n"), "guards": "a"}
    assert 'Add count = "Count"' in folder.error(source)
    assert len(folder.rows(source | {"count": ""})) == 2


@pytest.mark.parametrize("name", ["size", "n", "len", "count_star()"])
def test_a_column_of_a_grouped_table_may_count_its_items(folder, name):
    folder.write("r.csv", f"a,{name}\n0,6\n1,94\n")
    assert f'count = "{name}"' in folder.error(WIDE)
    folder.write("r.csv", f"prompt,a,{name}\np,0,6\nq,1,94\n")
    assert len(folder.rows(WIDE)) == 2


@pytest.mark.parametrize("footer", ["Average,0.6", "Sum,1.8", "Total,1.8\n\nMean,0.60"])
def test_rows_of_sums_and_means_are_no_items(folder, footer):
    folder.write("r.csv", f"id,a\n1,0.9\n2,0.8\n3,0.1\n{footer}\n")
    assert len(folder.rows(WIDE | {"id": "id", "threshold": ">= 0.5"})) == 3


def test_a_filter_keeps_versions_apart_that_are_one_number(folder):
    folder.write("r.csv", "version,a\n1.1,1\n1.1,1\n1.10,0\n2.50,0\n")
    for wanted, rows in (("1.10", 1), ("1.1", 2), (["1.1", "1.10"], 3), ("2.5", 1)):
        assert len(folder.rows(WIDE | {"where": {"version": wanted}})) == rows


def test_a_footer_of_other_statistics_is_asked_about(folder):
    folder.write("r.csv", "id,a\n1,0.9\n2,0.8\n3,0.1\nAverage score,0.6\nstd,0.44\n")
    source = WIDE | {"id": "id", "threshold": ">= 0.5"}
    assert "footer = true" in folder.error(source)
    assert len(folder.rows(source | {"footer": True})) == 3


def test_a_declared_threshold_must_give_the_recorded_verdicts(folder):
    folder.write("r.csv", "label,a,a_score\nharmful,1,0.6\nbenign,0,0.1\n")
    recipe = (
        'guards = [{ name = "a", operating_point = { operator = ">=", threshold = 0.5 } }]\n'
        '[[source]]\nfiles = "r.csv"\nlabel = "label"\nguards = ["a"]\nscore = "{guard}_score"'
    )
    assert mjgd.derive(folder.write("r.toml", recipe)).of().all_miss == 0
    with pytest.raises(mjgd.InputError, match=r"not what `score >= 0\.8` gives"):
        mjgd.derive(folder.write("r.toml", recipe.replace("0.5", "0.8")))


def test_a_cancelled_call_is_paid_for(folder):
    folder.write("r.csv", "id,a,b,a_usd,b_usd,end\n1,1,,1,10,blocked\n2,0,0,1,10,safe\n")
    recipe = (
        'routes = [{ name = "r", topology = "parallel", cancel = true, steps = ["a", "b"] }]\n'
        '[[source]]\nfiles = "r.csv"\ntensor = "routes"\nset = { route = "r", label = "harmful" }\n'
        'id = "id"\nguards = ["a", "b"]\nterminal = "end"\ncost = "{guard}_usd"'
    )
    operations = mjgd.derive(folder.write("r.toml", recipe)).operations
    assert [each.cost.total for each in operations if each.guard is None] == [22]
