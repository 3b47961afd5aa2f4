"""From a state to its figures, by the library's own parts. What was counted lately is remembered."""

import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from copy import replace
from functools import partial, reduce
from pathlib import PurePath
from threading import Lock

import numpy as np

from striate.arrays import Integers
from striate.counting.rows import RowBlock, outside
from striate.data.column import Column
from striate.data.derived import with_derived
from striate.data.labels import to_labels
from striate.data.preparing import prepare
from striate.data.storage import Value
from striate.data.table import Block, Table
from striate.dependence.analysis import Analysis
from striate.dependence.distortions import Distortion, distortions_of
from striate.dependence.influence import decisive, really_changed
from striate.dependence.selection import Selection
from striate.dependence.statistics import MAX_PAIRED_COLUMNS
from striate.dependence.stepwise import Choice, Step, Stepwise, changes, with_target
from striate.dependence.stripes import Stripes, stripes_of
from striate.errors import StriateError
from striate.exploration.result import Exploration
from striate.exploration.state import Filter, Found, Move, Setup, State, lasting, play
from striate.measures.evaluator import RuleEvaluator, read_target_again
from striate.options.table import TableOptions
from striate.runtime.progress import allow_stop
from striate.sampling.groupings import Grouping
from striate.subgroups.segments import Segments, measure_segments

_WAITING_SECONDS = 0.1


