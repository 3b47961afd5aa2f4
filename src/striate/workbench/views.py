"""A state as the page shows it. Each query is answered by the function of its name."""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np

from striate.data.column import Column
from striate.data.storage import Value, from_number
from striate.dependence.analysis import Analysis
from striate.dependence.selection import some_of
from striate.dependence.stepwise import Step, changes
from striate.dependence.stripes import StripeColumn, column_order
from striate.display.sheet import percent
from striate.errors import StriateError
from striate.exploration.state import Filter, Found, State, digest
from striate.measures.evaluator import RuleEvaluator
from striate.measures.finding import ShownTarget
from striate.measures.profiles import Profile
from striate.options.selection import Method
from striate.rules.conditions import CalendarRange, Condition, HasTag, Interval, Missing, ValueSet, spell
from striate.rules.rule import Rule
from striate.rules.selectors import Selector
from striate.subgroups.result import Subgroup
from striate.wording import count_of
from striate.workbench import answers
from striate.workbench.commands import SearchForm, possible_kinds, show_bound, switches
from striate.workbench.engine import Engine

# A report names no value that fewer rows have, since it might point to a person.
MIN_NAMED_ROWS = 5
_MAX_LISTED = 6
_MAX_CANDIDATES = 8
# The part of the state on which each view depends.
_KEYS = {
    "stripes": "stripes_key",
    "likeness": "stripes_key",
    "cells": "stripes_key",
    "partition": "rows_key",
    "selection": "selection_key",
    "suggestions": "selection_key",
    "subgroups": "subgroups_key",
}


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
            whole = ViewContext(self.engine, replace(self.state, filters=()))
            column = whole.analysis.partition(name).column
            values = column.levels if column.distinct is None else column.distinct.tolist()
            sizes = zip(values, whole.code_sizes(name), strict=False)
            self._named[name] = {value for value, size in sizes if size >= MIN_NAMED_ROWS}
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

    def _listed(self, condition: ValueSet, limit: int) -> str:
        named = [spell(value) for value in condition.values if self.may_name(condition.column, value)][:limit]
        rest = len(condition.values) - len(named)
        return (
            ", ".join(named) + (f" and {rest:,} more" if rest else "")
            if named
            else count_of(rest, "rare value")
        )


def stamp(view: str, state: State) -> str:
    """The same for two states that look the same in this view."""
    return digest(getattr(state, _KEYS[view]))


def overview(context: ViewContext, **status: Any) -> answers.Overview:
    """`status` has the fields that do not follow from the state."""
    state, table = context.state, context.analysis.table
    return answers.Overview(
        name=context.engine.name,
        rows=table.rows,
        active=context.analysis.rows.count,
        columns=[answers.ColumnView(name=column.name, kind=column.kind) for column in table.columns],
        # A file's notes may quote its lines, which a report must not.
        notes=table.notes[len(table.source.notes) if context.is_report else 0 :],
        focus=state.focus_column,
        target=state.target,
        filters=[
            answers.FilterView(key=entry.key, text=context.text(entry.rule), keep=entry.keep)
            for entry in state.filters
        ],
        stamps={view: stamp(view, state) for view in _KEYS},
        **status,
    )


def partition(context: ViewContext, name: str) -> answers.PartitionView:
    """One column of the Feature Partition View."""
    own, state, table = context.analysis.partition(name), context.state, context.engine.table
    column = own.column
    buckets = [
        answers.PartitionBucket(**dict(bucket), missing=index == len(own.groups), parts=[])
        for index, bucket in enumerate(_buckets(context, name))
    ]
    parts = _parts(context, column)
    for part in parts if column.is_ordered else sorted(parts, key=lambda part: -part.size):
        inside = buckets[own.lookup[part.code]].parts
        # Of the fine bins, a report needs only each bucket's lower boundary.
        if not (context.is_report and column.type.has_edges):
            inside.append(part)
        elif not inside:
            inside.append(replace(part, size=0))
    return answers.PartitionView(
        name=name,
        kind=column.kind,
        kinds=possible_kinds(table.columns[table.index_of(name)]),
        edited=name in dict(state.types) or any(edit["column"] == name for edit in state.edits),
        buckets=buckets,
    )


def _buckets(context: ViewContext, of: str | Rule) -> Iterator[answers.Bucket]:
    for entry, size, total, off_by in switches(context.analysis, context.state.filters, of):
        text = "all other rows" if entry.keep else context.text(entry.rule)
        of_rule = text if entry.keep else "these rows"
        label = context.label(entry.rule.conditions[0]) if isinstance(of, str) else of_rule
        yield answers.Bucket(label=label, text=text, size=size, total=total, off=bool(off_by))


def _parts(context: ViewContext, column: Column) -> list[answers.Part]:
    sizes = context.code_sizes(column.name)
    if column.type.has_edges:
        edges = [show_bound(from_number(edge, column.type.storage)) for edge in column.edges.tolist()]
        labels = dict(enumerate(["", *edges]))
    else:
        named = (
            (code, level) for code, level in enumerate(column.levels) if context.may_name(column.name, level)
        )
        labels = {code: spell(level) for code, level in named}
    return [answers.Part(code=code, label=label, size=sizes[code]) for code, label in labels.items()]


