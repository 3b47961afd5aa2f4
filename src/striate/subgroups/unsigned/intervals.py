"""The best runs of bins in each strip."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.runtime.kernel import kernel
from striate.subgroups.unsigned.strips import Scorer, Strips

EXACT_BINS = 32
_COARSE_BINS = 24
_MOST_ROUNDS = 3
_RUNS_AT_ONCE = 1 << 17


class Runs(NamedTuple):
    """A run goes from bound `lows` to bound `highs`. Its score is -inf where there is none."""

    lows: Integers
    highs: Integers
    scores: Floats


def best_runs(strips: Strips, is_exact: Mask, score: Scorer, least_rows: int) -> tuple[Integers, Runs]:
    """The best run from the left, the best to the right, and the best between if it beats both; and their strips.

    The run between is exact in the strips marked so and in short ones. Elsewhere it starts from the best on
    a coarse grid, and each end in turn moves to its best place nearby.
    """
    rows = strips.prefixes.rows.copy()

    def best_in(*box: Integers | int) -> Runs:
        return _best_in_boxes(np.stack(np.broadcast_arrays(*box), axis=1), strips, rows, score, least_rows)

    firsts, lasts, sizes = strips.firsts, strips.lasts, strips.sizes
    left = best_in(firsts, firsts, firsts + 1, lasts - 1, 1)
    right = best_in(firsts + 1, lasts - 1, lasts, lasts, 1)
    steps = np.where(is_exact | (sizes <= EXACT_BINS), 1, -(-sizes // _COARSE_BINS))
    between = best_in(firsts + 1, lasts - 1, firsts + 1, lasts - 1, steps)

    moving = np.flatnonzero((steps > 1) & np.isfinite(between.scores))
    for turn in range(2 * _MOST_ROUNDS):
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
    runs = Runs._make(map(np.concatenate, zip(left, right, between, strict=True)))
    found = np.flatnonzero(np.isfinite(runs.scores))
    return found % max(len(firsts), 1), Runs._make(field[found] for field in runs)


def _best_in_boxes(boxes: Integers, strips: Strips, rows: Floats, score: Scorer, least_rows: int) -> Runs:
    """A box is the least and greatest low, the least and greatest high, and the step of both."""
    best = Runs(np.zeros(len(boxes), np.int64), np.zeros(len(boxes), np.int64), np.full(len(boxes), -np.inf))
    counts = ((boxes[:, [1, 3]] - boxes[:, [0, 2]]) // boxes[:, 4:] + 1).clip(0).prod(axis=1)
    groups = np.flatnonzero(np.diff(np.cumsum(counts) // _RUNS_AT_ONCE, prepend=-1, append=-1))
    for start, stop in pairwise(groups.tolist()):
        lows, highs, owners = _runs_in(boxes, start, stop, rows, least_rows, counts[start:stop].sum())
        _keep_best(lows, highs, owners, score(strips.prefixes, highs, lows), best)
    return best


@kernel
def _runs_in(
    boxes: Integers, start: int, stop: int, rows: Floats, least_rows: int, room: int
) -> tuple[Integers, Integers, Integers]:
    runs, count = np.empty((3, room), np.int64), 0
    for box in range(start, stop):
        for low in range(boxes[box, 0], boxes[box, 1] + 1, boxes[box, 4]):
            for high in range(boxes[box, 2], boxes[box, 3] + 1, boxes[box, 4]):
                if rows[high] - rows[low] >= least_rows:
                    runs[0, count], runs[1, count], runs[2, count] = low, high, box
                    count += 1
    return runs[0, :count], runs[1, :count], runs[2, :count]


@kernel
def _keep_best(lows: Integers, highs: Integers, owners: Integers, scores: Floats, best: Runs) -> None:
    best_lows, best_highs, best_scores = best
    for run in range(len(scores)):
        box = owners[run]
        if scores[run] > best_scores[box]:
            best_lows[box], best_highs[box], best_scores[box] = lows[run], highs[run], scores[run]
