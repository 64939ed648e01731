"""The rows of one route, once they are checked against its declaration."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from mjgd.derivation.episodes.episode_rows import Breach
from mjgd.model.format.stack import Route
from mjgd.model.vocabulary import CLEAR, ERROR, TIMEOUT
from mjgd.tensors.arrays import Codes, Integers, Mask

BREAKS_ROUTE = "trace-breaks-route"
CONTRADICTS_TRACE = "terminal-contradicts-trace"


def failed(codes: Codes) -> Mask:
    return (codes >= TIMEOUT) & (codes <= ERROR)


def called(codes: Codes) -> Mask:
    return np.logical_or(codes <= CLEAR, failed(codes))


@dataclass
class Followed:
    route: Route
    rows: Integers
    # By step: its cells, with the empty ones settled wherever the route says what they must be.
    cells: dict[str, Codes] = field(default_factory=dict)
    breaches: list[Breach] = field(default_factory=list)
    # What can have blocked an item: the count, the guard and the rows. The first that holds did.
    causes: Callable[[], Iterable[tuple[str, str, Mask]]] = tuple

    def fault(self, column: str, problem: str, wrong: Mask) -> None:
        if wrong.any():
            code = CONTRADICTS_TRACE if column == "terminal" else BREAKS_ROUTE
            problem = f"on the route {self.route.name}, {problem}"
            self.breaches.append(Breach(code, column, problem, self.rows[wrong]))
