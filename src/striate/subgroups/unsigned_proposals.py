"""The best conditions for a measure that is known only by its scores.

Many sets of rows are scored in each call: runs of an ordered column's bins, and sets of a nominal column's
values, which are found by hill climbing in all columns at once.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.sums import Sums
from striate.data.column import CODE_COUNT, MAX_BINS
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.runtime.kernel import kernel
from striate.subgroups.goal import Goal
from striate.subgroups.proposals import Proposals, Proposer, code_runs

EXACT_BINS = 32
_COARSE_BINS, _ROUGH_BINS = 24, 12
_MAX_ROUNDS = 3
_RUNS_AT_ONCE = 1 << 17
_SPARE_MOVES = 12
_MAX_SEEDS = 16
_SHORTLIST = 32
# Climbing tries each value in many sets at once, which bounds how many columns fit in memory.
_VALUES_AT_ONCE = 10_000

# Scores `sums[highs] - sums[lows]`, given `sums`, `highs` and `lows`.
_Scorer = Callable[[Sums, Integers, Integers], Floats]


def unsigned_proposer(problem: Problem, goal: Goal, with_ordered: bool) -> Proposer:
    table, measure, whole, min_rows = problem.table, problem.measure, problem.builder.whole, goal.min_rows
    is_ordered = table.is_ordered
    unordered = np.flatnonzero(~is_ordered)
    has_other, missing_codes, max_values = table.has_other, table.bins, goal.max_values
    micro_bins = goal.options.micro_bins or measure.micro_bins
    max_bins = np.where(
        goal.is_rough(table), min(_ROUGH_BINS, micro_bins), np.where(is_ordered, micro_bins, MAX_BINS)
    )

    def score(sums: Sums, highs: Integers, lows: Integers) -> Floats:
        return measure.difference_scores(sums, highs, lows, whole)

    def runs(strips: _Strips, owners: Integers, starts: Integers, stops: Integers, sums: Sums) -> Proposals:
        return Proposals.of(
            strips.parents[owners], strips.columns[owners], code_runs(starts, stops), 0 * owners, sums
        )

    def by_presence(strips: _Strips, histograms: Sums) -> list[Proposals]:
        bins = table.offsets[strips.columns + 1] - 1
        owners = np.flatnonzero((histograms.rows[strips.parents, bins] > 0) & (strips.sizes > 0))
        codes = missing_codes[strips.columns[owners]]
        return [
            runs(strips, owners, codes, codes + 1, histograms[strips.parents[owners], bins[owners]]),
            runs(strips, owners, 0 * codes, codes, strips.prefixes[strips.lasts[owners]]),
        ]

    def intervals(strips: _Strips, is_first: Mask) -> Proposals:
        owners, (lows, highs, _) = _best_runs(strips, is_first[strips.parents], score, min_rows)
        starts = np.where(lows > strips.firsts[owners], strips.starts[lows], 0)
        stops = np.where(
            highs < strips.lasts[owners], strips.stops[highs], missing_codes[strips.columns[owners]]
        )
        return runs(strips, owners, starts, stops, strips.prefixes[highs] - strips.prefixes[lows])

    def values(strips: _Strips, is_first: Mask) -> list[Proposals]:
        # "Other" is the last code. It can never be listed.
        sizes, columns = strips.sizes, strips.columns
        listable = sizes - (
            has_other[columns] & (sizes > 0) & (strips.stops[strips.lasts] == missing_codes[columns])
        )
        owners, indices = np.nonzero((np.arange(sizes.max()) < listable[:, None]) & (sizes > 1)[:, None])
        lows = strips.firsts[owners] + indices
        large = strips.prefixes.rows[lows + 1] - strips.prefixes.rows[lows] >= min_rows
        lows, codes = lows[large], strips.starts[lows[large]]
        singles = runs(
            strips, owners[large], codes, codes + 1, strips.prefixes[lows + 1] - strips.prefixes[lows]
        )
        # Of two values, each single one says all that a set could.
        listable *= (sizes > 2) | (sizes > listable)
        return (
            [singles, value_sets(strips, listable, is_first[strips.parents])] if listable.any() else [singles]
        )

    def value_sets(strips: _Strips, listable: Integers, is_thorough: Mask) -> Proposals:
        owners, is_in, listed, sums = _best_sets(strips, listable, is_thorough, score, min_rows, max_values)
        negated, lengths = ~is_in, listed.sum(axis=1)
        # Where both wordings give the same set, the shorter one does.
        sizes = strips.sizes[owners]
        turned = (listable[owners] == sizes) & (2 * lengths + negated > sizes)
        listed ^= turned[:, None] & (np.arange(listed.shape[1]) < sizes[:, None])
        negated ^= turned
        holds, (sets, indices) = np.zeros((len(listed), CODE_COUNT), bool), np.nonzero(listed)
        holds[sets, strips.starts[strips.firsts[owners[sets]] + indices]] = True
        holds ^= negated[:, None] & (np.arange(CODE_COUNT) < missing_codes[strips.columns[owners], None])
        code_sets = np.packbits(holds, axis=1, bitorder="little").view(np.uint64)
        found = Proposals.of(
            strips.parents[owners], strips.columns[owners], code_sets, negated.astype(int), sums
        )
        return found.take(np.flatnonzero(listed.sum(axis=1) + negated > 1))

    def propose(patterns: Sequence[Pattern], histograms: Sums) -> Proposals:
        is_first = np.array([not pattern for pattern in patterns])
        ordered = _Strips.of(histograms, table.offsets, np.flatnonzero(is_ordered & with_ordered), max_bins)
        found = [*by_presence(ordered, histograms), intervals(ordered, is_first & goal.is_plain)]
        groups = np.cumsum(missing_codes[unordered]) * len(patterns) // _VALUES_AT_ONCE
        for group in np.unique(groups):
            nominal = _Strips.of(histograms, table.offsets, unordered[groups == group], max_bins)
            found += [*by_presence(nominal, histograms), *values(nominal, is_first)]
        return Proposals.joined(found)

    return propose


class _Strips(NamedTuple):
    """A batch of histograms laid end to end, without their empty bins.

    A strip is one column within one parent, without the missing bin. Its bounds are the entries of `prefixes`
    from `firsts` to `lasts`, both included, and each totals the strip's bins before it. At each bound, `starts`
    has the first code of the next bin, and `stops` one past the last code of the bin before.
    """

    parents: Integers
    columns: Integers
    firsts: Integers
    lasts: Integers
    prefixes: Sums
    starts: Integers
    stops: Integers

    @classmethod
    def of(cls, histograms: Sums, offsets: Integers, columns: Integers, max_bins: Integers) -> _Strips:
        """Neighbours are merged into each column's `max_bins` of about equal weight, where there are more."""
        count = len(histograms) * len(columns)
        capacity = len(histograms) * int(np.diff(offsets)[columns].sum())
        firsts, codes = np.zeros(count + 1, np.int64), np.empty((2, capacity), np.int64)
        lanes = np.empty((capacity, histograms.lanes.shape[2]))
        _lay_out(histograms.lanes, histograms.first - 1, offsets, columns, max_bins, firsts, codes, lanes)
        parents, indices = np.divmod(np.arange(count), max(len(columns), 1))
        prefixes = histograms.holding(lanes[: firsts[-1]])
        return cls(parents, columns[indices], firsts[:-1], firsts[1:] - 1, prefixes, codes[0], codes[1])

    @property
    def sizes(self) -> Integers:
        return self.lasts - self.firsts


