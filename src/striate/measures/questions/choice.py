"""All questions, and the one that the options ask. A new one is a file, and a line in each of these."""

from typing import Annotated

from pydantic import Field

from striate.measures.questions.question import Question
from striate.measures.questions.ratio import Ratio
from striate.options.search import TargetOptions

AnyQuestion = Annotated[Ratio, Field(discriminator="kind")]


def question_of(options: TargetOptions) -> Question | None:
    """None for the plain question: where is the target's mean, or its distribution, different?"""
    target, positive = options.targets[0], options.positive
    if options.per is not None:
        return Ratio(target=target, per=options.per, positive=positive)
    return None
