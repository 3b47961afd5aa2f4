"""The rules of an analysis, for other programs."""

import json

from striate.counting.filtering import Opposite
from striate.data.storage import storage_of
from striate.data.table import Table
from striate.rules.conditions import Interval, Missing
from striate.rules.rule import Rule
from striate.workbench.engine import Engine
from striate.workbench.exports.rows import exported_columns
from striate.workbench.state import State


def rules_as_json(engine: Engine, state: State) -> str:
    """`Rule.from_dict` reads each rule. They apply within the rows that the `setup` leaves."""
    rules = {
        "setup": engine.setup.to_dict(),
        "excluded": [rule.to_dict() for rule, keep in state.filters if not keep],
        "kept": [rule.to_dict() for rule, keep in state.filters if keep],
        "subgroups": [rule.to_dict() for rule in state.rules],
    }
    return json.dumps(rules, indent=1) + "\n"


def rules_as_sql(engine: Engine, state: State) -> str:
    """The comments quote nothing from the data, which could end them."""
    names = exported_columns(engine, state) if engine.choice(state).selected else []
    columns = ", ".join('"' + name.replace('"', '""') + '"' for name in names) or "*"
    # NOT would also drop the rows in which a rule's column is null.
    active = [f"({sql})" for sql in engine.setup.get("where") or ()]
    active += [f"({sql}) IS NOT TRUE" for sql in engine.setup.get("drop_rows") or ()]
    active += _has_weight(engine.table)
    active += [rule.sql() if keep else Opposite(rule).sql() for rule, keep in state.filters]

    def query(comment: str, selected: str, conditions: list[str]) -> str:
        where = "\nWHERE " + "\n  AND ".join(conditions) if conditions else ""
        return f"-- {comment}\nSELECT {selected}\nFROM data{where};\n"

    queries = [
        query(
            "The selected columns of the active rows, for DuckDB. The table is named data.", columns, active
        )
    ]
    for number, rule in enumerate(state.rules, 1):
        queries.append(query(f"Subgroup {number}, among the active rows.", "*", [*active, rule.sql()]))
    return "\n".join(queries)


def _has_weight(table: Table) -> list[str]:
    """A row whose weight is zero or missing is not in the table."""
    if (name := table.options.weights) is None:
        return []
    storage = storage_of(table.source.schema.field(name).type)
    assert storage is not None
    is_present = Rule((Missing(name, True, storage, storage == "text"),))
    return [is_present.sql(), Opposite(Rule((Interval(name, None, 0, True, storage),))).sql()]
