"""The one way in which Striate compiles a function.

numba checks a cached kernel only against its own file, so a kernel calls no kernel from another file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from numba import njit


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # nogil lets our own threads run kernels side by side. numba's `parallel` is unsafe under a
    # threaded server or after a fork.
    compiled = njit(nogil=True, error_model="numpy")(function)
    # With neither the install folder nor the home folder writable, each run compiles anew.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper for the inner loops of the kernels in its file, where a call would cost reference counting."""
    return cast(Function, njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)(function))
