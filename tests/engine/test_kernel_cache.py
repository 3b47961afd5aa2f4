"""The cache of compiled kernels never gives an old answer, and never stops a run."""

import os
import subprocess
import sys
from importlib import import_module

import numba
import pytest
from llvmlite.binding import get_host_cpu_features, get_process_triple

from striate.runtime import kernel_cache

FILES = {
    "helpers": """
from typing import NamedTuple
import numpy as np
from numba import types
from numba.extending import intrinsic
from striate.runtime.kernel import inlined

FACTOR, OFFSET, TABLE = 2, 100, np.array([0, 1000])

class Pair(NamedTuple):
    first: int
    second: int

@intrinsic
def combined(typing, a, b):
    def generate(context, builder, signature, arguments):
        return builder.add(*arguments)
    return types.int64(types.int64, types.int64), generate

@inlined
def scaled(value):
    return value * FACTOR
""",
    "main": """
from upgraded import helpers
from upgraded.helpers import Pair, combined, scaled
from striate.runtime.kernel import kernel

@kernel
def total(pair):
    return combined(scaled(pair.first), helpers.OFFSET) + helpers.TABLE[1] + 10_000

answer = total(Pair(first=7, second=1))
""",
}
ANSWER = 11_114


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "folders", lambda: [tmp_path / "cache"])
    return tmp_path / "cache"


def install(folder, old="", new=""):
    (folder / "upgraded").mkdir(parents=True, exist_ok=True)
    for name, source in FILES.items():
        (folder / "upgraded" / f"{name}.py").write_text(source.replace(old, new))


@pytest.fixture
def run(tmp_path, monkeypatch, cache):
    """Installs the package with one change, in a new place each time. Gives the answer, and the cache's hits."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new=""):
        folder = tmp_path / f"site-{len(list(tmp_path.iterdir()))}"
        install(folder, old, new)
        monkeypatch.syspath_prepend(folder)
        try:
            module = import_module("upgraded.main")
        finally:
            for name in ("upgraded", "upgraded.main", "upgraded.helpers"):
                sys.modules.pop(name, None)
        return module.answer, module.total.stats.cache_hits.total()

    return run


def test_any_change_to_what_a_kernel_uses_is_a_miss(run):
    assert run() == (ANSWER, 0)
    assert run("\nfrom striate", "\n# Only a comment.\nfrom striate") == (ANSWER, 1)
    for old, new, answer in [
        ("10_000", "20_000", 21_114),
        ("value * FACTOR", "value + FACTOR", 11_109),
        ("= 2, 100", "= 3, 100", 11_121),
        ("= 2, 100", "= 2, 200", 11_214),
        ("[0, 1000]", "[0, 2000]", 12_114),
        ("builder.add", "builder.sub", 10_914),
        ("first: int\n    second: int", "second: int\n    first: int", ANSWER),
        ("Pair", "Renamed", ANSWER),
    ]:
        assert run(old, new) == (answer, 0)
    assert run() == (ANSWER, 1)


def test_a_damaged_file_is_replaced(run, cache):
    run()
    [path] = cache.iterdir()
    whole = path.read_bytes()
    inside_code = whole.index(b"\x7fELF") + 80 if b"\x7fELF" in whole else len(whole) // 2
    for damaged in (b"", whole[:100], whole[:inside_code] + bytes(8 * [0xCC]) + whole[inside_code + 8 :]):
        path.write_bytes(damaged)
        assert run() == (ANSWER, 0)
    assert run() == (ANSWER, 1)


def test_a_cache_that_cannot_be_written_is_passed_over(run, cache, monkeypatch):
    cache.touch()
    assert run() == (ANSWER, 0)
    monkeypatch.setattr(kernel_cache, "folders", lambda: [cache, cache.with_name("other")])
    assert [run(), run()] == [(ANSWER, 0), (ANSWER, 1)]


def test_a_full_disk_leaves_nothing_behind(run, cache):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        outcome = run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (outcome, list(cache.iterdir())) == ((ANSWER, 0), [])


def test_versions_from_long_ago_are_removed(run, cache):
    run()
    [old] = cache.iterdir()
    run("10_000", "20_000")
    os.utime(old, (0, 0))
    run("10_000", "30_000")
    assert not old.exists() and len(list(cache.iterdir())) == 2


def test_two_cold_processes_fill_one_cache_and_a_third_loads_no_compiler(tmp_path):
    install(tmp_path)
    script = (
        "import sys; from upgraded.main import *; "
        "print(*[total(Pair(7, second)) for second in [{}]], "
        "total.stats.cache_hits.total(), 'numba.np.linalg' in sys.modules)"
    )

    def start(second):
        command, cache = [sys.executable, "-c", script.format(second)], {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | cache, stdout=subprocess.PIPE, text=True
        )

    for process in [start("1.5"), start("True")]:
        assert process.communicate()[0].split()[0] == str(ANSWER)
    assert start("1.5, True").communicate()[0].split() == [str(ANSWER)] * 2 + ["3", "False"]


def test_a_chosen_folder_replaces_the_one_at_home(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel_cache.folders()[0] == tmp_path / "striate"


def test_kernels_for_a_level_serve_only_the_processors_that_reach_it(tmp_path):
    install(tmp_path)
    level = kernel_cache.levels_of(get_process_triple())[-1]

    def hits(processor, features):
        script = "from upgraded.main import *; print(answer, total.stats.cache_hits.total())"
        settings = {
            "NUMBA_CACHE_DIR": str(tmp_path),
            "NUMBA_CPU_NAME": processor,
            "NUMBA_CPU_FEATURES": features,
        }
        printed = subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | settings
        )
        answer, count = map(int, printed.split())
        assert answer == ANSWER
        return count

    if not (level.needs and all(get_host_cpu_features().get(name) for name in level.needs.split())):
        pytest.skip("needs an x86 processor with AVX2")
    features = [f"+{name}" for name in level.needs.split()]
    assert hits(level.processor, level.features) == 0
    assert hits("x86-64", ",".join(features)) == 1
    assert hits("x86-64", ",".join(features).replace("+avx2", "-avx2")) == 0
