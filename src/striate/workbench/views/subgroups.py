"""The subgroups of the last search, as edited, and measured on the rows that are active now."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

from striate.display.sheet import percent
from striate.errors import StriateError
from striate.measures.description import ShownTarget
from striate.measures.profiles import Profile
from striate.rules.conditions import Condition, Interval, Missing, spell
from striate.rules.rule import Rule
from striate.subgroups.result import Subgroup
from striate.wording import count_of
from striate.workbench.bounds import show_bound
from striate.workbench.measuring import Gauge
from striate.workbench.state import Found
from striate.workbench.views.buckets import parts
from striate.workbench.views.sight import Sight


def subgroups(sight: Sight) -> dict[str, Any]:
    state, found = sight.state, sight.state.found
    shown: dict[str, Any] = {"search": None, "title": "", "summary": [], "targets": [], "subgroups": []}
    if found is None:
        return shown
    search, levels = found.search, sight.analysis.partition(found.search.targets[0]).column.levels
    positive = levels.index(search.positive) if search.positive in levels else None
    shown |= {"search": asdict(search) | {"positive": positive}, "title": found.result.sheet().title}
    try:
        gauge = sight.engine.gauge(state, found)
    except StriateError as error:  # Rows or types have changed so that the target no longer serves.
        return shown | {"summary": [str(error)]}
    return shown | {
        "summary": _summary(sight, found, gauge),
        "targets": [
            {
                "name": target.column.name,
                "labels": _labels(sight, target),
                "shares": _shares(target, target.overall),
                "ends": [target.level(target.edges[0]), target.level(target.edges[-1])]
                if target.edges
                else None,
            }
            for target in gauge.question.targets
        ],
        "subgroups": [
            _subgroup(sight, gauge, rule, original, is_tested=found.filters == state.filters)
            for rule, original in zip(state.rules, found.result, strict=True)
        ],
    }


def _summary(sight: Sight, found: Found, gauge: Gauge) -> list[str]:
    if not found.result.subgroups:
        return list(found.result.sheet().below)
    caveat = "The figures come from the rows searched, so they tend to overstate."
    if found.filters != sight.state.filters:
        caveat = "Other rows were active in the search. The figures are those of now; search again for fresh rules."
    return [f"{count_of(len(found.result), 'subgroup')} in {count_of(gauge.rows, 'row')}.", caveat]


def _subgroup(sight: Sight, gauge: Gauge, rule: Rule, original: Subgroup, is_tested: bool) -> dict[str, Any]:
    size, profiles = gauge.measure(rule)
    figures = [("Rows", f"{size:,}", percent(size / gauge.rows))]
    if target := gauge.question.sole_mean:
        noun = "Rate of" if target.column.kind == "binary" else "Mean of"
        mean, usual = target.level(profiles[0].mean), target.level(target.overall.mean)
        interval = " to ".join(map(target.level, profiles[0].interval or ())) or "–"
        figures += [
            (f"{noun} {target.column.label}", mean, f"against {usual}"),
            ("95% interval", "", interval),
        ]
    if (p := original.p_adjusted) is not None:
        verdict = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        figures.append(
            (
                "Test, allowing for the search",
                "",
                verdict if is_tested and rule == original.rule else "not tested",
            )
        )
    if size and not target and _all_named(sight, gauge):
        figures.append(("What differs", "", gauge.question.difference(profiles)))
    return {
        "text": sight.text(rule),
        "conditions": [_condition(sight, condition) for condition in rule.conditions],
        "size": size,
        "figures": [dict(zip(("label", "value", "remark"), figure, strict=True)) for figure in figures],
        "edited": rule != original.rule,
        "shares": [_shares(*pair) for pair in zip(gauge.question.targets, profiles, strict=True)],
    }


def _all_named(sight: Sight, gauge: Gauge) -> bool:
    columns = [target.column for target in gauge.question.targets]
    return all(sight.may_name(column.name, level) for column in columns for level in column.levels)


def _condition(sight: Sight, condition: Condition) -> dict[str, Any]:
    column = sight.analysis.partition(condition.column).column
    shown = {
        "mayBeMissing": column.has_missing,
        "column": condition.column,
        "text": sight.condition_text(condition),
        "range": None,
        "values": None,
    }
    if sight.is_report:
        return shown
    if column.type.has_edges:
        ends = condition if isinstance(condition, Interval) else Interval(column.name)
        sign = "≤" if ends.includes_high else "<"
        return shown | {"range": {"low": show_bound(ends.low), "high": show_bound(ends.high), "sign": sign}}

    def holds(code: int) -> bool:
        if isinstance(condition, Missing | Interval):
            return isinstance(condition, Missing) and condition.negated
        return (column.levels[code] in condition.values) != condition.negated

    return shown | {"values": [part | {"chosen": holds(part["code"])} for part in parts(sight, column)]}


def _labels(sight: Sight, target: ShownTarget) -> list[str]:
    column = target.column
    if column.kind == "numeric":
        return [f"{target.level(low)} to {target.level(high)}" for low, high in pairwise(target.edges)]
    if column.kind == "binary":
        others = [level for level in column.levels if level not in column.positives]
        own = ", ".join(map(spell, column.positives))
        return [
            own,
            spell(others[0]) if len(others) == 1 and sight.may_name(column.name, others[0]) else "others",
        ]
    return [spell(level) if sight.may_name(column.name, level) else "a rare value" for level in column.levels]


def _shares(target: ShownTarget, profile: Profile) -> list[float]:
    if target.column.kind == "binary" and profile.mean is not None:
        return [profile.mean, 1 - profile.mean]
    return list(profile.shares or ())
