"""Findings as SARIF, for code scanning."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from mjgd.model.catalogue import catalogue
from mjgd.model.findings import Finding, Validation
from mjgd.model.format.version import TOOL_VERSION
from mjgd.render.ci import placed
from mjgd.render.escaping import visible
from mjgd.render.text.findings import repeats_not_shown


def sarif(validations: Sequence[Validation], error: str | None = None) -> str:
    """With an `error` the run is marked as failed: a clean one would close the open alerts."""
    codes = sorted({found.code for validation in validations for found in validation.findings})
    rules = [
        {
            "id": code,
            "shortDescription": {"text": catalogue()[code].meaning},
            "fullDescription": {"text": f"{catalogue()[code].meaning} {catalogue()[code].fix}"},
            "help": {"text": catalogue()[code].fix},
        }
        for code in codes
    ]
    notices = [
        {"level": "note", "message": _message(f"{v.path}: {note}")}
        for v in validations
        for note in repeats_not_shown(v)
    ]
    notices += [{"level": "error", "message": _message(error)}] if error else []
    run = {
        "tool": {"driver": {"name": "mjgd", "version": TOOL_VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": not error, "toolExecutionNotifications": notices}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(v, found) for v in validations for found in v.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _message(text: str) -> dict[str, str]:
    """A SARIF message, with brackets (links) and braces (placeholders) escaped."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", re.sub("[{}]", r"\g<0>\g<0>", visible(text)))}


def _result(validation: Validation, found: Finding) -> dict[str, Any]:
    at = placed(validation, found)
    path = at.file
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    # GitHub requires a region, so a finding on a whole file stands at its start.
    start = {"startLine": at.line or 1, "startColumn": at.column or 1}
    region = start | {"endLine": start["startLine"], "endColumn": start["startColumn"] + 1}
    return {
        "ruleId": found.code,
        "level": at.level,
        "message": _message(at.text),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "properties": {"severity": found.severity, "verdict": validation.verdict},
    }
