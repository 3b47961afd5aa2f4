"""The base of all that is saved: frozen pydantic models, to and from plain JSON values."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
    model_validator,
)

from striate.errors import StriateError


def own_error(error: ValidationError) -> StriateError | None:
    """The message of one of Striate's own checks, if that is what failed."""
    cause = error.errors()[0].get("ctx", {}).get("error")
    return cause if isinstance(cause, StriateError) else None


class Model(BaseModel):
    """Frozen, and checked when it is made or loaded. `copy.replace` gives a changed copy."""

    # A command uses few of the models, so each builds its validator on first use.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            raise own_error(error) or error from None


class Flattening(Model):
    """A model that saves the keys of one field, `flattened`, among its own."""

    flattened: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _nest(cls, given: Any) -> Any:
        is_flat = isinstance(given, Mapping) and cls.flattened not in given
        return {**given, cls.flattened: given} if is_flat else given

    @model_serializer(mode="wrap")
    def _flatten(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        own: dict[str, Any] = dump(self)
        return {**own.pop(self.flattened), **own}
