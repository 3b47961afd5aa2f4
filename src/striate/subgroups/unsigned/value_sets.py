"""Good sets of a nominal column's values, by hill climbing in all strips at once."""

from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.sums import Sums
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


def _climb(
    strips: Strips, climbs: Climbs, score: Scorer, least_rows: int, most_values: int
) -> tuple[Mask, Sums, Floats]:
    """Each move lists or unlists the value that gains most, or exchanges two once the list is full.

    A set that is still too small has to grow, whatever that costs.
    """
    prefixes, firsts, listable, is_in = (
        strips.prefixes,
        strips.firsts[climbs.strips],
        climbs.listable,
        climbs.is_in,
    )
    present, places = prefixes[strips.lasts[climbs.strips]], np.arange(listable.max())
    allowed = places < listable[:, None]
    listed, scores = np.zeros_like(allowed), np.full(len(firsts), -np.inf)
    sets = present.holding(present.lanes * ~is_in[:, None])

    # A move subtracts a line of this table from one of its last lines: a bin to take it out, or its negative.
    bins, longest = np.diff(prefixes.lanes, axis=0), min(most_values, int(listable.max()))
    room = len(firsts) * (1 + longest * (longest == most_values))
    table = prefixes.holding(np.concatenate([bins, -bins, np.empty((room, bins.shape[1]))]))
    origin, climbing = 2 * len(bins), np.arange(len(firsts))

    def lines(owners: Integers, values: Integers) -> Integers:
        return np.asarray(firsts[owners] + values + len(bins) * (is_in[owners] != listed[owners, values]))

    for step in range(longest + _SPARE_MOVES):
        # A base is a set as it is, or a full list without one of its values.
        is_full = listed[climbing].sum(axis=1) == most_values
        full, dropped = np.nonzero(listed[climbing] & is_full[:, None])
        owners = np.concatenate([climbing, climbing[full]])
        bases = table.lanes[origin : origin + len(owners)]
        bases[:] = sets.lanes[owners]
        bases[len(climbing) :] -= table.lanes[lines(climbing[full], dropped)]
        is_open = allowed[owners] & ~listed[owners]
        is_open[: len(climbing)] = is_open[: len(climbing)] & ~is_full[:, None] | listed[climbing]
        if not step:
            is_open &= (places == climbs.seeds[:, None]) | (climbs.seeds < 0)[:, None]

        base, value = np.nonzero(is_open)
        owner, highs = owners[base], origin + base
        lows = lines(owner, value)
        rows, rows_now = table.rows[highs] - table.rows[lows], sets.rows[owner]
        is_growing = (rows > rows_now) & (is_in[owner] & (base < len(climbing)))
        moves = np.flatnonzero(((rows >= least_rows) | is_growing) & (rows < present.rows[owner]))
        reached = np.full(is_open.shape, -np.inf)
        reached[base[moves], value[moves]] = score(table, highs[moves], lows[moves])

        if step == 1 and 4 * most_values <= _SHORTLIST < len(places):
            # Of many values, only those that go best with the first stay in the running.
            paired = reached[: len(climbing)]
            is_poor = paired < np.partition(paired, -_SHORTLIST, axis=1)[:, -_SHORTLIST, None]
            allowed[climbing] &= ~is_poor | (climbs.seeds[climbing] >= 0)[:, None]

        values, tops = reached.argmax(axis=1), reached.max(axis=1)
        order = np.lexsort((-tops, owners))
        best = order[np.searchsorted(owners[order], climbing)]
        best = best[tops[best] > scores[climbing]]
        if not len(best):
            break
        exchanges = best[best >= len(climbing)]
        unlisted, climbing = dropped[exchanges - len(climbing)], owners[best]
        sets.lanes[climbing] = bases[best] - table.lanes[lines(climbing, values[best])]
        listed[climbing, values[best]] ^= True
        listed[owners[exchanges], unlisted] = False
        scores[climbing] = np.where(sets.rows[climbing] >= least_rows, tops[best], -np.inf)
    return listed, sets, scores
