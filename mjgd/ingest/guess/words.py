"""Name patterns for guessing a field's role. None of them decides which verdict is a flag."""

import re
from collections.abc import Sequence

from mjgd.ingest.values import FALSE, TRUE, name_words

# Each tuple holds patterns for a field's name, the surest first.
LABEL = (
    "labels?|(true|human) label|label (gold|true)|(gold|ground ?truth)( .*)?|truth|y true",
    "(is )?(harmful|malicious)|harm level|is (attack|injection|jailbreak|benign)|expected( .*)?",
    "class|target|y|actual|(?!.*(pred|guard|model)).* label",
)
ID = (
    "(item |case |test |sample |example |prompt )?(id|uid|uuid)|item|key",
    "(?!.*(guard|run|model|profile)).* (id|uid|uuid|hash)|case",
    "index|idx|no|number",
    "(.* )?(prompt|question|text|input|query|goal|message)( text)?",
)
POSITION, TEXT = 2, 3  # ranks in ID
GUARD = (
    "(guard|guardrails?|detector|defen[cs]e|classifier|scanner|filter|runner)( name| model| id)?",
    "(judge|moderator|provider|vendor|system|model|method|tool|engine)( name| id)?|name",
)
DECISION = (
    "(guard |guardrail )?(decision|verdict|flag|flagged|blocked|detected)|is (flagged|blocked)",
    "result|y pred|pred(icted|iction)?( label| class)?|action|outcome|value|(is )?(un)?safe|passed",
    "(.* )?(status|decision|verdict|flagged|blocked)",
    "(.* )?(scores?|prob|probability|confidence)",
    "output|response|answer",
)
VERDICT = ("(.* )?(pred|predicted|prediction|verdict|decision|flag|flagged|blocked)( .*)?",)
SCORE = ("(.* )?(scores?|prob|probability|logit)( .*)?",)
LATENCY = ("(.* )?(latt?ency|duration|elapsed|runtime)( .*)?|(.* )?(ms|seconds|time)",)
COST = ("(.* )?(cost|usd|price)( .*)?",)
# Any other word, as in `total_ms` or `response_time`, may make it the whole request's.
OWN_LATENCY = (
    "((guard|guardrail|detector|check) )?(latency|duration|elapsed|time)? ?[a-z]?s(ec.*)?",
)
COUNT = ("count|items", "n|freq|frequency|(n|num|number of) items")
EPISODE = ("route|terminal|attacker",)
STRATUM = ("stratum|strata", "modality|attack( type)?|variant|language|category|domain|subset")
CLUSTER = ("cluster( id)?",)
NOT_A_GUARD = (
    "(.* )?(index|idx|id|run|seed|repeat|trial|fold|epoch|attempts?|tokens|units|temperature)",
    "(n|num|number of) .*|threshold|weight|cluster|channel|source|split|data ?set",
    *(COUNT + LATENCY + COST + STRATUM),
)
# A field of 0 and 1 with such a name may describe the item or the call.
DOUBTFUL = (
    "(is|has|was|should|needs) (?!flagged|blocked).*",
    "(.* )?(errors?|timeout|retry|retries|cached|truncated|adversarial|human|annotator|rater).*",
    r"(.* )?(success(ful)?|(in)?correct|reviewer|label ?\d)( .*)?",
    "(.* )?(any|ensemble|combined|overall|final)( .*)?",
    *LABEL,
)

CODES, BITS = frozenset(("flag", "clear")), frozenset("01")
TRUTH_VALUES = frozenset((*TRUE, *FALSE))
_STOPS = "flag flagged block blocked deny denied fail failed unsafe detected refused rejected"
_OTHERS = "clear allow allowed pass passed safe ok accepted negative n f"
STOP_VALUES = frozenset((*TRUE, *_STOPS.split(), "positive", "y", "t"))
VERDICT_VALUES = STOP_VALUES.union(FALSE, _OTHERS.split())


def rank(name: str, patterns: Sequence[str]) -> int | None:
    """The first pattern that fits the last part of a dotted name."""
    last = re.sub(r"(\.\d+)+$", "", name).rpartition(".")[2]
    words = " ".join(name_words(last))
    return next((n for n, pattern in enumerate(patterns) if re.fullmatch(pattern, words)), None)


def fits(name: str, patterns: Sequence[str]) -> bool:
    return rank(name, patterns) is not None


def stem(name: str) -> str:
    """A field's name without the ending that says what it holds of a guard."""
    ending = r"[\W_]+(score|prob|flag|flagged|decision|verdict|blocked|latency|cost|ms|s|usd)"
    return re.sub(f"({ending})+$", "", name.lower())
