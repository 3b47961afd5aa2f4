"""The result of `find`."""

from collections.abc import Iterator, Mapping
from copy import replace
from typing import Any, overload

lazy from matplotlib.figure import Figure

from striate.display.result import Result
from striate.display.sheet import Cell, Heading, Sheet, figure, percent
from striate.measures.estimate import Estimate
from striate.measures.finding import Finding, ShownTarget, TargetCells, TargetInfo
from striate.measures.profiles import Figures, Profile
from striate.model import Flattening
from striate.wording import count_of
lazy from striate.subgroups.plot import plot_subgroups

_PLAIN_FIELDS = ("p_adjusted", "p_method", "gain", "new_rows")
_DIRECTIONS = {"higher": "is {more}", "lower": "is {less}", "both": "is {more} or {less}", None: "differs"}


class Subgroup(Finding):
    """One listed rule. `p_adjusted` allows for the whole search, and comes from a "bound" or from "shuffles".

    In a distinct ranking, `gain` is the share of the target's variance that the subgroup explains beyond
    those before it, and `new_rows` counts its rows that are in none of them.
    """

    p_adjusted: float | None = None
    p_method: str | None = None
    gain: float | None = None
    new_rows: int | None = None
    holdout: Figures | None = None


class Subgroups(Result, Flattening):
    """The subgroups found, best first. Iterate over it, or index it.

    `rows` and all figures outside `holdout` are those of the rows that were searched. `settings` holds
    the options that shaped the search. `proof` tells what an exact search established.
    """

    kind, flattened = "subgroups", "target_info"
    target_info: TargetInfo
    settings: Mapping[str, Any]
    subgroups: tuple[Subgroup, ...]
    holdout: Figures | None = None
    proof: Mapping[str, Any] | None = None

    @property
    def overall(self) -> Estimate:
        """The figure of all rows used."""
        return self.target_info.overall

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[Subgroup]:  # type: ignore[override]
        return iter(self.subgroups)

    @overload
    def __getitem__(self, index: int) -> Subgroup: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Subgroup, ...]: ...
    def __getitem__(self, index: int | slice) -> Subgroup | tuple[Subgroup, ...]:
        return self.subgroups[index]

    def _records(self) -> dict[str, list[Any]]:
        records = Finding.records(self.subgroups, self.target_info)
        records |= {name: [getattr(subgroup, name) for subgroup in self] for name in _PLAIN_FIELDS}
        if self.holdout:
            held_out = [subgroup.holdout for subgroup in self if subgroup.holdout]
            records["holdout_size"] = [figures.size for figures in held_out]
            records["holdout_mean"] = [figures.mean for figures in held_out]
        return records

    def sheet(self) -> Sheet:
        return _sheet(self)

    def plot(self) -> Figure:
        return plot_subgroups(self)


def _sheet(found: Subgroups) -> Sheet:
    target_info, settings = found.target_info, found.settings
    cells = TargetCells(target_info, found.rows, found.subgroups)
    more, less = ("more common", "less common") if cells.noun == "rate" else ("higher", "lower")
    title = f"Where {target_info.label} {_DIRECTIONS[settings['direction']].format(more=more, less=less)}"
    if len(target_info.targets) > 1:
        title = f"Where {target_info.label} differ"
    above = [
        target_info.what_was_read(found.rows),
        f"{cells.overall} Measure: {target_info.measure}.".strip(),
    ]
    if not found.subgroups:
        reason = (
            "no subgroup differs from the rest by more than chance would give"
            if settings["alpha"]
            else "no subgroup of the least size differs in that way"
        )
        return Sheet(title, above, below=[f"Nothing stands out: {reason}."])
    columns = [_more_cells(found, subgroup) for subgroup in found]
    rows = [
        [str(rank), *cells.of(subgroup), *extra.values()]
        for rank, (subgroup, extra) in enumerate(zip(found, columns, strict=True), 1)
    ]
    return Sheet(
        title,
        above,
        [Heading("#", True), *cells.headings("subgroup"), *columns[0]],
        rows,
        _explanations(found),
    )


def _more_cells(found: Subgroups, subgroup: Subgroup) -> dict[Heading, Cell]:
    """Those that matter most come first, since a narrow terminal drops the last."""
    cells: dict[Heading, Cell] = {}
    target, held_out = found.target_info.sole_mean, subgroup.holdout
    if held_out and target:
        cells[Heading("held out", True)] = target.level(held_out.mean)
    elif held_out:
        cells[Heading("held out")] = _held_out_info(found).difference(held_out.profiles) or "–"
    if subgroup.gain is not None:
        cells[Heading("adds", True, True)] = percent(subgroup.gain)
    else:
        cells[Heading("quality", True, True)] = figure(subgroup.quality, 4)
    if target:
        cells[Heading("95% interval", True, True)] = _interval(target, (held_out or subgroup).profiles[0])
    if subgroup.p_adjusted is not None:
        cells[Heading("p", True, True)] = (
            "<0.001" if subgroup.p_adjusted < 0.001 else f"{subgroup.p_adjusted:.3f}"
        )
    return cells


def _held_out_info(found: Subgroups) -> TargetInfo:
    """With the overall figures of the held-out rows, which their subgroups are to be compared with."""
    assert found.holdout
    targets = zip(found.target_info.targets, found.holdout.profiles, strict=True)
    return replace(
        found.target_info, targets=tuple(replace(shown, overall=unseen) for shown, unseen in targets)
    )


def _interval(target: ShownTarget, profile: Profile) -> str:
    return " to ".join(map(target.level, profile.interval)) if profile.interval else "–"


def _explanations(found: Subgroups) -> list[str]:
    lines, settings = [], found.settings
    if found[0].gain is not None:
        explained = percent(sum(subgroup.gain or 0 for subgroup in found))
        lines.append(
            f"Each subgroup adds to what those above it explain: together, {explained} of the variance."
        )
    is_short, is_merged = len(found) < settings["top"], settings["ranking"] == "quality" and settings["prune"]
    if settings["alpha"]:
        ending = " Nothing else stands out." if is_short and settings["ranking"] == "distinct" else ""
        lines.append(
            f"All are significant at {100 * settings['alpha']:g}%, allowing for the whole search.{ending}"
        )
    if is_short and is_merged:
        lines.append("Rules that differ only in needless conditions count as one, unless `prune` is off.")
    if found.holdout:
        target, unseen = found.target_info.sole_mean, count_of(found.holdout.size, "row")
        usual = f" (overall {target.noun} {target.level(found.holdout.mean)})" if target else ""
        lines.append(
            f"The held-out figures{' and intervals' if target else ''} come from {unseen} that the search never "
            f"saw{usual}; all others from the rows searched."
        )
    if found.proof:
        lines.append(found.proof["text"])
    return lines
