"""A Python script that repeats an analysis. Names and values enter it as literals only."""

from dataclasses import asdict
from pprint import pformat
from typing import Any

from striate.workbench.engine import Engine
from striate.workbench.exports.rows import exported_columns
from striate.workbench.moves import lasting
from striate.workbench.state import Filter, Move, State


def python_code(engine: Engine, state: State) -> str:
    source = "...  # Put your dataframe here." if engine.path is None else repr(engine.path)
    buckets = {
        "buckets": engine.buckets if engine.buckets != 12 else None,
        "edits": state.edits or None,
    }
    shared = "table", "switch_off=off"
    if isinstance(state.focus, str):
        focus = repr(state.focus)
    else:
        focus = f"striate.Rule.from_conditions({state.focus.to_dict()['conditions']!r})"
    lines = [
        "import datetime\n"
        * (
            "datetime." in repr((state.types, state.found and state.found.search, engine.table.options.types))
        ),
        "import striate\n",
        f"data = {source}",
        _call("table", "read_table", "data", **_table_options(engine)),
        # In a call of its own, as in the workbench: a file is read differently for a declared type.
        *([_call("table", "read_table", "table", types=dict(state.types))] if state.types else []),
        "\n# The rows that are switched off.",
        f"off = {pformat(_off(state.filters), width=100)}\n",
        _call("stripes", "stripes", *shared, f"focus={focus}", **buckets),
        "print(stripes)\n",
        *_selection(engine, state, shared, buckets),
        *_search(engine, state),
    ]
    return "\n".join(lines).lstrip() + "\n"


def _table_options(engine: Engine) -> dict[str, Any]:
    options = engine.table.options
    return {
        **(asdict(options.file_options) if engine.path else {}),
        "columns": options.columns,
        "drop_columns": options.drop_columns or None,
        "where": engine.conditions("where") or None,
        "drop_rows": engine.conditions("drop_rows") or None,
        "types": options.types or None,
        "weights": options.weights,
        "seed": options.seed or None,
    }


def _selection(engine: Engine, state: State, shared: tuple[str, ...], buckets: dict[str, Any]) -> list[str]:
    choice = engine.choice(state)
    if not choice.selected:
        return ["# No column is selected."]
    options: dict[str, Any] = {"target": state.target, "method": state.method}
    options |= {"pin": list(choice.pin) or None, "ban": list(choice.ban) or None}
    if state.moves != (*lasting(state.moves), Move("run")):  # Steps by hand have no option of their own.
        options |= {"start": list(choice.selected), "k": len(choice.selected)}
    besides = exported_columns(engine, state)[len(choice.selected) :]
    names = "selection.selected" + (f" + {besides!r}" if besides else "")
    return [
        _call("selection", "select", *shared, **options, **buckets, diagnose=False),
        "print(selection)\n",
        "# The selected columns of the active rows.",
        f"rows = striate.read_table(table, drop_rows=off).to_arrow({names})",
    ]


def _search(engine: Engine, state: State) -> list[str]:
    if not (found := state.found):
        return []
    more = {"drop_rows": _off(found.filters) or None, "seed": engine.table.options.seed or None}
    lines = ["", _call("found", "find", "table", **found.search.options, **more), "print(found)"]
    if state.rules != tuple(subgroup.rule for subgroup in found.result):
        stored = pformat([rule.to_dict()["conditions"] for rule in state.rules], width=100, sort_dicts=False)
        lines += ["\n# The subgroups as edited.", f"edited = {stored}"]
        lines.append("rules = [striate.Rule.from_conditions(conditions) for conditions in edited]")
    return lines


def _off(filters: tuple[Filter, ...]) -> list[str]:
    return [entry.off.sql() for entry in filters]


def _call(result: str, verb: str, *arguments: str, **options: object) -> str:
    """Options that are None are left out."""
    given = [*arguments, *(f"{name}={value!r}" for name, value in options.items() if value is not None)]
    listed = ", ".join(given)
    if len(listed) > 70:
        listed = "\n" + "".join(f"    {argument},\n" for argument in given)
    return f"{result} = striate.{verb}({listed})"
