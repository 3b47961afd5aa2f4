import naive_dependence as naive
import numpy as np
import pandas as pd
import polars as pl
import pytest

import striate
from striate import StriateError
from striate.demos import LAB_TESTS, patients_table
from striate.dependence.analysis import Analysis
from striate.dependence.stepwise import Choice, Stepwise

SUPERVISED = ["jmi", "mrmr", "chi2"]


def stepwise_of(data, target=None, method=None):
    return Stepwise.of(Analysis.of(striate.read_table(data)), target, method)


@pytest.fixture
def copied(random):
    strong, weak, noise = random.normal(size=(3, 4000))
    target = 2 * strong + weak + random.normal(size=4000) > 0
    return {"noise": noise, "strong": strong, "copy": strong, "weak": weak, "y": target}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["coverage", *SUPERVISED])
def test_gains_and_losses_equal_the_naive_ones(coded_columns, method, seed):
    columns = coded_columns(seed)
    target = [str(value) + "!" for value in columns.pop("c5")]
    stepwise = (
        stepwise_of(columns) if method == "coverage" else stepwise_of(columns | {"y": target}, "y", method)
    )
    choice, error = Choice(), 3e-4 if method in ("jmi", "mrmr") else 1e-6  # Chance is partly approximated.
    for _ in columns:
        candidates = stepwise.candidates(choice)
        gains = [naive.gain(method, columns, target, choice.selected, one.name) for one in candidates]
        gains = gains if method == "mrmr" else [max(gain, 0) for gain in gains]
        assert [one.gain for one in candidates] == pytest.approx(gains, abs=error)
        assert candidates == sorted(candidates, key=lambda one: (not one.helps, -round(one.gain, 9)))
        choice = stepwise.add_best(choice)
        assert choice.selected[-1] == candidates[0].name
        assert stepwise.steps(choice)[-1].gain == pytest.approx(gains[0], abs=error)
    losses = {
        name: naive.gain(method, columns, target, choice.removing(name).selected, name) for name in columns
    }
    assert stepwise.losses(choice) == pytest.approx(losses, abs=error)
    assert stepwise.eliminate(choice) == choice.removing(
        min(reversed(choice.selected), key=lambda name: round(losses[name], 6))
    )
    assert stepwise.run(Choice(), len(columns)) == choice == stepwise.add_best(choice)


def test_the_curve_is_the_naive_coverage(coded_columns):
    columns = coded_columns(5)
    found = striate.select(columns, k=4)
    curve = [naive.coverage(columns, found.selected[:count]) for count in range(1, 5)]
    assert [step.coverage for step in found.steps] == pytest.approx(curve)


def test_shared_gaps_do_not_fool_it():
    data = patients_table(no_data=None)
    found = striate.select(data)
    assert set(LAB_TESTS) < set(found)
    assert len(found) == 8
    assert len(set(LAB_TESTS) & set(striate.select(data, missing="bucket"))) == 1


@pytest.mark.parametrize("method", SUPERVISED)
def test_shared_gaps_do_not_fool_it_with_a_target(random, method):
    values, gap = random.normal(size=(4, 9000)), random.random(9000) < 1 / 3
    target = np.where(gap, random.random(9000) < 0.9, values.sum(axis=0) > 0)
    data = {f"x{index}": np.where(gap, np.nan, column) for index, column in enumerate(values)}
    found = striate.select(data | {"noise": random.normal(size=9000), "y": target}, "y", method=method)
    assert sorted(found) == list(data)


def test_a_step_names_the_columns_that_it_stands_in_for():
    groups = [
        {step.column, *step.stands_in_for} for step in striate.select(patients_table(no_data=None)).steps
    ]
    assert {"weight", "waist", "body_fat"} in groups
    assert {"glucose"} in groups


