"""How subgroups hold up on new rows."""

import numpy as np
import pandas as pd
import pytest

import striate


def customers(seed):
    frame = striate.demo_table(4000, seed).to_pandas()
    random = np.random.default_rng(seed)
    return frame.assign(
        weight=random.integers(1, 5, len(frame)),
        spend=random.normal(np.where(frame["age"] < 30, 10, 0), 3),
        guess=np.where(frame["tenure"] < 6, 0.3, 0.1),
        plan=np.where(frame["age"] < 30, "a", random.choice(["a", "b", "c"], len(frame))),
    )


@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({"target": "churned"}, lambda rows: rows["churned"] == "yes"),
        ({"target": "churned", "positive": "no"}, lambda rows: rows["churned"] == "no"),
        ({"target": "spend"}, lambda rows: rows["spend"]),
        ({"target": "plan", "positive": "b"}, lambda rows: rows["plan"] == "b"),
        (
            {"target": "churned", "prediction": "guess", "loss": "absolute"},
            lambda rows: abs((rows["churned"] == "yes") - rows["guess"]),
        ),
    ],
)
def test_figures_are_those_of_the_new_rows(options, outcome, weights):
    found, new = striate.find(customers(0), weights=weights, top=3, **options), customers(1)
    new.loc[::10, options["target"]] = None
    check, known = striate.apply(found, new).check, new.dropna(subset=options["target"])
    assert (check.rows, len(check)) == (3600, len(found))
    assert len(found)
    for old, checked in zip(found, check, strict=True):
        rows = known[old.rule.mask(known)]
        assert (checked.size, checked.before.size) == (len(rows), old.size)
        assert checked.mean == pytest.approx(
            np.average(outcome(rows), weights=weights and rows[weights]), 1e-4
        )


@pytest.mark.parametrize("target", ["plan", ["spend", "bill"]])
def test_targets_without_one_mean_get_their_differences(target):
    found = striate.find(customers(0), target, columns=["age"], top=1)
    check = striate.apply(found, customers(1)).check
    assert check.verdicts == [None]
    assert ("plan = a more common" if target == "plan" else "spend higher") in check.to_frame()["difference"][
        0
    ]


def table(inside, outside, rows=1000):
    """Of the rows, a tenth have x = 1. The two rates are exact."""
    sizes = rows // 10, rows - rows // 10
    y = [np.arange(size) < rate * size for size, rate in zip(sizes, (inside, outside), strict=True)]
    return pd.DataFrame({"x": np.repeat([1, 0], sizes), "y": np.where(np.concatenate(y), "bad", "good")})


@pytest.fixture(scope="module")
def found():
    return striate.find(table(0.9, 0.2), "y")


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (table(0.85, 0.2), "holds"),
        (table(0.4, 0.2), "weaker"),
        (table(0.2, 0.2), "gone"),
        (table(0.05, 0.2), "reversed"),
        (table(0.5, 0.2, rows=20), "unclear"),
        (table(0.9, 0.2)[100:], "unclear"),
        (table(0.9, 0.2).query("x == 1"), "unclear"),  # There is no rest to differ from.
        (table(1, 0.7), "weaker"),  # The positive class is no longer the rarer one.
        (table(0, 0), "gone"),
    ],
)
def test_verdicts(found, new, verdict):
    check = striate.apply(found, new).check
    assert check.verdicts == [verdict]
    assert f"{verdict.capitalize()}: " in repr(check)
    assert check.plot().axes[0].get_yticklabels()[1].get_text().startswith("#1  x = 1")


def test_a_loss_keeps_its_positive_class_when_the_other_becomes_the_rarer():
    found = striate.find(table(0.9, 0.2).assign(chance=0.2), "y", prediction="chance", loss="log")
    check = striate.apply(found, table(1, 0.7).assign(chance=0.2)).check
    assert check[0].mean == pytest.approx(-np.log(0.2))


def test_without_the_target_there_is_no_check(found):
    applied = striate.apply(found, {"x": [0, 1]})
    assert (applied.check, applied.notes) == (None, [])


@pytest.mark.parametrize(
    ("y", "note"),
    [([1, 0], "holds 0, 1, but"), (["Bad", "good"], "holds 'Bad', but"), ([None, None], "no values")],
)
def test_a_target_that_cannot_be_compared_gives_no_false_rates(found, y, note):
    applied = striate.apply(found, {"x": [0, 1], "y": y})
    assert applied.check is None
    assert note in applied.notes[0]
    assert applied.to_frame()["subgroup_1"].to_pylist() == [False, True]


def test_one_row_with_a_numeric_target():
    found = striate.find(customers(0), "spend", columns=["age"], top=1)
    check = striate.apply(found, {"age": [20], "spend": [7]}).check
    assert (check[0].mean, check.verdicts) == (7, ["unclear"])


def test_the_check_uses_the_rows_that_the_search_would(tmp_path):
    old, new = striate.demo_table(6_000), striate.demo_table(6_000, seed=1)
    monthly = striate.Rule.from_conditions([{"column": "contract", "in": ["monthly"]}])
    striate.find(old, "churned", where=monthly, drop_rows="age > 70").save(tmp_path / "found.json")
    applied = striate.apply(tmp_path / "found.json", new)
    alike = new.to_pandas().query("contract == 'monthly' and age <= 70")
    assert (len(applied.to_frame()), applied.check.rows) == (6_000, len(alike))
    assert applied.check.target_info.targets[0].overall.mean == pytest.approx(
        (alike["churned"] == "yes").mean()
    )
