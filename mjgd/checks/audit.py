"""The Audit that every rule is given: one packet, and what its reader asked for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mjgd.checks.evidence.operations_review import OperationsReview
from mjgd.checks.evidence.packet_rows import Evidence
from mjgd.checks.request import Request
from mjgd.checks.results import packet_results
from mjgd.derivation.episodes.attacks import AttackTally
from mjgd.derivation.episodes.routes import RouteTally
from mjgd.derivation.study import Study
from mjgd.model.findings import Finding
from mjgd.model.format.disclosure import Disclosure
from mjgd.model.results import Results
from mjgd.model.vocabulary import Estimand, SignatureState
from mjgd.packet.files import PacketFiles
from mjgd.tensors.arrays import Key
from mjgd.tensors.item_numbers import ItemNumbers, item_numbers


@dataclass(frozen=True)
class Audit:
    """A packet whose disclosure meets the schema."""

    request: Request
    files: PacketFiles
    disclosure: Disclosure
    signature: SignatureState
    evidence: Evidence

    # What several rules need of the rows, worked out once the tensors are found sound.
    @cached_property
    def routes(self) -> RouteTally:
        return RouteTally(self.disclosure, self.evidence)

    @cached_property
    def attacks(self) -> AttackTally:
        return AttackTally(self.disclosure, self.evidence)

    @cached_property
    def items(self) -> ItemNumbers:
        """Each row's item number. Static ids are loaded only if another tensor can share them."""
        shared = self.routes.episodes.keys or self.attacks.episodes.keys
        return item_numbers(self.evidence, *(("decisions", "routes", "episodes") if shared else ()))

    @cached_property
    def operations(self) -> OperationsReview:
        return OperationsReview(self.disclosure, self.evidence, self.routes)

    @cached_property
    def released(self) -> dict[Estimand, Mapping[Key, Any]]:
        """The route and adaptive results of the rows at hand."""
        return {"route": self.routes.groups, "adaptive": self.attacks.groups}

    @cached_property
    def results(self) -> Results:
        """The packet's results. Read them only once the counts are found sound."""
        operations = self.operations.results()
        return packet_results(self.disclosure, self.evidence, self.released, operations)

    @cached_property
    def study(self) -> Study:
        stacks = self.disclosure.reported.stacks or ()
        return Study(self.disclosure, self.evidence, self.results, stacks=stacks)


Rule = Callable[[Audit], Iterable[Finding]]
