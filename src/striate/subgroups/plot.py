"""Sets of rows as lines of a chart: each rule, and beside it how its figure differs from that of all rows."""

import re
from collections.abc import Sequence
from functools import partial
from textwrap import fill, wrap
from typing import NamedTuple

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR, LOW_COLOUR
from striate.display.sheet import percent
from striate.measures.finding import MeanPresentation, ShownTarget, TargetInfo
from striate.measures.presentation import Panel, Presentation
from striate.measures.profiles import Figures, plain_estimate
from striate.rules.conditions import spell
from striate.wording import count_of, rule_lines

MAX_SUBGROUPS, MAX_TARGETS = 20, 6
_LETTERS_A_LINE, _MAX_LINES = 52, 6
_BLANK = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
_CLASS_COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")


class Line(NamedTuple):
    """`other` holds the same rule's figures on other rows, such as held-out ones."""

    number: int | None
    text: str
    figures: Figures
    other: Figures | None = None


def plot_lines(
    title: str,
    target_info: TargetInfo,
    rows: int,
    lines: Sequence[Line],
    noun: str = "subgroups",
    other: Figures | None = None,
    other_name: str = "held out",
) -> Figure:
    """`other` holds the overall figures of the other rows. Without lines, the title is all there is."""
    if not lines:
        page = new_figure(8, 1.2)
        page.suptitle("\n".join(fill(label(line, 300), 90) for line in title.split("\n", 1)), size=11)
        return page

    presentation, targets = target_info.presentation, target_info.targets
    count = sum(line.number is not None for line in lines)
    cut_short = [f"the first {MAX_SUBGROUPS} of {count:,} {noun}"] * (count > MAX_SUBGROUPS)
    overall = target_info.figures(rows)
    shown = [Line(None, "all rows", overall, other), *(lines[:MAX_SUBGROUPS] if cut_short else lines)]
    sets, panels = [line.figures for line in shown], list(presentation.panels)
    if presentation.usual is not None:
        others = [line.other for line in shown]
        panels.insert(0, partial(_draw_estimates, presentation, others, other_name))
    if presentation.shows_profiles:
        indices = _most_different(targets, sets)[:MAX_TARGETS]
        cut_short += [f"the {MAX_TARGETS} of {len(targets)} targets that differ most"] * (
            len(targets) > MAX_TARGETS
        )
        panels += [panel for index in indices if (panel := _profile_panel(target_info, index))]

    texts = [_line_text(line, rows) for line in shown]
    height = max(5 if presentation.panels else 0, *(text.count("\n") + 1 for text in texts))
    page = new_figure(4.2 + min(3.2 * len(panels) + 2.5, 11), 1.6 + len(texts) * (0.16 * height + 0.16))
    page.suptitle(label(title, 90) + (f" ({', '.join(cut_short)})" if cut_short else ""), size=12)
    grid = page.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, draw in zip(grid, panels, strict=True):
        draw(axes, sets)
        axes.tick_params(labelsize=8)
        axes.tick_params(axis="y", length=0, labelsize=9)
        axes.spines[["top", "right", "left"]].set_visible(False)
        between = np.arange(len(shown) - 1) + 0.5
        axes.hlines(between, 0, 1, "0.9", linewidth=0.6, transform=axes.get_yaxis_transform())
    grid[0].set_yticks(range(len(texts)), texts)
    grid[0].set_ylim(len(texts) - 0.5, -0.5)
    return page


def _most_different(targets: Sequence[ShownTarget], sets: Sequence[Figures]) -> list[int]:
    def difference(index: int) -> float:
        return sum(max(targets[index].differences(own.profiles[index]), default=[0])[0] for own in sets)

    return sorted(range(len(targets)), key=difference, reverse=True)


def _profile_panel(target_info: TargetInfo, index: int) -> Panel | None:
    """None for a sole rate, which its estimate says all of."""
    target = target_info.targets[index]
    if target.column.kind != "binary":
        return partial(
            _draw_distributions if target.column.kind == "numeric" else _draw_classes, target, index
        )
    if target_info.sole_mean:
        return None
    alone = MeanPresentation(target.column.label, plain_estimate([target.overall]), (target,))
    return lambda axes, sets: _draw_estimates(
        alone, [], "", axes, [Figures(size=own.size, profiles=(own.profiles[index],)) for own in sets]
    )


def _line_text(line: Line, rows: int) -> str:
    size = line.figures.size
    whole = rule_lines(line.text if line.number is None else f"#{line.number}  {line.text}", _LETTERS_A_LINE)
    lines = [piece for text in whole for piece in wrap(text, _LETTERS_A_LINE, break_on_hyphens=False)]
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES - 1 :] = [lines[_MAX_LINES - 1] + " …"]
    return "\n".join([*map(label, lines), f"({count_of(size, 'row')}, {percent(size / rows)})"])


