"""`striate.check`."""

from collections.abc import Iterator, Sequence
from copy import replace
from typing import Any, NamedTuple

import numpy as np

from striate.counting.histograms import HistogramBuilder
from striate.counting.rows import in_sets, rows_of, with_sets
from striate.data.preparing import prepare
from striate.data.verb import verb
from striate.errors import StriateError
from striate.measures.finding import TargetInfo
from striate.measures.measure import MeasureKind
from striate.measures.problem import Problem, resolve_target
from striate.measures.profiles import figures_of
from striate.measures.questions.tally import Tally
from striate.options.search import MAX_CHECKED, CheckOptions, FindOptions
from striate.rules.parsing import RuleParser, Typed
from striate.rules.rule import Rule, RuleModel
from striate.sampling.design import NO_ROWS, Design, Side
from striate.subgroups.check import Check, CheckedSubgroup, Contribution, SqlRule
from striate.subgroups.find import search
from striate.subgroups.result import Subgroups
from striate.subgroups.two_sample import holm, two_sample_p

_SIGNIFICANT = 0.05


class _Given(NamedTuple):
    rule: Rule | SqlRule
    conditions: Sequence[Typed]


@verb(CheckOptions)
def check(data: Any, options: CheckOptions) -> Check:
    """Measure and test your own rules as they are given, and tell what each of their conditions contributes."""
    # A rule may name any column, so all are read with their types.
    table = prepare(data, options, reserved=None).without(options.reserved)
    parser = RuleParser(table)
    given = list(_rules(options.rules, parser))
    if not 0 < len(given) <= MAX_CHECKED:
        raise StriateError(f"`rules` must hold from 1 to {MAX_CHECKED:,} rules, not {len(given):,}.")
    target, kind = resolve_target(table, options, preferred=("contrast",))
    target = target.with_design()
    problem = Problem.of(target, kind.fit(target))
    target = replace(target, design=_design(problem, kind, options))
    problem = replace(problem, target=target)

    [overall] = figures_of(target, [()])
    measured = [_measured(own, problem) for own in given]
    adjusted = holm(np.array([own.p_value for own in measured], float))
    notes = [*table.source.notes, *table.row_notes, *target.notes, *target.design.notes, *parser.notes]
    for number, (own, found) in enumerate(zip(given, measured, strict=True), 1):
        if found.size in (0, overall.size):
            notes.append(f"Rule {number} selects {'every' if found.size else 'no'} row, so it is not tested.")
        elif used := [name for name in options.reserved if any(typed.uses(name) for typed in own.conditions)]:
            notes.append(f"Rule {number} uses {used[0]!r}, which is part of what is measured.")
    return Check(
        rows=overall.size,
        notes=list(dict.fromkeys(notes)),
        unit=target.design.unit,
        target_info=TargetInfo.of(problem, overall),
        subgroups=tuple(
            replace(own, p_adjusted=_known(p)) for own, p in zip(measured, adjusted, strict=True)
        ),
    )


def _design(problem: Problem, kind: MeasureKind, options: CheckOptions) -> Design:
    """Rows that only seem to belong together may be alike for what their columns explain. That takes a search."""
    design = problem.target.design
    if all(grouping.is_declared for grouping in design.groupings) or not problem.table.columns:
        return design
    return search(problem.target, kind, FindOptions(target=options.targets)).design


def _rules(given: object, parser: RuleParser) -> Iterator[_Given]:
    match given:
        case str():
            conditions = parser.parse(given)
            printed = [typed.rows for typed in conditions if isinstance(typed.rows, Rule)]
            if len(printed) == len(conditions):
                parts = tuple(part for rule in printed for part in rule.conditions)
                yield _Given(Rule.on(parser.table, parts), conditions)
            else:
                parts_sql = [typed.rows.sql() for typed in conditions]
                sql = " AND ".join(f"({own})" for own in parts_sql) if len(parts_sql) > 1 else parts_sql[0]
                yield _Given(SqlRule(text=given.strip(), sql=sql), conditions)
        case Rule():
            yield _Given(
                given, [Typed(str(own), replace(given, conditions=(own,))) for own in given.conditions]
            )
        case RuleModel():
            yield from _rules(given.rule, parser)
        case CheckedSubgroup():
            yield from _rules(given.rule if isinstance(given.rule, Rule) else given.sql, parser)
        case list() | tuple() | Iterator() | Subgroups() | Check():
            for entry in given:
                yield from _rules(entry, parser)
        case _:
            raise StriateError(
                f"A rule is a text such as 'age < 30', a Rule or a subgroup, not this {type(given).__name__}."
            )


def _measured(given: _Given, problem: Problem) -> CheckedSubgroup:
    """The rule is tested against all other rows, and each condition against the rows that it alone keeps out."""
    target, conditions = problem.target, given.conditions
    rows = with_sets(target.rows, rows_of(target.rows, [own.rows for own in conditions]), len(conditions))
    every = range(len(conditions))
    whole = in_sets(every)
    others = [[other for other in every if other != index] for index in every if len(conditions) > 1]
    without = [in_sets(own) for own in others]
    excluded = [in_sets(own, [index]) for index, own in enumerate(others)]
    own, *figures = figures_of(target, [whole, *without, *excluded], rows)
    contrasts: list[tuple[Side, Side]] = [((whole, NO_ROWS), (wider, whole)) for wider in [(), *without]]
    builder = HistogramBuilder.of(rows, problem.measure.statistics)
    p_value, *p_values = map(
        _known, two_sample_p(builder, target.design, contrasts, problem.measure.is_uneven)
    )
    if target.question and p_value is not None and p_value < _SIGNIFICANT:
        # Some questions' residuals only point the way. If the figure itself does not follow, there is no test.
        ways = target.question.confirms(Tally.of(rows, [whole, whole]), np.array([0, 1, -1]))
        p_value = p_value if ways[1:].any() else None
    contributions = [
        Contribution(text=typed.text, without=wider, excluded=kept_out, p_value=p)
        for typed, wider, kept_out, p in zip(
            conditions, figures, figures[len(others) :], p_values, strict=False
        )
    ]
    return CheckedSubgroup(rule=given.rule, p_value=p_value, contributions=tuple(contributions), **dict(own))


def _known(p: float) -> float | None:
    return float(p) if np.isfinite(p) else None
