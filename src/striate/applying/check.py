"""How subgroups hold up on new rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from striate.display.figures import label, new_figure
from striate.display.notebook import HIGH_COLOUR
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Remarked, Sheet, percent
from striate.measures.description import Question
from striate.measures.finding import Finding
from striate.measures.profiles import Profile
from striate.rules.rule import Rule
from striate.subgroups.result import HeldOut
from striate.wording import count_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VERDICTS = {
    "holds": "it still differs from the overall figure in the same direction",
    "weaker": "it still differs, but by less than half as much",
    "gone": "it no longer differs as it did",
    "reversed": "it now differs in the other direction",
    "unclear": "there are too few rows in it, or outside it, to tell",
}
_MOST_PLOTTED = 30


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
class Check(Result):
    """The subgroups in their order. `question` has the overall figures of the new rows."""

    kind = "check"
    question: Question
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
        target, before, now = self.question.sole_mean, subgroup.before.profiles[0], subgroup.profiles[0]
        usual, usual_before = target.overall.mean if target else None, self.overall_before[0].mean
        if usual is None or usual_before is None or before.mean is None or before.mean == usual_before:
            return None
        if self.question.measure == "quadratic":  # It may have been found by its spread.
            return None
        if now.interval is None or subgroup.size == self.rows:
            return "unclear"
        # The interval as shares of the earlier difference: 0 is the overall figure, and 1 no change.
        low, high = sorted((end - usual) / (before.mean - usual_before) for end in now.interval)
        if low > 0:
            return "holds" if high >= 0.5 else "weaker"
        return "reversed" if high < 0 else "gone" if high < 0.5 else "unclear"

    def _content(self) -> dict[str, Any]:
        return self.question.to_dict() | {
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
            question=Question.from_dict(stored),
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
        if not self.question.sole_mean:
            return records | {
                "difference": [self.question.difference(subgroup.profiles) for subgroup in self]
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
        return f"How the subgroups for {self.question.label} hold up"

    def sheet(self) -> Sheet:
        target, verdicts = self.question.sole_mean, self.verdicts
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
                text = Remarked(subgroup.rule.text, self.question.difference(subgroup.profiles))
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

    def plot(self) -> "Figure":
        """Each subgroup's rate or mean, now and before. For a target without one, its share of the rows."""
        shown, target = self.subgroups[:_MOST_PLOTTED], self.question.sole_mean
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
        axes.set_xlabel(label(self.question.label) if target else "share of the rows")
        axes.spines[["top", "right"]].set_visible(False)
        figure.suptitle(label(self._title, 100))
        figure.legend(loc="outside lower right", ncols=4, frameon=False)
        return figure
