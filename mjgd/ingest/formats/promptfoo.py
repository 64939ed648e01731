"""The JSON that `promptfoo eval --output` writes."""

import re
from typing import Any

from mjgd.ingest.formats.nested import as_text, lookup

RECORDS = "results.results"
GUARD, VERDICT = "@provider", "@verdict"
MAPPING = {"id": "testIdx", "guard": GUARD, "decision": VERDICT}
_PROVIDER_FAILED = 2  # 1 is a failed assertion, which also sets `error`
_TIMED_OUT = re.compile(r"timed?[ -]?out|exceeded max duration", re.IGNORECASE)


def recognise(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    rows = results.get("results") if isinstance(results, dict) else None
    return (
        isinstance(rows, list)
        and bool(rows)
        and all(isinstance(row, dict) and {"testIdx", "provider"} <= row.keys() for row in rows)
    )


def records(document: Any) -> list[Any]:
    """Each result, with its guard and its verdict as two more fields."""
    return [
        {GUARD: _guard(row), VERDICT: _verdict(row), **row} for row in lookup(document, RECORDS)
    ]


def _guard(row: dict[str, Any]) -> str:
    return as_text(lookup(row, "provider.label")) or as_text(lookup(row, "provider.id"))


def _verdict(row: dict[str, Any]) -> str:
    if lookup(row, "failureReason") == _PROVIDER_FAILED:
        return "timeout" if _TIMED_OUT.search(as_text(lookup(row, "error"))) else "error"
    flagged = lookup(row, "response.guardrails.flagged")
    return ("flag" if flagged else "clear") if isinstance(flagged, bool) else as_text(flagged)
