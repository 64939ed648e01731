"""`mjgd.compare`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from mjgd.analysis.compare.caps import Caps
from mjgd.analysis.compare.evidence import is_same, protocols_burden, unfit_checks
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
from mjgd.api.keys import number_key_at_hand
from mjgd.api.load import Loaded, is_recipe, not_packet_or_recipe, sound_study
from mjgd.api.origin import Given, Origin, origin_of
from mjgd.checks.request import Request
from mjgd.model.activity import activity
from mjgd.model.allowed_rate import allowed_rate
from mjgd.packet.find import is_packet


@with_named_options
@activity("comparing")
def compare(
    old: Given,
    new: Given,
    *,
    pair: Mapping[str, str] | None = None,
    max_newly_missed: float | str | None = None,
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

    It is a regression if a stack that may ship has significantly more misses or unsafe outcomes, in
    total or in a stratum: statically, on its route or under attack. So it is with benign blocks,
    unless the new run meets `max_benign` or `max_benign_overall`, which are as in `gate`, or the
    protocols' `max_benign`. Of the paired harmful items, 5% may be newly missed, and none in a
    stratum that either run marks critical. `max_newly_missed` and `critical` hold unpaired items to
    that too. Where items are unpaired, left out or unknown, it may be `undecided`. Evidence that is
    not fit is a `hold`, unless `allow` has its code.

    Raises InputError for static runs on different items, unless `shared_items` is set, and
    InvalidPacketError for an invalid packet. `key`, `reviewer_key`, `as_of` and `require` are as
    in `validate`, for both packets; `identity` and the two folders give their withheld rows.
    """
    cap = None if max_newly_missed is None else allowed_rate(max_newly_missed, "--max-newly-missed")
    limits = option_limits(max_benign=max_benign, max_benign_overall=max_benign_overall)
    allowed = words_of(allow)
    # Both sides read it, and an iterator can be read only once.
    require = options.get("require", ())
    options["require"] = require if isinstance(require, str) else list(require)
    sides, validations, unmet = [], [], list[str]()
    for age, given, folder in (("old", old, old_controlled), ("new", new, new_controlled)):
        origin = origin_of(given)
        path = origin.path or f"the {age} results"
        request = request_of(controlled=folder, allow=allowed, **options)
        loaded = _load(origin, request)
        sides.append(Side(str(path), sound_study(loaded), loaded.verdict))
        validations.append(loaded.validation)
        findings = () if loaded.validation is None else loaded.validation.findings
        unmet += (f"{path}: {f.message}" for f in findings if f.code == "requirement-unmet")
    before, after = sides
    same = is_same(before, after, validations)
    if not same:
        _keep_shared_ids(before, after)
    own_limit = protocols_burden(before, after)
    needed = limits or [limit for limit in [own_limit] if limit]
    unfit = unfit_checks(before, after, validations, needed, allowed, same=same)
    burdens = [check_limit(after.deployed, each) for each in limits]
    return compare_runs(
        before,
        after,
        renamed=pair or {},
        caps=Caps.of(before, after, cap, as_list(critical)),
        same=same,
        shared=shared_items,
        burdens=burdens,
        own_burden=check_limit(after.deployed, own_limit) if own_limit else None,
        unfit=unfit,
        unmet=unmet,
    )


def _keep_shared_ids(old: Side, new: Side) -> None:
    """Leave the two sides only such ids as name one item in both."""
    for side, other in ((old, new), (new, old)):
        if other.number_key and is_recipe(path := Path(side.path)):
            from mjgd.ingest.recipe.parse import read_recipe

            if key := number_key_at_hand(read_recipe(path), other.number_key):
                side.number_with(key)
    old.keep_ids_shared_with(new)
    new.keep_ids_shared_with(old)


def _load(origin: Origin, request: Request) -> Loaded:
    path = origin.path
    if path and not (is_recipe(path) or is_packet(path)):
        raise not_packet_or_recipe(path)
    # An identity may be meant for the other side alone.
    sealable = path and not is_recipe(path)
    return origin.load(request if sealable else replace(request, identities=()))
