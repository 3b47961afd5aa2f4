"""A result as lines of text around a table, with no thought of where it is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Bar(NamedTuple):
    """A bar from `start` to `stop`, both shares of the cell's width."""

    start: float
    stop: float
    is_low: bool = False


class Band(NamedTuple):
    """`strength` runs from -1, far below the overall figure, to 1, far above it."""

    label: str
    share: float
    strength: float


class Strip(NamedTuple):
    """Bands side by side, each as wide as its share."""

    bands: Sequence[Band]


class HeatMap(NamedTuple):
    """A grid of shaded cells, with a label for each row and column.

    `strengths[row][column]` runs from 0 to 1. Each row is about as thick as its entry in `shares`.
    """

    rows: Sequence[str]
    columns: Sequence[str]
    strengths: Sequence[Sequence[float]]
    shares: Sequence[float]

    def strongest(self, max_columns: int) -> HeatMap:
        """With at most so many columns, in the same order."""
        totals = [sum(cell * cell for cell in column) for column in zip(*self.strengths, strict=True)]
        kept = sorted(sorted(range(len(totals)), key=lambda index: -totals[index])[:max_columns])
        return self._replace(
            columns=[self.columns[index] for index in kept],
            strengths=[[row[index] for index in kept] for row in self.strengths],
        )


class Remarked(NamedTuple):
    """Text with a quieter line below it."""

    text: str
    remark: str


Cell = str | Bar | Remarked | Strip


class Heading(NamedTuple):
    """The header of a table's column.

    `is_figure` columns align right and never wrap. `is_optional` ones are left out on a narrow terminal:
    the lowest `priority` first, and among equals from the right.
    """

    text: str
    is_figure: bool = False
    is_optional: bool = False
    priority: int = 0


@dataclass(frozen=True)
class Sheet:
    """What is shown of a result. All text is plain, and renderers escape it."""

    title: str
    above: Sequence[str] = ()
    headings: Sequence[Heading] = ()
    rows: Sequence[Sequence[Cell]] = ()
    below: Sequence[str] = ()
    heat_map: HeatMap | None = None
    closing: Sequence[str] = ()  # Findings of their own, which unlike `below` are not dimmed.
    sections: Sequence[Sheet] = ()  # Further tables, each under its own title.

    @classmethod
    def of(
        cls, title: str, above: Sequence[str], rows: Sequence[Mapping[Heading, Cell]], below: Sequence[str]
    ) -> Sheet:
        """From rows of cells by heading. The first row has all headings, and others may leave some out."""
        headings = list(rows[0]) if rows else []
        return cls(title, above, headings, [[row.get(key, "") for key in headings] for row in rows], below)


def figure(number: float, digits: int = 3) -> str:
    """About so many significant digits, without an exponent for everyday sizes."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:#.{digits}g}".rstrip(".") if number else "0"


def percent(share: float) -> str:
    return f"{share:.1%}" if share == 0 or abs(share) >= 0.00995 else f"{100 * share:.2g}%"


def p_value(p: float | None) -> str:
    return "–" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def times(factor: float) -> str:
    return f"{factor:.2f}×" if factor < 9.995 else f"{figure(factor)}×"
