"""The Dependency View as numbers: how each bucket of a focus differs from the whole, in every column."""

import math
from collections.abc import Iterable, Sequence
from itertools import batched, islice
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    WrapValidator,
    computed_field,
    field_serializer,
    model_validator,
)
from scipy.special import chdtri
lazy from matplotlib.figure import Figure
lazy from scipy.cluster.hierarchy import leaves_list, linkage
lazy from scipy.spatial.distance import pdist

from striate.arrays import Floats, Integers
from striate.counting.contingency import cross_sets
from striate.counting.rows import Opposite, outside, rows_of, rule_sizes
from striate.dependence.analysis import Analysis
from striate.dependence.directions import Bucket, Direction, direction_cells, legend
from striate.dependence.statistics import Tables, corrected_v
from striate.display.result import Result
from striate.display.sheet import Heading, HeatMap, Sheet, percent
from striate.errors import StriateError, unknown
from striate.measures.estimate import Estimate
from striate.model import Model
from striate.rules.rule import Rule, RuleModel
from striate.wording import count_of
lazy from striate.dependence.plots import plot_directions, plot_heat_map

_MAX_RULES, _MAX_STRIPS = 200, 40
_CHANCE = 0.01  # The share of cells that independent columns leave coloured.
_RULES_IN_A_PASS = 6
_MAX_CLUSTERED = 2000
_MAX_FINELY_ORDERED = 300
_STRONG = 0.3  # From this effect on, a column differs strongly.


def _counts(counts: Floats) -> Any:
    """As lists, of whole numbers if all are."""
    whole = counts.astype(np.int64)
    return (whole if (whole == counts).all() else counts).tolist()


_AS_ARRAY = PlainValidator(lambda given: np.asarray(given, float))
_Figures = Annotated[Floats, _AS_ARRAY, PlainSerializer(np.ndarray.tolist, list[float])]
_Histograms = Annotated[Floats, _AS_ARRAY, PlainSerializer(_counts, list[list[int | float]])]
# A tuple is a partition's own. Checking each of its rules would slow a wide table's heat map.
_Rules = Annotated[
    tuple[Rule, ...], WrapValidator(lambda given, check: given if isinstance(given, tuple) else check(given))
]


class Stripe(RuleModel):
    """One bucket of the focus, with its count of rows."""

    size: int


class OtherRows(Model, extra="forbid"):
    """The last stripe of a focus of rules: the rows of none of them, which no Rule describes."""

    rule: ClassVar[None] = None
    text: str = "all other rows"
    sql: str
    size: int


