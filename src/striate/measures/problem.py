"""A table, a target and a measure that suit each other, ready for counting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from striate.counting.histograms import HistogramBuilder
from striate.counting.rows import Rows
from striate.data.derived import with_derived
from striate.data.preparing import prepare
from striate.data.table import Table, check_statistics_fit
from striate.errors import StriateError, check_choice, listing
from striate.measures.divergences import DivergenceKind, class_labels
from striate.measures.measure import Measure, MeasureKind
from striate.measures.missing_codes import without_codes
from striate.measures.quadratic import QuadraticKind
from striate.measures.questions.choice import question_of
from striate.measures.residual import ResidualKind
from striate.measures.signed import SignedKind
from striate.measures.target import Target, read_target
from striate.options.search import TargetOptions

# In order of preference.
MEASURES: dict[str, MeasureKind] = {
    kind.name: kind
    for kind in (
        SignedKind("contrast"),
        SignedKind("wracc"),
        SignedKind("zscore"),
        DivergenceKind("kl"),
        DivergenceKind("hellinger"),
        QuadraticKind(),
    )
}
_OBSERVED_WIDTH = 4  # A question keeps about twice so many floats for each row.
_FOR_RESIDUALS = ("contrast", "zscore")


@dataclass(frozen=True)
class Problem:
    target: Target
    measure: Measure
    builder: HistogramBuilder

    @classmethod
    def of(cls, target: Target, measure: Measure) -> Problem:
        return cls(target, measure, HistogramBuilder.of(target.rows, measure.statistics))

    def on(self, rows: Rows) -> Problem:
        """On the same rows with other columns."""
        return Problem.of(replace(self.target, rows=rows), self.measure)

    @property
    def table(self) -> Table:
        return self.builder.table

    @cached_property
    def class_builder(self) -> HistogramBuilder:
        """Counts the target's classes, for a binning that needs them whatever the measure."""
        return HistogramBuilder.of(self.builder.rows, class_labels(self.target))

    @property
    def notes(self) -> list[str]:
        return [*self.table.notes, *self.target.notes, *self.measure.notes]


def prepare_table(data: Any, options: TargetOptions, derived: bool = False) -> Table:
    """With `derived`, the parts of dates and tags are among its columns."""
    table = prepare(data, options, options.reserved)
    table = with_derived(table) if derived else table
    if not table.columns:
        for name in options.targets:  # A useless target is the more telling mistake.
            read_target(table, [name], None, None)
        raise StriateError(
            " ".join(["No column is left to describe rows with. Give one besides the target.", *table.notes])
        )
    return table


def resolve_target(
    table: Table, options: TargetOptions, preferred: tuple[str, ...]
) -> tuple[Target, MeasureKind]:
    """The target, and the measure that was asked for, or else the first of `preferred` that fits it."""
    asked = options.measure
    if callable(asked):
        raise StriateError(
            "To use a function as `measure`, wrap it in `striate.row_measure` or `striate.sum_measure`."
        )
    if not (asked is None or isinstance(asked, MeasureKind)):
        check_choice("measure", asked, MEASURES)
        asked = MEASURES[asked]
    if question := question_of(options):
        check_statistics_fit(table, _OBSERVED_WIDTH)
        target = question.read(table)
    else:
        target = without_codes(read_target(table, options.targets, options.positive, asked and asked.wants))
    if target.has_residuals:
        if asked and asked.name not in _FOR_RESIDUALS:
            raise StriateError(
                f"The measure {asked.name!r} does not fit {target.columns[0].label}. Use {listing(_FOR_RESIDUALS)}."
                + " Or choose another `loss`." * (options.prediction is not None)
            )
        names = [asked.name] if asked else [name for name in preferred if name in _FOR_RESIDUALS]
        return target, ResidualKind(names[0])
    fitting = [name for name in dict.fromkeys([*preferred, *MEASURES]) if MEASURES[name].fits(target)]
    if asked.fits(target) if asked else fitting:
        return target, asked or MEASURES[fitting[0]]
    if not fitting:
        raise StriateError(
            f"No measure fits {target}. Explain them one at a time, or change a type with `types`."
        )
    binary = (
        " Or name one class with `positive`." if len(target.columns) == 1 and target.columns[0].levels else ""
    )
    raise StriateError(f"The measure {asked.name!r} does not fit {target}. Use {listing(fitting)}.{binary}")
