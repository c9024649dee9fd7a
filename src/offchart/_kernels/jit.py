"""How kernels are compiled.

Kernels release the GIL and never start threads: the engine runs them in parallel. numba's own
`parallel=True` can abort the process when two threads call it at once.
"""

import ast
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

from offchart._base.notes import logger

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_hash(module: str) -> str:
    """Hash the source of a module, and of all that it imports from its own distribution.

    numba watches only a kernel's own file, but steps and constants are compiled in from others.
    """
    package = module.partition(".")[0]
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name not in sources and name.partition(".")[0] == package:
            sources[name] = Path(file).read_bytes()
            waiting += _imported_names(sources[name])
    return hashlib.sha256(b"\0".join(sources.values())).hexdigest()


@cache
def _imported_names(source: bytes) -> list[str]:
    """Return the dotted names that a module's imports mention. Some are not modules."""
    names: list[str] = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
    return names


class _LabelledFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Stores with each piece of machine code what it was compiled from.

    numba writes its index before the code, and reuses file names. After a failed write, or a race
    between two processes, the index would lead to old code or to that of other types.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._label(key), data))

    def load(self, key: Any) -> Any:
        stored = super().load(key)
        return stored[1] if stored and stored[0] == self._label(key) else None

    def _label(self, key: Any) -> Any:
        return numba.__version__, self._source_stamp, key


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, made safe across edits and upgrades, on a full disk and from damage."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _source_hash(function.__module__)
        self._cache_file = _LabelledFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # a damaged pickle can raise nearly anything
            with suppress(OSError):
                self.flush()  # an empty index, so that the fresh code replaces the damaged file
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # saving reads the index, which a full disk leaves damaged
            super().save_overload(*arguments)


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk.

    Each kind of array that it allocates adds about 0.1 s of compiling, so the kernels that an
    audit of an export needs are given theirs.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # With neither the install nor the home folder writable, each run compiles afresh.
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)  # noqa: SLF001 (numba has no other way)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Mark a named step of a kernel, which is compiled into its callers at no cost.

    A step owns no arrays: it cannot allocate or return one. In exchange it does no reference
    counting, whose atomic operations would dominate an inner loop.
    """
    options = {"_nrt": False, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(**options)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once that a slow start is the compiler's doing."""

    said = False

    def on_start(self, compiling: Any) -> None:
        # numba tells of the user's own functions too, and those may have no module.
        module = compiling.data["dispatcher"].__module__ or ""
        if not self.said and module.startswith("offchart."):
            self.said = True
            logger.info("Compiling kernels for this processor. Later runs reuse them.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
