import duckdb
import naive_dependence as naive
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import striate
from striate import Rule, StriateError
from striate.counting.rows import Opposite
from striate.demos import LAB_TESTS, patients_table
from striate.dependence.analysis import Analysis
from striate.dependence.stripes import stripes_of


def bucket_numbers(rules, data):
    return np.array([rule.mask(data) for rule in rules]).argmax(axis=0)


def rule(column, **bounds):
    return Rule.from_conditions([{"column": column, **bounds}])


@pytest.mark.parametrize("focus", ["glucose", "weight", "clinic"])
def test_totals_equal_scipy(focus):
    data = patients_table(2000, no_data=None)
    found = striate.stripes(data, focus)
    down = bucket_numbers([bucket.rule for bucket in found.buckets], data)
    for column in found.columns:
        table = pd.crosstab(down, bucket_numbers(column.buckets, data)).to_numpy()
        test = chi2_contingency(table, correction=False)
        assert np.array_equal(column.observed, table)
        assert column.expected == pytest.approx(test.expected_freq)
        assert column.total == pytest.approx(test.statistic)
        assert column.g.sum() == pytest.approx(chi2_contingency(table, False, "log-likelihood").statistic)


@pytest.mark.parametrize("seed", range(4))
def test_summands_with_weights_equal_the_naive_ones(coded_columns, random, seed):
    columns, weights = coded_columns(seed), random.uniform(0.5, 3, 300).tolist()
    found = striate.stripes(columns | {"w": weights}, "c0", weights="w")
    values = sorted(set(columns["c0"]), key=lambda value: (value is None, value))
    for name in columns:
        summands = naive.chi2_summands(naive.joint(columns["c0"], columns[name], weights))
        assert found[name].chi2 == pytest.approx([summands[value] for value in values])


@pytest.mark.parametrize("categories", ["abc", [1, 2, 3], [2, 1, 3], [0.5, 100, 7]])
def test_the_coding_of_categories_does_not_matter(categories):
    data = {"x": np.repeat(list(categories), [13, 14, 13]), "y": np.repeat([0, 1, 0], [13, 14, 13])}
    assert striate.stripes(data, "y")["x"].total == pytest.approx(40)


@pytest.mark.parametrize("statistic", ["chi2", "g"])
def test_effects_have_one_scale_at_any_size(statistic):
    for rows in (1_000, 30_000):
        found = striate.stripes(patients_table(rows, no_data=None), "glucose", statistic=statistic)
        assert found.buckets[-1].text == "glucose is missing"
        assert found["cortisol"].effect[-1] == pytest.approx(1, abs=0.01)
        others = [column.effect for column in found.columns if column.name not in LAB_TESTS]
        assert np.mean(others) < 0.01


def test_each_bucket_s_sql_selects_its_rows():
    data = patients_table(1000, no_data=None)
    for focus in ("glucose", "clinic", [rule("ferritin", below=80), rule("weight", at_least=77.77)]):
        for bucket in striate.stripes(data, focus).buckets:
            assert duckdb.from_arrow(data).filter(bucket.sql).shape[0] == bucket.size


def test_rules_that_overlap_each_get_a_stripe():
    data = patients_table(1000)
    rules = [rule("weight", at_least=bound + 0.123) for bound in range(60, 100, 5)]
    found = striate.stripes(data, rules)
    across = bucket_numbers(found["waist"].buckets, data)
    masks = [*(one.mask(data) for one in rules), ~rules[0].mask(data)]
    assert found["waist"].observed.tolist() == [
        np.bincount(across[mask], minlength=12).tolist() for mask in masks
    ]
    assert "overlap" in found.notes[-1]


def test_found_subgroups_are_a_focus():
    data = patients_table(2000)
    subgroups = striate.find(data, target="weight", top=2)
    assert [one.size for one in striate.stripes(data, subgroups).buckets[:-1]] == [
        one.size for one in subgroups
    ]
    assert striate.stripes(data, subgroups[0]).buckets[1].size == 2000 - subgroups[0].size


def test_dropping_or_switching_off_equals_filtering_first_with_the_same_buckets():
    frame = patients_table(3000).to_pandas()
    edits = [partition.to_edit() for partition in Analysis.of(striate.read_table(frame)).partitions]
    filtered = striate.stripes(frame[frame.glucose != -999], "waist", edits=edits)
    for options in (
        {"drop_rows": "glucose = -999", "edits": edits},
        {"switch_off": "glucose = -999"},
        {"switch_off": [rule("glucose", below=0)]},
        {"switch_off": Opposite(rule("glucose", at_least=1.2345))},
        {"edits": [{"column": "glucose", "op": "delete", "bucket": 0}]},
    ):
        found = striate.stripes(frame, "waist", **options)
        assert (found.rows, found.names) == (filtered.rows, filtered.names)
        assert all(np.array_equal(found[name].observed, filtered[name].observed) for name in frame)


def test_a_switched_off_stripe_keeps_its_place():
    analysis = Analysis.of(striate.read_table(patients_table(1000, no_data=None)))
    for name in ("glucose", "clinic"):
        sizes = analysis.bucket_sizes(name)
        for place, stripe in enumerate(analysis.partition(name).rules):
            found = stripes_of(analysis.switched_off([stripe]), name)
            assert [one.size for one in found.buckets] == [*sizes[:place], 0, *sizes[place + 1 :]]
    assert not stripes_of(analysis.switched_off(Rule()), "clinic").effects.any()


def test_columns_are_ordered(random):
    focus = random.integers(0, 4, 4000)
    marks = {"a1": (0, 3), "b1": (3, 2.5), "noise": (0, 0), "a2": (0, 2), "b2": (3, 1.7)}
    data = {name: random.normal(size=4000) + shift * (focus == at) for name, (at, shift) in marks.items()}
    names = {
        order: [name for name in striate.stripes(data | {"f": focus}, "f", order=order).names if name != "f"]
        for order in ("dependence", "similarity", "table")
    }
    assert names["dependence"] == ["a1", "b1", "a2", "b2", "noise"]
    assert names["table"] == list(marks)
    assert all(
        abs(names["similarity"].index(f"{x}1") - names["similarity"].index(f"{x}2")) == 1 for x in "ab"
    )


def test_a_stripe_of_one_number_is_named_by_it():
    assert striate.stripes(patients_table(1000), "glucose").buckets[0].text == "glucose = -999"


def test_the_default_focus_is_the_most_connected_column():
    assert striate.stripes(patients_table(2000), columns=["weight", "waist", "clinic"]).focus == "weight"


def test_a_constant_column_scores_zero_and_is_named():
    found = striate.stripes({"x": [1, 2] * 10, "flat": [7] * 20}, "x")
    assert found["flat"].total == 0
    assert "'flat'" in found.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"focus": "glucos"}, "Did you mean 'glucose'"),
        ({"focus": ["glucose", "weight"]}, "one column"),
        ({"focus": []}, "0 rules"),
        ({"focus": rule("glucos", below=1)}, "Did you mean 'glucose'"),
        ({"binning": "flexi"}, "target"),
        ({"switch_off": "true"}, "No rows are left"),
        ({"edits": "no such file.json"}, "Cannot read edits"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(StriateError, match=message):
        striate.stripes(patients_table(100), **options)
