"""The conditions to offer on every column, for a measure that is known only by its scores."""

from collections.abc import Sequence

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.sums import Sums
from striate.data.column import MOST_BINS
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.subgroups.bin_proposals import code_runs
from striate.subgroups.goal import Goal
from striate.subgroups.proposals import Proposals, Proposer
from striate.subgroups.unsigned.intervals import best_runs
from striate.subgroups.unsigned.strips import Strips
from striate.subgroups.unsigned.value_sets import best_sets

# Climbing tries each value in many sets at once, which bounds how many columns fit in memory.
_VALUES_AT_ONCE = 10_000


def unsigned_proposer(problem: Problem, goal: Goal, with_ordered: bool) -> Proposer:
    table, measure, whole, least = problem.table, problem.measure, problem.counter.whole, goal.least_rows
    is_ordered = np.array([column.is_ordered for column in table.columns])
    unordered = np.flatnonzero(~is_ordered)
    has_other = np.array([column.has_other for column in table.columns])
    missing_codes, most_values = np.diff(table.offsets) - 1, goal.most_values
    micro_bins = goal.options.micro_bins or measure.micro_bins

    def score(sums: Sums, highs: Integers, lows: Integers) -> Floats:
        return measure.difference_scores(sums, highs, lows, whole)

    def runs(strips: Strips, owners: Integers, starts: Integers, stops: Integers, sums: Sums) -> Proposals:
        return Proposals(
            strips.parents[owners], strips.columns[owners], code_runs(starts, stops), 0 * owners, sums
        )

    def by_presence(strips: Strips, histograms: Sums) -> list[Proposals]:
        bins = table.offsets[strips.columns + 1] - 1
        owners = np.flatnonzero((histograms.rows[strips.parents, bins] > 0) & (strips.sizes > 0))
        codes = missing_codes[strips.columns[owners]]
        return [
            runs(strips, owners, codes, codes + 1, histograms[strips.parents[owners], bins[owners]]),
            runs(strips, owners, 0 * codes, codes, strips.prefixes[strips.lasts[owners]]),
        ]

    def intervals(strips: Strips, is_first: Mask) -> Proposals:
        owners, (lows, highs, _) = best_runs(strips, is_first[strips.parents], score, least)
        starts = np.where(lows > strips.firsts[owners], strips.starts[lows], 0)
        stops = np.where(
            highs < strips.lasts[owners], strips.stops[highs], missing_codes[strips.columns[owners]]
        )
        return runs(strips, owners, starts, stops, strips.prefixes[highs] - strips.prefixes[lows])

    def values(strips: Strips, is_first: Mask) -> list[Proposals]:
        # "Other" is the last code. It can never be listed.
        sizes, columns = strips.sizes, strips.columns
        listable = sizes - (
            has_other[columns] & (sizes > 0) & (strips.stops[strips.lasts] == missing_codes[columns])
        )
        owners, places = np.nonzero((np.arange(sizes.max()) < listable[:, None]) & (sizes > 1)[:, None])
        lows = strips.firsts[owners] + places
        large = strips.prefixes.rows[lows + 1] - strips.prefixes.rows[lows] >= least
        lows, codes = lows[large], strips.starts[lows[large]]
        singles = runs(
            strips, owners[large], codes, codes + 1, strips.prefixes[lows + 1] - strips.prefixes[lows]
        )
        # Of two values, each single one says all that a set could.
        listable *= (sizes > 2) | (sizes > listable)
        return (
            [singles, value_sets(strips, listable, is_first[strips.parents])] if listable.any() else [singles]
        )

    def value_sets(strips: Strips, listable: Integers, is_thorough: Mask) -> Proposals:
        owners, is_in, listed, sums = best_sets(strips, listable, is_thorough, score, least, most_values)
        negated, lengths = ~is_in, listed.sum(axis=1)
        # Where both wordings give the same set, the shorter one does.
        sizes = strips.sizes[owners]
        turned = (listable[owners] == sizes) & (2 * lengths + negated > sizes)
        listed ^= turned[:, None] & (np.arange(listed.shape[1]) < sizes[:, None])
        negated ^= turned
        holds, (sets, places) = np.zeros((len(listed), 256), bool), np.nonzero(listed)
        holds[sets, strips.starts[strips.firsts[owners[sets]] + places]] = True
        holds ^= negated[:, None] & (np.arange(256) < missing_codes[strips.columns[owners], None])
        code_sets = np.packbits(holds, axis=1, bitorder="little").view(np.uint64)
        kept = np.flatnonzero(listed.sum(axis=1) + negated > 1)
        owners = owners[kept]
        return Proposals(
            strips.parents[owners],
            strips.columns[owners],
            code_sets[kept],
            negated[kept].astype(np.int64),
            sums[kept],
        )

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        is_first = np.array([not pattern for pattern in patterns])
        ordered = Strips.of(histograms, table.offsets, np.flatnonzero(is_ordered & with_ordered), micro_bins)
        found = [*by_presence(ordered, histograms), intervals(ordered, is_first)]
        groups = np.cumsum(missing_codes[unordered]) * len(patterns) // _VALUES_AT_ONCE
        for group in np.unique(groups):
            nominal = Strips.of(histograms, table.offsets, unordered[groups == group], MOST_BINS)
            found += [*by_presence(nominal, histograms), *values(nominal, is_first)]
        return Proposals.joined(found)

    return propose
