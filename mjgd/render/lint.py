"""Findings for CI: SARIF, JUnit XML and GitHub's annotations."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from mjgd.model.catalogue import catalogue
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Validation
from mjgd.model.format.version import TOOL_VERSION
from mjgd.packet.files import is_zip
from mjgd.render.escaping import visible
from mjgd.render.text.summary import Headline, remarks


def _level(found: Finding) -> str:
    """A finding's level in CI. A hold fails the job, so it is an error."""
    return "warning" if found.severity == "warning" else "error"


def _text(found: Finding) -> str:
    place = f" ({found.place})" if found.place else ""
    return visible(f"{found.severity}: {found.message}{place}. Fix: {found.fix}")


def _relative(path: Path) -> Path:
    """A path as CI names it: from the working folder, if it lies under that."""
    inside = path.is_absolute() and path.is_relative_to(Path.cwd())
    return path.relative_to(Path.cwd()) if inside else path


def file_of(packet: Path) -> Path:
    """The file that stands for a whole packet."""
    return _relative(packet / DISCLOSURE_FILE if packet.is_dir() else packet)


def _location(validation: Validation, found: Finding) -> tuple[Path, int | None, int | None]:
    """A finding's file on disk, line and column. Within a zip it has no line or column."""
    root = _relative(Path(validation.path))
    if root.is_file() and is_zip(root):
        return root, None, None
    folder = root.parent if root.name == DISCLOSURE_FILE else root
    file = folder / (found.file or DISCLOSURE_FILE) if folder.is_dir() else root
    return file, found.line, found.column


def _hidden_repeats(validation: Validation) -> Iterator[str]:
    for code, hidden in validation.repeats_not_shown.items():
        yield visible(f"{validation.path}: {hidden:,} more of {code} are not shown")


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
        {"level": "note", "message": _message(n)} for v in validations for n in _hidden_repeats(v)
    ]
    notices += [{"level": "error", "message": _message(visible(error))}] if error else []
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
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", re.sub("[{}]", r"\g<0>\g<0>", text))}


def _result(validation: Validation, found: Finding) -> dict[str, Any]:
    path, line, column = _location(validation, found)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    # GitHub requires a region, so a finding on a whole file stands at its start.
    start = {"startLine": line or 1, "startColumn": column or 1}
    region = start | {"endLine": start["startLine"], "endColumn": start["startColumn"] + 1}
    return {
        "ruleId": found.code,
        "level": _level(found),
        "message": _message(_text(found)),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "properties": {"severity": found.severity, "verdict": validation.verdict},
    }


def junit(validations: Sequence[Validation]) -> str:
    verdicts = [validation.verdict for validation in validations]
    totals = {
        "name": "mjgd",
        "tests": str(len(verdicts)),
        "failures": str(verdicts.count("invalid") + verdicts.count("hold")),
        "errors": str(verdicts.count(None)),
    }
    suites = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(suites, "testsuite", totals)
    for validation in validations:
        name = visible(validation.path)
        case = ElementTree.SubElement(suite, "testcase", classname="mjgd.validate", name=name)
        lines = [f"{found.code}: {_text(found)}" for found in validation.findings]
        if validation.verdict == "valid":
            detail = ElementTree.SubElement(case, "system-out")
        else:
            first = validation.findings[0]
            path, line, _ = _location(validation, first)
            case.set("file", visible(path.as_posix()))
            if line:
                case.set("line", str(line))
            tag = "failure" if validation.verdict else "error"
            detail = ElementTree.SubElement(case, tag, type=first.code, message=_text(first))
        detail.text = "\n".join(
            [*lines, *_hidden_repeats(validation), visible(_summary(validation))]
        )
    return xml_text(suites)


def xml_text(suites: ElementTree.Element) -> str:
    ElementTree.indent(suites)
    xml = ElementTree.tostring(suites, encoding="unicode")
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        + xml.encode("ascii", "xmlcharrefreplace").decode()
    )


def github(validations: Sequence[Validation]) -> str:
    lines = []
    for validation in validations:
        for found in validation.findings:
            path, line, column = _location(validation, found)
            places = {"file": path.as_posix(), "line": line, "col": column, "title": found.code}
            lines.append(annotation(_level(found), _text(found), **places))
        notices = (*_hidden_repeats(validation), _summary(validation))
        lines += [annotation("notice", notice, title="mjgd") for notice in notices]
    return "\n".join(lines)


def _summary(validation: Validation) -> str:
    """The verdict and the first figures, in one line."""
    verdict = f"{validation.path}: {validation.verdict or 'not checked'}"
    if not ((results := validation.results) and results.summary):
        return verdict
    said = "; ".join(remarks(results))
    return ". ".join(
        [f"{verdict} ({said})" if said else verdict, *map(str, Headline(results).figures)]
    )


def annotation(level: str, message: str, **places: object) -> str:
    properties = ",".join(f"{k}={_escaped(str(v), '%:,')}" for k, v in places.items() if v)
    return f"::{level} {properties}::{_escaped(message, '%')}"


def _escaped(text: str, special: str) -> str:
    """Escape text for a GitHub annotation, so that it cannot start a workflow command."""
    return "".join(f"%{ord(c):02X}" if c in special else c for c in visible(text))


FORMATS = {"sarif": sarif, "junit": junit, "github": github}
