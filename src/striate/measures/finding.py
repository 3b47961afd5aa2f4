"""A rule with its figures, the description of its target, and how both are shown."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import log
from typing import Annotated, Any, cast

from pydantic import AfterValidator, Field, model_validator

from striate.data.filters import filter_columns, filters_on, row_filters
from striate.display.sheet import Bar, Cell, Heading, Remarked, figure, percent, times
from striate.measures.estimate import Estimate
from striate.measures.measure import MeasureKind
from striate.measures.presentation import Presentation
from striate.measures.problem import MEASURES, Problem
from striate.measures.profiles import Figures, Profile, histogram_edges, plain_estimate
from striate.measures.questions.choice import AnyQuestion
from striate.measures.target import Target, TargetColumn
from striate.model import Flattening, Model
from striate.options.table import FileOptions
from striate.rules.conditions import spell
from striate.rules.rule import RuleModel
from striate.rules.written import StoredReadings, readings_of
from striate.wording import count_of

_FILTER_OPTIONS = ("where", "drop_rows")
_MAX_REMARKS = 3


class ShownTarget(Flattening):
    """A target with its profile over all rows used. `edges` bound a numeric target's histogram."""

    flattened = "column"
    column: TargetColumn
    overall: Profile
    edges: tuple[float, ...] = ()

    @property
    def noun(self) -> str:
        return "rate" if self.column.kind == "binary" else "mean"

    def level(self, mean: float | None) -> str:
        if mean is None:
            return "–"
        if self.column.kind == "binary":
            return percent(mean)
        # Means far from zero need more digits to show differences on the scale of the deviation.
        scale = abs(self.overall.mean or 0) / (self.overall.deviation or 1)
        return figure(mean, min(2 + len(f"{scale:.0f}"), 15))

    def differences(self, profile: Profile) -> list[tuple[float, str]]:
        """How a subgroup differs, in phrases, each with its size in overall standard deviations."""
        overall, label = self.overall, self.column.label
        if overall.mean is None or profile.mean is None:
            found = zip(self.column.levels, profile.shares or (), overall.shares or (), strict=False)
            return self._ordinal_shift(profile) + [
                (_rate_effect(share, usual), f"{label} = {spell(level)} {_against(share, usual)}")
                for level, share, usual in found
            ]
        if overall.deviation is None or profile.deviation is None:
            return [
                (_rate_effect(profile.mean, overall.mean), f"{label} {_against(profile.mean, overall.mean)}")
            ]
        scale = overall.deviation or 1
        shift, widening = (profile.mean - overall.mean) / scale, profile.deviation / scale - 1
        return [
            (
                abs(shift),
                f"{label} {'higher' if shift > 0 else 'lower'} (mean {self.level(profile.mean)} against "
                f"{self.level(overall.mean)})",
            ),
            (
                abs(widening) / 2,
                f"{label} {'more' if widening > 0 else 'less'} spread (SD {figure(profile.deviation)} "
                f"against {figure(overall.deviation)})",
            ),
        ]

    def _ordinal_shift(self, profile: Profile) -> list[tuple[float, str]]:
        """Its size is that of the largest shift in the share of rows up to a level."""
        if self.column.kind != "ordinal" or not (profile.shares and self.overall.shares):
            return []
        own, usual = (list(accumulate(shares)) for shares in (profile.shares, self.overall.shares))
        median, usual_median = bisect_left(own, 0.5), bisect_left(usual, 0.5)
        levels, way = self.column.levels, "higher" if median > usual_median else "lower"
        phrase = f"{self.column.label} {way} (median {spell(levels[median])} against {spell(levels[usual_median])})"
        return [(max(map(_rate_effect, own, usual, strict=False)), phrase)] if median != usual_median else []


def shown_targets(target: Target, overall: Sequence[Profile]) -> tuple[ShownTarget, ...]:
    return tuple(
        ShownTarget(
            column=column,
            overall=profile,
            edges=histogram_edges(target, index).tolist()
            if column.kind == "numeric" and not target.has_residuals
            else (),
        )
        for index, (column, profile) in enumerate(zip(target.columns, overall, strict=True))
    )


@dataclass(frozen=True)
class MeanPresentation(Presentation):
    """For the plain question: a rate or a mean, or else how classes or several targets are distributed."""

    targets: tuple[ShownTarget, ...]

    @property
    def _is_rate(self) -> bool:
        return self.targets[0].column.kind == "binary"

    @property
    def shows_profiles(self) -> bool:
        return True

    @property
    def comparatives(self) -> tuple[str, str]:
        return ("more common", "less common") if self._is_rate else ("higher", "lower")

    def title(self, direction: str | None) -> str:
        return f"Where {self.label} differ" if len(self.targets) > 1 else super().title(direction)

    def level(self, value: float | None) -> str:
        return self.targets[0].level(value)

    def cells(self, estimate: Estimate) -> dict[Heading, str]:
        if self.usual is None:
            return {}
        if "lift" not in self.overall.details:
            shift = None if estimate.value is None else estimate.value - self.usual
            return {Heading("difference", True): "–" if shift is None else "+" * (shift > 0) + figure(shift)}
        lift, held = estimate.details.get("lift"), estimate.details.get("share_of_total")
        return {
            Heading("lift", True): "–" if lift is None else times(lift),
            Heading("of positives" if self._is_rate else "of total", True): (
                "–" if held is None else percent(held)
            ),
        }


