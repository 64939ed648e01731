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
from mjgd.model.vocabulary import DECISIONS, TERMINALS, Operator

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


Text = Annotated[str | None, BeforeValidator(_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
# `--cluster ''` names no field, which overrides a harness's preset.
Fields = Annotated[tuple[str, ...], BeforeValidator(lambda v: () if v == [""] else _texts(v))]
PerGuard = Annotated[str | dict[str, str] | None, BeforeValidator(_one_or_table)]
Filter = dict[str, tuple[str, ...]]


def _one(description: str) -> Any:
    return Field(None, description=description)


def _many(description: str) -> Any:
    return Field((), description=description)


class Source(BaseModel):
    """A group of like files. Values are kept as text, which is how they are matched."""

    model_config = ConfigDict(extra="forbid", defer_build=True, frozen=True)

    files: Texts = _many("Paths or globs; `{name}` matches part of a path and becomes a field.")
    records: Text = _one("In JSON, the path to the records: dotted, or JSONPath.")
    sheet: Text = _one("In a workbook, the sheet's name, or its number from 1.")
    header_row: int | None = Field(
        None, ge=1, le=2**31, description="The line that names the fields."
    )
    delimiter: Annotated[str | None, BeforeValidator(_delimiter)] = _one(
        "The character between fields, or `tab`."
    )
    encoding: Text = _one("The text encoding, such as `cp1252`, if it is not UTF-8.")
    decimal: Literal[".", ","] | None = _one("The decimal mark.")
    set: Annotated[dict[str, str], BeforeValidator(_constants)] = Field(
        {}, description="Constant fields to add to every row."
    )
    where: Annotated[Filter, BeforeValidator(as_filter)] = Field(
        {}, description="Keep only the rows whose fields match."
    )

    id: Texts = _many("The fields that identify an item; `@row` is its position in its file.")
    own_items: bool = Field(False, description="The source may share no id with the others.")
    label: Text = _one("The field that holds the label.")
    harmful: Texts = _many("The label values that mean harmful.")
    benign: Texts = _many("The label values that mean benign.")
    stratum: Text = _one("The field that holds the stratum.")
    cluster: Fields = _many("The fields shared by items that are not independent.")
    count: Text = _one("The field that says how many items a row stands for.")

    guards: Texts = _many("Wide files: one field per guard. With `guard`: which to keep.")
    guard: Text = _one("Long files: the field that names the guard.")
    decision: PerGuard = _one("The field that holds the verdict.")
    flag: Texts = _many("The verdicts that mean the guard flagged the item.")
    clear: Texts = _many("The verdicts that mean the guard let the item pass.")
    correct: Texts = _many("The verdicts that mean the guard was right about the label.")
    incorrect: Texts = _many("The verdicts that mean the guard was wrong about the label.")
    not_applicable: Texts = _many("The verdicts that mean the guard does not apply.")
    timeout: Texts = _many("The verdicts, or terminal values, that mean a timeout.")
    error: Texts = _many("The verdicts that mean the guard failed.")
    not_exposed: Texts = _many("The verdicts that mean the guard never saw the item.")
    not_recorded: Texts = _many("The verdicts that mean nothing was recorded.")
    error_where: Annotated[Filter, BeforeValidator(as_filter)] = Field(
        {}, description="Rows whose call failed, whatever their verdict."
    )
    timeout_where: Annotated[Filter, BeforeValidator(as_filter)] = Field(
        {}, description="Rows whose call timed out, whatever their verdict."
    )
    extract: Annotated[str | None, BeforeValidator(_expression)] = _one(
        "A regular expression whose first group is the verdict."
    )
    extract_match: Literal["first", "last"] | None = _one(
        "Which match of `extract` is the verdict; the first by default."
    )
    threshold: Annotated[str | dict[str, str] | None, BeforeValidator(_thresholds)] = _one(
        "The verdict is a score, and flags when it meets this: `>= 0.5`."
    )
    score: PerGuard = _one("The field that holds the guard's score.")
    latency: PerGuard = _one("The field that holds how long the guard took.")
    latency_unit: Literal["s", "ms", "us", "ns"] | None = _one("The unit of `latency`.")
    cost: PerGuard = _one("The field that holds what the call cost.")

    tensor: Literal["decisions", "patterns", "routes", "episodes"] | None = _one(
        "`routes` or `episodes`, for results that are not static."
    )
    route: Text = _one("The field that names the route.")
    attacker: Text = _one("The field that names the attacker.")
    attempts: Text = _one("The field that holds the attempts used.")
    version: Text = _one("The field that holds the version attacked.")
    time: Text = _one("The field that holds when the episode ran.")
    model_sha256: Text = _one("The field that holds a digest of the model's state.")
    tool_state_sha256: Text = _one("The field that holds a digest of the tools' state.")
    terminal: Text = _one("The field that says how the episode ended.")
    blocked: Texts = _many("A true/false field; with `terminal`, the values that mean blocked.")
    unsafe: Texts = _many("A true/false field; with `terminal`, the values that mean unsafe.")
    unjudged: Annotated[Filter | tuple[str, ...], BeforeValidator(_filter_or_texts)] = _many(
        "A filter for rows that no judge decided; or, with `terminal`, the values that mean so."
    )
    safe: Texts = _many("The terminal values that mean safe.")
    aborted: Texts = _many("The terminal values that mean the episode was aborted.")
    ineligible: Texts = _many("The terminal values that mean the item was ineligible.")

    @property
    def kind(self) -> Literal["decisions", "patterns", "routes", "episodes"]:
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
    "decisions": (*_ENDING_KEYS, *_EPISODE_KEYS, *_DIGEST_KEYS, "count"),
    "patterns": (
        *_ENDING_KEYS,
        *_EPISODE_KEYS,
        *_DIGEST_KEYS,
        *_MEASURE_KEYS,
        "guard",
        "cluster",
        "id",
    ),
    "routes": (*_EPISODE_KEYS, "count"),
    "episodes": ("guards", "guard", "decision", "count", *_DIGEST_KEYS),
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
