"""Phrases that the readers' messages share."""

from striate.errors import StriateError
from striate.wording import printable


def option(name: str, value: str | int) -> str:
    """An option as it is given in Python and on the command line."""
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, int):
        return f"{name}={value} ({flag} {value})"
    value = printable(value)
    return f'{name}="{value}" ({flag} "{value}")'


def as_text_option(column: str) -> str:
    column = printable(column)
    pair = f"{column}=nominal" if column.isidentifier() else f'"{column}=nominal"'
    return f'types={{"{column}": "nominal"}} (--types {pair})'


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def no_table(name: str) -> StriateError:
    return StriateError(f"{name} is empty. Export the table again, or check the path.")
