"""What every ranking works with: the searches of one call, and the entries of its list."""

import time
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple

import numpy as np

from striate.measures.problem import Problem
from striate.rules.selectors import Pattern
from striate.sampling.design import Design
from striate.subgroups.beam import Refiner, beam_search
from striate.subgroups.cells import RuleCells
from striate.subgroups.goal import Goal, Hit
from striate.subgroups.significance import Evidence
from striate.wording import count_of
lazy from striate.subgroups.exact import exact_search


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
        hits, proof = exact_search(refiner, count, self._deadline)
        self._proofs.append(proof)
        return hits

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


class Listed(NamedTuple):
    """One entry of a list. `z` is its excess in standard errors, given the other entries."""

    pattern: Pattern
    evidence: Evidence
    z: float = np.inf
    gain: float | None = None
    new_rows: int | None = None
    kept: float = (
        1.0  # The share of its excess that is expected on new rows, if its values were chosen from many.
    )

    def after(self, earlier: Iterable[Listed]) -> Listed:
        """A finding is no surer than the earlier ones that it rests on."""
        if (own := self.evidence.p_adjusted) is None:
            return self
        p = max([own, *(entry.evidence.p_adjusted or 0 for entry in earlier)])
        return self._replace(evidence=self.evidence._replace(p_adjusted=p))


class Listing(NamedTuple):
    """The entries, and the sampling design given what they explain. A distinct ranking has their `cells`."""

    entries: list[Listed]
    design: Design
    cells: RuleCells | None = None
