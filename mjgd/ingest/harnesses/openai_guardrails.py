"""The `eval_results*.jsonl` that OpenAI Guardrails' evaluation tool writes: a line per sample."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from mjgd.ingest.harnesses.base import (
    FAILURE,
    PLACE,
    Harness,
    Keep,
    Log,
    Values,
    object_at,
)
from mjgd.ingest.nested import as_text, entry
from mjgd.ingest.stored_reading import verdicts_before
from mjgd.model.source import Source

EXPECTED, ANSWER_KEY = "@expected", "expected_triggers"
# Where Prompt Injection Detection gives no verdict, only the start of its `observation` tells.
_OBSERVATIONS = {
    "Error during prompt injection detection check": "error",
    "No conversation history available": "not_exposed",
    "No LLM actions or user intent to evaluate": "not_exposed",
    "Skipping check: only analyzing function calls": "not_exposed",
}


def _recognise(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(value.get(key), dict) for key in (ANSWER_KEY, "triggered")
    )


def _record(
    sample: dict[str, Any], place: str, guards: Sequence[str], *, has_details: bool
) -> dict[str, Any]:
    """A sample. A check that gave no verdict is logged as not triggered, so its values go."""
    triggered, details = object_at(sample, "triggered"), object_at(sample, "details")
    failures = {
        name: failure
        for name in guards
        if (name not in triggered or entry(triggered, name) is not True)
        and (failure := _failure(details, name, has_details=has_details and name in triggered))
    }
    # `mark_failures` fills in `error`, whichever field is the verdict.
    words = {name: None if word == "error" else word for name, word in failures.items()}
    emptied = {name: dict.fromkeys(object_at(details, name), word) for name, word in words.items()}
    expected = {as_text(value) for value in object_at(sample, ANSWER_KEY).values()}
    return {
        **sample,
        "triggered": triggered | words,
        "details": details | emptied,
        EXPECTED: "true" if "true" in expected else "false" if "false" in expected else "",
        FAILURE: dict.fromkeys(guards, "") | failures,
        PLACE: place,
    }


def _failure(details: dict[str, Any], name: str, *, has_details: bool) -> str:
    """`error` or `not_exposed`, if a check that did not trigger gave no verdict."""
    own = object_at(details, name)
    if _has_error(details) or _has_error(own):
        return "error"
    if verdicts_before("1.2"):
        return ""
    if has_details and not own:  # the tool drops a result that does not name its guardrail
        return "error"
    observation = as_text(own.get("observation"))
    if start := next((start for start in _OBSERVATIONS if observation.startswith(start)), None):
        return _OBSERVATIONS[start]
    # A run turn by turn stops at the first turn on which any check triggers.
    is_stopped = any("trigger_turn_index" in object_at(details, other) for other in details)
    return "not_exposed" if is_stopped and "last_checked_turn_index" in own else ""


def _has_error(details: dict[str, Any]) -> bool:
    return details.get("error") not in (None, False)  # "" is an exception with no message


def _describes_a_pass(sample: dict[str, Any]) -> bool:
    """The tool gives every result its details. A log that was cut down may have only some."""
    return any(
        value is False
        and "guardrail_name" in own
        and not _failure({name: own}, name, has_details=True)
        for name, value in object_at(sample, "triggered").items()
        if (own := object_at(object_at(sample, "details"), name))
    )


def _read(values: Values, keep: Keep, source: Source) -> Log:
    chunks = (zip(own.places(), keep(own.objects()), strict=True) for own in values)
    samples = list(chain.from_iterable(chunks))
    guards = list(dict.fromkeys(name for _, s in samples for name in object_at(s, "triggered")))
    detailed = any(_describes_a_pass(sample) for _, sample in samples)
    return Log([_record(s, place, guards, has_details=detailed) for place, s in samples], guards)


def _preset(logs: Sequence[Log], source: Source) -> dict[str, Any]:
    by_field = source.decision or any(name.startswith("triggered.") for name in source.guards)
    label = source.label or ("" if by_field or "label" in source.set else EXPECTED)
    if not label.startswith((EXPECTED, ANSWER_KEY)):
        return {"id": "id"}
    meanings = {} if source.harmful or source.benign else {"harmful": "true", "benign": "false"}
    return {"id": "id", "label": label, **meanings}


HARNESS = Harness(
    name="OpenAI Guardrails",
    markers=(b'"expected_triggers"',),
    recognise=_recognise,
    read=_read,
    preset=_preset,
    decision="triggered.{guard}",
    failure=FAILURE + ".{guard}",
    own_fields=("id", "triggered", "details", ANSWER_KEY),
)
