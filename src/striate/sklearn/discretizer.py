"""FLEXI's bins as features."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from striate.arrays import Array, Floats
from striate.binning.discretize import discretize
from striate.binning.methods import METHODS
from striate.data.column import MAX_BINS
from striate.data.table import Table
from striate.data.verb import read_table
from striate.errors import StriateError, check_choice, listing
from striate.measures.custom import Totals, sum_measure
from striate.measures.target import read_target
from striate.options.base import check_count
from striate.sklearn.base import Transformer

_ROWS_PER_MICRO_BIN, _MIN_MICRO_BINS = 60, 10


@dataclass(eq=False, repr=False)
class FlexiDiscretizer(Transformer):
    """Cut each numeric, date and ordinal column into the bins that best show the target.

    Parameters
    ----------
    bins
        The most bins for a column, besides the one for missing values. With None, FLEXI chooses.
        A binning that always chooses, such as mdl, ignores it.
    encode
        With onehot-dense or onehot, which is sparse, a feature for each bin. With ordinal, each bin's number.
    measure
        By default kl for classes, and for a number the variance that the bins explain. Both gain from every
        useful cut.
    micro_bins
        The most pieces from which bins are built. By default FLEXI gets one for every 60 rows, so that it
        cannot cut around chance in a small table; but at least two for each bin, and at most 255.
    binning, seed, threads
        As `striate.discretize` takes them.

    Attributes
    ----------
    binning_
        The `striate.Binning`. A constant column is not in it.
    """

    bins: int | None = 5
    _: KW_ONLY
    encode: str = "onehot-dense"
    measure: Any = None
    binning: str = "flexi"
    micro_bins: int | None = None
    seed: int = 0
    threads: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("encoding", self.encode, ("onehot-dense", "onehot", "ordinal"))
        data, targets = self._training_table(X, y)
        table = read_table(
            _booleans_as_numbers(data), drop_columns=targets, seed=self.seed, threads=self.threads
        )
        unordered = [column.name for column in table.columns if not column.is_ordered]
        unordered += [name for name, why in table.set_aside.items() if why in ("id", "unsupported")]
        if unordered:
            raise StriateError(
                f"The values of {listing(unordered)} have no order, so they cannot be binned. "
                "Give those columns to an encoder, with a ColumnTransformer."
            )
        options = self.get_params(deep=False) | {"measure": self.measure or _default_measure(table, targets)}
        del options["encode"]
        check_choice("binning", self.binning, METHODS)
        if not METHODS[self.binning].takes_bins:
            del options["bins"]
        if self.micro_bins is None and self.binning == "flexi":
            if self.bins is not None:
                check_count("bins", self.bins, 2, MAX_BINS)
            min_count = max(_MIN_MICRO_BINS, 2 * (self.bins or 0))
            options["micro_bins"] = min(max(table.rows // _ROWS_PER_MICRO_BIN, min_count), MAX_BINS)
        self.binning_ = discretize(table, targets, progress=False, **options)
        return self

    def transform(self, X: Any) -> Any:
        """A missing value has the last number, and a one-hot feature if the fit saw any."""
        table = _booleans_as_numbers(self._table(X))
        numbers = self.binning_.bin_numbers(table)
        if self.encode == "ordinal":
            ordinals, indices = np.zeros(table.shape), {name: index for index, name in enumerate(self._names)}
            ordinals[:, [indices[column.name] for column in self.binning_]] = numbers
            return ordinals
        widths = np.array([len(column.bins) for column in self.binning_])
        has_bin = (numbers >= 0) & (numbers < widths)
        features = (numbers + (widths.cumsum() - widths).astype(np.int32))[has_bin]
        starts = np.concatenate([[0], has_bin.sum(axis=1).cumsum()])
        hot = sparse.csr_matrix((np.ones(len(features)), features, starts), (len(numbers), widths.sum()))
        return hot if self.encode == "onehot" else hot.toarray()

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """For one-hot features, each bin's rule, such as `25 <= age < 35`."""
        check_is_fitted(self)
        if self.encode == "ordinal":
            return np.array(self._input_names(input_features), object)
        return self._feature_names(
            [bin.rule for column in self.binning_ for bin in column.bins], input_features
        )


def _booleans_as_numbers(table: pa.Table) -> pa.Table:
    columns = [column.cast(pa.int8()) if column.type == pa.bool_() else column for column in table.columns]
    return pa.Table.from_arrays(columns, table.column_names)


def _default_measure(table: Table, targets: Sequence[str]) -> Any:
    target = read_target(table, targets, None, None)
    if "numeric" not in target.kinds:
        return "kl"
    if len(targets) > 1:
        return "quadratic"
    spread = target.spread  # Without the fences, one stray value would get the bins.
    return sum_measure(
        lambda values: values.clip(spread.low_fence, spread.high_fence) - spread.median, _variance, "variance"
    )


def _variance(part: Totals, whole: Totals) -> Floats:
    return np.asarray(part.size / whole.size * (part.means - whole.means)[..., 0] ** 2)
