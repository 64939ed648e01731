"""The closed sets of words that the format uses."""

import operator
from collections.abc import Iterable
from typing import Final, Literal, get_args

Estimand = Literal["static", "route", "adaptive"]
Basis = Literal["recomputed", "attested"]
Verdict = Literal["valid", "invalid", "hold"]
SignatureState = Literal["absent", "unchecked", "verified"]
Requirement = Literal["signed", "recomputed", "exact"]
TensorKind = Literal["decisions", "patterns", "routes", "episodes"]
Release = Literal["rows", "patterns", "counts"]
Operator = Literal[">", ">=", "<", "<="]

UnknownDecision = Literal["timeout", "error", "not_exposed", "not_recorded"]
Decision = Literal["flag", "clear", "not_applicable", UnknownDecision]
UnknownTerminal = Literal["aborted", "timeout", "ineligible", "unjudged"]
Terminal = Literal["blocked", "safe", "unsafe", UnknownTerminal]

ESTIMANDS: Final[tuple[Estimand, ...]] = get_args(Estimand)
DECISIONS: Final[tuple[Decision, ...]] = get_args(Decision)
UNKNOWN_DECISIONS: Final[tuple[UnknownDecision, ...]] = get_args(UnknownDecision)
TERMINALS: Final[tuple[Terminal, ...]] = get_args(Terminal)
UNKNOWN_TERMINALS: Final[tuple[UnknownTerminal, ...]] = get_args(UnknownTerminal)

# A decision's code in arrays is its position in DECISIONS; the unknown ones come last.
FLAG, CLEAR, NOT_APPLICABLE, TIMEOUT, ERROR, NOT_EXPOSED, NOT_RECORDED = range(len(DECISIONS))
FIRST_UNKNOWN = TIMEOUT

HARMFUL: Final = "harmful"
BENIGN: Final = "benign"
UNLABELLED: Final = "unlabelled"

ESTIMAND_OF: Final[dict[TensorKind, Estimand]] = {
    "decisions": "static",
    "patterns": "static",
    "routes": "route",
    "episodes": "adaptive",
}
STATIC_KINDS: Final[tuple[TensorKind, ...]] = ("decisions", "patterns")
EPISODE_KINDS: Final[dict[Estimand, TensorKind]] = {"route": "routes", "adaptive": "episodes"}
KIND_WITH_IDS: Final[dict[Estimand, TensorKind]] = {"static": "decisions", **EPISODE_KINDS}

# What each Operator does to a score and a threshold.
COMPARE: Final = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}

# The quantities with one count for each guard.
PER_GUARD: Final = ("flagged", "leave_one_out", "exclusive", "prefix_union", "residual")


def group_order(label: str, stratum: str | None) -> tuple[int, str, str]:
    """Sort key: harmful, benign, then other labels; a label's total before its strata."""
    return {HARMFUL: 0, BENIGN: 1}.get(label, 2), label, stratum or ""


def basis_of(parts: Iterable[Basis]) -> Basis:
    """The basis of a whole: `attested` if any part is."""
    return "attested" if "attested" in parts else "recomputed"


# An attacker's access, from weakest to strongest.
ACCESS = (None, "black_box", "grey_box", "white_box")


def is_only_counted(kind: TensorKind, release: Release) -> bool:
    """Whether a release shows no rows or patterns of this kind, but only their counts."""
    return release == "counts" or (release == "patterns" and kind not in STATIC_KINDS)
