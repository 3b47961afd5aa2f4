import naive_dependence as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import striate
from striate.dependence.analysis import Analysis
from striate.dependence.buckets import k_medoids


def buckets_of(values, **options):
    found = striate.stripes({"x": values}, "x", **options)
    return {bucket.text: bucket.size for bucket in found.buckets}


@given(st.dictionaries(st.integers(-50, 50), st.integers(1, 9), min_size=2, max_size=10), st.integers(2, 5))
def test_k_medoids_equals_brute_force(counts, buckets):
    places = sorted(counts)
    starts = k_medoids(np.array(places, float), np.array([counts[place] for place in places], float), buckets)
    values = [place for place in places for _ in range(counts[place])]
    reached = naive.distance_to_medians(values, [places[start] for start in starts])
    assert reached == pytest.approx(naive.least_distance_to_medians(values, buckets))


def test_a_table_gets_the_k_medoids_of_its_ranks(random):
    values = np.repeat(np.arange(14) ** 2, random.integers(20, 40, 14))
    cuts = Analysis.of(striate.read_table({"x": values}), buckets=4).partition("x").cuts
    ranks = rankdata(values)
    reached = naive.distance_to_medians(ranks.tolist(), [ranks[values >= cut].min() for cut in cuts])
    assert reached == naive.least_distance_to_medians(ranks.tolist(), 4)


@pytest.mark.parametrize(
    ("rows", "options", "count"),
    [(80, {}, 4), (10_000, {}, 12), (10_000, {"bucket_rows": 2_000}, 5), (10_000, {"buckets": 3}, 3)],
)
def test_the_number_of_buckets_follows_the_rows(rows, options, count):
    assert len(buckets_of(np.arange(rows), **options)) == count


@pytest.mark.parametrize("code", [-999, -1e200, np.inf])
def test_a_far_code_gets_one_bucket_and_wastes_none(random, code):
    sizes = sorted(buckets_of(np.concatenate([random.uniform(0.1, 10, 6000), np.full(3000, code)])).values())
    assert len(sizes) == 12
    assert sizes[-1] == 3000
    assert sizes[0] > 400


def test_a_bucket_too_small_joins_its_nearer_neighbour():
    assert list(buckets_of([0] * 50 + [9] * 2 + [10] * 50).values()) == [50, 52]


def test_rare_labels_share_a_bucket():
    values = ["a"] * 100 + ["b"] * 80 + [f"rare {number}" for number in range(20)] * 2
    assert buckets_of(values) == {"x = a": 100, "x = b": 80, "x not in {a, b}": 40}


def test_ordinal_levels_are_grouped_in_runs():
    levels = list("zyxwvu")
    found = buckets_of(levels * 50, types={"x": levels}, buckets=2)
    assert found == {"x <= x": 150, "x >= w": 150}


def test_every_row_is_in_one_bucket_the_extremes_too():
    assert list(buckets_of([500, 500, 501, 502]).values()) in ([2, 2], [3, 1])


def test_labels_have_enough_digits():
    data = {"x": np.linspace(0.0101, 0.0120, 20)}
    low, high = striate.stripes(data, "x").buckets
    assert low.size == (data["x"] < float(low.text.removeprefix("x < "))).sum() == 20 - high.size


def test_flexi_cuts_at_the_step(random):
    grades = ["low", "mid", "high", "top"]
    x, grade = random.integers(0, 100, 4000), random.choice(grades, 4000)
    data = {"x": x, "grade": grade, "y": (x >= 37) & (grade != "low")}
    options = {"target": "y", "binning": "flexi", "types": {"grade": grades}}
    found = striate.stripes(data, **options)
    assert [rule.text for rule in found["x"].buckets] == ["x <= 36", "x >= 37"]
    assert [rule.text for rule in found["grade"].buckets] == ["grade = low", "grade >= mid"]
    assert len(striate.select(data, **options).edits) == 2
