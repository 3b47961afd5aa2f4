"""Opening a saved result."""

import json
import os
from pathlib import Path
from typing import Any

import striate
from striate.display.result import FORMAT
from striate.errors import StriateError

MOST_SAVED_BYTES = 1 << 31

# The public class that opens each kind of result.
_CLASSES = {
    "subgroups": "Subgroups",
    "binning": "Binning",
    "stripes": "Stripes",
    "associations": "Associations",
    "selection": "Selection",
    "exploration": "Exploration",
}


def load_result(path: str | os.PathLike[str]) -> Any:
    """Open a file that a result's `save`, or `--format json`, wrote."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MOST_SAVED_BYTES:
            raise StriateError(
                f"{path} is larger than the limit of {MOST_SAVED_BYTES >> 30} GB for a saved result."
            )
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise StriateError(
                f"{path} has format {stored['format']}, from a newer Striate. Upgrade Striate to open it."
            )
        return getattr(striate, _CLASSES[stored["kind"]]).from_dict(stored)
    except OSError as error:
        raise StriateError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except StriateError:
        raise
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise StriateError(
            f"{path} is damaged, or is not a result that Striate saved. Save the result again."
        ) from error