@kernel
def _lay_out(
    histograms: Floats,
    rows_lane: int,
    offsets: Integers,
    columns: Integers,
    max_bins: Integers,
    firsts: Integers,
    codes: Integers,
    prefixes: Floats,
) -> None:
    bound = strip = 0
    for parent in range(len(histograms)):
        for column in columns:
            bins = histograms[parent, offsets[column] : offsets[column + 1] - 1]
            limit = max_bins[column]
            is_merged = len(bins) > limit and np.count_nonzero(bins[:, rows_lane]) > limit
            piece_weight = bins[:, 0].sum() / limit if is_merged else 0.0
            prefixes[bound], piece = 0.0, -1
            for code in range(len(bins)):
                if bins[code, rows_lane]:
                    own = int((prefixes[bound, 0] + bins[code, 0] / 2) / piece_weight) if is_merged else code
                    before = bound
                    if own != piece:
                        codes[0, bound], piece, bound = code, own, bound + 1
                    codes[1, bound] = code + 1
                    for lane in range(bins.shape[1]):
                        prefixes[bound, lane] = prefixes[before, lane] + bins[code, lane]
            bound, strip = bound + 1, strip + 1
            firsts[strip] = bound


class _Runs(NamedTuple):
    """A run goes from bound `lows` to bound `highs`. Its score is -inf where there is none."""

    lows: Integers
    highs: Integers
    scores: Floats


