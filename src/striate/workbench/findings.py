"""The subgroups of the last search as the page shows them: as edited, and on the rows that are active now."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isclose

from striate.counting.rows import rule_sizes
from striate.display.sheet import percent
from striate.errors import StriateError
from striate.exploration.state import Found
from striate.measures.evaluator import RuleEvaluator
from striate.measures.finding import ShownTarget
from striate.measures.presentation import Presentation
from striate.measures.profiles import Figures, Profile
from striate.rules.conditions import spell
from striate.rules.rule import Rule
from striate.subgroups.result import Subgroup
from striate.subgroups.segments import Segment
from striate.wording import count_of
from striate.workbench import answers
from striate.workbench.charts import Points, curves, marks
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
    return _Findings(context, found, evaluator, _is_as_searched(context, found, evaluator)).view(form, title)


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


@dataclass(frozen=True)
class _Findings:
    context: ViewContext
    found: Found
    evaluator: RuleEvaluator
    is_as_searched: bool

    @property
    def words(self) -> Presentation:
        return self.evaluator.target_info.presentation

    def view(self, form: SearchForm, title: str) -> answers.SubgroupsView:
        context, result, rules = self.context, self.found.result, self.context.state.subgroups
        # The search's own figures have intervals that allow for the search, so they stand wherever they hold.
        sets = [
            original if self._is_tested(rule, original) else measured
            for rule, original, measured in zip(rules, result, self.evaluator.measure(rules), strict=True)
        ]
        lines = self._lines(list(enumerate(map(context.text, rules), 1)), sets)
        shared, points = curves(self.words, [own.estimate for own in sets])
        return answers.SubgroupsView(
            search=form,
            title=title,
            summary=self._summary(),
            unit=result.unit,
            noun=self.words.noun if self.words.usual is not None else "",
            legend=[*self.words.legend, "A test, and the interval beside it, allow for the whole search."],
            # The table's own notes stand in the bar above, and a report must not quote them.
            notes=[in_page_words(note) for note in result.notes if note not in context.analysis.table.notes],
            targets=[]
            if result.target_info.question
            else list(map(self._target, self.evaluator.target_info.targets)),
            curves=shared,
            subgroups=list(map(self._subgroup, range(len(rules)), sets, lines, points, strict=True)),
            segments=self._segments() if rules else [],
        )

    def _is_tested(self, rule: Rule, original: Subgroup) -> bool:
        return self.is_as_searched and rule == original.rule

    def _summary(self) -> list[str]:
        result = self.found.result
        if result.subgroups:
            rows = count_of(self.evaluator.overall.size, "row")
            lines = [f"{count_of(len(result), 'subgroup')} in {rows}.", self.words.summary]
        else:
            lines = [self.words.summary, *map(in_page_words, result.sheet().below)]
        if not self.is_as_searched:
            lines.append(
                "The search was made on other rows. The figures are those of now; search again to test them."
            )
        return lines

    def _target(self, target: ShownTarget) -> answers.TargetView:
        return answers.TargetView(
            name=target.column.name,
            labels=_labels(self.context, target),
            shares=_shares(target, target.overall),
            ends=[target.level(target.edges[0]), target.level(target.edges[-1])] if target.edges else None,
        )

    def _lines(
        self, names: Sequence[tuple[int | None, str]], sets: Sequence[Figures]
    ) -> list[answers.LineView]:
        words = self.words
        positions = marks([own.estimate for own in sets], words.usual, words.is_logarithmic)
        return [
            answers.LineView(
                number=number,
                text=text,
                size=own.size,
                share=percent(own.size / self.evaluator.overall.size),
                value=self._difference(own) if words.usual is None else words.level(own.estimate.value),
                interval="" if words.usual is None else words.span(own.estimate),
                mark=mark,
            )
            for (number, text), own, mark in zip(names, sets, positions, strict=True)
        ]

    def _difference(self, own: Figures) -> str:
        is_told = own.size and _all_named(self.context, self.evaluator)
        return self.evaluator.target_info.difference(own.profiles) if is_told else ""

    def _segments(self) -> list[answers.LineView]:
        result, rules = self.found.result, self.context.state.subgroups
        # A search that an earlier Striate saved has no segments.
        is_kept = result.parts and all(map(self._is_tested, rules, result, strict=True))
        segments = list(result.segments if is_kept else self.context.engine.segments(self.context.state))

        def name(segment: Segment) -> tuple[int | None, str]:
            text = segment.text if segment.number is None else self.context.text(rules[segment.number - 1])
            outside = ", ".join(f"#{number}" for number in segment.outside)
            return segment.number, f"{text} and outside {outside}" if outside else text

        return self._lines(list(map(name, segments)), segments)

    def _subgroup(
        self, index: int, own: Figures, line: answers.LineView, curve: Points
    ) -> answers.SubgroupView:
        context, words, target_info = self.context, self.words, self.evaluator.target_info
        rule, original, active = (
            context.state.subgroups[index],
            self.found.result[index],
            context.analysis.rows,
        )
        # The count is that of the rule's SQL and of keeping only its rows, whether or not they have a target.
        rows = own.size if self.evaluator.overall.size == active.count else rule_sizes(active, [rule])[0]
        figures = [
            (
                "rows",
                f"{rows:,}",
                line.share if rows == own.size else f"{own.size:,} with a target, {line.share}",
            )
        ]
        if words.usual is not None:
            figures.append((f"{words.noun}, 95% interval", line.value, line.interval))
            figures += [(heading.text, cell, "") for heading, cell in words.cells(own.estimate).items()]
        if (p := original.p_adjusted) is not None:
            verdict = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
            figures.append(
                (
                    "test",
                    "",
                    verdict if self._is_tested(rule, original) else "not tested",
                )
            )
        if words.usual is None and line.value:
            figures.append(("what differs", "", line.value))
        return answers.SubgroupView(
            key=self.found.subgroup_keys[index],
            text=line.text,
            conditions=[
                answers.ConditionView(aspect=aspect_of(condition), text=context.condition_text(condition))
                for condition in rule.conditions
            ],
            size=rows,
            figures=[
                answers.FigureView(label=label, value=value, remark=note) for label, value, note in figures
            ],
            edited=rule != original.rule,
            shares=list(map(_shares, target_info.targets, own.profiles, strict=True)),
            curve=curve,
            line=line,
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
