"""How subgroups hold up on new rows."""

from collections.abc import Iterator
from copy import replace
from typing import Any

lazy from matplotlib.figure import Figure

from striate.data.preparing import prepare
from striate.data.source import Source
from striate.display.figures import label, new_figure
from striate.display.rendering import HIGH_COLOUR
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Remarked, Sheet, percent
from striate.measures.estimate import Estimate
from striate.measures.evaluator import RuleEvaluator, read_target_again
from striate.measures.finding import TargetInfo
from striate.measures.profiles import Figures
from striate.model import Flattening
from striate.options.table import TableOptions
from striate.rules.rule import RuleModel
from striate.subgroups.result import Subgroups
from striate.wording import count_of

_VERDICTS = {
    "holds": "it still differs from the overall figure in the same direction",
    "weaker": "it still differs, but by less than half as much",
    "gone": "it no longer differs as it did",
    "reversed": "it now differs in the other direction",
    "unclear": "there are too few rows in it, or outside it, to tell",
}
_MAX_PLOTTED = 30


class CheckedSubgroup(RuleModel, Figures):
    """A subgroup's figures on the new rows that have a target, and `before` on those that were searched."""

    before: Figures


class Check(Result, Flattening):
    """The subgroups in their order. `target_info` has the overall figures of the new rows, `before` the old ones."""

    kind, flattened = "check", "target_info"
    target_info: TargetInfo
    before: Figures
    subgroups: tuple[CheckedSubgroup, ...]

    @property
    def overall(self) -> Estimate:
        """The figure of all rows used."""
        return self.target_info.overall

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[CheckedSubgroup]:  # type: ignore[override]
        return iter(self.subgroups)

    def __getitem__(self, index: int) -> CheckedSubgroup:
        return self.subgroups[index]

    @property
    def verdicts(self) -> list[str | None]:
        """For each subgroup: holds, weaker, gone, reversed or unclear. None if it was not found by its mean."""
        return [self._verdict(subgroup) for subgroup in self]

    def _verdict(self, subgroup: CheckedSubgroup) -> str | None:
        target, before, now = self.target_info.sole_mean, subgroup.before.profiles[0], subgroup.profiles[0]
        usual, usual_before = target.overall.mean if target else None, self.before.mean
        if usual is None or usual_before is None or before.mean is None or before.mean == usual_before:
            return None
        if self.target_info.measure_kind.sees_spread:
            return None
        if now.interval is None or subgroup.size == self.rows:
            return "unclear"
        # The interval as shares of the earlier difference: 0 is the overall figure, and 1 no change.
        low, high = sorted((end - usual) / (before.mean - usual_before) for end in now.interval)
        if low > 0:
            return "holds" if high >= 0.5 else "weaker"
        return "reversed" if high < 0 else "gone" if high < 0.5 else "unclear"

    def to_dict(self) -> dict[str, Any]:
        stored = super().to_dict()
        for subgroup, verdict in zip(stored["subgroups"], self.verdicts, strict=True):
            subgroup["verdict"] = verdict
        return stored

    def _records(self) -> dict[str, list[Any]]:
        records: dict[str, list[Any]] = {
            "text": [subgroup.text for subgroup in self],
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
            "mean_before": [subgroup.before.mean for subgroup in self],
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
            above += f" Overall {target.noun}: {target.level(target.overall.mean)}, and before "
            above += f"{target.level(self.before.mean)}."
            headings += [
                Heading(target.noun, True),
                Heading("was", True),
                Heading("95% interval", True, True),
                Heading(""),
            ]
        rows = []
        for rank, (subgroup, verdict) in enumerate(zip(self, verdicts, strict=True), 1):
            text: Cell = subgroup.text
            if verdict is None and subgroup.size:
                text = Remarked(subgroup.text, self.target_info.difference(subgroup.profiles))
            row = [str(rank), text, f"{subgroup.size:,}"]
            row += [percent(subgroup.size / self.rows), percent(subgroup.before.size / self.before.size)]
            if target:
                interval = " to ".join(map(target.level, subgroup.profiles[0].interval or ())) or "–"
                before = subgroup.before.mean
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
        axes, indices = figure.subplots(), range(len(shown))
        now: list[Any] = [group.mean if target else group.size / self.rows for group in shown]
        before: list[Any] = [
            group.before.mean if target else group.before.size / self.before.size for group in shown
        ]
        axes.plot(before, indices, "o", color="grey", fillstyle="none", markersize=9, label="before")
        axes.plot(now, indices, "o", color=HIGH_COLOUR, label="new rows")
        if target:
            axes.axvline(self.before.mean or 0, color="grey", linestyle=":", label="all rows before")
            axes.axvline(target.overall.mean or 0, color="grey", linewidth=1, label="all new rows")
            for index, subgroup in enumerate(shown):
                if interval := subgroup.profiles[0].interval:
                    axes.hlines(index, *interval, color=HIGH_COLOUR)
        axes.set_yticks(indices, [label(subgroup.text) for subgroup in shown])
        axes.set_ylim(len(shown), -1)
        axes.set_xlabel(label(self.target_info.label) if target else "share of the rows")
        axes.spines[["top", "right"]].set_visible(False)
        figure.suptitle(label(self._title, 100))
        figure.legend(loc="outside lower right", ncols=4, frameon=False)
        return figure


def check_subgroups(found: Subgroups, source: Source) -> Check | None:
    """None if the rows lack the target. Raises if they have it in a form that cannot be compared."""
    searched, names = found.target_info, source.schema.names
    if not set(searched.source_columns) <= set(names):
        return None
    weights = searched.weights if searched.weights in names else None
    counts = searched.counts if searched.counts in names else None
    where, drop_rows = searched.filters.get("where"), searched.filters.get("drop_rows")
    options = TableOptions(columns=[], weights=weights, counts=counts, where=where, drop_rows=drop_rows)
    table = prepare(source, options, searched.source_columns)
    evaluator = RuleEvaluator(
        replace(searched, weights=weights, counts=counts), read_target_again(table, searched)
    )
    measured = evaluator.measure([subgroup.rule for subgroup in found])

    notes = [*table.row_notes, *evaluator.target.notes]
    if weights != searched.weights:
        notes.append(f"The new rows have no weights in {searched.weights!r}, so all count the same.")
    return Check(
        rows=evaluator.overall.size,
        notes=notes,
        unit=evaluator.target.design.unit,
        target_info=evaluator.target_info,
        before=Figures(size=found.rows, profiles=tuple(shown.overall for shown in searched.targets)),
        subgroups=tuple(
            CheckedSubgroup(rule=old.rule, before=Figures(size=old.size, profiles=old.profiles), **dict(now))
            for old, now in zip(found, measured, strict=True)
        ),
    )
