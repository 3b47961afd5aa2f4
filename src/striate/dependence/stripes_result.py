"""What `stripes` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from striate.arrays import Floats
from striate.display.result import Result
from striate.display.sheet import HeatMap, Sheet, percent
from striate.errors import unknown
from striate.rules.rule import Rule
from striate.wording import count_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STRONG = 0.3


class Stripe(NamedTuple):
    """One bucket of the focus, with its count of rows. "All other rows" has no `rule`."""

    text: str
    sql: str
    size: int
    rule: Rule | None

    @classmethod
    def of(cls, rule: Rule, size: int) -> "Stripe":
        return cls(rule.text, rule.sql(), size, rule)


@dataclass(frozen=True, eq=False)
class StripeColumn:
    """One column of the heat map. With weights, its histograms hold effective rows.

    `overall` has an entry for each of its `buckets`, and `observed` such a line for each stripe.
    `chi2`, `g` and `effect` have an entry for each stripe. `association` is its Cramér's V with the focus.
    """

    name: str
    buckets: Sequence[Rule]
    overall: Floats
    observed: Floats
    chi2: Floats
    g: Floats
    effect: Floats
    association: float

    @classmethod
    def constant(cls, name: str, stripes: int) -> "StripeColumn":
        zeros = np.zeros(stripes)
        return cls(name, (), np.zeros(0), np.zeros((stripes, 0)), zeros, zeros, zeros, 0.0)

    @property
    def expected(self) -> Floats:
        """The overall histogram, scaled to each stripe's size."""
        return np.outer(self.observed.sum(axis=1), self.overall / (self.overall.sum() or 1))

    @property
    def total(self) -> float:
        """Pearson's χ² of this column and the focus."""
        return float(self.chi2.sum())

    def to_dict(self) -> dict[str, Any]:
        sizes = _counts(self.overall)
        return {
            "name": self.name,
            "buckets": [
                rule.to_dict() | {"size": size} for rule, size in zip(self.buckets, sizes, strict=True)
            ],
            "chi2": self.chi2.tolist(),
            "total": self.total,
            "g": self.g.tolist(),
            "g_total": float(self.g.sum()),
            "effect": self.effect.tolist(),
            "association": self.association,
            "observed": _counts(self.observed),
            "expected": self.expected.tolist(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "StripeColumn":
        observed, chi2, g, effect = (
            np.array(stored[key], float) for key in ("observed", "chi2", "g", "effect")
        )
        rules = [Rule.from_dict(bucket) for bucket in stored["buckets"]]
        overall = np.array([bucket["size"] for bucket in stored["buckets"]], float)
        return cls(stored["name"], rules, overall, observed, chi2, g, effect, stored["association"])


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Stripes(Result):
    """How each of the focus's `buckets` differs from the whole, in each of the `columns`."""

    kind = "stripes"
    focus: str
    statistic: str
    buckets: Sequence[Stripe]
    columns: Sequence[StripeColumn]

    def __getitem__(self, name: object) -> StripeColumn:
        for column in self.columns:
            if column.name == str(name):
                return column
        raise unknown("column", name, self.names)

    __iter__ = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def effects(self) -> Floats:
        """(buckets, columns), each from 0 for chance to 1 where the column tells the bucket's rows from all others."""
        return np.array([column.effect for column in self.columns]).reshape(-1, len(self.buckets)).T

    def _content(self) -> dict[str, Any]:
        return {
            "focus": self.focus,
            "statistic": self.statistic,
            "buckets": [
                (
                    stripe.rule.to_dict()
                    if stripe.rule is not None
                    else {"text": stripe.text, "sql": stripe.sql}
                )
                | {"size": stripe.size}
                for stripe in self.buckets
            ],
            "columns": [column.to_dict() for column in self.columns],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            rows=stored["rows"],
            notes=stored["notes"],
            focus=stored["focus"],
            statistic=stored["statistic"],
            buckets=[
                Stripe(b["text"], b["sql"], b["size"], Rule.from_dict(b) if "conditions" in b else None)
                for b in stored["buckets"]
            ],
            columns=[StripeColumn.from_dict(column) for column in stored["columns"]],
        )

    def _records(self) -> dict[str, list[Any]]:
        cells = [(column, place) for column in self.columns for place in range(len(self.buckets))]
        return {
            "column": [column.name for column, _ in cells],
            "bucket": [self.buckets[place].text for _, place in cells],
            "size": [self.buckets[place].size for _, place in cells],
            **{
                key: [float(getattr(column, key)[place]) for column, place in cells]
                for key in ("chi2", "g", "effect")
            },
        }

    def _heat_map(self) -> HeatMap:
        """Without the focus itself, and without stripes that have no rows."""
        places = [place for place, name in enumerate(self.names) if name != self.focus]
        lines = [line for line, stripe in enumerate(self.buckets) if stripe.size]
        shares = [self.buckets[line].size / self.rows for line in lines]
        return HeatMap(
            [self.buckets[line].text for line in lines],
            [self.columns[place].name for place in places],
            self.effects[np.ix_(lines, places)].tolist(),
            shares,
        )

    def sheet(self) -> Sheet:
        title, heat = f"Stripes of {self.focus}, in {count_of(self.rows, 'row')}", self._heat_map()
        if not (heat.columns and heat.lines):
            return Sheet(title, below=["There is no other column to compare."])
        below = ["The stronger a cell, the more that column differs between those rows and all others."]
        strong = (np.array(heat.strengths) >= _STRONG).sum(axis=1)
        if len(heat.lines) == 2 and sum(stripe.size for stripe in self.buckets) == self.rows:
            below.append("With two stripes, each is compared with the other, so both look alike.")
        elif strong.max():
            line = int((np.square(heat.strengths).sum(axis=1) * (strong > 0)).argmax())
            below.append(
                f"Most marked: {heat.lines[line]} ({percent(heat.shares[line])} of the rows) "
                f"differs strongly in {strong[line]:,} of {count_of(len(heat.columns), 'column')}."
            )
        return Sheet(title, heat_map=heat, below=below)

    def plot(self) -> "Figure":
        """The heat map, with each stripe as tall as its share of the rows."""
        from striate.dependence.plots import plot_heat_map

        return plot_heat_map(self._heat_map(), f"Stripes of {self.focus}", "effect size")


def _counts(counts: Floats) -> Any:
    whole = counts.astype(np.int64)
    return (whole if (whole == counts).all() else counts).tolist()
