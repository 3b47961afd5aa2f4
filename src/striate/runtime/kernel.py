"""The one way in which Striate compiles a function."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit

from striate.runtime.kernel_cache import KernelCache

# Conversions for kernels. An unsigned index needs no check for being negative, and a converted constant
# does not get a helper compiled for that value alone.
int64, uint64 = cast(Callable[[Any], int], np.int64), cast(Callable[[Any], int], np.uint64)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    return _cached(function, _nrt=True)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """One that makes no arrays, and so counts no references. It compiles, starts and slices faster."""
    return _cached(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper for the inner loops of kernels. Like a lean one, it makes no arrays."""
    return cast(Function, _compiled(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))


def _cached[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    # nogil lets our own threads run kernels side by side. numba's `parallel` is unsafe under a
    # threaded server or after a fork.
    compiled = _compiled(function, nogil=True, **options)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def _compiled(function: Callable[..., Any], **options: bool) -> Any:
    return njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
