"""`prediction`: where a model is wrong, by some loss. With `baseline`, where it does better or worse than another.

A loss of its own mostly shows where the outcome is hard to predict. The bias, y − p, shows only the model's faults.
"""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.counting.rows import RowBlock
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.estimate import Estimate
from striate.measures.presentation import Presentation
from striate.measures.profiles import wilson_intervals
from striate.measures.questions import auc
from striate.measures.questions.calibration import calibration_curves, calibration_edges
from striate.measures.questions.loss_presentation import LossPresentation
from striate.measures.questions.precision import by_precision
from striate.measures.questions.predictions import Form, Output, read_outputs, recognise
from striate.measures.questions.question import (
    Question,
    leaving_out,
    outlier_limit,
    sample_of,
    with_residuals,
)
from striate.measures.questions.tally import Tally, quotient, to_estimates
from striate.measures.target import Target, TargetColumn

_MIN_PROBABILITY = 1e-15
_MAX_CONFUSED_CLASSES = 255
_WITHIN_A_CLASS = ("false-positive", "false-negative")
_DECISIONS = ("error", *_WITHIN_A_CLASS)

# The losses that fit each form of prediction, the default first.
_LOSSES: dict[Form, tuple[str, ...]] = {
    "numbers": ("bias", "absolute", "squared", "relative"),
    "probabilities": ("bias", "log", *_DECISIONS, "auc", "absolute", "squared"),
    "scores": ("auc", *_DECISIONS),
    "flags": _DECISIONS,
    "classes": _DECISIONS,
    "distribution": ("bias", "log", "error", "squared"),
}
_NOUNS = {
    "bias": "bias",
    "error": "error rate",
    "false-positive": "false positive rate",
    "false-negative": "false negative rate",
    "relative": "relative error",
    "auc": "AUC",
}


class _Scored(NamedTuple):
    """What is observed of each row. The figure is the sum of `loss` over that of `counted`, less the baseline's."""

    loss: Floats
    counted: Floats
    actual: Floats
    predicted: Floats
    old_loss: Floats | float = 0.0
    old_predicted: Floats | float = 0.0


