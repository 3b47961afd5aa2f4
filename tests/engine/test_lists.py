"""Every listed rule stands on its own."""

from functools import reduce

import naive
import numpy as np
import pandas as pd
import pytest
from messy import messy_table

import striate
from benchmarks.lists import PLANTED, comes_first, is_coherent, terms
from benchmarks.trust import noise_columns
from striate.measures.problem import MEASURES, Problem
from striate.measures.target import read_target
from striate.rules.selectors import Selector, code_range, to_rules
from striate.subgroups import distinct
from striate.subgroups.cells import RuleCells
from striate.subgroups.coherence import are_coherent
from striate.subgroups.listing import Listed
from striate.subgroups.significance import UNTESTED


@pytest.mark.parametrize("kind", PLANTED)
def test_planted_groups_come_first_and_exactly(kind):
    assert sum(comes_first(kind, seed) for seed in range(4)) == 4


def tangled(seed, rows=8_000):
    """Many overlapping effects of very different sizes."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(noise_columns(random, rows))
    target = 3 * frame.x0**3 - 2 * frame.flag * frame.x1 + (frame.few == "a") * frame["count"] / 2
    return frame.assign(y=target + 0.15 * (frame.x3 > 0.5) + random.normal(size=rows) / 2)


@pytest.mark.parametrize("seed", range(3))
def test_each_rule_meets_the_standards(seed):
    frame = tangled(seed)
    found, target = striate.find(frame, "y", top=20), frame.y.to_numpy()
    masks = [subgroup.rule.mask(frame) for subgroup in found]
    explained = naive.explained_variance(target, masks)
    assert len(found) >= 6
    for index, subgroup in enumerate(found):
        assert is_coherent(subgroup.rule, frame, target)
        assert subgroup.size <= len(frame) / 2
        assert naive.explained_variance(target, masks[:index] + masks[index + 1 :]) <= 0.995 * explained
        for left_out in subgroup.rule.conditions:
            others = striate.Rule(tuple(own for own in subgroup.rule.conditions if own is not left_out))
            assert subgroup.size <= 0.9 * others.mask(frame).sum()


def test_rules_are_shorter_than_without_pruning():
    frame = tangled(0)
    pruned, raw = (striate.find(frame, "y", prune=prune) for prune in (True, False))
    assert sum(terms(own.rule) for own in pruned) < 0.75 * sum(terms(own.rule) for own in raw)
    assert sum(own.gain for own in pruned) > 0.95 * sum(own.gain for own in raw)


def test_a_rule_does_not_join_a_high_group_with_a_low_one():
    random = np.random.default_rng(0)
    rows = 9_000
    plan, line = random.choice(["month", "year"], rows), random.choice(["fibre", "dsl", "none"], rows)
    rates = 0.02 + (plan == "month") * np.select([line == "fibre", line == "dsl"], [0.7, 0.3], 0.18)
    frame = pd.DataFrame({"plan": plan, "line": line, "y": random.random(rows) < rates})
    found = striate.find(frame, "y")
    assert len(found) >= 2
    assert all(is_coherent(subgroup.rule, frame, frame.y.to_numpy(float)) for subgroup in found)


def test_an_early_rule_is_chosen_again_given_the_later_ones():
    # Alone, the two effects are best caught by their overlap.
    random = np.random.default_rng(0)
    a, b = random.random((2, 20_000)) < 0.7
    table = {"a": a, "b": b, "y": 1.0 * a + 1.0 * b + random.normal(size=20_000) / 4}
    assert striate.find(table, "y", direction="higher", prune=False)[0].text == "a = true and b = true"
    assert {subgroup.text for subgroup in striate.find(table, "y", direction="higher")} == {
        "a = true",
        "b = true",
    }


def test_a_few_low_rows_are_the_subgroup_and_not_all_the_others():
    random = np.random.default_rng(0)
    table = {"x": random.integers(0, 100, 5_000)}
    table["y"] = random.random(5_000) < np.where(table["x"] < 4, 0.02, 0.6)
    assert [subgroup.text for subgroup in striate.find(table, "y")] == ["x <= 3"]
    assert len(striate.find(table, "y", direction="higher")) == 0


def test_a_size_that_is_asked_for_holds():
    table, _ = PLANTED["44 of 20,000 rows"](np.random.default_rng(0))
    assert all(subgroup.size >= 200 for subgroup in striate.find(table, "y", min_size=0.01))


def test_weights_of_two_count_like_two_rows_in_the_gains():
    table = messy_table(3, 3_000).to_pandas().assign(w=lambda frame: 1 + frame.index % 2)
    found = striate.find(table, "amount", drop_columns="y", weights="w")
    doubled = table.loc[table.index.repeat(table.w)]
    masks = [subgroup.rule.mask(doubled) for subgroup in found]
    assert sum(own.gain for own in found) == pytest.approx(
        naive.explained_variance(doubled.amount.to_numpy(), masks)
    )


def test_a_list_begun_on_a_sample_is_that_of_all_rows(monkeypatch):
    random, rows = np.random.default_rng(0), 210_000
    frame = pd.DataFrame({name: random.integers(0, 100, rows) for name in "abc"})
    # The second effect is too faint for the sample.
    frame["y"] = random.normal(0.3 * (frame.a >= 70) * (frame.b < 40) + 0.06 * (frame.c >= 85))
    found = striate.find(frame, "y", direction="higher")
    assert [subgroup.rule.columns for subgroup in found] == [["a", "b"], ["c"]]
    assert str(striate.find(frame.sample(frac=1, random_state=0), "y", direction="higher")) == str(found)
    monkeypatch.setattr(distinct, "_ROWS_WORTH_A_SAMPLE", rows)
    whole = striate.find(frame, "y", direction="higher")
    assert [(own.text, own.size, own.mean) for own in whole] == [
        (own.text, own.size, own.mean) for own in found
    ]


@pytest.mark.parametrize("seed", range(3))
def test_coherence_agrees_with_a_recount(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.integers(0, 4, 50_000), "b": random.choice(list("pqrst"), 50_000)})
    target = random.normal(size=(4, 5))[frame.a, pd.factorize(frame.b, sort=True)[0]]
    question = read_target(striate.read_table(frame.assign(y=target), drop_columns="y"), ["y"], None, None)
    problem = Problem.of(question, MEASURES["zscore"].fit(question))
    labels = [3, 6, 28]
    patterns = [
        (Selector(0, code_range(low, low + 2)), Selector(1, own)) for low in range(3) for own in labels
    ]
    expected = [is_coherent(rule, frame, target) for rule in to_rules(problem.table, patterns)]
    assert are_coherent(RuleCells.whole(problem), patterns) == expected
    assert 0 < sum(expected) < len(expected)


def test_flexi_bins_the_promising_columns_of_a_wide_table():
    random = np.random.default_rng(0)
    table = {f"x{index}": random.integers(0, 10, 3_000) for index in range(60)}
    table["y"] = random.normal(1.0 * (table["x17"] >= 7) * (table["x43"] < 4))
    assert [own.text for own in striate.find(table, "y", binning="flexi")] == ["x17 >= 7 and x43 <= 3"]


def test_gains_leave_out_a_rule_that_was_dropped():
    frame = tangled(0)
    target = read_target(striate.read_table(frame, drop_columns="y"), ["y"], None, None)
    problem = Problem.of(target, MEASURES["zscore"].fit(target))
    patterns = [(Selector(0, code_range(low, problem.table.columns[0].bins)),) for low in (60, 120, 200)]
    cells = reduce(RuleCells.split, patterns, RuleCells.whole(problem))
    kept = {pattern: Listed(pattern, UNTESTED) for pattern in patterns[1:]}
    entries = distinct.with_gains(cells, kept, greedy=False).entries
    masks = np.column_stack(
        [np.ones(len(frame)), *(rule.mask(frame) for rule in to_rules(problem.table, list(kept)))]
    )
    left = [np.linalg.lstsq(masks[:, :count], frame.y)[1].item() for count in (1, 2, 3)]
    assert [entry.gain for entry in entries] == pytest.approx(-np.diff(left) / left[0])
