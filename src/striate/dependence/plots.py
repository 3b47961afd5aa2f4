"""Figures of stripes, associations and selections."""

import re
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from striate.dependence.directions import Direction, legend, strips
from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR, band_colour
from striate.display.sheet import HeatMap

MAX_PLOTTED = 80
_INCHES_PER_LABEL = 0.19
_MAX_STRIPS, _STRIP_INCHES = 30, 8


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


def plot_directions(
    directions: Sequence[Direction], scores: Sequence[float], score: str, title: str
) -> Figure:
    """A strip for each column, beside a bar of its score. Wide bands name their bucket and its figure."""
    if len(directions) > _MAX_STRIPS:
        title += f" (the first {_MAX_STRIPS})"
    directions = directions[:_MAX_STRIPS]
    has_classes = len({own.label for own in directions}) > 1
    labels = [label(own.column, 36) + f"\n{label(own.label, 36)}" * has_classes for own in directions]
    margin = _inches_for([line for text in labels for line in text.splitlines()])
    figure = new_figure(_STRIP_INCHES + 2 + margin, 1.3 + 0.45 * len(labels))
    figure.suptitle(label(title, 100))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[_STRIP_INCHES, 1.6])
    for row, (own, (bands,)) in enumerate(zip(directions, strips(directions), strict=True)):
        widths = np.array([band.share for band in bands])
        starts, colours = widths.cumsum() - widths, [band_colour(band.strength) for band in bands]
        left.barh(row, widths, 0.85, starts, color=colours, edgecolor="white", linewidth=0.6)
        for start, width, bucket in zip(starts, widths, own.buckets, strict=True):
            level, room = own.level(bucket.estimate.value), int(width * _STRIP_INCHES / 0.064)
            values = re.sub(" <=  <=? ", "–", bucket.text.replace(own.column, "")).strip(" =")
            if len(level) <= room:
                text = f"{label(values, room)}\n{level}" if len(values) <= room or room > 14 else level
                left.text(start + width / 2, row, text, ha="center", va="center", size=7)
    left.set_yticks(range(len(labels)), labels)
    left.set(xlim=(0, 1), ylim=(len(labels) - 0.5, -0.5), xticks=[])
    left.set_xlabel(
        f"{label(legend(directions), 130)}\nBlue is above the overall figure, and orange below.", size=9
    )
    left.spines[:].set_visible(False)
    right.barh(range(len(labels)), scores[:_MAX_STRIPS], 0.5, color="0.6")
    right.set_xlabel(score, size=9)
    right.spines[["top", "right"]].set_visible(False)
    for axes in (left, right):
        axes.tick_params(axis="y", length=0)
    return figure


def _inches_for(labels: Sequence[str]) -> float:
    return 0.075 * max(map(len, labels), default=0)
