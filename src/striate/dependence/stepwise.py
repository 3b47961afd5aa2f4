"""Selecting columns one step at a time, by any criterion."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from typing import NamedTuple, Protocol

import numpy as np

from striate.arrays import Floats, Integers, Mask
from striate.counting.rows import Rows
from striate.dependence.analysis import Analysis
from striate.dependence.coverage import Coverage
from striate.dependence.directions import Bucket, Direction, directions_of, read_active
from striate.dependence.grouping import grouped_for
from striate.dependence.relevance import Relevance
from striate.dependence.shuffles import Shuffles
from striate.errors import StriateError
from striate.measures.estimate import Estimate
from striate.measures.problem import MEASURES, Problem
from striate.model import Model
from striate.options.selection import chosen_method
from striate.rules.rule import Rule
from striate.runtime.progress import report
from striate.sampling.design import Design
from striate.sampling.groupings import Grouping
from striate.subgroups.leaks import leak_notes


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

    `part` names what counts of a column of dates or tags, such as its weekday, if that is not the whole of it.
    `stands_in_for` has the unselected columns that are like it, and more so than like any other, closest first.
    `makes_needless` has those that are unlike it, yet tell little of the target once it is known.
    With a target, `buckets` hold the rate or mean of `label`, and `overall` that of all rows.
    """

    column: str
    gain: float
    coverage: float
    stands_in_for: tuple[str, ...]
    pinned: bool = False
    part: str | None = None
    makes_needless: tuple[str, ...] = ()
    label: str | None = None
    overall: Estimate | None = None
    buckets: tuple[Bucket, ...] = ()

    @property
    def name(self) -> str:
        return self.part or self.column

    @property
    def direction(self) -> Direction | None:
        return Direction(self.name, self.label or "", self.overall, self.buckets) if self.overall else None


class _SoFar(Protocol):
    """A criterion's running figures while columns are added. Arrays have an entry for each column."""

    is_copy: Mask

    @property
    def coverage(self) -> float: ...

    def gains(self) -> Floats: ...

    def helpful(self, free: Mask) -> Mask: ...

    def add(self, index: int) -> tuple[Floats, Mask]:
        """Returns its cover of the columns that it makes needless, 0 for the others, and which are like it."""


class _Criterion(Protocol):
    """What makes a set of columns good: `Coverage`, or `Relevance` to a target."""

    is_usable: Mask

    def start(self) -> _SoFar: ...

    def copies(self, index: int) -> Mask:
        """The columns that hold nothing but what this one holds."""

    def losses(self, selected: Sequence[int]) -> Floats:
        """The gain of each selected column over all the other selected ones."""


