"""`prediction`: where a model is wrong, by some loss. With `baseline`, where it does better or worse than another.

A loss of its own mostly shows where the outcome is hard to predict. The bias, y − p, shows only the model's faults.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from striate.arrays import Array, Floats, Mask
from striate.data.table import Table
from striate.display.sheet import Heading, figure, percent
from striate.errors import StriateError, listing
from striate.measures.estimate import Estimate
from striate.measures.presentation import CurveAxes, Panel, Presentation
from striate.measures.profiles import Figures, wilson_intervals
from striate.measures.questions import auc
from striate.measures.questions.curves import draw_curves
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
from striate.rules.conditions import spell

_MIN_PROBABILITY = 1e-15
_CALIBRATION_BINS, _ROWS_FOR_A_POINT = 8, 30
_MAX_CONFUSED_CLASSES = 255
_DECISIONS = ("error", "false-positive", "false-negative")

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

    def read(self, table: Table) -> Target:
        question, notes = (self, []) if self.truth else self._settled(table)
        target = question._read(table, is_first=not self.truth)
        return replace(target, question=question, notes=(*target.notes, *notes))

    def confirms(self, tally: Tally, signs: Floats) -> Mask:
        return auc.confirms(tally, signs) if self.loss == "auc" else super().confirms(tally, signs)

    def presentation(self, label: str, overall: Estimate) -> Presentation:
        return _LossPresentation(label, overall, self)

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
            has_classes = truth.kind in ("nominal", "ordinal")
            raise StriateError(
                f"The {loss} loss does not fit {self.target!r} and the predictions in "
                f"{listing(self.names[1:], 4)}. {remedy}"
                + " Or name one class with `positive`."
                * has_classes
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
        target = replace(
            target, rows=target.rows.map(lambda shard: replace(shard, observed=self._score(*shard.observed)))
        )
        target = leaving_out(
            target, lambda *observed: ~np.isfinite(observed).all(axis=0), "the loss is too large"
        )
        target = replace(
            target,
            rows=target.rows.map(lambda shard: replace(shard, observed=tuple(map(_finite, shard.observed)))),
        )
        sample = _Scored(*sample_of(target))
        if is_first and self.loss in ("auc", *_DECISIONS[1:]):
            self._check_both_classes(target)

        model, *baseline = (output.label for output in self.outputs)
        what = "an error" if self.loss == "error" and not baseline else f"the {self.noun}"
        label = f"{what} of {' less that of '.join([model, *baseline])} on {self.truth.label}"
        if self.loss == "auc":
            return auc.scored(target, label, self._details)
        target = replace(target, estimator=partial(self._estimates, self._calibration_edges(sample)))
        if baseline or self.loss == "bias" or self.loss in _DECISIONS[1:]:
            return self._with_residuals(target, label, sample)
        # Any measure can score a loss that every row has.
        column = TargetColumn(f"{self.loss} loss", "binary" if self.loss == "error" else "numeric", label)
        rows = target.rows.map(
            lambda shard: replace(shard, outcomes=(shard.observed[0] * shard.is_active)[:, None])
        )
        return replace(target, columns=(column,), rows=rows)

    def _check_both_classes(self, target: Target) -> None:
        assert self.truth
        positives, negatives = Tally.of(target.rows).sums(lambda _, __, actual, *rest: [actual, 1 - actual])[
            :, 0
        ]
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
        is_calibration, is_partial = self.loss == "bias" and not is_numbers, self.loss in _DECISIONS[1:]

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

    def _calibration_edges(self, sample: _Scored) -> Floats | None:
        """The lowest value to draw, the cuts between bins of predictions, and the highest value."""
        if self.loss in _DECISIONS or self.baseline:
            return None
        both = np.append(sample.actual, sample.predicted)
        cuts = np.unique(np.quantile(sample.predicted, np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS))
        return np.array([both.min(), *cuts, both.max()])

    def _estimates(self, edges: Floats | None, tally: Tally) -> list[Estimate]:
        def parts(*observed: Floats) -> tuple[Floats, Floats]:
            return (own := _Scored(*observed)).loss - own.old_loss, own.counted

        values, errors, _, counted = tally.ratios(parts)
        sizes = tally.effective_sizes
        if self.loss in _DECISIONS[1:]:  # Only one class counts.
            sizes = quotient(counted**2, tally.sums(lambda _, counted, *rest: [counted], 2)[0])
        if self.loss in _DECISIONS and not self.baseline:
            intervals = wilson_intervals(values, sizes, tally.stretches)
        else:
            intervals = tally.intervals(values, errors, sizes - 1)
        details = self._details(tally)
        if self.baseline:
            [old] = quotient(tally.sums(lambda *observed: [_Scored(*observed).old_loss]), counted)
            details |= {"model": old + values, "baseline": old}
        curves = [] if edges is None else _calibration(tally, edges)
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

        found = [
            own[:-1].argmax() if own[:-1].any() else np.nan for own in tally.histograms(pairs, count**2 + 1)
        ]
        return {"actual_class": np.floor(np.divide(found, count)), "predicted_class": np.fmod(found, count)}


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0)


def _calibration(tally: Tally, edges: Floats) -> list[Floats]:
    """For each set, the mean predicted and actual value in each bin that has enough rows."""
    low, span, size = edges[0], edges[-1] - edges[0] or 1.0, len(edges) - 1

    def totals(power: int, term: Callable[..., Floats] | None = None) -> Floats:
        return np.array(list(tally.histograms(lambda *observed: observed[-1], size, power, term)))

    def scaled(index: int, *observed: Floats) -> Floats:
        return np.asarray((observed[index] - low) / span).clip(-1, 1)

    def binned(*observed: Floats) -> list[Array]:
        return [np.searchsorted(edges[1:-1], _Scored(*observed).predicted, "right")]

    tally = replace(
        tally,
        rows=tally.rows.map(
            lambda shard: replace(shard, observed=(*shard.observed, *binned(*shard.observed)))
        ),
    )
    counts = totals(0)
    weights = np.where(counts >= _ROWS_FOR_A_POINT, totals(1) if tally.is_weighted else counts, 0)
    return list(
        np.stack(
            [low + span * quotient(totals(1, partial(scaled, index)), weights) for index in (3, 2)], axis=2
        )
    )


@dataclass(frozen=True)
class _LossPresentation(Presentation):
    question: Loss

    @property
    def _form(self) -> Form | None:
        return self.question.outputs[0].form if self.question.outputs else None

    @property
    def comparatives(self) -> tuple[str, str]:
        is_event = self.question.loss == "error" and not self.question.baseline
        return ("more common", "less common") if is_event else super().comparatives

    def title(self, direction: str | None) -> str:
        question = self.question
        if not (question.truth and direction and (question.baseline or question.loss == "bias")):
            return super().title(direction)
        model, *baseline = (output.label for output in question.outputs)
        if baseline:
            ways = ["worse", "better"][:: -1 if question.loss == "auc" else 1]
            way = {"higher": ways[0], "lower": ways[1]}.get(direction, "better or worse")
            by = f"by the {question.noun} on {question.truth.label}"
            return f"Where {model} does {way} against {baseline[0]} than elsewhere, {by}"
        way = {"higher": "too low", "lower": "too high"}.get(direction, "too low or too high")
        if self._form == "distribution":
            return f"Where the confidence of {model} in its class of {question.target} is {way}"
        return f"Where {model} is {way} for {question.truth.label}"

    def level(self, value: float | None) -> str:
        is_signed = self.question.baseline or self.question.loss == "bias"
        text = self._unsigned(value)
        if not text.strip("-0.%"):
            return text.lstrip("-")
        return "+" * bool(is_signed and value and value > 0) + text

    def _unsigned(self, value: float | None) -> str:
        if value is None:
            return "–"
        if self.question.loss == "auc":
            return f"{value:.3f}"
        is_share = self.question.loss == "bias" and self._form != "numbers"
        if is_share or self.question.loss in (*_DECISIONS, "relative"):
            return f"{value:.2%}" if 0 < abs(value) < 0.00995 and is_share else percent(value)
        return figure(value)

    @property
    def summary(self) -> str:
        cells = ", ".join(f"{heading.text} {cell}" for heading, cell in self.cells(self.overall).items())
        return f"Overall {self.noun}: {self.level(self.overall.value)}" + (f" ({cells})." if cells else ".")

    @property
    def legend(self) -> list[str]:
        question, lines = self.question, []
        if question.baseline:
            lines.append(f"The difference is the model's {question.noun} less the baseline's.")
        elif question.loss == "bias":
            lines.append("The bias is actual less predicted, so it is positive where the model is too low.")
        if self._form == "distribution":
            lines.append(
                "Actual is how often the likeliest class is right, and predicted its mean probability."
            )
        elif "actual_class" in self.overall.details:
            lines.append("Actual and predicted are the classes of the commonest error.")
        elif question.loss in _DECISIONS and self._form:
            threshold = f", from {0.5 if question.threshold is None else question.threshold:g} up"
            has_threshold = self._form in ("probabilities", "scores")
            lines.append(
                f"Predicted is the share of rows that the model calls positive{threshold * has_threshold}."
            )
        return lines

    def cells(self, estimate: Estimate) -> dict[Heading, str]:
        return {
            Heading(name.removesuffix("_class"), True): self._detail(name, estimate.details.get(name))
            for name in self.overall.details
        }

    def _detail(self, name: str, value: float | None) -> str:
        assert self.question.truth
        if value is None or name in ("model", "baseline"):
            return self._unsigned(value)
        if name.endswith("_class"):
            return spell(self.question.truth.levels[int(value)])
        is_score = self._form == "scores" and name == "predicted" and self.question.loss == "auc"
        if not (is_score or self._form == "numbers"):
            return percent(value)
        # Enough digits to tell the two apart.
        gap = (
            abs((self.overall.details["actual"] or 0) / max(map(abs, self.overall.interval or ()), default=1))
            if not is_score
            else 0
        )
        return figure(value, min(max(len(f"{gap:.0f}"), 3), 8))

    @property
    def curve_axes(self) -> CurveAxes:
        if self.question.loss == "auc":
            return CurveAxes("false positive rate", "true positive rate", is_share=True)
        return CurveAxes("predicted", "actual", self._form != "numbers", is_against_diagonal=True)

    @property
    def panels(self) -> Sequence[Panel]:
        return [self._draw] if self.overall.curve else []

    def _draw(self, axes: Axes, sets: Sequence[Figures]) -> None:
        draw_curves(axes, sets, self)
        if self._form != "numbers":
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
