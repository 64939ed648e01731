"""Settings that suit a process which runs one command and ends.

benchmarks/README.md has what each of them buys.
"""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# Importing SciPy touches every part of NumPy. No command uses these.
_UNUSED = {"numpy.f2py", "numpy.fft", "numpy.polynomial", "numpy.testing"}


class _LoadWhenUsed:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None, /) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _UNUSED else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def set_up_process() -> None:
    # Collect garbage rarely: imports make none, and collecting takes a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if _LoadWhenUsed not in sys.meta_path:
        sys.meta_path.insert(0, _LoadWhenUsed)
    # While SciPy is imported in the background, each NumPy call waits this long for its turn.
    sys.setswitchinterval(0.0002)
    # Arrow's own allocator keeps freed batches, which is 50 MB more on a large packet.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Pydantic would search every installed package for plugins, and show them a packet's contents.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Each copy of OpenBLAS would keep a core spinning for a tenth of a second after it loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
