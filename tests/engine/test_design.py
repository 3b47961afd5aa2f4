"""Rows that belong together: customers, copies and runs of time."""

import numpy as np
import pandas as pd
import pytest

import striate
from benchmarks.trust import (
    DEPENDENT_NOISE,
    customers,
    drifting,
    finds_age,
    finds_in,
    interval_of,
    noise_columns,
    without,
)
from striate.sampling.groupings import ranked


def test_dependent_noise_is_rarely_listed():
    listed = {kind: sum(finds_in(kind, seed) for seed in range(20)) for kind in DEPENDENT_NOISE}
    # More than 13 of 160 has a chance of 3% at a rate of 5%, and of 74% at twice that.
    assert sum(listed.values()) <= 13
    assert max(listed.values()) <= 4


def test_the_same_noise_is_listed_if_rows_count_as_independent():
    table = without(customers(np.random.default_rng(0)), "customer")
    assert len(striate.find(table, "y", unit=False)) >= 3
    assert len(striate.find(table, "y")) == 0


def test_a_real_effect_is_found_among_repeated_customers_too():
    once, monthly = (sum(finds_age(months, seed) for seed in range(16)) for months in (1, 12))
    assert monthly >= max(once - 3, 6)


@pytest.mark.parametrize("options", [{}, {"drop_columns": "customer"}, {"unit": "customer"}])
def test_the_unit_is_named_and_saved(options, tmp_path):
    found = striate.find(customers(np.random.default_rng(0), effect=1.5), "y", **options)
    found.save(tmp_path / "found.json")
    assert striate.load_result(tmp_path / "found.json").unit == found.to_dict()["unit"] == "customer"
    assert found[0].rule.columns == ["age"]


def test_the_interval_of_repeated_customers_is_that_of_one_row_each():
    table = pd.DataFrame(customers(np.random.default_rng(0), effect=3, count=2_000))
    [monthly], [once] = (striate.find(rows, "y", columns=["age"], top=1) for rows in (table, table[::12]))
    assert np.ptp(monthly.interval) == pytest.approx(np.ptp(once.interval), rel=0.2)


def test_the_holdout_keeps_a_customer_whole():
    found = striate.find(customers(np.random.default_rng(0), effect=1.5), "y", holdout=0.3)
    assert found.holdout.size % 12 == found[0].holdout.size % 12 == 0


def test_coarse_columns_and_real_effects_make_no_unit():
    random = np.random.default_rng(0)
    table = {name: random.integers(0, 3, 6_000) for name in "abcd"} | {"shop": random.integers(0, 40, 6_000)}
    found = striate.find(table | {"y": random.normal(table["a"] * table["b"] + table["shop"] / 20)}, "y")
    assert found.unit is None
    assert not any("unit" in note for note in found.notes)


def test_a_few_huge_groups_of_equal_rows_are_a_finding():
    random = np.random.default_rng(0)
    traffic = pd.DataFrame(noise_columns(random, 1_500)).assign(y=False)
    traffic.loc[:1, ["x0", "y"]] = 2.0, True
    floods = traffic.loc[traffic.index.repeat(np.r_[3_000, 1_000, random.integers(1, 4, 1_498)])]
    assert [(own.size, own.mean) for own in striate.find(floods, "y")] == [(4_000, 1)]


def test_one_shop_can_stand_out():
    random = np.random.default_rng(0)
    shop = random.integers(0, 40, 8_000)
    table = {
        "shop_id": np.char.add("s", shop.astype(str)),
        "area": random.random(40)[shop],
        "x": random.random(8_000),
    }
    assert striate.find(table | {"y": random.normal(shop == 7)}, "y")[0].rule.mask(table).tolist() == list(
        shop == 7
    )


def test_one_week_can_stand_out():
    random = np.random.default_rng(0)
    day = random.integers(0, 365, 8_000)
    table = {"date": np.datetime64("2024-01-01") + day, "price": day + random.normal(size=8_000) * 50}
    is_odd = (day >= 100) & (day < 107)
    mask = striate.find(table | {"y": random.normal(1.5 * is_odd)}, "y")[0].rule.mask(table)
    assert (mask & is_odd).sum() > 0.7 * (mask | is_odd).sum()


@pytest.mark.parametrize(
    "written",
    [
        lambda dates: dates.dt.strftime("%Y-%m-%d"),
        lambda dates: dates.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
        lambda dates: dates.index,
    ],
)
def test_random_walks_are_no_finding_however_the_date_is_stored(written):
    table = pd.DataFrame(drifting(np.random.default_rng(0), 1))
    found = striate.find(table.assign(date=written(table["date"])).sample(frac=1, random_state=0), "y")
    assert (len(found), found.unit) == (0, "date")
    assert not any("leak" in note for note in found.notes)


def test_a_slope_allows_for_drift_along_a_date_that_it_leaves_out():
    table = drifting(np.random.default_rng(0), 1)
    table["a"] = np.arange(1_000) + table["a"] / 100
    assert striate.find(table, "y", slope="a").unit == "date"


