import itertools

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from messy import messy_table

import striate

PLAIN = {"ranking": "quality", "alpha": None, "prune": False}
SIGNS = {"higher": lambda quality: quality, "lower": lambda quality: -quality, "both": abs}
seeds, directions = st.integers(0, 10**6), st.sampled_from(list(SIGNS))
problems = st.sampled_from([("y", "wracc"), ("y", "contrast"), ("amount", "zscore"), ("amount", "contrast")])
binnings = st.sampled_from(["best-interval", "flexi", "equal-frequency", "equal-width"])


def describing(target, weights=None):
    return {"target": target, "weights": weights, "drop_columns": ["y", "amount", "w"]}


@given(seeds, problems, directions, binnings, st.booleans(), st.sampled_from([None, "w"]), st.booleans())
def test_every_figure_equals_a_recount_from_the_sql(seed, problem, direction, binning, local, weights, plain):
    table, (target, measure) = messy_table(seed), problem
    options = PLAIN if plain else {"alpha": None, "top": 4}
    found = striate.find(
        table,
        **describing(target, weights),
        measure=measure,
        direction=direction,
        binning=binning,
        local=local,
        width=4,
        min_size=12,
        max_values=2,
        **options,
    )
    outcomes, amounts = (
        table[target].to_numpy().astype(float),
        table[weights].to_numpy() if weights else np.ones(400),
    )
    masks = [naive.rows_of(subgroup.sql, table) for subgroup in found]
    assert len({mask.tobytes() for mask in masks}) == len(found) > 0
    for subgroup, mask in zip(found, masks, strict=True):
        assert np.array_equal(subgroup.rule.mask(table), mask)
        assert subgroup.size == mask.sum() >= 12
        assert subgroup.quality == pytest.approx(naive.quality(measure, outcomes, mask, amounts))
        assert subgroup.mean == pytest.approx(np.average(outcomes[mask], weights=amounts[mask]))
        assert SIGNS[direction](subgroup.quality) > 0
        aspects = {(own.column, getattr(own, "part", None)) for own in subgroup.rule.conditions}
        assert len(subgroup.rule) == len(aspects) <= 3
        assert all(
            len(part.values) <= 2
            for part in subgroup.rule.conditions
            if part.column == "job" and hasattr(part, "values")
        )
    if plain:
        merits = [SIGNS[direction](subgroup.quality) for subgroup in found]
        assert merits == sorted(merits, reverse=True)


def best_merit(measure, direction, target, masks, least=1):
    return max(
        SIGNS[direction](naive.quality(measure, target, mask)) for mask in masks if mask.sum() >= least
    )


@given(seeds, problems, directions, st.sampled_from([1, 10, 60]))
def test_the_best_interval_equals_brute_force(seed, problem, direction, least):
    random = np.random.default_rng(seed)
    values = np.where(random.random(150) < 0.1, np.nan, random.integers(0, 45, 150))
    target = messy_table(seed, 150)[problem[0]].to_numpy()
    found = striate.find(
        {"x": values, "y": target},
        "y",
        measure=problem[1],
        direction=direction,
        depth=1,
        min_size=least,
        **PLAIN,
    )
    merit = SIGNS[direction](found[0].quality) if found else 0
    assert merit == pytest.approx(
        max(best_merit(problem[1], direction, target, naive.intervals(values), least), 0)
    )


@given(seeds, problems, directions)
def test_the_best_set_of_values_equals_brute_force(seed, problem, direction):
    labels = np.random.default_rng(seed).choice(list("abcdefg"), 150, p=np.arange(1, 8) / 28)
    target = messy_table(seed, 150)[problem[0]].to_numpy()
    found = striate.find(
        {"x": labels, "y": target}, "y", measure=problem[1], direction=direction, depth=1, min_size=1, **PLAIN
    )
    assert SIGNS[direction](found[0].quality) == pytest.approx(
        best_merit(problem[1], direction, target, naive.value_sets(labels))
    )


@given(seeds)
def test_a_wide_beam_on_two_valued_columns_lists_the_true_top(seed):
    random = np.random.default_rng(seed)
    columns, target = random.random((4, 80)) < 0.6, random.normal(size=80)
    found = striate.find(
        {**dict(zip("abcd", columns, strict=True)), "y": target},
        "y",
        measure="zscore",
        width=500,
        top=12,
        min_size=1,
        **PLAIN,
    )
    rules = itertools.product(*([column, ~column, None] for column in columns))
    masks = {
        np.all(parts, axis=0).tobytes()
        for rule in rules
        if 0 < len(parts := [part for part in rule if part is not None]) <= 3
    }
    merits = sorted(
        (abs(naive.quality("zscore", target, np.frombuffer(mask, bool))) for mask in masks), reverse=True
    )
    assert [abs(subgroup.quality) for subgroup in found] == pytest.approx(merits[:12])


@pytest.mark.parametrize("options", [{}, PLAIN | {"width": 50, "top": 50}])
def test_the_result_is_the_same_for_any_number_of_threads(options):
    table = messy_table(0, 70_000)
    first, *others = (
        striate.find(table, **describing("amount", "w"), threads=threads, **options).to_dict()
        for threads in (1, 2, 5)
    )
    assert others == [first, first]


def test_the_order_of_the_rows_is_irrelevant():
    table = messy_table(3, 3_000)
    shuffled = table.take(np.random.default_rng(0).permutation(3_000))
    assert striate.find(table, **describing("amount"), **PLAIN) == striate.find(
        shuffled, **describing("amount"), **PLAIN
    )


def test_a_prepared_table_gives_what_its_source_gives():
    table = messy_table(4, 2_000)
    prepared = striate.read_table(table, where="narrow > 0.1")
    direct = striate.find(table, **describing("y"), where="narrow > 0.1", drop_rows="flag")
    assert striate.find(prepared, **describing("y"), drop_rows="flag") == direct
    assert direct.rows == naive.rows_of("narrow > 0.1 AND flag IS NOT TRUE", table).sum()
    assert striate.find(prepared, **describing("y")) == striate.find(
        table, **describing("y"), where="narrow > 0.1"
    )


def test_other_is_never_listed_as_a_value():
    random = np.random.default_rng(0)
    labels = np.where(
        random.random(9_000) < 0.7, random.integers(0, 5, 9_000), random.integers(5, 2_000, 9_000)
    )
    table = {
        "label": np.char.add("v", labels.astype(str)),
        "y": random.random(9_000) < np.where(labels < 5, 0.1, 0.5),
    }
    assert striate.find(table, "y", positive=True)[0].text == "label not in {v0, v1, v2, v3, v4}"


@pytest.mark.parametrize("search", ["beam", "exact"])
def test_micro_bins_limit_the_thresholds(search):
    table = {"x": np.arange(100), "y": np.arange(100) >= 70}
    assert striate.find(table, "y", search=search)[0].text == "x >= 70"
    assert striate.find(table, "y", search=search, micro_bins=4)[0].text == "x >= 75"


@pytest.mark.parametrize("options", [{}, {"measure": "kl"}, {"search": "exact"}])
def test_a_huge_limit_on_values_is_no_limit(options):
    data = {"x": list("abcdefgh") * 50, "y": [1, 0] * 200}
    huge, none = (striate.find(data, "y", max_values=limit, **options)[0] for limit in (10**20, None))
    assert huge.text == none.text
    assert huge.size == 200
