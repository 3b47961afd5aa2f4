"""Planted differences come back, decoys do not, and the intervals are the textbook's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import striate


def people(random, rows):
    return pd.DataFrame(
        {
            "age": random.integers(18, 70, rows),
            "sex": random.choice(["f", "m"], rows),
            "degree": random.random(rows) < 0.3,
            "job": random.choice(["manager", "clerk", "driver", "nurse"], rows),
        }
    )


def ab_test(seed, more, treated=0.5, visits=1, rows=6_000):
    """Graduates buy far more in both arms. A customer stays in one arm, and has a taste of their own."""
    random = np.random.default_rng(seed)
    table = people(random, rows // visits)
    table["treated"] = random.random(len(table)) < treated
    taste = random.choice([-0.14, 0.14], len(table)).repeat(visits) * (visits > 1)
    table = table.loc[table.index.repeat(visits)].reset_index(names="customer_id")
    effect = 0.03 + more * ((table.sex == "m") & (table.age <= 40))
    table["y"] = random.random(rows) < 0.15 + 0.4 * table.degree + taste + table.treated * effect
    return table if visits > 1 else table.drop(columns="customer_id")


def periods(seed, drop, rows=6_000):
    random = np.random.default_rng(seed)
    table = people(random, rows)
    table["later"] = random.random(rows) < np.where(table.degree, 0.7, 0.4)
    managers = (table.job == "manager") & (table.sex == "f")
    table["y"] = (
        30 * table.degree + table.age / 5 + random.normal(0, 10, rows) - drop * table.later * managers
    )
    return table


@pytest.mark.parametrize("seed", range(3))
def test_the_group_with_a_larger_effect_comes_first(seed):
    table = ab_test(seed, 0.25)
    found = striate.compare(table, by="treated", target="y")
    members, planted = found[0].rule.mask(table), (table.sex == "m") & (table.age <= 40)
    assert (members & planted).sum() / (members | planted).sum() > 0.8
    assert [arm.value for arm in found[0].groups] == pytest.approx(
        table[members].groupby("treated").y.mean().tolist()
    )
    assert found[0].elsewhere.value == pytest.approx(
        table[~members].groupby("treated").y.mean().diff().iloc[1]
    )
    assert not any("randomised" in note for note in found.notes)


@pytest.mark.parametrize("seed", range(3))
def test_a_changed_share_is_mix_and_a_changed_mean_is_rate(seed):
    found = striate.compare(periods(seed, 10), by="later", target="y")
    assert [subgroup.text for subgroup in found] == ["sex = f and job = manager"]
    assert "degree" in max(found.contributions, key=lambda part: part.mix).text
    assert min(found.contributions, key=lambda part: part.rate).subgroup == 1
    assert found.overall.details["adjusted"] == pytest.approx(-10 / 8, abs=0.9)


def test_one_effect_for_all_or_mix_alone_lists_nothing():
    results = [
        striate.compare(table, by=by, target="y")
        for seed in range(5)
        for table, by in [
            (ab_test(seed, 0), "treated"),
            (ab_test(seed, 0, treated=0.1), "treated"),
            (ab_test(seed, 0, visits=6), "treated"),
            (periods(seed, 0), "later"),
        ]
    ]
    assert sum(bool(found.subgroups) for found in results) <= 2
    assert "the same everywhere" in next(found for found in results if not found.subgroups).summary
    assert results[2].unit == "customer_id"


def test_the_interval_of_means_is_welchs():
    table = periods(0, 0, rows=60)
    expected = stats.ttest_ind(
        table.y[table.later], table.y[~table.later], equal_var=False
    ).confidence_interval()
    assert striate.compare(table, by="later", target="y").overall.interval == pytest.approx(expected)


def test_customers_in_both_groups_are_compared_with_themselves():
    random = np.random.default_rng(0)
    before = random.normal(50, 20, 400)
    after = before + random.normal(1, 3, 400)
    tables = [{"customer_id": np.arange(400), "spend": spend} for spend in (before, after)]
    found = striate.compare(*tables, target="spend", unit="customer_id")
    assert found.overall.interval == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval(), abs=0.01
    )


def test_customers_in_one_group_count_once():
    table = ab_test(0, 0, visits=6)
    means = table.groupby("customer_id")[["treated", "y"]].mean()
    expected = stats.ttest_ind(means.y[means.treated == 1], means.y[means.treated == 0], equal_var=False)
    found = striate.compare(table, by="treated", target="y")
    assert found.overall.interval == pytest.approx(expected.confidence_interval(), abs=0.001)


@pytest.mark.parametrize("factor", [0.7, 0.2])
def test_a_high_hazard_is_no_other_hazard_ratio(factor):
    """The treated are followed for half as long, and the old die far sooner in both arms."""
    random, rows = np.random.default_rng(1), 6_000
    table, treated = people(random, rows), random.random(rows) < 0.5
    hazard = np.exp((table.age - 45) / 20) * np.where(treated, np.where(table.job == "nurse", factor, 0.7), 1)
    death, end = random.exponential(100 / hazard), random.uniform(0, np.where(treated, 100, 200))
    table = table.assign(treated=treated, days=np.minimum(death, end), died=death < end)
    found = striate.compare(table, by="treated", target="days", event="died")
    assert [subgroup.text for subgroup in found] == ["job = nurse"] * (factor != 0.7)
    assert (found[0].estimate if found.subgroups else found.overall).details["ratio"] == pytest.approx(
        factor, abs=0.08
    )


def test_a_ratio_is_compared_whatever_the_exposures():
    """Drivers' policies are shorter in the later year, at the same claims a year. Nurses claim more."""
    random, rows = np.random.default_rng(0), 8_000
    table, later = people(random, rows), random.random(rows) < 0.5
    years = random.uniform(0.5, 3, rows) * np.where(later & (table.job == "driver"), 0.3, 1)
    claims = random.poisson(years * (0.5 + 0.5 * table.degree + 0.5 * later * (table.job == "nurse")))
    found = striate.compare(
        table.assign(later=later, years=years, claims=claims), by="later", target="claims", per="years"
    )
    assert [subgroup.text for subgroup in found] == ["job = nurse"]
    assert found[0].estimate.interval[0] < 0.5 < found[0].estimate.interval[1]


def test_a_holdout_measures_the_subgroups_again_and_leaves_the_account_whole():
    table = periods(0, 12)
    found = striate.compare(table, by="later", target="y", holdout=0.4)
    assert found[0].size + found[0].holdout.size == found[0].rule.mask(table).sum()
    assert found.holdout.size == pytest.approx(0.4 * len(table), rel=0.1)
    assert found.overall.value == pytest.approx(table.groupby("later").y.mean().diff().iloc[1])
    assert "held out" in str(found)
