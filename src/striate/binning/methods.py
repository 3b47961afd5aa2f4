"""All binnings by name. A new one is a function in a file of its own, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from striate.binning.best_interval import best_interval
from striate.binning.equal import equal_frequency, equal_width, on_even_grid
from striate.binning.flexi import flexi
from striate.binning.histogram import ColumnHistogram
from striate.binning.options import BinningOptions
from striate.counting.sums import Sums
from striate.data.column import MOST_BINS
from striate.data.table import Table
from striate.errors import StriateError, check_choice, listing
from striate.measures.measure import MeasureKind
from striate.measures.problem import Problem, pose, prepare_table
from striate.measures.target import Target
from striate.rules.selectors import Pattern


@dataclass(frozen=True)
class Method:
    """`cut` takes a histogram of two or more micro bins and the `bins` option, and gives the codes to cut at."""

    cut: Callable[[ColumnHistogram, int | None], list[int]]
    takes_bins: bool = False
    micro_bins: int = MOST_BINS
    fits: Callable[[Target], bool] = lambda target: True
    recode: Callable[[Table, int | None], Table] | None = None


METHODS = {
    "best-interval": Method(best_interval),
    "flexi": Method(flexi, takes_bins=True),
    "equal-frequency": Method(equal_frequency, takes_bins=True),
    "equal-width": Method(equal_width, takes_bins=True, recode=on_even_grid),
}


def pose_for_binning(
    data: Any, options: BinningOptions, preferred: tuple[str, ...]
) -> tuple[Target, MeasureKind]:
    """Like `pose`, on a table that is encoded as the binning needs, and for a target that it fits."""
    check_choice("binning", options.binning, METHODS)
    method = METHODS[options.binning]
    if options.bins and not method.takes_bins:
        takers = [name for name, other in METHODS.items() if other.takes_bins]
        raise StriateError(
            f"The binning {options.binning!r} takes no `bins`. Leave it out, or use {listing(takers)}."
        )
    table = prepare_table(data, options)
    target, kind = pose(method.recode(table, options.bins) if method.recode else table, options, preferred)
    if not method.fits(target):
        fitting = [name for name, other in METHODS.items() if other.fits(target)]
        raise StriateError(
            f"The binning {options.binning!r} does not fit {target}. Use {listing(fitting, 12)}."
        )
    return target, kind


def bin_bounds(
    problem: Problem, pattern: Pattern, place: int, histogram: Sums, options: BinningOptions
) -> list[int]:
    """The codes that bound an ordered column's bins within a pattern, given the pattern's histogram."""
    method = METHODS[options.binning]
    micro_bins = MOST_BINS if method.recode else options.micro_bins or method.micro_bins
    column = ColumnHistogram.within(problem, pattern, place, histogram, micro_bins)
    return [0, *(method.cut(column, options.bins) if len(column) > 1 else ()), column.column.bins]
