"""Selecting columns one step at a time, by any criterion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.dependence.analysis import Analysis
from striate.dependence.coverage import Coverage
from striate.dependence.relevance import Relevance
from striate.errors import StriateError
from striate.model import Model
from striate.options.selection import chosen_method
from striate.rules.rule import Rule
from striate.runtime.progress import report


@dataclass(frozen=True)
class Choice:
    """The columns selected so far, in order. Pinned ones are always among them, and banned ones never."""

    selected: tuple[str, ...] = ()
    pin: tuple[str, ...] = ()
    ban: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        selected = dict.fromkeys([*self.selected, *self.pin])
        object.__setattr__(self, "selected", tuple(name for name in selected if name not in self.ban))

    def adding(self, name: str) -> Choice:
        return Choice((*self.selected, name), self.pin, _without(self.ban, name))

    def removing(self, name: str) -> Choice:
        return Choice(_without(self.selected, name), _without(self.pin, name), self.ban)

    def pinning(self, name: str) -> Choice:
        return Choice(self.selected, (*_without(self.pin, name), name), _without(self.ban, name))

    def banning(self, name: str) -> Choice:
        return Choice(self.selected, _without(self.pin, name), (*_without(self.ban, name), name))

    def releasing(self, name: str) -> Choice:
        """Neither pinned nor banned any more."""
        return Choice(self.selected, _without(self.pin, name), _without(self.ban, name))


class Addition(NamedTuple):
    """A column that could be added. It `helps` if it brings something that no selected column has."""

    name: str
    gain: float
    helps: bool


class Step(Model):
    """A selected column, with its gain over those before it and the coverage so far.

    `stands_in_for` has the unselected columns that it represents better than any other does, closest first.
    """

    column: str
    gain: float
    coverage: float
    stands_in_for: tuple[str, ...]
    pinned: bool = False


class _SoFar(Protocol):
    """A criterion's running figures while columns are added. Arrays have an entry for each column."""

    is_copy: Mask

    @property
    def coverage(self) -> float: ...

    def gains(self) -> Floats: ...

    def helpful(self, free: Mask) -> Mask: ...

    def add(self, index: int) -> Floats:
        """Returns its cover of the columns that it stands in for, and 0 for the others."""


class _Criterion(Protocol):
    """What makes a set of columns good: `Coverage`, or `Relevance` to a target."""

    is_usable: Mask

    def start(self) -> _SoFar: ...

    def losses(self, selected: Sequence[int]) -> Floats:
        """The gain of each selected column over all the other selected ones."""


