"""The Feature Partition View."""

from typing import Any

from striate.data.column import Column
from striate.data.storage import from_number
from striate.rules.conditions import spell
from striate.rules.rule import Rule
from striate.workbench.bounds import show_bound
from striate.workbench.commands.buckets import possible_kinds
from striate.workbench.switches import switches
from striate.workbench.views.sight import Sight


def buckets(sight: Sight, of: str | Rule) -> list[dict[str, Any]]:
    described = []
    for (rule, is_rest), size, total, off_by in switches(sight.analysis, sight.state.filters, of):
        text = "all other rows" if is_rest else sight.text(rule)
        label = sight.label(rule.conditions[0]) if isinstance(of, str) else text if is_rest else "these rows"
        described.append({"label": label, "text": text, "size": size, "total": total, "off": bool(off_by)})
    return described


def partition(sight: Sight, name: str) -> dict[str, Any]:
    own, state, table = sight.analysis.partition(name), sight.state, sight.engine.table
    column, described = own.column, buckets(sight, name)
    for place, bucket in enumerate(described):
        bucket |= {"missing": place == len(own.groups), "parts": []}
    for part in parts(sight, column):
        inside = described[own.lookup[part["code"]]]["parts"]
        # Of the fine bins, a report needs only each bucket's lower boundary.
        if not (sight.is_report and column.type.has_edges):
            inside.append(part)
        elif not inside:
            inside.append(part | {"size": 0})
    for bucket in described if not column.is_ordered else ():
        bucket["parts"].sort(key=lambda part: -part["size"])
    return {
        "name": name,
        "kind": column.kind,
        "kinds": possible_kinds(table.columns[table.place(name)]),
        "edited": name in dict(state.types) or any(edit["column"] == name for edit in state.edits),
        "buckets": described,
    }


def parts(sight: Sight, column: Column) -> list[dict[str, Any]]:
    """A column's values; or its fine bins, each labelled by its lower edge."""
    sizes = sight.code_sizes(column.name)
    if column.type.has_edges:
        edges = [show_bound(from_number(edge, column.type.storage)) for edge in column.edges.tolist()]
        labels = dict(enumerate(["", *edges]))
    else:
        named = (
            (code, level) for code, level in enumerate(column.levels) if sight.may_name(column.name, level)
        )
        labels = {code: spell(level) for code, level in named}
    return [{"code": code, "label": label, "size": sizes[code]} for code, label in labels.items()]
