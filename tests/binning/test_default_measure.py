"""Unless a measure is named, `discretize` takes the paper's, unless a far outlier would take that over."""

import numpy as np
import pytest

import striate


def cuts(binning):
    return [bin.rule.conditions[0].low for bin in binning["x"].bins[1:]]


@pytest.mark.parametrize("rows", [500, 5000])
@pytest.mark.parametrize("stray", [9999, -9999])
def test_one_stray_target_does_not_move_the_cut(rows, stray):
    random = np.random.default_rng(0)
    x = random.uniform(0, 100, rows)
    data = {"x": x, "y": (x >= 60) + random.normal(size=rows)}
    assert striate.discretize(data, "y").target_info.measure == "zscore"
    data["y"][7] = stray
    binning = striate.discretize(data, "y")
    assert cuts(binning) == pytest.approx([60], abs=4)
    assert binning.target_info.measure == "contrast"
    assert "far outliers" in " ".join(binning.notes)
    assert striate.discretize(data, "y", measure="zscore").target_info.measure == "zscore"


def test_kl_gives_more_bins_to_the_steps_of_a_rising_rate():
    random = np.random.default_rng(0)
    x = random.integers(0, 100, 20_000)
    data = {"x": x, "y": random.random(len(x)) < np.array([0.1, 0.3, 0.6, 0.9])[x // 25]}
    binning = striate.discretize(data, "y", bins=4, measure="kl")
    assert cuts(binning) == [25, 50, 75]
    for options in ({}, {"bins": 2}, {"bins": 4}, {"bins": 4, "binning": "equal-width"}):
        assert striate.discretize(data, "y", **options).target_info.measure == "wracc"
