"""How subgroups are laid out for reading."""

from dataclasses import replace

from striate.display.sheet import Cell, Heading, Sheet, figure, percent
from striate.measures.description import Question, ShownTarget
from striate.measures.profiles import Profile
from striate.measures.sheet import TargetCells
from striate.subgroups.result import Subgroup, Subgroups
from striate.wording import count_of

_DIRECTIONS = {"higher": "is {more}", "lower": "is {less}", "both": "is {more} or {less}", None: "differs"}


def subgroups_sheet(found: Subgroups) -> Sheet:
    question, settings = found.question, found.settings
    cells = TargetCells(question, found.rows, found.subgroups)
    more, less = ("more common", "less common") if cells.noun == "rate" else ("higher", "lower")
    title = f"Where {question.label} {_DIRECTIONS[settings['direction']].format(more=more, less=less)}"
    if len(question.targets) > 1:
        title = f"Where {question.label} differ"
    above = [question.what_was_read(found.rows), f"{cells.overall} Measure: {question.measure}.".strip()]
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
    target, held_out = found.question.sole_mean, subgroup.holdout
    if held_out and target:
        cells[Heading("held out", True)] = target.level(held_out.profiles[0].mean)
    elif held_out:
        cells[Heading("held out")] = _unseen_question(found).difference(held_out.profiles) or "–"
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


def _unseen_question(found: Subgroups) -> Question:
    """With the overall figures of the held-out rows, which their subgroups are to be compared with."""
    assert found.holdout
    targets = zip(found.question.targets, found.holdout.profiles, strict=True)
    return replace(found.question, targets=tuple(replace(shown, overall=unseen) for shown, unseen in targets))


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
        target, unseen = found.question.sole_mean, count_of(found.holdout.size, "row")
        usual = f" (overall {target.noun} {target.level(found.holdout.profiles[0].mean)})" if target else ""
        lines.append(
            f"The held-out figures{' and intervals' if target else ''} come from {unseen} that the search never "
            f"saw{usual}; all others from the rows searched."
        )
    else:
        lines.append(
            "The figures come from the rows searched, so they overstate the differences. "
            "`holdout` measures them on other rows."
        )
    if found.proof:
        lines.append(found.proof["text"])
    return lines
