"""Keeping the analysis in a file as it changes, so that no ending loses it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from striate.errors import StriateError
from striate.exploration.result import Exploration
from striate.wording import printable


class Autosave:
    """Writes to `path`; or to a new temporary file, if none was given or that one cannot be used any more.

    `problem` says why the analysis is not where the user asked. `announce` is told of each new file.
    """

    def __init__(self, path: Path | None = None, announce: Callable[[str], object] = lambda _: None) -> None:
        self.path, self._announce = path, announce
        self.problem: str | None = None
        self._version = path and _version(path)

    def write(self, analysis: Exploration) -> None:
        """Never raises, since a failure to save must not stop the work or an export."""
        try:
            if self.path is not None:
                try:
                    return self._write(analysis, self.path)
                except (OSError, StriateError) as error:
                    self.problem = _cause(self.path, error)
            self._write(analysis, Path(tempfile.mkdtemp(prefix="striate-analysis-"), "analysis.json"))
            self._announce(printable(f"{self.problem or ''} Saving the analysis to {self.path}".strip()))
        except (OSError, StriateError) as error:
            self.path, self.problem = None, _cause("a temporary file", error)

    def _write(self, analysis: Exploration, path: Path) -> None:
        if _version(path) not in (None, self._version):
            raise StriateError(f"Another program has written to {path}, so it is left as it is.")
        path.parent.mkdir(parents=True, exist_ok=True)
        analysis.save(path)
        self.path, self._version = path, _version(path)


def _version(path: Path) -> tuple[int, int] | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _cause(path: Path | str, error: Exception) -> str:
    if cause := next((one for one in (error, error.__cause__) if isinstance(one, OSError)), None):
        return f"Cannot write {path}: {cause.strerror}."
    return str(error)