def stripes(context: ViewContext) -> answers.StripesView:
    """The Dependency View."""
    columns = _shown(context)
    # Rounding all columns at once saves a wide table thousands of calls.
    effects = np.round([column.effect for column in columns], 3).tolist()
    chi2s = np.round([column.chi2 for column in columns], 1).tolist()
    return answers.StripesView(
        focus=context.state.focus_column,
        stripes=list(_buckets(context, context.state.focus)),
        columns=[
            answers.HeatmapColumn(
                name=column.name, strength=round(column.association, 4), effects=effect, chi2=chi2
            )
            for column, effect, chi2 in zip(columns, effects, chi2s, strict=True)
        ],
    )


def likeness(context: ViewContext) -> list[str]:
    """The columns, with those of similar stripes together."""
    columns = _shown(context)
    effects, strengths = np.array([c.effect for c in columns]).T, np.array([c.association for c in columns])
    return [columns[index].name for index in column_order(effects, strengths, "similarity")]


def cells(context: ViewContext, name: str) -> list[list[float]]:
    """For each stripe, its rows in each of the column's buckets."""
    observed = context.engine.stripes(context.state).columns[context.analysis.table.index_of(name)].observed
    return list(
        (observed.round(2) if context.analysis.table.weighted else observed.round().astype(int)).tolist()
    )


def _shown(context: ViewContext) -> list[StripeColumn]:
    focus = context.state.focus_column
    return [column for column in context.engine.stripes(context.state).columns if column.name != focus]


def selection(context: ViewContext) -> answers.SelectionView:
    engine, state = context.engine, context.state
    stepwise, choice = engine.stepwise(state), engine.choice(state)
    steps = stepwise.steps(choice)
    represented = {name: step.column for step in steps for name in step.stands_in_for}

    def doubt(name: str) -> str:
        return f"{represented[name]} stands in for it" if name in represented else "adds little"

    change = None
    if state.filters:
        enter, leave = changes(engine.choice(replace(state, filters=())).selected, choice.selected)
        change = answers.Change(enter=list(enter), leave=list(leave))
    return answers.SelectionView(
        method=stepwise.method,
        methods=[name for name in get_args(Method) if (name == "coverage") == (state.target is None)],
        selected=[answers.Ranked(name=step.column, gain=step.gain, reason=_reason(step)) for step in steps],
        candidates=[
            answers.Ranked(name=name, gain=gain, reason="" if helps else doubt(name))
            for name, gain, helps in stepwise.candidates(choice)[:_MAX_CANDIDATES]
        ],
        pinned=list(choice.pin),
        banned=list(choice.ban),
        curve=[step.coverage for step in steps],
        last=_last_step(context, choice.selected),
        change=change,
    )


def _reason(step: Step) -> str:
    return f"stands in for {some_of(step.stands_in_for)}" if step.stands_in_for else ""


def _last_step(context: ViewContext, selected: Sequence[str]) -> str:
    """What the latest automatic step did, since it is not the user who chose the column."""
    moves = context.state.moves
    if len(moves) < 2 or moves[-1].move not in ("best", "eliminate", "run"):
        return ""
    before = context.engine.choice(replace(context.state, moves=moves[:-1])).selected
    added, removed = changes(before, selected)
    if added or removed:
        return f"{'Added' if added else 'Eliminated'} {some_of(added or removed)}."
    return "No further step is worth it." if moves[-1].move == "run" else "No column is left for that step."


def suggestions(context: ViewContext) -> list[answers.Suggestion]:
    return [
        answers.Suggestion(
            key=Filter(rule=one.rule, keep=False).key,
            text=context.text(one.rule),
            size=one.size,
            columns=len(one.columns),
            before=one.before,
            after=one.after,
            enter=list(one.enter),
            leave=list(one.leave),
        )
        for one in context.engine.suggestions(context.state)
    ]


def subgroups(context: ViewContext) -> answers.SubgroupsView:
    """The subgroups of the last search, as edited, and measured on the rows that are active now."""
    state, found = context.state, context.state.found
    if found is None:
        return answers.SubgroupsView()
    form, title = SearchForm.of(found.search, context.analysis), found.result.sheet().title
    try:
        evaluator = context.engine.evaluator(state, found)
    except StriateError as error:  # Rows or types have changed so that the target no longer serves.
        return answers.SubgroupsView(search=form, title=title, summary=[str(error)])
    return answers.SubgroupsView(
        search=form,
        title=title,
        summary=_summary(context, found, evaluator),
        targets=[
            answers.TargetView(
                name=target.column.name,
                labels=_labels(context, target),
                shares=_shares(target, target.overall),
                ends=[target.level(target.edges[0]), target.level(target.edges[-1])]
                if target.edges
                else None,
            )
            for target in evaluator.target_info.targets
        ],
        subgroups=[
            _subgroup(context, evaluator, rule, original, is_tested=found.filters == state.filters)
            for rule, original in zip(state.subgroups, found.result, strict=True)
        ],
    )


