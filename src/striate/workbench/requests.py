"""All that the page may ask. None of it is SQL, code or a path. web/src/protocol.ts is the page's side."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from striate.errors import StriateError
from striate.workbench.commands import buckets, opening, rows, selection, subgroups
from striate.workbench.commands.command import Message


class Control(Message):
    ask: Literal["overview", "undo", "redo", "cancel", "progress"]


class Query(Message):
    ask: Literal["stripes", "likeness", "selection", "suggestions", "subgroups"]


class ColumnQuery(Message):
    ask: Literal["cells", "partition"]
    column: str


class StartSearch(Message):
    ask: Literal["search"]
    search: subgroups.SearchForm


class Export(Message):
    ask: Literal["export"]
    what: Literal["analysis", "csv", "parquet", "rules", "sql", "python", "report"]


Request = (
    Control
    | Query
    | ColumnQuery
    | StartSearch
    | Export
    | rows.Focus
    | rows.Toggle
    | rows.Unfilter
    | rows.TakeSuggestion
    | buckets.MoveBoundary
    | buckets.Split
    | buckets.Merge
    | buckets.Reorder
    | buckets.Regroup
    | buckets.TakeFlexi
    | buckets.Reset
    | buckets.Retype
    | selection.TakeStep
    | selection.SetGoal
    | subgroups.UseSubgroup
    | subgroups.RestoreSubgroup
    | subgroups.EditCondition
    | opening.Open
)
_ADAPTER: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="ask")])


def parse(message: object) -> Request:
    try:
        return _ADAPTER.validate_python(message)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise StriateError(
            f"The workbench takes no such request. {where[:80]}: {problem['msg'][:120]}"
        ) from error
