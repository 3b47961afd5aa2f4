"""What all plots share."""

lazy from matplotlib.figure import Figure

from striate.errors import import_extra
from striate.wording import printable


def new_figure(width: float, height: float) -> Figure:
    """A figure that a notebook shows once, as the value of a cell, and that `savefig` can write."""
    pyplot = import_extra("matplotlib.pyplot", "plot")
    figure: Figure = pyplot.figure(figsize=(width, height), layout="constrained")
    pyplot.close(figure)
    return figure


def label(text: str, max_length: int = 60) -> str:
    """Users' text, shortened, and safe from matplotlib's reading of dollar signs as formulas."""
    text = printable(text)
    return (text if len(text) <= max_length else text[: max_length - 1] + "…").replace("$", r"\$")
