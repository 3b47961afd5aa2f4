"""Rows that make columns look dependent, such as those where a code stands for "no data"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from striate.dependence.analysis import Analysis
from striate.rules.rule import Rule


@dataclass(frozen=True)
class Distortion:
    """The `size` rows of `rule` stand apart from all others in the `columns`.

    `before` and `after` are the mean Cramér's V of all pairs of columns, with those rows and without.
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
        before, after = set(selected_before), set(selected_after)
        return replace(
            self,
            enter=tuple(name for name in selected_after if name not in before),
            leave=tuple(name for name in selected_before if name not in after),
        )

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
    """Strongest first, among the active rows. The target takes no part, and rows without one do not count."""
    raise NotImplementedError
