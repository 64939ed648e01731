"""The subject of a report, and the verdict, headlines and notes that every format shares."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mjgd.derivation.rules.rule import may_ship
from mjgd.derivation.rules.wording import step_words
from mjgd.derivation.study import Examined, Study
from mjgd.model.findings import Finding, Validation
from mjgd.model.format.disclosure import Declarations
from mjgd.model.vocabulary import BENIGN, ESTIMAND_OF, HARMFUL
from mjgd.model.wording import clipped, listed, some
from mjgd.render.blocks import Block, Items, Paragraph, Section, Span, strong
from mjgd.render.report.panels import every_result, panels_of
from mjgd.render.text.findings import tone_of
from mjgd.render.text.sentences import BASIS_IN_WORDS
from mjgd.render.text.signatures import signature_entries
from mjgd.render.text.statistics import METHODS
from mjgd.render.text.summary import AT_MOST, Headline, remarks

NOT_DISCLOSED = "not disclosed"

_VERDICTS = {
    "valid": ("Valid", "Complete, and consistent with its evidence. That never means safe."),
    "hold": ("On hold", "Consistent with its evidence, but not enough to rely on."),
    "invalid": ("Invalid", "None of its numbers can be relied on, so none is shown."),
    None: ("Not validated", "Counted straight from the results. Only a packet has a verdict."),
}
_SIGNATURES = {
    "absent": "Nothing shows who made this, or that it is unaltered.",
    "unchecked": "It is signed, but no key has verified the signature.",
    "verified": "It matches a key given by whoever made this report.",
}
_CHANGES = {"operating_point": "operating point"}
_LONGEST_LIST = 360  # characters of versions in the figure's note, or of a definition
_MOST_GATED = 3


@dataclass(frozen=True)
class PageFact:
    key: str
    word: str
    meaning: str


@dataclass(frozen=True)
class Subject(Examined[Validation | None]):
    """The packet or recipe that a report is about."""

    as_of: datetime.date
    command: str | None  # that writes the page again; None for results in memory

    @property
    def title(self) -> str:
        identity = self.study.declarations.identity if self.study else None
        return (identity and (identity.title or identity.id)) or "Guardrail results"

    @property
    def headline(self) -> Headline | None:
        return Headline(self.study.results) if self.study else None

    @property
    def remarks(self) -> str:
        """What must be said beside the verdict, as sentences."""
        said = remarks(self.study.results) if self.study else []
        return " ".join(f"{each[0].upper()}{each[1:]}." for each in said)

    @property
    def opening(self) -> list[str]:
        """The verdict and the summary's figures and limits, a sentence each, for a caption."""
        lines = [f"{self.facts[0].word}. {self.remarks}".strip()]
        if headline := self.headline:
            lines += [f"Ships: {headline.ships}."] if headline.ships else []
            lines += [f"{figure}." for figure in headline.figures]
            for checklist in headline.checklists:
                entries = "; ".join(
                    f"{asked}: {outcome}" for outcome, asked, _ in checklist.entries
                )
                lines.append(f"{checklist.title}. {entries[0].upper()}{entries[1:]}.")
            lines += filter(None, [" ".join([*headline.why_ranges, *headline.cautions])])
        return lines

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.validation.findings if self.validation is not None else ()

    @property
    def facts(self) -> list[PageFact]:
        """The verdict, the basis and the signature."""
        facts = [PageFact("Verdict", *_VERDICTS[self.verdict])]
        if self.study:
            facts.append(_basis(self.study))
        if self.validation is not None:
            state = self.validation.signature
            facts.append(PageFact("Signature", state.capitalize(), _SIGNATURES[state]))
        return facts

    @property
    def standing(self) -> str:
        return "; ".join(f"{fact.key.lower()}: {fact.word.lower()}" for fact in self.facts)

    @property
    def note(self) -> list[str]:
        """The caption of a figure or table: versions, interval methods and the verdict."""
        digest = None if self.validation is None else self.validation.digest
        origin = f"{self.standing}{f'; packet {digest[:16]}' if digest else ''}."
        if self.validation is None:
            origin = _VERDICTS[None][1]
        versions = list(versions_and_drift(self.study.declarations)) if self.study else []
        cautions = _interval_notes(self.study) if self.study else []
        return [*versions, *cautions, origin[0].upper() + origin[1:]]


def verdict_block(subject: Subject) -> Section:
    """The verdict with its remarks, and what it means."""
    verdict, tone = subject.facts[0], tone_of(subject.verdict) if subject.verdict else ""
    more = (" ", Span("See what to ask for.", link="findings")) if subject.verdict == "hold" else ()
    lines = [
        Paragraph((strong(f"{verdict.word}."), f" {subject.remarks}".rstrip())),
        Paragraph((verdict.meaning, *more), "quiet"),
    ]
    return Section("", lines, "caution" if subject.remarks else tone, role="verdict")


def headline_blocks(subject: Subject) -> Iterator[Block]:
    """The summary of a packet that has results, then its basis and signatures."""
    if subject.study and (headline := subject.headline):
        identity = subject.study.declarations.identity
        publisher = Span(identity.publisher or NOT_DISCLOSED, "typed")
        party = f" ({identity.party} party)" if identity.party else ""
        card = headline.scorecard
        yield replace(card, about=[*_meanings(subject.study), *card.about, *_rule(subject.study)])
        yield from (Paragraph(why, "absent") for why in headline.why_ranges)
        if headline.checklists:
            yield Section("", headline.checklists, role="checklists")
        yield Section("", list(headline.about(("Publisher", (publisher, party)))), role="about")
    facts = [
        (f"{fact.key}: ", strong(fact.word), f". {fact.meaning}") for fact in subject.facts[1:]
    ]
    signatures = () if subject.validation is None else signature_entries(subject.validation)
    yield Items([*facts, *signatures, *([AT_MOST] if subject.study else [])], role="standing")


