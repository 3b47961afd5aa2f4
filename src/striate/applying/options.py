"""The options of `apply`."""

from collections.abc import Sequence
from dataclasses import dataclass

from striate.checks import names_of
from striate.data.files import FileOptions


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(FileOptions):
    """What is passed on.

    Parameters
    ----------
    keep
        The columns of the new rows to pass on. By default all, or for a selection only the selected ones.
    """

    keep: Sequence[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep is not None:
            object.__setattr__(self, "keep", names_of(self.keep))
