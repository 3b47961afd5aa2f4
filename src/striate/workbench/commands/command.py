"""What all requests share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from striate.errors import StriateError
from striate.rules.rule import Rule
from striate.workbench.engine import Engine
from striate.workbench.state import Filter, State
from striate.workbench.switches import with_filter

Place = Annotated[int, Field(ge=0, le=10_000)]
Typed = Annotated[str, Field(max_length=200)]
RuleUse = Literal["show", "keep", "exclude"]
Item = TypeVar("Item")


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Command(Message):
    # What an undo would take back, or None if it is no step of its own.
    change: ClassVar[str | None]

    @abstractmethod
    def apply(self, engine: Engine, state: State) -> State: ...


def at(items: Sequence[Item], place: int) -> Item:
    if place >= len(items):
        raise StriateError("That is no longer there, as the analysis has changed. Try again.")
    return items[place]


def using(state: State, rule: Rule, use: RuleUse) -> State:
    return replace(state, focus=rule) if use == "show" else with_filter(state, Filter(rule, use == "keep"))
