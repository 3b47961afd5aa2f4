"""`per`: the sum of the target over the sum of another column, such as claims a year.

A row's residual is y − R x, with R the overall ratio, and its weight is x.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from striate.arrays import Floats
from striate.data.table import Table
from striate.display.sheet import Heading, percent, times
from striate.errors import StriateError
from striate.measures.estimate import Estimate
from striate.measures.presentation import Presentation
from striate.measures.questions.precision import by_precision
from striate.measures.questions.question import (
    Question,
    amount_column,
    leaving_out,
    lowest,
    observing,
    outlier_limit,
    read_amounts,
    sample_of,
    with_residuals,
)
from striate.measures.questions.tally import POISSON_LIMIT, Tally, quotient, to_estimates
from striate.measures.target import Target, TargetColumn, TargetReader

_FEW = 10


class Ratio(Question):
    kind: Literal["ratio"] = "ratio"
    target: str
    per: str
    positive: Any = Field(default=None, exclude=True)
    amount: TargetColumn | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.target, self.per

    def amounts(self, table: Table) -> Target:
        """The rows that can be used, with the target and the exposure as their observed values."""
        reader = TargetReader(table, self.names)
        amount = amount_column(reader, 0, "target", self.positive, self.amount)
        exposure = amount_column(reader, 1, "`per` column")
        target = read_amounts(reader, (amount, exposure))
        if (low := lowest(target, 1)) < 0:
            raise StriateError(
                f"The `per` column {self.per!r} includes {low:g}, and an exposure cannot be negative. "
                "Leave such rows out with `where`."
            )
        target = leaving_out(target, lambda y, x: x == 0, f"{self.per!r} is 0, so that they have no ratio")
        return replace(target, question=Ratio(target=self.target, per=self.per, amount=amount))

    def read(self, table: Table) -> Target:
        target = self.amounts(table)
        label, is_signed = " per ".join(column.label for column in target.columns), lowest(target, 0) < 0
        y, x = sample_of(target)
        # Zeros say nothing of either scale.
        limit, ratio_limit = (outlier_limit(own[y != 0]) for own in (y, y / x))
        target = observing(target, partial(_without_outliers, limit, ratio_limit))
        overall = quotient(*Tally.of(target.rows).sums(lambda y, x, tame: [tame, x])).item()
        target = with_residuals(target, label, lambda y, x, tame: (tame - overall * x, x))
        if (
            np.median(np.abs(y)) > _FEW or (y % 1).any()
        ):  # The variance of a count follows its exposure as it is.
            target = by_precision(target)
        return replace(target, estimator=partial(_estimates, is_signed))

    def presentation(self, label: str, overall: Estimate) -> Presentation:
        return _RatioPresentation(label, overall, self.target, self.per)


def _without_outliers(limit: float, ratio_limit: float, y: Floats, x: Floats) -> list[Floats]:
    """Only an amount that is far out both by itself and for its exposure is clipped."""
    limits = np.maximum(limit, ratio_limit * x.clip(1e-300))
    return [y.clip(-limits, limits)]


def _estimates(is_signed: bool, tally: Tally) -> list[Estimate]:
    ratios, errors, amounts, exposures = tally.ratios(lambda y, x, _: (y, x))
    dof, details = tally.effective_sizes - 1, {"share_of_exposure": quotient(exposures, exposures[0])}
    if is_signed:
        return to_estimates("ratio", ratios, tally.intervals(ratios, errors, dof), details)
    # On the scale of logarithms, as in a Poisson regression, so that the interval stays above 0.
    spans = tally.intervals(np.zeros(len(tally)), quotient(errors, ratios), dof)
    intervals = ratios[:, None] * np.exp(spans.clip(max=700))
    if (ratios == 0).any():  # Rows without any amount may just have missed a few of the usual size.
        weights, squares = tally.sums(lambda y, x, _: [1.0, y * y])
        unseen = POISSON_LIMIT * quotient(squares[0], amounts[0]) * tally.stretches[:, 1] ** 2
        unseen *= quotient(weights, tally.effective_sizes * exposures)
        intervals = np.where((ratios == 0)[:, None], unseen[:, None] * [0, 1], intervals)
    shares = {"lift": quotient(ratios, ratios[0]), "share_of_total": quotient(amounts, amounts[0])}
    return to_estimates("ratio", ratios, intervals, shares | details)


@dataclass(frozen=True)
class _RatioPresentation(Presentation):
    target: str
    per: str

    @property
    def legend(self) -> list[str]:
        return [f"A ratio is the sum of {self.target} over the sum of {self.per}."]

    def cells(self, estimate: Estimate) -> dict[Heading, str]:
        shown = {
            "lift": ("lift", times),
            "share_of_total": ("of total", percent),
            "share_of_exposure": ("of exposure", percent),
        }
        return {
            Heading(heading, True): "–" if (value := estimate.details.get(key)) is None else spell(value)
            for key, (heading, spell) in shown.items()
            if key in self.overall.details
        }