def _summary(context: ViewContext, found: Found, evaluator: RuleEvaluator) -> list[str]:
    if not found.result.subgroups:
        return list(found.result.sheet().below)
    caveat = "The figures come from the rows searched, so they tend to overstate."
    if found.filters != context.state.filters:
        caveat = "Other rows were active in the search. The figures are those of now; search again for fresh rules."
    return [
        f"{count_of(len(found.result), 'subgroup')} in {count_of(evaluator.overall.size, 'row')}.",
        caveat,
    ]


def _subgroup(
    context: ViewContext, evaluator: RuleEvaluator, rule: Rule, original: Subgroup, is_tested: bool
) -> answers.SubgroupView:
    [measured] = evaluator.measure([rule])
    size, profiles = measured.size, measured.profiles
    figures = [("Rows", f"{size:,}", percent(size / evaluator.overall.size))]
    if target := evaluator.target_info.sole_mean:
        noun = "Rate of" if target.column.kind == "binary" else "Mean of"
        mean, usual = target.level(profiles[0].mean), target.level(target.overall.mean)
        interval = " to ".join(map(target.level, profiles[0].interval or ())) or "–"
        figures += [
            (f"{noun} {target.column.label}", mean, f"against {usual}"),
            ("95% interval", "", interval),
        ]
    if (p := original.p_adjusted) is not None:
        verdict = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        is_tested &= rule == original.rule
        figures.append(("Test, allowing for the search", "", verdict if is_tested else "not tested"))
    if size and not target and _all_named(context, evaluator):
        figures.append(("What differs", "", evaluator.target_info.difference(profiles)))
    return answers.SubgroupView(
        text=context.text(rule),
        conditions=[_condition(context, condition) for condition in rule.conditions],
        size=size,
        figures=[answers.FigureView(label=label, value=value, remark=note) for label, value, note in figures],
        edited=rule != original.rule,
        shares=[_shares(*pair) for pair in zip(evaluator.target_info.targets, profiles, strict=True)],
    )


def _all_named(context: ViewContext, evaluator: RuleEvaluator) -> bool:
    columns = [target.column for target in evaluator.target_info.targets]
    return all(context.may_name(column.name, level) for column in columns for level in column.levels)


def _condition(context: ViewContext, condition: Condition) -> answers.ConditionView:
    if isinstance(condition, CalendarRange | HasTag) or condition.column not in context.analysis.table.names:
        return answers.ConditionView(
            column=condition.column, text=context.condition_text(condition), has_missing=False
        )
    column = context.analysis.partition(condition.column).column
    shown = answers.ConditionView(
        column=condition.column, text=context.condition_text(condition), has_missing=column.has_missing
    )
    # No editor can show a list of values that the column's codes do not tell apart.
    if context.is_report or (
        isinstance(condition, ValueSet) and not {*condition.values} <= {*column.type.order, *column.levels}
    ):
        return shown
    if column.type.has_edges:
        ends = condition if isinstance(condition, Interval) else Interval(column.name)
        low, high = show_bound(ends.low), show_bound(ends.high)
        sign: Literal["<", "≤"] = "≤" if ends.includes_high else "<"
        return replace(shown, range=answers.RangeView(low=low, high=high, sign=sign))

    def holds(code: int) -> bool:
        if isinstance(condition, Missing | Interval):
            return isinstance(condition, Missing) and condition.negated
        return (column.levels[code] in condition.values) != condition.negated

    values = [answers.ValueView(**dict(part), chosen=holds(part.code)) for part in _parts(context, column)]
    return replace(shown, values=values)


def _labels(context: ViewContext, target: ShownTarget) -> list[str]:
    column = target.column
    if column.kind == "numeric":
        return [f"{target.level(low)} to {target.level(high)}" for low, high in pairwise(target.edges)]
    if column.kind == "binary":
        others = [level for level in column.levels if level not in column.positives]
        own = ", ".join(map(spell, column.positives))
        return [
            own,
            spell(others[0]) if len(others) == 1 and context.may_name(column.name, others[0]) else "others",
        ]
    return [
        spell(level) if context.may_name(column.name, level) else "a rare value" for level in column.levels
    ]


def _shares(target: ShownTarget, profile: Profile) -> list[float]:
    if target.column.kind == "binary" and profile.mean is not None:
        return [profile.mean, 1 - profile.mean]
    return list(profile.shares or ())


VIEWS: dict[str, Callable[[ViewContext], object]] = {
    view.__name__: view for view in (stripes, likeness, selection, suggestions, subgroups)
}
COLUMN_VIEWS: dict[str, Callable[[ViewContext, str], object]] = {"cells": cells, "partition": partition}
