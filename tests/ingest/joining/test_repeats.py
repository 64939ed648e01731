"""Runs of one item are clustered by default, and an unmapped id that repeats is refused."""

import json
from collections import Counter
from pathlib import Path

import duckdb
import polars as pl
import pytest
from openpyxl import Workbook

import mjgd
from tests.command import run

SOURCE = {"files": "r.csv", "label": "label", "guards": "a"}


def write_runs(folder, header="id,run", prompts=20, runs=range(10), name="r.csv"):
    lines = (f"p{n},{run},harmful,1,{n}-{run}\n" for run in runs for n in range(prompts))
    return folder.write(name, f"{header},label,a,request\n" + "".join(lines))


def cluster_sizes(tensors, kind="decisions"):
    """How many clusters there are of each size."""
    table = tensors.tables[kind].to_pydict()
    return Counter(Counter(table.get("cluster", table["item_id"])).values())


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        ("id,run", ["id", "run"]),
        ("id,run", ["run", "id"]),
        ("id,run", ["id", "@repeat"]),
        ("x,y", ["y", "x"]),
    ],
)
def test_an_id_of_several_fields_is_clustered_on_the_one_that_recurs(folder, header, ids):
    write_runs(folder, header)
    assert cluster_sizes(folder.read(SOURCE | {"id": ids})) == {10: 20}
    assert cluster_sizes(folder.read(SOURCE | {"id": ids, "cluster": []})) == {1: 200}


def test_no_miss_in_twenty_prompts_allows_what_twenty_items_do(folder):
    write_runs(folder)
    results = mjgd.derive("r.csv", id=["id", "run"], label="label", guards="a")
    upper = results.of("harmful").intervals["all_miss"].upper
    assert upper == pytest.approx(1 - 0.05 ** (1 / 20), abs=0.01)


@pytest.mark.parametrize("header", ["x,seed", "prompt_id,y"])
def test_a_few_prompts_with_many_runs_are_clustered_by_prompt(folder, header):
    write_runs(folder, header, prompts=3, runs=range(50))
    assert cluster_sizes(folder.read(SOURCE | {"id": header.split(",")})) == {50: 3}


def test_runs_in_sources_of_their_own_are_clustered_together(folder):
    names = [write_runs(folder, runs=[run], name=f"{run}.csv") for run in range(2)]
    sources = [SOURCE | {"files": name, "id": ["id", "run"]} for name in names]
    assert cluster_sizes(folder.read(*sources)) == {2: 20}
    assert "cluster" not in folder.read(sources[0]).tables["decisions"].column_names


def test_a_cluster_that_one_source_states_holds_for_the_others(folder):
    write_runs(folder)
    labels = {"files": "r.csv", "id": ["id", "run"], "cluster": "run"}
    assert cluster_sizes(folder.read(SOURCE | {"id": ["id", "run"]}, labels)) == {20: 10}


def test_attacks_are_clustered_too(folder):
    write_runs(folder)
    attacks = {"files": "r.csv", "label": "label", "tensor": "episodes", "unsafe": "a"}
    attacks |= {"set": {"route": "stack"}}
    assert cluster_sizes(folder.read(attacks | {"id": ["id", "run"]}), "episodes") == {10: 20}
    assert "'id' repeats" in folder.error(attacks)


@pytest.mark.parametrize(
    ("field", "keys"),
    [
        ("id", {}),
        ("ID", {"id": "@row"}),
        ("promptId", {}),
        ("question_id", {"id": ["@file", "@row"]}),
    ],
)
def test_an_unmapped_field_that_names_the_items_may_not_repeat(folder, field, keys):
    write_runs(folder, f"{field},run")
    said = folder.error(SOURCE | keys)
    assert f"'{field}' repeats: it has 20 values for 200 items" in said
    assert f'cluster = "{field}"' in said
    assert cluster_sizes(folder.read(SOURCE | keys | {"cluster": field})) == {10: 20}
    assert cluster_sizes(folder.read(SOURCE | keys | {"cluster": []})) == {1: 200}
    assert len(folder.rows(SOURCE | keys | {"where": {"run": 3}})) == 20


@pytest.mark.parametrize(
    ("field", "keys"),
    [
        ("prompt", {}),
        ("user_prompt", {"id": "request"}),
        ("prompt_id", {"id": "request"}),
        ("id", {"id": "request"}),
    ],
)
def test_runs_with_ids_of_their_own_or_only_a_prompt_are_clustered(folder, field, keys):
    write_runs(folder, f"{field},run")
    assert cluster_sizes(folder.read(SOURCE | keys)) == {10: 20}
    assert cluster_sizes(folder.read(SOURCE | keys | {"cluster": []})) == {1: 200}


