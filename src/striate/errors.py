"""The one error that a user's mistake raises, and the wording that such errors share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class StriateError(ValueError):
    """A mistake in the input or the options. The message names the cause and the remedy."""


def listing(names: Iterable[object], max_names: int = 8) -> str:
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - max_names:,} more" if len(quoted) > max_names else ""
    return ", ".join(quoted[:max_names]) + rest


def nearest(name: object, known: Iterable[object]) -> list[object]:
    """The few known names that are spelt most like this one, whatever their case."""
    by_spelling = {str(choice).casefold(): choice for choice in known}
    return [by_spelling[match] for match in get_close_matches(str(name).casefold(), by_spelling)]


def unknown(what: str, name: object, known: Iterable[object]) -> StriateError:
    """The error for a name that is not among the known ones, with the nearest of those."""
    choices = list(dict.fromkeys(known))
    near = nearest(name, choices)
    remedy = f"Did you mean {listing(near)}?" if near else f"Choose from {listing(choices, 12)}."
    return StriateError(f"There is no {what} {name!r}. {remedy}")


def check_choice(what: str, name: object, known: Collection[object]) -> None:
    if name not in list(known):
        raise unknown(what, name, known)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only one of Striate's extras installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise StriateError(
            f"This needs {module.partition('.')[0]}, which comes with Striate's {extra!r} extra. "
            f'In a clone of Striate, run: pip install ".[{extra}]"'
        ) from error
