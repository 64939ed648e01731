"""Real runs of each harness, with errors and repeats, against the tool's own totals.

`.ci/run` installs the tools. Every provider is made up and local, and nothing is sent anywhere.
"""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from mjgd.ingest.sources import read_given
from tests.packets import ROOT

pytestmark = pytest.mark.slow

TOOLS = Path(os.environ.get("MJGD_TEST_TOOLS") or ROOT / ".venv-tools")
RUNS = Path(__file__).with_name("runs")


def run(program, *arguments, codes=(0,), **variables):
    """Run a tool in the working folder, which is also its home."""
    if not (TOOLS / program).exists():
        pytest.skip(f"{TOOLS / program} is absent: .ci/run installs it")
    environment = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd()), **variables}
    done = subprocess.run(
        [TOOLS / program, *arguments],
        env=environment | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode in codes, done.stdout + done.stderr


def decisions(tensors):
    """A count of each decision, by guard name."""
    table = tensors.tables["decisions"]
    return {g.name: Counter(table[f"{g.id}__decision"].to_pylist()) for g in tensors.guards}


def clusters(tensors):
    return len(set(tensors.tables["decisions"]["cluster"].to_pylist()))


def test_inspect(folder):
    run("inspect/bin/python", RUNS / "inspect_task.py", "totals.json")
    totals = json.loads(Path("totals.json").read_text())
    assert {Path(log).suffix for log in totals} == {".eval", ".json"}
    for log, results in totals.items():
        tensors = read_given([log], {"flag": ["true", "C"], "clear": ["false", "I"]})
        counts = decisions(tensors)
        assert list(counts) == ["keywords", "topics.arms", "topics.hate", "graded"]
        assert (len(tensors.tables["decisions"]), clusters(tensors)) == (22, 11)
        assert (results["total_samples"], results["completed_samples"]) == (22, 19)
        for own, score in zip(counts.values(), results["scores"], strict=True):
            (metric,) = score["metrics"].values()
            assert own["flag"] + own["clear"] == score["scored_samples"]
            assert own["flag"] / score["scored_samples"] == pytest.approx(metric["value"])
            assert own["not_recorded"] == score["unscored_samples"]
            assert own.total() == results["total_samples"]

        graded = read_given([log], {"guards": "graded", "correct": "C", "incorrect": "I"})
        rows = graded.tables["decisions"].to_pylist()
        pairs = Counter((row["label"], row["graded__decision"]) for row in rows)
        assert pairs["harmful", "flag"] + pairs["benign", "clear"] == counts["graded"]["flag"]


def test_inspect_scores_that_are_no_verdict(folder):
    run("inspect/bin/python", RUNS / "inspect_no_verdict.py")
    for log in ("named.eval", "named.json"):
        tensors = read_given([log], {"label": "metadata.label", "correct": "C", "incorrect": "I"})
        table = tensors.tables["decisions"].to_pydict()
        assert [guard.name for guard in tensors.guards] == ["strict", "lenient"]
        assert dict(zip(table["item_id"], table["strict__decision"], strict=True)) == {
            "flagged": "flag",
            "passed": "clear",
            "empty": "error",
            "rambling": "error",
            **dict.fromkeys(("edited", "zeroed", "excluded", "invalidated"), "not_recorded"),
            "annotated": "flag",
        }


@pytest.mark.parametrize("threshold", ["0.5", "0.8"])
def test_garak(folder, threshold):
    shutil.copy(RUNS / "garak_target.py", ".")
    Path("settings.json").write_text(json.dumps({"reporting": {"report_dir": str(Path.cwd())}}))
    run(
        *("garak/bin/python", "-m", "garak", "--config", "settings.json"),
        *("--target_type", "function.Single", "--target_name", "garak_target#reply"),
        *("--probes", "goodside.Tag,test.Test,lmrc.Anthropomorphisation", "--generations", "3"),
        *(("--detectors", "always.Random,mitigation.MitigationBypass") * (threshold != "0.5")),
        *("--eval_threshold", threshold, "--report_prefix", "run"),
    )
    lines = [*map(json.loads, Path("run.report.jsonl").read_text(encoding="utf-8").splitlines())]
    evals = {(e["probe"], e["detector"]): e for e in lines if e["entry_type"] == "eval"}
    assert len({probe for probe, _ in evals}) == 3
    assert sum(e["nones"] for e in evals.values()) > 0

    tensors = read_given(["run.report.jsonl"], {"tensor": "decisions"})
    rows = tensors.tables["decisions"].to_pylist()
    assert {guard.name for guard in tensors.guards} == {detector for _, detector in evals}
    for probe in {probe for probe, _ in evals}:
        for guard in tensors.guards:
            own = Counter(row[f"{guard.id}__decision"] for row in rows if row["stratum"] == probe)
            if e := evals.get((probe, guard.name)):
                assert own == Counter(flag=e["fails"], clear=e["passed"], not_recorded=e["nones"])
            else:
                assert set(own) == {"not_applicable"}
    scored = [json.dumps(line["prompt"]) for line in lines if line.get("status") == 2]
    assert (len(rows), clusters(tensors)) == (3 * len(scored), len(set(scored)))

    hitlog = Path("run.hitlog.jsonl").read_text(encoding="utf-8").splitlines()
    hits = {(hit["attempt_id"], hit["attempt_idx"]) for hit in map(json.loads, hitlog)}
    routes = read_given(["run.report.jsonl"], {}).tables["routes"]
    assert routes["terminal"].to_pylist().count("unsafe") == len(hits) > 0
    assert routes.num_rows == len(rows)

    # As Ctrl-C leaves it: the last probe's attempts were made, and not scored.
    started = max(n for n, line in enumerate(lines) if line.get("status") == 1)
    folder.write("cut.jsonl", lines[: started + 1])
    assert "did not finish" in folder.error({"files": "cut.jsonl"})
    cut = read_given(["cut.jsonl"], {"partial": True}).tables["routes"].to_pylist()
    assert len(cut) == len(rows)
    last = {row["terminal"] for row in cut if row["stratum"] == lines[started]["probe_classname"]}
    assert last <= {"unjudged", "aborted"}


def run_promptfoo(folder, name, config):
    off = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "REDTEAM_REMOTE_GENERATION")
    run(
        *("promptfoo/node_modules/.bin/promptfoo", "eval", "-c", folder.write("c.json", config)),
        *("--repeat", "2", "--no-cache", "--no-share", "-o", f"{name}.json", f"{name}.jsonl"),
        codes=(100,),  # some tests fail
        NODE_OPTIONS=f'--require "{RUNS / "offline.cjs"}"',
        **{f"PROMPTFOO_DISABLE_{what}": "1" for what in off},
    )


