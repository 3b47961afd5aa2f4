import duckdb
import numpy as np
import pytest
from scipy.stats import norm

import striate
from striate.demos import LAB_TESTS, patients_table
from striate.dependence.distortions import distortions_of

ROWS = 4000


def distortions(data, **options):
    return striate.select(data, **options).distortions


def suspects(data):
    """What the search finds, whether or not a selection turns on it."""
    return distortions_of(striate.Analysis.of(striate.read_table(data)))


@pytest.mark.parametrize(("rows", "seed"), [(500, 0), (6_000, 1), (40_000, 2)])
def test_the_story_of_the_paper(rows, seed):
    data = patients_table(rows, seed=seed)
    found = striate.select(data)
    [distortion] = found.distortions
    untested = data["glucose"].to_numpy() == -999
    assert np.array_equal(distortion.rule.mask(data), untested)
    assert distortion.size == untested.sum() == duckdb.from_arrow(data).filter(distortion.sql).shape[0]
    assert distortion.text.endswith(" = -999")
    assert set(distortion.columns) == set(LAB_TESTS)
    assert 0.25 < distortion.share < 0.5
    assert (found.rows, len(set(found) & set(LAB_TESTS))) == (rows, 1)

    clean = striate.select(data, drop_rows=distortion.rule)
    assert set(clean) > set(LAB_TESTS)
    assert (set(distortion.enter), distortion.leave) == (set(LAB_TESTS) - set(found), ())
    assert not clean.distortions


@pytest.mark.parametrize(("k", "would_leave"), [(2, [True]), (3, [True]), (8, [])])
def test_a_column_that_stands_in_only_by_a_gap_would_leave_a_short_selection(k, would_leave):
    found = distortions(patients_table(), k=k)
    assert [not set(one.leave).isdisjoint(LAB_TESTS) for one in found] == would_leave


def test_nulls_distort_only_as_a_bucket():
    assert not distortions(patients_table(no_data=None))
    [distortion] = distortions(patients_table(no_data=None), missing="bucket")
    assert distortion.text.endswith(" is missing")


GAPS = {
    "zero beside real values": lambda random: (0, random.exponential(5, ROWS)),
    "zero that is also a real value": lambda random: (0, random.poisson(2, ROWS)),
    "the mean filled in": lambda random: (50, random.normal(50, 10, ROWS)),
    "a label": lambda random: ("Not in universe", random.choice(list("abc"), ROWS)),
    "a survey code": lambda random: (9, random.integers(1, 6, ROWS)),
    "another unit": lambda random: (random.normal(500, 50, ROWS), random.normal(50, 10, ROWS)),
}


@pytest.mark.parametrize("kind", GAPS)
@pytest.mark.parametrize("others", [2, 150])
def test_other_ways_to_say_no_data(random, kind, others):
    gap = random.random(ROWS) < 0.3
    data = {f"other{index}": random.normal(size=ROWS) for index in range(others)}
    data |= {f"x{index}": np.where(gap, *GAPS[kind](random)) for index in range(4)}
    [distortion] = suspects(data)
    assert (distortion.rule.mask(data) != gap).mean() < 0.02


def test_two_gaps_are_each_reported_once_the_stronger_first(random):
    gaps = random.random((2, ROWS)) < [[0.1], [0.3]]
    data = {f"x{index}": np.where(gaps[int(index > 2)], -1, random.random(ROWS)) for index in range(8)}
    assert [one.size for one in distortions(data)] == [gaps[1].sum(), gaps[0].sum()]


def test_the_target_takes_no_part_and_weights_count(random):
    frame = patients_table(ROWS).to_pandas().assign(w=random.uniform(1, 2, ROWS))
    frame.loc[:99, "cortisol"] = None
    [distortion] = distortions(frame, target="cortisol", weights="w")
    assert set(distortion.columns) == set(LAB_TESTS) - {"cortisol"}
    assert distortion.size == (frame.glucose[100:] == -999).sum()


def test_the_changes_respect_edits():
    edits = [
        {"column": "clinic", "op": "delete", "bucket": 0},
        {"column": "glucose", "op": "merge", "buckets": [3, 4]},
    ]
    [distortion] = distortions(patients_table(), edits=edits)
    assert len(set(distortion.enter) & set(LAB_TESTS)) == 3


