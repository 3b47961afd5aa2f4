"""The loss `auc`: where a model ranks badly.

A row's placement is the share of the other class that it is ranked rightly against (DeLong). Its residual is that
less the overall AUC, and the two classes weigh the same. Placements are among all rows, so a subgroup is listed
only if the AUC of its own rows differs too.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.measures.estimate import Estimate
from striate.measures.questions.question import observing, sample_of, steps_among, with_residuals
from striate.measures.questions.tally import Tally, nth, quotient, to_estimates
from striate.measures.target import Target

_CLEAR_Z = 4.5  # About what the best rule of a search reaches by chance.
_CURVE = np.linspace(0, 1, 21) ** 2
_ACTUAL, _SCORES = 2, (0, 4)  # Where a loss keeps the truth, and the scores of the model and the baseline.


def scored(target: Target, label: str, details: Callable[[Tally], dict[str, Floats]]) -> Target:
    """Each model's label, twice the rank of its score plus the class, is appended to what is observed."""
    sample = sample_of(target)
    steps = {index: steps_among(target, sample[index]) for index in _SCORES if index < len(sample)}

    def labels(*observed: Floats) -> list[Array]:
        ranks = (np.searchsorted(own[1:], observed[index], "right") for index, own in steps.items())
        return [(2 * own + observed[_ACTUAL]).astype(np.int32) for own in ranks]

    target = observing(target, labels)
    models = _Models.of(Tally.of(target.rows))
    [counts] = models.histograms()
    placements = [np.nan_to_num(_placements(own)) for own in counts]
    overall = np.nan_to_num(_difference([_auc(own) for own in counts])).item()
    by_class = np.nan_to_num(quotient(1, counts[0].reshape(-1, 2).sum(axis=0)))

    def residuals(*observed: Array) -> tuple[Floats, Floats]:
        weights = by_class[observed[-1] & 1]
        return weights * (_placed(placements, *observed) - overall), weights

    return replace(with_residuals(target, label, residuals), estimator=partial(_estimates, details))


def confirms(tally: Tally, signs: Floats) -> Mask:
    """Whether each set's AUC lies clearly on that side of all rows', and of the other rows'.

    Groups of different levels raise or lower the AUC of any rows that mix them, so neither comparison is enough.
    """
    gaps = []
    for counts, error, everyone in _Models.of(tally).with_errors():
        rest = [whole - own for own, whole in zip(counts, everyone, strict=True)]
        own, of_all, of_rest = (_difference(list(map(_auc, sides))) for sides in (counts, everyone, rest))
        to_rest = (own - of_rest) * np.sqrt(quotient(rest[0].sum(), everyone[0].sum()))
        gaps.append(np.array([own - of_all, to_rest]) / (error + 1e-12))
    return np.asarray((np.array(gaps) * signs[:, None] > _CLEAR_Z).all(axis=1))


class _Models:
    """The labels of one model or two, which are the last of the observed values."""

    def __init__(self, tally: Tally, sizes: Array) -> None:
        self._tally, self._sizes = tally, sizes

    @classmethod
    def of(cls, tally: Tally) -> _Models:
        largest = tally.rows.shards.reduce(
            lambda shard: np.array([own.max(initial=0) for own in shard.observed if own.dtype.kind == "i"]),
            lambda a, b: np.maximum(a, b),
        )
        return cls(tally, (largest | 1) + 1)

    def histograms(self, power: int = 1) -> Iterator[tuple[Floats, ...]]:
        """For each set, each model's weights by label."""
        indices = range(-len(self._sizes), 0)
        return zip(
            *(
                self._tally.histograms(partial(nth, index), size, power)
                for index, size in zip(indices, self._sizes.tolist(), strict=True)
            ),
            strict=True,
        )

    def with_errors(self) -> Iterator[tuple[tuple[Floats, ...], float, tuple[Floats, ...]]]:
        """For each set: its histograms, DeLong's standard error, and the histograms of all rows."""
        tally, everyone = self._tally, None
        all_squares = self.histograms(2) if tally.is_weighted else None
        for pattern, counts in zip(tally.patterns, self.histograms(), strict=True):
            everyone, squares = everyone or counts, (next(all_squares) if all_squares else counts)[0]
            weights, square_weights = (
                np.array([own[::2].sum(), own[1::2].sum()]) for own in (counts[0], squares)
            )
            if not weights.all():
                yield counts, np.nan, everyone
                continue
            placements = [_placements(own) for own in counts]
            overall = _difference(
                [
                    own[1::2] @ placed[1::2] / weights[1]
                    for own, placed in zip(counts, placements, strict=True)
                ]
            )
            if len(counts) == 1:
                spreads = np.array(
                    [squares[side::2] @ (placements[0][side::2] - overall) ** 2 for side in (0, 1)]
                )
            else:  # Two models' placements of a row go together, which only the rows themselves show.
                spreads = replace(tally, patterns=[pattern]).sums(partial(_spreads, placements, overall), 2)[
                    :, 0
                ]
            yield counts, np.sqrt(quotient(spreads, weights**2 - square_weights).sum()), everyone


def _difference[Value: (float, Floats)](values: list[Value]) -> Value:
    """The model's, less the baseline's if there is one."""
    return values[0] - values[1] if len(values) > 1 else values[0]


def _placements(counts: Floats) -> Floats:
    """By label. A tie counts a half."""
    found = np.empty(len(counts))
    for side, others in enumerate((counts[1::2], counts[::2])):
        below = quotient(np.cumsum(others) - others / 2, others.sum())
        found[side::2] = below if side else 1 - below
    return found


def _placed(placements: list[Floats], *observed: Array) -> Floats:
    return _difference(
        [own[labels] for own, labels in zip(placements, observed[-len(placements) :], strict=True)]
    )


def _spreads(placements: list[Floats], overall: float, *observed: Array) -> list[Floats]:
    squares = (_placed(placements, *observed) - overall) ** 2
    return [squares * (1 - observed[_ACTUAL]), squares * observed[_ACTUAL]]


def _auc(counts: Floats) -> float:
    negatives, positives = counts[::2], counts[1::2]
    return float(
        quotient(positives @ (np.cumsum(negatives) - negatives / 2), positives.sum() * negatives.sum())
    )


def _roc(counts: Floats) -> Floats:
    false, true = (
        np.append(0, quotient(np.cumsum(own[::-1]), own.sum())) for own in (counts[::2], counts[1::2])
    )
    return np.column_stack([_CURVE, np.interp(_CURVE, false, true) if false[-1] > 0 else _CURVE * np.nan])


def _estimates(details: Callable[[Tally], dict[str, Floats]], tally: Tally) -> list[Estimate]:
    found, curves = [], []
    for counts, error, _ in _Models.of(tally).with_errors():
        found.append([error, *map(_auc, counts)])
        curves.append(_roc(counts[0]))
    errors, model, *baseline = np.array(found).T
    shown = details(tally)
    if not baseline:
        return to_estimates("AUC", model, tally.intervals(model, errors).clip(0, 1), shown, curves)
    values = model - baseline[0]
    return to_estimates(
        "difference",
        values,
        tally.intervals(values, errors),
        shown | {"model": model, "baseline": baseline[0]},
    )
