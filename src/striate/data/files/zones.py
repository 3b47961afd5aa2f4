"""The time zone of a column of text such as `2024-03-31 14:05+02:00`, so that its hours are those written."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from striate.data import buffers
from striate.data.calendar import offset_of
from striate.data.files.notation import Parser

_OFFSET = re.compile(r"[-+]\d\d(:?\d\d)?$")
_SAMPLED_OF_A_BATCH = 100
# An offset names no place. These stand for the usual rules of summer time, and for the offsets that are not
# whole hours, which Polars knows only by name.
_NAMED_ZONES = """
    Europe/London Europe/Berlin Europe/Athens Atlantic/Azores Asia/Jerusalem Africa/Cairo
    America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Halifax
    America/St_Johns America/Santiago Australia/Sydney Australia/Adelaide Australia/Darwin Pacific/Auckland
    Asia/Kolkata Asia/Kathmandu Asia/Tehran Asia/Kabul Asia/Yangon
"""


def in_written_zone(parser: Parser, shapes: Iterable[str], batches: Iterable[pa.StringArray]) -> Parser:
    """With the zone that gives a sample of the values their offsets. If none does, they stay in UTC."""
    if getattr(parser.kind, "tz", None) is None or all(
        re.search(r"(Z|UTC|\+00:?(00)?)$", own) for own in shapes
    ):
        return parser
    offsets = dict[datetime, timedelta | None]()
    for batch in batches:
        sample = batch.take(
            buffers.from_numbers(np.arange(0, len(batch), len(batch) // _SAMPLED_OF_A_BATCH + 1))
        )
        for text, moment in zip(
            parser.rewritten(sample).to_pylist(), parser(sample).to_pylist(), strict=True
        ):
            if moment is not None and datetime.min.year < moment.year < datetime.max.year:
                offsets[moment] = offset_of(written[0] if (written := _OFFSET.search(text)) else "+00")
    return replace(parser, kind=pa.timestamp("us", _zone_of(offsets)))


def _zone_of(offsets: dict[datetime, timedelta | None]) -> str:
    for hours in range(-12, 15):
        if set(offsets.values()) == {timedelta(hours=hours)}:
            return f"{hours:+03}:00" if hours else "UTC"
    for name in _NAMED_ZONES.split() if offsets else ():
        if all(moment.astimezone(ZoneInfo(name)).utcoffset() == own for moment, own in offsets.items()):
            return name
    return "UTC"
