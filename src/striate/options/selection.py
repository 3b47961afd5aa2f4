"""The options of `stripes`, `associations` and `select`."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from striate.errors import StriateError, check_choice, listing
from striate.options.base import Flag, Name, Names, whole
from striate.options.table import TableOptions

USUAL_BUCKETS, MAX_BUCKETS = 12, 64

Bucketing = Literal["k-medoids", "flexi"]
Missing = Literal["pairwise", "bucket"]
Statistic = Literal["chi2", "g"]
Order = Literal["dependence", "similarity", "table"]
PairMeasure = Literal["cramers-v", "mutual-information"]
Method = Literal["coverage", "jmi", "mrmr", "chi2"]


class BucketOptions(TableOptions):
    """How columns are cut into buckets.

    Parameters
    ----------
    buckets
        The most buckets that a column gets, besides the one for missing values.
    bucket_rows
        The fewest rows that a column's average bucket holds. By default enough for a χ² test.
    edits
        Changes to the buckets: a list of edits, or a JSON file with that list or with a saved result.
    switch_off
        Rows to leave out after the buckets are made, as SQL conditions or Rules.
    """

    buckets: Annotated[int, whole(2, MAX_BUCKETS)] = USUAL_BUCKETS
    bucket_rows: Annotated[int | None, whole()] = None
    edits: Any = None
    switch_off: Any = None


def _check_binning(binning: str, target: str | None) -> None:
    if binning == "flexi" and target is None:
        raise StriateError("FLEXI cuts columns for a target. Name one with `target`.")


class StripesOptions(BucketOptions):
    """What the heat map shows.

    Parameters
    ----------
    focus
        The column whose buckets are the stripes; in Python also a Rule or found subgroups. By default
        the target, or else the column on which the others depend most.
    statistic
        What the colours rest on: Pearson's chi2, or g, the likelihood ratio.
    order
        The order of the columns: by dependence on the focus, by similarity of their stripes, or as in
        the table.
    target
        The column for which FLEXI cuts. Rows without it are left out.
    binning
        How ordered columns are cut: by k-medoids, or by flexi for the target.
    """

    focus: Any = Field(default=None, kw_only=False)
    statistic: Statistic = "chi2"
    order: Order = "dependence"
    target: Name = None
    binning: Bucketing = "k-medoids"

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        _check_binning(self.binning, self.target)
        return self


class AssociationOptions(BucketOptions):
    """How pairs of columns are compared.

    Parameters
    ----------
    measure
        Cramér's V, corrected for chance, or the mutual information in nats.
    missing
        With pairwise, two columns are compared on the rows that have both. With bucket, missing is a value.
    """

    measure: PairMeasure = "cramers-v"
    missing: Missing = Field(default="pairwise", title="treatment of missing values")


class SelectOptions(BucketOptions):
    """Which columns to select.

    Parameters
    ----------
    target
        The column to predict. Without one, the selection stands in for all columns.
    k
        How many columns to select. By default as many as help.
    method
        Without a target, coverage. With one, jmi (the default, which sees interactions), mrmr or chi2.
    pin
        Columns that must be selected.
    ban
        Columns that must not be selected.
    start
        Columns to start from. Unlike pinned ones, the least useful go if they are more than k.
    diagnose
        Whether to look for rows that distort the selection.
    missing
        With pairwise, two columns are compared on the rows that have both. With bucket, missing is a
        value. For relevance to a target it always is.
    binning
        How ordered columns are cut: by k-medoids, or by flexi for the target.
    """

    target: Name = Field(default=None, kw_only=False)
    k: Annotated[int | None, whole()] = None
    method: Method | None = None
    pin: Names = None
    ban: Names = None
    start: Names = None
    diagnose: Flag = True
    missing: Missing = Field(default="pairwise", title="treatment of missing values")
    binning: Bucketing = "k-medoids"

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        _check_binning(self.binning, self.target)
        chosen_method(self.method, self.target)
        if both := [name for name in self.pin or () if name in (self.ban or ())]:
            raise StriateError(f"{listing(both)} cannot be both pinned and banned. Choose one.")
        if self.k is not None and len(self.pin or ()) > self.k:
            raise StriateError(
                f"More columns are pinned than the {self.k} asked for. Raise `k`, or pin fewer."
            )
        return self


def chosen_method(method: str | None, target: str | None) -> str:
    if method is None:
        return "coverage" if target is None else "jmi"
    check_choice("method", method, get_args(Method))
    if method == "coverage" and target is not None:
        raise StriateError("The method 'coverage' uses no target. Leave out `target`, or choose 'jmi'.")
    if method != "coverage" and target is None:
        raise StriateError(f"The method {method!r} needs a target. Name one with `target`.")
    return method
