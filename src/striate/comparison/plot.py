"""A comparison as charts: the subgroups' differences and the waterfall, or the columns and shares that moved."""

from collections.abc import Callable, Sequence
from functools import partial
from textwrap import fill
from typing import NamedTuple

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch
lazy from matplotlib.ticker import FuncFormatter, PercentFormatter

from striate.comparison.words import Words
from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR, LOW_COLOUR
from striate.display.sheet import figure, percent
from striate.measures.estimate import Estimate
from striate.wording import rule_lines
lazy from striate.comparison.result import Comparison

_MAX_LINES, _LETTERS_A_LINE = 12, 48
_MIX_COLOUR, _RATE_COLOUR, _GREY = LOW_COLOUR, HIGH_COLOUR, "0.45"
_SLIVER = 0.005  # Of the largest step of a waterfall.


class _Panel(NamedTuple):
    """A chart with one line for each text, the first at y = 0."""

    title: str
    texts: Sequence[str]
    draw: Callable[[Axes], None]


class _Step(NamedTuple):
    text: str
    value: float
    colour: str


def plot_comparison(compared: Comparison) -> Figure:
    words = Words(compared)
    panels = (
        [_differences(words), _waterfall(words)] if compared.metric else [_columns(words), _shares(words)]
    )
    shown = [panel for panel in panels if panel]
    texts = [
        ["\n".join(map(label, rule_lines(text, _LETTERS_A_LINE)[:3])) for text in own.texts] for own in shown
    ]
    heights = [0.7 + len(own) * (0.14 + 0.15 * max(text.count("\n") + 1 for text in own)) for own in texts]
    page = new_figure(10, 0.9 + sum(heights))
    lines = [words.title, *([] if shown else words.summary)]
    page.suptitle("\n".join(fill(label(line, 300), 110) for line in lines), size=12)
    if not shown:
        return page
    grid = page.subplots(len(shown), squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel, own in zip(grid, shown, texts, strict=True):
        panel.draw(axes)
        axes.set_title(label(panel.title, 90), loc="left", size=10)
        axes.set_yticks(range(len(own)), own)
        axes.set_ylim(len(own) - 0.5, -0.5)
        axes.tick_params(labelsize=8)
        axes.tick_params(axis="y", length=0, labelsize=9)
        axes.spines[["top", "right", "left"]].set_visible(False)
    return page


def _beside(axes: Axes, text: str, x: float, line: int) -> None:
    axes.annotate(text, (x, line), (6, 0), textcoords="offset points", va="center", size=8)


def _differences(words: Words) -> _Panel | None:
    compared, subgroups = words.compared, words.compared.subgroups[:_MAX_LINES]
    if words.is_total and not subgroups:
        return None
    first, second = (own.value or 0 for own in compared.figures)
    overall = Estimate(name="difference", value=second - first) if words.is_total else compared.overall

    def draw(axes: Axes) -> None:
        axes.axvline(0, color="0.8", linewidth=0.8)
        axes.axvline(second - first, color=_GREY, linewidth=0.8, linestyle=":")
        for line, own in enumerate([overall, *((own.holdout or own).estimate for own in subgroups)]):
            if own.value is not None:
                colour = "0.1" if line else _GREY
                low, high = own.interval or (own.value, own.value)
                axes.plot([low, high], [line, line], color=colour)
                axes.plot(own.value, line, "o", color=colour)
                _beside(axes, words.change(own.value), high, line)
        axes.margins(x=0.1)
        if words.is_percent:
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:zg}"))

    title = f"The difference in the {words.noun}{', in points' * words.is_percent}, with its 95% interval"
    texts = ["all rows", *(f"#{number}  {own.text}" for number, own in enumerate(subgroups, 1))]
    return _Panel(title + " (subgroups on held-out rows)" * bool(compared.holdout and subgroups), texts, draw)


def _waterfall(words: Words) -> _Panel | None:
    compared = words.compared
    if len(compared.contributions) < 2 and not words.is_total:
        return None
    steps = [
        _Step(words.segment(own), value, colour)
        for colour, name in ((_MIX_COLOUR, "mix"), (_RATE_COLOUR, "rate"))
        for own in compared.contributions
        for value in [getattr(own, name)]
    ]
    floor = _SLIVER * max(abs(step.value) for step in steps)
    steps = [step for step in steps if abs(step.value) > floor]
    ends = [(own.total if words.is_total else own.value) or 0 for own in compared.figures]
    spell = partial(figure, digits=4) if words.is_total else words.level

    def draw(axes: Axes) -> None:
        # The ends are dots and not bars, so that the axis need not start at zero.
        for line, end in zip((0, len(steps) + 1), ends, strict=True):
            axes.plot(end, line, "o", color="0.2")
            _beside(axes, spell(end), end, line)
        reached = ends[0]
        for line, step in enumerate(steps, 1):
            axes.plot([reached, reached], [line - 1, line], color="0.6", linewidth=0.7, zorder=0)
            axes.barh(line, step.value, 0.65, reached, color=step.colour)
            _beside(axes, words.part(step.value), max(reached, reached + step.value), line)
            reached += step.value
        axes.plot([reached, reached], [len(steps), len(steps) + 1], color="0.6", linewidth=0.7, zorder=0)
        axes.use_sticky_edges = False
        axes.margins(x=0.1)
        cause = "number of rows" if words.is_total else "share"
        keys = {_MIX_COLOUR: f"mix: its {cause} changed", _RATE_COLOUR: f"rate: its {words.noun} changed"}
        _legend(axes, keys)
        if words.is_percent and not words.is_total:
            axes.xaxis.set_major_formatter(PercentFormatter(1))

    texts = [words.names[0], *(step.text for step in steps), words.names[1]]
    return _Panel("What the difference is made of", texts, draw)


def _legend(axes: Axes, keys: dict[str, str]) -> None:
    handles = [Patch(color=colour) for colour in keys]
    texts = [label(text, 32) for text in keys.values()]
    axes.legend(
        handles,
        texts,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        fontsize=8,
        frameon=False,
        borderaxespad=0,
    )


def _columns(words: Words) -> _Panel | None:
    if not (columns := words.compared.columns[:_MAX_LINES]):
        return None

    def draw(axes: Axes) -> None:
        for line, own in enumerate(columns):
            axes.barh(line, own.distance, 0.65, color=HIGH_COLOUR)
            _beside(axes, percent(own.distance), own.distance, line)
        axes.margins(x=0.1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    return _Panel("Columns that differ, by distance", [own.column for own in columns], draw)


def _shares(words: Words) -> _Panel | None:
    if not (subgroups := words.compared.subgroups[:_MAX_LINES]):
        return None

    def draw(axes: Axes) -> None:
        for line, own in enumerate(subgroups):
            shares = [group.share for group in own.groups]
            axes.barh([line - 0.17, line + 0.17], shares, 0.34, color=["0.7", HIGH_COLOUR])
            _beside(axes, " → ".join(map(percent, shares)), max(shares), line)
        axes.margins(x=0.2)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _legend(axes, dict(zip(("0.7", HIGH_COLOUR), words.names, strict=True)))

    texts = [f"#{number}  {own.text}" for number, own in enumerate(subgroups, 1)]
    return _Panel("Segments whose share changed", texts, draw)
