"""Every finding code. Each topic's module lists its own in `CODES`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from mjgd.model.catalogue.entry import Code


@cache
def topics() -> dict[str, tuple[Code, ...]]:
    names = sorted(module.name for module in iter_modules(__path__) if module.name != "entry")
    return {name: import_module(f"{__name__}.{name}").CODES for name in names}


@cache
def catalogue() -> dict[str, Code]:
    return {entry.code: entry for codes in topics().values() for entry in codes}
