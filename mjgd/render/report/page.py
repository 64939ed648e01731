"""The page: one HTML file that runs no script and makes no request."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element

from mjgd.derivation.study import Study
from mjgd.model.format.version import TOOL_VERSION
from mjgd.render.blocks import Block, Paragraph, Section, Verbatim, code
from mjgd.render.report.additions import addition_blocks
from mjgd.render.report.canvas import plain_settings
from mjgd.render.report.declared import declared_facts
from mjgd.render.report.evidence import evidence_blocks
from mjgd.render.report.figure import pieces, sheet_for, shortened
from mjgd.render.report.formats import GENERATOR
from mjgd.render.report.inline_svg import Drawings
from mjgd.render.report.panels import interval_heading, panels_of
from mjgd.render.report.subject import Subject, headline_blocks, not_shown, verdict_block
from mjgd.render.report.tables import panel_table
from mjgd.render.text.contrasts import ablation_blocks, disagreement_blocks
from mjgd.render.text.findings import finding_blocks
from mjgd.render.text.guards import stack_blocks
from mjgd.render.text.routes import route_detail_blocks, route_tables
from mjgd.render.text.stacks import escalation_tables
from mjgd.render.writers.html import elements, html, tag

_POLICY = "default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'"
_META = {
    "generator": GENERATOR,
    "viewport": "width=device-width, initial-scale=1",
    "format-detection": "telephone=no, date=no, address=no, email=no",
}


def page(subject: Subject) -> str:
    drawings = Drawings()
    with plain_settings():
        sections = [section for section in _sections(subject, drawings) if section.blocks]
    dated = "" if subject.validation is None else f", with the verdict as of {subject.as_of}"
    written = f"Written by mjgd {TOOL_VERSION}{dated}. MJGD is a schema, not a standard."
    eyebrow = tag("p", "Minimum Joint Guardrail Disclosure", css="eyebrow")
    body = tag(
        "body",
        tag("header", eyebrow, tag("h1", subject.title), *elements([verdict_block(subject)], 2)),
        tag("main", *elements(sections, 2)),
        tag("footer", tag("p", written), css="quiet"),
    )
    root = tag("html", _head(subject.title, drawings.stylesheet), body, lang="en-GB")
    return f"<!DOCTYPE html>\n{html(root)}\n"


def _head(title: str, more_style: str) -> Element:
    style = tag("style")
    style.text = files(__package__).joinpath("page.css").read_text("utf-8") + more_style
    digest = base64.b64encode(hashlib.sha256(style.text.encode()).digest()).decode()
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY.format(digest)),
        *(Element("meta", name=name, content=content) for name, content in _META.items()),
        tag("title", title),
        style,
    )


def _sections(subject: Subject, drawings: Drawings) -> Iterator[Section]:
    yield Section("", list(headline_blocks(subject)), key="headline")
    if study := subject.study:
        results = study.results
        overview = [*route_tables(results), *stack_blocks(results), *escalation_tables(results)]
        yield Section("", overview, key="overview")
        yield Section("", [not_shown(study)], key="not-shown")
        yield Section("Results by stratum", list(_results(subject, study, drawings)), key="results")
        yield Section("What each guard adds", list(addition_blocks(study, drawings)), key="guards")
        yield Section("Gaps, costs and comparability", list(evidence_blocks(study)), key="evidence")
    yield Section("Findings", list(_findings(subject)), key="findings")
    about: list[Block] = []
    if study:
        caution = "These are the publisher's words. No check can show that they are true."
        declared: list[Block] = [Paragraph(caution, "quiet"), *declared_facts(study.declarations)]
        about.append(Section("Every declaration", declared, key="declarations", folded=True))
    if subject.command:
        rerun = list(_rerun(subject, subject.command))
        about.append(Section("Reproduce this page", rerun, key="reproduce", folded=True))
    yield Section("Where this comes from", about)


def _results(subject: Subject, study: Study, drawings: Drawings) -> Iterator[Block]:
    panels, interval, results = panels_of(study), interval_heading(study), study.results
    if not panels:
        return
    yield drawings.block(
        "Results by stratum. A table of the same numbers follows.",
        lambda width: pieces(sheet_for(panels, width, interval), panels, subject.note),
        role="main",
    )
    tables = [panel_table(study, panel) for panel in panels]
    role = "" if any(shortened(panel)[1] for panel in panels) else "repeats"  # not printed
    yield Section("The figure's numbers as a table", tables, role=role, folded=True)
    routes = [
        *route_detail_blocks(results),
        *disagreement_blocks(results),
        *ablation_blocks(results),
    ]
    if routes:
        yield Section("Routes and attacks in detail", routes, key="routes", folded=True)


def _findings(subject: Subject) -> Iterator[Block]:
    if subject.validation is not None and subject.findings:
        yield from finding_blocks(subject.validation, explained=True)
    for note in subject.study.results.notes if subject.study else ():
        yield Paragraph(f"Note: {note}", "quiet")


def _rerun(subject: Subject, command: str) -> Iterator[Block]:
    validation = subject.validation
    source = "recipe" if validation is None else "packet"
    yield Paragraph(
        f"Anyone can edit a page. To rely on this one, make it again from the {source}:"
    )
    yield Verbatim(command)
    if validation is not None and validation.digest:
        yield Paragraph(
            "The packet's digest is the SHA-256 of its disclosure, which lists the digest of "
            "every tensor:"
        )
        yield Verbatim(validation.digest)
    elif validation is not None:
        yield Paragraph("The packet has no digest: its disclosure was not read.")
    for tensor in getattr(subject.study.declarations, "tensors", ()) if subject.study else ():
        about = f"{tensor.path}: {tensor.access}, {tensor.rows:,} rows  "
        yield Paragraph((about, code(tensor.sha256)), "quiet")
