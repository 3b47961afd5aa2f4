"""How subgroups hold up on new rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

lazy from matplotlib.figure import Figure

from striate.arrays import Bits
from striate.counting.bitsets import to_bits
from striate.counting.rows import RowBlock
from striate.data.preparing import prepare
from striate.data.source import Source
from striate.data.storage import Value
from striate.data.table import Table
from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR
from striate.display.result import PlainResult
from striate.display.sheet import Cell, Heading, Remarked, Sheet, percent
from striate.errors import StriateError, listing
from striate.measures.finding import Finding, ShownTarget, TargetInfo
from striate.measures.losses import read_loss
from striate.measures.profiles import Profile, profiles
from striate.measures.target import Target, TargetColumn, TargetReader, outcome
from striate.options.table import TableOptions
from striate.rules.rule import Rule
from striate.subgroups.result import HeldOut, Subgroups
from striate.wording import count_of

_VERDICTS = {
    "holds": "it still differs from the overall figure in the same direction",
    "weaker": "it still differs, but by less than half as much",
    "gone": "it no longer differs as it did",
    "reversed": "it now differs in the other direction",
    "unclear": "there are too few rows in it, or outside it, to tell",
}
_MAX_PLOTTED = 30


@dataclass(frozen=True)
class CheckedSubgroup:
    """A subgroup's figures on the new rows that have a target, and `before` on those that were searched."""

    rule: Rule
    size: int
    profiles: tuple[Profile, ...]
    before: HeldOut

    @classmethod
    def of(cls, found: Finding, size: int, profiles: tuple[Profile, ...]) -> Self:
        return cls(found.rule, size, profiles, HeldOut(found.size, found.profiles))

    @property
    def mean(self) -> float | None:
        """The first target's rate or mean, if it has one."""
        return self.profiles[0].mean


