"""A user's own measure as any function of a subgroup's rows, and the plain, slow search that it needs.

It has no sums, so every candidate's rows are handed to the function, and nothing is pruned or bounded.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise
from numbers import Real

import numpy as np

from striate.arrays import Array, Floats
from striate.binning.histogram import ColumnHistogram, Scope
from striate.binning.methods import bin_bounds
from striate.counting.bitsets import to_mask
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Sums
from striate.errors import StriateError
from striate.measures.custom import as_given, finite, name_of
from striate.measures.measure import Measure, MeasureKind, Runs
from striate.measures.problem import Problem
from striate.measures.target import Target
from striate.rules.selectors import Pattern, Selector, code_range, listed_count, refine
from striate.runtime.shards import LocalShards
from striate.subgroups.beam import Refiner, beam_search, polish
from striate.subgroups.cells import RuleCells
from striate.subgroups.exact import checked_parabola
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.listing import Listed, Listing, Searcher
from striate.subgroups.rankings import list_subgroups
from striate.subgroups.significance import Evidence, ShuffleTest
from striate.subgroups.standards import differs


def row_measure(score: Callable[..., float], name: str | None = None) -> MeasureKind:
    """A quality measure for `find` and `discretize` that is any function of the rows, and so is slow.

    Parameters
    ----------
    score
        Takes the target's values inside a subgroup and outside it: arrays of one dimension, or with a column
        for each of several targets. With row weights it takes those inside and outside as well. Gives the
        quality, where higher is better.
    name
        What results call the measure. By default the name of `score`.
    """
    return _RowKind(name_of(score, name), score)


@dataclass(frozen=True)
class _RowKind(MeasureKind):
    name: str
    formula: Callable[..., float]
    wants: str | None = "numbers"

    def fits(self, target: Target) -> bool:
        return True

    def fit(self, target: Target) -> Measure:
        if not isinstance(target.rows.shards, LocalShards):
            raise StriateError(
                f"The measure {self.name!r} needs all rows in this process. Leave out `client` and give a table "
                "in memory, or write the measure with `sum_measure`."
            )
        arguments = ["inside", "outside"] + ["inside_weights", "outside_weights"] * target.rows.table.weighted
        try:
            inspect.signature(self.formula).bind(*arguments)
        except TypeError:
            raise StriateError(
                f"The measure {self.name!r} cannot be called with ({', '.join(arguments)}). Give it those parameters."
            ) from None
        return _RowMeasure(self.name, self.formula)


@dataclass(frozen=True)
class _RowMeasure(Measure):
    name: str
    formula: Callable[..., float]
    statistics = Statistics(np.ones(1), lambda shard: np.zeros((shard.block.rows, 1)))
    micro_bins = 20

    def score(self, sums: Sums, whole: Sums) -> Floats:
        raise TypeError("A measure of rows cannot score sums.")

    def qualities(self, builder: HistogramBuilder, patterns: Sequence[Pattern]) -> Floats:
        return self._scores(builder.rows, patterns, ())

    def run_scores(self, runs: Runs) -> Floats:
        def within(start: int, stop: int) -> Pattern:
            return refine(
                runs.pattern, Selector(runs.column, code_range(runs.bounds[start], runs.bounds[stop]))
            )

        scores = np.zeros((len(runs.bounds), len(runs.bounds)))
        starts, stops = np.triu_indices(len(runs.bounds), 1)
        patterns = list(map(within, starts.tolist(), stops.tolist(), strict=True))
        scores[starts, stops] = self._scores(runs.builder.rows, patterns, within(0, -1))
        return scores

    def _scores(self, rows: Rows, patterns: Sequence[Pattern], whole: Pattern) -> Floats:
        """Each pattern's rows against the other rows of `whole`."""

        def gathered(of_block: Callable[[RowBlock], Array]) -> Array:
            return np.concatenate(rows.shards.reduce(lambda shard: [of_block(shard)]))

        def members(pattern: Pattern) -> Array:
            packed = rows.pack([pattern])
            return gathered(lambda shard: to_mask(shard.select(packed)[0], shard.block.rows))

        arrays = [as_given(gathered(lambda shard: shard.outcomes))]
        arrays += [gathered(lambda shard: shard.weights)] * rows.table.weighted
        is_within, scores = members(whole), []
        for is_inside in map(members, patterns):
            sides = np.flatnonzero(is_inside), np.flatnonzero(is_within & ~is_inside)
            with np.errstate(all="ignore"):
                given = [array.take(side, axis=0) for array in arrays for side in sides]
                score: object = self.formula(*given) if all(map(len, sides)) else 0.0
            if not isinstance(score, Real):
                raise StriateError(
                    f"The measure {self.name!r} gave a {type(score).__name__}. Give one number."
                )
            scores.append(float(score))
        return finite(np.array(scores))


