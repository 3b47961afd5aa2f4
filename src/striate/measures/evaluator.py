"""Rules measured on other rows than those searched: held-out ones, new ones, or those switched on."""

from collections.abc import Sequence
from copy import replace

from striate.counting.rows import in_sets, rows_of, to_pattern, with_sets
from striate.data.storage import Value
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.finding import TargetInfo, shown_targets
from striate.measures.missing_codes import without_codes
from striate.measures.profiles import Figures, figures_of
from striate.measures.target import Target, TargetColumn, TargetReader, outcome
from striate.rules.rule import Rule
from striate.sampling.design import declared


class RuleEvaluator:
    """Gives the figures of any rule for a search's targets. `target_info` has those of all these rows."""

    def __init__(self, searched: TargetInfo, target: Target) -> None:
        self.target = target
        self._known: dict[Rule, Figures] = {}
        [self.overall] = figures_of(target, [()])
        self.target_info = replace(
            searched, targets=shown_targets(target, self.overall.profiles), overall=self.overall.estimate
        )

    def measure(self, rules: Sequence[Rule]) -> list[Figures]:
        if new := [rule for rule in rules if rule not in self._known]:
            self._known.update(zip(new, self._count(new), strict=True))
        return [self._known[rule] for rule in rules]

    def _count(self, rules: Sequence[Rule]) -> list[Figures]:
        rows = self.target.rows
        patterns = [pattern for rule in rules if (pattern := to_pattern(rows.table, rule)) is not None]
        if len(patterns) == len(rules):
            return figures_of(self.target, patterns)
        # Some rule needs more than the codes tell, so the values are read, once for all rules.
        members = with_sets(rows, rows_of(rows, rules), len(rules))
        return figures_of(self.target, [in_sets([index]) for index in range(len(rules))], members)


def read_target_again(table: Table, target_info: TargetInfo) -> Target:
    """The targets of a search in other rows, which are taken to belong together as the searched ones did."""
    known = [declared(table, names) for names in target_info.groupings if set(names) <= set(table.types)]
    if target_info.question:
        return target_info.question.read(table).with_design(known)
    return without_codes(_read_target(table, target_info)).with_design(known)


def _read_target(table: Table, target_info: TargetInfo) -> Target:
    """With the classes and the positive class that it had, whichever of them these rows hold."""
    columns = tuple(target.column for target in target_info.targets)
    types = dict(table.types)
    for column in columns:
        if column_type := types[column.name]:
            types[column.name] = column_type._replace(
                kind="numeric" if column.kind == "numeric" else "nominal"
            )
    reader = TargetReader(replace(table, types=types), [column.name for column in columns])
    for column, summary in zip(columns, reader.summaries, strict=True):
        if not summary.present:
            raise StriateError(f"The target {column.name!r} has no values.")
        if column.kind != "numeric":
            _check_classes(column, summary.ordered_levels)
    lacking = (
        "no target" if all(column.kind in ("binary", "numeric") for column in columns) else "no known target"
    )
    return reader.target(
        columns, lambda values: [outcome(*pair) for pair in zip(columns, values, strict=True)], lacking
    )


def _check_classes(column: TargetColumn, levels: Sequence[Value]) -> None:
    new = set(levels).difference(column.levels)
    # With only two classes known, a third is most likely one of them in another spelling.
    if len(new) == len(levels) or (new and len(column.levels) == 2):
        raise StriateError(
            f"The target {column.name!r} holds {listing(sorted(new))}, but its values were {listing(column.levels)}."
        )
