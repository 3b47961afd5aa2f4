"""The rules of an analysis, for other programs."""

import json

from striate.counting.filtering import Opposite
from striate.workbench.engine import Engine
from striate.workbench.state import State


def rules_as_json(state: State) -> str:
    """`Rule.from_dict` reads each entry."""
    rules = {
        "excluded": [rule.to_dict() for rule, keep in state.filters if not keep],
        "kept": [rule.to_dict() for rule, keep in state.filters if keep],
        "subgroups": [rule.to_dict() for rule in state.rules],
    }
    return json.dumps(rules, indent=1) + "\n"


def rules_as_sql(engine: Engine, state: State) -> str:
    """The comments quote nothing from the data, which could end them."""
    columns = ", ".join('"' + name.replace('"', '""') + '"' for name in engine.choice(state).selected) or "*"
    # NOT would also drop the rows in which a rule's column is null.
    active = [f"({sql})" for sql in engine.conditions("where")]
    active += [f"({sql}) IS NOT TRUE" for sql in engine.conditions("drop_rows")]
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
