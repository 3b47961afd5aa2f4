"""Builds a wheel that carries compiled kernels, for each level of this machine's family of processors.

The workload shows which argument types occur. The kernels are then compiled for them without being run,
so this machine need not reach those levels itself.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from typing import Any

import workload
from llvmlite.binding import get_process_triple

import striate
from striate.runtime.kernel_cache import KernelCache, levels_of

PROJECT = Path(__file__).parents[1]


def kernels() -> dict[str, Any]:
    modules = [
        import_module(module.name)
        for module in walk_packages(striate.__path__, "striate.")
        if not module.name.endswith("__main__")
    ]
    return {
        f"{value.__module__}.{value.__name__}": value
        for module in modules
        for value in vars(module).values()
        if isinstance(getattr(value, "_cache", None), KernelCache)
    }


def compile_all(signatures: Path) -> None:
    known = kernels()
    for name, own in pickle.loads(signatures.read_bytes()).items():
        for signature in own:
            known[name].compile(signature)


def build(destination: str) -> None:
    workload.run()
    with tempfile.TemporaryDirectory() as name:
        copy, signatures = Path(name, "project"), Path(name, "signatures")
        signatures.write_bytes(pickle.dumps({name: kernel.signatures for name, kernel in kernels().items()}))
        for level in levels_of(get_process_triple()):
            print(f"Compiling for {level.processor}", flush=True)
            target = {"NUMBA_CPU_NAME": level.processor, "NUMBA_CPU_FEATURES": level.features}
            command = [sys.executable, __file__, "--compile", signatures]
            subprocess.run(command, env=os.environ | target | {"NUMBA_CACHE_DIR": name}, check=True)
        # From a copy, so that the checkout goes on compiling for itself.
        shutil.copytree(
            PROJECT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__", "compiled")
        )
        for file in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(PROJECT / file, copy)
        compiled = shutil.copytree(Path(name, "striate"), copy / "src/striate/runtime/compiled")
        if unused := kernels().keys() - {path.name.partition("-")[0] for path in compiled.iterdir()}:
            print(
                f"workload.py does not use, and the wheel lacks: {', '.join(sorted(unused))}", file=sys.stderr
            )
        command = [
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--quiet",
            "--no-deps",
            "--wheel-dir",
            destination,
            copy,
        ]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    if sys.argv[1] == "--compile":
        compile_all(Path(sys.argv[2]))
    else:
        build(sys.argv[1])
