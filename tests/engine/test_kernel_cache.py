import sys
from importlib import import_module

SOURCE = """
from typing import NamedTuple
from striate.runtime.kernel import kernel

class {name}(NamedTuple):
    value: int

@kernel
def scaled(given):
    return {factor} * given.value

answer = scaled({name}(7))
"""


def test_a_cache_from_before_a_class_was_renamed_is_replaced(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(name, factor):
        (tmp_path / "upgraded.py").write_text(SOURCE.format(name=name, factor=factor))
        try:
            module = import_module("upgraded")
        finally:
            sys.modules.pop("upgraded", None)
        return module.answer, module.scaled.stats.cache_hits.total()

    assert run("Old", 2) == (14, 0)
    assert run("Renamed", 3) == (21, 0)
    assert run("Renamed", 3) == (21, 1)
