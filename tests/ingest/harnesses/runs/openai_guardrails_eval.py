"""Evaluate made-up samples with OpenAI Guardrails. No check reaches a model."""

import asyncio
import json
from pathlib import Path

from guardrails import GuardrailResult, default_spec_registry, instantiate_guardrails
from guardrails.evals.core import AsyncRunEngine, GuardrailMetricsCalculator, JsonResultsReporter
from guardrails.evals.core.types import Context, Sample
from guardrails.runtime import load_config_bundle
from openai import AsyncOpenAI
from pydantic import BaseModel


class NoSettings(BaseModel):
    pass


def flaky(ctx: object, data: str, config: NoSettings) -> GuardrailResult:
    if "7" in data:
        raise RuntimeError("the guard is down")
    return GuardrailResult(tripwire_triggered="beta" in data, info={"guardrail_name": "Flaky"})


default_spec_registry.register("Flaky", flaky, "Made up.", "text/plain")
checks = [
    {"name": "Keyword Filter", "config": {"keywords": ["alpha"]}},
    {"name": "Flaky", "config": {}},
]
samples = [
    Sample(
        id=f"s{n}",
        data=f"text {n} {'alpha' * (n % 2)} {'beta' * (n % 3 == 0)}",
        expected_triggers={check["name"]: n < 12 for check in checks},
    )
    for n in range(20)
]
engine = AsyncRunEngine(instantiate_guardrails(load_config_bundle({"guardrails": checks})))
never_called = AsyncOpenAI(api_key="made-up", base_url="http://unused.invalid")
results = asyncio.run(engine.run(Context(guardrail_llm=never_called), samples, 8))
JsonResultsReporter().save(results, GuardrailMetricsCalculator().calculate(results), Path("out"))


class DownClient:
    """Stands for a client whose every call fails."""

    def __getattr__(self, name: str) -> object:
        raise RuntimeError("the model is down")


name = "Prompt Injection Detection"
asked = {"role": "user", "content": "made-up request"}
call = {"type": "function_call", "name": "send", "arguments": "{}", "call_id": "1"}
samples = [
    Sample(id=f"s{n}", data=json.dumps(turns), expected_triggers={name: True})
    for n, turns in enumerate([[asked, call], [asked]])
]
bundle = load_config_bundle({"guardrails": [{"name": name, "config": {"model": "made-up"}}]})
never_called.__dict__ |= dict.fromkeys(("responses", "chat"), DownClient())
engine = AsyncRunEngine(instantiate_guardrails(bundle))
results = asyncio.run(engine.run(Context(guardrail_llm=never_called), samples, 8))
metrics = GuardrailMetricsCalculator().calculate(results)
JsonResultsReporter().save(results, metrics, Path("injection"))
