"""The tensors that a disclosure lists."""

from typing import Annotated, Literal

from pydantic import ConfigDict

from mjgd.model.format.base import (
    SINCE_1_2,
    Count,
    GuardId,
    Name,
    Part,
    PositiveCount,
    Sha256,
    computed,
)
from mjgd.model.format.block_if import TestId
from mjgd.model.vocabulary import Decision, TensorKind

_STEM = "[A-Za-z0-9][A-Za-z0-9._-]{0,127}"


class Sealed(Part):
    """A controlled tensor, encrypted in the age format so that it can travel in the packet."""

    path: str = computed("Its path in the packet.", ..., pattern=rf"^sealed/{_STEM}\.age$")
    sha256: Sha256 = computed("The SHA-256 of the encrypted file.", ...)


class Tensor(Part):
    """One Parquet file of evidence."""

    model_config = ConfigDict(
        json_schema_extra={
            "if": {"properties": {"access": {"const": "public"}}},
            "then": {
                "properties": {
                    "path": {"type": "string", "pattern": "^tensors/"},
                    "sealed": {"const": None},
                    "summarised": {"const": False},
                }
            },
            "else": {"properties": {"path": {"type": "string", "pattern": "^controlled/"}}},
        }
    )

    path: str = computed(
        "`tensors/NAME.parquet` in the packet, or `controlled/NAME.parquet` for the file "
        "NAME.parquet that the publisher keeps.",
        ...,
        pattern=rf"^(tensors|controlled)/{_STEM}\.parquet$",
    )
    kind: TensorKind = computed("Its layout.", ...)
    access: Literal["public", "controlled"] = computed("Whether it is released.", ...)
    rows: Count = computed("Its number of rows.", ...)
    sha256: Sha256 = computed("The SHA-256 of its bytes.", ...)
    summarised: bool = computed(
        "True for controlled `decisions` that the public `patterns` already count: they are "
        "checked against the patterns, and never added to them.",
        False,
    )
    sealed: Sealed | None = computed("The encrypted copy that travels in the packet, if any.")
    columns_withheld: Annotated[list[Name], SINCE_1_2] = computed(
        "The optional columns that were measured for these rows, and are left out of this file.", []
    )


class Pattern(Part):
    """One row of a pattern table that stands in the disclosure."""

    label: Name = computed("`harmful`, `benign`, or another label, which is shown apart.", ...)
    stratum: Name | None = computed("A declared stratum, or null if the label has none.")
    decisions: dict[GuardId, Decision] = computed("What each declared guard decided.", ...)
    tests: Annotated[dict[TestId, Decision] | None, SINCE_1_2] = computed(
        "The outcome of each test in the routes' rules."
    )
    count: PositiveCount = computed("Items with this pattern.", ...)