class Memo[Made]:
    """A few recent results. Unlike with functools' caches, threads that want the same one share the work."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._slots: dict[Hashable, tuple[Lock, list[Made]]] = {}

    def get(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._lock:
            making, made = self._slots[key] = self._slots.pop(key, (Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        while not making.acquire(timeout=_WAITING_SECONDS):
            allow_stop()
        try:
            if not made:
                made.append(make())
            return made[0]
        finally:
            making.release()

    def peek(self, key: Hashable) -> Made | None:
        slot = self._slots.get(key)
        return slot[1][0] if slot and slot[1] else None


class Engine:
    """The figures of any state on one table. `path` is the file that the table came from, if any.

    `labels` are a dataframe's own labels of its columns, which need not be text.
    """

    def __init__(self, table: Table, buckets: int, path: str | None, labels: Mapping[str, object]) -> None:
        self.labels = labels
        self.table, self.path, self.setup = table, path, Setup.of(table, buckets)
        self.name = PurePath(table.source.name).name
        # The first three may each hold a copy of the codes, and a Stepwise a figure for each pair of columns.
        self._typed, self._edited, self._active = Memo[Analysis](2), Memo[Analysis](2), Memo[Analysis](6)
        self._stepwises, self._choices = Memo[Stepwise](4), Memo[Choice](2000)
        self._stripes, self._distortions = Memo[Stripes](8), Memo[list[Distortion]](50)
        self._evaluators, self._selections = Memo[RuleEvaluator](2), Memo[Selection](8)
        self._segments, self._checksums = Memo[Segments](2), Memo[int](2)
        self._derived, self._values = Memo[list[Column]](2), Memo[dict[Value, int]](4)

    def typed(self, state: State) -> Analysis:
        """With the user's types, default buckets and all rows."""

        def make() -> Analysis:
            options = TableOptions(
                types=dict(state.types) or None, unit=state.unit, seed=self.table.options.seed
            )
            table = prepare(self.table, options) if state.types or state.unit is not None else self.table
            # The unit is looked for once, in all rows, so that a click on a stripe need not wait for that.
            return Analysis.of(table, self.setup.get("buckets")).with_unit()

        return self._typed.get((state.types, state.unit), make)

    def analysis(self, state: State) -> Analysis:
        def make() -> Analysis:
            edited = self._edited.get(state.buckets_key, lambda: self.typed(state).edited(state.edits))
            return edited.switched_off([entry.off for entry in state.filters])

        return self._active.get(state.rows_key, make)

    def stripes(self, state: State) -> Stripes:
        return self._stripes.get(state.stripes_key, lambda: stripes_of(self.analysis(state), state.focus))

    def stepwise(self, state: State) -> Stepwise:
        return self._stepwises.get(state.goal_key, lambda: _stepwise_of(self._offered(state), state))

    def _offered(self, state: State) -> Analysis:
        """As `select` has it: with a target, the unit is that target's own."""
        analysis = self.analysis(state)
        return analysis if state.target is None else replace(analysis, grouping=None)

    def choice(self, state: State) -> Choice:
        goal, choice = state.goal_key, Choice()
        for move in state.moves:
            choice = self._choices.get((goal, choice, move), lambda: play(self.stepwise(state), choice, move))  # noqa: B023
        return choice

    def distortions(self, state: State) -> list[Distortion]:
        """Those that `select` would report. None are looked for in too wide a table."""
        run = replace(state, moves=(*lasting(state.moves), Move("run")))

        def make() -> list[Distortion]:
            analysis, stepwise, target = self._offered(run), self.stepwise(run), run.target
            analysis = analysis if target is None else with_target(analysis, target)
            steps = stepwise.steps(self.choice(run))

            def choose(rest: Analysis) -> list[Step]:
                own = _stepwise_of(rest, run, stepwise.design.groupings)
                return own.steps(reduce(partial(play, own), run.moves, Choice()))

            return decisive(distortions_of(analysis, target, steps=steps), analysis, steps, target, choose)

        return [] if self.is_too_wide else self._distortions.get(run.selection_key, make)

    @property
    def is_too_wide(self) -> bool:
        return len(self.table.columns) > MAX_PAIRED_COLUMNS

    def suggestions(self, state: State) -> Iterator[Distortion]:
        """The distortions, each with what switching it off would do to the selection as it stands."""
        for one in self.distortions(state):
            without = state.with_filter(Filter(rule=one.rule, keep=False))
            enter, leave = self.changes(state, without)
            yield replace(one, enter=enter, leave=leave)

    def changes(self, before: State, after: State) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The columns that enter and that leave. Those that only take the place of their like come last."""
        steps = [self.stepwise(state).steps(self.choice(state)) for state in (before, after)]
        real = really_changed(*steps)
        enter, leave = (
            tuple(sorted(names, key=lambda name: name not in real))
            for names in changes(self.choice(before).selected, self.choice(after).selected)
        )
        return enter, leave

    def evaluator(self, state: State, found: Found) -> RuleEvaluator:
        """For the search's targets, among the rows that are active now."""

        def make() -> RuleEvaluator:
            searched = found.result.target_info
            target = read_target_again(self.typed(state).table, searched)
            if state.filters:
                target = replace(target, rows=outside(target.rows, [entry.off for entry in state.filters]))
            if not target.rows.count:
                raise StriateError("No active row has a target. Switch some rows on again.")
            return RuleEvaluator(searched, target)

        return self._evaluators.get((state.types, state.filters, found), make)

    def segments(self, state: State) -> Segments:
        """Of the subgroups as edited, among the active rows."""
        found = state.found
        assert found
        return self._segments.get(
            state.subgroups_key, lambda: measure_segments(self.evaluator(state, found), state.subgroups)
        )

    def checksum(self, state: State) -> int:
        """Of the table's codes. It tells that a saved result was made on other rows."""
        table = self.typed(state).table
        return self._checksums.get(state.types, lambda: table.blocks.reduce(partial(_checksum, table.slots)))

    def derived(self, state: State) -> list[Column]:
        """The parts of dates, and the tags, that a search would see."""
        return self._derived.get(
            state.types,
            lambda: [column for column in with_derived(self.typed(state).table).columns if column.derivation],
        )

    def value_sizes(self, state: State, name: str) -> dict[Value, int]:
        """The active rows with each value, also of those that the codes do not tell apart."""

        def make() -> dict[Value, int]:
            sizes = Counter[Value]()
            for own in self.analysis(state).rows.shards.reduce(partial(_value_sizes, name)):
                sizes.update(own)
            return sizes

        return self._values.get((state.filters, name), make)

    def selection(self, state: State) -> Selection:
        return self._selections.get(
            state.selection_key, lambda: Selection.of(self.stepwise(state), self.choice(state), notes=[])
        )

    def exported_columns(self, state: State) -> list[str]:
        """The selected ones, and the target, weights and counts, without which the rest would mean less."""
        if not (selected := self.selection(state).selected):
            raise StriateError("No column is selected. Select some first.")
        others = state.target, self.table.options.weights, self.table.options.counts
        return [*selected, *(name for name in others if name is not None)]

    def exploration(self, state: State, waits: bool = True) -> Exploration:
        """Unless it `waits`, it has the selection only if that has been made."""
        analysis = self.analysis(state)
        selection = self.selection(state) if waits else self._selections.peek(state.selection_key)
        return Exploration(
            rows=analysis.rows.count, notes=analysis.notes, selection=selection, state=state, setup=self.setup
        )


def _stepwise_of(analysis: Analysis, state: State, groupings: Sequence[Grouping] | None = None) -> Stepwise:
    analysis = analysis if state.target is None else analysis.with_derived(state.target)
    return Stepwise.of(analysis, state.target, state.method, groupings=groupings)


def _checksum(slots: Integers, block: Block) -> int:
    return sum(zlib.crc32(block.codes[slot]) for slot in slots)


def _value_sizes(name: str, shard: RowBlock) -> list[dict[Value, int]]:
    indices, levels = to_labels(shard.block.read([name]).column(0), name)
    sizes = np.bincount(indices[shard.is_active], minlength=len(levels)).tolist()
    return [{level: size for level, size in zip(levels, sizes, strict=True) if level is not None}]
