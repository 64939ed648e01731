"""`mjgd.gate`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

from mjgd.analysis.gate.decide import decide, finding_checks
from mjgd.analysis.gate.limits import limits_in_force, option_limits
from mjgd.analysis.gate.result import EXITS, Gate, SeveralGates, Unchecked
from mjgd.api.inputs import PathLike, VerdictOptions, request_of, with_named_options, words_of
from mjgd.api.load import sound_study
from mjgd.api.origin import Given, origin_of
from mjgd.api.paths import as_path
from mjgd.checks.examine import examine
from mjgd.checks.request import Request
from mjgd.derivation.study import Examined
from mjgd.ingest.policy import policy_limits, read_policy
from mjgd.model.activity import activity, advance
from mjgd.model.allowed_rate import GivenRate
from mjgd.model.catalogue import require_codes
from mjgd.model.decisions.policy import Policy
from mjgd.model.errors import InputError
from mjgd.model.findings import Validation
from mjgd.model.statistics import CONFIDENCE

_NO_WAIVER = "The policy is strict, so only its own `allow` waives anything."


@with_named_options
def gate(
    packet: Given,
    *,
    policy: PathLike | None = None,
    max_all_miss: GivenRate | None = None,
    max_benign: GivenRate | None = None,
    max_benign_overall: GivenRate | None = None,
    max_unsafe: GivenRate | None = None,
    deny: str | Iterable[str] = (),
    allow_hold: bool = False,
    **options: Unpack[VerdictOptions],
) -> Gate:
    """Whether a packet shows that each stack that may ship meets each limit in every stratum.

    Limits are rates, as `"2%"` or `0.02`, held against the one-sided 95% upper bound. Only
    `max_benign_overall` pools the strata. `policy` is a TOML file of limits and further rules,
    which the other arguments add to and never weaken. A limit that neither gives comes from the
    packet's protocol. `deny` has finding codes that fail.

    Evidence that is not fit passes only if `allow` has its code. Any other hold passes only with
    `allow_hold`, and never if the packet lacks what `require` or `strict` asks for. The other
    options are those of `validate`.

    `packet` is a path, or what `build` returned, or `validate` or `derive` for a packet.
    An invalid packet gives a result that has not passed. A wrong call raises InputError.
    """
    rates = max_all_miss, max_benign, max_benign_overall, max_unsafe
    return Gatekeeper(policy, *rates, deny, allow_hold, **options)(packet)


def gate_each(packets: Sequence[str], **options: Any) -> SeveralGates:
    """Several packets against the same options. One that cannot be checked stops no other."""
    judge, decided = Gatekeeper(**options), list[Gate | Unchecked]()
    with activity("gating", len(packets)):
        for packet in packets:
            try:
                decided.append(judge(packet))
            except InputError as error:
                decided.append(Unchecked(packet, str(error)))
            advance(1)
    worst = next(outcome for outcome in EXITS if any(each.outcome == outcome for each in decided))
    return SeveralGates(worst == "pass", worst, tuple(decided))


class Gatekeeper:
    """The options of `gate`, added to the policy and checked before any packet is read."""

    def __init__(
        self,
        policy: PathLike | None,
        max_all_miss: GivenRate | None = None,
        max_benign: GivenRate | None = None,
        max_benign_overall: GivenRate | None = None,
        max_unsafe: GivenRate | None = None,
        deny: str | Iterable[str] = (),
        allow_hold: bool = False,
        **options: Unpack[VerdictOptions],
    ) -> None:
        self._policy = None if policy is None else read_policy(as_path(policy, "policy"))
        stated = self._policy or Policy()
        if denied := sorted(words_of(deny)):
            require_codes(denied, "--deny")
            self._policy = stated.model_copy(update={"deny": [*stated.deny, *denied]})
        self._limits = option_limits(
            max_all_miss=max_all_miss,
            max_benign=max_benign,
            max_benign_overall=max_benign_overall,
            max_unsafe=max_unsafe,
        )
        given = request_of(**options)
        self.request = _under_policy(given, stated)
        self._allow_hold = allow_hold and not stated.strict
        overruled = self._allow_hold != allow_hold or given.allow - self.request.allow
        self._notes = (_NO_WAIVER,) if overruled else ()

    def __call__(self, packet: Given) -> Gate:
        origin = origin_of(packet)
        if origin.path is None:
            raise origin.no_packet("only a packet can pass")
        examined = examine(origin.path, self.request)
        origin.confirm(examined.validation)
        return self.judge(examined)

    def judge(self, examined: Examined[Validation]) -> Gate:
        validation, policy = examined.validation, self._policy
        if validation.verdict == "invalid":
            errors = tuple(finding_checks(validation))
            return Gate(False, "invalid", CONFIDENCE, (), (), (), validation, holds=errors)
        study = sound_study(examined)
        stated = list(policy_limits(policy)) if policy else []
        limits = limits_in_force(study.declarations, self._limits, stated)
        decided = decide(
            study, validation, self.request, limits, policy, allow_hold=self._allow_hold
        )
        if not (decided.limits or decided.rules):
            fix = "Give --max-all-miss, --max-benign or --max-unsafe, or a --policy that has rules."
            raise InputError(
                "no limit is given, and no protocol sets one", place=validation.path, fix=fix
            )
        return replace(decided, notes=(*self._notes, *decided.notes))


def _under_policy(given: Request, policy: Policy) -> Request:
    """What the caller and the policy ask together. The caller cannot widen what it trusts."""
    own = request_of(key=policy.keys, reviewer_key=policy.reviewer_keys)
    trusted = {key.fingerprint for key in own.keys}
    keys = tuple(key for key in given.keys if key.fingerprint in trusted or not trusted)
    if given.keys and not keys:
        fix = "Leave out --key, or add that key to the policy's `keys`."
        raise InputError("the policy does not trust this key", place="--key", fix=fix)
    reviewers = {key.fingerprint: key for key in (*own.reviewer_keys, *given.reviewer_keys)}
    return replace(
        given,
        keys=keys or own.keys,
        reviewer_keys=tuple(reviewers.values()),
        protocol_keys=(*(own.keys or keys), *own.reviewer_keys) if own.all_keys else (),
        require=given.require | {*policy.require},
        strict=given.strict or policy.strict,
        allow=frozenset(policy.allow).union(() if policy.strict else given.allow),
    )
