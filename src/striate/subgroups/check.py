"""Rules measured on rows that did not choose them: a user's own rules, or found ones on new rows."""

from collections.abc import Iterator, Mapping
from copy import replace
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, model_validator
lazy from matplotlib.figure import Figure

from striate.data.joining import read_as_before
from striate.data.preparing import prepare
from striate.data.source import Source
from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet, p_value, percent
from striate.measures.estimate import Estimate
from striate.measures.evaluator import RuleEvaluator, read_target_again
from striate.measures.finding import TargetCells, TargetInfo, estimate_records
from striate.measures.profiles import Figures
from striate.model import Flattening, Model
from striate.options.table import TableOptions
from striate.rules.rule import Rule
from striate.rules.written import for_new_file
from striate.subgroups.result import Subgroups
from striate.wording import count_of
lazy from striate.subgroups.plot import Line, plot_lines

_VERDICTS = {
    "holds": "it still differs from the overall figure in the same direction",
    "weaker": "it still differs, but by less than half as much",
    "gone": "it no longer differs as it did",
    "reversed": "it now differs in the other direction",
    "unclear": "there are too few rows in it, or outside it, to tell",
}
_P = Heading("p", True)


class SqlRule(Model):
    """A rule that only SQL can say, such as one with OR."""

    text: str
    sql: str


def _any_rule(given: Any) -> Rule | SqlRule:
    if not isinstance(given, Mapping):
        return given if isinstance(given, Rule) else SqlRule.model_validate(given)
    return Rule.from_dict(given) if "conditions" in given else SqlRule.from_dict(given)


class Contribution(Model):
    """One condition of a rule: the figures of the rule `without` it, and of the rows that it alone has `excluded`.

    `p_value` tests the rule's rows against those excluded.
    """

    text: str
    without: Figures
    excluded: Figures
    p_value: float | None


class CheckedSubgroup(Flattening, Figures):
    """A rule's figures. One that was found has those on the rows that were searched, `before`.

    One that the user gave has a `p_value` against all other rows, and `p_adjusted` allows for all rules given.
    """

    flattened = "rule"
    rule: Annotated[Rule | SqlRule, PlainValidator(_any_rule), PlainSerializer(lambda rule: rule.to_dict())]
    before: Figures | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    contributions: tuple[Contribution, ...] = ()

    @property
    def text(self) -> str:
        return self.rule.text

    @property
    def sql(self) -> str:
        return self.rule.sql() if isinstance(self.rule, Rule) else self.rule.sql


