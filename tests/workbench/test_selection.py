import numpy as np
import pandas as pd
import pytest

import striate


@pytest.fixture
def ask(open_table, patients):
    return open_table(patients, focus="glucose")


def test_it_starts_as_select_ends(ask, patients):
    expected = striate.select(patients, diagnose=False)
    assert ask.selected == expected.selected
    assert ask("selection")["curve"][-1] == pytest.approx(expected.coverage)


@pytest.mark.parametrize("choice", [{"columns": ["ferritin", "weight"]}, {"drop_columns": ["glucose"]}])
def test_the_target_need_not_be_among_the_chosen_columns(open_table, patients, choice):
    expected = striate.select(patients, target="glucose", diagnose=False, **choice)
    assert open_table(patients, target="glucose", **choice).selected == expected.selected != []


def test_adding_the_best_takes_the_first_candidate(ask, patients):
    ask("step", move="clear")
    for _ in range(3):
        best = ask("selection")["candidates"][0]["name"]
        ask("step", move="best")
        assert ask.selected[-1] == best
    assert ask.selected == striate.select(patients, k=3, diagnose=False).selected
    assert ask("selection")["last"] == f"Added {best}."


def test_elimination_runs_from_all_columns_down(ask, patients):
    first, names = ask.selected, patients.column_names
    ask("step", move="all")
    ask("step", move="eliminate")
    assert ask.selected == striate.select(patients, start=names, k=len(names) - 1, diagnose=False).selected
    ask("step", move="run")
    settled = ask.selected
    assert len(settled) == len(first)
    ask("step", move="run")
    assert ask.selected == settled


def test_pins_and_bans_outlast_a_fresh_start_and_a_new_target(ask):
    ask("step", move="pin", column="diastolic")
    ask("step", move="ban", column="weight")
    ask("step", move="clear")
    assert ask.selected == ["diastolic"]
    ask("goal", target="waist", method="mrmr")
    assert ask.selected[:2] == ["diastolic", "body_fat"]
    assert "is the target" in ask.refusal("step", move="add", column="waist")
    ask("goal", target="diastolic", method=None)
    assert ask.selected[0] == "systolic"


def test_steps_are_made_again_on_the_rows_that_are_left(ask):
    ask("step", move="remove", column="clinic")
    before = ask.selected
    ask("toggle", column=None, bucket=0)
    assert "clinic" not in ask.selected
    assert set(ask("selection")["change"]["enter"]) == set(ask.selected) - set(before) != set()


def test_too_many_columns_to_start_with_are_refused_at_once(ask, monkeypatch):
    monkeypatch.setattr("striate.workbench.commands.MAX_COLUMNS_AT_START", 5)
    assert "more than 5 columns" in ask.refusal("step", move="all")


def test_a_pin_waits_while_its_column_is_the_target(ask):
    ask("step", move="pin", column="clinic")
    ask("goal", target="clinic", method=None)
    assert "clinic" not in ask.selected
    ask("goal", target=None, method=None)
    assert ask("selection")["pinned"] == ["clinic"]


def test_with_a_target_each_column_has_the_strip_of_its_buckets(open_table, customers):
    shown = open_table(customers, target="churned")("selection")
    [contract] = [column for column in shown["selected"] if column["name"] == "contract"]
    frame = customers.to_pandas()
    rates = (frame.churned == "yes").groupby(frame.contract).mean().sort_values()
    assert [band["text"] for band in contract["strip"]] == [
        f"churned = yes: {rate:.1%} where contract = {name}" for name, rate in rates.items()
    ]
    assert contract["strip"][0]["strength"] < 0 < contract["strip"][-1]["strength"]


def test_a_part_of_a_date_is_selected_pinned_and_exported_as_its_column(open_table):
    days = pd.date_range("2024-01-01", periods=2000, freq="5h")
    frame = pd.DataFrame(
        {"day": days, "noise": np.random.default_rng(0).random(2000), "busy": days.day_of_week >= 5}
    )
    ask = open_table(frame, target="busy")
    assert ask.selected[0] == "weekday(day)"
    ask("step", move="pin", column="weekday(day)")
    made = {"given": frame}
    exec(ask.export("python").decode().replace("data = ...", "data = given"), made)
    assert made["rows"].column_names == ["day", "busy"]
    ask("goal", target=None, method=None)
    assert ask("selection")["pinned"] == []
