"""Comparing two groups of the active rows: the questions, and the answer as the page shows it."""

from collections.abc import Callable, Iterator
from copy import replace
from typing import Annotated, Literal

from pydantic import Field

from striate.comparison.compare import compare
from striate.data.kinds import read_boundary
from striate.errors import StriateError
from striate.exploration.state import Compared, Contrast, Filter, State
from striate.options.comparison import CompareOptions
from striate.rules.conditions import Interval, spell
from striate.rules.rule import Rule
from striate.runtime.threads import thread_count
from striate.workbench.commands import Typed, named
from striate.workbench.context import show_bound
from striate.workbench.engine import Engine
from striate.workbench.questions import Change, Form, Question, level_named


class CompareForm(Form):
    """Two `groups` of the column `by`, or its rows below a `cut` and from there on."""

    by: str
    groups: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    cut: Typed | None = None
    target: str | None = None
    positive: str | None = None
    per: str | None = None
    event: str | None = None
    total: bool = False

    @classmethod
    def of(cls, contrast: Contrast) -> CompareForm:
        ends = [own.low for own in (contrast.cut or Rule()).conditions if isinstance(own, Interval)]
        return cls(
            **contrast.model_dump(include={"by", "target", "per", "event", "total"}),
            drop_columns=list(contrast.drop_columns),
            groups=list(contrast.groups) if contrast.groups else None,
            cut=show_bound(ends[0]) if ends else None,
            positive=None if contrast.positive is None else spell(contrast.positive),
        )

    def checked(self, engine: Engine, state: State) -> Contrast:
        typed = engine.typed(state)
        column, cut = typed.partition(self.by).column, None
        if self.cut is not None:
            if not column.type.has_edges:
                raise StriateError(f"Column {self.by!r} is {column.kind}, so choose two of its values.")
            low = read_boundary(column, self.cut)
            cut = Rule.on(typed.table, [Interval(self.by, low, storage=column.type.storage)])
        classed = self.event or self.target
        positive = classed and level_named(engine, state, classed, self.positive)
        contrast = Contrast.from_dict(dict(self) | {"cut": cut, "positive": positive, "unit": state.unit})
        CompareOptions(**contrast.options)
        return contrast


class StartComparison(Question):
    """Within the rows of a `scope` of the last comparison, or else in all active rows."""

    ask: Literal["compare"]
    form: CompareForm
    scope: Typed | None = None
    job, change = "compare", "a comparison"

    def prepare(self, engine: Engine, state: State) -> Callable[[], Change]:
        inside = () if self.scope is None else named(scopes(state.compared), self.scope).inside
        contrast = replace(self.form.checked(engine, state), inside=inside)

        def work() -> Change:
            result = compare(
                engine.typed(state).table,
                **contrast.options,
                drop_rows=[entry.off for entry in (*state.filters, *contrast.filters)] or None,
                seed=engine.table.options.seed,
                threads=thread_count(),
                progress=False,
            )
            compared = Compared(
                contrast=contrast, filters=state.filters, checksum=engine.checksum(state), result=result
            )
            return lambda later: replace(later, compared=compared)

        return work


def scopes(compared: Compared | None) -> dict[str, Contrast]:
    """By their keys, all that can be looked into next: the way back, the segments and the subgroups."""
    if compared is None:
        return {}
    found = [*way_back(compared), *within_segments(compared), *within_subgroups(compared)]
    return {contrast.key: contrast for contrast in found}


def way_back(compared: Compared) -> list[Contrast]:
    """From all rows down to those that are compared now."""
    contrast = compared.contrast
    return [replace(contrast, inside=contrast.inside[:depth]) for depth in range(len(contrast.inside) + 1)]


def within_segments(compared: Compared) -> Iterator[Contrast]:
    """A segment has the rows of its rule that no earlier one has."""
    earlier: list[Filter] = []
    for own in compared.result.contributions:
        is_whole = own.rule and own.size == sum(group.size for group in own.whole)
        kept = [Filter(rule=own.rule, keep=True)] if own.rule else []
        yield _within(compared, *kept, *(() if is_whole else earlier))
        earlier += [replace(entry, keep=False) for entry in kept]


def within_subgroups(compared: Compared) -> list[Contrast]:
    return [_within(compared, Filter(rule=own.rule, keep=True)) for own in compared.result]


def _within(compared: Compared, *filters: Filter) -> Contrast:
    return replace(compared.contrast, inside=(*compared.contrast.inside, filters))
