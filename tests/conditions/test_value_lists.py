"""Rare values and long lists, in columns with more values than codes."""

import re

import numpy as np
import pyarrow as pa
import pytest
from rules.test_agreement import check_all_forms
from scipy.stats import binom

import striate
from benchmarks.conditions import CASES, NOISE, noise, overlap, planted
from striate.subgroups.row_tests import surprise

ROWS = 30_000


def coded(seed, rates, rows=ROWS):
    """Each row's value, as an index into `rates`, and a target with that rate."""
    random = np.random.default_rng(seed)
    index = random.integers(0, len(rates), rows)
    return index, random.random(rows) < rates[index]


def some_high(values=3_000, high=150):
    return np.where(np.random.default_rng(9).permutation(values) < high, 0.5, 0.1)


def labels(index):
    return np.char.add("Z", index.astype(str))


def long_lists(found):
    return [subgroup for subgroup in found if " more}" in subgroup.text]


WRITTEN = {
    "text": labels,
    "whole numbers": lambda index: index * 7 + 10_000,
    "floats with gaps": lambda index: np.where(np.arange(len(index)) % 50, index, np.nan),
    "digits": lambda index: (index + 10_000).astype(str),
    "categories": lambda index: pa.array(labels(index)).dictionary_encode(),
}


@pytest.mark.parametrize("form", WRITTEN)
def test_many_values_are_one_condition_that_holds_on_new_rows(form):
    rates = some_high()
    (index, y), (new_index, _) = coded(0, rates), coded(1, rates, 10 * ROWS)
    found = striate.find(pa.table({"district": WRITTEN[form](index), "y": y}), "y")
    [subgroup] = found
    assert re.fullmatch(r"district in \{\w+, \w+, \w+ and 1\d\d more\}", subgroup.text)

    truth = rates[new_index][subgroup.rule.mask(pa.table({"district": WRITTEN[form](new_index)}))].mean()
    assert 0.38 < truth < subgroup.mean
    assert subgroup.interval[0] < truth
    [note] = [note for note in found.notes if "picked" in note or "told apart" in note]
    kept = (truth - y.mean()) / (subgroup.mean - y.mean())
    assert int(re.search(r"about (\d+)%", note)[1]) / 100 == pytest.approx(kept, abs=0.12)


@pytest.mark.parametrize("form", ["text", "whole numbers", "floats with gaps"])
def test_all_forms_of_a_long_list_agree(form):
    index, y = coded(0, some_high(1_000, 60), 10_000)
    table = pa.table({"zip": WRITTEN[form](index)})
    found = striate.find(table.append_column("y", [y]), "y")[0]
    values, listed = table["zip"].to_pylist(), set(found.rule.conditions[0].values)
    expected = [value in listed for value in values]
    assert len(listed) > 30
    assert sum(expected) == found.size
    check_all_forms(found.rule, table, values, expected)


def test_a_list_from_a_column_whose_values_all_have_codes():
    rates = some_high(200, 30)
    index, y = coded(0, rates)
    [found] = striate.find({"seller": labels(index), "y": y}, "y")
    assert found.size == (rates[index] == 0.5).sum()


def test_a_list_is_narrowed_by_another_column():
    random, rates = np.random.default_rng(0), some_high(1_000, 100)
    index, age = random.integers(0, 1_000, 60_000), random.integers(20, 80, 60_000)
    inside = (rates[index] == 0.5) & (age < 50)
    table = {"zip": labels(index), "age": age, "y": random.random(len(age)) < np.where(inside, 0.8, 0.1)}
    assert overlap(striate.find(table, "y")[0].rule.mask(table), inside) > 0.9


def test_low_values_and_classes():
    random, is_special = np.random.default_rng(0), some_high(1_000, 60) == 0.5
    index = random.integers(0, 1_000, ROWS)
    inside, classes = is_special[index], random.choice(list("abc"), ROWS)
    for y in (
        random.normal(size=ROWS) - inside,
        np.where(inside & (random.random(ROWS) < 0.8), "c", classes),
    ):
        table = {"zip": labels(index), "y": y}
        assert overlap(striate.find(table, "y")[0].rule.mask(table), inside) > 0.9


def test_the_low_half_is_not_listed_beside_the_high_one():
    random = np.random.default_rng(0)
    index = np.repeat(np.arange(500), 12)
    y = random.normal(size=500)[index] + random.normal(size=len(index))
    assert (
        len(
            long_lists(
                striate.find({"seller": labels(index), "x": random.random(len(y)), "y": y}, "y", top=3)
            )
        )
        == 1
    )


