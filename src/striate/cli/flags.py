"""A verb's options as flags of the same names."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from cyclopts import Group, Parameter

from striate.errors import StriateError
from striate.options.base import describe_options
from striate.options.table import FileOptions, TableOptions

_GROUPS = {
    FileOptions: Group("Reading files", sort_key=3),
    TableOptions: Group("Rows, columns and resources", sort_key=2),
}
_OWN_GROUP, OUTPUT_GROUP = Group("Options", sort_key=0), Group("Output", sort_key=1)


class _Syntax(NamedTuple):
    """How a flag is written: the type that cyclopts collects, and the function that makes the option of it."""

    kind: Any
    parse: Callable[[Any], object]
    metavar: str | None = None


def _names(given: Sequence[str]) -> list[str]:
    """Split at commas, but not at one that a space follows, as in "Revenue, net", nor at one after a backslash."""
    return [name.replace("\\,", ",") for text in given for name in re.split(r"(?<!\\),(?! )", text)]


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


# The flags whose syntax does not follow from the type of their option.
_SPECIAL = {
    "types": _Syntax(list[str], _types, "NAME=TYPE"),
    "missing_values": _Syntax(list[str], _names, "TEXT"),
    "where": _Syntax(str, str, "SQL"),
    "drop_rows": _Syntax(str, str, "SQL"),
    "rules": _Syntax(list[str], list, "RULE"),
    "other": _Syntax(str, str, "DATA"),
    "by": _Syntax(str, str, "NAME|SQL"),
    "edits": _Syntax(str, str, "TEXT"),
    "unit": _Syntax(str, lambda name: False if name is None else name, "NAME"),  # None is --no-unit.
    "progress": _Syntax(bool, bool),
}


def _syntax(option: inspect.Parameter) -> _Syntax:
    kinds = (option.annotation, *get_args(option.annotation))
    if option.name in _SPECIAL:
        return _SPECIAL[option.name]
    if any(get_origin(kind) is Sequence for kind in kinds):
        return _Syntax(list[str], _names, "NAME")
    if bool in kinds:
        return _Syntax(bool, bool)
    return _Syntax(str, _number, "NUMBER") if int in kinds or float in kinds else _Syntax(str, str, "TEXT")


def _flag(option: inspect.Parameter) -> inspect.Parameter:
    kind, _, metavar = _syntax(option)
    groups = (group for owner, group in _GROUPS.items() if option.name in inspect.get_annotations(owner))
    settings = Parameter(
        group=next(groups, _OWN_GROUP),
        metavar=metavar,
        consume_multiple=kind == list[str],
        negative_iterable=(),
        negative_none=("no-",) if option.name == "unit" else (),
        json_list=False,
    )
    # cyclopts checks even a default against the flag's type.
    default = option.default
    if default in (None, ()):
        kind, default = kind | None, None
    elif kind is str and default is not option.empty:
        default = str(default)
    place = option.POSITIONAL_OR_KEYWORD if option.name in ("rules", "other") else option.KEYWORD_ONLY
    return option.replace(kind=place, annotation=Annotated[kind, settings], default=default)


def with_flags(options_class: type[FileOptions]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give `command(paths, /, options, *, own flags)` a flag for each option. It gets those that were set, by name."""
    (_, *parameters), documentation = describe_options(options_class)
    # The help wraps each description by itself, so its lines are joined.
    documentation = re.sub(
        r"(?m)(?:^    .*\n)+", lambda lines: f"    {' '.join(lines[0].split())}\n", documentation
    )
    parsers = {option.name: _syntax(option).parse for option in parameters}

    def publish(command: Callable[..., None]) -> Callable[..., None]:
        def wrapper(*arguments: Any, **keywords: Any) -> None:
            flags = signature.bind(*arguments, **keywords).arguments
            given = {name: parse(flags.pop(name)) for name, parse in parsers.items() if name in flags}
            command(*(flags.pop(name) for name in paths), given, **flags)

        own = inspect.signature(command)
        paths = [name for name, path in own.parameters.items() if path.kind is path.POSITIONAL_ONLY]
        signature = own.replace(
            parameters=[
                new
                for old in own.parameters.values()
                for new in (map(_flag, parameters) if old.name == "options" else [old])
            ]
        )
        wrapper.__signature__ = signature  # type: ignore[attr-defined]
        wrapper.__annotations__ = {
            name: parameter.annotation for name, parameter in signature.parameters.items()
        }
        wrapper.__name__, wrapper.__doc__ = command.__name__, f"{inspect.getdoc(command)}\n\n{documentation}"
        return wrapper

    return publish
