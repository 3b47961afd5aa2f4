"""The options that say what to explain."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from striate.checks import names_of
from striate.data.options import TableOptions
from striate.errors import StriateError, check_choice

LOSSES = ("error", "log", "absolute", "squared")


@dataclass(frozen=True)
class TargetOptions(TableOptions):
    """What to explain, and how a difference in it is scored.

    Parameters
    ----------
    target
        The column to explain, or several.
    positive
        The class of interest, which makes the target binary; of an ordinal target, this level or above.
        By default true, 1 or yes, or else the rarer of two values.
    prediction
        A column of a model's predictions of the target. The search is then for rows with a high loss.
    loss
        One of error, log, absolute and squared. By default it suits the target and the prediction.
    measure
        One of contrast, wracc, zscore, kl, hellinger and quadratic. By default it suits the target.
    """

    target: str | Sequence[str]
    _: KW_ONLY
    positive: Any = None
    prediction: str | None = None
    loss: str | None = None
    measure: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.targets:
            raise StriateError("`target` must name the column to explain.")
        if len(self.targets) > 1 and not (self.positive is None and self.prediction is None):
            raise StriateError("`positive` and `prediction` apply to one target. Name only one.")
        if self.prediction is not None:
            self._set("prediction", str(self.prediction))
        if self.loss is not None:
            check_choice("loss", self.loss, LOSSES)
            if self.prediction is None:
                raise StriateError("`loss` needs `prediction`, the column that holds the model's output.")

    @property
    def targets(self) -> tuple[str, ...]:
        return names_of(self.target)

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns that must not describe subgroups."""
        return self.targets + names_of(self.prediction)
