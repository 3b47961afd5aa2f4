"""The options of `stripes`, `associations` and `select`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from striate.errors import StriateError, check_choice, listing
from striate.options.table import TableOptions, check_count, check_flag, names_of

USUAL_BUCKETS, MAX_BUCKETS = 12, 64

Bucketing = Literal["k-medoids", "flexi"]
Missing = Literal["pairwise", "bucket"]
Statistic = Literal["chi2", "g"]
Order = Literal["dependence", "similarity", "table"]
PairMeasure = Literal["cramers-v", "mutual-information"]
Method = Literal["coverage", "jmi", "mrmr", "chi2"]


@dataclass(frozen=True, kw_only=True)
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

    buckets: int = USUAL_BUCKETS
    bucket_rows: int | None = None
    edits: Sequence[Mapping[str, Any]] | str | None = None
    switch_off: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("buckets", self.buckets, 2, MAX_BUCKETS)
        check_count("bucket_rows", self.bucket_rows, optional=True)

    def _check_target(self, target: Any, binning: str) -> None:
        check_choice("binning", binning, get_args(Bucketing))
        if target is not None:
            self._set("target", one_name("target", target))
        elif binning == "flexi":
            raise StriateError("FLEXI cuts columns for a target. Name one with `target`.")


@dataclass(frozen=True)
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

    focus: Any = None
    _: KW_ONLY
    statistic: Statistic = "chi2"
    order: Order = "dependence"
    target: str | None = None
    binning: Bucketing = "k-medoids"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("statistic", self.statistic, get_args(Statistic))
        check_choice("order", self.order, get_args(Order))
        self._check_target(self.target, self.binning)


@dataclass(frozen=True, kw_only=True)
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
    missing: Missing = "pairwise"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("measure", self.measure, get_args(PairMeasure))
        check_choice("treatment of missing values", self.missing, get_args(Missing))


@dataclass(frozen=True)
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

    target: str | None = None
    _: KW_ONLY
    k: int | None = None
    method: Method | None = None
    pin: Sequence[str] | None = None
    ban: Sequence[str] | None = None
    start: Sequence[str] | None = None
    diagnose: bool = True
    missing: Missing = "pairwise"
    binning: Bucketing = "k-medoids"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_target(self.target, self.binning)
        self._as_names("pin", "ban", "start")
        chosen_method(self.method, self.target)
        check_count("k", self.k, optional=True)
        check_flag("diagnose", self.diagnose)
        check_choice("treatment of missing values", self.missing, get_args(Missing))
        if both := [name for name in self.pin or () if name in (self.ban or ())]:
            raise StriateError(f"{listing(both)} cannot be both pinned and banned. Choose one.")
        if self.k is not None and len(self.pin or ()) > self.k:
            raise StriateError(
                f"More columns are pinned than the {self.k} asked for. Raise `k`, or pin fewer."
            )


def one_name(option: str, given: Any) -> str:
    if len(names := names_of(given)) != 1:
        raise StriateError(f"`{option}` must be the name of one column.")
    return names[0]


def chosen_method(method: str | None, target: str | None) -> str:
    if method is None:
        return "coverage" if target is None else "jmi"
    check_choice("method", method, get_args(Method))
    if method == "coverage" and target is not None:
        raise StriateError("The method 'coverage' uses no target. Leave out `target`, or choose 'jmi'.")
    if method != "coverage" and target is None:
        raise StriateError(f"The method {method!r} needs a target. Name one with `target`.")
    return method
