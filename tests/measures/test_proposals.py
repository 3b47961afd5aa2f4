"""The search for a measure that is known only by its scores, against brute force."""

from itertools import combinations

import naive_flexi
import numpy as np
import pandas as pd
import pytest

import striate

PLAIN = {"ranking": "quality", "alpha": None, "prune": False}


def classes(random, groups):
    """Three classes, with shares of their own in each group."""
    shares = random.dirichlet([1.5] * 3, groups.max() + 1).cumsum(axis=1)
    return np.array(list("abc"))[(random.random(len(groups))[:, None] > shares[groups, :2]).sum(axis=1)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("measure", ["kl", "hellinger"])
def test_the_first_condition_is_the_best_interval(measure, seed):
    random = np.random.default_rng(seed)
    x = random.integers(0, 45, 300)
    y, weights, min_size = classes(random, x), random.integers(1, 3, 300) ** (seed % 2), 1 + 30 * seed
    found = striate.find(
        {"x": x, "y": y, "w": weights}, "y", weights="w", measure=measure, depth=1, min_size=min_size, **PLAIN
    )
    masks = [(x >= low) & (x < high) for low, high in combinations(range(46), 2)]
    assert found[0].quality == pytest.approx(
        max(naive_flexi.quality(measure, y, mask, weights) for mask in masks if mask.sum() >= min_size)
    )


def test_a_later_condition_finds_the_ends_of_a_planted_interval():
    x, half = np.tile(np.arange(200), 20), np.repeat(np.arange(20) % 2 == 0, 200)
    y = np.where(half & (x >= 67) & (x <= 118), "c", np.where(np.arange(4_000) // 400 % 2, "a", "b"))
    y[half & (x % 50 == 0)] = "d"  # So that the beam starts from `half` alone.
    frame = pd.DataFrame({"half": half, "x": x, "y": y})
    found = striate.find(frame, "y", depth=2, width=50, **PLAIN)
    assert found[0].text == "half = true and 67 <= x <= 118"


def test_value_sets_are_nearly_always_the_best():
    shares = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        codes = random.integers(0, 8, 300)
        y, max_values = classes(random, codes), 2 + seed % 3
        found = striate.find(
            {"c": [f"v{code}" for code in codes], "y": y}, "y", depth=1, max_values=max_values, **PLAIN
        )
        assert all(len(group.rule.conditions[0].values) <= max_values for group in found)
        masks = [
            np.isin(codes, listed)
            for size in range(1, max_values + 1)
            for listed in combinations(range(8), size)
        ]
        shares.append(
            found[0].quality
            / max(naive_flexi.quality("kl", y, side) for mask in masks for side in (mask, ~mask))
        )
    assert np.isclose(shares, 1).sum() >= 18
    assert min(shares) > 0.85 and max(shares) < 1 + 1e-9


def test_a_set_grows_until_it_is_large_enough():
    codes = np.arange(2_000) % 40
    y = np.where(codes < 4, "c", np.where(np.arange(2_000) // 40 % 2, "a", "b"))
    found = striate.find(
        {"c": [f"v{code:02}" for code in codes], "y": y}, "y", depth=1, min_size=200, **PLAIN
    )
    assert found[0].text == "c in {v00, v01, v02, v03}"


def test_rare_values_are_never_listed():
    labels = np.array(
        [*(f"v{code % 254}" for code in range(5_080)), *(f"rare{code % 300}" for code in range(900))]
    )
    y = np.where(
        np.char.startswith(labels, "rare"), "c", np.where(np.arange(len(labels)) // 254 % 2, "a", "b")
    )
    frame = pd.DataFrame({"label": labels, "y": y})
    found = striate.find(frame, "y", depth=1, max_values=None, **PLAIN)
    assert found[0].size == 900 and found[0].rule.conditions[0].negated
    assert all(group.rule.mask(frame).sum() == group.size for group in found)


@pytest.mark.parametrize("values", [np.arange(300.0), np.array(list("pqrs") * 75, object)])
def test_missing_values_are_a_subgroup(values):
    y = np.array(list("abc"))[np.arange(300) % 3]
    found = striate.find({"x": np.where(y == "c", None, values).tolist(), "y": y}, "y")
    assert found[0].text == "x is missing"


@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize("binning", ["best-interval", "flexi", "equal-width", "mdl"])
def test_counted_rows_are_those_of_the_rule(binning, local):
    frame = striate.demo_table(1_500).to_pandas()
    found = striate.find(frame, "contract", binning=binning, local=local, top=30, **PLAIN)
    assert len(found) == 30
    assert all(group.rule.mask(frame).sum() == group.size >= 15 for group in found)
