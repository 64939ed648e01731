"""`mjgd.validate`."""

from contextlib import suppress
from pathlib import Path
from typing import Unpack

from mjgd.api.inputs import PathLike, VerdictOptions, request_of, with_named_options
from mjgd.api.paths import as_path
from mjgd.model.errors import MjgdError
from mjgd.model.findings import Malformed, Validation
from mjgd.model.limits import Limits
from mjgd.packet.files import PacketFiles, open_packet
from mjgd.packet.find import refuse_other_things


@with_named_options
def validate(packet: PathLike, **options: Unpack[VerdictOptions]) -> Validation:
    """Check a packet's folder, zip or JSON file, and give the verdict with every finding.

    `key` is the publisher's public key file, or several: one must have signed the manifest.
    `reviewer_key` verifies second parties' statements and the protocol, never the manifest.
    `identity` is an age identity file, to recount sealed rows in memory.

    `controlled` is the folder of its withheld rows, to recount. `as_of` is the day against which
    its review date is judged: today by default. `require` puts it on hold unless it is `signed`,
    `recomputed` or `exact`. `strict` does so for any warning whose code is not in `allow`.
    `read_limits` raises the limits on what is read, by name.

    A bad packet never raises. A wrong call, such as a path that does not exist, raises InputError.
    """
    request, path = request_of(**options), as_path(packet, "packet")
    opened = _being_read(path, request.limits)
    from mjgd.api.summary import summarised
    from mjgd.checks.examine import examine

    return summarised(examine(opened, request, name=str(path)), request.as_of).validation


def _being_read(path: Path, limits: Limits) -> Path | PacketFiles:
    """A large folder is read while the rules are imported. `examine` words any fault of it."""
    with suppress(Malformed, MjgdError):
        if path.is_dir():
            refuse_other_things(path)
            (files := open_packet(path, limits)).read_ahead()
            return files
    return path
