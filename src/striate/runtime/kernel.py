"""The one way in which Striate compiles a function.

numba checks a cached kernel only against its own file, so a kernel calls no kernel from another file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from numba import njit
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba unpickles a cache's argument types before it checks the cache's age. After an upgrade, they
        # may name a class or a module that is gone.
        try:
            return super().load_overload(signature, context)
        except AttributeError, ImportError:
            self.flush()
            return None


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # nogil lets our own threads run kernels side by side. numba's `parallel` is unsafe under a
    # threaded server or after a fork.
    compiled = njit(nogil=True, error_model="numpy")(function)
    # With neither the install folder nor the home folder writable, each run compiles anew.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper for the inner loops of the kernels in its file, where a call would cost reference counting."""
    return cast(Function, njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)(function))