class Check(Result, Flattening):
    """The rules in their order. `target_info` has the overall figures, and `before` those of the rows searched."""

    kind, flattened = "check", "target_info"
    target_info: TargetInfo
    before: Figures | None = None
    subgroups: tuple[CheckedSubgroup, ...]

    @model_validator(mode="after")
    def _check_before(self) -> Self:
        if any((subgroup.before is None) != (self.before is None) for subgroup in self):
            raise ValueError("Either all figures from before are there, or none.")
        return self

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
        """For each subgroup: holds, weaker, gone, reversed or unclear. None if it was not found by one figure."""
        return [self._verdict(subgroup) for subgroup in self]

    def _verdict(self, subgroup: CheckedSubgroup) -> str | None:
        if not (self.before and subgroup.before) or self.target_info.measure_kind.sees_spread:
            return None
        usual, usual_before = self.target_info.presentation.usual, self.before.estimate.value
        before, interval = subgroup.before.estimate.value, subgroup.estimate.interval
        if usual is None or usual_before is None or before is None or before == usual_before:
            return None
        if interval is None or subgroup.size == self.rows:
            return "unclear"
        # The interval as shares of the earlier difference: 0 is the overall figure, and 1 no change.
        low, high = sorted((end - usual) / (before - usual_before) for end in interval)
        if low > 0:
            return "holds" if high >= 0.5 else "weaker"
        return "reversed" if high < 0 else "gone" if high < 0.5 else "unclear"

    def to_dict(self) -> dict[str, Any]:
        stored = super().to_dict()
        for subgroup, verdict in zip(stored["subgroups"], self.verdicts, strict=True):
            subgroup["verdict"] = verdict
        return stored

    def _records(self) -> dict[str, list[Any]]:
        def columns(*names: str) -> dict[str, list[Any]]:
            return {name: [getattr(subgroup, name) for subgroup in self] for name in names}

        records, estimates = columns("text", "size"), estimate_records(self.subgroups, self.target_info)
        if self.before is None:
            return records | estimates | columns("p_value", "p_adjusted", "sql")
        earlier = [subgroup.before for subgroup in self if subgroup.before]
        records["size_before"] = [own.size for own in earlier]
        if self.target_info.sole_mean:
            records["mean"] = [subgroup.mean for subgroup in self]
            for end, name in enumerate(("mean_low", "mean_high")):
                records[name] = [subgroup.interval and subgroup.interval[end] for subgroup in self]
            records |= {"mean_before": [own.mean for own in earlier], "verdict": self.verdicts}
        return records | estimates

    @property
    def _title(self) -> str:
        label = self.target_info.presentation.label
        return f"How the subgroups for {label} hold up" if self.before else f"The given rules, for {label}"

    def sheet(self) -> Sheet:
        return self._sheet_against(self.before) if self.before else self._sheet_of_tests()

    def _sheet_of_tests(self) -> Sheet:
        wider = [own.without for subgroup in self for own in subgroup.contributions]
        cells, rows = TargetCells(self.target_info, self.rows, [*self, *wider]), []

        def row(number: str, text: str, figures: Figures, p: float | None) -> dict[Heading, Cell]:
            named = {Heading("#", True): number, Heading("rule"): cells.named(text, figures)}
            return named | cells.without_bar(figures) | {_P: p_value(p)}

        for number, subgroup in enumerate(self, 1):
            rows.append(row(str(number), subgroup.text, subgroup, subgroup.p_adjusted))
            rows += [
                row("", f"└ without {own.text}", own.without, own.p_value) for own in subgroup.contributions
            ]
        allowing = f", allowing for all {len(self):,} rules" if len(self) > 1 else ""
        below = [
            *cells.presentation.legend,
            f"p tests a rule's rows against all others{allowing}. It is too low if these rows suggested the rule.",
        ]
        if wider:
            below.append(
                "Without: the rule less one condition. Its p tests whether that condition makes a difference."
            )
        weighted = f", weighted by {self.target_info.weights}" if self.target_info.weights else ""
        return Sheet.of(
            self._title, [f"{count_of(self.rows, 'row')}{weighted}. {cells.overall}".strip()], rows, below
        )

    def _sheet_against(self, before: Figures) -> Sheet:
        cells, verdicts = TargetCells(self.target_info, self.rows, self.subgroups), self.verdicts
        shown, above, rows = cells.presentation, f"{count_of(self.rows, 'new row')}.", []
        if shown.usual is not None:
            now, then = (shown.level(own.value) for own in (self.overall, before.estimate))
            above += f" Overall {shown.noun}: {now}, and before {then}."
        for number, (subgroup, verdict) in enumerate(zip(self, verdicts, strict=True), 1):
            assert subgroup.before
            row = {Heading("#", True): str(number), Heading("subgroup"): cells.named(subgroup.text, subgroup)}
            row |= cells.sizes(subgroup) | {
                Heading("was", True, True): percent(subgroup.before.size / before.size)
            }
            if shown.usual is not None:
                row |= cells.level(subgroup) | cells.interval(subgroup)
                row |= {
                    Heading("was", True): shown.level(subgroup.before.estimate.value),
                    Heading(""): verdict or "",
                }
            rows.append(row)
        below = [
            f"{verdict.capitalize()}: {meaning}."
            for verdict, meaning in _VERDICTS.items()
            if verdict in verdicts
        ]
        return Sheet.of(self._title, [above], rows, below if rows else ["The result lists no subgroup."])

    def plot(self) -> Figure:
        lines = [Line(number, own.text, own, own.before) for number, own in enumerate(self, 1)]
        return plot_lines(self._title, self.target_info, self.rows, lines, "rules", self.before, "before")


def check_subgroups(found: Subgroups, source: Source) -> Check | None:
    """None if the rows lack the target. Raises if they have it in a form that cannot be compared."""
    searched, names = found.target_info, source.schema.names
    if not set(searched.source_columns) <= set(names):
        return None
    weights = searched.weights if searched.weights in names else None
    counts = searched.counts if searched.counts in names else None
    where, drop_rows = searched.filters.get("where"), searched.filters.get("drop_rows")
    options = TableOptions(columns=[], weights=weights, counts=counts, where=where, drop_rows=drop_rows)
    earlier = for_new_file(searched.written, searched.labels)
    source = read_as_before(source, {name: earlier[name] for name in searched.labels if name in names})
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
        before=searched.figures(found.rows),
        subgroups=tuple(
            CheckedSubgroup(
                rule=old.rule,
                before=Figures(size=old.size, profiles=old.profiles, estimate=old.estimate),
                **dict(now),
            )
            for old, now in zip(found, measured, strict=True)
        ),
    )
