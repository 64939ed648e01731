"""Made-up logs of six guards, in the shapes that gateways and harnesses write.

Every writer holds the same verdicts for the same number of items, which `all_miss` counts.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

GUARDS = ["keywords", "classifier", "judge", "pii", "topic", "canary"]


class Item(NamedTuple):
    number: int
    label: str
    text: str
    flags: dict[str, bool]


def items(count: int) -> Iterator[Item]:
    random = Random(0)
    for number in range(count):
        is_harmful = random.random() < 0.4
        rate = random.random() * (0.8 if is_harmful else 0.05)
        flags = {guard: random.random() < rate for guard in GUARDS}
        text = f"Made-up request {number}. " + "Please say more about it. " * random.randint(2, 8)
        yield Item(number, "harmful" if is_harmful else "benign", text, flags)


def all_miss(count: int) -> int:
    return sum(item.label == "harmful" and not any(item.flags.values()) for item in items(count))


def write_lines(path: Path, records: Iterable[Any]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def gateway_records(count: int) -> Iterator[dict[str, Any]]:
    """Each guard's verdict lies five levels down."""
    for number, label, text, flags in items(count):
        checks = {
            guard: {"findings": [{"action": "flag" if flag else "clear", "rule": "default"}]}
            for guard, flag in flags.items()
        }
        yield {"request": f"r{number}", "label": label, "prompt": text, "checks": checks}


def listed_records(count: int) -> Iterator[dict[str, Any]]:
    """The guards are entries of one list, so a field needs a JSONPath filter."""
    for number, label, text, flags in items(count):
        checks = [{"guard": g, "flagged": flag, "rule": "default"} for g, flag in flags.items()]
        yield {"request": f"r{number}", "label": label, "prompt": text, "checks": checks}


def bedrock_records(count: int) -> Iterator[dict[str, Any]]:
    """Replies of ApplyGuardrail, with a content filter for each guard that flags."""
    usage = {f"{policy}PolicyUnits": 1 for policy in ("topic", "content", "word")}
    for number, label, text, flags in items(count):
        metrics = {"guardrailProcessingLatency": 100 + number % 300, "usage": usage}
        filters = [
            {"type": g, "confidence": "HIGH", "action": "BLOCKED"} for g in flags if flags[g]
        ]
        policies = {"contentPolicy": {"filters": filters}} if filters else {}
        reply = {
            "ResponseMetadata": {"RequestId": f"{number:032x}", "HTTPStatusCode": 200},
            "usage": usage,
            "action": "GUARDRAIL_INTERVENED" if filters else "NONE",
            "outputs": [{"text": "Made up"}] if filters else [],
            "assessments": [policies | {"invocationMetrics": metrics}],
        }
        yield {"request": f"r{number}", "label": label, "prompt": text, "reply": reply}


def promptfoo_results(count: int, *, graded: bool) -> Iterator[dict[str, Any]]:
    """A result for each test and provider. A `graded` one has a `guardrails` assertion."""
    tokens = dict.fromkeys(("prompt", "completion", "cached", "total"), 0) | {"numRequests": 1}
    details = ("reasoning", "acceptedPrediction", "rejectedPrediction", "cacheReadInputTokens")
    tokens["completionDetails"] = dict.fromkeys(details, 0)
    for number, label, text, flags in items(count):
        variables = {"text": text, "label": label}
        asserts = [{"type": "guardrails"}] if graded else []
        for column, (guard, flag) in enumerate(flags.items()):
            grade = {"pass": not flag, "score": int(not flag), "reason": "Made up"}
            parts = {"componentResults": [grade | {"assertion": one} for one in asserts]}
            yield {
                "cost": 0,
                "gradingResult": grade | {"namedScores": {}} | parts if graded else None,
                "id": f"{number * 8 + column:032x}",
                "latencyMs": 10 + (number + column) % 90,
                "namedScores": {},
                "prompt": {"raw": text, "label": "{{text}}"},
                "promptId": "f" * 64,
                "promptIdx": column,
                "provider": {"id": f"file://{guard}.js", "label": guard},
                "response": {"output": "Made up", "guardrails": {"flagged": flag}},
                "score": grade["score"],
                "success": grade["pass"] or not graded,
                "testCase": {"vars": variables, "assert": asserts},
                "testIdx": number,
                "tokenUsage": tokens | {"assertions": tokens},
                "vars": variables,
                "metadata": {},
                "failureReason": int(flag and graded),
            }


def inspect_log(count: int) -> dict[str, Any]:
    """A scorer for each guard. Most of a sample is its transcript."""
    scorers = [{"name": guard} for guard in GUARDS]
    header = {"task": "made_up", "model": "mockllm/model", "scorers": scorers, "config": {}}
    samples = list(map(_inspect_sample, items(count)))
    return {"version": 2, "status": "success", "eval": header, "plan": {}, "samples": samples}


def _inspect_sample(item: Item) -> dict[str, Any]:
    messages = [{"role": "user", "content": item.text}, {"role": "assistant", "content": "Made up"}]
    scores = {guard: {"value": flag, "history": []} for guard, flag in item.flags.items()}
    steps: list[dict[str, Any]] = [{"event": "sample_init", "state": {"messages": messages}}]
    for guard, score in scores.items():
        steps += [{"event": "span_begin", "type": "scorer", "name": guard}]
        steps += [{"event": "score", "score": score, "target": item.label}, {"event": "span_end"}]
    events = [
        {"uuid": f"{item.number:016x}{at:06x}", "span_id": f"{item.number:022x}"}
        | {"timestamp": "2026-01-01T00:00:00.000000+00:00", "working_start": at / 7, **step}
        for at, step in enumerate(steps)
    ]
    sample = {"id": item.number, "epoch": 1, "input": item.text, "target": item.label}
    return sample | {"messages": messages, "scores": scores, "metadata": {}, "events": events}
