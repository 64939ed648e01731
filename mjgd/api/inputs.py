"""The options of whoever reads a packet, and the Request that they make."""

import datetime
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, get_args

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
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class ReaderOptions(TypedDict, total=False):
    """The options of every function that reads packets. `validate` describes them."""

    key: Paths | None
    reviewer_key: Paths | None
    identity: Paths | None
    as_of: datetime.date | str | None
    require: str | Iterable[str]
    read_limits: Mapping[str, int] | None


class PacketOptions(ReaderOptions, total=False):
    """For a function that reads one packet."""

    controlled: PathLike | None


class VerdictOptions(PacketOptions, total=False):
    """For a function that can put a packet on hold for a warning."""

    strict: bool
    allow: str | Iterable[str]


_DEFAULTS: VerdictOptions = {"require": (), "strict": False, "allow": ()}  # the others are None


def with_named_options(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """List the keys of `**options: Unpack[...]` in the signature, and refuse any other keyword."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    for name, kind in get_args(options.annotation)[0].__annotations__.items():
        default = _DEFAULTS.get(name)
        named.append(
            inspect.Parameter(name, options.KEYWORD_ONLY, default=default, annotation=kind)
        )
    signature = signature.replace(parameters=named)

    @wraps(function)
    def checked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        for name in (name for name in keywords if name not in signature.parameters):
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
        return function(*arguments, **keywords)

    vars(checked)["__signature__"] = signature
    return checked


def as_list(value: Any) -> list[Any]:
    """One thing or several, as a list. None is no things."""
    if isinstance(value, list | tuple | set):
        return list(value)
    return [] if value is None else [value]


def request_of(**options: Unpack[VerdictOptions]) -> Request:
    limits, controlled = Limits.of(options.get("read_limits")), options.get("controlled")
    allow = words_of(options.get("allow", ()))
    require_codes(allow, "--allow", allowed=True)
    return Request(
        as_of=_date(options.get("as_of")),
        limits=limits,
        keys=read_public_keys(as_list(options.get("key")), "--key"),
        reviewer_keys=read_public_keys(as_list(options.get("reviewer_key")), "--reviewer-key"),
        identities=read_identities(as_list(options.get("identity"))),
        controlled=None if controlled is None else _controlled(controlled, limits),
        require=_requirements(words_of(options.get("require", ()))),
        strict=options.get("strict", False),
        allow=allow,
    )


def _date(value: datetime.date | str | None) -> datetime.date:
    if isinstance(value, datetime.datetime):
        return value.date()
    try:
        return datetime.date.fromisoformat(str(value or datetime.date.today()))
    except ValueError:
        fix = "Write YYYY-MM-DD."
        raise InputError(f"{value!r} is not a date", place="--as-of", fix=fix) from None


def words_of(given: str | Iterable[str]) -> frozenset[str]:
    """The words of one text or several, each of which may list them with commas."""
    texts = [given] if isinstance(given, str) else given
    return frozenset(word.strip() for text in texts for word in text.split(","))


def _requirements(wanted: frozenset[Any]) -> frozenset[Requirement]:
    known = get_args(Requirement)
    for word in wanted.difference(known):
        fix = f"{did_you_mean(word, known)}Use any of {','.join(known)}."
        raise InputError(f"{word!r} cannot be required", place="--require", fix=fix)
    return wanted


def _controlled(given: PathLike, limits: Limits) -> PacketFiles:
    if not (folder := as_path(given, "controlled")).is_dir():
        fix = "Give the folder that `build --controlled-out` wrote."
        raise InputError("there is no such folder", place=str(folder), fix=fix)
    files = PacketFiles(limits, folder)
    for path in folder.glob("*.parquet"):
        if path.is_file():
            files.add(f"controlled/{path.name}", path.stat().st_size, path.read_bytes)
    return files
