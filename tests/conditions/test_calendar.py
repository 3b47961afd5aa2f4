"""The weekday, hour, month and day of the month of a date."""

from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rules.test_agreement import check_all_forms

import striate
from benchmarks.conditions import CASES, moments, planted


def test_hours_follow_the_clocks_when_they_change():
    # In New York these are 01:59, 03:00, and 01:30 twice.
    times = ["2024-03-10 06:59Z", "2024-03-10 07:00Z", "2024-11-03 05:30Z", "2024-11-03 06:30Z"]
    values = list(map(datetime.fromisoformat, times))
    rule = striate.Rule.from_conditions([{"column": "x", "hour": [1, 2], "zone": "America/New_York"}])
    for zone in ("America/New_York", "Asia/Tokyo"):
        table = pa.table({"x": pa.array(values, pa.timestamp("us", zone))})
        check_all_forms(rule, table, values, [True, False, True, True], sqlite=False)


@pytest.mark.parametrize(
    ("stored", "values", "text"),
    [
        (
            {"weekday": [7, 1], "storage": "date"},
            [date(2024, 1, 7), date(2024, 1, 2)],
            "weekday(x) in {Sun, Mon}",
        ),
        (
            {"month": [11, 2], "storage": "date"},
            [date(1969, 12, 31), date(1970, 3, 1)],
            "month(x) from Nov to Feb",
        ),
        ({"day": [30, 2], "storage": "date"}, [date(2024, 1, 31), date(2024, 2, 29)], "day(x) from 30 to 2"),
        ({"hour": [22, 4], "storage": "time"}, [time(4, 59, 59), time(5)], "hour(x) from 22:00 to 04:59"),
    ],
)
def test_dates_and_times_of_day(stored, values, text):
    rule, values = striate.Rule.from_conditions([{"column": "x"} | stored]), [*values, None]
    assert rule.text == text
    check_all_forms(rule, pa.table({"x": values}), values, [True, False, False])


@pytest.mark.parametrize(
    "stored",
    [{"weekday": [0, 6]}, {"hour": [1]}, {"hour": [1, 2], "zone": "Mars"}, {"day": [1, 2], "month": [1, 2]}],
)
def test_a_damaged_range_is_refused(stored):
    with pytest.raises(striate.StriateError, match="is not a condition"):
        striate.Rule.from_conditions([{"column": "x"} | stored])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("weekends", "weekday(at) in {Sat, Sun}"),
        ("before 05:00", "hour(at) from 00:00 to 04:59 (Asia/Tokyo)"),
        ("22:00 to 02:59", "hour(at) from 22:00 to 02:59 (Asia/Tokyo)"),
    ],
)
def test_a_planted_part_is_the_only_finding(name, text):
    table, inside = planted(CASES[name], seed=1)
    [found] = striate.find(table, "y")
    assert (found.text, found.size) == (text, inside.sum())
    assert (found.rule.mask(table) == inside).all()


@pytest.mark.parametrize(
    ("zone", "shown"),
    [
        ("Asia/Tokyo", "+09:00"),
        ("America/Sao_Paulo", "-03:00"),
        ("Asia/Kolkata", "Asia/Kolkata"),
        ("Europe/Paris", "Europe/Berlin"),
        ("America/Chicago", "America/Chicago"),
        ("UTC", "UTC"),
    ],
)
def test_the_hours_of_a_file_are_those_written(zone, shown, tmp_path):
    random = np.random.default_rng(0)
    at = pd.Series(np.sort(moments(random, 3_000))).dt.tz_localize("UTC").dt.tz_convert(zone)
    frame = pd.DataFrame({"at": at, "y": random.random(len(at)) < np.where(at.dt.hour < 5, 0.6, 0.1)})
    frame.to_csv(path := tmp_path / "events.csv", index=False)
    found = striate.find(path, "y")
    assert found[0].text == f"hour(at) from 00:00 to 04:59 ({shown})"
    assert striate.apply(found, path).to_frame("polars")["subgroup_1"].to_list() == (at.dt.hour < 5).tolist()


def test_the_offsets_of_many_places_are_read_as_utc(tmp_path):
    (path := tmp_path / "events.csv").write_text("at\n2024-01-01 09:00+09:00\n2024-01-01 09:00-05:00\n")
    assert striate.read_table(path).to_arrow()["at"].type.tz == "UTC"


def test_winter_and_the_turn_of_the_month_wrap_around():
    random = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + random.integers(0, 4 * 365, 12_000)
    month, day = days.astype("M8[M]").astype(int) % 12 + 1, (days - days.astype("M8[M]")).astype(int) + 1
    y = random.normal(size=len(days)) + ((month >= 11) | (month <= 2)) + ((day >= 28) | (day <= 2))
    found = striate.find({"on": days, "y": y}, "y")
    assert [subgroup.text for subgroup in found] == ["month(on) from Nov to Feb", "day(on) from 28 to 2"]


def test_a_date_that_is_declared_numeric_has_no_parts():
    table, _ = planted(CASES["weekends"], seed=0)
    assert not any("weekday" in found.text for found in striate.find(table, "y", types={"at": "numeric"}))


def test_one_week_is_a_range_of_dates_and_no_weekday():
    random = np.random.default_rng(0)
    at = np.datetime64("2024-01-01", "s") + (moments(random, 4_000).astype(int) % (7 * 86_400))
    y = random.random(len(at)) < np.where(at >= np.datetime64("2024-01-06"), 0.7, 0.1)
    assert striate.find({"at": at, "y": y}, "y")[0].text == "at >= 2024-01-06"
