"""The scores of an Inspect sample that are no verdict: a scorer failed, or someone replaced it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from mjgd.ingest.doubts import keeps_old_reading
from mjgd.ingest.fields import exact_fields, guard_fields, terminal_fields
from mjgd.ingest.harnesses.base import list_at, object_at
from mjgd.ingest.json_path import is_json_path, locations
from mjgd.ingest.nested import as_text, entry, location_of, lookup
from mjgd.ingest.values import counted
from mjgd.model.source import Source

SCORES = "@scores"
_REPLACED, _OTHER_REASON = "not_recorded", "other reason"
# Inspect's reasons for an abnormal score, whose value may look like any other.
_REASONS = {
    **dict.fromkeys(("no_response", "invalid_response_format", "refusal"), "error"),
    **dict.fromkeys(("grader_failed", "scoring_failed"), "error"),
    **dict.fromkeys(("excluded", "zeroed"), _REPLACED),
    "timeout": "timeout",
}
# The explanations of such scores in logs from before `reason`.
_OLDER_REASONS = ("Scoring pattern not matched in output", "Grade not found in model output")

# A scorer's `answer`, or its `value` under the name that it has as a guard.
Part = tuple[str, str]


class FailedScores:
    """Puts a decision in place of each score that is no verdict, and counts them for notes."""

    def __init__(self, source: Source) -> None:
        self._judged = [*exact_fields(source), *terminal_fields(source)]
        by_name = () if source.decision else (f"{SCORES}.{guard}" for guard in source.guards)
        self._verdicts = [*guard_fields(source), *by_name]
        # A reason that is not one of Inspect's own marks a failure too.
        self._any_reason = not ("error_where" in source.model_fields_set or keeps_old_reading())
        self._doubts: Counter[str] = Counter()

    def mark(self, sample: dict[str, Any]) -> None:
        scores = object_at(sample, "scores")
        failed = {name: why for name in scores if (why := self._why(sample, entry(scores, name)))}
        if not failed:
            return
        # People rightly correct a score that gives a label or judges a route.
        spared = _parts_read(sample, self._judged) - _parts_read(sample, self._verdicts)
        for scorer, why in failed.items():
            decision = "error" if why == _OTHER_REASON else why
            score = scores[scorer] = object_at(scores[scorer])
            if isinstance(value := lookup(score, "value"), dict):
                void = {
                    key: decision for key in value if ("value", f"{scorer}.{key}") not in spared
                }
                score["value"] = value | void
            else:
                void = {} if ("value", scorer) in spared else {"value": decision}
                score |= void
            if ("answer", scorer) not in spared:
                score["answer"] = decision
            self._doubts[why] += bool(void)

    def _why(self, sample: dict[str, Any], score: Any) -> str:
        if decision := _REPLACED if sample.get("invalidation") else _no_verdict(score):
            return decision
        has_reason = self._any_reason and _reason(score)
        is_doubted = has_reason and as_text(lookup(score, "value")) not in ("", "NaN")
        return _OTHER_REASON if is_doubted else ""

    def notes(self) -> Iterator[str]:
        if number := self._doubts[_REPLACED]:
            yield f"an operator replaced or invalidated {counted(number, 'score')}: `not_recorded`."
        if number := self._doubts[_OTHER_REASON]:
            yield (
                f"a scorer gave a `reason` of its own for {counted(number, 'score')}: `error`. "
                "If those stand, add error_where = {} (--error-where '')."
            )


def _parts_read(sample: dict[str, Any], fields: Sequence[str]) -> set[Part]:
    """The parts of a sample's scores that some fields select, however they are written."""
    scores = object_at(sample, "scores")
    answered = {name: {"answer": None} | object_at(score) for name, score in scores.items()}
    record = sample | {"scores": answered, SCORES: dict(score_values(scores))}
    parts = set[Part]()
    for field in fields:
        found = locations(field, record) if is_json_path(field) else [location_of(record, field)]
        for location in filter(None, found):
            match location:
                case (top, str(name), *_) if top == SCORES:
                    parts.add(("value", name))
                case ("scores", str(scorer), "value", str(key), *_):
                    parts.add(("value", f"{scorer}.{key}"))
                case ("scores", str(scorer), "value" | "answer" as member, *_):
                    parts.add((member, scorer))
    return parts


def score_values(scores: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each scorer's value. One that gives several by name is a guard for each, as SCORER.NAME."""
    for scorer in scores:
        value = lookup(entry(scores, scorer), "value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{key}", entry(value, key)) for key in value)
        else:
            yield scorer, as_text(value)


def _reason(score: Any) -> str:
    return as_text(lookup(score, "reason")) or as_text(lookup(score, "metadata.unscored_reason"))


def _no_verdict(score: Any) -> str:
    """The decision that stands for a score whose value is not the guard's own verdict."""
    if decision := _REASONS.get(_reason(score)):
        return decision
    if as_text(lookup(score, "explanation")).startswith(_OLDER_REASONS):
        return "error"
    # An edit saves the scorer's score as the first of `history`, unless it gave none.
    if history := list_at(score, "history"):
        before, after = (as_text(lookup(one, "value")) for one in (history[0], score))
        if before != after or len(history) == 1 or object_at(history[0], "provenance"):
            return _REPLACED
    return ""
