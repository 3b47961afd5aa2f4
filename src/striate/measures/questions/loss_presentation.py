"""How a model's loss is worded, with the actual values beside the predicted ones."""

from collections.abc import Sequence
from dataclasses import dataclass

lazy from matplotlib.axes import Axes

from striate.display.sheet import Heading, figure, percent
from striate.measures.estimate import Estimate
from striate.measures.presentation import CurveAxes, Panel, Presentation
from striate.measures.profiles import Figures
from striate.measures.questions.curves import draw_curves
from striate.measures.questions.predictions import Form
from striate.rules.conditions import spell
lazy from striate.measures.questions.losses import Loss


@dataclass(frozen=True)
class LossPresentation(Presentation):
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
        if is_share or self.question.is_decision or self.question.loss == "relative":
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
        elif question.is_decision and self._form:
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
        if self._form == "scores" and name == "predicted" and self.question.loss == "auc":
            return figure(value)
        if self._form != "numbers":
            return percent(value)
        # Enough digits to tell the two apart.
        error = max(map(abs, self.overall.interval or ()), default=0) or 1
        return figure(value, min(max(len(f"{abs(self.overall.details['actual'] or 0) / error:.0f}"), 3), 8))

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
