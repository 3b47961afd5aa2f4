"""A verb's options as flags of the same names."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Group, Parameter

from striate.errors import StriateError
from striate.options.base import describe_options
from striate.options.table import FileOptions, TableOptions

_GROUPS = {
    FileOptions: Group("Reading files", sort_key=3),
    TableOptions: Group("Rows, columns and resources", sort_key=2),
}
OWN_GROUP, OUTPUT_GROUP = Group("Options", sort_key=0), Group("Output", sort_key=1)


def _pieces(text: str) -> list[str]:
    """Split at commas, but not at one that a space follows, as in "Revenue, net", nor at one after a backslash."""
    return [piece.replace("\\,", ",") for piece in re.split(r"(?<!\\),(?! )", text)]


def _names(given: Sequence[str]) -> list[str]:
    return [name for text in given for name in _pieces(text)]


def _types(given: Sequence[str]) -> dict[str, str | list[str]]:
    types: dict[str, str | list[str]] = {}
    for text in given:
        name, equals, kind = text.partition("=")
        if not equals:
            raise StriateError(
                f"--types takes entries such as zip=nominal or grade=low,mid,high, not {text!r}."
            )
        types[name] = [level.strip() for level in kind.split(",")] if "," in kind else kind
    return types


def _number(text: object) -> object:
    """The options themselves refuse what is no number, with a message that says what would do."""
    if not isinstance(text, str):
        return text
    if text.lower() == "none":
        return None
    try:
        return int(text) if text.removeprefix("-").isdigit() else float(text)
    except ValueError:
        return text


# How flags are typed and then read, where that differs from the Python option.
_SPECIAL: dict[str, tuple[Any, Callable[[Any], object]]] = {
    "types": (list[str], _types),
    "progress": (bool, bool),
    "edits": (str, str),
}
_METAVARS = {"types": "NAME=TYPE", "where": "SQL", "drop_rows": "SQL", "missing_values": "TEXT"}
_METAVARS_BY_READING: dict[object, str] = {_number: "NUMBER", _names: "NAME", str: "TEXT"}


def _reading(parameter: inspect.Parameter) -> tuple[Any, Callable[[Any], object]]:
    kinds = get_args(parameter.annotation) or (parameter.annotation,)
    if parameter.name in _SPECIAL:
        return _SPECIAL[parameter.name]
    if any(get_origin(kind) is Sequence for kind in (parameter.annotation, *kinds)):
        return list[str], _names
    if bool in kinds:
        return bool, bool
    return (str, _number) if int in kinds or float in kinds else (str, str)


def with_flags(options_class: type[FileOptions]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give `command(paths, /, options, *, own flags)` a flag for each option. It gets those that were set, by name."""
    (_, *parameters), documentation = describe_options(options_class)
    # The help wraps each description by itself, so its lines are joined.
    documentation = re.sub(
        r"(?m)(?:^    .*\n)+", lambda lines: f"    {' '.join(lines[0].split())}\n", documentation
    )
    readings = {parameter.name: _reading(parameter) for parameter in parameters}

    def flag(parameter: inspect.Parameter) -> inspect.Parameter:
        (kind, read), required = readings[parameter.name], parameter.default is parameter.empty
        group = next(
            (group for owner, group in _GROUPS.items() if parameter.name in inspect.get_annotations(owner)),
            OWN_GROUP,
        )
        settings = Parameter(
            group=group,
            metavar=_METAVARS.get(parameter.name) or _METAVARS_BY_READING.get(read),
            consume_multiple=kind == list[str],
            negative_iterable=(),
            negative_none=(),
            json_list=False,
        )
        is_blank = not required and parameter.default in (None, ())
        default = (
            None if is_blank else parameter.default if required or kind is not str else str(parameter.default)
        )
        # Once pydantic is loaded, cyclopts checks even a default against its type.
        annotation = Annotated[kind | None if is_blank else kind, settings]  # type: ignore[valid-type]
        return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    def publish(command: Callable[..., None]) -> Callable[..., None]:
        def wrapper(*paths: str, **flags: Any) -> None:
            given = {name: flags.pop(name) for name in readings if name in flags}
            command(*paths, {name: readings[name][1](value) for name, value in given.items()}, **flags)

        own = inspect.signature(command)
        signature = own.replace(
            parameters=[
                new
                for old in own.parameters.values()
                for new in (map(flag, parameters) if old.name == "options" else [old])
            ]
        )
        wrapper.__signature__ = signature  # type: ignore[attr-defined]
        wrapper.__annotations__ = {
            name: parameter.annotation for name, parameter in signature.parameters.items()
        }
        wrapper.__name__, wrapper.__doc__ = command.__name__, f"{inspect.getdoc(command)}\n\n{documentation}"
        return wrapper

    return publish
