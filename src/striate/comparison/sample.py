"""The rows of both groups, each with its amount, its exposure and its group, and their sampling design."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from striate.arrays import Floats
from striate.comparison.groups import Groups
from striate.comparison.result import Metric
from striate.counting.rows import RowBlock, Rows
from striate.data.storage import to_numbers
from striate.data.table import Table
from striate.display.sheet import figure
from striate.errors import StriateError, listing
from striate.measures.missing_codes import without_codes
from striate.measures.questions.question import amount_column, as_observed, observing, read_amounts
from striate.measures.questions.ratio import Ratio
from striate.measures.questions.survival import Survival
from striate.measures.questions.tally import Tally, quotient
from striate.measures.target import Target, TargetColumn, TargetReader, read_target
from striate.options.comparison import CompareOptions
from striate.sampling.design import Design, signal_of, with_design
from striate.wording import count_of

MAX_SIZE = 1e100  # So that squares stay within the doubles.


@dataclass(frozen=True)
class Sample:
    """A row has observed (y, x, tame, g). A group's figure is its sum of y over its sum of x.

    `tame` is y with far outliers clipped, for searching. `g` is 0 or 1. Without a `metric`, y is 0.
    `levels` are the groups' figures by `tame`. `exposure` is the sum of x, and `share` the second group's share of it.
    `design` is that of the target, and `assignment` that of the group.
    """

    rows: Rows
    metric: Metric | None
    levels: Floats
    exposure: float
    share: float
    notes: tuple[str, ...]
    design: Design = field(default_factory=Design)
    assignment: Design = field(default_factory=Design)

    @property
    def table(self) -> Table:
        return self.rows.table

    @cached_property
    def weight_unit(self) -> float:
        """The weight, as the user gave it, that counts as 1 here."""
        if (name := self.table.options.weights) is None:
            return 1.0
        return self.table.blocks.reduce(
            lambda block: float(to_numbers(block.read([name]).column(0), name).floats().max(initial=0)), max
        )

    @property
    def of_group(self) -> Target:
        """The group as a binary target."""
        rows = _with_outcomes(self.rows, lambda y, x, tame, g: [g])
        return Target((TargetColumn("group", "binary", "the group"),), rows, design=self.assignment)

    def among(self, rows: Rows) -> Sample:
        return replace(self, rows=rows)

    def without(self, names: Collection[str]) -> Sample:
        return self.among(Rows(self.table.without(names), self.rows.shards))

    def with_design(self, reserved: Sequence[str]) -> Sample:
        """Units are looked for once, by what the groups leave of the target and by the group itself."""
        (first, second), start = self.levels, 0 if self.metric else 1
        rows = _with_outcomes(
            self.rows, lambda y, x, tame, g: [tame - x * np.where(g, second, first), g][start:]
        )
        rows, found = with_design(rows, reserved)
        if not found.candidates:
            return self
        # A change between two periods is what is asked about, and must not be put down to drift.
        units = tuple(own for own in found.candidates if not own.grouping.is_time)
        assignment = Design(units).fitted(_with_outcomes(rows, lambda y, x, tame, g: [g]))
        design = refitted(Target((), rows), found) if self.metric else assignment
        return replace(self, rows=rows, design=design, assignment=assignment)


def read_sample(groups: Groups, options: CompareOptions) -> Sample:
    target, metric = _read_amounts(groups.table, options)
    of_rows = groups.of_rows

    def grouped(shard: RowBlock) -> RowBlock:
        g = of_rows(shard.block)
        return replace(shard.keeping(g >= 0), observed=(*shard.observed[:3], (g == 1).astype(float)))

    rows, notes = target.rows.map(grouped), target.notes
    if left_out := target.rows.count - rows.count:
        notes = (*notes, f"Left out {count_of(left_out, 'row')} in neither group, for a missing value.")
    sums = Tally.of(rows).sums(lambda y, x, tame, g: [x - x * g, x * g, tame - tame * g, tame * g])[:, 0]
    exposures, levels = sums[:2], quotient(sums[2:], sums[:2])
    for name, exposure in zip(groups.names, exposures, strict=True):
        if not exposure > 0:
            cause = f"Check `by`, {groups.by}," if groups.by else "Check that table,"
            raise StriateError(f"The group {name!r} has no rows to compare. {cause} and any filters.")
    share = float(exposures[1] / exposures.sum())
    return Sample(rows, metric, levels, float(exposures.sum()), share, notes)


def refitted(target: Target, design: Design) -> Design:
    """The same clusters, with the correlations of this target's first outcome."""
    if not design.candidates:
        return design
    return Design(design.candidates, signal_of(0, target.sample[:, 0])).fitted(target.rows)


