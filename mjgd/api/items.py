"""`mjgd.items`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from mjgd.analysis.items.listing import item_table, only_new, wrong_items
from mjgd.api.inputs import PathLike, Paths, as_list, request_of
from mjgd.api.load import Loaded, is_declared, is_recipe, load, sound_study
from mjgd.derivation.deployed.rates import Deployed
from mjgd.derivation.study import Study
from mjgd.model.activity import activity
from mjgd.model.errors import InputError


@activity("listing")
def items(
    source: Any,
    *,
    false_alarms: bool = False,
    since: Any = None,
    show: str | Sequence[str] = (),
    block_if: str | None = None,
    without: str | Sequence[str] = (),
    key: Paths | None = None,
    identity: Paths | None = None,
    controlled: PathLike | None = None,
    old_controlled: PathLike | None = None,
    read_limits: Mapping[str, int] | None = None,
    **mapping: object,
) -> pa.Table:
    """The harmful items that get, or may get, past the stack that ships, as an Arrow table.

    On routes and attacks, they are those that ended unsafe or may have. With `false_alarms` they
    are the benign items that are blocked. `since` is an earlier run, and keeps only what is new.
    `show` adds fields of the source's files. The rest is as for `derive`; the keys of a source
    also apply to `since` if it is files or a frame, as does `block_if` unless they are the
    source's own. `old_controlled` is the folder of its withheld rows if it is a packet.

    A packet must have been built with `publish_ids`. Raises InputError if the ids are not at hand.
    """
    fields = list(dict.fromkeys(map(str, as_list(show))))
    request = request_of(key=key, identity=identity, controlled=controlled, read_limits=read_limits)
    if old_controlled is not None and since is None:
        raise InputError("this is for the rows of --since", place="--old-controlled", fix="Add it.")
    study = _with_ids(load(source, mapping, request, block_if, fields), fields)
    if without:
        from mjgd.derivation.choosing.without import without_guards

        study = without_guards(study, as_list(without))
    deployed = Deployed(study)
    runs = wrong_items(deployed, false_alarms=false_alarms)
    if since is not None:
        bare, packet = not is_declared(since), is_declared(since) and not is_recipe(Path(since))
        opens: dict[str, Any] = (
            {"identity": identity, "controlled": old_controlled} if packet else {}
        )
        how = (mapping, None if _is_same(since, source) else block_if) if bare else ({}, None)
        old = _with_ids(
            load(since, how[0], request_of(**opens, read_limits=read_limits), how[1], []), ()
        )
        if old.ids_are_positions or (study.measured or study).ids_are_positions:
            problem = "these items have no ids, so nothing says which are the same in both runs"
            raise InputError(problem, place="--since", fix="Name their id field as `id` (--id).")
        before = wrong_items(Deployed(old), false_alarms=false_alarms)
        runs = [only_new(run, before) for run in runs]
    table = item_table(deployed, runs, fields)
    return table.replace_schema_metadata({"notes": "\n".join(study.results.notes)})


def _is_same(*sources: Any) -> bool:
    """Whether they are the same files or frames."""
    one, other = (
        {os.path.realpath(s) if isinstance(s, str | os.PathLike) else id(s) for s in as_list(each)}
        for each in sources
    )
    return one == other


def _with_ids(loaded: Loaded, fields: Sequence[str]) -> Study:
    study = sound_study(loaded)
    if loaded.validation is not None and (
        fields or study.declarations.population.item_ids != "source"
    ):
        lacks = "no field of its source" if fields else "none of the items' own ids"
        raise InputError(
            f"this packet holds {lacks}: they are in the files that it was built from",
            place=loaded.validation.path,
            fix="Give the recipe that built it, or ask its publisher to: mjgd items mjgd.toml",
        )
    return study