@pytest.mark.parametrize(("name", "blur"), [("first_order", 0), ("signup_date", 10)])
def test_a_date_that_describes_a_customer_hides_nothing(name, blur):
    random = np.random.default_rng(0)
    days = random.integers(0, 2_000, 5_000)
    table = {name: np.datetime64("2024-01-01") - days, "months": random.normal(days // 30, blur)}
    found = striate.find(table | {"y": random.random(5_000) < 0.5 - days / 5_000}, "y")
    assert found.unit is None
    assert found[0].mean > 0.35


def test_rows_of_one_place_with_different_targets_are_not_called_copies():
    random = np.random.default_rng(0)
    places = pd.DataFrame({"zip": random.choice(90_000, 300), "people": random.integers(100, 9_999, 300)})
    table = places.assign(wealth=random.random(300), y=random.normal(size=300)).iloc[np.arange(3_000) % 300]
    [same], [blurred] = (
        [note for note in striate.find(rows, "y", top=1).notes if "`unit`" in note]
        for rows in (table, table.assign(y=random.normal(table["y"], 0.2)))
    )
    assert "copies" in same
    assert "copies" not in blurred


def test_a_ratio_that_is_higher_in_every_shop_shows_through_their_differences():
    random = np.random.default_rng(0)
    shop, plan = random.integers(0, 40, 7_000), random.choice(["basic", "pro", "max"], 7_000)
    table = {
        "shop_id": shop,
        "area": random.random(40)[shop],
        "plan": plan,
        "years": random.uniform(0.5, 1, 7_000),
    }
    rates = random.lognormal(0, 0.6, 40)[shop] * np.where(plan == "pro", 1.4, 1)
    found = striate.find(table | {"y": random.poisson(rates * table["years"])}, "y", per="years")
    assert "plan = pro" in [subgroup.text for subgroup in found]


def test_a_few_rows_are_no_sign_of_a_leak():
    table = {name: np.arange(8.0) for name in "abc"} | {"y": np.arange(8) >= 4}
    assert not striate.find(table, "y").notes


def test_an_effect_within_customers_shows_through_their_differences():
    random = np.random.default_rng(0)
    table = customers(random, count=200)
    table["y"] = 2 * random.normal(size=200).repeat(12) + random.normal(0.8 * (table["usage"] > 0.6))
    assert [subgroup.rule.columns for subgroup in striate.find(table, "y")] == [["usage"]]


@pytest.mark.parametrize("has_id", [True, False])
def test_the_order_of_the_rows_changes_nothing(has_id):
    table = customers(np.random.default_rng(1), effect=0.7)
    frame = pd.DataFrame(table if has_id else without(table, "customer"))
    ordered, shuffled = (striate.find(rows, "y") for rows in (frame, frame.sample(frac=1, random_state=0)))
    assert len(ordered) > 0
    assert str(ordered) == str(shuffled)


def test_counts_give_the_result_of_the_expanded_table():
    cells = [(region, plan, y) for region in "abc" for plan in "xy" for y in (False, True)]
    frame = pd.DataFrame(cells, columns=["region", "plan", "y"])
    rate = np.where((frame.region == "a") & (frame.plan == "x"), 0.3, 0.1)
    frame["n"] = (10_000 * np.where(frame.y, rate, 1 - rate)).round().astype(int)
    counted = striate.find(frame, "y", counts="n")
    expanded = striate.find(frame.loc[frame.index.repeat(frame.n)].drop(columns="n"), "y")
    assert counted[0].text == "region = a and plan = x"
    assert counted.to_dict()["subgroups"] == expanded.to_dict()["subgroups"]


def test_intervals_cover_findings_that_are_only_just_found():
    found = list(filter(None, (interval_of(0.26, False, seed) for seed in range(70))))
    assert len(found) >= 25
    assert np.mean([covers for covers, _ in found]) >= 0.9


def test_a_measure_of_correlation_is_not_significant_because_a_mean_moved():
    def statistics(y):
        return np.column_stack([y, y**2, y[:, 0] * y[:, 1]])

    def correlation(totals):
        a, b, aa, bb, ab = np.moveaxis(totals.means, -1, 0)
        return (ab - a * b) / np.sqrt((aa - a * a) * (bb - b * b))

    def score(inside, whole):
        return np.sqrt(inside.size) * (correlation(inside) - correlation(whole))

    def listed(seed):
        random = np.random.default_rng(seed)
        table = {"x": random.random(600), "flag": random.random(600) < 0.3, "q": random.normal(size=600)}
        table["p"] = random.normal(1.0 * table["flag"])
        return len(
            striate.find(table, ["p", "q"], measure=striate.sum_measure(statistics, score), depth=1, top=1)
        )

    assert sum(map(listed, range(12))) <= 2


def test_a_code_for_no_data_hides_nothing():
    random = np.random.default_rng(0)
    table = noise_columns(random, 3_000)
    table["y"] = np.where(random.random(3_000) < 0.03, -9999, random.normal(3.0 * table["flag"]))
    found = striate.find(table, "y")
    assert (found[0].text, round(found[0].mean)) == ("flag = true", 3)
    assert any("-9999" in note for note in found.notes)


def test_the_seed_of_a_table_is_kept():
    table = striate.read_table(noise_columns(np.random.default_rng(0), 200), seed=5)
    assert striate.find(table, "x0").settings["seed"] == 5


def test_a_tiny_alpha_needs_no_more_shuffles():
    random, steps = np.random.default_rng(0), []
    table = {"x": random.integers(0, 4, 300)}
    table["y"] = random.normal(3.0 * (table["x"] == 0))
    measure = striate.row_measure(
        lambda inside, outside: (inside.mean() - outside.mean()) * len(inside) ** 0.5
    )
    found = striate.find(
        table, "y", measure=measure, alpha=1e-4, depth=1, top=1, progress=lambda *at: steps.append(at)
    )
    assert found[0].p_adjusted < 1e-4
    assert max(done for _, done, _ in steps) < 30


@pytest.mark.parametrize("shift", [0, 40, 62])
def test_keys_are_ranked_as_numpy_ranks_them(shift):
    """Keys that differ only in their low bits lie beside ones that fill the whole range."""
    random = np.random.default_rng(shift)
    keys = random.integers(-2, 2, 3_000) * (1 << shift) + random.integers(0, 50, 3_000)
    for own, expected in zip(ranked(keys), np.unique(keys, return_inverse=True), strict=True):
        assert np.array_equal(own, expected)
