"""The figures of any rule for a search's targets, among the rows that are active now."""

from collections.abc import Sequence
from dataclasses import replace

from striate.counting.filtering import Opposite, outside
from striate.data.table import Table
from striate.errors import StriateError
from striate.measures.description import ShownTarget
from striate.measures.options import TargetOptions
from striate.measures.problem import pose, prepare_table
from striate.measures.profiles import Profile, histogram_edges, profiles
from striate.rules.rule import Rule
from striate.workbench.memo import Memo
from striate.workbench.state import Filter, Found


class Gauge:
    """`question` is the search's, with the overall figures of the `rows` that are active and have a target."""

    def __init__(self, table: Table, found: Found, filters: Sequence[Filter]) -> None:
        asked = found.result.question
        # The class of interest is the search's, even if another one is the rarer now.
        positives = asked.targets[0].column.positives if len(asked.targets) == 1 else ()
        options = TargetOptions(
            found.search.targets, positive=positives[0] if positives else None, measure=asked.measure
        )
        target, _ = pose(prepare_table(table, options), options, ())
        if filters:
            target = replace(target, rows=outside(target.rows, [entry.off for entry in filters]))
        if not target.rows.count:
            raise StriateError("No active row has a target. Switch some rows on again.")
        self._target, self._figures = target, Memo[tuple[int, tuple[Profile, ...]]](200)
        self.rows, overall = self.measure(Rule())
        shown = [
            ShownTarget(column, profile, tuple(histogram_edges(target, place).tolist()))
            if column.kind == "numeric"
            else ShownTarget(column, profile)
            for place, (column, profile) in enumerate(zip(target.columns, overall, strict=True))
        ]
        self.question = replace(asked, targets=tuple(shown))

    def measure(self, rule: Rule) -> tuple[int, tuple[Profile, ...]]:
        """The count of the rule's rows, and a profile of each target."""

        def make() -> tuple[int, tuple[Profile, ...]]:
            [size], [seen] = profiles(self._target, outside(self._target.rows, [Opposite(rule)]), [()])
            return size, seen

        return self._figures.get(rule, make)
