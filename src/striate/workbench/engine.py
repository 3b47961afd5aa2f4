"""From a state to its figures, by the library's own parts. What was counted lately is remembered."""

from collections.abc import Callable, Hashable
from copy import replace
from pathlib import PurePath
from threading import Lock

from striate.counting.rows import outside
from striate.data.preparing import prepare
from striate.data.table import Table
from striate.dependence.analysis import Analysis
from striate.dependence.distortions import Distortion, distortions_of
from striate.dependence.selection import Selection
from striate.dependence.stepwise import Choice, Stepwise
from striate.dependence.stripes import Stripes, stripes_of
from striate.errors import StriateError
from striate.exploration.result import Exploration
from striate.exploration.state import Filter, Found, Setup, State, play
from striate.measures.evaluator import RuleEvaluator, read_target_again
from striate.options.table import TableOptions
from striate.rules.rule import Rule


class Memo[Value]:
    """A few recent results. Unlike with functools' caches, threads that want the same one share the work."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._slots: dict[Hashable, tuple[Lock, list[Value]]] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            making, made = self._slots[key] = self._slots.pop(key, (Lock(), []))
            if len(self._slots) > self._size:
                del self._slots[next(iter(self._slots))]
        with making:
            if not made:
                made.append(make())
            return made[0]


class Engine:
    """The figures of any state on one table. `path` is the file that the table came from, if any."""

    def __init__(self, table: Table, buckets: int, path: str | None) -> None:
        self.table, self.path, self.setup = table, path, Setup.of(table, buckets)
        self.name = PurePath(table.source.name).name
        # The first three may each hold a copy of the codes, and a Stepwise a figure for each pair of columns.
        self._typed, self._edited, self._active = Memo[Analysis](2), Memo[Analysis](2), Memo[Analysis](6)
        self._stepwises, self._choices = Memo[Stepwise](4), Memo[Choice](2000)
        self._stripes, self._distortions = Memo[Stripes](8), Memo[list[Distortion]](50)
        self._evaluators = Memo[RuleEvaluator](2)

    def typed(self, state: State) -> Analysis:
        """With the user's types, default buckets and all rows."""

        def make() -> Analysis:
            options = TableOptions(types=dict(state.types), seed=self.table.options.seed)
            table = prepare(self.table, options) if state.types else self.table
            return Analysis.of(table, self.setup.get("buckets"))

        return self._typed.get(state.types, make)

    def analysis(self, state: State) -> Analysis:
        def make() -> Analysis:
            edited = self._edited.get(state.buckets_key, lambda: self.typed(state).edited(state.edits))
            return edited.switched_off([entry.off for entry in state.filters])

        return self._active.get(state.rows_key, make)

    def stripes(self, state: State) -> Stripes:
        return self._stripes.get(state.stripes_key, lambda: stripes_of(self.analysis(state), state.focus))

    def stepwise(self, state: State) -> Stepwise:
        return self._stepwises.get(
            state.goal_key, lambda: Stepwise.of(self.analysis(state), state.target, state.method)
        )

    def choice(self, state: State) -> Choice:
        goal, choice = state.goal_key, Choice()
        for move in state.moves:
            choice = self._choices.get((goal, choice, move), lambda: play(self.stepwise(state), choice, move))  # noqa: B023
        return choice

    def distortions(self, state: State) -> list[Distortion]:
        return self._distortions.get(
            (state.rows_key, state.target), lambda: distortions_of(self.analysis(state), state.target)
        )

    def suggestions(self, state: State) -> list[Distortion]:
        """The distortions, each with what switching it off would do to the selection as it stands."""
        found = self.distortions(state)

        def selected_when_off(rule: Rule) -> tuple[str, ...]:
            return self.choice(state.with_filter(Filter(rule=rule, keep=False))).selected

        return [one.with_changes(self.choice(state).selected, selected_when_off(one.rule)) for one in found]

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

    def exploration(self, state: State) -> Exploration:
        analysis = self.analysis(state)
        selection = Selection.of(self.stepwise(state), self.choice(state), notes=[])
        return Exploration(
            rows=analysis.rows.count, notes=analysis.notes, selection=selection, state=state, setup=self.setup
        )