class TargetInfo(Model):
    """What was asked, of which columns.

    `reading` holds the file options that gave the values their meaning, and so hold for new files too.
    `filters` holds the SQL of `where` and `drop_rows`, so that new rows are compared with their like. `groupings`
    holds the columns by which rows were taken to belong together.
    """

    measure: str
    targets: tuple[ShownTarget, ...]
    overall: Estimate = Field(
        default_factory=lambda given: plain_estimate([target.overall for target in given["targets"]])
    )
    column_kinds: Mapping[str, int]
    weights: str | None = None
    question: AnyQuestion | None = None
    loss_of: Mapping[str, str | None] | None = None
    reading: (
        Annotated[Mapping[str, Any], AfterValidator(lambda given: FileOptions(**given).conventions)] | None
    ) = None
    written: StoredReadings = Field(default_factory=dict)
    filters: Mapping[str, list[str]] = {}
    counts: str | None = None
    groupings: tuple[tuple[str, ...], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        """Its one question was the loss of a prediction, saved as `loss_of`."""
        if not (isinstance(given, Mapping) and (loss := given.get("loss_of"))):
            return given
        return {**given, "question": {**loss, "kind": "loss", "prediction": [loss["prediction"]]}}

    @classmethod
    def of(cls, problem: Problem, overall: Figures) -> TargetInfo:
        table = problem.table
        filters = {
            option: [rule.sql() for rule in rules]
            for option in _FILTER_OPTIONS
            if (rules := filters_on(table.source, table.types, getattr(table.options, option)))
        }
        info = cls(
            measure=problem.measure.name,
            targets=shown_targets(problem.target, overall.profiles),
            overall=overall.estimate,
            column_kinds=table.kinds,
            weights=table.options.weights,
            question=cast(AnyQuestion | None, problem.target.question),
            reading=table.reading,
            filters=filters,
            counts=table.options.counts,
            groupings=tuple(grouping.columns for grouping in problem.target.design.groupings),
        )
        used = row_filters([table.options.where, table.options.drop_rows], table.source.schema.names)
        names = [*info.source_columns, *filter_columns(used, info.weights)]
        return info.model_copy(update={"written": readings_of(table, names, info.labels)})

    @property
    def labels(self) -> dict[str, set[str]]:
        """The classes of each target that holds text."""
        levels = {target.column.name: target.column.levels for target in self.targets}
        return {name: texts for name in levels if (texts := {x for x in levels[name] if isinstance(x, str)})}

    @property
    def presentation(self) -> Presentation:
        if self.question:
            return self.question.presentation(self.label, self.overall)
        return MeanPresentation(self.label, self.overall, self.targets)

    @property
    def measure_kind(self) -> MeasureKind | type[MeasureKind]:
        """What is known of the measure. A user's own is not saved, and has the defaults."""
        return MEASURES.get(self.measure, MeasureKind)

    @property
    def source_columns(self) -> list[str]:
        """The columns that the targets are read from."""
        if self.question:
            return list(self.question.names)
        return [target.column.name for target in self.targets]

    @property
    def sole_mean(self) -> ShownTarget | None:
        """The target, if there is one only and it has a rate or a mean."""
        return (
            self.targets[0] if len(self.targets) == 1 and self.targets[0].overall.mean is not None else None
        )

    @property
    def label(self) -> str:
        labels = [target.column.label for target in self.targets]
        return (
            ", ".join(labels)
            if len(labels) <= 4
            else f"{', '.join(labels[:3])} and {len(labels) - 3} more targets"
        )

    def figures(self, rows: int) -> Figures:
        """Those of all rows used."""
        return Figures(size=rows, profiles=tuple(own.overall for own in self.targets), estimate=self.overall)

    def what_was_read(self, rows: int) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.column_kinds.items())
        weighted = f", weighted by {self.weights}" if self.weights else ""
        return f"{count_of(rows, 'row')}{weighted}; {count_of(sum(self.column_kinds.values()), 'column')} ({kinds})."

    def difference(self, profiles: Sequence[Profile]) -> str:
        """The few largest ways in which a subgroup's targets differ from all rows'."""
        found = [
            entry
            for target, profile in zip(self.targets, profiles, strict=True)
            for entry in target.differences(profile)
        ]
        found.sort(key=lambda entry: -entry[0])
        return "; ".join(phrase for effect, phrase in found[:_MAX_REMARKS] if effect >= found[0][0] / 3)


