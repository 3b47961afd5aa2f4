"""A micro bin that holds a single number reads as that number: `x = -999`, not `x < -500`."""

from striate.counting.filtering import rule_sizes
from striate.counting.rows import Rows
from striate.data.storage import from_number
from striate.data.table import Table
from striate.dependence.analysis import Analysis
from striate.dependence.partition import describe
from striate.rules.conditions import Condition, Interval
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern, Selector


def plain_rule(table: Table, pattern: Pattern) -> Rule:
    conditions = tuple(_plain_condition(table, selector) for selector in pattern)
    return Rule(conditions, table.reading)


def bucket_rules(analysis: Analysis, name: object) -> list[Rule]:
    """Like the partition's own rules, but this may read the column."""
    place, partition = analysis.table.place(name), analysis.partition(name)
    selectors = [Selector(place, partition.codes(bucket)) for bucket in range(len(partition))]
    return [plain_rule(analysis.table, (selector,)) for selector in selectors]


def _plain_condition(table: Table, selector: Selector) -> Condition:
    column, code = table.columns[selector.column], selector.codes.bit_length() - 1
    values = column.middles if column.distinct is None else column.distinct
    if values is not None and selector.codes.bit_count() == 1 and code < column.bins:
        value, everyone = from_number(values[code].item(), column.type.storage), Rows.of(table)
        point = Interval(column.name, value, value, True, column.type.storage)
        if (
            column.distinct is not None
            or rule_sizes(everyone, [Rule((point,))]) == everyone.sizes([(selector,)]).tolist()
        ):
            return point
    return describe(column, selector.codes)
