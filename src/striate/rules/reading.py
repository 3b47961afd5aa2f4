"""Reading data for conditions, so that values mean what they did when those were found."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from typing import Any

from striate.data.files import FileOptions
from striate.data.files.mixed import types_settled
from striate.data.options import TableOptions
from striate.errors import StriateError, check_choice
from striate.rules.conditions import Condition, compared_as
from striate.runtime.threads import some_threads


def text_columns(conditions: Iterable[Condition]) -> list[str]:
    return [condition.column for condition in conditions if compared_as(condition) == "text"]


def store_reading(reading: Mapping[str, Any] | None) -> dict[str, Any]:
    """The entry to add to a stored form, if there is anything to say."""
    return {"reading": dict(reading)} if reading else {}


def restore_reading(stored: Mapping[str, Any]) -> Mapping[str, Any] | None:
    return FileOptions(**stored["reading"]).conventions if "reading" in stored else None


@contextmanager
def reading_for(
    labels: Iterable[str],
    data: Any,
    conventions: Mapping[str, Any] | None,
    given: Mapping[str, Any],
) -> Iterator[TableOptions]:
    """Yields the options to read with: those `given` now, and for a file the `conventions` of the first one.

    The columns named in `labels` held text, and are not taken for numbers.
    """
    for name in given:
        check_choice("option", name, [field.name for field in fields(FileOptions)])
    if is_file := isinstance(data, str | os.PathLike):
        given = {**(conventions or {}), **given}
    elif given:
        raise StriateError(
            "Options for reading a file were given, but the data is not a file. Leave them out."
        )
    with types_settled(), some_threads() if is_file else nullcontext():
        yield TableOptions(types=dict.fromkeys(labels, "nominal"), **given)