def test_a_nearly_empty_column_covers_no_full_one(random):
    data = {f"x{index}": random.integers(0, 2, 1000) for index in range(20)}
    sparse = np.where(np.arange(1000) < 8, data["x0"], np.nan)
    assert set(data) <= set(striate.select(data | {"sparse": sparse}))


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize("k", [2, None])
def test_one_copy_and_the_weaker_column(copied, method, k):
    found = striate.select(copied, "y", k=k, method=method)
    assert found.selected == ["strong", "weak"]
    assert found.steps[0].stands_in_for == ("copy",)


@pytest.mark.parametrize("method", SUPERVISED)
def test_a_copy_comes_last_where_nothing_is_significant(method):
    strong, weak = list("aaaaaabbbbbb"), list("xxxyyyxxxyyy")
    data = {"strong": strong, "copy": strong, "weak": weak, "y": [1, 1, 1, 1, 1, 0, 1, 0, 0, 0, 0, 0]}
    assert striate.select(data, "y", k=2, method=method).selected == ["strong", "weak"]


def test_a_few_shared_outliers_or_a_rare_flag_stand_in_for_nothing(random):
    first, second = random.normal(size=(2, 20_000))
    first[:60] = second[:60] = 9999
    assert {"first", "second"} <= set(striate.select({"flag": first > 99, "first": first, "second": second}))


@pytest.mark.parametrize("k", [2, None])
def test_jmi_finds_an_exclusive_or(random, k):
    data = {f"x{index}": random.normal(size=3000) for index in range(30)}
    data["y"] = (data["x7"] > 0) ^ (data["x19"] > 0)
    assert sorted(striate.select(data, "y", k=k)) == ["x19", "x7"]


@pytest.mark.parametrize("method", SUPERVISED)
def test_a_target_of_noise_rarely_selects_anything(random, method):
    def selection(rows):
        data = {f"x{index}": random.lognormal(size=rows) for index in range(15)}
        return striate.select(data | {"y": random.random(rows) < 0.2}, "y", method=method, diagnose=False)

    selections = [selection(rows) for rows in (60, 400, 3000) * 10]
    assert sum(map(bool, selections)) <= 4
    assert "No column tells anything" in str(min(selections, key=len))


def test_missing_is_a_bucket_for_relevance(random):
    target = random.random(500) < 0.3
    data = {
        "noise": random.normal(size=500),
        "x": np.where(target, np.nan, random.normal(size=500)),
        "y": target,
    }
    assert striate.select(data, "y").selected == ["x"]


def test_class_codes_are_not_averaged(random):
    codes = random.integers(1, 8, 2000)
    assert striate.select(
        {"noise": random.normal(size=2000), "x": abs(codes - 4), "y": codes}, "y"
    ).selected == ["x"]


def test_rows_without_a_target_are_left_out(copied):
    found = striate.select(
        copied | {"y": [None] * 3 + copied["y"][3:].tolist()}, "y", switch_off="noise > 99"
    )
    assert found.rows == 3997
    assert list(found.notes) == ["Left out 3 rows with no value of 'y'."]


def test_pins_bans_and_a_start(copied):
    found = striate.select(copied, "y", k=3, pin=["noise"], ban=["strong"])
    assert [(step.column, step.pinned) for step in found.steps] == [
        ("noise", True),
        ("copy", False),
        ("weak", False),
    ]
    start = ["noise", "strong", "copy", "weak"]
    assert striate.select(copied, k=3, start=start, drop_columns="y").selected == ["noise", "strong", "weak"]
    assert striate.select(copied, k=3, start=start, pin="copy", drop_columns="y").selected == [
        "noise",
        "copy",
        "weak",
    ]


def test_a_choice_stays_consistent():
    choice = Choice().pinning("a").adding("b").banning("a")
    assert choice == Choice(("b",), (), ("a",))
    assert choice.pinning("a").releasing("a") == Choice(("b", "a"))


