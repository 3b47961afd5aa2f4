"""`event`: the target is a time under observation, which ends in the event or is cut short.

With Λ the overall cumulative hazard, a row's residual is event − Λ(time) and its weight is Λ(time), so that a
subgroup's score is that of the log-rank test.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field
lazy from matplotlib.axes import Axes

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock
from striate.data.encoding import SAMPLE_ROWS
from striate.data.table import Table
from striate.display.sheet import Heading, figure, times
from striate.errors import StriateError, listing
from striate.measures.estimate import Estimate
from striate.measures.presentation import CurveAxes, Panel, Presentation
from striate.measures.profiles import Figures
from striate.measures.questions.curves import draw_curves
from striate.measures.questions.question import (
    Question,
    amount_column,
    known_classes,
    lowest,
    observing,
    read_amounts,
    sample_of,
    steps_among,
    with_residuals,
)
from striate.measures.questions.tally import POISSON_LIMIT, Tally, quotient, to_estimates
from striate.measures.target import Target, TargetColumn, TargetReader
from striate.rules.conditions import spell

_HAPPENED = re.compile(
    r"(?i)1|t|y|true|yes|event|dead|death|died|deceased|fail(ed|ure)?|churn(ed)?|cancell?ed|default(ed)?|relapsed?"
)
_MAX_TERMS = 1 << 16  # Of the partial likelihood. With more events, ties are summed by the midpoint rule.
_EVENTS_FOR_A_CLOCK, _CLOCKLIKE = 30, 0.8
_CURVE_POINTS = 41


class Survival(Question):
    kind: Literal["survival"] = "survival"
    target: str
    event: str
    positive: Any = Field(default=None, exclude=True)
    columns: tuple[TargetColumn, TargetColumn] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.target, self.event

    def amounts(self, table: Table) -> Target:
        """The rows that can be used. Observed are the time, the event, the label of both, and Λ(time)."""
        reader = TargetReader(table, self.names)
        time = amount_column(reader, 0, "target")
        if time.kind != "numeric":
            raise StriateError(
                f"With `event`, the target is a time. {self.target!r} holds {listing(time.levels)}."
            )
        event = known_classes(reader, 1, self.columns[1]) if self.columns else self._event_column(reader)
        target = read_amounts(reader, (time, event))
        if (low := lowest(target, 0)) < 0:
            raise StriateError(
                f"The target {self.target!r} includes {low:g}, and a time under observation cannot be negative. "
                "Leave such rows out with `where`."
            )
        sampled, happened = sample_of(target)
        # A sample misses most times of a rare event, so in a large table those of all rows mark the steps.
        is_whole = len(sampled) == target.rows.count
        steps = steps_among(target, sampled[happened == 1] if is_whole else sampled)
        target = observing(target, lambda time, event: [_labels(steps, time, event)])
        [counts] = Tally.of(target.rows).histograms(_label_of, 2 * len(steps) + 2)
        events, at_risk = _life_table(counts)
        if not (self.columns or events.any()):
            raise StriateError(f"No row with a time has {event.label}, so there is no event to explain.")
        cumulative = np.append(0, np.cumsum(events / at_risk.clip(1e-300)))
        return replace(
            observing(target, lambda time, event, label: [cumulative[label >> 1]]),
            question=Survival(target=self.target, event=self.event, columns=(time, event)),
            estimator=partial(_estimates, steps, np.quantile(sampled, 0.99)),
        )

    def read(self, table: Table) -> Target:
        target = self.amounts(table)
        event = target.columns[1]
        label = f"the hazard of {self.event if event.positives[0] == 1 else event.label}"
        target = replace(target, notes=(*target.notes, *self._clock_notes(target)))
        return with_residuals(target, label, lambda time, event, _, expected: (event - expected, expected))

    def _clock_notes(self, target: Target) -> list[str]:
        """A total that grows while a row is observed tells when it ended, and so seems to explain everything."""
        table, slots = target.rows.table, target.rows.table.slots

        def take(shard: RowBlock, at: Integers) -> tuple[Array, Floats]:
            at = at[shard.observed[1][at] == 1]
            return shard.block.codes.take(at, axis=1)[slots], shard.observed[0][at]

        taken = zip(*target.rows.sample(SAMPLE_ROWS, table.options.seed, take), strict=True)
        codes, times = (np.concatenate(parts, axis=-1) for parts in taken)
        if len(times) < _EVENTS_FOR_A_CLOCK:
            return []
        ranks = np.searchsorted(np.sort(times), times) / len(times)
        ranks -= ranks.mean()
        clocks = [
            column.name
            for column, own in zip(table.columns, codes, strict=True)
            if column.is_ordered
            and abs(ranks @ own) > _CLOCKLIKE * np.linalg.norm(ranks) * own.std() * len(own) ** 0.5 > 0
        ]
        if not clocks:
            return []
        return [
            f"{listing(clocks)} all but tells the time of the event. If it was not known at the start, "
            "it is a leak: leave it out with `drop_columns`."
        ]

    def _event_column(self, reader: TargetReader) -> TargetColumn:
        """Which value is the event is never guessed from how rare it is."""
        summary, name = reader.summaries[1], self.event
        levels = sorted(summary.levels or ())
        if not summary.present:
            raise StriateError(f"The `event` column {name!r} has no values. Choose another column.")
        if self.positive is not None and len(levels) > 1:
            return summary.binary(self.positive)
        if not 0 < len(levels) <= 2:
            raise StriateError(
                f"The `event` column {name!r} must have two values, but has {listing(levels, 4) or 'many'}. "
                "Choose another column, or name the value that is the event with `positive`."
            )
        if self.positive is not None:
            named = [level for level in levels if str(level).lower() == str(self.positive).lower()]
        elif "censor" in name.lower() or levels == [1, 2]:  # Here 1 mostly means that there was no event.
            named = []
        else:
            named = [level for level in levels if _HAPPENED.fullmatch(str(level).strip())]
        if len(named) != 1:
            raise StriateError(
                f"{name!r} is {spell(levels[0])} in every row, so there is no event to explain."
                if len(levels) == 1
                else f"{name!r} holds {listing(levels)}. Name the value that is the event with `positive`."
            )
        return TargetColumn(name, "binary", f"{name} = {spell(named[0])}", tuple(levels), tuple(named))

    def presentation(self, label: str, overall: Estimate) -> Presentation:
        assert self.columns
        return _SurvivalPresentation(label, overall, self.columns[0].label)


def _labels(steps: Floats, time: Floats, event: Floats) -> Array:
    """Twice the count of steps up to the time, plus the event."""
    passed = np.maximum(np.searchsorted(steps, time, "right"), event * (len(steps) > 0))
    return np.asarray(2 * passed + event).astype(np.int32)


def _label_of(time: Floats, event: Floats, label: Array, *_: Floats) -> Array:
    return label


def _life_table(counts: Floats) -> tuple[Floats, Floats]:
    """At each step: the events, and the rows that are still at risk."""
    events = counts[3::2]
    return events, np.cumsum((counts[2::2] + events)[::-1])[::-1]


def _estimates(steps: Floats, horizon: float, tally: Tally) -> list[Estimate]:
    """Cox's hazard ratio against the other rows, and the Kaplan-Meier curve with its median."""
    size, times = 2 * len(steps) + 2, np.linspace(0, horizon, _CURVE_POINTS)
    passed = np.searchsorted(steps, times, "right")
    counts = tally.histograms(_label_of, size, 0)
    weights = tally.histograms(_label_of, size) if tally.is_weighted else None
    squares = tally.histograms(_label_of, size, 2) if tally.is_weighted else None
    found, curves, cox = [], [], None
    for rows in counts:
        own, own_squares = next(weights) if weights else rows, next(squares) if squares else None
        cox = cox or _Cox(rows[3::2], own, own_squares)
        events, at_risk = _life_table(own)
        alive = np.append(1, np.cumprod(1 - events / at_risk.clip(1e-300)))
        median = np.append(steps, np.nan)[np.count_nonzero(alive[1:] > 0.5 + 1e-12)]
        found.append([*cox.against_the_rest(own, own_squares), median, rows[1::2].sum()])
        is_followed = np.append(own.any(), at_risk > 0)[passed]
        curves.append(np.column_stack([times, alive[passed]])[is_followed])
    logs, errors, limits, medians, events = np.array(found).T
    intervals = np.exp(tally.intervals(logs, errors).clip(max=700))
    intervals = np.where(
        np.isfinite(limits)[:, None], limits[:, None] * tally.stretches**2 * [0, 1], intervals
    )
    return to_estimates(
        "hazard ratio", np.exp(logs), intervals, {"median": medians, "events": events}, curves
    )


