"""The results as tables for a model card, a pull request or a paper."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mjgd.derivation.study import Study
from mjgd.model.errors import InputError
from mjgd.model.findings import InvalidPacketError
from mjgd.model.vocabulary import BENIGN
from mjgd.render.blocks import Block, Paragraph, Section, Table, code
from mjgd.render.escaping import latex as escaped
from mjgd.render.report.panels import panels_of
from mjgd.render.report.subject import Subject, headline_blocks, not_shown, verdict_block
from mjgd.render.report.tables import findings_table, panel_table
from mjgd.render.text.findings import grave_finding_blocks, repeats_not_shown
from mjgd.render.text.guards import stack_table, what_can_go
from mjgd.render.text.results import guard_table
from mjgd.render.text.routes import route_tables
from mjgd.render.text.stacks import removal_tables
from mjgd.render.writers.latex import latex
from mjgd.render.writers.markdown import markdown

_COUNT_COLUMNS = 4  # of a panel's table: the items, the count, the rate and its interval


def markdown_document(subject: Subject) -> str:
    return markdown([Section(subject.title, list(_blocks(subject)))]) + "\n"


def latex_document(subject: Subject) -> str:
    """Plain tables of the guards and the routes. The verdict and the versions are a comment."""
    name = re.sub("[^a-z0-9]+", "-", _id(subject).lower())[:40].strip("-")
    tables = [replace(table, key=f"tab:{name}-{table.key}") for table in _paper_tables(subject)]
    return latex(tables, comment=_note(subject)) + "\n"


def _paper_tables(subject: Subject) -> Iterator[Table]:
    if subject.study is None:
        rows = [[found.code, found.place] for found in subject.findings]
        yield Table(["Finding", "Place"], rows, "The packet is invalid", left=2, key="findings")
        return
    results = subject.study.results
    attested = ["The counts are attested by their publisher."] * (results.basis == "attested")
    if results.static:
        table = stack_table(results)
        kept = len(table.head) - len(table.minor)
        rules = results.summary.routes if results.summary else ()
        notes = [
            f"Route {route.name} blocks if {route.blocks_if}." for route in rules if route.blocks_if
        ]
        rows = [list(row[:kept]) for row in table.rows]
        yield replace(table, head=table.head[:kept], rows=rows, notes=[*notes, *attested])
        yield from _stratum_tables(subject.study, attested)
    yield from route_tables(results)


def _stratum_tables(study: Study, notes: list[str]) -> Iterator[Table]:
    """The misses and the burden of each stratum, where they were counted by stratum."""
    for panel in panels_of(study):
        by_stratum = any(row.reading and not row.total for s in panel.series for row in s.rows)
        if by_stratum and panel.key in ("static", "benign"):
            table = panel_table(study, panel)
            rows = [row[:_COUNT_COLUMNS] for row in table.rows]
            yield replace(table, head=table.head[:_COUNT_COLUMNS], rows=rows, notes=notes)


def _id(subject: Subject) -> str:
    return (subject.study and subject.study.declarations.identity.id) or "mjgd"


def bibtex_entry(subject: Subject) -> str:
    """A citation of a packet by its digest."""
    validation, study = subject.validation, subject.study
    if validation is None:
        fix = "Build the packet with `mjgd build`, and give that."
        raise InputError("only a packet has a digest to cite", place="--format", fix=fix)
    if study is None:
        raise InvalidPacketError(validation)
    identity = study.declarations.identity
    day = identity.released_on or identity.observed_on
    # The inner braces keep a title's capitals, and a publisher's name whole.
    fields = {
        "author": identity.publisher and f"{{{escaped(identity.publisher)}}}",
        "title": f"{{{escaped(subject.title)}}}",
        "year": day and day.year,
        "howpublished": "Minimum Joint Guardrail Disclosure",
        "note": rf"Packet SHA-256: \texttt{{{_breakable(str(validation.digest))}}}",
        "sha256": validation.digest,
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{mjgd-{str(validation.digest)[:12]},\n{lines}}}\n"


def _breakable(digest: str) -> str:
    return r"\allowbreak{}".join(re.findall(".{16}", digest))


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
    yield from (panel_table(subject.study, panel) for panel in panels_of(subject.study))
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