@dataclass(frozen=True, repr=False, kw_only=True)
class Check(PlainResult):
    """The subgroups in their order. `question` has the overall figures of the new rows."""

    kind = "check"
    target_info: TargetInfo
    rows_before: int
    overall_before: tuple[Profile, ...]
    subgroups: tuple[CheckedSubgroup, ...]

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[CheckedSubgroup]:
        return iter(self.subgroups)

    def __getitem__(self, index: int) -> CheckedSubgroup:
        return self.subgroups[index]

    @property
    def verdicts(self) -> list[str | None]:
        """For each subgroup: holds, weaker, gone, reversed or unclear. None if it was not found by its mean."""
        return [self._verdict(subgroup) for subgroup in self]

    def _verdict(self, subgroup: CheckedSubgroup) -> str | None:
        target, before, now = self.target_info.sole_mean, subgroup.before.profiles[0], subgroup.profiles[0]
        usual, usual_before = target.overall.mean if target else None, self.overall_before[0].mean
        if usual is None or usual_before is None or before.mean is None or before.mean == usual_before:
            return None
        if self.target_info.measure == "quadratic":  # It may have been found by its spread.
            return None
        if now.interval is None or subgroup.size == self.rows:
            return "unclear"
        # The interval as shares of the earlier difference: 0 is the overall figure, and 1 no change.
        low, high = sorted((end - usual) / (before.mean - usual_before) for end in now.interval)
        if low > 0:
            return "holds" if high >= 0.5 else "weaker"
        return "reversed" if high < 0 else "gone" if high < 0.5 else "unclear"

    def _content(self) -> dict[str, Any]:
        return self.target_info.to_dict() | {
            "before": HeldOut(self.rows_before, self.overall_before).to_dict(),
            "subgroups": [
                subgroup.rule.to_dict()
                | HeldOut(subgroup.size, subgroup.profiles).to_dict()
                | {"verdict": verdict, "before": subgroup.before.to_dict()}
                for subgroup, verdict in zip(self, self.verdicts, strict=True)
            ],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        def figures(entry: Mapping[str, Any]) -> tuple[int, tuple[Profile, ...]]:
            return entry["size"], tuple(map(Profile.from_dict, entry["profiles"]))

        rows_before, overall_before = figures(stored["before"])
        return cls(
            rows=stored["rows"],
            notes=stored["notes"],
            target_info=TargetInfo.from_dict(stored),
            rows_before=rows_before,
            overall_before=overall_before,
            subgroups=tuple(
                CheckedSubgroup(Rule.from_dict(entry), *figures(entry), HeldOut(*figures(entry["before"])))
                for entry in stored["subgroups"]
            ),
        )

    def _records(self) -> dict[str, list[Any]]:
        records: dict[str, list[Any]] = {
            "text": [subgroup.rule.text for subgroup in self],
            "size": [subgroup.size for subgroup in self],
            "size_before": [subgroup.before.size for subgroup in self],
        }
        if not self.target_info.sole_mean:
            return records | {
                "difference": [self.target_info.difference(subgroup.profiles) for subgroup in self]
            }
        intervals = [subgroup.profiles[0].interval or (None, None) for subgroup in self]
        return records | {
            "mean": [subgroup.mean for subgroup in self],
            "mean_low": [low for low, _ in intervals],
            "mean_high": [high for _, high in intervals],
            "mean_before": [subgroup.before.profiles[0].mean for subgroup in self],
            "verdict": self.verdicts,
        }

    @property
    def _title(self) -> str:
        return f"How the subgroups for {self.target_info.label} hold up"

    def sheet(self) -> Sheet:
        target, verdicts = self.target_info.sole_mean, self.verdicts
        above = f"{count_of(self.rows, 'new row')}."
        headings = [Heading("#", True), Heading("subgroup"), Heading("rows", True)]
        headings += [Heading("share", True, True), Heading("was", True, True)]
        if target:
            noun = "rate" if target.column.kind == "binary" else "mean"
            above += f" Overall {noun}: {target.level(target.overall.mean)}, and before "
            above += f"{target.level(self.overall_before[0].mean)}."
            headings += [
                Heading(noun, True),
                Heading("was", True),
                Heading("95% interval", True, True),
                Heading(""),
            ]
        rows = []
        for rank, (subgroup, verdict) in enumerate(zip(self, verdicts, strict=True), 1):
            text: Cell = subgroup.rule.text
            if verdict is None and subgroup.size:
                text = Remarked(subgroup.rule.text, self.target_info.difference(subgroup.profiles))
            row = [str(rank), text, f"{subgroup.size:,}"]
            row += [percent(subgroup.size / self.rows), percent(subgroup.before.size / self.rows_before)]
            if target:
                interval = " to ".join(map(target.level, subgroup.profiles[0].interval or ())) or "–"
                before = subgroup.before.profiles[0].mean
                row += [target.level(subgroup.mean), target.level(before), interval, verdict or ""]
            rows.append(row)
        below = [
            f"{verdict.capitalize()}: {meaning}."
            for verdict, meaning in _VERDICTS.items()
            if verdict in verdicts
        ]
        return Sheet(
            self._title, [above], headings, rows, below if rows else ["The result lists no subgroup."]
        )

    def plot(self) -> Figure:
        """Each subgroup's rate or mean, now and before. For a target without one, its share of the rows."""
        shown, target = self.subgroups[:_MAX_PLOTTED], self.target_info.sole_mean
        figure = new_figure(9, 1.6 + 0.4 * len(shown))
        axes, places = figure.subplots(), range(len(shown))
        now: list[Any] = [group.mean if target else group.size / self.rows for group in shown]
        before: list[Any] = [
            group.before.profiles[0].mean if target else group.before.size / self.rows_before
            for group in shown
        ]
        axes.plot(before, places, "o", color="grey", fillstyle="none", markersize=9, label="before")
        axes.plot(now, places, "o", color=HIGH_COLOUR, label="new rows")
        if target:
            axes.axvline(
                self.overall_before[0].mean or 0, color="grey", linestyle=":", label="all rows before"
            )
            axes.axvline(target.overall.mean or 0, color="grey", linewidth=1, label="all new rows")
            for place, subgroup in enumerate(shown):
                if interval := subgroup.profiles[0].interval:
                    axes.hlines(place, *interval, color=HIGH_COLOUR)
        axes.set_yticks(places, [label(subgroup.rule.text) for subgroup in shown])
        axes.set_ylim(len(shown), -1)
        axes.set_xlabel(label(self.target_info.label) if target else "share of the rows")
        axes.spines[["top", "right"]].set_visible(False)
        figure.suptitle(label(self._title, 100))
        figure.legend(loc="outside lower right", ncols=4, frameon=False)
        return figure


# MERGED: Measure subgroups again, on new rows.


def target_names(target_info: TargetInfo) -> list[str]:
    if target_info.loss_of:
        return [target_info.loss_of["target"], target_info.loss_of["prediction"]]
    return [target.column.name for target in target_info.targets]


def check_subgroups(found: Subgroups, source: Source) -> Check | None:
    """None if the rows lack the target. Raises if they have it in a form that cannot be compared."""
    target_info, names = found.target_info, source.schema.names
    if not set(target_names(target_info)) <= set(names):
        return None
    weights = target_info.weights if target_info.weights in names else None
    where, drop_rows = (target_info.filters.get(option) for option in ("where", "drop_rows"))
    options = TableOptions(columns=[], weights=weights, where=where, drop_rows=drop_rows)
    table = prepare(source, options, target_names(target_info))
    target = _read_target(table, target_info)
    [rows], [overall] = profiles(target, target.rows, [()])

    rules = [subgroup.rule for subgroup in found]
    members = target.rows.shards.map(lambda shard: (shard, _members(shard, rules)))
    checked = []
    for place, subgroup in enumerate(found):
        shards = members.map(partial(_within, place))
        [size], [seen] = profiles(target, replace(target.rows, shards=shards), [()])
        checked.append(CheckedSubgroup.of(subgroup, size, seen))

    notes = [*table.row_notes, *target.notes]
    if weights != target_info.weights:
        notes.append(f"The new rows have no weights in {target_info.weights!r}, so all count the same.")
    now = tuple(map(ShownTarget, target.columns, overall, strict=False))
    return Check(
        rows=rows,
        notes=notes,
        target_info=replace(target_info, targets=now, weights=weights),
        rows_before=found.rows,
        overall_before=tuple(shown.overall for shown in target_info.targets),
        subgroups=tuple(checked),
    )


def _members(shard: RowBlock, rules: Sequence[Rule]) -> list[Bits]:
    part = shard.block.read(list(dict.fromkeys(name for rule in rules for name in rule.columns)))
    return [to_bits(rule.mask(part)) for rule in rules]


def _within(place: int, members: tuple[RowBlock, list[Bits]]) -> RowBlock:
    shard, bits = members
    return replace(shard, active=shard.active & bits[place])


def _read_target(table: Table, target_info: TargetInfo) -> Target:
    """With the classes and the positive class that it had, whichever of them these rows hold."""
    if target_info.loss_of:
        return _read_loss(table, target_info.loss_of, target_info.targets[0].column)
    columns = tuple(target.column for target in target_info.targets)
    types = dict(table.types)
    for column in columns:
        if column_type := types[column.name]:
            types[column.name] = column_type._replace(
                kind="numeric" if column.kind == "numeric" else "nominal"
            )
    reader = TargetReader(replace(table, types=types), [column.name for column in columns])
    for column, summary in zip(columns, reader.censuses, strict=True):
        if not summary.present:
            raise StriateError(f"The target {column.name!r} has no values.")
        if column.kind != "numeric":
            _check_classes(column, summary.ordered_levels)
    lacking = (
        "no target" if all(column.kind in ("binary", "numeric") for column in columns) else "no known target"
    )
    return reader.target(
        columns, lambda values: [outcome(*pair) for pair in zip(columns, values, strict=True)], lacking
    )


def _read_loss(table: Table, loss_of: Mapping[str, Any], column: TargetColumn) -> Target:
    """Unless it was named, the positive class was the rarer of two, and on these rows that may be the other."""
    name, prediction, loss = loss_of["target"], loss_of["prediction"], loss_of["loss"]
    levels = TargetReader(table, [name]).censuses[0].levels or ()
    for positive in (loss_of["positive"], *(levels if len(levels) == 2 else ())):
        target = read_loss(table, name, prediction, positive, loss)
        if target.columns[0].label == column.label:
            return target
    raise StriateError(f"These rows give {target.columns[0].label}, and not {column.label}.")


def _check_classes(column: TargetColumn, levels: Sequence[Value]) -> None:
    new = set(levels).difference(column.levels)
    # With only two classes known, a third is most likely one of them in another spelling.
    if len(new) == len(levels) or (new and len(column.levels) == 2):
        raise StriateError(
            f"The target {column.name!r} holds {listing(sorted(new))}, but its values were {listing(column.levels)}."
        )
