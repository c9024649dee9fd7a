"""How kernels are compiled.

Kernels release the GIL and never start threads: the engine runs them in parallel. numba's own
`parallel=True` can abort the process when two threads call it at once.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from offchart._base.progress import logger
from offchart._base.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, made safe across upgrades, on a full disk and against damage."""

    def _index_key(self, *arguments: Any) -> Any:
        # numba watches only the kernel's own file, and an upgrade may change only a step's.
        return super()._index_key(*arguments), __version__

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
    with suppress(RuntimeError):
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