def _with_outcomes(rows: Rows, outcomes: Callable[..., list[Floats]]) -> Rows:
    return rows.map(lambda shard: replace(shard, outcomes=np.stack(outcomes(*shard.observed), axis=1)))


def _read_amounts(table: Table, options: CompareOptions) -> tuple[Target, Metric | None]:
    """A target whose observed values start with (y, x, tame)."""
    if options.target is None:

        def blank(shard: RowBlock) -> RowBlock:
            zeros = np.zeros(shard.block.rows)
            return replace(shard, observed=(zeros, zeros + 1, zeros))

        return Target((), Rows.of(table).map(blank)), None
    if options.per is not None:
        target = Ratio(target=options.target, per=options.per, positive=options.positive).read(table)
        return _unweighted(target, table), Metric(name="ratio", label=target.columns[0].label)
    if options.event is not None:
        target = Survival(target=options.target, event=options.event, positive=options.positive).amounts(
            table
        )
        event = target.columns[1]
        rows = target.rows.map(
            lambda shard: replace(shard, observed=tuple(shard.observed[at] for at in (1, 3, 1)))
        )
        label = event.name if event.positives[0] == 1 else event.label
        return replace(target, rows=rows), Metric(name="hazard", label=label)

    if options.total:  # Two prices are amounts, and not classes.
        reader = TargetReader(table, [options.target])
        target = read_amounts(reader, (amount_column(reader, 0, "target", options.positive),))
    else:
        target = as_observed(without_codes(read_target(table, [options.target], options.positive, "numbers")))
    [column], spread = target.columns, target.spread
    if column.kind not in ("binary", "numeric"):
        raise StriateError(
            f"The target {column.name!r} holds classes, such as {listing(column.levels, 4)}. Name one with "
            "`positive`, or leave `target` out to see how all columns differ."
        )
    if (size := max(-spread.low[0], spread.high[0])) and not 1 / MAX_SIZE < size < MAX_SIZE:
        raise StriateError(
            f"{column.label!r} reaches {size:.3g} in size, and a comparison needs between {1 / MAX_SIZE:g} and "
            f"{MAX_SIZE:g}. Give it in another unit, or leave such rows out with `drop_rows`."
        )
    low, high = spread.low_fence[0], spread.high_fence[0]
    if low > spread.low[0] or high < spread.high[0]:
        note = (
            f"For the search, far outliers of the target count as if between {figure(low)} and {figure(high)}. "
            "The means shown are the true ones."
        )
        target = replace(target, notes=(*target.notes, note))
    metric = Metric(
        name="rate" if column.kind == "binary" else "mean",
        label=column.label,
        is_total=options.total,
        deviation=float(np.sort(target.sample[:, 0].clip(low, high)).std()),
    )
    return observing(target, lambda y: [np.ones(len(y)), y.clip(low, high)]), metric


def _unweighted(target: Target, table: Table) -> Target:
    """With the table's own weights, and not those of a question's residuals."""
    shards = target.rows.shards.map(lambda shard: replace(shard, weights=shard.block.weights))
    return replace(target, rows=Rows(table, shards))
