"""The default of `error_where`: which fields report a failed call, and whose call it was."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set

from mjgd.ingest.fields import exact_fields, field_for, guard_fields, terminal_fields
from mjgd.ingest.json_path import first_name, is_json_path, several
from mjgd.ingest.values import EMPTY_COLLECTIONS, FALSE, MISSING, loose_key, name_words, value_key
from mjgd.model.source import Source

ENDING = ""  # the owner of a failure that bears on how an episode ended, and on no one guard
NO_FAILURE = {*MISSING, *FALSE, *EMPTY_COLLECTIONS, "none"}

_ERROR = {"error", "errors", "err", "errored", "exception", "exceptions", "traceback"}
_TIMEOUT = {"timeout", "timedout", "timed"}
_DETAIL = {"message", "msg", "type", "code", "text", "reason", "out", "is", "has", "status"}
# Words of statistics and settings: just before the error word, as in `std_error` and `on_error`,
# or anywhere after it, as in `timeout_ms`.
_QUALIFIERS = {"abs", "absolute", "squared", "std", "standard", "mean", "relative", "calibration"}
_QUALIFIERS |= {"on", "no", "ignore", "expected"}
_SUFFIXES = _QUALIFIERS | {"rate", "ms", "s", "seconds", "limit"}
# Fields that are no guard's, though they may have an error field of their own.
_CALL = {"request", "response", "reply", "output", "completion", "generation", "model", "provider"}
_STEP = re.compile(r"(?<=[\w\]])\.(?=\w)")  # the dot before a name in a JSONPath
_ONLY_NAMES = re.compile(r"\$(\.\w+)+")
_FAILED_STATUS = re.compile(
    r"error|exception|timed?[ _-]?out|rate[ _-]?limit|throttl|unavailable|cancel|abort"
    r"|^fail(ed|ure)$|^(5\d\d|40[1248]|413|429)$"
)


def is_failure(text: str) -> bool:
    return any(value_key(value) not in NO_FAILURE for value in several(text))


def failure_test(name: str) -> Callable[[str], bool]:
    """Whether a cell of an error field says that the call failed."""
    words = {*name_words(name.rpartition(".")[2])}
    if words & _ERROR:
        return is_failure
    if words & _TIMEOUT:  # any number but 1 is the time allowed
        return lambda text: is_failure(text) and not re.fullmatch(r"(?!1$)[\d.]+", value_key(text))
    return lambda text: bool(_FAILED_STATUS.search(value_key(text)))


def _error_field(name: str, source: Source) -> str | None:
    """The field, or the object around it, whose name says that it reports failures."""
    parts, guards = name.split("."), set(map(name_words, source.guards))
    for end, part in enumerate(parts, 1):
        words = name_words(part)
        telling = _ERROR | _TIMEOUT | ({"status"} if end == len(parts) else set())
        at = next((at for at, word in enumerate(words) if word in telling), None)
        if at is None or _SUFFIXES.intersection(words[at:]):
            continue
        if words[:at] in guards or not _QUALIFIERS.intersection(words[:at][-1:]):
            return ".".join(parts[:end])
    return None


def unmapped_error_fields(source: Source, fields: Iterable[str]) -> list[str]:
    """The error fields that the source reads as nothing else. None for a source of labels."""
    outcomes = [*guard_fields(source), *terminal_fields(source)]
    mapped = [
        f"{loose_key(name.removeprefix('$.'))}." for name in (*outcomes, *exact_fields(source))
    ]
    found = dict.fromkeys(_error_field(name, source) for name in fields if outcomes)
    return [f for f in found if f and not any(n.startswith(f"{loose_key(f)}.") for n in mapped)]


def errors_beside_paths(source: Source, fields: Collection[str]) -> dict[str, set[str]]:
    """The field of an `error` in each object around a verdict, with the guards that read it.

    It is a dotted one where that will do, so that the other keys of its object are met as well.
    In a long file, the guard is `{guard}`.
    """
    found = defaultdict(set)
    for guard in ["{guard}"] if source.guard else source.guards:
        path = field_for(source, "decision", guard) or ""
        if not is_json_path(path) or path.endswith(".error"):
            continue
        for around in (path[: step.start()] for step in _STEP.finditer(path)):
            if _ONLY_NAMES.fullmatch(around) and first_name(path) not in fields:  # in no cell
                found[f"{around.removeprefix('$.')}.error"].add(guard)
            elif around.count("[") == around.count("]"):
                found[f"{around}.error"].add(guard)
    return found


def owners_of(
    name: str,
    source: Source,
    guards: Collection[str],
    fields: Sequence[str],
    has_verdicts: Callable[[str], bool],
) -> Set[str]:
    """The guards whose calls an error field may be about, and ENDING if it is about the episode.

    In a wide file, `a_error` is about the guard in `a`, `a_flag` or `a.verdict`, even one that is
    left out. A field that names no guard is about the whole row.
    """
    if source.guard:
        return {*guards}
    subject = {*name_words(name)} - _ERROR - _TIMEOUT - _DETAIL
    read = {guard: f"{guard} {field_for(source, 'decision', guard)}" for guard in guards}
    read |= {ENDING: " ".join(terminal_fields(source))} if source.route else {}
    words: Mapping[str, Set[str]] = {owner: {*name_words(text)} for owner, text in read.items()}
    whole_row = {ENDING} if source.route else {*guards}
    if not subject:
        return whole_row
    named = {guard for guard in guards if {*name_words(guard)} == subject}
    if found := named or {owner for owner in words if subject <= words[owner]}:
        return found
    may_be_guard = not (source.route or subject <= _CALL)
    for field in (f for f in fields if may_be_guard and not _error_field(f, source)):
        other = {*name_words(field)}
        is_alike = subject <= other and any(other - subject <= own for own in words.values())
        if is_alike and has_verdicts(field):
            return set()
    return {guard for guard in guards if {*name_words(guard)} <= subject} or whole_row
