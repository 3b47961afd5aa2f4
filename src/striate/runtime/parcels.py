"""Functions as bytes, pickled once for all the workers that are to run them."""

import io
import pkgutil
from typing import Any

import cloudpickle
from numba.extending import is_jitted


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # numba would send a kernel's code, and each worker would compile it again, past the cache.
        if is_jitted(value) and value.__module__.startswith("striate."):
            return pkgutil.resolve_name, (f"{value.__module__}:{value.__name__}",)
        return super().reducer_override(value)


def pack(value: object) -> bytes:
    """`pickle.loads` unpacks it."""
    parcel = io.BytesIO()
    _Pickler(parcel).dump(value)
    return parcel.getvalue()
