"""Read a policy's TOML file, with errors that name the key and the fix."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from mjgd.ingest.recipe.parse import parse_part, read_toml, require_keys
from mjgd.model.allowed_rate import read_rate
from mjgd.model.catalogue import require_codes
from mjgd.model.decisions.limits import Limit, LimitName
from mjgd.model.decisions.policy import Policy, StratumPolicy
from mjgd.model.errors import InputError
from mjgd.model.format.population import Split
from mjgd.model.names import require_known
from mjgd.model.vocabulary import ESTIMANDS, Requirement

_WORDS = {"require": get_args(Requirement), "estimands": ESTIMANDS, "split": get_args(Split)}


def read_policy(path: Path) -> Policy:
    """The policy, with the paths of its keys taken from its folder."""
    if not path.is_file():
        fix = "Give the path of a TOML policy. `mjgd schema policy` lists its keys."
        raise InputError("there is no such policy", place=str(path), fix=fix)
    table = read_toml(path, path.read_bytes(), "policy")
    strata = table.pop("strata", {})
    if not (isinstance(strata, dict) and all(isinstance(own, dict) for own in strata.values())):
        fix = "Write a heading for each, as [strata.NAME], with any limits of its own below it."
        raise InputError("this is not a table of strata", place=f"{path}, strata", fix=fix)
    _require_keys(table, Policy, str(path))
    for name, own in strata.items():
        _require_keys(own, StratumPolicy, f"{path}, strata.{name}")
    for key, known in _WORDS.items():
        if isinstance(table.get(key), list):
            require_known(map(str, table[key]), known, f"{path}, {key}")
    if not isinstance(digest := table.get("protocol", False), bool) and len(str(digest)) != 64:
        fix = "Write true, or the 64 characters of the digest that `mjgd freeze` printed."
        raise InputError(f"{digest!r} is no digest", place=f"{path}, protocol", fix=fix)
    policy = parse_part(Policy, table, str(path))
    require_codes(policy.deny, f"{path}, deny")
    require_codes(policy.allow, f"{path}, allow", allowed=True)
    if both := sorted({*policy.allow} & {*policy.deny}):
        raise InputError(f"{both[0]} is allowed and denied", place=str(path), fix="Keep one.")
    keys = {
        name: [str(path.parent / file) for file in getattr(policy, name)]
        for name in ("keys", "reviewer_keys")
    }
    own_rules = {name: StratumPolicy(**own) for name, own in strata.items()}
    return policy.model_copy(update={**keys, "strata": own_rules})


def _require_keys(table: Mapping[str, Any], model: type[StratumPolicy], place: str) -> None:
    home = "at the top, above the first [strata.NAME]"
    require_keys(table, list(model.model_fields), place, Policy.model_fields, home)
    for key, value in table.items():
        if key in get_args(LimitName):
            read_rate(str(value), f"{place}, {key}")


def policy_limits(policy: Policy) -> Iterator[Limit]:
    """The limits on rates: the whole policy's, then each stratum's."""
    for stratum, rules in ((None, policy), *policy.strata.items()):
        for name in get_args(LimitName):
            if (rate := getattr(rules, name, None)) is not None:
                yield Limit(name, read_rate(str(rate), name), "policy", stratum)
