"""The files that the workbench hands out: rows, rules, a script, a report and the analysis itself."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from pprint import pformat
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from striate.arrays import Mask
from striate.counting.rows import RowBlock
from striate.data.counts import first_cases, of_rows
from striate.display.writing import write_table
from striate.exploration.state import Filter, Move, State, lasting
from striate.runtime.progress import report
from striate.workbench.engine import Engine
from striate.workbench.page import report_page
from striate.workbench.requests import Export
from striate.workbench.sql_script import sql_script

# The arguments that `stripes` and `select` share in an exported script.
_SHARED = "table", "switch_off=off"


def active_parts(engine: Engine, state: State) -> Iterator[pa.Table]:
    """The selected columns of the active rows, one block at a time."""
    names, rows = engine.exported_columns(state), engine.analysis(state).rows
    blocks = len(engine.table.source.parts)
    for index in range(blocks):
        report("Exporting", index, blocks)
        yield from rows.shards.reduce(partial(_read, index, names))


def active_mask(engine: Engine, state: State) -> Mask:
    """With an entry for every row of the source, also those that `where` and `drop_rows` left out."""
    mask = np.concatenate(engine.analysis(state).rows.shards.reduce(lambda shard: [_among_all(shard)]))
    return of_rows(engine.table.source, mask) if engine.table.source.counts else mask


def _among_all(shard: RowBlock) -> Mask:
    if shard.block.kept is None:
        return shard.is_active
    mask = shard.block.kept.copy()
    mask[mask] = shard.is_active
    return mask


def _read(index: int, names: Sequence[str], shard: RowBlock) -> list[pa.Table]:
    """A row that stands for several cases is read once, as the source has it."""
    if shard.block.index != index:
        return []
    return [replace(shard.block, kept=_among_all(shard) & first_cases(shard.block.part)).read(names)]


def _python_code(engine: Engine, state: State) -> str:
    """A script that repeats the analysis. Names and values enter it as literals only."""
    setup = engine.setup
    source = "...  # Put your dataframe here." if engine.path is None else repr(engine.path)
    buckets = {
        "buckets": setup.options.get("buckets"),
        "edits": list(state.edits) or None,
        "unit": state.unit,
    }
    if isinstance(state.focus, str):
        focus = repr(state.focus)
    else:
        focus = f"striate.Rule.from_conditions({state.focus.to_dict()['conditions']!r})"
    has_dates = "datetime." in repr(
        (
            setup,
            state.types,
            state.found and state.found.search,
            state.compared and state.compared.contrast.positive,
        )
    )
    # In a call of its own, as in the workbench: a file is read differently for a declared type.
    retyping = _call("table", "read_table", "table", types=dict(state.types), seed=setup.options.get("seed"))
    lines = [
        *(["import datetime\n"] if has_dates else []),
        "import striate\n",
        f"data = {source}",
        _call("table", "read_table", "data", **setup.table_options(is_file=engine.path is not None)),
        *([retyping] if state.types else []),
        "\n# The rows that are switched off.",
        f"off = {pformat(_off(state.filters), width=100)}\n",
        _call("stripes", "stripes", *_SHARED, f"focus={focus}", **buckets),
        "print(stripes)\n",
        *_selection(engine, state, buckets),
        *_search(engine, state),
        *_comparison(engine, state),
    ]
    return "\n".join(lines) + "\n"


def _selection(engine: Engine, state: State, buckets: dict[str, Any]) -> list[str]:
    choice, selected = engine.choice(state), engine.selection(state).selected
    if not choice.selected:
        return ["# No column is selected."]
    options: dict[str, Any] = {"target": state.target, "method": state.method}
    options |= {"pin": list(choice.pin) or None, "ban": list(choice.ban) or None}
    if state.moves != (*lasting(state.moves), Move("run")):  # Steps by hand have no option of their own.
        options |= {"start": list(choice.selected), "k": len(selected)}
    besides = engine.exported_columns(state)[len(selected) :]
    names = "selection.selected" + (f" + {besides!r}" if besides else "")
    return [
        _call("selection", "select", *_SHARED, **options, **buckets, diagnose=False),
        "print(selection)\n",
        "# The selected columns of the active rows.",
        f"rows = striate.read_table(table, drop_rows=off).to_arrow({names})",
    ]


def _search(engine: Engine, state: State) -> list[str]:
    if not (found := state.found):
        return []
    more = {"drop_rows": _off(found.filters) or None, "seed": engine.setup.options.get("seed")}
    lines = ["", _call("found", "find", "table", **found.search.options, **more), "print(found)"]
    if state.subgroups != tuple(subgroup.rule for subgroup in found.result):
        stored = pformat(
            [rule.to_dict()["conditions"] for rule in state.subgroups], width=100, sort_dicts=False
        )
        lines += ["\n# The subgroups as edited.", f"edited = {stored}"]
        lines.append("rules = [striate.Rule.from_conditions(conditions) for conditions in edited]")
    return lines


def _comparison(engine: Engine, state: State) -> list[str]:
    if not (compared := state.compared):
        return []
    contrast = compared.contrast
    options = contrast.options | {
        "by": contrast.cut.sql() if contrast.cut else contrast.by,
        "total": contrast.total or None,
        "drop_rows": _off((*compared.filters, *contrast.filters)) or None,
        "seed": engine.setup.options.get("seed"),
    }
    return ["", _call("compared", "compare", "table", **options), "print(compared)"]


def _off(filters: tuple[Filter, ...]) -> list[str]:
    return [entry.off.sql() for entry in filters]


def _call(result: str, verb: str, *arguments: str, **options: object) -> str:
    """Options that are None are left out."""
    given = [*arguments, *(f"{name}={value!r}" for name, value in options.items() if value is not None)]
    listed = ", ".join(given)
    if len(listed) > 70:
        listed = "\n" + "".join(f"    {argument},\n" for argument in given)
    return f"{result} = striate.{verb}({listed})"


def _rules_as_json(engine: Engine, state: State) -> str:
    """`Rule.from_dict` reads each rule. They apply within the rows that the `setup` leaves."""
    rules = {
        "setup": engine.setup.to_dict(),
        "excluded": [rule.to_dict() for rule in state.excluded],
        "kept": [rule.to_dict() for rule in state.kept],
        "subgroups": [rule.to_dict() for rule in state.subgroups],
    }
    return json.dumps(rules, indent=1) + "\n"


_TEXTS: dict[str, tuple[str, Callable[[Engine, State], str]]] = {
    "analysis": ("analysis.json", lambda engine, state: engine.exploration(state).to_json()),
    "rules": ("rules.json", _rules_as_json),
    "python": ("analysis.py", _python_code),
    "report": ("report.html", report_page),
}


class Download:
    """An export in a temporary file, so that a large one needs little memory.

    The file is deleted once its `chunks` have been read, or when this object is collected.
    """

    def __init__(self, engine: Engine, state: State, request: Export) -> None:
        what = request.what
        texts = _TEXTS | {"sql": ("rules.sql", partial(sql_script, dialect=request.dialect))}
        ending, text = texts.get(what, (f"selected.{what}", None))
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
