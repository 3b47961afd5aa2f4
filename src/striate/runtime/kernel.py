"""The one way in which Striate compiles a function."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit

from striate.runtime.kernel_cache import KernelCache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # nogil lets our own threads run kernels side by side. numba's `parallel` is unsafe under a
    # threaded server or after a fork.
    compiled = njit(nogil=True, error_model="numpy")(function)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper for the inner loops of kernels, where a call would cost reference counting."""
    return cast(Function, njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)(function))