class _RowRefiner(Refiner):
    def refinements(self, parents: Sequence[Pattern]) -> Iterator[Hit]:
        problem, hits = self.problem, []
        for parent in parents:
            binned = parent if self.goal.options.local else ()
            [(_, histograms)] = problem.builder.histograms([binned])
            for index, column in enumerate(problem.table.columns):
                spans = [(0, column.bins), (column.bins, column.bins + 1)] * column.has_missing
                if column.is_ordered:
                    spans += self._intervals(Scope(problem, binned, histograms[0]), index)
                else:
                    hits += self._value_sets(parent, index, False) + self._value_sets(parent, index, True)
                hits += self._scored(parent, [Selector(index, code_range(*span)) for span in spans])
        columns, goal, rows = problem.table.columns, self.goal, problem.builder.rows.count
        return (
            hit
            for hit in sorted(hits, key=lambda hit: -hit.merit)
            if goal.min_rows <= hit.rows < rows
            and all(listed_count(columns[part.column], part) <= goal.max_values for part in hit.pattern)
        )

    def _intervals(self, scope: Scope, index: int) -> list[tuple[int, int]]:
        options = self.goal.options
        if options.binning != "best-interval":
            bounds = bin_bounds(scope, index, options)
            return list(pairwise(bounds)) if len(bounds) > 2 else []
        histogram = ColumnHistogram.within(scope, index).merged(options.micro_bins or _RowMeasure.micro_bins)
        bounds = [0, *histogram.codes[1:].tolist(), histogram.column.bins]
        return [span for span in combinations(bounds, 2) if span != (0, bounds[-1])]

    def _value_sets(self, parent: Pattern, index: int, negated: bool) -> list[Hit]:
        """Lists of values, each the best of the last round and one more, for as long as that helps."""
        bins, listed, best = self.problem.table.columns[index].bins, 0, -np.inf
        hits: list[Hit] = []
        for _ in range(min(self.goal.max_values, bins - 1)):
            lists = [listed | 1 << code for code in range(bins) if not listed >> code & 1]
            flip = code_range(0, bins) * negated
            hits += (
                found := self._scored(parent, [Selector(index, codes ^ flip, negated) for codes in lists])
            )
            merit, listed = max(zip((hit.merit for hit in found), lists, strict=True))
            if merit <= best:
                break
            best = merit
        return hits

    def _scored(self, parent: Pattern, selectors: Sequence[Selector]) -> list[Hit]:
        if not (patterns := [refine(parent, selector) for selector in selectors]):
            return []
        builder = self.problem.builder
        merits, sizes = self.problem.measure.qualities(builder, patterns), builder.rows.sizes(patterns)
        return list(map(Hit, patterns, merits.tolist(), sizes.tolist(), strict=True))


@list_subgroups.register
def _list_by_rows(measure: _RowMeasure, problem: Problem, searcher: Searcher) -> Listing:
    """In a distinct ranking, each next subgroup is the best among the rows that no earlier one covers."""
    goal, options, all_rows = searcher.goal, searcher.goal.options, problem.builder.rows
    design = problem.target.design
    if options.search == "exact":
        checked_parabola(problem, options)
    if options.ranking == "quality":
        hits = beam_search(_RowRefiner(problem, goal), options.top)
        tested = zip(hits, _test(problem, goal, hits), strict=True)
        return Listing([Listed(hit.pattern, evidence, 0) for hit, evidence in tested if evidence], design)

    listed: list[Listed] = []
    left = problem
    while len(listed) < options.top and left.builder.rows.count > goal.min_rows:
        earlier, hits = [entry.pattern for entry in listed], _best(left, goal)
        patterns = [hit.pattern for hit in hits]
        if not hits or measure.qualities(problem.builder, patterns)[0] <= 0:
            break
        if earlier and not _is_new(all_rows, patterns[0], earlier, goal):
            break
        if (evidence := _test(left, goal, hits)[0]) is None:
            break
        listed.append(Listed(patterns[0], evidence, 0, None, hits[0].rows).after(listed))
        left = Problem.of(replace(problem.target, rows=left.builder.rows.outside(patterns)), measure)
    return Listing(listed, design)


def _is_new(rows: Rows, pattern: Pattern, earlier: Sequence[Pattern], goal: Goal) -> bool:
    own, *sizes = rows.sizes([pattern, *earlier, *(reduce(refine, old, pattern) for old in earlier)]).tolist()
    return differs(own, sizes[: len(earlier)], sizes[len(earlier) :], rows.count, goal)


def _best(problem: Problem, goal: Goal) -> list[Hit]:
    refiner = _RowRefiner(problem, goal)
    return [polish(refiner, hit) for hit in beam_search(refiner, 1)]


def _test(problem: Problem, goal: Goal, hits: Sequence[Hit]) -> Sequence[Evidence | None]:
    test = ShuffleTest(goal, lambda null: _best(null, goal))
    return test(RuleCells.whole(problem), [hit.merit for hit in hits]) if hits else []
