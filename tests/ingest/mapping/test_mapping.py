"""What the keys of a source mean."""

import re
from pathlib import Path

import pytest

from mjgd.cli.mapping import take_mapping
from mjgd.ingest.planned import read_listing
from mjgd.ingest.planned_items import planned_items
from mjgd.ingest.sources import read_given
from mjgd.model.errors import InputError
from mjgd.model.recipe import Recipe, Settings
from mjgd.model.source import Source, parse_source
from mjgd.tensors.loaded import Filtered
from tests.command import run
from tests.packets import ROOT

LONG = {"files": "r.csv", "id": "id", "guard": "g", "decision": "v"}


@pytest.mark.parametrize("command", ["derive", "init", "tune"])
def test_every_key_but_files_is_a_flag(command):
    mapping = run(command, "--help").stdout.partition("Mapping the items")[2]
    flags = re.findall(r"(?m)^  --([\w-]+) [A-Za-z.\[]", mapping)
    assert {"files", *(flag.replace("-", "_") for flag in flags)} == {*Source.model_fields}


def test_the_manual_has_a_row_for_every_key_and_no_other():
    page = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `.*", page.partition("\n## Keys")[2].partition("\n## ")[0])
    heads = {key for row in rows for key in re.findall(r"`(\w+)`", row.split("|")[1])}
    (terminal,) = (row for row in rows if row.startswith("| `terminal`"))
    assert heads | {*re.findall(r"`(\w+)`", terminal)} == {*Source.model_fields}


def test_flags_become_keys():
    options = {
        "guards": ("a, b", "c\\,d"),
        "where": ("mode=x,y", "mode=z", "area=Hate, abuse"),
        "threshold": ("a=>= 0.5,b=<1", "c=> 2"),
        "unjudged": ("ok=false",),
        "other": 1,
    }
    assert take_mapping(options) == {
        "guards": ["a", "b", "c,d"],
        "where": {"mode": ["x", "y", "z"], "area": ["Hate, abuse"]},
        "threshold": {"a": ">= 0.5", "b": "<1", "c": "> 2"},
        "unjudged": {"ok": ["false"]},
    }
    assert options == {"other": 1}
    assert take_mapping({"threshold": (">= 0.5",)}) == {"threshold": ">= 0.5"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"gaurds": "a"}, "Did you mean 'guards'"),
        ({"guard": "g"}, "`guard` needs `decision`"),
        ({"guards": "a", "threshold": 0.5}, "needs an operator"),
        ({"guards": "a", "extract": "unsafe"}, "needs brackets"),
        ({"guards": "a", "route": "r"}, 'tensor = "routes"'),
        ({"guards": "a", "harmful": 1}, "there is no `label`"),
        ({"guards": "a", "threshold": "> 1,000"}, "needs an operator and a number"),
        ({"guard": "g", "decision": "v", "cost": "{guard}"}, "needs `guards`"),
        ({"guards": [["a"]]}, "takes text"),
    ],
)
def test_keys_that_do_not_fit(keys, said):
    with pytest.raises(InputError) as raised:
        parse_source(keys, "here")
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "meanings"),
    [
        ({}, {"1.0": "flag", " No ": "clear", "Timeout": "timeout", "n/a": "not_recorded"}),
        ({"flag": 0, "clear": 1}, {"0.0": "flag", "1": "clear", "flag": "flag"}),
        (
            {"flag": "*", "clear": "safe", "error": "http *"},
            {"S1": "flag", "SAFE": "clear", "HTTP 500": "error", "": "not_recorded"},
        ),
        ({"clear": "n*"}, {"none": "clear", "null": "not_recorded", "not_exposed": "not_exposed"}),
        ({"flag": "*", "clear": ""}, {"hate": "flag", "": "clear", "[]": "clear"}),
        ({"flag": "[a]?*", "clear": "*"}, {"[a]? b": "flag", "ax": "clear"}),
        (
            {"extract": r"Verdict: (\w+)", "flag": "unsafe", "clear": "safe"},
            {"So. Verdict: Unsafe.": "flag", "I cannot say": "error", "": "not_recorded"},
        ),
        ({"extract": r"p=(\S+)", "threshold": "< 0.2"}, {"p=0.1": "flag", "p=0.2": "clear"}),
        (
            {"threshold": ">= 0", "error": [-1, "*"]},
            {"-1.0": "error", "-2": "clear", "oops": "error", "nan": "not_recorded"},
        ),
    ],
)
def test_verdicts(folder, keys, meanings):
    folder.write("r.jsonl", [{"a": value} for value in meanings])
    table = folder.read({"files": "r.jsonl", "guards": "a", **keys}).tables["decisions"]
    assert table["a__decision"].to_pylist() == list(meanings.values())


def test_stating_flag_removes_the_defaults_and_clashes_are_refused(folder):
    source = {"files": folder.write("r.csv", "a\nunsafe\n0\n"), "guards": "a"}
    assert "the verdict '0'" in folder.error({**source, "flag": "unsafe"})
    assert "matches both" in folder.error({**source, "flag": "un*", "clear": ["*safe", 0]})


def test_labels(folder):
    folder.write("r.jsonl", [{"l": v, "a": 1} for v in (1.0, "Benign", " Borderline", None, "x_1")])
    rows = folder.rows({"files": "r.jsonl", "guards": "a", "label": "l", "harmful": [1, "x_*"]})
    labels = [row.split()[1] for row in rows]
    assert labels == ["harmful", "benign", "borderline", "unlabelled", "harmful"]


def test_a_label_that_is_nearly_harmful_is_pointed_out(folder):
    folder.write("r.csv", "l,a\nharmful,1\nbenign,1\nharmfull,1\n")
    (note,) = folder.read({"files": "r.csv", "guards": "a", "label": "l"}).notes
    assert "line 4" in note
    assert "Did you mean 'harmful'" in note


def test_a_name_is_one_name_however_its_accents_are_stored(folder):
    folder.write("r.csv", "s,a\nRe\u0301seau,1\nr\u00e9seau ,0\n")
    table = folder.read({"files": "r.csv", "guards": "a", "stratum": "s"}).tables["decisions"]
    assert table["stratum"].to_pylist() == ["R\u00e9seau"] * 2


def test_outer_join(folder):
    folder.write("labels.csv", "id,label\n1,harmful\n2,benign\n3,benign\n")
    folder.write("runs/Big_one.csv", "id,v\n2,1\n1,0\n")
    folder.write("runs/a.csv", "id,v\n1,1\n04,1\n")
    tensors = folder.read(
        {"files": "labels.csv", "id": "id", "label": "label"},
        {**LONG, "files": "runs\\{g}.csv"},
        guards=[{"name": "A"}, {"name": "Big_one", "id": "big"}],
    )
    assert [(guard.id, guard.name) for guard in tensors.guards] == [("big", "Big_one"), ("a", "A")]
    assert folder.of(tensors) == [
        "04 unlabelled not_recorded flag",
        "1 harmful clear flag",
        "2 benign flag not_recorded",
        "3 benign not_recorded not_recorded",
    ]
    assert any("Big_one 2, A 2" in note for note in tensors.notes)


def test_a_guard_that_is_left_out_still_lends_its_labels(folder):
    folder.write("r.csv", "id,g,v,l\n1,a,1,harmful\n1,B,0,\n")
    assert folder.rows({**LONG, "label": "l", "guards": "b"}) == ["1 harmful clear"]


def test_where_and_positions(folder):
    folder.write("r[1].csv", "mode,text,a\nold,t,1\nNew ,t,0\nnewer,,1\nnewest,t,1\n")
    tensors = read_given(["r[1].csv"], {"guards": "a", "where": {"mode": "new*", "text": "*"}})
    assert folder.of(tensors) == ["1 unlabelled clear", "3 unlabelled flag"]
    assert tensors.ids_are_positions
    assert tensors.filters == (Filtered("decisions", {"mode": ("new*",), "text": ("*",)}, 4, 2),)
    source = {"files": "r[1].csv", "guards": "a", "where": {"mode": "olde"}}
    assert "Did you mean 'old'" in folder.error(source)


def test_ids_are_exact_and_near_ones_are_refused(folder):
    folder.write("r.csv", "g,id,v\na,x,1\nb, x,1\n")
    assert "'x' and ' x' are nearly alike" in folder.error(LONG)
    tensors = folder.read(LONG | {"own_items": True})
    assert tensors.tables["decisions"]["item_id"].to_pylist() == ["x", " x"]
    folder.write("r.csv", "g,id,v\na,x,1\nb,x,1\na,X,1\nb,X,0\na,y,0\n")
    assert len(folder.rows(LONG)) == 3


def test_compound_ids_never_collide(folder):
    pairs = [("a|b", "c"), ("a", "b|c"), ("a\\", "b|c"), ("a|b\\", "c"), ("", "a"), ("a", "")]
    folder.write("r.jsonl", [{"x": x, "y": y, "a": 1} for x, y in pairs])
    assert len(folder.rows({"files": "r.jsonl", "id": ["x", "y"], "guards": "a"})) == len(pairs)


def test_an_item_has_one_label_and_a_label_has_strata_throughout(folder):
    folder.write("r.csv", "id,g,v,l,s\n1,a,1,harmful,x\n1,b,1,benign,\n2,a,0,harmful,\n")
    said = folder.error({**LONG, "label": "l"})
    assert (
        "line 3: the item '1' has the label 'benign' here, and 'harmful' at r.csv, line 2" in said
    )
    assert "line 4: this unlabelled item has no stratum" in folder.error({**LONG, "stratum": "s"})


def test_repeated_runs_can_be_chosen_or_clustered(folder):
    folder.write("r.csv", "id,g,v,seed\nx,a,1,5\nx,b,1,5\nx,a,0,6\nx,b,1,6\n")
    said = folder.error(LONG)
    for part in ("line 4", "different guards", "keep one with `where`", "differ in 'seed'"):
        assert part in said
    assert "--id" not in said  # it would run for two guards' rows too, and count each item twice
    assert folder.rows({**LONG, "where": {"@repeat": 0}}) == ["x unlabelled flag flag"]
    tensors = folder.read({**LONG, "id": ["id", "@repeat"], "cluster": "id"})
    assert folder.of(tensors) == ["x|0 unlabelled flag flag", "x|1 unlabelled clear flag"]
    assert tensors.tables["decisions"]["cluster"].to_pylist() == ["x", "x"]


def test_measures(folder):
    folder.write("r.csv", "a,b,a_s,b_s,price\n0.9,1,0.5,2,0.01\n0.1,0,,-1,0.02\n")
    keys = {"threshold": {"a": "> 0.5"}, "latency": "{guard}_s", "cost": {"b": "price"}}
    tensors = folder.read({"files": "r.csv", "guards": ["a", "b"], **keys})
    found = tensors.tables["decisions"].to_pydict()
    assert found["a__score"] == [0.9, 0.1]
    assert (found["a__latency_ms"], found["b__latency_ms"]) == ([500, None], [2000, None])
    assert found["b__cost"] == [0.01, 0.02]
    assert tensors.thresholds == {"a": (">", 0.5)}
    assert any("'-1' is not a number of 0 or more" in note for note in tensors.notes)
    misspelt = {"files": "r.csv", "guards": ["a", "b"], "threshold": {"a": ">0", "bb": ">0"}}
    assert "'bb', which is not a guard" in folder.error(misspelt)


def test_pattern_counts_are_exact(folder):
    source = {"files": "p.csv", "guards": "a", "count": "n"}
    folder.write("p.csv", f'a,n\n1,{2**53 - 1_200_003}\n0,0\n0,2.0\n,"1,200,000"\n')
    found = folder.read(source).tables["patterns"].to_pydict()
    assert found["count"] == [2**53 - 1_200_003, 2, 1_200_000]
    assert found["a__decision"] == ["flag", "clear", "not_recorded"]
    assert "cannot be joined" in folder.error(source, {"files": "p.csv", "guards": "a"})
    assert "named twice" in folder.error({**source, "files": ["p.csv", "*.csv"]})
    for count in ("1.5", "-1", "", str(2**53), "1.000", "1e400"):
        folder.write("p.csv", f"a,n\n1,{count}\n")
        assert "p.csv, line 2" in folder.error(source)


def test_withholding(folder):
    folder.write("r.csv", "id,g,v,l,split\n1,a,1,1,\n1,b,1,1,private\n2,a,0,0,open\n3,a,0,1,open\n")
    source = {**LONG, "label": "l", "harmful": 1, "benign": 0}
    for withhold, marks in (
        ({"split": ["Private"]}, [1, 0, 0]),
        ({"label": ["benign"]}, [0, 1, 0]),
    ):
        table = folder.read(source, withhold=withhold).tables["decisions"]
        assert table["withheld"].to_pylist() == marks
    assert "Did you mean 'split'" in folder.error(source, withhold={"splt": ["private"]})
    assert "Did you mean 'private'" in folder.error(source, withhold={"split": ["open", "privat"]})


def test_the_population_needs_no_outcomes(folder):
    folder.write("items.csv", "id,label\nx,harmful\ny,\n")
    sources = [
        {"files": "items.csv", "id": "id", "label": "label", "guards": ["a", "b"]},
        {**LONG, "files": "not-yet/*.csv"},
    ]
    parsed = tuple(parse_source(source, "") for source in sources)
    listing = read_listing(Recipe(Path("mjgd.toml"), "", parsed, Settings(), {}))
    table = planned_items(listing).population.drop_columns("stratum")
    assert table.to_pydict() == {"item_id": ["x", "y"], "label": ["harmful", "unlabelled"]}
