"""Conditions on codes, in which all searching is done, and their translation to a table's own values."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from striate.data.calendar import CalendarPart
from striate.data.column import CODE_COUNT, Column
from striate.data.storage import NUMBERS, from_number
from striate.data.table import Table
from striate.data.tags import Tag
from striate.rules.conditions import CalendarRange, Condition, HasTag, Interval, Missing, ValueSet
from striate.rules.rule import Rule


class Selector(NamedTuple):
    """A condition on codes: it holds where the code in the column with this index is in a set.

    Bit c of `codes` stands for code c. `negated` only chooses the wording "not in" for a nominal column.
    """

    column: int
    codes: int
    negated: bool = False


# Selectors that must all hold, one to a column, in the order of the columns. The empty pattern is all rows.
Pattern = tuple[Selector, ...]


def code_range(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start)


def code_span(codes: int) -> tuple[int, int]:
    """The first code of a set, and one past its last."""
    return (codes & -codes).bit_length() - 1, codes.bit_length()


def cyclic_span(codes: int, bins: int) -> tuple[int, int] | None:
    """The first and the last code of a run that may wrap around. None if the codes are not one run."""
    turned = (codes << 1 | codes >> bins - 1) & code_range(0, bins)
    firsts, after_lasts = codes & ~turned, turned & ~codes
    if firsts.bit_count() != 1:
        return None
    return firsts.bit_length() - 1, (after_lasts.bit_length() - 2) % bins


def refine(pattern: Pattern, selector: Selector) -> Pattern:
    """The pattern with one more selector, which merges with an earlier one on its column."""
    column = selector.column
    for index, old in enumerate(pattern):
        if old.column > column:
            return (*pattern[:index], selector, *pattern[index:])
        if old.column == column:
            merged = Selector(column, old.codes & selector.codes, old.negated and selector.negated)
            return (*pattern[:index], merged, *pattern[index + 1 :])
    return (*pattern, selector)


def listed_count(column: Column, selector: Selector) -> int:
    """How many values the selector's condition lists. Two runs on a cycle have no condition, and count as too many."""
    if selector.codes >= code_range(0, column.bins):
        return 0
    if column.is_ordered:
        return CODE_COUNT if column.is_cyclic and not cyclic_span(selector.codes, column.bins) else 0
    return column.bins - selector.codes.bit_count() if selector.negated else selector.codes.bit_count()


def to_rules(table: Table, patterns: Sequence[Pattern]) -> list[Rule]:
    condition = cache(lambda selector: to_condition(table.columns[selector.column], selector))
    return [Rule.on(table, map(condition, pattern)) for pattern in patterns]


def to_condition(column: Column, selector: Selector, tiling: bool = False) -> Condition:
    """A selector is either the missing code alone, or present codes: a run of them on an ordered column.

    With `tiling`, intervals run up to the next edge, so that neighbours leave no gap for new values.
    """
    name, storage, codes = column.source, column.type.storage, selector.codes
    if codes >> column.bins or codes == code_range(0, column.bins):
        return Missing(name, not codes >> column.bins, storage, storage == "text" and column.type.has_edges)
    match column.derivation:
        case CalendarPart() as part:
            return _calendar_range(column, part, codes)
        case Tag() as tag:
            return HasTag(name, tag, negated=codes == 1)
    start, stop = code_span(codes)
    if column.type.has_edges:
        return _interval(column, start, stop, tiling)
    levels = column.levels
    if column.is_ordered:
        # A declared level that no row has is counted with the level below it.
        order, is_last = column.type.order, stop == column.bins
        values = order[
            order.index(levels[start]) if start else 0 : None if is_last else order.index(levels[stop])
        ]
        return ValueSet(
            name, values, False, storage, (values[0] if start else None, None if is_last else values[-1])
        )
    negated = selector.negated or (column.has_other and bool(codes >> len(levels)))
    listed = [code for code in range(len(levels)) if bool(codes >> code & 1) != negated]
    values = tuple(sorted(value for code in listed for value in column.values_of(code)))
    return ValueSet(name, values, negated, storage)


def _calendar_range(column: Column, part: CalendarPart, codes: int) -> CalendarRange:
    """It ends at values that occur, so that office hours do not start at midnight."""
    span = cyclic_span(codes, column.bins)
    assert span is not None
    assert column.distinct is not None
    present = [code for code in column.distinct.tolist() if codes >> code & 1]
    present.sort(key=lambda code: (code - span[0]) % column.bins)
    first, last = (part.cycle.numbers[code] for code in (present[0], present[-1]))
    return CalendarRange(column.source, part, first, last, column.type.storage)


def _interval(column: Column, start: int, stop: int, tiling: bool) -> Interval:
    name, storage, distinct = column.name, column.type.storage, column.distinct
    low = from_number(column.edges[start - 1].item(), storage) if start else None
    high = from_number(column.edges[stop - 1].item(), storage) if stop < column.bins else None
    if not tiling and distinct is not None and storage in NUMBERS:
        # Whole numbers read best as "x = 3" and "x <= 7".
        last = from_number(distinct[stop - 1].item(), storage)
        if isinstance(last, int) and (storage == "integer" or (distinct == distinct.round()).all()):
            if stop - start == 1 and (0 < start < column.bins - 1 or column.bins == 2 or last == 0):
                return Interval(name, last, last, True, storage)
            if high == last + 1:
                return Interval(name, low, last, True, storage)
    return Interval(name, low, high, False, storage)
