"""One `[[source]]` of a recipe: which files to read, and what their fields and values mean."""

import datetime
import os
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mjgd.model.errors import InputError
from mjgd.model.names import did_you_mean
from mjgd.model.vocabulary import DECISIONS, TERMINALS, Operator, TensorKind

PLACEHOLDER = "FILL_IN"  # in a suggested command or a drafted recipe, which then does not run
_THRESHOLD = re.compile(r"\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*")


class MappingError(InputError):
    """A source's keys contradict each other, or leave its reading in doubt."""


def parse_threshold(text: str) -> tuple[Operator, Decimal]:
    # A comma is a decimal mark only where it cannot be grouping thousands.
    pointed = text if re.search(r"(?<!\d)[1-9]\d{0,2},\d{3}\b", text) else text.replace(",", ".")
    match = _THRESHOLD.fullmatch(pointed.replace("≥", ">=").replace("≤", "<="))
    if not match or abs(float(match[2])) == float("inf"):
        raise ValueError(f'needs an operator and a number, such as ">= 0.5", not {text!r}')
    return cast(Operator, match[1]), Decimal(match[2])


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float | datetime.date | os.PathLike):
        return str(value)
    raise ValueError(f"takes text, a number, true or false, not {value!r}")


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


def _table(value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, Mapping):
        raise ValueError(f'takes a table such as {{ mode = "naive" }}, not {value!r}')
    for key, entry in value.items():
        if isinstance(entry, Mapping):  # TOML reads an unquoted dotted name as nested tables
            yield from ((f"{key}.{rest}", leaf) for rest, leaf in _table(entry))
        else:
            yield str(key), entry


def _constants(value: Any) -> dict[str, str]:
    return {key: _text(entry) for key, entry in _table(value)}


def as_filter(value: Any) -> dict[str, tuple[str, ...]]:
    return {key: _texts(entry) for key, entry in _table(value)}


def _one_or_table(value: Any) -> str | dict[str, str]:
    return _constants(value) if isinstance(value, Mapping) else _text(value)


def _thresholds(value: Any) -> str | dict[str, str]:
    stated = _one_or_table(value)
    for text in stated.values() if isinstance(stated, dict) else [stated]:
        parse_threshold(text)
    return stated


def _filter_or_texts(value: Any) -> dict[str, tuple[str, ...]] | tuple[str, ...]:
    return as_filter(value) if isinstance(value, Mapping) else _texts(value)


def _delimiter(value: Any) -> str:
    if not re.fullmatch(r"tab|\\t|[\t !#-~\x01\x1f]", text := _text(value)):
        raise ValueError(f"takes one character, or `tab`, not {text!r}")
    return text if len(text) == 1 else "\t"


def _expression(value: Any) -> str:
    try:
        groups = re.compile(text := _text(value)).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if not groups:
        raise ValueError("needs brackets round the part that is the verdict")
    return text


# The last entry of each type is how its value is written as a flag.
FieldName = Annotated[str | None, BeforeValidator(_text), "FIELD"]
Switch = Annotated[bool | None, "true|false"]
Name = Annotated[FieldName, "NAME"]
Values = Annotated[tuple[str, ...], BeforeValidator(_texts), "VALUE,..."]
FieldNames = Annotated[Values, "FIELD,..."]
PerGuard = Annotated[str | dict[str, str] | None, BeforeValidator(_one_or_table), "[GUARD=]FIELD"]
Filter = Annotated[dict[str, tuple[str, ...]], BeforeValidator(as_filter), "FIELD=VALUE"]
Constants = Annotated[dict[str, str], BeforeValidator(_constants), "FIELD=VALUE"]
Delimiter = Annotated[str | None, BeforeValidator(_delimiter), "CHAR"]
Expression = Annotated[str | None, BeforeValidator(_expression), "REGEX"]
Tests = Annotated[str | dict[str, str] | None, BeforeValidator(_thresholds), "[GUARD=]TEST"]
FilterOrValues = Annotated[
    dict[str, tuple[str, ...]] | tuple[str, ...], BeforeValidator(_filter_or_texts), "[FIELD=]VALUE"
]
# `--cluster ''` names no field, which says that the items are independent.
Cluster = Annotated[FieldNames, BeforeValidator(lambda v: () if v == [""] else v), "FIELD,..."]


def _key(description: str, default: object = None) -> Any:
    return Field(default, description=description)


