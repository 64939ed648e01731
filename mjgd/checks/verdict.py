"""Collect a packet's findings, and turn them into a verdict and a Validation."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import get_args

from mjgd.derivation.comparability import ladder
from mjgd.derivation.study import Study
from mjgd.model.catalogue.entry import Severity
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Validation
from mjgd.model.format.version import FormatVersion, is_later
from mjgd.model.limits import Limits
from mjgd.model.results import Results
from mjgd.model.signing import BoundProtocol, Signer, Statement
from mjgd.model.vocabulary import ESTIMANDS, SignatureState, Verdict
from mjgd.packet.inline import INLINE_PATH
from mjgd.packet.strict_json import Document


@dataclass
class Examination:
    """The findings and signatures collected for one packet so far."""

    limits: Limits
    findings: list[Finding] = field(default_factory=list)
    codes: Counter[str] = field(default_factory=Counter)
    signature: SignatureState = "absent"
    signed_by: Signer | None = None
    statements: list[Statement] = field(default_factory=list)
    protocol: BoundProtocol | None = None
    vouching: set[str] = field(default_factory=set)  # keys that signed a statement or the protocol
    digest: str | None = None
    document: Document | None = None
    version: FormatVersion | None = None  # None until it is read, and for the older single file

    def add(self, findings: Iterable[Finding]) -> bool:
        """Keep the findings, up to the cap on repeats. Returns False if any is an error.

        A check that is later than the packet's version only warns.
        """
        sound = True
        for found in findings:
            if is_later(found.since, self.version or "1.0"):
                found = replace(found, severity="warning")
            if found.file == INLINE_PATH:
                place = f"/patterns/{found.row - 1}" if found.row else "/patterns"
                found = replace(found, file=DISCLOSURE_FILE, pointer=place, row=None)
            sound &= found.severity != "error"
            self.codes[found.code] += 1
            if self.codes[found.code] <= self.limits.repeats:
                self.findings.append(found)
        return sound

    @property
    def verdict(self) -> Verdict | None:
        severities = {found.severity for found in self.findings}
        if "error" in severities:
            return "invalid"
        if "refusal" in severities:
            return None
        return "hold" if "hold" in severities else "valid"

    def report(self, path: str, study: Study | None) -> Validation:
        results = study.results if study else None
        findings = sorted(self.findings, key=lambda found: get_args(Severity).index(found.severity))
        estimands = tuple(e for e in ESTIMANDS if results and getattr(results, e))
        cap = self.limits.repeats
        return Validation(
            path=path,
            verdict=self.verdict,
            basis=results.basis if results and estimands else None,
            signature=self.signature,
            findings=tuple(map(self.document.locate, findings) if self.document else findings),
            repeats_not_shown={code: n - cap for code, n in self.codes.items() if n > cap},
            estimands=estimands,
            unknown_cells=_unknown_cells(results) if results else None,
            digest=self.digest,
            signed_by=self.signed_by,
            statements=tuple(self.statements),
            protocol=self.protocol,
            comparability=ladder(study.declarations, study.results) if study else (),
            results=results,
            format=self.version,
            state=results.state if results else None,
        )


def _unknown_cells(results: Results) -> int:
    decisions = sum(sum(codes.values()) for codes in results.unknown_cells.values())
    totals = [r for kind in (results.route, results.adaptive) for r in kind if r.stratum is None]
    return decisions + sum(total.unsafe.high - total.unsafe.low for total in totals)
