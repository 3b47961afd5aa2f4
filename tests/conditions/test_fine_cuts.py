"""Cuts inside micro bins."""

from itertools import combinations

import numpy as np
import pytest

import striate
from benchmarks.conditions import overlap
from striate.measures.problem import Problem, prepare_table, resolve_target
from striate.options.search import FindOptions
from striate.subgroups.fine_cuts import with_fine_cuts
from striate.subgroups.goal import Goal
from striate.subgroups.row_tests import permutation_surprise

ROWS = 100_000
WRITTEN = {
    "floats": lambda ranks: ranks / 7,
    "whole numbers": lambda ranks: ranks * 3 - 1_000,
    "moments": lambda ranks: np.datetime64("2024-01-01", "s") + ranks,
}


def ranks_and_target(inside, rate=1.0, seed=0):
    random = np.random.default_rng(seed)
    ranks = random.permutation(ROWS)
    return ranks, random.random(ROWS) < np.where(inside(ranks), rate, 0.05)


@pytest.mark.parametrize("form", WRITTEN)
@pytest.mark.parametrize("start", [0, 41_234, 41_400, ROWS - 120])
def test_a_spike_is_found_without_padding(form, start):
    def inside(ranks):
        return (start <= ranks) & (ranks < start + 120)

    ranks, y = ranks_and_target(inside)
    table = {"x": WRITTEN[form](ranks), "y": y}
    [found] = striate.find(table, "y")
    assert found.rule.mask(table).sum() == found.size
    assert overlap(found.rule.mask(table), inside(ranks)) > 0.97


def test_a_sharp_step_gets_its_true_threshold():
    ranks, y = ranks_and_target(lambda ranks: ranks >= 73_170, 0.9)
    [found] = striate.find({"x": ranks / 100, "y": y}, "y")
    assert found.rule.conditions[0].low == pytest.approx(731.7, abs=0.02)


def test_a_spike_of_a_number_with_weights_and_gaps():
    random = np.random.default_rng(0)
    x = np.where(random.random(ROWS) < 0.1, np.nan, random.normal(size=ROWS))
    inside = (x >= 0.512) & (x < 0.517)
    table = {"x": x, "w": random.uniform(0.5, 2, ROWS), "y": random.normal(size=ROWS) - 3 * inside}
    assert overlap(striate.find(table, "y", weights="w")[0].rule.mask(table), inside) > 0.97


def test_chosen_micro_bins_are_kept():
    ranks, y = ranks_and_target(lambda ranks: (ranks >= 41_234) & (ranks < 41_354))
    assert striate.find({"x": ranks, "y": y}, "y", micro_bins=255)[0].size > 300


@pytest.mark.parametrize("shape", [lambda x: 0 * x, lambda x: 5 * x, lambda x: 3.0 * (x >= 0.5)])
def test_noise_a_trend_and_a_step_at_an_edge_leave_the_edges_alone(shape):
    options = FindOptions(target="y")
    for seed in range(5):
        random = np.random.default_rng(seed)
        x = random.random(20_000)
        table = prepare_table({"x": x, "y": shape(x) + random.lognormal(size=len(x))}, options)
        target, kind = resolve_target(table, options, ("contrast",))
        problem = Problem.of(target, kind.fit(target))
        assert with_fine_cuts(problem, Goal.of(problem, options)) == (problem, [])


@pytest.mark.parametrize("drawn", [1, 4, 7])
def test_the_bound_is_above_the_share_of_all_draws_and_near_it(drawn):
    values = np.random.default_rng(drawn).lognormal(size=14)
    draws = np.array(list(combinations(range(len(values)), drawn)))
    sums = values[draws].sum(axis=1)
    order = np.argsort(-sums)
    for rank in np.unique(np.geomspace(1, len(draws) // 5, 12).astype(int)).tolist():
        bound = -permutation_surprise(values, np.isin(np.arange(len(values)), draws[order[rank - 1]]))
        assert np.log(rank / len(draws)) <= bound < np.log(rank / len(draws)) + 5
