"""What the transformers share: scikit-learn's X and y as one of Striate's tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from striate.arrays import Array
from striate.data.files.cells import column_names
from striate.data.frames import library_of, to_arrow
from striate.rules.rule import Rule


class Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base of Striate's transformers. Each is a dataclass, whose fields are its parameters.

    Columns are matched by position, as everywhere in scikit-learn. Those without a name are x0, x1 and so on.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _validated(self, X: Any, y: Any = "no_validation", reset: bool = False) -> Any:
        """Dataframes stay as they are, since one array could not hold their types."""
        if not reset:
            check_is_fitted(self)
        if is_frame(X):
            validate_data(self, X, y, reset=reset, skip_check_array=True)
            return X
        # As an array, lists of numbers and text together would all become text.
        dtype = object if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else None
        array = check_array(
            X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=1 + reset, estimator=self
        )
        validate_data(self, array, y, reset=reset, skip_check_array=True)
        return array

    def _table(self, X: Any) -> pa.Table:
        return to_arrow(self._validated(X)).rename_columns(self._names)

    def _training_table(self, X: Any, y: Any, target: str | None = None) -> tuple[pa.Table, list[str]]:
        """X with the columns of y after it, and the names of those. `target` renames a single one."""
        table = to_arrow(self._validated(X, y, reset=True)).rename_columns(self._names)
        if y is None:
            return table, []
        if library_of(y) not in ("pandas", "polars"):
            y = check_array(y, dtype=None, ensure_2d=False, ensure_all_finite=False, input_name="y")
        check_consistent_length(range(table.num_rows), y)
        outcomes = to_arrow(y if len(y.shape) == 2 else {str(getattr(y, "name", None) or "y"): y})
        given = [target] if target and outcomes.num_columns == 1 else outcomes.column_names
        names = column_names([*table.column_names, *given])[0][table.num_columns :]
        return pa.Table.from_arrays([*table.columns, *outcomes.columns], [*table.column_names, *names]), names

    @property
    def _names(self) -> list[str]:
        return self._input_names(None)

    def _input_names(self, input_features: Sequence[str] | None) -> list[str]:
        return [str(name) for name in OneToOneFeatureMixin.get_feature_names_out(self, input_features)]

    def _feature_names(self, rules: Sequence[Rule], input_features: Sequence[str] | None) -> Array:
        """The rules as feature names. A Pipeline may know better names for the columns than the fit did."""
        names = dict(zip(self._names, self._input_names(input_features), strict=True))
        renamed = (Rule(tuple(replace(c, column=names[c.column]) for c in rule.conditions)) for rule in rules)
        return np.array([rule.text for rule in renamed], object)


def is_frame(data: object) -> bool:
    return library_of(data) in ("pandas", "polars", "pyarrow") and len(getattr(data, "shape", ())) == 2