def _best_runs(strips: _Strips, is_exact: Mask, score: _Scorer, min_rows: int) -> tuple[Integers, _Runs]:
    """The best run from the left, the best to the right, and the best between if it beats both; and their strips.

    The run between is exact in the strips marked so and in short ones. Elsewhere it starts from the best on
    a coarse grid, and each end in turn moves to its best position nearby.
    """
    rows = strips.prefixes.rows.copy()

    def best_in(*box: Integers | int) -> _Runs:
        return _best_in_boxes(np.stack(np.broadcast_arrays(*box), axis=1), strips, rows, score, min_rows)

    firsts, lasts, sizes = strips.firsts, strips.lasts, strips.sizes
    left = best_in(firsts, firsts, firsts + 1, lasts - 1, 1)
    right = best_in(firsts + 1, lasts - 1, lasts, lasts, 1)
    steps = np.where(is_exact | (sizes <= EXACT_BINS), 1, -(-sizes // _COARSE_BINS))
    between = best_in(firsts + 1, lasts - 1, firsts + 1, lasts - 1, steps)

    moving = np.flatnonzero((steps > 1) & np.isfinite(between.scores))
    for turn in range(2 * _MAX_ROUNDS):
        if not len(moving):
            break
        lows, highs, reach = between.lows[moving], between.highs[moving], 2 * steps[moving]
        end = highs if turn % 2 else lows
        near = np.maximum(end - reach, firsts[moving] + 1), np.minimum(end + reach, lasts[moving] - 1)
        moved = best_in(lows, lows, *near, 1) if turn % 2 else best_in(*near, highs, highs, 1)
        gains = moved.scores > between.scores[moving]
        for old, new in zip(between, moved, strict=True):
            old[moving[gains]] = new[gains]
        moving = moving[gains] if turn else moving

    between.scores[between.scores <= np.maximum(left.scores, right.scores)] = -np.inf
    runs = _Runs._make(map(np.concatenate, zip(left, right, between, strict=True)))
    found = np.flatnonzero(np.isfinite(runs.scores))
    return found % max(len(firsts), 1), _Runs._make(field[found] for field in runs)


def _best_in_boxes(boxes: Integers, strips: _Strips, rows: Floats, score: _Scorer, min_rows: int) -> _Runs:
    """The best run in each box: the range of its low, the range of its high, and the step of both."""
    best = _Runs(np.zeros(len(boxes), np.int64), np.zeros(len(boxes), np.int64), np.full(len(boxes), -np.inf))
    counts = ((boxes[:, [1, 3]] - boxes[:, [0, 2]]) // boxes[:, 4:] + 1).clip(0).prod(axis=1)
    groups = np.flatnonzero(np.diff(np.cumsum(counts) // _RUNS_AT_ONCE, prepend=-1, append=-1))
    for start, stop in pairwise(groups.tolist()):
        lows, highs, owners = _runs_in(boxes, start, stop, rows, min_rows, counts[start:stop].sum())
        _keep_best(lows, highs, owners, score(strips.prefixes, highs, lows), best)
    return best


@kernel
def _runs_in(
    boxes: Integers, start: int, stop: int, rows: Floats, min_rows: int, capacity: int
) -> tuple[Integers, Integers, Integers]:
    runs, count = np.empty((3, capacity), np.int64), 0
    for box in range(start, stop):
        for low in range(boxes[box, 0], boxes[box, 1] + 1, boxes[box, 4]):
            for high in range(boxes[box, 2], boxes[box, 3] + 1, boxes[box, 4]):
                if rows[high] - rows[low] >= min_rows:
                    runs[0, count], runs[1, count], runs[2, count] = low, high, box
                    count += 1
    return runs[0, :count], runs[1, :count], runs[2, :count]


@kernel
def _keep_best(lows: Integers, highs: Integers, owners: Integers, scores: Floats, best: _Runs) -> None:
    best_lows, best_highs, best_scores = best
    for run in range(len(scores)):
        box = owners[run]
        if scores[run] > best_scores[box]:
            best_lows[box], best_highs[box], best_scores[box] = lows[run], highs[run], scores[run]


class _Climbs(NamedTuple):
    """Hill climbs: each one's strip, and how many of that strip's first bins it may list.

    It makes an "in" set or a "not in" set. The first bin that it lists is its seed, or with -1 the best.
    """

    strips: Integers
    listable: Integers
    is_in: Mask
    seeds: Integers


def _best_sets(
    strips: _Strips, listable: Integers, is_thorough: Mask, score: _Scorer, min_rows: int, max_values: int
) -> tuple[Integers, Mask, Mask, Sums]:
    """The best "in" and "not in" set found in each strip: its strip, whether "in", the bins listed, and its sums.

    In the strips marked thorough, further climbs start from each of the first few values.
    """
    seeds = np.arange(-1, _MAX_SEEDS)
    is_tried = (seeds < (listable * is_thorough)[:, None]) & (listable > 0)[:, None]
    owners, sides, indices = np.nonzero(is_tried[:, None].repeat(2, axis=1))
    listed, sums, scores = _climb(
        strips, _Climbs(owners, listable[owners], sides == 0, seeds[indices]), score, min_rows, max_values
    )
    contests = 2 * owners + sides
    best = np.lexsort((-scores, contests))[np.flatnonzero(np.diff(contests, prepend=-1))]
    return owners[best], sides[best] == 0, listed[best], sums[best]


class _Sets(NamedTuple):
    """The current set of each climb. `firsts` is its strip's first bin, and `present` counts the strip's rows.

    A move subtracts an entry of `table` from one of its last entries, the bases. The first `bins` take a
    bin out of a set, and the next `bins`, their negatives, put one in.
    """

    firsts: Integers
    present: Floats
    allowed: Mask
    listed: Mask
    lanes: Floats
    scores: Floats
    table: Floats
    bins: int
    rows_lane: int


class _Moves(NamedTuple):
    """Each open move's two entries in the table; and for each base, its climb and the value it lacks, or -1."""

    bases: Integers
    entries: Integers
    climbs: Integers
    dropped: Integers


def _climb(
    strips: _Strips, climbs: _Climbs, score: _Scorer, min_rows: int, max_values: int
) -> tuple[Mask, Sums, Floats]:
    """Each move lists or unlists the value that gains most, or exchanges two once the list is full.

    A set that is still too small has to grow, whatever that costs.
    """
    prefixes, count, values = strips.prefixes, len(climbs.strips), int(climbs.listable.max())
    present, allowed = prefixes[strips.lasts[climbs.strips]], np.arange(values) < climbs.listable[:, None]
    bins, longest = np.diff(prefixes.lanes, axis=0), min(max_values, values)
    bases_each = 1 + longest * (longest == max_values)
    sets = _Sets(
        strips.firsts[climbs.strips],
        present.rows.copy(),
        allowed,
        np.zeros_like(allowed),
        present.lanes * ~climbs.is_in[:, None],
        np.full(count, -np.inf),
        np.concatenate([bins, -bins, np.empty((count * bases_each, bins.shape[1]))]),
        len(bins),
        prefixes.first - 1,
    )
    climbing = np.arange(count)
    for step in range(longest + _SPARE_MOVES):
        moves = _moves(climbs, sets, climbing, step == 0, min_rows, max_values)
        scores = score(prefixes.holding(sets.table), moves.bases, moves.entries)
        if step == 1 and 4 * max_values <= _SHORTLIST < values:
            # Of many values, only those that go best with the first stay in the running.
            paired, bases = np.full(allowed.shape, -np.inf), moves.bases - 2 * len(bins)
            pairs = np.flatnonzero(((moves.dropped < 0) & (climbs.seeds[moves.climbs] < 0))[bases])
            owners = moves.climbs[bases[pairs]]
            paired[owners, moves.entries[pairs] % len(bins) - sets.firsts[owners]] = scores[pairs]
            allowed &= paired >= np.partition(paired, -_SHORTLIST, axis=1)[:, -_SHORTLIST, None]
        if not len(climbing := _take_best(sets, moves, scores, min_rows)):
            break
    return sets.listed, prefixes.holding(sets.lanes), sets.scores


@kernel
def _moves(
    climbs: _Climbs, sets: _Sets, climbing: Integers, is_first: bool, min_rows: int, max_values: int
) -> _Moves:
    """The moves that are open. A base is a set as it is, or a full list without one of its values."""
    firsts, present, allowed, listed, lanes, _, table, bins, rows_lane = sets
    lengths = listed.sum(axis=1)
    bases_each = 1 + max_values * (lengths[climbing] == max_values)
    owners, dropped = np.repeat(climbing, bases_each), np.full(bases_each.sum(), -1)
    capacity = (allowed.sum(axis=1) + lengths)[owners].sum()
    bases, entries, count = np.empty(capacity, np.int64), np.empty(capacity, np.int64), 0
    index = 0
    for climb in climbing:
        # Listing a value puts its bin into an "in" set, and takes it out of a "not in" set.
        is_in, seed = climbs.is_in[climb], climbs.seeds[climb]
        on, off = firsts[climb] + bins * is_in, firsts[climb] + bins * (not is_in)
        own = np.flatnonzero(listed[climb])
        others = (
            np.array([seed]) if is_first and seed >= 0 else np.flatnonzero(allowed[climb] > listed[climb])
        )
        is_full = len(own) == max_values
        for rank in range(-1, len(own) * is_full):
            base, min_after = 2 * bins + index, 0 if is_in and rank < 0 else min_rows
            for lane in range(table.shape[1]):
                table[base, lane] = lanes[climb, lane] - (table[off + own[rank], lane] if rank >= 0 else 0.0)
            for value in own[: len(own) * (rank < 0)]:
                bases[count], entries[count] = base, off + value
                count += min_rows <= table[base, rows_lane] - table[off + value, rows_lane] < present[climb]
            for value in others[: len(others) * (is_full == (rank >= 0))]:
                bases[count], entries[count] = base, on + value
                count += min_after <= table[base, rows_lane] - table[on + value, rows_lane] < present[climb]
            dropped[index] = own[rank] if rank >= 0 else -1
            index += 1
    return _Moves(bases[:count], entries[:count], owners, dropped)


@kernel
def _take_best(sets: _Sets, moves: _Moves, scores: Floats, min_rows: int) -> Integers:
    """Make each climb's best move, if it gains. Returns the climbs that moved."""
    best, reached = np.full(len(sets.scores), -1), sets.scores.copy()
    for move in range(len(scores)):
        climb = moves.climbs[moves.bases[move] - 2 * sets.bins]
        if scores[move] > reached[climb]:
            best[climb], reached[climb] = move, scores[move]
    moved = np.flatnonzero(best >= 0)
    for climb in moved:
        base, entry = moves.bases[best[climb]], moves.entries[best[climb]]
        for lane in range(sets.table.shape[1]):
            sets.lanes[climb, lane] = sets.table[base, lane] - sets.table[entry, lane]
        for value in (entry % sets.bins - sets.firsts[climb], moves.dropped[base - 2 * sets.bins]):
            if value >= 0:
                sets.listed[climb, value] = not sets.listed[climb, value]
        sets.scores[climb] = reached[climb] if sets.lanes[climb, sets.rows_lane] >= min_rows else -np.inf
    return moved
