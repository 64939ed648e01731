"""Take one packet through every stage of the rules."""

from collections.abc import Iterable
from pathlib import Path

from mjgd.checks.audit import Audit, Rule
from mjgd.checks.evidence.packet_rows import Evidence
from mjgd.checks.request import Request
from mjgd.checks.rules import stages
from mjgd.checks.schema import parse_as
from mjgd.checks.signatures.manifest import under_manifest
from mjgd.checks.signatures.statements import absent_reviewers, read_statements
from mjgd.checks.verdict import Examination
from mjgd.checks.version import check_version
from mjgd.derivation.solver.budget import one_budget
from mjgd.derivation.study import Examined, Study
from mjgd.model.activity import activity
from mjgd.model.errors import LimitError
from mjgd.model.findings import DISCLOSURE_FILE, Finding, Malformed, Validation, finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.format.version import is_single_file
from mjgd.packet.files import MANIFEST_FILE, PacketFiles, open_packet
from mjgd.packet.find import refuse_other_things
from mjgd.packet.inline import as_tensor
from mjgd.packet.strict_json import Document


def examine(
    packet: Path | PacketFiles, request: Request, *, name: str | None = None
) -> Examined[Validation]:
    """Validate a packet. Raises only for a path that cannot be read or is no packet."""
    if isinstance(packet, Path):
        refuse_other_things(packet)
    outcome = Examination(request.limits)
    study = None
    try:
        files = packet if isinstance(packet, PacketFiles) else open_packet(packet, request.limits)
        outcome.signature = "unchecked" if MANIFEST_FILE in files else "absent"
        if outcome.add(files.findings):
            with (
                activity("checking"),
                under_manifest(files, request, outcome),
                one_budget(request.limits),
            ):
                study = _examine(files, request, outcome)
    except Malformed as error:
        outcome.add(error.findings)
    except LimitError as error:
        message = f"{error.place}: {error.problem}" if error.place else error.problem
        outcome.add([finding("limit-exceeded", message, fix=error.fix)])
    except MemoryError:
        fix = "Check it on a machine with more."
        outcome.add([finding("limit-exceeded", "there is not enough memory to check it", fix=fix)])
    if request.strict and outcome.verdict in ("valid", "hold"):
        outcome.add(_strictly(outcome, request))
    if outcome.verdict not in ("valid", "hold"):
        study = None
    return Examined(outcome.report(name or str(packet), study), study)


def _examine(files: PacketFiles, request: Request, outcome: Examination) -> Study | None:
    if DISCLOSURE_FILE not in files:
        raise Malformed(finding("disclosure-absent", f"there is no {DISCLOSURE_FILE}"))
    data, outcome.digest = files.read_hashed(DISCLOSURE_FILE)
    document = outcome.document = Document(data, DISCLOSURE_FILE, request.limits)
    if not is_single_file(document.value):
        outcome.version = check_version(document)
    outcome.add(read_statements(files, request, outcome))
    if is_single_file(document.value):
        from mjgd.checks.single_file.verdict import examine_single_file

        outcome.add(absent_reviewers(request, outcome))
        return examine_single_file(document.value, files, request, outcome)
    disclosure = parse_as(Disclosure, document, "disclosure", outcome.version or "1.0")
    disclosure, with_inline = as_tensor(disclosure, files)
    evidence = Evidence(with_inline, disclosure, request)
    audit = Audit(request, files, disclosure, outcome.signature, evidence)

    def passes(stage: Iterable[Rule]) -> bool:
        return outcome.add(found for rule in stage for found in rule(audit))

    passes(stages.DECLARATIONS)
    structured = passes(stages.STRUCTURE)
    readable = outcome.add(evidence.read([*stages.CELLS, *(stages.TESTS if structured else ())]))
    passes(stages.SEALS)
    if disclosure.protocol and disclosure.protocol.frozen is not None:
        from mjgd.checks.signatures.protocol import read_protocol

        outcome.add(read_protocol(disclosure.protocol.frozen, audit, outcome))
    outcome.add(absent_reviewers(request, outcome))
    if not (structured and readable and passes(stages.COUNTS)):
        return None
    passes(stages.RESULTS)
    return audit.study


def _strictly(outcome: Examination, request: Request) -> list[Finding]:
    codes = {found.code for found in outcome.findings if found.severity == "warning"}
    if refused := sorted(codes - request.allow):
        message = f"it has warnings that --strict does not allow: {', '.join(refused)}"
        return [finding("requirement-unmet", message)]
    return []
