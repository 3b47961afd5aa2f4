"""Rows that belong together, or that stand for several."""

import numpy as np
import pytest

import striate
from benchmarks.trust import DEPENDENT_NOISE, customers, selects_in


def test_dependent_noise_rarely_selects_anything():
    assert sum(selects_in(kind, seed) for kind in DEPENDENT_NOISE for seed in range(5)) <= 3


def test_a_real_effect_among_customers_is_selected_and_the_unit_is_named(random):
    data = customers(random, effect=1.0)
    found = striate.select(data, "y")
    assert (found.selected, found.unit) == (["age"], "customer")
    assert any("count as one unit" in note for note in found.notes)
    plain = striate.select(data, "y", unit=False, drop_columns="customer")
    assert plain.unit is None and "income" in plain
    widths = [np.ptp(own.steps[0].overall.interval) for own in (found, plain)]
    assert widths[0] / widths[1] == pytest.approx(12**0.5, rel=0.15)


def test_a_few_huge_units_do_not_drown_the_others(random):
    sizes = np.where(np.arange(1500) < 3, 3000, 2)
    x = random.normal(size=1500)
    data = {
        "id": np.arange(1500),
        "x": x,
        "noise": random.normal(size=1500),
        "y": x + random.normal(size=1500) > 0,
    }
    data = {name: values.repeat(sizes) for name, values in data.items()}
    assert striate.select(data, "y", unit="id", drop_columns="id").selected == ["x"]


def test_columns_that_are_fixed_for_a_customer_do_not_seem_to_depend(random):
    data = customers(random)
    data["years"] = data["age"] - 18
    pairs, plain = striate.associations(data), striate.associations(data, unit=False)
    assert (pairs.unit, plain.unit) == ("customer", None)
    assert pairs["age", "income"] < 0.07 < 0.12 < plain["age", "income"]
    assert pairs["age", "years"] == pytest.approx(1)
    view, plain = striate.stripes(data, "region"), striate.stripes(data, "region", unit=False)
    assert view.unit == "customer"
    assert not view["income"].effect.any() and plain["income"].effect.all()
    assert striate.select(data).unit == "customer"


@pytest.mark.parametrize(
    ("verb", "given"), [("select", ["y"]), ("select", []), ("stripes", ["y"]), ("associations", [])]
)
def test_counts_give_the_result_of_the_expanded_table(random, verb, given):
    data = {"a": np.array(list("pqr" * 4)), "b": np.array(list("ssstttssstt" + "t")), "y": np.arange(12) >= 6}
    counts = random.integers(50, 500, 12)
    short = getattr(striate, verb)(data | {"n": counts}, *given, counts="n").to_dict()
    long = getattr(striate, verb)({name: own.repeat(counts) for name, own in data.items()}, *given).to_dict()
    assert short | {"notes": []} == long | {"notes": []}


def test_rows_that_share_a_code_for_no_data_are_no_unit():
    found = striate.select(striate.patients_table(), "glucose", diagnose=False)
    assert found.selected and not found.notes
