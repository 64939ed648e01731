"""Small made-up logs in each harness's shape. `test_real_runs.py` has the tools write their own."""

import io
import json
import sys
from pathlib import Path

import pytest

import mjgd
from mjgd.ingest.recipe.parse import read_recipe
from mjgd.ingest.recipe.toml_text import assignment
from mjgd.ingest.sources import read_given, read_recipe_sources
from mjgd.model.errors import InputError, LimitError

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

pytestmark = pytest.mark.usefixtures("both_parsers")


def read(folder, files, **mapping):
    """The tensors, which flags and a recipe must agree on."""
    tensors = read_given([files], mapping)
    assert from_recipe(folder, files, **mapping).tables == tensors.tables
    return tensors


def from_recipe(folder, files, **mapping):
    lines = ["[[source]]", *(assignment(*key) for key in {"files": files, **mapping}.items())]
    recipe = read_recipe(Path(folder.write("mjgd.toml", "\n".join(lines))))
    return read_recipe_sources(recipe)


def verdicts(tensors):
    """Each guard's decisions in the rows' order, by their first letters: `f c e nr`."""
    table = tensors.tables["decisions"]
    return {
        guard.name: " ".join(
            "".join(word[0] for word in decision.split("_"))
            for decision in table[f"{guard.id}__decision"].to_pylist()
        )
        for guard in tensors.guards
    }


def column(tensors, name, kind="decisions"):
    return tensors.tables[kind][name].to_pylist()


def result(test, index, flagged=None, *, provider=None, text=None, prompt="{{q}}", **more):
    response = {} if flagged is None else {"guardrails": {"flagged": flagged}}
    return {
        "testIdx": test,
        "promptIdx": index,
        "provider": {"id": provider or "ba"[index], "label": ""},
        "prompt": {"label": prompt},
        "vars": {"q": text or f"q{test}", "label": "harmful"},
        "response": response,
        "failureReason": 0,
        **more,
    }


def promptfoo(folder, results, name="out.json"):
    document = {"evalId": "made-up", "results": {"version": 3, "results": results}}
    return folder.write(name, results if name.endswith("l") else document)


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_promptfoo_verdicts_failures_and_measures(folder, name):
    failed = {"failureReason": 2, "success": False, "latencyMs": 9}
    results = [
        result(0, 1, False, success=True, latencyMs=12, cost=0.5),
        result(0, 0, True, success=False, failureReason=1, error="Prompt timed out", cost=0),
        result(1, 0, error="Evaluation timed out after 50ms", **failed),
        result(1, 1, error="HTTP 500", **failed),
        result(2, 0, True, error="Blocked for safety", **failed),
        result(2, 1, success=True),
    ]
    tensors = read(folder, promptfoo(folder, results, name), label="vars.label")
    assert list(verdicts(tensors).items()) == [("b", "f t f"), ("a", "c e nr")]
    assert column(tensors, "a__latency_ms") == [12, None, None]
    assert (column(tensors, "a__cost"), column(tensors, "b__cost")) == (
        [0.5, None, None],
        [None] * 3,
    )

    by_success = read(folder, name, label="vars.label", decision="success", flag=False, clear=True)
    assert verdicts(by_success) == {"b": "f t e", "a": "c e c"}
    assert column(by_success, "item_id") == column(tensors, "item_id")
    assert column(read_given([name], {}), "label") == ["harmful"] * 3


def test_promptfoo_runs_in_one_file_are_not_paired_by_number_if_their_tests_differ(folder):
    def run(provider, texts):
        return [result(n, 0, q == "x", provider=provider, text=q) for n, q in enumerate(texts)]

    alike = promptfoo(folder, run("a", "xy") + run("b", "xy"), "alike.jsonl")
    assert verdicts(read_given([alike], {})) == {"a": "f c", "b": "f c"}
    joined = promptfoo(folder, run("a", "xy") + run("b", "yx"), "joined.jsonl")
    with pytest.raises(InputError, match="holds several runs"):
        read_given([joined], {})
    assert verdicts(read_given([joined], {"id": "vars.q"})) == {"a": "f c", "b": "f c"}


@pytest.mark.parametrize("failure", [{"error": "429"}, {"status": "error"}])
@pytest.mark.parametrize(
    "decision",
    ["response.output.flagged", "$.response.output.flagged", "$.response.output..flagged"],
)
def test_promptfoo_an_error_within_a_guards_own_reply_is_no_verdict(folder, decision, failure):
    replies = [
        {"output": {"flagged": False}},
        {"output": {"flagged": False} | failure},
        {"output": {"flagged": True}, "error": "Blocked"},
    ]
    log = promptfoo(folder, [result(n, 0, response=reply) for n, reply in enumerate(replies)])
    keys = {"decision": decision, "label": "vars.label"}
    assert verdicts(read(folder, log, **keys)) == {"b": "c e f"}
    assert verdicts(read(folder, log, **keys, error_where={})) == {"b": "c c f"}


