"""`mjgd.conformance`."""

import datetime
import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from mjgd.api.inputs import PathLike
from mjgd.api.keys import read_private_key
from mjgd.api.outputs import check_output
from mjgd.api.paths import as_path
from mjgd.api.validate import validate
from mjgd.checks.conformance import failed, judge
from mjgd.model.errors import InputError
from mjgd.model.format.suite import LEVELS, Case, CaseResult, Conformance, Index, Level
from mjgd.model.format.version import (
    FORMAT_VERSION,
    TOOL_VERSION,
    FormatVersion,
    is_later,
    known_version,
)
from mjgd.packet.atomic import write_file
from mjgd.packet.bundled import bundled, suite_digest
from mjgd.packet.strict_json import dump_json
from mjgd.trust.statement import record_envelope

_SECONDS_PER_CASE = 60


def conformance(
    *,
    command: str | Sequence[str] | None = None,
    level: Level = "full",
    only: Sequence[str] = (),
    implementation: str | None = None,
    record: PathLike | None = None,
    reject: str | None = None,
    key: PathLike | None = None,
    passphrase: str | None = None,
    force: bool = False,
    format_version: FormatVersion = FORMAT_VERSION,
) -> Conformance:
    """Run the conformance suite on mjgd, or on another validator.

    `command` runs the other validator, with `{}` for the packet; each case's flags are added at
    its end, and no shell is used. `only` keeps the cases whose id starts with one of its words.
    `record` is a file for a statement to publish, under the name `implementation`. It says
    `tested` if every case passed, and `rejected` if one failed or `reject` gives a reason.
    With the private key in the file `key`, the record is a signed DSSE envelope.
    `format_version` leaves out the cases that need a later version of the spec.
    """
    if level not in LEVELS:
        raise InputError(f"there is no level {level!r}", fix=f"Use one of {', '.join(LEVELS)}.")
    if record and only:
        raise InputError("a record covers a whole level", fix="Leave out --only.")
    if reject is not None and not reject.strip():
        raise InputError("the reason is empty", place="--reject", fix="Say why, or leave it out.")
    if (key or reject) and not record:
        raise InputError("there is no record to sign or to reject in", fix="Add --record FILE.")
    signer = read_private_key(key, passphrase) if key else None
    words = _words(command) if command is not None else None
    if record:
        programs = [word for word in words or () if os.path.isfile(word)]  # noqa: PTH113
        check_output(as_path(record, "record"), [key, programs], force=force)
    cases = [case for case in read_index().cases if set(case.requires) <= set(LEVELS[level])]
    cases = [case for case in cases if not is_later(case.since, known_version(format_version))]
    cases = [case for case in cases if case.id.startswith(tuple(only) or "")]
    if not cases:
        raise InputError(f"no case of the level {level} starts with {' or '.join(only)}")
    if words:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = tuple(pool.map(partial(_run_command, words), cases))
    else:
        results = tuple(map(run_here, cases))
    failures = sum(not result.passed for result in results)
    tally = f"{len(results) - failures} of {len(results)} cases of the level {level} passed."
    run = Conformance(
        suite_sha256=suite_digest(),
        implementation=implementation or (shlex.join(words) if words else f"mjgd {TOOL_VERSION}"),
        level=level,
        passed=not failures,
        outcome="rejected" if failures or reject else "tested",
        reason=f"{reject} {tally}" if reject else tally,
        date=datetime.date.today(),
        cases=results,
        format=format_version,
    )
    if record:
        statement = run.to_dict()
        if signer:
            statement = record_envelope(run.suite_sha256, statement).signed_with(signer).to_json()
        write_file(Path(record), dump_json(statement), replace=force)
    return run


def read_index() -> Index:
    return Index.model_validate_json((bundled("fixtures") / "index.json").read_bytes())


def _words(command: str | Sequence[str]) -> list[str]:
    try:
        # On Windows a backslash is part of a path, not an escape.
        text = command.replace(os.sep, "/") if isinstance(command, str) else shlex.join(command)
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"the command cannot be read: {error}", place="--command") from None
    if not any("{}" in word for word in words):
        fix = "Write it as 'their-validator {}'."
        raise InputError("the command has no {} for the packet", place="--command", fix=fix)
    return words


def _options(case: Case) -> dict[str, list[str]]:
    """The reader's options in this case, by the name of their flag."""
    paths: dict[str, Sequence[str | None]] = {
        "key": case.keys,
        "identity": case.identities,
        "controlled": [case.controlled],
    }
    options = {k: [str(bundled("fixtures") / p) for p in given if p] for k, given in paths.items()}
    options |= {
        "as_of": [str(case.as_of)],
        "require": [",".join(case.require)] if case.require else [],
    }
    return {name: values for name, values in options.items() if values}


def run_here(case: Case) -> CaseResult:
    given: dict[str, Any] = {k: v if len(v) > 1 else v[0] for k, v in _options(case).items()}
    validation = validate(bundled("fixtures") / case.packet, **given)
    results = validation.results.to_dict() if validation.results else {}
    return judge(case, {"packets": [validation.to_dict() | {"results": results}]})


def _run_command(words: list[str], case: Case) -> CaseResult:
    arguments = [word.replace("{}", str(bundled("fixtures") / case.packet)) for word in words]
    for name, values in _options(case).items():
        arguments += [part for value in values for part in (f"--{name.replace('_', '-')}", value)]
    try:
        run = subprocess.run(
            arguments, capture_output=True, stdin=subprocess.DEVNULL, timeout=_SECONDS_PER_CASE
        )
    except OSError as error:
        raise InputError(f"cannot run {words[0]}: {error.strerror}", place="--command") from None
    except subprocess.TimeoutExpired:
        return failed(case, f"no answer in {_SECONDS_PER_CASE} seconds")
    try:
        return judge(case, json.loads(run.stdout))
    except ValueError:
        said = (run.stderr or run.stdout).decode(errors="replace").strip()[-200:]
        return failed(case, f"it printed no JSON, and exited with {run.returncode}: {said}")
