"""Each column's bins over its histogram."""

from itertools import pairwise
from math import ceil

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from striate.binning.result import BinnedColumn, Binning
from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR, LOW_COLOUR
from striate.display.sheet import figure
from striate.measures.presentation import Presentation

_MAX_PANELS = 24
_ACROSS = 3
_LETTERS_ACROSS = 46
_MISSING_X, _MISSING_WIDTH = 1.1, 0.06


def plot_binning(binning: Binning) -> Figure:
    """The columns with the best bins come first."""
    shown = sorted(binning, key=lambda column: -column.mean_quality)[:_MAX_PANELS]
    across = min(max(len(shown), 1), _ACROSS)
    down = ceil(len(shown) / across)
    page = new_figure(max(4.2 * across, 7), 2.3 * down + 0.7)
    presentation = binning.target_info.presentation
    target = None if presentation.usual is None else presentation
    title = f"Bins for {label(binning.target_info.label)} ({binning.binning})"
    if len(shown) < len(binning):
        title += f": the best {len(shown)} of {len(binning):,} columns"
    levels = (
        f"the {target.noun} in each bin, with its 95% interval; dashed, overall"
        if target
        else "each bin's quality"
    )
    page.suptitle(
        f"{title}\n" + (f"Bars: rows. Lines: {levels}." if shown else "There is no column to bin."), size=11
    )
    first = None
    for number, column in enumerate(shown, 1):
        axes = page.add_subplot(down, across, number, sharey=first)
        first = first or axes
        _draw_levels(axes, column, target)
        _draw_rows(axes, column)
    if first and not target:
        first.set_ylim(bottom=min(0, first.get_ylim()[0]))
    return page


def _draw_levels(axes: Axes, column: BinnedColumn, target: Presentation | None) -> None:
    """The x axis runs from 0 to 1 over the histogram. The bin of missing values stands beyond it."""
    bounds = np.array(column.histogram.bounds) / column.histogram.bounds[-1]
    spans = [*pairwise(bounds), (_MISSING_X - _MISSING_WIDTH, _MISSING_X + _MISSING_WIDTH)]
    overall = (target and target.usual) or 0.0
    for bin, (start, stop) in zip(column.bins, spans, strict=False):
        level = bin.estimate.value if target else bin.quality
        if level is not None:
            colour = LOW_COLOUR if level < overall else HIGH_COLOUR
            axes.plot([start, stop], [level, level], color=colour, linewidth=2.5, solid_capstyle="butt")
            if target and bin.estimate.interval:
                axes.fill_between([start, stop], *bin.estimate.interval, color=colour, alpha=0.2, linewidth=0)
    axes.vlines(bounds[1:-1], 0, 1, "0.45", linewidth=0.6, transform=axes.get_xaxis_transform(), zorder=1)
    if target:
        axes.axhline(overall, color="0.3", linestyle="--", linewidth=0.8)
        axes.yaxis.set_major_formatter(lambda level, _: target.level(level))

    ticks = _legible(list(zip(bounds.tolist(), column.histogram.labels, strict=True)))
    has_missing = column.bins[-1].is_missing
    if has_missing:
        ticks = [tick for tick in ticks if tick[0] < 0.97] + [(_MISSING_X, "missing")]
    axes.set_xticks([x for x, _ in ticks], [label(text, 20) for _, text in ticks])
    axes.set_xlim(-0.02, _MISSING_X + _MISSING_WIDTH + 0.02 if has_missing else 1.02)
    axes.set_title(
        f"{label(column.name, 28)}  (mean quality {figure(column.mean_quality)})", loc="left", size=9
    )
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_rows(axes: Axes, column: BinnedColumn) -> None:
    rows, upright = np.array(column.histogram.rows), axes.get_xaxis_transform()
    heights = 0.95 * rows / max(rows.max(), 1)
    edges = np.linspace(0, 1, len(rows) + 1)
    axes.fill_between(
        edges, np.append(heights, 0), step="post", color="0.87", linewidth=0, transform=upright, zorder=0
    )
    if (last := column.bins[-1]).is_missing:
        count = f"{last.size:,}\nrows"
        axes.text(_MISSING_X, 0.85, count, transform=upright, ha="center", size=8, color="0.4")


def _legible(ticks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """As many as do not overlap, cuts before ends."""
    kept: list[tuple[float, str]] = []
    for x, text in [*ticks[1:-1], ticks[0], ticks[-1]]:
        if text and all(
            abs(x - at) * _LETTERS_ACROSS > (len(text) + len(other)) / 2 + 1 for at, other in kept
        ):
            kept.append((x, text))
    return kept
