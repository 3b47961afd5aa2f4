"""The Dependency View as numbers: how each bucket of a focus differs from the whole, in every column."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.special import chdtri

from striate.arrays import Floats, Integers
from striate.counting.contingency import cross_sets
from striate.counting.filtering import Opposite, outside, rows_of, rule_sizes
from striate.dependence.analysis import Analysis
from striate.dependence.statistics import corrected_v
from striate.dependence.stripes_result import Stripe, StripeColumn, Stripes
from striate.errors import StriateError
from striate.rules.rule import Rule

MOST_RULES = 200
_CHANCE = 0.01  # The share of cells that independent columns leave coloured.
_RULES_IN_A_PASS = 6
_MOST_CLUSTERED = 2000
_MOST_FINELY_ORDERED = 300


def stripes_of(analysis: Analysis, focus: Any, statistic: str = "chi2", order: str = "table") -> Stripes:
    """The focus is a column's name, a Rule, a subgroup, or a list of Rules or subgroups."""
    notes = analysis.notes
    if names_a_column(focus):
        name, partition = str(focus), analysis.partition(focus)
        observed = analysis.cross([analysis.table.place(focus)])[: len(partition)]
        overall = observed.sum(axis=0)
        stripes = list(map(Stripe.of, partition.rules, analysis.bucket_sizes(focus)))
    else:
        rules = _rules_in(focus)
        name = rules[0].text if len(rules) == 1 else f"{len(rules)} rules"
        stripes, observed = _rule_stripes(analysis, rules)
        overall = analysis.counts
        if sum(stripe.size for stripe in stripes) > analysis.rows.count:
            notes.append("The rules overlap, so a column's total is not the statistic of one table.")

    offsets = analysis.folding.offsets
    chi2, g, effects, strengths = _cells(observed, overall, offsets, statistic)
    columns = [
        StripeColumn(
            partition.column.name,
            partition.rules,
            overall[start : start + len(partition)],
            observed[:, start : start + len(partition)],
            chi2[:, place],
            g[:, place],
            effects[:, place],
            float(strengths[place]),
        )
        for place, (partition, start) in enumerate(zip(analysis.partitions, offsets.tolist(), strict=False))
    ]
    return Stripes(
        rows=analysis.rows.count,
        notes=notes,
        focus=name,
        statistic=statistic,
        buckets=stripes,
        columns=[columns[place] for place in column_order(effects, strengths, order)],
    )


def column_order(effects: Floats, strengths: Floats, order: str) -> list[int]:
    """By `dependence` on the focus, by `similarity` of the (stripes, columns) effects, or as in the `table`."""
    if order == "table":
        return list(range(len(strengths)))
    ranked = np.argsort(-strengths.round(12), kind="stable")
    if order == "similarity" and len(ranked) > 2:
        from scipy.cluster.hierarchy import leaves_list, linkage
        from scipy.spatial.distance import pdist

        strongest = ranked[:_MOST_CLUSTERED]
        fine = len(strongest) <= _MOST_FINELY_ORDERED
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
        getattr(entry, "rule", entry) for entry in (focus if isinstance(focus, Iterable) else [focus])
    ]
    if not all(isinstance(rule, Rule) for rule in rules):
        raise StriateError("The focus must be one column, a Rule, or a list of Rules or subgroups.")
    if not 0 < len(rules) <= MOST_RULES:
        raise StriateError(f"The focus has {len(rules):,} rules. Give from 1 to {MOST_RULES}, or a column.")
    return rules


def _rule_stripes(analysis: Analysis, rules: Sequence[Rule]) -> tuple[list[Stripe], Floats]:
    """One stripe for each rule, and one for the rows of none."""
    rows, folding = analysis.rows, analysis.folding
    batches = [rules[start : start + _RULES_IN_A_PASS] for start in range(0, len(rules), _RULES_IN_A_PASS)]
    observed = [cross_sets(rows, rows_of(rows, batch), len(batch), folding) for batch in batches]
    rest = outside(rows, rules)
    observed.append(cross_sets(rest, rows_of(rest, [Rule()]), 1, folding))
    others = Stripe("all other rows", " AND ".join(Opposite(rule).sql() for rule in rules), rest.count, None)
    return [*map(Stripe.of, rules, rule_sizes(rows, rules)), others], np.concatenate(observed) * analysis.unit


def _cells(
    observed: Floats, overall: Floats, offsets: Integers, statistic: str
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
    # An effect is that of the table of the stripe against all other rows, which has two lines at any size.
    rest = np.maximum(1 - shares, 0).round(15)
    if statistic == "g":
        both = g + g_summands(np.maximum(overall - observed, 0), rest)
        entropy = -shares * _log(shares) - rest * _log(rest)
        most = 2 * rows * entropy - (widths - 1)
        effects = np.sqrt(np.clip(_ratio(both - (widths - 1), most), 0, 1))
    else:
        both = _ratio(chi2, rest)
        effects = corrected_v(rows, both, 2, widths)
    effects *= both > chdtri(np.maximum(widths - 1, 1), _CHANCE)
    return chi2, g, effects, corrected_v(rows, chi2.sum(axis=0), int(np.count_nonzero(shares)), widths)


def _ratio(above: Floats, below: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0)


def _log(values: Floats) -> Floats:
    return np.log(values, out=np.zeros_like(values), where=values > 0)
