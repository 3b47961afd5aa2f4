"""A small chart on each line of a plot: the curve of that line's rows, beside a dashed one to compare it with."""

from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes

from striate.arrays import Floats
from striate.display.figures import label
from striate.display.rendering import HIGH_COLOUR, LOW_COLOUR
from striate.display.sheet import figure
from striate.measures.presentation import Presentation
from striate.measures.profiles import Figures

_HEIGHT = 0.8


def draw_curves(axes: Axes, sets: Sequence[Figures], presentation: Presentation) -> None:
    """All charts have the same scales. The dashed curve is that of all rows, or else the diagonal."""
    assert presentation.curve_axes
    across, up, is_share, is_against_diagonal = presentation.curve_axes
    up += "; dashed: as predicted" if is_against_diagonal else "; dashed: all rows"
    curves = [np.reshape(own.estimate.curve, (-1, 2)) for own in sets]
    if not len(points := np.concatenate(curves)):
        return
    usual = np.array([[points.min()] * 2, [points.max()] * 2]) if is_against_diagonal else curves[0]
    low, high = (function(np.append(points[:, 1], usual[:, 1])) for function in (np.min, np.max))

    def heights(line: int, values: Floats) -> Floats:
        return np.asarray(line + _HEIGHT * (0.5 - (values - low) / (high - low or 1)))

    for line, (own, curve) in enumerate(zip(sets, curves, strict=True)):
        is_low = (own.estimate.value or 0) < (presentation.usual or 0)
        colour = "0.4" if line == 0 else LOW_COLOUR if is_low else HIGH_COLOUR
        axes.plot(usual[:, 0], heights(line, usual[:, 1]), "--", color="0.4", linewidth=0.8)
        marker = "." if is_against_diagonal else ""
        axes.plot(curve[:, 0], heights(line, curve[:, 1]), color=colour, linewidth=1.6, marker=marker)
        for value in (low, high):
            axes.annotate(
                f"{value:.0%}" if is_share else figure(value),
                (1, heights(line, value)),
                (2, 0),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                va="bottom" if value == low else "top",
                size=6.5,
                color="0.4",
            )
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel(f"{label(across, 28)}\n{label(up, 50)}", size=9)
