"""A decision for a pull request: Markdown, GitHub's annotations and JUnit XML."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from mjgd.render.blocks import Block, Checklist, Section, note_items
from mjgd.render.escaping import visible
from mjgd.render.lint import annotation, file_of, xml_text
from mjgd.render.writers.markdown import COMMENT_LENGTH
from mjgd.render.writers.markdown import markdown as markdown_of


@dataclass(frozen=True)
class Line:
    """One limit or rule of a decision."""

    name: str
    met: bool
    detail: str


@dataclass(frozen=True)
class Decision:
    """One packet, or one pair of runs, against what was asked of it."""

    path: str
    outcome: str  # in words
    passed: bool
    lines: Sequence[Line]
    notes: Sequence[str] = ()
    unchecked: bool = False


def not_checked(path: str, error: str) -> Decision:
    lines = [Line("input that can be checked", False, error.replace("\n", " "))]
    return Decision(path, "not checked", False, lines, unchecked=True)


def markdown(command: str, decisions: Sequence[Decision], details: Iterable[Block]) -> str:
    """Each decision as a table, and then the command's whole text, folded away."""
    blocks: list[Block] = []
    for decision in decisions:
        title = f"mjgd {command}, {decision.path}: {decision.outcome}"
        rows = [("met" if e.met else "NOT MET", e.name, e.detail) for e in decision.lines]
        checks = [Checklist("", rows)] if rows else []
        blocks.append(Section(title, [*checks, *note_items(decision.notes)]))
    if len(decisions) > 1:
        passed = sum(decision.passed for decision in decisions)
        blocks.insert(0, Section(f"{passed:,} of {len(decisions):,} pass", []))
    if rest := list(details):
        blocks.append(Section("In full", rest, folded=True))
    return markdown_of(blocks, longest=COMMENT_LENGTH)


def github(command: str, decisions: Sequence[Decision], details: Iterable[Block]) -> str:
    lines, title = [], f"mjgd {command}"
    for decision in decisions:
        file = file_of(Path(decision.path)).as_posix()
        lines += [
            annotation(
                "error", f"{decision.path}: {each.name}: {each.detail}", file=file, title=title
            )
            for each in decision.lines
            if not each.met
        ]
        lines += [annotation("notice", note, title=title) for note in decision.notes]
        level = "notice" if decision.passed else "error"
        lines.append(annotation(level, f"{decision.path}: {decision.outcome}", title=title))
    return "\n".join(lines)


def junit(command: str, decisions: Sequence[Decision], details: Iterable[Block]) -> str:
    """A suite for each decision. Its first case is the outcome, which fails if the command does."""
    suites = ElementTree.Element("testsuites", name=f"mjgd {command}")
    for decision in decisions:
        suite = ElementTree.SubElement(suites, "testsuite", name=visible(decision.path))
        outcome = Line(
            "outcome", decision.passed, " ".join([f"{decision.outcome}.", *decision.notes])
        )
        seen: Counter[str] = Counter()  # test reporters merge cases of one name
        for line in (outcome, *decision.lines):
            seen[line.name] += 1
            repeat = f" ({seen[line.name]})" if seen[line.name] > 1 else ""
            name, detail = (
                visible(f"{decision.path}: {line.name}{repeat}"),
                visible(line.detail),
            )
            case = ElementTree.SubElement(suite, "testcase", classname=f"mjgd.{command}", name=name)
            if line.met:
                ElementTree.SubElement(case, "system-out").text = detail
            else:
                tag = "error" if decision.unchecked else "failure"
                ElementTree.SubElement(case, tag, message=detail).text = detail
    for part in (suites, *suites):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            part.set(total, str(len(part.findall(f".//{tag}"))))
    return xml_text(suites)


FORMATS = {"markdown": markdown, "github": github, "junit": junit}
