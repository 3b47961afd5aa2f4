"""`striate.compare`."""

from collections.abc import Collection, Sequence
from copy import replace
from typing import Any, NamedTuple

import numpy as np

from striate.comparison.account import MAX_SUBGROUPS, MIN_PART, contributions
from striate.comparison.differences import GroupSums
from striate.comparison.effects import adjusted_differences, difference_target
from striate.comparison.groups import Groups, read_groups
from striate.comparison.result import ColumnShift, ComparedSubgroup, Comparison, Contribution, Difference
from striate.comparison.sample import Sample, read_sample
from striate.comparison.shifts import Distributions
from striate.comparison.words import Words
from striate.counting.rows import Rows, in_sets, rows_of, with_sets
from striate.data.calendar import CalendarPart
from striate.data.table import Table
from striate.data.verb import verb
from striate.errors import StriateError, listing
from striate.measures.estimate import Estimate
from striate.measures.residual import ResidualKind
from striate.measures.signed import SignedKind
from striate.options.comparison import CompareOptions
from striate.options.search import FindOptions
from striate.rules.rule import Rule
from striate.rules.selectors import to_rules
from striate.runtime.compiling_ahead import compiling_ahead
from striate.sampling.design import Design
from striate.subgroups.find import search


@verb(CompareOptions)
@compiling_ahead("find")
def compare(data: Any, options: CompareOptions) -> Comparison:
    """Compare two groups of rows: how their figure differs, where it does so most, and what that comes from."""
    groups = read_groups(data, options)
    options = replace(options, seed=groups.table.options.seed)
    whole, searching = read_sample(groups, options).without(groups.columns), options.search
    sample, columns, notes = _by_column(whole, groups, options)
    found = _subgroups(sample, searching, is_balanced=not columns)

    everyone = found.everyone or GroupSums.of(sample, []).differences()[0]
    overall, parts = everyone.estimate, tuple[Contribution, ...]()
    if sample.metric:
        shifted = [own.column for own in columns]
        parts = contributions(sample, _material(found, everyone), shifted, searching)
        if sample.metric.is_total:
            overall = GroupSums.of(sample, []).of_totals()
        elif columns and found.adjusted is not None:
            overall = replace(overall, details={**overall.details, "adjusted": found.adjusted})
    else:
        overall = Estimate(name="distribution")
    # Drift that both groups share cancels in their difference.
    units = tuple(own for own in sample.design.candidates if not own.grouping.is_time)
    designs = (found.design, replace(sample.design, candidates=units), sample.assignment)
    compared = Comparison(
        rows=everyone.size,
        unit=next((own.unit for own in designs if own.unit), None),
        notes=list(dict.fromkeys([*notes, *found.notes, *(note for own in designs for note in own.notes)])),
        groups=groups.names,
        by=groups.by,
        metric=sample.metric,
        overall=overall,
        figures=everyone.groups,
        subgroups=found.subgroups,
        contributions=parts,
        columns=columns,
        columns_searched=sum(sample.table.kinds.values()),
        weights=sample.table.options.weights,
        settings=options.settings,
        holdout=found.holdout,
        reading=sample.table.reading,
    )
    return replace(compared, notes=[*compared.notes, *Words(compared).balance])


def _by_column(
    whole: Sample, groups: Groups, options: CompareOptions
) -> tuple[Sample, tuple[ColumnShift, ...], list[str]]:
    """The sample without the columns that give the group away; the columns that differ; and notes."""
    distributions = Distributions.of(whole)
    giveaways = distributions.giveaways()
    names = [own.name for own in giveaways]
    periods = {*groups.columns, *(own.source for own in giveaways)}
    needless = _needless_parts(whole.table, periods, has_target=options.target is not None)
    sample = whole.without([*names, *needless]).with_design(options.reserved)
    # Of two tables that should be alike, a column with all new values is the first thing to know, but for a date.
    is_drift = options.target is None and groups.by is None
    ranked = [*sample.table.columns, *(own for own in giveaways if is_drift and own.source_kind != "date")]
    whole = sample.among(Rows(whole.table, sample.rows.shards))
    shifts = distributions.shifts(whole, ranked, options.search)
    patterns = [own.pattern for own in shifts]
    figures = GroupSums.of(replace(whole, metric=None), patterns).differences()[1:] if shifts else []
    columns = tuple(
        ColumnShift(
            rule=rule, column=own.name, distance=own.distance, p_adjusted=own.p_adjusted, **dict(seen)
        )
        for own, rule, seen in zip(shifts, to_rules(whole.table, patterns), figures, strict=True)
    )
    note = f"Left {listing(names, 20)} out of the search: {'each' if len(names) > 1 else 'it'} gives the group away."
    return sample, columns, [*sample.table.notes, *sample.notes, *[note] * bool(names)]


