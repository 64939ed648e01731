"""Results as GitHub's annotations."""

from collections.abc import Iterator, Sequence

from mjgd.render.ci import CiResult
from mjgd.render.escaping import visible
from mjgd.render.text.checklists import found_words


def annotations(command: str, results: Sequence[CiResult]) -> str:
    return "\n".join(line for result in results for line in _lines(f"mjgd {command}", result))


def _lines(title: str, result: CiResult) -> Iterator[str]:
    """Each finding at its place, an error for each unmet check, the notes and the outcome."""
    for found in result.findings:
        place = {"file": found.file.as_posix(), "line": found.line, "col": found.column}
        yield _annotation(found.level, found.text, **place, title=found.code)
    for check in (check for check in result.checks if not check.passed):
        message = f"{result.path}: {check.asked}: {found_words(check)}"
        yield _annotation("error", message, file=result.file.as_posix(), title=title)
    yield from (_annotation("notice", note, title=title) for note in result.notes)
    level = "notice" if result.status == "passed" or result.findings else "error"
    yield _annotation(level, f"{result.path}: {result.outcome}", title=title)


def _annotation(level: str, message: str, **places: object) -> str:
    properties = ",".join(f"{k}={_escaped(str(v), '%:,')}" for k, v in places.items() if v)
    return f"::{level} {properties}::{_escaped(message, '%')}"


def _escaped(text: str, special: str) -> str:
    """Escape text for an annotation, so that it cannot start a workflow command."""
    return "".join(f"%{ord(c):02X}" if c in special else c for c in visible(text))
