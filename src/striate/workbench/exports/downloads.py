"""Each export by name, written to a temporary file so that a large one needs little memory."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from striate.display.tables import write_table
from striate.workbench.engine import Engine
from striate.workbench.exports.code import python_code
from striate.workbench.exports.recording import report_page
from striate.workbench.exports.rows import active_parts
from striate.workbench.exports.rules import rules_as_json, rules_as_sql
from striate.workbench.state import State

_TEXTS: dict[str, tuple[str, Callable[[Engine, State], str]]] = {
    "analysis": ("analysis.json", lambda engine, state: engine.exploration(state).to_json()),
    "rules": ("rules.json", rules_as_json),
    "sql": ("rules.sql", rules_as_sql),
    "python": ("analysis.py", python_code),
    "report": ("report.html", report_page),
}


class Download:
    """A file that is deleted once its `chunks` have been read, or when it is let go."""

    def __init__(self, engine: Engine, state: State, what: str) -> None:
        ending, text = _TEXTS.get(what, (f"selected.{what}", None))
        stem = re.sub(r"\W+", "-", PurePath(engine.name).stem).strip("-") or "table"
        self.name, self._folder = f"{stem}-{ending}", TemporaryDirectory(prefix="striate-")
        self._path = Path(self._folder.name, ending)
        try:
            if text:
                self._path.write_bytes(text(engine, state).encode())
            else:
                write_table(active_parts(engine, state), self._path)
        except BaseException:
            self._folder.cleanup()
            raise
        self.size = self._path.stat().st_size

    def chunks(self) -> Iterator[bytes]:
        with self._folder, self._path.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk
