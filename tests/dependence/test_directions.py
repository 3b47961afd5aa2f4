"""Which way each column pulls, and the words of a selection for a target."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import striate


@pytest.fixture
def sales(random):
    price, shop = random.lognormal(size=3000), random.choice(["north", "south", "web"], 3000)
    amount = 50 - 10 * np.log(price) + 15 * (shop == "web") + random.normal(0, 10, 3000)
    return {"price": np.where(random.random(3000) < 0.1, np.nan, price), "shop": shop, "y": amount}


@pytest.mark.parametrize("is_rate", [True, False])
def test_the_buckets_hold_the_figures_of_their_sql(sales, is_rate):
    target = sales["y"] > 60 if is_rate else sales["y"]
    data = pa.table({"y": target} | {name: sales[name] for name in ("price", "shop")})
    steps = striate.select(data, "y", switch_off="shop = 'north'").to_dict()["steps"]
    active = duckdb.from_arrow(data).filter("shop <> 'north'")
    assert len(steps) == 2
    for step in steps:
        assert sum(bucket["size"] for bucket in step["buckets"]) == active.shape[0]
        for bucket in step["buckets"]:
            [(size, mean)] = active.filter(bucket["sql"]).aggregate("count(*), avg(y::double)").fetchall()
            estimate = bucket["estimate"]
            assert (bucket["size"], estimate["value"]) == (size, pytest.approx(mean))
            assert estimate["name"] == ("rate" if is_rate else "mean")
            assert estimate["interval"][0] <= estimate["value"] <= estimate["interval"][1]


def test_the_strips_are_shown_in_place_of_the_coverage(sales):
    found = striate.select(sales, "y")
    price = next(line for line in str(found).splitlines() if line.startswith("1"))
    assert price.index("▇") < price.index("▁")
    assert "where shop = web" in str(found) and "coverage" not in str(found)
    assert len(found.plot().axes[0].patches) == sum(len(step.buckets) for step in found.steps)


def test_each_column_shows_the_class_that_it_tells_of(random):
    target = random.choice(list("abc"), 2000)
    found = striate.select(
        {"p": random.normal(2 * (target == "a")), "q": random.normal(2 * (target == "c")), "y": target}, "y"
    )
    assert {step.column: step.label for step in found.steps} == {"p": "y = a", "q": "y = c"}


def test_a_focus_of_two_buckets_gets_directions(sales):
    is_large = sales["y"] > 65
    view = striate.stripes({"shop": sales["shop"], "large": is_large}, "large")
    [shop] = view.directions()
    assert (shop.label, shop.overall.value) == ("large = true", pytest.approx(is_large.mean()))
    rates = [is_large[sales["shop"] == name].mean() for name in ("north", "south", "web")]
    assert [bucket.estimate.value for bucket in shop.buckets] == pytest.approx(rates)
    assert len(view.plot().axes[0].patches) == 3
    assert not striate.stripes(sales, "shop").directions()


def test_a_leak_gets_the_note_that_find_gives(sales, random):
    data = sales | {"billed": sales["y"] + random.normal(size=3000)}
    [note] = striate.select(data, "y").notes
    assert "'billed'" in note and note in striate.find(data, "y", top=1).notes
    assert not striate.select(data, "y", ban="billed").notes[1:]


def test_a_column_stands_in_only_for_its_like(random):
    cause = random.integers(0, 4, 20_000)
    data = {"cause": cause, "like": cause + random.normal(0, 0.3, 20_000), "echo": random.normal(0.3 * cause)}
    [step] = striate.select(data | {"y": random.random(20_000) < 0.05 + 0.3 * cause}, "y").steps
    assert (step.stands_in_for, step.makes_needless) == (("like",), ("echo",))


def test_no_gain_is_negative(random):
    data = {f"x{index}": random.normal(size=300) for index in range(8)}
    assert min(step.gain for step in striate.select(data | {"y": random.random(300)}, "y", k=8).steps) == 0


def test_a_column_of_mostly_zeros_names_its_highest_bucket(random):
    claim = np.where(np.arange(4000) < 3850, 0, random.lognormal(3, 2, 4000))
    assert "100.0% where" in str(
        striate.select({"claim": claim, "x": random.random(4000), "y": claim > 20}, "y")
    )


def test_grouped_values_are_not_said_to_be_pooled(random):
    sku = random.integers(0, 600, 4000)
    data = {"sku": [f"s{code}" for code in sku], "y": random.normal(size=600)[sku] + random.normal(size=4000)}
    selection = striate.select(data, "y", unit=False)
    assert list(selection.selected) == ["sku"]
    assert not any("told apart" in note for note in selection.notes)
