"""Built-in field names, and which fields of a source hold verdicts, measures and terminals."""

import re
from collections.abc import Sequence
from decimal import Decimal

from mjgd.ingest.values import find_field, name_key
from mjgd.model.source import Source, parse_threshold
from mjgd.model.vocabulary import Operator

ROW, FILE, REPEAT = "@row", "@file", "@repeat"
RECORD = "@record"  # the position in the file, where `@row` starts again in each list
CAPTURE = re.compile(r"\{([^{}.,]+)\}")  # a `{name}` in `records`
NAMES = ("stratum", "route", "attacker", "version")
DIGESTS = ("model_sha256", "tool_state_sha256")
# Each key that names a field of numbers, with the end of its column's name.
MEASURES = {"score": "score", "latency": "latency_ms", "cost": "cost"}


Threshold = tuple[Operator, Decimal]


def field_for(source: Source, key: str, guard: str) -> str | None:
    """The field that holds this guard's `decision`, `score`, `latency` or `cost`."""
    stated = getattr(source, key)
    if isinstance(stated, dict):
        found = find_field(guard, list(stated))
        stated = [*stated.values()][found[0]] if found else None
    elif stated and "{guard}" in stated:
        stated = stated.replace("{guard}", guard)
    elif key != "decision" and is_route_level(source, key):
        return None
    return stated or (guard if key == "decision" and not source.guard else None)


def threshold_for(source: Source, guard: str) -> Threshold | None:
    by_guard = isinstance(source.threshold, dict)
    stated = field_for(source, "threshold", guard) if by_guard else source.threshold
    return parse_threshold(str(stated)) if stated else None


def captured_fields(source: Source) -> list[str]:
    """The fields that `{name}` in `records` makes."""
    return [] if (source.records or "$")[0] == "$" else CAPTURE.findall(source.records or "")


def is_positional(source: Source) -> bool:
    """Whether an item's id is only its place in the files."""
    places = {ROW, RECORD, FILE, REPEAT, *captured_fields(source)}
    return bool({ROW, RECORD} & {*source.id}) and {*source.id} <= places


def is_route_level(source: Source, key: str) -> bool:
    stated = getattr(source, key)
    plain = isinstance(stated, str) and stated != "" and "{guard}" not in stated
    return plain and source.kind == "routes" and not source.guard and key != "score"


def guard_fields(source: Source, keys: tuple[str, ...] = ("decision", *MEASURES)) -> list[str]:
    """Every field that holds a verdict or a measure."""
    fields: list[str | None] = []
    for key in keys:
        stated = getattr(source, key)
        if isinstance(stated, dict):
            fields += stated.values()
        elif stated and "{guard}" not in stated:
            fields.append(stated)
        fields += [field_for(source, key, guard) for guard in source.guards]
    return [field for field in dict.fromkeys(fields) if field]


def failure_fields(source: Source) -> list[str]:
    names = [*source.error_where, *source.timeout_where]
    guards = source.guards or ("{guard}",)
    return list(dict.fromkeys(name.replace("{guard}", g) for name in names for g in guards))


def terminal_fields(source: Source) -> list[str]:
    unjudged = list(source.unjudged) if isinstance(source.unjudged, dict) else []
    if source.terminal:
        return [source.terminal, *unjudged]
    return [*source.blocked, *source.unsafe, *unjudged]


def outcome_fields(source: Source) -> list[str]:
    """The fields that say what a guard decided or how an episode ended."""
    verdicts = guard_fields(source, ("decision", "score"))
    return [*verdicts, *failure_fields(source), *terminal_fields(source)]


def counted_fields(source: Source) -> list[str]:
    """The outcomes, and the fields that say how many items or attempts had them."""
    return [*outcome_fields(source), *filter(None, (source.count, source.attempts))]


def exact_fields(source: Source) -> list[str]:
    """The fields that hold one name or number for a row, and no verdict."""
    keys = ("label", *NAMES, *DIGESTS, "guard", "count", "attempts", "time")
    return [*source.id, *source.cluster, *filter(None, (getattr(source, key) for key in keys))]


def named_fields(source: Source) -> list[str]:
    return [*exact_fields(source), *outcome_fields(source), *source.where]


def is_labels_only(source: Source) -> bool:
    """Whether a source of routes or episodes gives only labels and strata."""
    named = source.route or "route" in source.set or source.guard or source.guards
    return source.kind in ("routes", "episodes") and not (named or terminal_fields(source))


def has_outcomes(source: Source) -> bool:
    """False for a source that gives only labels and strata."""
    return bool(source.kind != "decisions" or source.guard or source.guards)


def named_guards(source: Source) -> Sequence[str]:
    """The guards that a source names itself, in `guards` or as a constant."""
    if source.guards or source.guard not in source.set:
        return source.guards
    return [source.set[source.guard]]


def overlap(one: Source, other: Source) -> bool:
    """Whether both could give the same guard's verdict on an item, or the same episode's end."""
    if one.kind != other.kind:
        return False
    if terminal_fields(one) and terminal_fields(other):
        return True
    first, second = ({*map(name_key, named_guards(source))} for source in (one, other))
    if first and second:
        return bool(first & second)
    return bool((first or one.guard) and (second or other.guard))
