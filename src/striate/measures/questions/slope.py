"""`slope`: how the target moves with another column, such as sales with the price.

With x̃ and ỹ what the other columns leave of the two, a row's residual is x̃ (ỹ − b x̃), b being the overall slope,
and its weight is x̃². Without that step, a group with a higher level of both would pass for one with another slope.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field
lazy from matplotlib.axes import Axes

from striate.arrays import Floats
from striate.counting.rows import RowBlock
from striate.data.table import Table
from striate.display.sheet import Heading
from striate.errors import StriateError
from striate.measures.estimate import Estimate
from striate.measures.presentation import CurveAxes, Panel, Presentation
from striate.measures.profiles import Figures
from striate.measures.questions.curves import draw_curves
from striate.measures.questions.partialling import predictions
from striate.measures.questions.precision import by_precision
from striate.measures.questions.question import (
    Question,
    amount_column,
    outlier_limit,
    read_amounts,
    sample_of,
    with_residuals,
)
from striate.measures.questions.tally import Tally, quotient, to_estimates
from striate.measures.target import Target, TargetColumn, TargetReader, fences

_CONFOUNDED = 0.01  # The share of x that the columns must predict for the adjusted slope to be shown.
_MOSTLY_PREDICTED = 0.1
_UNCLIPPED = 0.97
_FLAT = 1e-13  # A variance so small beside the mean square is rounding.


class Slope(Question):
    kind: Literal["slope"] = "slope"
    target: str
    slope: str
    positive: Any = Field(default=None, exclude=True)
    columns: tuple[TargetColumn, TargetColumn] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.target, self.slope

    def read(self, table: Table) -> Target:
        reader, (known_y, known_x) = TargetReader(table, self.names), self.columns or (None, None)
        columns = (
            amount_column(reader, 0, "target", self.positive, known_y),
            amount_column(reader, 1, "`slope` column", None, known_x),
        )
        target = read_amounts(reader, columns)
        spread = target.spread
        if not self.columns and spread.low[1] == spread.high[1]:
            raise StriateError(
                f"The `slope` column {self.slope!r} is {spread.low[1]:g} in every row, so nothing can have a slope "
                "on it. Choose a column that varies."
            )
        if not self.columns and spread.low[0] == spread.high[0]:
            raise StriateError(
                f"The target {self.target!r} is {spread.low[0]:g} in every row. Choose one that varies."
            )
        question = Slope(target=self.target, slope=self.slope, columns=columns)
        return question._adjusted(replace(target, question=question))

    def given_design(self, target: Target) -> Target:
        if not target.design.groupings or not target.rows.table.columns:
            return target
        target = self._adjusted(target)
        return replace(target, design=target.design.fitted(target.rows))

    def _adjusted(self, target: Target) -> Target:
        assert self.columns
        predicted = predictions(target.rows, target.design, lambda shard: shard.observed[1::-1])
        predict, table = predicted.of, target.rows.table.without(predicted.copies)
        if predicted.copies and not table.columns:
            raise StriateError(f"No column is left to describe rows with. {predicted.notes[0]}")

        def with_rests(shard: RowBlock) -> RowBlock:
            return replace(
                shard, observed=(*shard.observed[:2], *(shard.observed[:2] - predict(shard)[::-1]))
            )

        notes = tuple(dict.fromkeys([*target.notes, *predicted.notes]))
        target = replace(target, rows=replace(target.rows.map(with_rests), table=table), notes=notes)
        y, x, y_left, x_left = sample_of(target)
        lever_of = _bounded(x_left, x)
        levers, tame_y = lever_of(x_left), y_left.clip(*fences(y_left))
        overall = np.nan_to_num(quotient(levers @ tame_y, levers @ x_left.clip(*fences(x_left)))).item()
        error_of, (low, high) = _bounded(y_left - overall * x_left, y), fences(x_left)

        def scored(shard: RowBlock) -> RowBlock:
            y, x, y_left, x_left = shard.observed
            levers = lever_of(x_left)
            weights = (levers * x_left.clip(low, high)).clip(0)
            return replace(shard, observed=(y, x, levers * error_of(y_left - overall * x_left), weights))

        target = replace(target, rows=target.rows.map(scored))
        label = f"the slope of {self.columns[0].label} on {self.columns[1].label}"
        is_confounded = x_left.var() < (1 - _CONFOUNDED) * x.var()
        if x_left.var() < _MOSTLY_PREDICTED * x.var():
            note = (
                f"The other columns predict nearly all of {self.slope!r}, which leaves little to compare slopes on. "
                "If some are derived from it, leave them out with `drop_columns`."
            )
            target = replace(target, notes=tuple(dict.fromkeys([*notes, note])))
        estimator = partial(_estimates, np.median(y), np.median(x), overall if is_confounded else None)
        return replace(
            by_precision(with_residuals(target, label, lambda y, x, *rest: rest)), estimator=estimator
        )

    def presentation(self, label: str, overall: Estimate) -> Presentation:
        assert self.columns
        return _SlopePresentation(label, overall, *(column.label for column in self.columns))


def _bounded(sampled: Floats, raw: Floats) -> Callable[[Floats], Floats]:
    """Clips and centres such values, as in a robust regression: a product of two long tails would drown the rest.

    If the `raw` column is mostly one value, its tail is all that it has to say, and only lone outliers are clipped.
    """
    is_other = raw != np.median(raw)
    is_sparse = is_other.mean() < 0.5
    limit = outlier_limit(sampled[is_other]) if is_sparse else np.quantile(np.abs(sampled), _UNCLIPPED)
    centre = sampled.clip(-limit, limit).mean()
    return lambda values: values.clip(-limit, limit) - centre


def _estimates(y_centre: float, x_centre: float, adjusted: float | None, tally: Tally) -> list[Estimate]:
    """Least squares, with the interval that allows for unequal variances (HC1).

    `adjusted` is the slope that the residuals are taken from, if the other columns matter.
    """

    def products(y: Floats, x: Floats, residuals: Floats, weights: Floats) -> list[Any]:
        y, x = y - y_centre, x - x_centre
        return [1.0, x, y, x * x, x * y, y * y, residuals, weights]

    def monomials(y: Floats, x: Floats, *_: Floats) -> list[Any]:
        y, x = y - y_centre, x - x_centre
        powers: list[Any] = [1.0, x, squares := x * x, squares * x, squares * squares]
        return [*powers, *(y * own for own in powers[:4]), *(y * y * own for own in powers[:3])]

    weights, *sums, residuals, leverage = tally.sums(products)
    x, y, xx, xy, yy = quotient(np.array(sums), weights)
    x_variance, covariance = np.where(xx - x * x > _FLAT * xx, xx - x * x, 0), xy - x * y
    slopes = quotient(covariance, x_variance)
    # The sum of w² (x − x̄)² e², with e = y − a − b x, from the sums of its monomials.
    plain, by_y, by_yy = np.split(tally.sums(monomials, 2), [5, 9])
    a, b = y - slopes * x, slopes
    errors_by_power = (
        by_yy
        - 2 * (a * by_y[:3] + b * by_y[1:])
        + a * a * plain[:3]
        + 2 * a * b * plain[1:4]
        + b * b * plain[2:]
    )
    squares, sizes = (errors_by_power * [x * x, -2 * x, np.ones(len(x))]).sum(axis=0), tally.effective_sizes
    errors = quotient(np.sqrt(squares.clip(0) * quotient(sizes, sizes - 2)), weights * x_variance)

    details = {"correlation": quotient(covariance, np.sqrt((x_variance * (yy - y * y)).clip(0))).clip(-1, 1)}
    if adjusted is not None:
        details["adjusted"] = adjusted + quotient(residuals, leverage)
    ends = np.sqrt(3 * x_variance)[:, None] * [-1, 1]  # Those of an even spread with that variance.
    lines = np.stack([x_centre + x[:, None] + ends, y_centre + y[:, None] + slopes[:, None] * ends], axis=2)
    return to_estimates("slope", slopes, tally.intervals(slopes, errors, sizes - 2), details, lines)


@dataclass(frozen=True)
class _SlopePresentation(Presentation):
    y: str
    x: str

    @property
    def legend(self) -> list[str]:
        adjusted = (
            " Adjusted, it is among rows that are alike in the other columns, as the search compares them."
        )
        return [
            f"A slope is the change in {self.y} for one more of {self.x}."
            + adjusted * ("adjusted" in self.overall.details)
        ]

    @property
    def summary(self) -> str:
        adjusted = self.overall.details.get("adjusted")
        more = "" if adjusted is None else f" (adjusted {self.level(adjusted)})"
        return f"Overall slope: {self.level(self.overall.value)}{more}."

    @property
    def curve_axes(self) -> CurveAxes:
        return CurveAxes(self.x, f"fitted {self.y}")

    @property
    def panels(self) -> Sequence[Panel]:
        return [self._draw_lines]

    def cells(self, estimate: Estimate) -> dict[Heading, str]:
        correlation = estimate.details.get("correlation")
        cells = {Heading("correlation", True): "–" if correlation is None else f"{correlation:.2f}"}
        if "adjusted" not in self.overall.details:
            return cells
        return {Heading("adjusted", True): self.level(estimate.details.get("adjusted"))} | cells

    def _draw_lines(self, axes: Axes, sets: Sequence[Figures]) -> None:
        draw_curves(axes, sets, self)
