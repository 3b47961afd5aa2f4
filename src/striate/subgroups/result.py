"""The result of `find`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, overload

from striate.display.result import Result
from striate.display.sheet import Sheet
from striate.measures.description import Question
from striate.measures.finding import Finding
from striate.measures.profiles import Profile

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class HeldOut:
    """The figures of a subgroup, or of all rows, among the rows that the search never saw."""

    size: int
    profiles: tuple[Profile, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"size": self.size, "profiles": [profile.to_dict() for profile in self.profiles]}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any] | None) -> "HeldOut | None":
        return (
            None if stored is None else cls(stored["size"], tuple(map(Profile.from_dict, stored["profiles"])))
        )


@dataclass(frozen=True)
class Subgroup(Finding):
    """`p_adjusted` allows for the whole search, and comes from a "bound" or from "shuffles".

    In a distinct ranking, `gain` is the share of the target's variance that the subgroup explains beyond
    those before it, and `new_rows` counts its rows that are in none of them.
    """

    p_adjusted: float | None = None
    p_method: str | None = None
    gain: float | None = None
    new_rows: int | None = None
    holdout: HeldOut | None = None

    def to_dict(self) -> dict[str, Any]:
        return (
            super().to_dict()
            | {name: getattr(self, name) for name in _PLAIN_FIELDS}
            | {"holdout": self.holdout and self.holdout.to_dict()}
        )

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], **more: Any) -> Self:
        return super().from_dict(
            stored,
            holdout=HeldOut.from_dict(stored["holdout"]),
            **{name: stored[name] for name in _PLAIN_FIELDS},
        )


_PLAIN_FIELDS = ("p_adjusted", "p_method", "gain", "new_rows")


@dataclass(frozen=True, repr=False, kw_only=True)
class Subgroups(Result):
    """The subgroups found, best first. Iterate over it, or index it.

    `rows` and all figures outside `holdout` are those of the rows that were searched. `settings` holds
    the options that shaped the search. `proof` tells what an exact search established.
    """

    kind = "subgroups"
    question: Question
    settings: Mapping[str, Any]
    subgroups: tuple[Subgroup, ...]
    holdout: HeldOut | None = None
    proof: Mapping[str, Any] | None = None

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[Subgroup]:
        return iter(self.subgroups)

    @overload
    def __getitem__(self, index: int) -> Subgroup: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Subgroup, ...]: ...
    def __getitem__(self, index: int | slice) -> Subgroup | tuple[Subgroup, ...]:
        return self.subgroups[index]

    def _content(self) -> dict[str, Any]:
        return self.question.to_dict() | {
            "settings": dict(self.settings),
            "holdout": self.holdout and self.holdout.to_dict(),
            "proof": self.proof,
            "subgroups": [subgroup.to_dict() for subgroup in self],
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            rows=stored["rows"],
            notes=stored["notes"],
            question=Question.from_dict(stored),
            settings=stored["settings"],
            subgroups=tuple(map(Subgroup.from_dict, stored["subgroups"])),
            holdout=HeldOut.from_dict(stored["holdout"]),
            proof=stored["proof"],
        )

    def _records(self) -> dict[str, list[Any]]:
        records = Finding.records(self.subgroups, self.question)
        records |= {name: [getattr(subgroup, name) for subgroup in self] for name in _PLAIN_FIELDS}
        if self.holdout:
            held_out = [subgroup.holdout for subgroup in self if subgroup.holdout]
            records["holdout_size"] = [figures.size for figures in held_out]
            records["holdout_mean"] = [figures.profiles[0].mean for figures in held_out]
        return records

    def sheet(self) -> Sheet:
        from striate.subgroups.sheet import subgroups_sheet

        return subgroups_sheet(self)

    def plot(self) -> "Figure":
        from striate.subgroups.plot import plot_subgroups

        return plot_subgroups(self)
