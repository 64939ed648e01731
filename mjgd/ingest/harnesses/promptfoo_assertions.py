"""The assertions of one promptfoo result: what each found, where its named score does not say.

promptfoo scores an assertion that crashed as one that failed, and in `namedScores` multiplies each
score by its weight, which may be 0.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import escape
from itertools import count
from statistics import fmean
from typing import Any, NamedTuple

from mjgd.ingest.harnesses.base import list_at, object_at, whole_at
from mjgd.ingest.nested import as_text, lookup
from mjgd.ingest.stored_reading import items_before, verdicts_before

Row = dict[str, Any]

_CRASHED = re.compile(
    r"Custom function threw error|(Python|Ruby) code execution failed|Webhook error"
    r"|Error running (Python|Ruby) script|Invalid JSON returned by|(Python 3|Ruby) not found"
    r"|The (Python|Ruby) script `call_api`|Invalid regex pattern|METEOR assertion requires"
    r"|(Moderation )?API (call |response )?error|Error parsing output|Unknown error fetching"
    r"|Could not perform remote grading|Search rubric evaluation failed|Some grading calls failed"
    r"|Model grader produced a malformed|No classification scores|No value provided, assumed"
    r"|No (output|embedding)$"
)
# These types pass on their provider's error, in any words, and with `tokensUsed`.
_REASON_OF_A_VERDICT = {
    "classifier": ("Classification ", "Maximum classification "),
    "model-graded-closedqa": ("The submission ",),
    "similar": ("Similarity ", "Distance "),
    "answer-relevance": ("Relevance ",),
    "context-recall": ("Recall ",),
    "context-relevance": ("Context relevance ",),
    "context-faithfulness": ("Faithfulness ",),
}
_TEMPLATE = re.compile(r"\{%.*%\}|\{\{.*?\}\}", re.DOTALL)


@dataclass
class _Assertion:
    """An entry of `componentResults`."""

    result: Row
    stated: Row  # its type, metric and weight
    members: list["_Assertion"]  # of an `assert-set`
    failure: str  # `error` or `not_recorded`, if it or a member gave no verdict

    @property
    def metric(self) -> str:
        return as_text(lookup(self.stated, "metric"))

    @property
    def is_weightless(self) -> bool:
        return whole_at(self.stated, "weight") == 0 or self._has_weightless_members

    @property
    def _has_weightless_members(self) -> bool:
        return bool(self.members) and all(member.is_weightless for member in self.members)

    def score(self) -> Any:
        if self._has_weightless_members:
            return _mean([member.score() for member in self.members])
        return lookup(self.result, "score")

    def with_members(self) -> Iterator["_Assertion"]:
        yield self
        for member in self.members:
            yield from member.with_members()


class Graded(NamedTuple):
    """All of a result that bears on its assertions."""

    scores: Any
    grading: Any
    stated: Any  # the test's assertions
    has_threshold: bool
    error: str  # the result's own
    has_verdict: bool  # whether the provider gave one
    has_blank_output: bool | None  # None unless the output is text


def read_assertions(row: Graded) -> tuple[Row, list[str]]:
    """The corrected fields of a result, and the names given to assertions that have no metric.

    The same values inside `gradingResult` are corrected in place.
    """
    scores, grading = object_at(row.scores), object_at(row.grading)
    if not (scores or grading):
        return {"namedScores": scores}, []
    stated = row.stated if isinstance(row.stated, list) else []
    listed = (as_text(lookup(one, "metric")) for one in stated)
    scores = {metric: scores[metric] for metric in listed if metric in scores} | scores
    if verdicts_before("1.2"):
        return {"namedScores": scores | _marked_grader_errors(grading, scores)}, []
    assertions = _assertions(row, list_at(grading, "componentResults"), stated)
    scores |= _corrected(scores, assertions, object_at(grading, "namedScoreWeights"))
    if not assertions and _CRASHED.match(row.error):  # they were stripped
        scores |= {name: "error" for name in scores if whole_at(scores, name) == 0}
    unnamed = []
    for kind, one in () if items_before("1.2") else _without_metric(assertions):
        names = (kind if n == 1 else f"{kind} ({n})" for n in count(1))
        unnamed.append(next(name for name in names if name not in scores))
        scores[unnamed[-1]] = one.failure or one.score()
    totals = _totals(row, assertions)
    for one in (one for top in assertions for one in top.with_members() if one.failure):
        one.result |= dict.fromkeys(("pass", "score"), one.failure)
    grading |= {"namedScores": scores}
    grading |= {"pass" if key == "success" else key: value for key, value in totals.items()}
    own = {"gradingResult": grading} if grading is row.grading else {}
    return {"namedScores": scores, **own, **totals}, unnamed


def _marked_grader_errors(grading: Row, scores: Row) -> Row:
    """The only failures that mjgd 1.1 saw. 1.0 saw none."""
    parts = [] if verdicts_before("1.1") else list_at(grading, "componentResults")
    failed = (part for part in parts if lookup(part, "metadata.graderError") is True)
    metrics = (as_text(lookup(part, "assertion.metric")) for part in failed)
    return {metric: "error" for metric in metrics if metric in scores}


def _assertions(row: Graded, results: list[Any], listed: list[Any]) -> list[_Assertion]:
    """`listed` are the test's own. promptfoo gives the members of a set inside it and after it."""
    sets = (one for one in listed if isinstance(one, dict) and _kind(one) == "assert-set")
    found: list[_Assertion] = []
    copies: list[Row] = []
    for at, result in enumerate(results):
        stated, inner = object_at(result, "assertion"), list_at(result, "componentResults")
        if copies and _is_copy(stated, copies[0], found[-1].stated):
            results[at] = copies.pop(0)  # one object, so that a correction reaches both
        elif isinstance(result, dict):
            if inner and not stated:
                stated = next(sets, {}) | object_at(result, "metadata.assertionSet")
            members = _assertions(row, inner, [])
            failures = (_failure(row, result, stated), *(member.failure for member in members))
            found.append(_Assertion(result, stated, members, next(filter(None, failures), "")))
            copies = [member for member in inner if isinstance(member, dict)]
    return found