def _rate_effect(rate: float, usual: float) -> float:
    """The shift of a rate against the spread halfway between, so that a rare class cannot crowd out the rest."""
    middle = (rate + usual) / 2
    return float(abs(rate - usual) / max(middle * (1 - middle), 1e-12) ** 0.5)


def _against(rate: float, usual: float) -> str:
    return f"{'more' if rate > usual else 'less'} common ({percent(rate)} against {percent(usual)})"


class Finding(RuleModel, Figures):
    """A rule with its figures: what a subgroup and a bin have in common."""

    quality: float

    @staticmethod
    def records(findings: Sequence[Finding], target_info: TargetInfo) -> dict[str, list[Any]]:
        records: dict[str, list[Any]] = {
            name: [getattr(finding, name) for finding in findings] for name in ("text", "size", "quality")
        }
        if target_info.sole_mean:
            records["mean"] = [finding.mean for finding in findings]
            for end, name in enumerate(("mean_low", "mean_high")):
                records[name] = [finding.interval and finding.interval[end] for finding in findings]
        else:
            records["difference"] = [target_info.difference(finding.profiles) for finding in findings]
        return records | {"sql": [finding.sql for finding in findings]}


def estimate_records(sets: Sequence[Figures], target_info: TargetInfo) -> dict[str, list[Any]]:
    """The columns of a frame for the figure that was asked for, or else how the targets differ, in words."""
    presentation, estimates = target_info.presentation, [own.estimate for own in sets]
    if presentation.usual is None:
        return {"difference": [target_info.difference(own.profiles) for own in sets]}
    further = [presentation.records(estimate) for estimate in estimates]
    return {
        "estimate": [estimate.value for estimate in estimates],
        "estimate_low": [estimate.interval and estimate.interval[0] for estimate in estimates],
        "estimate_high": [estimate.interval and estimate.interval[1] for estimate in estimates],
        **{name: [own[name] for own in further] for name in presentation.records(target_info.overall)},
    }


class TargetCells:
    """The cells of a Sheet that show sets of rows. Their bars share one scale, and start at the overall figure."""

    def __init__(self, target_info: TargetInfo, rows: int, sets: Sequence[Figures]) -> None:
        self.target_info, self.rows, self.presentation = target_info, rows, target_info.presentation
        self.overall = self.presentation.summary
        positions = [self._position(None), *(self._position(own.estimate.value) for own in sets)]
        self._low, self._span = min(positions), max(positions) - min(positions) or 1.0

    def named(self, text: str, figures: Figures) -> Cell:
        """With a remark on how the targets differ, where one figure does not tell it."""
        info = self.target_info
        is_told = info.measure_kind.sees_only_means or (info.sole_mean and info.sole_mean.noun == "rate")
        return text if is_told or not figures.size else Remarked(text, info.difference(figures.profiles))

    def sizes(self, figures: Figures) -> dict[Heading, Cell]:
        return {
            Heading("rows", True): f"{figures.size:,}",
            Heading("share", True, True, 1): percent(figures.size / self.rows),
        }

    def level(self, figures: Figures) -> dict[Heading, Cell]:
        shown = self.presentation
        return {} if shown.usual is None else {Heading(shown.noun, True): shown.level(figures.estimate.value)}

    def interval(self, figures: Figures) -> dict[Heading, Cell]:
        shown = self.presentation
        heading = Heading("95% interval", True, True, 3)
        return {} if shown.usual is None else {heading: shown.span(figures.estimate)}

    def further(self, figures: Figures) -> dict[Heading, Cell]:
        """The question's own columns, such as the lift."""
        cells = self.presentation.cells(figures.estimate)
        return {heading._replace(is_optional=True, priority=2): cell for heading, cell in cells.items()}

    def bar(self, figures: Figures, is_optional: bool = True) -> dict[Heading, Cell]:
        if (usual := self.presentation.usual) is None:
            return {}
        origin, end = (
            (self._position(own) - self._low) / self._span for own in (usual, figures.estimate.value)
        )
        heading = Heading(f"vs {self.presentation.level(usual)}", is_optional=is_optional, priority=-1)
        return {heading: Bar(min(origin, end), max(origin, end), end < origin)}

    def without_bar(self, figures: Figures) -> dict[Heading, Cell]:
        return self.sizes(figures) | self.level(figures) | self.interval(figures) | self.further(figures)

    def in_full(self, figures: Figures) -> dict[Heading, Cell]:
        return self.without_bar(figures) | self.bar(figures)

    def _position(self, value: float | None) -> float:
        usual = self.presentation.usual or 0.0
        value = usual if value is None else value
        return log(max(value, usual / 100, 1e-300)) if self.presentation.is_logarithmic else value
