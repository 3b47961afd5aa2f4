"""Input that does not fit a question gets a message that names the cause, or a note on the rows left out."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import striate
from striate import StriateError

CLASSES = ["p_cat", "p_dog", "p_fox"]


def find(table, target, **options):
    return striate.find(table, target, **{"columns": ["channel", "age"], "top": 1} | options)


def but_first(values, first):
    return values.mask(values.index < 5, first)


@pytest.mark.parametrize(
    ("change", "target", "options", "message"),
    [
        (
            lambda t: but_first(t.years, -2),
            "claims",
            {"per": "z"},
            "includes -2, and an exposure cannot be negative",
        ),
        (lambda t: 0, "claims", {"per": "z"}, "in every one, 'z' is 0"),
        (lambda t: 0, "z", {"per": "years"}, "nothing to explain"),
        (lambda t: t.kind, "claims", {"per": "z"}, "holds 'cat', 'dog', 'fox'. Choose a column of numbers"),
        (lambda t: np.nan, "claims", {"per": "z"}, "has no values"),
        (lambda t: but_first(t.time, -1), "z", {"event": "died"}, "cannot be negative"),
        (lambda t: pd.to_datetime(t.age, unit="D"), "z", {"event": "died"}, "holds dates"),
        (lambda t: t.claims, "time", {"event": "z"}, "must have two values"),
        (lambda t: t.died + 1, "time", {"event": "z"}, "holds 1, 2. Name the value that is the event"),
        (lambda t: np.where(t.died, "b", "a"), "time", {"event": "z"}, "Name the value that is the event"),
        (lambda t: 0, "time", {"event": "z"}, "no event to explain"),
        (lambda t: 7, "sales", {"slope": "z"}, "is 7 in every row"),
        (lambda t: 7, "z", {"slope": "price"}, "is 7 in every row"),
        (lambda t: t.age * 2, "sales", {"slope": "z", "columns": "age"}, "No column is left"),
        (None, "sales", {"slope": "price", "per": "years"}, "ask different questions"),
        (None, "sales", {"slope": "sales"}, "is the target 'sales' itself"),
        (None, ["sales", "time"], {"per": "years"}, "applies to one target"),
        (None, "claims", {"per": "years", "measure": "kl"}, "Use 'contrast', 'zscore'"),
        (None, "y", {"baseline": "old_p"}, "needs `prediction`"),
        (None, "y", {"prediction": "p", "baseline": "p"}, "another model's output"),
        (None, "y", {"prediction": "p", "baseline": "old_p", "loss": "bias"}, "does not fit"),
        (None, "y", {"prediction": "p", "loss": "relative"}, "does not fit"),
        (None, "y", {"prediction": "p", "threshold": 50}, "must be from 0 to 1"),
        (None, "y", {"prediction": "p", "threshold": 0.3, "loss": "log"}, "`threshold` turns"),
        (None, "y", {"prediction": "p", "loss": "auc", "where": "y"}, "so there is no AUC"),
        (None, "sales", {"prediction": "forecast", "loss": "auc"}, "does not fit"),
        (None, "kind", {"prediction": CLASSES, "loss": "auc"}, "name one class with `positive`"),
        (None, "kind", {"prediction": CLASSES[:2]}, "not probabilities that add up to 1"),
    ],
)
def test_a_mistake_is_named(policies, change, target, options, message):
    with pytest.raises(StriateError, match=message):
        find(policies.assign(z=change) if change else policies, target, **options)


@pytest.mark.parametrize(
    ("first", "column", "target", "options", "note"),
    [
        (0, "years", "claims", {"per": "years"}, "Left out 5 rows in which 'years' is 0"),
        (np.inf, "years", "claims", {"per": "years"}, "Left out 5 rows with a missing or infinite"),
        (-9999, "price", "sales", {"slope": "price"}, "Left out 5 rows in which 'price' is -9999"),
        (
            0,
            "sales",
            "sales",
            {"prediction": "forecast", "loss": "relative"},
            "Left out 5 rows in which 'sales' is 0",
        ),
    ],
)
def test_rows_without_a_figure_are_left_out_with_a_note(policies, first, column, target, options, note):
    found = find(policies.assign(**{column: but_first(policies[column], first)}), target, **options)
    assert [own for own in found.notes if own.startswith(note)]
    assert found.overall.value == approx(find(policies[5:], target, **options).overall.value)


@pytest.mark.parametrize(
    ("values", "positive"), [((0, 1), None), (("alive", "Dead"), None), (("No", "Yes"), None), ((1, 2), 2)]
)
def test_an_event_may_be_spelt_in_many_ways(policies, values, positive):
    table = policies.assign(status=np.where(policies.died, values[1], values[0]))
    own = find(table, "time", event="status", positive=positive)
    assert own[0].estimate == find(policies, "time", event="died")[0].estimate


def test_a_column_named_censored_is_not_taken_for_the_event(policies):
    with pytest.raises(StriateError, match="Name the value that is the event"):
        find(policies.assign(censored=~policies.died), "time", event="censored")


def test_no_row_need_be_censored(policies):
    assert find(policies.assign(died=1), "time", event="died").overall.details["median"] == approx(
        policies.time.quantile(0.5, "lower")
    )


def test_a_duration_counts_in_days(policies):
    found = find(policies.assign(time=pd.to_timedelta(policies.months, "D")), "time", event="died")
    assert found[0].estimate == find(policies, "months", event="died")[0].estimate
    assert "median time in days" in str(found)


def test_a_total_that_grows_with_the_time_is_called_a_leak(policies):
    found = find(
        policies.assign(paid=policies.time * policies.price), "time", event="died", columns=["paid", "age"]
    )
    assert [note for note in found.notes if note.startswith("'paid' all but tells the time")]


def test_columns_that_add_up_to_the_slope_column_are_left_out(policies):
    table = policies.assign(net=policies.price - 8 * policies.years, tax=8 * policies.years)
    found = find(table, "sales", slope="price", columns=["channel", "age", "net", "tax"])
    assert found[0].text == "channel = web"
    assert [note for note in found.notes if note.startswith("Left out 'net', 'tax'")]


def test_the_errors_among_one_class_are_its_false_positives(policies):
    table = policies.assign(y=policies.y * 1)
    found = find(table, "y", prediction="p", loss="error", where="y = 0")
    assert found.overall.value == approx((table.p[table.y == 0] >= 0.5).mean())


def test_probabilities_without_their_class_in_the_name_are_taken_in_order(policies):
    found = find(
        policies.rename(columns=dict(zip(CLASSES, "abc", strict=True))), "kind", prediction=list("abc")
    )
    assert found.overall == find(policies, "kind", prediction=CLASSES[::-1]).overall
    assert [note for note in found.notes if "'cat', 'dog', 'fox', in that order" in note]


def test_predicted_classes_show_their_commonest_error(policies):
    guess = policies.kind.mask((policies.channel == "web") & (policies.kind == "fox"), "cat")
    found = find(policies.assign(guess=guess), "kind", prediction="guess")
    assert list(found.target_info.presentation.cells(found[0].estimate).values()) == ["fox", "cat"]


@pytest.mark.parametrize("rows", [6, 12])
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("sales", {"per": "years"}),
        ("time", {"event": "died"}),
        ("sales", {"slope": "price"}),
        ("sales", {"prediction": "forecast"}),
        ("y", {"prediction": "price", "loss": "auc", "positive": True}),
    ],
)
def test_a_handful_of_rows_and_an_empty_rule_give_no_figure_but_no_failure(policies, target, options, rows):
    table = pd.concat([policies[policies.y][: rows // 2], policies[~policies.y][: rows // 2]])
    assert "Nothing stands out" in str(find(table, target, **options))
    checked = striate.check(table, ["age > 200", f"age = {table.age.iloc[0]}"], target=target, **options)
    assert (checked[0].estimate.value, checked[0].estimate.interval) == (None, None)
    assert "age > 200" in str(checked)