@dataclass(frozen=True, eq=False)
class Stepwise:
    """Adds columns to a `Choice`, or eliminates them, by the criterion of a `method`.

    It keeps what it has counted, so use one for as long as the analysis lasts. Its own `analysis` lacks the
    rows without a target.
    """

    analysis: Analysis
    target: str | None
    method: str
    _criterion: _Criterion

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        target: str | None = None,
        method: str | None = None,
        missing: str = "pairwise",
    ) -> Stepwise:
        method, pairwise = chosen_method(method, target), missing == "pairwise"
        if target is None:
            return cls(analysis, None, method, Coverage(analysis, pairwise))
        analysis = with_target(analysis, target)
        return cls(
            analysis, target, method, Relevance(analysis, pairwise, analysis.table.index_of(target), method)
        )

    def candidates(self, choice: Choice) -> list[Addition]:
        """The columns that could be added, best first."""
        so_far, names = self._after(choice), self.analysis.table.names
        ranked, gains, helps = _ranked(so_far, self._free(choice))
        return [Addition(names[index], float(gains[index]), bool(helps[index])) for index in ranked]

    def losses(self, choice: Choice) -> dict[str, float]:
        """What each selected column adds to all the other selected ones."""
        losses = self._criterion.losses(self._indices(choice.selected)).tolist() if choice.selected else []
        return dict(zip(choice.selected, losses, strict=True))

    def add_best(self, choice: Choice) -> Choice:
        """Unchanged if no column is left."""
        return self.run(choice, len(choice.selected) + 1)

    def eliminate(self, choice: Choice) -> Choice:
        """Without the least useful column that is not pinned; among equals, the one added last."""
        losses = self.losses(choice)
        loose = [name for name in reversed(choice.selected) if name not in choice.pin]
        return choice.removing(min(loose, key=lambda name: round(losses[name], 9))) if loose else choice

    def run(self, choice: Choice, k: int | None = None) -> Choice:
        """Add or eliminate until there are `k` columns. Without `k`, add as long as a column helps."""
        while k is not None and len(choice.selected) > max(k, len(choice.pin)):
            choice = self.eliminate(choice)
        so_far, free, names = self._after(choice), self._free(choice), self.analysis.table.names
        selected = list(choice.selected)
        while free.any() and (k is None or len(selected) < k):
            report("Selecting", len(selected), k or len(names))
            ranked, _, helps = _ranked(so_far, free)
            if k is None and not helps[ranked[0]]:
                break
            so_far.add(int(ranked[0]))
            free[ranked[0]] = False
            selected.append(names[ranked[0]])
        return replace(choice, selected=tuple(selected))

    def steps(self, choice: Choice) -> list[Step]:
        so_far, names = self._criterion.start(), self.analysis.table.names
        indices = self._indices(choice.selected)
        best, owners = np.zeros(len(names)), np.full(len(names), -1)
        figures = []
        for index in indices:
            gain, cover = float(so_far.gains()[index]), so_far.add(index)
            owners[cover > best], best = index, np.maximum(best, cover)
            figures.append((gain, so_far.coverage))
        owners[indices] = -1
        represented: dict[int, list[str]] = {index: [] for index in [*indices, -1]}
        for index in np.argsort(-best, kind="stable").tolist():
            represented[owners[index]].append(names[index])
        return [
            Step(
                column=names[index],
                gain=gain,
                coverage=coverage,
                stands_in_for=tuple(represented[index]),
                pinned=names[index] in choice.pin,
            )
            for index, (gain, coverage) in zip(indices, figures, strict=True)
        ]

    def _indices(self, names: Sequence[str]) -> list[int]:
        if self.target in names:
            raise StriateError(f"Column {self.target!r} is the target, so it cannot be selected.")
        return [self.analysis.table.index_of(name) for name in names]

    def _free(self, choice: Choice) -> Mask:
        free = self._criterion.is_usable.copy()
        free[[self.analysis.table.index_of(name) for name in (*choice.selected, *choice.ban)]] = False
        return free

    def _after(self, choice: Choice) -> _SoFar:
        so_far = self._criterion.start()
        for index in self._indices(choice.selected):
            so_far.add(index)
        return so_far


def with_target(analysis: Analysis, target: str) -> Analysis:
    """Without the rows whose target is missing."""
    partition = analysis.partition(target)
    unknown: list[Rule] = list(partition.rules[len(partition.groups) :])
    return analysis.switched_off([*analysis.off, *unknown]) if unknown else analysis


def selected_without(
    analysis: Analysis, rule: Rule, target: str | None, choose: Callable[[Analysis], Sequence[str]]
) -> Sequence[str]:
    """The columns that `choose` selects once the rule's rows are dropped: none, if the target stops varying."""
    rest = analysis.dropping(rule)
    return choose(rest) if target in (None, *rest.table.names) else []


def changes(before: Sequence[str], after: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns that have entered a selection, and those that have left it."""
    was, now = set(before), set(after)
    return tuple(name for name in after if name not in was), tuple(name for name in before if name not in now)


def _ranked(so_far: _SoFar, free: Mask) -> tuple[Integers, Floats, Mask]:
    """The free columns: those that help first and copies last, then by gain, then in the table's order."""
    helps = so_far.helpful(free)
    gains, indices = so_far.gains(), np.flatnonzero(free)
    return (
        indices[np.lexsort((-gains[indices].round(9), so_far.is_copy[indices], ~helps[indices]))],
        gains,
        helps,
    )


def _without(names: tuple[str, ...], unwanted: str) -> tuple[str, ...]:
    return tuple(name for name in names if name != unwanted)
