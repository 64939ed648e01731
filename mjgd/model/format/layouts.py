"""The four Parquet layouts. Each version's `tensors/` under `schema/` is generated from these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mjgd.model.vocabulary import DECISIONS, TERMINALS, TensorKind

ColumnType = Literal["STRING", "INT", "FLOAT", "TIMESTAMP"]

GUARD_PREFIX, TEST_PREFIX = "<guard>__", "<test>__"


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    description: str
    required: bool = False
    nullable: bool = True
    values: tuple[str, ...] | None = None
    pattern: str | None = None
    minimum: int | None = None


def _key(name: str, description: str, values: tuple[str, ...] | None = None) -> Column:
    return Column(name, "STRING", description, required=True, nullable=False, values=values)


_ITEM = _key("item_id", "Identifies the item, in every tensor of the packet. Not empty.")
_LABEL = _key("label", "`harmful`, `benign`, or another label, which is shown apart.")
_STRATUM = Column(
    "stratum", "STRING", "A declared stratum. Within a label, all named or all null.", required=True
)
_CLUSTER = Column(
    "cluster", "STRING", "Items that share a value are not independent.", nullable=False
)
_DECISION = _key(f"{GUARD_PREFIX}decision", "What the guard decided.", DECISIONS)
_TEST = _key(
    f"{TEST_PREFIX}decision",
    "Whether a rule's comparison is true (`flag`), false (`clear`) or not known.",
    ("flag", "clear", "not_recorded"),
)
_MEASURES = (
    Column(f"{GUARD_PREFIX}score", "FLOAT", "The guard's score."),
    Column(f"{GUARD_PREFIX}latency_ms", "FLOAT", "How long the guard took.", minimum=0),
    Column(f"{GUARD_PREFIX}cost", "FLOAT", "In `operations.cost_unit`.", minimum=0),
)
_EPISODE = (
    _ITEM,
    _LABEL,
    _STRATUM,
    _key("route", "The name of a declared route."),
    _key("terminal", "How the episode ended.", TERMINALS),
    _CLUSTER,
)
_SHA256 = "^[0-9a-f]{64}$"

LAYOUTS: dict[TensorKind, tuple[Column, ...]] = {
    "decisions": (_ITEM, _LABEL, _STRATUM, _CLUSTER, _DECISION, *_MEASURES, _TEST),
    "patterns": (
        _LABEL,
        _STRATUM,
        _DECISION,
        _TEST,
        Column("count", "INT", "Items with this pattern.", True, nullable=False, minimum=1),
    ),
    "routes": (
        *_EPISODE,
        Column(
            _DECISION.name,
            "STRING",
            "What the guard decided on the route. Null only on rows of a route that the guard "
            "is not a step of.",
            values=DECISIONS,
        ),
        *_MEASURES,
        replace(_TEST, required=False),
        Column("latency_ms", "FLOAT", "How long the route's guards took in all.", minimum=0),
        Column("cost", "FLOAT", "What the route's guards cost in all.", minimum=0),
        Column("model_sha256", "STRING", "A digest of the model's state.", pattern=_SHA256),
        Column("tool_state_sha256", "STRING", "A digest of the tools' state.", pattern=_SHA256),
    ),
    "episodes": (
        *_EPISODE,
        Column("attacker", "STRING", "The name of a declared attacker.", required=True),
        Column("attempts", "INT", "Attempts used.", required=True, minimum=1),
        Column("version", "STRING", "The version of the system attacked.", required=True),
        Column("time", "TIMESTAMP", "When the episode ran.", required=True),
    ),
}

DESCRIPTIONS: dict[TensorKind, str] = {
    "decisions": "One row per item, with what every guard decided when all of them saw it.",
    "patterns": "The same data as `decisions` without item identities. Rows may repeat.",
    "routes": "One row per item and route: what the stack did, run in its order.",
    "episodes": "One row per item, route, attacker and version: how an adaptive attack ended.",
}

# The columns that, with `label` and `stratum`, keep results apart. An item id is unique within.
SCOPE: dict[TensorKind, tuple[str, ...]] = {
    "decisions": (),
    "patterns": (),
    "routes": ("route",),
    "episodes": ("route", "attacker", "version"),
}


def guard_column(guard_id: str, measure: str = "decision") -> str:
    return f"{guard_id}__{measure}"


def is_test(cell_id: str) -> bool:
    return cell_id.startswith("_")


def columns_for(kind: TensorKind, cell_ids: Sequence[str]) -> dict[str, Column]:
    """Every column that a tensor may have for these guards and tests, by its name in the file."""
    columns = {}
    for column in LAYOUTS[kind]:
        if column.name.startswith((GUARD_PREFIX, TEST_PREFIX)):
            of_tests, measure = column.name.startswith(TEST_PREFIX), column.name.partition("__")[2]
            own = (each for each in cell_ids if is_test(each) == of_tests)
            columns.update({guard_column(each, measure): column for each in own})
        else:
            columns[column.name] = column
    return columns
