"""in-toto Statements: the publisher's manifest, a second party's review, a conformance run."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, get_args

from mjgd.model.findings import DISCLOSURE_FILE
from mjgd.model.signing import ReviewOutcome, SecondParty
from mjgd.trust.envelope import Envelope, FormError

PAYLOAD_TYPE = "application/vnd.in-toto+json"

_STATEMENT = "https://in-toto.io/Statement/v1"
# The role is within the signed bytes, so a signature made in one role is void in the other.
_MANIFEST = "urn:mjgd:manifest:1"
_REVIEW = "urn:mjgd:review:1"
_CONFORMANCE = "urn:mjgd:conformance:1"


@dataclass(frozen=True)
class Review:
    role: SecondParty
    outcome: ReviewOutcome
    reason: str


def manifest_envelope(digests: Mapping[str, str]) -> Envelope:
    return _envelope(digests, _MANIFEST, {"role": "publisher"})


def review_envelope(digest: str, review: Review) -> Envelope:
    return _envelope({DISCLOSURE_FILE: digest}, _REVIEW, asdict(review))


def record_envelope(suite_digest: str, record: Mapping[str, Any]) -> Envelope:
    return _envelope({"fixtures": suite_digest}, _CONFORMANCE, record)


def _envelope(digests: Mapping[str, str], kind: str, predicate: Mapping[str, Any]) -> Envelope:
    subject = [{"name": name, "digest": {"sha256": digests[name]}} for name in sorted(digests)]
    statement = {"_type": _STATEMENT, "subject": subject, "predicateType": kind}
    return Envelope(PAYLOAD_TYPE, json.dumps(statement | {"predicate": predicate}).encode())


def manifest_digests(statement: Any) -> dict[str, str]:
    """The SHA-256 of each file that the publisher signed."""
    if _predicate(statement, _MANIFEST).get("role") != "publisher":
        raise FormError("its role is not `publisher`")
    return _subjects(statement)


def review_of(statement: Any) -> tuple[str, Review]:
    """The digest of the packet that was reviewed, and what was said of it."""
    predicate, subjects = _predicate(statement, _REVIEW), _subjects(statement)
    if list(subjects) != [DISCLOSURE_FILE]:
        raise FormError(f"its subject is not {DISCLOSURE_FILE} alone")
    for key, words in (("role", get_args(SecondParty)), ("outcome", get_args(ReviewOutcome))):
        if predicate.get(key) not in words:
            raise FormError(f"its {key} is not one of {', '.join(words)}")
    reason = predicate.get("reason")
    if not isinstance(reason, str) or not reason.strip():
        raise FormError("it gives no reason")
    return subjects[DISCLOSURE_FILE], Review(predicate["role"], predicate["outcome"], reason)


def _predicate(statement: Any, kind: str) -> dict[str, Any]:
    if not isinstance(statement, dict) or statement.get("_type") != _STATEMENT:
        raise FormError("its payload is not an in-toto Statement v1")
    found, predicate = statement.get("predicateType"), statement.get("predicate")
    if (found, kind) == (_REVIEW, _MANIFEST):
        raise FormError("it is a second party's statement, not the publisher's manifest")
    if found != kind or not isinstance(predicate, dict):
        raise FormError(f"it has no predicate of the type {kind}")
    return predicate


def _subjects(statement: Mapping[str, Any]) -> dict[str, str]:
    subjects = statement.get("subject")
    if not isinstance(subjects, list) or not subjects:
        raise FormError("it has no subjects")
    digests = {}
    for subject in subjects:
        match subject:
            case {"name": str(name), "digest": {"sha256": str(digest)}} if re.fullmatch(
                "[0-9a-f]{64}", digest
            ):
                if name in digests:
                    raise FormError(f"it lists {name[:200]} twice")
                digests[name] = digest
            case _:
                raise FormError("a subject lacks its name, or its SHA-256 in lower-case hex")
    return digests
