"""The result of `find`."""

from collections.abc import Iterator, Mapping
from copy import replace
from typing import Any, overload

lazy from matplotlib.figure import Figure

from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet, figure, p_value, percent
from striate.errors import StriateError
from striate.measures.estimate import Estimate
from striate.measures.finding import Finding, TargetCells, TargetInfo, estimate_records
from striate.measures.profiles import Figures
from striate.model import Flattening
from striate.options.search import USUAL_MIN_SHARE
from striate.rules.rule import Rule
from striate.subgroups.segments import EVERYONE_ELSE, Part, Segments, parts_for, segments_of
from striate.wording import count_of
lazy from striate.rules.rule import rules_sql
lazy from striate.subgroups.plot import Line, plot_lines

_PLAIN_FIELDS = ("p_adjusted", "p_method", "gain", "new_rows")


class Subgroup(Finding):
    """One listed rule. `p_adjusted` allows for the whole search, and comes from a "bound" or from "shuffles".

    In a distinct ranking, `gain` is the share of the target's variance that the subgroup explains beyond
    those before it, and `new_rows` counts its rows that are in none of them.
    """

    p_adjusted: float | None = None
    p_method: str | None = None
    gain: float | None = None
    new_rows: int | None = None
    holdout: Figures | None = None


class Subgroups(Result, Flattening):
    """The subgroups found, best first. Iterate over it, index it, or slice it.

    `rows` and all figures outside `holdout` are those of the rows that were searched. `settings` holds
    the options that shaped the search. `proof` tells what an exact search established.

    A subgroup's gain and test rest on those before it, so in a slice it keeps its number. `sliced` has those
    numbers, and `skipped` the rules before the last of them that the slice leaves out.
    """

    kind, flattened = "subgroups", "target_info"
    target_info: TargetInfo
    settings: Mapping[str, Any]
    subgroups: tuple[Subgroup, ...]
    holdout: Figures | None = None
    proof: Mapping[str, Any] | None = None
    parts: tuple[Part, ...] = ()
    sliced: tuple[int, ...] | None = None
    skipped: Mapping[int, Rule] = {}

    @property
    def overall(self) -> Estimate:
        """The figure of all rows used."""
        return self.target_info.overall

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[Subgroup]:  # type: ignore[override]
        return iter(self.subgroups)

    @overload
    def __getitem__(self, index: int) -> Subgroup: ...
    @overload
    def __getitem__(self, index: slice) -> Subgroups: ...
    def __getitem__(self, index: int | slice) -> Subgroup | Subgroups:
        if not isinstance(index, slice):
            return self.subgroups[index]
        numbers = self.numbers[index]
        if numbers == self.numbers:
            return self
        last, rules = max(numbers, default=0), self._rules
        return replace(
            self,
            subgroups=self.subgroups[index],
            parts=tuple(part for part in self.parts if part.last_needed <= last),
            sliced=numbers,
            skipped={number: rules[number] for number in sorted({*range(1, last)} - {*numbers})},
        )

    @property
    def numbers(self) -> tuple[int, ...]:
        """Each subgroup's number in the list that was found, from 1."""
        return tuple(range(1, len(self) + 1)) if self.sliced is None else self.sliced

    @property
    def _rules(self) -> dict[int, Rule]:
        return dict(self.skipped) | {number: own.rule for number, own in zip(self.numbers, self, strict=True)}

    @property
    def segments(self) -> Segments:
        """The same rules made disjoint, and last everyone else. A slice has those up to its last subgroup."""
        if not self.parts:
            raise StriateError("This result was saved by a release without segments. Run `find` again.")
        segmented = self.parts[-1].last_needed
        notes = [f"Only the first {segmented} subgroups have segments."] * (len(self._rules) > segmented)
        return Segments(
            rows=self.rows,
            notes=[*self.notes, *notes],
            unit=self.unit,
            target_info=self.target_info,
            segments=tuple(segments_of(self.parts, self._rules)),
        )

    def sql(self, dialect: str = "duckdb") -> str:
        """One CASE that gives each row the `text` of its segment."""
        rules = self._rules
        order = [part.number for part in parts_for(self.parts, len(rules))] if self.parts else sorted(rules)
        return rules_sql([rules[number] for number in order if number], EVERYONE_ELSE, dialect)

    def to_dict(self) -> dict[str, Any]:
        segments = [segment.to_dict() for segment in self.segments] if self.parts else None
        return super().to_dict() | {"segments": segments}

    def _records(self) -> dict[str, list[Any]]:
        records = Finding.records(self.subgroups, self.target_info)
        records |= {name: [getattr(subgroup, name) for subgroup in self] for name in _PLAIN_FIELDS}
        if self.holdout:
            held_out = [subgroup.holdout for subgroup in self if subgroup.holdout]
            records["holdout_size"] = [figures.size for figures in held_out]
            records["holdout_mean"] = [figures.mean for figures in held_out]
            records["holdout_estimate"] = [figures.estimate.value for figures in held_out]
        return records | estimate_records(self.subgroups, self.target_info)

    @property
    def _title(self) -> str:
        return self.target_info.presentation.title(self.settings["direction"])

    @property
    def _rest(self) -> tuple[str, Part] | None:
        """The rows in no subgroup, with their name, if there are any and they were measured."""
        count = len(self._rules)
        if not self.parts or (rest := parts_for(self.parts, count)[-1]).last_needed < count or not rest.size:
            return None
        return f"in none of #1 to #{count}" if self.skipped else EVERYONE_ELSE, rest

    def sheet(self) -> Sheet:
        rest = self._rest
        cells = TargetCells(self.target_info, self.rows, [*self, *(rest[1:] if rest else ())])
        above = [
            self.target_info.what_was_read(self.rows),
            f"{cells.overall} Measure: {self.target_info.measure}.".strip(),
        ]
        if not self.subgroups:
            return Sheet(self._title, above, below=_why_empty(self))
        rows = [
            {Heading("#", True): str(number), **_figures(self, cells, own.text, own), **_evidence(own)}
            for number, own in zip(self.numbers, self, strict=True)
        ]
        if rest:
            rows.append(_figures(self, cells, *rest))
        return Sheet.of(self._title, above, rows, _explanations(self))

    def plot(self) -> Figure:
        if not self.subgroups:
            return plot_lines(f"{self._title}\n{_why_empty(self)[0]}", self.target_info, self.rows, [])
        lines = [
            Line(number, own.text, own, own.holdout) for number, own in zip(self.numbers, self, strict=True)
        ]
        if rest := self._rest:
            lines.append(Line(None, *rest, rest[1].holdout))
        return plot_lines(self._title, self.target_info, self.rows, lines, "subgroups", self.holdout)


