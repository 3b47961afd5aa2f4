"""A comparison as tables."""

from collections.abc import Callable

from striate.comparison.words import Words, movement
from striate.display.sheet import Bar, Cell, Heading, Sheet, figure, p_value, percent
from striate.wording import count_of
lazy from striate.comparison.result import ComparedSubgroup, Comparison, Difference, GroupFigures

_MAX_COLUMNS = 15

type Cells = dict[Heading, Cell]


def comparison_sheet(compared: Comparison) -> Sheet:
    words = Words(compared)
    sizes = [
        f"{count_of(own.size, 'row')} in {name}"
        for own, name in zip(compared.figures, words.names, strict=True)
    ]
    weighted = f", weighted by {compared.weights}" if compared.weights else ""
    read = f"{' and '.join(sizes)}{weighted}; {count_of(compared.columns_searched, 'column')}."
    sections = (
        [subgroups_sheet(words), account_sheet(words)]
        if compared.metric
        else [columns_sheet(words), subgroups_sheet(words)]
    )
    return Sheet(words.title, [read], closing=words.summary, sections=[own for own in sections if own.rows])


def _both(own: Difference, text: Callable[[GroupFigures], str]) -> str:
    return " → ".join(map(text, own.groups))


def _sizes(own: Difference) -> Cells:
    return {Heading("rows", True, True, 1): _both(own, lambda group: f"{group.size:,}")}


def _shares(own: Difference, is_optional: bool = False) -> Cells:
    return {Heading("share", True, is_optional, 2): _both(own, lambda group: percent(group.share))}


def _levels(words: Words, own: Difference) -> Cells:
    return {Heading(words.noun, True): _both(own, lambda group: words.level(group.value))}


def _arrows(words: Words) -> str:
    return f"Arrows lead from {words.names[0]} to {words.names[1]}."


def subgroups_sheet(words: Words) -> Sheet:
    compared, alpha = words.compared, words.compared.settings["alpha"]
    is_adjusted = any("adjusted" in own.estimate.details for own in compared)
    rows = [
        {Heading("#", True): str(number), Heading("subgroup"): own.text}
        | _subgroup_cells(words, own, is_adjusted)
        for number, own in enumerate(compared, 1)
    ]
    below = [_arrows(words) + " Differences are in percentage points." * words.is_percent]
    if is_adjusted:
        below.append("Like for like is the difference between rows that are alike in the other columns.")
    if alpha:
        subject = "All are" if len(compared) > 1 else "It is"
        below.append(f"{subject} significant at {100 * alpha:g}%, allowing for the whole search.")
    if compared.holdout:
        below.append(
            f"The held-out differences and the intervals come from {count_of(compared.holdout.size, 'row')} that the "
            "search never saw; the table's other figures from the rows searched."
        )
    title = (
        f"Where {words.departure} is another than elsewhere"
        if compared.metric
        else "Segments whose share changed"
    )
    return Sheet.of(title, [], rows, below)


def _subgroup_cells(words: Words, own: ComparedSubgroup, is_adjusted: bool) -> Cells:
    details = own.estimate.details
    if words.compared.metric:
        cells = _sizes(own) | _levels(words, own)
    else:
        cells = {Heading("", True): movement(own)} | _sizes(own) | _shares(own)
    if words.noun == "relative hazard":
        cells[Heading("hazard ratio", True)] = figure(ratio) if (ratio := details.get("ratio")) else "–"
    cells[Heading("difference", True)] = words.change(own.estimate.value)
    if own.holdout:
        cells[Heading("held out", True)] = words.change(own.holdout.estimate.value)
    cells[Heading("95% interval", True, True, 3)] = words.span((own.holdout or own).estimate)
    if is_adjusted:
        cells[Heading("like for like", True, True, 4)] = words.change(details.get("adjusted"))
    if own.elsewhere and words.noun != "relative hazard":
        cells[Heading("elsewhere", True, True)] = words.change(own.elsewhere.value)
    if own.p_adjusted is not None:
        cells[Heading("p", True, True, -1)] = p_value(own.p_adjusted)
    return cells


def account_sheet(words: Words) -> Sheet:
    compared = words.compared
    if len(compared.contributions) < 2:
        return Sheet("")
    whole = Difference(size=compared.rows, estimate=compared.overall, groups=compared.figures)
    lines = [(words.segment(own), own, own.mix, own.rate) for own in compared.contributions]
    rows: list[Cells] = [
        {Heading("segment"): text}
        | (_sizes(own) if words.is_total else _shares(own, is_optional=True))
        | _levels(words, own)
        | {
            Heading("by mix", True): words.part(mix),
            Heading("by rate", True): words.part(rate),
            Heading("together", True, True): words.part(mix + rate),
        }
        for text, own, mix, rate in [*lines, ("all rows", whole, compared.mix, compared.rate)]
    ]
    cause = "number of rows" if words.is_total else "share"
    below = (
        f"Each row counts in the first segment that fits. Mix is the part that comes from a segment's {cause}, "
        f"and rate the part from its own {words.noun}{', in points' * (words.is_percent and not words.is_total)}."
    )
    return Sheet.of(
        "What the difference is made of", [], rows, [below + " Mix includes volume." * words.is_total]
    )


def columns_sheet(words: Words) -> Sheet:
    columns = words.compared.columns
    rows: list[Cells] = [
        {
            Heading("column"): own.column,
            Heading("distance", True): percent(own.distance),
            Heading(""): Bar(0, own.distance / columns[0].distance),
            Heading("seen best in"): own.text,
            **_shares(own),
        }
        for own in columns[:_MAX_COLUMNS]
    ]
    below = ["The distance is the share of rows that would need other values for the two to match."]
    if len(columns) > _MAX_COLUMNS:
        below.append(
            f"Not shown: {count_of(len(columns) - _MAX_COLUMNS, 'more column')}, which `columns` holds."
        )
    return Sheet.of("Columns that differ", [], rows, below)