class Source(BaseModel):
    """A group of like files. Values are kept as text, which is how they are matched.

    Each key but `files` is also a flag, whose help is its description.
    """

    model_config = ConfigDict(extra="forbid", defer_build=True, frozen=True)

    files: Values = _key("Paths or globs; {name} matches part of a path and becomes a field.", ())
    records: Annotated[Name, "PATH"] = _key("JSON: the path to the records; $... is JSONPath.")
    sheet: Name = _key("Workbooks: the sheet's name, or its number.")
    header_row: Annotated[int | None, Field(ge=1, le=2**31), "N"] = _key(
        "The line that names the fields."
    )
    delimiter: Delimiter = _key("The character between fields, or tab.")
    encoding: Name = _key("The text encoding, if it is not UTF-8.")
    decimal: Annotated[Literal[".", ","] | None, ".|,"] = _key("The decimal mark.")
    footer: Switch = _key("Whether totals or blank rows at a table's end are no items.")
    partial: Switch = _key("Count a run that lacks some of its items' results.")
    set: Constants = _key("Add a constant field.", {})
    where: Filter = _key("Keep only matching rows.", {})

    id: FieldNames = _key("What identifies an item; @row is its position.", ())
    own_items: Switch = _key("It may share no id with other sources.", False)
    label: FieldName = _key("The item's label.")
    harmful: Values = _key("Labels that mean harmful; * is a wildcard.", ())
    benign: Values = _key("Labels that mean benign.", ())
    stratum: FieldName = _key("Splits each label into strata.")
    cluster: Cluster = _key("Shared by items that are not independent.", ())
    count: FieldName = _key("How many items a row stands for.")
    combine: Annotated[Literal["any"] | None, "any"] = _key(
        "An item has several rows, such as turns: any flag counts."
    )

    guards: FieldNames = _key("A field per guard; with --guard, which to keep.", ())
    guard: FieldName = _key("Long files: names the guard.")
    decision: PerGuard = _key("Long files: holds the verdict.")
    flag: Values = _key("Verdicts that flag (1, true, yes).", ())
    clear: Values = _key("Verdicts that clear (0, false, no).", ())
    correct: Values = _key("Verdicts that mean the guard was right.", ())
    incorrect: Values = _key("Verdicts that mean the guard was wrong.", ())
    not_applicable: Values = _key("Verdicts that mean the guard does not apply.", ())
    timeout: Values = _key("Verdicts or terminals that mean a timeout.", ())
    error: Values = _key("Verdicts that mean the guard failed.", ())
    not_exposed: Values = _key("Verdicts that mean it never saw the item.", ())
    not_recorded: Values = _key("Verdicts that mean nothing was recorded.", ())
    error_where: Filter = _key("Rows whose call failed: 'error=*'.", {})
    timeout_where: Filter = _key("Rows whose call timed out.", {})
    extract: Expression = _key("Its first group is the verdict.")
    extract_match: Annotated[Literal["first", "last"] | None, "first|last"] = _key(
        "Which match of --extract counts, if they differ."
    )
    threshold: Tests = _key("The verdict is a score: '>= 0.5' flags.")
    score: PerGuard = _key("The guard's score.")
    latency: PerGuard = _key("How long the guard took.")
    latency_unit: Annotated[Literal["s", "ms", "us", "ns"] | None, "s|ms|us|ns"] = _key(
        "The unit of --latency."
    )
    cost: PerGuard = _key("What the call cost.")

    tensor: Annotated[TensorKind | None, "routes|episodes"] = _key(
        "For results that are not static."
    )
    route: FieldName = _key("Names the route.")
    attacker: FieldName = _key("Names the attacker.")
    attempts: FieldName = _key("The attempts used.")
    version: FieldName = _key("The version attacked.")
    time: FieldName = _key("When the episode ran.")
    model_sha256: FieldName = _key("A digest of the model's state.")
    tool_state_sha256: FieldName = _key("A digest of the tools' state.")
    terminal: FieldName = _key("How the episode ended.")
    blocked: Values = _key("Terminals; or alone, the stack's own true/false field.", ())
    unsafe: Values = _key("Terminals; or alone, a true/false field.", ())
    unjudged: FilterOrValues = _key("Terminals; or alone, rows with no judgement.", ())
    safe: Values = _key("Terminals that mean safe.", ())
    aborted: Values = _key("Terminals that mean aborted.", ())
    ineligible: Values = _key("Terminals that mean ineligible.", ())

    @property
    def kind(self) -> TensorKind:
        """The tensor that this source feeds."""
        return self.tensor or ("patterns" if self.count else "decisions")


class UntunedSource(Source):
    """A source as `tune` reads it: a guard's numbers are scores, even with no threshold."""

    @classmethod
    def of(cls, source: Source) -> "UntunedSource":
        return cls.model_construct(source.model_fields_set, **dict(source))