@dataclass(frozen=True, eq=False)
class Stepwise:
    """Adds columns to a `Choice`, or eliminates them, by the criterion of a `method`.

    It keeps what it has counted, so use one for as long as the analysis lasts. Its own `analysis` lacks the
    rows without a target, and has the many values of a column grouped by it. `design` is that of the target.
    """

    analysis: Analysis
    target: str | None
    method: str
    _criterion: _Criterion
    design: Design = field(default_factory=Design)

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        target: str | None = None,
        method: str | None = None,
        missing: str = "pairwise",
        groupings: Sequence[Grouping] | None = None,
    ) -> Stepwise:
        """`groupings` are the ways in which rows may belong together, if they need not be looked for."""
        method, pairwise = chosen_method(method, target), missing == "pairwise"
        if target is None:
            return cls(analysis, None, method, Coverage(analysis, pairwise))
        analysis = with_target(analysis, target)
        shuffles = Shuffles.of(analysis, analysis.table.index_of(target), groupings)
        if (grouped := grouped_for(shuffles)).table is analysis.table:
            shuffles = replace(shuffles, analysis=grouped)
        else:
            shuffles = Shuffles.of(grouped, shuffles.target, shuffles.groupings)
        return cls(grouped, target, method, Relevance(shuffles, pairwise, method), shuffles.design)

    def directions(self, names: Sequence[str]) -> list[Direction]:
        """For each of these columns, the target's figure in each bucket. Empty without a target."""
        if self.target is None:
            return []
        return directions_of(self.analysis, self.target, names, self.design.groupings)

    def explained(self, choice: Choice) -> list[Step]:
        """The `steps`, with the target's figure in the buckets of each."""
        steps = self.steps(choice)
        return [
            copy.replace(step, label=own.label, overall=own.overall, buckets=tuple(own.buckets))
            for step, own in zip(steps, self.directions(choice.selected), strict=False)
        ] or steps

    def leak_notes(self, steps: Sequence[Step]) -> list[str]:
        """On those of the steps' columns, and of the columns like them, that all but determine the target."""
        if self.target is None or not steps:
            return []
        names = {name for step in steps for name in (step.name, *step.stands_in_for)}
        table = self.analysis.table
        if not (read := read_active(self.analysis, self.target)):
            return []
        read = replace(read, rows=Rows(table.without(set(table.names) - names), read.rows.shards))
        kind = next(kind for kind in MEASURES.values() if kind.fits(read))
        return leak_notes(Problem.of(read, kind.fit(read)))

    def sources(self, names: Sequence[str]) -> list[str]:
        """The table's own columns behind these, some of which may be parts of one."""
        return list(dict.fromkeys(self.analysis.partition(name).column.source for name in names))

    def choice(self, start: Sequence[str] = (), pin: Sequence[str] = (), ban: Sequence[str] = ()) -> Choice:
        """From the names of columns, or of their parts. Names that are not on offer are passed over.

        A ban holds for all parts of a column. To take a column of tags is to take its best tag.
        """
        columns = self.analysis.table.columns
        banned = tuple(own.name for own in columns if own.name in ban or own.source in ban)

        def taken(names: Sequence[str]) -> Iterator[str]:
            for name in names:
                parts = [own.name for own in columns if name in (own.name, own.source)]
                if name in parts:
                    yield name
                elif parts:
                    ranked = (one.name for one in self.candidates(Choice(ban=banned)) if one.name in parts)
                    yield from islice(ranked, 1)

        return Choice(tuple(taken(start)), tuple(taken(pin)), banned)

    def candidates(self, choice: Choice) -> list[Addition]:
        """The columns that could be added, best first."""
        so_far, names = self._after(choice), self.analysis.table.names
        ranked, gains, helps = _ranked(so_far, self._free(choice))
        return [Addition(names[index], self._shown(gains[index]), bool(helps[index])) for index in ranked]

    def losses(self, choice: Choice) -> dict[str, float]:
        """What each selected column adds to all the other selected ones."""
        losses = self._criterion.losses(self._indices(choice.selected)).tolist() if choice.selected else []
        return dict(zip(choice.selected, losses, strict=True))

    def add_best(self, choice: Choice) -> Choice:
        """Unchanged if no column is left."""
        return self.run(choice, len(self.sources(choice.selected)) + 1)

    def eliminate(self, choice: Choice) -> Choice:
        """Without the least useful column that is not pinned: a copy first, and among equals the one added last."""
        if not (loose := [name for name in reversed(choice.selected) if name not in choice.pin]):
            return choice
        losses, indices = self.losses(choice), self._indices(choice.selected)
        holders = np.sum([self._criterion.copies(index)[indices] for index in indices], axis=0)
        copies = set(compress(choice.selected, holders > 1))
        return choice.removing(min(loose, key=lambda name: (name not in copies, round(losses[name], 9))))

    def settle(self, choice: Choice) -> Choice:
        """Add while a column helps. If a selected one does not, choose anew among the selected ones first.

        Each column of the outcome helps those before it, so to settle it again changes nothing.
        """
        pinned = replace(choice, selected=tuple(name for name in choice.selected if name in choice.pin))
        so_far, free = self._after(pinned), self._free(pinned)
        for index in self._indices([name for name in choice.selected if name not in choice.pin]):
            if not so_far.helpful(free)[index]:
                return self.run(self._grown(pinned, None, self._free(pinned) & ~self._free(choice)))
            so_far.add(index)
            free[index] = False
        return self.run(choice)

    def run(self, choice: Choice, k: int | None = None) -> Choice:
        """Add or eliminate until there are `k` columns. Without `k`, add as long as a column helps.

        The parts of one column count once.
        """
        while k is not None and len(self.sources(choice.selected)) > max(k, len(self.sources(choice.pin))):
            choice = self.eliminate(choice)
        return self._grown(choice, k, self._free(choice))

    def _grown(self, choice: Choice, k: int | None, among: Mask) -> Choice:
        so_far, free, columns = self._after(choice), self._free(choice), self.analysis.table.columns
        selected, sources, among = list(choice.selected), set(self.sources(choice.selected)), among & free
        while among.any() and (k is None or len(sources) < k):
            report("Selecting", len(selected), k or len(columns))
            ranked, _, helps = _ranked(so_far, free)
            best = int(ranked[among[ranked]][0])
            if k is None and not helps[best]:
                break
            among[best] = False
            if helps[best] or columns[best].source not in sources:
                so_far.add(best)
                free[best] = False
                selected.append(columns[best].name)
                sources.add(columns[best].source)
        return replace(choice, selected=tuple(selected))

    def steps(self, choice: Choice) -> list[Step]:
        so_far, names = self._criterion.start(), self.analysis.table.names
        indices, columns = self._indices(choice.selected), self.analysis.table.columns
        best, owners = np.zeros(len(names)), np.full(len(names), -1)
        figures = []
        for done, index in enumerate(indices):
            report("Measuring the selection", done, len(indices))
            gain, (cover, is_alike) = self._shown(so_far.gains()[index]), so_far.add(index)
            claims = cover + 2 * is_alike  # A column that is alike has the better claim.
            owners[claims > best], best = index, np.maximum(best, claims)
            figures.append((gain, so_far.coverage))
        owners[indices] = -1
        represented = defaultdict[tuple[int, bool], list[str]](list)
        for index in np.argsort(-best, kind="stable").tolist():
            represented[owners[index], best[index] >= 2].append(names[index])
        return [
            Step(
                column=columns[index].source,
                part=names[index] if columns[index].derivation else None,
                gain=gain,
                coverage=coverage,
                stands_in_for=tuple(represented[index, True]),
                makes_needless=tuple(represented[index, False]),
                pinned=names[index] in choice.pin,
            )
            for index, (gain, coverage) in zip(indices, figures, strict=True)
        ]

    def _shown(self, gain: float) -> float:
        """No information is below 0, though chance may put its estimate there. That of mRMR is a difference."""
        return float(gain if self.method == "mrmr" else max(gain, 0))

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
        for done, index in enumerate(self._indices(choice.selected)):
            report("Measuring the selection", done, len(choice.selected))
            so_far.add(index)
        return so_far


def with_target(analysis: Analysis, target: str) -> Analysis:
    """Without the rows whose target is missing."""
    partition = analysis.partition(target)
    unknown: list[Rule] = list(partition.rules[len(partition.groups) :])
    return analysis.switched_off([*analysis.off, *unknown]) if unknown else analysis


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
