"""Figures as positions on a chart, so that the page need not know which question they answer."""

from collections.abc import Sequence

import numpy as np

from striate.display.sheet import figure
from striate.measures.estimate import Estimate
from striate.measures.presentation import Presentation
from striate.workbench import answers

type Points = list[list[float]]


def marks(
    estimates: Sequence[Estimate], usual: float | None, is_logarithmic: bool
) -> list[answers.Mark | None]:
    """The scale holds every figure. An interval that reaches far beyond them all is cut off."""
    if usual is None or not estimates:
        return [None] * len(estimates)
    numbers = np.array([[usual, own.value, *(own.interval or [own.value] * 2)] for own in estimates], float)
    with np.errstate(divide="ignore", invalid="ignore"):
        numbers = np.log(numbers) if is_logarithmic else numbers
    if not len(known := numbers[np.isfinite(numbers[:, 1])]):
        return [None] * len(estimates)
    reach = np.ptp(known[:, :2]) or 1
    low, high = (
        max(np.nanmin(known), known[:, :2].min() - reach),
        min(np.nanmax(known), known[:, :2].max() + reach),
    )
    shares = ((numbers - low) / (high - low or 1)).clip(0, 1).round(4).tolist()
    return [
        answers.Mark(usual=own[0], value=own[1], low=own[2], high=own[3]) if np.isfinite(own).all() else None
        for own in shares
    ]


def curves(
    words: Presentation, estimates: Sequence[Estimate]
) -> tuple[answers.CurvesView | None, list[Points]]:
    """What the charts share, and each estimate's own points."""
    axes, overall = words.curve_axes, words.overall
    if axes is None or not overall.curve:
        return None, [[] for _ in estimates]
    usual, *own = (np.reshape(one.curve, (-1, 2)) for one in (overall, *estimates))
    points = np.concatenate([usual, *own])
    if axes.is_against_diagonal:
        points = usual = np.array([[points.min()] * 2, [points.max()] * 2])
    low, high = points.min(axis=0), points.max(axis=0)
    usual_shares, *shares = (
        ((curve - low) / np.where(high > low, high - low, 1)).round(4).tolist() for curve in (usual, *own)
    )

    def ends(axis: int, is_share: bool) -> list[str]:
        return [f"{end[axis]:.0%}" if is_share else figure(end[axis]) for end in (low, high)]

    view = answers.CurvesView(
        across=axes.across,
        up=axes.up,
        across_ends=ends(0, axes.is_share and low[0] >= 0 and high[0] <= 1),
        up_ends=ends(1, axes.is_share),
        usual=usual_shares,
        usual_name="As predicted" if axes.is_against_diagonal else "All active rows",
    )
    return view, shares
