"""A few runs of what benchmarks/questions.py measures, and the mistakes that the plain mean makes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import striate
from benchmarks.questions import DECOYS, PLANTED, amounts, comes_first, drawn, lists_something
from benchmarks.trust import noise_columns
from striate.data.preparing import prepare
from striate.measures.questions.partialling import predictions
from striate.measures.target import read_target
from striate.options.table import TableOptions


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_group_comes_first(name):
    assert comes_first(PLANTED[name], seed=1)


def test_decoys_are_not_listed():
    listed = [name for name, case in DECOYS.items() if lists_something(case, seed=1, rows=3_000)]
    assert len(listed) <= 2, listed  # Each may be by chance, one time in twenty.


def test_noise_elsewhere_does_not_drown_a_bias():
    table, options, inside = drawn(partial(amounts, shift=4), seed=0)
    table["y"] = table["p"] + (table["y"] - table["p"]) * np.where((table["x1"] < 0.1) & ~inside, 5, 1)
    assert sorted(striate.find(table, "y", **options)[0].rule.columns) == ["few", "x0"]


def test_a_large_fault_is_not_taken_for_noise():
    """The residuals of a linear model that lacks an interaction: no column by itself shows them."""
    random = np.random.default_rng(0)
    a, b = random.random((2, 4_000))
    y, terms = 8.0 * ((a > 0.8) & (b > 0.8)) + random.normal(size=4_000), np.c_[a**0, a > 0.8, b > 0.8]
    table = {"a": a, "b": b, "y": y, "p": terms @ np.linalg.lstsq(terms, y)[0]}
    assert striate.find(table, "y", prediction="p")[0].text == "a >= 0.8 and b >= 0.8"


def test_two_models_that_agree_on_most_rows_differ_in_the_rest():
    table, _, inside = drawn(amounts, seed=0, rows=4_000)
    table["new"] = table["p"] + 8 * inside
    assert sorted(striate.find(table, "y", prediction="new", baseline="p")[0].rule.columns) == ["few", "x0"]


def test_short_policies_have_fewer_claims_and_yet_more_a_year():
    random = np.random.default_rng(0)
    channel = random.choice(["web", "agent", "phone"], 6_000)
    years = random.uniform(0.2, 1, 6_000) * np.where(channel == "web", 0.25, 1)
    table = {
        "channel": channel,
        "years": years,
        "claims": random.poisson(years * (0.5 + 0.5 * (channel == "web"))),
    }
    [fewer], [more] = (
        striate.find(table, "claims", drop_columns="years"),
        striate.find(table, "claims", per="years"),
    )
    assert (fewer.text, more.text) == ("channel = web", "channel = web")
    assert fewer.quality < 0 < more.quality


def test_a_shorter_follow_up_is_no_higher_hazard():
    random = np.random.default_rng(0)
    year, life = random.integers(1980, 2020, 4_000), random.exponential(15, 4_000)
    table = {"year": year, "time": np.minimum(life, 2021 - year), "died": life < 2021 - year}
    assert striate.find(table, "time", drop_columns="died")[0].rule.columns == ["year"]
    assert not striate.find(table, "time", event="died")


def test_customers_with_their_own_rates_are_no_finding():
    random = np.random.default_rng(0)
    table = {name: np.repeat(values, 10) for name, values in noise_columns(random, 300).items()}
    years, frailty = random.uniform(0.1, 1, 3_000), np.repeat(random.lognormal(0, 0.7, 300), 10)
    table |= {"customer_id": np.arange(3_000) // 10, "years": years, "y": random.poisson(years * frailty)}
    found = striate.find(table, "y", per="years")
    assert (found.unit, len(found)) == ("customer_id", 0)
    assert striate.find(table, "y", per="years", unit=False, drop_columns="customer_id", top=1)


def predicted(frame):
    target = read_target(prepare(frame, TableOptions(), ["y"]), ["y"], None, "numbers")
    fit = predictions(target.rows, target.design, lambda shard: [shard.outcomes[:, 0]])
    return target.rows.shards.reduce(lambda shard: fit.of(shard)[0])


def test_the_columns_predict_lines_steps_and_interactions_in_any_order_of_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(noise_columns(random, 6_000))
    truth = 3 * frame.x0 + frame.flag + 3 * ((frame.x1 > 0.6) & (frame.few == "a"))
    frame["y"] = truth + random.normal(size=6_000)
    found = predicted(frame)
    assert np.var(found - truth) < 0.03 * truth.var()
    assert predicted(frame[::-1])[::-1] == pytest.approx(found)


def test_what_was_assigned_at_random_is_predicted_by_its_mean():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(noise_columns(random, 3_000) | {"y": random.normal(size=3_000)})
    assert predicted(frame) == pytest.approx(frame.y.mean(), abs=1e-3)