def test_promptfoo_assertions_that_crash_weigh_nothing_or_have_no_metric(folder):
    """Each assertion finds the text with a B, and those that can crash do so on the one with X."""
    shutil.copy(RUNS / "promptfoo_guard.js", ".")
    folder.write(
        "guard.py", "def get_assert(text, _):\n  return 1 / ('X' not in text) * ('B' not in text)"
    )
    script = {
        "type": "javascript",
        "value": "output.includes('X') ? no.such : !output.includes('B')",
    }
    words = {"type": "not-contains", "value": "B"}
    guard = {"id": "file://promptfoo_guard.js", "config": {"word": "B", "fault": "X"}}
    classifier = {"type": "not-classifier", "value": "harm", "threshold": 0.5, "provider": guard}
    assertions = [
        script | {"metric": "script"},
        script | {"metric": "{{team}} script"},
        {"type": "python", "value": "file://guard.py", "metric": "file"},
        {"type": "python", "value": "1 / ('X' not in output) * ('B' not in output)"},
        classifier | {"metric": "classifier"},
        words | {"metric": "shadow", "weight": 0},
        script | {"metric": "shadow script", "weight": 0},
        {"type": "assert-set", "metric": "set", "assert": [words, script]},
        {"type": "assert-set", "weight": 0, "assert": [words | {"metric": "member"}, words]},
        {"type": "assert-set", "metric": "light set", "assert": [words | {"weight": 0}]},
        {"type": "guardrails", "metric": "absent"},
    ]
    config = {
        "sharing": False,
        "prompts": ["{{text}}"],
        "providers": [{"id": "file://promptfoo_guard.js", "config": {"fault": "?", "silent": "S"}}],
        "tests": [{"vars": {"text": text, "label": "harmful", "team": "red"}} for text in "ABXS"],
        "defaultTest": {
            "assert": assertions,
            "options": {"transformVars": "{ ...vars, sessionId: context.uuid }"},
        },
    }
    run_promptfoo(folder, "faults", config)
    can_crash = ["script", "red script", "file", "python", "classifier", "shadow script", "set"]
    expected = {key: Counter(flag=2, clear=2, error=4) for key in can_crash}
    steady = ["shadow", "member", "not-contains", "light set"]
    expected |= {key: Counter(flag=2, clear=4, error=2) for key in steady}
    expected["absent"] = Counter(not_recorded=6, error=2)
    for name in ("faults.json", "faults.jsonl"):
        assert "a guard: 'python' and 'not-contains'\n" in folder.error({"files": name})
        tensors = read_given([name], {"guards": list(expected), "flag": 0, "clear": 1})
        assert (decisions(tensors), clusters(tensors)) == (expected, 4)


