"""What a question is, and what all of them need to read their columns and score their rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from striate.arrays import Floats, Mask
from striate.counting.rows import RowBlock
from striate.data.encoding import SAMPLE_ROWS
from striate.data.table import Table
from striate.errors import StriateError, listing
from striate.measures.estimate import Estimate
from striate.measures.missing_codes import without_codes
from striate.measures.presentation import Presentation
from striate.measures.questions.tally import Tally
from striate.measures.target import Target, TargetColumn, TargetReader, Values, outcome
from striate.model import Model
from striate.wording import count_of

_MICROSECONDS_A_DAY = 86_400e6
_LIGHTEST = 0.05  # Of the median weight.
_WEIGHTLESS = 1e-7  # Of the largest.
_STEPS_IN_A_LARGE_TABLE = 4_096


class Question(Model):
    """A figure that is asked of every subgroup, such as a ratio. It is saved with the result.

    Reading settles what the user left open, such as the positive class, so that new rows are read the same way.
    """

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The columns that define the question."""

    @property
    def direction(self) -> str:
        """Where to look, unless the user says."""
        return "both"

    @abstractmethod
    def read(self, table: Table) -> Target:
        """A target with its `question` and `estimator`, whose rows have their `observed` values and outcomes."""

    @abstractmethod
    def presentation(self, label: str, overall: Estimate) -> Presentation: ...

    def given_design(self, target: Target) -> Target:
        """For a question whose residuals depend on which rows belong together."""
        return target

    def confirms(self, tally: Tally, signs: Floats) -> Mask:
        """For a question whose residuals only point the way: whether each set's own figure differs that way."""
        return np.ones(len(tally), bool)


def amount_column(
    reader: TargetReader, index: int, role: str, positive: Any = None, known: TargetColumn | None = None
) -> TargetColumn:
    """A column as numbers, or with two classes as 0 and 1. `known` is how it was read before."""
    summary = reader.summaries[index]
    name, storage = summary.type.name, summary.type.storage
    if not summary.present:
        raise StriateError(f"The {role} {name!r} has no values. Choose another column.")
    if known and known.kind == "binary":
        return known_classes(reader, index, known)
    if positive is not None:
        return summary.binary(positive)
    if summary.type.kind == "numeric" and storage != "time":
        return TargetColumn(name, "numeric", f"{name} in days" if storage == "duration" else name)
    if not known and not summary.type.has_edges and len(summary.levels or ()) == 2:
        return summary.binary(reader.default_positive(index))
    held = (
        "dates or times. Derive a number or a duration from it"
        if summary.type.has_edges
        else f"{listing(sorted(summary.levels or ()), 3) or 'text'}. Choose a column of numbers"
    )
    raise StriateError(f"The {role} {name!r} holds {held}.")


def known_classes(reader: TargetReader, index: int, known: TargetColumn) -> TargetColumn:
    """With only two classes known, a third is most likely one of them in another spelling."""
    levels = reader.summaries[index].ordered_levels
    new = set(levels).difference(known.levels)
    if new and (len(new) == len(levels) or len(known.levels) == 2):
        raise StriateError(
            f"{known.name!r} holds {listing(sorted(new))}, but its values were {listing(known.levels)}."
        )
    return known


def read_amounts(reader: TargetReader, columns: tuple[TargetColumn, ...]) -> Target:
    """The rows that have a value in each of the columns, with those values as `observed`."""
    units = [_MICROSECONDS_A_DAY if own.type.storage == "duration" else 1 for own in reader.summaries]

    def amounts(values: list[Values]) -> list[Floats]:
        return [outcome(column, own) / unit for column, own, unit in zip(columns, values, units, strict=True)]

    lacking = f"a missing or infinite {' or '.join(repr(column.name) for column in columns)}"
    return as_observed(without_codes(reader.target(columns, amounts, lacking)))


def as_observed(target: Target) -> Target:
    return replace(
        target, rows=target.rows.map(lambda shard: replace(shard, observed=tuple(shard.outcomes.T.copy())))
    )


