"""`mjgd.derive`."""

from collections.abc import Mapping
from typing import Any

from mjgd.api.inputs import PathLike, Paths, load_study, request_of
from mjgd.model.results import Results


def derive(
    source: Any,
    *,
    key: Paths | None = None,
    identity: Paths | None = None,
    controlled: PathLike | None = None,
    limits: Mapping[str, int] | None = None,
    **mapping: object,
) -> Results:
    """What a stack of guards misses, and what each guard adds, per label and stratum.

    `source` is a packet, a recipe, one or more results files, or an Arrow table or a pandas or
    Polars frame. For files and frames, the other keywords are those of a recipe's source:
    `derive("results.csv", label="label", guards=["a", "b"])`. `controlled` is the folder of a
    packet's withheld rows, `identity` opens its sealed ones, and `key` must have signed it.

    Raises InputError for an input that cannot be used, and InvalidPacketError for an invalid
    packet. A packet on hold gives results as a valid one does.
    """
    study = load_study(
        source,
        mapping,
        request_of(key=key, identity=identity, controlled=controlled, limits=limits),
    )
    return study.results