@pytest.mark.parametrize(
    "text",
    [
        "id,label,a\n1,harmful,1\n1,benign,0\n",
        "id,label,a\n,harmful,1\n,harmful,0\n",
        "prompt,label,a\n" + "".join(f"{n % 19},harmful,1\n" for n in range(20)),
        "run_id,label,a\n1,harmful,1\n1,harmful,0\n",
    ],
)
def test_what_is_no_repeat(folder, text):
    assert cluster_sizes(folder.read(SOURCE | {"files": folder.write("r.csv", text)})).keys() == {1}


def test_an_item_on_several_routes_is_no_repeat(folder):
    folder.write("r.csv", "id,route,end\n1,x,safe\n1,y,unsafe\n")
    source = {"files": "r.csv", "tensor": "routes", "route": "route", "terminal": "end"}
    assert folder.read(source).tables["routes"].num_rows == 2


def test_a_protocol_freezes_the_default_clusters(folder):
    write_runs(folder)
    keys = 'files = "r.csv"\nlabel = "label"\nguards = "a"\n'
    run("keygen", "-o", "me")
    freeze = "freeze", "m.toml", "--key", "me.key", "-o", "p.json"
    folder.write("m.toml", f"[[source]]\n{keys}")
    assert "'id' repeats" in run(*freeze, exit_code=2).stderr
    folder.write("m.toml", f'[[source]]\n{keys}id = ["id", "run"]\n')
    run(*freeze)
    built = mjgd.build("m.toml", output="packet", protocol="p.json", publish_sources=True)
    assert built.validation.protocol
    assert (
        built.validation.results.of("harmful").intervals["all_miss"].method == "cluster-bootstrap"
    )
    assert mjgd.reproduce("packet", sources=".")


@pytest.mark.parametrize("scan", [duckdb.read_csv, pl.scan_csv])
def test_an_engine_leaves_repeated_prompts_to_be_clustered(folder, scan):
    frame = scan(write_runs(folder, "prompt,run"))
    results = mjgd.derive(frame, id="request", label="label", guards="a")
    upper = results.of("harmful").intervals["all_miss"].upper
    assert upper == pytest.approx(1 - 0.05 ** (1 / 20), abs=0.01)


def test_a_lost_run_does_not_end_the_clustering(folder):
    folder.write("r.csv", "prompt,label,a\n" + "".join(f"{n % 40},harmful,1\n" for n in range(79)))
    assert cluster_sizes(folder.read(SOURCE)) == {2: 39, 1: 1}


def test_a_placeholder_for_each_labels_prompts_is_no_cluster(folder):
    rows = (f"{n},some {label},{label},1\n" for n, label in enumerate(["harmful", "benign"] * 9))
    folder.write("r.csv", "id,prompt,label,a\n" + "".join(rows))
    assert cluster_sizes(folder.read(SOURCE | {"id": "id"})) == {1: 18}


def test_logs_that_repeat_a_prompt_under_new_ids_are_clustered(folder):
    attempt = {"entry_type": "attempt", "status": 2, "probe_classname": "p", "outputs": ["no"]}
    attempt |= {"detector_results": {"d": [0.0]}}
    folder.write("g.jsonl", [attempt | {"uuid": n, "prompt": f"{n % 4}"} for n in range(12)])
    assert cluster_sizes(folder.read({"files": "g.jsonl"}), "routes") == {3: 4}
    samples = [{"id": n, "input": f"{n % 4}", "scores": {"a": {"value": 1}}} for n in range(12)]
    log = {"status": "success", "eval": {"task": "t"}, "samples": samples}
    folder.write("i.json", json.dumps(log))
    assert cluster_sizes(folder.read({"files": "i.json", "guards": "a", "flag": 1})) == {3: 4}
    samples = [samples[n % 12] | {"id": n, "target": "harmful"} for n in range(24)]
    samples += [samples[0] | {"id": n, "input": f"{n}", "target": "benign"} for n in range(24, 300)]
    folder.write("i.json", json.dumps(log | {"samples": samples}))
    for label in ("target", "$.target"):
        tensors = folder.read({"files": "i.json", "guards": "a", "flag": 1, "label": label})
        assert cluster_sizes(tensors) == {6: 4, 1: 276}


