"""A model's output beside the truth: which form it has, and both as numbers on one scale."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from striate.arrays import Floats
from striate.data.labels import Labels
from striate.data.preparing import prepare
from striate.data.storage import Numbers, Value
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.missing_codes import without_codes
from striate.measures.questions.question import as_observed, known_classes
from striate.measures.target import Loaded, Target, TargetColumn, TargetReader, Values, ValueSummary, outcome
from striate.model import Model
from striate.options.table import TableOptions
from striate.rules.conditions import spell

_ROUNDING = 1e-6  # How far outside 0 to 1 single precision may leave a probability.
_SUM_ROUNDING = 0.01  # For each class, since probabilities are often saved with two decimals.
_CLEAR_Z = 2.0
_FLAG = TargetColumn("", "binary", "", (0, 1), (1,))

# Flags are 0 and 1, or false and true. Scores only rank. A distribution has a probability for each class.
Form = Literal["numbers", "probabilities", "scores", "flags", "classes", "distribution"]


class Output(Model):
    """The columns of one model. Several are probabilities, in the order of the target's classes."""

    names: tuple[str, ...]
    form: Form

    @property
    def label(self) -> str:
        return self.names[0] if len(self.names) == 1 else f"{self.names[0]} … {self.names[-1]}"

    def guesses(self, truth: TargetColumn, values: Sequence[Values]) -> list[Floats]:
        """One array, or for a distribution one for each column."""
        if len(values) == 1:
            return [_guesses(self.form, truth, values[0])]
        chances = [_numbers(own).clip(0, 1) for own in values]
        if self.form == "distribution":
            return chances
        return [np.sum([chances[truth.levels.index(level)] for level in truth.positives], axis=0).clip(0, 1)]


def recognise(
    table: Table, name: str, models: Sequence[Sequence[str]], positive: Any, needs: str | None
) -> tuple[TargetColumn, list[Output], list[str]]:
    """The truth, each model's output, and notes. A loss may need "numbers", "classes" or "scores"."""
    reader = TargetReader(table, [name, *models[0]])
    if (
        len(reader.summaries[0].levels or ()) == 1
    ):  # Perhaps `where` has kept one class, to ask about its errors.
        options = TableOptions(columns=[], types=table.options.types, client=table.options.client)
        table = prepare(table.source, options, reader.names)
        reader = TargetReader(table, reader.names)
    truth, outputs, notes = _truth(reader, positive, needs), [], list[str]()
    for index, names in enumerate(models):
        reader = TargetReader(table, [name, *names]) if index else reader
        for summary in reader.summaries[1:]:
            if not summary.present:
                raise StriateError(
                    f"The prediction {summary.type.name!r} has no values. Choose another column."
                )
        if len(names) > 1:
            ordered = _by_class(reader, truth, notes)
            outputs.append(
                Output(names=ordered, form="probabilities" if truth.kind == "binary" else "distribution")
            )
            continue
        outputs.append(Output(names=tuple(names), form=(form := _form(reader, truth, needs))))
        if form == "classes":
            notes += _check_classes(reader.summaries[0], reader.summaries[1])
        elif form != "numbers" and positive is None:
            _check_orientation(reader, truth, form)
    return truth, outputs, notes


def read_outputs(table: Table, truth: TargetColumn, outputs: Sequence[Output]) -> Target:
    """The rows that have all values. Observed are the truth, and then each model's guesses."""
    reader = TargetReader(table, [truth.name, *(name for output in outputs for name in output.names)])
    if truth.kind != "numeric":
        known_classes(reader, 0, truth)
    columns, starts = [truth], np.cumsum([1, *(len(output.names) for output in outputs)]).tolist()
    for output, start in zip(outputs, starts, strict=False):
        summaries = reader.summaries[start : start + len(output.names)]
        if output.form not in ("classes", "flags") and any(own.type.kind != "numeric" for own in summaries):
            raise StriateError(f"The prediction {output.label!r} must hold numbers.")
        if output.form == "classes":
            _check_classes(reader.summaries[0], summaries[0], truth.levels)
        names = output.names if output.form == "distribution" else output.names[:1]
        columns += [
            TargetColumn(own, "numeric" if output.form == "numbers" else "nominal", own) for own in names
        ]

    def numbers(values: list[Values]) -> list[Floats]:
        found = [outcome(truth, values[0])]
        for output, start in zip(outputs, starts, strict=False):
            found += output.guesses(truth, values[start : start + len(output.names)])
        return found

    target = reader.target(tuple(columns), numbers, "a missing or infinite target or prediction")
    return replace(as_observed(without_codes(target)), columns=(truth,))


