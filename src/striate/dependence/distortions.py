"""Rows that make columns look dependent, such as those where a code stands for "no data"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from striate.counting.contingency import effective_unit
from striate.counting.rows import Rows
from striate.counting.sampling import sampled
from striate.dependence.analysis import Analysis
from striate.dependence.leads import LEAST_ROWS, Scene
from striate.dependence.pairs import MOST_PAIRED_COLUMNS, dependence_without
from striate.dependence.points import plain_rule
from striate.dependence.stepwise import changes, with_target
from striate.dependence.suspects import SAME_ROWS, Suspect, best_suspect, overlap
from striate.rules.rule import Rule
from striate.rules.selectors import Pattern

MOST_DISTORTIONS = 3
_SAMPLE_ROWS = 1 << 14
_MOST_SET_ASIDE = 0.5


@dataclass(frozen=True)
class Distortion:
    """The `size` rows of `rule` stand apart from all others in the `columns`.

    `before` is the mean Cramér's V of all pairs of columns, and `after` what is left of it without those rows.
    `enter` and `leave` are the columns that a selection would gain and lose without them.
    """

    rule: Rule
    size: int
    columns: tuple[str, ...]
    before: float
    after: float
    enter: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.rule.text

    @property
    def sql(self) -> str:
        return self.rule.sql()

    @property
    def share(self) -> float:
        """How much of the table's dependence the rows account for."""
        return 1 - self.after / self.before

    def with_changes(self, selected_before: Sequence[str], selected_after: Sequence[str]) -> "Distortion":
        enter, leave = changes(selected_before, selected_after)
        return replace(self, enter=enter, leave=leave)

    def to_dict(self) -> dict[str, Any]:
        figures = {"size": self.size, "share": self.share, "before": self.before, "after": self.after}
        names = {"columns": list(self.columns), "enter": list(self.enter), "leave": list(self.leave)}
        return self.rule.to_dict() | figures | names

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Distortion":
        columns, enter, leave = (tuple(stored[key]) for key in ("columns", "enter", "leave"))
        return cls(
            Rule.from_dict(stored), stored["size"], columns, stored["before"], stored["after"], enter, leave
        )


def distortions_of(
    analysis: Analysis, target: str | None = None, missing: str = "pairwise"
) -> list[Distortion]:
    """Strongest first, among the active rows. The target takes no part, and rows without one do not count.

    Each is searched for in a sample, without the rows of earlier ones, and then measured alone on all rows.
    """
    analysis = analysis if target is None else with_target(analysis, target)
    table = analysis.table.without([] if target is None else [target])
    if not 2 <= len(table.columns) <= MOST_PAIRED_COLUMNS or analysis.rows.count < 2 * LEAST_ROWS:
        return []
    rows, pairwise = Rows(table, analysis.rows.shards), missing == "pairwise"
    folding = analysis.folding[[analysis.table.place(name) for name in table.names]]
    sample = sampled(rows, _SAMPLE_ROWS, table.options.seed)
    suspects: list[Suspect] = []

    def is_new(pattern: Pattern) -> bool:
        return all(overlap(rows, pattern, earlier.pattern) < SAME_ROWS for earlier in suspects)

    for _ in range(MOST_DISTORTIONS):
        if not (suspect := best_suspect(Scene(sample, folding, effective_unit(sample), pairwise), is_new)):
            break
        suspects.append(suspect)
        # Without most of the rows, too few would be left to show another.
        if suspect.size <= _MOST_SET_ASIDE * sample.count:
            sample = sample.outside([suspect.pattern])

    if not suspects:
        return []
    before, *afters = dependence_without(
        rows, [rows.outside([one.pattern]) for one in suspects], folding, pairwise
    )
    found = [
        Distortion(
            plain_rule(table, pattern),
            int(rows.sizes([pattern])[0]),
            tuple(table.columns[place].name for place in apart),
            before,
            after,
        )
        for (pattern, apart, *_), after in zip(suspects, afters, strict=True)
        if after < before
    ]
    return sorted(found, key=lambda distortion: distortion.after)