class StripeColumn(Model):
    """One column of the heat map. With weights, its histograms hold effective rows.

    `overall` has an entry for each of its `buckets`, and `observed` such a row for each stripe.
    `chi2`, `g` and `effect` have an entry for each stripe. `association` is its Cramér's V with the focus.
    """

    name: str
    buckets: _Rules
    overall: _Figures = Field(exclude=True)  # Saved as the `size` of each bucket.
    chi2: _Figures
    g: _Figures
    effect: _Figures
    association: float
    observed: _Histograms

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays have no single truth value.

    @classmethod
    def constant(cls, name: str, stripes: int) -> Self:
        zeros = dict.fromkeys(("chi2", "g", "effect"), np.zeros(stripes))
        return cls(
            name=name,
            buckets=(),
            overall=np.zeros(0),
            observed=np.zeros((stripes, 0)),
            association=0,
            **zeros,
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def expected(self) -> Annotated[Floats, _AS_ARRAY, PlainSerializer(np.ndarray.tolist, list[list[float]])]:
        """The overall histogram, scaled to each stripe's size."""
        return np.outer(self.observed.sum(axis=1), self.overall / (self.overall.sum() or 1))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> float:
        """Pearson's χ² of this column and the focus."""
        return float(self.chi2.sum())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def g_total(self) -> float:
        return float(self.g.sum())

    @field_serializer("buckets")
    def _with_sizes(self, rules: tuple[Rule, ...]) -> list[dict[str, Any]]:
        return [
            rule.to_dict() | {"size": size} for rule, size in zip(rules, _counts(self.overall), strict=True)
        ]

    @model_validator(mode="before")
    @classmethod
    def _with_overall(cls, given: Any) -> Any:
        return given if "overall" in given else given | {"overall": [one["size"] for one in given["buckets"]]}


class Stripes(Result):
    """How each of the focus's `buckets` differs from the whole, in each of the `columns`."""

    kind = "stripes"
    focus: str
    statistic: str
    buckets: list[Annotated[OtherRows | Stripe, Field(union_mode="left_to_right")]]
    columns: list[StripeColumn]

    __eq__, __hash__, __iter__ = object.__eq__, object.__hash__, None  # type: ignore[assignment]

    def __getitem__(self, name: object) -> StripeColumn:
        for column in self.columns:
            if column.name == str(name):
                return column
        raise unknown("column", name, self.names)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def effects(self) -> Floats:
        """(buckets, columns), each from 0 for chance to 1 where the column tells the bucket's rows from all others."""
        return np.array([column.effect for column in self.columns]).reshape(-1, len(self.buckets)).T

    def _records(self) -> dict[str, list[Any]]:
        cells = [(column, index) for column in self.columns for index in range(len(self.buckets))]
        return {
            "column": [column.name for column, _ in cells],
            "bucket": [self.buckets[index].text for _, index in cells],
            "size": [self.buckets[index].size for _, index in cells],
            **{
                key: [float(getattr(column, key)[index]) for column, index in cells]
                for key in ("chi2", "g", "effect")
            },
        }

    def _heat_map(self) -> HeatMap:
        """Without the focus itself, and without stripes that have no rows."""
        indices = [index for index, name in enumerate(self.names) if name != self.focus]
        rows = [row for row, stripe in enumerate(self.buckets) if stripe.size]
        shares = [self.buckets[row].size / self.rows for row in rows]
        return HeatMap(
            [self.buckets[row].text for row in rows],
            [self.columns[index].name for index in indices],
            self.effects[np.ix_(rows, indices)].tolist(),
            shares,
        )

    def directions(self, count: int | None = None) -> list[Direction]:
        """For a focus that splits the rows in two: the share of one stripe in each bucket of the first columns.

        That stripe is the rule, or else the smaller one. Any other focus has none.
        """
        filled = [row for row, stripe in enumerate(self.buckets) if stripe.size]
        if len(filled) != 2 or sum(stripe.size for stripe in self.buckets) != self.rows:
            return []
        row = (
            filled[0]
            if self.buckets[filled[1]].rule is None
            else min(filled[::-1], key=lambda row: self.buckets[row].size)
        )
        columns = (own for own in self.columns if own.name != self.focus and own.overall.any())
        return [
            Direction(
                own.name,
                self.buckets[row].text,
                Estimate(name="rate", value=own.observed[row].sum() / own.overall.sum()),
                [
                    Bucket(
                        rule=rule, size=math.ceil(size), estimate=Estimate(name="rate", value=inside / size)
                    )
                    for rule, size, inside in zip(own.buckets, own.overall, own.observed[row], strict=True)
                    if size
                ],
            )
            for own in islice(columns, count)
        ]

    def _directions_sheet(self, title: str, directions: Sequence[Direction]) -> Sheet:
        headings, cells = direction_cells(directions)
        rows = [
            [own.column, f"{self[own.column].association:.3f}", *row]
            for own, row in zip(directions, cells, strict=True)
        ]
        more = sum(own.name != self.focus and own.overall.any() for own in self.columns) - len(rows)
        below = [f"And {count_of(int(more), 'more column')}."] if more else []
        headings = [Heading("column"), Heading("Cramér's V", True), *headings]
        return Sheet(title, [legend(directions)], headings, rows, below)

    def sheet(self) -> Sheet:
        title, heat = f"Stripes of {self.focus}, in {count_of(self.rows, 'row')}", self._heat_map()
        if not (heat.columns and heat.rows):
            return Sheet(title, below=["There is no other column to compare."])
        if directions := self.directions(_MAX_STRIPS):
            return self._directions_sheet(title, directions)
        below = ["The stronger a cell, the more that column differs between those rows and all others."]
        strong = (np.array(heat.strengths) >= _STRONG).sum(axis=1)
        if strong.max():
            row = int((np.square(heat.strengths).sum(axis=1) * (strong > 0)).argmax())
            below.append(
                f"Most marked: {heat.rows[row]} ({percent(heat.shares[row])} of the rows) "
                f"differs strongly in {strong[row]:,} of {count_of(len(heat.columns), 'column')}."
            )
        return Sheet(title, heat_map=heat, below=below)

    def plot(self) -> Figure:
        """The heat map, with each stripe as tall as its share of the rows. For two stripes, the `directions`."""
        if directions := self.directions(_MAX_STRIPS):
            strengths = [self[own.column].association for own in directions]
            return plot_directions(directions, strengths, "Cramér's V", f"Stripes of {self.focus}")
        return plot_heat_map(self._heat_map(), f"Stripes of {self.focus}", "effect size")


def stripes_of(analysis: Analysis, focus: Any, statistic: str = "chi2", order: str = "table") -> Stripes:
    """The focus is a column's name, a Rule, a subgroup, or a list of Rules or subgroups."""
    notes = analysis.notes
    if names_a_column(focus):
        name, partition = str(focus), analysis.partition(focus)
        observed = analysis.cross([analysis.table.index_of(focus)])[: len(partition)]
        overall, loading = observed.sum(axis=0), analysis.loadings[analysis.table.index_of(focus)]
        stripes = stripes_for(partition.rules, analysis.bucket_sizes(focus))
    else:
        rules = _rules_in(focus)
        name = rules[0].text if len(rules) == 1 else f"{len(rules)} rules"
        stripes, observed = _rule_stripes(analysis, rules)
        # A rule is taken to be as alike within units as the most alike of its columns.
        named = {name for rule in rules for name in rule.columns}
        overall = analysis.counts
        loading = analysis.loadings[[name in named for name in analysis.table.names]].max(initial=0)
        if sum(stripe.size for stripe in stripes) > analysis.rows.count:
            notes.append("The rules overlap, so a column's total is not the statistic of one table.")

    offsets = analysis.bucket_map.offsets
    chi2, g, effects, strengths = _cells(
        observed, overall, offsets, statistic, 1 + loading * analysis.loadings
    )
    columns = [
        StripeColumn(
            name=partition.column.name,
            buckets=partition.rules,
            overall=overall[start : start + len(partition)],
            observed=observed[:, start : start + len(partition)],
            chi2=chi2[:, index],
            g=g[:, index],
            effect=effects[:, index],
            association=strengths[index],
        )
        for index, (partition, start) in enumerate(
            zip(analysis.partitions, offsets[:-1].tolist(), strict=True)
        )
    ]
    return Stripes(
        rows=analysis.rows.count,
        notes=tuple(notes),
        unit=analysis.unit_name,
        focus=name,
        statistic=statistic,
        buckets=stripes,
        columns=[columns[index] for index in column_order(effects, strengths, order)],
    )


def stripes_for(rules: Sequence[Rule], sizes: Sequence[int]) -> list[Stripe | OtherRows]:
    return [Stripe(rule=rule, size=size) for rule, size in zip(rules, sizes, strict=True)]


def column_order(effects: Floats, strengths: Floats, order: str) -> list[int]:
    """By `dependence` on the focus, by `similarity` of the (stripes, columns) effects, or as in the `table`."""
    if order == "table":
        return list(range(len(strengths)))
    ranked = np.argsort(-strengths.round(12), kind="stable")
    if order == "similarity" and len(ranked) > 2:
        strongest = ranked[:_MAX_CLUSTERED]
        fine = len(strongest) <= _MAX_FINELY_ORDERED
        leaves = strongest[
            leaves_list(linkage(pdist(effects.T[strongest]), "average", optimal_ordering=fine))
        ]
        rises = strengths[leaves] @ np.linspace(-1, 1, len(leaves)) > 0
        ranked[: len(leaves)] = leaves[::-1] if rises else leaves
    return list(ranked.tolist())


def names_a_column(focus: Any) -> bool:
    return isinstance(focus, str) or not (isinstance(focus, Rule | Iterable) or hasattr(focus, "rule"))


def _rules_in(focus: Any) -> list[Rule]:
    rules: list[Any] = [
        getattr(entry, "rule", entry)
        for entry in ([focus] if isinstance(focus, Rule) or hasattr(focus, "rule") else focus)
    ]
    if not all(isinstance(rule, Rule) for rule in rules):
        raise StriateError("The focus must be one column, a Rule, or a list of Rules or subgroups.")
    if not 0 < len(rules) <= _MAX_RULES:
        raise StriateError(f"The focus has {len(rules):,} rules. Give from 1 to {_MAX_RULES}, or a column.")
    return rules


def _rule_stripes(analysis: Analysis, rules: Sequence[Rule]) -> tuple[list[Stripe | OtherRows], Floats]:
    """One stripe for each rule, and one for the rows of none."""
    rows, bucket_map = analysis.rows, analysis.bucket_map
    batches = batched(rules, _RULES_IN_A_PASS, strict=False)
    observed = [cross_sets(rows, rows_of(rows, batch), len(batch), bucket_map) for batch in batches]
    rest = outside(rows, rules)
    observed.append(cross_sets(rest, rows_of(rest, [Rule()]), 1, bucket_map))
    others = OtherRows(sql=" AND ".join(Opposite(rule).sql() for rule in rules), size=rest.count)
    return [*stripes_for(rules, rule_sizes(rows, rules)), others], np.concatenate(observed) * analysis.unit


def _cells(
    observed: Floats, overall: Floats, offsets: Integers, statistic: str, design_effects: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The (stripes, columns) summands of χ² and of G and the effects, and each column's Cramér's V."""

    def by_column(terms: Floats) -> Floats:
        return np.add.reduceat(terms, offsets[:-1], axis=-1)

    def g_summands(counts: Floats, shares: Floats) -> Floats:
        return np.maximum(2 * by_column(counts * _log(_ratio(counts, shares * overall))), 0)

    if len(offsets) == 1:
        return observed, observed, observed, overall
    rows = overall[: offsets[1]].sum()
    shares = _ratio(observed[:, : offsets[1]].sum(axis=1, keepdims=True), rows)
    widths = by_column((overall > 0).astype(float))
    expected = shares * overall
    chi2, g = by_column(_ratio((observed - expected) ** 2, expected)), g_summands(observed, shares)
    # An effect is that of the table of the stripe against all other rows, which has two rows at any size.
    rest = np.maximum(1 - shares, 0).round(15)
    if statistic == "g":
        both = g + g_summands(np.maximum(overall - observed, 0), rest)
        entropy = -shares * _log(shares) - rest * _log(rest)
        maximum = 2 * rows * entropy - (widths - 1)
        effects = np.sqrt(np.clip(_ratio(both - (widths - 1), maximum), 0, 1))
    else:
        both = _ratio(chi2, rest)
        effects = corrected_v(rows, both, 2, widths)
    effects *= both > design_effects * chdtri(np.maximum(widths - 1, 1), _CHANCE)
    whole = Tables(*np.broadcast_arrays(rows, chi2.sum(axis=0), float(np.count_nonzero(shares)), widths))
    return chi2, g, effects, corrected_v(*whole.allowing_for(design_effects))


def _ratio(above: Floats, below: Floats | float) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0)


def _log(values: Floats) -> Floats:
    return np.log(values, out=np.zeros_like(values), where=values > 0)