def _truth(reader: TargetReader, positive: Any, needs: str | None) -> TargetColumn:
    actual, predicted, *more = reader.summaries
    are_labels = None not in (actual.levels, predicted.levels) and (
        predicted.is_whole or predicted.type.kind != "numeric"
    )
    are_classes = are_labels and needs != "numbers" and (needs is not None or actual.may_be_codes)
    [truth] = reader.columns(1, positive, "classes" if more or are_classes else "numbers")
    may_be_numbers = needs == "numbers" and positive is None and actual.type.kind == "numeric" and not more
    if may_be_numbers and _form(reader, truth, needs) == "classes":
        return TargetColumn(truth.name, "numeric", truth.name)  # Even if it takes only two values.
    return truth


def _form(reader: TargetReader, truth: TargetColumn, needs: str | None) -> Form:
    actual, predicted = reader.summaries
    are_numbers = predicted.type.kind == "numeric"
    if truth.kind == "binary" and not _are_among(predicted, actual.levels):
        if _are_among(predicted, frozenset(_FLAG.levels)):
            return "flags"
        if are_numbers and not reader.loaded.reduce(_improbable):
            return "probabilities"
        if are_numbers and needs == "scores":
            return "scores"
    if truth.kind == "numeric" and not are_numbers:
        raise StriateError(
            f"The target {truth.name!r} holds numbers, but {predicted.type.name!r} does not. "
            "Name the column of predicted numbers."
        )
    return "numbers" if truth.kind == "numeric" else "classes"


def _by_class(reader: TargetReader, truth: TargetColumn, notes: list[str]) -> tuple[str, ...]:
    """Columns are matched to classes by their names, or else by their order. Those of no class come last."""
    names, count = reader.names[1:], len(reader.names) - 1

    def strays(loaded: Loaded) -> int:
        chances = np.array([_numbers(own) for own in loaded[1][1:]])
        return int(
            (
                (np.abs(chances.sum(axis=0) - 1) > _SUM_ROUNDING * count) | (chances < -_ROUNDING).any(axis=0)
            ).sum()
        )

    if any(own.type.kind != "numeric" for own in reader.summaries[1:]) or reader.loaded.reduce(strays):
        raise StriateError(
            f"{listing(names, 4)} are not probabilities that add up to 1 in every row. Name one column for each "
            "class. To compare two models, use `baseline`."
        )

    def words(text: object) -> str:
        return f" {' '.join(re.findall(r'[^\W\d_]+|\d+|[<>=]+', str(text).casefold()))} "

    def class_in(name: str) -> Value | None:
        named = [level for level in truth.levels if words(level) in words(name)]
        return max(named, key=lambda level: len(words(level)), default=None)

    classes = list(map(class_in, names))
    if all(classes.count(level) == 1 for level in truth.levels):
        return tuple(dict.fromkeys([*(names[classes.index(level)] for level in truth.levels), *names]))
    if count != len(truth.levels):
        raise StriateError(
            f"There are {count} columns of probabilities, but the classes of {truth.name!r} are "
            f"{listing(truth.levels)}. Give one for each, with the class in its name."
        )
    notes.append(
        f"{listing(names)} are taken as the probabilities of {listing(truth.levels)}, in that order."
    )
    return names


def _are_among(summary: ValueSummary, levels: frozenset[Value] | None) -> bool:
    return summary.levels is not None and summary.levels <= (levels or frozenset())


def _improbable(loaded: Loaded) -> int:
    return int((np.abs(_numbers(loaded[1][1]) - 0.5) > 0.5 + _ROUNDING).sum())


def _check_classes(
    actual: ValueSummary, predicted: ValueSummary, known: Sequence[Value] = ()
) -> tuple[str, ...]:
    """Among many classes, a few may be predicted that these rows lack. More are a different coding."""
    name, prediction, classes = actual.type.name, predicted.type.name, known or actual.ordered_levels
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
    if form in ("numbers", "scores", "probabilities"):
        return _numbers(values).clip(0, 1) if form == "probabilities" else _numbers(values)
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
