"""All that the page may ask. None of it is SQL, code or a path."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from striate.errors import StriateError
from striate.workbench import commands
from striate.workbench.commands import Message


class Control(Message):
    ask: Literal["overview", "undo", "redo", "cancel"]


class Poll(Message):
    ask: Literal["progress"]


class ViewQuery(Message):
    ask: Literal["stripes", "likeness", "selection", "suggestions", "subgroups"]


class ColumnQuery(Message):
    ask: Literal["cells", "partition"]
    column: str


class StartSearch(Message):
    ask: Literal["search"]
    search: commands.SearchForm


class Export(Message):
    ask: Literal["export"]
    what: Literal["analysis", "csv", "parquet", "rules", "sql", "python", "report"]


type Request = Annotated[
    Control
    | Poll
    | ViewQuery
    | ColumnQuery
    | StartSearch
    | Export
    | commands.Focus
    | commands.Toggle
    | commands.Unfilter
    | commands.TakeSuggestion
    | commands.MoveBoundary
    | commands.Split
    | commands.Merge
    | commands.Reorder
    | commands.Regroup
    | commands.TakeFlexi
    | commands.Reset
    | commands.Retype
    | commands.TakeStep
    | commands.SetGoal
    | commands.UseSubgroup
    | commands.RestoreSubgroup
    | commands.EditCondition
    | commands.Open,
    Field(discriminator="ask"),
]
_ADAPTER: TypeAdapter[Request] = TypeAdapter(Request)


def parse(message: object) -> Request:
    try:
        return _ADAPTER.validate_python(message)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise StriateError(
            f"The workbench takes no such request. {where[:80]}: {problem['msg'][:120]}"
        ) from error
