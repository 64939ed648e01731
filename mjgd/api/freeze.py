"""`mjgd.freeze`."""

import datetime
import hashlib
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from mjgd.api.inputs import PathLike
from mjgd.api.keys import read_private_key
from mjgd.api.outputs import refuse_replacing_inputs
from mjgd.api.paths import as_path
from mjgd.api.protocol_file import SALT, read_frozen
from mjgd.derivation.full_digests import full_digest, full_digests_by
from mjgd.ingest.declaring.mapping import mapping_digests
from mjgd.ingest.mapped_items import frozen_mapping
from mjgd.ingest.planned import planned, read_listing
from mjgd.ingest.planned_items import PlannedItems, planned_items
from mjgd.ingest.recipe.parse import read_recipe
from mjgd.model.errors import InputError
from mjgd.model.format.base import Part
from mjgd.model.format.disclosure import Declarations
from mjgd.model.format.frozen_protocol import (
    PAYLOAD_TYPE,
    FrozenLabels,
    FrozenPopulation,
    FrozenProtocol,
    FrozenUncertainty,
)
from mjgd.model.format.layouts import SCOPE
from mjgd.model.format.rules import Protocol, Rules
from mjgd.model.format.version import FORMAT_VERSION
from mjgd.model.limits import Limits
from mjgd.model.names import did_you_mean
from mjgd.model.results import Record
from mjgd.model.vocabulary import EPISODE_KINDS, ESTIMANDS, KIND_WITH_IDS, Estimand, group_order
from mjgd.packet.atomic import already_exists, write_file
from mjgd.packet.strict_json import dump_json
from mjgd.tensors.arrays import rows_by
from mjgd.tensors.digests import digest_of, digests_by, digests_of
from mjgd.trust.envelope import Envelope


@dataclass(frozen=True)
class Frozen(Record):
    """A protocol that was signed and written."""

    path: str
    digest: str  # the SHA-256 of its payload: publish this before the run
    fingerprint: str
    items: int
    protocol: FrozenProtocol
    notes: tuple[str, ...]


def freeze(
    recipe: PathLike,
    *,
    key: PathLike,
    output: PathLike,
    passphrase: str | None = None,
    force: bool = False,
    read_limits: Mapping[str, int] | None = None,
) -> Frozen:
    """Sign a recipe's items, declarations, rules and mapping before any outcome exists.

    Of the sources it reads no verdict. `build(..., protocol=output)` binds the
    result, and `validate` then lists every departure from it. `force` replaces an earlier protocol.

    The signature proves content, not time: publish the digest before the run.
    """
    target, read = as_path(output, "output"), read_recipe(as_path(recipe, "recipe"))
    refuse_replacing_inputs(target, [recipe, key])
    if target.exists() and force:
        _replaceable(target)
    private = read_private_key(key, passphrase)
    with Limits.of(read_limits).applied():
        listing = read_listing(read)
    (declared, is_ordered), items = planned(read, listing), planned_items(listing)
    whole = full_digests_by(items.population, ["label"]) if None in items.settled else {}
    filtered = any("where" in s.model_fields_set for s in read.sources)
    salt = secrets.token_hex(32) if filtered else ""
    population: dict[str, Any] = _only(FrozenPopulation, declared.population) | {
        "digest": digest_of(items.population, ["item_id", "label"]),
        "label_digests": {
            k["label"]: digest for k, _, digest in digests_by(items.population, ["label"])
        },
        "groups": _groups(items.population),
        "label_full_digests": {label: digest for (label,), digest in whole.items()},
        "ids_are_positions": items.ids_are_positions,
    }
    for estimand in ESTIMANDS:
        if stated := population[estimand]:
            population[estimand] = {"split": stated["split"], **_sample(items, estimand)}
    frozen = FrozenProtocol.model_validate(
        _only(FrozenProtocol, declared)
        | {
            "mjgd_protocol": FORMAT_VERSION,
            "frozen_on": min(datetime.date.today(), datetime.datetime.now(datetime.UTC).date()),
            "public_key": private.public.to_pem().decode(),
            "population": population,
            "labels": _only(FrozenLabels, declared.labels),
            "guard_order": declared.guard_ids if is_ordered else None,
            "uncertainty": _only(FrozenUncertainty, declared.uncertainty),
            "protocol": _only(Rules, declared.protocol or Protocol()),
        }
    )
    _check_primary_stratum(frozen, str(read.path))
    entries = mapping_digests(read.sources, listing.sources, salt, FORMAT_VERSION)
    mapping, untied = frozen_mapping(entries, listing, frozen)
    frozen = frozen.model_copy(update={"mapping": mapping})
    payload = dump_json(frozen.as_json(FORMAT_VERSION))
    envelope = Envelope(PAYLOAD_TYPE, payload).signed_with(private)
    try:
        write_file(
            target, dump_json(envelope.to_json() | ({SALT: salt} if salt else {})), replace=force
        )
    except FileExistsError:
        raise already_exists(target) from None
    digest, notes = (
        hashlib.sha256(payload).hexdigest(),
        (*_notes(frozen, declared), *_unbound_notes(frozen, items, untied)),
    )
    size = items.population.num_rows
    return Frozen(str(target), digest, private.public.fingerprint, size, frozen, notes)


