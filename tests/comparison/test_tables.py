"""How the groups are told apart, the comparison without a target, and what is done with the result."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import striate
from striate.cli import run


@pytest.fixture(scope="module")
def orders():
    return striate.orders_table(6_000).to_pandas()


@pytest.fixture(scope="module")
def months(orders):
    return [orders[orders.month == month].drop(columns="month") for month in ("May", "June")]


@pytest.fixture(scope="module")
def change(orders):
    return striate.compare(orders, by="month", groups=["May", "June"], target="value")


def parts(found):
    return [(part.text, part.size, part.mix, part.rate) for part in found.contributions]


def test_all_ways_to_name_the_groups_agree(orders, months, change):
    by_date = striate.compare(orders, by="day >= '2025-06-01'", target="value")
    assert parts(by_date) == parts(change)
    assert "Left 'month'" in by_date.notes[0]
    assert by_date.groups == ("false", "true")
    assert parts(striate.compare(*months, target="value")) == parts(change)
    sorted_names = striate.compare(striate.read_table(orders), by="month", target="value")
    assert sorted_names.groups == ("June", "May")
    assert sorted_names.overall.value == pytest.approx(-change.overall.value)


def test_a_row_whose_group_is_unknown_is_in_neither(orders):
    table = orders.assign(age=orders.age.mask(orders.index < 100))
    found = striate.compare(table, by="age > 40", target="value")
    assert [group.size for group in found.figures] == [(table.age <= 40).sum(), (table.age > 40).sum()]


def test_only_the_columns_that_a_condition_reads_are_left_out(orders):
    table = orders[["age", "region", "items"]].assign(
        a=orders.channel, abs=orders.customer, North=orders.value
    )
    assert striate.compare(table, by="abs(AGE) > 40 and region != 'North'").columns_searched == 4


def test_segments_that_appeared_or_vanished_are_named(months):
    first, second = months[0][::2], months[0][1::2].assign(extra=1)
    second = second[second.channel != "store"].assign(
        region=lambda own: own.region.mask(own.index % 20 == 0, "Isles")
    )
    found = striate.compare(first, second.assign(age=second.age + 100))
    assert [column.column for column in found.columns[:2]] == ["age", "channel"]
    assert [group.share for group in found.columns[0].groups] in ([0, 1], [1, 0])
    assert re.search(r"channel = store +vanished", str(found))
    assert re.search(r"region = Isles +appeared", str(found))
    assert "Left out 'extra': only in the second table." in found.notes


def test_alike_tables_are_called_alike(orders):
    found = striate.compare(orders[:1_000], orders[1_000:].astype({"age": float, "region": "category"}))
    assert not found.columns
    assert not found.subgroups
    assert "alike" in found.summary


def test_two_files_are_read_as_one(tmp_path):
    (tmp_path / "old.csv").write_text("city;zip;paid\n" + "Paris;10115;1.200,50\nLyon;69001;3,25\n" * 40)
    (tmp_path / "new.csv").write_text(
        "paid;zip;city\n" + "2.500;10115;PARIS\n1.500;K1A;Lyon\n3.500;69001;Lyon\n" * 40
    )
    found = striate.compare(tmp_path / "old.csv", tmp_path / "new.csv", target="paid", unit=False)
    assert found.groups == ("old", "new")
    assert [group.value for group in found.figures] == pytest.approx([601.875, 2_500])
    assert [(column.column, column.text) for column in found.columns] == [("zip", "zip = K1A")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a second table"),
        ({"by": "regon"}, "Did you mean 'region'"),
        ({"by": "region"}, "Pick two with `groups`"),
        ({"by": "region", "groups": ["Nort", "South"]}, "Did you mean 'North'"),
        ({"by": "age > 1000"}, "has no rows"),
        ({"by": "month", "target": "month"}, "cannot both"),
        ({"by": "month", "target": "region"}, "Name one with `positive`"),
        ({"by": "month", "total": True}, "needs a `target`"),
        ({"by": "month", "target": "value", "per": "items", "total": True}, "Choose one"),
        ({"other": {"age": [1, 2]}, "target": "value"}, "no column in second"),
        ({"other": {"value": [1e200, 2]}, "target": "value"}, "another unit"),
    ],
)
def test_mistakes_are_named(orders, options, message):
    with pytest.raises(striate.StriateError, match=message):
        striate.compare(orders, **options)


def test_tiny_tables_get_an_answer():
    found = striate.compare({"later": [0, 0, 1, 1], "y": [1, 2, 3, 5]}, by="later", target="y")
    assert found.overall.value == 2.5
    assert [part.text for part in found.contributions] == ["all rows"]


def test_it_is_saved_and_applied(orders, change, tmp_path):
    change.save(tmp_path / "change.json")
    assert striate.load_result(tmp_path / "change.json") == change
    applied = striate.apply(tmp_path / "change.json", orders).to_frame()
    assert applied.segment.value_counts().to_dict() == {part.text: part.size for part in change.contributions}
    assert applied.subgroup_1.sum() == change[0].size
    frame = change.to_frame()
    assert (frame.mix + frame.rate).sum() == pytest.approx(change.overall.value)


def test_the_waterfall_leads_from_one_figure_to_the_other(change):
    bars = change.plot().axes[-1].patches
    assert bars[0].get_x() == pytest.approx(change.figures[0].value)
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(change.figures[1].value, abs=0.05)


def test_labels_stay_text_in_every_format():
    random = np.random.default_rng(0)
    label, later = random.choice(["<b>$x$</b>", "b", "c"], 900), random.random(900) < 0.5
    y = random.normal(size=900) + 3 * later * (label == "<b>$x$</b>")
    found = striate.compare(pd.DataFrame({"label": label, "later": later, "y": y}), by="later", target="y")
    assert "&lt;b&gt;$x$" in found.to_html()
    assert "<b>$x" not in found.to_html() + found.to_markdown()


def test_the_command_takes_two_files(months, change, tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("may.csv", "june.csv")]
    for month, path in zip(months, paths, strict=True):
        month.to_csv(path, index=False)
    assert run(["compare", *paths, "--target", "value", "--format", "json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["groups"] == ["may", "june"]
    assert [part["size"] for part in printed["contributions"]] == [part.size for part in change.contributions]
    assert run(["compare", *paths, "--target", "value", "--format", "sql"]) == 0
    assert capsys.readouterr().out.strip() == change.sql()
    assert run(["compare", *paths, "--output", paths[1]]) == 2


def test_the_result_in_the_manual_is_the_real_one(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    page = (Path(__file__).parents[2] / "docs" / "compare.md").read_text(encoding="utf-8")
    found = striate.compare(striate.orders_table(), by="month", groups=["May", "June"], target="value")
    assert re.findall(r"(?s)```text\n(.+?)```", page)[0] in str(found)
