"""The result of `compare`."""

from collections.abc import Iterator, Mapping
from copy import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, computed_field
lazy from matplotlib.figure import Figure

from striate.display.result import Result
from striate.display.sheet import Sheet
from striate.measures.estimate import Estimate
from striate.model import Model
from striate.options.table import FileOptions
from striate.rules.rule import Rule, RuleModel, rules_sql
from striate.subgroups.segments import EVERYONE_ELSE
lazy from striate.comparison.plot import plot_comparison
lazy from striate.comparison.sheet import comparison_sheet
lazy from striate.comparison.words import Words


class Metric(Model):
    """The figure that is compared. `label` says in words what it is of. `deviation` is the rows' usual spread."""

    name: Literal["rate", "mean", "ratio", "hazard"]
    label: str
    is_total: bool = False
    deviation: float = 0.0


class GroupFigures(Model):
    """One group's rows within some set: how many, their share of the group, their figure, and their target's sum.

    The share goes by weight and exposure. Without rows, or without a target, there is no `value`.
    """

    size: int
    share: float
    value: float | None = None
    total: float | None = None


class Difference(Model):
    """A set of rows. `estimate` is the second group's figure less the first's, or without a target its share."""

    size: int
    estimate: Estimate
    groups: tuple[GroupFigures, GroupFigures]


class ComparedSubgroup(RuleModel, Difference):
    """Rows in which the difference is another than elsewhere, or without a target, whose share changed.

    `elsewhere` is the difference in all other rows. The other fields are as in a subgroup of `find`.
    """

    elsewhere: Estimate | None = None
    quality: float
    p_adjusted: float | None = None
    p_method: str | None = None
    gain: float | None = None
    new_rows: int | None = None
    holdout: Difference | None = None


class Contribution(Difference):
    """The rows of `rule` that no earlier contribution has, and their part of the overall difference.

    `rate` comes from the change in their figure, and `mix` from that in their share. `sql` selects just these
    rows, while `whole` has the figures of all the rule's rows. `subgroup` numbers the subgroup that they are part
    of. The last has no rule: it is everyone else.
    """

    text: str
    rule: Rule | None
    whole: tuple[GroupFigures, GroupFigures]
    subgroup: int | None
    mix: float
    rate: float
    outside: tuple[Rule, ...] = Field((), exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sql(self) -> str:
        own = [self.rule.sql()] if self.rule else []
        return " AND ".join([*own, *(f"({rule.sql()}) IS NOT TRUE" for rule in self.outside)]) or "TRUE"


def _disjoint(parts: tuple[Contribution, ...]) -> tuple[Contribution, ...]:
    rules = tuple(own.rule for own in parts if own.rule)
    return tuple(replace(own, outside=rules[:index]) for index, own in enumerate(parts))


class ColumnShift(RuleModel, Difference):
    """A column whose distribution differs, with the condition on it that shows this best.

    `distance` is the share of either group's rows that would need other values for the two to match.
    """

    column: str
    distance: float
    p_adjusted: float


class Comparison(Result):
    """Two `groups` of rows, told apart `by` a column or a condition, or by their tables.

    `overall` is the second group's figure less the first's, and `figures` has both. Iterating gives the
    `subgroups`. The `contributions` add up to `overall`. `columns` are those that differ, most first.
    With a `holdout`, which has the figures of the held-out rows, those of subgroups come from the others.
    """

    kind = "comparison"
    groups: tuple[str, str]
    by: str | None
    metric: Metric | None
    overall: Estimate
    figures: tuple[GroupFigures, GroupFigures]
    subgroups: tuple[ComparedSubgroup, ...]
    contributions: Annotated[tuple[Contribution, ...], AfterValidator(_disjoint)]
    columns: tuple[ColumnShift, ...]
    columns_searched: int
    weights: str | None = None
    settings: Mapping[str, Any]
    holdout: Difference | None = None
    reading: (
        Annotated[Mapping[str, Any], AfterValidator(lambda given: FileOptions(**given).conventions)] | None
    ) = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """The answer in a few sentences."""
        return " ".join(Words(self).summary)

    @property
    def mix(self) -> float:
        """The part of `overall` that comes from the segments' shares; of a total, from their sizes."""
        return sum(own.mix for own in self.contributions)

    @property
    def rate(self) -> float:
        """The part of `overall` that comes from the segments' own figures."""
        return sum(own.rate for own in self.contributions)

    @property
    def is_reversed(self) -> bool:
        """Whether every segment moved against the overall figure, which is Simpson's paradox."""
        moves = [own.estimate.value for own in self.contributions if own.estimate.value is not None]
        first, second = (own.value or 0 for own in self.figures)
        return len(moves) > 1 and all(move * (second - first) < 0 for move in moves)

    @property
    def segment_rules(self) -> list[Rule]:
        """Each row is in the segment of the first that holds: the contributions', or else the subgroups'."""
        return [own.rule for own in self.contributions or self.subgroups if own.rule]

    def sql(self, dialect: str = "duckdb") -> str:
        """One CASE that names each row's segment."""
        return rules_sql(self.segment_rules, EVERYONE_ELSE, dialect)

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[ComparedSubgroup]:  # type: ignore[override]
        return iter(self.subgroups)

    def __getitem__(self, index: int) -> ComparedSubgroup:
        return self.subgroups[index]

    def _records(self) -> dict[str, list[Any]]:
        """One line for each subgroup, contribution and column, which `part` tells apart."""
        parts = {"subgroup": self.subgroups, "contribution": self.contributions, "column": self.columns}
        lines: list[Any] = [line for own in parts.values() for line in own]
        records: dict[str, list[Any]] = {
            "part": [name for name, own in parts.items() for _ in own],
            "text": [line.text for line in lines],
            "size": [line.size for line in lines],
        }
        for name in ("size", "share", "value") if self.metric else ("size", "share"):
            for index, group in enumerate(("first", "second")):
                records[f"{group}_{name}"] = [getattr(line.groups[index], name) for line in lines]
        records["difference"] = [line.estimate.value for line in lines]
        for end, name in enumerate(("low", "high")):
            records[name] = [line.estimate.interval and line.estimate.interval[end] for line in lines]
        if self.holdout:
            held_out = [getattr(line, "holdout", None) for line in lines]
            records["holdout_difference"] = [own and own.estimate.value for own in held_out]
        for name in (*("mix", "rate") * bool(self.metric), "distance", "p_adjusted", "sql"):
            records[name] = [getattr(line, name, None) for line in lines]
        return records

    def sheet(self) -> Sheet:
        return comparison_sheet(self)

    def plot(self) -> Figure:
        """The subgroups' differences and the waterfall; without a target, the columns and the subgroups' shares."""
        return plot_comparison(self)
