"""Listed rules made disjoint, so that each row is in one segment.

A row goes to the first rule that holds for it. That is the order of the list, except that a rule goes before
an earlier one that would leave it next to nothing, or that it lies mostly inside and is sharper than.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
lazy from matplotlib.figure import Figure

from striate.arrays import Floats, Integers
from striate.counting.rows import RowBlock, Rows, in_sets, rows_of, with_sets
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet
from striate.measures.estimate import Estimate
from striate.measures.evaluator import RuleEvaluator
from striate.measures.finding import TargetCells, TargetInfo, estimate_records
from striate.measures.profiles import Figures, figures_of
from striate.measures.target import Target
from striate.model import Flattening
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern
lazy from striate.subgroups.plot import Line, plot_lines

EVERYONE_ELSE = "everyone else"
MAX_SEGMENTED = 100
MAX_OVERLAPPING = 10  # A ranking by quality lists near copies, whose segments are slivers.
_MOSTLY, _NEARLY_ALL = 0.5, 0.9
_MAX_REORDERED = 10  # Each rule that moves forward adds a part for every rule that it overlaps.


class Part(Figures):
    """The rows of the subgroup with this `number`, or with None all rows, that are `outside` some others.

    A result holds no rows, so it keeps the parts that the segments of its first one, two, ... subgroups need.
    """

    number: int | None
    outside: tuple[int, ...]
    holdout: Figures | None = None

    @property
    def last_needed(self) -> int:
        return max([self.number or 0, *self.outside])


def parts_of(
    target: Target,
    patterns: Sequence[Pattern],
    figures: Sequence[Figures],
    stretches: Floats,
    searched: Rows,
    held_out: Rows | None,
) -> tuple[Part, ...]:
    """In the order of the segments. `figures` and `stretches` are those of all rows, and then of each subgroup."""
    patterns = patterns[:MAX_SEGMENTED]
    packed, count = searched.pack(patterns), len(patterns)

    def overlaps(shard: RowBlock) -> Integers:
        bits = shard.select(packed)
        shared = [np.bitwise_count(bits & own).sum(axis=1) for own in bits]
        return np.array(shared, np.int64).reshape(count, count)

    shared = searched.shards.reduce(overlaps)
    usual, *values = (own.estimate.value or 0.0 for own in figures[: count + 1])
    plan = list(
        _plan(shared + held_out.shards.reduce(overlaps) if held_out else shared, np.array(values) - usual)
    )
    parts = [in_sets([] if index is None else [index], outside) for index, outside in plan]

    def measured(rows: Rows, factors: Floats | None = None) -> list[Figures]:
        return figures_of(target, parts, with_sets(rows, lambda shard: shard.select(packed), count), factors)

    seen = measured(searched, stretches[[0 if index is None else index + 1 for index, _ in plan]])
    unseen = measured(held_out) if held_out else [None] * len(plan)
    return tuple(
        Part(
            number=None if index is None else index + 1,
            outside=tuple(other + 1 for other in outside),
            holdout=holdout,
            **vars(figures),
        )
        for (index, outside), figures, holdout in zip(plan, seen, unseen, strict=True)
    )


def _plan(shared: Integers, shifts: Floats) -> Iterator[tuple[int | None, list[int]]]:
    """Each part's rule, and the rules that it is outside of.

    `shared` counts the rows in both of two rules, and `shifts` are their figures less the overall one.
    """
    sizes, order, both = shared.diagonal(), list[int](), shared.tolist()
    limits = np.where(abs(shifts)[:, None] > abs(shifts), _MOSTLY, _NEARLY_ALL) * sizes[:, None]
    for index, around in enumerate(((shared > limits) & (sizes > sizes[:, None])).tolist()):
        order.insert(
            next((at for at, other in enumerate(order) if around[other] and index < _MAX_REORDERED), index),
            index,
        )
    for position, index in enumerate(order):
        before = sorted(other for other in order[:position] if both[index][other])
        for end in range(sum(other < index for other in before), len(before) + 1):
            yield index, before[:end]
    for end in range(len(order) + 1):
        yield None, list(range(end))


def parts_for(parts: Sequence[Part], count: int) -> list[Part]:
    """Those that are the segments of the first so many subgroups. Of a rule's parts, the narrowest comes last."""
    return list({part.number: part for part in parts if part.last_needed <= count}.values())


