"""The scores of an Inspect sample that are no verdict: a scorer failed, or someone replaced it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from mjgd.ingest.doubts import keeps_old_reading
from mjgd.ingest.fields import exact_fields, guard_fields, terminal_fields
from mjgd.ingest.harnesses.base import list_at, object_at
from mjgd.ingest.json_path import is_json_path, locations, trail
from mjgd.ingest.nested import ABSENT, Location, as_text, entry, location_of, lookup
from mjgd.ingest.values import counted, find_field, loose_key
from mjgd.model.source import Source

SCORES = "@scores"
_MEMBERS = ("value", "answer")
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


class FailedScores:
    """Puts a decision wherever a source would read such a score as a verdict, and counts them.

    People rightly correct a score that gives a label or judges a route, so that stands. If its
    scorer failed and nobody corrected it, it is empty or `unjudged`.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._judged = [*filter(None, [source.label]), *terminal_fields(source)]
        self._terminal = [*filter(None, [source.terminal])]
        self._others = [*exact_fields(source), *terminal_fields(source), *source.where]
        # A reason that is not one of Inspect's own marks a failure too.
        self._any_reason = not ("error_where" in source.model_fields_set or keeps_old_reading())
        self._doubts: Counter[str] = Counter()

    def mark(self, sample: dict[str, Any]) -> bool:
        """Change a sample, which has SCORES, in place.

        Returns whether such a score may be behind an empty verdict, where that has a meaning.
        """
        source, scores = self._source, object_at(sample, "scores")
        failed = {name: why for name in scores if (why := self._why(sample, entry(scores, name)))}
        if not failed:
            return False
        for score in (object_at(scores[name]) for name in failed):
            score |= {member: None for member in _MEMBERS if lookup(score, member) is ABSENT}
        scorer_of = {name: own for own in scores for name, _ in score_values({own: scores[own]})}

        def scorer_at(location: Location) -> str:
            return scorer_of[str(location[1])] if location[0] == SCORES else str(location[1])

        judged, endings = _read(sample, self._judged), _read(sample, self._terminal)
        verdicts, measures = (self._read_as(key, sample) for key in ("decision", "score"))
        # The preset may yet make a guard of any name in SCORES.
        unread = {(SCORES, name) for name in scorer_of} - _read(sample, self._others)
        crashed = {name for name in failed if self._has_failed_uncorrected(scores[name])}
        marked = set()
        for location in sorted(verdicts | measures | judged | unread, key=len, reverse=True):
            if not (why := failed.get(scorer := scorer_at(location), "")):
                continue
            is_own_value = location[0] == SCORES or not {*location[2:3]}.isdisjoint(_MEMBERS)
            if location in verdicts | unread:
                _put(sample, location, "error" if why == _OTHER_REASON else why)
            elif location in measures or (scorer in crashed and is_own_value):
                _put(sample, location, "unjudged" if location in endings else None)
            else:
                continue
            marked |= set() if location in unread - verdicts else {scorer}
        self._doubts.update(failed[scorer] for scorer in marked)
        # By default, other samples may name values that this score lacks.
        placed = {*(marked if source.guards else ()), *map(scorer_at, judged)}
        return bool(failed.keys() - placed) and "" in (*source.flag, *source.clear)

    def _read_as(self, key: str, sample: dict[str, Any]) -> set[Location]:
        """Where the source reads a guard's `decision` or `score`, or by default would."""
        source, guards = self._source, [*self._source.guards]
        table = [*source.decision] if isinstance(source.decision, dict) else []
        is_by_default = source.kind == "decisions" or source.decision or source.guard
        if is_by_default and "guards" not in source.model_fields_set:
            known = [*sample[SCORES]]
            guards = known if all(find_field(name, known) for name in table) else table
        fields = guard_fields(source.model_copy(update={"guards": tuple(guards)}), (key,))
        if key == "decision" and not isinstance(source.decision, str):
            fields += [f"{SCORES}.{guard}" for guard in guards if not find_field(guard, table)]
        return _read(sample, fields)

    def _why(self, sample: dict[str, Any], score: Any) -> str:
        """The decision that stands for a score whose value is not the guard's own verdict."""
        if sample.get("invalidation"):
            return _REPLACED
        return _own_failure(score) or (_REPLACED if _is_edited(score) else self._doubt(score))

    def _doubt(self, score: Any) -> str:
        return _OTHER_REASON if self._any_reason and _reason(score) and _has_value(score) else ""

    def _has_failed_uncorrected(self, score: Any) -> bool:
        failure = _own_failure(score) or self._doubt(score)
        return failure not in ("", _REPLACED) and not _is_edited(score)

    def notes(self) -> Iterator[str]:
        if number := self._doubts[_REPLACED]:
            yield f"an operator replaced or invalidated {counted(number, 'score')}: `not_recorded`."
        if number := self._doubts[_OTHER_REASON]:
            yield (
                f"a scorer gave a `reason` of its own for {counted(number, 'score')}: `error`. "
                "If those stand, add error_where = {} (--error-where '')."
            )


def _read(sample: dict[str, Any], fields: Sequence[str]) -> set[Location]:
    """The places within a sample's scores that some fields select, however they are written."""
    found = (
        location
        for field in fields
        for location in (
            locations(field, sample) if is_json_path(field) else [location_of(sample, field)]
        )
    )
    return {at for at in found if at and at[1:] and loose_key(str(at[0])) in ("scores", SCORES)}


def values_read(sample: dict[str, Any], field: str) -> set[str]:
    """The names in SCORES of the values that a field selects."""
    return {
        ".".join(map(str, at[1:2] + at[3:4]))
        for at in _read(sample, [field])
        if at[0] == SCORES or at[2:3] == ("value",)
    }


def _put(sample: dict[str, Any], location: Location, value: str | None) -> None:
    trail(sample, location[:-1])[-1][location[-1]] = value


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


def _has_value(score: Any) -> bool:
    return as_text(lookup(score, "value")) not in ("", "NaN")


def _own_failure(score: Any) -> str:
    if decision := _REASONS.get(_reason(score)):
        return decision
    return "error" if as_text(lookup(score, "explanation")).startswith(_OLDER_REASONS) else ""


def _is_edited(score: Any) -> bool:
    """An edit saves the scorer's score as the first of `history`, unless it gave none."""
    if not (history := list_at(score, "history")):
        return False
    before, after = (as_text(lookup(one, "value")) for one in (history[0], score))
    return before != after or len(history) == 1 or bool(object_at(history[0], "provenance"))
