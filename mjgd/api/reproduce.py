"""`mjgd.reproduce`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from mjgd.analysis.reproduce.result import Reproduction
from mjgd.analysis.reproduce.text import reason
from mjgd.api.inputs import PathLike, request_of
from mjgd.api.keys import read_private_key
from mjgd.api.load import sound_study
from mjgd.api.paths import as_path
from mjgd.api.protocol_file import read_frozen
from mjgd.api.replay import Replay
from mjgd.api.sign import sign_with
from mjgd.checks.examine import examine
from mjgd.checks.signatures.protocol import open_protocol
from mjgd.derivation.deployed.fitness import fitness, without_undeclared
from mjgd.derivation.deployed.owed import protocol_limits
from mjgd.derivation.deployed.rates import Deployed
from mjgd.ingest.recipe.parse import read_recipe
from mjgd.ingest.replay.file_digests import find_by_digest
from mjgd.model.activity import activity
from mjgd.model.errors import InputError
from mjgd.model.format.disclosure import Disclosure
from mjgd.trust.statement import Review


@activity("reproducing")
def reproduce(
    packet: PathLike,
    *,
    recipe: PathLike | None = None,
    sources: PathLike | None = None,
    protocol: PathLike | None = None,
    encoding: Mapping[str, str] | None = None,
    allow: str | Iterable[str] = (),
    key: PathLike | None = None,
    passphrase: str | None = None,
    force: bool = False,
    read_limits: Mapping[str, int] | None = None,
) -> Reproduction:
    """Count a packet's source files again, and compare every count, digest and released row.

    Give the publisher's `recipe`; or, for a packet that was built with `publish_sources`, the
    folder `sources`, in which the files are found by digest under any names. Nothing is fetched,
    and nothing in the packet is run. With the private key in the file `key`, the outcome is added
    to the packet as a reproducer's statement; `force` replaces that key's earlier one.

    `protocol` is the file that `freeze` wrote, by default the one that the recipe names. Only with
    it are the values of a frozen filter tested. `encoding` maps a published file's name, or a
    pattern such as `"*"`, to its text encoding, where that is not UTF-8 and the packet states none.

    The result is true if the packet was reproduced. Where the counts agree, an untested frozen
    filter stops that, and so does evidence that is not fit unless `allow` has its code. Nothing is
    then signed. Raises InvalidPacketError for an invalid packet.
    """
    if (recipe is None) == (sources is None):
        fix = "Give --sources DIR, a folder with the source files, or else --recipe FILE."
        raise InputError("a replay needs either the sources or the recipe", fix=fix)
    if sources is not None and not as_path(sources, "sources").is_dir():
        fix = "Give the folder that holds the source files."
        raise InputError("there is no such folder", place=str(sources), fix=fix)
    read = None if recipe is None else read_recipe(as_path(recipe, "recipe"))
    private = None if key is None else read_private_key(key, passphrase)
    request = request_of(allow=allow, read_limits=read_limits)
    examined = examine(as_path(packet, "packet"), request)
    study = sound_study(examined)
    if not isinstance(disclosure := study.declarations, Disclosure):
        raise InputError("an mjgd/v1 file has no sources to replay", place=str(packet))
    replay = Replay(study, disclosure, request.limits)
    named = read.frozen if read and read.frozen and read.frozen.is_file() else None
    named = named if protocol is None else as_path(protocol, "protocol")
    if named:
        file, bound = read_frozen(named), disclosure.protocol and disclosure.protocol.frozen
        if bound and open_protocol(bound, request.limits)[0] == file.protocol:
            replay.salt = file.salt
        elif protocol is not None:
            fix = "Ask the publisher for the file that `mjgd freeze` wrote for this packet."
            raise InputError("this is not the protocol in the packet", place=str(named), fix=fix)
    if read:
        replay.from_recipe(read)
    elif sources is not None and disclosure.sources:
        wanted = [file for source in disclosure.sources for file in source.files]
        found = find_by_digest(wanted, Path(sources))
        with request.limits.timed():
            replay.from_files(found, encoding or {})
    else:
        fix = "Ask for the recipe and give --recipe, or for a build with --publish-sources."
        raise InputError("this packet does not publish its sources", place=str(packet), fix=fix)
    compared, shown = replay.comparison, request.limits.repeats
    # The sources show what the filters left out, which an older packet may not say.
    deployed, limits = Deployed(replay.counted or study), list(protocol_limits(disclosure))
    unfit = without_undeclared(
        fitness(deployed, examined.validation, limits=limits, allow=request.allow)
    )
    outcome = Reproduction(
        path=str(packet),
        reproduced=not compared.differences and all(c.passed for c in (*replay.untested, *unfit)),
        files=replay.files,
        values=compared.values,
        rows=compared.rows,
        differences=tuple(compared.differences[:shown]),
        differences_not_shown=len(compared.differences[shown:]),
        not_compared=tuple(replay.not_compared),
        validation=examined.validation,
        untested=tuple(replay.untested),
        fitness=unfit,
    )
    if private is None or not (outcome or compared.differences):
        return outcome
    review = Review("reproducer", "confirmed" if outcome else "disputed", reason(outcome))
    signed = sign_with(
        Path(packet), private, review, request, force=force, digest=examined.validation.digest
    )
    return replace(outcome, statement=signed.file)
