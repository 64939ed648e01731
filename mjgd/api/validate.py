"""`mjgd.validate`."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import replace

from mjgd.api.inputs import PathLike, Paths, allowed_codes, request_of
from mjgd.api.paths import as_path
from mjgd.api.summary import summarised
from mjgd.checks.examine import examine
from mjgd.model.findings import Validation


def validate(
    packet: PathLike,
    *,
    key: Paths | None = None,
    reviewer_key: Paths | None = None,
    identity: Paths | None = None,
    controlled: PathLike | None = None,
    as_of: datetime.date | str | None = None,
    require: str | Iterable[str] = (),
    strict: bool = False,
    allow: str | Iterable[str] = (),
    read_limits: Mapping[str, int] | None = None,
) -> Validation:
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
    request = request_of(key, reviewer_key, identity, controlled, as_of, require, read_limits)
    request = replace(request, strict=strict, allow=allowed_codes(allow))
    return summarised(examine(as_path(packet, "packet"), request), request.as_of).validation
