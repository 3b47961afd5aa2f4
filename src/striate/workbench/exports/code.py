"""A Python script that repeats an analysis. Names and values enter it as literals only."""

from pprint import pformat
from typing import Any

from striate.workbench.engine import Engine
from striate.workbench.exports.rows import exported_columns
from striate.workbench.moves import lasting
from striate.workbench.state import Filter, Move, State

_SHARED = "table", "switch_off=off"


def python_code(engine: Engine, state: State) -> str:
    setup = engine.setup
    source = "...  # Put your dataframe here." if engine.path is None else repr(engine.path)
    buckets = {"buckets": setup.options.get("buckets"), "edits": state.edits or None}
    if isinstance(state.focus, str):
        focus = repr(state.focus)
    else:
        focus = f"striate.Rule.from_conditions({state.focus.to_dict()['conditions']!r})"
    has_dates = "datetime." in repr((setup, state.types, state.found and state.found.search))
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
    ]
    return "\n".join(lines) + "\n"


def _selection(engine: Engine, state: State, buckets: dict[str, Any]) -> list[str]:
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