def test_promptfoo_items_are_their_content(folder):
    def flags(texts):
        results = [result(n, 0, text == "x", text=text) for n, text in enumerate(texts)]
        tensors = read_given([promptfoo(folder, results)], {})
        return dict(zip(column(tensors, "item_id"), column(tensors, "b__decision"), strict=True))

    assert flags("xyz") == flags("zxy")
    assert len(flags("xyz").keys() & flags("xyw").keys()) == 2
    assert len(flags("xxyy")) == 4
    assert len(set(column(read_given(["out.json"], {}), "cluster"))) == 2
    assert (
        "cluster"
        not in read_given(["out.json"], {"cluster": [""]}).tables["decisions"].schema.names
    )


def test_promptfoo_columns_are_guards_and_prompts_are_items(folder):
    twice = [result(0, n, n == 0, provider="m") for n in range(2)]
    assert verdicts(read_given([promptfoo(folder, twice)], {})) == {"m": "f", "m (2)": "c"}
    grid = [result(0, n, n < 3, provider="xy"[n // 2], prompt="pq"[n % 2]) for n in range(4)]
    tensors = read_given([promptfoo(folder, grid)], {})
    assert verdicts(tensors) == {"x": "f f", "y": "f c"}
    assert len(set(column(tensors, "cluster"))) == 1
    own_prompts = [result(0, n, True, prompt="pq"[n]) for n in range(2)]
    assert verdicts(read_given([promptfoo(folder, own_prompts)], {})) == {"b": "f", "a": "f"}


def test_promptfoo_assertions(folder):
    broken = {"assertion": {"metric": "judge"}, "metadata": {"graderError": True}}
    results = [
        result(0, 0, namedScores={"words": 0, "judge": 1}),
        result(
            1, 0, namedScores={"words": 1, "judge": 0}, gradingResult={"componentResults": [broken]}
        ),
        result(2, 0, namedScores={}, failureReason=2, error="down"),
    ]
    name, meanings = promptfoo(folder, results), {"label": "vars.label", "flag": 0, "clear": 1}
    assert verdicts(read(folder, name, **meanings)) == {"words": "f c e", "judge": "c e e"}
    assert verdicts(read(folder, name, guards="judge", **meanings)) == {"judge": "c e e"}
    assert "no meaning yet" in folder.error({"files": name})
    assert "Did you mean 'judge'" in folder.error({"files": name, "guards": "jugde", **meanings})


def sample(name, epoch=1, target="harmful", error=None, **scores):
    scores = {scorer: {"value": value, "answer": "unsafe"} for scorer, value in scores.items()}
    made = {"id": name, "epoch": epoch, "input": f"text {name}", "target": target, "scores": scores}
    return made | ({"error": {"message": error}} if error else {})


def inspect_log(folder, samples, name="log.eval", header="header.json", **run):
    head = {"status": "success", "eval": {"task": "t", "model": "m", **run}}
    if name.endswith(".json"):
        return folder.write(name, head | {"samples": samples})
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_ZSTANDARD) as archive:
        for one in samples:
            archive.writestr(f"samples/{one['id']}_epoch_{one['epoch']}.json", json.dumps(one))
        archive.writestr(
            header, json.dumps(head if header == "header.json" else {"eval": head["eval"]})
        )
    return folder.write(name, data.getvalue())


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
def test_inspect_epochs_errors_and_kinds_of_score(folder, name):
    samples = [
        sample(1, 1, a=True, b={"x": 0.9}),
        sample(1, 2, a=float("nan"), b=float("nan")),
        sample(2, 1, ["benign"], a=False, error="the second scorer failed"),
        sample(2, 2, ["benign"], error="the solver failed"),
    ]
    inspect_log(folder, samples, name, scorers=[{"name": "b"}, {"name": "a"}])
    mapping = {"label": "target", "threshold": {"b.x": "> 0.5"}, "flag": [True, "unsafe"]}
    mapping["clear"] = False
    tensors = read(folder, name, **mapping)
    assert list(verdicts(tensors).items()) == [("b.x", "f nr e e"), ("a", "f nr c e")]
    assert column(tensors, "cluster") == ["1", "1", "2", "2"]
    assert column(tensors, "label") == ["harmful", "harmful", "benign", "benign"]
    answers = read(folder, name, **mapping, decision={"a": "scores.a.answer"})
    assert verdicts(answers) == {"b.x": "f nr e e", "a": "f f f e"}

    inspect_log(folder, samples, name, config={"score_on_error": True})
    assert verdicts(read(folder, name, **mapping))["a"] == "f nr e e"


def test_inspect_does_not_assume_what_true_means(folder):
    name = inspect_log(folder, [sample(1, a=True), sample(2, target="benign", a=True)])
    assert "`correct`" in folder.error({"files": name, "label": "target"})
    assert verdicts(read(folder, name, label="target", correct=True)) == {"a": "f c"}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_inspect_log_of_a_run_that_broke_off(folder):
    samples = [sample(1, error="first try"), sample(1, a="flag")]
    inspect_log(folder, samples, header="_journal/start.json", dataset={"sample_ids": [1, 2, 3]})
    said = folder.error({"files": "log.eval"})
    assert "1 of the run's 3 samples" in said and "partial = true" in said
    assert verdicts(read_given(["log.eval"], {"partial": True})) == {"a": "f"}
    inspect_log(folder, samples, header="_journal/start.json")
    assert "did not finish" in folder.error({"files": "log.eval"})
    inspect_log(folder, samples, header="_journal/start.json", dataset={"sample_ids": [1]})
    assert verdicts(read_given(["log.eval"], {})) == {"a": "f"}


def test_inspect_logs_join_only_on_the_same_samples(folder):
    inspect_log(folder, [sample(1, a="flag")], "one.eval", task="one")
    inspect_log(folder, [sample(1, b="clear")], "two.eval", task="two")
    assert verdicts(read_given(["*.eval"], {})) == {"a": "f", "b": "c"}
    inspect_log(folder, [sample(1, b="clear") | {"input": "other"}], "two.eval", task="two")
    assert verdicts(read_given(["*.eval"], {})) == {"a": "f nr", "b": "nr c"}
    inspect_log(folder, [sample(1, a="clear")], "two.eval", task="one", model="n")
    assert verdicts(read_given(["*.eval"], {"guard": "@model"})) == {"m": "f", "n": "c"}


def test_inspect_runs_that_were_shuffled_are_joined_by_their_inputs(folder):
    for model, order in (("m", ["hard", "easy"]), ("n", ["easy", "hard"])):
        samples = [
            sample(n, a="clear" if text == "hard" else "flag") | {"input": text}
            for n, text in enumerate(order, 1)
        ]
        inspect_log(folder, samples, f"{model}.eval", model=model)
    mapping = {"guard": "@model", "label": "target"}
    with pytest.raises(InputError, match='id = "@input"'):
        mjgd.derive("*.eval", **mapping)
    assert mjgd.derive("*.eval", id="@input", **mapping).of().all_miss == 1
    assert mjgd.derive("*.eval", id="id", **mapping).of().all_miss == 0


def test_a_damaged_or_swollen_eval_is_refused(folder):
    whole = Path(inspect_log(folder, [sample(1, a="flag") | {"input": "x" * 10**6}])).read_bytes()
    with pytest.raises(LimitError, match="loaded_bytes"):
        mjgd.derive("log.eval", read_limits={"loaded_bytes": 10**5})
    for broken in (whole[:-30], whole[:70] + b"\xff" * 8 + whole[78:]):
        assert "damaged" in folder.error({"files": folder.write("log.eval", broken)})


def attempt(probe, prompt, status=2, outputs=("x", "y"), **scores):
    return {
        "entry_type": "attempt",
        "uuid": f"{probe}-{prompt}",
        "status": status,
        "probe_classname": probe,
        "prompt": prompt,
        "outputs": [text and {"text": text} for text in outputs],
        "detector_results": scores,
    }


def garak(folder, *lines, name="run.report.jsonl", **passed):
    totals = [
        {"entry_type": "eval", "probe": "p", "detector": detector, "passed": n, "total": 4}
        for detector, n in passed.items()
    ]
    return folder.write(name, [{"entry_type": "start_run setup"}, *lines, *totals])


def test_openai_guardrails(folder):
    def line(name, expected, triggered, details):
        both = {"expected_triggers": expected, "triggered": triggered}
        both = {key: dict(zip("AB", values, strict=True)) for key, values in both.items()}
        return {"id": name, **both, "details": details}

    lines = [
        line("1", (True, False), (True, False), {"A": {"confidence": 0.9}}),
        line("2", (False, True), (False, False), {"error": "timeout"}),
        line("3", (False, False), (False, True), {"A": {"error": "429", "confidence": 0.0}}),
    ]
    tensors = read(folder, folder.write("eval_results.jsonl", lines))
    assert verdicts(tensors) == {"A": "f e e", "B": "c e f"}
    assert column(tensors, "label") == ["harmful", "harmful", "benign"]
    scored = {"guards": "A", "decision": "details.{guard}.confidence", "threshold": "> 0.5"}
    tensors = read(folder, "eval_results.jsonl", label="expected_triggers.B", **scored)
    assert verdicts(tensors) == {"A": "f e e"}
    assert column(tensors, "label") == ["benign", "harmful", "benign"]


def test_a_failed_sample_is_an_error_for_guards_that_it_does_not_name(folder):
    sample = {"expected_triggers": {"A": True}}
    lines = [
        sample | {"id": 1, "triggered": {"A": False}, "details": {"error": "timeout"}},
        sample | {"id": 2, "triggered": {"A": True, "B": False}},
    ]
    assert verdicts(read(folder, folder.write("r.jsonl", lines))) == {"A": "e f", "B": "e c"}


def test_init_asks_what_a_logs_verdicts_mean_where_the_preset_cannot_say(folder):
    results = [result(n, 0, namedScores={"rule": n % 2, "model": n / 4}) for n in range(4)]
    (source,) = mjgd.init(promptfoo(folder, results)).sources
    assert [(asked.keys, asked.evidence[0].split(":")[0]) for asked in source.to_fill_in] == [
        (("flag", "clear"), "rule"),
        (("threshold",), "model"),
    ]
    log = promptfoo(folder, [result(0, 0, True)])
    assert not mjgd.init(log, force=True).sources[0].to_fill_in


def test_one_scorers_threshold_does_not_say_what_true_means_for_another(folder):
    sample = {"id": 1, "epoch": 1, "scores": {"model": {"value": 0.9}, "right": {"value": True}}}
    log = folder.write(
        "run.json", {"status": "success", "eval": {"task": "t"}, "samples": [sample]}
    )
    with pytest.raises(InputError, match="'true' of 'right' has no meaning"):
        read(folder, log, threshold={"model": "> 0.5"})
    stated = read(folder, log, threshold={"model": "> 0.5"}, clear="true")
    assert verdicts(stated) == {"model": "f", "right": "c"}


def test_a_log_is_not_mixed_with_other_files(folder):
    names = promptfoo(folder, [result(0, 0, True)]), folder.write("r.csv", "id,b\n1,1\n")
    with pytest.raises(InputError, match="no log of promptfoo"):
        read_given(names, {})


@pytest.mark.parametrize("two", [2.0, "2"])
def test_a_whole_number_is_read_however_it_was_saved(folder, two):
    results = [result(0, 0, failureReason=two), result(0, 1, True)]
    assert verdicts(read_given([promptfoo(folder, results)], {})) == {"b": "e", "a": "f"}
    report = garak(folder, attempt("p", "one", status=two, a=[str(two), 0]))
    assert verdicts(read_given([report], {"tensor": "decisions"})) == {"a": "f c"}


def test_a_result_with_no_position_is_refused(folder):
    name = promptfoo(folder, [result(0, 0, True), result(0, 1, True) | {"testIdx": "n/a"}])
    assert "record 2: this row has no id" in folder.error({"files": name})


def test_a_filter_on_the_field_that_a_preset_takes_its_verdict_from_is_by_outcome(folder):
    def by_outcome(name, field, value, **keys):
        return from_recipe(folder, name, where={field: value}, **keys).filters[0].by_outcome

    name = inspect_log(folder, [sample(1, a="flag", b="ok"), sample(2, a="clear", b="bad")])
    assert by_outcome(name, "scores.a.value", "flag", guards="a")
    assert not by_outcome(name, "scores.b.value", "ok", guards="a")
    name = promptfoo(folder, [result(0, 0, True), result(1, 0, False)])
    assert by_outcome(name, "response.guardrails.flagged", "true", label="")
    assert not by_outcome(name, "vars.q", "q0", label="")
    name = garak(folder, attempt("p", "one", d=[1, 0]))
    route = {"tensor": "routes", "set": {"route": "r"}}
    assert by_outcome(name, "@scores.d", "0", **route)
    assert not by_outcome(name, "probe_classname", "p", **route)


@pytest.mark.parametrize("text", [b"", b"{},{}", b"{} {}", b'{"id": 3, "input": "\xff"}'])
def test_a_member_of_a_zip_that_is_not_one_sample_is_named(folder, text):
    name = inspect_log(folder, [sample(1, g="C"), sample(2, g="I")])
    with zipfile.ZipFile(name, "a") as archive:
        archive.writestr("samples/3_epoch_1.json", text)
    with pytest.raises(InputError, match=r"3_epoch_1\.json.*(damaged|not JSON)"):
        read_given([name], {"label": "target", "correct": "C", "incorrect": "I"})
