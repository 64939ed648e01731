"""`disclosure.json` as a whole."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mjgd.model.format.base import SINCE_1_1, SINCE_1_2, Part, Pointer, Text, computed, stated
from mjgd.model.format.block_if import Term, tests_of
from mjgd.model.format.event import Comparability, Event
from mjgd.model.format.files import Pattern, Tensor
from mjgd.model.format.identity import Analysis, Identity
from mjgd.model.format.operations import Operations
from mjgd.model.format.population import Labels, Population
from mjgd.model.format.reading import MAX_SOURCES, PublishedSource, SourceMapping
from mjgd.model.format.reported import Missingness, Reported
from mjgd.model.format.rules import Protocol
from mjgd.model.format.stack import Attacker, Calibration, Guard, Route
from mjgd.model.format.uncertainty import Uncertainty
from mjgd.model.format.version import FormatVersion
from mjgd.model.limits import MAX_GUARDS
from mjgd.model.names import GuardName

Change = Literal["version", "operating_point", "topology"]

# The only keys that a disclosure of 1.0 may leave out.
_OPTIONAL_KEYS = ("$schema", "omissions", "extensions")
_COMPUTED = {"readOnly": True}


def _part(description: str, part: type[Part], extra: dict[str, Any] | None = None) -> Any:
    return Field(default_factory=part, description=description, json_schema_extra=extra)


class Declarations(Part):
    """The parts of a disclosure that a recipe can state. Null means not disclosed."""

    identity: Identity = _part("Who disclosed what, and when.", Identity)
    population: Population = _part("Which items were used, and by what right.", Population)
    labels: Labels = _part("How the items got their labels.", Labels)
    event: Event = _part("What counts as harmful, flagged and unsafe.", Event)
    guards: list[Guard] = stated(
        "The guards, in the order that prefix counts follow.", [], max_length=MAX_GUARDS
    )
    comparability: Comparability = _part("Whether operating points are alike.", Comparability)
    routes: list[Route] = stated("How the guards are arranged, as deployed and in ablations.", [])
    calibration: Annotated[Calibration | None, SINCE_1_2] = stated(
        "The benign items that set a rule's cut, from which its bound is recomputed."
    )
    attackers: list[Attacker] = stated("The attackers behind the adaptive results.", [])
    uncertainty: Uncertainty = _part("How sure each rate is.", Uncertainty)
    operations: Operations = _part("What the guards cost to run.", Operations)
    protocol: Protocol | None = stated("The rules by which the results are to be judged.")
    repeat_rule: list[Change] | None = stated(
        "The changes after which the result lapses and must be measured again.", min_length=1
    )
    non_claims: list[Text] = stated("What the publisher says that this packet does not show.", [])
    omissions: dict[Pointer, Text] = stated(
        "Why a field is not disclosed, by its JSON pointer or that of a part above it.", {}
    )
    extensions: dict[str, Any] = stated("Anything else. Nothing here bears on a verdict.", {})

    @property
    def guard_ids(self) -> list[str]:
        return [guard.id for guard in self.guards]

    @property
    def guards_by_id(self) -> dict[str, Guard]:
        return {guard.id: guard for guard in self.guards}

    @property
    def tests(self) -> dict[str, Term]:
        """The comparisons of scores in the routes' rules, by their ids."""
        return tests_of(route.block_if for route in self.routes)

    @property
    def cell_ids(self) -> list[str]:
        """The guards and then the tests: whatever has a column of decisions."""
        return [*self.guard_ids, *self.tests]

    @property
    def guard_names(self) -> tuple[GuardName, ...]:
        return tuple(GuardName(guard.id, guard.name) for guard in self.guards)

    @property
    def is_bound(self) -> bool:
        """Whether it carries a frozen protocol."""
        return self.protocol is not None and self.protocol.frozen is not None

    def omission(self, pointer: str) -> str | None:
        """The reason given for leaving out this field, or a part above it."""
        while pointer and pointer not in self.omissions:
            pointer = pointer.rpartition("/")[0]
        return self.omissions.get(pointer)


class Disclosure(Declarations):
    """A Minimum Joint Guardrail Disclosure. Null means not disclosed."""

    mjgd: FormatVersion = computed("The version of the format.", ...)
    schema_location: Text | None = computed(
        "Where an editor can find this schema. Validators never follow it.", alias="$schema"
    )
    missingness: Missingness = _part(
        "The unknown codes in use, with their counts.", Missingness, _COMPUTED
    )
    reported: Reported = computed("The counts, by estimand.", ...)
    tensors: list[Tensor] = computed("The evidence, public and controlled.", [])
    analysis: Analysis = _part("What computed the counts.", Analysis, _COMPUTED)
    patterns: Annotated[list[Pattern] | None, SINCE_1_1] = computed(
        "A public `patterns` tensor, written here in place of a Parquet file.", min_length=1
    )
    mapping: Annotated[list[SourceMapping] | None, SINCE_1_1] = computed(
        "How each source was read, to compare with a frozen protocol.", max_length=MAX_SOURCES
    )
    sources: Annotated[list[PublishedSource] | None, SINCE_1_1] = computed(
        "What a replay needs; null if it is not published.", min_length=1, max_length=MAX_SOURCES
    )

    def to_document(self) -> dict[str, Any]:
        """The JSON of `disclosure.json`, with the version first and the long parts last."""
        data = self.as_json(self.mjgd)
        for key in _OPTIONAL_KEYS:
            if not data[key]:
                del data[key]
        rank = {"mjgd": -1, "uncertainty": 1}
        return dict(sorted(data.items(), key=lambda entry: rank.get(entry[0], 0)))
