"""Good sets of a nominal column's values, by hill climbing in all strips at once."""

from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.sums import Sums
from striate.runtime.kernel import kernel
from striate.subgroups.unsigned.strips import Scorer, Strips

_SPARE_MOVES = 12
_MOST_SEEDS = 16
_SHORTLIST = 32


class Climbs(NamedTuple):
    """Where each climb takes place: its strip, and how many of that strip's first bins it may list.

    It makes an "in" set or a "not in" set. The first bin that it lists is its seed, or with -1 the best.
    """

    strips: Integers
    listable: Integers
    is_in: Mask
    seeds: Integers


def best_sets(
    strips: Strips, listable: Integers, is_thorough: Mask, score: Scorer, least_rows: int, most_values: int
) -> tuple[Integers, Mask, Mask, Sums]:
    """The best "in" and "not in" set found in each strip: its strip, whether "in", the bins listed, and its sums.

    In the strips marked thorough, further climbs start from each of the first few values.
    """
    seeds = np.arange(-1, _MOST_SEEDS)
    is_tried = (seeds < (listable * is_thorough)[:, None]) & (listable > 0)[:, None]
    owners, sides, places = np.nonzero(is_tried[:, None].repeat(2, axis=1))
    listed, sums, scores = _climb(
        strips, Climbs(owners, listable[owners], sides == 0, seeds[places]), score, least_rows, most_values
    )
    rivalries = 2 * owners + sides
    best = np.lexsort((-scores, rivalries))[np.flatnonzero(np.diff(rivalries, prepend=-1))]
    return owners[best], sides[best] == 0, listed[best], sums[best]


class _Sets(NamedTuple):
    """Where each climb stands. `firsts` is its strip's first bin, and `present` counts the strip's rows.

    A move subtracts a line of `table` from one of its last lines, the bases. The first `bins` lines take a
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
    """Each move's two lines in the table. Then, for each base, its climb and the value that it lacks, or -1."""

    bases: Integers
    lines: Integers
    climbs: Integers
    dropped: Integers


def _climb(
    strips: Strips, climbs: Climbs, score: Scorer, least_rows: int, most_values: int
) -> tuple[Mask, Sums, Floats]:
    """Each move lists or unlists the value that gains most, or exchanges two once the list is full.

    A set that is still too small has to grow, whatever that costs.
    """
    prefixes, count, values = strips.prefixes, len(climbs.strips), int(climbs.listable.max())
    present, allowed = prefixes[strips.lasts[climbs.strips]], np.arange(values) < climbs.listable[:, None]
    bins, longest = np.diff(prefixes.lanes, axis=0), min(most_values, values)
    bases_each = 1 + longest * (longest == most_values)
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
        moves = _moves(climbs, sets, climbing, step == 0, least_rows, most_values)
        scores = score(prefixes.holding(sets.table), moves.bases, moves.lines)
        if step == 1 and 4 * most_values <= _SHORTLIST < values:
            # Of many values, only those that go best with the first stay in the running.
            paired, bases = np.full(allowed.shape, -np.inf), moves.bases - 2 * len(bins)
            pairs = np.flatnonzero(((moves.dropped < 0) & (climbs.seeds[moves.climbs] < 0))[bases])
            owners = moves.climbs[bases[pairs]]
            paired[owners, moves.lines[pairs] % len(bins) - sets.firsts[owners]] = scores[pairs]
            allowed &= paired >= np.partition(paired, -_SHORTLIST, axis=1)[:, -_SHORTLIST, None]
        if not len(climbing := _take_best(sets, moves, scores, least_rows)):
            break
    return sets.listed, prefixes.holding(sets.lanes), sets.scores


@kernel
def _moves(
    climbs: Climbs, sets: _Sets, climbing: Integers, is_first: bool, least_rows: int, most_values: int
) -> _Moves:
    """The moves that are open. A base is a set as it is, or a full list without one of its values."""
    firsts, present, allowed, listed, lanes, _, table, bins, rows_lane = sets
    lengths = listed.sum(axis=1)
    bases_each = 1 + most_values * (lengths[climbing] == most_values)
    owners, dropped = np.repeat(climbing, bases_each), np.full(bases_each.sum(), -1)
    room = (allowed.sum(axis=1) + lengths)[owners].sum()
    bases, lines, count = np.empty(room, np.int64), np.empty(room, np.int64), 0
    place = 0
    for climb in climbing:
        # Listing a value puts its bin into an "in" set, and takes it out of a "not in" set.
        is_in, seed = climbs.is_in[climb], climbs.seeds[climb]
        on, off = firsts[climb] + bins * is_in, firsts[climb] + bins * (not is_in)
        own = np.flatnonzero(listed[climb])
        others = (
            np.array([seed]) if is_first and seed >= 0 else np.flatnonzero(allowed[climb] > listed[climb])
        )
        is_full = len(own) == most_values
        for rank in range(-1, len(own) * is_full):
            base, least = 2 * bins + place, 0 if is_in and rank < 0 else least_rows
            for lane in range(table.shape[1]):
                table[base, lane] = lanes[climb, lane] - (table[off + own[rank], lane] if rank >= 0 else 0.0)
            for value in own[: len(own) * (rank < 0)]:
                bases[count], lines[count] = base, off + value
                count += least_rows <= table[base, rows_lane] - table[off + value, rows_lane] < present[climb]
            for value in others[: len(others) * (is_full == (rank >= 0))]:
                bases[count], lines[count] = base, on + value
                count += least <= table[base, rows_lane] - table[on + value, rows_lane] < present[climb]
            dropped[place] = own[rank] if rank >= 0 else -1
            place += 1
    return _Moves(bases[:count], lines[:count], owners, dropped)


@kernel
def _take_best(sets: _Sets, moves: _Moves, scores: Floats, least_rows: int) -> Integers:
    """Make each climb's best move, if it gains. Returns the climbs that moved."""
    best, reached = np.full(len(sets.scores), -1), sets.scores.copy()
    for move in range(len(scores)):
        climb = moves.climbs[moves.bases[move] - 2 * sets.bins]
        if scores[move] > reached[climb]:
            best[climb], reached[climb] = move, scores[move]
    moved = np.flatnonzero(best >= 0)
    for climb in moved:
        base, line = moves.bases[best[climb]], moves.lines[best[climb]]
        for lane in range(sets.table.shape[1]):
            sets.lanes[climb, lane] = sets.table[base, lane] - sets.table[line, lane]
        for value in (line % sets.bins - sets.firsts[climb], moves.dropped[base - 2 * sets.bins]):
            if value >= 0:
                sets.listed[climb, value] = not sets.listed[climb, value]
        sets.scores[climb] = reached[climb] if sets.lanes[climb, sets.rows_lane] >= least_rows else -np.inf
    return moved
