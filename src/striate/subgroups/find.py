"""`striate.find`."""

from typing import Any

from striate.binning.methods import pose_for_binning
from striate.data.verbs import verb
from striate.measures.description import Question
from striate.measures.problem import Problem
from striate.measures.profiles import profiles
from striate.rules.selectors import to_rule
from striate.subgroups.beam import beam_search
from striate.subgroups.goal import Goal
from striate.subgroups.options import FindOptions
from striate.subgroups.refining import Refiner
from striate.subgroups.result import Subgroup, Subgroups

_SETTINGS = (
    "binning",
    "micro_bins",
    "bins",
    "local",
    "depth",
    "width",
    "top",
    "min_size",
    "max_values",
    "ranking",
    "alpha",
    "prune",
    "search",
    "seed",
)


@verb(FindOptions)
def find(data: Any, options: FindOptions) -> Subgroups:
    """Find the groups of rows in which the target behaves differently, and describe each by a short rule."""
    target, kind = pose_for_binning(data, options, preferred=("contrast",))
    problem = Problem.of(target, kind.fit(target))
    goal = Goal.of(problem, options)
    patterns = [hit.pattern for hit in beam_search(Refiner(problem, goal), options.top)]

    [rows, *sizes], [overall, *seen] = profiles(target, target.rows, [(), *patterns])
    qualities = problem.measure.qualities(problem.counter, patterns).tolist()
    subgroups = [
        Subgroup(to_rule(problem.table, pattern), size, quality, profile)
        for pattern, size, quality, profile in zip(patterns, sizes, qualities, seen, strict=True)
    ]
    settings = {name: getattr(options, name) for name in _SETTINGS} | {"direction": goal.direction}
    return Subgroups(
        rows=rows,
        notes=problem.notes,
        question=Question.of(problem, overall, options),
        settings=settings,
        subgroups=tuple(subgroups),
    )
