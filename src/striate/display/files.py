"""Writing a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from striate.errors import StriateError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` once the writing has succeeded."""
    given = Path(path).expanduser()
    final = given.resolve()
    draft = final.with_name(f".{secrets.token_hex(4)}.{final.name}")
    try:
        if given.exists() and not given.is_file():  # A pipe or a device must not be replaced.
            yield given
            return
        draft.touch(exist_ok=False)
        try:
            if final.exists():
                shutil.copymode(final, draft)
            yield draft
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StriateError(f"Cannot write {path}: {error.strerror or error}. Choose another path.") from error
