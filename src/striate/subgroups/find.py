"""`striate.find`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from striate.arrays import Floats
from striate.binning.methods import resolve_for_binning
from striate.counting.rows import Rows
from striate.data.table import Table
from striate.data.verb import verb
from striate.errors import StriateError
from striate.measures.evaluator import RuleEvaluator
from striate.measures.finding import TargetInfo
from striate.measures.measure import MeasureKind
from striate.measures.problem import Problem
from striate.measures.profiles import effective_sizes, figures_of
from striate.measures.questions.tally import Tally
from striate.measures.target import Target
from striate.options.search import FindOptions
from striate.rules.selectors import to_rules
from striate.runtime.compiling_ahead import compiling_ahead
from striate.sampling.design import Design
from striate.subgroups.distinct import with_gains, with_telling_side
from striate.subgroups.goal import Goal
from striate.subgroups.leaks import leak_notes
from striate.subgroups.listing import Listed, Searcher
from striate.subgroups.rankings import list_subgroups
from striate.subgroups.resolution import list_finely
from striate.subgroups.result import Subgroup, Subgroups
from striate.subgroups.segments import MAX_OVERLAPPING, parts_of
from striate.subgroups.significance import interval_stretch

_UNEVEN = 0.25


@verb(FindOptions)
@compiling_ahead("find")
def find(data: Any, options: FindOptions) -> Subgroups:
    """Find the groups of rows in which the target behaves differently, and describe each by a short rule."""
    target, kind = resolve_for_binning(data, options, preferred=("contrast",), derived=True)
    if options.alpha or options.prune or options.unit:  # Otherwise nothing is tested.
        target = target.with_design()
    searched, held_out = _split(target, options)
    problem, searcher, listed, design, qualities, stretches = search(searched, kind, options)
    searched, held_out = problem.target, held_out and held_out.encoded_as(problem.table)
    target, goal = replace(target, design=design), searcher.goal
    patterns = [entry.pattern for entry in listed]
    overall, *seen = figures_of(target, [(), *patterns], searched.rows, stretches)
    target_info = TargetInfo.of(replace(problem, target=target), overall)
    rules = to_rules(problem.table, patterns)
    unseen = held_out and RuleEvaluator(target_info, replace(target, rows=held_out))
    checks = unseen.measure(rules) if unseen else [None] * len(rules)
    subgroups = [
        Subgroup(
            rule=rule,
            quality=quality,
            gain=entry.gain,
            new_rows=entry.new_rows,
            holdout=check,
            **vars(figures),
            **entry.evidence._asdict(),
        )
        for entry, rule, figures, quality, check in zip(
            listed, rules, seen, qualities.tolist(), checks, strict=True
        )
    ]
    segmented = patterns[: MAX_OVERLAPPING if options.ranking == "quality" else None]
    return Subgroups(
        rows=overall.size,
        unit=design.unit,
        notes=(*problem.notes, *design.notes, *_weight_notes(problem), *leak_notes(problem)),
        target_info=target_info,
        settings=options.settings | {"direction": goal.direction, "seed": problem.table.options.seed},
        subgroups=tuple(subgroups),
        parts=parts_of(target, segmented, [overall, *seen], stretches, searched.rows, held_out),
        holdout=unseen.overall if unseen else None,
        proof=searcher.proof,
    )


class Search(NamedTuple):
    """A list, whose patterns refer to the table of `problem`.

    `stretches` has factors on the intervals of all rows, and then of each entry.
    """

    problem: Problem
    searcher: Searcher
    listed: list[Listed]
    design: Design
    qualities: Floats
    stretches: Floats


def search(target: Target, kind: MeasureKind, options: FindOptions, finely: bool = True) -> Search:
    """With `finely`, rules may have long lists of values and cuts inside micro bins."""
    problem = Problem.of(target, kind.fit(target))
    searcher = Searcher(goal := with_telling_side(Goal.of(problem, options), problem))
    problem, (listed, design, cells) = (
        list_finely(problem, searcher)
        if finely
        else (problem, list_subgroups(problem.measure, problem, searcher))
    )
    qualities = problem.measure.qualities(problem.builder, [entry.pattern for entry in listed])
    if (question := problem.target.question) and options.alpha:
        tally = Tally.of(problem.target.rows, [entry.pattern for entry in listed])
        is_kept = question.confirms(tally, np.sign([0, *qualities]))[1:]
        kept = {entry.pattern: entry for entry in compress(listed, is_kept)}
        if len(kept) < len(listed):
            listed = with_gains(cells, kept, options.prune).entries if cells else list(kept.values())
            qualities = problem.measure.qualities(problem.builder, [entry.pattern for entry in listed])
    if options.ranking == "quality":  # A measure may report more precisely than it searches.
        order = (-goal.merits(qualities)).argsort(kind="stable")
        listed, qualities = [listed[index] for index in order], qualities[order]
    stretches = np.vstack([np.ones(2), _stretches(listed, qualities, goal, problem.table)])
    return Search(problem, searcher, listed, design, qualities, stretches)


def _split(target: Target, options: FindOptions) -> tuple[Target, Rows | None]:
    """The target on the rows to search, and the rows held out."""
    if (share := options.holdout) is None:
        return target, None
    searched, held_out = target.design.split(target.rows, share)
    if searched.count < 2 or not held_out.count:
        raise StriateError(
            f"A `holdout` of {share} splits the {target.rows.count:,} rows into {searched.count:,} and "
            f"{held_out.count:,}. Choose another share, or none."
        )
    kept = replace(target, rows=searched, design=target.design.fitted(searched))
    if (kept.spread.low == kept.spread.high).all() and (target.spread.low < target.spread.high).any():
        raise StriateError(
            f"A `holdout` of {share} leaves rows to search that all have the same target. "
            "Choose a smaller share, or none."
        )
    return kept, held_out


def _stretches(listed: Sequence[Listed], qualities: Floats, goal: Goal, table: Table) -> Floats:
    """Each interval is stretched towards the overall figure; both ways, if the measure has no sign."""
    z, kept = np.array([(entry.z, entry.kept) for entry in listed]).reshape(-1, 2).T
    stretch = interval_stretch(z, table.columns) + (1 - kept) * np.where(kept < 1, z, 0) / 1.96
    is_inner = np.column_stack([qualities > 0, qualities < 0]) if goal.direction else True
    return np.broadcast_to(np.where(is_inner, stretch[:, None], 1.0), (len(listed), 2))


def _weight_notes(problem: Problem) -> list[str]:
    """Very uneven weights are the likely reason for a short list."""
    if problem.target.has_residuals or not problem.table.weighted:
        return []
    builder, rows = problem.builder, problem.builder.rows.count
    [effective] = effective_sizes(builder, [()], builder.whole[None])
    if effective > _UNEVEN * rows:
        return []
    return [
        f"The weights are so uneven that the {rows:,} rows tell only as much as {effective:,.0f} of equal weight."
    ]
