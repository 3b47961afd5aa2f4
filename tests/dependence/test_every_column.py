"""Columns that a selection must not overlook: skewed ones, those of many values, dates and tags."""

import numpy as np
import pytest

import striate
from striate import Analysis, Choice, Stepwise


def weak_columns(random, target):
    return {f"weak{index}": random.normal(0.6 * target) for index in range(3)} | {"y": target}


def test_a_long_tail_hides_nothing(random):
    amount = random.lognormal(0, 3, 5000)
    data = {"amount": amount} | weak_columns(random, amount < np.quantile(amount, 0.1))
    assert striate.select(data, "y", k=3).selected[0] == "amount"
    pairs = striate.associations({"amount": amount, "inverse": 1 / amount, "log": np.log(amount)})
    assert min(pairs["amount", "inverse"], pairs["amount", "log"]) > 0.9


@pytest.mark.parametrize("values", [200, 1000])
def test_a_label_of_many_values_counts_with_all_that_it_tells(random, values):
    codes = random.integers(0, values, 10_000)
    target = (random.random(values) < 0.5)[codes]
    first = striate.select(
        {"label": np.char.add("v", codes.astype(str))} | weak_columns(random, target), "y"
    ).steps[0]
    assert (first.column, first.gain) == ("label", pytest.approx(np.log(2), abs=0.03))


@pytest.mark.parametrize("as_text", [True, False])
def test_150_of_3000_zip_codes(random, as_text):
    def draw():
        codes = random.integers(0, 3000, 30_000)
        zips = np.char.add("z", codes.astype(str)) if as_text else 10_000 + 7 * codes
        target = random.random(30_000) < np.where(is_risky[codes], 0.5, 0.1)
        return {"zip": zips, "noise": random.normal(size=30_000), "y": target}

    is_risky = random.permutation(3000) < 150
    data, new = draw(), draw()
    [step] = striate.select(data, "y").steps
    assert step.column == "zip"
    assert 0.01 < step.gain < 0.024  # The true groups tell 0.023 nats.
    assert [bucket.rule.mask(data).sum() for bucket in step.buckets] == [
        bucket.size for bucket in step.buckets
    ]
    assert new["y"][step.buckets[-1].rule.mask(new)].mean() > 0.35


def test_many_values_of_noise_are_not_selected(random):
    def selects(values):
        codes = random.integers(0, values, (2, 3000))
        data = {"label": np.char.add("v", codes[0].astype(str)), "number": codes[1]}
        return bool(striate.select(data | {"y": random.random(3000) < 0.2}, "y", diagnose=False))

    assert sum(map(selects, (30, 200, 1000) * 7)) <= 2


@pytest.fixture
def orders(random):
    moments = np.datetime64("2024-01-01", "s") + random.integers(0, 365 * 86_400, 6000)
    tags = [[tag for tag in ("vip", "trial", "eu", "app") if random.random() < 0.4] for _ in moments]
    is_weekend = ~np.is_busday(moments.astype("datetime64[D]"))
    rates = 0.1 + 0.4 * is_weekend + 0.2 * np.array([("trial" in own) + ("eu" in own) for own in tags])
    return {"at": moments, "tags": tags, "noise": random.random(6000), "y": random.random(6000) < rates}


@pytest.mark.parametrize("spell", [list, ";".join])
def test_weekdays_and_tags_count(orders, spell):
    data = orders | {"tags": list(map(spell, orders["tags"]))}
    found = striate.select(data, "y")
    assert (found.selected, len(found), found.offered) == (["at", "tags"], 2, 3)
    assert found.steps[0].part == "weekday(at)"
    assert len(found.steps) == 3
    assert found.transform(data).column_names == ["at", "tags"]
    assert not any("Left out" in note for note in found.notes)
    for step in found.steps:
        assert [own.rule.mask(data).sum() for own in step.buckets] == [own.size for own in step.buckets]


def test_pins_and_bans_hold_for_the_parts_of_a_column(orders):
    assert striate.select(orders, "y", ban="at").selected == ["tags"]
    assert striate.select(orders, "y", ban="tags").selected == ["at"]
    assert striate.select(orders, "y", pin="tags", k=1).selected == ["tags"]


@pytest.mark.parametrize("target", [None, "y"])
def test_settling_ends_without_copies(random, target):
    level = random.integers(0, 16, 4000)
    data = {"grade": np.char.add("g", level.astype(str)), "number": level, "noise": random.normal(size=4000)}
    data |= {"other": random.normal(size=4000)}
    data["y"] = level / 5 + data["other"] + random.normal(size=4000)
    stepwise = Stepwise.of(Analysis.of(striate.read_table(data)), target)
    settled = stepwise.settle(Choice(tuple(name for name in data if name != target)))
    assert len({"grade", "number"} & set(settled.selected)) == 1
    assert "other" in settled.selected
    assert stepwise.settle(settled) == settled


def test_far_more_columns_than_rows_get_a_short_selection(random):
    assert len(striate.select({f"x{index}": random.normal(size=40) for index in range(600)})) < 40


def test_adult_settles_and_names_only_likes(data_folder):
    table = striate.read_table(data_folder / "adult.parquet")
    stepwise = Stepwise.of(Analysis.of(table), "income")
    settled = stepwise.settle(Choice(tuple(table.names[:-1])))
    assert stepwise.settle(settled) == settled
    assert len({"education", "education-num"} & set(settled.selected)) == 1
    assert not any("race" in step.stands_in_for for step in stepwise.steps(settled))
