"""The options of `find` and `discretize`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from inspect import get_annotations
from math import ceil
from numbers import Integral, Real
from typing import Any

from striate.errors import StriateError, check_choice
from striate.options.table import TableOptions, check_count, check_flag, check_share, names_of

# MERGED: The options that say what to explain.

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


# MERGED: The options that say how columns are cut.


@dataclass(frozen=True)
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

    _: KW_ONLY
    binning: str = "flexi"
    micro_bins: int | None = None
    bins: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("micro_bins", self.micro_bins, 2, 255, optional=True)
        check_count("bins", self.bins, 2, 255, optional=True)


# MERGED: The options of `find`.

MAX_DEPTH, MAX_WIDTH, MAX_RESULTS, MAX_DISTINCT_RESULTS = 20, 10_000, 10_000, 100


@dataclass(frozen=True)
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
        The smallest subgroup: a share of the rows, or a number of rows if it is a whole number.
    max_values
        The most values that a nominal condition lists, or none for any number.
    ranking
        With distinct, each next subgroup is the best on what the earlier ones leave unexplained. With
        quality, the list is simply the best rules, however much they overlap.
    alpha
        The chance of any false finding, allowing for the whole search, or none for no test.
    prune
        Drop the conditions that do not significantly sharpen their rule.
    holdout
        A share of the rows to keep out of the search, on which each subgroup is measured again.
    search
        Either beam, which is fast, or exact, which proves that no rule is better.
    width
        How many rules the beam search refines at each depth.
    local
        Bin again inside each subgroup that is refined, and not just once on the whole table.
    time_limit
        Seconds after which an exact search returns the best that it has found.
    """

    _: KW_ONLY
    direction: str | None = None
    depth: int = 3
    top: int = 10
    min_size: float = 0.01
    max_values: int | None = 6
    ranking: str = "distinct"
    alpha: float | None = 0.05
    prune: bool = True
    holdout: float | None = None
    search: str = "beam"
    width: int = 20
    local: bool = True
    time_limit: float | None = None
    binning: str = "best-interval"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.direction is not None:
            check_choice("direction", self.direction, ("higher", "lower", "both"))
        check_choice("ranking", self.ranking, ("distinct", "quality"))
        check_choice("search", self.search, ("beam", "exact"))
        check_count("depth", self.depth, most=MAX_DEPTH)
        check_count("width", self.width, most=MAX_WIDTH)
        check_count("top", self.top, most=MAX_DISTINCT_RESULTS if self.ranking == "distinct" else MAX_RESULTS)
        check_count("max_values", self.max_values, optional=True)
        (check_count if isinstance(self.min_size, Integral | None) else check_share)(
            "min_size", self.min_size
        )
        check_share("alpha", self.alpha)
        check_share("holdout", self.holdout)
        check_flag("prune", self.prune)
        check_flag("local", self.local)
        if self.time_limit is not None:
            if not (isinstance(self.time_limit, Real) and self.time_limit > 0):
                raise StriateError(
                    f"`time_limit` must be a number of seconds above 0, not {self.time_limit!r}."
                )
            if self.search != "exact":
                raise StriateError(
                    "`time_limit` applies to the exact search. Set `search` to exact, or leave it out."
                )

    @property
    def settings(self) -> dict[str, Any]:
        """The options that shape the search, as plain values for a result to keep."""
        names = [*get_annotations(FindOptions), "micro_bins", "bins", "seed"]
        values = {name: getattr(self, name) for name in names if name != "_"}
        return {name: value.item() if hasattr(value, "item") else value for name, value in values.items()}

    def least_rows(self, rows: int) -> int:
        return (
            int(self.min_size)
            if isinstance(self.min_size, Integral)
            else max(ceil(self.min_size * rows - 1e-9), 1)
        )
