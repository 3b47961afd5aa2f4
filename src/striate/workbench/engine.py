"""From a state to its figures, by the library's own parts. What was counted lately is remembered."""

from dataclasses import replace
from pathlib import PurePath

from striate.data.options import TableOptions
from striate.data.preparing import prepare
from striate.data.table import Table
from striate.dependence.analysis import Analysis
from striate.dependence.distortions import Distortion, distortions_of
from striate.dependence.selection_result import Selection
from striate.dependence.stepwise import Choice, Stepwise
from striate.dependence.stripes import stripes_of
from striate.dependence.stripes_result import Stripes
from striate.rules.rule import Rule
from striate.workbench.exploration import Exploration
from striate.workbench.measuring import Gauge
from striate.workbench.memo import Memo
from striate.workbench.moves import play
from striate.workbench.state import Filter, Found, State
from striate.workbench.table_setup import Setup


class Engine:
    """`path` is the file that the table came from, if any."""

    def __init__(self, table: Table, buckets: int, path: str | None) -> None:
        self.table, self.path, self.setup = table, path, Setup.of(table, buckets)
        self.name = PurePath(table.source.name).name
        # The first three may each hold a copy of the codes, and a Stepwise a figure for each pair of columns.
        self._typed, self._edited, self._active = Memo[Analysis](2), Memo[Analysis](2), Memo[Analysis](6)
        self._stepwises, self._choices = Memo[Stepwise](4), Memo[Choice](2000)
        self._stripes, self._distortions = Memo[Stripes](8), Memo[list[Distortion]](50)
        self._gauges = Memo[Gauge](2)

    def typed(self, state: State) -> Analysis:
        """With the user's types, default buckets and all rows."""

        def make() -> Analysis:
            options = TableOptions(types=dict(state.types), seed=self.table.options.seed)
            table = prepare(self.table, options) if state.types else self.table
            return Analysis.of(table, self.setup.get("buckets"))

        return self._typed.get(state.types, make)

    def analysis(self, state: State) -> Analysis:
        def make() -> Analysis:
            edited = self._edited.get(
                (state.types, state.edits_json), lambda: self.typed(state).edited(state.edits)
            )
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

        def selected_without(rule: Rule) -> tuple[str, ...]:
            return self.choice(replace(state, filters=(*state.filters, Filter(rule)))).selected

        return [one.with_changes(self.choice(state).selected, selected_without(one.rule)) for one in found]

    def gauge(self, state: State, found: Found) -> Gauge:
        key = state.types, state.filters, found
        return self._gauges.get(key, lambda: Gauge(self.typed(state).table, found, state.filters))

    def exploration(self, state: State) -> Exploration:
        analysis = self.analysis(state)
        selection = Selection.of(self.stepwise(state), self.choice(state), notes=[])
        return Exploration(
            rows=analysis.rows.count, notes=analysis.notes, selection=selection, state=state, setup=self.setup
        )
