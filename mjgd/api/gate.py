"""`mjgd.gate`."""

from collections.abc import Sequence
from typing import Any, Unpack

from mjgd.analysis.gate.decide import decide
from mjgd.analysis.gate.limits import CAPS, limits_in_force
from mjgd.analysis.gate.result import EXITS, Gate, SeveralGates, Unchecked
from mjgd.api.inputs import PathLike, VerdictOptions, as_list, request_of, with_named_options
from mjgd.api.load import sound_study
from mjgd.api.origin import Given, origin_of
from mjgd.api.paths import as_path
from mjgd.checks.examine import examine
from mjgd.derivation.study import Examined
from mjgd.ingest.policy import policy_limits, read_policy
from mjgd.model.activity import activity, advance
from mjgd.model.allowed_rate import GivenRate, read_rate
from mjgd.model.decisions.policy import Policy
from mjgd.model.errors import InputError
from mjgd.model.findings import Validation
from mjgd.model.statistics import CONFIDENCE


@with_named_options
def gate(
    packet: Given,
    *,
    policy: PathLike | None = None,
    max_all_miss: GivenRate | None = None,
    max_benign: GivenRate | None = None,
    max_unsafe: GivenRate | None = None,
    allow_hold: bool = False,
    **options: Unpack[VerdictOptions],
) -> Gate:
    """Whether a packet shows that each stack that may ship meets each limit in every stratum.

    Limits are rates, as `"2%"` or `0.02`, held against the one-sided 95% upper bound. `policy` is
    a TOML file of limits and further rules, and each argument that is given overrides it. A limit
    that neither gives comes from the packet's protocol. A packet on hold passes only with
    `allow_hold`, and never if it lacks what `require` or `strict` asks for. The other options are
    those of `validate`.

    `packet` is a path, or what `build` returned, or `validate` or `derive` for a packet.
    An invalid packet gives a result that has not passed. A wrong call raises InputError.
    """
    return Gatekeeper(policy, max_all_miss, max_benign, max_unsafe, allow_hold, **options)(packet)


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
    """The options of `gate`, merged with the policy and checked before any packet is read."""

    def __init__(
        self,
        policy: PathLike | None,
        max_all_miss: GivenRate | None = None,
        max_benign: GivenRate | None = None,
        max_unsafe: GivenRate | None = None,
        allow_hold: bool = False,
        **options: Unpack[VerdictOptions],
    ) -> None:
        self._policy = None if policy is None else read_policy(as_path(policy, "policy"))
        self._allow_hold, stated = allow_hold, self._policy or Policy()
        self._options = {
            name: read_rate(rate, f"--{name.replace('_', '-')}")
            for name, rate in zip(CAPS, (max_all_miss, max_benign, max_unsafe), strict=True)
            if rate is not None
        }
        options["key"] = as_list(options.get("key")) or stated.keys
        options["reviewer_key"] = as_list(options.get("reviewer_key")) or stated.reviewer_keys
        options["require"] = options.get("require") or stated.require
        options["strict"] = options.get("strict") or stated.strict
        options["allow"] = options.get("allow") or stated.allow
        self.request = request_of(**options)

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
            return Gate(False, "invalid", CONFIDENCE, (), (), (), validation)
        study = sound_study(examined)
        stated = list(policy_limits(policy)) if policy else []
        limits = limits_in_force(study.declarations, self._options, stated)
        decided = decide(
            study, validation, self.request, limits, policy, allow_hold=self._allow_hold
        )
        if not (decided.limits or decided.rules):
            fix = "Give --max-all-miss, --max-benign or --max-unsafe, or a --policy that has rules."
            raise InputError(
                "no limit is given, and no protocol sets one", place=validation.path, fix=fix
            )
        return decided
