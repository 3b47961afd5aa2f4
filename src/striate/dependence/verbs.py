"""`striate.stripes`, `striate.associations` and `striate.select`."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import numpy as np

from striate.data.preparing import prepare_with
from striate.data.table import Table
from striate.data.verb import verb
from striate.dependence.analysis import Analysis, bucket_rules, flexi_edits
from striate.dependence.edits import read_edits
from striate.dependence.statistics import MAX_PAIRED_COLUMNS, association_matrix, most_connected
from striate.errors import StriateError, listing
from striate.options.base import names_of
from striate.options.selection import AssociationOptions, BucketOptions, SelectOptions, StripesOptions
from striate.runtime.compiling_ahead import compiling_ahead
from striate.sampling.groupings import Grouping
from striate.wording import count_of
lazy from striate.dependence.associations import Associations
lazy from striate.dependence.coverage import is_wide
lazy from striate.dependence.distortions import Distortion, distortions_of
lazy from striate.dependence.influence import decisive
lazy from striate.dependence.selection import Selection
lazy from striate.dependence.stepwise import Choice, Step, Stepwise, with_target
lazy from striate.dependence.stripes import StripeColumn, Stripes, names_a_column, stripes_for, stripes_of


@verb(StripesOptions)
def stripes(data: Any, options: StripesOptions) -> Stripes:
    """Show in which rows each column depends on a focus: the Dependency View of SmartStripes."""
    focus, target = options.target if options.focus is None else options.focus, options.target
    table = prepare_with(
        data, options, [*(names_of(focus) if names_a_column(focus) else ()), *names_of(target)]
    )
    analysis = _analysis(table, options, target if options.binning == "flexi" else None)
    analysis = analysis.with_unit()
    notes = analysis.notes
    if target is not None:
        all_rows, analysis = analysis, with_target(analysis, target)
        notes += _missing_target_notes(all_rows, analysis, target)
    if focus is None:
        focus = most_connected(analysis)
        notes.append(
            f"The focus is {focus!r}, on which the other columns depend most. Choose another with `focus`."
        )
    found = stripes_of(analysis, focus, options.statistic, options.order)
    if names_a_column(focus):
        sizes = [stripe.size for stripe in found.buckets]
        found = replace(found, buckets=stripes_for(bucket_rules(analysis, focus), sizes))
    flat = [StripeColumn.constant(name, len(found.buckets)) for name in _constants(table)]
    return replace(
        found, notes=(*notes, *found.notes[len(analysis.notes) :]), columns=[*found.columns, *flat]
    )


@verb(AssociationOptions)
def associations(data: Any, options: AssociationOptions) -> Associations:
    """Measure how strongly each pair of columns depends on each other, whatever their types."""
    table = prepare_with(data, options)
    analysis = _analysis(table, options).with_unit()
    shown = {*table.names, *_constants(table)}
    names = [name for name in table.types if name in shown]
    matrix, notes = association_matrix(analysis, options.measure, options.missing, names), analysis.notes
    if undefined := int(np.isnan(matrix).sum() - np.isnan(matrix.diagonal()).sum()) // 2:
        notes.append(
            f"Undefined: {count_of(undefined, 'pair')} of columns that are never present in the same row."
        )
    return Associations(
        rows=analysis.rows.count,
        notes=tuple(notes),
        unit=analysis.unit_name,
        measure=options.measure,
        missing=options.missing,
        columns=names,
        matrix=matrix,
    )


@verb(SelectOptions)
@compiling_ahead("select")
def select(data: Any, options: SelectOptions) -> Selection:
    """Select the columns that matter, with or without a target, and find the rows that distort the choice."""
    target = options.target
    table = prepare_with(data, options, names_of(target))
    whole = _analysis(table, options, target if options.binning == "flexi" else None)
    whole = whole.with_unit() if target is None else whole
    stepwise, choice = _chosen(whole, options)
    sources = {column.source for column in stepwise.analysis.table.columns}
    for name in (*(options.pin or ()), *(options.start or ())):
        if name not in sources:
            stepwise.analysis.table.index_of(name)
    for name in options.ban or ():
        if name not in sources and name not in choice.ban:
            table.type_of(name)
    selection = Selection.of(stepwise, choice, _notes(whole, stepwise, choice, options))
    if not options.diagnose:
        return selection
    if len(table.columns) - (target is not None) > MAX_PAIRED_COLUMNS:
        note = f"Distortions were not looked for, as there are more than {MAX_PAIRED_COLUMNS:,} columns."
        return replace(selection, notes=(*selection.notes, note))
    distortions = _distortions(whole, selection.steps, stepwise.design.groupings, options)
    return replace(selection, distortions=distortions, diagnosed=True)


def _distortions(
    analysis: Analysis, steps: Sequence[Step], groupings: Sequence[Grouping], options: SelectOptions
) -> list[Distortion]:
    """Those on which the selection turns, each with the change that `drop_rows` would make to it."""
    target = options.target
    analysis = analysis if target is None else with_target(analysis, target)
    found = distortions_of(analysis, target, options.missing, steps)
    # Buckets that the user edited stay. FLEXI's are fitted again, to the rows that are left.
    by_user = {str(edit["column"]) for edit in read_edits(options.edits)}
    edited = {edit["column"] for edit in analysis.edits}
    unfitted = analysis.edited({"column": name, "op": "reset"} for name in edited - by_user if found)

    def choose(rest: Analysis) -> list[Step]:
        if target is not None and options.binning == "flexi":
            names = [name for name in rest.table.names if name not in edited & by_user]
            rest = rest.edited(flexi_edits(rest, target, names))
        stepwise, choice = _chosen(rest, options, groupings)
        return stepwise.steps(choice)

    return decisive(found, unfitted, steps, target, choose)


def _chosen(
    analysis: Analysis, options: SelectOptions, groupings: Sequence[Grouping] | None = None
) -> tuple[Stepwise, Choice]:
    target, k = options.target, options.k

    def stepwise_of(own: Analysis) -> Stepwise:
        own = own if target is None else own.with_derived(target)
        return Stepwise.of(own, target, options.method, options.missing, groupings)

    stepwise = stepwise_of(analysis)
    choice = stepwise.choice(options.start or (), options.pin or (), options.ban or ())
    if k is None and options.binning == "flexi":
        # Cuts made for the target make even noise look significant, so the default ones say when to stop.
        unfitted = Analysis.of(analysis.table, options.buckets, options.bucket_rows)
        judge = stepwise_of(replace(unfitted.switched_off(analysis.left_out), thinning=analysis.thinning))
        start = judge.choice(options.start or (), options.pin or (), options.ban or ())
        k = len(judge.sources(judge.run(start).selected))
    return stepwise, stepwise.run(choice, k)


def _notes(whole: Analysis, stepwise: Stepwise, choice: Choice, options: SelectOptions) -> list[str]:
    notes = [*stepwise.analysis.table.notes, *whole.row_notes]
    if options.target is not None:
        notes += _missing_target_notes(whole, stepwise.analysis, options.target) + stepwise.design.notes
    elif options.k is None and is_wide(whole):
        notes.append(
            "There are more columns than rows, so the selection ends where its buckets could fit any other column. "
            "For more, give `k`."
        )
    if options.k is not None and (count := len(stepwise.sources(choice.selected))) < options.k:
        notes.append(f"Asked for {options.k:,} columns, but only {count:,} can be selected.")
    if banned := [name for name in options.ban or () if name in (*choice.ban, *stepwise.sources(choice.ban))]:
        notes.append(f"Banned: {listing(banned, 20)}.")
    return notes


def _analysis(table: Table, options: BucketOptions, flexi_target: str | None = None) -> Analysis:
    analysis = Analysis.of(table, options.buckets, options.bucket_rows).switched_off(options.switch_off)
    if flexi_target is not None:
        analysis = analysis.edited(flexi_edits(analysis, flexi_target))
    analysis = analysis.edited(read_edits(options.edits))
    if not analysis.rows.count:
        raise StriateError("No rows are left. Check `switch_off` and the deleted buckets.")
    return analysis


def _missing_target_notes(before: Analysis, after: Analysis, target: str) -> list[str]:
    if not after.rows.count:
        raise StriateError(f"No row that is left has a value of {target!r}. Leave out fewer rows.")
    lacking = before.rows.count - after.rows.count
    return [f"Left out {count_of(lacking, 'row')} with no value of {target!r}."] if lacking else []


def _constants(table: Table) -> list[str]:
    return [name for name, why in table.set_aside.items() if why == "constant"]
