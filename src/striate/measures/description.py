"""What a result keeps of its target and table, and how it says so."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from striate.data.files import FileOptions
from striate.data.filters import row_filters
from striate.display.sheet import figure, percent
from striate.measures.options import TargetOptions
from striate.measures.problem import Problem
from striate.measures.profiles import Profile, histogram_edges
from striate.measures.target import TargetColumn
from striate.rules.conditions import spell
from striate.rules.stored import restore_value, store_value
from striate.wording import count_of

_FILTER_OPTIONS = ("where", "drop_rows")
_MOST_REMARKS = 3


@dataclass(frozen=True)
class ShownTarget:
    """A target with its profile over all rows used. `edges` bound a numeric target's histogram."""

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
        return [(max(map(_rate_effect, own, usual)), phrase)] if median != usual_median else []

    def to_dict(self) -> dict[str, Any]:
        column = self.column
        return {
            "name": column.name,
            "kind": column.kind,
            "label": column.label,
            "levels": [store_value(level) for level in column.levels],
            "positives": [store_value(level) for level in column.positives],
            "edges": list(self.edges),
            "overall": self.overall.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "ShownTarget":
        levels, positives = (tuple(map(restore_value, stored[key])) for key in ("levels", "positives"))
        column = TargetColumn(str(stored["name"]), stored["kind"], stored["label"], levels, positives)
        return cls(column, Profile.from_dict(stored["overall"]), tuple(stored["edges"]))


@dataclass(frozen=True)
class Question:
    """What was asked, of which columns. `loss_of` names the target and prediction behind a loss.

    `reading` holds the file options that gave the values their meaning, and so hold for new files too.
    `filters` holds the SQL of `where` and `drop_rows`, so that new rows are compared with their like.
    """

    measure: str
    targets: tuple[ShownTarget, ...]
    column_kinds: Mapping[str, int]
    weights: str | None = None
    loss_of: Mapping[str, Any] | None = None
    reading: Mapping[str, Any] | None = None
    filters: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, overall: Sequence[Profile], options: TargetOptions) -> "Question":
        target = problem.target
        targets = tuple(
            ShownTarget(
                column,
                profile,
                tuple(histogram_edges(target, place).tolist()) if column.kind == "numeric" else (),
            )
            for place, (column, profile) in enumerate(zip(target.columns, overall, strict=True))
        )
        loss_of = None
        if options.prediction is not None:
            positive = next(map(str, target.columns[0].positives), None)
            loss = target.columns[0].name.removesuffix(" loss")
            loss_of = {
                "target": options.targets[0],
                "prediction": options.prediction,
                "positive": positive,
                "loss": loss,
            }
        table = problem.table
        filters = {
            option: [rule.sql() for rule in rules]
            for option in _FILTER_OPTIONS
            if (rules := row_filters(getattr(table.options, option), table.source.schema.names))
        }
        return cls(
            problem.measure.name, targets, table.kinds, table.options.weights, loss_of, table.reading, filters
        )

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
        return "; ".join(phrase for effect, phrase in found[:_MOST_REMARKS] if effect >= found[0][0] / 3)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"targets": [target.to_dict() for target in self.targets]}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Question":
        targets = tuple(map(ShownTarget.from_dict, stored["targets"]))
        weights, loss_of, reading = stored["weights"], stored["loss_of"], stored["reading"]
        return cls(
            stored["measure"],
            targets,
            stored["column_kinds"],
            None if weights is None else str(weights),
            loss_of and {key: loss_of[key] for key in ("target", "prediction", "positive", "loss")},
            reading and FileOptions(**reading).conventions,
            {
                option: list(map(str, stored["filters"][option]))
                for option in _FILTER_OPTIONS
                if option in stored["filters"]
            },
        )


def _rate_effect(rate: float, usual: float) -> float:
    """The shift of a rate against the spread halfway between, so that a rare class cannot crowd out the rest."""
    middle = (rate + usual) / 2
    return float(abs(rate - usual) / max(middle * (1 - middle), 1e-12) ** 0.5)


def _against(rate: float, usual: float) -> str:
    return f"{'more' if rate > usual else 'less'} common ({percent(rate)} against {percent(usual)})"
