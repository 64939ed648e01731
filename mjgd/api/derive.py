"""`mjgd.derive`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mjgd.api.inputs import PathLike, Paths, as_list, request_of
from mjgd.api.load import is_declared, load, sound_study
from mjgd.api.origin import with_origin
from mjgd.api.statistics import chosen_interval, with_statistics
from mjgd.api.summary import NOT_TIGHT, summarised, with_details
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.study import Examined
from mjgd.model.activity import activity
from mjgd.model.allowed_rate import allowed_rate
from mjgd.model.errors import InputError
from mjgd.model.results import Results


@activity("deriving")
def derive(
    source: Any,
    *,
    block_if: str | None = None,
    without: str | Sequence[str] = (),
    order: str | Sequence[str] | None = None,
    subsets: bool = False,
    max_benign: float | str | None = None,
    pairs: bool = False,
    interval: str | None = None,
    level: float | str | None = None,
    key: Paths | None = None,
    identity: Paths | None = None,
    controlled: PathLike | None = None,
    read_limits: Mapping[str, int] | None = None,
    **mapping: object,
) -> Results:
    """What a stack of guards misses, and what each guard adds, per label and stratum.

    `source` is a packet, a recipe, one or more results files, or a table of Arrow, pandas,
    Polars, DuckDB or Spark. A lazy one is counted on its own engine, where the keys allow.
    For files and frames, the other keywords are those of a recipe's source:
    `derive("results.csv", label="label", guards=["a", "b"])`. `controlled` is the folder of a
    packet's withheld rows, `identity` opens its sealed ones, and `key` must have signed it.

    `block_if` is a rule, such as `at_least(2, a, b, c)`, that stands for the route that ships.
    `without` leaves guards out of the stack that ships, as if they never flagged. `subsets` adds
    the subsets of its guards that no other beats, blocking at most `max_benign` of the benign
    items. `order` adds a simulation of those guards run in that order, until the outcome is
    settled. `pairs` adds how guards overlap.

    `interval` is `clopper-pearson`, `wilson` or `auto`, at the confidence `level`. By default both
    are as the packet or recipe declares, or else Clopper-Pearson at 95%.

    Raises InputError for an input that cannot be used, and InvalidPacketError for an invalid
    packet. A packet on hold gives results as a valid one does.
    """
    if max_benign is not None and not subsets:
        raise InputError("--max-benign limits the search of --subsets", fix="Add --subsets.")
    burden = None if max_benign is None else allowed_rate(max_benign, "--max-benign")
    chosen = chosen_interval(interval, level)
    request = request_of(key=key, identity=identity, controlled=controlled, read_limits=read_limits)
    loaded = load(source, mapping, request, block_if)
    study = sound_study(loaded)
    if loaded.verdict == "hold":
        held = (*study.results.notes, "The packet is on hold. `mjgd validate` says why.")
        study = replace(study, results=replace(study.results, notes=held))
    if without:
        from mjgd.derivation.choosing.without import without_guards

        study = without_guards(study, as_list(without))
    study = with_statistics(study, chosen)
    declared = is_declared(source)
    loaded = summarised(Examined(loaded.validation, study), request.as_of, declared=declared)
    deployed = Deployed(sound_study(loaded))
    study = with_details(deployed)
    results = study.results
    if order is not None:
        from mjgd.derivation.choosing.simulation import simulate

        results = replace(results, simulation=simulate(deployed, order))
    if subsets:
        from mjgd.derivation.choosing.orders import with_orders
        from mjgd.derivation.choosing.subsets import best_subsets

        results = replace(results, subsets=with_orders(best_subsets(deployed, burden), deployed))
    if pairs:
        from mjgd.derivation.choosing.pairs import overlaps

        found, notes = overlaps(deployed.own_outcomes)
        results = replace(results, pairs=found, notes=(*results.notes, *notes))
    if not deployed.outcomes.tight:
        results = replace(results, notes=tuple(dict.fromkeys([*results.notes, NOT_TIGHT])))
    return with_origin(results, loaded.validation, study)
