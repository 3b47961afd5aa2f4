import itertools

import naive
import numpy as np
import pytest
from messy import messy_table

import striate
from benchmarks.trust import TARGETS, listed_on_noise, noise_columns, recovers_planted
from striate.sampling import shuffling


@pytest.mark.parametrize("planted", [False, True])
def test_noise_is_rarely_listed(planted):
    counts = {kind: [listed_on_noise(kind, 300, seed, planted) for seed in range(12)] for kind in TARGETS}
    # At a rate of 5%, more than 6 of 48 has a chance of 1%.
    assert np.sum(np.array(list(counts.values())) > planted) <= 6
    del counts["log-normal"]  # 300 such rows hide most planted groups.
    assert all(np.sum(np.array(found) >= planted) >= 10 for found in counts.values())


def test_without_the_test_noise_is_listed():
    random = np.random.default_rng(0)
    table = noise_columns(random, 300) | {"y": random.random(300)}
    assert len(striate.find(table, "y", alpha=None)) > 3
    for ranking in ("distinct", "quality"):
        assert "Nothing stands out" in str(striate.find(table, "y", ranking=ranking))


def test_three_small_planted_subgroups_come_back():
    assert sum(map(recovers_planted, range(5))) >= 4


def test_the_demo_finds_exactly_what_was_planted():
    assert [subgroup.text for subgroup in striate.demo()] == [
        "contract = monthly and tenure <= 5",
        "bill >= 80 and support_calls >= 4",
        "25 <= age <= 34 and region in {Islands, North}",
    ]


@pytest.mark.parametrize("pool_rows", [10**6, 1_000])
def test_shuffles_find_what_the_bound_leaves_open(pool_rows, monkeypatch):
    monkeypatch.setattr(shuffling, "POOL_ROWS", pool_rows)
    random = np.random.default_rng(2)
    table = noise_columns(random, 4_000)
    table["y"] = random.normal(size=4_000) + 0.3 * (table["x1"] > 0.7) * (table["x2"] < 0.6)
    [found] = striate.find(table, "y", direction="higher")
    assert (found.p_method, found.rule.columns[0]) == ("shuffles", "x1")
    assert 0 < found.p_adjusted <= 0.05


def test_the_bound_is_above_the_exact_p_value():
    from scipy.stats import hypergeom

    group, target = np.arange(200) < 50, np.isin(np.arange(200), [*range(40), *range(60, 80)])
    [found] = striate.find({"group": group, "y": target}, "y")
    assert found.p_method == "bound"
    assert hypergeom.sf(39, 200, 60, 50) < found.p_adjusted < 1e-4


def test_each_subgroup_says_what_it_adds():
    table = messy_table(1, 6_000)
    found = striate.find(table, "amount", drop_columns=["y", "w"])
    masks, target = [subgroup.rule.mask(table) for subgroup in found], table["amount"].to_numpy()
    assert len(found) >= 3
    explained = [naive.explained_variance(target, masks[:count]) for count in range(len(masks) + 1)]
    assert [subgroup.gain for subgroup in found] == pytest.approx(np.diff(explained), abs=1e-8)
    covered = [np.any(masks[:count], axis=0).sum() for count in range(len(masks) + 1)]
    assert [subgroup.new_rows for subgroup in found] == np.diff(covered).tolist()
    assert max(itertools.starmap(naive.jaccard, itertools.combinations(masks, 2))) <= 0.7


def test_a_group_that_stands_out_only_among_the_residuals_is_not_listed():
    random = np.random.default_rng(0)
    group = random.choice(["high", "middle", "low"], 9_000)
    rates = np.select([group == "high", group == "middle"], [0.9, 0.3], 0.02)
    found = striate.find({"group": group, "y": random.random(9_000) < rates}, "y", positive=True)
    assert found[0].text == "group = high"
    assert all(subgroup.quality > 0 for subgroup in found)


@pytest.mark.parametrize("ranking", ["distinct", "quality"])
def test_pruning_drops_noise_conditions_and_opens_ends(ranking):
    def first_rule(seed, prune):
        random = np.random.default_rng(seed)
        table = noise_columns(random, 1_500)
        table["y"] = random.random(1_500) < np.where(table["x0"] > 0.7, 0.5, 0.2)
        return striate.find(table, "y", prune=prune, ranking=ranking, top=1)[0].rule

    def is_clean(rule):
        return rule.columns == ["x0"] and rule.conditions[0].high is None

    assert sum(is_clean(first_rule(seed, True)) for seed in range(10)) >= 9
    assert sum(is_clean(first_rule(seed, False)) for seed in range(10)) <= 1


def test_held_out_rows_are_counted_apart_and_never_searched():
    table = messy_table(2, 5_000)
    found = striate.find(table, "amount", drop_columns=["y", "w"], holdout=0.3)
    assert found.rows + found.holdout.size == 5_000
    assert found.holdout.size == pytest.approx(1_500, abs=120)
    for subgroup in found:
        inside, held = table["amount"].to_numpy()[subgroup.rule.mask(table)], subgroup.holdout
        assert subgroup.size + held.size == len(inside)
        assert subgroup.size * subgroup.mean + held.size * held.profiles[0].mean == pytest.approx(
            inside.sum()
        )

    random = np.random.default_rng(0)
    noise = noise_columns(random, 2_000) | {"y": random.normal(size=2_000)}
    overfitted = striate.find(noise, "y", holdout=0.5, alpha=None, prune=False, direction="higher")
    assert (
        np.mean([found.holdout.profiles[0].mean for found in overfitted])
        < np.mean([found.mean for found in overfitted]) / 3
    )


