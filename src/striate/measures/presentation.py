"""How the figure of a question is worded and printed. Tables and plots know a question by this alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

lazy from matplotlib.axes import Axes

from striate.display.sheet import Heading, figure
from striate.measures.estimate import Estimate
from striate.measures.profiles import Figures

# Draws one set of rows on each line of a chart: the first, all rows, at y = 0.
type Panel = Callable[[Axes, Sequence[Figures]], None]


class CurveAxes(NamedTuple):
    """What the points of an estimate's `curve` are. It is compared with that of all rows, or with the diagonal."""

    across: str
    up: str
    is_share: bool = False
    is_against_diagonal: bool = False


@dataclass(frozen=True)
class Presentation:
    """`label` says in words what is measured, and `overall` is the figure of all rows."""

    label: str
    overall: Estimate

    @property
    def noun(self) -> str:
        """The heading of the figure."""
        return self.overall.name

    @property
    def usual(self) -> float | None:
        """What a subgroup is compared with. None if the question has no single figure."""
        return self.overall.value

    @property
    def is_logarithmic(self) -> bool:
        """Whether half the usual figure is as far from it as twice."""
        return False

    @property
    def shows_profiles(self) -> bool:
        """Whether the distribution of each target is part of the answer."""
        return False

    @property
    def comparatives(self) -> tuple[str, str]:
        return "higher", "lower"

    @property
    def summary(self) -> str:
        return "" if self.usual is None else f"Overall {self.noun}: {self.level(self.overall.value)}."

    @property
    def legend(self) -> list[str]:
        """Lines that explain the columns of `cells`."""
        return []

    @property
    def curve_axes(self) -> CurveAxes | None:
        return None

    @property
    def panels(self) -> Sequence[Panel]:
        """What a plot shows beside the figure and its interval."""
        return ()

    def title(self, direction: str | None) -> str:
        if direction is None:
            return f"Where {self.label} differs"
        more, less = self.comparatives
        return f"Where {self.label} is " + {"higher": more, "lower": less}.get(direction, f"{more} or {less}")

    def level(self, value: float | None) -> str:
        return "–" if value is None else figure(value)

    def span(self, estimate: Estimate) -> str:
        return " to ".join(map(self.level, estimate.interval)) if estimate.interval else "–"

    def cells(self, estimate: Estimate) -> dict[Heading, str]:
        """Further columns of a table, the same for every estimate. A narrow terminal drops the last first."""
        return {}

    def records(self, estimate: Estimate) -> dict[str, float | None]:
        """Further columns of a frame."""
        return {name: estimate.details.get(name) for name in self.overall.details}