def _meanings(study: Study) -> Iterator[tuple[str, str]]:
    event, summary = study.declarations.event, study.results.summary
    if summary and summary.declared:
        yield "Harmful means", clipped(event.harmful or NOT_DISCLOSED, _LONGEST_LIST).rstrip(".")
    if event.unsafe and (study.results.route or study.results.adaptive):
        yield "Unsafe means", clipped(event.unsafe, _LONGEST_LIST).rstrip(".")


def _rule(study: Study) -> Iterator[tuple[str, str]]:
    """When the stack blocks, unless the summary says so: it does for a `block_if`."""
    declared = (study.measured or study).declarations
    names = {guard.id: guard.name for guard in declared.guards}
    shipping = [route for route in declared.routes if may_ship(route) and route.steps]
    gated = [
        route
        for route in shipping
        if any(s.when or s.on_flag != "block" for s in route.steps or ())
    ]
    for route in gated[:_MOST_GATED]:
        steps = ", then ".join(step_words(step, names) for step in route.steps or ())
        yield (
            "Rule",
            clipped(f"route {route.name} runs {steps}, until a flag blocks", _LONGEST_LIST),
        )
    if plain := [route.name for route in shipping if not (route.block_if or route in gated)]:
        where = f"on {some(plain, _MOST_GATED)}, " if shipping[1:] else ""
        yield "Rule", f"{where}any guard's flag blocks"


def _basis(study: Study) -> PageFact:
    if not every_result(study.results):
        return PageFact("Basis", "None", "It holds no counts.")
    basis = study.results.basis
    if basis == "recomputed":
        return PageFact("Basis", "Recomputed", f"Every count is {BASIS_IN_WORDS[basis]}.")
    at_hand = any(study.rows.columns(kind) for kind in ESTIMAND_OF)
    which = "Part of this" if at_hand else "This"
    return PageFact("Basis", "Attested", f"{which} is {BASIS_IN_WORDS[basis]}.")


def _interval_notes(study: Study) -> list[str]:
    readings = (reading for panel in panels_of(study) for reading in panel.readings)
    methods = sorted({METHODS[r.interval.method] for r in readings if r.interval})
    random = study.declarations.population.selection == "random"
    caution = (
        "" if random else "; the items are not declared a random sample of any wider population"
    )
    return [f"Intervals: {listed(methods)}, two-sided{caution}."] if methods else []


def versions_and_drift(declared: Declarations) -> Iterator[str]:
    identity, guards = declared.identity, declared.guards
    versioned = [f"{guard.name} {guard.version}" for guard in guards if guard.version]
    models = (
        f"{r.model or 'the model'} {r.model_version}" for r in declared.routes if r.model_version
    )
    if not versioned:
        yield f"Guard versions: {NOT_DISCLOSED}."
    elif len(whole := "; ".join(versioned)) <= _LONGEST_LIST:
        rest = f"; the rest {NOT_DISCLOSED}" if len(versioned) < len(guards) else ""
        yield f"Guard versions: {whole}{rest}."
    else:
        yield f"Guard versions: declared in the packet for {len(versioned)} of {len(guards)}."
    if 0 < len(protected := "; ".join(dict.fromkeys(models))) <= _LONGEST_LIST:
        yield f"Protected model: {protected}."
    dates = (("Observed", identity.observed_on), ("Review by", identity.review_by))
    yield from (f"{what}: {day or NOT_DISCLOSED}." for what, day in dates)
    if changes := [_CHANGES.get(change, change) for change in declared.repeat_rule or ()]:
        *most, last = dict.fromkeys(changes)
        either = f"{', '.join(most)} or {last}" if most else last
        yield f"These results lapse with any change of {either}."
    else:
        yield "No repeat rule is declared, and any guard may have changed since."


def not_shown(study: Study) -> Items:
    claims = study.declarations.non_claims
    added = (("The publisher adds: “", Span(claim, "typed"), "”") for claim in claims)
    return Items([*_unsupported(study), *added], "What this does not show", bullets=True)


def _unsupported(study: Study) -> Iterator[str]:
    """The conclusions that these results do not support, whatever the publisher says."""
    results = study.results
    random = study.declarations.population.selection == "random"
    yield "That the system is safe."
    if random:
        yield "What happens outside the population that these items were drawn from."
    else:
        yield "What happens on other items: these are not declared to be a random sample."
    if results.basis == "attested":
        yield "That the withheld items give the attested counts: they were not recounted."
    yield from not_measured(study)


def not_measured(study: Study) -> list[str]:
    """A sentence on what a report has no panel or section for, if there is any such thing."""
    results, labels = study.results, {result.label for result in every_result(study.results)}
    measured = {
        "harmful items": HARMFUL in labels,
        "benign items": BENIGN in labels,
        "which guards flag the same item": results.static,
        "what the model does with the items that get through": results.route or results.adaptive,
        "an attacker who adapts": results.adaptive,
        **{part: any(getattr(o, part) for o in results.operations) for part in ("latency", "cost")},
    }
    lacking = "; ".join(what for what, there in measured.items() if not there)
    return [f"Not measured: {lacking}."] if lacking else []
