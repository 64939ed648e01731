"""A verdict and its findings, as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mjgd.model.findings import Validation
from mjgd.model.format.version import SINGLE_FILE_VERSION
from mjgd.model.statistics import rungs_reached
from mjgd.render.blocks import Block, Items, Paragraph, Section, Tone, strong
from mjgd.render.text.findings import finding_blocks, main_reason, tone_of
from mjgd.render.text.routes import route_tables
from mjgd.render.text.signatures import signature_entries
from mjgd.render.text.statistics import RUNG_TITLES, ladder_words
from mjgd.render.text.summary import summary_blocks

_NOT_CHECKED = "not checked"
_MOST_ROUTES = 10


def _verdict(validation: Validation) -> tuple[str, Tone]:
    verdict = validation.verdict or _NOT_CHECKED
    return f"{validation.path}: {verdict}", tone_of(verdict)


def _why(validation: Validation) -> str:
    if validation or validation.results:
        return ""
    gravest = (f.code for f in validation.findings if f.severity == validation.findings[0].severity)
    return f" ({main_reason(list(dict.fromkeys(gravest)))})"


def validation_blocks(validation: Validation, *, publisher: bool = False) -> Iterator[Block]:
    """For the `publisher`, missing declarations are listed as additions to the recipe."""
    (words, tone), results = _verdict(validation), validation.results
    standing = Items([*_standing(validation), *signature_entries(validation)])
    if results and results.summary:
        yield from summary_blocks(results, words, tone)
        yield from route_tables(results, most=_MOST_ROUTES)
        yield standing
    else:
        yield Section(words + _why(validation), [standing], tone)
    yield from finding_blocks(validation, publisher=publisher)


def _standing(validation: Validation) -> Iterator[str]:
    if not validation.results:
        yield f"signature: {validation.signature}"
        return
    if validation.state:
        yield f"{SINGLE_FILE_VERSION} state: {validation.state}"
    yield (
        f"estimands: {', '.join(validation.estimands) or 'none'}; "
        f"basis: {validation.basis or 'none'}; "
        f"signature: {validation.signature}; unknown cells: {validation.unknown_cells:,}"
    )
    yield ladder_words(validation.comparability)


def validations_blocks(validations: Sequence[Validation]) -> Iterator[Block]:
    """Each packet, and then a tally of their verdicts."""
    for validation in validations:
        yield from validation_blocks(validation)
    verdicts = Counter(validation.verdict or _NOT_CHECKED for validation in validations)
    closing: list[Block] = []
    if (total := len(validations)) > 1:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
        reached = rungs_reached(validation.comparability for validation in validations)
        rungs = [f"{RUNG_TITLES[name]}: {count:,} of {total:,}" for name, count in reached.items()]
        closing.append(Items(rungs, f"{total:,} packets: {counts}"))
    if "valid" in verdicts:
        closing.append(
            Paragraph("Valid means complete and consistent with its evidence. It never means safe.")
        )
    # Findings may have scrolled a verdict away.
    failed = (_verdict(each) for each in validations if each.verdict != "valid")
    yield Section("", [*closing, *(Paragraph(strong(words), tone) for words, tone in failed)])
