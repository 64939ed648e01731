"""Turn a caller's arguments into a Request."""

import datetime
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from mjgd.api.keys import read_identities, read_public_keys
from mjgd.api.paths import as_path
from mjgd.checks.request import Request
from mjgd.model.catalogue import require_codes
from mjgd.model.errors import InputError
from mjgd.model.limits import Limits
from mjgd.model.names import did_you_mean
from mjgd.model.vocabulary import Requirement
from mjgd.packet.files import PacketFiles

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]


def as_list(value: Any) -> list[Any]:
    """One thing or several, as a list. None is no things."""
    if isinstance(value, list | tuple | set):
        return list(value)
    return [] if value is None else [value]


def request_of(
    key: Paths | None = None,
    reviewer_key: Paths | None = None,
    identity: Paths | None = None,
    controlled: PathLike | None = None,
    as_of: datetime.date | str | None = None,
    require: str | Iterable[str] = (),
    limits: Mapping[str, int] | None = None,
) -> Request:
    allowed = Limits.of(limits)
    return Request(
        as_of=_date(as_of),
        limits=allowed,
        keys=read_public_keys(as_list(key), "--key"),
        reviewer_keys=read_public_keys(as_list(reviewer_key), "--reviewer-key"),
        identities=read_identities(as_list(identity)),
        controlled=None if controlled is None else _controlled(controlled, allowed),
        require=_requirements([require] if isinstance(require, str) else require),
    )


def _date(value: datetime.date | str | None) -> datetime.date:
    if isinstance(value, datetime.datetime):
        return value.date()
    try:
        return datetime.date.fromisoformat(str(value or datetime.date.today()))
    except ValueError:
        fix = "Write YYYY-MM-DD."
        raise InputError(f"{value!r} is not a date", place="--as-of", fix=fix) from None


def _requirements(given: Iterable[str]) -> frozenset[Any]:
    known = get_args(Requirement)
    wanted = frozenset(word.strip() for text in given for word in text.split(","))
    for word in wanted.difference(known):
        fix = f"{did_you_mean(word, known)}Use any of {','.join(known)}."
        raise InputError(f"{word!r} cannot be required", place="--require", fix=fix)
    return wanted


def allowed_codes(given: str | Iterable[str]) -> frozenset[str]:
    texts = [given] if isinstance(given, str) else given
    codes = frozenset(code.strip() for text in texts for code in text.split(","))
    require_codes(codes, "--allow", warnings=True)
    return codes


def _controlled(given: PathLike, limits: Limits) -> PacketFiles:
    if not (folder := as_path(given, "controlled")).is_dir():
        fix = "Give the folder that `build --controlled-out` wrote."
        raise InputError("there is no such folder", place=str(folder), fix=fix)
    files = PacketFiles(limits, folder)
    for path in folder.glob("*.parquet"):
        if path.is_file():
            files.add(f"controlled/{path.name}", path.stat().st_size, path.read_bytes)
    return files
