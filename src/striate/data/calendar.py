"""The weekday, hour, month and day of the month of a date: positions on a cycle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from striate.arrays import Codes
from striate.data import buffers
from striate.data.storage import to_numbers

Period = Literal["weekday", "hour", "month", "day"]


class Cycle(NamedTuple):
    """`numbers` are the positions, and `names` how they print. `number_of` reads them off local times.

    Dates that span less than `min_span` hardly repeat the cycle, so a range of dates says the same.
    Dates that are usually more than `max_step` apart fall on arbitrary positions.
    """

    numbers: range
    names: Sequence[str]
    number_of: Callable[[pa.Array], pa.Array]
    min_span: timedelta
    max_step: timedelta = timedelta.max


_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

CYCLES: dict[Period, Cycle] = {
    "weekday": Cycle(
        range(1, 8),
        _WEEKDAYS,
        lambda times: pc.day_of_week(times, count_from_zero=False),
        timedelta(8),
        timedelta(7),
    ),
    "hour": Cycle(
        range(24), [f"{hour:02}" for hour in range(24)], lambda times: pc.hour(times), timedelta(1.5)
    ),
    "month": Cycle(range(1, 13), _MONTHS, lambda times: pc.month(times), timedelta(330), timedelta(100)),
    "day": Cycle(
        range(1, 32),
        [str(day) for day in range(1, 32)],
        lambda times: pc.day(times),
        timedelta(55),
        timedelta(16),
    ),
}


@dataclass(frozen=True)
class CalendarPart:
    """A period of a column's dates. `zone` is a name or an offset such as +09:00, or None for local times."""

    period: Period
    zone: str | None = None

    @property
    def cycle(self) -> Cycle:
        return CYCLES[self.period]

    def name(self, source: str) -> str:
        return f"{self.period}({source})"


def calendar_codes(name: str, parts: Sequence[CalendarPart], values: pa.ChunkedArray, out: Codes) -> None:
    """Write a row of `out` for each part: the index on its cycle, or the cycle's length for a missing date."""
    microseconds, missing = to_numbers(values, name)
    times = buffers.from_numbers(microseconds.astype("i8", copy=False))
    if zone := parts[0].zone:
        times = pc.local_timestamp(times.view(pa.timestamp("us", zone)))
    for part, codes in zip(parts, out, strict=True):
        numbers, _, number_of, *_ = part.cycle
        codes[:] = buffers.view(number_of(times.view(pa.timestamp("us"))), "i8")
        codes -= numbers.start
        if missing is not None:
            codes[missing] = len(numbers)


def offset_of(zone: str) -> timedelta | None:
    """How far ahead of UTC a zone is that is written as an offset. None for one that has a name."""
    if zone[0] not in "+-":
        return None
    digits = zone[1:].replace(":", "")
    return int(f"{zone[0]}1") * timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
