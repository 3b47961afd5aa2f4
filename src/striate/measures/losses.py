"""A model's loss on each row as the target, to find where the model does badly."""

from dataclasses import replace
from typing import Any

import numpy as np

from striate.arrays import Floats
from striate.data.labels import Labels
from striate.data.storage import Numbers, Value
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.target import (
    Loaded,
    LossOf,
    Target,
    TargetColumn,
    TargetKind,
    TargetReader,
    Values,
    ValueSummary,
    outcome,
)
from striate.rules.conditions import spell

_MIN_PROBABILITY = 1e-15
_ROUNDING = 1e-6  # How far outside 0 to 1 single precision may leave a probability.
_CLEAR_Z = 2.0
_DISTANCES = ("absolute", "squared")

# The losses that fit each form of prediction, the default first. Flags are 0 and 1, or false and true.
_LOSSES = {
    "numbers": _DISTANCES,
    "probabilities": ("log", "error", *_DISTANCES),
    "flags": ("error",),
    "classes": ("error",),
}
_FLAG = TargetColumn("", "binary", "", (0, 1), (1,))


def read_loss(table: Table, name: str, prediction: str, positive: Any, loss: str | None) -> Target:
    """The loss column's `positives` are those of the target, for new rows to be read the same way."""
    if name == prediction:
        raise StriateError(
            f"`prediction` is the target {name!r} itself. Name the column of the model's output."
        )
    reader = TargetReader(table, [name, prediction])
    actual, predicted = reader.summaries
    if not predicted.present:
        raise StriateError(f"The prediction {prediction!r} has no values. Choose another column.")
    truth, form = _truth_and_form(reader, positive, loss)
    chosen = loss or _LOSSES[form][0]
    if chosen not in _LOSSES[form]:
        raise StriateError(
            f"The {loss} loss does not fit {name!r} and the predictions in {prediction!r}. "
            f"Use {listing(_LOSSES[form])}."
        )
    notes = _check_classes(actual, predicted) if form == "classes" else ()
    if form in ("probabilities", "flags") and positive is None:
        _check_orientation(reader, truth, form)

    def losses(values: list[Values]) -> list[Floats]:
        known, guess = outcome(truth, values[0]), _guesses(form, truth, values[1])
        with np.errstate(over="ignore", invalid="ignore"):
            return [np.where(np.isnan(known + guess), np.nan, _loss(chosen, known, guess))]

    label = f"{'an error' if chosen == 'error' else f'the {chosen} loss'} of {prediction} on {truth.label}"
    kind: TargetKind = "binary" if chosen == "error" else "numeric"
    column = TargetColumn(f"{chosen} loss", kind, label, positives=truth.positives)
    target = reader.target((column,), losses, "a missing or infinite target or prediction")
    loss_of = LossOf(
        target=name, prediction=prediction, positive=next(map(str, truth.positives), None), loss=chosen
    )
    return replace(target, notes=(*target.notes, *notes), loss_of=loss_of)


def _truth_and_form(reader: TargetReader, positive: Any, loss: str | None) -> tuple[TargetColumn, str]:
    actual, predicted = reader.summaries
    name, are_numbers = actual.type.name, predicted.type.kind == "numeric"
    are_labels = None not in (actual.levels, predicted.levels) and (predicted.is_whole or not are_numbers)
    are_classes = are_labels and loss not in _DISTANCES and (loss == "error" or actual.may_be_codes)
    wants = "classes" if are_classes else "numbers"
    [truth] = reader.columns(1, positive, wants)
    if truth.kind == "binary" and not _are_among(predicted, actual.levels):
        if _are_among(predicted, frozenset(_FLAG.levels)):
            return truth, "flags"
        if are_numbers and not reader.loaded.reduce(_improbable):
            return truth, "probabilities"
    if loss in _DISTANCES and positive is None and actual.type.kind == "numeric":
        truth = TargetColumn(name, "numeric", name)  # Even if it takes only two values.
    if truth.kind == "numeric" and not are_numbers:
        raise StriateError(
            f"The target {name!r} holds numbers, but {predicted.type.name!r} does not. "
            "Name the column of predicted numbers."
        )
    return truth, "numbers" if truth.kind == "numeric" else "classes"


def _are_among(summary: ValueSummary, levels: frozenset[Value] | None) -> bool:
    return summary.levels is not None and summary.levels <= (levels or frozenset())


def _improbable(loaded: Loaded) -> int:
    return int((np.abs(_numbers(loaded[1][1]) - 0.5) > 0.5 + _ROUNDING).sum())


def _check_classes(actual: ValueSummary, predicted: ValueSummary) -> tuple[str, ...]:
    """Among many classes, a few may be predicted that these rows lack. More are a different coding."""
    name, prediction, classes = actual.type.name, predicted.type.name, actual.ordered_levels
    guessed = predicted.levels or frozenset()
    strangers = sorted(guessed.difference(classes))
    if not guessed or len(strangers) > (len(guessed) / 2 if len(classes) > 2 else 0):
        raise StriateError(
            f"{prediction!r} holds {listing(strangers, 4) or 'many different values'}, but the classes of "
            f"{name!r} are {listing(classes)}. Give predictions as those classes, or as probabilities from "
            "0 to 1 of the `positive` one."
        )
    return (f"{prediction!r} also holds {listing(strangers)}, which {name!r} never is.",) if strangers else ()


def _check_orientation(reader: TargetReader, truth: TargetColumn, form: str) -> None:
    """Predictions that fall as the presumed positive class rises are most likely of the other class."""

    def products(loaded: Loaded) -> Floats:
        known, guess = outcome(truth, loaded[1][0]), _guesses(form, truth, loaded[1][1])
        terms = np.stack([np.ones(len(known)), known, guess])[:, ~np.isnan(known + guess)]
        return np.asarray(terms @ terms.T)

    sums = reader.loaded.reduce(products)
    rows = max(sums[0, 0], 1)
    (known, shared), (_, guessed) = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / rows
    if shared < -_CLEAR_Z * np.sqrt(max(known * guessed, 0) / rows) - _ROUNDING:
        [other] = set(truth.levels).difference(truth.positives)
        raise StriateError(
            f"{reader.summaries[1].type.name!r} is lower where {truth.label}, so it seems to predict "
            f"{spell(other)}. Name the class that it predicts with `positive`."
        )


def _guesses(form: str, truth: TargetColumn, values: Values) -> Floats:
    """On the scale of the truth's outcomes. A class that the target never takes is no missing guess."""
    if form in ("numbers", "probabilities"):
        return _numbers(values) if form == "numbers" else _numbers(values).clip(0, 1)
    missing = (
        values.translate(np.array([level is None for level in values.levels]))
        if isinstance(values, Labels)
        else values.missing
    )
    return Numbers(
        np.nan_to_num(outcome(_FLAG if form == "flags" else truth, values), nan=-1), missing
    ).floats()


def _numbers(values: Values) -> Floats:
    assert isinstance(values, Numbers)
    return values.floats()


def _loss(name: str, known: Floats, guess: Floats) -> Floats:
    if name == "log":
        return -np.log(np.maximum(np.where(known == 1, guess, 1 - guess), _MIN_PROBABILITY))
    if name == "error":
        return np.asarray(np.floor(guess + 0.5) != known, float)
    return np.abs(known - guess) if name == "absolute" else (known - guess) ** 2