SHAPES = {
    "normal": lambda values: values,
    "skewed": np.exp,
    "flags": lambda values: values > 0.5,
    "three levels": lambda values: np.digitize(values, norm.ppf([0.33, 0.67])),
    "five levels": lambda values: np.digitize(values, norm.ppf([0.07, 0.3, 0.7, 0.93])),
    "whole numbers": lambda values: (3 * values).round(),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loading", [0, 0.6, 0.9, 0.97, 1])
@pytest.mark.parametrize("rows", [200, ROWS])
def test_independent_and_cleanly_correlated_columns_have_none(random, shape, loading, rows):
    values = loading * random.normal(size=rows) + np.sqrt(1 - loading**2) * random.normal(size=(6, rows))
    assert not suspects({f"x{index}": SHAPES[shape](column) for index, column in enumerate(values)})


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("noise", [0, 0.03, 0.2])
def test_noisy_copies_of_a_label_have_none(random, classes, noise):
    labels = random.integers(0, classes, ROWS)
    copies = np.where(random.random((5, ROWS)) < noise, random.integers(0, classes, (5, ROWS)), labels)
    assert not suspects({f"x{index}": np.array(list("abcdef"))[copy] for index, copy in enumerate(copies)})


def test_the_census_is_distorted_by_children(data_folder):
    file = data_folder / "uscensus1990_50k.parquet"
    first = distortions(file)[0]
    ages = duckdb.read_parquet(str(file)).filter(first.sql).fetchnumpy()["AGE"]
    assert len(ages) == first.size
    assert (ages < 16).mean() > 0.8
    assert first.share > 0.25


@pytest.mark.parametrize("kind", ["zero beside real values", "a label", "a survey code"])
@pytest.mark.parametrize("share", [0.85, 0.97])
def test_a_code_may_fill_most_rows(random, kind, share):
    gap = random.random(ROWS) < share
    [distortion] = suspects({f"x{index}": np.where(gap, *GAPS[kind](random)) for index in range(4)})
    assert distortion.size == gap.sum()


def test_a_code_that_fills_most_rows_hides_no_other(random):
    gaps = random.random((3, ROWS)) < [[0.97], [0.9], [0.2]]
    data = {f"x{index}": np.where(gaps[index // 3], -1, random.random(ROWS)) for index in range(9)}
    assert {one.size for one in suspects(data)} == set(gaps.sum(axis=1))


def test_the_bank_is_distorted_by_clients_never_called_before(data_folder):
    [distortion] = distortions(data_folder / "bank.parquet")
    assert set(distortion.columns) == {"pdays", "previous", "poutcome"}


def test_small_distortions_among_many_real_dependences(data_folder):
    found = suspects(data_folder / "ames.parquet")
    assert "BsmtFin SF 1 = 0" in {one.text for one in found}
    assert max(one.size for one in found) < 2930 / 2


def test_dropping_rows_gives_the_buckets_of_drop_rows_and_keeps_edited_ones():
    data, edits = patients_table(1000), [{"column": "weight", "op": "set", "cuts": [70, 80], "deleted": [0]}]
    rule = striate.Rule.from_conditions([{"column": "glucose", "below": 0}])
    dropped = striate.Analysis.of(striate.read_table(data), 5).edited(edits).dropping(rule)
    anew = striate.Analysis.of(striate.read_table(data, drop_rows=rule), 5).edited(edits)
    assert [one.rules for one in dropped.partitions] == [one.rules for one in anew.partitions]
    assert dropped.bucket_sizes("weight") == anew.bucket_sizes("weight")


def test_a_gap_that_leaves_the_selection_alone_is_not_reported(random):
    gap, signal = random.random(ROWS) < 0.6, random.normal(size=(12, ROWS))
    data = {f"lab{index}": np.where(gap, -999, random.normal(size=ROWS)) for index in range(4)}
    data |= {f"x{index}": values for index, values in enumerate(signal)}
    data["y"] = np.linspace(0.3, 0.1, 12) @ signal + random.normal(size=ROWS)
    assert suspects(data)
    found = striate.select(data, "y")
    assert len(striate.select(data, "y", drop_rows="lab0 = -999")) < len(found)
    assert not found.distortions


@pytest.mark.parametrize("others", [2, 300])
def test_a_column_that_owes_its_place_to_a_gap_would_leave(random, others):
    gap = random.random(1500) < 0.3
    data = {f"lab{index}": np.where(gap, -999, random.normal(size=1500)) for index in range(4)}
    data |= {f"x{index}": random.normal(size=1500) for index in range(others)}
    found = striate.select(data | {"y": 2 * gap + data["x0"] + random.normal(size=1500)}, "y")
    [distortion] = found.distortions
    assert (distortion.size, distortion.enter) == (gap.sum(), ())
    assert set(distortion.leave) == set(found) - {"x0"} != set()


def test_a_wide_table_without_a_target_shows_its_gap(random):
    gap = random.random(600) < 0.3
    data = {f"x{index}": random.normal(size=600) for index in range(300)}
    [distortion] = distortions(
        data | {f"lab{index}": np.where(gap, -9, random.random(600)) for index in range(4)}
    )
    assert len(distortion.enter) == 3


def test_a_clean_cluster_is_no_distortion_of_a_selection_that_it_leaves_alone(random):
    cluster = random.random(ROWS) < 0.4
    data = {f"x{index}": random.normal(10 * cluster) for index in range(5)} | {"z": random.normal(size=ROWS)}
    assert suspects(data)
    assert not distortions(data | {"y": data["z"] + random.normal(size=ROWS)}, target="y")


@pytest.mark.parametrize(
    ("name", "target"), [("ames", "SalePrice"), ("communities_crime", "ViolentCrimesPerPop")]
)
def test_ordinary_tables_have_no_rows_to_drop(data_folder, name, target):
    found = striate.select(data_folder / f"{name}.parquet", target)
    assert not found.distortions
    assert min(step.gain for step in found.steps) > 0