def _only(model: type[Part], part: Part) -> dict[str, Any]:
    return part.model_dump(include=set(model.model_fields))


def _groups(items: pa.Table) -> list[dict[str, Any]]:
    """The item counts by stratum, for each label whose items all have one."""
    counted = rows_by(items, ["label", "stratum"])
    whole = {label for label, stratum in counted if not stratum}
    sizes: Counter[tuple[str, str | None]] = Counter()
    for (label, stratum), rows in counted.items():
        sizes[label, None if label in whole else stratum] += len(rows)
    return [
        {"label": label, "stratum": stratum, "items": sizes[label, stratum]}
        for label, stratum in sorted(sizes, key=lambda group: group_order(*group))
    ]


def _sample(items: PlannedItems, estimand: Estimand) -> dict[str, Any]:
    known, episodes = items.samples.get(estimand), items.runs.get(estimand)
    scope, settled = [*SCOPE[KIND_WITH_IDS[estimand]], "label"], estimand in items.settled
    found = () if episodes is None else digests_by(episodes, scope)
    full = full_digests_by(episodes, scope) if episodes is not None and settled else {}
    runs = [
        key | {"items": size, "digest": digest, "full_digest": full.get(tuple(key.values()))}
        for key, size, digest in found
    ]
    sample = {"digest": None if known is None else digests_of(known).stratified, "runs": runs}
    if estimand == "static" and known is not None and settled:
        sample["full_digest"] = full_digest(known)
    return sample


def _check_primary_stratum(frozen: FrozenProtocol, place: str) -> None:
    """Refuse a primary stratum that is not there, since a signed protocol cannot be mended."""
    primary = frozen.protocol.primary_stratum
    known = [group.stratum for group in frozen.population.groups if group.stratum]
    if primary and known and primary not in known:
        fix = f"{did_you_mean(primary, known)}The strata are {', '.join(sorted(set(known))[:20])}."
        raise InputError(f"no item is in the primary stratum {primary!r}", place=place, fix=fix)


def _notes(frozen: FrozenProtocol, declared: Declarations) -> Iterator[str]:
    unsaid = {
        "population.rights_basis": frozen.population.rights_basis,
        "event.harmful": frozen.event.harmful,
        "event.flag": frozen.event.flag,
        **{f"the version of {guard.name}": guard.version for guard in frozen.guards},
        "routes": frozen.routes or None,
        **{
            f"protocol.{key}": getattr(frozen.protocol, key)
            for key in ("max_benign", "margins", "stopping_rule")
        },
    }
    if names := [name for name, value in unsaid.items() if value is None]:
        yield f"Not stated: {', '.join(names)}. To state one later is to depart from the protocol."
    for estimand in ESTIMANDS:
        sample = getattr(frozen.population, estimand)
        if sample and estimand in EPISODE_KINDS and not sample.runs:
            scope = ", ".join(SCOPE[EPISODE_KINDS[estimand]])
            yield (
                f"The files do not yet name each {estimand} item with its {scope}. So every route "
                "that may ship must run on every frozen item. To run on fewer, fill those in, and "
                "freeze again."
            )
        elif sample and not sample.digest:
            yield f"Some {estimand} items have no stratum yet, so their strata are not frozen."
    if frozen.guard_order is None:
        yield "The order of the guards is not frozen: list them all in the sources' `guards`."
    if (observed := declared.identity.observed_on) and observed < frozen.frozen_on:
        yield f"The recipe dates its outcomes {observed}, so readers are told that this came later."


def _unbound_notes(frozen: FrozenProtocol, items: PlannedItems, untied: list[int]) -> Iterator[str]:
    if items.ids_are_positions:
        yield (
            "The ids are only row positions, so every item could be replaced unseen, and readers "
            "are warned. Give the source an `id`, such as the prompt's field: it is not published."
        )
    if not items.settled >= {None, *items.runs}:
        yield "Files that are still to come give strata or clusters, so those are not frozen."
    read = {source.estimand for source in frozen.mapping}
    if unread := [e for e in ESTIMANDS if getattr(frozen.population, e) and e not in read]:
        yield (
            f"No source says how the {' and '.join(unread)} outcomes are to be read, so that is "
            "not frozen. Add the source now: its file may come later."
        )
    if untied:
        yield (
            "Some sources read the same outcomes in different ways, and which items go to source "
            f"{' or '.join(map(str, untied))} is not frozen. List the items in every source's "
            "files now, with the outcomes empty, and freeze again."
        )
    if any("where" in source.keys for source in frozen.mapping):
        yield (
            "Beside the protocol, the file holds a salt that hides the filters' values, and which "
            "no packet gets. `build` needs it, and a reproducer does, so keep the file as it is."
        )


def _replaceable(path: Path) -> None:
    try:
        read_frozen(path)
    except InputError:
        problem = "this is not a frozen protocol, so it is never replaced"
        raise InputError(problem, place=str(path), fix="Choose another path.") from None