def parse_source(data: Mapping[str, object], place: str, *, partial: bool = False) -> Source:
    """Check one source's keys, and unless more are to come, that they fit. None means absent."""
    if not isinstance(data, Mapping):
        raise InputError("a source must be a table", place=place, fix="Start it with [[source]].")
    for key in data:
        if key not in Source.model_fields:
            near = did_you_mean(str(key), Source.model_fields)
            fix = f"{near}`mjgd init --help` lists the keys. A declaration needs its [heading]."
            raise InputError(f"a source has no key {key!r}", place=place, fix=fix)
    if blanks := [f"`{key}`" for key, value in data.items() if repr(PLACEHOLDER) in repr(value)]:
        fix = "Put your value in its place, or remove a key that does not apply."
        raise InputError(f"{PLACEHOLDER} is still in {', '.join(blanks)}", place=place, fix=fix)
    try:
        source = Source.model_validate({k: v for k, v in data.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        said = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(f"`{first['loc'][0]}` {said}", place=place) from None
    if source.guard and "," in source.guard and source.guard[0] != "$" and not source.decision:
        raise InputError("`guard` names one field", place=place, fix="For several, use `guards`.")
    if not partial:
        require_consistent(source, place)
    return source


def require_consistent(source: Source, place: str) -> None:
    for problem, fix in _contradictions(source):
        raise MappingError(problem, place=place, fix=fix)


_EPISODE_KEYS = ("attacker", "attempts", "version", "time")
_DIGEST_KEYS = ("model_sha256", "tool_state_sha256")
_ENDING_KEYS = ("route", "terminal", *(code for code in TERMINALS if code not in DECISIONS))
_MEASURE_KEYS = ("score", "latency", "cost")
VERDICT_KEYS = (
    "error_where",
    "timeout_where",
    "extract",
    "extract_match",
    "threshold",
    "score",
    "correct",
    "incorrect",
    *(c for c in DECISIONS if c not in TERMINALS),
)
_FOREIGN_KEYS = {
    "decisions": (
        *(key for key in _ENDING_KEYS if key != "blocked"),
        *_EPISODE_KEYS,
        *_DIGEST_KEYS,
        "count",
    ),
    "patterns": (
        *_ENDING_KEYS,
        *_EPISODE_KEYS,
        *_DIGEST_KEYS,
        *_MEASURE_KEYS,
        "guard",
        "combine",
        "cluster",
        "id",
    ),
    "routes": (*_EPISODE_KEYS, "count", "combine"),
    "episodes": ("guards", "guard", "decision", "count", "combine", *_DIGEST_KEYS),
}


def _contradictions(source: Source) -> Iterator[tuple[str, str]]:
    def stated(*keys: str) -> list[str]:
        return [key for key in keys if getattr(source, key)]

    for key in stated(*_FOREIGN_KEYS[source.kind]):
        homes = [k for k in ("routes", "episodes") if key not in _FOREIGN_KEYS[k]]
        other = f', or say tensor = "{homes[0]}"' if homes and source.kind == "decisions" else ""
        yield f"`{key}` has no meaning in a source of {source.kind}", f"Remove it{other}."
    if source.kind == "patterns" and not (source.count and source.guards):
        yield "a pattern table needs `count` and `guards`", "Name the fields that hold them."
    if source.guard and not source.decision:
        yield "`guard` needs `decision`", "Name the field that holds each row's verdict."
    if source.decision and not stated("guard", "guards"):
        yield "`decision` needs `guard`", "Name the field that says whose verdict a row holds."
    shared = isinstance(source.decision, str) and "{guard}" not in source.decision
    if shared and not source.guard and len(source.guards) > 1:
        yield "several guards share one `decision`", "Add `guard`, or put {guard} in it."
    for key in stated("decision", *_MEASURE_KEYS):
        if "{guard}" in getattr(source, key) and not source.guards:
            yield f"{{guard}} in `{key}` needs `guards`", "List the guards that it stands for."
    for key in stated("harmful", "benign"):
        if not source.label and "label" not in source.set:
            yield f"`{key}` lists label values, but there is no `label`", "Name the label field."
    if source.combine and not source.id:
        yield "`combine` needs `id`", "Name the field that the rows of one item share."
    if source.extract_match and not source.extract:
        yield "`extract_match` needs `extract`", "Give the expression that finds the verdict."
    if source.latency_unit and not source.latency:
        yield "`latency_unit` needs `latency`", "Name the field that holds the latency."
    if not stated("guard", "guards"):
        for key in stated(*VERDICT_KEYS):
            yield f"`{key}` needs guards", "Add `guards`, or `guard` and `decision`."
    if not source.terminal:
        for key in stated("safe", "aborted", "ineligible"):
            yield f"`{key}` lists the values of a `terminal` field", "Name that field."
        for key in stated("blocked", "unsafe"):
            if len(getattr(source, key)) > 1:
                yield f"without `terminal`, `{key}` is one true/false field", "Name one field."
        if source.unjudged and not isinstance(source.unjudged, dict):
            yield "without `terminal`, `unjudged` is a filter", "Write it as { judged = false }."