def leaving_out(target: Target, is_unfit: Callable[..., Mask], why: str) -> Target:
    """Without the rows that `is_unfit` picks by their observed values, and with a note on them."""
    rows = target.rows.map(lambda shard: shard.keeping(~is_unfit(*shard.observed)))
    if not rows.count:
        raise StriateError(f"No row is left: in every one, {why}.")
    if not (left_out := target.rows.count - rows.count):
        return target
    return replace(
        target, rows=rows, notes=(*target.notes, f"Left out {count_of(left_out, 'row')} in which {why}.")
    )


def lowest(target: Target, index: int) -> float:
    """Of one of the observed values."""
    return target.rows.shards.reduce(
        lambda shard: float(shard.observed[index].min(initial=np.inf, where=shard.is_active)), min
    )


def sample_of(target: Target) -> Floats:
    """The (values, rows) observed in up to SAMPLE_ROWS rows."""

    def take(shard: RowBlock, at: Any) -> Floats:
        return np.array([values[at] for values in shard.observed])

    return np.concatenate(target.rows.sample(SAMPLE_ROWS, target.rows.table.options.seed, take), axis=1)


def steps_among(target: Target, sampled: Floats) -> Floats:
    """The different values of a sample, by which to rank the rows. Unless it holds all rows, a few thousand do."""
    steps = np.unique(sampled)
    if target.rows.count <= SAMPLE_ROWS or len(steps) <= _STEPS_IN_A_LARGE_TABLE:
        return steps
    return np.asarray(steps[np.linspace(0, len(steps) - 1, _STEPS_IN_A_LARGE_TABLE).astype(int)])


def outlier_limit(sampled: Floats) -> float:
    """A size that only a few lone values exceed. Clipping a long tail any further would shift its mean."""
    sizes, lone = np.abs(sampled), 3 + len(sampled) // 5_000
    return 2 * float(np.partition(sizes, -lone)[-lone]) if len(sizes) >= 10 * lone else np.inf


def observing(target: Target, more: Callable[..., Sequence[Any]]) -> Target:
    """With further observed values, computed from those there are."""
    return replace(
        target,
        rows=target.rows.map(
            lambda shard: replace(shard, observed=(*shard.observed, *more(*shard.observed)))
        ),
    )


def with_residuals(
    target: Target, label: str, residuals: Callable[..., tuple[Floats, Floats | None]]
) -> Target:
    """The target to search. `residuals` gives each row's residual and weight, from its observed values.

    A subgroup's summed residuals over its summed weights must tell how far its figure lies from the overall one.
    Weights of None are all the same.
    """

    def scored(shard: RowBlock) -> RowBlock:
        is_active = shard.is_active
        found = [np.where(is_active, own, 0.0) for own in residuals(*shard.observed) if own is not None]
        return replace(shard, outcomes=np.stack(found, axis=1), weights=shard.block.weights)

    rows, table = target.rows.map(scored), target.rows.table
    target = replace(target, columns=(TargetColumn(label, "numeric", label),), rows=rows, has_residuals=True)
    if target.sample.shape[1] == 1:
        return target
    positive = target.sample[target.sample[:, 1] > 0, 1]
    floor = _LIGHTEST * float(np.median(positive)) if len(positive) else 1.0

    def weights_of(shard: RowBlock) -> Floats:
        # A row's outcome is its residual over its weight, which a floor keeps from exploding.
        return np.asarray(np.maximum(shard.outcomes[:, 1], floor * shard.outcomes.any(axis=1)))

    def combined(shard: RowBlock) -> Floats:
        return np.asarray(weights_of(shard) * (shard.weights if len(shard.weights) else 1))

    largest = rows.shards.reduce(lambda shard: float(combined(shard).max(initial=1e-300)), max)

    def weighted(shard: RowBlock) -> RowBlock:
        outcomes = shard.outcomes[:, :1] / np.maximum(weights_of(shard), floor)[:, None]
        return replace(shard, outcomes=outcomes, weights=np.maximum(combined(shard) / largest, _WEIGHTLESS))

    return replace(target, rows=replace(rows.map(weighted), table=replace(table, weighted=True)))
