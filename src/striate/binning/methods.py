"""All binnings by name. A new one is a function from a histogram to its cuts, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import Any

import numpy as np

from striate.binning import baselines
from striate.binning.flexi import best_interval, flexi, flexi_total
from striate.binning.histogram import ColumnHistogram, Scope
from striate.binning.optimal_partition import even_bounds
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import Rows
from striate.data.column import MAX_BINS
from striate.data.table import Table
from striate.errors import StriateError, check_choice, listing
from striate.measures.measure import MeasureKind
from striate.measures.problem import prepare_table, resolve_target
from striate.measures.target import Target
from striate.options.search import BinningOptions


def _coarsened(table: Table, options: BinningOptions) -> Table:
    """The table with `micro_bins` of about equal weight, for searches that work on its codes directly."""
    if (micro_bins := options.micro_bins) is None:
        return table
    nothing = Statistics(np.zeros(1), lambda shard: np.zeros((shard.block.rows, 1)))
    weights, columns = HistogramBuilder.of(Rows.of(table), nothing).root.weight, []
    for column, first in zip(table.columns, table.offsets.tolist(), strict=False):
        if column.type.has_edges and column.bins > micro_bins:
            starts = even_bounds(weights[first : first + column.bins], micro_bins)[1:-1]
            columns.append(replace(column, edges=column.edges[starts - 1], distinct=None, middles=None))
    return table.recoded(columns) if columns else table


@dataclass(frozen=True)
class Method:
    """One way to cut a column into bins.

    `cut` takes a histogram of two or more micro bins and the `bins` option, and gives the codes to cut at.
    `is_scored` says that the cuts depend on the measure. `prepare` may encode the table anew, or refuse it.
    A method that `merges` gets at most as many micro bins as the option says. `micro_bins` is that option's
    default, and `max_micro_bins` limits it, given the count of rows.
    """

    cut: Callable[[ColumnHistogram, int | None], list[int]]
    takes_bins: bool = False
    is_scored: bool = False
    merges: bool = True
    micro_bins: int = MAX_BINS
    max_micro_bins: Callable[[float], int] = lambda rows: MAX_BINS
    fits: Callable[[Target], bool] = lambda target: True
    prepare: Callable[[Table, BinningOptions], Table] = lambda table, options: table


METHODS = {
    "best-interval": Method(best_interval, is_scored=True, prepare=_coarsened),
    "flexi": Method(flexi, takes_bins=True, is_scored=True),
    "flexi-total": Method(flexi_total, takes_bins=True, is_scored=True, micro_bins=20),
    "equal-frequency": Method(baselines.equal_frequency, takes_bins=True),
    "equal-width": Method(
        baselines.equal_width, takes_bins=True, merges=False, prepare=baselines.on_even_grid
    ),
    "mdl": Method(baselines.mdl, fits=lambda target: target.is_one("binary", "nominal", "ordinal")),
    "mdl-histogram": Method(baselines.mdl_histogram),
    "ipd": Method(
        baselines.ipd, max_micro_bins=lambda rows: ceil(sqrt(rows)), prepare=baselines.checked_for_ipd
    ),
    "roc": Method(
        best_interval, is_scored=True, fits=lambda target: target.is_one("binary"), prepare=_coarsened
    ),
}


def resolve_for_binning(
    data: Any, options: BinningOptions, preferred: tuple[str, ...], derived: bool = False
) -> tuple[Target, MeasureKind]:
    """Like `resolve_target`, on a table that is encoded as the binning needs, and for a target that it fits."""
    check_choice("binning", options.binning, METHODS)
    method = METHODS[options.binning]
    if options.bins and not method.takes_bins:
        takers = [name for name, other in METHODS.items() if other.takes_bins]
        raise StriateError(
            f"The binning {options.binning!r} takes no `bins`. Leave it out, or use {listing(takers)}."
        )
    table = method.prepare(prepare_table(data, options, derived), options)
    target, kind = resolve_target(table, options, preferred)
    if not method.fits(target):
        fitting = [name for name, other in METHODS.items() if other.fits(target)]
        raise StriateError(
            f"The binning {options.binning!r} does not fit {target}. Use {listing(fitting, 12)}."
        )
    return target, kind


def bin_bounds(scope: Scope, index: int, options: BinningOptions) -> list[int]:
    """The codes that bound an ordered column's bins."""
    method, histogram = METHODS[options.binning], ColumnHistogram.within(scope, index)
    if len(histogram) < 2:
        return [0, histogram.column.bins]
    if method.merges:
        default = min(method.micro_bins, scope.problem.measure.micro_bins if method.is_scored else MAX_BINS)
        wanted = options.micro_bins or max(default, options.bins or 0)
        histogram = histogram.merged(min(wanted, method.max_micro_bins(histogram.sums.rows.sum())))
    return [0, *method.cut(histogram, options.bins), histogram.column.bins]
