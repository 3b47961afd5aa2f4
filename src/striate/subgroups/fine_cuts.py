"""Cuts inside micro bins, where the target clearly changes within one: at a sharp step, or around a narrow spike.

The bins to look into are chosen by their totals. On noise those say nothing of the order inside a bin, so the
test allows only for the cuts in the chosen bins.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats
from striate.counting.bitsets import to_mask
from striate.counting.rows import RowBlock
from striate.data.column import MAX_BINS, Column
from striate.data.encoding import round_edges
from striate.data.storage import to_numbers
from striate.measures.problem import Problem
from striate.rules.selectors import Selector
from striate.subgroups.goal import Goal
from striate.subgroups.row_tests import (
    Distinction,
    adjusted_p,
    as_columns,
    level_of,
    main_statistics,
    permutation_surprise,
    surprise,
)

_MIN_ROWS = 5_000
_MAX_ROWS = 1 << 22  # Beyond that, reading columns again takes longer than the whole search.
_MAX_JUMPS = 12
_SHARP, _NEAR_STEPS = 3, 4  # A jump is so many times the median of so many steps on either side.
_GRID = 128
_AS_GOOD = 7.35  # The drop in z² within which a change point lies, with 95% confidence.


class _Bin(NamedTuple):
    """The rows of a micro bin, in the order of their values. `clusters` is (rows, groupings)."""

    values: Array
    statistic: Floats
    weights: Floats
    clusters: Array


def with_fine_cuts(problem: Problem, goal: Goal) -> tuple[Problem, list[Distinction]]:
    """The problem with the significant cuts among its columns' edges."""
    table, builder = problem.table, problem.builder
    is_coarse = np.array([column.type.has_edges and column.distinct is None for column in table.columns])
    if not _MIN_ROWS <= builder.rows.count <= _MAX_ROWS or not is_coarse.any():
        return problem, []
    whole = builder.moments([()])[0]
    variances = whole.variance[0]
    if (
        problem.measure.is_uneven
    ):  # Many rows may weigh next to nothing, which leaves a bin's mean less precise.
        squares = builder.moments([()], power=2)[0].squares_about(whole.mean)[0]
        variances = squares * builder.rows.count / whole.weight**2
    statistics = main_statistics(variances)
    steps, suspects = _jumps(problem, is_coarse, statistics, variances[statistics])
    if not suspects or problem.measure.reach(builder, np.zeros((1, len(variances)))) is None:
        return problem, []

    recoded, distinctions, looked_into = {}, [], sum(map(len, suspects.values()))
    for index, codes in suspects.items():
        column, p_of_edge = table.columns[index], dict[float, float]()
        for rows in _bins(problem, index, codes):
            edges, p = _cuts(rows, column, problem, looked_into)
            p_of_edge |= dict.fromkeys(edges if p <= level_of(goal) else (), p)
        if p_of_edge:
            own_steps = steps[table.offsets[index] :][: len(column.edges)]
            recoded[index] = column = _with_edges(column, list(p_of_edge), own_steps)
            above = np.searchsorted(column.edges, np.array(list(p_of_edge)), "right").tolist()
            distinctions += [
                Distinction(index, (code - 1, code), p)
                for code, p in zip(above, p_of_edge.values(), strict=True)
            ]
    return problem.on(builder.rows.with_columns(recoded)) if recoded else problem, distinctions


