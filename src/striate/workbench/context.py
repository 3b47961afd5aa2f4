"""What every view starts from: a state, and the words for its rules."""

from copy import replace
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from striate.data.storage import Value, from_number
from striate.dependence.analysis import Analysis
from striate.exploration.state import State
from striate.rules.conditions import Condition, Interval, Missing, ValueSet, spell
from striate.rules.rule import Rule
from striate.rules.selectors import Selector
from striate.wording import count_of
from striate.workbench.engine import Engine

# A report names no value that fewer rows have, since it might point to a person.
MIN_NAMED_ROWS = 5
_MAX_LISTED = 6


def show_bound(value: Value | None) -> str:
    if isinstance(value, timedelta):
        value = from_number(value.total_seconds(), "float")
    return "" if value is None else spell(value).removesuffix(" UTC")


@dataclass(frozen=True)
class ViewContext:
    """The state that is shown, and the words for its rules, which in a report name no rare value."""

    engine: Engine
    state: State
    is_report: bool = False
    _named: dict[str, set[Value]] = field(default_factory=dict)

    @cached_property
    def analysis(self) -> Analysis:
        return self.engine.analysis(self.state)

    def code_sizes(self, name: str) -> list[int]:
        """The active rows with each of a column's present codes."""
        analysis, index = self.analysis, self.analysis.table.index_of(name)
        if not analysis.table.weighted:  # Then weights are counts, and come in one pass.
            return [round(weight) for weight in analysis.bin_weights(name)[:-1].tolist()]
        codes = range(analysis.table.columns[index].bins)
        return list(analysis.rows.sizes([(Selector(index, 1 << code),) for code in codes]).tolist())

    def may_name(self, name: str, value: Value) -> bool:
        if self.is_report and name not in self._named:
            sizes = self.engine.value_sizes(replace(self.state, filters=()), name)
            self._named[name] = {value for value, size in sizes.items() if size >= MIN_NAMED_ROWS}
        return not self.is_report or value in self._named[name]

    def text(self, rule: Rule) -> str:
        return " and ".join(map(self.condition_text, rule.conditions)) or rule.text

    def condition_text(self, condition: Condition) -> str:
        """As the rule prints, but with long lists cut short."""
        if not isinstance(condition, ValueSet):
            return str(condition)
        if all(self.may_name(condition.column, value) for value in condition.values) and (
            condition.ends or len(condition.values) <= _MAX_LISTED
        ):
            return str(condition)
        listed = self._listed(condition, _MAX_LISTED)
        return f"{condition.column} {'not in' if condition.negated else 'in'} {{{listed}}}"

    def label(self, condition: Condition) -> str:
        """Short, and without the column's name."""
        match condition:
            case Missing(negated=negated):
                return "present" if negated else "missing"
            case ValueSet(negated=True):
                return "all other values"
            case ValueSet():
                return self._listed(condition, 2)
            case Interval(low=low, high=high):
                if condition.is_point:
                    return spell(low)
                if high is None:
                    return f"≥ {spell(low)}"
                if low is None:
                    return f"{'≤' if condition.includes_high else '<'} {spell(high)}"
                return f"{spell(low)} to {'' if condition.includes_high else '<'}{spell(high)}"
        return str(condition)

    def _listed(self, condition: ValueSet, limit: int) -> str:
        named = [spell(value) for value in condition.values if self.may_name(condition.column, value)][:limit]
        rest = len(condition.values) - len(named)
        return (
            ", ".join(named) + (f" and {rest:,} more" if rest else "")
            if named
            else count_of(rest, "rare value")
        )
