"""One whole search, by beam or exactly."""

import time
from decimal import ROUND_CEILING, Context
from typing import Any

from striate.measures.problem import Problem
from striate.subgroups.beam import Sift, beam_search, polish
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.refining import Refiner
from striate.wording import count_of


class Searcher:
    """Runs the searches of one call to `find`. Exact ones share its time limit, and leave their proofs here."""

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        limit = goal.options.time_limit
        self._deadline = None if limit is None else time.monotonic() + limit
        self._proofs: list[Any] = []

    def top(self, problem: Problem, count: int) -> list[Hit]:
        refiner = Refiner(problem, self.goal)
        if self.goal.options.search == "beam":
            return beam_search(refiner, count)
        from striate.subgroups.exact.search import exact_search

        hits, proof = exact_search(refiner, count, self._deadline)
        self._proofs.append(proof)
        return hits

    def best(self, problem: Problem, sift: Sift | None = None) -> list[Hit]:
        """The best pattern, if there is any. With `sift`, the best that a beam finds among those that it lets by."""
        if self.goal.options.search == "exact" and sift is None:
            return self.top(problem, 1)
        refiner = Refiner(problem, self.goal)
        return [polish(refiner, hit, sift or iter) for hit in beam_search(refiner, 1, sift or iter)]

    @property
    def proof(self) -> dict[str, Any] | None:
        """What the exact searches established. The first is the one on the target itself."""
        if not self._proofs:
            return None
        first, complete = self._proofs[0], sum(proof.is_complete for proof in self._proofs)
        rules = f"no rule of up to {count_of(self.goal.options.depth, 'condition')}"
        bound = Context(6, ROUND_CEILING).create_decimal_from_float(float(first.bound))
        text = f"Proven: {rules} has a quality beyond {bound}."
        if complete < len(self._proofs):
            text = f"The time limit ended {'the search' if not complete else 'the later searches'}. {text}"
        return {"is_complete": complete == len(self._proofs), "bound": first.bound, "text": text}
