"""What `gate`, `compare` and `report` were given: a path, or what another function returned."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from mjgd.api.inputs import PathLike
from mjgd.api.load import Loaded, load_path
from mjgd.checks.request import Request
from mjgd.derivation.study import Examined, Study
from mjgd.model.errors import InputError
from mjgd.model.findings import Validation
from mjgd.model.results import Results


class HasValidation(Protocol):
    """What `build` returns."""

    @property
    def validation(self) -> Validation: ...


Given = PathLike | Results | Validation | HasValidation


@dataclass(frozen=True)
class Origin:
    """A packet or recipe on disk, or rows that `derive` has counted."""

    path: Path | None = None
    digest: str | None = None  # of the packet that an earlier result was about
    study: Study | None = None

    def load(self, request: Request) -> Loaded:
        """A packet is read and checked afresh, so that the caller's keys and rules apply."""
        if self.path is not None:
            loaded = load_path(self.path, request)
            self.confirm(loaded.validation)
            return loaded
        if request.require or request.all_keys or request.identities or request.controlled:
            raise self.no_packet("only a packet has keys, controlled rows or a verdict")
        return Examined(None, self.study)

    def confirm(self, validation: Validation | None) -> None:
        if self.digest and validation is not None and validation.digest != self.digest:
            fix = "Give its path to judge it as it is now."
            problem = "this is no longer the packet that the result was about"
            raise InputError(problem, place=str(self.path), fix=fix)

    @staticmethod
    def no_packet(why: str) -> InputError:
        fix = "Build a packet with `mjgd.build`, and give what that returns."
        return InputError(f"these results were not derived from a packet, and {why}", fix=fix)


def with_origin(results: Results, validation: Validation | None, study: Study) -> Results:
    """A copy of the results that `gate`, `compare` and `report` can take."""
    origin = Origin(study=study)
    if validation is not None:
        origin = Origin(Path(validation.path).absolute(), validation.digest)
    results = replace(results)  # the study holds the original, and a cycle would keep the rows
    if validation is None or not (results.without or study.tries_rule):
        object.__setattr__(results, "_origin", origin)
    return results


def origin_of(given: Given) -> Origin:
    if isinstance(given, str | os.PathLike):
        return Origin(Path(given))
    if isinstance(given, Results):
        if isinstance(given._origin, Origin):
            return given._origin
        if given.without or (given.summary and given.summary.tries_rule):
            fix = "Give the packet itself, or build one whose route is that stack."
            trial = "`without` guards" if given.without else "of another `block_if`"
            raise InputError(f"results {trial} are not those of their packet", fix=fix)
        fix = "Give the very object that `mjgd.derive` returned, or a packet's path."
        raise InputError("these results do not come with their rows", fix=fix)
    validation = given if isinstance(given, Validation) else getattr(given, "validation", None)
    if isinstance(validation, Validation):
        return Origin(Path(validation.path), validation.digest)
    fix = "Give a path, or what `mjgd.derive` or `mjgd.build` returned."
    raise InputError(f"a {type(given).__name__} is not a packet or its results", fix=fix)