class _Cox:
    """The partial likelihood of one indicator, with Efron's correction for ties. It is given all rows' counts."""

    def __init__(self, ties: Floats, weights: Floats, squares: Floats | None) -> None:
        self._weights, self._squares = weights, squares
        self._events, self._at_risk = _life_table(weights)
        most = _MAX_TERMS if ties.sum() <= _MAX_TERMS else max(_MAX_TERMS // int(np.count_nonzero(ties)), 1)
        terms = np.minimum(ties, most).astype(int)
        self._step = np.repeat(np.arange(len(ties)), terms)
        within = np.arange(terms.sum()) - (np.cumsum(terms) - terms)[self._step]
        # Each term has the share of its step's events that have already left, and its part of their weight.
        self._gone = (within + 0.5) / terms[self._step] - 0.5 / ties[self._step]
        self._mass = self._events[self._step] / terms[self._step]
        self._risk = self._in_terms(self._events, self._at_risk)

    def _in_terms(self, events: Floats, at_risk: Floats) -> Floats:
        return np.asarray(at_risk[self._step] - self._gone * events[self._step])

    def against_the_rest(self, weights: Floats, squares: Floats | None) -> tuple[float, float, float]:
        """The log of the hazard ratio and its standard error; for a set without events, an upper limit instead."""
        if np.array_equal(weights, self._weights):
            return 0.0, np.nan, np.nan
        events, at_risk = _life_table(weights)
        shares = (self._in_terms(events, at_risk) / self._risk).clip(0, 1)
        observed, expected = events.sum(), self._mass @ shares
        # The estimate is finite only if both sides had an event while the other was at risk.
        if not events @ (at_risk < self._at_risk):
            scale = 1.0 if self._squares is None else self._squares.sum() / self._weights.sum()
            limit = POISSON_LIMIT * scale * quotient(self._mass @ (1 - shares), expected * self._mass.sum())
            return (-np.inf, np.nan, float(limit)) if expected > observed else (np.nan,) * 3
        if not (self._events - events) @ (at_risk > 0):
            return (np.nan,) * 3
        log = np.log(observed / expected)
        for _ in range(50):
            raised = shares * np.exp(log)
            means = raised / (raised + (1 - shares))
            information = (weighted := self._mass * means) @ (1 - means)
            log += (change := np.clip((observed - weighted.sum()) / information, -2, 2))
            if abs(change) < 1e-7:
                break
        if squares is None or self._squares is None:
            return log, information**-0.5, np.nan
        return (
            log,
            self._score_variance(np.exp(log), at_risk, squares, self._squares - squares) ** 0.5 / information,
            np.nan,
        )

    def _score_variance(self, ratio: float, at_risk: Floats, inside: Floats, outside: Floats) -> float:
        """Lin and Wei's, for weighted rows. All rows of one side with the same label have the same residual."""
        risk = (self._at_risk + (ratio - 1) * at_risk).clip(1e-300)
        means, hazards, total = ratio * at_risk / risk, self._events / risk, 0.0
        for distances, factor, squares in ((1 - means, ratio, inside), (-means, 1.0, outside)):
            expected = factor * np.cumsum(distances * hazards)
            total += squares[2::2] @ expected**2 + squares[3::2] @ (distances - expected) ** 2
        return total


@dataclass(frozen=True)
class _SurvivalPresentation(Presentation):
    time: str

    @property
    def is_logarithmic(self) -> bool:
        return True

    @property
    def summary(self) -> str:
        median, events = self.overall.details["median"], self.overall.details["events"]
        halfway = (
            "over half outlast the observation" if median is None else f"median {self.time} {figure(median)}"
        )
        return f"Overall: {events:,.0f} events; {halfway}."

    @property
    def legend(self) -> list[str]:
        return [
            "A hazard ratio is against all other rows. By the median time, half have had the event; "
            "– if that is not reached."
        ]

    @property
    def curve_axes(self) -> CurveAxes:
        return CurveAxes(self.time, "share without the event", is_share=True)

    @property
    def panels(self) -> Sequence[Panel]:
        return [self._draw_curves]

    def level(self, value: float | None) -> str:
        return "–" if value is None else times(value)

    def cells(self, estimate: Estimate) -> dict[Heading, str]:
        median, events = estimate.details.get("median"), estimate.details.get("events") or 0
        return {
            Heading("median", True): "–" if median is None else figure(median),
            Heading("events", True): f"{events:,.0f}",
        }

    def _draw_curves(self, axes: Axes, sets: Sequence[Figures]) -> None:
        draw_curves(axes, sets, self)
