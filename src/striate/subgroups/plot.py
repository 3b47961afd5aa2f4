"""Subgroups as lines of a chart: each rule, and beside it how every target differs from all rows."""

from collections.abc import Sequence
from textwrap import wrap

import numpy as np
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR, LOW_COLOUR
from striate.display.sheet import percent
from striate.measures.finding import ShownTarget
from striate.measures.profiles import Profile
from striate.rules.conditions import spell
from striate.subgroups.result import Subgroup, Subgroups

MAX_SUBGROUPS, MAX_TARGETS = 20, 6
_LETTERS_A_LINE, _MAX_LINES = 52, 6
_BLANK = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
_CLASS_COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")


def plot_subgroups(found: Subgroups) -> Figure:
    sheet, shown, targets = found.sheet(), found[:MAX_SUBGROUPS], found.target_info.targets
    title = label(sheet.title, 90)
    if not shown:
        page = new_figure(8, 1.2)
        page.suptitle(f"{title}\n{sheet.below[0]}", size=11)
        return page

    indices = _most_different(found)[:MAX_TARGETS]
    cut_short = [f"the first {len(shown)} of {len(found):,} subgroups"] * (len(shown) < len(found))
    cut_short += [f"the {len(indices)} of {len(targets)} targets that differ most"] * (
        len(indices) < len(targets)
    )
    draws = {"binary": _draw_means, "numeric": _draw_distributions}
    panels = [(index, draws.get(targets[index].column.kind, _draw_classes)) for index in indices]
    if found.target_info.sole_mean and targets[0].edges:
        panels.insert(0, (0, _draw_means))

    texts = [f"all {found.rows:,} rows", *(_rule_text(subgroup, found.rows) for subgroup in shown)]
    lines = max(text.count("\n") + 1 for text in texts)
    page = new_figure(4.2 + min(3.2 * len(panels) + 2.5, 11), 1.6 + len(texts) * (0.16 * lines + 0.16))
    page.suptitle(title + (f" ({', '.join(cut_short)})" if cut_short else ""), size=12)
    grid = page.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (index, draw) in zip(grid, panels, strict=True):
        target = targets[index]
        draw(axes, target, [target.overall, *(subgroup.profiles[index] for subgroup in shown)])
        if draw is _draw_means and found.holdout:
            held_out = [found.holdout, *(subgroup.holdout for subgroup in shown if subgroup.holdout)]
            _draw_held_out(axes, [figures.profiles[index] for figures in held_out])
        axes.tick_params(labelsize=8)
        axes.tick_params(axis="y", length=0, labelsize=9)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.hlines(
            np.arange(len(shown)) + 0.5, 0, 1, "0.9", linewidth=0.6, transform=axes.get_yaxis_transform()
        )
    grid[0].set_yticks(range(len(texts)), texts)
    grid[0].set_ylim(len(texts) - 0.5, -0.5)
    return page


def _most_different(found: Subgroups) -> list[int]:
    def difference(index: int) -> float:
        target = found.target_info.targets[index]
        return sum(max(target.differences(group.profiles[index]))[0] for group in found[:MAX_SUBGROUPS])

    return sorted(range(len(found.target_info.targets)), key=difference, reverse=True)


def _rule_text(subgroup: Subgroup, rows: int) -> str:
    """Conditions share a line if they fit, and only a very long one is broken."""
    lines = [""]
    for index, condition in enumerate(subgroup.rule.conditions):
        text = f"and {condition}" if index else str(condition)
        if len(lines[-1]) + len(text) < _LETTERS_A_LINE:
            lines[-1] = f"{lines[-1]} {text}".strip()
        else:
            lines += wrap(text, _LETTERS_A_LINE, break_on_hyphens=False)
    lines = [line for line in lines if line]
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES - 1 :] = [lines[_MAX_LINES - 1] + " …"]
    return "\n".join([*map(label, lines), f"({subgroup.size:,} rows, {percent(subgroup.size / rows)})"])


def _colour(profile: Profile, overall: Profile) -> str:
    if profile is overall:
        return "0.4"
    return LOW_COLOUR if (profile.mean or 0) < (overall.mean or 0) else HIGH_COLOUR


def _draw_means(axes: Axes, target: ShownTarget, profiles: Sequence[Profile]) -> None:
    axes.axvline(target.overall.mean or 0, color="0.4", linestyle="--", linewidth=0.8)
    for line, profile in enumerate(profiles):
        colour, mean = _colour(profile, target.overall), profile.mean or 0
        axes.plot(profile.interval or [], [line] * len(profile.interval or ()), color=colour, linewidth=2)
        axes.plot(mean, line, "o", color=colour, markersize=5)
        axes.annotate(
            target.level(mean),
            (mean, line),
            (0, 5),
            textcoords="offset points",
            ha="center",
            size=8,
            bbox=_BLANK,
        )
    axes.margins(x=0.12)
    axes.locator_params(axis="x", nbins=4)
    if target.column.kind == "binary":
        low, high = axes.get_xlim()
        axes.set_xlim(max(low, -0.04), min(high, 1.04))
        axes.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    axes.set_xlabel(f"{label(target.column.label, 28)}\n{target.noun}, 95% interval", size=9)


def _draw_held_out(axes: Axes, profiles: Sequence[Profile]) -> None:
    for line, profile in enumerate(profiles):
        axes.plot(
            profile.interval or [], [line + 0.22] * len(profile.interval or ()), color="0.2", linewidth=1
        )
    means = np.array([profile.mean for profile in profiles], float)
    axes.plot(means, np.arange(len(means)) + 0.22, "o", color="0.2", markerfacecolor="white", markersize=5)
    axes.autoscale(axis="x")
    axes.set_xlabel(f"{axes.get_xlabel()}; hollow: held out", size=9)


def _draw_distributions(axes: Axes, target: ShownTarget, profiles: Sequence[Profile]) -> None:
    """Each subgroup's histogram under the outline of all rows', on one scale within a line."""
    usual, edges = np.array(target.overall.shares), np.array(target.edges)
    for line, profile in enumerate(profiles):
        shares, floor = np.array(profile.shares), line + 0.45
        scale = 0.85 / max(shares.max(), usual.max())
        axes.stairs(
            floor - scale * shares,
            edges,
            baseline=floor,
            fill=True,
            color=_colour(profile, target.overall),
            alpha=0.6,
        )
        axes.stairs(floor - scale * usual, edges, baseline=floor, color="0.2", linewidth=0.7)
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel(f"{label(target.column.label, 28)}\noutline: all rows", size=9)


def _draw_classes(axes: Axes, target: ShownTarget, profiles: Sequence[Profile]) -> None:
    """The classes that are largest in any line have colours, and the rest share grey."""
    shares = np.array([profile.shares for profile in profiles])
    named = np.sort(np.argsort(-shares.max(axis=0), kind="stable")[: len(_CLASS_COLOURS)])
    is_ordinal = target.column.kind == "ordinal"
    colours = colormaps["viridis"](np.linspace(0.25, 1, len(named))) if is_ordinal else _CLASS_COLOURS
    parts = [
        (label(spell(target.column.levels[index]), 22), shares[:, index], colour)
        for index, colour in zip(named, colours, strict=False)
    ]
    if rest := shares.shape[1] - len(named):
        parts.append((f"{rest:,} more", 1 - shares[:, named].sum(axis=1), "0.75"))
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