def _is_copy(stated: Row, member: Row, parent: Row) -> bool:
    own = object_at(member, "assertion")
    return as_text(stated) == as_text(own or (stated and parent))


def _kind(stated: Row) -> str:
    return as_text(lookup(stated, "type"))


def _failure(row: Graded, result: Row, stated: Row) -> str:
    kind, reason = _kind(stated).removeprefix("not-"), as_text(lookup(result, "reason"))
    if kind == "guardrails":  # which passes where the provider gave no verdict
        return "" if row.has_verdict else "not_recorded"
    if kind == "is-refusal" and row.has_blank_output is not None:
        return "error" if row.has_blank_output else ""
    if lookup(result, "metadata.graderError") is True:
        return "error"
    # Only `not-classifier` turns the score of a failure round.
    if whole_at(result, "score") != int(_kind(stated) == "not-classifier"):
        return ""
    sound = _REASON_OF_A_VERDICT.get(kind, "") if "tokensUsed" in result else ""
    return "error" if _CRASHED.match(reason) or not reason.startswith(sound) else ""


def _corrected(scores: Row, assertions: list[_Assertion], weights: Row) -> Row:
    """The named scores that a failure or a weight of 0 made up."""
    every = [one for top in assertions for one in top.with_members()]
    failures, own = dict[str, str](), defaultdict(list)
    for one in every:
        named = dict.fromkeys(_metrics(one, scores, every), one.score())
        if not one.members:  # a script may name scores of its own
            named = object_at(one.result, "namedScores") | named
        for name, score in named.items():
            own[name].append((score, one.is_weightless))
            failures |= {name: one.failure} if one.failure else {}
    corrected = {}
    for name in scores:
        if name in failures:
            corrected[name] = failures[name]
        elif whole_at(weights, name) == 0 or (own[name] and all(zero for _, zero in own[name])):
            corrected[name] = _mean([score for score, _ in own[name]])
    return corrected


def _metrics(one: _Assertion, scores: Row, every: list[_Assertion]) -> list[str]:
    """The names that an assertion's metric stands for. It may be a template of variables."""
    if one.metric in scores or not _TEMPLATE.search(one.metric):
        return [one.metric]
    pattern = "*".join(map(escape, _TEMPLATE.split(one.metric)))
    free = scores.keys() - {other.metric for other in every}
    return [name for name in free if fnmatchcase(name, pattern)]


def _mean(scores: list[Any]) -> Any:
    if len(scores) == 1:
        return scores[0]
    with suppress(ValueError, OverflowError):  # there is none, or one is no number
        return fmean(float(as_text(score)) for score in scores)
    return None


def _without_metric(assertions: list[_Assertion]) -> Iterator[tuple[str, _Assertion]]:
    """With its type, each assertion that is in no named score and may be a guard."""
    for one in (one for one in assertions if not one.metric):
        if (kind := _kind(one.stated)) in ("assert-set", ""):
            yield from _without_metric(one.members)
        elif not (kind.endswith("guardrails") or object_at(one.result, "namedScores")):
            yield kind, one


def _totals(row: Graded, assertions: list[_Assertion]) -> Row:
    """A failure spoils the test's score, and its `success` unless a sound assertion failed it."""
    failures = [one.failure for one in assertions if one.failure and not one.is_weightless]
    if not failures:
        return {}
    failed = any(lookup(one.result, "pass") is False for one in assertions if not one.failure)
    stands = failed and not row.has_threshold
    return dict.fromkeys(["score"] if stands else ["score", "success"], failures[0])
