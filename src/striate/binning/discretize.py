"""`striate.discretize`."""

from itertools import pairwise
from typing import Any

from striate.binning.histogram import Scope
from striate.binning.methods import METHODS, bin_bounds, resolve_for_binning
from striate.binning.result import Bin, BinnedColumn, Binning, Outline
from striate.data.verb import verb
from striate.errors import listing
from striate.measures.finding import TargetInfo
from striate.measures.problem import MEASURES, Problem
from striate.measures.profiles import figures_of
from striate.measures.target import Target
from striate.options.search import BinningOptions
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern, Selector, code_range, to_condition
from striate.runtime.progress import report


@verb(BinningOptions)
def discretize(data: Any, options: BinningOptions) -> Binning:
    """Cut each numeric, date and ordinal column into the bins that best show the target."""
    target, kind = resolve_for_binning(data, options, preferred=("wracc", "zscore"))
    if options.measure is None and METHODS[options.binning].is_scored and _has_far_outliers(target):
        kind = MEASURES["contrast"]  # It clips them, where the z-score would give them a bin in every column.
    target = target.with_design()
    problem = Problem.of(target, kind.fit(target))
    table, root = problem.table, problem.builder.root
    ordered = [index for index, column in enumerate(table.columns) if column.is_ordered]

    scope = Scope(problem, (), root)
    selectors, outlines = [], []
    for done, index in enumerate(ordered):
        report("Binning", done, len(ordered))
        bounds = bin_bounds(scope, index, options)
        outlines.append(Outline.of(table.columns[index], scope.present(root, index).rows, bounds))
        if root.rows[table.offsets[index + 1] - 1]:
            bounds.append(bounds[-1] + 1)  # The missing code follows the others.
        selectors += [Selector(index, code_range(start, stop)) for start, stop in pairwise(bounds)]

    patterns: list[Pattern] = [(selector,) for selector in selectors]
    overall, *bin_figures = figures_of(target, [(), *patterns])
    qualities = problem.measure.qualities(problem.builder, patterns).tolist()
    target_info = TargetInfo.of(problem, overall)
    bins: dict[int, list[Bin]] = {index: [] for index in ordered}
    for selector, quality, figures in zip(selectors, qualities, bin_figures, strict=True):
        rule = Rule.on(table, [to_condition(table.columns[selector.column], selector, tiling=True)])
        bins[selector.column].append(Bin(rule=rule, quality=quality, **dict(figures)))

    notes = problem.notes + target.design.notes
    if unordered := [column.name for column in table.columns if not column.is_ordered]:
        notes.append(f"Not binned, as their values have no order: {listing(unordered, 20)}.")
    columns = tuple(
        BinnedColumn(name=table.columns[index].name, bins=tuple(bins[index]), histogram=outline)
        for index, outline in zip(ordered, outlines, strict=True)
    )
    return Binning(
        rows=overall.size,
        unit=target.design.unit,
        notes=notes,
        target_info=target_info,
        binning=options.binning,
        columns=columns,
    )


def _has_far_outliers(target: Target) -> bool:
    if target.has_residuals or not target.is_one("numeric"):
        return False
    spread = target.spread
    return bool(spread.low < spread.low_fence or spread.high > spread.high_fence)
