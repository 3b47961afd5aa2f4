"""Figures of stripes, associations and selections."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR
from striate.display.sheet import HeatMap

MAX_PLOTTED = 80
_INCHES_PER_LABEL = 0.19


def plot_heat_map(heat: HeatMap, title: str, scale: str, strongest: float = 1.0) -> Figure:
    if len(heat.columns) > MAX_PLOTTED:
        title += f" (the {MAX_PLOTTED} strongest of {len(heat.columns):,} columns)"
        heat = heat.strongest(MAX_PLOTTED)
    # A thin stripe keeps the height of its label.
    heights = np.maximum(4 * np.array(heat.shares) / (sum(heat.shares) or 1), _INCHES_PER_LABEL)
    rows, names = [label(text, 44) for text in heat.rows], [label(name, 28) for name in heat.columns]
    figure = new_figure(
        max(_INCHES_PER_LABEL * len(names), 4) + _inches_for(rows) + 1.4,
        heights.sum() + _inches_for(names) + 0.8,
    )
    axes = figure.subplots()
    axes.set_title(label(title, 100), loc="left")
    if not (rows and names):
        axes.set_axis_off()
        return figure
    bounds = np.concatenate([[0], heights.cumsum()])
    strengths = np.array(heat.strengths)
    mesh = axes.pcolormesh(
        np.arange(len(names) + 1), bounds, strengths, cmap="Blues", vmin=0, vmax=strongest, ec="white", lw=0.5
    )
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=90)
    axes.set_yticks((bounds[:-1] + bounds[1:]) / 2, rows)
    axes.invert_yaxis()
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    figure.colorbar(mesh, label=scale, pad=0.02, aspect=6 * heights.sum(), fraction=0.05)
    return figure


def plot_steps(
    names: Sequence[str], gains: Sequence[float], coverages: Sequence[float], title: str
) -> Figure:
    if len(names) > MAX_PLOTTED:
        title += f" (the first {MAX_PLOTTED})"
    labels = [label(name, 36) for name in names[:MAX_PLOTTED]]
    figure = new_figure(7 + _inches_for(labels), 1.4 + 0.24 * max(len(labels), 3))
    figure.suptitle(label(title, 100))
    left, right = figure.subplots(1, 2, sharey=True)
    positions = np.arange(len(labels))
    left.barh(positions, gains[:MAX_PLOTTED], color=HIGH_COLOUR)
    left.set_yticks(positions, labels)
    left.set(xlabel="gain when added", ylim=(max(len(labels), 1) - 0.4, -0.6))
    right.plot(100 * np.array(coverages[:MAX_PLOTTED]), positions, "o-", color=HIGH_COLOUR, clip_on=False)
    right.set(xlabel="coverage so far, %", xlim=(0, 100))
    right.grid(alpha=0.3)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _inches_for(labels: Sequence[str]) -> float:
    return 0.075 * max(map(len, labels), default=0)