def _needless_parts(table: Table, periods: Collection[str], has_target: bool) -> list[str]:
    """Of the dates that tell the groups apart, the parts that the table has as columns anyway.

    Without a target, also those that differ only because one month has other weekdays and days than the next.
    """
    present = {own.name.casefold() for own in table.columns if own.source not in periods}
    return [
        own.name
        for own in table.columns
        if isinstance(part := own.derivation, CalendarPart) and own.source in periods
        if part.period in present or not (has_target or part.period == "hour")
    ]


class _Found(NamedTuple):
    """`everyone` is set if all rows were searched. Adjusted differences are between rows alike in the columns."""

    subgroups: tuple[ComparedSubgroup, ...] = ()
    design: Design = Design()
    everyone: Difference | None = None
    holdout: Difference | None = None
    adjusted: float | None = None
    adjusted_each: Sequence[float | None] = ()
    notes: Sequence[str] = ()


def _subgroups(sample: Sample, options: FindOptions, is_balanced: bool) -> _Found:
    if not sample.table.columns:
        return _Found()
    searched, held_out = _split(sample, options.holdout)
    target = difference_target(searched, is_balanced) if sample.metric else searched.of_group
    if target is None:
        return _Found()
    # A list of a hundred values can show how two tables differ, but explains no change.
    found = search(
        target, (ResidualKind if sample.metric else SignedKind)("contrast"), options, not sample.metric
    )
    patterns = [entry.pattern for entry in found.listed]
    rules = to_rules(found.problem.table, patterns)
    sums = _sums_of(searched, rules)
    everyone, *seen = sums.differences(found.stretches)
    unseen, *checks = _sums_of(held_out, rules).differences() if held_out else [None] * (1 + len(rules))
    adjusted, each = None, []
    if sample.metric and sample.metric.name != "hazard" and not is_balanced:
        adjusted, *each = adjusted_differences(sample, found.problem.builder.rows, patterns)
        seen = _with_adjusted(seen, each)
    subgroups = tuple(
        ComparedSubgroup(
            rule=rule,
            elsewhere=elsewhere if sample.metric else None,
            quality=quality,
            gain=entry.gain,
            new_rows=entry.new_rows,
            holdout=check,
            **dict(figures),
            **entry.evidence._asdict(),
        )
        for entry, rule, figures, elsewhere, quality, check in zip(
            found.listed, rules, seen, sums.elsewhere()[1:], found.qualities.tolist(), checks, strict=True
        )
    )
    notes = (*target.notes, *found.problem.table.column_notes)
    return _Found(subgroups, found.design, None if held_out else everyone, unseen, adjusted, each, notes)


def _material(found: _Found, everyone: Difference) -> dict[int, Rule]:
    """By their numbers, the few subgroups that move the overall figure most."""
    plain = [own.estimate.value for own in (everyone, *found.subgroups)]
    usual, *values = (
        own or 0 for own in ([found.adjusted, *found.adjusted_each] if found.adjusted_each else plain)
    )
    parts = np.array(
        [
            abs(value - usual) * own.size / everyone.size
            for value, own in zip(values, found.subgroups, strict=True)
        ]
    )
    floor = MIN_PART * max(abs(plain[0] or 0), parts.max(initial=0))
    largest = np.argsort(-parts, kind="stable")[:MAX_SUBGROUPS].tolist()
    chosen = sorted(index for index in largest if parts[index] >= floor or index == largest[0])
    return {index + 1: found.subgroups[index].rule for index in chosen}


def _split(sample: Sample, share: float | None) -> tuple[Sample, Sample | None]:
    """The rows to search, and those held out."""
    if share is None:
        return sample, None
    design = sample.design if sample.design.groupings else sample.assignment
    searched, held_out = map(sample.among, design.split(sample.rows, share))
    if min(GroupSums.of(own, []).sizes.min() for own in (searched, held_out)) < 2:
        raise StriateError(
            f"A `holdout` of {share} leaves a group with fewer than two rows to search or to hold out. "
            "Choose another share, or none."
        )
    return searched, held_out


def _sums_of(sample: Sample, rules: Sequence[Rule]) -> GroupSums:
    marked = with_sets(sample.rows, rows_of(sample.rows, rules), len(rules))
    return GroupSums.of(sample.among(marked), [in_sets([index]) for index in range(len(rules))])


def _with_adjusted(seen: list[Difference], adjusted: Sequence[float | None]) -> list[Difference]:
    """The adjusted differences are shown if any of them tells another story than the plain one."""

    def is_beyond(own: Difference, value: float | None) -> bool:
        low, high = own.estimate.interval or (np.inf, -np.inf)
        return value is not None and not low <= value <= high

    if not any(map(is_beyond, seen, adjusted, strict=True)):
        return seen
    return [
        replace(own, estimate=replace(own.estimate, details={**own.estimate.details, "adjusted": value}))
        for own, value in zip(seen, adjusted, strict=True)
    ]
