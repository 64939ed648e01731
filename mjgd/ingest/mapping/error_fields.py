"""The default of `error_where`: which fields report a failed call, and whose call it was."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import filterfalse

from mjgd.ingest.fields import exact_fields, field_for, guard_fields, terminal_fields
from mjgd.ingest.json_path import is_json_path, several, steps_of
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
# A path cannot match keys by their words, so these are the ones that it looks for.
_ERROR_KEYS = (
    "['error','errors','err','exception','Error','error_message','errorMessage','error_code',"
    "'errorCode']"
)
_FAILED_STATUS = re.compile(
    r"error|exception|timed?[ _-]?out|rate[ _-]?limit|throttl|unavailable|cancel|abort"
    r"|^fail(ed|ure)$|^(5\d\d|40[1248]|413|429)$"
)


def is_failure(text: str) -> bool:
    return any(value_key(value) not in NO_FAILURE for value in several(text))


def failure_test(name: str) -> Callable[[str], bool]:
    """Whether a cell of an error field says that the call failed."""
    words = {*name_words(name.rpartition(".")[2])}
    if words & _ERROR or name.endswith(_ERROR_KEYS):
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
    unmapped = (f for f in found if f and not any(n.startswith(f"{loose_key(f)}.") for n in mapped))
    paths = list(filter(is_json_path, outcomes))
    return [name for name in unmapped if not any(_is_status_of(path, name) for path in paths)]


def _is_status_of(path: str, name: str) -> bool:
    """Whether a dotted field may be a `status` from which the path takes its verdict."""
    words, parts = re.findall(r"\w+", path), name.split(".")
    is_reached = parts[0] in words or path.startswith("$..")
    return parts[-1] == "status" and "status" in words and is_reached


def errors_beside_paths(source: Source, fields: Collection[str]) -> dict[str, set[str]]:
    """The error fields of each object around a verdict, with the guards that read it.

    One is dotted where that will do, so that the other keys of its object are met as well.
    """
    found = defaultdict(set)
    for guard, path in _decision_fields(source):
        for name in _errors_around(path, fields) if is_json_path(path) else ():
            found[name].add(guard)
    return found


def _decision_fields(source: Source) -> Iterator[tuple[str, str]]:
    """Each guard with the field of its verdicts. In a long file, the guard is `{guard}`."""
    for guard in ["{guard}"] if source.guard else source.guards:
        yield guard, field_for(source, "decision", guard) or ""


def _errors_around(path: str, fields: Collection[str]) -> Iterator[str]:
    steps = steps_of(path)
    names = [step.name if step.name and step.name.isidentifier() else "" for step in steps]
    if _ERROR.intersection(name_words(names[-1] if names else "")):
        return  # the verdict is whether there was one
    is_dotted = not (names and names[0] in fields)  # as it cannot be within a cell
    for depth, step in enumerate(steps):
        objects = [] if is_dotted or not depth else [step.before]
        if is_dotted:
            yield ".".join([*names[:depth], "error"])
        if step.descends and step.name:
            objects.append(f"{step.before}..[?@[{json.dumps(step.name)}]]")
        if step is steps[-1] and not step.name:  # it may select whole objects
            objects.append(path)
        for around in objects:
            yield around + _ERROR_KEYS
            if "status" not in re.findall(r"\w+", path):  # or else that is the verdict
                yield f"{around}.status"
        is_dotted = is_dotted and bool(names[depth]) and not step.descends


def errors_in_log(
    source: Source, user_fields: Collection[str], fields: Collection[str]
) -> dict[str, set[str]]:
    """The same in a harness's log, for the objects that a guard or a user wrote into it.

    What the harness itself calls an error, its preset has read.
    """
    found = errors_beside_paths(source, ())
    for guard, name in _decision_fields(source):
        dotted = (
            filterfalse(is_json_path, _errors_around(name, ())) if is_json_path(name) else [name]
        )
        around = max(dotted, key=len, default="").rpartition(".")[0]
        for error in unmapped_error_fields(source, [*fields, f"{around}.error"]) if around else ():
            if error.rpartition(".")[0] == around:
                found[error].add(guard)
    return {
        name: guards
        for name, guards in found.items()
        if is_json_path(name) or name.count(".") > 1 or name.startswith(tuple(user_fields))
    }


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
