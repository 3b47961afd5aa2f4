"""Helpers compile the very kernels that a search then asks for, and never outlive it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from striate.runtime import compiling_ahead as ahead
from striate.runtime import kernel_cache
from striate.runtime.kernel import lean_kernel
from striate.runtime.threads import using_threads

PROJECT = Path(__file__).parents[2]


def python(*arguments, **variables):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | variables
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("verb", ["find", "select"])
def test_the_lists_are_up_to_date_and_read_back(verb):
    listed = (ahead.LISTS / f"{verb}.json").read_text()
    assert python(PROJECT / "release" / "first_use.py", verb) == listed, "Run `make kernels`."
    for _, arguments in json.loads(listed):
        assert [ahead.spelt(ahead._type_of(argument)) for argument in arguments] == arguments


def test_a_helper_leaves_what_the_search_loads(tmp_path):
    names = [name for name, _ in json.loads((ahead.LISTS / "find.json").read_text())]
    share = names.index("striate.counting.bitsets:_select"), len(names)
    python("-m", ahead.__name__, "find", *share, NUMBA_CACHE_DIR=str(tmp_path))
    search = """
import numpy as np
from striate.counting.bitsets import Patterns, _select, all_bits
Patterns.pack([()], np.arange(1)).rows(np.zeros((1, 64), np.uint8), all_bits(64))
print(len(_select.stats.cache_hits), len(_select.stats.cache_misses))
"""
    assert python("-c", search, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["1", "0"]


@pytest.mark.parametrize(("threads", "compiles", "helpers"), [(3, True, 2), (1, True, 0), (3, False, 0)])
def test_helpers_start_only_to_compile_and_end_with_the_work(
    monkeypatch, tmp_path, threads, compiles, helpers
):
    started, start = [], subprocess.Popen

    def noting(*command, **streams):
        started.append(start(*command, **streams))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", noting)
    monkeypatch.setattr(kernel_cache, "folders", lambda: [tmp_path])

    def doubled(number):
        return 2 * number

    doubled.__module__ = ahead.__name__
    with using_threads(threads), ahead.compiling_ahead("find"):
        assert (lean_kernel(doubled) if compiles else doubled)(4) == 8
        assert [process.poll() for process in started] == [None] * helpers
    assert None not in [process.returncode for process in started]
