"""SmartStripes' selection as a feature selector."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from striate.arrays import Mask
from striate.data.frames import from_arrow, library_of, to_arrow
from striate.dependence.selection import Selection
from striate.dependence.verbs import select
from striate.errors import StriateError, check_choice
from striate.exploration.result import Exploration
from striate.exploration.state import lasting
from striate.loading import as_result
from striate.options.base import names_of
from striate.options.selection import USUAL_BUCKETS
from striate.sklearn.base import Transformer, is_frame


@dataclass(eq=False, repr=False)
class StripeSelector(SelectorMixin, Transformer):  # type: ignore[misc]
    """Keep the columns that tell most about y, or without y those that stand in for all others.

    Parameters
    ----------
    k, method, pin, ban, missing, buckets, seed, threads
        As `striate.select` takes them. The method coverage ignores y.
    analysis
        An analysis from the workbench or a selection, or the file that it was saved to. Alone, it gives
        exactly its columns. With `k`, `method`, `pin` or `ban`, the selection starts from them and goes on,
        among the analysis's columns, with its types, weights, edits, pins and bans, and on its active rows.
        Its `buckets` and `seed` replace the defaults.

    Attributes
    ----------
    selection_
        The `striate.Selection`.
    """

    k: int | None = None
    _: KW_ONLY
    method: str | None = None
    pin: Sequence[str] | None = None
    ban: Sequence[str] | None = None
    analysis: Any = None
    missing: str = "pairwise"
    buckets: int = USUAL_BUCKETS
    seed: int = 0
    threads: int | None = None

    _output = None  # What `set_output` chose, which scikit-learn has no public way to ask.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` returns: default, pandas or polars."""
        super().set_output(transform=transform)
        self._output = transform or self._output
        return self

    def __sklearn_clone__(self) -> Any:
        return super().__sklearn_clone__().set_output(transform=self._output)

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params(deep=False)
        analysis, earlier = _open_analysis(options.pop("analysis"))
        method = self.method or (earlier and earlier.method)
        table, targets = self._training_table(
            X, None if method == "coverage" else y, (earlier and earlier.target) or None
        )
        if earlier is not None:
            for name in earlier.selected:
                check_choice("column", name, self._names)
            if all(options[name] is None for name in ("k", "method", "pin", "ban")):
                self.selection_ = earlier
                return self
            options |= self._resuming_options(analysis, earlier, table.column_names) | {"method": method}
        if len(targets) > 1:
            raise StriateError("StripeSelector selects for one target. Give a y of one column.")
        self.selection_ = select(table, *targets, diagnose=False, progress=False, **options)
        return self

    def _resuming_options(
        self, analysis: Exploration | None, earlier: Selection, names: Sequence[str]
    ) -> dict[str, Any]:
        """The options that resume an earlier selection. The selector's own pins and bans take precedence."""
        pin, ban = names_of(self.pin), names_of(self.ban)
        pinned = [step.column for step in earlier.steps if step.pinned and step.column not in ban]
        options: dict[str, Any] = {
            "start": [name for name in earlier.selected if name not in ban],
            "pin": [*pin, *pinned],
            "edits": [edit for edit in earlier.edits if edit["column"] in names],
        }
        if analysis is not None:
            banned = [
                column for move, column in lasting(analysis.state.moves, analysis.target) if move == "ban"
            ]
            setup, needed = analysis.setup, (*pin, *ban, *earlier.selected)
            used = set(setup.get("columns") or names).difference(setup.get("drop_columns") or ())
            types = {**(setup.get("types") or {}), **dict(analysis.state.types)}
            options |= {
                "buckets": setup.get("buckets") if self.buckets == USUAL_BUCKETS else self.buckets,
                "seed": self.seed or setup.get("seed"),
                "ban": [*ban, *(name for name in banned if name in names and name not in pin)],
                "drop_columns": [name for name in self._names if name not in used and name not in needed],
                "switch_off": [switch.off for switch in analysis.state.filters],
                "types": {name: kind for name, kind in types.items() if name in names},
                "weights": setup.get("weights") if setup.get("weights") in names else None,
            }
        return options

    def transform(self, X: Any) -> Any:
        """The selected columns of all rows, in the order of X. After `set_output`, they keep their types."""
        # SelectorMixin would first make one array of all columns, which fails on dates beside numbers.
        kept = _safe_indexing(self._validated(X), self.get_support(indices=True), axis=1)
        output = self._output or get_config()["transform_output"]
        if output == library_of(kept):
            return kept
        if output != "default" and is_frame(kept) and kept.shape[1]:
            return from_arrow(to_arrow(kept), output)
        is_mixed = library_of(kept) == "polars" and not all(kind.is_numeric() for kind in kept.dtypes)
        return np.array(kept.rows(), object) if is_mixed else np.asarray(kept)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        selected = set(self.selection_.selected)
        return np.array([name in selected for name in self._names])


def _open_analysis(given: Any) -> tuple[Exploration | None, Selection | None]:
    result = None if given is None else as_result(given)
    if isinstance(result, Exploration):
        return result, result.selection
    if not isinstance(result, Selection | None):
        raise StriateError(
            f"`analysis` must come from the workbench or from `select`, but its kind is {result.kind!r}."
        )
    return None, result