def _jumps(
    problem: Problem, is_coarse: Array, statistics: list[int], variances: Floats
) -> tuple[Floats, dict[int, dict[int, int]]]:
    """Each step's z, from a bin to the next. And by column, the codes beside a jump, with its statistic."""
    root, offsets = problem.builder.root, problem.table.offsets
    means = root.statistics[:, statistics] / np.maximum(root.weight, 1e-300)[:, None]
    sizes = root.rows[1:] * root.rows[:-1] / np.maximum(root.rows[1:] + root.rows[:-1], 1)
    is_step = np.repeat(is_coarse, np.diff(offsets))
    is_step[offsets[1:] - 1] = is_step[offsets[1:] - 2] = False  # To and from the missing code.
    squares = np.diff(means, axis=0) ** 2 / variances * (sizes * is_step[:-1])[:, None]
    z, by_chance = np.sqrt(squares.max(axis=1, initial=0)), log(max(is_step.sum(), 2))

    suspects, jumps = dict[int, dict[int, int]](), 0
    large = np.flatnonzero(z**2 > 2 * by_chance)
    for step in large[np.argsort(-z[large], kind="stable")].tolist():
        index, own = int(np.searchsorted(offsets, step, "right")) - 1, int(squares[step].argmax())
        code, variance = step - int(offsets[index]), variances[own] * sizes[step]
        near = z[step - min(code, _NEAR_STEPS) : min(step + _NEAR_STEPS + 1, offsets[index + 1] - 2)]
        # Rare classes and long tails make large steps by chance, and a steep trend makes many in a row.
        unusual = surprise(z[step] * variance**0.5, variance, sizes[step], 0.5) > by_chance
        if unusual and z[step] > _SHARP * np.sort(near)[len(near) // 2]:
            # A spike may spill over into the next bin.
            codes = range(max(code - 1, 0), min(code + 3, problem.table.columns[index].bins))
            suspects[index] = dict.fromkeys(codes, statistics[own]) | suspects.get(index, {})
            if (jumps := jumps + 1) == _MAX_JUMPS:
                break
    return z, suspects


def _bins(problem: Problem, index: int, statistic_of_code: dict[int, int]) -> Iterator[_Bin]:
    table, measure = problem.table, problem.measure
    name, slot = table.columns[index].source, table.slots[index]
    statistics = sorted(set(statistic_of_code.values()))
    wanted = problem.builder.rows.pack([(Selector(index, sum(1 << code for code in statistic_of_code)),)])

    def take(shard: RowBlock) -> tuple[Array, ...]:
        at = np.flatnonzero(to_mask(shard.select(wanted)[0], shard.block.rows))
        return (
            shard.block.codes[slot, at],
            to_numbers(shard.block.read([name]).column(0), name).values[at],
            as_columns(measure.statistics_at(shard, at), statistics),
            shard.weights[at] if len(shard.weights) else np.ones(len(at)),
            np.array([labels[at] for labels in shard.clusters], np.int64)
            .reshape(len(shard.clusters), len(at))
            .T,
        )

    taken = problem.builder.rows.shards.reduce(lambda shard: [take(shard)])
    codes, values, outcomes, weights, clusters = map(np.concatenate, zip(*taken, strict=True))
    for code, statistic in statistic_of_code.items():
        at = np.flatnonzero(codes == code)
        at = at[np.argsort(values[at], kind="stable")]
        if len(at) and values[at[0]] < values[at[-1]]:
            yield _Bin(values[at], outcomes[at, statistics.index(statistic)], weights[at], clusters[at])


def _cuts(rows: _Bin, column: Column, problem: Problem, bins: int) -> tuple[list[float], float]:
    """The edges of the run of values that differs most from the rest of its bin, and its p-value among so many bins."""
    values, weights = rows.values, rows.weights
    centred = rows.statistic - np.average(rows.statistic, weights=weights)
    bounds = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
    weight, excess = (np.append(0, np.cumsum(own))[bounds] for own in (weights, weights * centred))

    def gains(starts: Array | int, stops: Array | int) -> Floats:
        inside = weight[stops] - weight[starts]
        spread = inside * (1 - inside / weight[-1])
        return np.asarray((excess[stops] - excess[starts]) ** 2 / np.where(spread > 0, spread, np.inf))

    every = np.arange(len(bounds))
    grid = np.unique(np.linspace(0, len(bounds) - 1, _GRID).round().astype(int))
    start, stop = grid[list(divmod(gains(grid[:, None], grid).argmax(), len(grid)))].tolist()
    for _ in range(2):
        start = int(gains(every, stop).argmax())
        stop = int(gains(start, every).argmax())
    if not (best := float(gains(start, stop))):
        return [], 1.0

    # Each end moves to the roundest number that is about as good, or to the end of the bin.
    floor = (
        best
        - _AS_GOOD
        * max(float(weights @ centred**2) - best, 0)
        * np.average(weights, weights=weights)
        / weight[-1]
    )
    starts, stops = gains(every, stop), gains(start, every)
    ends = [
        (own, *np.flatnonzero(along >= floor * (1 - 1e-9))[[0, -1]].tolist())
        for own, along in ((start, starts), (stop, stops))
    ]
    inner = sorted(end for end in ends if end[1] > 0 and end[2] < len(bounds) - 1)
    if not inner:
        return [], 1.0
    near, first, last = bounds[np.array(inner).T]
    edges = np.unique(round_edges(values[first - 1], values[last], values[near], column.type.storage))
    is_inside = np.searchsorted(edges, values, "right") == 1
    if not 0 < (count := int(is_inside.sum())) < len(values):
        return [], 1.0
    is_inside, count = (is_inside, count) if 2 * count < len(values) else (~is_inside, len(values) - count)
    # The error is shared out evenly among doublings of the size, and then among the places of a run.
    rivals = bins * 4 * count * log(2 * len(values)) * (2 if len(edges) == 1 else 2 * len(values))
    return edges.tolist(), adjusted_p(_surprise(rows, centred, is_inside, problem), log(rivals))


def _surprise(rows: _Bin, centred: Floats, is_inside: Array, problem: Problem) -> float:
    """That of a random draw from the bin, less for whatever makes these rows' sum vary more than a draw's."""
    weights, added = rows.weights, rows.weights * centred
    variances = [np.mean(added**2), np.mean(weights[is_inside] ** 2) * np.mean(centred**2)]
    if problem.measure.is_uneven:
        variances.append(added[is_inside].var())
    contrast = weights * (is_inside - np.average(is_inside, weights=weights))
    effect = float(max(variances) / variances[0])
    for own in problem.target.design.correlations:
        labels, size = rows.clusters[:, own.clusters.slot], own.clusters.count
        at = labels < size
        totals, squares = (np.bincount(labels[at], contrast[at] ** power, size) for power in (1, 2))
        effect += max(float(own.added_variance(totals, squares) / max(squares.sum(), 1e-300)), 0)
    return permutation_surprise(added, is_inside) / effect


def _with_edges(column: Column, added: Sequence[float], steps: Floats) -> Column:
    """The edges at which the target changes least make room."""
    spare = max(column.bins + len(added) - MAX_BINS, 0)
    kept = np.delete(column.edges, np.argsort(steps, kind="stable")[:spare])
    return replace(column, edges=np.union1d(kept, added), middles=None)
