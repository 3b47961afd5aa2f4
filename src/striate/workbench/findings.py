"""The subgroups of the last search as the page shows them: as edited, and on the rows that are active now."""

from itertools import pairwise
from math import isclose

from striate.counting.rows import rule_sizes
from striate.display.sheet import percent
from striate.errors import StriateError
from striate.exploration.state import Found
from striate.measures.evaluator import RuleEvaluator
from striate.measures.finding import ShownTarget
from striate.measures.profiles import Figures, Profile
from striate.rules.conditions import spell
from striate.rules.rule import Rule
from striate.subgroups.result import Subgroup
from striate.wording import count_of
from striate.workbench import answers
from striate.workbench.context import ViewContext
from striate.workbench.editing import aspect_of
from striate.workbench.questions import SearchForm
from striate.workbench.tasks import in_page_words


def subgroups(context: ViewContext) -> answers.SubgroupsView:
    state, found = context.state, context.state.found
    if found is None:
        return answers.SubgroupsView()
    form, title = SearchForm.of(found.search), found.result.sheet().title
    try:
        evaluator = context.engine.evaluator(state, found)
    except StriateError as error:  # Rows or types have changed so that the target no longer serves.
        return answers.SubgroupsView(search=form, title=title, summary=[in_page_words(str(error))])
    is_as_searched = _is_as_searched(context, found, evaluator)
    return answers.SubgroupsView(
        search=form,
        title=title,
        summary=_summary(found, evaluator, is_as_searched),
        unit=found.result.unit,
        targets=[
            answers.TargetView(
                name=target.column.name,
                labels=_labels(context, target),
                shares=_shares(target, target.overall),
                ends=[target.level(target.edges[0]), target.level(target.edges[-1])]
                if target.edges
                else None,
            )
            for target in evaluator.target_info.targets
        ],
        subgroups=[
            _subgroup(context, evaluator, key, rule, original, is_as_searched)
            for key, rule, original in zip(found.subgroup_keys, state.subgroups, found.result, strict=True)
        ],
    )


def _is_as_searched(context: ViewContext, found: Found, evaluator: RuleEvaluator) -> bool:
    """Whether a recount gives the search's own figures. A saved analysis may have been opened on other rows."""
    if found.filters != context.state.filters or evaluator.overall.size != found.result.rows:
        return False
    now = [evaluator.overall, *evaluator.measure([subgroup.rule for subgroup in found.result])]
    profiles = tuple(target.overall for target in found.result.target_info.targets)
    then = [Figures(size=found.result.rows, profiles=profiles), *found.result]
    return all(
        len(one) == len(other) and all(map(isclose, one, other, strict=True))
        for one, other in zip(map(_numbers, now), map(_numbers, then), strict=True)
    )


def _numbers(figures: Figures) -> list[float]:
    own = [(profile.shares or ()) if profile.mean is None else [profile.mean] for profile in figures.profiles]
    return [figures.size, *(number for numbers in own for number in numbers)]


def _summary(found: Found, evaluator: RuleEvaluator, is_as_searched: bool) -> list[str]:
    if found.result.subgroups:
        lines = [
            f"{count_of(len(found.result), 'subgroup')} in {count_of(evaluator.overall.size, 'row')}.",
            evaluator.target_info.presentation.summary,
        ]
    else:
        lines = list(map(in_page_words, found.result.sheet().below))
    if not is_as_searched:
        lines.append(
            "The search was made on other rows. The figures are those of now; search again to test them."
        )
    return lines


def _subgroup(
    context: ViewContext, evaluator: RuleEvaluator, key: str, rule: Rule, original: Subgroup, is_tested: bool
) -> answers.SubgroupView:
    [measured] = evaluator.measure([rule])
    target_info, size, profiles = evaluator.target_info, measured.size, measured.profiles
    is_tested &= rule == original.rule
    share = percent(size / evaluator.overall.size)
    rows = (
        size
        if evaluator.overall.size == context.analysis.rows.count
        else rule_sizes(context.analysis.rows, [rule])[0]
    )
    # The count is that of the rule's SQL, and of keeping only its rows.
    figures = [("Rows", f"{rows:,}", share if rows == size else f"{size:,} with a target, {share}")]
    words = target_info.presentation
    if words.usual is not None:
        # The search's own interval allows for the search.
        estimate = original.estimate if is_tested else measured.estimate
        figures.append((words.noun, words.level(estimate.value), words.span(estimate)))
        figures += [(heading.text, cell, "") for heading, cell in words.cells(measured.estimate).items()]
    if (p := original.p_adjusted) is not None:
        verdict = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        figures.append(("Test, allowing for the search", "", verdict if is_tested else "not tested"))
    if size and words.usual is None and _all_named(context, evaluator):
        figures.append(("What differs", "", target_info.difference(profiles)))
    return answers.SubgroupView(
        key=key,
        text=context.text(rule),
        conditions=[
            answers.ConditionView(aspect=aspect_of(condition), text=context.condition_text(condition))
            for condition in rule.conditions
        ],
        size=rows,
        figures=[answers.FigureView(label=label, value=value, remark=note) for label, value, note in figures],
        edited=rule != original.rule,
        shares=[_shares(*pair) for pair in zip(target_info.targets, profiles, strict=True)],
    )


def _all_named(context: ViewContext, evaluator: RuleEvaluator) -> bool:
    columns = [target.column for target in evaluator.target_info.targets]
    return all(context.may_name(column.name, level) for column in columns for level in column.levels)


def _labels(context: ViewContext, target: ShownTarget) -> list[str]:
    column = target.column
    if column.kind == "numeric":
        return [f"{target.level(low)} to {target.level(high)}" for low, high in pairwise(target.edges)]
    if column.kind == "binary":
        others = [level for level in column.levels if level not in column.positives]
        own = ", ".join(map(spell, column.positives))
        return [
            own,
            spell(others[0]) if len(others) == 1 and context.may_name(column.name, others[0]) else "others",
        ]
    return [
        spell(level) if context.may_name(column.name, level) else "a rare value" for level in column.levels
    ]


def _shares(target: ShownTarget, profile: Profile) -> list[float]:
    if target.column.kind == "binary" and profile.mean is not None:
        return [profile.mean, 1 - profile.mean]
    return list(profile.shares or ())
