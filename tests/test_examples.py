"""The scripts beside the package: the examples run, and the benchmarks find what they import."""

import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def output_of(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return capsys.readouterr().out


def test_every_example_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.py"))


def test_churn(capsys):
    output = output_of("churn.py", capsys)
    assert "contract = monthly and tenure <= 5" in output
    assert output.count("holds") == 3


def test_weak_spots(capsys):
    output = output_of("weak_spots.py", capsys)
    assert re.search(r"^1 +area >= 130 and district = old town", output, re.MULTILINE)
    before, after = map(int, re.search(r"Mean error: (\d+), and (\d+)", output).groups())
    assert after < 0.7 * before


def test_clustering(capsys):
    on_all, on_selected = map(float, re.findall(r"columns: (\d\.\d+)", output_of("clustering.py", capsys)))
    assert on_all < 0.5
    assert on_selected > 0.8


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("benchmarks/[!_]*.py")))
def test_a_benchmark_can_be_imported(name):
    assert import_module(f"benchmarks.{name}").__doc__
