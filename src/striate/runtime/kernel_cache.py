"""Compiled kernels on disk. Whatever goes wrong with them is a miss, and the kernel is compiled again.

numba's own cache looks only at a kernel's own file, and keeps an index that two processes can mix up. Here each
file is named by a digest of all that went into its machine code, so it is right for whoever asks for that name.
"""

import hashlib
import pickle
import re
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.extending import _Intrinsic, is_jitted
from numba.core.runtime import rtsys
from numba.core.types.containers import BaseTuple
from numba.misc.appdirs import user_cache_dir

_NUMPY_SERIES = np.__version__.split(".")[:2]  # Its patches change nothing that numba compiles.
_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, *_NUMPY_SERIES
# The versions stand for their code.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_KEPT_SECONDS = 30 * 86_400


class Level(NamedTuple):
    """A family of processors for which a wheel carries kernels, in LLVM's words. `needs` are its features."""

    processor: str
    features: str = ""
    needs: str = ""


def levels_of(system: str) -> list[Level]:
    """The fastest first. Counting the bits of a whole vector at once doubles the speed of some kernels."""
    if not system.startswith("x86_64"):
        return [Level("generic")]
    avx2 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse4.2 xsave"
    avx512 = f"{avx2} avx512f avx512bw avx512cd avx512dq avx512vl avx512vpopcntdq"
    return [Level("x86-64-v4", "+avx512vpopcntdq", avx512), Level("x86-64-v3", "", avx2)]


def folders() -> list[Path]:
    """Kernels are looked for in each, and saved in the first that takes them."""
    chosen = [Path(numba.config.CACHE_DIR, "striate")] if numba.config.CACHE_DIR else []
    usual = Path(user_cache_dir("striate", appauthor=False), "kernels")
    return [*(chosen or [usual]), Path(__file__).with_name("compiled")]


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._name = f"{dispatcher.__module__}.{dispatcher.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        for name, folder in product(self._file_names(signature), folders()):
            with suppress(Exception):
                content = (folder / name).read_bytes()
                checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if hashlib.sha256(pickled).digest() == checksum:  # Damaged machine code would still load.
                    # numba would load its whole compiler here. Machine code needs only the allocator, and
                    # the secret if it hashes text.
                    context.refresh() if b"_numba_hashsecret" in pickled else rtsys.initialize(context)
                    return CompileResult._rebuild(context, *pickle.loads(pickled))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        name, pickled = self._file_names(signature)[0], serialize.dumps(compiled._reduce())
        for folder in folders():
            with suppress(OSError):
                _write(folder / name, hashlib.sha256(pickled).digest() + pickled)
                break
        with suppress(OSError):
            self._remove_old_versions(folder, name.rsplit("-", 1)[0])

    def _remove_old_versions(self, folder: Path, current: str) -> None:
        """Recent ones stay, since another environment may have that version of Striate."""
        for path in folder.glob(f"{self._name}-*"):
            if not path.name.startswith(current) and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()

    def _file_names(self, signature: Any) -> list[str]:
        """For this very processor, and then for each level that it reaches."""
        code = _digest([*_VERSIONS, *_described(self._dispatcher, (), set())])
        arguments = list(_described(tuple(signature), (), set()))
        system, _, features = own = self._dispatcher.targetctx.codegen().magic_tuple()
        reached = [
            (system, level.processor, level.features)
            for level in levels_of(system)
            if {f"+{feature}" for feature in level.needs.split()} <= set(features.split(","))
        ]
        return [f"{self._name}-{code}-{_digest([processor, *arguments])}" for processor in (own, *reached)]


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _digest(facts: Sequence[object]) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def _described(value: Any, names: Sequence[str], seen: set[int]) -> Iterator[object]:
    """All that the compiler can see of a value, and no path or line number. `names` are the attributes in use."""
    inner: Sequence[Any] = ()
    if is_jitted(value):
        inner = [value.py_func, sorted(value.targetoptions.items()), sorted(value.locals.items())]
    elif isinstance(value, types.Dispatcher):
        inner = [value.dispatcher]
    elif isinstance(value, _Intrinsic):
        inner = [value._defn]
    elif isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if _is_first_visit(value, value.__module__, seen):
            names = list(_names_in(value.__code__))
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            inner = [value.__code__, value.__defaults__, cells, _entries(value.__globals__, names)]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
        inner = value.co_consts
    elif isinstance(value, ModuleType):
        yield value.__name__
        if _is_first_visit(value, value.__name__, seen):
            yield from _described(_entries(vars(value), names), names, seen)
            seen.remove(id(value))  # The next function may use other attributes.
    elif isinstance(value, type):
        yield value.__module__, value.__qualname__
        inner = [getattr(value, name, None) for name in ("_fields", "_field_defaults", "__members__")]
    elif isinstance(value, BaseTuple):  # Its own text leaves out the names of the fields.
        inner = [getattr(value, "instance_class", None), *value.types]
    elif isinstance(value, tuple | list):
        inner = [type(value), *value] if hasattr(value, "_fields") else value
    elif isinstance(value, np.ndarray):
        yield str(value.dtype), value.shape, value.tobytes()
    elif isinstance(value, frozenset | set):
        yield sorted(map(repr, value))
    else:
        yield re.sub(r" at 0x\w+>", ">", repr(value))
    yield len(inner)
    for part in inner:
        yield from _described(part, names, seen)


def _is_first_visit(value: object, module: str, seen: set[int]) -> bool:
    is_first = id(value) not in seen and module.partition(".")[0] not in _LIBRARIES
    seen.add(id(value))
    return is_first


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _entries(namespace: dict[str, Any], names: Sequence[str]) -> list[tuple[str, Any]]:
    return [(name, namespace[name]) for name in dict.fromkeys(names) if name in namespace]
