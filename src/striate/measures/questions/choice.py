"""All questions, and the one that the options ask. A new one is a file, and a line in each of these."""

from typing import Annotated

from pydantic import Field

from striate.measures.questions.losses import Loss
from striate.measures.questions.question import Question
from striate.measures.questions.ratio import Ratio
from striate.measures.questions.slope import Slope
from striate.measures.questions.survival import Survival
from striate.options.base import names_of
from striate.options.search import TargetOptions

AnyQuestion = Annotated[Ratio | Survival | Slope | Loss, Field(discriminator="kind")]


def question_of(options: TargetOptions) -> Question | None:
    """None for the plain question: where is the target's mean, or its distribution, different?"""
    target, positive = options.targets[0], options.positive
    if options.per is not None:
        return Ratio(target=target, per=options.per, positive=positive)
    if options.event is not None:
        return Survival(target=target, event=options.event, positive=positive)
    if options.slope is not None:
        return Slope(target=target, slope=options.slope, positive=positive)
    if names_of(options.prediction):
        return Loss(
            target=target,
            prediction=names_of(options.prediction),
            baseline=names_of(options.baseline),
            loss=options.loss,
            threshold=options.threshold,
            positive=positive,
        )
    return None
