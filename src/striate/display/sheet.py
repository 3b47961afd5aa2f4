"""A result as lines of text around a table, with no thought of where it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Bar(NamedTuple):
    """A bar from `start` to `stop`, both shares of the cell's width."""

    start: float
    stop: float
    is_low: bool = False


class HeatMap(NamedTuple):
    """`strengths[line][column]` runs from 0 to 1. Each line is about as thick as its entry in `shares`."""

    lines: Sequence[str]
    columns: Sequence[str]
    strengths: Sequence[Sequence[float]]
    shares: Sequence[float]

    def strongest(self, most: int) -> HeatMap:
        """With at most so many columns, in the same order."""
        totals = [sum(cell * cell for cell in column) for column in zip(*self.strengths, strict=True)]
        kept = sorted(sorted(range(len(totals)), key=lambda place: -totals[place])[:most])
        return self._replace(
            columns=[self.columns[place] for place in kept],
            strengths=[[line[place] for place in kept] for line in self.strengths],
        )


class Remarked(NamedTuple):
    """Text with a quieter line below it."""

    text: str
    remark: str


Cell = str | Bar | Remarked


class Heading(NamedTuple):
    """`is_figure` columns align right and never wrap. `is_optional` ones give way on a narrow terminal."""

    text: str
    is_figure: bool = False
    is_optional: bool = False


@dataclass(frozen=True)
class Sheet:
    """All text is plain. Renderers escape it."""

    title: str
    above: Sequence[str] = ()
    headings: Sequence[Heading] = ()
    rows: Sequence[Sequence[Cell]] = ()
    below: Sequence[str] = ()
    heat_map: HeatMap | None = None
    closing: Sequence[str] = ()  # Findings of their own, which unlike `below` are not played down.


def figure(number: float, digits: int = 3) -> str:
    """About so many significant digits, without an exponent for everyday sizes."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:#.{digits}g}".rstrip(".") if number else "0"


def percent(share: float) -> str:
    return f"{share:.1%}" if share == 0 or abs(share) >= 0.00995 else f"{100 * share:.2g}%"
