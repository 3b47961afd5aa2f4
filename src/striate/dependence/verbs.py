"""`striate.stripes`, `striate.associations` and `striate.select`."""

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
from striate.wording import count_of
lazy from striate.dependence.associations import Associations
lazy from striate.dependence.distortions import Distortion, distortions_of
lazy from striate.dependence.selection import Selection
lazy from striate.dependence.stepwise import Choice, Stepwise, selected_without, with_target
lazy from striate.dependence.stripes import StripeColumn, Stripes, names_a_column, stripes_for, stripes_of


@verb(StripesOptions)
def stripes(data: Any, options: StripesOptions) -> Stripes:
    """Show in which rows each column depends on a focus: the Dependency View of SmartStripes."""
    focus, target = options.target if options.focus is None else options.focus, options.target
    table = prepare_with(
        data, options, [*(names_of(focus) if names_a_column(focus) else ()), *names_of(target)]
    )
    analysis = _analysis(table, options, target if options.binning == "flexi" else None)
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
    analysis = _analysis(table, options)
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
        measure=options.measure,
        missing=options.missing,
        columns=names,
        matrix=matrix,
    )


@verb(SelectOptions)
def select(data: Any, options: SelectOptions) -> Selection:
    """Select the columns that matter, with or without a target, and find the rows that distort the choice."""
    table = prepare_with(data, options, names_of(options.target))
    for name in (*(options.pin or ()), *(options.start or ())):
        table.index_of(name)
    for name in options.ban or ():
        table.type_of(name)
    whole = _analysis(table, options, options.target if options.binning == "flexi" else None)
    selection = _selection(whole, options)
    if not options.diagnose:
        return selection
    if selection.offered > MAX_PAIRED_COLUMNS:
        note = f"Distortions were not looked for, as there are more than {MAX_PAIRED_COLUMNS:,} columns."
        return replace(selection, notes=(*selection.notes, note))

    distortions = _distortions(whole, selection.selected, options)
    return replace(selection, distortions=distortions, diagnosed=True)


def _distortions(analysis: Analysis, selected: list[str], options: SelectOptions) -> list[Distortion]:
    """Each with the change that `drop_rows` would make to the selection."""
    target, found = options.target, distortions_of(analysis, options.target, options.missing)
    # Buckets that the user edited stay. FLEXI's are fitted again, to the rows that are left.
    by_user = {str(edit["column"]) for edit in read_edits(options.edits)}
    edited = {edit["column"] for edit in analysis.edits}
    unfitted = analysis.edited({"column": name, "op": "reset"} for name in edited - by_user if found)

    def choose(rest: Analysis) -> list[str]:
        if target is not None and options.binning == "flexi":
            names = [name for name in rest.table.names if name not in edited & by_user]
            rest = rest.edited(flexi_edits(rest, target, names))
        return _selection(rest, options).selected

    return [one.with_changes(selected, selected_without(unfitted, one.rule, target, choose)) for one in found]


def _selection(analysis: Analysis, options: SelectOptions) -> Selection:
    target, usable = options.target, set(analysis.table.names)
    stepwise = Stepwise.of(analysis, target, options.method, options.missing)
    given = (options.start, options.pin, options.ban)
    start, pin, ban = (tuple(name for name in names or () if name in usable) for names in given)
    choice, k = Choice(start, pin, ban), options.k
    if k is None and options.binning == "flexi":
        # Cuts made for the target make even noise look significant, so the default ones say when to stop.
        unfitted = Analysis.of(analysis.table, options.buckets, options.bucket_rows)
        judge = Stepwise.of(unfitted.switched_off(analysis.left_out), target, options.method, options.missing)
        k = len(judge.run(choice).selected)
    choice = stepwise.run(choice, k)
    notes = analysis.notes + (
        _missing_target_notes(analysis, stepwise.analysis, target) if target is not None else []
    )
    if options.k is not None and len(choice.selected) < options.k:
        notes.append(f"Asked for {options.k:,} columns, but only {len(choice.selected):,} can be selected.")
    if ban:
        notes.append(f"Banned: {listing(ban, 20)}.")
    return Selection.of(stepwise, choice, notes)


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
