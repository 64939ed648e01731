"""The `eval_results*.jsonl` that OpenAI Guardrails' evaluation tool writes: a line per sample."""

from collections.abc import Sequence
from typing import Any

from mjgd.ingest.harnesses.base import FAILURE, PLACE, Harness, Keep, Log, Values, object_at
from mjgd.ingest.nested import as_text, entry
from mjgd.model.source import Source

EXPECTED, ANSWER_KEY = "@expected", "expected_triggers"


def _recognise(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(value.get(key), dict) for key in (ANSWER_KEY, "triggered")
    )


def _record(sample: dict[str, Any], place: str, guards: Sequence[str]) -> dict[str, Any]:
    """A sample. A check that failed is logged as not triggered, so its values are taken out."""
    triggered, details = object_at(sample, "triggered"), object_at(sample, "details")
    failed = [
        name
        for name in guards
        if (name not in triggered or entry(triggered, name) is not True)
        and (_has_error(details) or _has_error(object_at(details, name)))
    ]
    expected = {as_text(value) for value in object_at(sample, ANSWER_KEY).values()}
    return {
        **sample,
        "triggered": triggered | dict.fromkeys(failed),
        "details": details | {name: dict.fromkeys(object_at(details, name)) for name in failed},
        EXPECTED: "true" if "true" in expected else "false" if "false" in expected else "",
        FAILURE: {name: "error" if name in failed else "" for name in guards},
        PLACE: place,
    }


def _has_error(details: dict[str, Any]) -> bool:
    return details.get("error") not in (None, False)  # "" is an exception with no message


def _read(values: Values, keep: Keep) -> Log:
    samples = [(place, keep(s) if isinstance(s, dict) else {}) for place, s in values]
    guards = list(dict.fromkeys(name for _, s in samples for name in object_at(s, "triggered")))
    return Log([_record(sample, place, guards) for place, sample in samples], guards)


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
