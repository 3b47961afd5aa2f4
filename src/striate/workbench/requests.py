"""All that the page may ask. None of it is SQL, code or a path."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from striate.errors import StriateError
from striate.options.dialects import Dialect
from striate.workbench import buckets, commands, comparing, editing, questions
from striate.workbench.commands import Message, Typed


class Poll(Message):
    ask: Literal["overview", "progress"]


class Cancel(Message):
    """Stops these pieces of work, and forgets a job among them that has failed."""

    ask: Literal["cancel"]
    tasks: Annotated[list[Typed], Field(max_length=20)]


class Query(Message):
    """Asks for the view of this name. Its other fields are the view's arguments."""

    ask: str


class ViewQuery(Query):
    ask: Literal["stripes", "likeness", "selection", "suggestions", "subgroups", "aspects", "comparison"]


class ColumnQuery(Query):
    ask: Literal["cells", "partition", "groups"]
    column: str


class EditorQuery(Query):
    ask: Literal["editor"]
    subgroup: Typed
    aspect: str
    search: Typed = ""


class Export(Message):
    ask: Literal["export"]
    what: Literal["analysis", "csv", "parquet", "rules", "sql", "python", "report"]
    dialect: Dialect = "duckdb"


type Request = Annotated[
    Poll
    | Cancel
    | ViewQuery
    | ColumnQuery
    | EditorQuery
    | Export
    | commands.Travel
    | commands.Focus
    | commands.Unfilter
    | commands.TakeSuggestion
    | commands.TakeStep
    | commands.SetGoal
    | commands.SetUnit
    | commands.UseSubgroup
    | commands.Open
    | buckets.Toggle
    | buckets.MoveBoundary
    | buckets.Split
    | buckets.Merge
    | buckets.Reorder
    | buckets.Regroup
    | buckets.TakeFlexi
    | buckets.Reset
    | buckets.Retype
    | editing.RestoreSubgroup
    | editing.EditCondition
    | questions.StartSearch
    | comparing.StartComparison,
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
