"""The one figure that a question asks of a set of rows."""

from collections.abc import Mapping

from pydantic import Field

from striate.model import Model


class Estimate(Model):
    """A figure, such as a rate, a mean or a ratio, with its 95% confidence interval.

    Either is None where the rows are too few. Classes, or several targets, have no single figure: their estimate
    is named "distribution" and has no value. `details` holds by name the figures that go with this one.
    `curve` has the (x, y) points of what a plot shows of it, such as a survival curve.
    """

    name: str
    value: float | None = None
    interval: tuple[float, float] | None = None
    details: Mapping[str, float | None] = Field(default={}, exclude_if=lambda details: not details)
    curve: tuple[tuple[float, float], ...] = Field(default=(), exclude_if=lambda curve: not curve)