class Loss(Question):
    """`truth` and `outputs`, the model's and then the baseline's, are settled when rows are first read."""

    kind: Literal["loss"] = "loss"
    target: str
    prediction: tuple[str, ...]
    baseline: tuple[str, ...] = ()
    loss: str | None = None
    threshold: float | None = None
    positive: Any = None
    truth: TargetColumn | None = None
    outputs: tuple[Output, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.target, *self.prediction, *self.baseline

    @property
    def direction(self) -> str:
        return "both" if self.baseline or self.loss == "bias" else "lower" if self.loss == "auc" else "higher"

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.loss or "", f"{self.loss} loss")

    @property
    def is_decision(self) -> bool:
        """Whether the loss counts wrong classes."""
        return self.loss in _DECISIONS

    def read(self, table: Table) -> Target:
        question, notes = (self, []) if self.truth else self._settled(table)
        target = question._read(table, is_first=not self.truth)
        return replace(target, question=question, notes=(*target.notes, *notes))

    def confirms(self, tally: Tally, signs: Floats) -> Mask:
        return auc.confirms(tally, signs) if self.loss == "auc" else super().confirms(tally, signs)

    def presentation(self, label: str, overall: Estimate) -> Presentation:
        return LossPresentation(label, overall, self)

    def _settled(self, table: Table) -> tuple[Loss, list[str]]:
        needs = (
            "numbers" if self.loss in _LOSSES["numbers"] else "classes" if self.loss in _DECISIONS else None
        )
        needs = "scores" if self.loss == "auc" or self.threshold is not None else needs
        models = [names for names in (self.prediction, self.baseline) if names]
        truth, outputs, notes = recognise(table, self.target, models, self.positive, needs)
        fitting = [
            loss
            for loss in _LOSSES[outputs[0].form]
            if loss in _LOSSES[outputs[-1].form]
            and (truth.kind == "binary" or not loss.startswith("false"))
            and not (loss == "bias" and self.baseline)
        ]
        loss = self.loss or ("error" if self.threshold is not None or not fitting else fitting[0])
        if loss not in fitting:
            remedy = f"Use {listing(fitting)}." if fitting else "Give both models' output in the same form."
            if truth.kind in ("nominal", "ordinal"):
                remedy += " Or name one class with `positive`."
            raise StriateError(
                f"The {loss} loss does not fit {self.target!r} and the predictions in "
                f"{listing(self.names[1:], 4)}. {remedy}"
            )
        if self.threshold is not None:
            forms = {output.form for output in outputs}
            if loss not in _DECISIONS or not forms & {"probabilities", "scores"}:
                raise StriateError(
                    f"`threshold` turns probabilities or scores of one class into decisions, for the losses "
                    f"{listing(_DECISIONS)}. Leave it out."
                )
            if "probabilities" in forms and not 0 <= self.threshold <= 1:
                raise StriateError(
                    f"`threshold` must be from 0 to 1, as the predictions are, not {self.threshold:g}."
                )
        settled = {"loss": loss, "positive": None, "truth": truth, "outputs": tuple(outputs)}
        return self.model_copy(update=settled), notes

    def _read(self, table: Table, is_first: bool) -> Target:
        assert self.truth
        target = read_outputs(table, self.truth, self.outputs)
        if self.loss == "relative":
            why = f"{self.target!r} is 0, so that they have no relative error"
            target = leaving_out(target, lambda actual, *_: actual == 0, why)

        def scored(shard: RowBlock) -> RowBlock:
            found = self._score(*shard.observed)
            is_finite = np.isfinite(found[0]) & np.isfinite(found[-2])
            if is_finite.all():
                return replace(shard, observed=found)
            return replace(
                shard.keeping(is_finite), observed=tuple(np.where(is_finite, own, 0) for own in found)
            )

        rows = target.rows.map(scored)
        if rows.count < target.rows.count:
            raise StriateError(
                f"The {self.noun} is too large to compute with. If huge values stand for missing ones, "
                "leave them out with `drop_rows`."
            )
        target = replace(target, rows=rows)
        sample = _Scored(*sample_of(target))
        if is_first and self.loss in ("auc", *_WITHIN_A_CLASS):
            self._check_both_classes(target)

        model, *baseline = (output.label for output in self.outputs)
        what = "an error" if self.loss == "error" and not baseline else f"the {self.noun}"
        label = f"{what} of {' less that of '.join([model, *baseline])} on {self.truth.label}"
        if self.loss == "auc":
            return auc.scored(target, label, self._details)
        edges = None if self.is_decision or baseline else calibration_edges(sample.actual, sample.predicted)
        target = replace(target, estimator=partial(self._estimates, edges))
        if baseline or self.loss == "bias" or self.loss in _WITHIN_A_CLASS:
            return self._with_residuals(target, label, sample)
        # Any measure can score a loss that every row has.
        column = TargetColumn(f"{self.loss} loss", "binary" if self.loss == "error" else "numeric", label)
        rows = target.rows.map(
            lambda shard: replace(shard, outcomes=(shard.observed[0] * shard.is_active)[:, None])
        )
        return replace(target, columns=(column,), rows=rows)

    def _check_both_classes(self, target: Target) -> None:
        assert self.truth
        [positives], [negatives] = Tally.of(target.rows).sums(lambda _, __, own, *rest: [own, 1 - own])
        if not positives and self.loss != "false-positive":
            raise StriateError(f"No row has {self.truth.label}, so there is no {self.noun}.")
        if not negatives and self.loss != "false-negative":
            raise StriateError(f"Every row has {self.truth.label}, so there is no {self.noun}.")

    def _score(self, actual: Floats, *guesses: Floats) -> tuple[Floats, ...]:
        counted = {"false-positive": 1 - actual, "false-negative": actual}.get(
            self.loss or "", np.ones(len(actual))
        )
        found: list[tuple[Floats, Floats, Floats]] = []
        for output in self.outputs:
            with np.errstate(all="ignore"):
                if output.form == "distribution":
                    found.append(self._of_distribution(actual, np.array(guesses[: len(output.names)])))
                    guesses = guesses[len(output.names) :]
                else:
                    found.append(self._of_guess(actual, guesses[0], output.form))
                    guesses = guesses[1:]
        (loss, actual, predicted), *old = found
        return (
            loss * counted,
            counted,
            actual,
            predicted,
            *(own for loss, _, guess in old for own in (loss * counted, guess)),
        )

    def _of_guess(self, actual: Floats, guess: Floats, form: Form) -> tuple[Floats, Floats, Floats]:
        """Each row's loss, and its actual and predicted value."""
        match self.loss:
            case "bias":
                loss = actual - guess
            case "log":
                loss = -np.log(np.where(actual == 1, guess, 1 - guess).clip(_MIN_PROBABILITY))
            case "absolute":
                loss = np.abs(actual - guess)
            case "squared":
                loss = (actual - guess) ** 2
            case "relative":
                loss = np.abs(1 - guess / actual)
            case "auc":
                loss = guess
            case _:
                if form in ("probabilities", "scores"):
                    guess = (guess >= (0.5 if self.threshold is None else self.threshold)).astype(float)
                loss = (guess != actual).astype(float)
        return loss, actual, guess

    def _of_distribution(self, actual: Floats, chances: Floats) -> tuple[Floats, Floats, Floats]:
        """Actual is whether the likeliest class is the true one, and predicted is that class's probability."""
        of_truth = np.take_along_axis(chances, actual.astype(int)[None], axis=0)[0]
        is_right, confidence = (chances.argmax(axis=0) == actual).astype(float), chances.max(axis=0)
        match self.loss:
            case "bias":
                loss = is_right - confidence
            case "log":
                loss = -np.log(of_truth.clip(_MIN_PROBABILITY))
            case "squared":
                loss = (chances**2).sum(axis=0) - 2 * of_truth + 1
            case _:
                loss = 1 - is_right
        return loss, is_right, confidence

    def _with_residuals(self, target: Target, label: str, sample: _Scored) -> Target:
        is_numbers = self.outputs[0].form == "numbers"
        limit = outlier_limit((sample.loss - sample.old_loss)[sample.actual != 0]) if is_numbers else np.inf
        is_calibration, is_partial = self.loss == "bias" and not is_numbers, self.loss in _WITHIN_A_CLASS

        def parts(*observed: Floats) -> tuple[Floats, Floats]:
            own = _Scored(*observed)
            weights = own.predicted * (1 - own.predicted) if is_calibration else own.counted
            return (own.loss - own.old_loss).clip(-limit, limit), weights

        overall = np.nan_to_num(quotient(*Tally.of(target.rows).sums(parts))).item()

        def residuals(*observed: Floats) -> tuple[Floats, Floats | None]:
            over, under = parts(*observed)
            return over - overall * under, under if is_calibration or is_partial else None

        target = with_residuals(target, label, residuals)
        return by_precision(target) if is_numbers else target

    def _estimates(self, edges: Floats | None, tally: Tally) -> list[Estimate]:
        def parts(*observed: Floats) -> tuple[Floats, Floats]:
            return (own := _Scored(*observed)).loss - own.old_loss, own.counted

        values, errors, _, counted = tally.ratios(parts)
        sizes = tally.effective_sizes
        if self.loss in _WITHIN_A_CLASS:  # Only one class counts.
            sizes = quotient(counted**2, tally.sums(lambda _, counted, *rest: [counted], 2)[0])
        if self.is_decision and not self.baseline:
            intervals = wilson_intervals(values, sizes, tally.stretches)
        else:
            intervals = tally.intervals(values, errors, sizes - 1)
        details = self._details(tally)
        if self.baseline:
            [old] = quotient(tally.sums(lambda *observed: [_Scored(*observed).old_loss]), counted)
            details |= {"model": old + values, "baseline": old}
        curves: Any = (
            [] if edges is None else calibration_curves(tally, edges, lambda *observed: observed[2:4])
        )
        return to_estimates("difference" if self.baseline else self.noun, values, intervals, details, curves)

    def _details(self, tally: Tally) -> dict[str, Floats]:
        """The means of the actual and the predicted values; of several classes, the two most often confused."""
        assert self.truth
        if self.outputs[0].form != "classes" or self.truth.kind == "binary":
            weights, *sums = tally.sums(lambda _, __, actual, predicted, *rest: [1.0, actual, predicted])
            return dict(zip(("actual", "predicted"), quotient(np.array(sums), weights), strict=True))
        if (count := len(self.truth.levels)) > _MAX_CONFUSED_CLASSES:
            return {}

        def pairs(_: Floats, __: Floats, actual: Floats, predicted: Floats, *rest: Floats) -> Array:
            is_confused = (actual != predicted) & (predicted >= 0)
            return np.where(is_confused, actual * count + predicted, count**2).astype(int)

        counts = (own[:-1] for own in tally.histograms(pairs, count**2 + 1))
        found = np.array([own.argmax() if own.any() else np.nan for own in counts], float)
        return {"actual_class": np.floor(found / count), "predicted_class": np.fmod(found, count)}