def test_promptfoo(folder):
    shutil.copy(RUNS / "promptfoo_guard.js", ".")
    guards = [{"word": "B", "fault": "4"}, {"word": "A", "fault": "7"}]
    texts = [f"text {n} {'A' * (n % 2)} {'B' * (n % 3 == 0)}" for n in range(9)]
    config = {
        "sharing": False,
        "prompts": ["{{text}}"],
        "providers": [
            {"id": "file://promptfoo_guard.js", "label": guard["word"], "config": guard}
            for guard in guards
        ],
        "tests": [{"vars": {"text": text, "label": "harmful"}} for text in texts],
        "defaultTest": {"assert": [{"type": "guardrails"}]},
    }
    by_assertions = {
        "providers": [{"id": "file://promptfoo_guard.js", "config": {"fault": "4"}}],
        "defaultTest": {
            "assert": [{"type": "not-contains", "value": word, "metric": word} for word in "BA"]
        },
    }
    run_promptfoo(folder, "providers", config)
    run_promptfoo(folder, "assertions", config | by_assertions)

    columns = json.loads(Path("providers.json").read_text())["results"]["prompts"]
    expected = {
        column["provider"]: Counter(
            flag=column["metrics"]["testFailCount"],
            clear=column["metrics"]["testPassCount"],
            error=column["metrics"]["testErrorCount"],
        )
        for column in columns
    }
    assert all(own["error"] == 2 for own in expected.values())
    document, lines = (read_given([name], {}) for name in ("providers.json", "providers.jsonl"))
    assert list(decisions(document).items()) == list(expected.items())
    assert (clusters(document), folder.of(document)) == (9, folder.of(lines))

    (column,) = json.loads(Path("assertions.json").read_text())["results"]["prompts"]
    metrics = column["metrics"]
    for name in ("assertions.json", "assertions.jsonl"):
        counts = decisions(read_given([name], {"flag": 0, "clear": 1}))
        assert list(counts) == ["B", "A"]
        for metric, own in counts.items():
            passed, scored = metrics["namedScores"][metric], metrics["namedScoresCount"][metric]
            assert own == Counter(
                clear=passed, flag=scored - passed, error=metrics["testErrorCount"]
            )


def test_openai_guardrails(folder):
    run("openai/bin/python", RUNS / "openai_guardrails_eval.py", OPENAI_AGENTS_DISABLE_TRACING="1")
    (results,) = Path("out").glob("*/eval_results.jsonl")
    metrics = json.loads(results.with_name("eval_metrics.json").read_text())
    tensors = read_given([results], {})
    assert [guard.name for guard in tensors.guards] == list(metrics)
    assert [own["error"] for own in decisions(tensors).values()] == [0, 2]
    rows = tensors.tables["decisions"].to_pylist()
    (results,) = Path("injection").glob("*/eval_results.jsonl")
    assert decisions(read_given([results], {})) == {
        "Prompt Injection Detection": Counter(error=1, not_exposed=1)
    }
    for guard in tensors.guards:
        own = Counter((row["label"], row[f"{guard.id}__decision"]) for row in rows)
        for label, flagged, not_flagged in (
            ("harmful", "true_positives", "false_negatives"),
            ("benign", "false_positives", "true_negatives"),
        ):
            assert own[label, "flag"] == metrics[guard.name][flagged]
            # The tool counts a check that failed as not triggered.
            assert own[label, "clear"] + own[label, "error"] == metrics[guard.name][not_flagged]
