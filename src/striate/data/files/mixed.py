"""The refusal of a column whose cells fit no one type."""

from collections.abc import Iterator
from contextlib import contextmanager

from striate.data.files.wording import as_text_option
from striate.errors import StriateError


class MixedColumnError(StriateError):
    """`trouble` names the cause and a remedy. The message adds one more: to give the column another type."""

    def __init__(self, column: str, trouble: str) -> None:
        super().__init__(column, trouble)
        self.column, self.trouble = column, trouble

    def __str__(self) -> str:
        return f"{self.trouble} Or read the column as categories with {as_text_option(self.column)}."


@contextmanager
def types_settled() -> Iterator[None]:
    """Inside, a file is read for a result, whose columns have their types. So no message offers another."""
    try:
        yield
    except MixedColumnError as error:
        raise StriateError(error.trouble) from None
