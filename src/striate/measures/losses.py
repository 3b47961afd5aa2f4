"""A model's loss on each row as the target, to find where the model does badly."""

from typing import Any

import numpy as np

from striate.arrays import Floats
from striate.data.labels import Labels
from striate.data.numbers import Numbers
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.reading import Census, TargetReader, Values, outcome
from striate.measures.target import Target, TargetColumn

_LEAST_PROBABILITY = 1e-15


def read_loss(table: Table, name: str, prediction: str, positive: Any, loss: str | None) -> Target:
    reader = TargetReader(table, [name, prediction])
    actual, predicted = reader.censuses
    are_labels = None not in (actual.levels, predicted.levels) and (
        predicted.is_whole or not predicted.type.has_edges
    )
    wants = (
        "numbers"
        if loss in ("absolute", "squared") or not are_labels
        else "classes"
        if loss == "error"
        else None
    )
    [truth] = reader.columns(1, positive, wants)
    if truth.kind == "numeric":
        allowed = ["absolute", "squared"]
    elif truth.kind == "binary" and _holds_probabilities(reader, actual, predicted):
        allowed = ["log", "error", "absolute", "squared"]
    else:
        allowed = ["error"]
    if loss not in (None, *allowed):
        raise StriateError(
            f"The {loss} loss does not fit {name!r} and the predictions in {prediction!r}. Use {listing(allowed)}."
        )
    if truth.kind == "numeric" and predicted.type.kind != "numeric":
        raise StriateError(
            f"The target {name!r} holds numbers, but {prediction!r} does not. Name the column of predicted numbers."
        )
    if allowed == ["error"] and not (predicted.levels or frozenset()) & (actual.levels or frozenset()):
        raise StriateError(
            f"{prediction!r} holds neither classes of {name!r} nor probabilities from 0 to 1 of its positive class. "
            "Give predictions in one of those forms."
        )
    chosen, guesses_class = loss or allowed[0], allowed == ["error"]

    def losses(values: list[Values]) -> list[Floats]:
        known = outcome(truth, values[0])
        guess = _guessed_class(truth, values[1]) if guesses_class else values[1].floats()  # type: ignore[union-attr]
        return [np.where(np.isnan(known + guess), np.nan, _loss(chosen, known, guess))]

    label = f"the {'errors' if chosen == 'error' else f'{chosen} loss'} of {prediction} on {truth.label}"
    column = TargetColumn(f"{chosen} loss", "binary" if chosen == "error" else "numeric", label)
    return reader.target((column,), losses, "no target or no prediction")


def _holds_probabilities(reader: TargetReader, actual: Census, predicted: Census) -> bool:
    if predicted.type.kind != "numeric" or (
        predicted.levels is not None and predicted.levels <= (actual.levels or frozenset())
    ):
        return False
    outside = reader.loaded.reduce(lambda loaded: int((np.abs(loaded[1][1].floats() - 0.5) > 0.5).sum()))  # type: ignore[union-attr]
    return not outside


def _guessed_class(truth: TargetColumn, values: Values) -> Floats:
    """A class that the target never takes is a wrong guess, not a missing one."""
    missing = (
        values.translate(np.array([level is None for level in values.levels]))
        if isinstance(values, Labels)
        else values.missing
    )
    return Numbers(np.nan_to_num(outcome(truth, values), nan=-1), missing).floats()


def _loss(name: str, known: Floats, guess: Floats) -> Floats:
    if name == "log":
        return -np.log(np.maximum(np.where(known == 1, guess, 1 - guess), _LEAST_PROBABILITY))
    if name == "error":
        return np.asarray(np.floor(guess + 0.5) != known, float)
    return np.abs(known - guess) if name == "absolute" else (known - guess) ** 2