def _colour(line: int, value: float | None, usual: float | None) -> str:
    return "0.4" if line == 0 else LOW_COLOUR if (value or 0) < (usual or 0) else HIGH_COLOUR


def _draw_estimates(
    presentation: Presentation,
    others: Sequence[Figures | None],
    other_name: str,
    axes: Axes,
    sets: Sequence[Figures],
) -> None:
    axes.axvline(presentation.usual or 0, color="0.4", linestyle="--", linewidth=0.8)
    for line, figures in enumerate(sets):
        if (value := figures.estimate.value) is None:
            continue
        colour, ends = _colour(line, value, presentation.usual), figures.estimate.interval or ()
        axes.plot(ends, [line] * len(ends), color=colour, linewidth=2)
        axes.plot(value, line, "o", color=colour, markersize=5)
        text = label(presentation.level(value))
        axes.annotate(
            text, (value, line), (0, 5), textcoords="offset points", ha="center", size=8, bbox=_BLANK
        )
    for line, other in enumerate(others):
        if other and other.estimate.value is not None:
            ends = other.estimate.interval or ()
            axes.plot(ends, [line + 0.22] * len(ends), color="0.2", linewidth=1)
            axes.plot(
                other.estimate.value, line + 0.22, "o", color="0.2", markerfacecolor="white", markersize=5
            )
    axes.margins(x=0.12)
    if presentation.is_logarithmic:
        axes.set_xscale("log", base=2)
    else:
        axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(lambda value, _: re.sub(r"\.0+(?!\d)", "", presentation.level(value)))
    hollow = f"; hollow: {other_name}" if any(others) else ""
    axes.set_xlabel(
        f"{label(presentation.label, 40)}\n{label(presentation.noun)}, 95% interval{hollow}", size=9
    )


def _draw_distributions(target: ShownTarget, index: int, axes: Axes, sets: Sequence[Figures]) -> None:
    """Each subgroup's histogram under the outline of all rows', on one scale within a line."""
    usual, edges = np.array(target.overall.shares), np.array(target.edges)
    for line, profile in enumerate(own.profiles[index] for own in sets):
        if not profile.shares:
            continue
        shares, floor = np.array(profile.shares), line + 0.45
        scale = 0.85 / max(shares.max(), usual.max())
        axes.stairs(
            floor - scale * shares,
            edges,
            baseline=floor,
            fill=True,
            color=_colour(line, profile.mean, target.overall.mean),
            alpha=0.6,
        )
        axes.stairs(floor - scale * usual, edges, baseline=floor, color="0.2", linewidth=0.7)
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel(f"{label(target.column.label, 28)}\noutline: all rows", size=9)


def _draw_classes(target: ShownTarget, index: int, axes: Axes, sets: Sequence[Figures]) -> None:
    """The classes that are largest in any line have colours, and the rest share grey."""
    shares = np.array([own.profiles[index].shares or [0] * target.column.classes for own in sets])
    named = np.sort(np.argsort(-shares.max(axis=0), kind="stable")[: len(_CLASS_COLOURS)])
    is_ordinal = target.column.kind == "ordinal"
    colours = colormaps["viridis"](np.linspace(0.25, 1, len(named))) if is_ordinal else _CLASS_COLOURS
    parts = [
        (label(spell(target.column.levels[level]), 22), shares[:, level], colour)
        for level, colour in zip(named, colours, strict=False)
    ]
    if rest := shares.shape[1] - len(named):
        parts.append((f"{rest:,} more", shares.sum(axis=1) - shares[:, named].sum(axis=1), "0.75"))
    starts, bars, panels = np.zeros(len(shares)), [], len(axes.figure.axes)
    for _, widths, colour in parts:
        bars.append(axes.barh(range(len(shares)), widths, 0.7, starts, color=colour, alpha=0.75))
        axes.bar_label(
            bars[-1],
            [f"{width:.0%}" if width >= 0.04 + 0.02 * panels else "" for width in widths],
            label_type="center",
            size=7,
        )
        starts = starts + widths
    names = [name for name, _, _ in parts]
    across = max((80 // panels) // (max(map(len, names)) + 5), 1)
    axes.legend(
        bars,
        names,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=across,
        frameon=False,
        fontsize=8,
        handlelength=1,
        columnspacing=1,
    )
    axes.set_xlim(0, 1)
    axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    axes.set_xlabel(f"{label(target.column.label, 28)}\nshare of each class", size=9)
