"""The conditions that might refine each pattern of a beam, as arrays."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from striate.arrays import Bits, Integers
from striate.binning.histogram import Scope
from striate.binning.methods import bin_bounds
from striate.counting.sums import Sums
from striate.data.column import CODE_COUNT
from striate.data.table import Table
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, code_span
from striate.runtime.progress import report
from striate.subgroups.goal import Goal

_COLUMNS_BINNED = 8
# Entry c is the set of the codes below c.
_CODES_BELOW: Bits = np.packbits(np.tri(CODE_COUNT + 1, CODE_COUNT, -1, bool), 1, "little").view(np.uint64)


# The fields of a proposed condition: its parent in the batch, and then those of its Selector.
PARENT, COLUMN, NEGATED, SET = range(4)


class Proposals(NamedTuple):
    """Candidate conditions, as (proposals, SET + CODE_SET_WORDS) fields, with the sums of their rows."""

    conditions: Integers
    sums: Sums

    @classmethod
    def of(
        cls, parents: Integers, columns: Integers, code_sets: Bits, negated: Integers, sums: Sums
    ) -> Proposals:
        return cls(np.column_stack([parents, columns, negated, code_sets.view(np.int64)]), sums)

    @classmethod
    def joined(cls, parts: Sequence[Proposals]) -> Proposals:
        if len(parts) == 1:
            return parts[0]
        lanes = np.concatenate([own.sums.lanes for own in parts])
        return cls(np.concatenate([own.conditions for own in parts]), parts[0].sums.holding(lanes))

    @property
    def parents(self) -> Integers:
        return self.conditions[:, PARENT]

    @property
    def columns(self) -> Integers:
        return self.conditions[:, COLUMN]

    @property
    def code_sets(self) -> Bits:
        return self.conditions[:, SET:].view(np.uint64)

    def take(self, indices: Integers) -> Proposals:
        return Proposals(self.conditions[indices], self.sums[indices])


# Takes a batch of patterns and their (patterns, bins) histograms.
Proposer = Callable[[Sequence[Pattern], Sums], Proposals]


def code_runs(starts: Integers, stops: Integers) -> Bits:
    """The sets of codes from each start up to its stop, which is left out."""
    return np.asarray(_CODES_BELOW[stops] & ~_CODES_BELOW[starts])


def _run_proposals(table: Table, histograms: Sums, runs: Integers) -> Proposals:
    """`runs` is (proposals, 4): the parent, the column, the first code, and one past the last code."""
    parents, columns, starts, stops = runs.reshape(-1, 4).T
    lanes = histograms.lanes.reshape(-1, histograms.lanes.shape[2])
    origins = parents * histograms.lanes.shape[1] + table.offsets[columns]
    # reduceat adds from each index up to the next, so every other result is one that is wanted.
    ends = np.stack([origins + starts, origins + stops], axis=1).ravel()
    sums = np.add.reduceat(np.concatenate([lanes, lanes[:1]]), ends)[::2] if len(ends) else lanes[:0]
    return Proposals.of(
        parents, columns, code_runs(starts, stops), np.zeros_like(parents), histograms.holding(sums)
    )


def wrapping_proposer(problem: Problem, goal: Goal) -> Proposer:
    """Offers the best run that wraps around the end of each cyclic column, such as 22:00 to 04:59."""
    table, whole = problem.table, problem.builder.whole
    # Such a run is all codes but a gap, from its start up to its stop.
    gaps = {
        index: np.add(np.triu_indices(column.bins - 1, 1), 1)
        for index, column in enumerate(table.columns)
        if column.is_cyclic
    }

    def of_column(index: int, histograms: Sums) -> Proposals:
        (starts, stops), parents = gaps[index], np.arange(len(histograms))
        below = histograms.lanes[:, table.offsets[index] : table.offsets[index + 1] - 1].cumsum(axis=1)
        bins = below.shape[1]
        # The run is what lies before the gap and one more cycle, less what lies before the gap's end.
        twice = np.concatenate([below, below + below[:, -1:]], axis=1)
        ends = histograms.holding(twice.reshape(-1, below.shape[2]))
        highs, lows = (2 * bins * parents[:, None] + at - 1 for at in (starts + bins, stops))
        scores = problem.measure.difference_scores(ends, highs.ravel(), lows.ravel(), whole)
        rows = ends.rows[highs] - ends.rows[lows]
        best = np.where(rows >= goal.min_rows, goal.merits(scores).reshape(rows.shape), -np.inf).argmax(
            axis=1
        )
        code_sets = _CODES_BELOW[bins] & ~code_runs(starts[best], stops[best])
        sums = ends[highs[parents, best]] - ends[lows[parents, best]]
        return Proposals.of(parents, np.full_like(parents, index), code_sets, 0 * parents, sums)

    return lambda patterns, histograms: Proposals.joined([of_column(index, histograms) for index in gaps])


def bin_proposer(problem: Problem, goal: Goal, best_conditions: Proposer | None = None) -> Proposer:
    """Offers the bins of each ordered column, cut again within each pattern.

    No bin beats its column's best interval. So among many columns, `best_conditions` tells which are worth cutting.
    """
    table = problem.table
    ordered = np.flatnonzero(table.is_ordered)

    def promising(patterns: Sequence[Pattern], histograms: Sums) -> list[list[int]]:
        if best_conditions is None or len(ordered) <= 2 * _COLUMNS_BINNED:
            return [ordered.tolist()] * len(patterns)
        found, best = best_conditions(patterns, histograms), np.zeros((len(patterns), len(table.columns)))
        merits = goal.merits(problem.measure.score(found.sums, problem.builder.whole))
        np.maximum.at(best, (found.parents, found.columns), merits * (found.sums.rows >= goal.min_rows))
        return list(ordered[np.argsort(-best[:, ordered], kind="stable")[:, :_COLUMNS_BINNED]].tolist())

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        runs = []
        for parent, (pattern, indices) in enumerate(
            zip(patterns, promising(patterns, histograms), strict=True)
        ):
            report("Binning", parent, len(patterns))
            scope = Scope(problem, pattern, histograms[parent])
            for index in indices:
                column = table.columns[index]
                bounds = [0, 1, 2] if column.bins == 2 else bin_bounds(scope, index, goal.options)
                spans = list(pairwise(bounds)) if len(bounds) > 2 else []
                if column.has_missing:
                    spans += [(0, column.bins), (column.bins, column.bins + 1)]
                runs += [(parent, index, *span) for span in spans]
        return _run_proposals(table, histograms, np.array(runs, np.int64))

    return propose


def roc_proposer(problem: Problem, goal: Goal, best_conditions: Proposer) -> Proposer:
    """Offers only the best of each column's intervals from `best_conditions`: the `roc` binning."""
    is_ordered = problem.table.is_ordered
    bins = problem.table.bins

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        found = best_conditions(patterns, histograms)
        stops = bins[found.columns]
        present, missing = code_runs(0 * stops, stops), code_runs(stops, stops + 1)
        is_about_missing = (found.code_sets == present).all(axis=1) | (found.code_sets == missing).all(axis=1)
        merits = goal.merits(problem.measure.score(found.sums, problem.builder.whole))
        order = np.lexsort((-merits, found.sums.rows < goal.min_rows))
        order = order[~is_about_missing[order]]
        _, firsts = np.unique((found.parents * len(bins) + found.columns)[order], return_index=True)
        kept = np.concatenate([order[firsts], np.flatnonzero(is_about_missing)])
        return found.take(kept[is_ordered[found.columns[kept]]])

    return propose


def fixed_proposer(problem: Problem, on_whole_table: Proposer) -> Proposer:
    """Offers every pattern the conditions on ordered columns that were proposed for the whole table."""
    table = problem.table
    once = on_whole_table([()], problem.builder.root[None])
    spans = {
        (0, column, *code_span(int.from_bytes(codes.tobytes(), "little"))): None
        for column, codes in zip(once.columns.tolist(), once.code_sets, strict=True)
        if table.columns[column].is_ordered
    }

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        runs = np.tile(np.array(list(spans), np.int64).reshape(-1, 4), (len(patterns), 1, 1))
        runs[:, :, 0] = np.arange(len(patterns))[:, None]
        return _run_proposals(table, histograms, runs)

    return propose
