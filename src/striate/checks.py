"""Checks of option values, with messages that say what would do."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from striate.errors import StriateError


def check_count(
    name: str, value: Any, least: int = 1, most: int | None = None, optional: bool = False
) -> None:
    if optional and value is None:
        return
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise StriateError(f"`{name}` must be a whole number {span}, not {value!r}.")


def check_share(name: str, value: Any) -> None:
    """None passes."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise StriateError(f"`{name}` must be a number between 0 and 1, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if value not in (True, False):
        raise StriateError(f"`{name}` must be True or False, not {value!r}.")


def names_of(given: Any) -> tuple[str, ...]:
    """Column names as a tuple of text, from one name or several. Dataframes allow other labels too."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (str(given),)
    return tuple(dict.fromkeys(str(name) for name in given))
