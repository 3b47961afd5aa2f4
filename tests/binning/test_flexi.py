import naive
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import striate

seeds = st.integers(0, 10**6)


def small_problem(seed, measure):
    random = np.random.default_rng(seed)
    values = random.integers(0, 8, 60).astype(float)
    rates = random.random(8)[values.astype(int)]
    return values, random.random(60) < rates if measure == "wracc" else rates + random.uniform(-1, 1, 60)


def masks(binned, **columns):
    return [naive.rows_of(bin.sql, pa.table(columns)) for bin in binned.bins]


@given(seeds, st.sampled_from(["wracc", "zscore", "contrast"]), st.sampled_from([None, 2, 3, 5]))
def test_flexi_equals_brute_force(seed, measure, bins):
    values, target = small_problem(seed, measure)
    binned = striate.discretize({"x": values, "y": target}, "y", measure=measure, bins=bins)["x"]
    best = naive.best_mean_quality(measure, target, values, bins)
    assert binned.mean_quality == pytest.approx(best)
    assert naive.mean_quality(measure, target, masks(binned, x=values)) == pytest.approx(best)


@given(seeds)
def test_flexi_scores_against_the_rows_that_have_a_value(seed):
    values, target = small_problem(seed, "wracc")
    gappy, extended = np.append(values, [np.nan] * 40), np.append(target, [True] * 40)
    *present, missing = masks(striate.discretize({"x": gappy, "y": extended}, "y")["x"], x=gappy)
    assert np.array_equal(missing, np.isnan(gappy))
    found = naive.mean_quality("wracc", target, [inside[:60] for inside in present])
    assert found == pytest.approx(naive.best_mean_quality("wracc", target, values))


@pytest.mark.parametrize(("local", "cut"), [(True, "x <= 1"), (False, "x <= 6")])
def test_local_binning_cuts_again_inside_a_subgroup(local, cut):
    x, group = np.tile(np.arange(10), 40), np.repeat(["a", "b", "b", "b"], 100)
    y = np.where(group == "a", 20.0 * (x < 2), -9.0 * (x > 6)) + np.arange(400) % 3 / 10
    plain = {"ranking": "quality", "alpha": None, "prune": False, "direction": "higher"}
    found = striate.find(
        {"group": group, "x": x, "y": y}, "y", binning="flexi", local=local, depth=2, **plain
    )
    assert (found[0].text == "group = a and x <= 1") == local
    assert any(cut in subgroup.text for subgroup in found)


@given(seeds, st.integers(2, 6))
def test_equal_frequency_is_as_even_as_ties_allow(seed, bins):
    values, target = small_problem(seed, "wracc")
    binned = striate.discretize({"x": values, "y": target}, "y", binning="equal-frequency", bins=bins)["x"]
    evenest = min(
        sum(inside.sum() ** 2 for inside in cut) for cut in naive.partitions(values) if len(cut) == bins
    )
    assert sum(bin.size**2 for bin in binned.bins) == evenest


@given(seeds, st.integers(2, 9), st.booleans())
def test_equal_width_matches_numpy(seed, bins, whole):
    random = np.random.default_rng(seed)
    values = random.integers(0, 1010, 900) if whole else random.uniform(-5, 12, 900)
    assume(not whole or np.gcd(np.ptp(values), bins) == 1)  # NumPy's own edges are inexact on a whole number.
    binned = striate.discretize(
        {"x": values, "y": random.random(900)}, "y", binning="equal-width", bins=bins
    )["x"]
    assert [bin.size for bin in binned.bins] == np.histogram(values, bins)[0].tolist()
