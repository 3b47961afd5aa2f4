"""Opening a saved result."""

import json
import os
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from striate.binning.result import Binning
from striate.comparison.result import Comparison
from striate.dependence.associations import Associations
from striate.dependence.selection import Selection
from striate.dependence.stripes import Stripes
from striate.display.result import FORMAT, Result
from striate.errors import StriateError
from striate.exploration.result import Exploration
from striate.subgroups.check import Check
from striate.subgroups.result import Subgroups
from striate.subgroups.segments import Segments

MAX_SAVED_BYTES = 1 << 31
_START_BYTES = 64

_CLASSES: dict[str, type[Result]] = {
    result.kind: result
    for result in (
        Associations,
        Binning,
        Check,
        Comparison,
        Exploration,
        Segments,
        Selection,
        Stripes,
        Subgroups,
    )
}


def load_result(path: str | os.PathLike[str]) -> Any:
    """Open a file that a result's `save`, or `--format json`, wrote."""
    try:
        return _restore(json.loads(_read(path), parse_constant=_refuse), path)
    except OSError as error:
        raise StriateError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except _Unreadable as error:
        raise StriateError(str(error)) from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f" {error}" if isinstance(error, StriateError) else ""
        raise StriateError(
            f"{path} is damaged, or is not a result that Striate saved.{cause} Save the result again."
        ) from error


def as_result(given: object) -> Result:
    """A result as it is, or from the file that it was saved to."""
    result = load_result(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(result, Result):
        raise StriateError(
            f"This {type(given).__name__} is no result. Give one, or the file that it was saved to."
        )
    return result


class _Unreadable(Exception):
    """The file may be whole, but it is not for this loader."""


def _read(path: str | os.PathLike[str]) -> bytes:
    with Path(path).expanduser().open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_SAVED_BYTES:
            raise _Unreadable(
                f"{path} is larger than the limit of {MAX_SAVED_BYTES >> 30} GB for a saved result. "
                "Check that it is one."
            )
        # A table that was given instead of a result is refused before all of it is read.
        start = file.read(_START_BYTES)
        if start and b"{" not in start:
            raise _Unreadable(f"{path} is not a result that Striate saved. Give the JSON file of one.")
        return start + file.read()


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _restore(stored: Any, path: str | os.PathLike[str]) -> Result:
    if stored["format"] > FORMAT:
        raise _Unreadable(
            f"{path} has format {stored['format']}, from a newer Striate. Upgrade Striate to open it."
        )
    if stored["kind"] not in _CLASSES:
        raise _Unreadable(
            f"{path} is of the kind {str(stored['kind'])[:40]!r}, which this Striate cannot open."
        )
    if stored["format"] not in range(1, FORMAT + 1):
        raise ValueError(stored["format"])
    result = _CLASSES[stored["kind"]].from_dict(stored)
    # The model checks each value's type. Values that do not fit together fail now, not when the result is used.
    with np.errstate(invalid="raise"):
        result._repr_html_(), result._records(), json.dumps(result.to_dict(), allow_nan=False)
    return result
