"""A state as the page shows it. Each query is answered by the function of its name."""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from typing import Any, get_args

import numpy as np

from striate.data.column import Column
from striate.data.storage import from_number
from striate.dependence.directions import Bucket, Direction, legend, strips
from striate.dependence.selection import some_of
from striate.dependence.stepwise import Step, changes
from striate.dependence.stripes import StripeColumn, column_order
from striate.display.sheet import Strip
from striate.errors import StriateError
from striate.exploration.state import Filter, State, digest
from striate.options.selection import Method
from striate.rules.conditions import spell
from striate.rules.rule import Rule
from striate.workbench import answers
from striate.workbench.buckets import deletions, possible_kinds, switches
from striate.workbench.context import ViewContext, show_bound
from striate.workbench.differences import comparison, groups
from striate.workbench.editing import aspects, editor
from striate.workbench.findings import subgroups
from striate.workbench.tasks import in_page_words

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
    "editor": "subgroups_key",
    "aspects": "types",
    "groups": "types",
    "comparison": "comparison_key",
}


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
        spare=[name for name, why in table.set_aside.items() if why == "id" and not context.is_report],
        has_no_unit=table.options.unit is False,
        focus=state.focus_column,
        focus_text=state.focus if isinstance(state.focus, str) else context.text(state.focus),
        target=state.target,
        filters=[
            answers.FilterView(key=entry.key, text=context.text(entry.rule), keep=entry.keep)
            for entry in state.filters
        ],
        stamps={view: stamp(view, state) for view in _KEYS},
        **status,
    )


def partition(context: ViewContext, column: str) -> answers.PartitionView:
    """One column of the Feature Partition View."""
    name, state, table = column, context.state, context.engine.table
    own = context.analysis.partition(name)
    buckets = [
        answers.PartitionBucket(**dict(bucket), missing=index == len(own.groups), parts=[])
        for index, bucket in enumerate(_buckets(context, name))
    ]
    parts = _parts(context, own.column)
    for part in parts if own.column.is_ordered else sorted(parts, key=lambda part: -part.size):
        inside = buckets[own.lookup[part.code]].parts
        # Of the fine bins, a report needs only each bucket's lower boundary.
        if not (context.is_report and own.column.type.has_edges):
            inside.append(part)
        elif not inside:
            inside.append(replace(part, size=0))
    return answers.PartitionView(
        name=name,
        kind=own.column.kind,
        kinds=possible_kinds(table.columns[table.index_of(name)]),
        edited=name in dict(state.types)
        or any(edit["column"] == name for edit in state.edits)
        or bool(deletions(state.filters, name)),
        buckets=buckets,
    )


def _buckets(context: ViewContext, of: str | Rule) -> Iterator[answers.Bucket]:
    for entry, size, total, off_by, deleted in switches(context.analysis, context.state.filters, of):
        text = "all other rows" if entry.keep else context.text(entry.rule)
        label = context.label(entry.rule.conditions[0]) if isinstance(of, str) else text
        is_off = deleted == total and bool(deleted or off_by)
        yield answers.Bucket(
            key=entry.key, label=label, text=text, size=size, total=total, deleted=deleted, off=is_off
        )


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


def cells(context: ViewContext, column: str) -> list[list[float]]:
    """For each stripe, its rows in each of the column's buckets."""
    observed = context.engine.stripes(context.state).columns[context.analysis.table.index_of(column)].observed
    return list(
        (observed.round(2) if context.analysis.table.weighted else observed.round().astype(int)).tolist()
    )


def _shown(context: ViewContext) -> list[StripeColumn]:
    focus = context.state.focus_column
    return [column for column in context.engine.stripes(context.state).columns if column.name != focus]


def selection(context: ViewContext) -> answers.SelectionView:
    engine, state = context.engine, context.state
    stepwise, choice, made = engine.stepwise(state), engine.choice(state), engine.selection(state)
    doubts = {name: f"adds little to {step.name}" for step in made.steps for name in step.makes_needless}
    doubts |= {name: f"{step.name} stands in for it" for step in made.steps for name in step.stands_in_for}
    directions = [_named(context, step.direction) for step in made.steps if step.direction]
    by_name = {own.column: (own, strip) for own, strip in zip(directions, strips(directions), strict=True)}

    change = None
    if state.filters:
        enter, leave = engine.changes(replace(state, filters=()), state)
        change = answers.Change(enter=list(enter), leave=list(leave))
    return answers.SelectionView(
        method=stepwise.method,
        methods=[name for name in get_args(Method) if (name == "coverage") == (state.target is None)],
        selected=[_selected(context, step, by_name.get(step.name)) for step in made.steps],
        candidates=[
            answers.Ranked(
                name=name,
                column=stepwise.sources([name])[0],
                gain=gain,
                reason="" if helps else doubts.get(name, "adds little"),
            )
            for name, gain, helps in stepwise.candidates(choice)[:_MAX_CANDIDATES]
        ],
        pinned=list(choice.pin),
        banned=list(choice.ban),
        curve=[step.coverage for step in made.steps if state.target is None],
        last=_last_step(context, choice.selected),
        legend=legend(directions) if directions else "",
        notes=list(map(in_page_words, made.notes)),
        unit=made.unit,
        change=change,
    )


def _named(context: ViewContext, direction: Direction) -> Direction:
    """Its label may list a target's rare classes, which a report does not name."""
    target = context.state.target or ""
    levels = context.analysis.partition(target).column.levels
    is_rare = any(spell(own) in direction.label and not context.may_name(target, own) for own in levels)
    return direction._replace(label=f"some values of {target}") if is_rare else direction


def _selected(context: ViewContext, step: Step, drawn: tuple[Direction, Strip] | None) -> answers.Ranked:
    reason = f"stands in for {some_of(step.stands_in_for)}" if step.stands_in_for else ""
    ranked = answers.Ranked(name=step.name, column=step.column, gain=step.gain, reason=reason)
    if drawn is None:
        return ranked
    direction, strip = drawn
    (low, lowest), (high, highest) = direction.notable[0], direction.notable[-1]

    def said(value: float | None, bucket: Bucket) -> str:
        return f"{direction.level(value)} where {context.text(bucket.rule)}"

    bands = [
        answers.StripBand(
            text=f"{direction.label}: {said(bucket.estimate.value, bucket)}",
            share=round(band.share, 4),
            strength=round(band.strength, 2),
        )
        for bucket, band in zip(direction.buckets, strip.bands, strict=True)
    ]
    return replace(ranked, strip=bands, extremes=[said(high, highest), said(low, lowest)])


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
    if context.engine.is_too_wide:
        raise StriateError("With so many columns, rows that distort are not looked for.")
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


VIEWS: dict[str, Callable[..., object]] = {
    view.__name__: view
    for view in (
        stripes,
        likeness,
        cells,
        partition,
        selection,
        suggestions,
        subgroups,
        aspects,
        editor,
        groups,
        comparison,
    )
}
