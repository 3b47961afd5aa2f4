"""The base of all options: checks whose messages say what would do, and the help from the docstrings."""

import inspect
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from striate.errors import StriateError, unknown
from striate.model import own_error


class Options(BaseModel):
    """A verb's keywords. The Parameters sections of a class and its ancestors explain them."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    def __init__(self, /, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise own_error(error) or _explained(type(self), error) from None


def _explained(options: type[Options], error: ValidationError) -> StriateError:
    first = error.errors()[0]
    name, value = str(first["loc"][0]), first["input"]
    match first["type"]:
        case "extra_forbidden":
            return unknown("option", name, options.model_fields)
        case "literal_error":
            field = options.model_fields[name]
            choices = [choice for arg in get_args(field.annotation) for choice in get_args(arg) or [arg]]
            what = field.title or name.replace("_", " ")
            return unknown(what, value, [choice for choice in choices if isinstance(choice, str)])
    return StriateError(f"`{name}` {first['msg'].replace('Input should', 'must')}, not {value!r}.")


def check_count(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < low or (high is not None and value > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise StriateError(f"`{name}` must be a whole number {span}, not {value!r}.")
    return int(value)


def check_share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise StriateError(f"`{name}` must be a number between 0 and 1, not {value!r}.")
    return float(value)


def names_of(given: Any) -> tuple[str, ...]:
    """Column names as a tuple of text, from one name or several. Dataframes allow other labels too."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (str(given),)
    return tuple(dict.fromkeys(str(name) for name in given))


def check_name(option: str, given: Any) -> str:
    if len(names := names_of(given)) != 1:
        raise StriateError(f"`{option}` must be the name of one column.")
    return names[0]


def _check_flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise StriateError(f"`{name}` must be True or False, not {value!r}.")
    return bool(value)


def checked(check: Any, *limits: int) -> BeforeValidator:
    """`check(name, value, *limits)` as a field's validator. None is left for the field's type to judge."""

    def validate(value: Any, info: ValidationInfo) -> Any:
        return None if value is None else check(info.field_name, value, *limits)

    return BeforeValidator(validate)


def whole(low: int = 1, *high: int) -> BeforeValidator:
    return checked(check_count, low, *high)


Flag = Annotated[bool, checked(_check_flag)]
Share = Annotated[float | None, checked(check_share)]
Name = Annotated[str | None, checked(check_name)]
Names = Annotated[Sequence[str] | None, checked(lambda _, given: names_of(given))]


def describe_options(options: type[Options]) -> tuple[list[inspect.Parameter], str]:
    """A verb's parameters, its own before the shared ones, and the Parameters section that explains them."""
    heading, Parameter = "Parameters\n----------\n", inspect.Parameter
    text = f"{heading}data\n    A file, a glob or a Parquet folder; in Python also a dataframe or a Table.\n"
    parameters = {"data": Parameter("data", Parameter.POSITIONAL_OR_KEYWORD, annotation=Any)}
    for ancestor in options.__mro__[: options.__mro__.index(Options)]:
        text += inspect.cleandoc(ancestor.__doc__ or "").partition(heading)[2] + "\n"
        for name in inspect.get_annotations(ancestor):
            field = options.model_fields[name]
            kind = Parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else Parameter.KEYWORD_ONLY
            default = Parameter.empty if field.is_required() else field.default
            parameters[name] = Parameter(name, kind, default=default, annotation=field.annotation)
    return sorted(parameters.values(), key=lambda parameter: parameter.kind), text.replace("\n\n", "\n")
