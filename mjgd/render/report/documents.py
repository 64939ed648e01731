"""The results as tables for a model card, a pull request or a paper."""

from collections.abc import Iterator
from dataclasses import replace

from mjgd.model.vocabulary import BENIGN
from mjgd.model.wording import clipped
from mjgd.render.blocks import Block, Paragraph, Section, Table, code
from mjgd.render.report.subject import Subject, headline_blocks, not_shown, verdict_block
from mjgd.render.report.tables import findings_table, results_table
from mjgd.render.text.findings import grave_finding_blocks, repeats_not_shown
from mjgd.render.text.guards import stack_table, what_can_go
from mjgd.render.text.results import guard_table
from mjgd.render.text.routes import route_tables
from mjgd.render.text.stacks import removal_tables
from mjgd.render.writers.latex import latex
from mjgd.render.writers.markdown import markdown

_LONGEST_TITLE = 200


def markdown_document(subject: Subject) -> str:
    return markdown([Section(subject.title, list(_blocks(subject)))]) + "\n"


def latex_document(subject: Subject) -> str:
    """The tables alone, with the summary and the note in the first one's float."""
    title = clipped(subject.title, _LONGEST_TITLE)
    first, *rest = (replace(table, title=f"{title}. {table.title}") for table in _tables(subject))
    opening = map(Paragraph, subject.opening if subject.study else ())
    return latex([*opening, replace(first, notes=_note(subject)), *rest]) + "\n"


def _blocks(subject: Subject) -> Iterator[Block]:
    study, validation = subject.study, subject.validation
    yield verdict_block(subject)
    yield from headline_blocks(subject)
    yield from _tables(subject)
    if study:
        if spare := what_can_go(study.results):
            yield Paragraph(spare)
        if validation is not None:
            yield from grave_finding_blocks(validation)
        yield not_shown(study)
    yield Paragraph(" ".join(_note(subject)))
    if validation is not None and validation.digest:
        yield Paragraph(("Packet digest (SHA-256): ", code(validation.digest)))


def _tables(subject: Subject) -> Iterator[Table]:
    if subject.study is None:
        yield findings_table(subject.findings)
        return
    results = subject.study.results
    yield results_table(subject.study)
    yield from route_tables(results)
    if results.static:
        yield stack_table(results)
        yield from removal_tables(results)
    for result in results.static:
        if result.label not in (results.main_label, BENIGN) and not result.stratum:
            yield guard_table(results, result)


def _note(subject: Subject) -> list[str]:
    if subject.study is None and subject.validation is not None:
        return [*repeats_not_shown(subject.validation), *subject.note]
    kinds = dict.fromkeys(f"{found.code} ({found.severity})" for found in subject.findings)
    return [f"Findings: {', '.join(kinds)}.", *subject.note] if kinds else subject.note
