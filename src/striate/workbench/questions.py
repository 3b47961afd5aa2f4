"""The requests that start a search in the background, and the forms in which the page asks them."""

from abc import abstractmethod
from collections.abc import Callable
from copy import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field

from striate.data.storage import Value
from striate.exploration.state import Direction, Found, Search, State
from striate.options.search import FindOptions
from striate.rules.conditions import spell
from striate.runtime.threads import thread_count
from striate.subgroups.find import find
from striate.workbench.commands import Action, Message, Typed, named
from striate.workbench.engine import Engine

type Change = Callable[[State], State]
Count = Annotated[int, Field(ge=0, le=10_000)]


class Form(Message):
    """Values of columns are named as they print."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    drop_columns: Annotated[list[str], Field(max_length=1000)] = Field([])


class Question(Action):
    job: ClassVar[str]
    change: ClassVar[str]
    form: Form

    @abstractmethod
    def prepare(self, engine: Engine, state: State) -> Callable[[], Change]:
        """Checks it, and gives the slow work. That ends in a change, as the state may move on meanwhile."""


class SearchForm(Form):
    """What to search for."""

    targets: Annotated[list[str], Field(min_length=1, max_length=1000)]
    positive: str | None = None
    depth: Count = 3
    top: Count = 10
    min_size: Annotated[float, Field(gt=0, lt=1)] | None = None
    direction: Direction | None = None
    per: str | None = None
    event: str | None = None
    slope: str | None = None
    prediction: str | None = None
    loss: Typed | None = None
    threshold: float | None = None
    baseline: str | None = None

    @classmethod
    def of(cls, search: Search) -> Self:
        positive = None if search.positive is None else spell(search.positive)
        fields: dict[str, Any] = search.model_dump(mode="json", exclude={"unit"}) | {"positive": positive}
        return cls.model_construct(**fields)  # A saved search need not be within the form's limits.

    def checked(self, engine: Engine, state: State) -> Search:
        for name in self.targets:
            engine.table.index_of(name)
        positive = level_named(engine, state, self.event or self.targets[0], self.positive)
        search = Search.from_dict(dict(self) | {"positive": positive, "unit": state.unit})
        FindOptions(**search.options)
        return search


def level_named(engine: Engine, state: State, name: str, label: str | None) -> Value | None:
    levels = engine.typed(state).partition(name).column.levels
    return None if label is None else named({spell(level): level for level in levels}, label)


class StartSearch(Question):
    ask: Literal["search"]
    form: SearchForm
    job, change = "search", "a search"

    def prepare(self, engine: Engine, state: State) -> Callable[[], Change]:
        search = self.form.checked(engine, state)

        def work() -> Change:
            found = searched(engine, state, search)
            return lambda later: with_found(later, found)

        return work


def searched(engine: Engine, state: State, search: Search) -> Found:
    result = find(
        engine.typed(state).table,
        **search.options,
        drop_rows=[entry.off for entry in state.filters] or None,
        seed=engine.table.options.seed,
        threads=thread_count(),
        progress=False,
    )
    return Found(search=search, filters=state.filters, result=result)


def with_found(state: State, found: Found) -> State:
    return replace(state, found=found, subgroups=tuple(subgroup.rule for subgroup in found.result))
