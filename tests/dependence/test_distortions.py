import duckdb
import numpy as np
import pytest
from scipy.stats import norm

import striate
from striate.demos import LAB_TESTS, patients_table

ROWS = 4000


def distortions(data, **options):
    return striate.select(data, **options).distortions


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
    assert set(clean) == {*found, *distortion.enter} - set(distortion.leave) > set(LAB_TESTS)
    assert not clean.distortions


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
    [distortion] = distortions(data)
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
    assert not distortions({f"x{index}": SHAPES[shape](column) for index, column in enumerate(values)})


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("noise", [0, 0.03, 0.2])
def test_noisy_copies_of_a_label_have_none(random, classes, noise):
    labels = random.integers(0, classes, ROWS)
    copies = np.where(random.random((5, ROWS)) < noise, random.integers(0, classes, (5, ROWS)), labels)
    assert not distortions({f"x{index}": np.array(list("abcdef"))[copy] for index, copy in enumerate(copies)})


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
    [distortion] = distortions({f"x{index}": np.where(gap, *GAPS[kind](random)) for index in range(4)})
    assert distortion.size == gap.sum()


def test_a_code_that_fills_most_rows_hides_no_other(random):
    gaps = random.random((3, ROWS)) < [[0.97], [0.9], [0.2]]
    data = {f"x{index}": np.where(gaps[index // 3], -1, random.random(ROWS)) for index in range(9)}
    assert {one.size for one in distortions(data)} == set(gaps.sum(axis=1))


def test_the_bank_is_distorted_by_clients_never_called_before(data_folder):
    [distortion] = distortions(data_folder / "bank.parquet")
    assert set(distortion.columns) == {"pdays", "previous", "poutcome"}


def test_several_small_distortions_among_many_real_dependences(data_folder):
    found = distortions(data_folder / "ames.parquet")
    assert {"BsmtFin SF 1 = 0", "Mas Vnr Area = 0"} <= {one.text for one in found}


def test_dropping_rows_gives_the_buckets_of_drop_rows_and_keeps_edited_ones():
    data, edits = patients_table(1000), [{"column": "weight", "op": "set", "cuts": [70, 80], "deleted": [0]}]
    rule = striate.Rule.from_conditions([{"column": "glucose", "below": 0}])
    dropped = striate.Analysis.of(striate.read_table(data), 5).edited(edits).dropping(rule)
    anew = striate.Analysis.of(striate.read_table(data, drop_rows=rule), 5).edited(edits)
    assert [one.rules for one in dropped.partitions] == [one.rules for one in anew.partitions]
    assert dropped.bucket_sizes("weight") == anew.bucket_sizes("weight")
