from datetime import UTC, date, datetime, time, timedelta

import pytest

from striate import StriateError
from striate.data.column import Column, ColumnType
from striate.data.kinds import read_boundary


def column_of(storage):
    return Column(ColumnType("x", "numeric", storage), has_missing=False)


@pytest.mark.parametrize(
    ("storage", "given", "value"),
    [
        ("float", " −1.5 ", -1.5),
        ("integer", str(2**60 + 1), 2**60 + 1),
        ("integer", 2.5, 2.5),
        ("date", "2024-03-31", date(2024, 3, 31)),
        ("date", datetime(2024, 3, 31, 9), date(2024, 4, 1)),
        ("datetime", "2024-03-31", datetime(2024, 3, 31)),
        ("datetime-utc", "2024-03-31T02:00+02:00", datetime(2024, 3, 31, tzinfo=UTC)),
        ("time", "14:30", time(14, 30)),
        ("duration", "90", timedelta(seconds=90)),
    ],
)
def test_a_boundary_gets_the_type_of_its_column(storage, given, value):
    assert read_boundary(column_of(storage), given) == value


@pytest.mark.parametrize(
    ("storage", "given"),
    [("float", "1,5"), ("float", "nan"), ("float", None), ("date", 3), ("time", "noon"), ("duration", "inf")],
)
def test_what_is_no_boundary_is_refused(storage, given):
    with pytest.raises(StriateError, match="cannot be a boundary of 'x'"):
        read_boundary(column_of(storage), given)