def test_a_strong_finding_has_the_plain_interval():
    from scipy import stats

    random = np.random.default_rng(0)
    flag = random.random(4_000) < 0.3
    table = {"flag": flag, "y": random.random(4_000) < 0.2 + 0.5 * flag, "amount": random.normal(2 * flag)}
    rate, mean = (striate.find(table, target, columns=["flag"])[0] for target in ("y", "amount"))
    wilson = stats.binomtest(int(table["y"][flag].sum()), rate.size).proportion_ci(method="wilson")
    assert rate.interval == pytest.approx(tuple(wilson))
    assert mean.interval == pytest.approx(
        tuple(stats.ttest_1samp(table["amount"][mean.rule.mask(table)], 0).confidence_interval())
    )


@pytest.mark.parametrize("outlier", [9999, 1e30])
def test_an_outlier_changes_neither_the_first_rule_nor_its_true_mean(outlier):
    random = np.random.default_rng(0)
    table = noise_columns(random, 2_000)
    table["y"] = random.normal(size=2_000) + table["flag"]
    table["y"][np.argmin(table["flag"])] = outlier
    first = striate.find(table, "y")[0]
    assert first.text in ("flag = true", "flag = false")
    assert first.mean == pytest.approx(table["y"][first.rule.mask(table)].mean())


def test_whole_weights_act_like_repeated_rows():
    random = np.random.default_rng(0)
    table = {
        "a": random.integers(0, 9, 600),
        "b": random.choice(list("pqr"), 600),
        "w": random.integers(1, 4, 600),
    }
    table["y"] = random.random(600) < 0.2 + 0.5 * (table["a"] > 5) * (table["b"] == "q")
    weighted = striate.find(table, "y", weights="w", measure="wracc")[0]
    repeated = striate.find(
        {name: values.repeat(table["w"]) for name, values in table.items()},
        "y",
        drop_columns="w",
        measure="wracc",
    )[0]
    assert (weighted.text, weighted.quality, weighted.mean) == (
        repeated.text,
        pytest.approx(repeated.quality),
        pytest.approx(repeated.mean),
    )
    assert np.ptp(weighted.interval) > np.ptp(repeated.interval)


@pytest.mark.parametrize("goes_with", ["columns", "target"])
def test_uneven_weights_make_no_findings(goes_with):
    def listed(seed):
        random = np.random.default_rng(seed)
        table = noise_columns(random, 600) | {"y": random.random(600) < 0.1}
        heavy = table["x0"] < 0.1 if goes_with == "columns" else table["y"]
        return len(striate.find(table | {"w": np.where(heavy, 12, 1)}, "y", weights="w", top=1))

    assert sum(map(listed, range(20))) <= 3


@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_leak_is_named(target):
    table = messy_table(0, 500)
    leak = table[target].to_numpy() * 10 + np.random.default_rng(0).random(500) / 10

    def leak_notes(data):
        return [note for note in striate.find(data, target, top=1).notes if "leak" in note]

    assert leak_notes(table) == []
    assert ["'derived'" in note for note in leak_notes(table.append_column("derived", [leak]))] == [True]


@pytest.mark.parametrize(("rows", "levels"), [(700, 400), (5_000, 200)])
def test_pruning_drops_a_noise_column_of_many_values(rows, levels):
    def columns(seed):
        random = np.random.default_rng(seed)
        table = {"x": random.random(rows), "code": random.integers(0, levels, rows)}
        table["y"] = random.random(rows) < np.where(table["x"] > 0.8, 0.85, 0.15)
        return striate.find(table, "y", types={"code": "nominal"}, top=1)[0].rule.columns

    assert sum(columns(seed) == ["x"] for seed in range(10)) >= 9


def test_the_list_goes_on_when_pruning_would_spoil_a_rule():
    # Later steps of a slope border on listed rules, and look like near copies once an end is opened.
    random = np.random.default_rng(0)
    table = {"x": random.integers(0, 200, 5_000)}
    found = striate.find(table | {"y": table["x"] + random.normal(size=5_000)}, "y", top=12)
    assert sum(subgroup.gain for subgroup in found) > 0.96
    masks = [subgroup.rule.mask(table) for subgroup in found]
    assert max(itertools.starmap(naive.jaccard, itertools.combinations(masks, 2))) <= 0.7


def test_a_top_list_that_pruning_shortens_does_not_claim_to_be_all():
    random = np.random.default_rng(0)
    table = noise_columns(random, 3_000)
    table["y"] = random.normal(size=3_000) + 3 * table["flag"] + (table["few"] == "a") * ~table["flag"]
    found = striate.find(table, "y", ranking="quality", direction="higher")
    assert len(found) < 10
    assert "nothing else" not in str(found)
    assert "needless conditions" in str(found)


def test_held_out_figures_stand_beside_the_held_out_overall_ones(monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    table = messy_table(2, 1_000)
    rates = striate.find(table, "y", holdout=0.3, top=1)
    assert f"overall rate {rates.holdout.profiles[0].mean:.1%}" in str(rates)

    groups = np.random.default_rng(0).choice(list("abc"), 500)
    classes = striate.find({"is_a": groups == "a", "y": groups}, "y", holdout=0.3, top=1)
    for overall in (classes.target_info.targets[0].overall, classes.holdout.profiles[0]):
        assert f"against {overall.shares[0]:.1%}" in str(classes)


def test_very_uneven_weights_are_noted():
    def notes(weights):
        table = {"x": np.arange(500), "y": np.arange(500) % 2, "w": weights}
        return striate.find(table, "y", weights="w").notes

    assert notes(1.5 + np.arange(500) % 3) == []
    assert "`counts`" in notes(1 + np.arange(500) % 3)[0]
    assert "as much as 2 of equal weight" in notes(np.where(np.arange(500), 0.5, 500))[0]
