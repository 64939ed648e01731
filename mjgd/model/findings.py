"""Findings, and the report that `validate` gives on one packet."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mjgd.model.catalogue import catalogue
from mjgd.model.catalogue.entry import Severity
from mjgd.model.decisions.summary import Summary
from mjgd.model.errors import Exit, MjgdError
from mjgd.model.format.version import FormatVersion
from mjgd.model.results import OPTIONAL, PRIVATE, Judgement, Record, Results, plain
from mjgd.model.signing import BoundProtocol, Signer, Statement
from mjgd.model.statistics import Rung
from mjgd.model.vocabulary import Basis, Estimand, SignatureState, Verdict

DISCLOSURE_FILE = "disclosure.json"


class RecipeLine(NamedTuple):
    """A line for a recipe, and where it goes."""

    text: str
    table: str = ""  # its header, such as `[[guards]]`
    name: str | None = None  # of one of several such tables


@dataclass(frozen=True)
class Finding(Record):
    """One thing that is wrong with a packet, or worth knowing about it."""

    code: str
    severity: Severity
    message: str
    fix: str
    file: str | None = field(default=None, metadata=OPTIONAL)  # within the packet
    pointer: str | None = field(default=None, metadata=OPTIONAL)
    line: int | None = field(default=None, metadata=OPTIONAL)
    column: int | None = field(default=None, metadata=OPTIONAL)
    row: int | None = field(default=None, metadata=OPTIONAL)  # of a tensor, counted from 1
    tensor_column: str | None = field(default=None, metadata=OPTIONAL)
    found: Any = field(default=None, metadata=OPTIONAL)
    expected: Any = field(default=None, metadata=OPTIONAL)
    # The version that added the check, which may be later than its code's.
    since: FormatVersion = field(default="1.0", metadata=PRIVATE, repr=False)
    # For a missing declaration: the line that makes it, and the publisher's reason for having none.
    recipe_line: RecipeLine | None = field(default=None, metadata=PRIVATE, repr=False)
    stated_reason: str | None = field(default=None, metadata=PRIVATE, repr=False)

    @property
    def place(self) -> str:
        """The place as people read it: `disclosure.json:12:5 /guards/0/version`."""
        position = f":{self.line}:{self.column}" if self.line else ""
        parts = [
            f"{self.file}{position}" if self.file else None,
            self.pointer,
            f"row {self.row}" if self.row else None,
            f"column {self.tensor_column}" if self.tensor_column else None,
        ]
        return " ".join(part for part in parts if part)


def finding(code: str, message: str, *, fix: str | None = None, **details: Any) -> Finding:
    """A finding with the catalogue's severity and fix; by default it points into the disclosure."""
    entry = catalogue()[code]
    if details.get("pointer") is not None:
        details.setdefault("file", DISCLOSURE_FILE)
    details.setdefault("since", entry.since)
    details = {key: plain(value) for key, value in details.items()}
    return Finding(code, entry.severity, message, fix or entry.fix, **details)


def missing_declaration(
    message: str, pointer: str, line: RecipeLine, reason: str | None = None
) -> Finding:
    named = "" if line.name is None else f" and name = {json.dumps(line.name, ensure_ascii=False)}"
    fix = f"In the recipe: {line.table and f'under {line.table}{named}, '}{line.text}"
    message += f": {reason}" if reason else ""
    found = finding("declaration-missing", message, fix=fix, pointer=pointer)
    return replace(found, recipe_line=line, stated_reason=reason)


def pointer_to(*path: str | int) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


@dataclass(frozen=True)
class Validation(Judgement):
    """The verdict on one packet, with what it rests on."""

    path: str
    verdict: Verdict | None  # None if it could not be checked: an unknown version, or a limit
    basis: Basis | None
    signature: SignatureState
    findings: tuple[Finding, ...]
    repeats_not_shown: Mapping[str, int]  # by code
    estimands: tuple[Estimand, ...]
    unknown_cells: int | None
    digest: str | None  # the SHA-256 of disclosure.json, which commits to every tensor
    comparability: tuple[Rung, ...] = ()  # the whole ladder; empty for an invalid packet
    results: Results | None = field(default=None, metadata=PRIVATE, repr=False)
    state: str | None = field(default=None, metadata=OPTIONAL)  # of an `mjgd/v1` single file
    signed_by: Signer | None = field(default=None, metadata=OPTIONAL)
    statements: tuple[Statement, ...] = ()
    protocol: BoundProtocol | None = field(default=None, metadata=OPTIONAL)
    format: FormatVersion | None = field(default=None, metadata=OPTIONAL)
    summary: Summary | None = field(default=None, metadata=OPTIONAL, compare=False)

    @property
    def exit_code(self) -> int:
        """What `mjgd validate` exits with for this packet."""
        exits = {"valid": Exit.OK, "invalid": Exit.INVALID, "hold": Exit.HOLD, None: Exit.UNUSABLE}
        return int(exits[self.verdict])


class InvalidPacketError(MjgdError):
    """A command that needs a sound packet was given an invalid one."""

    exit_code = Exit.INVALID

    def __init__(self, validation: Validation) -> None:
        self.validation = validation
        errors = [found for found in validation.findings if found.severity == "error"]
        lines = [f"\n  {found.code}: {found.message} ({found.place})" for found in errors[:5]]
        super().__init__(
            "the packet is invalid." + "".join(lines),
            place=validation.path,
            fix="`mjgd validate` lists every finding with its fix.",
        )


class Malformed(Exception):
    """Part of a packet cannot be read. `validate` reports the findings and goes on."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(findings[0].message)
        self.findings = findings
