"""Subgroups as features."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from striate.arrays import Array, Floats
from striate.sklearn.base import Transformer
from striate.subgroups.find import find


@dataclass(eq=False, repr=False)
class SubgroupFeatures(Transformer):
    """Search for distinct subgroups, and give each a feature that is 1 for its rows.

    Parameters
    ----------
    top, depth, min_size, max_values, positive, direction, measure, width, types, seed, threads
        As `striate.find` takes them.
    alpha
        By default nothing is tested, since a model cannot be fitted on no features.

    Attributes
    ----------
    subgroups_
        The `striate.Subgroups`, which may be fewer than `top`.
    """

    top: int = 10
    _: KW_ONLY
    depth: int = 3
    min_size: float = 0.01
    max_values: int | None = 6
    alpha: float | None = None
    positive: Any = None
    direction: str | None = None
    measure: Any = None
    width: int = 20
    types: Any = None
    seed: int = 0
    threads: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        table, targets = self._training_table(X, y)
        self.subgroups_ = find(table, targets, progress=False, **self.get_params(deep=False))
        return self

    def transform(self, X: Any) -> Floats:
        table = self._table(X)
        features = np.empty((table.num_rows, len(self.subgroups_)))
        for index, subgroup in enumerate(self.subgroups_):
            features[:, index] = subgroup.rule.mask(table)
        return features

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Each subgroup's rule."""
        check_is_fitted(self)
        return self._feature_names([subgroup.rule for subgroup in self.subgroups_], input_features)