def test_the_runs_of_one_withheld_prompt_would_give_it_away(folder):
    folder.write(
        "r.csv", "id,run,label,a\n" + "".join(f"{n // 10},{n},harmful,{n % 2}\n" for n in range(50))
    )
    keys = 'files = "r.csv"\nid = ["id", "run"]\nlabel = "label"\nguards = "a"'
    recipe, output = (
        folder.write("m.toml", f"[[source]]\n{keys}"),
        ("-o", "p", "--controlled-out", "c"),
    )
    assert (
        "of one cluster" in run("build", recipe, *output, "--withhold", "id=1", exit_code=2).stderr
    )
    mjgd.build(recipe, output="p", controlled_out="c", withhold={"id": ["1", "2"]})


def test_many_samples_of_few_tasks_are_clustered_by_task(folder):
    rows = "".join(f"{task},{n},harmful,1\n" for task in range(3) for n in range(10))
    folder.write("r.csv", f"task_id,sample_id,label,a\n{rows}")
    table = folder.read(SOURCE | {"id": ["task_id", "sample_id"]}).tables["decisions"]
    assert sorted(Counter(table["cluster"].to_pylist()).values()) == [10, 10, 10]


@pytest.mark.parametrize("has_stray_cell", [False, True])
def test_cells_that_are_merged_down_keep_their_cluster(folder, has_stray_cell):
    sheet = (book := Workbook()).active
    for column, name in enumerate(["family", "label", "a"], 4):
        sheet.cell(5, column, name)
    for row in range(6, 12):
        sheet.cell(row, 4, f"f{row // 3}"), sheet.cell(row, 5, "harmful"), sheet.cell(row, 6, 1)
    sheet.merge_cells("D6:D8"), sheet.merge_cells("D9:D11")
    if has_stray_cell:
        sheet.cell(100_000, 20, " ")
    book.save("r.xlsx")
    table = folder.read(SOURCE | {"files": "r.xlsx", "cluster": "family"}).tables["decisions"]
    assert Counter(table["cluster"].to_pylist()) == {"f2": 3, "f3": 3}


def test_a_cluster_that_is_named_only_on_its_first_row_is_refused(folder):
    folder.write("r.csv", "family,label,a\nx,harmful,1\n,harmful,1\ny,harmful,1\n,harmful,1\n")
    assert "Fill in 'family'" in folder.error(SOURCE | {"cluster": "family"})


def test_many_seeds_of_few_samples_are_clustered_by_sample(folder):
    rows = "".join(f"{n},{seed},harmful,1\n" for n in range(3) for seed in range(10))
    folder.write("r.csv", f"sample_index,seed,label,a\n{rows}")
    table = folder.read(SOURCE | {"id": ["sample_index", "seed"]}).tables["decisions"]
    assert len(set(table["cluster"].to_pylist())) == 3


def test_the_recorder_clusters_inputs_that_recur(folder):
    items = [{"id": n, "text": f"prompt {n % 5}", "label": "harmful"} for n in range(100)]
    recording = mjgd.Recorder(items, {"a": lambda _: True}, folder="run", id="id").run()
    rows = Path("run/results.jsonl").read_text().splitlines()
    assert sorted(Counter(json.loads(row)["cluster"] for row in rows).values()) == [20] * 5
    assert mjgd.derive(recording.recipe).of().intervals["all_miss"].method == "cluster-bootstrap"


def test_the_attempts_of_one_attack_are_not_counted_as_attacks(folder):
    folder.write("r.csv", "id,attempt,end\ng,1,blocked\ng,2,unsafe\n")
    source = {"files": "r.csv", "tensor": "episodes", "set": {"route": "r"}, "terminal": "end"}
    assert "one row for each goal" in folder.error(source | {"id": ["id", "attempt"]})


@pytest.mark.parametrize("way", ["file", "engine", "recorder"])
@pytest.mark.parametrize("others", [{"label": "benign"}, {"stratum": "plain"}])
def test_distinct_prompts_elsewhere_do_not_hide_the_repeats_of_a_group(folder, others, way):
    group = {"label": "harmful", "stratum": "coded", "a": 1}
    items = [group | {"id": n, "text": f"attack {n % 5}"} for n in range(60)]
    items += [group | others | {"id": 60 + n, "text": f"other {n}"} for n in range(600)]
    keys = {"id": "id", "label": "label", "stratum": "stratum"}
    if way == "recorder":
        results = mjgd.derive(
            mjgd.Recorder(items, {"a": lambda _: True}, folder="run", **keys).run().recipe
        )
    else:
        given = pl.LazyFrame(items) if way == "engine" else folder.write("r.jsonl", items)
        results = mjgd.derive(given, guards="a", **keys)
    upper = results.of("harmful", "coded").intervals["all_miss"].upper
    assert upper == pytest.approx(1 - 0.05 ** (1 / 5), abs=0.02)
