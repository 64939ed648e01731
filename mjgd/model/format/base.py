"""What every part of a disclosure is made of.

One set of models serves every version. A field that came after 1.0 is marked with `Since`, and
each packet is held to the published schema of its own version.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.fields import FieldInfo

from mjgd.model.format.version import FormatVersion, is_later
from mjgd.model.limits import MAX_COUNT, MAX_NAME_LENGTH
from mjgd.model.names import ID_PATTERN

# Spelt out, since `\S` differs between regular expression engines.
NOT_BLANK = r"[^\x00-\x20\x7f-\xa0]"
# Control characters, white space, and characters that take no room. spec/packet.md lists them.
_BLANK = re.compile(
    r"[\x00-\x20\x7f-\xa0\xad\u115f\u1160\u1680\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f"
    r"\u2800\u3000\u3164\ufe00-\ufe0f\ufeff\uffa0]*"
)

Text = Annotated[str, StringConstraints(max_length=10_000, pattern=NOT_BLANK)]
Name = Annotated[str, StringConstraints(max_length=MAX_NAME_LENGTH, pattern=NOT_BLANK)]
GuardId = Annotated[str, StringConstraints(pattern=f"^{ID_PATTERN}$")]
Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
Pointer = Annotated[str, StringConstraints(max_length=1000, pattern="^(/[^/]*)+$")]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
PositiveCount = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Rate = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]


@dataclass(frozen=True)
class Since:
    """Marks a field with the version that added it: `Annotated[Rate | None, SINCE_1_1]`."""

    version: FormatVersion


SINCE_1_1 = Since("1.1")
SINCE_1_2 = Since("1.2")


def added_in(field: FieldInfo) -> FormatVersion:
    return next((mark.version for mark in field.metadata if isinstance(mark, Since)), "1.0")


def is_blank(value: object) -> bool:
    """Whether this is text in which nothing can be seen."""
    return isinstance(value, str) and _BLANK.fullmatch(value) is not None


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    def as_json(self, version: FormatVersion) -> dict[str, Any]:
        """Every key of 1.0, and those later keys of this version that say something."""
        data = self.model_dump(mode="json", by_alias=True)
        _drop_later_keys(self, data, version)
        return data

    def as_stated(self) -> dict[str, Any]:
        """What a recipe would say to give this part: nothing that `build` computes."""

        def stated_value(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(stated_value, value))
            return value.as_stated() if isinstance(value, Part) else value

        fields = type(self).model_fields.items()
        return {k: stated_value(getattr(self, k)) for k, f in fields if not f.json_schema_extra}


def _drop_later_keys(part: Part, data: dict[str, Any], version: FormatVersion) -> None:
    for name, field in type(part).model_fields.items():
        value, added = getattr(part, name), added_in(field)
        if added != "1.0" and (is_later(added, version) or value == field.default):
            del data[name]
        elif isinstance(value, Part):
            _drop_later_keys(value, data[name], version)
        elif isinstance(value, list) and value and isinstance(value[0], Part):
            for entry, dumped in zip(value, data[name], strict=True):
                _drop_later_keys(entry, dumped, version)


def stated(description: str, default: Any = None, **rules: Any) -> Any:
    """A field that the publisher declares. With `...` as its default it cannot be left out."""
    return Field(default, description=description, **rules)


def computed(description: str, default: Any = None, **rules: Any) -> Any:
    """A field that `build` works out, which a recipe may not set."""
    return Field(default, description=description, json_schema_extra={"readOnly": True}, **rules)
