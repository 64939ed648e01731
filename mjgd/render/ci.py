"""What a CI job is told of each packet: as JUnit, annotations, SARIF or a comment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mjgd.model.decisions.check import Check
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Validation
from mjgd.packet.files import is_zip
from mjgd.render.blocks import Block, Section, note_items
from mjgd.render.text.checklists import checklist
from mjgd.render.text.findings import repeats_not_shown
from mjgd.render.text.summary import Headline, remarks


@dataclass(frozen=True)
class PlacedFinding:
    """A finding as one line, with its place on disk. In a zip it has no line or column."""

    code: str
    level: Literal["warning", "error"]  # a hold fails the job, so it is an error
    text: str
    file: Path
    line: int | None
    column: int | None


@dataclass(frozen=True)
class CiResult:
    """One packet, or one pair of runs, against what was asked of it."""

    path: str
    status: Literal["passed", "failed", "unchecked"]
    outcome: str  # in words
    checks: Sequence[Check] = ()
    findings: Sequence[PlacedFinding] = ()
    notes: Sequence[str] = ()

    @property
    def file(self) -> Path:
        """The file that stands for the whole packet."""
        packet = _relative(Path(self.path))
        return packet / DISCLOSURE_FILE if packet.is_dir() else packet


def not_checked(path: str, error: str) -> CiResult:
    check = Check("input", "input that can be checked", "not_met", error.replace("\n", " "))
    return CiResult(path, "unchecked", "not checked", [check])


def validation_result(validation: Validation) -> CiResult:
    """A verdict with its first figures, and its findings."""
    outcome: str = validation.verdict or "not checked"
    if (results := validation.results) and results.summary:
        said = "; ".join(remarks(results))
        figures = map(str, Headline(results).figures)
        outcome = ". ".join([f"{outcome} ({said})" if said else outcome, *figures])
    return CiResult(
        validation.path,
        "passed" if validation else "failed" if validation.verdict else "unchecked",
        outcome,
        findings=[placed(validation, found) for found in validation.findings],
        notes=[f"{validation.path}: {note}" for note in repeats_not_shown(validation)],
    )


def placed(validation: Validation, found: Finding) -> PlacedFinding:
    level: Literal["warning", "error"] = "warning" if found.severity == "warning" else "error"
    place = f" ({found.place})" if found.place else ""
    text = f"{found.severity}: {found.message}{place}. Fix: {found.fix}"
    root = _relative(Path(validation.path))
    if root.is_file() and is_zip(root):
        return PlacedFinding(found.code, level, text, root, None, None)
    folder = root.parent if root.name == DISCLOSURE_FILE else root
    file = folder / (found.file or DISCLOSURE_FILE) if folder.is_dir() else root
    return PlacedFinding(found.code, level, text, file, found.line, found.column)


def _relative(path: Path) -> Path:
    """A path as CI names it: from the working folder, if it lies under that."""
    inside = path.is_absolute() and path.is_relative_to(Path.cwd())
    return path.relative_to(Path.cwd()) if inside else path


def comment_blocks(
    command: str, results: Sequence[CiResult], details: Iterable[Block]
) -> Iterable[Block]:
    """For a pull request: each result's checks, and then the command's whole text, folded away."""
    if len(results) > 1:
        passed = sum(result.status == "passed" for result in results)
        yield Section(f"{passed:,} of {len(results):,} pass", [])
    for result in results:
        checks = [checklist(result.checks)] if result.checks else []
        title = f"mjgd {command}, {result.path}: {result.outcome}"
        yield Section(title, [*checks, *note_items(result.notes)])
    if rest := list(details):
        yield Section("In full", rest, folded=True)