def test_what_exists_is_selected():
    found = striate.select({"flat": [1] * 20, "x": [0, 1] * 10}, k=5)
    assert found.selected == ["x"]
    assert "'flat'" in found.notes[0]
    assert "only 1" in found.notes[1]
    assert "no column to select" in str(striate.select({"flat": [1] * 20}))
    assert striate.select({"y": [0, 1] * 10}, "y").selected == []


def test_the_target_may_be_outside_the_chosen_columns(copied):
    for data in (
        striate.read_table(copied, drop_columns="y"),
        striate.read_table(copied, columns=["weak", "strong"]),
    ):
        assert striate.select(data, "y").selected == ["strong", "weak"]
    assert striate.select(copied, "y", columns=["weak"]).selected == ["weak"]


def test_transform_gives_the_selected_columns(copied, tmp_path):
    found, frame = striate.select(copied, "y"), pd.DataFrame(copied, index=np.arange(4000) + 5)
    assert found.transform(frame).equals(frame[["strong", "weak"]])
    assert found.transform(pl.DataFrame(copied)).equals(pl.DataFrame(copied)["strong", "weak"])
    frame.to_csv(tmp_path / "new.csv")
    assert found.transform(tmp_path / "new.csv").column_names == ["strong", "weak"]
    numbered = frame.set_axis(range(5), axis=1)
    assert striate.select(numbered, 4).transform(numbered).equals(numbered[[1, 3]])
    with pytest.raises(StriateError, match="no column 'weak'"):
        found.transform(frame.drop(columns="weak"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "yy"}, "Did you mean 'y'"),
        ({"pin": "strng"}, "Did you mean 'strong'"),
        ({"ban": "strng"}, "Did you mean 'strong'"),
        ({"method": "jmi"}, "needs a target"),
        ({"target": "y", "method": "coverage"}, "uses no target"),
        ({"target": "y", "pin": "y"}, "is the target"),
        ({"pin": "weak", "ban": "weak"}, "both"),
        ({"pin": ["weak", "copy"], "k": 1}, "Raise `k`"),
        ({"k": 0}, "at least 1"),
    ],
)
def test_mistakes_are_explained(copied, options, message):
    with pytest.raises(StriateError, match=message):
        striate.select(copied, **options)


def test_madelon(data_folder):
    numbers = "28 48 64 105 128 153 241 281 318 336 338 378 433 442 451 453 455 472 475 493"
    found = striate.select(data_folder / "madelon.parquet", target="target", k=20)
    assert len({f"x{number}" for number in numbers.split()} & set(found)) == 20


def test_jmi_leaves_out_what_the_selected_columns_tell_together(random):
    parts = random.integers(0, 4, (4, 8000))
    data = {f"part{index}": part for index, part in enumerate(parts)}
    data["echo"] = parts.sum(axis=0) + random.normal(0, 7, 8000)
    data["y"] = parts.sum(axis=0) + random.normal(size=8000)
    assert sorted(striate.select(data, "y")) == ["part0", "part1", "part2", "part3"]


@pytest.mark.parametrize("effect", ["spread", "exclusive or"])
def test_jmi_keeps_what_no_additive_fit_sees(random, effect):
    main, first, second, noise, error = random.normal(size=(5, 8000))
    data = {"main": main, "first": first, "second": second, "noise": noise}
    if effect == "spread":
        target, expected = 2 * main + np.exp(first) * error, ["first", "main"]
    else:
        target, expected = 3 * main + 2 * ((first > 0) ^ (second > 0)) + error, ["first", "main", "second"]
    assert sorted(striate.select(data | {"y": target}, "y")) == expected


def test_cuts_made_for_the_target_do_not_make_noise_relevant(random):
    data = {f"x{index}": random.normal(size=300) for index in range(6)}
    assert not striate.select(data | {"y": random.integers(0, 3, 300)}, "y", binning="flexi")
    assert striate.select(data | {"y": data["x2"] > 0}, "y", binning="flexi").selected == ["x2"]
