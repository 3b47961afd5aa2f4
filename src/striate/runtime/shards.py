"""One value for each part of a table, kept wherever that part's rows are.

The functions given to shards are pure, so that a lost shard can be computed again, and they close over
small values only, since they may travel.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from striate.runtime.progress import advance
from striate.runtime.threads import parallel_map, thread_count


class Shards[Shard](Protocol):
    def map[Outcome](self, function: Callable[[Shard], Outcome]) -> Shards[Outcome]:
        """The function of each shard, which stays beside it."""

    def reduce[Outcome](
        self,
        function: Callable[[Shard], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome] = operator.add,
    ) -> Outcome:
        """The function of each shard, merged in row order and brought here. `merge` is associative."""

    def view[Outcome](self, function: Callable[[Shard], Outcome]) -> Shards[Outcome]:
        """Like `map`, but computed again at each use, so that it takes no memory in between."""
        return _View(self, function)


@dataclass(frozen=True)
class _View[Shard](Shards[Shard]):
    base: Shards[Any]
    change: Callable[[Any], Shard]

    def map[Outcome](self, function: Callable[[Shard], Outcome]) -> Shards[Outcome]:
        return self.base.map(self._followed_by(function))

    def reduce[Outcome](
        self,
        function: Callable[[Shard], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome] = operator.add,
    ) -> Outcome:
        return self.base.reduce(self._followed_by(function), merge)

    def _followed_by[Outcome](self, function: Callable[[Shard], Outcome]) -> Callable[[Any], Outcome]:
        change = self.change  # Or the function would take `base` along to the workers.
        return lambda shard: function(change(shard))


@dataclass(frozen=True)
class LocalShards[Shard](Shards[Shard]):
    shards: Sequence[Shard]

    def map[Outcome](self, function: Callable[[Shard], Outcome]) -> Shards[Outcome]:
        return LocalShards(list(self._outcomes(function)))

    def reduce[Outcome](
        self,
        function: Callable[[Shard], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome] = operator.add,
    ) -> Outcome:
        if len(self.shards) == 1:  # The usual table. A search comes by here a thousand times.
            return function(self.shards[0])
        return functools.reduce(merge, self._outcomes(function))

    def _outcomes[Outcome](self, function: Callable[[Shard], Outcome]) -> Iterator[Outcome]:
        # Many shards get a thread each, a wave at a time to bound memory. Few get all threads, in turn.
        threads = thread_count()
        wave = 4 * threads if 1 < threads <= len(self.shards) // 2 else 1
        for start in range(0, len(self.shards), wave):
            if start:
                advance(start, len(self.shards))
            yield from parallel_map(function, self.shards[start : start + wave])