def _figures(found: Subgroups, cells: TargetCells, text: str, own: Subgroup | Part) -> dict[Heading, Cell]:
    """With held-out rows, the interval is theirs, and stands beside their figure."""
    row = {Heading("subgroup"): cells.named(text, own), **cells.sizes(own), **cells.level(own)}
    if own.holdout and cells.presentation.usual is not None:
        row[Heading("held out", True)] = cells.presentation.level(own.holdout.estimate.value)
    elif own.holdout:
        row[Heading("held out")] = _held_out_info(found).difference(own.holdout.profiles) or "–"
    return row | cells.interval(own.holdout or own) | cells.further(own) | cells.bar(own)


def _evidence(subgroup: Subgroup) -> dict[Heading, Cell]:
    cells: dict[Heading, Cell] = {}
    if subgroup.gain is not None:
        cells[Heading("adds", True, True)] = percent(subgroup.gain)
    else:
        cells[Heading("quality", True, True)] = figure(subgroup.quality, 4)
    if subgroup.p_adjusted is not None:
        cells[Heading("p", True, True)] = p_value(subgroup.p_adjusted)
    return cells


def _held_out_info(found: Subgroups) -> TargetInfo:
    """With the overall figures of the held-out rows, which their subgroups are to be compared with."""
    assert found.holdout
    targets = zip(found.target_info.targets, found.holdout.profiles, strict=True)
    return replace(
        found.target_info, targets=tuple(replace(shown, overall=unseen) for shown, unseen in targets)
    )


def _why_empty(found: Subgroups) -> list[str]:
    """It claims only what was searched."""
    if found.sliced is not None:
        return ["This slice of the list holds no subgroup."]
    settings, (more, less) = found.settings, found.target_info.presentation.comparatives
    size, direction = settings["min_size"] or USUAL_MIN_SHARE, settings["direction"]
    rows = count_of(size, "row") if isinstance(size, int) else f"{100 * size:g}% of the rows"
    way = {"higher": f"in which it is {more}", "lower": f"in which it is {less}"}.get(
        direction, "that differs"
    )
    lines = [
        f"Nothing stands out: among rules of up to {count_of(settings['depth'], 'condition')} and at least {rows}, "
        f"the search found none {way}{' by more than chance would give' if settings['alpha'] else ''}.",
        "That does not rule out a faint difference, a smaller group or a longer rule.",
    ]
    if other := {"higher": less, "lower": more}.get(direction):
        lines.append(f"To look for where it is {other}, set `direction`.")
    return [*lines, found.proof["text"]] if found.proof else lines


def _explanations(found: Subgroups) -> list[str]:
    presentation, settings = found.target_info.presentation, found.settings
    lines = list(presentation.legend)
    if found[0].gain is not None:
        explained = percent(sum(subgroup.gain or 0 for subgroup in found))
        lines.append(
            f"Subgroups may overlap. Each adds to what those before it explain: together, {explained} of the variance."
            if len(found) > 1
            else f"The subgroup {'adds' if found.sliced else 'explains'} {explained} of the variance."
        )
    is_short = found.sliced is None and len(found) < settings["top"]
    if settings["alpha"]:
        ending = " The search found nothing else." if is_short and settings["ranking"] == "distinct" else ""
        subject = "All are" if len(found) > 1 else "It is"
        lines.append(
            f"{subject} significant at {100 * settings['alpha']:g}%, allowing for the whole search.{ending}"
        )
    if is_short and settings["ranking"] == "quality" and settings["prune"]:
        lines.append("Rules that differ only in needless conditions count as one, unless `prune` is off.")
    if found.holdout:
        has_figure, unseen = presentation.usual is not None, count_of(found.holdout.size, "row")
        usual = f" (overall {presentation.noun} {presentation.level(found.holdout.estimate.value)})"
        lines.append(
            f"The held-out figures{' and intervals' * has_figure} come from {unseen} that the search never "
            f"saw{usual * has_figure}; all others from the rows searched."
        )
    if found.proof:
        lines.append(found.proof["text"])
    return lines