def test_a_list_does_not_stand_in_for_a_short_rule():
    random = np.random.default_rng(0)
    index = random.integers(0, 3_000, ROWS)
    region = np.array(list("abcdefgh"))[index % 8]
    y = random.random(ROWS) < np.where(region == "c", 0.5, 0.1)
    assert [own.text for own in striate.find({"zip": labels(index), "region": region, "y": y}, "y")] == [
        "region = c"
    ]


@pytest.mark.parametrize("form", ["text", "whole numbers"])
def test_codes_that_fix_other_columns_are_still_listed(form):
    rates = some_high()
    index, y = coded(0, rates)
    table = {"zip": WRITTEN[form](index), "state": labels(index % 40), "is_urban": index % 3 == 0, "y": y}
    assert overlap(striate.find(table, "y")[0].rule.mask(table), rates[index] == 0.5) > 0.6


def test_a_trend_in_whole_numbers_is_no_list():
    index, y = coded(0, 0.3 + 0.25 * np.sin(np.arange(3_000) / 200))
    found = striate.find({"store": index, "y": y}, "y", top=2)
    assert len(found) == 2
    assert not long_lists(found)


@pytest.mark.parametrize("unit", [None, "customer_id"])
@pytest.mark.parametrize("with_id", [True, False])
def test_repeated_customers_do_not_vouch_for_their_own_zip_code(unit, with_id):
    random = np.random.default_rng(0)
    customers = {
        "customer_id": labels(np.arange(1_500)),
        "zip": labels(random.integers(0, 1_000, 1_500)),
        "income": random.integers(10_000, 90_000, 1_500),
        "age": random.integers(20, 80, 1_500),
        "y": random.random(1_500) < 0.2,
    }
    table = {name: np.repeat(values, 12) for name, values in customers.items()}
    assert not striate.find(table, "y", unit=unit, drop_columns=None if with_id else "customer_id")


def test_values_that_differ_only_in_spread_are_no_list():
    random = np.random.default_rng(0)
    index = random.integers(0, 3_000, ROWS)
    y = random.normal(size=ROWS) * np.where(index % 10, 1, 2.5)
    assert not long_lists(striate.find({"zip": labels(index), "y": y}, "y"))


def test_the_order_of_the_rows_does_not_matter():
    table, _ = planted(CASES["150 of 3,000 zip codes, as text"], seed=0)
    table = table.select(["plan", "zip", "y"])
    first, second = (striate.find(own, "y") for own in (table, table.sort_by("y")))
    assert (first[0].rule, first.notes) == (second[0].rule, second.notes)


def test_a_chosen_limit_on_values_is_kept():
    table, _ = planted(CASES["150 of 3,000 zip codes, as text"], seed=0)
    found = striate.find(table, "y", max_values=20)
    assert all(len(part.values) <= 20 for own in found for part in own.rule.conditions)


def test_a_holdout_has_no_part_in_the_list():
    table, _ = planted(CASES["150 of 3,000 zip codes, as text"], seed=0)
    found = striate.find(table, "y", holdout=0.3)[0]
    assert 0.3 < found.holdout.profiles[0].mean < found.mean - 0.05


@pytest.mark.parametrize("form", ["text", "whole numbers"])
@pytest.mark.parametrize("rows", [20_000, 100_000])
def test_a_rare_value_is_found_exactly(form, rows):
    index, y = coded(0, np.full(5_000, 0.1), rows)
    index[index == 1_234] = 0
    index[:18], y[:18] = 1_234, True
    [found] = striate.find({"label": WRITTEN[form](index), "y": y}, "y")
    assert (found.text, found.size) == (f"label = {WRITTEN[form](index)[0]}", 18)


def test_noise_is_rarely_listed():
    runs = [(kind, seed) for kind in NOISE for seed in range(3)]
    assert sum(len(striate.find(noise(kind, seed, 3_000), "y", top=1)) for kind, seed in runs) <= 2


@pytest.mark.parametrize(("rows", "rate"), [(18, 0.1), (50, 0.5), (400, 0.01)])
def test_the_bound_is_above_the_binomial_tail_and_meets_it_at_the_end(rows, rate):
    hits = np.arange(rows + 1)
    bound = -surprise(hits - rows * rate, np.full(rows + 1, rows * rate * (1 - rate)), rows, 1 - rate)
    assert (bound >= binom.logsf(hits - 1, rows, rate) - 1e-9).all()
    assert bound[-1] == pytest.approx(rows * np.log(rate))
