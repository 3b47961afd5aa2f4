"""The options of `find` and `discretize`."""

from inspect import get_annotations
from math import ceil
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from striate.errors import StriateError
from striate.options.base import (
    Flag,
    Name,
    Names,
    Share,
    check_count,
    check_share,
    checked,
    names_of,
    whole,
)
from striate.options.table import TableOptions

MAX_DEPTH, MAX_WIDTH, MAX_RESULTS, MAX_DISTINCT_RESULTS = 20, 10_000, 10_000, 100
MAX_CHECKED = 1_000
_QUESTIONS = ("per", "event", "slope", "prediction")


class TargetOptions(TableOptions):
    """What to explain, and how a difference in it is scored.

    Parameters
    ----------
    target
        The column to explain, or several.
    positive
        The class of interest, which makes the target binary; of an ordinal target, this level or above.
        By default true, 1 or yes, or else the rarer of two values.
    per
        A column of exposures, such as years or orders. A subgroup's figure is then the sum of the target over
        the sum of this column.
    event
        A column that tells whether the event happened, the target being the time under observation. A
        subgroup's figure is then its hazard against the other rows.
    slope
        A numeric column, such as a price. A subgroup's figure is then the target's slope on it.
    prediction
        A column of a model's predictions of the target, or one of probabilities for each class. The search
        is then for where the model is wrong.
    loss
        One of bias, log, absolute, squared, relative, error, false-positive, false-negative and auc. By
        default bias, or error for predicted classes.
    threshold
        The probability or score from which a prediction counts as positive. By default 0.5.
    baseline
        Another model's predictions. A subgroup's figure is then the loss of `prediction` less that of this one.
    measure
        One of contrast, wracc, zscore, kl, hellinger and quadratic. By default it suits the target.
    """

    target: Names = Field(kw_only=False)
    positive: Any = None
    per: Name = None
    event: Name = None
    slope: Name = None
    prediction: Names = None
    loss: (
        Literal[
            "bias",
            "log",
            "absolute",
            "squared",
            "relative",
            "error",
            "false-positive",
            "false-negative",
            "auc",
        ]
        | None
    ) = None
    threshold: Annotated[float | None, Field(allow_inf_nan=False)] = None
    baseline: Names = None
    measure: Any = None

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if not self.targets:
            raise StriateError("`target` must name the column to explain.")
        asked = [option for option in _QUESTIONS if getattr(self, option) is not None]
        if len(asked) > 1:
            raise StriateError(
                f"`{asked[0]}` and `{asked[1]}` ask different questions. Give only one of them."
            )
        if len(self.targets) > 1 and (asked or self.positive is not None):
            raise StriateError(f"`{[*asked, 'positive'][0]}` applies to one target. Name only one.")
        if asked and self.targets[0] in names_of(getattr(self, asked[0])):
            raise StriateError(f"`{asked[0]}` is the target {self.targets[0]!r} itself. Name another column.")
        for option in ("loss", "threshold", "baseline"):
            if getattr(self, option) is not None and not names_of(self.prediction):
                raise StriateError(
                    f"`{option}` needs `prediction`, the column that holds the model's output."
                )
        if shared := set(names_of(self.baseline)) & {*self.targets, *names_of(self.prediction)}:
            raise StriateError(f"`baseline` must be another model's output, and not {min(shared)!r}.")
        return self

    @property
    def targets(self) -> tuple[str, ...]:
        return names_of(self.target)

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns that must not describe subgroups."""
        return self.targets + tuple(
            name for option in (*_QUESTIONS, "baseline") for name in names_of(getattr(self, option))
        )


class CheckOptions(TargetOptions):
    """The rules to measure.

    Parameters
    ----------
    rules
        One rule or several, each as Striate prints them or as an SQL condition. In Python also a Rule, a subgroup
        or a list that `find` gave; on the command line also the JSON file of such a list.
    """

    rules: Any = Field(kw_only=False)

    @model_validator(mode="after")
    def _check_measure(self) -> Self:
        if not isinstance(self.measure, str | None):
            raise StriateError("`check` has no test for a measure of your own. Leave `measure` out.")
        return self


class BinningOptions(TargetOptions):
    """How numeric, date and ordinal columns are cut.

    Parameters
    ----------
    binning
        One of best-interval, flexi, flexi-total, equal-frequency, equal-width, mdl, mdl-histogram, ipd
        and roc.
    micro_bins
        FLEXI's β: the most pieces of about equal frequency from which bins are built. By default 255,
        or 20 for flexi-total.
    bins
        The number of bins. By default FLEXI chooses, and the two equal-size binnings make 5.
    """

    binning: str = "flexi"
    micro_bins: Annotated[int | None, whole(2, 255)] = None
    bins: Annotated[int | None, whole(2, 255)] = None


USUAL_MIN_SHARE = 0.01
USUAL_MAX_VALUES = 6
SMALL_ROWS = 10


def check_size(option: str, given: Any) -> float | None:
    if given is None:
        return None
    return check_count(option, given) if isinstance(given, Integral) else check_share(option, given)


class FindOptions(BinningOptions):
    """What to search for, and what to list.

    Parameters
    ----------
    direction
        Whether subgroups lie higher or lower than the rest, or both. By default higher for a binary
        target or a loss, and both for a numeric one.
    depth
        The most conditions in a rule. An interval or a set of values is one.
    top
        The most subgroups to list.
    min_size
        The smallest subgroup: a share of the rows, or a number of rows if it is a whole number. By default
        10 rows for a subgroup that is beyond doubt, and otherwise also 1%.
    max_values
        The most values that a nominal condition lists, or none for any number. At the default, a column
        with many values may also give one long list, if that holds on rows which did not choose it.
    ranking
        With distinct, each next subgroup is the best on what the earlier ones leave unexplained. With
        quality, the list is simply the best rules, however much they overlap.
    alpha
        The chance of any false finding, allowing for the whole search, or none for no test.
    prune
        Drop the conditions that do not significantly sharpen their rule. In a distinct ranking, also prefer
        short rules, and list only those that stand on their own.
    holdout
        A share of the rows to keep out of the search, on which each subgroup is measured again.
    search
        Either beam, which is fast, or exact, which proves that no rule is better.
    width
        How many rules the beam search refines at each depth. By default 12, and down to 3 on a very wide table.
    local
        Bin again inside each subgroup that is refined, and not just once on the whole table.
    time_limit
        Seconds after which an exact search returns the best that it has found.
    """

    direction: Literal["higher", "lower", "both"] | None = None
    depth: Annotated[int, whole(1, MAX_DEPTH)] = 3
    top: int = 10
    min_size: Annotated[int | float | None, checked(check_size)] = None
    max_values: Annotated[int | None, whole()] = USUAL_MAX_VALUES
    ranking: Literal["distinct", "quality"] = "distinct"
    alpha: Share = 0.05
    prune: Flag = True
    holdout: Share = None
    search: Literal["beam", "exact"] = "beam"
    width: Annotated[int | None, whole(1, MAX_WIDTH)] = None
    local: Flag = True
    time_limit: Annotated[float | None, Field(gt=0)] = None
    binning: str = "best-interval"

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        check_count("top", self.top, 1, MAX_DISTINCT_RESULTS if self.ranking == "distinct" else MAX_RESULTS)
        if self.time_limit is not None and self.search != "exact":
            raise StriateError(
                "`time_limit` applies to the exact search. Set `search` to exact, or leave it out."
            )
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """The options that shape the search, for a result to keep."""
        return {
            name: getattr(self, name)
            for name in (*get_annotations(FindOptions), "micro_bins", "bins", "seed")
        }

    def min_rows(self, rows: int) -> int:
        if isinstance(self.min_size, Integral):
            return int(self.min_size)
        # The bins of other binnings cannot grow to meet a size.
        fewest = 1 if self.min_size or self.binning != "best-interval" else min(SMALL_ROWS, rows // 10)
        return max(ceil((self.min_size or USUAL_MIN_SHARE) * rows - 1e-9), fewest, 1)