class Segment(Figures):
    """The rows of the subgroup with this `number` that no earlier segment has taken. `sql` selects just those.

    `outside` numbers the subgroups that took some. Everyone else has no number.
    """

    text: str
    sql: str
    number: int | None
    outside: tuple[int, ...]


def segments_of(parts: Sequence[Part], rules: Mapping[int, Rule]) -> Iterator[Segment]:
    """`rules` are numbered from 1, without gaps."""
    taken: list[str] = []
    for part in parts_for(parts, len(rules)):
        rule = None if part.number is None else rules[part.number]
        own = [] if rule is None else [rule.sql()]
        # All earlier rules are excluded, so that the segments are disjoint on new rows too.
        yield Segment(
            text=EVERYONE_ELSE if rule is None else rule.text,
            sql=" AND ".join([*own, *taken]) or "TRUE",
            number=part.number,
            outside=() if rule is None else part.outside,
            size=part.size,
            profiles=part.profiles,
            estimate=part.estimate,
        )
        taken += [f"({sql}) IS NOT TRUE" for sql in own]


class Segments(Result, Flattening):
    """Disjoint sets of rows that cover all rows used, the last being everyone else. Iterate over it, or index it."""

    kind, flattened = "segments", "target_info"
    target_info: TargetInfo
    segments: tuple[Segment, ...]

    @property
    def overall(self) -> Estimate:
        """The figure of all rows used."""
        return self.target_info.overall

    def __len__(self) -> int:
        return len(self.segments)

    def __iter__(self) -> Iterator[Segment]:  # type: ignore[override]
        return iter(self.segments)

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Segment, ...]: ...
    def __getitem__(self, index: int | slice) -> Segment | tuple[Segment, ...]:
        return self.segments[index]

    def _records(self) -> dict[str, list[Any]]:
        records = {name: [getattr(own, name) for own in self] for name in ("text", "size")}
        return (
            records | estimate_records(self.segments, self.target_info) | {"sql": [own.sql for own in self]}
        )

    @property
    def _title(self) -> str:
        return f"Segments by {self.target_info.presentation.label}"

    def sheet(self) -> Sheet:
        cells = TargetCells(self.target_info, self.rows, self.segments)
        rows: list[dict[Heading, Cell]] = [
            {
                Heading("#", True): str(segment.number or ""),
                Heading("segment"): cells.named(_name(segment), segment),
                **cells.in_full(segment),
            }
            for segment in self
        ]
        return Sheet.of(
            self._title,
            [self.target_info.what_was_read(self.rows), cells.overall][: 1 + bool(cells.overall)],
            rows,
            [
                "Each row counts once, in the first segment whose rule holds. The numbers are the subgroups'.",
                *self.target_info.presentation.legend,
            ],
        )

    def plot(self) -> Figure:
        lines = [Line(own.number, _name(own), own) for own in self if own.size]
        return plot_lines(self._title, self.target_info, self.rows, lines, "segments")


def measure_segments(evaluator: RuleEvaluator, rules: Sequence[Rule]) -> Segments:
    """The segments of any rules, on the evaluator's rows."""
    target, rules = evaluator.target, rules[:MAX_SEGMENTED]
    rows = with_sets(target.rows, rows_of(target.rows, rules), len(rules))
    patterns, figures = (
        [in_sets([index]) for index in range(len(rules))],
        [evaluator.overall, *evaluator.measure(rules)],
    )
    parts = parts_of(target, patterns, figures, np.ones((len(figures), 2)), rows, None)
    return Segments(
        rows=evaluator.overall.size,
        notes=(),
        unit=target.design.unit,
        target_info=evaluator.target_info,
        segments=tuple(segments_of(parts, dict(enumerate(rules, 1)))),
    )


def _name(segment: Segment) -> str:
    numbers = ", ".join(f"#{number}" for number in segment.outside)
    return f"{segment.text} and outside {numbers}" if numbers else segment.text
