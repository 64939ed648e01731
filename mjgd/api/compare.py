"""`mjgd.compare`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from mjgd.analysis.compare.judging import compare_runs
from mjgd.analysis.compare.result import Comparison
from mjgd.analysis.compare.sides import Side
from mjgd.analysis.gate.limits import check_limit, option_limits
from mjgd.api.inputs import (
    PathLike,
    ReaderOptions,
    as_list,
    request_of,
    with_named_options,
    words_of,
)
from mjgd.api.load import Loaded, is_recipe, not_packet_or_recipe, sound_study
from mjgd.api.origin import Given, Origin, origin_of
from mjgd.checks.request import Request
from mjgd.derivation.deployed.fitness import fitness, without_undeclared
from mjgd.model.activity import activity
from mjgd.model.allowed_rate import allowed_rate
from mjgd.model.decisions.check import Check
from mjgd.packet.find import is_packet


@with_named_options
@activity("comparing")
def compare(
    old: Given,
    new: Given,
    *,
    pair: Mapping[str, str] | None = None,
    max_newly_missed: float | str = "5%",
    max_benign: float | str | None = None,
    max_benign_overall: float | str | None = None,
    critical: str | Sequence[str] = (),
    shared_items: bool = False,
    allow: str | Iterable[str] = (),
    old_controlled: PathLike | None = None,
    new_controlled: PathLike | None = None,
    **options: Unpack[ReaderOptions],
) -> Comparison:
    """What a new run of a stack misses and catches that the old did not, item by item.

    `old` and `new` are packets or recipes, or what `build` or `derive` returned.
    `pair` maps a renamed guard's old name to its new.
    It is a regression if a stack that may ship newly misses more than `max_newly_missed` of all
    the harmful items, or any item of a stratum that either run or `critical` marks: statically,
    on its route or under attack. `max_benign` limits the new run's burden, as in `gate`. Where
    rows are withheld, left out or unknown the counts are ranges, and it may be `undecided`.

    Raises InputError for static runs on different items, unless `shared_items` is set, and
    InvalidPacketError for an invalid packet. `key`, `reviewer_key`, `as_of` and `require` are as
    in `validate`, for both packets; `identity` and the two folders give their withheld rows.
    """
    limit = allowed_rate(max_newly_missed, "--max-newly-missed")
    limits = option_limits(max_benign=max_benign, max_benign_overall=max_benign_overall)
    allowed = words_of(allow)
    # Both sides read it, and an iterator can be read only once.
    require = options.get("require", ())
    options["require"] = require if isinstance(require, str) else list(require)
    sides, unmet, unfit = [], list[str](), list[Check]()
    for age, given, folder in (("old", old, old_controlled), ("new", new, new_controlled)):
        origin = origin_of(given)
        path = origin.path or f"the {age} results"
        request = request_of(controlled=folder, allow=allowed, **options)
        loaded = _load(origin, request)
        sides.append(Side(str(path), sound_study(loaded), loaded.verdict))
        own = limits if age == "new" else ()
        checks = fitness(sides[-1].deployed, loaded.validation, limits=own, allow=allowed)
        unfit += (
            replace(c, asked=f"{c.asked} in the {age} run") for c in without_undeclared(checks)
        )
        findings = () if loaded.validation is None else loaded.validation.findings
        unmet += (f"{path}: {f.message}" for f in findings if f.code == "requirement-unmet")
    before, after = sides
    burdens = [check_limit(after.deployed, each) for each in limits]
    return compare_runs(
        before,
        after,
        renamed=pair or {},
        limit=limit,
        critical=as_list(critical),
        shared=shared_items,
        burdens=burdens,
        unfit=unfit,
        unmet=unmet,
    )


def _load(origin: Origin, request: Request) -> Loaded:
    path = origin.path
    if path and not (is_recipe(path) or is_packet(path)):
        raise not_packet_or_recipe(path)
    # An identity may be meant for the other side alone.
    sealable = path and not is_recipe(path)
    return origin.load(request if sealable else replace(request, identities=()))
