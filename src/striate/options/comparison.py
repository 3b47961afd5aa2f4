"""The options of `compare`."""

from collections.abc import Sequence
from inspect import get_annotations
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from striate.errors import StriateError
from striate.options.base import Flag, Name, Share, checked, names_of, whole
from striate.options.search import MAX_DEPTH, MAX_DISTINCT_RESULTS, FindOptions, check_size
from striate.options.table import TableOptions


def _check_groups(option: str, given: Any) -> tuple[str, ...]:
    if len(names := names_of(given)) != 2:
        raise StriateError(f"`{option}` must name two different groups, not {given!r}.")
    return names


Groups = Annotated[Sequence[str] | None, checked(_check_groups)]


class CompareOptions(TableOptions):
    """Which two groups to compare, and in what.

    Parameters
    ----------
    other
        A second table, whose rows are the second group. Every difference is the second group less the first.
    by
        For one table: the column that holds each row's group, or an SQL condition that is true in the second.
    groups
        Two values of the `by` column, first and second. By default it must have two, which are sorted. For two
        tables or a condition, the names to show.
    target
        The binary or numeric column whose rate or mean is compared. Without one, the rows themselves are.
    positive
        The class of interest, which makes the target binary. By default true, 1 or yes, or else the rarer of
        two values.
    per
        A column of exposures. The figure is then the target's sum over this column's, such as revenue an order.
    event
        A column that tells whether the event happened. The target is then the time under observation.
    total
        Explain the change in the target's sum, and not in its mean.
    direction
        Whether to list subgroups whose difference is higher than elsewhere, or lower, or both.
    depth
        The most conditions in a subgroup's rule. A difference of differences needs many rows, so by default fewer
        than in `find`.
    top
        The most subgroups to list.
    min_size
        The smallest subgroup: a share of the rows, or a number of rows if it is a whole number. By default
        1%, and down to 10 rows for a subgroup that is beyond doubt.
    max_values
        The most values that a nominal condition lists, or none for any number.
    alpha
        The chance of any false subgroup, allowing for the whole search, or none for no test.
    holdout
        A share of the rows to keep out of the search, on which each subgroup is measured again.
    """

    other: Any = Field(default=None, kw_only=False)
    by: Any = None
    groups: Groups = None
    target: Name = None
    positive: Any = None
    per: Name = None
    event: Name = None
    total: Flag = False
    direction: Literal["higher", "lower", "both"] = "both"
    depth: Annotated[int, whole(1, MAX_DEPTH)] = 2
    top: Annotated[int, whole(1, MAX_DISTINCT_RESULTS)] = 10
    min_size: Annotated[int | float | None, checked(check_size)] = None
    max_values: Annotated[int | None, whole()] = 6
    alpha: Share = 0.05
    holdout: Share = None

    @model_validator(mode="after")
    def _check_comparison(self) -> Self:
        if (self.other is None) == (self.by is None):
            raise StriateError(
                "Give either a second table, or `by`: a column or an SQL condition that tells two groups apart."
            )
        asked = [name for name in ("per", "event", "total") if getattr(self, name)]
        if len(asked) > 1:
            raise StriateError(f"`{asked[0]}` and `{asked[1]}` ask for different figures. Choose one.")
        if self.target is None and (asked := asked + ["positive"] * (self.positive is not None)):
            raise StriateError(f"`{asked[0]}` needs a `target`.")
        return self

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns that the figure is read from."""
        return tuple(name for name in (self.target, self.per, self.event) if name is not None)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that shape the search, for a result to keep."""
        shared = get_annotations(CompareOptions).keys() & get_annotations(FindOptions).keys()
        return {name: getattr(self, name) for name in (*sorted(shared), "seed")}

    @property
    def search(self) -> FindOptions:
        """As `find` takes them. The search is given its target, and does not read this one."""
        return FindOptions(target=self.target or "group", **self.settings)
